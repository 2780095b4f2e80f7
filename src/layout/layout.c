/* Checks a layout that a user states against a table's columns, and spells it out again. */
#include "layout/layout.h"

#include <inttypes.h>

#define MAX_COLUMNS_SHOWN 30

static bool list_has(const IndexList *list, size_t column)
{
    for (size_t index = 0; index < list->count; index++)
        if (list->items[index] == column)
            return true;
    return false;
}

static bool holds_map(const Type *type)
{
    for (size_t index = 0; index < type->field_count; index++)
        if (holds_map(type->fields[index].type))
            return true;
    return type->kind == TYPE_MAP;
}

static Status check_distinct_names(const Type *columns, Error *err)
{
    for (size_t later = 1; later < columns->field_count; later++)
        for (size_t earlier = 0; earlier < later; earlier++)
            if (name_equal(columns->fields[earlier].name, columns->fields[later].name))
                return error_set(err, STATUS_INVALID,
                                 "a table cannot have two columns named `%s`; rename one",
                                 columns->fields[later].name);
    return STATUS_OK;
}

static Status unknown_column(const char *role, const char *name, const Type *columns, Error *err)
{
    SCOPED(Buffer) known = {0};
    for (size_t index = 0; index < MIN(columns->field_count, MAX_COLUMNS_SHOWN); index++) {
        buffer_append_text(&known, index ? ", " : "");
        name_print(&known, columns->fields[index].name);
    }
    return error_set(err, STATUS_INVALID, "the %s column `%s` does not exist; the columns are %s%s",
                     role, name, buffer_text(&known),
                     columns->field_count > MAX_COLUMNS_SHOWN ? ", ..." : "");
}

static Status find_columns(Arena *arena, const char *role, const NameList *names,
                           const Type *columns, IndexList *out, Error *err)
{
    for (size_t index = 0; index < names->count; index++) {
        const char *name = names->items[index];
        ptrdiff_t column = type_find_field(columns, name);
        if (column < 0)
            return unknown_column(role, name, columns, err);
        if (list_has(out, (size_t)column))
            return error_set(err, STATUS_INVALID, "the %s column `%s` is given twice", role, name);
        LIST_PUSH(arena, out, (size_t)column);
    }
    return STATUS_OK;
}

static Status check_partition_column(const Field *field, Error *err)
{
    if (type_is_nested(field->type) || field->type->kind == TYPE_VOID)
        return error_set(err, STATUS_INVALID, "cannot partition by `%s`, which is of type %s",
                         field->name, TYPE_NAME(field->type));
    if (field->name[0] == '.' || !field->name[0])
        return error_set(err, STATUS_INVALID,
                         "cannot partition by `%s`: readers skip directories with such a name",
                         field->name);
    return STATUS_OK;
}

static Status move_partitions_last(Arena *arena, const NameList *names, const Type *columns,
                                   const Type **schema, Error *err)
{
    IndexList partition_by = {0};
    TRY(find_columns(arena, "partition", names, columns, &partition_by, err));
    FieldList fields = {0};
    for (size_t column = 0; column < columns->field_count; column++)
        if (!list_has(&partition_by, column))
            LIST_PUSH(arena, &fields, columns->fields[column]);
    if (fields.count == 0)
        return error_set(err, STATUS_INVALID, "a table needs a column%s",
                         names->count ? " that is not a partition column" : "");
    for (size_t index = 0; index < partition_by.count; index++) {
        const Field *field = &columns->fields[partition_by.items[index]];
        TRY(check_partition_column(field, err));
        LIST_PUSH(arena, &fields, *field);
    }
    *schema = type_struct(arena, fields.items, fields.count);
    return STATUS_OK;
}

static Status find_keys(Arena *arena, const char *role, const NameList *names, const Type *schema,
                        size_t partition_count, IndexList *out, Error *err)
{
    TRY(find_columns(arena, role, names, schema, out, err));
    for (size_t index = 0; index < out->count; index++) {
        const Field *field = &schema->fields[out->items[index]];
        if (out->items[index] >= schema->field_count - partition_count)
            return error_set(err, STATUS_INVALID,
                             "`%s` cannot be both a %s column and a partition column", field->name,
                             role);
        if (holds_map(field->type))
            return error_set(err, STATUS_INVALID, "cannot %s by `%s`, which is of type %s", role,
                             field->name, TYPE_NAME(field->type));
    }
    return STATUS_OK;
}

