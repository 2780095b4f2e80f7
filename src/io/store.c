/* Picks the store of a path, and builds the everyday operations out of a store's calls. */
#include "io/store.h"

#include <inttypes.h>
#include <strings.h>

#include "io/path.h"
#include "io/remote/remote.h"
#include "io/unique.h"

/* Waits overlap well past the core count, and a few calls are not worth a thread. */
#define MAX_WAITING_THREADS 16
#define CALLS_PER_THREAD 4

static _Atomic(Store *) substitute;

void store_substitute_local(Store *store)
{
    atomic_store(&substitute, store);
}

/* Hadoop spells a local path file:/a, file:///a or file://localhost/a. */
static const char *strip_file_scheme(const char *location)
{
    static const char *const prefixes[] = {"file://localhost/", "file:///", "file:/"};
    for (size_t index = 0; index < COUNT_OF(prefixes); index++) {
        size_t size = strlen(prefixes[index]);
        if (strncasecmp(location, prefixes[index], size) == 0 && location[size] != '/')
            return location + size - 1;
    }
    return location;
}

bool location_is_remote(const char *location)
{
    location = strip_file_scheme(location);
    /* With one slash, these are Hadoop's spelling or a slip, and never meant as a directory here.
     */
    static const char *const starts[] = {"hdfs:/", "s3:/", "s3a:/"};
    for (size_t index = 0; index < COUNT_OF(starts); index++)
        if (key_starts_with(location, starts[index]))
            return true;
    return strncmp(location + strcspn(location, ":/"), "://", 3) == 0;
}

Status store_find(const Context *ctx, Arena *arena, const char *location, Store **store,
                  const char **path, Error *err)
{
    if (!*location)
        return error_set(err, STATUS_INVALID, "the path is empty");
    if (location_is_remote(location))
        return remote_open(ctx, arena, location, store, path, err);
    *path = strip_file_scheme(location);
    Store *substituted = atomic_load(&substitute);
    *store = substituted ? substituted : store_local();
    return STATUS_OK;
}

Status store_resolve(const Context *ctx, Arena *arena, const char *location, Store **store,
                     const char **path, Error *err)
{
    TRY(store_find(ctx, arena, location, store, path, err));
    return (*store)->resolve(*store, arena, *path, path, err);
}

Status input_open(const FileInfo *info, InputFile **out, Error *err)
{
    return info->store->open(info->store, info, out, err);
}

static Status find_file(Store *store, const char *path, FileInfo *out, Error *err)
{
    StoreEntry entry;
    TRY(store->stat(store, path, &entry, err));
    if (entry.kind == ENTRY_MISSING)
        return error_set(err, STATUS_NOT_FOUND, "%s does not exist", path);
    if (entry.kind != ENTRY_FILE)
        return error_set(err, STATUS_INVALID, "%s is not a regular file", path);
    *out = (FileInfo){store, path, entry.size_bytes, entry.modified_nanos, entry.tag};
    return STATUS_OK;
}

Status store_file_info(const char *location, FileInfo *out, Error *err)
{
    Store *store;
    const char *path;
    TRY(store_find(NULL, NULL, location, &store, &path, err));
    return find_file(store, path, out, err);
}

Status store_exists(Store *store, const char *path, bool *out, Error *err)
{
    StoreEntry entry;
    TRY(store->stat(store, path, &entry, err));
    *out = entry.kind != ENTRY_MISSING;
    return STATUS_OK;
}

Status store_read(Store *store, const char *path, Buffer *out, Error *err)
{
    if (store->read_whole)
        return store->read_whole(store, path, out, err);
    FileInfo info;
    TRY(find_file(store, path, &info, err));
    OWNED(InputFile) file = NULL;
    TRY(input_open(&info, &file, err));
    char *room = buffer_reserve(out, info.size_bytes);
    if (!room)
        return error_no_memory(err);
    TRY(file->read(file, 0, info.size_bytes, room, err));
    out->size += info.size_bytes;
    return STATUS_OK;
}

Status store_write(Store *store, const char *path, Str contents, Error *err)
{
    if (store->write_whole)
        return store->write_whole(store, path, contents, err);
    OWNED(OutputFile) file = NULL;
    TRY(store->create(store, path, NULL, &file, err));
    TRY(file->write(file, contents.data, contents.size, err));
    return file->finish(file, err);
}

Status store_hidden_path(Arena *arena, const char *path, const char **out, Error *err)
{
    uint64_t id;
    TRY(unique_number(&id, err));
    const char *name = arena_printf(arena, ".%s.%016" PRIx64 ".tmp", path_name(path), id);
    *out = path_join(arena, path_parent(arena, path), name);
    return STATUS_OK;
}

static Status publish_through(Store *store, const char *hidden, const char *path, Str contents,
                              Error *err)
{
    TRY(store_write(store, hidden, contents, err));
    TRY(store->sync(store, hidden, err));
    return store->move(store, hidden, path, err);
}

