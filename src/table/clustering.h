/* How well a Delta table is clustered, judged from its log alone. */
#pragma once

#include "table/cubes.h"

typedef struct ColumnClustering {
    const char *name;
    double read_share; /* of the files, by an equality filter on a typical value */
} ColumnClustering;

typedef struct ClusteringQuality {
    size_t file_count;
    uint64_t size_bytes;
    Cubes cubes;
    const ColumnClustering *columns;
    size_t column_count;
    double ideal_share; /* for independent columns with many values each */
} ClusteringQuality;

/* For the table's clustering columns, of which it has at least one. */
FALLIBLE clustering_measure(Arena *arena, Table *table, ClusteringQuality *out, Error *err);
