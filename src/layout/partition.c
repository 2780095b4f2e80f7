/* Partition values as directory names and back, by Spark's rules. */
#include "layout/partition.h"

#include <limits.h>
#include <stdlib.h>

#include "base/number_text.h"
#include "vector/cast.h"

static void append_escaped(Buffer *out, Str text)
{
    for (size_t at = 0; at < text.size; at++) {
        unsigned char byte = (unsigned char)text.data[at];
        if (byte < ' ' || byte == 0x7f || strchr("\"#%'*/:=?\\[]^{", byte))
            buffer_printf(out, "%%%02X", byte);
        else
            buffer_append_byte(out, (char)byte);
    }
}

static void print_value(Buffer *out, const Type *type, Value value, const TimeZone *zone)
{
    if (type->storage == STORAGE_BYTES)
        buffer_append_str(out, value.text);
    else
        value_print(out, type, value, zone);
}

/* A directory has no room for an offset, so the hour that repeats when clocks go back has one name
 * for two instants. */
static Status check_spelling(const Field *field, Value value, Str text, const TimeZone *zone,
                             Error *err)
{
    if (memchr(text.data, '\0', text.size))
        return error_set(err, STATUS_DATA,
                         "a value of the partition column `%s` holds a NUL byte, which no "
                         "directory name can",
                         field->name);
    Value back;
    if (field->type->kind == TYPE_TIMESTAMP && !value.is_null &&
        (!value_parse(field->type, text, zone, &back) || back.integer != value.integer))
        return error_set(err, STATUS_DATA,
                         "%.*s happens twice in the table's time zone, so its directory would "
                         "change this value of the partition column `%s`; create the table with "
                         "spark.sql.session.timeZone=UTC",
                         STR_ARGS(text), field->name);
    return STATUS_OK;
}

static Status append_directory(Buffer *out, const Field *field, Value value, const TimeZone *zone,
                               Error *err)
{
    SCOPED(Buffer) text = {0};
    if (!value.is_null)
        print_value(&text, field->type, value, zone);
    TRY(buffer_check(&text, err));
    TRY(check_spelling(field, value, buffer_str(&text), zone, err));

    size_t start = out->size;
    append_escaped(out, str_of(field->name));
    buffer_append_byte(out, '=');
    append_escaped(out, text.size ? buffer_str(&text) : str_of(NULL_PARTITION));
    if (out->size - start > NAME_MAX)
        return error_set(err, STATUS_LIMIT,
                         "a value of the partition column `%s` makes a directory name of %zu "
                         "bytes, and the limit is %d",
                         field->name, out->size - start, NAME_MAX);
    buffer_append_byte(out, '/');
    return buffer_check(out, err);
}

Status partition_path(Buffer *out, const Field *fields, const Value *values, size_t count,
                      const TimeZone *zone, Error *err)
{
    for (size_t index = 0; index < count; index++)
        TRY(append_directory(out, &fields[index], values[index], zone, err));
    return STATUS_OK;
}

Status layout_partition_path(Buffer *out, const Type *schema, const Layout *layout,
                             const Value *values, const TimeZone *zone, Error *err)
{
    return partition_path(out, layout_partition_fields(schema, layout), values,
                          layout->partition_count, zone, err);
}

static bool is_hex_digit(char byte)
{
    return is_digit(byte) || (unsigned char)(ascii_to_lower(byte) - 'a') < 6;
}

Str partition_unescape(Arena *arena, Str text)
{
    char *plain = arena_alloc(arena, text.size + 1);
    size_t size = 0;
    for (size_t at = 0; at < text.size; at++) {
        const char *next = text.data + at;
        if (*next == '%' && at + 2 < text.size && is_hex_digit(next[1]) && is_hex_digit(next[2])) {
            plain[size++] = (char)strtol((char[]){next[1], next[2], '\0'}, NULL, 16);
            at += 2;
        } else {
            plain[size++] = *next;
        }
    }
    return (Str){plain, size};
}

bool partition_split(Arena *arena, Str name, PartitionName *out)
{
    const char *equals = memchr(name.data, '=', name.size);
    if (!equals || equals == name.data)
        return false;
    size_t column_size = (size_t)(equals - name.data);
    Str text = {equals + 1, name.size - column_size - 1};
    *out =
        (PartitionName){partition_unescape(arena, (Str){name.data, column_size}).data,
                        partition_unescape(arena, text), str_equal(text, str_of(NULL_PARTITION))};
    return true;
}

bool partition_parse(const PartitionName *name, const Type *type, const TimeZone *zone, Value *out)
{
    if (!name->is_null && type->storage == STORAGE_BYTES)
        *out = (Value){.text = name->text};
    else if (name->is_null || name->text.size == 0)
        *out = VALUE_NULL;
    else
        return value_parse(type, name->text, zone, out);
    return true;
}

bool partition_parse_path(Arena *arena, Str directory, const Field *fields, size_t count,
                          const TimeZone *zone, Value *out)
{
    for (size_t index = 0; index < count; index++) {
        const char *slash = memchr(directory.data, '/', directory.size);
        if (!slash)
            return false;
        Str part = text_take(&directory, (size_t)(slash - directory.data));
        text_take(&directory, 1);
        PartitionName name;
        if (!partition_split(arena, part, &name) || !name_equal(name.column, fields[index].name) ||
            !partition_parse(&name, fields[index].type, zone, &out[index]))
            return false;
    }
    return directory.size == 0;
}

static bool spells_all(const Type *type, const PartitionName *names, size_t count,
                       const TimeZone *zone, Buffer *text)
{
    for (size_t index = 0; index < count; index++) {
        Value value;
        if (names[index].is_null)
            continue;
        if (!partition_parse(&names[index], type, zone, &value) || value.is_null)
            return false;
        text->size = 0;
        print_value(text, type, value, zone);
        if (!str_equal(buffer_str(text), names[index].text))
            return false;
    }
    return true;
}

/* The DECIMAL with the most digits and decimals that any of `names` has, or NULL. */
static const Type *widest_decimal(const PartitionName *names, size_t count)
{
    int widest_precision = 1, widest_scale = 0;
    for (size_t index = 0; index < count; index++) {
        int precision, scale;
        if (names[index].is_null)
            continue;
        if (!decimal_measure(names[index].text, &precision, &scale) || scale > precision ||
            precision > DECIMAL_MAX_PRECISION)
            return NULL;
        widest_precision = MAX(widest_precision, precision);
        widest_scale = MAX(widest_scale, scale);
    }
    return type_decimal(widest_precision, widest_scale);
}

Status partition_infer_type(const PartitionName *names, size_t count, const Type *preferred,
                            const TimeZone *zone, const Type **out, Error *err)
{
    bool all_null = true;
    for (size_t index = 0; index < count; index++)
        all_null &= names[index].is_null;
    if (preferred && (type_is_nested(preferred) || preferred->kind == TYPE_VOID))
        preferred = NULL;
    const Type *candidates[] = {
        preferred,
        all_null ? type_of(TYPE_STRING) : NULL,
        type_of(TYPE_INT),
        type_of(TYPE_BIGINT),
        type_of(TYPE_DOUBLE),
        widest_decimal(names, count),
        type_of(TYPE_DATE),
        type_of(TYPE_TIMESTAMP),
    };
    SCOPED(Buffer) text = {0};
    *out = type_of(TYPE_STRING);
    for (size_t index = 0; index < COUNT_OF(candidates); index++) {
        if (candidates[index] && spells_all(candidates[index], names, count, zone, &text)) {
            *out = candidates[index];
            break;
        }
    }
    return buffer_check(&text, err);
}
