/* A join's node: its build side is prepared first, so that what it learns of the keys reaches the
 * probe side's scans before they choose their files. */
#include "exec/join.h"

#include "base/size_text.h"
#include "exec/exchange.h"
#include "exec/key_filter.h"
#include "exec/ordering.h"

#define MAX_FILTER_ROWS ((uint64_t)1 << 24)
#define FILTER_BYTES_PER_ROW 32

RowShape join_side_shape(Arena *arena, const Plan *plan, int side)
{
    return row_shape(arena, &plan->inputs.items[side]->output, &plan->join.keys[side], NULL);
}

Status join_try_values(const Node *join, int side, const Expr *expr, const Batch *rows,
                       Vector **out, Error *err)
{
    Status status = evaluate_once(&join->execution->ctx, expr,
                                  &join->plan->inputs.items[side]->output, rows, out, err);
    return status == STATUS_DATA ? STATUS_OK : status;
}

static Status read_whole(const Shuffle *shuffle, const RowShape *shape, Batch **out, Error *err)
{
    OWNED(Stream) rows = NULL;
    bool ended;
    TRY(shuffle_read(shuffle, &(Task){.part_count = 1}, ALL_PARTITIONS, SIZE_MAX, &rows, err));
    return collect_rows(rows, shape, SIZE_MAX, 0, out, &ended, err);
}

static Status make_key_filters(Node *node, const RowShape *shape, const Batch *rows, Error *err)
{
    Execution *execution = node->execution;
    for (size_t i = 0; i < shape->key_count; i++) {
        size_t filter = node->plan->join.key_filters[i];
        if (filter != NO_FILTER && rows->row_count <= MAX_FILTER_ROWS)
            TRY(key_filter_make(&execution->arena, rows->columns[shape->keys[i]],
                                &execution->key_filters[filter], err));
    }
    return STATUS_OK;
}

static Status share_build_side(Node *node, const RowShape *shape, ShuffleSize size, Error *err)
{
    Execution *execution = node->execution;
    Node *build = node->inputs[BUILD];
    size_t limit_bytes = (size_t)execution->ctx.settings.memory_limit_bytes;
    size_t needed =
        size.size_bytes + (shape->key_count ? size.row_count * JOIN_TABLE_BYTES_PER_ROW : 0);
    if (needed > 4 * MIB && needed + execution->held_bytes > limit_bytes / 3 * 2) {
        /* Each task then sorts and merges, which needs keys that decide every match. */
        if (shape->key_count && !node->plan->logical->join.null_aware)
            return STATUS_OK;
        return error_set(err, STATUS_LIMIT,
                         "%s needs all of one side in memory, about %s, and the limit is %s; raise "
                         "--memory-limit%s",
                         shape->key_count ? "NOT IN" : "a join with no equal keys",
                         SIZE_TEXT(needed), SIZE_TEXT(limit_bytes),
                         shape->key_count ? " or use NOT EXISTS" : "");
    }
    Batch *rows;
    TRY(read_whole(build->exchange->shuffle, shape, &rows, err));
    if (!execution->ctx.cluster) /* or else executors may need it */
        exchange_release(build);
    build->figures->row_count = rows->row_count;
    TRY(join_table_open(node, shape, rows, &node->broadcast, err));
    execution->held_bytes += join_table_size_bytes(node->broadcast);
    return make_key_filters(node, shape, rows, err);
}

Status join_learn(Node *node, Error *err)
{
    const Plan *plan = node->plan;
    if (plan->join.method == JOIN_BY_BROADCAST)
        TRY(exchange_fetch(node->inputs[BUILD], err));
    const Shuffle *shuffle = node->inputs[BUILD]->exchange->shuffle;
    if (!shuffle)
        return STATUS_OK;
    ShuffleSize size = shuffle_size(shuffle, ALL_PARTITIONS);
    RowShape shape = join_side_shape(&node->execution->arena, plan, BUILD);
    if (plan->join.method == JOIN_BY_BROADCAST)
        return share_build_side(node, &shape, size, err);

    bool wanted = false;
    for (size_t i = 0; i < shape.key_count; i++)
        wanted |= plan->join.key_filters[i] != NO_FILTER;
    if (!wanted || size.row_count > MAX_FILTER_ROWS ||
        size.size_bytes + size.row_count * FILTER_BYTES_PER_ROW >
            execution_task_budget(node->execution))
        return STATUS_OK;
    OWNED(Batch) rows = NULL;
    TRY(read_whole(shuffle, &shape, &rows, err));
    return make_key_filters(node, &shape, rows, err);
}

Status join_prepare(Node *node, Error *err)
{
    TRY(node_prepare(node->inputs[BUILD], err));
    if (node->inputs[BUILD]->plan->kind == PLAN_EXCHANGE) {
        int64_t start = clock_nanos();
        TRY(join_learn(node, err));
        node->figures->nanos += clock_nanos() - start;
    }
    TRY(node_prepare(node->inputs[PROBE], err));
    node->task_count = node->inputs[PROBE]->task_count;
    return STATUS_OK;
}

void join_release(Node *node)
{
    if (!node->broadcast)
        return;
    node->execution->held_bytes -= join_table_size_bytes(node->broadcast);
    join_table_close(TAKE(node->broadcast));
}

uint64_t join_weight(const Node *node, size_t index)
{
    const JoinPlan *join = &node->plan->join;
    uint64_t probe = node_weight(node->inputs[PROBE], index);
    if (join->method == JOIN_BY_BROADCAST)
        return probe;
    uint64_t build = node_weight(node->inputs[BUILD], index);
    bool has_rows = (probe && build) || (probe && join_keeps_unmatched(join, PROBE)) ||
                    (build && join_keeps_unmatched(join, BUILD));
    return has_rows ? probe + build : 0;
}

Status join_open_build(const Operator *op, Stream **out, Error *err)
{
    Task whole = op->task;
    whole.index = op->plan->join.method == JOIN_BY_BROADCAST ? 0 : whole.index;
    whole.part = 0;
    whole.part_count = 1;
    return node_open(op->node->inputs[BUILD], &whole, out, err);
}

Status join_open(Node *node, const Task *task, Stream **out, Error *err)
{
    if (node->plan->join.method != JOIN_BY_MERGE)
        return hash_join_open(node, task, out, err);
    Stream **inputs;
    TRY(merge_join_open(node, task, &inputs, out, err));
    TRY(node_open(node->inputs[PROBE], task, &inputs[PROBE], err));
    return join_open_build((Operator *)*out, &inputs[BUILD], err);
}
