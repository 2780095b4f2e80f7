/* Runs one expression over batches. Each task opens its own, so opening is cheap. */
#pragma once

#include "expr/expr.h"
#include "vector/batch.h"

typedef struct Evaluator Evaluator;

/* `input` names the columns of the batches to come; only those that `expr` reads need be set in
 * them. `task` keeps the random numbers of tasks apart. */
FALLIBLE evaluator_open(const Context *ctx, const Expr *expr, const ColumnList *input, size_t task,
                        Evaluator **out, Error *err);
void evaluator_close(Evaluator *evaluator); /* NULL is fine */
DEFINE_OWNED(Evaluator, evaluator_close)

/* A batch may have any number of rows. */
FALLIBLE evaluator_run(Evaluator *evaluator, const Batch *batch, Vector **out, Error *err);
/* Writes the rows where a BOOLEAN expression is true. `rows` has room for all of them. */
FALLIBLE evaluator_select(Evaluator *evaluator, const Batch *batch, uint32_t *rows, size_t *count,
                          Error *err);
/* Opens an evaluator for just one batch. */
FALLIBLE evaluate_once(const Context *ctx, const Expr *expr, const ColumnList *columns,
                       const Batch *batch, Vector **out, Error *err);
