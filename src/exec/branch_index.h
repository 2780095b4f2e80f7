/* Narrows a join on an OR of equalities to the build rows that a probe row can match. */
#pragma once

#include "exec/operator.h"

typedef struct BranchIndex BranchIndex;

/* For the build rows of a join node with no equal keys. `*out` is NULL if its condition has no such
 * OR, or if memory is short. */
FALLIBLE branch_index_open(const Node *join, const Batch *build, BranchIndex **out, Error *err);
void branch_index_close(BranchIndex *index); /* NULL is fine */
size_t branch_index_size_bytes(const BranchIndex *index);

/* What the rows of a probe batch found in each branch. */
typedef struct BranchHits {
    uint32_t *groups; /* the caller frees it */
    size_t row_count;
    uint64_t pair_count; /* at most; UINT64_MAX if the index cannot tell their partners */
} BranchHits;

/* Threads may call it at once. */
FALLIBLE branch_index_find(const BranchIndex *index, const Batch *probe, BranchHits *hits,
                           Error *err);
/* Writes up to `limit` partners of a probe row, each once, and returns how many. `*place` is where
 * to go on from: 0 at first, and again once there are no more. */
size_t branch_index_list(const BranchIndex *index, const BranchHits *hits, size_t row,
                         size_t *place, size_t limit, uint32_t *build_rows);
