/* median and the percentiles.
 *
 * Each needs only the value at some rank among a group's. That is found by partitioning the group,
 * or, where window frames overlap too much to do so for each, in a Fenwick tree of weights over all
 * the values in order, which rows enter and leave as the frame moves. */
#include "expr/aggregate_kept_rows.h"

#include <math.h>

#include "base/decimal.h"
#include "base/parallel.h"
#include "expr/scalar/scalar.h"
#include "vector/hash.h"
#include "vector/sort.h"

#define DEFAULT_ACCURACY 10000
/* Spans that cover each row more often than this get the tree. */
#define MAX_OVERLAP 12
/* From this size on, a span is first narrowed to a band of values around the rank. */
#define MIN_NARROWED_ROWS 2048
/* Fewer rows are not worth another thread. */
#define MIN_SIEVE_ROWS ((size_t)1 << 20)
/* Thinning: see thin_rows. */
#define MAX_THINNING_LEVELS 16

/* A value, as an integer that orders as it does, and how often it occurs. */
typedef struct Item {
    int64_t key, weight;
} Item;

/* ---- Keys ---- */

static bool has_real_keys(const Type *type)
{
    return type_is_float(type) || type->storage == STORAGE_I128;
}

/* Its own inverse. */
static ALWAYS_INLINE int64_t flip_negative(int64_t bits)
{
    return bits < 0 ? bits ^ INT64_MAX : bits;
}

static ALWAYS_INLINE int64_t stored_key(const Vector *values, Storage storage, size_t row)
{
    double real;
    switch (storage) {
    case STORAGE_I32: return values->i32[row];
    case STORAGE_I64: return values->i64[row];
    case STORAGE_F32: real = values->f32[row]; break;
    case STORAGE_F64: real = values->f64[row]; break;
    default: real = decimal_to_double(values->i128[row], values->type->scale); break;
    }
    real = isnan(real) ? NAN : real;
    return flip_negative((int64_t)load_u64(&real));
}

static int64_t key_of(const Vector *values, size_t row)
{
    return stored_key(values, values->type->storage, row);
}

static ALWAYS_INLINE void load_keys(const Vector *values, size_t start, size_t count,
                                    int64_t *restrict keys)
{
    switch (values->type->storage) {
#define X(TAG, member, Item)                                                                       \
    case TAG:                                                                                      \
        for (size_t index = 0; index < count; index++)                                             \
            keys[index] = stored_key(values, TAG, start + index);                                  \
        break;
        FIXED_STORAGES(X)
#undef X
    default: __builtin_unreachable();
    }
}

static double key_to_double(const Type *type, int64_t key)
{
    if (!has_real_keys(type))
        return type->kind == TYPE_DECIMAL ? decimal_to_double(key, type->scale) : (double)key;
    double real;
    key = flip_negative(key);
    memcpy(&real, &key, sizeof real);
    return real;
}

/* ---- The value at a rank ---- */

typedef struct Band {
    size_t item_count;
    int64_t first_rank, end_rank;
} Band;

typedef struct Sample {
    const Spans *spans;
    int64_t *weights;    /* of each row; NULL if all are 1 */
    uint32_t start, end; /* the span at hand */
    int64_t total;       /* its weight */

    /* Unless there is a tree: its rows within a band of values, in any order. */
    Item *items;
    Band band;

    uint32_t *by_value, *places; /* the rows in order, and each row's place among them */
    int64_t *tree;
} Sample;

static void sample_release(Sample *sample)
{
    memory_free(sample->weights);
    memory_free(sample->items);
    memory_free(sample->by_value);
    memory_free(sample->places);
    memory_free(sample->tree);
}
DEFINE_SCOPED(Sample, sample_release)

static ALWAYS_INLINE int64_t weight_of(const Sample *sample, size_t row)
{
    return sample->weights ? sample->weights[row] : 1;
}

/* Moves the items whose key is below `limit`, or with `or_equal` at most that, to the front. Adds
 * their weight to `*weight`, and returns how many they are. */
