#include "exec/operator.h"

static void operator_close(Stream *stream)
{
    Operator *op = (Operator *)stream;
    if (op->release)
        op->release(op);
    stream_close(op->input);
    arena_release(&op->arena);
}

void *operator_new(size_t size_bytes, Node *node, const Task *task, NextFn next,
                   void (*release)(Operator *), Stream **out)
{
    Arena arena = {0};
    Operator *op = arena_alloc(&arena, size_bytes);
    const Context *ctx = &node->execution->ctx;
    *op = (Operator){{next, operator_close},
                     arena,
                     node,
                     node->plan,
                     ctx,
                     *task,
                     .batch_rows = (size_t)ctx->settings.batch_rows,
                     .release = release};
    *out = &op->stream;
    return op;
}

Status operator_forward(Stream *stream, Batch **out, Error *err)
{
    return stream_next(((Operator *)stream)->input, out, err);
}

Status operator_open_input(Operator *op, Error *err)
{
    return node_open(op->node->inputs[0], &op->task, &op->input, err);
}

Status operator_pull(Operator *op, Batch **out, Error *err)
{
    TRY(stream_next(op->input, out, err));
    if (!*out)
        stream_close(TAKE(op->input));
    return STATUS_OK;
}

static void close_evaluator(void *evaluator)
{
    evaluator_close(evaluator);
}

Status operator_evaluator(Operator *op, const Expr *expr, const ColumnList *input, Evaluator **out,
                          Error *err)
{
    TRY(evaluator_open(op->ctx, expr, input, op->task.number, out, err));
    arena_defer(&op->arena, close_evaluator, *out);
    return STATUS_OK;
}

Status operator_evaluators(Operator *op, const ExprList *exprs, const ColumnList *input,
                           Evaluator ***out, Error *err)
{
    *out = ARENA_ARRAY(&op->arena, Evaluator *, exprs->count);
    for (size_t i = 0; i < exprs->count; i++)
        TRY(operator_evaluator(op, exprs->items[i], input, &(*out)[i], err));
    return STATUS_OK;
}

Status evaluate_all(Evaluator *const *evaluators, size_t count, const Batch *input, Batch **out,
                    Error *err)
{
    OWNED(Batch) result = NULL;
    TRY(batch_new(count, input->row_count, &result, err));
    for (size_t i = 0; i < count; i++)
        TRY(evaluator_run(evaluators[i], input, &result->columns[i], err));
    *out = TAKE(result);
    return STATUS_OK;
}

RowShape row_shape(Arena *arena, const ColumnList *columns, const ColumnList *keys,
                   const SortOrder *orders)
{
    size_t key_count = keys ? keys->count : 0;
    RowShape shape = {ARENA_ARRAY(arena, const Type *, columns->count), columns->count,
                      ARENA_ARRAY(arena, size_t, key_count), orders, key_count};
    for (size_t i = 0; i < columns->count; i++)
        shape.types[i] = columns->items[i].type;
    for (size_t i = 0; i < key_count; i++) {
        ptrdiff_t position = columns_find(columns, keys->items[i].id);
        assert(position >= 0);
        shape.keys[i] = (size_t)position;
    }
    return shape;
}

const RowShape *offered_order_shape(Arena *arena, const Plan *plan)
{
    ColumnList order = {0};
    for (size_t i = 0; i < plan->order_count; i++)
        LIST_PUSH(arena, &order, (Column){plan->offer.order.items[i].items[0]});
    RowShape shape = row_shape(arena, &plan->output, &order, NULL);
    return arena_copy(arena, &shape, sizeof shape);
}

const Type **key_types(Arena *arena, const RowShape *shape)
{
    const Type **types = ARENA_ARRAY(arena, const Type *, shape->key_count);
    for (size_t i = 0; i < shape->key_count; i++)
        types[i] = shape->types[shape->keys[i]];
    return types;
}

Vector **shape_keys(const RowShape *shape, const Batch *batch, Vector **keys)
{
    for (size_t i = 0; i < shape->key_count; i++)
        keys[i] = batch->columns[shape->keys[i]];
    return keys;
}
