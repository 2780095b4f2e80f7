/* A change to a Delta table:
 *
 *     begin    pick the version to start from, and work out what the table will be
 *     stage    the table writer makes files, in place
 *     commit   sync them, pick the files that go, and take the log's next version
 *
 * Undoing is deleting the new files. A killed writer leaves them to VACUUM. */
#include "io/path.h"
#include "table/delta/define.h"
#include "table/delta/directory.h"
#include "table/delta/staging.h"
#include "table/delta/statistics.h"
#include "table/delta/table_state.h"

typedef struct DeltaChange {
    Change base;
    Arena arena;
    const Context *ctx;
    ChangeRequest request;
    Transaction transaction;
    DeltaStaging staging;
    Birth birth;
    NameList written; /* the partitions that get new files, sorted */
    bool is_over;
} DeltaChange;

static bool defines_table(const DeltaChange *change)
{
    return change->transaction.base.version < 0 || change->request.kind == CHANGE_REPLACE;
}

/* ---- Beginning ---- */

/* Of the statement's own views of the table, the oldest, so that no commit escapes the checks. */
static const DeltaSnapshot *find_opened(DeltaChange *change, const char *root, bool *was_read)
{
    const DeltaSnapshot *oldest = NULL;
    const TableList *opened = &change->request.opened;
    for (size_t index = 0; index <= opened->count; index++) {
        const Table *base =
            index < opened->count ? opened->items[index] : change->request.rewritten;
        const DeltaTable *table = base && table_is_delta(base) ? delta_table_of(base) : NULL;
        if (!table || table->is_past || strcmp(table->snapshot.log->root, root) != 0)
            continue;
        *was_read |= table->was_read;
        if (!oldest || table->snapshot.version < oldest->version)
            oldest = &table->snapshot;
    }
    return oldest;
}

static Status find_base(DeltaChange *change, const char *location, Error *err)
{
    Arena *arena = &change->arena;
    DeltaLog *log;
    bool was_read = false;
    TRY(delta_log_locate(change->ctx, arena, location, &log, err));
    const DeltaSnapshot *base = find_opened(change, log->root, &was_read);
    DeltaSnapshot loaded;
    if (!base) {
        TRY(delta_log_list(change->ctx, arena, location, &log, err));
        TRY(delta_snapshot_load(arena, log, log->newest.version, &loaded, err));
        base = &loaded;
    }
    const CatalogTerms *terms = &change->request.terms;
    bool needs_room =
        change->request.kind == CHANGE_CREATE || (terms->is_new_name && !terms->may_replace_data);
    if (needs_room && base->version >= 0)
        return error_set(err, STATUS_EXISTS, "%s already exists and is a Delta table", log->root);
    TRY(transaction_init(&change->transaction, arena, base, err));
    change->transaction.has_read = was_read;
    return STATUS_OK;
}

static bool is_identity(const Field *field)
{
    return field_spelled(field, "delta.identity.start").size > 0;
}

static Status check_existing(DeltaChange *change, Error *err)
{
    const ChangeRequest *request = &change->request;
    const DeltaSnapshot *base = &change->transaction.base;
    if (request->kind == CHANGE_REWRITE)
        return STATUS_OK;
    DeltaSchema schema;
    TRY(delta_schema_read(&change->arena, base, &schema, err));
    const Field *identity = type_find_nested(schema.description.schema, is_identity);
    if (identity)
        return error_set(
            err, STATUS_UNSUPPORTED,
            "cannot write rows to the Delta table at %s: `%s` is an identity column, and "
            "the writer feature identityColumns is not supported",
            base->log->root, identity->name);
    if (request->delta.adds_columns &&
        request->description->definition == schema.description.definition)
        return delta_define_columns(&change->arena, base, request->description,
                                    &change->transaction.definition, err);
    return delta_check_same_rules(base->log, &schema.description, request->description, err);
}

static Status check_new(DeltaChange *change, Error *err)
{
    const ChangeRequest *request = &change->request;
    const DeltaLog *log = change->transaction.base.log;
    bool may_create = request->kind == CHANGE_CREATE || request->kind == CHANGE_REPLACE ||
                      (request->kind == CHANGE_APPEND && request->description->definition == 0);
    if (!may_create)
        return delta_conflict(log, "dropped", err);
    change->transaction.may_join = request->kind == CHANGE_APPEND;
    return birth_check_place(&change->arena, log, err);
}