static ALWAYS_INLINE size_t move_to_front(Item *items, size_t count, int64_t limit, bool or_equal,
                                          int64_t *weight)
{
    size_t moved = 0;
    int64_t moved_weight = 0;
    for (size_t index = 0; index < count; index++) {
        Item item = items[index];
        int64_t moves = or_equal ? item.key <= limit : item.key < limit;
        items[index] = items[moved];
        items[moved] = item;
        moved += (size_t)moves;
        moved_weight += item.weight & -moves;
    }
    *weight = moved_weight;
    return moved;
}

static int64_t select_by_partitioning(Item *items, size_t count, int64_t rank)
{
    for (uint64_t draw = count; count > 1; draw = hash_word(draw + count)) {
        int64_t pivot = items[(draw >> 32) * count >> 32].key;
        int64_t weight;
        size_t below = move_to_front(items, count, pivot, false, &weight);
        if (rank < weight) {
            count = below;
            continue;
        }
        if (below == 0) {
            below = move_to_front(items, count, pivot, true, &weight);
            if (rank < weight)
                return pivot;
        }
        items += below;
        count -= below;
        rank -= weight;
    }
    return items[0].key;
}

/* Finds the rows with keys from `low` to `high` in one share of a span. */
typedef struct Sieve {
    const Sample *sample;
    int64_t low, high;
    uint32_t start, end;
    Band found; /* its ranks count this share's rows alone */
} Sieve;

static KERNEL void sift(Sieve *sieve)
{
    enum { STEP = 1024 };
    const Sample span = *sieve->sample;
    const Vector values = *span.spans->args->columns[0];
    int64_t keys[STEP], low = sieve->low, high = sieve->high, below = 0, within = 0;
    uint8_t is_within[STEP];
    uint32_t rows[STEP];
    Item *first = span.items + (sieve->start - span.start), *items = first;
    for (size_t start = sieve->start; start < sieve->end; start += STEP) {
        size_t count = MIN(STEP, sieve->end - start);
        load_keys(&values, start, count, keys);
        for (size_t index = 0; index < count; index++) {
            is_within[index] = (keys[index] >= low) & (keys[index] <= high);
            below += weight_of(&span, start + index) & -(int64_t)(keys[index] < low);
        }
        count = mask_to_rows(is_within, count, rows);
        for (size_t index = 0; index < count; index++) {
            items[index] = (Item){keys[rows[index]], weight_of(&span, start + rows[index])};
            within += items[index].weight;
        }
        items += count;
    }
    sieve->found = (Band){(size_t)(items - first), below, below + within};
}

static Status sift_task(void *sieves, size_t task, size_t worker, Error *err)
{
    (void)worker;
    (void)err;
    sift((Sieve *)sieves + task);
    return STATUS_OK;
}

static Status take_band(const Context *ctx, Sample *sample, int64_t low, int64_t high, Error *err)
{
    size_t row_count = sample->end - sample->start;
    size_t count = MIN(CEIL_DIV(row_count, MIN_SIEVE_ROWS), (size_t)ctx->settings.threads);
    SCRATCH Sieve *sieves = NULL;
    TRY(RESERVE(sieves, count, err));
    for (size_t i = 0; i < count; i++)
        sieves[i] = (Sieve){sample, low, high, sample->start + (uint32_t)(row_count * i / count),
                            sample->start + (uint32_t)(row_count * (i + 1) / count)};
    TRY(parallel_for(ctx, count, sift_task, sieves, err));
    Band *band = &sample->band;
    *band = (Band){0};
    for (const Sieve *sieve = sieves; sieve < sieves + count; sieve++) {
        memmove(sample->items + band->item_count, sample->items + (sieve->start - sample->start),
                sieve->found.item_count * sizeof *sample->items);
        band->item_count += sieve->found.item_count;
        band->first_rank += sieve->found.first_rank;
        band->end_rank += sieve->found.end_rank;
    }
    return STATUS_OK;
}

static bool band_holds(const Sample *sample, int64_t rank)
{
    return rank >= sample->band.first_rank && rank < sample->band.end_rank;
}

/* Takes a band that most likely holds the ranks near `fraction` of the way up, going by rows drawn
 * from all over the span. */
