/* Narrows a join on inequalities to the build rows that a probe row can match. */
#pragma once

#include "exec/operator.h"

typedef struct RangeIndex RangeIndex;

/* For the build rows of a join node with no equal keys. `*out` is NULL if its condition sets no
 * limit, or if memory is short. */
FALLIBLE range_index_open(const Node *join, const Batch *build, RangeIndex **out, Error *err);
void range_index_close(RangeIndex *index); /* NULL is fine */
size_t range_index_size_bytes(const RangeIndex *index);

/* The build rows that can match at all, in the order that spans refer to. */
const uint32_t *range_index_rows(const RangeIndex *index);

/* For each probe row, places `starts` to `ends` - 1 in that order. */
typedef struct RowSpans {
    uint32_t *starts, *ends;
    bool is_exact; /* every pair in them meets the condition */
} RowSpans;

/* Threads may call it at once. */
FALLIBLE range_index_find(const RangeIndex *index, const Batch *probe, RowSpans *spans, Error *err);
