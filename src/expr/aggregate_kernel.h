/* What an aggregate function is, for the files that define them.
 *
 * A group's state is a slot: a few words that may be copied freely, all zero while the group is
 * empty. A kernel says how rows go into a slot, how two slots combine and what a slot's result is.
 * Grouping, exchanges, spills and window frames are all built from those three steps. */
#pragma once

#include "expr/aggregate.h"
#include "expr/evaluator.h"
#include "expr/function.h"

/* For a kernel whose slots refer to values that it keeps elsewhere. */
typedef struct KeptValues {
    size_t state_bytes; /* of `Accumulator.kept`, which starts zeroed */
    void (*release)(Accumulator *accumulator);
    size_t (*size_bytes)(const Accumulator *accumulator);
    /* Optional; runs before the first `count` slots go. */
    Status (*drop)(Accumulator *accumulator, size_t count, Error *err);
} KeptValues;

/* Runs of rows, which may overlap: run i is rows starts[i] to ends[i] - 1. Neither the starts nor
 * the ends ever fall. */
typedef struct Spans {
    const Batch *args;      /* the first is never NULL */
    const int64_t *weights; /* how many rows each stands for; NULL if each is one */
    const uint32_t *starts, *ends;
    size_t count;
} Spans;

struct AggregateKernel {
    size_t slot_bytes; /* a multiple of 8 */
    /* Otherwise rows with a NULL argument never reach `update`. */
    bool sees_nulls;
    Status (*update)(Accumulator *accumulator, Vector *const *args, const Groups *groups,
                     Error *err);
    /* Adds the rows behind `later`, which come after those behind `slot`. */
    void (*combine)(const Accumulator *accumulator, void *slot, const void *later);
    Status (*results)(Accumulator *accumulator, const void *slots, size_t count, Vector **out,
                      Error *err);

    /* The rest is optional. By default a state is the slot's words, as a struct of BIGINTs. */
    size_t (*choose_slot_bytes)(const AggregateCall *call);
    const Type *(*state_type)(Arena *arena, const AggregateCall *call);
    Status (*states)(Accumulator *accumulator, const void *slots, size_t count, Vector **out,
                     Error *err);
    Status (*merge)(Accumulator *accumulator, const Vector *states, const Groups *groups,
                    Error *err);
    const KeptValues *kept;
    /* In place of `combine`, for a function that must see all of a group's values at once. */
    Status (*summarize)(const Context *ctx, const AggregateCall *call, const Spans *spans,
                        Vector **out, Error *err);
    /* Moves the weight of some such rows to others. Their first column is the group. */
    Status (*condense)(const AggregateCall *call, const Batch *rows, int64_t *weights, Error *err);
};

struct Accumulator {
    const Context *ctx;
    AggregateCall call;
    char *slots;
    size_t slot_bytes;
    size_t group_count;
    void *kept;
};

static ALWAYS_INLINE void *accumulator_slot(const Accumulator *accumulator, size_t group)
{
    return accumulator->slots + group * accumulator->slot_bytes;
}

static ALWAYS_INLINE size_t group_of(const Groups *groups, size_t row)
{
    return groups->ids ? groups->ids[row] : 0;
}

/* Makes sure that there are slots for `group_count` groups. */
FALLIBLE accumulator_grow(Accumulator *accumulator, size_t group_count, Error *err);

/* A batch of coded text, less its NULLs and the rows that repeat a code within a group. */
typedef struct FirstCodes {
    uint8_t *is_first; /* NULL if the text is not coded, or too few rows would repeat */
    int64_t *counts;   /* at each first row, how many it stands for */
} FirstCodes;

FALLIBLE first_codes_find(FirstCodes *firsts, const Vector *values, const Groups *groups,
                          Error *err);
void first_codes_release(FirstCodes *firsts);
DEFINE_SCOPED(FirstCodes, first_codes_release)

/* Makes a row of an unshared result NULL. */
static inline FALLIBLE result_set_null(Vector *result, size_t row, Error *err)
{
    if (!result->valid)
        TRY(vector_add_validity(result, err));
    result->valid[row] = 0;
    return STATUS_OK;
}

/* Sets a row of a BOOL, I32, I64 or I128 vector. */
static ALWAYS_INLINE void result_set_integer(Vector *result, Storage storage, size_t row,
                                             Int128 value)
{
    switch (storage) {
    case STORAGE_BOOL: result->bools[row] = (uint8_t)value; break;
    case STORAGE_I32: result->i32[row] = (int32_t)value; break;
    case STORAGE_I64: result->i64[row] = (int64_t)value; break;
    default: result->i128[row] = value; break;
    }
}

/* Adds one row of `input` to slots[group]. */
typedef void (*AddRowFn)(void *slots, size_t group, const void *input, size_t row);

