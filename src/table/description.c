/* Compares table descriptions, and keeps them as JSON. */
#include "table/description.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/timezone.h"
#include "table/field_metadata.h"
#include "table/json_lists.h"
#include "table/projection.h"
#include "vector/json_tree.h"
#include "vector/type_json.h"

static LayoutNames names_of(Arena *arena, const TableDescription *description)
{
    return layout_names(arena, description->schema, &description->layout);
}

Status description_check_stated(const TableDescription *description, const LayoutNames *stated,
                                const char *table_name, Error *err)
{
    SCOPED(Arena) arena = {0};
    LayoutNames actual = names_of(&arena, description);
    LayoutNames completed = *stated;
    if (stated->partition_by.count == 0)
        completed.partition_by = actual.partition_by;
    if (stated->bucket_by.count == 0)
        completed.bucket_by = actual.bucket_by;
    if (stated->sort_by.count == 0)
        completed.sort_by = actual.sort_by;
    if (stated->cluster_by.count == 0)
        completed.cluster_by = actual.cluster_by;
    if (!stated->has_bucket_count) {
        completed.has_bucket_count = actual.has_bucket_count;
        completed.bucket_count = actual.bucket_count;
    }
    if (layout_names_equal(&completed, &actual))
        return STATUS_OK;
    bool is_delta = description_is_delta(description);
    return error_set(err, STATUS_INVALID,
                     "cannot %s with %s: %s has %s. Leave the layout out to use the table's, "
                     "or overwrite the table%s to change it",
                     is_delta ? "write" : "append", layout_names_text(&arena, stated), table_name,
                     layout_names_text(&arena, &actual),
                     is_delta ? " with the option overwriteSchema=true" : "");
}

const Type *description_shown_schema(Arena *arena, const TableDescription *description)
{
    if (description->column_order.count == 0)
        return description->schema;
    return type_select(arena, description->schema, &description->column_order);
}

const Type *description_data_schema(Arena *arena, const TableDescription *description)
{
    return type_struct(arena, description->schema->fields, description_data_count(description));
}

TableDescription *description_of_partition(Arena *arena, const TableDescription *description)
{
    TableDescription *partition = arena_copy(arena, description, sizeof *description);
    partition->schema = description_data_schema(arena, description);
    partition->layout.partition_count = 0;
    return partition;
}

bool description_equal(const TableDescription *a, const TableDescription *b)
{
    SCOPED(Arena) arena = {0};
    LayoutNames a_names = names_of(&arena, a), b_names = names_of(&arena, b);
    return a->format == b->format && type_equal(a->schema, b->schema) &&
           layout_names_equal(&a_names, &b_names) &&
           (!a->time_zone || !b->time_zone || strcmp(a->time_zone, b->time_zone) == 0);
}

const char *description_summary(Arena *arena, const TableDescription *description)
{
    SCOPED(Buffer) columns = {0};
    type_print(&columns, description->schema);
    LayoutNames names = names_of(arena, description);
    return arena_printf(arena, "%s %.500s with %s", description->format->name,
                        buffer_text(&columns), layout_names_text(arena, &names));
}

Status description_zone(const Context *ctx, const TableDescription *description,
                        const TimeZone **out, Error *err)
{
    *out = ctx->zone;
    return description->time_zone ? timezone_load(description->time_zone, out, err) : STATUS_OK;
}

void description_fix_zone(const Context *ctx, TableDescription *description)
{
    bool needs_zone = false;
    for (size_t index = 0; index < description->schema->field_count; index++) {
        const char *metadata = description->schema->fields[index].metadata;
        needs_zone |= metadata && strstr(metadata, FIELD_GENERATION);
    }
    for (size_t index = 0; index < description->layout.partition_count; index++)
        needs_zone |= description_partitions(description)[index].type->kind == TYPE_TIMESTAMP;
    /* A system zone that came from a rule or a file has no name that another machine knows. */
    const TimeZone *named;
    Error unused;
    if (needs_zone && !description->time_zone &&
        timezone_load(timezone_name(ctx->zone), &named, &unused) == STATUS_OK && named == ctx->zone)
        description->time_zone = timezone_name(named);
}

static void write_names(Buffer *out, const char *key, const NameList *names)
{
    buffer_printf(out, ",\"%s\":", key);
    names_to_json(out, names);
}

void description_to_json(Buffer *out, const TableDescription *description)
{
    SCOPED(Arena) arena = {0};
    LayoutNames names = names_of(&arena, description);
    buffer_printf(out, "{\"format\":\"%s\",\"definition\":\"%016" PRIx64 "\"",
                  description->format->name, description->definition);
    write_names(out, "partition_by", &names.partition_by);
    write_names(out, "bucket_by", &names.bucket_by);
    buffer_printf(out, ",\"buckets\":%" PRId64, names.bucket_count);
    write_names(out, "sort_by", &names.sort_by);
    if (description->time_zone) {
        buffer_append_text(out, ",\"time_zone\":");
        json_tree_quote(out, description->time_zone);
    }
    buffer_append_text(out, ",\"options\":");
    options_to_json(out, &description->options);
    buffer_append_text(out, ",\"schema\":");
    type_to_json(out, description->schema);
    buffer_append_byte(out, '}');
}

Status description_from_json(Arena *arena, JsonTree *json, TableDescription *out, Error *err)
{
    const char *format = json_tree_text(arena, json_tree_member(json, "format"));
    const char *definition = json_tree_text(arena, json_tree_member(json, "definition"));
    const Type *columns;
    TRY(type_from_json_tree(arena, json_tree_member(json, "schema"), &columns, err));
    if (!format || !definition || columns->kind != TYPE_STRUCT)
        return error_set(err, STATUS_CORRUPT, "the JSON is not a table's description");

    *out = (TableDescription){
        .options = options_from_json(arena, json_tree_member(json, "options")),
        .time_zone = json_tree_text(arena, json_tree_member(json, "time_zone")),
        .definition = strtoull(definition, NULL, 16),
    };
    TRY(format_find(format, &out->format, err));
    int64_t bucket_count = json_object_get_int64(json_tree_member(json, "buckets"));
    LayoutNames names = {.partition_by =
                             names_from_json(arena, json_tree_member(json, "partition_by")),
                         .bucket_by = names_from_json(arena, json_tree_member(json, "bucket_by")),
                         .sort_by = names_from_json(arena, json_tree_member(json, "sort_by")),
                         .has_bucket_count = bucket_count != 0,
                         .bucket_count = bucket_count};
    return layout_resolve(arena, &names, columns, &out->schema, &out->layout, err);
}
