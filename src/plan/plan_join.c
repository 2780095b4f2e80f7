/* Plans a join. The smaller side builds. In order of preference:
 *
 *   1. both sides are bucketed alike on join keys: pair the buckets, and move nothing;
 *   2. one side is small: broadcast it;
 *   3. one side is bucketed on join keys: move the other to its buckets;
 *   4. move both. */
#include "plan/placement.h"
#include "plan/planner.h"

/* Merging this many files a bucket costs about what hashing the bucket would. */
#define CHEAP_RUN_COUNT 8
#define MAX_RUN_COUNT 256
#define LARGE_BUCKET_BYTES (32.0 * MIB)

typedef struct Side {
    Plan *plan;
    ColumnList keys;
    IndexList bucket_keys; /* places in `keys` */
    bool is_bucketed, is_moved;
} Side;

static Side make_side(Arena *arena, const LogicalJoin *join, Plan *plan, bool is_left)
{
    Side side = {plan};
    for (size_t i = 0; i < join->keys.count; i++)
        LIST_PUSH(arena, &side.keys,
                  (is_left ? join->keys.items[i].left : join->keys.items[i].right)->column);
    side.is_bucketed = placement_groups_by(arena, &plan->offer, &side.keys, &side.bucket_keys);
    return side;
}

/* Whether each of `b`'s keys is joined to the key of `a` in the same place. */
static bool keys_correspond(const KeyList *a_keys, const Side *a, const KeyList *b_keys,
                            const Side *b)
{
    for (size_t key = 0; key < a_keys->count; key++) {
        bool joined = false;
        for (size_t i = 0; i < a->keys.count; i++)
            joined |= equals_has(&a_keys->items[key], a->keys.items[i].id) &&
                      equals_has(&b_keys->items[key], b->keys.items[i].id);
        if (!joined)
            return false;
    }
    return true;
}

static bool buckets_pair_up(const Side *a, const Side *b)
{
    const Placement *x = &a->plan->offer, *y = &b->plan->offer;
    return a->is_bucketed && b->is_bucketed && x->keys.count == y->keys.count &&
           MAX(x->bucket_count, y->bucket_count) % MIN(x->bucket_count, y->bucket_count) == 0 &&
           keys_correspond(&x->keys, a, &y->keys, b);
}

/* Whether both sides come in the order of the join keys, at a price worth paying. */
static bool can_merge(Arena *arena, const Side *sides, uint32_t bucket_count, IndexList *sequence)
{
    const Side *probe = &sides[PROBE], *build = &sides[BUILD];
    if (!placement_runs_by(arena, &probe->plan->offer, &probe->keys, sequence) ||
        build->plan->offer.order.count < sequence->count)
        return false;
    for (size_t i = 0; i < sequence->count; i++)
        if (!equals_has(&build->plan->offer.order.items[i],
                        build->keys.items[sequence->items[i]].id))
            return false;
    size_t run_count = 0;
    for (int side = PROBE; side <= BUILD; side++) {
        const Placement *offer = &sides[side].plan->offer;
        run_count = MAX(run_count, offer->run_count * (offer->bucket_count / bucket_count));
    }
    bool is_large = plan_estimated_bytes(build->plan) / bucket_count > LARGE_BUCKET_BYTES;
    return run_count <= (is_large ? MAX_RUN_COUNT : CHEAP_RUN_COUNT);
}

static void move_side(Planner *planner, Side *side, const IndexList *keys, uint32_t count,
                      uint32_t partner_count)
{
    side->plan = plan_exchange(planner, side->plan, EXCHANGE_HASH,
                               columns_pick(planner->arena, &side->keys, keys), count);
    side->is_moved = true;
    plan_explain_exchange(planner, side->plan, partner_count);
}

/* Moves what has to move for each task to hold one bucket of both sides, and returns how many. */
static uint32_t align_sides(Planner *planner, Side *sides, const IndexList *all_keys)
{
    Side *probe = &sides[PROBE], *build = &sides[BUILD];
    if (buckets_pair_up(probe, build))
        return MIN(probe->plan->offer.bucket_count, build->plan->offer.bucket_count);
    if (probe->is_bucketed || build->is_bucketed) {
        const Side *staying = probe->is_bucketed ? probe : build;
        uint32_t count = staying->plan->offer.bucket_count;
        move_side(planner, staying == probe ? build : probe, &staying->bucket_keys, count, count);
        return count;
    }
    uint32_t count = plan_partition_count(build->plan->estimated_rows);
    move_side(planner, probe, all_keys, count, 0);
    move_side(planner, build, all_keys, count, 0);
    return count;
}

/* Why `side` could not meet `other` without moving. */
static ExchangePlan explain_side(Planner *planner, const Side *side, const Side *other)
{
    ColumnList keys = other->is_bucketed
                          ? columns_pick(planner->arena, &side->keys, &other->bucket_keys)
                          : side->keys;
    ExchangePlan words = {EXCHANGE_BROADCAST};
    plan_explain_move(planner, side->plan, &keys,
                      other->is_bucketed ? other->plan->offer.bucket_count : 0, &words);
    return words;
}

