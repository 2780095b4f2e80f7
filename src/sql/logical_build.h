/* Makes, walks and copies logical plans. A new node passes on every column that it can. */
#pragma once

#include "sql/logical.h"
#include "sql/logical_expr.h"

/* The binder refuses deeper and larger plans, so code may recurse on them. */
#define LOGICAL_MAX_DEPTH 1000
#define LOGICAL_MAX_NODES 200000

/* `input` may be NULL. The node has no output yet. */
Logical *logical_new(Query *query, LogicalKind kind, Logical *input);
void logical_add_input(Query *query, Logical *node, Logical *input);
/* Makes a node that passes columns on (FILTER, EXPLODE, JOIN, WINDOW, SORT or LIMIT) pass on all
 * that its inputs now have. Does nothing to the other kinds. */
void logical_refresh_output(Query *query, Logical *node);

Logical *logical_scan(Query *query, Table *table, const char *name);
/* The scan's columns in the order that SELECT * shows them in. */
Logical *logical_as_shown(Query *query, Logical *scan);
/* One row with no columns. */
Logical *logical_one_row(Query *query);
/* `input` itself if `condition` is NULL. */
Logical *logical_filter(Query *query, Logical *input, const Expr *condition);
Logical *logical_join(Query *query, JoinKind kind, Logical *left, Logical *right,
                      const Expr *condition);
/* A PROJECT that passes on all of `input`, for more to be added. */
Logical *logical_extend(Query *query, Logical *input);
/* An AGGREGATE whose keys are `columns`. */
Logical *logical_distinct(Query *query, Logical *input, const ColumnList *columns);
/* A WINDOW whose last column numbers the rows of each partition from 1. */
FALLIBLE logical_row_number(Query *query, Logical *input, ExprList partition_by,
                            SortKeyList order_by, Logical **out, Error *err);

/* Each adds an output column. The last three give it a new id, and return it. A NULL `name` is
 * made up from the expression. An aggregate's keys come before its calls. */
void project_define(Query *query, Logical *project, Column column, const Expr *expr);
const Expr *project_add(Query *query, Logical *project, const char *name, const Expr *expr);
const Expr *aggregate_add_key(Query *query, Logical *aggregate, const char *name, const Expr *key);
const Expr *aggregate_add_call(Query *query, Logical *aggregate, AggregateCall call);

/* `value`, or where that is NULL, what `call` gives for no rows at all. */
FALLIBLE aggregate_or_empty(Query *query, const AggregateCall *call, const Expr *value,
                            const Expr **out, Error *err);

static inline Logical *logical_input(const Logical *node)
{
    return node->inputs.items[0];
}

static inline Logical *join_right(const Logical *node)
{
    return node->inputs.items[1];
}

static inline bool join_yields_right(JoinKind kind)
{
    return kind != JOIN_SEMI && kind != JOIN_ANTI && kind != JOIN_MARK;
}

/* How many of the last output columns an EXPLODE or WINDOW makes itself. */
size_t logical_added_count(const Logical *node);

/* Replaces each of the node's own expressions. Lists that it shared are left as they were. */
void logical_map_exprs(Arena *arena, Logical *node, ExprFn map, void *state);
/* The same for the whole tree. */
void logical_map_tree(Arena *arena, Logical *node, ExprFn map, void *state);
void logical_substitute(Arena *arena, Logical *node, const ColumnMap *map);
void logical_substitute_tree(Arena *arena, Logical *node, const ColumnMap *map);
/* Adds the columns that the node's own expressions read, each mapped to itself. */
void logical_collect_reads(Arena *arena, Logical *node, ColumnMap *reads);
/* What the tree reads and does not define: the columns of outer queries. */
ColumnList logical_free_columns(Arena *arena, Logical *node);

/* The same tree with new ids for the columns that it defines. Outputs line up by position. */
Logical *logical_copy(Query *query, const Logical *node);

/* Whether the node's own expressions, or those of its whole tree, are free of rand() and the like.
 */
bool logical_is_deterministic(Arena *arena, Logical *node);
bool logical_tree_is_deterministic(Arena *arena, Logical *node);
/* Whether a copy is sure to give the same rows, however threads share the work. */
bool logical_is_repeatable(Arena *arena, Logical *node);
