/* What the files of the physical planner share. */
#pragma once

#include "plan/plan.h"

/* Up to this many rows, one task sorts, or merges partial aggregates, sooner than several would. */
#define FEW_ROWS 200000
#define MAX_GROUPING_RUNS 2

/* What checking a scan's files found. It outlives an attempt at a plan. */
typedef struct LayoutVerdict {
    const LogicalScan *scan;
    const char *unbucketed_reason, *unsorted_reason;
} LayoutVerdict;

typedef struct Planner {
    Query *query;
    Arena *arena;
    const Context *ctx;
    size_t node_count, key_filter_count;
    LIST(LayoutVerdict) verdicts;
} Planner;

/* A node with the columns, size and placement of `input`, which may be NULL. */
Plan *plan_new(Planner *planner, PlanKind kind, Plan *input);

Plan *plan_scan(Planner *planner, const Logical *logical);
Plan *plan_join(Planner *planner, const Logical *logical, Plan *left, Plan *right);

/* `input` itself if it is one task already. */
Plan *plan_gather(Planner *planner, Plan *input);
/* `partition_count` is for the kinds that hash. */
Plan *plan_exchange(Planner *planner, Plan *input, ExchangeKind kind, ColumnList keys,
                    uint32_t partition_count);
/* How many partitions keep each task's share of `row_count` rows in cache. A power of two, so that
 * any two such counts can be paired. */
uint32_t plan_partition_count(double row_count);

/* Sets the exchange's reason from why its input is not bucketed on its keys, and the statement that
 * would make it so. `partner_count` is the bucket count that it has to match, or 0. */
void plan_explain_exchange(Planner *planner, Plan *exchange, uint32_t partner_count);
/* The same words, for rows that would have to move by `keys`. */
void plan_explain_move(Planner *planner, const Plan *input, const ColumnList *keys,
                       uint32_t partner_count, ExchangePlan *exchange);

/* Lets scans on a join's probe side skip rows whose keys the build side lacks. */
void plan_key_filters(Planner *planner, Plan *join);

const LayoutVerdict *planner_verdict(const Planner *planner, const LogicalScan *scan);

/* Each of `exprs` is a plain column. */
ColumnList columns_of(Arena *arena, const ExprList *exprs);
/* The offer of `input` as seen through a node whose first columns are `exprs`. */
Placement offer_through(Arena *arena, const Plan *input, const ExprList *exprs,
                        const ColumnList *output);
/* Whether `input` can bring rows with equal `keys` together without moving any; if so, it will. */
bool group_in_place(Planner *planner, Plan *input, const ColumnList *keys);
Plan *plan_aggregate(Planner *planner, const Logical *logical, Plan *input);
/* Makes exchanges of the same rows share them. */
void plan_reuse(Planner *planner, Plan *root);
