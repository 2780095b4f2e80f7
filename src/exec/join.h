/* Joins. A method (hash or merge) finds each probe row's group of build rows with equal keys; the
 * Matcher then does the rest alike for both: the extra condition, the join's kind, the output. */
#pragma once

#include "exec/branch_index.h"
#include "exec/range_index.h"

/* Build rows in groups of equal keys. */
typedef struct BuildRows {
    const Batch *batch;
    const uint32_t *starts; /* group g is starts[g] to starts[g + 1] - 1; NULL: just row g */
    const uint32_t *rows;   /* what those index; NULL: the batch itself */
} BuildRows;

static ALWAYS_INLINE uint32_t group_start(const BuildRows *build, uint32_t group)
{
    return build->starts ? build->starts[group] : group;
}

static ALWAYS_INLINE uint32_t group_size(const BuildRows *build, uint32_t group)
{
    return group == ROW_NONE ? 0 : group_start(build, group + 1) - group_start(build, group);
}

static ALWAYS_INLINE uint32_t build_row(const BuildRows *build, size_t index)
{
    return build->rows ? build->rows[index] : (uint32_t)index;
}

/* Takes the groups away from the rows whose key is NULL. */
static inline void unmatch_nulls(const Vector *key, uint32_t *restrict groups)
{
    const uint8_t *valid = key->valid;
    for (size_t row = 0, count = valid ? key->length : 0; row < count; row++)
        groups[row] = valid[row] ? groups[row] : ROW_NONE;
}

typedef struct Matcher Matcher;

/* It lives as long as `op`. */
FALLIBLE matcher_open(Operator *op, Matcher **out, Error *err);
/* Borrows the rows that the next probes refer to. */
FALLIBLE matcher_set_build(Matcher *matcher, BuildRows build, Error *err);
/* The most rows to give it in one probe batch. */
size_t matcher_probe_rows(const Matcher *matcher);
/* Takes over `probe`, and returns room for the group of each of its rows, or ROW_NONE, which the
 * caller fills. NULL keys may be given a group; the matcher knows whether they join. */
FALLIBLE matcher_set_probe(Matcher *matcher, Batch *probe, uint32_t **groups, Error *err);
/* In place of filling the groups: has `index` find each probe row's span of the build rows. */
FALLIBLE matcher_find_spans(Matcher *matcher, const RangeIndex *index, Error *err);
/* After either: takes the partners that `index` finds instead, if those are fewer. */
FALLIBLE matcher_try_branches(Matcher *matcher, const BranchIndex *index, Error *err);
/* Says that the probe batch just set meets its group in several parts. Unless this is the `first`,
 * it keeps the matches that it had; unless it is the `last`, no row of it counts as unmatched yet.
 */
void matcher_set_round(Matcher *matcher, bool first, bool last);
/* The next rows that come of the probe batch; NULL when it is used up. */
FALLIBLE matcher_next(Matcher *matcher, Batch **out, Error *err);
/* After all probes: the next rows that the build side gives for itself; NULL at their end. */
FALLIBLE matcher_next_leftover(Matcher *matcher, Batch **out, Error *err);

/* A whole build side, indexed by key. Threads may probe it at once. */
typedef struct JoinTable JoinTable;

#define JOIN_TABLE_BYTES_PER_ROW 56

/* Takes over `rows`. */
FALLIBLE join_table_open(const Node *join, const RowShape *shape, Batch *rows, JoinTable **out,
                         Error *err);
void join_table_close(JoinTable *table); /* NULL is fine */
BuildRows join_table_rows(const JoinTable *table);
size_t join_table_size_bytes(const JoinTable *table);
/* If not NULL, it stands in for join_table_find. */
const RangeIndex *join_table_ranges(const JoinTable *table);
const BranchIndex *join_table_branches(const JoinTable *table); /* or NULL */
void join_table_find(const JoinTable *table, Vector *const *keys, size_t row_count,
                     uint32_t *groups);

RowShape join_side_shape(Arena *arena, const Plan *plan, int side);
/* Computes a part of the condition for the rows of one side. `*out` stays NULL if some row raises:
 * another part may be there to keep that row out, so the pairs' own test decides. */
FALLIBLE join_try_values(const Node *join, int side, const Expr *expr, const Batch *rows,
                         Vector **out, Error *err);
/* The whole of the same task on the build side. */
FALLIBLE join_open_build(const Operator *op, Stream **out, Error *err);
FALLIBLE hash_join_open(Node *node, const Task *task, Stream **out, Error *err);
/* Joins two streams in key order. The caller opens them in `*inputs`, before the first batch. */
FALLIBLE merge_join_open(Node *node, const Task *task, Stream ***inputs, Stream **out, Error *err);

FALLIBLE join_prepare(Node *node, Error *err);
/* The part of that which makes the broadcast table and the key filters of a prepared exchange. */
FALLIBLE join_learn(Node *node, Error *err);
FALLIBLE join_open(Node *node, const Task *task, Stream **out, Error *err);
uint64_t join_weight(const Node *node, size_t index);
void join_release(Node *node);
