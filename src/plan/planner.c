/* Turns a logical plan into a physical one, from the leaves up. Joins, aggregates and scans have
 * files of their own. */
#include "plan/planner.h"

#include "plan/layout_check.h"
#include "plan/placement.h"
#include "plan/pruning.h"

#define ROWS_PER_PARTITION 32768
#define MIN_PARTITIONS 64
#define MAX_PARTITIONS 1024
#define MAX_TOP_ROWS 100000
#define MAX_WRITING_RUNS 64
#define MAX_SPLIT 8 /* files that one task writes side by side */

Plan *plan_new(Planner *planner, PlanKind kind, Plan *input)
{
    Plan *plan = ARENA_NEW(planner->arena, Plan, kind, planner->node_count++);
    if (input) {
        LIST_PUSH(planner->arena, &plan->inputs, input);
        plan->output = input->output;
        plan->estimated_rows = input->estimated_rows;
        plan->offer = input->offer;
        plan->single_task = input->single_task;
    }
    return plan;
}

Plan *plan_gather(Planner *planner, Plan *input)
{
    if (input->single_task)
        return input;
    Plan *plan = plan_new(planner, PLAN_GATHER, input);
    plan->offer = (Placement){0};
    plan->single_task = true;
    return plan;
}

Plan *plan_exchange(Planner *planner, Plan *input, ExchangeKind kind, ColumnList keys,
                    uint32_t partition_count)
{
    Plan *plan = plan_new(planner, PLAN_EXCHANGE, input);
    plan->exchange.kind = kind;
    plan->keys = keys;
    plan->single_task = false;
    plan->offer = (Placement){0};
    if (partition_count)
        plan->offer = (Placement){keys_of_columns(planner->arena, &keys), partition_count};
    return plan;
}

uint32_t plan_partition_count(double row_count)
{
    uint32_t count = MIN_PARTITIONS;
    while (count < MAX_PARTITIONS && (double)count * ROWS_PER_PARTITION < row_count)
        count *= 2;
    return count;
}

ColumnList columns_of(Arena *arena, const ExprList *exprs)
{
    ColumnList columns = {0};
    for (size_t i = 0; i < exprs->count; i++)
        LIST_PUSH(arena, &columns, exprs->items[i]->column);
    return columns;
}

Placement offer_through(Arena *arena, const Plan *input, const ExprList *exprs,
                        const ColumnList *output)
{
    ColumnId *from = ARENA_ARRAY(arena, ColumnId, output->count);
    for (size_t i = 0; i < exprs->count; i++)
        from[i] = exprs->items[i]->kind == EXPR_COLUMN ? exprs->items[i]->column.id : 0;
    return placement_rename(arena, &input->offer, from, output);
}

bool group_in_place(Planner *planner, Plan *input, const ColumnList *keys)
{
    if (input->single_task)
        return true;
    if (!placement_groups_by(planner->arena, &input->offer, keys, NULL))
        return false;
    placement_take_buckets(input, input->offer.bucket_count);
    return true;
}

/* A SORT or TOP within each task, by `leading` ascending and then by `keys`. */
static Plan *plan_order(Planner *planner, PlanKind kind, Plan *input, const ColumnList *leading,
                        const SortKeyList *keys)
{
    Arena *arena = planner->arena;
    Plan *plan = plan_new(planner, kind, input);
    SortOrder *orders = ARENA_ARRAY(arena, SortOrder, leading->count + keys->count);
    plan->orders = orders;
    plan->keys = (ColumnList){leading->items, leading->count};
    for (size_t i = 0; i < keys->count; i++) {
        orders[plan->keys.count] = keys->items[i].order;
        LIST_PUSH(arena, &plan->keys, keys->items[i].expr->column);
    }
    ColumnList ascending = {plan->keys.items, 0};
    while (kind == PLAN_SORT && ascending.count < plan->keys.count &&
           !orders[ascending.count].descending && !orders[ascending.count].nulls_last)
        ascending.count++;
    plan->offer.order = keys_of_columns(arena, &ascending);
    plan->offer.run_count = 1;
    return plan;
}

