/* What a kind of catalog has to provide, and what the kinds share. For this folder only. The calls
 * are those of catalog.h, and names arrive in lower case. */
#pragma once

#include "catalog/catalog.h"

typedef enum Purpose {
    TO_READ,  /* works where nothing can be written */
    TO_WRITE, /* waits for another's commit, and leaves the name with a settled table or none */
} Purpose;

typedef struct CatalogKind {
    /* `*found` is false, or the result is set. A database always comes back with its location. */
    Status (*get_database)(Catalog *catalog, Arena *arena, const char *name, Database *out,
                           bool *found, Error *err);
    Status (*list_databases)(Catalog *catalog, Arena *arena, NameList *out, Error *err);
    /* Where a write creates a missing database of that name. NULL if writes create none. */
    const char *(*usual_location)(Catalog *catalog, Arena *arena, const char *name);
    /* `*done` is false if the name is taken, or if the database is not empty. */
    Status (*add_database)(Catalog *catalog, const Database *database, bool *done, Error *err);
    Status (*remove_database)(Catalog *catalog, const char *name, bool *done, Error *err);

    Status (*get)(const Context *ctx, Arena *arena, Catalog *catalog, TableName name,
                  CatalogEntry *out, Table **table, Error *err);
    Status (*list)(const Context *ctx, Arena *arena, Catalog *catalog, const char *database,
                   Purpose purpose, CatalogEntries *out, Error *err);
    /* STATUS_EXISTS if a table or view has the name. */
    Status (*check_free)(const Context *ctx, Catalog *catalog, TableName name, Error *err);
    /* Records a view, or a table whose files are there. Only a view is replaced. */
    Status (*add)(const Context *ctx, Catalog *catalog, const CatalogEntry *entry, bool replace,
                  Error *err);
    /* Leaves `*out` NULL to be called again, when the name has changed hands meanwhile. */
    Status (*begin_change)(const Context *ctx, Arena *arena, Catalog *catalog,
                           const CatalogEntry *entry, const ChangeRequest *request, Change **out,
                           Error *err);
    Status (*drop)(const Context *ctx, Catalog *catalog, TableName name, bool view, Error *err);
    Status (*alter_properties)(const Context *ctx, Catalog *catalog, TableName name,
                               const Options *set, const NameList *unset, Error *err);
    /* These two are NULL where the directory alone says what the table is. */
    Status (*repair)(const Context *ctx, Catalog *catalog, TableName name, bool adds, bool drops,
                     Error *err);
    Status (*record_conversion)(const Context *ctx, Catalog *catalog, TableName name, Error *err);

    void (*close)(Catalog *catalog);
} CatalogKind;

struct Catalog {
    const CatalogKind *kind;
    const Settings *settings; /* may be NULL */
};

/* ---- Names (names.c) ---- */

TableName name_fold(Arena *arena, TableName name);
/* Names become directories, so they are Spark's: letters, digits and underscores. */
FALLIBLE name_check(const char *what, const char *name, Error *err);
/* Where a new managed table of this name would lie. */
FALLIBLE name_managed_location(Arena *arena, Catalog *catalog, TableName name, const char **out,
                               Error *err);
/* The errors for a name that is not there, and for one that is. */
FALLIBLE name_missing(Arena *arena, Catalog *catalog, TableName name, Error *err);
FALLIBLE name_taken(const CatalogEntry *entry, Error *err);
/* Refuses DROP TABLE of a view, and DROP VIEW of a table. */
FALLIBLE name_check_drop(const CatalogEntry *entry, bool view, Error *err);

/* ---- Changes by name (changes.c) ---- */

/* `stated` with its name folded, its kind and time set, and its location resolved or chosen. */
FALLIBLE entry_complete(const Context *ctx, Arena *arena, Catalog *catalog,
                        const CatalogEntry *stated, CatalogEntry *out, Error *err);
/* Whether the `existing` table can take a change that asks for `wanted`. */
FALLIBLE entry_check_change(const Context *ctx, const CatalogEntry *existing,
                            const CatalogEntry *wanted, ChangeKind kind, Error *err);
/* Sets the terms for a name that no table has. False if this change does not create tables. */
bool entry_terms_of_new(const CatalogEntry *entry, ChangeRequest *request);
/* The error for a new table whose directory has data. */
FALLIBLE entry_location_taken(const CatalogEntry *entry, Error *err);

/* What has become of the change that gives the table at a location a new definition. */
typedef struct Progress {
    bool is_committed;
    bool is_alive; /* its writer is; if not, the answer is final */
} Progress;

FALLIBLE location_progress(const Context *ctx, const char *location, bool is_delta,
                           uint64_t definition, Progress *out, Error *err);
/* Removes what a killed write staged before it had a record, or a drop left for a query that died.
 */
void location_clear_unowned(const Context *ctx, const char *location);

/* Gives another process a moment to finish with `name`, unless that has taken too long already
 * since `start_nanos`. */
FALLIBLE wait_for_writer(const Context *ctx, TableName name, int64_t start_nanos, Error *err);
