/* The life of an execution, and its memory.
 *
 * Of the memory limit, exchanges and broadcast tables may hold two fifths. What they leave of three
 * quarters is split evenly among the operators that hold rows, over all threads. The last quarter
 * covers batches on their way, file buffers, and what the allocator cannot reuse. */
#include "exec/execution.h"

#include "base/pages.h"
#include "exec/top_bound.h"
#include "plan/optimize.h"

#define PROCESS_BYTES (12 * MIB) /* code, stacks and bookkeeping */
#define MIN_THREAD_BYTES (24 * MIB)
#define MIN_TASK_BUDGET_BYTES (2 * MIB)

static size_t usable_bytes(const Execution *execution)
{
    size_t limit_bytes = (size_t)execution->ctx.settings.memory_limit_bytes;
    return limit_bytes - MIN(PROCESS_BYTES, limit_bytes / 2);
}

static Node *make_node(Execution *execution, const Plan *plan, Node *parent)
{
    Node *node = ARENA_NEW(&execution->arena, Node, plan, execution, parent,
                           ARENA_ARRAY(&execution->arena, Node *, plan->inputs.count),
                           &execution->figures[plan->id]);
    for (size_t i = 0; i < plan->inputs.count; i++)
        node->inputs[i] = make_node(execution, plan->inputs.items[i], node);
    top_bound_link(node);
    return node;
}

/* How many operators hold rows in a task that ends at `plan`. Also raises `*most`. */
static size_t count_hungry(const Plan *plan, size_t *most)
{
    size_t count = 0;
    for (size_t i = 0; i < plan->inputs.count; i++) {
        size_t below = count_hungry(plan->inputs.items[i], most);
        count = plan->kind == PLAN_UNION ? MAX(count, below) : count + below;
    }
    count += plan->kind == PLAN_SORT || plan->kind == PLAN_WINDOW ||
             (plan->kind == PLAN_JOIN && plan->join.method == JOIN_BY_HASH) ||
             (plan->kind == PLAN_AGGREGATE && !plan->aggregate.streaming);
    *most = MAX(*most, count);
    return plan->kind == PLAN_EXCHANGE ? 0 : count;
}

Status execution_open(Query *query, const Layout *layout, Execution **out, Error *err)
{
    PhysicalPlan plan;
    TRY(query_optimize(query, err));
    TRY(plan_build(query, layout, &plan, err));
    return execution_start(query->maker.ctx, &plan, layout != NULL, out, err);
}

Status execution_start(const Context *ctx, const PhysicalPlan *plan, bool feeds_table,
                       Execution **out, Error *err)
{
    Execution *execution;
    TRY(CREATE(execution, err));
    execution->ctx = *ctx;
    execution->plan = *plan;
    pthread_mutex_init(&execution->spill_lock, NULL);
    pages_add_allowance((int64_t)usable_bytes(execution));

    Settings *settings = &execution->ctx.settings;
    int64_t affordable = settings->memory_limit_bytes / (int64_t)MIN_THREAD_BYTES;
    settings->threads = MAX(1, MIN(settings->threads, affordable));
    size_t most = 1, at_root = count_hungry(plan->root, &most) + feeds_table;
    execution->hungry_count = MAX(most, at_root);

    /* The last is for nodes that a cluster adds. */
    execution->figures = ARENA_ARRAY(&execution->arena, PlanFigures, plan->node_count + 1);
    execution->reused = ARENA_ARRAY(&execution->arena, struct Exchange *, plan->node_count);
    execution->key_filters = ARENA_ARRAY(&execution->arena, KeyFilter *, plan->key_filter_count);
    execution->root = make_node(execution, plan->root, NULL);
    *out = execution;
    return STATUS_OK;
}

static void release_all(Node *node)
{
    node_release(node);
    for (size_t i = 0; i < node->plan->inputs.count; i++)
        release_all(node->inputs[i]);
}

void execution_close(Execution *execution)
{
    release_all(execution->root);
    arena_release(&execution->arena);
    for (size_t i = 0; i < MAX_SPILL_FILES; i++)
        temp_file_close(execution->spill_files[i]);
    pthread_mutex_destroy(&execution->spill_lock);
    pages_add_allowance(-(int64_t)usable_bytes(execution));
    memory_free(execution);
}

size_t execution_held_limit(const Execution *execution)
{
    return usable_bytes(execution) / 5 * 2;
}

size_t execution_task_budget(const Execution *execution)
{
    const Settings *settings = &execution->ctx.settings;
    size_t held = atomic_load(&execution->held_bytes);
    size_t total = usable_bytes(execution) / 4 * 3;
    size_t share = (total - MIN(held, total)) / (size_t)settings->threads / execution->hungry_count;
    return MAX(share, MIN_TASK_BUDGET_BYTES);
}

Status execution_spill_file(Execution *execution, size_t worker, TempFile **out, Error *err)
{
    TempFile **file = &execution->spill_files[worker % MAX_SPILL_FILES];
    pthread_mutex_lock(&execution->spill_lock);
    Status status = *file ? STATUS_OK : temp_file_open(&execution->ctx, file, err);
    *out = *file;
    pthread_mutex_unlock(&execution->spill_lock);
    return status;
}
