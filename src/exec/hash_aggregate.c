/* Aggregates rows in any order, through a table of groups.
 *
 * A full table is emptied as states. A partial aggregate does that as soon as its table leaves the
 * cache, and stops using one if that folded few rows. Any other does it only past its budget; its
 * states are then sorted, which may spill, and merged as they stream. */
#include "exec/aggregator.h"
#include "exec/ordering.h"
#include "exec/top_bound.h"
#include "vector/key_table.h"

#define MAX_PARTIAL_GROUPS 131072
#define MIN_ROWS_PER_GROUP 2

typedef struct HashAggregate {
    Operator op;
    Aggregator aggregator;
    const Type **key_types;
    Vector **keys;
    bool gives_states;
    KeyTable *table;
    size_t group_count, row_count; /* since the table was last emptied */
    BatchCursor groups;            /* the keys still to give out */
} HashAggregate;

static bool is_partial(const HashAggregate *aggregate)
{
    return aggregate_is_partial(&aggregate->op.plan->aggregate);
}

static Status add_batch(HashAggregate *aggregate, const Batch *batch, Error *err)
{
    const RowShape *shape = &aggregate->aggregator.input;
    SCRATCH uint32_t *ids = NULL;
    if (aggregate->table) {
        TRY(RESERVE(ids, batch->row_count, err));
        TRY(key_table_add(aggregate->table, shape_keys(shape, batch, aggregate->keys),
                          batch->row_count, ids, err));
        aggregate->group_count = key_table_count(aggregate->table);
    }
    aggregate->row_count += batch->row_count;
    return aggregator_feed(&aggregate->aggregator, batch,
                           &(Groups){ids, batch->row_count, aggregate->group_count}, err);
}

static bool is_full(const HashAggregate *aggregate)
{
    if (!aggregate->table || !aggregate->group_count)
        return false;
    if (aggregate->group_count > (is_partial(aggregate) ? MAX_PARTIAL_GROUPS : INT32_MAX / 2))
        return true;
    /* Growing doubles the table while the old one lives, and a spill needs room to sort. */
    size_t size_bytes =
        key_table_size_bytes(aggregate->table) + aggregator_size_bytes(&aggregate->aggregator);
    return size_bytes > execution_task_budget(aggregate->op.node->execution) / 3;
}

static Status offer_extremes(HashAggregate *aggregate, Error *err)
{
    OWNED(Batch) results = NULL;
    TRY(aggregator_emit(&aggregate->aggregator, aggregate->groups.batch, 0, false, &results, err));
    return top_bound_offer_extremes(aggregate->op.node->bound, results, err);
}

/* Aggregates until the input ends or the table is full, and sets the groups up to be given out. */
static Status fill(HashAggregate *aggregate, Error *err)
{
    Operator *op = &aggregate->op;
    size_t key_count = aggregate->aggregator.input.key_count;
    uint64_t enough = op->plan->aggregate.enough_groups;
    aggregate->group_count = !key_count;
    aggregate->row_count = 0;
    if (key_count) {
        TRY(key_table_open(aggregate->key_types, key_count, &aggregate->table, err));
        TRY(key_table_expect(aggregate->table, op->node->groups.last_count, err));
    }
    while (op->input && !is_full(aggregate)) {
        OWNED(Batch) batch = NULL;
        TRY(operator_pull(op, &batch, err));
        if (batch)
            TRY(add_batch(aggregate, batch, err));
        if (enough && aggregate->group_count >= enough)
            stream_close(TAKE(op->input));
    }
    op->node->groups.last_count = op->input && !is_partial(aggregate) ? 0 : aggregate->group_count;
    if (is_partial(aggregate) && aggregate->group_count > MAX_PARTIAL_GROUPS / 2 &&
        aggregate->row_count < MIN_ROWS_PER_GROUP * aggregate->group_count)
        atomic_store(&op->node->groups.barely_fold, true);
    TRY(batch_new(key_count, aggregate->group_count, &aggregate->groups.batch, err));
    if (key_count)
        TRY(key_table_take_keys(aggregate->table, aggregate->groups.batch->columns, err));
    key_table_close(TAKE(aggregate->table));
    return op->node->bound ? offer_extremes(aggregate, err) : STATUS_OK;
}