static Status guess_band(const Context *ctx, Sample *sample, double fraction, Error *err)
{
    const Vector *values = sample->spans->args->columns[0];
    uint64_t row_count = sample->end - sample->start;
    int64_t rank = (int64_t)MIN((double)(sample->total - 1) * fraction, 0x1p62);
    if (sample->tree || row_count < MIN_NARROWED_ROWS || band_holds(sample, rank))
        return STATUS_OK;
    int64_t count = (int64_t)(8 * sqrt((double)row_count));
    for (int64_t draw = 0; draw < count; draw++) {
        uint64_t row = sample->start + ((hash_word((uint64_t)draw + 1) >> 32) * row_count >> 32);
        sample->items[draw] = (Item){key_of(values, row), 1};
    }
    int64_t middle = (int64_t)(fraction * (double)count);
    int64_t margin = (int64_t)(1.5 * sqrt((double)count)); /* three standard deviations */
    int64_t low = INT64_MIN, high = INT64_MAX;
    if (middle - margin > 0)
        low = select_by_partitioning(sample->items, (size_t)count, middle - margin);
    if (middle + margin < count)
        high = select_by_partitioning(sample->items, (size_t)count, middle + margin);
    return take_band(ctx, sample, low, high, err);
}

static int64_t select_in_band(Sample *sample, int64_t rank)
{
    if (!band_holds(sample, rank)) {
        Sieve all = {sample, INT64_MIN, INT64_MAX, sample->start, sample->end};
        sift(&all);
        sample->band = all.found;
    }
    return select_by_partitioning(sample->items, sample->band.item_count,
                                  rank - sample->band.first_rank);
}

static void tree_add(Sample *sample, uint32_t row, int64_t weight)
{
    sample->total += weight;
    for (size_t node = sample->places[row] + 1; node <= sample->spans->args->row_count;
         node += node & -node)
        sample->tree[node] += weight;
}

static int64_t select_in_tree(const Sample *sample, int64_t rank)
{
    size_t row_count = sample->spans->args->row_count, place = 0;
    for (size_t step = (size_t)1 << (63 - __builtin_clzll(row_count)); step > 0; step /= 2) {
        if (place + step <= row_count && sample->tree[place + step] <= rank) {
            place += step;
            rank -= sample->tree[place];
        }
    }
    return key_of(sample->spans->args->columns[0], sample->by_value[place]);
}

/* `rank` counts from 0. */
static int64_t key_at_rank(Sample *sample, int64_t rank, bool descending)
{
    rank = MIN(MAX(rank, 0), sample->total - 1);
    rank = descending ? sample->total - 1 - rank : rank;
    return sample->tree ? select_in_tree(sample, rank) : select_in_band(sample, rank);
}

static Status weigh_by_frequency(Sample *sample, Error *err)
{
    const Batch *args = sample->spans->args;
    const Vector *frequencies = args->column_count > 1 ? args->columns[1] : NULL;
    if (!frequencies && !sample->spans->weights)
        return STATUS_OK;
    int64_t total = 0;
    TRY(RESERVE(sample->weights, args->row_count, err));
    for (size_t row = 0; row < args->row_count; row++) {
        int64_t frequency = !frequencies                        ? 1
                            : vector_is_valid(frequencies, row) ? frequencies->i64[row]
                                                                : 0;
        if (frequency < 0)
            return error_set(err, STATUS_DATA, "the frequency of a percentile is negative: %lld",
                             (long long)frequency);
        if (__builtin_mul_overflow(frequency, span_weight(sample->spans, row),
                                   &sample->weights[row]) ||
            __builtin_add_overflow(total, sample->weights[row], &total))
            return error_set(err, STATUS_DATA, "the frequencies of a percentile overflow BIGINT");
    }
    return STATUS_OK;
}