/* `remedy` is what would spare the rows a move. */
static Plan *plan_sort(Planner *planner, Plan *input, const SortKeyList *keys, const char *remedy)
{
    bool spreads = !input->single_task && input->estimated_rows > FEW_ROWS;
    input = spreads ? plan_exchange(planner, input, EXCHANGE_RANGE, (ColumnList){0}, 0)
                    : plan_gather(planner, input);
    Plan *plan = plan_order(planner, PLAN_SORT, input, &(ColumnList){0}, keys);
    if (spreads) {
        input->keys = plan->keys;
        input->orders = plan->orders;
        input->exchange.reason = "ORDER BY puts the rows of all tasks in one order";
        input->exchange.remedy = remedy;
    }
    return plan;
}

/* Whether `input` already has the order that `sort` would give it. */
static bool already_sorted(const Plan *input, const Plan *sort, size_t max_runs)
{
    const KeyList *have = &input->offer.order;
    if (have->count < sort->keys.count || sort->offer.order.count < sort->keys.count ||
        input->offer.run_count > max_runs)
        return false;
    for (size_t i = 0; i < sort->keys.count; i++)
        if (!equals_has(&have->items[i], sort->keys.items[i].id))
            return false;
    return true;
}

/* `input` with each task in order, by merging up to `max_runs` files or else by sorting. */
static Plan *put_in_order(Planner *planner, Plan *input, const ColumnList *leading,
                          const SortKeyList *keys, size_t max_runs)
{
    Plan *sort = plan_order(planner, PLAN_SORT, input, leading, keys);
    if (!already_sorted(input, sort, sort->keys.count ? max_runs : SIZE_MAX))
        return sort;
    if (sort->keys.count)
        placement_take_order(input, sort->keys.count);
    return input;
}

static Plan *plan_window(Planner *planner, const Logical *logical, Plan *input)
{
    ColumnList keys = columns_of(planner->arena, &logical->window.partition_by);
    const SortKeyList *order = &logical->window.order_by;
    bool sorts_apart = !keys.count && order->count && !input->single_task;
    if (sorts_apart)
        input = plan_sort(planner, input, order, "give the window a PARTITION BY");
    if (!keys.count) {
        input = plan_gather(planner, input);
    } else if (!group_in_place(planner, input, &keys)) {
        input = plan_exchange(planner, input, EXCHANGE_HASH, keys,
                              plan_partition_count(input->estimated_rows));
        plan_explain_exchange(planner, input, 0);
    }
    if (!sorts_apart)
        input = put_in_order(planner, input, &keys, order, MAX_GROUPING_RUNS);
    Plan *plan = plan_new(planner, PLAN_WINDOW, input);
    plan->keys = keys;
    return plan;
}

static Plan *plan_node(Planner *planner, const Logical *logical);

/* Under a LIMIT any distinct rows will do, so each task needs to find only as many. */
static void limit_distinct(Plan *plan, int64_t needed)
{
    if (plan->kind != PLAN_AGGREGATE || plan->logical->aggregate.calls.count || needed <= 0)
        return;
    if (plan->aggregate.step == AGGREGATE_FINAL)
        plan = plan->inputs.items[0]->inputs.items[0];
    plan->aggregate.enough_groups = (uint64_t)needed;
}

static Plan *plan_limit(Planner *planner, const Logical *logical)
{
    const Logical *below = logical->inputs.items[0];
    int64_t limit = logical->limit.count, offset = logical->limit.offset, needed;
    if (limit < 0 || __builtin_add_overflow(limit, offset, &needed))
        needed = -1;
    bool is_top = below->kind == LOGICAL_SORT && needed >= 0 && needed <= MAX_TOP_ROWS;
    Plan *plan = plan_node(planner, is_top ? below->inputs.items[0] : below);
    if (!is_top)
        limit_distinct(plan, needed);
    /* Each task keeps what might be needed, and then one task picks from those. */
    for (bool last = false; !last;) {
        last = plan->single_task;
        plan = is_top ? plan_order(planner, PLAN_TOP, plan, &(ColumnList){0}, &below->sort_keys)
                      : plan_new(planner, PLAN_LIMIT, plan);
        plan->limit = last ? limit : needed;
        plan->offset = last ? offset : 0;
        plan = plan_gather(planner, plan);
    }
    return plan;
}

