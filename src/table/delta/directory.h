/* A Delta table's directory, apart from what its log says: making it, walking it and removing it.
 */
#pragma once

#include "table/change.h"
#include "table/delta/snapshot.h"
#include "table/log.h"

/* What lies below a directory. Each `name` is a path from there. */
typedef struct DirectoryTree {
    StoreEntries files;
    NameList directories; /* outermost first */
} DirectoryTree;

/* Links to directories are not followed, and other tables are not entered. Hidden names are left
 * out, unless `with_hidden`, but for Delta's own _change_data. */
FALLIBLE delta_walk(Arena *arena, const DeltaLog *log, const char *directory, bool with_hidden,
                    DirectoryTree *out, Error *err);
/* Removes files, given from `directory`, with Hadoop's checksums of them. */
FALLIBLE delta_remove_files(Arena *arena, const DeltaLog *log, const char *directory,
                            const NameList *names, Error *err);
/* Removes those of the tree's directories that are empty. */
FALLIBLE delta_remove_directories(Arena *arena, const DeltaLog *log, const char *directory,
                                  const DirectoryTree *tree, Error *err);
/* Removes one of the root's hidden directories, with all that it holds. */
FALLIBLE delta_remove_hidden(Arena *arena, const DeltaLog *log, const char *name, Error *err);
/* Whether a file is of a kind that Delta writers make. */
bool delta_may_own(const char *path);

/* The sign that a table is being created, from before its first file until its first commit. */
typedef struct Birth {
    const DeltaLog *log;
    const char *marker;
    Hold *holds[2];
    NameList made;
} Birth;

/* STATUS_EXISTS if the directory has other files, unless a table has just appeared in it. */
FALLIBLE birth_check_place(Arena *arena, const DeltaLog *log, Error *err);
/* On a zeroed Birth, which is then ended whatever happens. */
FALLIBLE birth_begin(Arena *arena, const DeltaLog *log, uint64_t definition, Birth *birth,
                     Error *err);
/* The directories that it made go too, if they are empty. */
void birth_end(Birth *birth);

/* As change_begin, for CHANGE_DROP. */
Change *delta_drop_begin(Arena *arena, const DeltaLog *log, const ChangeRequest *request);
