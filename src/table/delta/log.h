/* A table's _delta_log directory, as one listing found it. */
#pragma once

#include "io/store.h"
#include "table/delta/actions.h"
#include "table/delta/delta.h"

/* A commit, a checkpoint or one part of one, or some other file about a version. */
typedef struct LogFile {
    int64_t version;
    const StoreEntry *entry;
} LogFile;

typedef LIST(LogFile) LogFiles;

/* One that has all its parts. */
typedef struct Checkpoint {
    int64_t version;
    const LogFile *parts;
    size_t part_count;
} Checkpoint;

typedef struct DeltaLog {
    const Context *ctx;
    Store *store;
    const char *root, *directory;
    StoreEntries entries;
    LogFiles commits; /* oldest first, like the next two */
    LIST(Checkpoint) checkpoints;
    LogFiles versioned; /* every file whose name starts with a version */
    LogFile newest;     /* its version is -1 if there is no table */
} DeltaLog;

/* With no listing yet. */
FALLIBLE delta_log_locate(const Context *ctx, Arena *arena, const char *location, DeltaLog **out,
                          Error *err);
FALLIBLE delta_log_list(const Context *ctx, Arena *arena, const char *location, DeltaLog **out,
                        Error *err);

const char *delta_commit_path(Arena *arena, const DeltaLog *log, int64_t version);
FileInfo delta_log_file(Arena *arena, const DeltaLog *log, const LogFile *file);
/* The listed commit of that version, or NULL. */
const LogFile *delta_find_commit(const DeltaLog *log, int64_t version);

typedef Status (*CommitFn)(void *state, int64_t version, Str text, Error *err);
/* Reads the commits from `first` to `last`, listed or not, and visits them in order. One that is
 * missing is STATUS_NOT_FOUND. */
FALLIBLE delta_read_commits(const DeltaLog *log, int64_t first, int64_t last, CommitFn visit,
                            void *state, Error *err);
/* Appends their actions. */
FALLIBLE delta_read_actions(Arena *arena, const DeltaLog *log, int64_t first, int64_t last,
                            ActionList *out, Error *err);
FALLIBLE delta_read_commit_info(Arena *arena, const DeltaLog *log, int64_t version,
                                CommitInfo **out, Error *err);

/* The decoded form of an action's path: from the root if it lies there, and otherwise absolute. */
const char *delta_plain_path(Arena *arena, const DeltaLog *log, const char *uri);
bool delta_path_is_absolute(const char *plain_path);
/* Sets the store and the path of `out`. */
FALLIBLE delta_find_file(Arena *arena, const DeltaLog *log, const char *plain_path, FileInfo *out,
                         Error *err);

/* The wall clock. */
int64_t delta_now_millis(void);

static inline int64_t entry_millis(const StoreEntry *entry)
{
    return entry->modified_nanos / 1000000;
}
