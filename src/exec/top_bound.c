/* Rows that tie with the bound are left out only if nothing can tell them apart, so the result does
 * not depend on which task learns what first. */
#include "exec/top_bound.h"

#include "plan/pruning.h"
#include "vector/builder.h"
#include "vector/sort.h"

struct TopBound {
    size_t column;
    SortOrder order;
    bool is_extreme;
    TopBound *next; /* of the aggregate's next call */
    pthread_mutex_t lock;
    Vector *value;            /* one row; NULL until a task has enough rows */
    const Predicate *reaches; /* that value, once asked for */
    Arena arena;

    size_t wanted;
    pthread_mutex_t best_lock;
    Vector *best; /* the keys of all finished tasks, in order, as many as are wanted */
};

static void release_bound(void *state)
{
    TopBound *bound = state;
    vector_release(bound->value);
    vector_release(bound->best);
    pthread_mutex_destroy(&bound->best_lock);
    arena_release(&bound->arena);
    pthread_mutex_destroy(&bound->lock);
}

/* What rand() gives a row depends on how many came before it. */
static bool are_deterministic(const ExprList *exprs)
{
    for (size_t i = 0; i < exprs->count; i++)
        if (!expr_is_deterministic(exprs->items[i]))
            return false;
    return true;
}

/* Whether dropping a row of the first input drops only what came of that row. `*id` becomes the
 * column of that input. */
static bool passes_bound_down(const Plan *plan, ColumnId *id)
{
    const Logical *logical = plan->logical;
    switch (plan->kind) {
    case PLAN_PROJECT: {
        const Expr *key = logical->projections.items[columns_find(&plan->output, *id)];
        *id = key->kind == EXPR_COLUMN ? key->column.id : 0;
        return are_deterministic(&logical->projections);
    }
    case PLAN_FILTER: return expr_is_deterministic(logical->condition);
    case PLAN_JOIN:
        return !join_tracks_build(&plan->join) &&
               (!logical->join.condition || expr_is_deterministic(logical->join.condition));
    default: return false;
    }
}

/* The scan that a column of the node's input comes from, or NULL. `*id` becomes that scan's. */
static Node *find_scan(Node *node, ColumnId *id)
{
    node = node->inputs[0];
    while (columns_find(&node->plan->output, *id) >= 0 && passes_bound_down(node->plan, id))
        node = node->inputs[0];
    bool found = node->plan->kind == PLAN_SCAN && columns_find(&node->plan->output, *id) >= 0;
    return found ? node : NULL;
}

static TopBound *bound_new(Node *scan, ColumnId id, SortOrder order, size_t wanted)
{
    Arena *arena = &scan->execution->arena;
    size_t column = (size_t)columns_find(&scan->plan->logical->scan.columns, id);
    TopBound *bound = ARENA_NEW(arena, TopBound, column, order, .lock = PTHREAD_MUTEX_INITIALIZER,
                                .wanted = wanted, .best_lock = PTHREAD_MUTEX_INITIALIZER);
    arena_defer(arena, release_bound, bound);
    return bound;
}

static void link_top(Node *top)
{
    const Plan *plan = top->plan;
    if (!plan->keys.count || type_is_nested(plan->keys.items[0].type))
        return;
    ColumnId id = plan->keys.items[0].id;
    Node *scan = find_scan(top, &id);
    if (scan)
        top->bound = scan->bound =
            bound_new(scan, id, plan->orders[0], (size_t)(plan->limit + plan->offset));
}

static void link_extremes(Node *aggregate)
{
    const Logical *logical = aggregate->plan->logical;
    TopBound *first = NULL, **last = &first;
    Node *scan = NULL;
    for (size_t i = 0; i < logical->aggregate.calls.count; i++) {
        const AggregateCall *call = &logical->aggregate.calls.items[i];
        bool is_max = strcmp(call->name, "max") == 0;
        if ((!is_max && strcmp(call->name, "min") != 0) || call->filter ||
            call->args.items[0]->kind != EXPR_COLUMN || type_is_nested(call->type))
            return;
        ColumnId id = call->args.items[0]->column.id;
        scan = find_scan(aggregate, &id);
        if (!scan)
            return;
        *last = bound_new(scan, id, (SortOrder){is_max, .nulls_last = true}, 1);
        (*last)->is_extreme = true;
        last = &(*last)->next;
    }
    if (scan)
        aggregate->bound = scan->bound = first;
}

void top_bound_link(Node *node)
{
    const Plan *plan = node->plan;
    if (plan->kind == PLAN_TOP)
        link_top(node);
    if (plan->kind == PLAN_AGGREGATE && !plan->keys.count &&
        plan->aggregate.step == AGGREGATE_PARTIAL)
        link_extremes(node);
}

/* A reference, or NULL. */
static Vector *current_value(TopBound *bound)
{
    pthread_mutex_lock(&bound->lock);
    Vector *value = bound->value ? vector_retain(bound->value) : NULL;
    pthread_mutex_unlock(&bound->lock);
    return value;
}

