/* Moves a committed change's files into place. A writer does this after its commit, and so does
 * whoever comes after a crash. Every step can be repeated, because no name is used twice and a move
 * never replaces a file. */
#include <unistd.h>

#include "io/path.h"
#include "table/recovery.h"

#define SUCCESS_MARK "_SUCCESS"
/* A straggler that is applying an earlier commit may remove a directory as soon as it is made. */
#define PUBLISH_ATTEMPTS 8
#define PATIENCE_NANOS INT64_C(10000000000)
#define POLL_MICROS 50000

static Status make_mark(Store *store, const char *path, Error *err)
{
    Status status = store_write(store, path, str_of(""), err);
    return status == STATUS_EXISTS || status == STATUS_NOT_FOUND ? STATUS_OK : status;
}

typedef Status (*FileStep)(Arena *arena, TableRoot root, uint64_t change, const MovedFile *file,
                           Error *err);

typedef struct Stepping {
    TableRoot root;
    uint64_t change;
    MovedFiles files;
    FileStep step;
} Stepping;

static Status take_step(void *state, size_t task, size_t worker, Error *err)
{
    (void)worker;
    const Stepping *work = state;
    SCOPED(Arena) arena = {0};
    return work->step(&arena, work->root, work->change, &work->files.items[task], err);
}

static Status for_each_file(TableRoot root, const Commit *commit, MovedFiles files, FileStep step,
                            Error *err)
{
    Stepping work = {root, commit->change, files, step};
    return store_for_each(root.store, files.count, take_step, &work, err);
}

static Status retire_file(Arena *arena, TableRoot root, uint64_t change, const MovedFile *file,
                          Error *err)
{
    const char *path = path_join(arena, root.path, file->path);
    StoreEntry entry;
    TRY(root.store->stat(root.store, path, &entry, err));
    if (entry.kind != ENTRY_FILE || entry.size_bytes != file->size_bytes)
        return STATUS_OK; /* moved already, or no longer the file that the change saw */
    const char *retired = log_retired_path(arena, root, change, file->number);
    Status status = root.store->move(root.store, path, retired, err);
    return status == STATUS_EXISTS || status == STATUS_NOT_FOUND ? STATUS_OK : status;
}

static Status retire_files(Arena *arena, TableRoot root, const Commit *commit, Error *err)
{
    const char *success = path_join(arena, root.path, SUCCESS_MARK);
    TRY(root.store->remove(root.store, success, ENTRY_FILE, err));
    TRY(for_each_file(root, commit, commit->removed, retire_file, err));
    NameList checksums = {0};
    LIST_PUSH(arena, &checksums, path_checksum(arena, success));
    for (size_t index = 0; index < commit->removed.count; index++) {
        const char *path = path_join(arena, root.path, commit->removed.items[index].path);
        LIST_PUSH(arena, &checksums, path_checksum(arena, path));
    }
    return store_remove_all(root.store, &checksums, ENTRY_FILE, err);
}

static Status copy_retired(Arena *arena, TableRoot root, uint64_t change, const MovedFile *file,
                           Error *err)
{
    const char *retired = log_retired_path(arena, root, change, file->number);
    Status status =
        root.store->copy(root.store, path_join(arena, root.path, file->path), retired, err);
    return status == STATUS_EXISTS || status == STATUS_NOT_FOUND ? STATUS_OK : status;
}

/* Moving an object copies its bytes, so that is done only if a query may still want them. One that
 * takes its lease from now on will find this commit, and start again from it. */
static Status retire_objects(Arena *arena, TableRoot root, const Commit *commit, Error *err)
{
    MovedFiles present;
    bool is_read = false;
    TRY(moved_files_look_up(arena, root, &commit->removed, &present, err));
    if (present.count > 0)
        TRY(log_has_earlier_reader(root, commit->version, &is_read, err));
    if (is_read)
        TRY(for_each_file(root, commit, present, copy_retired, err));
    TRY(root.store->remove(root.store, path_join(arena, root.path, SUCCESS_MARK), ENTRY_FILE, err));
    NameList paths = {0};
    for (size_t index = 0; index < present.count; index++)
        LIST_PUSH(arena, &paths, path_join(arena, root.path, present.items[index].path));
    return store_remove_all(root.store, &paths, ENTRY_FILE, err);
}

static Status complete_object(Arena *arena, TableRoot root, uint64_t change, const MovedFile *file,
                              Error *err)
{
    const char *staged = log_staged_path(arena, root, change, file->number);
    Status status =
        root.store->copy(root.store, staged, path_join(arena, root.path, file->path), err);
    if (status != STATUS_NOT_FOUND)
        return status == STATUS_EXISTS ? STATUS_OK : status;
    bool still_staged;
    TRY(store_exists(root.store, staged, &still_staged, err));
    if (!still_staged)
        return STATUS_OK;
    return error_set(err, STATUS_CORRUPT,
                     "the upload of %s was aborted by another program after it was committed; to "
                     "use the table without its rows, delete %s",
                     file->path, staged);
}

static Status publish_objects(Arena *arena, TableRoot root, const Commit *commit, Error *err)
{
    TRY(for_each_file(root, commit, commit->added, complete_object, err));
    NameList staged = {0};
    for (size_t index = 0; index < commit->added.count; index++)
        LIST_PUSH(arena, &staged,
                  log_staged_path(arena, root, commit->change, commit->added.items[index].number));
    return store_remove_all(root.store, &staged, ENTRY_FILE, err);
}