static Status check_bucket_count(const LayoutNames *names, Error *err)
{
    if (names->bucket_by.count > 0 && !names->has_bucket_count)
        return error_set(err, STATUS_INVALID, "bucketing by `%s` needs a number of buckets",
                         names->bucket_by.items[0]);
    if (!names->has_bucket_count)
        return STATUS_OK;
    if (names->bucket_count < 1 || names->bucket_count > MAX_BUCKET_COUNT)
        return error_set(err, STATUS_INVALID,
                         "the number of buckets must be from 1 to %d, not %" PRId64,
                         MAX_BUCKET_COUNT, names->bucket_count);
    if (names->bucket_by.count == 0)
        return error_set(err, STATUS_INVALID, "a number of buckets needs columns to bucket by");
    return STATUS_OK;
}

/* A name with dots in it is a field of that name if there is one, and otherwise a path. */
static bool find_nested(Arena *arena, const Type *type, const char *name, ClusterColumn *out)
{
    ptrdiff_t position = type_find_field(type, name);
    const char *dot = position < 0 ? strchr(name, '.') : NULL;
    if (dot)
        position = type_find_field(type, arena_text(arena, (Str){name, (size_t)(dot - name)}));
    if (position < 0)
        return false;
    const Field *field = &type->fields[position];
    LIST_PUSH(arena, &out->path, (size_t)position);
    out->name = out->name ? arena_printf(arena, "%s.%s", out->name, field->name) : field->name;
    out->type = field->type;
    if (!dot)
        return true;
    return field->type->kind == TYPE_STRUCT && find_nested(arena, field->type, dot + 1, out);
}

Status layout_cluster_columns(Arena *arena, const char *role, const NameList *names,
                              const Type *schema, size_t partition_count, const ClusterColumn **out,
                              Error *err)
{
    ClusterColumn *columns = ARENA_ARRAY(arena, ClusterColumn, names->count);
    for (size_t index = 0; index < names->count; index++) {
        ClusterColumn *column = &columns[index];
        if (!find_nested(arena, schema, names->items[index], column))
            return unknown_column(role, names->items[index], schema, err);
        for (size_t earlier = 0; earlier < index; earlier++)
            if (strcmp(columns[earlier].name, column->name) == 0)
                return error_set(err, STATUS_INVALID, "the %s column `%s` is given twice", role,
                                 column->name);
        if (column->path.items[0] >= schema->field_count - partition_count)
            return error_set(err, STATUS_INVALID,
                             "`%s` cannot be a %s column: it is a partition column, so each file "
                             "has one value of it already",
                             column->name, role);
        if (!type_is_numeric(column->type) && !type_is_datetime(column->type) &&
            column->type->kind != TYPE_STRING)
            return error_set(err, STATUS_INVALID,
                             "`%s` cannot be a %s column: it is of type %s, and files are skipped "
                             "only by numbers, dates, timestamps and strings",
                             column->name, role, TYPE_NAME(column->type));
    }
    *out = columns;
    return STATUS_OK;
}

static Status find_cluster_keys(Arena *arena, const LayoutNames *names, const Type *schema,
                                NameList *out, Error *err)
{
    if (names->cluster_by.count == 0)
        return STATUS_OK;
    if (names->partition_by.count > 0 || names->bucket_by.count > 0 || names->sort_by.count > 0)
        return error_set(err, STATUS_INVALID,
                         "CLUSTER BY takes the place of partitions, buckets and a sort order, and "
                         "cannot be combined with them");
    if (names->cluster_by.count > MAX_CLUSTER_COLUMNS)
        return error_set(err, STATUS_INVALID, "CLUSTER BY takes at most %d columns, not %zu",
                         MAX_CLUSTER_COLUMNS, names->cluster_by.count);
    const ClusterColumn *columns;
    TRY(layout_cluster_columns(arena, "clustering", &names->cluster_by, schema, 0, &columns, err));
    for (size_t index = 0; index < names->cluster_by.count; index++)
        LIST_PUSH(arena, out, columns[index].name);
    return STATUS_OK;
}

