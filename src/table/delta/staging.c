/* A file's partition values are read back from its directory's name, and its statistics from its
 * footer, so the table writer needs to know nothing of Delta and spends nothing on it. */
#include "table/delta/staging.h"

#include "base/timezone.h"
#include "io/path.h"
#include "io/unique.h"
#include "layout/partition.h"
#include "table/delta/required.h"
#include "table/delta/statistics.h"
#include "table/delta/table_state.h"

/* VACUUM, or a writer that gives up, can take an empty directory away as it is being made. */
#define CREATE_ATTEMPTS 100

Status delta_new_add(Arena *arena, const DeltaSchema *schema, const char *path,
                     const Value *partition, FileAction **out, Error *err)
{
    FileAction *add = *out = record_new(arena, action_record(ACTION_ADD));
    add->path = uri_encode(arena, path);
    add->size_bytes = 0;
    return partition_values_spell(arena, schema, partition, &add->partition_values, err);
}

typedef struct StagedFile {
    OutputFile output;
    OutputFile *inner;
    DeltaStaging *staging;
    FileAction *add;
} StagedFile;

static Status staged_write(OutputFile *output, const void *bytes, size_t size, Error *err)
{
    StagedFile *file = (StagedFile *)output;
    file->add->size_bytes += (int64_t)size;
    return file->inner->write(file->inner, bytes, size, err);
}

static Status staged_finish(OutputFile *output, Error *err)
{
    StagedFile *file = (StagedFile *)output;
    DeltaStaging *staging = file->staging;
    TRY(file->inner->finish(file->inner, err));
    file->add->time = delta_now_millis();
    pthread_mutex_lock(&staging->lock);
    LIST_PUSH(&staging->arena, &staging->finished, file->add);
    pthread_mutex_unlock(&staging->lock);
    return STATUS_OK;
}

static void staged_close(OutputFile *output)
{
    output_close(((StagedFile *)output)->inner);
    memory_free(output);
}

/* Under the lock. Every file has a UUID of its own, so that many writers may share a staging. */
static Status name_file(DeltaStaging *staging, const StagedName *name, FileAction **add,
                        const char **path, Error *err)
{
    Arena *arena = &staging->arena;
    const TableDescription *description = &staging->schema.description;
    size_t count = description->layout.partition_count;
    Value *values = ARENA_ARRAY(arena, Value, count);
    if (!partition_parse_path(arena, str_of(name->directory), description_partitions(description),
                              count, staging->base.zone, values))
        return error_set(err, STATUS_INVALID, "%s is no partition of the table", name->directory);
    staging->job[1]++;
    const char *relative = file_name_make(arena, name, staging->job);
    *path = path_join(arena, staging->base.root, relative);
    LIST_PUSH(arena, &staging->paths, *path);
    return delta_new_add(arena, &staging->schema, relative, values, add, err);
}

static Status make_parent(DeltaStaging *staging, const char *path, Error *err)
{
    pthread_mutex_lock(&staging->lock);
    Status status = store_make_directories(staging->base.store, &staging->arena,
                                           path_parent(&staging->arena, path), &staging->made, err);
    pthread_mutex_unlock(&staging->lock);
    return status == STATUS_NOT_FOUND ? STATUS_OK : status;
}

static Status create_file(Staging *base, const StagedName *name, OutputFile **out, Error *err)
{
    DeltaStaging *staging = (DeltaStaging *)base;
    StagedFile *file;
    TRY(CREATE(file, err));
    *file = (StagedFile){{staged_write, staged_finish, staged_close}, .staging = staging};
    OWNED(OutputFile) output = &file->output;
    const char *path = NULL;
    pthread_mutex_lock(&staging->lock);
    Status status = name_file(staging, name, &file->add, &path, err);
    pthread_mutex_unlock(&staging->lock);
    TRY(status);
    status = base->store->create(base->store, path, NULL, &file->inner, err);
    for (int attempt = 0; status == STATUS_NOT_FOUND && attempt < CREATE_ATTEMPTS; attempt++) {
        TRY(make_parent(staging, path, err));
        status = base->store->create(base->store, path, NULL, &file->inner, err);
    }
    TRY(status);
    *out = TAKE(output);
    return STATUS_OK;
}

static const char *path_of(DeltaStaging *staging, const FileAction *add)
{
    return path_join(&staging->arena, staging->base.root, uri_decode(&staging->arena, add->path));
}

/* A directory on the way may have been made by a writer that never synced it. */
static Status sync_files(DeltaStaging *staging, const FileInfo *files, size_t count, Error *err)
{
    Arena *arena = &staging->arena;
    NameList paths = {0};
    for (size_t index = 0; index < count; index++) {
        const char *path = files[index].path;
        LIST_PUSH(arena, &paths, path);
        while (!staging->base.store->is_remote && strlen(path) > strlen(staging->base.root)) {
            path = path_parent(arena, path);
            LIST_PUSH(arena, &paths, path);
        }
    }
    paths_sort_unique(&paths);
    return store_sync_all(staging->base.store, &paths, err);
}

