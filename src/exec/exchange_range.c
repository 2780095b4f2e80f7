/* Splits rows into ranges of their sort keys, so that ORDER BY sorts on all threads and in cache.
 * The boundaries are not known until every row has been seen, so rows are set aside once while a
 * sample is taken, and then dealt out. Dealing sorts a chunk and looks the boundaries up in it,
 * which costs less than looking each row up among the boundaries. */
#include "base/parallel.h"
#include "exec/exchange.h"
#include "vector/hash.h"
#include "vector/sort.h"

#define ROWS_PER_RANGE 131072
#define MIN_SAMPLE_STRIDE 256
#define WANTED_SAMPLES 65536
#define CHUNK_BYTES (4 * MIB)

typedef struct Ranges {
    Node *node;
    const RowShape *shape;
    size_t stride;
    pthread_mutex_t lock; /* guards the sample */
    BatchBuilder sample;
    Batch *boundaries;
    Shuffle *unsorted; /* a partition for each task of the stage below */
    Shuffle *ranged;
} Ranges;

static void ranges_release(Ranges *ranges)
{
    batch_builder_release(&ranges->sample);
    batch_free(ranges->boundaries);
    shuffle_close(ranges->unsorted);
    shuffle_close(ranges->ranged);
    pthread_mutex_destroy(&ranges->lock);
}
DEFINE_SCOPED(Ranges, ranges_release)

/* `*next` is the next row to take, counted from the start of `batch`. Steps vary, so that they do
 * not fall in with a pattern in the data. */
static Status take_sample(Ranges *ranges, const Batch *batch, size_t *next, uint64_t *seed,
                          Error *err)
{
    SCRATCH uint32_t *rows = NULL;
    OWNED(Batch) keys = NULL;
    OWNED(Batch) taken = NULL;
    size_t count = 0;
    for (; *next < batch->row_count;
         *next += 1 + (hash_word(++*seed) >> 32) % (2 * ranges->stride)) {
        TRY(RESERVE(rows, count + 1, err));
        rows[count++] = (uint32_t)*next;
    }
    *next -= batch->row_count;
    if (!count)
        return STATUS_OK;
    TRY(batch_select(batch, ranges->shape->keys, ranges->shape->key_count, &keys, err));
    TRY(batch_gather(keys, rows, count, &taken, err));
    pthread_mutex_lock(&ranges->lock);
    /* A builder that failed may not be used again, so the other threads stop as well. */
    Status status = ranges->sample.columns
                        ? batch_builder_append(&ranges->sample, taken, 0, count, err)
                        : error_no_memory(err);
    if (status != STATUS_OK)
        batch_builder_release(&ranges->sample);
    pthread_mutex_unlock(&ranges->lock);
    return status;
}

static Status set_aside(void *state, const Task *task, Stream *rows, Error *err)
{
    Ranges *ranges = state;
    size_t next = 0;
    uint64_t seed = (uint64_t)task->number << 32;
    int64_t start = clock_nanos();
    for (;;) {
        OWNED(Batch) batch = NULL;
        TRY(stream_next(rows, &batch, err));
        if (!batch)
            break;
        TRY(take_sample(ranges, batch, &next, &seed, err));
        TRY(shuffle_add_to(ranges->unsorted, task, batch, (uint32_t)task->number, err));
    }
    ranges->node->figures->nanos += clock_nanos() - start;
    return shuffle_end_task(ranges->unsorted, task, err);
}

static Status choose_boundaries(Ranges *ranges, uint64_t row_count, Error *err)
{
    OWNED(Batch) sample = NULL;
    SCRATCH uint32_t *rows = NULL;
    TRY(batch_builder_finish(&ranges->sample, &sample, err));
    TRY(RESERVE(rows, sample->row_count, err));
    TRY(sort_rows(sample->columns, ranges->shape->orders, sample->column_count, sample->row_count,
                  rows, err));
    size_t count = MIN(MIN(row_count / ROWS_PER_RANGE, MAX_RANGES - 1), sample->row_count / 2);
    for (size_t i = 0; i < count; i++)
        rows[i] = rows[(i + 1) * sample->row_count / (count + 1)];
    return batch_gather(sample, rows, count, &ranges->boundaries, err);
}

