/* Writes the classic kind of checkpoint, one Parquet file, which every table may have. */
#include <inttypes.h>

#include "base/calendar.h"
#include "format/parquet/parquet.h"
#include "io/path.h"
#include "table/delta/checkpoint.h"
#include "table/delta/properties.h"

#define DEFAULT_INTERVAL 10
/* A log that is this many intervals behind gets a checkpoint at once. */
#define OVERDUE_INTERVALS 10
#define GROUP_ACTIONS 65536

typedef struct MemoryFile {
    OutputFile base;
    Buffer *bytes;
} MemoryFile;

static Status memory_write(OutputFile *base, const void *bytes, size_t size, Error *err)
{
    MemoryFile *file = (MemoryFile *)base;
    buffer_append(file->bytes, bytes, size);
    return buffer_check(file->bytes, err);
}

static void writer_close(FileWriter *writer)
{
    writer->close(writer);
}
DEFINE_OWNED(FileWriter, writer_close)

static void rows_free(EncodedRows *rows)
{
    rows->free(rows);
}
DEFINE_OWNED(EncodedRows, rows_free)

static Status make_batch(const Type *schema, const Action *actions, size_t count, Batch **out,
                         Error *err)
{
    SCRATCH const void **values = NULL;
    TRY(RESERVE(values, count, err));
    TRY(batch_new(schema->field_count, count, out, err));
    for (ActionKind kind = 0; kind < schema->field_count; kind++) {
        for (size_t row = 0; row < count; row++)
            values[row] = actions[row].kind == kind ? actions[row].record : NULL;
        TRY(records_to_vector(action_record(kind), schema->fields[kind].type, values, count,
                              &(*out)->columns[kind], err));
    }
    return STATUS_OK;
}

static Status encode(const Context *ctx, Arena *arena, const ActionList *actions, Buffer *out,
                     Error *err)
{
    Field fields[ACTION_SIDECAR];
    for (ActionKind kind = 0; kind < COUNT_OF(fields); kind++)
        fields[kind] = (Field){action_name(kind), record_type(arena, action_record(kind))};
    Options options = {0};
    options_set(arena, &options, "compression", "snappy");
    WriteRequest request = {type_struct(arena, fields, COUNT_OF(fields)), &options};
    const FileEncoder *encoder;
    TRY(parquet_open_encoder(ctx, arena, &request, &encoder, err));

    MemoryFile file = {{memory_write}, out};
    OWNED(FileWriter) writer = NULL;
    TRY(encoder->open(encoder, &file.base, NULL, &writer, err));
    for (size_t start = 0; start < actions->count; start += GROUP_ACTIONS) {
        OWNED(Batch) batch = NULL;
        OWNED(EncodedRows) rows = NULL;
        size_t count = MIN(actions->count - start, GROUP_ACTIONS);
        TRY(make_batch(request.schema, actions->items + start, count, &batch, err));
        TRY(encoder->encode(encoder, batch, &rows, err));
        TRY(writer->append(writer, rows, err));
    }
    return writer->finish(writer, err);
}

static void add_file(Arena *arena, ActionKind kind, const FileAction *logged, ActionList *out)
{
    FileAction *file = arena_copy(arena, logged, sizeof *logged);
    file->changes_data = false;
    if (kind == ACTION_REMOVE)
        file->tags = (Options){0};
    LIST_PUSH(arena, out, (Action){kind, {file}});
}

static Status list_state(Arena *arena, const DeltaSnapshot *snapshot, const DeltaFiles *files,
                         ActionList *out, Error *err)
{
    int64_t retention;
    TRY(delta_file_retention(snapshot->metadata, &retention, err));
    LIST_PUSH(arena, out, (Action){ACTION_PROTOCOL, {snapshot->protocol}});
    LIST_PUSH(arena, out, (Action){ACTION_METADATA, {snapshot->metadata}});
    for (size_t index = 0; index < snapshot->named.count; index++) {
        Action action = snapshot->named.items[index];
        if (action.kind != ACTION_DOMAIN || !action.domain->is_removed)
            LIST_PUSH(arena, out, action);
    }
    for (size_t index = 0; index < files->live.count; index++)
        add_file(arena, ACTION_ADD, files->live.items[index].action, out);
    int64_t expiry = delta_now_millis() - retention;
    for (size_t index = 0; index < files->removed.count; index++)
        if (files->removed.items[index].action->time >= expiry)
            add_file(arena, ACTION_REMOVE, files->removed.items[index].action, out);
    return STATUS_OK;
}