/* Like tables stay bucketed when their keys land in the same columns and their counts divide. */
static Placement union_offer(Arena *arena, const Plan *plan, const ColumnList *output)
{
    Placement shared = {0};
    for (size_t i = 0; i < plan->inputs.count; i++) {
        const Plan *input = plan->inputs.items[i];
        ColumnId *from = ARENA_ARRAY(arena, ColumnId, output->count);
        for (size_t column = 0; column < output->count; column++)
            from[column] = input->output.items[column].id;
        Placement offer = placement_rename(arena, &input->offer, from, output);
        shared = i ? shared : (Placement){offer.keys, offer.bucket_count};
        uint32_t fewer = MIN(shared.bucket_count, offer.bucket_count);
        if (!fewer || offer.keys.count != shared.keys.count ||
            MAX(shared.bucket_count, offer.bucket_count) % fewer)
            return (Placement){0};
        shared.bucket_count = fewer;
        for (size_t key = 0; key < shared.keys.count; key++) {
            Equals *equals = &shared.keys.items[key], both = {0};
            for (size_t j = 0; j < equals->count; j++)
                if (equals_has(&offer.keys.items[key], equals->items[j]))
                    LIST_PUSH(arena, &both, equals->items[j]);
            if (!both.count)
                return (Placement){0};
            *equals = both;
        }
    }
    return shared;
}

static Plan *plan_union(Planner *planner, const Logical *logical)
{
    Plan *plan = plan_new(planner, PLAN_UNION, NULL);
    for (size_t i = 0; i < logical->inputs.count; i++)
        LIST_PUSH(planner->arena, &plan->inputs, plan_node(planner, logical->inputs.items[i]));
    plan->offer = union_offer(planner->arena, plan, &logical->output);
    return plan;
}

/* A column that every row of the expansion passes on alike keeps its placement. */
static Plan *plan_expand(Planner *planner, const Logical *logical, Plan *input)
{
    Plan *plan = plan_new(planner, PLAN_EXPAND, input);
    ColumnId *from = ARENA_ARRAY(planner->arena, ColumnId, logical->output.count);
    for (size_t column = 0; column < logical->output.count; column++) {
        for (size_t row = 0; row < logical->rows.count; row++) {
            const Expr *expr = logical->rows.items[row].items[column];
            ColumnId id = expr->kind == EXPR_COLUMN ? expr->column.id : 0;
            from[column] = !row || from[column] == id ? id : 0;
        }
    }
    plan->offer = placement_rename(planner->arena, &input->offer, from, &logical->output);
    plan->offer.order = (KeyList){0};
    return plan;
}

static Plan *plan_over_input(Planner *planner, const Logical *logical, Plan *input)
{
    switch (logical->kind) {
    case LOGICAL_FILTER: return plan_new(planner, PLAN_FILTER, input);
    case LOGICAL_EXPLODE: return plan_new(planner, PLAN_EXPLODE, input);
    case LOGICAL_EXPAND: return plan_expand(planner, logical, input);
    case LOGICAL_AGGREGATE: return plan_aggregate(planner, logical, input);
    case LOGICAL_WINDOW: return plan_window(planner, logical, input);
    case LOGICAL_SORT:
        return plan_sort(planner, input, &logical->sort_keys, "add a LIMIT, or leave out ORDER BY");
    case LOGICAL_JOIN:
        return plan_join(planner, logical, input, plan_node(planner, logical->inputs.items[1]));
    default: {
        assert(logical->kind == LOGICAL_PROJECT);
        Plan *plan = plan_new(planner, PLAN_PROJECT, input);
        plan->offer = offer_through(planner->arena, input, &logical->projections, &logical->output);
        return plan;
    }
    }
}

static Plan *plan_node(Planner *planner, const Logical *logical)
{
    Plan *plan;
    switch (logical->kind) {
    case LOGICAL_SCAN: plan = plan_scan(planner, logical); break;
    case LOGICAL_LIMIT: plan = plan_limit(planner, logical); break;
    case LOGICAL_UNION: plan = plan_union(planner, logical); break;
    case LOGICAL_VALUES:
    case LOGICAL_RANGE:
        plan = plan_new(planner, logical->kind == LOGICAL_RANGE ? PLAN_RANGE : PLAN_VALUES, NULL);
        plan->single_task = logical->kind == LOGICAL_VALUES;
        break;
    default: plan = plan_over_input(planner, logical, plan_node(planner, logical->inputs.items[0]));
    }
    plan->logical = logical;
    plan->output = logical->output;
    plan->estimated_rows = logical->estimated_rows;
    plan->offer = placement_rename(planner->arena, &plan->offer, NULL, &plan->output);
    return plan;
}

