/* Aggregates whose result is one of their rows, of any type: first, last, min_by, max_by, and min
 * and max of what does not fit a word. The first argument is the value and the last is the key.
 *
 * A slot numbers a row in a pool. While a batch is read it may number one of that batch's winners
 * instead, so each group copies at most one row a batch. Beaten rows stay in the pool until they
 * outnumber the groups. */
#include "expr/aggregate_kernel.h"

#include "vector/builder.h"

/* In a slot: 0 for no row, a pool row plus 1, or this flag and a position among the winners. */
#define IS_WINNER ((uint64_t)1 << 63)

typedef struct Pool {
    VectorBuilder columns[2];
} Pool;

typedef struct Winners {
    uint32_t *rows, *groups;
    size_t count;
} Winners;

static ALWAYS_INLINE int compare_rows(const Vector *a, size_t a_row, const Vector *b, size_t b_row)
{
    switch (a->type->storage) {
    case STORAGE_I32: return (a->i32[a_row] > b->i32[b_row]) - (a->i32[a_row] < b->i32[b_row]);
    case STORAGE_I64: return (a->i64[a_row] > b->i64[b_row]) - (a->i64[a_row] < b->i64[b_row]);
    case STORAGE_I128: return (a->i128[a_row] > b->i128[b_row]) - (a->i128[a_row] < b->i128[b_row]);
    case STORAGE_BYTES: return text_compare(vector_text(a, a_row), vector_text(b, b_row));
    default: return vector_compare(a, a_row, b, b_row);
    }
}

/* Whether a later row takes the place of an earlier one. As in Spark, a tie goes to the later row
 * only in min_by and max_by. */
static ALWAYS_INLINE bool beats(int variant, bool wins_ties, const Vector *later, size_t later_row,
                                const Vector *earlier, size_t earlier_row)
{
    if (variant == PICK_FIRST || variant == PICK_LAST)
        return variant == PICK_LAST;
    int order = compare_rows(later, later_row, earlier, earlier_row);
    if (order == 0)
        return wins_ties;
    return (order > 0) == (variant == PICK_GREATEST);
}

static const Vector *pooled_keys(const Accumulator *accumulator)
{
    const Pool *pool = accumulator->kept;
    return pool->columns[accumulator->call.args.count - 1].vector;
}

static void find_winners(Accumulator *accumulator, const Vector *keys, const uint8_t *present,
                         const Groups *groups, Winners *winners)
{
    uint64_t *slots = accumulator_slot(accumulator, 0);
    const Vector *pooled = pooled_keys(accumulator);
    int variant = aggregate_variant(&accumulator->call);
    bool wins_ties = accumulator->call.args.count == 2;
    for (size_t row = 0; row < groups->row_count; row++) {
        if (present && !present[row])
            continue;
        size_t group = group_of(groups, row);
        uint64_t slot = slots[group];
        if (slot & IS_WINNER) {
            uint32_t *winner = &winners->rows[slot ^ IS_WINNER];
            if (beats(variant, wins_ties, keys, row, keys, *winner))
                *winner = (uint32_t)row;
        } else if (slot == 0 || beats(variant, wins_ties, keys, row, pooled, slot - 1)) {
            slots[group] = IS_WINNER | winners->count;
            winners->rows[winners->count] = (uint32_t)row;
            winners->groups[winners->count++] = (uint32_t)group;
        }
    }
}

static Status pool_append(const AggregateCall *call, Pool *pool, Vector *const *columns,
                          const uint32_t *rows, size_t count, Error *err)
{
    size_t column_count = MIN(call->args.count, COUNT_OF(pool->columns));
    for (size_t column = 0; column < column_count && count; column++) {
        pool->columns[column].type = call->args.items[column]->type;
        pool->columns[column].stay_flat = true; /* results must not share a growing dictionary */
        TRY(builder_append_rows(&pool->columns[column], columns[column], rows, count, err));
    }
    return STATUS_OK;
}

static void pool_release(Pool *pool)
{
    for (size_t column = 0; column < COUNT_OF(pool->columns); column++)
        if (pool->columns[column].type)
            builder_release(&pool->columns[column]);
}
DEFINE_SCOPED(Pool, pool_release)

static Status discard_beaten_rows(Accumulator *accumulator, Error *err)
{
    uint64_t *slots = accumulator_slot(accumulator, 0);
    SCRATCH uint32_t *rows = NULL;
    size_t count = 0;
    TRY(RESERVE(rows, accumulator->group_count, err));
    for (size_t group = 0; group < accumulator->group_count; group++) {
        if (slots[group]) {
            rows[count++] = (uint32_t)(slots[group] - 1);
            slots[group] = count;
        }
    }
    Pool *pool = accumulator->kept;
    SCOPED(Pool) old = *pool;
    *pool = (Pool){0};
    Vector *columns[] = {old.columns[0].vector, old.columns[1].vector};
    return pool_append(&accumulator->call, pool, columns, rows, count, err);
}

