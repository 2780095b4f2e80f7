/* A draft of the metadata is edited, and then completed with all that follows from it: physical
 * names, the hidden columns of row tracking, the protocol and the clustering domain. */
#include "table/delta/define.h"

#include <inttypes.h>

#include "table/delta/properties.h"
#include "table/field_metadata.h"
#include "table/json_lists.h"
#include "vector/json_tree.h"
#include "vector/type_json.h"

#define DEFAULTS_PREFIX "spark.databricks.delta.properties.defaults."

typedef struct Draft {
    Arena *arena;
    const DeltaSnapshot *base;
    DeltaMetadata metadata;
    ProtocolNeeds needs;
    const Type *columns;        /* as declared; NULL if they stay */
    bool is_fresh;              /* no file that the table has will be read again */
    const NameList *cluster_by; /* NULL if it stays */
    int64_t last_column_id;
} Draft;

static Draft draft_of(Arena *arena, const DeltaSnapshot *base)
{
    Draft draft = {arena, base, *base->metadata};
    Options *properties = &draft.metadata.properties;
    properties->items = arena_copy(arena, properties->items, properties->count * sizeof(Option));
    properties->capacity = 0;
    return draft;
}

/* ---- Columns ---- */

static bool is_unstorable(const Field *field)
{
    return field->type->kind == TYPE_VOID || type_is_interval(field->type);
}

static bool is_ntz(const Field *field)
{
    return field->type->kind == TYPE_TIMESTAMP_NTZ;
}

static bool is_generated(const Field *field)
{
    return field_spelled(field, FIELD_GENERATION).size > 0;
}

static Status check_types(const Type *columns, Error *err)
{
    for (const Field *field = columns->fields; field < columns->fields + columns->field_count;
         field++)
        if (is_unstorable(field) || type_find_nested(field->type, is_unstorable))
            return error_set(err, STATUS_UNSUPPORTED,
                             "a Delta table cannot hold `%s`, which is of type %s; cast it",
                             field->name, TYPE_NAME(field->type));
    return STATUS_OK;
}

/* Metadata that a column brings from another Delta table, and that holds only there. */
static bool is_bound_to_table(const char *key)
{
    static const char *const prefixes[] = {"delta.columnMapping.", "delta.identity.",
                                           "delta.typeChanges", "CURRENT_DEFAULT"};
    for (size_t index = 0; index < COUNT_OF(prefixes); index++)
        if (str_starts_with(str_of(key), str_of(prefixes[index])))
            return true;
    return false;
}

static void copy_metadata(const Draft *draft, const Field *field, Buffer *out)
{
    JsonCursor cursor = json_cursor(str_of(field->metadata ? field->metadata : "{}"));
    cursor_enter(&cursor, '{');
    for (Str key; cursor_next_member(&cursor, &key);) {
        Str value = cursor_take(&cursor);
        const char *name = spelled_text(draft->arena, key).data;
        if (!draft->is_fresh || (name && !is_bound_to_table(name)))
            buffer_printf(out, ",%.*s:%.*s", STR_ARGS(key), STR_ARGS(value));
    }
}

/* Where mapping is switched on later, the files that are there have the columns' own names. */
static Status map_field(Draft *draft, Field *field, Error *err)
{
    SCOPED(Buffer) members = {0};
    copy_metadata(draft, field, &members);
    bool is_mapped = !draft->is_fresh && field_spelled(field, FIELD_PHYSICAL_NAME).size > 0;
    if (delta_mapping(&draft->metadata) != MAPPING_NONE && !is_mapped) {
        const char *name = field->name;
        if (draft->is_fresh || delta_mapping(draft->base->metadata) != MAPPING_NONE) {
            TRY(uuid_random(draft->arena, &name, err));
            name = arena_printf(draft->arena, "col-%s", name);
        }
        buffer_printf(&members, ",\"" FIELD_COLUMN_ID "\":%" PRId64 ",\"" FIELD_PHYSICAL_NAME "\":",
                      ++draft->last_column_id);
        json_tree_quote(&members, name);
    }
    field->metadata =
        members.size ? arena_printf(draft->arena, "{%s}", buffer_text(&members) + 1) : NULL;
    return buffer_check(&members, err);
}

/* `type` is a copy, to be changed in place. */
static Status map_type(Draft *draft, const Type *type, Error *err)
{
    if (type->kind == TYPE_MAP) {
        TRY(map_type(draft, type_element(type)->fields[0].type, err));
        return map_type(draft, type_element(type)->fields[1].type, err);
    }
    for (size_t index = 0; index < type->field_count; index++) {
        if (type->kind == TYPE_STRUCT)
            TRY(map_field(draft, (Field *)&type->fields[index], err));
        TRY(map_type(draft, type->fields[index].type, err));
    }
    return STATUS_OK;
}

