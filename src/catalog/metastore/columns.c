/* Columns to and from Hive's spelling: "map<string,array<decimal(10,2)>>". */
#include "catalog/metastore/columns.h"

#include <strings.h>

#include "catalog/metastore/hive.h"
#include "table/field_metadata.h"
#include "vector/type_json.h"

/* The sizes of the columns that the metastore's own database keeps them in. */
#define MAX_NAME_BYTES 128
#define MAX_TYPE_BYTES 2000
#define MAX_COMMENT_BYTES 256

#define WORD_BYTES "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

static bool is_word(const char *name)
{
    size_t size = strspn(name, WORD_BYTES);
    return size > 0 && size <= MAX_NAME_BYTES && !name[size];
}

static bool hive_has_type(const Type *type)
{
    if (type->kind == TYPE_VOID || type->kind == TYPE_TIMESTAMP_NTZ || type_is_interval(type))
        return false;
    bool has_all = type->kind != TYPE_STRUCT || type->field_count > 0;
    for (size_t index = 0; index < type->field_count; index++)
        has_all &= is_word(type->fields[index].name) && hive_has_type(type->fields[index].type);
    return has_all;
}

/* NULL if there is none. */
static const char *hive_type(Arena *arena, const Type *type)
{
    SCOPED(Buffer) text = {0};
    type_print_simple(&text, type);
    if (!hive_has_type(type) || text.failed || text.size > MAX_TYPE_BYTES)
        return NULL;
    return arena_text(arena, buffer_str(&text));
}

static const char *comment_of(Arena *arena, const Field *field)
{
    const char *comment = field_metadata(arena, field, FIELD_COMMENT);
    return comment ? arena_text(arena, str_head(str_of(comment), MAX_COMMENT_BYTES)) : NULL;
}

static Object *column_new(Arena *arena, const Field *field, const char *type)
{
    return STRUCT_NEW(arena, text_new(arena, arena_lower(arena, str_of(field->name))),
                      text_new(arena, type), text_new(arena, comment_of(arena, field)));
}

Object *columns_to_hive(Arena *arena, const Field *fields, size_t count)
{
    ObjectList columns = {0};
    for (size_t index = 0; index < count; index++) {
        const char *type = hive_type(arena, fields[index].type);
        if (!type || !is_word(fields[index].name))
            return NULL;
        LIST_PUSH(arena, &columns, column_new(arena, &fields[index], type));
    }
    return list_new(arena, THRIFT_STRUCT, columns);
}

Object *partition_keys_to_hive(Arena *arena, const Field *fields, size_t count)
{
    ObjectList keys = {0};
    for (size_t index = 0; index < count; index++) {
        const char *type = hive_type(arena, fields[index].type);
        LIST_PUSH(arena, &keys, column_new(arena, &fields[index], type ? type : "string"));
    }
    return list_new(arena, THRIFT_STRUCT, keys);
}

Object *columns_placeholder(Arena *arena)
{
    return columns_to_hive(arena, &(Field){"col", type_array(arena, type_of(TYPE_STRING))}, 1);
}

static bool texts_equal(const char *a, const char *b)
{
    return a && b && strcasecmp(a, b) == 0;
}

bool columns_equal(const Object *a, const Object *b)
{
    ObjectList first = object_items(a), second = object_items(b);
    bool is_same = first.count == second.count;
    for (size_t index = 0; is_same && index < first.count; index++)
        for (int id = COLUMN_NAME; id <= COLUMN_TYPE; id++)
            is_same &= texts_equal(field_text(first.items[index], id),
                                   field_text(second.items[index], id));
    return is_same;
}

/* ---- Reading types. Each function takes what it reads from `*text`, or answers NULL. ---- */

static bool take_mark(const char **text, char mark)
{
    *text += strspn(*text, " ");
    bool is_there = **text == mark;
    *text += is_there;
    return is_there;
}

static const char *take_word(Arena *arena, const char **text)
{
    bool is_quoted = take_mark(text, '`');
    Str word = {*text, is_quoted ? strcspn(*text, "`") : strcspn(*text, "<>(),: ")};
    *text += word.size;
    return !is_quoted || take_mark(text, '`') ? arena_text(arena, word) : "";
}

static const Type *take_type(Arena *arena, const char **text, int depth);

static const Type *take_struct(Arena *arena, const char **text, int depth)
{
    FieldList fields = {0};
    do {
        Field field = {take_word(arena, text)};
        field.type = take_mark(text, ':') ? take_type(arena, text, depth) : NULL;
        if (!field.type)
            return NULL;
        LIST_PUSH(arena, &fields, field);
    } while (take_mark(text, ','));
    return type_struct(arena, fields.items, fields.count);
}

static const Type *take_nested(Arena *arena, const char *kind, const char **text, int depth)
{
    if (strcmp(kind, "struct") == 0)
        return take_struct(arena, text, depth);
    const Type *first = take_type(arena, text, depth);
    if (first && strcmp(kind, "array") == 0)
        return type_array(arena, first);
    bool has_second = first && strcmp(kind, "map") == 0 && take_mark(text, ',');
    const Type *second = has_second ? take_type(arena, text, depth) : NULL;
    return second ? type_map(arena, first, second) : NULL;
}

/* But for the integers, Hive's names are those of Spark's JSON. */
static const Type *take_flat(Arena *arena, const char *kind, const char **text)
{
    static const char *const integers[] = {"tinyint", "smallint", "int", "bigint"};
    for (size_t index = 0; index < COUNT_OF(integers); index++)
        if (strcmp(kind, integers[index]) == 0)
            return type_of(TYPE_TINYINT + index);
    const char *end = **text == '(' ? strchr(*text, ')') : NULL;
    Str sizes = {*text, end ? (size_t)(end + 1 - *text) : 0};
    *text += sizes.size;
    const char *json = arena_printf(arena, "\"%s%.*s\"", kind, STR_ARGS(sizes));
    const Type *type;
    Error unused;
    return type_from_json(arena, str_of(json), &type, &unused) == STATUS_OK ? type : NULL;
}

static const Type *take_type(Arena *arena, const char **text, int depth)
{
    const char *kind = arena_lower(arena, str_of(take_word(arena, text)));
    if (!take_mark(text, '<'))
        return take_flat(arena, kind, text);
    /* A map takes two levels. */
    const Type *type =
        depth < TYPE_MAX_DEPTH / 2 ? take_nested(arena, kind, text, depth + 1) : NULL;
    return type && take_mark(text, '>') ? type : NULL;
}

Status columns_from_hive(Arena *arena, const Object *columns, FieldList *out, Error *err)
{
    ObjectList list = object_items(columns);
    for (size_t index = 0; index < list.count; index++) {
        const Object *column = list.items[index];
        const char *type = field_text(column, COLUMN_TYPE), *rest = type;
        Field field = {field_text(column, COLUMN_NAME)};
        if (!field.name || !type)
            return error_set(err, STATUS_CORRUPT, "a column has no name or no type");
        field.type = take_type(arena, &rest, 1);
        if (!field.type || *rest)
            return error_set(err, STATUS_UNSUPPORTED,
                             "the type %.200s of the column `%s` is not supported", type,
                             field.name);
        if (field_text(column, COLUMN_COMMENT))
            TRY(field_metadata_of(arena, FIELD_COMMENT, field_text(column, COLUMN_COMMENT),
                                  &field.metadata, err));
        LIST_PUSH(arena, out, field);
    }
    return STATUS_OK;
}
