#include "io/remote/hadoop_conf.h"

#include <pwd.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "io/path.h"
#include "io/remote/xml.h"
#include "io/store.h"

#define SPARK_PREFIX "spark.hadoop."
#define MAX_SUBSTITUTIONS 20

char *trim_blanks(Arena *arena, Str text)
{
    static const char blanks[] = " \t\r\n";
    while (text.size && strchr(blanks, text.data[text.size - 1]))
        text.size--;
    char *copy = arena_text(arena, text);
    return copy + strspn(copy, blanks);
}

static const char *unless_blank(Arena *arena, const char *text)
{
    text = text ? trim_blanks(arena, str_of(text)) : "";
    return *text ? text : NULL;
}

const char *environment_get(Arena *arena, const char *name)
{
    return unless_blank(arena, getenv(name));
}

const char *hadoop_user_name(Arena *arena)
{
    const char *stated = environment_get(arena, "HADOOP_USER_NAME");
    if (stated)
        return stated;
    struct passwd entry, *found = NULL;
    char room[16 * KIB];
    getpwuid_r(geteuid(), &entry, room, sizeof room, &found);
    return found ? arena_keep(arena, found->pw_name) : NULL;
}

Status read_settings_file(const char *path, Buffer *out, Error *err)
{
    StoreEntry entry;
    TRY(store_local()->stat(store_local(), path, &entry, err));
    return entry.kind == ENTRY_FILE ? store_read(store_local(), path, out, err) : STATUS_OK;
}

static Status read_site(HadoopConf *conf, const char *path, Error *err)
{
    SCOPED(Buffer) text = {0};
    XmlElements elements = {0};
    TRY(read_settings_file(path, &text, err));
    if (text.size && xml_parse(conf->arena, buffer_str(&text), &elements, err) != STATUS_OK)
        return error_prefix(err, "cannot read %s: ", path);
    Option property = {0};
    for (size_t index = 0; index < elements.count; index++) {
        const XmlElement *element = &elements.items[index];
        if (xml_is(element, "property", "name")) {
            property.key = trim_blanks(conf->arena, str_of(element->text));
        } else if (xml_is(element, "property", "value")) {
            property.value = element->text;
        } else if (strcmp(element->name, "property") == 0) {
            if (property.key && property.value)
                options_set(conf->arena, &conf->values, property.key, property.value);
            property = (Option){0};
        }
    }
    return STATUS_OK;
}

Status hadoop_conf_load(const Context *ctx, Arena *arena, HadoopConf *out, Error *err)
{
    *out = (HadoopConf){arena};
    const char *directory = environment_get(arena, "HADOOP_CONF_DIR");
    if (directory) {
        TRY(read_site(out, path_join(arena, directory, "core-site.xml"), err));
        TRY(read_site(out, path_join(arena, directory, "hdfs-site.xml"), err));
    }
    for (size_t index = 0; index < ctx->stated.count; index++) {
        Option option = ctx->stated.items[index];
        if (str_starts_with(str_of(option.key), str_of(SPARK_PREFIX)))
            options_set(arena, &out->values, option.key + strlen(SPARK_PREFIX), option.value);
    }
    return STATUS_OK;
}

/* As in Hadoop, a name that has no value is left as it stands. */
static const char *substitute(const HadoopConf *conf, const char *text)
{
    for (int count = 0; text && count < MAX_SUBSTITUTIONS; count++) {
        const char *open = strstr(text, "${"), *close = open ? strchr(open, '}') : NULL;
        if (!close)
            break;
        const char *name = arena_text(conf->arena, (Str){open + 2, (size_t)(close - open - 2)});
        const char *value =
            strncmp(name, "env.", 4) == 0 ? getenv(name + 4) : options_get(&conf->values, name);
        if (!value)
            break;
        text = arena_printf(conf->arena, "%.*s%s%s", (int)(open - text), text, value, close + 1);
    }
    return text;
}

const char *hadoop_get(const HadoopConf *conf, const char *format, ...)
{
    char key[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(key, sizeof key, format, arguments);
    va_end(arguments);
    return unless_blank(conf->arena, substitute(conf, options_get(&conf->values, key)));
}

NameList hadoop_split(Arena *arena, const char *text)
{
    NameList items = {0};
    while (text && *text) {
        size_t size = strcspn(text, ",");
        const char *item = trim_blanks(arena, (Str){text, size});
        if (*item)
            LIST_PUSH(arena, &items, item);
        text += size + (text[size] == ',');
    }
    return items;
}