/* No file is ever written over, so for a moment there is no hint, which readers allow for. */
static Status write_hint(Arena *arena, const DeltaLog *log, const char *hint, Error *err)
{
    const char *path = path_join(arena, log->directory, "_last_checkpoint");
    NameList old = {0};
    LIST_PUSH(arena, &old, path_checksum(arena, path));
    LIST_PUSH(arena, &old, path);
    TRY(store_remove_all(log->store, &old, ENTRY_FILE, err));
    return store_publish(log->store, path, str_of(hint), err);
}

static Status write_checkpoint(Arena *arena, const DeltaSnapshot *snapshot, Error *err)
{
    const DeltaLog *log = snapshot->log;
    DeltaFiles files;
    ActionList actions = {0};
    SCOPED(Buffer) bytes = {0};
    TRY(delta_snapshot_files(arena, snapshot, &files, err));
    TRY(list_state(arena, snapshot, &files, &actions, err));
    TRY(encode(log->ctx, arena, &actions, &bytes, err));
    const char *path = arena_printf(arena, "%s/%020" PRId64 ".checkpoint.parquet", log->directory,
                                    snapshot->version);
    TRY(store_publish(log->store, path, buffer_str(&bytes), err));
    TRY(log->store->sync(log->store, log->directory, err));
    const char *hint = arena_printf(
        arena, "{\"version\":%" PRId64 ",\"size\":%zu,\"sizeInBytes\":%zu,\"numOfAddFiles\":%zu}\n",
        snapshot->version, actions.count, bytes.size, files.live.count);
    return write_hint(arena, log, hint, err);
}

/* The newest checkpoint that serves every version made since `expiry`, or 0. */
static int64_t oldest_needed(const DeltaLog *log, int64_t expiry)
{
    int64_t last_expired = -1, needed = 0;
    for (size_t index = 0; index < log->commits.count; index++) {
        if (entry_millis(log->commits.items[index].entry) > expiry)
            break;
        last_expired = log->commits.items[index].version;
    }
    for (size_t index = 0; index < log->checkpoints.count; index++)
        if (log->checkpoints.items[index].version <= last_expired)
            needed = log->checkpoints.items[index].version;
    return needed;
}

static Status remove_expired(Arena *arena, const DeltaSnapshot *snapshot, Error *err)
{
    const DeltaLog *log = snapshot->log;
    const char *is_enabled = delta_property(snapshot->metadata, PROPERTY_LOG_CLEANUP);
    if ((is_enabled && !name_equal(is_enabled, "true")) ||
        delta_supports(snapshot->protocol, FEATURE_CHECKPOINT_PROTECTION))
        return STATUS_OK;
    int64_t retention;
    TRY(delta_log_retention(snapshot->metadata, &retention, err));
    int64_t expiry = floor_div(delta_now_millis() - retention, MILLIS_PER_DAY) * MILLIS_PER_DAY;
    int64_t needed = oldest_needed(log, expiry);
    NameList paths = {0};
    for (size_t index = 0; index < log->versioned.count; index++) {
        if (log->versioned.items[index].version >= needed)
            break;
        const char *path = delta_log_file(arena, log, &log->versioned.items[index]).path;
        LIST_PUSH(arena, &paths, path);
        if (!log->store->is_remote)
            LIST_PUSH(arena, &paths, path_checksum(arena, path));
    }
    return paths.count ? store_remove_all(log->store, &paths, ENTRY_FILE, err) : STATUS_OK;
}

static bool is_due(const DeltaSnapshot *snapshot)
{
    int64_t interval = delta_integer(snapshot->metadata, PROPERTY_CHECKPOINT_INTERVAL, 0);
    if (interval <= 0)
        interval = DEFAULT_INTERVAL;
    int64_t behind = snapshot->version - (snapshot->checkpoint ? snapshot->checkpoint->version : 0);
    return snapshot->version > 0 &&
           (snapshot->version % interval == 0 || behind / interval >= OVERDUE_INTERVALS);
}

void checkpoint_if_due(const DeltaSnapshot *snapshot)
{
    if (!is_due(snapshot))
        return;
    SCOPED(Arena) arena = {0};
    Error error;
    Status status = write_checkpoint(&arena, snapshot, &error);
    if (status == STATUS_OK)
        status = remove_expired(&arena, snapshot, &error);
    if (status != STATUS_OK && status != STATUS_EXISTS)
        context_note(snapshot->log->ctx, "the change is committed, but its checkpoint is not: %s",
                     error.message);
}