Status top_bound_offer(TopBound *bound, const Vector *keys, Error *err)
{
    if (keys->length < bound->wanted)
        return STATUS_OK;
    OWNED(Vector) offered = NULL;
    uint32_t chosen = (uint32_t)bound->wanted - 1;
    TRY(vector_gather(keys, &chosen, 1, &offered, err));
    pthread_mutex_lock(&bound->lock);
    if (!bound->value || vector_select_up_to(offered, bound->value, 0, bound->order, &chosen)) {
        vector_release(bound->value);
        bound->value = TAKE(offered);
        bound->reaches = NULL;
    }
    pthread_mutex_unlock(&bound->lock);
    return STATUS_OK;
}

static Status merge_best(TopBound *bound, const Vector *keys, Error *err)
{
    SCOPED(VectorBuilder) builder = {keys->type, .stay_flat = true};
    OWNED(Vector) all = NULL;
    SCRATCH uint32_t *rows = NULL;
    if (bound->best)
        TRY(builder_append(&builder, bound->best, 0, bound->best->length, err));
    TRY(builder_append(&builder, keys, 0, keys->length, err));
    TRY(builder_finish(&builder, &all, err));
    TRY(RESERVE(rows, all->length, err));
    TRY(sort_rows(&all, &bound->order, 1, all->length, rows, err));
    vector_release(TAKE(bound->best));
    TRY(vector_gather(all, rows, MIN(all->length, bound->wanted), &bound->best, err));
    return top_bound_offer(bound, bound->best, err);
}

Status top_bound_finish_task(TopBound *bound, const Vector *keys, Error *err)
{
    pthread_mutex_lock(&bound->best_lock);
    Status status = keys->length ? merge_best(bound, keys, err) : STATUS_OK;
    pthread_mutex_unlock(&bound->best_lock);
    return status;
}

Status top_bound_offer_extremes(TopBound *bound, const Batch *results, Error *err)
{
    for (size_t call = 0; bound; call++, bound = bound->next)
        TRY(top_bound_offer(bound, results->columns[call], err));
    return STATUS_OK;
}

const TopBound *top_bound_next(const TopBound *bound)
{
    return bound->next;
}

bool top_bound_selects_rows(const TopBound *bound)
{
    return !bound->is_extreme;
}

size_t top_bound_column(const TopBound *bound)
{
    return bound->column;
}

SortOrder top_bound_order(const TopBound *bound)
{
    return bound->order;
}

bool top_bound_is_known(TopBound *bound)
{
    OWNED(Vector) value = current_value(bound);
    return value != NULL;
}

size_t top_bound_select(TopBound *bound, const Vector *keys, uint32_t *rows)
{
    OWNED(Vector) value = current_value(bound);
    return vector_select_up_to(keys, value, 0, bound->order, rows);
}

static const Predicate *predicate_of(TopBound *bound)
{
    Arena *arena = &bound->arena;
    const Type *type = bound->value->type;
    Value value = value_copy(arena, type, vector_value(bound->value, 0));
    /* The two zeros tie, and yet print apart. */
    bool must_beat = bound->is_extreme && !type_is_float(type);
    PredicateKind above = must_beat ? PREDICATE_GREATER : PREDICATE_GREATER_EQUAL;
    PredicateKind below = must_beat ? PREDICATE_LESS : PREDICATE_LESS_EQUAL;
    Predicate *reaches = ARENA_NEW(
        arena, Predicate, bound->order.descending ? above : below, .column = bound->column,
        .type = type, .values = arena_copy(arena, &value, sizeof value), .value_count = 1);
    if (bound->order.nulls_last)
        return reaches;
    Predicate *is_null =
        ARENA_NEW(arena, Predicate, PREDICATE_IS_NULL, .column = bound->column, .type = type);
    return ARENA_NEW(arena, Predicate, PREDICATE_OR, reaches, is_null);
}

/* What passes `required` and reaches this bound or a later one; NULL until all are known. */
static const Predicate *reaches_any(TopBound *bound, const Predicate *required, size_t field_count)
{
    const Predicate *later = bound->next ? reaches_any(bound->next, NULL, field_count) : NULL;
    if (bound->column >= field_count || (bound->next && !later))
        return NULL;
    pthread_mutex_lock(&bound->lock);
    if (!bound->reaches && bound->value && vector_is_valid(bound->value, 0))
        bound->reaches = predicate_of(bound);
    const Predicate *any = bound->reaches;
    if (any && later)
        any = ARENA_NEW(&bound->arena, Predicate, PREDICATE_OR, any, later);
    if (any)
        any = predicate_and(&bound->arena, required, any);
    pthread_mutex_unlock(&bound->lock);
    return any;
}

const Predicate *top_bound_narrow(TopBound *bound, const Predicate *predicate, size_t field_count)
{
    const Predicate *narrowed = reaches_any(bound, predicate, field_count);
    return narrowed ? narrowed : predicate;
}
