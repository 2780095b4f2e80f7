/* A place that holds files. The calls are those that a disk, HDFS and an object store can all
 * honour: nothing is ever written over, and nobody waits on a lock. Threads may call at once. */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "base/parallel.h"
#include "io/file.h"

typedef enum EntryKind {
    ENTRY_MISSING, /* in a listing, a link that leads nowhere */
    ENTRY_FILE,
    ENTRY_DIRECTORY,
    ENTRY_STREAM, /* a pipe or a device */
} EntryKind;

typedef struct StoreEntry {
    const char *name;
    EntryKind kind;
    uint64_t size_bytes; /* these three are set for files, as in FileInfo */
    int64_t modified_nanos;
    uint64_t tag;
} StoreEntry;

typedef LIST(StoreEntry) StoreEntries;

/* A sign of life that ends with its process, or on a remote store some time after. */
typedef struct Hold Hold;
struct Hold {
    void (*release)(Hold *hold);
};

static inline void hold_release(Hold *hold)
{
    if (hold)
        hold->release(hold);
}
DEFINE_OWNED(Hold, hold_release)

typedef LIST(uint64_t) SlotList;

static inline bool slots_contain(const SlotList *slots, uint64_t slot)
{
    for (size_t index = 0; index < slots->count; index++)
        if (slots->items[index] == slot)
            return true;
    return false;
}

struct Store {
    /* The one absolute spelling of a path, which need not exist. */
    Status (*resolve)(Store *store, Arena *arena, const char *path, const char **out, Error *err);
    /* Leaves out->name NULL. A missing path is no error. */
    Status (*stat)(Store *store, const char *path, StoreEntry *out, Error *err);
    /* In any order. A missing directory is empty. */
    Status (*list)(Store *store, Arena *arena, const char *directory, StoreEntries *out,
                   Error *err);
    Status (*open)(Store *store, const FileInfo *info, InputFile **out, Error *err);

    /* A new file. `destination`, unless NULL, is where it will be moved, so that an object store
     * can upload it there and leave the upload incomplete until the move. Such a file cannot be
     * read before the move, nor moved elsewhere. */
    Status (*create)(Store *store, const char *path, const char *destination, OutputFile **out,
                     Error *err);
    /* `to` appears whole or not at all, and is never replaced: that is STATUS_EXISTS. */
    Status (*move)(Store *store, const char *from, const char *to, Error *err);
    /* Fails if files could not be moved between the two directories. `other` need not exist. */
    Status (*check_move)(Store *store, const char *directory, const char *other, Error *err);
    /* STATUS_EXISTS if it is there, and STATUS_NOT_FOUND if its parent is not. */
    Status (*make_directory)(Store *store, const char *path, Error *err);
    /* Removes a file, or a directory if it is empty. Finding nothing to do is no error. */
    Status (*remove)(Store *store, const char *path, EntryKind kind, Error *err);
    /* Makes the contents of a file, or the entries of a directory, durable. */
    Status (*sync)(Store *store, const char *path, Error *err);

    /* Any number of processes may hold a slot of an existing path, with no right to write it.
     * On a remote store the path is a directory for leases, and list_held asks about all slots at
     * once. */
    Status (*hold)(Store *store, const char *path, uint64_t slot, Hold **out, Error *err);
    Status (*is_held)(Store *store, const char *path, uint64_t slot, bool *out, Error *err);
    Status (*list_held)(Store *store, Arena *arena, const char *path, SlotList *out, Error *err);

    /* Every call is a round trip, so make few, and many at once. Paths are whole URLs. */
    bool is_remote;
    /* An object store: a directory exists only while it has files, and a move is a copy. */
    bool is_flat;
    /* Short cuts for store_read, store_write, store_publish and store_remove_all, or NULL. */
    Status (*read_whole)(Store *store, const char *path, Buffer *out, Error *err);
    Status (*write_whole)(Store *store, const char *path, Str contents, Error *err);
    Status (*publish)(Store *store, const char *path, Str contents, Error *err);
    Status (*remove_files)(Store *store, const NameList *paths, Error *err);
    /* Object stores only. The first half of a move: `from` stays, to be removed with many others.
     * Only a file that was made for `to` is sure not to replace one. */
    Status (*copy)(Store *store, const char *from, const char *to, Error *err);
    /* Object stores only. Frees the upload of a file that was made for a destination and will not
     * be moved there. Removing the file does not. */
    Status (*abandon)(Store *store, const char *path, Error *err);
};

Store *store_local(void);

/* Whether a location is a URL of some other store than this machine's files. */
bool location_is_remote(const char *location);
/* The store of a path or URL, and the path within it. Unknown schemes are refused by name. A remote
 * store takes its settings from `ctx`, and lasts as long as `arena`. Nothing is contacted yet. With
 * no `ctx`, only local paths are accepted, and store_find needs no `arena`. */
FALLIBLE store_find(const Context *ctx, Arena *arena, const char *location, Store **store,
                    const char **path, Error *err);
/* As store_find, with the path resolved. */
FALLIBLE store_resolve(const Context *ctx, Arena *arena, const char *location, Store **store,
                       const char **path, Error *err);
/* For fault tests: store_find gives `store` for local paths from now on. NULL ends that. */
void store_substitute_local(Store *store);

/* One existing local file, ready for input_open. `out->path` points into `location`. */
FALLIBLE store_file_info(const char *location, FileInfo *out, Error *err);

FALLIBLE store_exists(Store *store, const char *path, bool *out, Error *err);
/* Appends the whole of a small file. */
FALLIBLE store_read(Store *store, const char *path, Buffer *out, Error *err);
/* Makes a small new file. */
FALLIBLE store_write(Store *store, const char *path, Str contents, Error *err);
/* Makes a new file that appears whole or not at all, and never replaces one: that is STATUS_EXISTS.
 * Its directory must exist, and is not synced. After STATUS_IO the file may be there or not. */
FALLIBLE store_publish(Store *store, const char *path, Str contents, Error *err);
/* A name beside `path` that is unused, and that readers of tables skip. */
FALLIBLE store_hidden_path(Arena *arena, const char *path, const char **out, Error *err);
/* Makes a directory and its missing parents. Those it made are added to `made`, outermost first. */
FALLIBLE store_make_directories(Store *store, Arena *arena, const char *path, NameList *made,
                                Error *err);

/* Runs `count` independent calls. A cancel does not stop them from starting. */
FALLIBLE store_run_on_threads(size_t thread_count, size_t count, TaskFn run, void *state,
                              Error *err);
/* The same: at once if the store is remote, else in order on this thread.
 * `worker` is below STORE_MAX_CALLS. */
#define STORE_MAX_CALLS 64
FALLIBLE store_for_each(Store *store, size_t count, TaskFn run, void *state, Error *err);
/* Makes two independent calls in the same way. */
typedef Status (*StoreCall)(void *state, Error *err);
FALLIBLE store_do_both(Store *store, StoreCall first, StoreCall second, void *state, Error *err);
/* Fills in `out[i]` for each of the directories. */
FALLIBLE store_list_all(Store *store, Arena *arena, const NameList *directories, StoreEntries *out,
                        Error *err);

/* Many files at once, since each call mostly waits for the device. */
FALLIBLE store_sync_all(Store *store, const NameList *paths, Error *err);
/* The same where a path may have been removed. */
FALLIBLE store_sync_remaining(Store *store, const NameList *paths, Error *err);
FALLIBLE store_remove_all(Store *store, const NameList *paths, EntryKind kind, Error *err);