/* Adds every row, for a function to which their order means nothing. Neighbouring rows often share
 * a group, and then each must wait for the store of the one before; rows that are a quarter of a
 * batch apart seldom do. */
static ALWAYS_INLINE void add_rows_in_any_order(void *slots, const void *input,
                                                const Groups *groups, AddRowFn add)
{
    const uint32_t *ids = groups->ids;
    size_t row_count = groups->row_count;
    size_t quarter = row_count / 4;
    if (!ids) {
        for (size_t row = 0; row < row_count; row++)
            add(slots, 0, input, row);
        return;
    }
    for (size_t row = 0; row < quarter; row++) {
        add(slots, ids[row], input, row);
        add(slots, ids[row + quarter], input, row + quarter);
        add(slots, ids[row + 2 * quarter], input, row + 2 * quarter);
        add(slots, ids[row + 3 * quarter], input, row + 3 * quarter);
    }
    for (size_t row = 4 * quarter; row < row_count; row++)
        add(slots, ids[row], input, row);
}

/* Binding. */

typedef struct AggregateBinding {
    Binding base; /* the arguments that are left become the call's, and its type the call's type */
    const AggregateClauses *clauses;
    int variant;
    ExprList constants;
    const AggregateKernel *kernel;
} AggregateBinding;

typedef Status (*AggregateBindFn)(AggregateBinding *binding, Error *err);

enum {
    TAKES_IGNORE_NULLS = 1 << 0,
    TAKES_WITHIN_GROUP = 1 << 1,
};

struct AggregateFunction {
    FunctionDoc doc;
    size_t min_args, max_args;
    AggregateBindFn bind;
    int variant; /* tells apart functions that share a kernel */
    unsigned clauses;
};

static inline int aggregate_variant(const AggregateCall *call)
{
    return call->function->variant;
}

/* Copies the name, in lower case, and the arguments. */
Binding binding_start(const ExprMaker *maker, const char *name, const Expr *const *args,
                      size_t count);
/* "f takes 1 to 3 arguments, not 4" */
FALLIBLE binding_check_count(const Binding *binding, size_t least, size_t most, Error *err);
FALLIBLE aggregate_check_clauses(const AggregateBinding *binding, unsigned allowed, Error *err);
AggregateCall aggregate_bound_call(const AggregateBinding *binding);
/* Moves the last argument, which must be a constant that is not NULL, to the call's constants. */
FALLIBLE aggregate_take_constant(AggregateBinding *binding, ArgKind kind, Value *out, Error *err);
/* Likewise for an INT above 0. */
FALLIBLE aggregate_take_positive(AggregateBinding *binding, Error *err);
void aggregate_add_constant(AggregateBinding *binding, TypeKind kind, Value value);

/* aggregate_sum.c */
enum { SUM_AVERAGES = 1 << 0, SUM_TRIES = 1 << 1 };
FALLIBLE bind_count(AggregateBinding *binding, Error *err);
FALLIBLE bind_count_if(AggregateBinding *binding, Error *err);
FALLIBLE bind_sum(AggregateBinding *binding, Error *err);

/* aggregate_extreme.c */
enum { BITS_AND, BITS_OR, BITS_XOR };
FALLIBLE bind_extreme(AggregateBinding *binding, Error *err);
FALLIBLE bind_boolean_extreme(AggregateBinding *binding, Error *err);
FALLIBLE bind_bits(AggregateBinding *binding, Error *err);

/* aggregate_pick.c */
enum { PICK_LEAST, PICK_GREATEST, PICK_FIRST, PICK_LAST };
extern const AggregateKernel pick_kernel;
FALLIBLE bind_pick_by_position(AggregateBinding *binding, Error *err);
FALLIBLE bind_pick_by_key(AggregateBinding *binding, Error *err);

/* aggregate_moments.c */
enum { MOMENT_OF_SAMPLE = 1 << 0, MOMENT_ROOT = 1 << 1, MOMENT_CORRELATION = 1 << 2 };
FALLIBLE bind_moments(AggregateBinding *binding, Error *err);
enum { SHAPE_SKEWNESS, SHAPE_KURTOSIS };
FALLIBLE bind_shape(AggregateBinding *binding, Error *err);

/* aggregate_collect.c */
enum { COLLECT_LIST, COLLECT_SET };
FALLIBLE bind_collect(AggregateBinding *binding, Error *err);
FALLIBLE bind_listagg(AggregateBinding *binding, Error *err);
FALLIBLE bind_mode(AggregateBinding *binding, Error *err);

/* aggregate_percentile.c */
enum { PERCENTILE_EXACT, PERCENTILE_CONTINUOUS, PERCENTILE_DISCRETE, PERCENTILE_APPROXIMATE };
FALLIBLE bind_percentile(AggregateBinding *binding, Error *err);

/* aggregate_sketch.c */
FALLIBLE bind_sketch(AggregateBinding *binding, Error *err);
