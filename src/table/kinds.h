/* What each kind of table implements: directory tables here, and Delta tables in delta/. For this
 * folder only. The calls are those of table.h, change.h and staging.h. */
#pragma once

#include "table/change.h"

typedef struct TableKind {
    uint64_t (*version)(const Table *table);
    Status (*files)(Table *table, const PartitionFilter *filter, FileSet *out, Error *err);
    Status (*partitions)(Table *table, NameList *out, Error *err);
    Status (*subset)(Arena *arena, const Table *table, const TableFile *const *files, size_t count,
                     bool to_rewrite, Table **out, Error *err);
    /* May be NULL. */
    ColumnRange (*range)(Arena *arena, const Table *table, const TableFile *file,
                         const IndexList *path);
    /* May be NULL. Appends what delta_import_files reads. */
    Status (*export_files)(const Table *table, const TableFile *const *files, size_t count,
                           Buffer *out, Error *err);
} TableKind;

struct Staging {
    Status (*create)(Staging *staging, const StagedName *name, OutputFile **out, Error *err);
    Store *store;
    const char *root; /* the table's directory */
    const TimeZone *zone;
    const struct SharedStaging *shared;
};

/* How other processes take part in a write. */
typedef struct SharedStaging {
    void (*ticket)(const Staging *staging, Buffer *out);
    Status (*list_files)(Staging *staging, Buffer *out, Error *err);
    Status (*add_files)(Staging *staging, Str listed, Error *err);
} SharedStaging;

struct Change {
    Status (*commit)(Change *change, Error *err);
    void (*close)(Change *change);
    Staging *staging;
    const TableDescription *files;
    FileLabel label;
    const Error *outcome; /* as in CatalogTerms */
};

FALLIBLE directory_change_begin(const Context *ctx, Arena *arena, const char *location,
                                const ChangeRequest *request, Change **out, Error *err);

FALLIBLE delta_change_begin(const Context *ctx, Arena *arena, const char *location,
                            const ChangeRequest *request, Change **out, Error *err);

/* Commits a prepared change between its catalog's calls. `finish` lets go of all that the change
 * holds, whatever happened. */
FALLIBLE change_conclude(Change *change, const CatalogTerms *terms,
                         const TableDescription *description,
                         Status (*commit)(Change *change, Error *err),
                         void (*finish)(Change *change), Error *err);

/* Fails, if an INSERT OVERWRITE with no mode set would remove these partitions ("a=1/") and give
 * them no new rows. It sorts them. */
FALLIBLE change_refuse_lost_partitions(NameList *lost, Error *err);

/* A PartitionFilter, asked about rows of values. */
typedef struct Filtering {
    const Field *fields;
    const PartitionFilter *filter;
} Filtering;

/* `state` is a Filtering. */
FALLIBLE filtering_apply(void *state, const Value *const *rows, size_t row_count,
                         size_t level_count, uint8_t *keep, Error *err);
/* Leaves in `set` the files that pass `filter`, which may be NULL. */
FALLIBLE file_set_filter(Arena *arena, const TableDescription *description,
                         const PartitionFilter *filter, FileSet *set, Error *err);
/* As table_partitions. */
FALLIBLE file_set_partitions(Arena *arena, const TableDescription *description, const FileSet *set,
                             const TimeZone *zone, NameList *out, Error *err);