static void broadcast(Planner *planner, Side *build, const Side *probe)
{
    bool probe_lacks_buckets = !probe->is_bucketed && probe->keys.count;
    ExchangePlan words = build->is_bucketed && probe_lacks_buckets
                             ? explain_side(planner, probe, build)
                             : explain_side(planner, build, probe);
    if (!build->is_bucketed && probe_lacks_buckets) {
        const char *second = explain_side(planner, probe, build).remedy;
        if (strcmp(words.remedy, second) != 0)
            words.remedy = arena_printf(planner->arena, "%s; %s", words.remedy, second);
    }
    build->plan = plan_exchange(planner, build->plan, EXCHANGE_BROADCAST, (ColumnList){0}, 0);
    build->plan->exchange = words;
}

/* What holds of the join's rows, given what its two inputs offer. */
static Placement join_offer(Arena *arena, const Plan *plan)
{
    const JoinPlan *join = &plan->join;
    if (join->kind == JOIN_FULL)
        return (Placement){0};
    if (join->kind == JOIN_INNER)
        return placement_equate(arena, &plan->inputs.items[PROBE]->offer, &join->keys[PROBE],
                                &join->keys[BUILD]);
    Placement offer = plan->inputs.items[join->build_is_left ? BUILD : PROBE]->offer;
    if (join->build_is_left)
        offer.order = (KeyList){0};
    return offer;
}

/* Puts the build side in sides[BUILD], and says whether it is to be broadcast. */
static bool choose_build_side(const Planner *planner, const LogicalJoin *logical, JoinPlan *join,
                              Side *sides)
{
    double left_bytes = plan_estimated_bytes(sides[0].plan);
    double right_bytes = plan_estimated_bytes(sides[1].plan);
    bool has_keys = logical->keys.count != 0;
    bool must_broadcast = logical->null_aware || (!has_keys && join->kind != JOIN_FULL);
    bool left_may_build =
        join->kind != JOIN_SINGLE && (!must_broadcast || join->kind == JOIN_INNER);
    join->build_is_left =
        left_may_build && sides[0].plan->estimated_rows < sides[1].plan->estimated_rows;
    if (join->build_is_left) {
        Side left = sides[0];
        sides[PROBE] = sides[1];
        sides[BUILD] = left;
    }
    if (must_broadcast)
        return true;
    double build_bytes = join->build_is_left ? left_bytes : right_bytes;
    return !join_tracks_build(join) && !buckets_pair_up(&sides[PROBE], &sides[BUILD]) &&
           build_bytes <= (double)planner->ctx->settings.broadcast_bytes;
}

Plan *plan_join(Planner *planner, const Logical *logical, Plan *left, Plan *right)
{
    Arena *arena = planner->arena;
    const LogicalJoin *given = &logical->join;
    bool mirrored = given->kind == JOIN_RIGHT;
    Side sides[2];
    sides[mirrored] = make_side(arena, given, left, true);
    sides[!mirrored] = make_side(arena, given, right, false);
    IndexList sequence = {0};
    for (size_t i = 0; i < given->keys.count; i++)
        LIST_PUSH(arena, &sequence, i);

    Plan *plan = plan_new(planner, PLAN_JOIN, NULL);
    JoinPlan *join = &plan->join;
    *join = (JoinPlan){.kind = mirrored ? JOIN_LEFT : given->kind, .method = JOIN_BY_HASH};
    bool broadcasts = choose_build_side(planner, given, join, sides);
    uint32_t bucket_count = 0;
    if ((left->single_task && right->single_task) || (!broadcasts && !sequence.count)) {
        sides[PROBE].plan = plan_gather(planner, sides[PROBE].plan);
        sides[BUILD].plan = plan_gather(planner, sides[BUILD].plan);
    } else if (broadcasts) {
        join->method = JOIN_BY_BROADCAST;
        broadcast(planner, &sides[BUILD], &sides[PROBE]);
    } else {
        bucket_count = align_sides(planner, sides, &sequence);
        IndexList merge_sequence;
        if (can_merge(arena, sides, bucket_count, &merge_sequence)) {
            join->method = JOIN_BY_MERGE;
            sequence = merge_sequence;
        }
    }

    bool has_null_safe_key = false;
    for (size_t i = 0; i < sequence.count; i++) {
        LIST_PUSH(arena, &join->null_safe, given->keys.items[sequence.items[i]].null_safe);
        has_null_safe_key |= join->null_safe.items[i];
    }
    for (int side = PROBE; side <= BUILD; side++) {
        LIST_PUSH(arena, &plan->inputs, sides[side].plan);
        join->keys[side] = columns_pick(arena, &sides[side].keys, &sequence);
        if (sides[side].is_moved && !has_null_safe_key && !join_keeps_unmatched(join, side))
            sides[side].plan->exchange.drops_null_keys = true;
        if (join->method == JOIN_BY_MERGE)
            placement_take_order(sides[side].plan, sequence.count);
    }
    plan->single_task = sides[PROBE].plan->single_task;
    plan->offer = join_offer(arena, plan);
    if (bucket_count) {
        placement_take_buckets(plan, bucket_count);
        plan->offer.bucket_count = plan->offer.bucket_count ? bucket_count : 0;
    }
    plan_key_filters(planner, plan);
    return plan;
}
