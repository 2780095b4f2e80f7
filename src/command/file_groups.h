/* The first step of OPTIMIZE: which files to rewrite, in groups that are independent of each other.
 * A group lies in one partition. Nothing here changes the table. */
#pragma once

#include "table/cubes.h"

typedef struct RewriteGroup {
    FileGroup inputs;
    bool breaks_layout; /* so its files' buckets and order are no help in rewriting it */
} RewriteGroup;

typedef LIST(RewriteGroup) RewriteGroups;

/* Unless it has no files. */
void groups_add(Arena *arena, RewriteGroups *groups, RewriteGroup group);
FileGroup groups_together(Arena *arena, const RewriteGroups *groups);
/* Of some files of `set`. */
FALLIBLE files_count_rows(const FileSet *set, const TableFile *const *files, size_t count,
                          uint64_t *out, Error *err);

/* Negative, zero or positive. Groups come in this order. */
int compare_partitions(const TableDescription *table, const TableFile *a, const TableFile *b);

/* Each partition whole. `files` may be any that table_files gave. */
RewriteGroups groups_by_partition(Arena *arena, const Table *table, const FileSet *files);

/* In a bucketed table: buckets that have several files or an unsorted one, and whole partitions
 * that have a misplaced row. In others: small files, and files that are unsorted or have many
 * deleted rows. */
FALLIBLE groups_to_compact(const Context *ctx, Arena *arena, Table *table, const FileSet *files,
                           RewriteGroups *out, Error *err);
/* Files under this size are worth merging. */
uint64_t small_file_limit(const Settings *settings);

typedef enum ClusterScope {
    CLUSTER_INCREMENTAL, /* unclustered files, and the cubes that are little larger */
    CLUSTER_FULL,        /* everything but cubes of the minimum cube size */
    CLUSTER_AUTOMATIC,   /* as INCREMENTAL, once enough has piled up, and never very much */
} ClusterScope;

/* Each group of a clustered table becomes one cube. */
FALLIBLE groups_to_cluster(const Context *ctx, Arena *arena, const FileSet *files,
                           const Cubes *cubes, ClusterScope scope, RewriteGroups *out, Error *err);
