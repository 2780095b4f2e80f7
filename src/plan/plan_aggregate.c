/* Aggregates: in place where the rows of a group are together, and otherwise as partial states that
 * are exchanged. */
#include "plan/placement.h"
#include "plan/planner.h"
#include "sql/logical_build.h"

/* With fewer, a pass that may fold nothing costs too much beside what it can save. */
#define MIN_SETS_TO_COLLECT 4

static Plan *plan_states(Planner *planner, const Logical *logical, Plan *input,
                         const ColumnList *keys, AggregateStep step)
{
    Plan *plan = plan_new(planner, PLAN_AGGREGATE, input);
    plan->logical = logical;
    plan->aggregate.step = step;
    plan->keys = *keys;
    plan->offer = (Placement){0};
    plan->estimated_rows = logical->estimated_rows;
    plan->output = (ColumnList){logical->output.items, keys->count};
    for (size_t i = 0; i < logical->aggregate.calls.count; i++) {
        const AggregateCall *call = &logical->aggregate.calls.items[i];
        LIST_PUSH(planner->arena, &plan->output,
                  query_new_column(planner->query, call->name, call->state_type));
    }
    return plan;
}

static Plan *collect_states(Planner *planner, Plan *states, ExchangeKind kind, double input_rows)
{
    ColumnList keys = {states->output.items, states->keys.count};
    Plan *plan = plan_exchange(planner, states, kind, keys, plan_partition_count(input_rows / 4));
    plan_explain_exchange(planner, plan, 0);
    return plan;
}

/* ---- ROLLUP, CUBE and GROUPING SETS ---- */

/* Maps each column that all copies of a row have alike to the input column that it is. */
static ColumnMap shared_columns(Arena *arena, const Logical *expand)
{
    ColumnMap shared = {0};
    for (size_t column = 0; column < expand->output.count; column++) {
        const Expr *first = expand->rows.items[0].items[column];
        bool is_shared = first->kind == EXPR_COLUMN;
        for (size_t row = 1; is_shared && row < expand->rows.count; row++)
            is_shared = expr_equal(expand->rows.items[row].items[column], first);
        if (is_shared)
            column_map_set(arena, &shared, expand->output.items[column].id, first);
    }
    return shared;
}

/* The same calls over the input of `expand`, grouped by all that its keys are made of. NULL if the
 * calls tell the copies of a row apart. */
static Logical *finest_grouping(Query *query, const Logical *logical, const Logical *expand,
                                const ColumnList *keys)
{
    Arena *arena = query->maker.arena;
    Logical *finest = logical_new(query, LOGICAL_AGGREGATE, logical_input(expand));
    finest->estimated_rows = logical->estimated_rows;
    finest->aggregate.calls = logical->aggregate.calls;
    ColumnMap shared = shared_columns(arena, expand);
    logical_substitute(arena, finest, &shared);
    if (logical_free_columns(arena, finest).count || !logical_is_deterministic(arena, finest))
        return NULL;

    ColumnList read = {0};
    for (size_t key = 0; key < keys->count; key++) {
        ptrdiff_t column = columns_find(&expand->output, keys->items[key].id);
        for (size_t row = 0; row < expand->rows.count; row++)
            expr_collect_columns(arena, expand->rows.items[row].items[column], &read);
    }
    finest->aggregate.keys = columns_as_exprs(arena, &read);
    finest->output = read;
    return read.count ? finest : NULL;
}

/* Each state goes to every set, in place of each row. */
static Plan *expand_states(Planner *planner, const Logical *expand, const ColumnList *keys,
                           Plan *states)
{
    Arena *arena = planner->arena;
    Logical *copies = logical_new(planner->query, LOGICAL_EXPAND, NULL);
    ColumnList passed = {states->output.items + states->keys.count,
                         states->output.count - states->keys.count};
    columns_append(arena, &copies->output, keys);
    columns_append(arena, &copies->output, &passed);
    for (size_t row = 0; row < expand->rows.count; row++) {
        ExprList exprs = {0};
        for (size_t key = 0; key < keys->count; key++)
            LIST_PUSH(
                arena, &exprs,
                expand->rows.items[row].items[columns_find(&expand->output, keys->items[key].id)]);
        for (size_t i = 0; i < passed.count; i++)
            LIST_PUSH(arena, &exprs, expr_column(arena, passed.items[i]));
        LIST_PUSH(arena, &copies->rows, exprs);
    }
    Plan *plan = plan_new(planner, PLAN_EXPAND, states);
    plan->logical = copies;
    plan->output = copies->output;
    return plan;
}

static Plan *plan_partial(Planner *planner, const Logical *logical, Plan *input,
                          const ColumnList *keys)
{
    const Logical *finest = input->kind == PLAN_EXPAND
                                ? finest_grouping(planner->query, logical, input->logical, keys)
                                : NULL;
    if (!finest)
        return plan_states(planner, logical, input, keys, AGGREGATE_PARTIAL);
    Plan *states =
        plan_states(planner, finest, input->inputs.items[0], &finest->output, AGGREGATE_PARTIAL);
    /* Otherwise every task would copy its own state of a group to each set. */
    if (input->logical->rows.count >= MIN_SETS_TO_COLLECT && !states->single_task) {
        states = collect_states(planner, states, EXCHANGE_PARTIALS, input->estimated_rows);
        states = plan_states(planner, finest, states, &finest->output, AGGREGATE_MERGE);
    }
    return plan_states(planner, logical, expand_states(planner, input->logical, keys, states), keys,
                       AGGREGATE_MERGE);
}

/* ---- All aggregates ---- */

static Plan *plan_two_step_aggregate(Planner *planner, const Logical *logical, Plan *input,
                                     const ColumnList *keys)
{
    ColumnList output_keys = {logical->output.items, keys->count};
    Plan *states = plan_partial(planner, logical, input, keys);
    bool many = logical->estimated_rows > FEW_ROWS;
    ExchangeKind kind = many ? EXCHANGE_HASH : EXCHANGE_PARTIALS;
    states = keys->count ? collect_states(planner, states, kind, input->estimated_rows)
                         : plan_gather(planner, states);
    Plan *plan = plan_new(planner, PLAN_AGGREGATE, states);
    plan->aggregate.step = AGGREGATE_FINAL;
    plan->keys = output_keys;
    if (!many)
        plan->offer = (Placement){0};
    return plan;
}

Plan *plan_aggregate(Planner *planner, const Logical *logical, Plan *input)
{
    Arena *arena = planner->arena;
    ColumnList keys = columns_of(arena, &logical->aggregate.keys);
    if (!group_in_place(planner, input, &keys))
        return plan_two_step_aggregate(planner, logical, input, &keys);

    Plan *plan = plan_new(planner, PLAN_AGGREGATE, input);
    IndexList sequence;
    plan->keys = keys;
    plan->offer = offer_through(arena, input, &logical->aggregate.keys, &logical->output);
    plan->aggregate.streaming = keys.count && input->offer.run_count <= MAX_GROUPING_RUNS &&
                                placement_runs_by(arena, &input->offer, &keys, &sequence);
    if (plan->aggregate.streaming)
        placement_take_order(input, keys.count);
    else
        plan->offer.order = (KeyList){0};
    return plan;
}