Status store_publish(Store *store, const char *path, Str contents, Error *err)
{
    if (store->publish)
        return store->publish(store, path, contents, err);
    SCOPED(Arena) arena = {0};
    const char *hidden;
    TRY(store_hidden_path(&arena, path, &hidden, err));
    Status status = publish_through(store, hidden, path, contents, err);
    if (status != STATUS_OK) {
        Error unused;
        Status ignored = store->remove(store, hidden, ENTRY_FILE, &unused);
        (void)ignored;
    }
    return status;
}

Status store_make_directories(Store *store, Arena *arena, const char *path, NameList *made,
                              Error *err)
{
    Status status = store->make_directory(store, path, err);
    const char *parent = path_parent(arena, path);
    if (status == STATUS_NOT_FOUND && *parent && strcmp(parent, path) != 0) {
        TRY(store_make_directories(store, arena, parent, made, err));
        status = store->make_directory(store, path, err);
    }
    if (status == STATUS_OK)
        LIST_PUSH(arena, made, path);
    return status == STATUS_EXISTS ? STATUS_OK : status;
}

/* Not the statement's context: a cancel must not stop the finishing or undoing of a commit. */
Status store_run_on_threads(size_t thread_count, size_t count, TaskFn run, void *state, Error *err)
{
    if (thread_count == 1 || count <= 1) {
        for (size_t task = 0; task < count; task++)
            TRY(run(state, task, 0, err));
        return STATUS_OK;
    }
    Context ctx = {.settings.threads = (int64_t)thread_count};
    return parallel_for(&ctx, count, run, state, err);
}

Status store_for_each(Store *store, size_t count, TaskFn run, void *state, Error *err)
{
    return store_run_on_threads(store->is_remote ? STORE_MAX_CALLS : 1, count, run, state, err);
}

typedef struct Pair {
    StoreCall calls[2];
    void *state;
} Pair;

static Status call_one(void *state, size_t task, size_t worker, Error *err)
{
    (void)worker;
    const Pair *pair = state;
    return pair->calls[task](pair->state, err);
}

Status store_do_both(Store *store, StoreCall first, StoreCall second, void *state, Error *err)
{
    return store_for_each(store, 2, call_one, &(Pair){{first, second}, state}, err);
}

typedef struct Listings {
    Store *store;
    const NameList *directories;
    StoreEntries *out;
    Arena *arenas; /* by worker */
} Listings;

static Status list_one(void *state, size_t task, size_t worker, Error *err)
{
    Listings *work = state;
    return work->store->list(work->store, &work->arenas[worker], work->directories->items[task],
                             &work->out[task], err);
}

static void release_arena(void *arena)
{
    arena_release(arena);
}

Status store_list_all(Store *store, Arena *arena, const NameList *directories, StoreEntries *out,
                      Error *err)
{
    Listings work = {store, directories, out, arena};
    size_t worker_count = store->is_remote ? MIN(directories->count, STORE_MAX_CALLS) : 1;
    if (worker_count > 1) {
        work.arenas = ARENA_ARRAY(arena, Arena, worker_count);
        for (size_t worker = 0; worker < worker_count; worker++)
            arena_defer(arena, release_arena, &work.arenas[worker]);
    }
    return store_run_on_threads(MAX(worker_count, 1), directories->count, list_one, &work, err);
}

typedef struct PathWork {
    Store *store;
    const NameList *paths;
    bool may_be_missing;
    EntryKind kind;
} PathWork;

static Status for_each_path(PathWork *work, TaskFn run, Error *err)
{
    size_t count = work->paths->count;
    if (work->store->is_remote)
        return store_for_each(work->store, count, run, work, err);
    return store_run_on_threads(MIN(count / CALLS_PER_THREAD + 1, MAX_WAITING_THREADS), count, run,
                                work, err);
}

static Status sync_one(void *state, size_t task, size_t worker, Error *err)
{
    (void)worker;
    PathWork *work = state;
    Status status = work->store->sync(work->store, work->paths->items[task], err);
    return status == STATUS_NOT_FOUND && work->may_be_missing ? STATUS_OK : status;
}

Status store_sync_all(Store *store, const NameList *paths, Error *err)
{
    return for_each_path(&(PathWork){store, paths}, sync_one, err);
}

Status store_sync_remaining(Store *store, const NameList *paths, Error *err)
{
    return for_each_path(&(PathWork){store, paths, .may_be_missing = true}, sync_one, err);
}

static Status remove_one(void *state, size_t task, size_t worker, Error *err)
{
    (void)worker;
    PathWork *work = state;
    return work->store->remove(work->store, work->paths->items[task], work->kind, err);
}

Status store_remove_all(Store *store, const NameList *paths, EntryKind kind, Error *err)
{
    if (kind == ENTRY_FILE && store->remove_files)
        return store->remove_files(store, paths, err);
    return for_each_path(&(PathWork){store, paths, .kind = kind}, remove_one, err);
}
