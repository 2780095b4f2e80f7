/* Rows are set aside by the block that the cuts give them. Each block is then read back, ordered
 * and encoded as one row group, and the blocks of a cell make one file.
 *
 * Without cuts, the rows of a query cannot be placed until all have been seen. They are then set
 * aside once more beforehand, while they are sampled. */
#include "exec/cell_writer.h"

#include "base/parallel.h"
#include "exec/key_sample.h"
#include "exec/shuffle.h"
#include "format/parquet/parquet.h"

#define SHARES_PER_THREAD 4
/* To learn what a row takes in a file, a little is encoded from each of a few places. */
#define TRIAL_COUNT 4
#define TRIAL_BYTES (4 * MIB)

typedef struct CellWriter {
    FileTarget *target;
    const WriteTerms *terms;
    Execution *execution;
    Cuts cuts;
    Shuffle *blocks;

    KeySample *sample;
    Shuffle *unplaced;
    _Atomic uint64_t trial_rows, trial_bytes;
} CellWriter;

static void cell_writer_release(CellWriter *writer)
{
    shuffle_close(writer->blocks);
    shuffle_close(writer->unplaced);
    key_sample_close(writer->sample);
}
DEFINE_SCOPED(CellWriter, cell_writer_release)

static Status keys_of(const CellWriter *writer, const Batch *rows, Batch **out, Error *err)
{
    return cluster_keys(rows, writer->terms->cluster_by, writer->terms->cluster_count, out, err);
}

static Status order_rows(const CellWriter *writer, Batch *rows, Error *err)
{
    SCRATCH uint32_t *order = NULL;
    OWNED(Batch) keys = NULL;
    TRY(RESERVE(order, rows->row_count, err));
    TRY(keys_of(writer, rows, &keys, err));
    TRY(cluster_order(keys, PARQUET_DEFAULT_PAGE_ROWS, order, err));
    batch_free(TAKE(keys));
    return batch_reorder(rows, order, err);
}

/* The first batch of a part of a range, in order; NULL if it has no rows. */
static Status read_ordered(const CellWriter *writer, const Shuffle *shuffle, const Task *task,
                           PartitionRange range, size_t batch_bytes, Batch **out, Error *err)
{
    OWNED(Stream) rows = NULL;
    TRY(shuffle_read(shuffle, task, range, batch_bytes, &rows, err));
    TRY(stream_next(rows, out, err));
    return *out ? order_rows(writer, *out, err) : STATUS_OK;
}

static Status place_rows(void *state, const Task *task, Stream *rows, Error *err)
{
    CellWriter *writer = state;
    SCRATCH uint32_t *blocks = NULL;
    for (;;) {
        OWNED(Batch) batch = NULL;
        OWNED(Batch) keys = NULL;
        TRY(stream_next(rows, &batch, err));
        if (!batch)
            return shuffle_end_task(writer->blocks, task, err);
        TRY(RESERVE(blocks, batch->row_count, err));
        TRY(keys_of(writer, batch, &keys, err));
        TRY(cuts_find_blocks(&writer->cuts, keys, blocks, err));
        TRY(shuffle_add(writer->blocks, task, batch, blocks, err));
    }
}

/* ---- Rows that come without cuts ---- */

static Status sample_and_keep(void *state, const Task *task, Stream *rows, Error *err)
{
    CellWriter *writer = state;
    for (uint64_t row_count = 0;;) {
        OWNED(Batch) batch = NULL;
        TRY(stream_next(rows, &batch, err));
        if (!batch)
            return shuffle_end_task(writer->unplaced, task, err);
        TRY(key_sample_add(writer->sample, task, row_count, batch, err));
        TRY(shuffle_add_to(writer->unplaced, task, batch, 0, err));
        row_count += batch->row_count;
    }
}