static Status start(DeltaChange *change, const char *location, Error *err)
{
    Arena *arena = &change->arena;
    const ChangeRequest *request = &change->request;
    Transaction *transaction = &change->transaction;
    TRY(find_base(change, location, err));
    transaction->terms = request->delta;
    transaction->changes_data = request->kind != CHANGE_REWRITE;
    bool is_new = transaction->base.version < 0;
    if (is_new)
        TRY(check_new(change, err));
    if (defines_table(change))
        TRY(delta_define_table(arena, &transaction->base, request->description,
                               &transaction->definition, err));
    else
        TRY(check_existing(change, err));
    if (request->kind != CHANGE_APPEND && request->kind != CHANGE_REWRITE)
        TRY(transaction_check_removal(transaction, err));

    DeltaSnapshot after = transaction_outcome(transaction);
    uint64_t definition = is_new ? delta_definition(after.metadata->id) : 0;
    TRY(delta_staging_init(&change->staging, &after, definition, err));
    change->base.files = delta_staging_files(&change->staging, request->description);
    return is_new ? birth_begin(arena, after.log, definition, &change->birth, err) : STATUS_OK;
}

/* ---- The files that go ---- */

static bool overwrites_in_mode(const DeltaChange *change, OverwriteMode mode)
{
    return change->request.kind == CHANGE_OVERWRITE && !change->request.delta.replace_where &&
           change->staging.schema.description.layout.partition_count > 0 &&
           change->ctx->settings.overwrite_mode == mode;
}

static Status read_partition(DeltaChange *change, const FileAction *add, Value **out, Error *err)
{
    const DeltaSchema *schema = &change->staging.schema;
    *out = ARENA_ARRAY(&change->arena, Value, schema->description.layout.partition_count);
    return partition_values_read(schema, add, change->ctx->zone, *out, err);
}

/* By value and not as the log has it, since other writers spell 1.0 as 1. */
static Status name_partition(DeltaChange *change, const Value *values, const char **out, Error *err)
{
    const TableDescription *description = &change->staging.schema.description;
    SCOPED(Buffer) path = {0};
    TRY(layout_partition_path(&path, description->schema, &description->layout, values,
                              change->staging.base.zone, err));
    *out = arena_text(&change->arena, buffer_str(&path));
    return STATUS_OK;
}

static Status list_written(DeltaChange *change, Error *err)
{
    const FileActions *adds = &change->staging.durable;
    for (size_t index = 0; index < adds->count; index++) {
        Value *values;
        const char *name;
        TRY(read_partition(change, adds->items[index], &values, err));
        TRY(name_partition(change, values, &name, err));
        LIST_PUSH(&change->arena, &change->written, name);
    }
    paths_sort_unique(&change->written);
    return STATUS_OK;
}

static bool matches_clause(const DeltaChange *change, const Value *values)
{
    const TableDescription *description = &change->staging.schema.description;
    const Value *const *clause = change->request.partition;
    for (size_t level = 0; clause && level < description->layout.partition_count; level++) {
        const Type *type = description_partitions(description)[level].type;
        if (!clause[level])
            continue;
        bool is_empty = type->storage == STORAGE_BYTES && clause[level]->text.size == 0;
        if (value_compare(type, is_empty ? VALUE_NULL : *clause[level], values[level]) != 0)
            return false;
    }
    return true;
}

static Status is_in_scope(void *state, const FileAction *add, bool *out, Error *err)
{
    DeltaChange *change = state;
    Value *values;
    TRY(read_partition(change, add, &values, err));
    *out = matches_clause(change, values);
    if (!*out || !overwrites_in_mode(change, OVERWRITE_DYNAMIC))
        return STATUS_OK;
    const char *name;
    TRY(name_partition(change, values, &name, err));
    *out = paths_contain(&change->written, name);
    return STATUS_OK;
}

static Status guard_other_partitions(DeltaChange *change, Error *err)
{
    const DeltaFileList *removed = &change->transaction.removed;
    for (size_t level = 0; level < change->staging.schema.description.layout.partition_count;
         level++)
        if (change->request.partition && change->request.partition[level])
            return STATUS_OK;
    NameList lost = {0};
    for (size_t index = 0; index < removed->count; index++) {
        Value *values;
        const char *name;
        TRY(read_partition(change, removed->items[index].action, &values, err));
        TRY(name_partition(change, values, &name, err));
        if (!paths_contain(&change->written, name))
            LIST_PUSH(&change->arena, &lost, name);
    }
    return change_refuse_lost_partitions(&lost, err);
}

