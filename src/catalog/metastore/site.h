/* One name in the metastore, as one statement works on it. For this folder only. */
#pragma once

#include "catalog/metastore/spark.h"
#include "table/tracked.h"

typedef struct Site {
    const Context *ctx;
    Arena *arena;
    Metastore *metastore;
    TableName name;
} Site;

/* ---- Looking up (lookup.c) ---- */

/* The name's table, once what a dead writer left of a transition is finished or undone. `*out` is
 * NULL if there is none. To read, a live writer's table is given as it stands. */
FALLIBLE site_find(const Site *site, Purpose purpose, Object **out, Error *err);
/* The same, read, where a missing table is an error. */
FALLIBLE site_find_stored(const Site *site, Purpose purpose, Stored *out, Error *err);
/* Opens the table of `stored`, or leaves `*out` NULL if the metastore has moved on since. */
FALLIBLE site_open(const Site *site, Stored *stored, Table **out, Error *err);
/* Whether two readings are of the same table in the same place. `later` may be NULL. */
bool is_same_table(const Object *earlier, const Object *later);
FALLIBLE site_conflict(const Site *site, const char *what, Error *err);

/* ---- Partitions and sizes (partitions.c) ---- */

/* `*out` is NULL if the table does not track them. */
FALLIBLE partitions_open(const Site *site, const Stored *stored, TrackedPartitions **out,
                         Error *err);
/* Registers the new partitions that a change is about to fill. */
FALLIBLE partitions_announce(const Site *site, const Stored *stored,
                             const TrackedPartitions *changed, Error *err);
/* After that change: records sizes, and if `drops_empty`, drops the partitions that it emptied. */
FALLIBLE partitions_refresh(const Site *site, const Stored *stored,
                            const TrackedPartitions *changed, bool drops_empty, Error *err);
/* Makes the metastore's partitions just those of the table's directory. */
FALLIBLE partitions_mirror(const Site *site, const Stored *stored, Error *err);
/* As catalog_repair. */
FALLIBLE partitions_repair(const Site *site, const Stored *stored, bool adds, bool drops,
                           Error *err);
/* Of the files that Spark would read in each location. */
FALLIBLE locations_measure(const Site *site, NameList locations, Sizes **out, Error *err);

/* ---- Creating and changing (write.c, replace.c) ---- */

/* As CatalogKind.begin_change. `site` lasts as long as its arena. */
FALLIBLE site_begin_change(const Site *site, const CatalogEntry *entry,
                           const ChangeRequest *request, Change **out, Error *err);
/* For a name that is free, if `old` is NULL, or for a table that gets another definition. */
FALLIBLE site_begin_transition(const Site *site, const Stored *old, const CatalogEntry *entry,
                               const ChangeRequest *request, Change **out, Error *err);
/* STATUS_CONFLICT unless the table is still as `stored` has it. Waits for a transition to end. */
FALLIBLE site_check_unchanged(const Site *site, const Stored *stored, Error *err);

/* The work that follows a commit goes on through a cancel. */
Site site_start_finishing(const Site *site);
void site_stop_finishing(const Site *site);

/* ---- Directories (directories.c) ---- */

/* Removes what a killed writer staged in the directory that a managed table would move to. */
void directory_clear_successor(const Site *site, const CatalogEntry *entry);
/* A free directory for the managed table in `location` to move to. */
FALLIBLE directory_choose_next(const Site *site, const char *location, const char **out,
                               Error *err);
/* Makes every pail writer that has begun in `location` fail. No file is touched. */
FALLIBLE directory_fence(const Site *site, const char *location, Error *err);
/* A fence leaves the directory with no description of its own. This gives it back, or leaves that
 * to the next write. */
void directory_unfence(const Site *site, const CatalogEntry *entry);
/* Notes which of the files in `location` are to go once the table has left it, and deletes them. */
FALLIBLE directory_list_superseded(const Site *site, const char *location, const FileSet *files,
                                   Error *err);
FALLIBLE directory_delete_superseded(const Site *site, const char *location, Error *err);
FALLIBLE directory_keep_superseded(const Site *site, const char *location, Error *err);
/* Deletes the data files of the table there. `terms` are as for any change. */
FALLIBLE directory_drop(const Site *site, const char *location, const TableDescription *description,
                        CatalogTerms terms, Error *err);