Status delta_staging_settle(DeltaStaging *staging, Error *err)
{
    Arena *arena = &staging->arena;
    Store *store = staging->base.store;
    FileActions adds = staging->finished;
    FileInfo *files = ARENA_ARRAY(arena, FileInfo, adds.count);
    for (size_t index = 0; index < adds.count; index++)
        files[index] = (FileInfo){store, path_of(staging, adds.items[index]),
                                  (uint64_t)adds.items[index]->size_bytes};
    TRY(sync_files(staging, files, adds.count, err));
    TRY(statistics_collect(staging->snapshot.log->ctx, arena, &staging->schema, files, adds.items,
                           adds.count, true, err));
    staging->finished = (FileActions){0};
    for (size_t index = 0; index < adds.count; index++) {
        if (statistics_row_count(adds.items[index]) > 0)
            LIST_PUSH(arena, &staging->durable, adds.items[index]);
        else
            TRY(store->remove(store, files[index].path, ENTRY_FILE, err));
    }
    return STATUS_OK;
}

void delta_staging_release(DeltaStaging *staging, bool keeps_files)
{
    Store *store = staging->base.store;
    Error unused;
    if (!keeps_files && staging->paths.count > 0) {
        Status status = store_remove_all(store, &staging->paths, ENTRY_FILE, &unused);
        for (size_t index = staging->made.count; status == STATUS_OK && index-- > 0;)
            status = store->remove(store, staging->made.items[index], ENTRY_DIRECTORY, &unused);
    }
    arena_release(&staging->arena);
}

const TableDescription *delta_staging_files(DeltaStaging *staging, const TableDescription *rows)
{
    Arena *arena = &staging->arena;
    const DeltaSchema *schema = &staging->schema;
    const Type *logical = schema->description.schema;
    TableDescription *files = arena_copy(arena, rows, sizeof *rows);
    Field *fields =
        arena_copy(arena, rows->schema->fields, rows->schema->field_count * sizeof *fields);
    memcpy(fields, schema->stored->fields, schema->data_count * sizeof *fields);
    files->schema = type_struct(arena, fields, rows->schema->field_count);
    files->format = &DELTA_FILES;
    files->layout.cluster_by = (NameList){0};
    const NameList *names = &rows->layout.cluster_by;
    const ClusterColumn *columns;
    Error unclustered; /* a column that pail cannot cluster by does not stop an append */
    if (layout_cluster_columns(arena, "clustering", names, logical, 0, &columns, &unclustered) !=
        STATUS_OK)
        return files;
    for (size_t index = 0; index < names->count; index++)
        LIST_PUSH(arena, &files->layout.cluster_by,
                  path_text(arena, files->schema, &columns[index].path));
    return files;
}

/* ---- Other processes ---- */

static void print_ticket(const Staging *base, Buffer *out)
{
    delta_print_head(out, &((const DeltaStaging *)base)->snapshot, false);
}

/* From here on the files are the driver's to undo. */
static Status list_files(Staging *base, Buffer *out, Error *err)
{
    DeltaStaging *staging = (DeltaStaging *)base;
    TRY(delta_staging_settle(staging, err));
    for (size_t index = 0; index < staging->durable.count; index++)
        action_print(out, (Action){ACTION_ADD, {staging->durable.items[index]}});
    TRY(buffer_check(out, err));
    staging->durable.count = staging->paths.count = 0;
    return STATUS_OK;
}

static Status take_listed(DeltaStaging *staging, Str listed, Error *err)
{
    Arena *arena = &staging->arena;
    ActionList actions = {0};
    TRY(actions_parse(arena, listed, &actions, err));
    for (size_t index = 0; index < actions.count; index++) {
        if (actions.items[index].kind != ACTION_ADD)
            return error_set(err, STATUS_CORRUPT, "a list of new files holds something else");
        FileAction *add = (FileAction *)actions.items[index].file;
        LIST_PUSH(arena, &staging->paths, path_of(staging, add));
        LIST_PUSH(arena, &staging->durable, add);
    }
    return STATUS_OK;
}

static Status add_files(Staging *base, Str listed, Error *err)
{
    DeltaStaging *staging = (DeltaStaging *)base;
    pthread_mutex_lock(&staging->lock);
    Status status = take_listed(staging, listed, err);
    pthread_mutex_unlock(&staging->lock);
    return status;
}

Status delta_staging_init(DeltaStaging *staging, const DeltaSnapshot *snapshot, uint64_t name,
                          Error *err)
{
    static const SharedStaging shared = {print_ticket, list_files, add_files};
    const DeltaLog *log = snapshot->log;
    *staging = (DeltaStaging){{create_file, log->store, log->root, timezone_utc(), &shared},
                              *snapshot,
                              .job = {name},
                              .lock = PTHREAD_MUTEX_INITIALIZER};
    if (name == 0)
        TRY(unique_number(&staging->job[0], err));
    TRY(unique_number(&staging->job[1], err));
    return delta_schema_read(&staging->arena, snapshot, &staging->schema, err);
}

static void release_joined(void *staging)
{
    delta_staging_release(staging, false);
}

Status delta_staging_join(const Context *ctx, Arena *arena, Str ticket, Staging **out, Error *err)
{
    DeltaTable *table;
    TRY(delta_parse_head(ctx, arena, ticket, &table, err));
    DeltaStaging *staging = ARENA_ARRAY(arena, DeltaStaging, 1);
    arena_defer(arena, release_joined, staging);
    *out = &staging->base;
    return delta_staging_init(staging, &table->snapshot, table->base.description.definition, err);
}