static Status sample_init(Sample *sample, const Spans *spans, Error *err)
{
    size_t row_count = spans->args->row_count, covered = 0, longest = 0;
    sample->spans = spans;
    TRY(weigh_by_frequency(sample, err));
    for (size_t span = 0; span < spans->count; span++) {
        covered += spans->ends[span] - spans->starts[span];
        longest = MAX(longest, spans->ends[span] - spans->starts[span]);
    }
    if (covered <= MAX_OVERLAP * row_count)
        return RESERVE(sample->items, longest, err);

    TRY(RESERVE(sample->by_value, row_count, err));
    TRY(RESERVE(sample->places, row_count, err));
    TRY(sort_rows(spans->args->columns, NULL, 1, row_count, sample->by_value, err));
    for (uint32_t place = 0; place < row_count; place++)
        sample->places[sample->by_value[place]] = place;
    return memory_create(&sample->tree, (row_count + 1) * sizeof *sample->tree, err);
}

static void sample_move_to(Sample *sample, size_t span)
{
    uint32_t start = sample->spans->starts[span], end = sample->spans->ends[span];
    if (sample->tree) {
        for (; sample->end < end; sample->end++)
            tree_add(sample, sample->end, weight_of(sample, sample->end));
        for (; sample->start < start; sample->start++)
            tree_add(sample, sample->start, -weight_of(sample, sample->start));
        return;
    }
    int64_t total = sample->weights ? 0 : end - start;
    for (uint32_t row = start; sample->weights && row < end; row++)
        total += sample->weights[row];
    sample->start = start;
    sample->end = end;
    sample->total = total;
    sample->band = (Band){0};
}

/* ---- Results. The constants are the fractions, after the accuracy or direction if there is one.
 */

static size_t first_fraction(const AggregateCall *call)
{
    return call->constants.count && call->constants.items[0]->type->kind != TYPE_DOUBLE;
}

static double interpolate(Sample *sample, double fraction, bool descending)
{
    const Type *type = sample->spans->args->columns[0]->type;
    double position = (double)(sample->total - 1) * fraction;
    double below = floor(position), above = ceil(position);
    int64_t low = key_at_rank(sample, (int64_t)MIN(below, 0x1p62), descending);
    int64_t high = below == above ? low : key_at_rank(sample, (int64_t)above, descending);
    if (low == high)
        return key_to_double(type, low);
    double from = key_to_double(type, low), to = key_to_double(type, high);
    if (isfinite(to - from))
        return from + (position - below) * (to - from);
    return (above - position) * from + (position - below) * to;
}

static void set_from_double(Vector *result, size_t row, double real)
{
    const Type *type = result->type;
    if (type->storage == STORAGE_F64)
        result->f64[row] = real;
    else if (type->storage == STORAGE_F32)
        result->f32[row] = (float)real;
    else if (type->kind != TYPE_DECIMAL)
        result_set_integer(result, type->storage, row, real < 0x1p63 ? (int64_t)real : INT64_MAX);
    else if (!decimal_from_double(real, type->precision, type->scale, ROUND_HALF_UP,
                                  &result->i128[row]))
        result->i128[row] = (real < 0 ? -1 : 1) * (power_of_ten(type->precision) - 1);
}

static Status set_percentile(const Context *ctx, const AggregateCall *call, Sample *sample,
                             double fraction, Vector *result, size_t row, Error *err)
{
    const Type *type = call->args.items[0]->type;
    const Expr *first = call->constants.items[0];
    int variant = aggregate_variant(call);
    bool descending = first->type->kind == TYPE_STRING && aggregate_order_in(first).descending;
    TRY(guess_band(ctx, sample, descending ? 1 - fraction : fraction, err));
    if (variant != PERCENTILE_DISCRETE && variant != PERCENTILE_APPROXIMATE) {
        set_from_double(result, row, interpolate(sample, fraction, descending));
        return STATUS_OK;
    }
    double rank = ceil((double)sample->total * fraction) - 1;
    int64_t key = key_at_rank(sample, (int64_t)rank, descending);
    if (has_real_keys(result->type))
        set_from_double(result, row, key_to_double(type, key));
    else
        result_set_integer(result, type->storage, row, key);
    return STATUS_OK;
}