static Status encode_trial(void *state, size_t number, size_t worker, Error *err)
{
    CellWriter *writer = state;
    const FileEncoder *encoder = writer->target->encoder;
    Task task = {.part = number, .part_count = TRIAL_COUNT, .worker = worker};
    size_t batch_bytes = MIN(TRIAL_BYTES, execution_task_budget(writer->execution) / 8);
    OWNED(Batch) rows = NULL;
    TRY(read_ordered(writer, writer->unplaced, &task, ALL_PARTITIONS, batch_bytes, &rows, err));
    if (!rows)
        return STATUS_OK;
    EncodedRows *encoded;
    TRY(encoder->encode(encoder, rows, &encoded, err));
    writer->trial_rows += rows->row_count;
    writer->trial_bytes += encoded->size_bytes;
    encoded->free(encoded);
    return STATUS_OK;
}

static Status estimate_file_bytes(CellWriter *writer, uint64_t *out, Error *err)
{
    TRY(parallel_for(&writer->execution->ctx, TRIAL_COUNT, encode_trial, writer, err));
    uint64_t row_count = shuffle_size(writer->unplaced, ALL_PARTITIONS).row_count;
    uint64_t trial_rows = writer->trial_rows;
    *out = (uint64_t)((UInt128)row_count * writer->trial_bytes / MAX(trial_rows, 1));
    return STATUS_OK;
}

static size_t share_count(const CellWriter *writer)
{
    return SHARES_PER_THREAD * (size_t)writer->execution->ctx.settings.threads;
}

static Status place_share(void *state, size_t number, size_t worker, Error *err)
{
    CellWriter *writer = state;
    Task task = {0, number, share_count(writer), number, worker};
    OWNED(Stream) rows = NULL;
    TRY(shuffle_read(writer->unplaced, &task, ALL_PARTITIONS, 0, &rows, err));
    return place_rows(writer, &task, rows, err);
}

static Status sample_and_cut(CellWriter *writer, uint64_t stride, Error *err)
{
    Execution *execution = writer->execution;
    const WriteTerms *terms = writer->terms;
    TRY(key_sample_open(&execution->ctx, terms->cluster_by, terms->cluster_count, &writer->sample,
                        err));
    TRY(shuffle_open(execution->root, &writer->target->shape, false, &writer->unplaced, err));
    TRY(stage_run(execution->root, sample_and_keep, writer, err));
    TRY(shuffle_finish(writer->unplaced, err));

    uint64_t size_bytes;
    TRY(estimate_file_bytes(writer, &size_bytes, err));
    TRY(key_sample_cut(writer->sample, &execution->arena, terms->table, size_bytes * stride, stride,
                       &writer->cuts, err));
    key_sample_close(TAKE(writer->sample));
    return STATUS_OK;
}

Status cuts_of_sample(Execution *execution, const WriteTerms *terms, uint64_t stride, Cuts *out,
                      Error *err)
{
    FileTarget target = {execution, terms, terms->table};
    TRY(file_target_describe(&execution->ctx, &execution->arena, &target, err));
    SCOPED(CellWriter) writer = {&target, terms, execution};
    TRY(sample_and_cut(&writer, MAX(stride, 1), err));
    *out = writer.cuts;
    return STATUS_OK;
}

/* ---- Cells ---- */

/* A block, or as much of it as memory holds. */
typedef struct Chunk {
    uint32_t block;
    size_t part, part_count;
    Batch *rows;
} Chunk;

typedef struct Cell {
    const CellWriter *writer;
    Arena arena;
    LIST(Chunk) chunks;
    size_t next; /* the first chunk that is not yet written */
} Cell;

static void cell_release(Cell *cell)
{
    for (size_t index = 0; index < cell->chunks.count; index++)
        batch_free(cell->chunks.items[index].rows);
    arena_release(&cell->arena);
}
DEFINE_SCOPED(Cell, cell_release)

