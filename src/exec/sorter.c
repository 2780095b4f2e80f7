/* Sorts a task's rows. If they outgrow its budget they go to disk as sorted runs, which are merged,
 * in several passes if there are too many to read at once. */
#include "exec/ordering.h"
#include "exec/shuffle.h"
#include "vector/sort.h"

#define BYTES_PER_MERGED_RUN (3 * MIB / 2)
#define MIN_FAN_IN 4
#define MAX_FAN_IN 128

typedef struct Sorter {
    Operator op;
    const RowShape *shape;
    size_t output_rows;
    bool started;
    Batch *rows;
    uint32_t *order;
    size_t next;
    Shuffle *runs; /* a partition for each */
    uint32_t run_count;
    Stream *merged;
} Sorter;

/* The rest of the budget is for growing the columns, and for the sorted copy. */
static size_t run_limit_bytes(const Execution *execution)
{
    return execution_task_budget(execution) / 3 * 2;
}

bool sorter_takes_whole(const Execution *execution, uint64_t size_bytes, uint64_t row_count)
{
    return size_bytes + row_count * SORT_BYTES_PER_ROW <= run_limit_bytes(execution);
}

static Status sort_next_run(Sorter *sorter, bool *ended, Error *err)
{
    const RowShape *shape = sorter->shape;
    OWNED(Batch) keys = NULL;
    TRY(collect_rows(sorter->op.input, shape, run_limit_bytes(sorter->op.node->execution),
                     SORT_BYTES_PER_ROW, &sorter->rows, ended, err));
    if (*ended)
        stream_close(TAKE(sorter->op.input));
    TRY(RESERVE(sorter->order, sorter->rows->row_count, err));
    TRY(batch_select(sorter->rows, shape->keys, shape->key_count, &keys, err));
    sorter->next = 0;
    return sort_rows(keys->columns, shape->orders, shape->key_count, keys->row_count, sorter->order,
                     err);
}

/* Frees the run once it is used up. */
static Status take_sorted(Sorter *sorter, size_t max_rows, Batch **out, Error *err)
{
    size_t count = sorter->rows ? MIN(max_rows, sorter->rows->row_count - sorter->next) : 0;
    TRY(task_check(sorter->op.ctx, &sorter->op.task, err));
    if (count)
        TRY(batch_gather(sorter->rows, sorter->order + sorter->next, count, out, err));
    sorter->next += count;
    if (sorter->rows && sorter->next == sorter->rows->row_count) {
        batch_free(TAKE(sorter->rows));
        memory_free(TAKE(sorter->order));
    }
    return STATUS_OK;
}

/* How many rows of the run take that fraction of the task's budget. */
static size_t affordable_rows(const Sorter *sorter, size_t divisor)
{
    size_t row_bytes = batch_size_bytes(sorter->rows) / MAX(sorter->rows->row_count, 1) + 1;
    return execution_task_budget(sorter->op.node->execution) / divisor / row_bytes + 1;
}

static Status spill_run(Sorter *sorter, Error *err)
{
    if (!sorter->runs)
        TRY(shuffle_open(sorter->op.node, sorter->shape, true, &sorter->runs, err));
    /* A batch is copied several times on its way to disk, while the whole run is still held. */
    size_t batch_rows =
        batch_ordinary_rows(sorter->rows, MIN(sorter->op.batch_rows, affordable_rows(sorter, 32)));
    while (sorter->rows) {
        OWNED(Batch) batch = NULL;
        TRY(take_sorted(sorter, batch_rows, &batch, err));
        if (batch)
            TRY(shuffle_add_to(sorter->runs, &sorter->op.task, batch, sorter->run_count, err));
    }
    sorter->run_count++;
    return shuffle_end_task(sorter->runs, &sorter->op.task, err);
}

