/* Which cubes of a clustered table OPTIMIZE merges.
 *
 * Every cube spans all values, so each one more makes filters read more files; yet to merge a few
 * new rows into a large cube would rewrite all of it. So a cube is merged only once the smaller
 * ones together come close to it. Sizes then grow by a fixed factor from cube to cube, which keeps
 * both the number of cubes, and the times that a row is rewritten, logarithmic. Size is counted in
 * rows, which a merge does not change, so that a second run finds nothing to do. */
#include <stdlib.h>

#include "command/file_groups.h"

#define MERGE_FACTOR 1.5
#define LARGE_CUBE_BYTES (150 * GIB) /* as in Delta Spark */
#define MAX_AUTOMATIC_BYTES (2 * GIB)

/* A cube, or all the files that must be rewritten. */
typedef struct Tier {
    FileGroup files;
    uint64_t row_count;
    bool is_due;
} Tier;

typedef LIST(Tier) Tiers;

static bool has_deleted_rows(const FileGroup *cube)
{
    for (size_t index = 0; index < cube->files.count; index++)
        if (cube->files.items[index]->logged->deleted_rows > 0)
            return true;
    return false;
}

static FileGroup files_due(Arena *arena, const Cubes *cubes, ClusterScope scope)
{
    FileGroup due = {0};
    for (size_t index = 0; index < cubes->unclustered.files.count; index++) {
        const TableFile *file = cubes->unclustered.files.items[index];
        if (scope != CLUSTER_AUTOMATIC ||
            due.size_bytes + file->info.size_bytes <= MAX_AUTOMATIC_BYTES)
            file_group_add(arena, &due, file);
    }
    if (scope == CLUSTER_FULL)
        file_group_add_all(arena, &due, &cubes->other);
    return due;
}

static Tiers list_tiers(Arena *arena, const Settings *settings, const Cubes *cubes,
                        ClusterScope scope)
{
    uint64_t settled_bytes = (uint64_t)settings->min_cube_bytes;
    if (scope == CLUSTER_AUTOMATIC)
        settled_bytes = MIN(settled_bytes, MAX_AUTOMATIC_BYTES);
    FileGroup due = files_due(arena, cubes, scope);
    Tiers tiers = {0};
    for (size_t index = 0; index < cubes->current.count; index++) {
        const FileGroup *cube = &cubes->current.items[index];
        if (cube->size_bytes >= settled_bytes)
            continue;
        bool is_oversized = cube_is_oversized(cube, (uint64_t)settings->optimize_file_bytes);
        if ((scope != CLUSTER_AUTOMATIC && is_oversized) ||
            (scope == CLUSTER_FULL && has_deleted_rows(cube)))
            file_group_add_all(arena, &due, cube);
        else
            LIST_PUSH(arena, &tiers, (Tier){*cube});
    }
    if (due.files.count)
        LIST_PUSH(arena, &tiers, (Tier){due, .is_due = true});
    return tiers;
}

static int fewest_rows_first(const void *a, const void *b)
{
    const Tier *x = a, *y = b;
    if (x->row_count != y->row_count)
        return x->row_count < y->row_count ? -1 : 1;
    return strcmp(x->files.files.items[0]->info.path, y->files.files.items[0]->info.path);
}

/* How many of the sorted tiers to merge. */
static size_t count_merged(const Tiers *tiers, ClusterScope scope)
{
    size_t count = 0;
    double smaller_rows = 0;
    for (size_t index = 0; index < tiers->count; index++) {
        const Tier *tier = &tiers->items[index];
        bool is_close = (double)tier->row_count <= MERGE_FACTOR * smaller_rows;
        if (tier->is_due || (index > 0 && (is_close || scope == CLUSTER_FULL)))
            count = index + 1;
        smaller_rows += (double)tier->row_count;
    }
    return count;
}

/* Each part is committed by itself, so that a very long run keeps what it has done. */
static void add_in_parts(Arena *arena, const Settings *settings, const FileGroup *merged,
                         RewriteGroups *out)
{
    uint64_t least_bytes = MAX(LARGE_CUBE_BYTES, (uint64_t)settings->min_cube_bytes / 2 * 3);
    uint64_t left_bytes = merged->size_bytes;
    RewriteGroup part = {0};
    for (size_t index = 0; index < merged->files.count; index++) {
        if (part.inputs.size_bytes >= least_bytes && left_bytes >= least_bytes) {
            groups_add(arena, out, part);
            part = (RewriteGroup){0};
        }
        file_group_add(arena, &part.inputs, merged->files.items[index]);
        left_bytes -= merged->files.items[index]->info.size_bytes;
    }
    groups_add(arena, out, part);
}

Status groups_to_cluster(const Context *ctx, Arena *arena, const FileSet *files, const Cubes *cubes,
                         ClusterScope scope, RewriteGroups *out, Error *err)
{
    Tiers tiers = list_tiers(arena, &ctx->settings, cubes, scope);
    *out = (RewriteGroups){0};
    if (!tiers.count)
        return STATUS_OK;
    for (Tier *tier = tiers.items; tier < tiers.items + tiers.count; tier++)
        TRY(files_count_rows(files, tier->files.files.items, tier->files.files.count,
                             &tier->row_count, err));
    qsort(tiers.items, tiers.count, sizeof(Tier), fewest_rows_first);

    FileGroup merged = {0};
    size_t piled_up = 0;
    for (size_t index = 0, count = count_merged(&tiers, scope); index < count; index++) {
        const Tier *tier = &tiers.items[index];
        file_group_add_all(arena, &merged, &tier->files);
        piled_up += tier->is_due ? tier->files.files.count : 1;
    }
    if (scope != CLUSTER_AUTOMATIC || (int64_t)piled_up >= ctx->settings.auto_compact_files)
        add_in_parts(arena, &ctx->settings, &merged, out);
    return STATUS_OK;
}