static Status summarize_percentiles(const Context *ctx, const AggregateCall *call,
                                    const Spans *spans, Vector **out, Error *err)
{
    const Expr *const *fractions = call->constants.items + first_fraction(call);
    size_t fraction_count = call->constants.count - first_fraction(call);
    bool is_array = call->type->kind == TYPE_ARRAY;
    SCOPED(Sample) sample = {0};
    OWNED(Vector) result = NULL;
    TRY(sample_init(&sample, spans, err));
    TRY(vector_new(call->type, spans->count, &result, err));
    if (is_array)
        TRY(vector_new(type_element(call->type), spans->count * fraction_count,
                       &result->children[0], err));
    Vector *values = is_array ? result->children[0] : result;
    memset(values->values, 0, values->length * storage_width(values->type->storage));

    for (size_t span = 0; span < spans->count; span++) {
        TRY(context_check(ctx, err));
        sample_move_to(&sample, span);
        if (is_array)
            result->offsets[span + 1] = (int64_t)((span + 1) * fraction_count);
        if (sample.total == 0 || fraction_count == 0)
            TRY(result_set_null(result, span, err));
        for (size_t index = 0; sample.total && index < fraction_count; index++)
            TRY(set_percentile(ctx, call, &sample, fractions[index]->value.real, values,
                               span * fraction_count + index, err));
    }
    *out = TAKE(result);
    return STATUS_OK;
}

/* ---- Thinning, for percentile_approx ---- */

/* Weights are powers of two. Where a group has `crowd` or more rows of one weight w, every other
 * one of them, in order of value, takes the weight of its neighbour too. That moves no rank by more
 * than w, which is at most 1 / `crowd` of what those rows weigh; and a row passes through each
 * weight once. */
static KERNEL void thin_group(int64_t *weights, size_t count, size_t crowd)
{
    for (int64_t weight = 1, heaviest = 1; weight <= heaviest; weight *= 2) {
        size_t alike = 0;
        for (size_t row = 0; row < count; row++) {
            alike += weights[row] == weight;
            heaviest = MAX(heaviest, weights[row]);
        }
        if (alike < crowd)
            continue;
        /* Weights take turns to keep the lower or the higher row, so that errors cancel. */
        size_t paired = alike - alike % 2, kept_parity = __builtin_ctzll((uint64_t)weight) % 2;
        for (size_t row = 0, seen = 0; seen < paired; row++) {
            bool is_alike = weights[row] == weight;
            int64_t change = seen % 2 == kept_parity ? weight : -weight;
            weights[row] += change & -(int64_t)is_alike;
            seen += is_alike;
        }
        heaviest = MAX(heaviest, 2 * weight);
    }
}

static Status thin_rows(const AggregateCall *call, const Batch *rows, int64_t *weights, Error *err)
{
    size_t crowd = MAX_THINNING_LEVELS * (size_t)call->constants.items[0]->value.integer;
    size_t count = rows->row_count;
    const int32_t *groups = rows->columns[0]->i32;
    if (count < 4 * crowd)
        return STATUS_OK;
    SCRATCH uint32_t *sorted = NULL;
    SCRATCH int64_t *in_order = NULL;
    TRY(RESERVE(sorted, count, err));
    TRY(sort_rows(rows->columns, NULL, 2, count, sorted, err));
    TRY(RESERVE(in_order, count, err));
    for (size_t place = 0; place < count; place++)
        in_order[place] = weights[sorted[place]];
    for (size_t start = 0, end = 0; start < count; start = end) {
        int32_t group = groups[sorted[start]];
        if (group == groups[sorted[count - 1]])
            end = count;
        while (end < count && groups[sorted[end]] == group)
            end++;
        if (end - start >= crowd)
            thin_group(in_order + start, end - start, crowd);
    }
    for (size_t place = 0; place < count; place++)
        weights[sorted[place]] = in_order[place];
    return STATUS_OK;
}

/* ---- Binding ---- */

