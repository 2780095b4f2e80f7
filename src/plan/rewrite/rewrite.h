/* The optimizer's rules, one a file; optimize.c gives their order.
 *
 * Until `normalize_keys`, a join keeps all of its test in `condition`; only a null-aware one has
 * keys. The root and each input of a UNION line up with their users by position, so a PROJECT
 * stays on top of each, and anything below may reorder its columns. */
#pragma once

#include "sql/logical_build.h"

typedef struct Rewriter {
    Query *query;
    const ExprMaker *maker;
    Arena *arena;
    Error *err;
    bool reads_footers;        /* whether estimates are worth opening files for */
    ColumnMap origins;         /* to the ColumnOrigin of each column that has one */
    ColumnMap distinct_counts; /* to a double, for the columns that are computed */
} Rewriter;

/* A rule for one node. It may put another node in the slot. */
typedef Status (*Rule)(Rewriter *rewriter, Logical **slot);

/* Applies a rule to every node, inputs first. */
FALLIBLE rewrite_upwards(Rewriter *rewriter, Logical **slot, Rule rule);

/* Substitution may not grow an expression past this size, which also bounds its depth. */
#define MAX_GROWN_SIZE 2000

/* Rules for a whole tree. */
FALLIBLE simplify_projections(Rewriter *rewriter, Logical **slot);
FALLIBLE prune_columns(Rewriter *rewriter, Logical **slot);
FALLIBLE push_filters(Rewriter *rewriter, Logical **slot);
FALLIBLE order_joins(Rewriter *rewriter, Logical **slot);
FALLIBLE separate_window_totals(Rewriter *rewriter, Logical **slot);

/* Rules for one node. */
FALLIBLE infer_filters(Rewriter *rewriter, Logical **slot);
FALLIBLE push_limit(Rewriter *rewriter, Logical **slot);
FALLIBLE separate_distinct_calls(Rewriter *rewriter, Logical **slot);
FALLIBLE rewrite_distinct_calls(Rewriter *rewriter, Logical **slot);
FALLIBLE list_files(Rewriter *rewriter, Logical **slot);
FALLIBLE answer_from_footers(Rewriter *rewriter, Logical **slot);
FALLIBLE skip_offset_files(Rewriter *rewriter, Logical **slot);
FALLIBLE estimate_rows(Rewriter *rewriter, Logical **slot);
FALLIBLE restrict_aggregates(Rewriter *rewriter, Logical **slot);
FALLIBLE push_semi_join(Rewriter *rewriter, Logical **slot);
FALLIBLE order_scan_filters(Rewriter *rewriter, Logical **slot);
FALLIBLE share_arguments(Rewriter *rewriter, Logical **slot);
FALLIBLE normalize_keys(Rewriter *rewriter, Logical **slot);

/* Keeps the rows that meet all of `conditions`, testing each as early as it can. */
FALLIBLE push_conditions(Rewriter *rewriter, Logical **slot, ExprList conditions);

/* Given that rows of `node` which fail `conditions` are dropped, makes its outer joins inner where
 * the rows that they add would all fail. */
void strengthen_outer_joins(Logical *node, const ExprList *conditions);

/* Puts a PROJECT in the slot unless one is there. */
void pin_columns(Rewriter *rewriter, Logical **slot);
/* Maps each output of a PROJECT to its expression. */
ColumnMap project_definitions(Arena *arena, const Logical *project);

/* conditions.c */

/* Appends what must all be true for `condition`, which may be NULL, to be: simplified, with no
 * repeats. One that can never be true is the literal false. */
FALLIBLE split_condition(Rewriter *rewriter, const Expr *condition, ExprList *out);
/* Something that reads only `columns`, never fails, and is true whenever `condition` is; or NULL.
 */
FALLIBLE implied_condition(Rewriter *rewriter, const Expr *condition, const ColumnList *columns,
                           const Expr **out);
/* Whether `condition` can fail, and `earlier` may be there to keep it from that. */
bool is_guarded_by(Arena *arena, const Expr *condition, const Expr *earlier);
/* A join's keys, and the rest of its condition. `rest` may be NULL. */
JoinKeyList split_join_keys(Arena *arena, const Logical *join, ExprList *rest);

/* Whether rows of a side that match nothing are simply dropped. */
static inline bool join_drops_unmatched(const LogicalJoin *join, size_t side)
{
    if (side == 0)
        return join->kind == JOIN_INNER || join->kind == JOIN_SEMI || join->kind == JOIN_RIGHT;
    return join->kind != JOIN_RIGHT && join->kind != JOIN_FULL && !join->null_aware;
}

static inline bool is_called(const AggregateCall *call, const char *name)
{
    return strcmp(call->name, name) == 0;
}

static inline bool is_join(const Logical *node, JoinKind kind)
{
    return node->kind == LOGICAL_JOIN && node->join.kind == kind;
}

static inline const Expr *key_side(JoinKey key, size_t side)
{
    return side == 0 ? key.left : key.right;
}

static inline ColumnList scan_partition_columns(const LogicalScan *scan)
{
    size_t count = scan->table->description.layout.partition_count;
    return (ColumnList){scan->columns.items + scan->columns.count - count, count, count};
}
