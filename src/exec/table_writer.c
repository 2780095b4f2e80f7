/* The one write path. The query's rows are set aside by directory and bucket; then each of those is
 * sorted and encoded by one task, so it becomes one file however many threads there are, and only a
 * few files are ever open.
 *
 * Two kinds of write skip the first step and stream: a table with no layout, and rows that already
 * come bucket by bucket. Clustered rows have a file of their own, cell_writer.c. */
#include "exec/table_writer.h"

#include <stdlib.h>

#include "base/parallel.h"
#include "exec/bucket_notes.h"
#include "exec/cell_writer.h"
#include "exec/cluster/shares.h"
#include "exec/cluster/write.h"
#include "exec/common_key.h"
#include "exec/directories.h"
#include "exec/ordering.h"
#include "exec/shuffle.h"
#include "vector/spark_hash.h"

/* Streamed buckets hold only a piece each, so their memory stops growing at this many rows. */
#define STREAMED_PIECE_ROWS ((size_t)1 << 17)

/* The rows of one directory and bucket. Its number is directory * buckets + bucket. */
typedef struct Cell {
    uint32_t number;
    uint64_t row_count;
} Cell;

typedef struct TableWriter {
    FileTarget target;
    Arena arena;
    uint32_t buckets; /* 1 if the table has none */
    Directories *directories;
    Shuffle *shuffle;
    LIST(Cell) cells;
    uint64_t *bucket_rows;
} TableWriter;

static void table_writer_release(TableWriter *writer)
{
    shuffle_close(writer->shuffle);
    if (writer->directories)
        directories_close(writer->directories);
    arena_release(&writer->arena);
}
DEFINE_SCOPED(TableWriter, table_writer_release)

static Status find_cells(TableWriter *writer, const Task *task, const Batch *batch, uint32_t *cells,
                         Error *err)
{
    const IndexList *bucket_by = &writer->target.table->layout.bucket_by;
    OWNED(Batch) keys = NULL;
    TRY(batch_select(batch, bucket_by->items, bucket_by->count, &keys, err));
    spark_buckets(keys->columns, keys->column_count, batch->row_count, writer->buckets, cells);
    if (!writer->directories)
        return STATUS_OK;
    SCRATCH uint32_t *directories = NULL;
    TRY(RESERVE(directories, batch->row_count, err));
    TRY(directories_number(writer->directories, task->worker, batch, directories, err));
    for (size_t row = 0, count = batch->row_count, buckets = writer->buckets; row < count; row++)
        cells[row] += directories[row] * (uint32_t)buckets;
    return STATUS_OK;
}

static Status set_aside(void *state, const Task *task, Stream *rows, Error *err)
{
    TableWriter *writer = state;
    SCRATCH uint32_t *cells = NULL;
    for (;;) {
        OWNED(Batch) batch = NULL;
        TRY(stream_next(rows, &batch, err));
        if (!batch)
            return shuffle_end_task(writer->shuffle, task, err);
        TRY(RESERVE(cells, batch->row_count, err));
        TRY(find_cells(writer, task, batch, cells, err));
        TRY(shuffle_add(writer->shuffle, task, batch, cells, err));
    }
}

static int largest_first(const void *a, const void *b)
{
    const Cell *x = a, *y = b;
    if (x->row_count != y->row_count)
        return x->row_count > y->row_count ? -1 : 1;
    return (x->number > y->number) - (x->number < y->number);
}

static void list_cells(TableWriter *writer)
{
    for (uint32_t number = 0;
         (number = shuffle_next_partition(writer->shuffle, number)) != UINT32_MAX; number++) {
        Cell cell = {number,
                     shuffle_size(writer->shuffle, (PartitionRange){number, number + 1}).row_count};
        LIST_PUSH(&writer->arena, &writer->cells, cell);
        writer->target.total_rows += cell.row_count;
        writer->bucket_rows[number % writer->buckets] += cell.row_count;
    }
    /* As in Spark, a table with no rows and no directories or buckets gets a file with its schema.
     */
    if (!writer->cells.count && !writer->directories && !writer->target.table->layout.bucket_count)
        LIST_PUSH(&writer->arena, &writer->cells, (Cell){0});
    if (writer->cells.count)
        qsort(writer->cells.items, writer->cells.count, sizeof(Cell), largest_first);
}

