/* Joins by looking probe rows up in a table of the build side: the task's own, or one that all
 * tasks share. If the build side outgrows the task's budget, both sides are sorted and merged
 * instead. */
#include "base/size_text.h"
#include "exec/join.h"
#include "exec/ordering.h"

typedef struct HashJoin {
    Operator op; /* its input is the probe side */
    RowShape shapes[2];
    Vector **keys;
    Matcher *matcher;
    BatchCursor probe;
    const JoinTable *table;
    JoinTable *own_table;
    Stream *merged; /* if set, it does all the work */
} HashJoin;

static Status merge_instead(HashJoin *join, Stream *build_rows, Error *err)
{
    Operator *op = &join->op;
    OWNED(Stream) build = build_rows;
    Stream **inputs;
    if (!join->shapes[BUILD].key_count || op->plan->logical->join.null_aware)
        return error_set(err, STATUS_LIMIT,
                         "this join needs all of one side in memory, and that does not fit the "
                         "limit of %s; raise --memory-limit",
                         SIZE_TEXT((uint64_t)op->ctx->settings.memory_limit_bytes));
    TRY(merge_join_open(op->node, &op->task, &inputs, &join->merged, err));
    inputs[BUILD] = TAKE(build);
    TRY(node_open(op->node->inputs[PROBE], &op->task, &inputs[PROBE], err));
    for (int side = PROBE; side <= BUILD; side++)
        TRY(sorter_open(op->node, &op->task, &join->shapes[side], inputs[side], 0, &inputs[side],
                        err));
    if (!op->plan->order_count)
        return STATUS_OK;
    /* The parent counts on the probe side's order, which sorting by the join keys has undone. */
    return sorter_open(op->node, &op->task, offered_order_shape(&op->arena, op->plan), join->merged,
                       0, &join->merged, err);
}

static Status build_own_table(HashJoin *join, Error *err)
{
    Operator *op = &join->op;
    OWNED(Stream) build = NULL;
    Batch *rows;
    bool ended;
    TRY(join_open_build(op, &build, err));
    TRY(collect_rows(build, &join->shapes[BUILD],
                     execution_task_budget(op->node->execution) / 3 * 2, JOIN_TABLE_BYTES_PER_ROW,
                     &rows, &ended, err));
    if (!ended)
        return merge_instead(join, resume_stream(op->node, &op->task, rows, TAKE(build)), err);
    TRY(join_table_open(op->node, &join->shapes[BUILD], rows, &join->own_table, err));
    join->table = join->own_table;
    return STATUS_OK;
}

static Status start(HashJoin *join, Error *err)
{
    Operator *op = &join->op;
    join->table = op->node->broadcast;
    if (!join->table)
        TRY(build_own_table(join, err));
    if (!join->table)
        return STATUS_OK;
    BuildRows build = join_table_rows(join->table);
    TRY(matcher_open(op, &join->matcher, err));
    TRY(matcher_set_build(join->matcher, build, err));
    if (build.batch->row_count || join_keeps_unmatched(&op->plan->join, PROBE))
        TRY(operator_open_input(op, err));
    return STATUS_OK;
}

static Status hash_join_next(Stream *stream, Batch **out, Error *err)
{
    HashJoin *join = (HashJoin *)stream;
    Operator *op = &join->op;
    if (!join->table && !join->merged)
        TRY(start(join, err));
    if (join->merged)
        return stream_next(join->merged, out, err);
    while (op->input) {
        TRY(matcher_next(join->matcher, out, err));
        if (*out)
            return STATUS_OK;
        Batch *probe;
        uint32_t *groups;
        if (!join->probe.batch)
            TRY(stream_next(op->input, &join->probe.batch, err));
        TRY(batch_cursor_take(&join->probe, matcher_probe_rows(join->matcher), &probe, err));
        if (!probe) {
            stream_close(TAKE(op->input));
            break;
        }
        TRY(matcher_set_probe(join->matcher, probe, &groups, err));
        if (join_table_ranges(join->table))
            TRY(matcher_find_spans(join->matcher, join_table_ranges(join->table), err));
        else
            join_table_find(join->table, shape_keys(&join->shapes[PROBE], probe, join->keys),
                            probe->row_count, groups);
        if (join_table_branches(join->table))
            TRY(matcher_try_branches(join->matcher, join_table_branches(join->table), err));
    }
    return matcher_next_leftover(join->matcher, out, err);
}

static void hash_join_release(Operator *op)
{
    HashJoin *join = (HashJoin *)op;
    stream_close(join->merged);
    batch_free(join->probe.batch);
    join_table_close(join->own_table);
}

Status hash_join_open(Node *node, const Task *task, Stream **out, Error *err)
{
    (void)err;
    HashJoin *join = operator_new(sizeof *join, node, task, hash_join_next, hash_join_release, out);
    for (int side = PROBE; side <= BUILD; side++)
        join->shapes[side] = join_side_shape(&join->op.arena, node->plan, side);
    join->keys = ARENA_ARRAY(&join->op.arena, Vector *, join->shapes[PROBE].key_count);
    return STATUS_OK;
}