static Status deal_chunk(Ranges *ranges, const Task *task, const Batch *chunk, Error *err)
{
    const RowShape *shape = ranges->shape;
    size_t row_count = chunk->row_count;
    OWNED(Batch) keys = NULL;
    OWNED(Batch) sorted = NULL;
    SCRATCH uint32_t *rows = NULL;
    SCRATCH uint32_t *partitions = NULL;
    TRY(RESERVE(rows, row_count, err));
    TRY(RESERVE(partitions, row_count, err));
    TRY(batch_select(chunk, shape->keys, shape->key_count, &keys, err));
    TRY(sort_rows(keys->columns, shape->orders, shape->key_count, row_count, rows, err));
    TRY(batch_gather(keys, rows, row_count, &sorted, err));
    for (size_t range = 0, i = 0; i < row_count; range++) {
        size_t end = range == ranges->boundaries->row_count
                         ? row_count
                         : rows_search(sorted->columns, i, row_count, ranges->boundaries->columns,
                                       range, shape->orders, shape->key_count, false);
        for (; i < end; i++)
            partitions[rows[i]] = (uint32_t)range;
    }
    return shuffle_add(ranges->ranged, task, chunk, partitions, err);
}

static Status deal_task(void *state, size_t number, size_t worker, Error *err)
{
    Ranges *ranges = state;
    Task task = {.part_count = 1, .number = number, .worker = worker};
    size_t chunk_bytes = MIN(CHUNK_BYTES, execution_task_budget(ranges->node->execution) / 8);
    OWNED(Stream) rows = NULL;
    int64_t start = clock_nanos();
    PartitionRange own = {(uint32_t)number, (uint32_t)number + 1};
    TRY(shuffle_read(ranges->unsorted, &task, own, chunk_bytes, &rows, err));
    for (;;) {
        OWNED(Batch) chunk = NULL;
        TRY(stream_next(rows, &chunk, err));
        if (!chunk)
            break;
        TRY(deal_chunk(ranges, &task, chunk, err));
    }
    shuffle_free_task(ranges->unsorted, number);
    shuffle_discard(ranges->unsorted, own);
    ranges->node->figures->nanos += clock_nanos() - start;
    return shuffle_end_task(ranges->ranged, &task, err);
}

Status exchange_by_range(Node *node, const RowShape *shape, Shuffle **out, Error *err)
{
    SCOPED(Arena) arena = {0};
    double stride = MIN(node->plan->estimated_rows / WANTED_SAMPLES, WANTED_SAMPLES);
    SCOPED(Ranges) ranges = {node, shape, (size_t)MAX(stride, MIN_SAMPLE_STRIDE),
                             PTHREAD_MUTEX_INITIALIZER};
    RowShape keys = row_shape(&arena, &node->plan->keys, NULL, NULL);
    size_t task_count = stage_tasks(&arena, node->inputs[0]).count;
    TRY(batch_builder_init(&ranges.sample, keys.types, keys.column_count, err));
    TRY(shuffle_open(node, shape, false, &ranges.unsorted, err));
    TRY(stage_run(node->inputs[0], set_aside, &ranges, err));
    TRY(shuffle_finish(ranges.unsorted, err));

    TRY(choose_boundaries(&ranges, shuffle_size(ranges.unsorted, ALL_PARTITIONS).row_count, err));
    TRY(shuffle_open(node, shape, false, &ranges.ranged, err));
    TRY(parallel_for(&node->execution->ctx, task_count, deal_task, &ranges, err));
    shuffle_close(TAKE(ranges.unsorted));
    TRY(shuffle_finish(ranges.ranged, err));
    *out = TAKE(ranges.ranged);
    return STATUS_OK;
}