/* Adds a fraction, or an array of them, to the constants. */
static Status take_fractions(AggregateBinding *binding, size_t index, bool *is_array, Error *err)
{
    Binding *base = &binding->base;
    ColumnList no_columns = {0};
    const Type *real = type_of(TYPE_DOUBLE);
    *is_array = binding_type(base, index)->kind == TYPE_ARRAY;
    if (!expr_reads_only(base->args[index], &no_columns) ||
        !expr_is_deterministic(base->args[index]))
        return binding_mismatch(base, index, "a constant", err);
    TRY(*is_array ? binding_cast(base, index, type_array(base->maker->arena, real), err)
                  : binding_expect(base, index, ARG_DOUBLE, err));

    OWNED(Vector) value = NULL;
    TRY(evaluate_once(base->maker->ctx, base->args[index], &no_columns, &(Batch){.row_count = 1},
                      &value, err));
    const Vector *fractions = *is_array ? value->children[0] : value;
    int64_t start = *is_array ? value->offsets[0] : 0, end = *is_array ? value->offsets[1] : 1;
    bool are_valid = vector_is_valid(value, 0);
    for (int64_t item = start; item < end; item++) {
        Value fraction = vector_value(fractions, (size_t)item);
        are_valid &= !fraction.is_null && fraction.real >= 0 && fraction.real <= 1;
        aggregate_add_constant(binding, TYPE_DOUBLE, fraction);
    }
    if (!are_valid)
        return error_set(err, STATUS_INVALID, "the fractions of `%s` must be from 0 to 1",
                         base->name);
    return STATUS_OK;
}

static Status bind_value(AggregateBinding *binding, bool is_array, Error *err)
{
    Binding *base = &binding->base;
    const Type *type = binding_type(base, 0);
    bool keeps_type = binding->variant == PERCENTILE_APPROXIMATE;
    if (!type_is_interval(type) && !(keeps_type && type_is_datetime(type)))
        TRY(binding_expect(base, 0, ARG_NUMBER, err));
    type = binding_type(base, 0);
    if (!keeps_type)
        type = type_of(type_is_interval(type) ? type->kind : TYPE_DOUBLE);
    base->type = is_array ? type_array(base->maker->arena, type) : type;
    return STATUS_OK;
}

/* percentile_cont(fraction) WITHIN GROUP (ORDER BY value) */
static Status bind_ordered(AggregateBinding *binding, bool *is_array, Error *err)
{
    Binding *base = &binding->base;
    if (binding->clauses->within_group.count != 1)
        return error_set(err, STATUS_INVALID,
                         "`%s` needs WITHIN GROUP (ORDER BY value), with one key", base->name);
    TRY(aggregate_take_order(binding, err));
    TRY(take_fractions(binding, 0, is_array, err));
    base->args[0] = base->args[--base->count];
    return STATUS_OK;
}

static Status bind_approximate(AggregateBinding *binding, bool *is_array, Error *err)
{
    if (binding->base.count == 3)
        TRY(aggregate_take_positive(binding, err));
    else
        aggregate_add_constant(binding, TYPE_INT, (Value){.integer = DEFAULT_ACCURACY});
    binding->base.count = 1;
    return take_fractions(binding, 1, is_array, err);
}

/* median(value), and percentile(value, fraction[, frequency]) */
static Status bind_exact(AggregateBinding *binding, bool *is_array, Error *err)
{
    Binding *base = &binding->base;
    if (base->count == 1) {
        aggregate_add_constant(binding, TYPE_DOUBLE, (Value){.real = 0.5});
        return STATUS_OK;
    }
    TRY(take_fractions(binding, 1, is_array, err));
    if (base->count == 3) {
        TRY(binding_expect(base, 2, ARG_INTEGRAL, err));
        TRY(binding_expect(base, 2, ARG_BIGINT, err));
    }
    base->args[1] = base->args[--base->count];
    return STATUS_OK;
}

Status bind_percentile(AggregateBinding *binding, Error *err)
{
    static const AggregateKernel exact = KEPT_ROWS_KERNEL(summarize_percentiles, merge_equal_rows);
    static const AggregateKernel approximate = KEPT_ROWS_KERNEL(summarize_percentiles, thin_rows);
    bool is_array = false;
    binding->kernel = binding->variant == PERCENTILE_APPROXIMATE ? &approximate : &exact;
    switch (binding->variant) {
    case PERCENTILE_EXACT: TRY(bind_exact(binding, &is_array, err)); break;
    case PERCENTILE_APPROXIMATE: TRY(bind_approximate(binding, &is_array, err)); break;
    default: TRY(bind_ordered(binding, &is_array, err)); break;
    }
    return bind_value(binding, is_array, err);
}
