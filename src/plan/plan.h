/* The physical plan: which operator does each step, and where rows must move between tasks.
 *
 * Every node runs as independent tasks. A node first offers a Placement: how its tasks could line
 * up with buckets, and how rows could be ordered within each. A parent that takes the offer says so
 * (placement.h), and only then does a scan read bucket by bucket or merge its files. A scan whose
 * offer nobody takes is cut into even pieces instead, and its layout need not even be true.
 *
 * A finished plan never changes, so all threads share it. */
#pragma once

#include "sql/logical.h"

/* Columns known to hold the same value in every row. */
typedef LIST(ColumnId) Equals;
typedef LIST(Equals) KeyList;

typedef struct Placement {
    KeyList keys;          /* task t can hold the rows where pmod(hash(keys), bucket_count) = t */
    uint32_t bucket_count; /* 0: no such offer; any divisor of it works too */
    KeyList order;         /* ascending within a task, NULLs first */
    size_t run_count;      /* sorted files that a task must merge to get that order */
} Placement;

typedef enum PlanKind {
    PLAN_SCAN,
    PLAN_VALUES,
    PLAN_RANGE,
    PLAN_FILTER,
    PLAN_PROJECT,
    PLAN_EXPAND,
    PLAN_EXPLODE,
    PLAN_JOIN,
    PLAN_AGGREGATE,
    PLAN_WINDOW,
    PLAN_SORT,
    PLAN_TOP,
    PLAN_LIMIT,
    PLAN_UNION,
    PLAN_GATHER, /* the input's tasks, one after another, as one task */
    PLAN_EXCHANGE,
} PlanKind;

/* The keys that a join's build side turned out to have, applied to a scan on its probe side. */
typedef struct KeyFilterUse {
    size_t filter; /* its number in the query */
    size_t column; /* in the table's schema */
} KeyFilterUse;

typedef struct ScanPlan {
    ExprList partition_filters; /* already applied to the list of files */
    ExprList data_filters;
    const Predicate *predicate;
    const uint8_t *selected_buckets; /* 1 for each bucket that can match; NULL for all */
    LIST(KeyFilterUse) key_filters;
    const char *unbucketed_reason; /* why the table's buckets cannot be used, or NULL */
    const char *unsorted_reason;   /* likewise its sort order */
} ScanPlan;

typedef enum JoinMethod {
    JOIN_BY_MERGE,
    JOIN_BY_HASH,      /* a table for each task */
    JOIN_BY_BROADCAST, /* one table for all tasks */
} JoinMethod;

#define PROBE 0
#define BUILD 1
#define NO_FILTER SIZE_MAX

/* inputs[PROBE] streams past inputs[BUILD]. A RIGHT join is a LEFT join with its sides swapped. */
typedef struct JoinPlan {
    JoinKind kind;
    JoinMethod method;
    bool build_is_left;
    ColumnList keys[2]; /* for PROBE and BUILD */
    LIST(bool) null_safe;
    size_t *key_filters; /* for each key, the filter to make of it, or NO_FILTER */
} JoinPlan;

typedef enum AggregateStep {
    AGGREGATE_COMPLETE,
    AGGREGATE_PARTIAL, /* gives states instead of results, and may repeat a key */
    AGGREGATE_MERGE,   /* like the last, but it takes keys and then states */
    AGGREGATE_FINAL,   /* takes those too */
} AggregateStep;

typedef struct AggregatePlan {
    AggregateStep step;
    bool streaming;         /* the rows of a group arrive together */
    uint64_t enough_groups; /* unless 0, a task may stop reading once it has found so many */
} AggregatePlan;

static inline bool aggregate_is_partial(const AggregatePlan *aggregate)
{
    return aggregate->step == AGGREGATE_PARTIAL || aggregate->step == AGGREGATE_MERGE;
}

typedef enum ExchangeKind {
    EXCHANGE_HASH,
    EXCHANGE_RANGE, /* task order is key order */
    EXCHANGE_BROADCAST,
    EXCHANGE_PARTIALS, /* collects partial aggregates; it splits them only if they prove many */
    /* A cluster adds these to a finished plan. */
    EXCHANGE_FILES,  /* brings together the rows of each file that is to be written */
    EXCHANGE_SAMPLE, /* keeps a random one in `limit` rows */
} ExchangeKind;

typedef struct ExchangePlan {
    ExchangeKind kind;
    const char *reason, *remedy;
    bool drops_null_keys; /* they would match nothing */
    bool is_reused;       /* several have the same input, which the first to run reads for all */
    size_t original;      /* then, the id of one of them */
} ExchangePlan;

typedef struct Plan Plan;
struct Plan {
    PlanKind kind;
    size_t id;              /* below PhysicalPlan.node_count */
    const Logical *logical; /* its expressions; NULL where the planner added the node */
    LIST(Plan *) inputs;
    ColumnList output;
    double estimated_rows;

    Placement offer;
    bool single_task;
    uint32_t bucket_count; /* if not 0, the offer was taken: task t holds bucket t of this many */
    size_t order_count;    /* how many keys of the offered order were taken */

    ColumnList keys;         /* AGGREGATE, WINDOW (its partitions), SORT, TOP, EXCHANGE */
    const SortOrder *orders; /* SORT, TOP, and EXCHANGE by range; NULL is ascending */
    int64_t limit, offset;   /* TOP, LIMIT; a negative limit is none */
    union {
        ScanPlan scan;
        JoinPlan join;
        AggregatePlan aggregate;
        ExchangePlan exchange;
    };
};

typedef struct PhysicalPlan {
    const Plan *root;
    size_t node_count, key_filter_count;
    /* Each task holds whole buckets of the table that is being written, in its sort order. */
    bool gives_buckets;
} PhysicalPlan;

/* Plans an optimized query. Before it relies on a table's layout it checks the files that pail did
 * not write; if the claim is false the plan does without it. `layout`, which may be NULL, is that
 * of a table whose columns the query gives. */
FALLIBLE plan_build(Query *query, const Layout *layout, PhysicalPlan *out, Error *err);

/* Whether the join must know which build rows matched, and so must see all of the probe side. */
static inline bool join_tracks_build(const JoinPlan *join)
{
    return join->kind == JOIN_FULL || (join->build_is_left && join->kind != JOIN_INNER);
}

/* Whether a join's rows come from this input even when they have no match. */
static inline bool join_keeps_unmatched(const JoinPlan *join, int side)
{
    bool is_left = (side == BUILD) == join->build_is_left;
    return join->kind == JOIN_FULL ||
           (is_left && join->kind != JOIN_INNER && join->kind != JOIN_SEMI);
}
