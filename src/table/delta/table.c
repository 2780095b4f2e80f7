/* A Delta table as a Table. Nothing is held: the files of a version stay until VACUUM. */
#include "table/delta/properties.h"
#include "table/delta/statistics.h"
#include "table/delta/table_state.h"
#include "vector/cast.h"
#include "vector/json_tree.h"

static uint64_t version_of(const Table *table)
{
    return (uint64_t)delta_table_of(table)->snapshot.version;
}

static bool same_values(const Options *a, const Options *b)
{
    bool same = a->count == b->count;
    for (size_t index = 0; same && index < a->count; index++) {
        Option x = a->items[index], y = b->items[index];
        same = strcmp(x.key, y.key) == 0 &&
               (x.value && y.value ? strcmp(x.value, y.value) == 0 : x.value == y.value);
    }
    return same;
}

/* Neighbours in one partition share their values. */
static Status read_partition(DeltaTable *table, const TableFile *previous, TableFile *file,
                             Error *err)
{
    const FileAction *add = delta_file_of(file)->action;
    if (previous &&
        same_values(&add->partition_values, &delta_file_of(previous)->action->partition_values)) {
        file->partition = previous->partition;
        return STATUS_OK;
    }
    Value *values =
        ARENA_ARRAY(table->arena, Value, table->schema.description.layout.partition_count);
    file->partition = values;
    return partition_values_read(&table->schema, add, table->snapshot.log->ctx->zone, values, err);
}

static Status describe_file(DeltaTable *table, DeltaFile file, LiveFile *live, TableFile *out,
                            Error *err)
{
    const FileAction *add = file.action;
    int64_t deleted_rows = add->deletion_vector ? add->deletion_vector->row_count : 0;
    *live = (LiveFile){
        {statistics_row_count(add), deleted_rows, add->tags, add->clustering_provider}, file};
    *out = (TableFile){.info.size_bytes = (uint64_t)add->size_bytes,
                       .info.modified_nanos = (int64_t)((uint64_t)add->time * 1000000),
                       .bucket = BUCKET_NONE,
                       .logged = &live->logged};
    return delta_find_file(table->arena, table->snapshot.log, file.path, &out->info, err);
}

static Status take_files(DeltaTable *table, const DeltaFileList *list, Error *err)
{
    LiveFile *live = ARENA_ARRAY(table->arena, LiveFile, list->count);
    TableFile *files = ARENA_ARRAY(table->arena, TableFile, list->count);
    for (size_t index = 0; index < list->count; index++) {
        TRY(describe_file(table, list->items[index], &live[index], &files[index], err));
        TRY(read_partition(table, index ? &files[index - 1] : NULL, &files[index], err));
        files[index].index = index;
    }
    table->all = (FileSet){NULL, files, list->count};
    return delta_open_dataset(table->arena, table, files, list->count, &table->all.dataset, err);
}

Status delta_table_list(DeltaTable *table, Error *err)
{
    if (table->all.dataset)
        return STATUS_OK;
    DeltaFiles files;
    TRY(delta_snapshot_files(table->arena, &table->snapshot, &files, err));
    return take_files(table, &files.live, err);
}

static Status list_files(Table *base, const PartitionFilter *filter, FileSet *out, Error *err)
{
    DeltaTable *table = delta_table_of(base);
    TRY(delta_table_list(table, err));
    table->was_read = true;
    *out = table->all;
    return file_set_filter(table->arena, &base->description, filter, out, err);
}

static Status list_partitions(Table *base, NameList *out, Error *err)
{
    DeltaTable *table = delta_table_of(base);
    TRY(delta_table_list(table, err));
    return file_set_partitions(table->arena, &base->description, &table->all,
                               table->snapshot.log->ctx->zone, out, err);
}

