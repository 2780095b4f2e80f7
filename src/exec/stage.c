/* Lists and runs the tasks of a stage. Buckets may be far from even, so heavy ones start first, and
 * one that would still finish last is cut into parts if every operator above its scan can work on a
 * part: each part of a join then meets the whole of the other side's bucket. */
#include "base/parallel.h"
#include "exec/execution.h"

#define MIN_PART_BYTES MIB

static bool works_in_parts(const Plan *plan)
{
    switch (plan->kind) {
    case PLAN_SCAN:
    case PLAN_EXCHANGE: return true;
    case PLAN_AGGREGATE:
        return aggregate_is_partial(&plan->aggregate) && works_in_parts(plan->inputs.items[0]);
    case PLAN_JOIN:
        return !join_tracks_build(&plan->join) && works_in_parts(plan->inputs.items[PROBE]);
    case PLAN_FILTER:
    case PLAN_PROJECT:
    case PLAN_EXPAND:
    case PLAN_EXPLODE:
    case PLAN_TOP:
    case PLAN_LIMIT: return works_in_parts(plan->inputs.items[0]);
    default: return false;
    }
}

/* The highest node of the stage whose tasks are buckets, or NULL. */
static const Node *find_bucketed(const Node *node)
{
    for (; !node->plan->bucket_count; node = node->inputs[0])
        if (node->plan->single_task || node->plan->kind == PLAN_EXCHANGE ||
            node->plan->kind == PLAN_UNION || !node->plan->inputs.count)
            return NULL;
    return node;
}

static void add_task(Arena *arena, TaskList *tasks, size_t index, size_t part_count)
{
    for (size_t part = 0; part < part_count; part++)
        LIST_PUSH(arena, tasks, (Task){index, part, part_count, tasks->count});
}

TaskList stage_tasks_for(Arena *arena, const Node *node, size_t thread_count)
{
    TaskList tasks = {0};
    const Node *bucketed = find_bucketed(node);
    uint64_t *weights = ARENA_ARRAY(arena, uint64_t, node->task_count), total = 0;
    for (size_t index = 0; index < node->task_count; index++)
        total += weights[index] = bucketed ? node_weight(bucketed, index) : 1;

    double threads = (double)thread_count;
    bool must_be_whole = !node->parent && node->execution->plan.gives_buckets;
    bool may_cut = bucketed && !must_be_whole && works_in_parts(node->plan);
    for (int heavy = 1; heavy >= 0; heavy--) {
        for (size_t index = 0; index < node->task_count; index++) {
            if (!weights[index] || heavy != (weights[index] > 2 * total / node->task_count))
                continue;
            size_t part_count = (size_t)((double)weights[index] / (double)total * threads + 0.75);
            part_count = MIN(part_count, weights[index] / MIN_PART_BYTES);
            add_task(arena, &tasks, index, may_cut ? MAX(part_count, 1) : 1);
        }
    }
    return tasks;
}

TaskList stage_tasks(Arena *arena, const Node *node)
{
    if (node->assigned.count)
        return node->assigned;
    return stage_tasks_for(arena, node, (size_t)node->execution->ctx.settings.threads);
}

typedef struct StageRun {
    Node *node;
    TaskList tasks;
    TaskSink sink;
    void *state;
} StageRun;

static Status run_task(void *state, size_t number, size_t worker, Error *err)
{
    const StageRun *run = state;
    Task task = run->tasks.items[number];
    task.worker = worker;
    OWNED(Stream) rows = NULL;
    TRY(node_open(run->node, &task, &rows, err));
    return run->sink(run->state, &task, rows, err);
}

Status stage_run(Node *node, TaskSink sink, void *state, Error *err)
{
    SCOPED(Arena) arena = {0};
    StageRun run = {node, stage_tasks(&arena, node), sink, state};
    TRY(parallel_for(&node->execution->ctx, run.tasks.count, run_task, &run, err));
    node_release(node);
    return STATUS_OK;
}
