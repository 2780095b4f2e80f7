/* Until its first commit, a table is only some files that no log names. So their writer first makes
 * and holds _delta_log/.creating-<definition>, and puts that number in their names. A marker that
 * nobody holds, in a log with no commit, thus shows just which files a dead writer left. */
#include <inttypes.h>
#include <stdlib.h>

#include "io/path.h"
#include "table/delta/delta.h"
#include "table/delta/directory.h"
#include "table/snapshot.h"

/* Another writer that gives up can take an empty directory away as it is being made. */
#define CLAIM_ATTEMPTS 100
#define CHECK_ATTEMPTS 3
/* "part-00000-" and the three groups of a UUID that its first number gives. */
#define NAME_START_BYTES 29

static const char *marker_path(Arena *arena, const DeltaLog *log, uint64_t definition)
{
    return arena_printf(arena, "%s/" BIRTH_MARKER "%016" PRIx64, log->directory, definition);
}

/* 0 if the entry is no marker. */
static uint64_t marked_definition(const StoreEntry *entry)
{
    if (!str_starts_with(str_of(entry->name), str_of(BIRTH_MARKER)))
        return 0;
    return strtoull(entry->name + strlen(BIRTH_MARKER), NULL, 16) & INT64_MAX;
}

/* The hold on the root is exact on one machine; the one on the file also reaches across NFS. */
static Status is_alive(Arena *arena, const DeltaLog *log, uint64_t definition, bool *out,
                       Error *err)
{
    Store *store = log->store;
    TRY(store->is_held(store, log->root, definition, out, err));
    if (*out || store->is_remote)
        return STATUS_OK;
    return store->is_held(store, marker_path(arena, log, definition), definition, out, err);
}

static Status clear_dead_writer(Arena *arena, const DeltaLog *log, uint64_t definition, Error *err)
{
    bool is_running;
    DeltaLog *now;
    TRY(is_alive(arena, log, definition, &is_running, err));
    TRY(delta_log_list(log->ctx, arena, log->root, &now, err));
    if (is_running || now->newest.version >= 0)
        return STATUS_OK;
    const char *model =
        file_name_make(arena, &(StagedName){"", BUCKET_NONE, 0, ""}, (uint64_t[]){definition, 0});
    DirectoryTree tree;
    NameList names = {0};
    TRY(delta_walk(arena, log, log->root, false, &tree, err));
    for (size_t index = 0; index < tree.files.count; index++)
        if (strncmp(path_name(tree.files.items[index].name), model, NAME_START_BYTES) == 0)
            LIST_PUSH(arena, &names, tree.files.items[index].name);
    TRY(delta_remove_files(arena, log, log->root, &names, err));
    TRY(delta_remove_directories(arena, log, log->root, &tree, err));
    return log->store->remove(log->store, marker_path(arena, log, definition), ENTRY_FILE, err);
}

static Status clear_dead_writers(Arena *arena, const DeltaLog *log, Error *err)
{
    for (size_t index = 0; log->newest.version < 0 && index < log->entries.count; index++) {
        uint64_t definition = marked_definition(&log->entries.items[index]);
        if (definition)
            TRY(clear_dead_writer(arena, log, definition, err));
    }
    return STATUS_OK;
}

static bool has_marker(const DeltaLog *log)
{
    for (size_t index = 0; index < log->entries.count; index++)
        if (marked_definition(&log->entries.items[index]))
            return true;
    return false;
}

/* With no marker left, a file that store_publish had not yet moved into place is a dead one's too.
 */
static Status clear_unborn(Arena *arena, const char *location, Error *err)
{
    DeltaLog *log;
    TRY(delta_log_list(&(Context){0}, arena, location, &log, err));
    if (log->newest.version >= 0)
        return STATUS_OK;
    if (log->entries.count > 0) {
        TRY(clear_dead_writers(arena, log, err));
        TRY(delta_log_list(log->ctx, arena, location, &log, err));
    }
    for (size_t index = 0; log->newest.version < 0 && index < log->entries.count; index++) {
        const char *name = log->entries.items[index].name;
        if (str_ends_with(str_of(name), str_of(".tmp")) && !has_marker(log))
            TRY(log->store->remove(log->store, path_join(arena, log->directory, name), ENTRY_FILE,
                                   err));
    }
    bool has_log;
    TRY(store_exists(log->store, log->directory, &has_log, err));
    if (!has_log)
        return STATUS_OK;
    TRY(log->store->remove(log->store, log->directory, ENTRY_DIRECTORY, err));
    return log->store->remove(log->store, log->root, ENTRY_DIRECTORY, err);
}

void delta_clear_unborn(const char *location)
{
    SCOPED(Arena) arena = {0};
    Error unused;
    Status ignored =
        location_is_remote(location) ? STATUS_OK : clear_unborn(&arena, location, &unused);
    (void)ignored;
}

