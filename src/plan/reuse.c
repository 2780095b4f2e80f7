/* A query that uses one grouped result twice, as WITH queries and views often do, groups once: both
 * uses read the partial states from one exchange. This comes last, so each use has had its own
 * filters pushed down, and is shared only if that left them the same. */
#include "plan/planner.h"
#include "sql/logical_same.h"

/* It bounds the number of comparisons. */
#define MAX_CANDIDATES 100

typedef LIST(Plan *) Plans;

static void mark_filters(const Plan *plan, uint8_t *made, uint8_t *used)
{
    for (size_t i = 0; plan->kind == PLAN_JOIN && i < plan->join.null_safe.count; i++)
        if (plan->join.key_filters[i] != NO_FILTER)
            made[plan->join.key_filters[i]] = 1;
    for (size_t i = 0; plan->kind == PLAN_SCAN && i < plan->scan.key_filters.count; i++)
        used[plan->scan.key_filters.items[i].filter] = 1;
    for (size_t i = 0; i < plan->inputs.count; i++)
        mark_filters(plan->inputs.items[i], made, used);
}

/* A join above may have it leave out rows that the other use needs. */
static bool is_filtered_from_above(const Planner *planner, const Plan *plan)
{
    SCOPED(Arena) arena = {0};
    uint8_t *made = arena_alloc(&arena, planner->key_filter_count);
    uint8_t *used = arena_alloc(&arena, planner->key_filter_count);
    mark_filters(plan, made, used);
    for (size_t filter = 0; filter < planner->key_filter_count; filter++)
        if (used[filter] && !made[filter])
            return true;
    return false;
}

static bool may_be_shared(const Planner *planner, const Plan *plan)
{
    if (plan->kind != PLAN_EXCHANGE)
        return false;
    const Plan *input = plan->inputs.items[0];
    return input->kind == PLAN_AGGREGATE && aggregate_is_partial(&input->aggregate) &&
           !input->aggregate.enough_groups && !is_filtered_from_above(planner, plan);
}

static bool can_stand_for(const Plan *first, const Plan *second)
{
    return first->bucket_count == second->bucket_count &&
           first->offer.bucket_count == second->offer.bucket_count &&
           logical_same(first->inputs.items[0]->logical, second->inputs.items[0]->logical);
}

static void find_repeats(Planner *planner, Plan *plan, Plans *seen)
{
    if (seen->count < MAX_CANDIDATES && may_be_shared(planner, plan)) {
        for (size_t i = 0; i < seen->count; i++) {
            Plan *first = seen->items[i];
            if (can_stand_for(first, plan)) {
                first->exchange.is_reused = plan->exchange.is_reused = true;
                first->exchange.original = plan->exchange.original = first->id;
                plan->inputs = first->inputs;
                return;
            }
        }
        LIST_PUSH(planner->arena, seen, plan);
    }
    for (size_t i = 0; i < plan->inputs.count; i++)
        find_repeats(planner, plan->inputs.items[i], seen);
}

void plan_reuse(Planner *planner, Plan *root)
{
    find_repeats(planner, root, &(Plans){0});
}