static Status write_series(FileTarget *target, const char *directory, uint32_t bucket, Stream *rows,
                           size_t thread_count, Error *err)
{
    OWNED(FileSeries) series = NULL;
    TRY(file_series_open(target, directory, bucket, thread_count, 1, &series, err));
    for (;;) {
        OWNED(Batch) batch = NULL;
        TRY(stream_next(rows, &batch, err));
        if (!batch)
            return file_series_finish(series, err);
        TRY(file_series_add(series, batch, err));
    }
}

static Status open_cell(const TableWriter *writer, PartitionRange range, size_t worker,
                        Stream **out, Error *err)
{
    const RowShape *shape = &writer->target.shape;
    Execution *execution = writer->target.execution;
    Task task = {.part_count = 1, .worker = worker};
    bool sorts = shape->key_count != 0;
    if (sorts)
        TRY(sort_around_common_key(execution->root, &task, shape, writer->shuffle, range, out,
                                   err));
    if (*out)
        return STATUS_OK;
    /* A cell that fits memory is read as one batch, which then needs no copy. */
    ShuffleSize size = shuffle_size(writer->shuffle, range);
    bool fits = sorts ? sorter_takes_whole(execution, size.size_bytes, size.row_count)
                      : size.row_count <= PIECE_ROWS &&
                            size.size_bytes <= MIN(execution_task_budget(execution) / 8, 64 * MIB);
    TRY(shuffle_read(writer->shuffle, &task, range, fits ? SIZE_MAX : 0, out, err));
    return sorts ? sorter_open(execution->root, &task, shape, *out, PIECE_ROWS, out, err)
                 : STATUS_OK;
}

static Status write_cell(void *state, size_t index, size_t worker, Error *err)
{
    TableWriter *writer = state;
    FileTarget *target = &writer->target;
    Cell cell = writer->cells.items[index];
    PartitionRange range = {cell.number, cell.number + 1};
    OWNED(Stream) rows = NULL;
    TRY(open_cell(writer, range, worker, &rows, err));
    size_t thread_count = file_target_threads(target, cell.row_count);
    const char *directory =
        writer->directories ? directories_path(writer->directories, cell.number / writer->buckets)
                            : "";
    uint32_t bucket =
        target->table->layout.bucket_count ? cell.number % writer->buckets : BUCKET_NONE;
    TRY(write_series(target, directory, bucket, rows, thread_count, err));
    /* The table then grows into the disk and the page cache that the spill gives up. */
    shuffle_discard(writer->shuffle, range);
    return STATUS_OK;
}

static Status write_laid_out(TableWriter *writer, Error *err)
{
    Execution *execution = writer->target.execution;
    if (writer->target.table->layout.partition_count)
        TRY(directories_open(&writer->target, &writer->directories, err));
    TRY(shuffle_open(execution->root, &writer->target.shape, false, &writer->shuffle, err));
    TRY(stage_run(execution->root, set_aside, writer, err));
    TRY(shuffle_finish(writer->shuffle, err));
    execution->hungry_count = 1; /* the query is over */
    list_cells(writer);
    return parallel_for(&execution->ctx, writer->cells.count, write_cell, writer, err);
}

/* Task t of n holds the table's buckets t, t + n, t + 2n... and deals its rows among them. */
static Status deal_to_series(TableWriter *writer, const Task *task, const Batch *batch,
                             FileSeries **series, size_t series_count, Error *err)
{
    if (series_count == 1) {
        writer->bucket_rows[task->index] += batch->row_count;
        return file_series_add(series[0], batch, err);
    }
    SCRATCH uint32_t *buckets = NULL;
    SCRATCH uint32_t *rows = NULL;
    TRY(RESERVE(buckets, batch->row_count, err));
    TRY(RESERVE(rows, batch->row_count, err));
    TRY(find_cells(writer, task, batch, buckets, err));
    for (size_t i = 0; i < series_count; i++) {
        size_t bucket = task->index + i * (writer->buckets / series_count), count = 0;
        for (size_t row = 0, row_count = batch->row_count; row < row_count; row++) {
            rows[count] = (uint32_t)row;
            count += buckets[row] == bucket;
        }
        OWNED(Batch) share = NULL;
        TRY(batch_gather(batch, rows, count, &share, err));
        TRY(file_series_add(series[i], share, err));
        writer->bucket_rows[bucket] += count;
    }
    return STATUS_OK;
}

static void close_series(void *series)
{
    file_series_close(series);
}