/* Adds the two columns that carry row ids through a rewrite, if the table keeps them. */
static void show_row_ids(DeltaTable *table)
{
    const DeltaMetadata *metadata = table->snapshot.metadata;
    const char *names[] = {delta_property(metadata, PROPERTY_ROW_ID_COLUMN),
                           delta_property(metadata, PROPERTY_ROW_VERSION_COLUMN)};
    if (table->has_row_ids || !delta_flag(metadata, PROPERTY_ROW_TRACKING) || !names[0] ||
        !names[1])
        return;
    const Type *schema = table->base.description.schema;
    FieldList fields = {(Field *)schema->fields, table->schema.data_count};
    for (size_t index = 0; index < COUNT_OF(names); index++)
        LIST_PUSH(table->arena, &fields, (Field){names[index], type_of(TYPE_BIGINT)});
    for (size_t field = table->schema.data_count; field < schema->field_count; field++)
        LIST_PUSH(table->arena, &fields, schema->fields[field]);
    table->base.description.schema = type_struct(table->arena, fields.items, fields.count);
    table->base.description.column_order = (IndexList){0};
    table->has_row_ids = true;
}

static Status make_subset(Arena *arena, const Table *base, const TableFile *const *files,
                          size_t count, bool to_rewrite, Table **out, Error *err)
{
    DeltaTable *subset = arena_copy(arena, delta_table_of(base), sizeof *subset);
    subset->arena = arena;
    if (to_rewrite) {
        subset->base.description.column_order = (IndexList){0};
        show_row_ids(subset);
    }
    TableFile *chosen = ARENA_ARRAY(arena, TableFile, count);
    for (size_t index = 0; index < count; index++) {
        chosen[index] = *files[index];
        chosen[index].index = index;
    }
    subset->all = (FileSet){NULL, chosen, count};
    *out = &subset->base;
    return delta_open_dataset(arena, subset, chosen, count, &subset->all.dataset, err);
}

static ColumnRange find_range(Arena *arena, const Table *base, const TableFile *file,
                              const IndexList *path)
{
    const DeltaSchema *schema = &delta_table_of(base)->schema;
    if (path->items[0] >= schema->data_count)
        return (ColumnRange){0};
    return statistics_range(arena, schema, delta_file_of(file)->action, path);
}

/* ---- Other processes ---- */

void delta_print_head(Buffer *out, const DeltaSnapshot *snapshot, bool has_row_ids)
{
    buffer_append_text(out, "{\"delta\":");
    json_tree_quote(out, snapshot->log->root);
    buffer_printf(out, ",\"rowIds\":%d}\n", has_row_ids);
    action_print(out, (Action){ACTION_PROTOCOL, {snapshot->protocol}});
    action_print(out, (Action){ACTION_METADATA, {snapshot->metadata}});
    const char *clustering = delta_domain(snapshot, CLUSTERING_DOMAIN);
    if (clustering)
        action_print(out, (Action){ACTION_DOMAIN, {&(DeltaDomain){CLUSTERING_DOMAIN, clustering}}});
}

Status delta_parse_head(const Context *ctx, Arena *arena, Str text, DeltaTable **out, Error *err)
{
    const char *root = spelled_text(arena, spelled_member(text, "delta")).data;
    DeltaLog *log;
    ActionList actions = {0};
    TRY(delta_log_locate(ctx, arena, root ? root : "", &log, err));
    TRY(actions_parse(arena, text, &actions, err));
    DeltaSnapshot snapshot = {log};
    delta_snapshot_apply(arena, &snapshot, &actions);
    if (!snapshot.protocol || !snapshot.metadata)
        return error_set(err, STATUS_CORRUPT, "the text does not describe a Delta table");
    TRY(delta_table_new(arena, root, &snapshot, out, err));
    int64_t has_row_ids;
    if (spelled_integer(text, "rowIds", &has_row_ids) && has_row_ids)
        show_row_ids(*out);

    DeltaFileList files = {0};
    for (size_t index = 0; index < snapshot.file_actions.count; index++) {
        const FileAction *add = snapshot.file_actions.items[index].file;
        LIST_PUSH(arena, &files, (DeltaFile){delta_plain_path(arena, log, add->path), add});
    }
    return take_files(*out, &files, err);
}

static Status export_files(const Table *base, const TableFile *const *files, size_t count,
                           Buffer *out, Error *err)
{
    const DeltaTable *table = delta_table_of(base);
    delta_print_head(out, &table->snapshot, table->has_row_ids);
    for (size_t index = 0; index < count; index++)
        action_print(out, (Action){ACTION_ADD, {delta_file_of(files[index])->action}});
    return buffer_check(out, err);
}

