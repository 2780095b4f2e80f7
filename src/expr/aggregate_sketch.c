/* approx_count_distinct, by HyperLogLog.
 *
 * A slot is a row of registers. The hash and the registers are Spark's, and so is the estimate, but
 * for counts of 2.5 to 5 times the registers: Spark corrects those from measured tables, and we by
 * Ertl's formula. */
#include "expr/aggregate_kernel.h"

#include <math.h>

#include "expr/sketch.h"

#define DEFAULT_RELATIVE_ERROR 0.05
#define MIN_INDEX_BITS 4
#define MAX_INDEX_BITS 24

static double index_bits_for(double relative_error)
{
    return ceil(2 * log(1.106 / relative_error) / log(2));
}

static size_t register_count(const AggregateCall *call)
{
    return (size_t)1 << (int)index_bits_for(call->constants.items[0]->value.real);
}

/* The arguments are the value and its hash. */
static KERNEL Status update_sketch(Accumulator *accumulator, Vector *const *args,
                                   const Groups *groups, Error *err)
{
    (void)err;
    int index_bits = __builtin_ctzll(accumulator->slot_bytes);
    const Groups rows = *groups;
    const Vector values = *args[0];
    const int64_t *hashes = args[1]->i64;
    uint8_t *registers = accumulator_slot(accumulator, 0);
    for (size_t row = 0; row < rows.row_count; row++) {
        uint64_t hash = (uint64_t)hashes[row];
        uint8_t *chosen =
            &registers[group_of(&rows, row) << index_bits | sketch_register(hash, index_bits)];
        uint8_t rank = sketch_rank(hash, index_bits);
        if (UNLIKELY(rank > *chosen) && vector_is_valid(&values, row))
            *chosen = rank;
    }
    return STATUS_OK;
}

static void combine_sketches(const Accumulator *accumulator, void *slot, const void *later)
{
    uint8_t *restrict registers = slot;
    const uint8_t *others = later;
    for (size_t index = 0, count = accumulator->slot_bytes; index < count; index++)
        registers[index] = MAX(registers[index], others[index]);
}

/* What the empty registers, this share of them all, should add to the harmonic sum for each. */
static double empty_register_term(double share)
{
    double sum = share, factor = 1, before;
    do {
        before = sum;
        share *= share;
        sum += share * factor;
        factor *= 2;
    } while (sum != before);
    return sum;
}

double sketch_estimate(const uint8_t *registers, size_t count)
{
    double size = (double)count, empty = 0, harmonic = 0;
    for (size_t index = 0; index < count; index += sizeof(uint64_t)) {
        if (load_u64(registers + index) == 0) {
            empty += sizeof(uint64_t);
            continue;
        }
        for (size_t next = index; next < index + sizeof(uint64_t); next++) {
            empty += registers[next] == 0;
            harmonic += registers[next] ? 1 / (double)((uint64_t)1 << registers[next]) : 0;
        }
    }
    double alpha = count == 16   ? 0.673
                   : count == 32 ? 0.697
                   : count == 64 ? 0.709
                                 : 0.7213 / (1 + 1.079 / size);
    double raw = alpha * size * size / (harmonic + empty);
    if (empty > 0 && raw <= 2.5 * size)
        return size * log(size / empty);
    if (raw >= 5 * size)
        return raw;
    return alpha * size * size / (harmonic + size * empty_register_term(empty / size));
}

static Status sketch_results(Accumulator *accumulator, const void *slots, size_t count,
                             Vector **out, Error *err)
{
    size_t size = accumulator->slot_bytes;
    TRY(vector_new(accumulator->call.type, count, out, err));
    for (size_t group = 0; group < count; group++)
        (*out)->i64[group] = llround(sketch_estimate((const uint8_t *)slots + group * size, size));
    return STATUS_OK;
}

static const Type *sketch_state_type(Arena *arena, const AggregateCall *call)
{
    (void)arena, (void)call;
    return type_of(TYPE_BINARY);
}

static Status sketch_states(Accumulator *accumulator, const void *slots, size_t count, Vector **out,
                            Error *err)
{
    size_t size = accumulator->slot_bytes;
    OWNED(Vector) states = NULL;
    TRY(vector_new(accumulator->call.state_type, count, &states, err));
    TRY(vector_reserve_bytes(states, count * size, err));
    for (size_t group = 0; group < count; group++)
        TRY(vector_put_text(states, group, (Str){(const char *)slots + group * size, size}, err));
    *out = TAKE(states);
    return STATUS_OK;
}

static Status merge_sketches(Accumulator *accumulator, const Vector *states, const Groups *groups,
                             Error *err)
{
    (void)err;
    for (size_t row = 0; row < groups->row_count; row++)
        combine_sketches(accumulator, accumulator_slot(accumulator, group_of(groups, row)),
                         vector_text(states, row).data);
    return STATUS_OK;
}

Status bind_sketch(AggregateBinding *binding, Error *err)
{
    static const AggregateKernel kernel = {
        .sees_nulls = true,
        .update = update_sketch,
        .combine = combine_sketches,
        .results = sketch_results,
        .choose_slot_bytes = register_count,
        .state_type = sketch_state_type,
        .states = sketch_states,
        .merge = merge_sketches,
    };
    Binding *base = &binding->base;
    Value relative_error = {.real = DEFAULT_RELATIVE_ERROR};
    if (base->count == 2)
        TRY(aggregate_take_constant(binding, ARG_DOUBLE, &relative_error, err));
    else
        aggregate_add_constant(binding, TYPE_DOUBLE, relative_error);
    double index_bits = index_bits_for(relative_error.real);
    if (!(index_bits >= MIN_INDEX_BITS && index_bits <= MAX_INDEX_BITS))
        return error_set(err, STATUS_INVALID,
                         "the relative error of `%s` must be from 0.0003 to 0.39", base->name);

    const Expr *hash;
    TRY(binding_expect_ordered(base, binding_type(base, 0), err));
    TRY(expr_call(base->maker, "xxhash64", base->args, 1, &hash, err));
    binding_append(base, hash);
    base->type = type_of(TYPE_BIGINT);
    binding->kernel = &kernel;
    return STATUS_OK;
}
