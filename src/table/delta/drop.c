/* DROP TABLE of a managed Delta table. It deletes the files that the log names or that a Delta
 * writer must have made, and leaves whatever else lies in the directory. */
#include "io/path.h"
#include "table/delta/directory.h"
#include "table/delta/transaction.h"
#include "table/kinds.h"

typedef struct Drop {
    Change base;
    Arena *arena;
    const DeltaLog *log;
    CatalogTerms terms;
} Drop;

/* Sorted. An earlier drop may have died with the log half gone, and by then had no more use for it.
 */
static Status list_logged(Arena *arena, const DeltaLog *log, NameList *out, Error *err)
{
    DeltaSnapshot snapshot;
    DeltaFiles files = {0};
    Status status = delta_snapshot_load(arena, log, log->newest.version, &snapshot, err);
    if (status == STATUS_OK)
        status = delta_snapshot_files(arena, &snapshot, &files, err);
    if (status == STATUS_IO || status == STATUS_NO_MEMORY || status == STATUS_CANCELLED)
        return status;
    for (size_t index = 0; index < files.live.count; index++)
        LIST_PUSH(arena, out, files.live.items[index].path);
    for (size_t index = 0; index < files.removed.count; index++)
        LIST_PUSH(arena, out, files.removed.items[index].path);
    paths_sort_unique(out);
    return STATUS_OK;
}

/* A customers.parquet that the log does not name is somebody's own. */
static NameList pick_dropped(Arena *arena, const DirectoryTree *tree, const NameList *logged)
{
    NameList names = {0};
    for (size_t index = 0; index < tree->files.count; index++) {
        const char *path = tree->files.items[index].name, *name = path_name(path);
        bool is_generated = file_name_is_machine_made(name) || strncmp(name, "cdc-", 4) == 0 ||
                            !str_ends_with(str_of(name), str_of(".parquet"));
        if (paths_contain(logged, path) || (delta_may_own(path) && is_generated))
            LIST_PUSH(arena, &names, path);
    }
    return names;
}

/* The catalog's record decides. Whoever meets it next repeats these steps, so the log goes last. */
static Status commit_drop(Change *base, Error *err)
{
    Drop *drop = (Drop *)base;
    Arena *arena = drop->arena;
    const DeltaLog *log = drop->log;
    DirectoryTree tree;
    NameList logged = {0};
    TRY(delta_walk(arena, log, log->root, false, &tree, err));
    TRY(list_logged(arena, log, &logged, err));
    NameList names = pick_dropped(arena, &tree, &logged);
    if (drop->terms.before_commit)
        TRY(drop->terms.before_commit(drop->terms.state, base->files, err));
    TRY(delta_remove_files(arena, log, log->root, &names, err));
    TRY(delta_remove_directories(arena, log, log->root, &tree, err));

    /* Another process may have finished this drop, and a new table have taken the place. */
    DeltaLog *now;
    bool stands;
    TRY(delta_log_list(log->ctx, arena, log->root, &now, err));
    TRY(delta_log_stands(log, &stands, err));
    if (now->newest.version >= 0 && (!stands || log->newest.version < 0))
        return STATUS_OK;
    TRY(delta_remove_hidden(arena, log, OWN_DIRECTORY, err));
    TRY(delta_remove_hidden(arena, log, DELTA_LOG_NAME, err));
    NameList others = {(const char *[]){"_SUCCESS"}, 1};
    TRY(delta_remove_files(arena, log, log->root, &others, err));
    TRY(log->store->remove(log->store, log->root, ENTRY_DIRECTORY, err));
    NameList parents = {(const char *[]){log->root, path_parent(arena, log->root)}, 2};
    return log->store->is_remote ? STATUS_OK : store_sync_remaining(log->store, &parents, err);
}

static Status commit_and_tell(Change *base, Error *err)
{
    const CatalogTerms *terms = &((Drop *)base)->terms;
    Status status = commit_drop(base, err);
    if (terms->after_commit)
        terms->after_commit(terms->state, status == STATUS_OK);
    return status;
}

static void close_drop(Change *base)
{
    (void)base;
}

Change *delta_drop_begin(Arena *arena, const DeltaLog *log, const ChangeRequest *request)
{
    Change base = {commit_and_tell, close_drop, .files = request->description};
    return &ARENA_NEW(arena, Drop, base, arena, log, request->terms)->base;
}
