/* No value is known but the files' bounds, so those stand in for ranks: all are sorted, and each
 * file is probed halfway between the places of its own two.
 *
 *     file 1   [----x----]                     x meets 2 of 3 files
 *     file 2      [----x----]                  2 of 3
 *     file 3                   [--x--]         1 of 3 */
#include "table/clustering.h"

#include <math.h>

#include "vector/sort.h"

typedef struct Bounds {
    LIST(Value) values;   /* a minimum, then a maximum, for each file that has both */
    size_t unknown_count; /* files that no filter can skip */
} Bounds;

static Bounds collect_bounds(Arena *arena, const Table *table, const FileSet *files,
                             const IndexList *path)
{
    Bounds bounds = {0};
    for (size_t index = 0; index < files->file_count; index++) {
        ColumnRange range = table_file_range(arena, table, &files->files[index], path);
        if (range.all_nulls)
            continue;
        if (!range.has_min || !range.has_max) {
            bounds.unknown_count++;
            continue;
        }
        LIST_PUSH(arena, &bounds.values, range.min);
        LIST_PUSH(arena, &bounds.values, range.max);
    }
    return bounds;
}

/* Equal values share a place. Places are even, which leaves one for the values between two. */
static Status place_bounds(const Type *type, const Bounds *bounds, size_t *places, Error *err)
{
    size_t count = bounds->values.count;
    OWNED(Vector) values = NULL;
    SCRATCH uint32_t *order = NULL;
    TRY(vector_from_values(type, bounds->values.items, count, &values, err));
    TRY(RESERVE(order, count, err));
    TRY(sort_rows(&values, NULL, 1, count, order, err));
    for (size_t index = 0; index < count; index++) {
        bool repeats = index && vector_compare(values, order[index - 1], values, order[index]) == 0;
        places[order[index]] = repeats ? places[order[index - 1]] : 2 * index;
    }
    return STATUS_OK;
}

static Status measure_read_share(const Table *table, const FileSet *files,
                                 const ClusterColumn *column, double *out, Error *err)
{
    SCOPED(Arena) arena = {0};
    Bounds bounds = collect_bounds(&arena, table, files, &column->path);
    size_t count = bounds.values.count;
    double read = (double)bounds.unknown_count;
    size_t *places = ARENA_ARRAY(&arena, size_t, count);
    ptrdiff_t *depths = ARENA_ARRAY(&arena, ptrdiff_t, 2 * count);
    if (count)
        TRY(place_bounds(column->type, &bounds, places, err));
    for (size_t index = 0; index < count; index += 2) {
        depths[places[index]]++;
        depths[places[index + 1] + 1]--;
    }
    for (size_t place = 1; place < 2 * count; place++)
        depths[place] += depths[place - 1];
    for (size_t index = 0; index < count; index += 2) {
        size_t middle = (places[index] + places[index + 1]) / 2;
        read += 2 * (double)depths[middle] / (double)count;
    }
    *out = read / (double)MAX(files->file_count, 1);
    return STATUS_OK;
}

Status clustering_measure(Arena *arena, Table *table, ClusteringQuality *out, Error *err)
{
    const TableDescription *description = &table->description;
    size_t count = description->layout.cluster_by.count;
    const ClusterColumn *keys;
    FileSet files;
    TRY(layout_cluster_columns(arena, "clustering", &description->layout.cluster_by,
                               description->schema, 0, &keys, err));
    TRY(table_files(table, NULL, &files, err));
    ColumnClustering *columns = ARENA_ARRAY(arena, ColumnClustering, count);
    *out = (ClusteringQuality){
        files.file_count, file_set_bytes(&files), .columns = columns, .column_count = count,
        .ideal_share = pow((double)MAX(files.file_count, 1), -1 / (double)count)};
    for (size_t index = 0; index < count; index++) {
        columns[index].name = keys[index].name;
        TRY(measure_read_share(table, &files, &keys[index], &columns[index].read_share, err));
    }
    return cubes_find(arena, table, &files, &out->cubes, err);
}