/* The writer is looked for first: if it is gone, what the log says after that is final. */
Status delta_inspect_creation(const Context *ctx, const char *location, uint64_t definition,
                              bool *is_committed, bool *is_running, Error *err)
{
    SCOPED(Arena) arena = {0};
    DeltaLog *log;
    Table *table;
    TRY(delta_log_locate(ctx, &arena, location, &log, err));
    TRY(is_alive(&arena, log, definition, is_running, err));
    TRY(delta_find(ctx, &arena, location, &table, err));
    *is_committed = table && table->description.definition == definition;
    return *is_committed ? log->store->sync(log->store, log->directory, err) : STATUS_OK;
}

/* A directory table with no rows has no file to show it. */
static Status check_undescribed(Arena *arena, const DeltaLog *log, Error *err)
{
    bool exists;
    TRY(store_exists(log->store, path_join(arena, log->root, OWN_DIRECTORY), &exists, err));
    if (!exists)
        return STATUS_OK;
    SCOPED(Arena) scratch = {0};
    Snapshot *snapshot;
    TRY(snapshot_open(ARENA_NEW(&scratch, SnapshotSet, log->ctx, &scratch),
                      (TableRoot){log->store, log->root}, &snapshot, err));
    if (!snapshot->base.description)
        return STATUS_OK;
    return error_set(
        err, STATUS_EXISTS,
        "%s already holds a %s table; write the Delta table to a new or empty directory, "
        "or use CONVERT TO DELTA",
        log->root, snapshot->base.description->format->name);
}

/* Files that the log does not name are VACUUM's to delete, so none may be there at the start. Those
 * of another writer that is creating the table come after its marker and may go with it. */
Status birth_check_place(Arena *arena, const DeltaLog *log, Error *err)
{
    StoreEntry entry;
    TRY(log->store->stat(log->store, log->root, &entry, err));
    if (entry.kind == ENTRY_MISSING)
        return STATUS_OK;
    if (entry.kind != ENTRY_DIRECTORY)
        return error_set(err, STATUS_EXISTS, "%s already exists and is not a directory", log->root);
    TRY(check_undescribed(arena, log, err));
    TRY(clear_dead_writers(arena, log, err));
    DirectoryTree tree;
    for (int attempt = 0; attempt < CHECK_ATTEMPTS; attempt++) {
        DeltaLog *now;
        TRY(delta_walk(arena, log, log->root, false, &tree, err));
        TRY(delta_log_list(log->ctx, arena, log->root, &now, err));
        if (tree.files.count == 0 || now->newest.version >= 0 || has_marker(now))
            return STATUS_OK;
    }
    return error_set(err, STATUS_EXISTS,
                     "%s already exists and is not a Delta table: it holds %s. Write to a new or "
                     "empty directory, or use CONVERT TO DELTA",
                     log->root, tree.files.items[0].name);
}

static Status try_claim(Arena *arena, uint64_t definition, Birth *birth, Error *err)
{
    Store *store = birth->log->store;
    for (size_t index = 0; index < COUNT_OF(birth->holds); index++)
        hold_release(TAKE(birth->holds[index]));
    TRY(store_make_directories(store, arena, birth->log->directory, &birth->made, err));
    TRY(store->hold(store, birth->log->root, definition, &birth->holds[0], err));
    Status status = store_write(store, birth->marker, str_of(""), err);
    TRY(status == STATUS_EXISTS ? STATUS_OK : status);
    return store->is_remote ? STATUS_OK
                            : store->hold(store, birth->marker, definition, &birth->holds[1], err);
}

/* Before any data file, which a power failure would otherwise leave unexplained. */
static Status sync_claim(Arena *arena, const Birth *birth, Error *err)
{
    const DeltaLog *log = birth->log;
    NameList paths = {0};
    LIST_PUSH(arena, &paths, log->directory);
    LIST_PUSH(arena, &paths, log->root);
    LIST_PUSH(arena, &paths, path_parent(arena, log->root));
    for (size_t index = 0; index < birth->made.count; index++)
        LIST_PUSH(arena, &paths, path_parent(arena, birth->made.items[index]));
    paths_sort_unique(&paths);
    return log->store->is_remote ? STATUS_OK : store_sync_all(log->store, &paths, err);
}

Status birth_begin(Arena *arena, const DeltaLog *log, uint64_t definition, Birth *birth, Error *err)
{
    *birth = (Birth){log, marker_path(arena, log, definition)};
    Status status = STATUS_NOT_FOUND;
    for (int attempt = 0; status == STATUS_NOT_FOUND && attempt < CLAIM_ATTEMPTS; attempt++)
        status = try_claim(arena, definition, birth, err);
    TRY(status);
    return sync_claim(arena, birth, err);
}

void birth_end(Birth *birth)
{
    if (!birth->log)
        return;
    Store *store = birth->log->store;
    Error unused;
    Status status = store->remove(store, birth->marker, ENTRY_FILE, &unused);
    for (size_t index = 0; index < COUNT_OF(birth->holds); index++)
        hold_release(TAKE(birth->holds[index]));
    for (size_t index = birth->made.count; status == STATUS_OK && index-- > 0;)
        status = store->remove(store, birth->made.items[index], ENTRY_DIRECTORY, &unused);
    birth->log = NULL;
}
