#include "base/options.h"

#include <errno.h>
#include <stdlib.h>
#include <strings.h>

static Option *find(const Options *options, const char *key)
{
    for (size_t i = 0; options && i < options->count; i++)
        if (name_equal(options->items[i].key, key))
            return &options->items[i];
    return NULL;
}

const char *options_get(const Options *options, const char *key)
{
    const Option *option = find(options, key);
    return option ? option->value : NULL;
}

void options_set(Arena *arena, Options *options, const char *key, const char *value)
{
    Option *option = find(options, key);
    if (option)
        option->value = value;
    else
        LIST_PUSH(arena, options, (Option){key, value});
}

void options_set_all(Arena *arena, Options *options, const Options *more)
{
    for (size_t index = 0; index < more->count; index++)
        options_set(arena, options, more->items[index].key, more->items[index].value);
}

Status options_get_bool(const Options *options, const char *key, bool *out, Error *err)
{
    const char *value = options_get(options, key);
    return value ? option_parse_bool(key, value, out, err) : STATUS_OK;
}

Status options_get_int(const Options *options, const char *key, int64_t *out, Error *err)
{
    const char *value = options_get(options, key);
    return value ? option_parse_int(key, value, out, err) : STATUS_OK;
}

Status option_parse_bool(const char *key, const char *value, bool *out, Error *err)
{
    if (strcasecmp(value, "true") != 0 && strcasecmp(value, "false") != 0)
        return error_set(err, STATUS_INVALID, "%s must be true or false, not '%s'", key, value);
    *out = strcasecmp(value, "true") == 0;
    return STATUS_OK;
}

Status option_parse_int(const char *key, const char *value, int64_t *out, Error *err)
{
    char *end;
    errno = 0;
    int64_t number = strtoll(value, &end, 10);
    if (end == value || *end || errno)
        return error_set(err, STATUS_INVALID, "%s must be a whole number, not '%s'", key, value);
    *out = number;
    return STATUS_OK;
}

/* The power of 1024 that a unit such as "m", "MB" or "MiB" stands for, or -1. */
static int unit_power(const char *unit)
{
    static const char prefixes[] = "kmgtp";
    if (!*unit || strcasecmp(unit, "b") == 0)
        return 0;
    const char *prefix = strchr(prefixes, *unit | 0x20);
    bool ends_well = !unit[1] || strcasecmp(unit + 1, "b") == 0 || strcasecmp(unit + 1, "ib") == 0;
    return prefix && ends_well ? (int)(prefix - prefixes) + 1 : -1;
}

Status option_parse_bytes(const char *key, const char *value, int64_t *out, Error *err)
{
    char *end;
    double size = (double)strtoll(value, &end, 10);
    bool has_digits = end != value;
    /* By hand, since strtod's decimal point depends on the host program's locale. */
    if (has_digits && *end == '.') {
        double place = *value == '-' ? -1 : 1;
        for (end++; *end >= '0' && *end <= '9'; end++) {
            place /= 10;
            size += place * (*end - '0');
        }
    }
    int power = unit_power(end + strspn(end, " "));
    if (power > 0)
        size *= (double)((int64_t)1 << (10 * power));
    if (!has_digits || power < 0 || size >= 0x1p63 || size <= -0x1p63)
        return error_set(err, STATUS_INVALID, "%s must be a size such as 512MB, not '%s'", key,
                         value);
    *out = (int64_t)size;
    return STATUS_OK;
}
