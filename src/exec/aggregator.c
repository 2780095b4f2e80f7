#include "exec/aggregator.h"

#include "base/size_text.h"

typedef struct AggregatorCall {
    Accumulator *accumulator;
    Evaluator **args, *filter;
    size_t arg_count;
    bool *reads; /* with a filter: whether the arguments read each input column */
} AggregatorCall;

RowShape state_shape(Arena *arena, const Plan *plan)
{
    ColumnList keys = {plan->logical->output.items, plan->keys.count}, columns = keys;
    for (size_t i = 0; i < plan->logical->aggregate.calls.count; i++)
        LIST_PUSH(arena, &columns,
                  (Column){.type = plan->logical->aggregate.calls.items[i].state_type});
    return row_shape(arena, &columns, &keys, NULL);
}

static void close_accumulator(void *accumulator)
{
    accumulator_close(accumulator);
}

static Status open_arguments(Operator *op, const AggregateCall *given, AggregatorCall *call,
                             Error *err)
{
    const ColumnList *input = input_columns(op->plan);
    call->arg_count = given->args.count;
    TRY(operator_evaluators(op, &given->args, input, &call->args, err));
    if (!given->filter)
        return STATUS_OK;
    ColumnList read = {0};
    for (size_t i = 0; i < given->args.count; i++)
        expr_collect_columns(&op->arena, given->args.items[i], &read);
    call->reads = ARENA_ARRAY(&op->arena, bool, input->count);
    for (size_t i = 0; i < read.count; i++)
        call->reads[columns_find(input, read.items[i].id)] = true;
    return operator_evaluator(op, given->filter, input, &call->filter, err);
}

Status aggregator_init(Aggregator *aggregator, Operator *op, bool takes_states, Error *err)
{
    const Plan *plan = op->plan;
    size_t count = plan->logical->aggregate.calls.count;
    *aggregator =
        (Aggregator){takes_states ? state_shape(&op->arena, plan)
                                  : row_shape(&op->arena, input_columns(plan), &plan->keys, NULL),
                     takes_states, count, ARENA_ARRAY(&op->arena, AggregatorCall, count),
                     (size_t)op->ctx->settings.memory_limit_bytes};
    for (size_t i = 0; i < count; i++) {
        const AggregateCall *given = &plan->logical->aggregate.calls.items[i];
        AggregatorCall *call = &aggregator->calls[i];
        TRY(accumulator_open(op->ctx, given, &call->accumulator, err));
        arena_defer(&op->arena, close_accumulator, call->accumulator);
        if (!takes_states)
            TRY(open_arguments(op, given, call, err));
    }
    return STATUS_OK;
}

static Status feed_rows(const AggregatorCall *call, const Batch *batch, const Groups *groups,
                        Error *err)
{
    OWNED(Batch) args = NULL;
    TRY(evaluate_all(call->args, call->arg_count, batch, &args, err));
    return accumulator_update(call->accumulator, args->columns, groups, err);
}

/* The arguments see only the rows that pass, since they may raise on the others. */
static Status feed_filtered(const AggregatorCall *call, const Batch *batch, const Groups *groups,
                            Error *err)
{
    SCRATCH uint32_t *rows = NULL;
    OWNED(Batch) passed = NULL;
    size_t count;
    TRY(RESERVE(rows, batch->row_count, err));
    TRY(evaluator_select(call->filter, batch, rows, &count, err));
    if (count == batch->row_count)
        return feed_rows(call, batch, groups, err);
    if (!count)
        return STATUS_OK;
    TRY(batch_new(batch->column_count, count, &passed, err));
    for (size_t i = 0; i < batch->column_count; i++)
        if (call->reads[i])
            TRY(vector_gather(batch->columns[i], rows, count, &passed->columns[i], err));
    for (size_t i = 0; groups->ids && i < count; i++)
        rows[i] = groups->ids[rows[i]];
    return feed_rows(call, passed, &(Groups){groups->ids ? rows : NULL, count, groups->group_count},
                     err);
}

/* Operators give groups up long before this, so it is one group that cannot be cut. */
static Status check_size(const Aggregator *aggregator, Error *err)
{
    if (aggregator_size_bytes(aggregator) <= MAX(aggregator->memory_limit_bytes / 3, 16 * MIB))
        return STATUS_OK;
    return error_set(
        err, STATUS_LIMIT,
        "the values that one group keeps for collect_list, median or the like must fit "
        "in a third of the memory limit (%s); raise --memory-limit",
        SIZE_TEXT(aggregator->memory_limit_bytes));
}

Status aggregator_feed(Aggregator *aggregator, const Batch *batch, const Groups *groups, Error *err)
{
    for (size_t i = 0; i < aggregator->call_count; i++) {
        const AggregatorCall *call = &aggregator->calls[i];
        if (aggregator->takes_states)
            TRY(accumulator_merge(call->accumulator,
                                  batch->columns[aggregator->input.key_count + i], groups, err));
        else
            TRY((call->filter ? feed_filtered : feed_rows)(call, batch, groups, err));
    }
    return groups->group_count <= BATCH_ROWS ? check_size(aggregator, err) : STATUS_OK;
}

Status aggregator_emit(Aggregator *aggregator, const Batch *keys, size_t first, bool as_states,
                       Batch **out, Error *err)
{
    OWNED(Batch) result = NULL;
    TRY(batch_new(keys->column_count + aggregator->call_count, keys->row_count, &result, err));
    for (size_t i = 0; i < keys->column_count; i++)
        result->columns[i] = vector_retain(keys->columns[i]);
    for (size_t i = 0; i < aggregator->call_count; i++)
        TRY((as_states ? accumulator_states : accumulator_results)(
            aggregator->calls[i].accumulator, first, keys->row_count,
            &result->columns[keys->column_count + i], err));
    *out = TAKE(result);
    return STATUS_OK;
}

Status aggregator_drop(Aggregator *aggregator, size_t group_count, Error *err)
{
    for (size_t i = 0; i < aggregator->call_count; i++)
        TRY(accumulator_drop(aggregator->calls[i].accumulator, group_count, err));
    return STATUS_OK;
}

size_t aggregator_size_bytes(const Aggregator *aggregator)
{
    size_t size_bytes = 0;
    for (size_t i = 0; i < aggregator->call_count; i++)
        size_bytes += accumulator_size_bytes(aggregator->calls[i].accumulator);
    return size_bytes;
}
