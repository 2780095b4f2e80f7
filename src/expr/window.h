/* Window functions, computed over whole partitions that are already in order. */
#pragma once

#include "expr/aggregate.h"
#include "vector/batch.h"

typedef enum BoundKind {
    BOUND_UNBOUNDED_PRECEDING,
    BOUND_PRECEDING,
    BOUND_CURRENT_ROW,
    BOUND_FOLLOWING,
    BOUND_UNBOUNDED_FOLLOWING,
} BoundKind;

typedef struct FrameBound {
    BoundKind kind;
    const Expr *offset; /* a literal, for PRECEDING and FOLLOWING */
    /* Set by window_bind for an offset in a RANGE: the order key, and that key moved by the offset,
     * in one type. They read no column of the query. */
    const Expr *key, *limit;
} FrameBound;

typedef struct Frame {
    bool is_range; /* otherwise ROWS */
    FrameBound start, end;
} Frame;

typedef struct WindowFunction WindowFunction;

typedef struct WindowCall {
    const WindowFunction *function; /* NULL for an aggregate over a frame */
    AggregateCall call;             /* its name, arguments and type, for either kind */
    Frame frame;
    bool ignore_nulls;
} WindowCall;

/* Whether `name` works only with OVER. */
bool window_exists(const char *name);
/* Binds a window function or an aggregate. A NULL `frame` is Spark's default for `order`. */
FALLIBLE window_bind(const ExprMaker *maker, const char *name, const Expr *const *args,
                     size_t count, const SortKeyList *order, const Frame *frame, bool ignore_nulls,
                     WindowCall *out, Error *err);
/* As window_bind, for a call that may have WITHIN GROUP. */
FALLIBLE window_bind_with(const ExprMaker *maker, const char *name, const Expr *const *args,
                          size_t count, const SortKeyList *order, const Frame *frame,
                          const AggregateClauses *clauses, WindowCall *out, Error *err);
void window_print(Buffer *out, const WindowCall *call, const TimeZone *zone);

/* Functions whose result follows from that of the row before. */
typedef enum RankKind { RANK_NONE, RANK_WITH_GAPS, RANK_DENSE } RankKind;

RankKind window_rank_kind(const WindowCall *call);

/* One or more whole partitions, end to end. */
typedef struct WindowRows {
    const Batch *batch;
    const ColumnList *columns;       /* of `batch` */
    const SortKeyList *order;        /* each is a column of `batch` */
    const uint8_t *partition_starts; /* 1 at the first row of each partition */
    const uint8_t *peer_starts;      /* 1 there too, and wherever the order keys change */
} WindowRows;

/* Evaluates the call's arguments and filter itself. */
FALLIBLE window_compute(const Context *ctx, const WindowCall *call, const WindowRows *rows,
                        Vector **out, Error *err);
