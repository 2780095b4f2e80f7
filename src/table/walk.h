/* Finds the files of a directory and tells data from whatever else lies there. */
#pragma once

#include "table/snapshot.h"

/* Only Parquet files show what they are, so only their doubtful names can be trusted. */
typedef enum FileRole {
    FILE_DATA,
    FILE_DOUBTFUL,  /* Spark would read it, but its name does not show it to be the table's */
    FILE_UNRELATED, /* some other kind of data */
    FILE_DOCUMENT,  /* README.md: nobody expects it to be read */
} FileRole;

FALLIBLE file_role(const FileInfo *file, const FileFormat *format, FileRole *out, Error *err);
FALLIBLE file_is_parquet(const FileInfo *file, bool *out, Error *err);

typedef enum SkipReason {
    SKIP_UNRELATED,
    SKIP_HIDDEN,
    SKIP_EMPTY,
    SKIP_DIRECTORY,
    SKIP_OUTSIDE_PARTITIONS,
    SKIP_UNREGISTERED,
    SKIP_MISSING_PARTITION,
    SKIP_REASON_COUNT,
} SkipReason;

/* What was left out although it might be data. */
typedef struct Skipped {
    const char *first[SKIP_REASON_COUNT];
    size_t count[SKIP_REASON_COUNT];
} Skipped;

void skipped_add(Skipped *skipped, SkipReason reason, const char *path);
/* A sentence for each reason that there was. */
NameList skipped_explain(Arena *arena, const Skipped *skipped, const FileFormat *format);

typedef struct FoundFile {
    FileInfo info;
    Folder *folder;         /* NULL for a file that was named */
    const Value *partition; /* set by walk_partitions */
    FileRole role;          /* likewise */
} FoundFile;

typedef LIST(FoundFile) FoundFiles;

/* For those from `first` on; a named file is data. Remote files are looked into side by side. */
FALLIBLE found_files_set_roles(FoundFiles *files, size_t first, const FileFormat *format,
                               Error *err);

typedef struct Walk {
    FoundFiles files; /* in path order, empty ones too */
    Skipped skipped;
    size_t unlisted_directories;
} Walk;

void walk_add_file(Walk *walk, Folder *folder, const StoreEntry *entry);

/* Every visible file in `top` and in column=value directories below it, or in all directories if
 * `recursive`. Adds to `out`. */
FALLIBLE walk_all(Folder *top, bool recursive, Walk *out, Error *err);

/* Each row has values for the first `level_count` partition columns. It clears keep[row] to rule a
 * directory out. */
typedef struct Pruner {
    Status (*apply)(void *state, const Value *const *rows, size_t row_count, size_t level_count,
                    uint8_t *keep, Error *err);
    void *state;
} Pruner;

/* The files that a table of this description reads. `pruner` may be NULL. */
FALLIBLE walk_partitions(Folder *top, const TableDescription *description, const TimeZone *zone,
                         const Pruner *pruner, Walk *out, Error *err);
/* For walk_tracked.c: adds the files of one partition's listed folder. */
FALLIBLE walk_one_partition(Folder *folder, const TableDescription *description,
                            const Value *values, Walk *out, Error *err);
/* walk_partitions, where the description has tracked partitions. */
FALLIBLE walk_tracked(Folder *top, const TableDescription *description, const Pruner *pruner,
                      Walk *out, Error *err);

void found_files_sort(FoundFile *files, size_t count);
