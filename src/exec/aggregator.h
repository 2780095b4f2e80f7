/* The aggregate calls of one node, fed by whichever operator finds the groups. */
#pragma once

#include "exec/operator.h"

typedef struct Aggregator {
    RowShape input;
    bool takes_states; /* the input is the keys and then a state for each call */
    size_t call_count;
    struct AggregatorCall *calls;
    size_t memory_limit_bytes;
} Aggregator;

/* It lives as long as `op`. */
FALLIBLE aggregator_init(Aggregator *aggregator, Operator *op, bool takes_states, Error *err);
FALLIBLE aggregator_feed(Aggregator *aggregator, const Batch *batch, const Groups *groups,
                         Error *err);
/* `keys` followed by the states or results of as many groups, from group `first`. */
FALLIBLE aggregator_emit(Aggregator *aggregator, const Batch *keys, size_t first, bool as_states,
                         Batch **out, Error *err);
FALLIBLE aggregator_drop(Aggregator *aggregator, size_t group_count, Error *err);
size_t aggregator_size_bytes(const Aggregator *aggregator);

/* The keys and then the states of an aggregate node. */
RowShape state_shape(Arena *arena, const Plan *plan);

/* Aggregates `input`, which it takes over, whose groups each arrive together. */
FALLIBLE stream_aggregate_open(Node *node, const Task *task, Stream *input, bool takes_states,
                               Stream **out, Error *err);
