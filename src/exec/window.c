/* Feeds whole partitions of sorted rows to the window functions.
 *
 * Ranks need only the row before, so for them a partition too long for memory comes in parts. Each
 * part is ranked with the previous part's last row in front, and then shifted to follow on from it.
 */
#include "exec/ordering.h"

typedef struct Window {
    Operator op;
    RowShape shape;
    BatchCursor result;
    bool is_cut;         /* the input's last batch left its partition unfinished */
    Batch *last_row;     /* of that batch, with its ranks */
    int64_t rows_before; /* of that partition, before `last_row` */
} Window;

static RankKind rank_kind(const Plan *plan, size_t index)
{
    return window_rank_kind(&plan->logical->window.calls.items[index]);
}

static bool only_ranks(const Plan *plan)
{
    for (size_t i = 0; i < plan->logical->window.calls.count; i++)
        if (rank_kind(plan, i) == RANK_NONE)
            return false;
    return true;
}

/* Shifts the first `count` results, of which the first is `last_row` again. */
static Status follow_on(Window *window, size_t count, Error *err)
{
    const Plan *plan = window->op.plan;
    size_t first_call = window->shape.column_count;
    if (window->rows_before + (int64_t)count > INT32_MAX)
        return error_set(err, STATUS_DATA, "a rank in a partition of so many rows overflows INT");
    for (size_t i = 0; i < plan->logical->window.calls.count; i++) {
        int32_t *ranks = window->result.batch->columns[first_call + i]->i32;
        int32_t last = window->last_row->columns[first_call + i]->i32[0];
        int32_t shift = rank_kind(plan, i) == RANK_DENSE ? last - 1 : (int32_t)window->rows_before;
        for (size_t row = 0; row < count; row++)
            ranks[row] = ranks[row] == 1 ? last : ranks[row] + shift;
    }
    window->result.row = 1;
    return STATUS_OK;
}

static Status compute(Window *window, const Batch *batch, Error *err)
{
    const Plan *plan = window->op.plan;
    const ColumnList *columns = input_columns(plan);
    const SortKeyList *order = &plan->logical->window.order_by;
    SCRATCH uint8_t *partition_starts = NULL;
    SCRATCH uint8_t *peer_starts = NULL;
    TRY(memory_create(&partition_starts, batch->row_count, err));
    TRY(RESERVE(peer_starts, batch->row_count, err));
    partition_starts[0] = 1;
    for (size_t i = 0; i < window->shape.key_count; i++)
        vector_mark_changes(batch->columns[window->shape.keys[i]], partition_starts);
    memcpy(peer_starts, partition_starts, batch->row_count);
    for (size_t i = 0; i < order->count; i++)
        vector_mark_changes(batch->columns[columns_find(columns, order->items[i].expr->column.id)],
                            peer_starts);

    WindowRows rows = {batch, columns, order, partition_starts, peer_starts};
    TRY(batch_new(plan->output.count, batch->row_count, &window->result.batch, err));
    Vector **result = window->result.batch->columns;
    for (size_t i = 0; i < columns->count; i++)
        result[i] = vector_retain(batch->columns[i]);
    for (size_t i = 0; i < plan->logical->window.calls.count; i++)
        TRY(window_compute(window->op.ctx, &plan->logical->window.calls.items[i], &rows,
                           &result[columns->count + i], err));
    if (!window->last_row)
        return STATUS_OK;
    const uint8_t *second = memchr(partition_starts + 1, 1, batch->row_count - 1);
    return follow_on(window, second ? (size_t)(second - partition_starts) : batch->row_count, err);
}

static Status compute_part(Window *window, const Batch *batch, Error *err)
{
    OWNED(Batch) joined = NULL;
    if (window->last_row) {
        SCOPED(BatchBuilder) rows = {0};
        TRY(batch_builder_init(&rows, window->shape.types, window->shape.column_count, err));
        TRY(batch_builder_append(&rows, window->last_row, 0, 1, err));
        TRY(batch_builder_append(&rows, batch, 0, batch->row_count, err));
        TRY(batch_builder_finish(&rows, &joined, err));
        batch = joined;
    }
    TRY(compute(window, batch, err));
    batch_free(TAKE(window->last_row));
    uint32_t last = (uint32_t)batch->row_count - 1;
    window->rows_before = window->is_cut ? window->rows_before + last : 0;
    return window->is_cut ? batch_gather(window->result.batch, &last, 1, &window->last_row, err)
                          : STATUS_OK;
}

static Status window_next(Stream *stream, Batch **out, Error *err)
{
    Window *window = (Window *)stream;
    if (!window->result.batch) {
        OWNED(Batch) batch = NULL;
        TRY(stream_next(window->op.input, &batch, err));
        if (batch)
            TRY(compute_part(window, batch, err));
    }
    return batch_cursor_take(&window->result, 2 * window->op.batch_rows, out, err);
}

static void window_release(Operator *op)
{
    batch_free(((Window *)op)->result.batch);
    batch_free(((Window *)op)->last_row);
}

Status window_open(Node *node, const Task *task, Stream **out, Error *err)
{
    Window *window = operator_new(sizeof *window, node, task, window_next, window_release, out);
    Operator *op = &window->op;
    window->shape = row_shape(&op->arena, input_columns(node->plan), &node->plan->keys, NULL);
    TRY(operator_open_input(op, err));
    return whole_runs_open(node, task, &window->shape, op->input, false,
                           only_ranks(node->plan) ? &window->is_cut : NULL, &op->input, err);
}