static Status write_buckets(void *state, const Task *task, Stream *rows, Error *err)
{
    TableWriter *writer = state;
    size_t task_count = writer->target.execution->root->task_count;
    size_t series_count = writer->buckets / task_count;
    SCOPED(Arena) arena = {0};
    FileSeries **series = ARENA_ARRAY(&arena, FileSeries *, series_count);
    for (size_t i = 0; i < series_count; i++) {
        TRY(file_series_open(&writer->target, "", (uint32_t)(task->index + i * task_count), 1,
                             series_count, &series[i], err));
        arena_defer(&arena, close_series, series[i]);
        file_series_cap_pieces(series[i], STREAMED_PIECE_ROWS);
    }
    for (;;) {
        OWNED(Batch) batch = NULL;
        TRY(stream_next(rows, &batch, err));
        if (!batch)
            break;
        TRY(deal_to_series(writer, task, batch, series, series_count, err));
    }
    for (size_t i = 0; i < series_count; i++)
        TRY(file_series_finish(series[i], err));
    return STATUS_OK;
}

static Status write_as_it_comes(FileTarget *target, Error *err)
{
    Execution *execution = target->execution;
    OWNED(Stream) rows = NULL;
    TRY(gather_open(execution->root, &(Task){.part_count = 1}, &rows, err));
    return write_series(target, "", BUCKET_NONE, rows, (size_t)execution->ctx.settings.threads,
                        err);
}

static Status write_rows_of(TableWriter *writer, Error *err)
{
    FileTarget *target = &writer->target;
    const Layout *layout = &target->table->layout;
    if (target->terms->cluster_count)
        return write_clustered(target, err);
    if (target->execution->plan.gives_buckets)
        return stage_run(target->execution->root, write_buckets, writer, err);
    if (layout->partition_count || layout->bucket_count || layout->sort_by.count)
        return write_laid_out(writer, err);
    return write_as_it_comes(target, err);
}

Status write_prepared(Execution *execution, const WriteTerms *terms, Written *out, Error *err)
{
    _Atomic uint32_t next_file = 0;
    SCOPED(TableWriter)
    writer = {{execution, terms, terms->table, terms->staging, .next_file = terms->next_file},
              .buckets = MAX(terms->table->layout.bucket_count, 1),
              .bucket_rows = terms->bucket_rows};
    FileTarget *target = &writer.target;
    if (terms->cluster_count && !target->next_file)
        target->next_file = &next_file;
    if (!writer.bucket_rows)
        writer.bucket_rows = ARENA_ARRAY(&writer.arena, uint64_t, writer.buckets);
    TRY(file_target_describe(&execution->ctx, &writer.arena, target, err));
    TRY(write_rows_of(&writer, err));
    *out = (Written){
        {target->row_count, target->file_count, target->size_bytes, execution->spilled_bytes},
        target->smallest_file_bytes,
        target->largest_file_bytes};
    if (writer.directories)
        out->new_directories = directories_new(writer.directories, &execution->arena);
    return STATUS_OK;
}

Status write_query(Query *query, const WriteTerms *terms, Written *out, Error *err)
{
    /* A bad option or type is refused before any of the query runs. */
    FileTarget trial = {.table = terms->table};
    TRY(file_target_describe(query->maker.ctx, query->maker.arena, &trial, err));
    OWNED(Execution) execution = NULL;
    TRY(execution_open(query, &terms->table->layout, &execution, err));
    TRY(node_prepare(execution->root, err));
    TRY((cluster_takes(execution->root) ? cluster_write : write_prepared)(execution, terms, out,
                                                                          err));
    out->new_directories = (NameList){0};
    return STATUS_OK;
}

Status execute_write(Query *query, const TableDescription *table, Staging *staging,
                     WriteSummary *out, Error *err)
{
    Arena *arena = query->maker.arena;
    const Layout *layout = &table->layout;
    WriteTerms terms = {table, staging, .cluster_count = layout->cluster_by.count,
                        .bucket_rows = ARENA_ARRAY(arena, uint64_t, MAX(layout->bucket_count, 1))};
    TRY(layout_cluster_columns(arena, "clustering", &layout->cluster_by, table->schema, 0,
                               &terms.cluster_by, err));
    if (terms.cluster_count && layout->partition_count)
        return error_set(err, STATUS_UNSUPPORTED,
                         "cannot write to a table that is both partitioned and clustered");
    Written written;
    TRY(write_query(query, &terms, &written, err));
    *out = written.summary;
    note_poor_buckets(query->maker.ctx, layout, terms.bucket_rows, out);
    return STATUS_OK;
}