/* `present` may be NULL, or rules rows out. */
static Status offer_rows(Accumulator *accumulator, Vector *const *columns, const uint8_t *present,
                         const Groups *groups, Error *err)
{
    Pool *pool = accumulator->kept;
    if (builder_length(&pool->columns[0]) > 2 * accumulator->group_count + 16)
        TRY(discard_beaten_rows(accumulator, err));

    SCRATCH uint32_t *space = NULL;
    TRY(RESERVE(space, 2 * groups->row_count, err));
    Winners winners = {space, space + groups->row_count};
    find_winners(accumulator, columns[accumulator->call.args.count - 1], present, groups, &winners);
    uint64_t *slots = accumulator_slot(accumulator, 0);
    size_t pooled_count = builder_length(&pool->columns[0]);
    for (size_t index = 0; index < winners.count; index++)
        slots[winners.groups[index]] = pooled_count + index + 1;
    return pool_append(&accumulator->call, pool, columns, winners.rows, winners.count, err);
}

static Status update_pick(Accumulator *accumulator, Vector *const *args, const Groups *groups,
                          Error *err)
{
    const AggregateCall *call = &accumulator->call;
    bool ignores_nulls = call->constants.count == 0 || call->constants.items[0]->value.integer;
    const uint8_t *present = ignores_nulls ? args[call->args.count - 1]->valid : NULL;
    SCOPED(FirstCodes) firsts = {0};
    if (call->args.count == 1 && aggregate_variant(call) <= PICK_GREATEST)
        TRY(first_codes_find(&firsts, args[0], groups, err));
    return offer_rows(accumulator, args, firsts.is_first ? firsts.is_first : present, groups, err);
}

static Status merge_picks(Accumulator *accumulator, const Vector *states, const Groups *groups,
                          Error *err)
{
    return offer_rows(accumulator, states->children, states->valid, groups, err);
}

static void combine_picks(const Accumulator *accumulator, void *slot, const void *later)
{
    const AggregateCall *call = &accumulator->call;
    const Vector *keys = pooled_keys(accumulator);
    uint64_t held = *(uint64_t *)slot;
    uint64_t offered = *(const uint64_t *)later;
    if (offered && (!held || beats(aggregate_variant(call), call->args.count == 2, keys,
                                   offered - 1, keys, held - 1)))
        *(uint64_t *)slot = offered;
}

static Status gather_picks(const Accumulator *accumulator, size_t column, const uint64_t *slots,
                           size_t count, Vector **out, Error *err)
{
    const Pool *pool = accumulator->kept;
    const Vector *pooled = pool->columns[column].vector;
    if (!pooled)
        return vector_repeat(accumulator->call.args.items[column]->type, VALUE_NULL, count, out,
                             err);
    SCRATCH uint32_t *rows = NULL;
    TRY(RESERVE(rows, count, err));
    for (size_t group = 0; group < count; group++)
        rows[group] = slots[group] ? (uint32_t)(slots[group] - 1) : ROW_NONE;
    return vector_gather_or_null(pooled, rows, count, out, err);
}

static Status pick_results(Accumulator *accumulator, const void *slots, size_t count, Vector **out,
                           Error *err)
{
    return gather_picks(accumulator, 0, slots, count, out, err);
}

/* A state is the picked row's arguments, or NULL if there is none. */
static Status pick_states(Accumulator *accumulator, const void *slots, size_t count, Vector **out,
                          Error *err)
{
    OWNED(Vector) states = NULL;
    TRY(vector_new(accumulator->call.state_type, count, &states, err));
    for (size_t column = 0; column < accumulator->call.args.count; column++)
        TRY(gather_picks(accumulator, column, slots, count, &states->children[column], err));
    for (size_t group = 0; group < count; group++)
        if (((const uint64_t *)slots)[group] == 0)
            TRY(result_set_null(states, group, err));
    *out = TAKE(states);
    return STATUS_OK;
}

static const Type *pick_state_type(Arena *arena, const AggregateCall *call)
{
    size_t count = call->args.count;
    Field fields[] = {{"value", call->type}, {"key", call->args.items[count - 1]->type}};
    return type_struct(arena, fields, count);
}

static void release_picks(Accumulator *accumulator)
{
    pool_release(accumulator->kept);
}

static size_t picks_size_bytes(const Accumulator *accumulator)
{
    const Pool *pool = accumulator->kept;
    size_t size_bytes = 0;
    for (size_t column = 0; column < COUNT_OF(pool->columns); column++)
        if (pool->columns[column].vector)
            size_bytes += vector_size_bytes(pool->columns[column].vector);
    return size_bytes;
}

static const KeptValues kept_picks = {sizeof(Pool), release_picks, picks_size_bytes};

const AggregateKernel pick_kernel = {
    .slot_bytes = sizeof(uint64_t),
    .sees_nulls = true,
    .update = update_pick,
    .combine = combine_picks,
    .results = pick_results,
    .state_type = pick_state_type,
    .states = pick_states,
    .merge = merge_picks,
    .kept = &kept_picks,
};

Status bind_pick_by_position(AggregateBinding *binding, Error *err)
{
    Value ignores_nulls = {0};
    if (binding->base.count == 2)
        TRY(aggregate_take_constant(binding, ARG_BOOLEAN, &ignores_nulls, err));
    ignores_nulls.integer |= binding->clauses->ignore_nulls;
    binding->constants.count = 0;
    aggregate_add_constant(binding, TYPE_BOOLEAN, ignores_nulls);
    binding->base.type = binding_type(&binding->base, 0);
    binding->kernel = &pick_kernel;
    return STATUS_OK;
}

Status bind_pick_by_key(AggregateBinding *binding, Error *err)
{
    binding->base.type = binding_type(&binding->base, 0);
    binding->kernel = &pick_kernel;
    return binding_expect_ordered(&binding->base, binding_type(&binding->base, 1), err);
}
