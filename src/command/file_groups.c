/* Which files OPTIMIZE compacts: the buckets that have several, and elsewhere bins of small ones.
 */
#include "command/file_groups.h"

#include <stdlib.h>

#include "exec/file_series.h"
#include "io/path.h"
#include "plan/layout_check.h"

#define MAX_DELETED_SHARE 0.05 /* as in Delta Spark */

void groups_add(Arena *arena, RewriteGroups *groups, RewriteGroup group)
{
    if (group.inputs.files.count)
        LIST_PUSH(arena, groups, group);
}

FileGroup groups_together(Arena *arena, const RewriteGroups *groups)
{
    FileGroup all = {0};
    for (size_t index = 0; index < groups->count; index++)
        file_group_add_all(arena, &all, &groups->items[index].inputs);
    return all;
}

/* ---- Partitions ---- */

typedef struct Placed {
    const TableDescription *table;
    const TableFile *file;
} Placed;

/* Where the columns' types are only inferred, p=1 and p=01 may not mean the same. */
int compare_partitions(const TableDescription *table, const TableFile *a, const TableFile *b)
{
    if (table->inferred)
        return str_compare(path_directory(a->info.path), path_directory(b->info.path));
    const Field *fields = description_partitions(table);
    int order = 0;
    for (size_t level = 0; !order && level < table->layout.partition_count; level++)
        order = value_compare(fields[level].type, a->partition[level], b->partition[level]);
    return order;
}

static int by_partition_and_bucket(const void *a, const void *b)
{
    const TableFile *x = ((const Placed *)a)->file, *y = ((const Placed *)b)->file;
    const TableDescription *table = ((const Placed *)a)->table;
    int order = compare_partitions(table, x, y);
    if (!order && table->layout.bucket_count)
        order = (x->bucket > y->bucket) - (x->bucket < y->bucket);
    return order ? order : (x > y) - (x < y);
}

RewriteGroups groups_by_partition(Arena *arena, const Table *table, const FileSet *files)
{
    Placed *placed = ARENA_ARRAY(arena, Placed, files->file_count);
    for (size_t index = 0; index < files->file_count; index++)
        placed[index] = (Placed){&table->description, &files->files[index]};
    qsort(placed, files->file_count, sizeof *placed, by_partition_and_bucket);
    RewriteGroups groups = {0};
    for (size_t index = 0; index < files->file_count; index++) {
        if (index == 0 || compare_partitions(&table->description, placed[index - 1].file,
                                             placed[index].file) != 0)
            LIST_PUSH(arena, &groups, (RewriteGroup){0});
        file_group_add(arena, &groups.items[groups.count - 1].inputs, placed[index].file);
    }
    return groups;
}

Status files_count_rows(const FileSet *set, const TableFile *const *files, size_t count,
                        uint64_t *out, Error *err)
{
    *out = 0;
    for (size_t index = 0; index < count; index++) {
        uint64_t row_count;
        TRY(file_set_count_rows(set, files[index], &row_count, err));
        *out += row_count;
    }
    return STATUS_OK;
}

/* ---- Compaction ---- */

typedef struct Compaction {
    const Settings *settings;
    Arena *arena;
    const FileSet *files;
    FileFinding *findings; /* for each of the files */
    uint64_t max_records;
    RewriteGroups *groups;
} Compaction;

uint64_t small_file_limit(const Settings *settings)
{
    return (uint64_t)(settings->small_file_bytes > 0 ? settings->small_file_bytes
                                                     : settings->optimize_file_bytes / 2);
}

static const FileFinding *finding_of(const Compaction *compaction, const TableFile *file)
{
    return &compaction->findings[file - compaction->files->files];
}

/* Under maxRecordsPerFile, several files may be as few as their rows allow. */
static Status could_be_fewer(const Compaction *compaction, const TableFile *const *files,
                             size_t count, bool *out, Error *err)
{
    *out = count > 1;
    if (!*out || !compaction->max_records)
        return STATUS_OK;
    uint64_t row_count;
    TRY(files_count_rows(compaction->files, files, count, &row_count, err));
    *out = count > CEIL_DIV(row_count, compaction->max_records);
    return STATUS_OK;
}