/* Makes each row of the next batch a group of its own. */
static Status fill_without_table(HashAggregate *aggregate, Error *err)
{
    const RowShape *shape = &aggregate->aggregator.input;
    OWNED(Batch) batch = NULL;
    SCRATCH uint32_t *ids = NULL;
    TRY(operator_pull(&aggregate->op, &batch, err));
    if (!batch)
        return STATUS_OK;
    size_t count = aggregate->group_count = batch->row_count;
    TRY(RESERVE(ids, count, err));
    for (size_t row = 0; row < count; row++)
        ids[row] = (uint32_t)row;
    TRY(aggregator_feed(&aggregate->aggregator, batch, &(Groups){ids, count, count}, err));
    return batch_select(batch, shape->keys, shape->key_count, &aggregate->groups.batch, err);
}

static Status hash_aggregate_next(Stream *stream, Batch **out, Error *err)
{
    HashAggregate *aggregate = (HashAggregate *)stream;
    Operator *op = &aggregate->op;
    for (;;) {
        OWNED(Batch) keys = NULL;
        size_t first = aggregate->groups.row;
        TRY(batch_cursor_take(&aggregate->groups, op->batch_rows, &keys, err));
        if (keys)
            return aggregator_emit(&aggregate->aggregator, keys, first, aggregate->gives_states,
                                   out, err);
        if (!op->input)
            return STATUS_OK;
        if (aggregate->group_count)
            TRY(aggregator_drop(&aggregate->aggregator, aggregate->group_count, err));
        aggregate->group_count = 0;
        bool skips_table = is_partial(aggregate) && atomic_load(&op->node->groups.barely_fold);
        TRY(skips_table ? fill_without_table(aggregate, err) : fill(aggregate, err));
    }
}

static void hash_aggregate_release(Operator *op)
{
    HashAggregate *aggregate = (HashAggregate *)op;
    key_table_close(aggregate->table);
    batch_free(aggregate->groups.batch);
}

static Status hash_aggregate_open(Node *node, const Task *task, Stream **out, Error *err)
{
    HashAggregate *aggregate = operator_new(sizeof *aggregate, node, task, hash_aggregate_next,
                                            hash_aggregate_release, out);
    Operator *op = &aggregate->op;
    TRY(aggregator_init(&aggregate->aggregator, op, op->plan->aggregate.step >= AGGREGATE_MERGE,
                        err));
    aggregate->key_types = key_types(&op->arena, &aggregate->aggregator.input);
    aggregate->keys = ARENA_ARRAY(&op->arena, Vector *, op->plan->keys.count);
    aggregate->gives_states = is_partial(aggregate);
    return operator_open_input(op, err);
}

/* Gives results: straight from the table if the input fits it, and otherwise by way of a sort. */
typedef struct Finisher {
    Operator op;
    RowShape states;
    bool started;
} Finisher;

static Status finisher_next(Stream *stream, Batch **out, Error *err)
{
    Finisher *finisher = (Finisher *)stream;
    Operator *op = &finisher->op;
    if (!finisher->started) {
        HashAggregate *aggregate = (HashAggregate *)op->input;
        finisher->started = true;
        TRY(fill(aggregate, err));
        if (aggregate->op.input) {
            aggregate->gives_states = true;
            finisher->states = state_shape(&op->arena, op->plan);
            TRY(sorter_open(op->node, &op->task, &finisher->states, op->input, 0, &op->input, err));
            TRY(stream_aggregate_open(op->node, &op->task, op->input, true, &op->input, err));
        }
    }
    return stream_next(op->input, out, err);
}

Status aggregate_open(Node *node, const Task *task, Stream **out, Error *err)
{
    const AggregatePlan *plan = &node->plan->aggregate;
    if (plan->streaming) {
        TRY(stream_aggregate_open(node, task, NULL, false, out, err));
        return operator_open_input((Operator *)*out, err);
    }
    if (!aggregate_is_partial(plan))
        out = &((Operator *)operator_new(sizeof(Finisher), node, task, finisher_next, NULL, out))
                   ->input;
    return hash_aggregate_open(node, task, out, err);
}
