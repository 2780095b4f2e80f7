/* What only Delta tables can do. Reading and writing them goes through table.h and change.h. */
#pragma once

#include "table/change.h"

#define DELTA_LOG_NAME "_delta_log"
/* Begins the name of a file in there that stands for a table still being created. */
#define BIRTH_MARKER ".creating-"

/* The property of a CHECK constraint is this and its name. */
#define DELTA_CONSTRAINT_PREFIX "delta.constraints."

/* The constraint that a property's key names, or NULL. */
const char *delta_constraint_name(const char *key);
/* Whether an option's key is that of a table property. */
bool delta_owns_key(const char *key);

/* Whether there is a log with a version in it. Nothing is read. */
FALLIBLE delta_log_exists(const Context *ctx, const char *location, bool *out, Error *err);
/* `*out` is NULL if there is no Delta table at `location`. */
FALLIBLE delta_find(const Context *ctx, Arena *arena, const char *location, Table **out,
                    Error *err);
/* As table_open_paths. The options versionAsOf and timestampAsOf go back in time. */
FALLIBLE delta_open_paths(const Context *ctx, Arena *arena, const PathRequest *request, Table **out,
                          Error *err);
/* The same table at another version, or as it was at a time. */
FALLIBLE delta_at_version(Table *table, int64_t version, Table **out, Error *err);
FALLIBLE delta_at_time(Table *table, int64_t micros, Table **out, Error *err);

/* Whether new files get a minimum and a maximum for the column at `path`, as in table_file_range.
 */
bool delta_has_statistics(const Table *table, const IndexList *path);
/* Whether the table has had that application's write of that number, or a later one. */
bool delta_has_write(const Table *table, const char *application, int64_t version);

/* The results of DESCRIBE HISTORY and DESCRIBE DETAIL, as STRUCT vectors. A negative `limit` is
 * none, and `name` may be NULL. */
FALLIBLE delta_history(Table *table, int64_t limit, Vector **out, Error *err);
FALLIBLE delta_detail(Table *table, const char *name, Vector **out, Error *err);

/* A commit that changes no row. */
typedef struct DeltaAlteration {
    Operation operation;
    Options set_properties;
    NameList unset_properties;
    const NameList *cluster_by; /* as in Layout; empty: NONE; NULL: as it is */
    /* The rows were checked against the change, so rows that others have added since rule it out.
     */
    bool depends_on_rows;
} DeltaAlteration;

FALLIBLE delta_alter(const Context *ctx, Table *table, const DeltaAlteration *alteration,
                     Error *err);

/* Gives the directory of a Parquet table a log that lists its files. */
FALLIBLE delta_convert(const Context *ctx, Table *table, const TableDescription *description,
                       bool with_statistics, Error *err);

typedef struct Vacuum {
    int64_t retain_millis; /* negative: as the table says */
    bool is_dry_run;
    NameList paths; /* set to the files that were removed, or would be */
    uint64_t size_bytes;
} Vacuum;

/* Removes the files that no version within the retention needs. */
FALLIBLE delta_vacuum(Table *table, Vacuum *vacuum, Error *err);

/* The dataset of the files that a table's export_files described, in that order. */
FALLIBLE delta_import_files(const Context *ctx, Arena *arena, Str text, Dataset **out, Error *err);

/* For a catalog that finds the record of a table still being created at `location`. `definition` is
 * that of the description which before_commit was given. If the table is there, it is durable. */
FALLIBLE delta_inspect_creation(const Context *ctx, const char *location, uint64_t definition,
                                bool *is_committed, bool *is_alive, Error *err);
/* Removes what dead writers left at `location`, if that is local, of a table that never had its
 * first commit. */
void delta_clear_unborn(const char *location);