static Status open_merge(Sorter *sorter, uint32_t first, uint32_t count, Stream **out, Error *err)
{
    Task whole = sorter->op.task;
    whole.part = 0;
    whole.part_count = 1;
    Stream **inputs;
    TRY(merger_open(sorter->op.node, &whole, sorter->shape, count, &inputs, out, err));
    for (uint32_t i = 0; i < count; i++)
        TRY(shuffle_read(sorter->runs, &whole, (PartitionRange){first + i, first + i + 1}, 0,
                         &inputs[i], err));
    return STATUS_OK;
}

static Status merge_pass(Sorter *sorter, uint32_t fan_in, Error *err)
{
    OWNED(Shuffle) longer = NULL;
    TRY(shuffle_open(sorter->op.node, sorter->shape, true, &longer, err));
    for (uint32_t first = 0; first < sorter->run_count; first += fan_in) {
        OWNED(Stream) merged = NULL;
        TRY(open_merge(sorter, first, MIN(fan_in, sorter->run_count - first), &merged, err));
        for (;;) {
            OWNED(Batch) batch = NULL;
            TRY(stream_next(merged, &batch, err));
            if (!batch)
                break;
            TRY(shuffle_add_to(longer, &sorter->op.task, batch, first / fan_in, err));
        }
        TRY(shuffle_end_task(longer, &sorter->op.task, err));
    }
    shuffle_close(sorter->runs);
    sorter->runs = TAKE(longer);
    sorter->run_count = CEIL_DIV(sorter->run_count, fan_in);
    return shuffle_finish(sorter->runs, err);
}

static Status sort_input(Sorter *sorter, Error *err)
{
    const Execution *execution = sorter->op.node->execution;
    for (bool ended = false; !ended;) {
        TRY(sort_next_run(sorter, &ended, err));
        if (ended && !sorter->runs)
            return STATUS_OK;
        TRY(spill_run(sorter, err));
    }
    TRY(shuffle_finish(sorter->runs, err));
    size_t affordable = execution_task_budget(execution) / BYTES_PER_MERGED_RUN;
    uint32_t fan_in = (uint32_t)MAX(MIN_FAN_IN, MIN(affordable, MAX_FAN_IN));
    while (sorter->run_count > fan_in)
        TRY(merge_pass(sorter, fan_in, err));
    return open_merge(sorter, 0, sorter->run_count, &sorter->merged, err);
}

static Status sorter_next(Stream *stream, Batch **out, Error *err)
{
    Sorter *sorter = (Sorter *)stream;
    if (!sorter->started) {
        sorter->started = true;
        TRY(sort_input(sorter, err));
        if (sorter->rows && sorter->rows->row_count)
            sorter->output_rows = sorter->output_rows > sorter->op.batch_rows
                                      ? MIN(sorter->output_rows, affordable_rows(sorter, 6))
                                      : batch_ordinary_rows(sorter->rows, sorter->output_rows);
    }
    return sorter->merged ? stream_next(sorter->merged, out, err)
                          : take_sorted(sorter, sorter->output_rows, out, err);
}

static void sorter_release(Operator *op)
{
    Sorter *sorter = (Sorter *)op;
    stream_close(sorter->merged);
    shuffle_close(sorter->runs);
    batch_free(sorter->rows);
    memory_free(sorter->order);
}

Status sorter_open(Node *node, const Task *task, const RowShape *shape, Stream *input,
                   size_t batch_rows, Stream **out, Error *err)
{
    (void)err;
    Sorter *sorter = operator_new(sizeof *sorter, node, task, sorter_next, sorter_release, out);
    sorter->op.input = input;
    sorter->shape = shape;
    sorter->output_rows = batch_rows ? batch_rows : sorter->op.batch_rows;
    return STATUS_OK;
}

Status sort_open(Node *node, const Task *task, Stream **out, Error *err)
{
    const Plan *plan = node->plan;
    TRY(sorter_open(node, task, NULL, NULL, 0, out, err));
    Sorter *sorter = (Sorter *)*out;
    Arena *arena = &sorter->op.arena;
    RowShape shape = row_shape(arena, input_columns(plan), &plan->keys, plan->orders);
    sorter->shape = arena_copy(arena, &shape, sizeof shape);
    return operator_open_input(&sorter->op, err);
}