const LayoutVerdict *planner_verdict(const Planner *planner, const LogicalScan *scan)
{
    for (size_t i = 0; i < planner->verdicts.count; i++)
        if (planner->verdicts.items[i].scan == scan)
            return &planner->verdicts.items[i];
    return NULL;
}

/* Whether rows would go missing if the scan's files were not in the buckets that they claim. */
static bool relies_on_buckets(const Plan *plan)
{
    const IndexList *keys = &plan->logical->scan.table->description.layout.bucket_by;
    for (size_t i = 0; keys->count == 1 && i < plan->scan.key_filters.count; i++)
        if (plan->scan.key_filters.items[i].column == keys->items[0])
            return true;
    return plan->bucket_count || plan->scan.selected_buckets;
}

static Status settle_scan(Planner *planner, Plan *plan, bool *sound, Error *err)
{
    const LogicalScan *scan = &plan->logical->scan;
    if (plan->scan.unbucketed_reason)
        return STATUS_OK;
    TRY(predicate_buckets(planner->arena, plan->scan.predicate, &scan->table->description,
                          &plan->scan.selected_buckets, err));
    if (planner->ctx->settings.trust_layout || !relies_on_buckets(plan) ||
        planner_verdict(planner, scan))
        return STATUS_OK;
    LayoutVerdict verdict;
    TRY(layout_check(planner->ctx, planner->arena, scan, &verdict, err));
    LIST_PUSH(planner->arena, &planner->verdicts, verdict);
    const char *fault = verdict.unbucketed_reason;
    if (!fault && plan->order_count)
        fault = verdict.unsorted_reason;
    if (fault) {
        context_note(planner->ctx, "%s; the query does without that layout, and is slower", fault);
        *sound = false;
    }
    return STATUS_OK;
}

/* Prunes each scan's buckets, and clears `*sound` if the plan rests on a false claim. */
static Status settle_scans(Planner *planner, Plan *plan, bool *sound, Error *err)
{
    for (size_t i = 0; i < plan->inputs.count; i++)
        TRY(settle_scans(planner, plan->inputs.items[i], sound, err));
    return plan->kind == PLAN_SCAN ? settle_scan(planner, plan, sound, err) : STATUS_OK;
}

/* Rows that are bucketed on a table's keys, in a count that divides its count or the reverse, need
 * no shuffle to be written to it. NULL if `root` is not like that. */
static Plan *plan_into_buckets(Planner *planner, Plan *root, const Layout *layout)
{
    const Placement *offer = &root->offer;
    uint32_t task_count = layout ? MIN(offer->bucket_count, layout->bucket_count) : 0;
    if (!task_count || layout->partition_count || offer->keys.count != layout->bucket_by.count ||
        MAX(offer->bucket_count, layout->bucket_count) % task_count ||
        layout->bucket_count / task_count > MAX_SPLIT)
        return NULL;
    for (size_t i = 0; i < offer->keys.count; i++)
        if (!equals_has(&offer->keys.items[i], root->output.items[layout->bucket_by.items[i]].id))
            return NULL;
    ColumnList order = columns_pick(planner->arena, &root->output, &layout->sort_by);
    root = put_in_order(planner, root, &order, &(SortKeyList){0},
                        MAX_WRITING_RUNS / (offer->bucket_count / task_count));
    placement_take_buckets(root, task_count);
    return root;
}

Status plan_build(Query *query, const Layout *layout, PhysicalPlan *out, Error *err)
{
    Planner planner = {query, query->maker.arena, query->maker.ctx};
    for (bool sound = false; !sound;) {
        planner.node_count = planner.key_filter_count = 0;
        Plan *root = plan_node(&planner, query->root);
        /* New files vouch for their layout, so they may not rest on an unchecked one. */
        Plan *bucketed =
            planner.ctx->settings.trust_layout ? NULL : plan_into_buckets(&planner, root, layout);
        root = bucketed ? bucketed : root;
        sound = true;
        TRY(settle_scans(&planner, root, &sound, err));
        plan_reuse(&planner, root);
        *out = (PhysicalPlan){root, planner.node_count, planner.key_filter_count, bucketed != NULL};
    }
    return STATUS_OK;
}
