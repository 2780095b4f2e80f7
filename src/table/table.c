/* What all kinds of table share. */
#include "io/path.h"
#include "table/delta/delta.h"
#include "table/table_state.h"

Status table_open(const Context *ctx, Arena *arena, const char *location,
                  const TableDescription *description, Table **out, Error *err)
{
    /* A catalog may not have heard yet of a CONVERT TO DELTA. */
    TRY(delta_find(ctx, arena, location, out, err));
    if (!*out && description_is_delta(description))
        return error_set(err, STATUS_NOT_FOUND, "there is no Delta table at %s any more", location);
    if (!*out)
        return directory_table_open(ctx, arena, location, description, out, err);
    (*out)->description.options = description->options;
    return STATUS_OK;
}

uint64_t table_version(const Table *table)
{
    return table->kind->version(table);
}

Status table_files(Table *table, const PartitionFilter *filter, FileSet *out, Error *err)
{
    return table->kind->files(table, filter, out, err);
}

Status table_partitions(Table *table, NameList *out, Error *err)
{
    return table->kind->partitions(table, out, err);
}

Status table_subset(Arena *arena, const Table *table, const TableFile *const *files, size_t count,
                    Table **out, Error *err)
{
    return table->kind->subset(arena, table, files, count, false, out, err);
}

Status table_subset_to_rewrite(Arena *arena, const Table *table, const TableFile *const *files,
                               size_t count, Table **out, Error *err)
{
    return table->kind->subset(arena, table, files, count, true, out, err);
}

ColumnRange table_file_range(Arena *arena, const Table *table, const TableFile *file,
                             const IndexList *path)
{
    return table->kind->range ? table->kind->range(arena, table, file, path) : (ColumnRange){0};
}

uint64_t file_set_bytes(const FileSet *set)
{
    uint64_t size_bytes = 0;
    for (size_t index = 0; index < set->file_count; index++)
        size_bytes += set->files[index].info.size_bytes;
    return size_bytes;
}

bool file_sets_equal(const FileSet *a, const FileSet *b)
{
    bool same = a->file_count == b->file_count;
    for (size_t index = 0; same && index < a->file_count; index++)
        same = strcmp(a->files[index].info.path, b->files[index].info.path) == 0;
    return same;
}

Status file_set_count_rows(const FileSet *set, const TableFile *file, uint64_t *out, Error *err)
{
    const LoggedFile *logged = file->logged;
    FileFacts facts;
    if (logged && logged->row_count >= 0)
        facts.row_count = (uint64_t)MAX(logged->row_count - logged->deleted_rows, 0);
    else
        TRY(set->dataset->describe(set->dataset, file->index, &facts, err));
    *out = facts.row_count;
    return STATUS_OK;
}

typedef struct Skipping {
    Arena *arena;
    const Table *table;
    const TableFile *file;
    size_t column; /* the last that was asked about, since tests of one column come together */
    ColumnRange range;
} Skipping;

static ColumnRange range_of(void *state, size_t column)
{
    Skipping *skipping = state;
    if (column != skipping->column)
        skipping->range = table_file_range(skipping->arena, skipping->table, skipping->file,
                                           &(IndexList){&column, 1});
    skipping->column = column;
    return skipping->range;
}

bool table_file_may_match(const Table *table, const TableFile *file, const Predicate *predicate)
{
    SCOPED(Arena) arena = {0};
    return !table->kind->range ||
           predicate_may_match(predicate, range_of, &(Skipping){&arena, table, file, SIZE_MAX});
}

static Status make_batch(const Field *fields, const Value *const *rows, size_t row_count,
                         size_t level_count, Batch **out, Error *err)
{
    SCRATCH Value *column = NULL;
    TRY(RESERVE(column, row_count, err));
    TRY(batch_new(level_count, row_count, out, err));
    for (size_t level = 0; level < level_count; level++) {
        for (size_t row = 0; row < row_count; row++)
            column[row] = rows[row][level];
        TRY(vector_from_values(fields[level].type, column, row_count, &(*out)->columns[level],
                               err));
    }
    return STATUS_OK;
}

Status filtering_apply(void *state, const Value *const *rows, size_t row_count, size_t level_count,
                       uint8_t *keep, Error *err)
{
    const Filtering *filtering = state;
    for (size_t start = 0; start < row_count; start += BATCH_ROWS) {
        OWNED(Batch) batch = NULL;
        TRY(make_batch(filtering->fields, rows + start, MIN(row_count - start, BATCH_ROWS),
                       level_count, &batch, err));
        TRY(filtering->filter->apply(filtering->filter->state, batch, keep + start, err));
    }
    return STATUS_OK;
}

Status file_set_filter(Arena *arena, const TableDescription *description,
                       const PartitionFilter *filter, FileSet *set, Error *err)
{
    size_t level_count = description->layout.partition_count;
    if (!filter || level_count == 0)
        return STATUS_OK;
    const Value **rows = ARENA_ARRAY(arena, const Value *, set->file_count);
    for (size_t index = 0; index < set->file_count; index++)
        rows[index] = set->files[index].partition;
    uint8_t *keep = memset(arena_alloc(arena, set->file_count + MEMORY_SLACK), 1, set->file_count);
    Filtering filtering = {description_partitions(description), filter};
    TRY(filtering_apply(&filtering, rows, set->file_count, level_count, keep, err));

    LIST(TableFile) kept = {0};
    for (size_t index = 0; index < set->file_count; index++)
        if (keep[index])
            LIST_PUSH(arena, &kept, set->files[index]);
    set->files = kept.items;
    set->file_count = kept.count;
    return STATUS_OK;
}

Status file_set_partitions(Arena *arena, const TableDescription *description, const FileSet *set,
                           const TimeZone *zone, NameList *out, Error *err)
{
    *out = (NameList){0};
    SCOPED(Buffer) path = {0};
    for (size_t index = 0; description->layout.partition_count && index < set->file_count;
         index++) {
        if (index > 0 && set->files[index].partition == set->files[index - 1].partition)
            continue;
        path.size = 0;
        TRY(layout_partition_path(&path, description->schema, &description->layout,
                                  set->files[index].partition, zone, err));
        LIST_PUSH(arena, out, arena_text(arena, (Str){path.data, path.size - 1}));
    }
    paths_sort_unique(out);
    return STATUS_OK;
}