static Status pick_overwritten(DeltaChange *change, Error *err)
{
    Transaction *transaction = &change->transaction;
    bool takes_all = defines_table(change);
    transaction->minds = takes_all ? transaction_minds_all : is_in_scope;
    transaction->state = change;
    TRY(list_written(change, err));
    DeltaFiles files;
    TRY(delta_snapshot_files(&change->arena, &transaction->base, &files, err));
    for (size_t index = 0; index < files.live.count; index++) {
        bool goes;
        TRY(transaction->minds(change, files.live.items[index].action, &goes, err));
        if (goes)
            LIST_PUSH(&change->arena, &transaction->removed, files.live.items[index]);
    }
    return overwrites_in_mode(change, OVERWRITE_UNSET) ? guard_other_partitions(change, err)
                                                       : STATUS_OK;
}

static Status pick_removed(DeltaChange *change, Error *err)
{
    const ChangeRequest *request = &change->request;
    Transaction *transaction = &change->transaction;
    if (request->kind == CHANGE_APPEND || transaction->base.version < 0)
        return STATUS_OK;
    if (!request->rewritten)
        return request->kind == CHANGE_REWRITE ? STATUS_OK : pick_overwritten(change, err);
    const FileSet *files = &delta_table_of(request->rewritten)->all;
    for (size_t index = 0; index < files->file_count; index++)
        LIST_PUSH(&change->arena, &transaction->removed, *delta_file_of(&files->files[index]));
    if (request->kind != CHANGE_REWRITE)
        transaction->minds = transaction_minds_all;
    return STATUS_OK;
}

/* ---- Committing ---- */

static Status name_operation(DeltaChange *change, Operation *out, Error *err)
{
    static const char *const modes[] = {
        [CHANGE_CREATE] = "ErrorIfExists", [CHANGE_APPEND] = "Append"};
    Arena *arena = &change->arena;
    const ChangeRequest *request = &change->request;
    *out = request->operation;
    if (request->kind == CHANGE_REWRITE)
        return STATUS_OK;
    if (!out->name) {
        out->name = "WRITE";
        options_set(arena, &out->parameters, "mode",
                    request->kind < COUNT_OF(modes) ? modes[request->kind] : "Overwrite");
    }
    if (request->delta.replace_where)
        options_set(arena, &out->parameters, "predicate", request->delta.replace_where);
    const TableDescription *description = &change->staging.schema.description;
    LayoutNames layout = layout_names(arena, description->schema, &description->layout);
    if (defines_table(change))
        TRY(operation_set_names(arena, out, "clusterBy", &layout.cluster_by, err));
    return operation_set_names(arena, out, "partitionBy", &layout.partition_by, err);
}

static Status prepare(DeltaChange *change, Error *err)
{
    Transaction *transaction = &change->transaction;
    TRY(context_check(change->ctx, err));
    TRY(delta_staging_settle(&change->staging, err));
    transaction->adds = change->staging.durable;
    for (size_t index = 0; index < transaction->adds.count; index++) {
        transaction->adds.items[index]->tags = change->base.label.tags;
        transaction->adds.items[index]->clustering_provider =
            change->base.label.clustering_provider;
    }
    TRY(name_operation(change, &transaction->operation, err));
    return pick_removed(change, err);
}

static void finish(Change *base)
{
    DeltaChange *change = (DeltaChange *)base;
    if (change->is_over)
        return;
    change->is_over = true;
    delta_staging_release(&change->staging, change->transaction.may_have_landed);
    birth_end(&change->birth);
}

static Status commit_prepared(Change *base, Error *err)
{
    return transaction_commit(&((DeltaChange *)base)->transaction, err);
}

static Status commit_change(Change *base, Error *err)
{
    DeltaChange *change = (DeltaChange *)base;
    TRY(prepare(change, err));
    DeltaSchema schema;
    DeltaSnapshot after = transaction_outcome(&change->transaction);
    TRY(delta_schema_read(&change->arena, &after, &schema, err));
    schema.description.options = change->request.description->options;
    return change_conclude(base, &change->request.terms, &schema.description, commit_prepared,
                           finish, err);
}

static void close_change(Change *base)
{
    DeltaChange *change = (DeltaChange *)base;
    finish(base);
    arena_release(&change->arena);
}

Status delta_change_begin(const Context *ctx, Arena *arena, const char *location,
                          const ChangeRequest *request, Change **out, Error *err)
{
    if (request->kind == CHANGE_DROP) {
        DeltaLog *log;
        TRY(delta_log_list(ctx, arena, location, &log, err));
        *out = delta_drop_begin(arena, log, request);
        return STATUS_OK;
    }
    DeltaChange *change = ARENA_ARRAY(arena, DeltaChange, 1);
    *change = (DeltaChange){
        {commit_change, close_change, &change->staging.base}, .ctx = ctx, .request = *request};
    OWNED(Change) owned = &change->base;
    TRY(start(change, location, err));
    *out = TAKE(owned);
    return STATUS_OK;
}