static Status publish_file(Arena *arena, TableRoot root, uint64_t change, const MovedFile *file,
                           Error *err)
{
    const char *staged = log_staged_path(arena, root, change, file->number);
    const char *path = path_join(arena, root.path, file->path);
    for (int attempt = 1;; attempt++) {
        Status status = root.store->move(root.store, staged, path, err);
        if (status != STATUS_NOT_FOUND || attempt == PUBLISH_ATTEMPTS)
            return status == STATUS_EXISTS ? STATUS_OK : status;
        bool still_staged;
        TRY(store_exists(root.store, staged, &still_staged, err));
        if (!still_staged)
            return STATUS_OK;
        NameList made = {0};
        status = store_make_directories(root.store, arena, path_parent(arena, path), &made, err);
        if (status != STATUS_NOT_FOUND)
            TRY(status);
    }
}

/* Adds every directory between the root and the files. */
static void add_directories(Arena *arena, TableRoot root, const MovedFiles *files, NameList *out)
{
    Str previous = {0};
    for (size_t index = 0; index < files->count; index++) {
        const char *path = files->items[index].path;
        Str directory = path_directory(path);
        if (str_equal(directory, previous))
            continue;
        previous = directory;
        for (path = path_parent(arena, path); *path; path = path_parent(arena, path))
            LIST_PUSH(arena, out, path_join(arena, root.path, path));
    }
    paths_sort_unique(out);
}

static size_t depth_of(const char *path)
{
    size_t depth = 0;
    for (; *path; path++)
        depth += *path == '/';
    return depth;
}

/* A directory that cannot be removed does no harm, so it must not hold up later commits. */
static void remove_empty_directories(Arena *arena, Store *store, const NameList *directories)
{
    size_t deepest = 0;
    for (size_t index = 0; index < directories->count; index++)
        deepest = MAX(deepest, depth_of(directories->items[index]));
    for (size_t depth = deepest; depth > 0; depth--) {
        NameList level = {0};
        for (size_t index = 0; index < directories->count; index++)
            if (depth_of(directories->items[index]) == depth)
                LIST_PUSH(arena, &level, directories->items[index]);
        Error unused;
        if (level.count == 0 ||
            store_remove_all(store, &level, ENTRY_DIRECTORY, &unused) != STATUS_OK)
            return;
    }
}

/* Old files go before new ones come, so a reader that only lists the directory may miss rows for a
 * moment, but never finds a row twice or files of two layouts. */
Status commit_apply(TableRoot root, const Commit *commit, bool *durable, Error *err)
{
    SCOPED(Arena) arena = {0};
    TRY(root.store->sync(root.store, log_path(&arena, root, "log"), err));
    if (durable)
        *durable = true;

    bool is_flat = root.store->is_flat;
    if (commit->kind != COMMIT_APPEND)
        TRY((is_flat ? retire_objects : retire_files)(&arena, root, commit, err));
    TRY(is_flat ? publish_objects(&arena, root, commit, err)
                : for_each_file(root, commit, commit->added, publish_file, err));
    NameList directories = {0};
    add_directories(&arena, root, &commit->removed, &directories);
    remove_empty_directories(&arena, root.store, &directories);
    if (commit->kind != COMMIT_DROP)
        TRY(make_mark(root.store, path_join(&arena, root.path, SUCCESS_MARK), err));

    add_directories(&arena, root, &commit->added, &directories);
    LIST_PUSH(&arena, &directories, root.path);
    LIST_PUSH(&arena, &directories, log_change_path(&arena, root, commit->change, ""));
    TRY(store_sync_remaining(root.store, &directories, err));
    return make_mark(root.store, log_change_path(&arena, root, commit->change, "applied"), err);
}

/* Its writer knows the uploads, and completes them with a third of the requests. */
static Status await_or_apply(const Context *ctx, TableRoot root, const Commit *commit, Error *err)
{
    int64_t deadline = clock_nanos() + PATIENCE_NANOS;
    for (;; usleep(POLL_MICROS)) {
        SCOPED(Arena) arena = {0};
        bool is_alive, is_applied, has_journal = false;
        TRY(context_check(ctx, err));
        TRY(log_is_held(&arena, root, commit->change, &is_alive, err));
        TRY(store_exists(root.store, log_change_path(&arena, root, commit->change, "applied"),
                         &is_applied, err));
        if (!is_applied)
            TRY(store_exists(root.store, log_change_path(&arena, root, commit->change, "journal"),
                             &has_journal, err));
        if (!has_journal)
            return STATUS_OK;
        if (is_alive && clock_nanos() < deadline)
            continue;
        Status status = commit_apply(root, commit, NULL, err);
        if (status != STATUS_IO || !is_alive)
            return status;
        deadline = INT64_MAX; /* most likely this process may only read */
    }
}

Status commit_finish(const Context *ctx, TableRoot root, const Commit *commit, Error *err)
{
    if (!root.store->is_flat)
        return commit_apply(root, commit, NULL, err);
    Status status = await_or_apply(ctx, root, commit, err);
    if (status != STATUS_IO)
        return status;
    return error_prefix(err,
                        "the last change to %s was cut short, and must be finished by a "
                        "statement with the right to write there: ",
                        root.path);
}
