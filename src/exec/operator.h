/* What all operators share, and how to open each. An operator is the stream of one task of one
 * node; its struct begins with an Operator and lives in that Operator's arena. */
#pragma once

#include "exec/execution.h"
#include "expr/evaluator.h"
#include "vector/builder.h"

typedef struct Operator Operator;
typedef Status (*NextFn)(Stream *stream, Batch **out, Error *err);

struct Operator {
    Stream stream;
    Arena arena;
    Node *node;
    const Plan *plan;
    const Context *ctx;
    Task task;
    size_t batch_rows;
    Stream *input;                 /* closed with the operator */
    void (*release)(Operator *op); /* may be NULL */
};

/* A zeroed struct of `size_bytes`. It is put in `*out` at once, so that whoever opens an operator
 * closes it, even if opening fails. */
void *operator_new(size_t size_bytes, Node *node, const Task *task, NextFn next,
                   void (*release)(Operator *), Stream **out);

/* A NextFn that yields op->input as it is. */
FALLIBLE operator_forward(Stream *stream, Batch **out, Error *err);
/* Opens the same task of the node's first input as op->input. */
FALLIBLE operator_open_input(Operator *op, Error *err);
/* The next batch of op->input, which is closed and set to NULL at its end. */
FALLIBLE operator_pull(Operator *op, Batch **out, Error *err);
/* Closed with the operator. */
FALLIBLE operator_evaluator(Operator *op, const Expr *expr, const ColumnList *input,
                            Evaluator **out, Error *err);
FALLIBLE operator_evaluators(Operator *op, const ExprList *exprs, const ColumnList *input,
                             Evaluator ***out, Error *err);
/* A column from each evaluator. */
FALLIBLE evaluate_all(Evaluator *const *evaluators, size_t count, const Batch *input, Batch **out,
                      Error *err);

/* The columns of a stream, and those that it is ordered or grouped by. */
typedef struct RowShape {
    const Type **types;
    size_t column_count;
    size_t *keys; /* positions */
    const SortOrder *orders;
    size_t key_count;
} RowShape;

/* `keys` and `orders` may be NULL. */
RowShape row_shape(Arena *arena, const ColumnList *columns, const ColumnList *keys,
                   const SortOrder *orders);
/* A node's output, keyed by the order that its parent took. */
const RowShape *offered_order_shape(Arena *arena, const Plan *plan);
/* The types of a shape's keys alone. */
const Type **key_types(Arena *arena, const RowShape *shape);
/* Borrows the key columns of `batch` into `keys`, and returns `keys`. */
Vector **shape_keys(const RowShape *shape, const Batch *batch, Vector **keys);

static inline const ColumnList *input_columns(const Plan *plan)
{
    return &plan->inputs.items[0]->output;
}

typedef Status (*OpenFn)(Node *node, const Task *task, Stream **out, Error *err);

FALLIBLE values_open(Node *node, const Task *task, Stream **out, Error *err);
FALLIBLE range_open(Node *node, const Task *task, Stream **out, Error *err);
size_t range_task_count(const Logical *range);
FALLIBLE filter_open(Node *node, const Task *task, Stream **out, Error *err);
FALLIBLE project_open(Node *node, const Task *task, Stream **out, Error *err);
FALLIBLE limit_open(Node *node, const Task *task, Stream **out, Error *err);
FALLIBLE union_open(Node *node, const Task *task, Stream **out, Error *err);
/* The input behind a task of a union whose tasks are not buckets. */
Node *union_input(const Node *node, size_t index);
FALLIBLE explode_open(Node *node, const Task *task, Stream **out, Error *err);
FALLIBLE aggregate_open(Node *node, const Task *task, Stream **out, Error *err);
FALLIBLE window_open(Node *node, const Task *task, Stream **out, Error *err);
FALLIBLE sort_open(Node *node, const Task *task, Stream **out, Error *err);
FALLIBLE top_open(Node *node, const Task *task, Stream **out, Error *err);
/* All tasks of the stage that ends at `node`, in order, as one stream. */
FALLIBLE gather_open(Node *node, const Task *task, Stream **out, Error *err);