static Status complete_columns(Draft *draft, Error *err)
{
    Arena *arena = draft->arena;
    DeltaMetadata *metadata = &draft->metadata;
    TRY(check_types(draft->columns, err));
    const Type *columns = type_copy(arena, draft->columns);
    draft->last_column_id = delta_integer(metadata, PROPERTY_LAST_COLUMN_ID, 0);
    TRY(map_type(draft, columns, err));
    if (delta_mapping(metadata) != MAPPING_NONE)
        options_set(arena, &metadata->properties, PROPERTY_LAST_COLUMN_ID,
                    arena_printf(arena, "%" PRId64, draft->last_column_id));
    if (type_find_nested(columns, is_ntz))
        draft->needs.features |= FEATURE_BIT(FEATURE_TIMESTAMP_NTZ);
    if (type_find_nested(columns, is_generated))
        draft->needs.features |= FEATURE_BIT(FEATURE_GENERATED_COLUMNS);
    SCOPED(Buffer) json = {0};
    type_to_json(&json, columns);
    metadata->schema = arena_text(arena, buffer_str(&json));
    return buffer_check(&json, err);
}

/* ---- The rest ---- */

static Status name_hidden_column(Draft *draft, const char *key, const char *prefix, Error *err)
{
    const char *uuid;
    if (!delta_flag(&draft->metadata, PROPERTY_ROW_TRACKING) ||
        delta_property(&draft->metadata, key))
        return STATUS_OK;
    TRY(uuid_random(draft->arena, &uuid, err));
    options_set(draft->arena, &draft->metadata.properties, key,
                arena_printf(draft->arena, "%s%s", prefix, uuid));
    return STATUS_OK;
}

static Status print_clustering(Arena *arena, const DeltaSchema *schema, const NameList *names,
                               Buffer *out, Error *err)
{
    const ClusterColumn *columns;
    TRY(layout_cluster_columns(arena, "clustering", names, schema->description.schema, 0, &columns,
                               err));
    buffer_append_text(out, "{\"clusteringColumns\":[");
    for (size_t index = 0; index < names->count; index++) {
        if (!delta_schema_indexes(schema, &columns[index].path))
            return error_set(
                err, STATUS_INVALID,
                "cannot cluster by `%s`, for which the table keeps no statistics; list "
                "it in the table property " PROPERTY_INDEXED_COLUMNS,
                columns[index].name);
        NameList physical = path_names(arena, schema->stored, &columns[index].path);
        buffer_append_text(out, index ? "," : "");
        names_to_json(out, &physical);
    }
    buffer_append_text(out, "],\"domainName\":\"" CLUSTERING_DOMAIN "\"}");
    return buffer_check(out, err);
}

static Status complete_clustering(const Draft *draft, ActionList *out, Error *err)
{
    Arena *arena = draft->arena;
    DeltaSnapshot after = delta_snapshot_copy(arena, draft->base);
    delta_snapshot_apply(arena, &after, out);
    if (!draft->cluster_by || !delta_supports(after.protocol, FEATURE_CLUSTERING))
        return STATUS_OK;
    if (after.metadata->partition_columns.count > 0)
        return error_set(err, STATUS_INVALID,
                         "a Delta table cannot be partitioned if it is clustered, or ever was");
    DeltaSchema schema;
    SCOPED(Buffer) json = {0};
    TRY(delta_schema_read(arena, &after, &schema, err));
    TRY(print_clustering(arena, &schema, draft->cluster_by, &json, err));
    DeltaDomain *domain =
        ARENA_NEW(arena, DeltaDomain, CLUSTERING_DOMAIN, arena_text(arena, buffer_str(&json)));
    LIST_PUSH(arena, out, (Action){ACTION_DOMAIN, {domain}});
    return STATUS_OK;
}

static Status complete(Draft *draft, bool has_metadata, ActionList *out, Error *err)
{
    Arena *arena = draft->arena;
    if (draft->columns)
        TRY(complete_columns(draft, err));
    if (has_metadata) {
        TRY(name_hidden_column(draft, PROPERTY_ROW_ID_COLUMN, "_row-id-col-", err));
        TRY(name_hidden_column(draft, PROPERTY_ROW_VERSION_COLUMN, "_row-commit-version-col-",
                               err));
        draft->needs.features |= delta_property_features(&draft->metadata);
        LIST_PUSH(arena, out,
                  (Action){ACTION_METADATA,
                           {arena_copy(arena, &draft->metadata, sizeof draft->metadata)}});
    }
    if (draft->cluster_by && draft->cluster_by->count > 0)
        draft->needs.features |= FEATURE_BIT(FEATURE_CLUSTERING);
    const DeltaProtocol *protocol =
        delta_raise_protocol(arena, draft->base->protocol, draft->needs);
    if (protocol != draft->base->protocol)
        LIST_PUSH(arena, out, (Action){ACTION_PROTOCOL, {protocol}});
    return complete_clustering(draft, out, err);
}