Status layout_resolve(Arena *arena, const LayoutNames *names, const Type *columns,
                      const Type **schema, Layout *out, Error *err)
{
    Layout layout = {.partition_count = names->partition_by.count};
    TRY(check_distinct_names(columns, err));
    TRY(check_bucket_count(names, err));
    TRY(move_partitions_last(arena, &names->partition_by, columns, schema, err));
    TRY(find_keys(arena, "bucket", &names->bucket_by, *schema, layout.partition_count,
                  &layout.bucket_by, err));
    TRY(find_keys(arena, "sort", &names->sort_by, *schema, layout.partition_count, &layout.sort_by,
                  err));
    TRY(find_cluster_keys(arena, names, *schema, &layout.cluster_by, err));
    layout.bucket_count = names->has_bucket_count ? (uint32_t)names->bucket_count : 0;
    *out = layout;
    return STATUS_OK;
}

static NameList names_of(Arena *arena, const Type *schema, const IndexList *columns)
{
    NameList names = {0};
    for (size_t index = 0; index < columns->count; index++)
        LIST_PUSH(arena, &names, schema->fields[columns->items[index]].name);
    return names;
}

LayoutNames layout_names(Arena *arena, const Type *schema, const Layout *layout)
{
    LayoutNames names = {.bucket_by = names_of(arena, schema, &layout->bucket_by),
                         .sort_by = names_of(arena, schema, &layout->sort_by),
                         .has_bucket_count = layout->bucket_count > 0,
                         .bucket_count = layout->bucket_count,
                         .cluster_by = layout->cluster_by};
    for (size_t index = 0; index < layout->partition_count; index++)
        LIST_PUSH(arena, &names.partition_by, layout_partition_fields(schema, layout)[index].name);
    return names;
}

static bool lists_equal(const NameList *a, const NameList *b)
{
    for (size_t index = 0; index < MIN(a->count, b->count); index++)
        if (!name_equal(a->items[index], b->items[index]))
            return false;
    return a->count == b->count;
}

bool layout_names_equal(const LayoutNames *a, const LayoutNames *b)
{
    return lists_equal(&a->partition_by, &b->partition_by) &&
           lists_equal(&a->bucket_by, &b->bucket_by) && lists_equal(&a->sort_by, &b->sort_by) &&
           lists_equal(&a->cluster_by, &b->cluster_by) &&
           a->has_bucket_count == b->has_bucket_count &&
           (!a->has_bucket_count || a->bucket_count == b->bucket_count);
}

bool layout_names_empty(const LayoutNames *names)
{
    return layout_names_equal(names, &(LayoutNames){0});
}

static void print_clause(Buffer *out, size_t start, const char *words, const NameList *names)
{
    if (names->count == 0)
        return;
    buffer_printf(out, "%s%s (", out->size > start ? " " : "", words);
    for (size_t index = 0; index < names->count; index++) {
        buffer_append_text(out, index ? ", " : "");
        name_print(out, names->items[index]);
    }
    buffer_append_byte(out, ')');
}

void layout_names_print(Buffer *out, const LayoutNames *names)
{
    size_t start = out->size;
    print_clause(out, start, "PARTITIONED BY", &names->partition_by);
    print_clause(out, start, "CLUSTERED BY", &names->bucket_by);
    print_clause(out, start, "SORTED BY", &names->sort_by);
    print_clause(out, start, "CLUSTER BY", &names->cluster_by);
    if (names->has_bucket_count)
        buffer_printf(out, "%sINTO %" PRId64 " BUCKETS", out->size > start ? " " : "",
                      names->bucket_count);
    if (out->size == start)
        buffer_append_text(out, "no layout");
}

static void stamp_columns(Buffer *out, const char *label, const Type *schema,
                          const IndexList *columns)
{
    for (size_t index = 0; index < columns->count; index++) {
        const Field *field = &schema->fields[columns->items[index]];
        buffer_append_text(out, index ? "," : label);
        name_print(out, field->name);
        buffer_append_byte(out, ':');
        type_print_simple(out, field->type);
    }
}

void layout_stamp(Buffer *out, const Type *schema, const Layout *layout, uint32_t bucket)
{
    buffer_append_text(out, "v1");
    if (layout->bucket_count > 0)
        buffer_printf(out, ";bucket=%" PRIu32 "/%" PRIu32, bucket, layout->bucket_count);
    stamp_columns(out, ";key=", schema, &layout->bucket_by);
    stamp_columns(out, ";sort=", schema, &layout->sort_by);
}

const char *layout_names_text(Arena *arena, const LayoutNames *names)
{
    SCOPED(Buffer) text = {0};
    layout_names_print(&text, names);
    return arena_text(arena, buffer_str(&text));
}