static void list_chunks(Cell *cell, PartitionRange blocks)
{
    const CellWriter *writer = cell->writer;
    /* The rest of the budget is for the rows once they are encoded. */
    size_t limit_bytes = execution_task_budget(writer->execution) / 2;
    for (uint32_t block = blocks.first; block < blocks.end; block++) {
        ShuffleSize size = shuffle_size(writer->blocks, (PartitionRange){block, block + 1});
        uint64_t needed =
            size.size_bytes + size.row_count * CLUSTER_BYTES_PER_ROW(writer->cuts.key_count);
        size_t part_count =
            MAX(CEIL_DIV(needed, limit_bytes), CEIL_DIV(size.row_count, PIECE_ROWS));
        for (size_t part = 0; part < part_count; part++)
            LIST_PUSH(&cell->arena, &cell->chunks, (Chunk){block, part, part_count});
    }
}

static Status load_chunk(void *state, size_t number, size_t worker, Error *err)
{
    Cell *cell = state;
    Chunk *chunk = &cell->chunks.items[cell->next + number];
    Task task = {.part = chunk->part, .part_count = chunk->part_count, .worker = worker};
    return read_ordered(cell->writer, cell->writer->blocks, &task,
                        (PartitionRange){chunk->block, chunk->block + 1}, SIZE_MAX, &chunk->rows,
                        err);
}

static Status write_chunks(Cell *cell, FileSeries *series, size_t thread_count, Error *err)
{
    while (cell->next < cell->chunks.count) {
        size_t count = MIN(thread_count, cell->chunks.count - cell->next);
        TRY(parallel_for(&cell->writer->execution->ctx, count, load_chunk, cell, err));
        for (size_t end = cell->next + count; cell->next < end; cell->next++) {
            OWNED(Batch) rows = TAKE(cell->chunks.items[cell->next].rows);
            if (rows)
                TRY(file_series_add(series, rows, err));
            TRY(file_series_end_piece(series, err));
        }
    }
    return file_series_finish(series, err);
}

static Status write_cell(void *state, size_t number, size_t worker, Error *err)
{
    (void)worker;
    CellWriter *writer = state;
    const uint32_t *ends = writer->cuts.cell_ends.items;
    PartitionRange blocks = {number ? ends[number - 1] : 0, ends[number]};
    uint64_t row_count = shuffle_size(writer->blocks, blocks).row_count;
    if (!row_count && writer->target->total_rows)
        return STATUS_OK;
    SCOPED(Cell) cell = {writer};
    list_chunks(&cell, blocks);

    size_t thread_count = file_target_threads(writer->target, row_count);
    OWNED(FileSeries) series = NULL;
    TRY(file_series_open(writer->target, "", BUCKET_NONE, thread_count, 1, &series, err));
    /* No cut can part rows whose keys are all equal, so a cell may be several files large. */
    uint64_t file_count = (row_count + writer->cuts.cell_rows / 2) / writer->cuts.cell_rows;
    if (file_count > 1)
        file_series_cap_rows(series, CEIL_DIV(row_count, file_count));
    TRY(write_chunks(&cell, series, thread_count, err));
    shuffle_discard(writer->blocks, blocks);
    return STATUS_OK;
}

Status write_clustered(FileTarget *target, Error *err)
{
    Execution *execution = target->execution;
    SCOPED(CellWriter) writer = {target, target->terms, execution};
    TRY(shuffle_open(execution->root, &target->shape, false, &writer.blocks, err));
    if (target->terms->cuts) {
        writer.cuts = *target->terms->cuts;
        TRY(stage_run(execution->root, place_rows, &writer, err));
    } else {
        TRY(sample_and_cut(&writer, 1, err));
        TRY(parallel_for(&execution->ctx, share_count(&writer), place_share, &writer, err));
        shuffle_close(TAKE(writer.unplaced));
    }
    TRY(shuffle_finish(writer.blocks, err));
    execution->hungry_count = 1; /* the query is over */
    target->total_rows = shuffle_size(writer.blocks, ALL_PARTITIONS).row_count;
    return parallel_for(&execution->ctx, writer.cuts.cell_ends.count, write_cell, &writer, err);
}