static Status choose_buckets(const Compaction *compaction, const FileGroup *partition, Error *err)
{
    const TableFile **files = partition->files.items;
    size_t count = partition->files.count;
    /* A misplaced row may belong in any bucket, which would then have two files. */
    for (size_t index = 0; index < count; index++) {
        if (finding_of(compaction, files[index])->is_misplaced) {
            groups_add(compaction->arena, compaction->groups, (RewriteGroup){*partition, true});
            return STATUS_OK;
        }
    }
    RewriteGroup sorted = {0}, unsorted = {.breaks_layout = true};
    for (size_t start = 0, end; start < count; start = end) {
        bool is_unsorted = false, is_scattered;
        for (end = start; end < count && files[end]->bucket == files[start]->bucket; end++)
            is_unsorted |= finding_of(compaction, files[end])->is_unsorted;
        TRY(could_be_fewer(compaction, files + start, end - start, &is_scattered, err));
        for (size_t index = start; (is_unsorted || is_scattered) && index < end; index++)
            file_group_add(compaction->arena, is_unsorted ? &unsorted.inputs : &sorted.inputs,
                           files[index]);
    }
    groups_add(compaction->arena, compaction->groups, sorted);
    groups_add(compaction->arena, compaction->groups, unsorted);
    return STATUS_OK;
}

static bool is_flawed(const Compaction *compaction, const TableFile *file)
{
    const LoggedFile *logged = file->logged;
    if (logged && logged->deleted_rows > 0 &&
        (double)logged->deleted_rows > MAX_DELETED_SHARE * (double)logged->row_count)
        return true;
    return finding_of(compaction, file)->is_unsorted;
}

static Status close_bin(const Compaction *compaction, FileGroup *bin, Error *err)
{
    bool is_worth;
    TRY(could_be_fewer(compaction, bin->files.items, bin->files.count, &is_worth, err));
    for (size_t index = 0; index < bin->files.count; index++)
        is_worth |= is_flawed(compaction, bin->files.items[index]);
    if (is_worth)
        groups_add(compaction->arena, compaction->groups, (RewriteGroup){*bin});
    *bin = (FileGroup){0};
    return STATUS_OK;
}

/* In the order of the listing and not by size, so that neighbouring rows stay together. */
static Status choose_bins(const Compaction *compaction, const FileGroup *partition, Error *err)
{
    FileGroup bin = {0};
    for (size_t index = 0; index < partition->files.count; index++) {
        const TableFile *file = partition->files.items[index];
        uint64_t size_bytes = file->info.size_bytes, row_count = 0;
        bool is_small = size_bytes < small_file_limit(compaction->settings);
        if (is_small && compaction->max_records) {
            TRY(files_count_rows(compaction->files, &file, 1, &row_count, err));
            is_small = row_count < compaction->max_records;
        }
        if (!is_small && !is_flawed(compaction, file))
            continue;
        if (bin.size_bytes + size_bytes > (uint64_t)compaction->settings->optimize_file_bytes)
            TRY(close_bin(compaction, &bin, err));
        file_group_add(compaction->arena, &bin, file);
    }
    return close_bin(compaction, &bin, err);
}

Status groups_to_compact(const Context *ctx, Arena *arena, Table *table, const FileSet *files,
                         RewriteGroups *out, Error *err)
{
    const Layout *layout = &table->description.layout;
    Compaction compaction = {&ctx->settings, arena, files, .groups = out};
    TRY(max_records_per_file(ctx, &table->description, &compaction.max_records, err));
    if (layout->bucket_count || layout->sort_by.count)
        TRY(layout_check_files(ctx, arena, table, files, &compaction.findings, err));
    else
        compaction.findings = ARENA_ARRAY(arena, FileFinding, files->file_count);
    *out = (RewriteGroups){0};
    RewriteGroups partitions = groups_by_partition(arena, table, files);
    for (size_t index = 0; index < partitions.count; index++) {
        const FileGroup *partition = &partitions.items[index].inputs;
        TRY(layout->bucket_count ? choose_buckets(&compaction, partition, err)
                                 : choose_bins(&compaction, partition, err));
    }
    return STATUS_OK;
}