/* ---- New tables ---- */

static Status take_defaults(Draft *draft, Error *err)
{
    const Options *stated = &draft->base->log->ctx->stated;
    for (size_t index = 0; index < stated->count; index++) {
        Option option = stated->items[index];
        if (!str_starts_with(str_of(option.key), str_of(DEFAULTS_PREFIX)))
            continue;
        option.key = arena_printf(draft->arena, "delta.%s", option.key + strlen(DEFAULTS_PREFIX));
        TRY(delta_set_property(draft->arena, &draft->metadata.properties, option, &draft->needs,
                               err));
    }
    return STATUS_OK;
}

/* What a table's older versions depend on outlasts a REPLACE. */
static void keep_identity(Draft *draft, const DeltaMetadata *old)
{
    draft->metadata.id = old->id;
    draft->metadata.name = old->name;
    draft->metadata.created_time = old->created_time;
    for (size_t index = 0; index < old->properties.count; index++) {
        Option option = old->properties.items[index];
        if (delta_property_is_internal(option.key) || name_equal(option.key, PROPERTY_MAPPING) ||
            name_equal(option.key, PROPERTY_COMMIT_TIMES))
            LIST_PUSH(draft->arena, &draft->metadata.properties, option);
    }
}

/* Internal ones may come along with another table's definition. One that the table has already is
 * kept, whether or not pail knows it. */
static Status take_properties(Draft *draft, const Options *stated, Error *err)
{
    const DeltaMetadata *old = draft->base->metadata;
    Options *properties = &draft->metadata.properties;
    for (size_t index = 0; index < stated->count; index++) {
        Option option = stated->items[index];
        const char *had = old ? delta_property(old, option.key) : NULL;
        if (had && strcmp(had, option.value) == 0)
            options_set(draft->arena, properties, option.key, option.value);
        else if (!delta_property_is_internal(option.key))
            TRY(delta_set_property(draft->arena, properties, option, &draft->needs, err));
    }
    return STATUS_OK;
}

Status delta_define_table(Arena *arena, const DeltaSnapshot *base,
                          const TableDescription *description, ActionList *out, Error *err)
{
    static const DeltaFormat parquet = {"parquet"};
    LayoutNames layout = layout_names(arena, description->schema, &description->layout);
    Draft draft = {arena,
                   base,
                   {.comment = description->comment,
                    .format = &parquet,
                    .partition_columns = layout.partition_by,
                    .created_time = delta_now_millis()},
                   .columns = description_shown_schema(arena, description),
                   .is_fresh = true,
                   .cluster_by = &layout.cluster_by};
    if (base->metadata)
        keep_identity(&draft, base->metadata);
    else
        TRY(uuid_random(arena, &draft.metadata.id, err));
    TRY(take_defaults(&draft, err));
    TRY(take_properties(&draft, &description->properties, err));
    return complete(&draft, true, out, err);
}

/* ---- Changes ---- */

Status delta_define_columns(Arena *arena, const DeltaSnapshot *base,
                            const TableDescription *description, ActionList *out, Error *err)
{
    Draft draft = draft_of(arena, base);
    draft.columns = description_shown_schema(arena, description);
    return complete(&draft, true, out, err);
}

static Status change_mapping(Draft *draft, Error *err)
{
    ColumnMapping old = delta_mapping(draft->base->metadata), new = delta_mapping(&draft->metadata);
    if (old == new)
        return STATUS_OK;
    if (old != MAPPING_NONE || new != MAPPING_BY_NAME)
        return error_set(err, STATUS_UNSUPPORTED,
                         "the only change of " PROPERTY_MAPPING
                         " that a table allows is from 'none' to 'name'");
    return type_from_json(draft->arena, str_of(draft->metadata.schema), &draft->columns, err);
}

Status delta_define_alteration(Arena *arena, const DeltaSnapshot *base,
                               const DeltaAlteration *alteration, ActionList *out, Error *err)
{
    Draft draft = draft_of(arena, base);
    Options *properties = &draft.metadata.properties;
    const Options *set = &alteration->set_properties;
    const NameList *unset = &alteration->unset_properties;
    for (size_t index = 0; index < set->count; index++)
        TRY(delta_set_property(arena, properties, set->items[index], &draft.needs, err));
    for (size_t index = 0; index < unset->count; index++)
        TRY(delta_unset_property(arena, properties, unset->items[index], err));
    TRY(change_mapping(&draft, err));
    draft.cluster_by = alteration->cluster_by;
    return complete(&draft, set->count + unset->count > 0, out, err);
}