Status delta_import_files(const Context *ctx, Arena *arena, Str text, Dataset **out, Error *err)
{
    DeltaTable *table;
    TRY(delta_parse_head(ctx, arena, text, &table, err));
    *out = table->all.dataset;
    return STATUS_OK;
}

/* ---- Opening ---- */

static const TableKind DELTA_TABLE = {version_of,  list_files, list_partitions,
                                      make_subset, find_range, export_files};

Status delta_table_new(Arena *arena, const char *location, const DeltaSnapshot *snapshot,
                       DeltaTable **out, Error *err)
{
    DeltaTable *table = *out =
        ARENA_NEW(arena, DeltaTable, {location, .kind = &DELTA_TABLE}, arena, *snapshot);
    TRY(delta_schema_read(arena, snapshot, &table->schema, err));
    table->base.description = table->schema.description;
    return STATUS_OK;
}

Status delta_log_exists(const Context *ctx, const char *location, bool *out, Error *err)
{
    SCOPED(Arena) arena = {0};
    DeltaLog *log;
    TRY(delta_log_list(ctx, &arena, location, &log, err));
    *out = log->newest.version >= 0;
    return STATUS_OK;
}

Status delta_find(const Context *ctx, Arena *arena, const char *location, Table **out, Error *err)
{
    DeltaLog *log;
    *out = NULL;
    TRY(delta_log_list(ctx, arena, location, &log, err));
    if (log->newest.version < 0)
        return STATUS_OK;
    DeltaSnapshot snapshot;
    DeltaTable *table;
    TRY(delta_snapshot_load(arena, log, log->newest.version, &snapshot, err));
    TRY(delta_table_new(arena, location, &snapshot, &table, err));
    *out = &table->base;
    return STATUS_OK;
}

static Status check_request(const PathRequest *request, Error *err)
{
    static const char *const known[] = {"versionAsOf", "timestampAsOf", "format", "mergeSchema"};
    if (request->paths.count != 1)
        return error_set(err, STATUS_INVALID, "a Delta table is read by one path, its directory");
    for (size_t index = 0; index < request->options.count; index++) {
        const char *key = request->options.items[index].key;
        if (!NAME_IN(key, known))
            return error_set(err, STATUS_UNSUPPORTED,
                             "option `%s` is not supported for reading a Delta table; the options "
                             "are versionAsOf and timestampAsOf",
                             key);
    }
    return STATUS_OK;
}

static Status travel(const Context *ctx, const Options *options, Table **table, Error *err)
{
    const char *version = options_get(options, "versionAsOf");
    const char *time = options_get(options, "timestampAsOf");
    if (version && time)
        return error_set(err, STATUS_INVALID, "give versionAsOf or timestampAsOf, not both");
    if (version) {
        int64_t number;
        TRY(option_parse_int("versionAsOf", version, &number, err));
        return delta_at_version(*table, number, table, err);
    }
    if (!time)
        return STATUS_OK;
    Value micros;
    if (!value_parse(type_of(TYPE_TIMESTAMP), str_of(time), ctx->zone, &micros))
        return error_set(err, STATUS_INVALID, "option timestampAsOf is '%s', which is no timestamp",
                         time);
    return delta_at_time(*table, (int64_t)micros.integer, table, err);
}

Status delta_open_paths(const Context *ctx, Arena *arena, const PathRequest *request, Table **out,
                        Error *err)
{
    TRY(check_request(request, err));
    const char *path = request->paths.items[0];
    TRY(delta_find(ctx, arena, path, out, err));
    if (!*out)
        return error_set(
            err, STATUS_NOT_FOUND,
            "%s is not a Delta table: it does not exist, or has no commit in " DELTA_LOG_NAME,
            path);
    TRY(travel(ctx, &request->options, out, err));
    if (request->schema &&
        !type_equal(request->schema, description_shown_schema(arena, &(*out)->description)))
        return error_set(err, STATUS_INVALID,
                         "a Delta table has its own schema, and takes no other");
    return STATUS_OK;
}

bool delta_has_statistics(const Table *table, const IndexList *path)
{
    return delta_schema_indexes(&delta_table_of(table)->schema, path);
}

bool delta_has_write(const Table *table, const char *application, int64_t version)
{
    int64_t last = delta_progress(&delta_table_of(table)->snapshot, application);
    return last != ABSENT && last >= version;
}
