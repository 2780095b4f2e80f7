/* A row with hash h in the file of bucket b says that the count divides h - b. So for each key that
 * is tried, the greatest common divisor of those differences is a multiple of the count; for a
 * wrong key it falls to 1 within a few rows. Since a few rows may be misplaced, the counts that the
 * highest bucket id suggests are tried too.
 *
 * A guess is scored in bits: how unlikely it is that so many distinct keys fit by chance, less what
 * it cost to pick it among all that were tried. */
#include "advice/doctor_guess.h"

#include <math.h>
#include <stdlib.h>

#include "advice/doctor_sample.h"
#include "base/sort.h"
#include "vector/compare.h"
#include "vector/hive_hash.h"
#include "vector/spark_hash.h"

#define MAX_KEY_COLUMNS 5
#define MAX_TRIED_KEYS 1000000 /* of one size */
#define CONVINCING_BITS 10
/* Every key is first tried on the first rows of some runs. */
#define SCREENED_ROWS 64
/* Pairs of neighbours that must rise before a column counts as sorted. */
#define CONVINCING_RISES 12

typedef struct Fit {
    uint32_t count, other_count;
    bool is_exact;
    double bits;
} Fit;

typedef struct Search {
    const Context *ctx;
    const Sample *sample, *screen;
    HashKind hash;
    IndexList usable; /* the sample's columns that this hash can take */
    uint32_t highest_id;
    double cost_bits;
    size_t longest_tried;
    size_t key[MAX_KEY_COLUMNS];
    uint32_t *hashes;
    uint64_t *pairs; /* a hash, and under it the bucket */

    Fit best;
    HashKind best_hash;
    size_t best_key[MAX_KEY_COLUMNS], best_size;
} Search;

static int64_t pair_difference(uint64_t pair)
{
    return (int64_t)(int32_t)(pair >> 32) - (uint32_t)pair;
}

static Fit score_count(const uint64_t *pairs, size_t total, uint32_t count)
{
    size_t fitting = 0;
    for (size_t i = 0; i < total; i++)
        fitting += pair_difference(pairs[i]) % count == 0;
    int sign;
    double choices = lgamma_r((double)total + 1, &sign) - lgamma_r((double)fitting + 1, &sign) -
                     lgamma_r((double)(total - fitting) + 1, &sign);
    return (Fit){count, 0, fitting == total, (double)fitting * log2(count) - choices / M_LN2};
}

static uint64_t common_divisor(const uint64_t *pairs, size_t total, uint32_t floor)
{
    uint64_t divisor = 0;
    for (size_t i = 0; i < total && (!divisor || divisor > floor); i++)
        for (uint64_t rest = (uint64_t)llabs(pair_difference(pairs[i])); rest;) {
            uint64_t next = divisor % rest;
            divisor = rest;
            rest = next;
        }
    return divisor;
}

static uint32_t power_of_two_above(uint32_t number)
{
    return (uint32_t)2 << (31 - __builtin_clz(number));
}

/* With few keys several counts fit. People choose powers of two, and otherwise the lowest is the
 * likeliest. */
static Fit fit_exactly(const uint64_t *pairs, size_t total, uint32_t highest_id)
{
    assert(highest_id > 0 && highest_id < MAX_BUCKET_COUNT);
    uint64_t divisor = common_divisor(pairs, total, highest_id);
    uint32_t round = power_of_two_above(highest_id), counts[2] = {0}, found = 0;
    if (round <= MAX_BUCKET_COUNT && divisor % round == 0)
        counts[found++] = round;
    uint64_t limit = divisor ? MIN(divisor, MAX_BUCKET_COUNT) : 0;
    for (uint64_t count = (uint64_t)highest_id + 1; found < 2 && count <= limit; count++)
        if (divisor % count == 0 && count != round)
            counts[found++] = (uint32_t)count;
    Fit fit = found ? score_count(pairs, total, counts[0]) : (Fit){0};
    fit.other_count = counts[1];
    return fit;
}

static Fit fit_pairs(const uint64_t *pairs, size_t total, uint32_t highest_id)
{
    Fit exact = fit_exactly(pairs, total, highest_id);
    if (exact.count)
        return exact;
    uint32_t round = MIN(power_of_two_above(highest_id), MAX_BUCKET_COUNT);
    Fit tight = score_count(pairs, total, highest_id + 1);
    Fit loose = round == tight.count ? tight : score_count(pairs, total, round);
    return loose.bits > tight.bits ? loose : tight;
}

static size_t hash_sample(Search *search, const Sample *sample, size_t size)
{
    Vector *keys[MAX_KEY_COLUMNS];
    const Batch *rows = search->hash == HASH_SPARK_AS_INT ? sample->narrowed : sample->rows;
    for (size_t i = 0; i < size; i++)
        keys[i] = rows->columns[search->key[i]];
    (search->hash == HASH_HIVE ? hive_hash : spark_hash)(keys, size, rows->row_count,
                                                         search->hashes);
    for (size_t row = 0; row < rows->row_count; row++)
        search->pairs[row] = (uint64_t)search->hashes[row] << 32 | sample->buckets[row];
    return rows->row_count;
}

static size_t keep_distinct(uint64_t *pairs, size_t total)
{
    sort_u64(pairs, total);
    size_t count = 0;
    for (size_t i = 0; i < total; i++)
        if (!i || pairs[i] != pairs[count - 1])
            pairs[count++] = pairs[i];
    return count;
}

static void try_key(Search *search, size_t size)
{
    size_t total = hash_sample(search, search->screen, size);
    Fit fit = fit_pairs(search->pairs, total, search->highest_id);
    if (size > 1 && !fit.is_exact && fit.bits < CONVINCING_BITS)
        return;
    total = keep_distinct(search->pairs, hash_sample(search, search->sample, size));
    fit = fit_pairs(search->pairs, total, search->highest_id);
    fit.bits -= search->cost_bits;
    /* A table of a few rows cannot be convincing, but one column that fits them all will do. */
    bool is_enough =
        fit.bits >= CONVINCING_BITS ||
        (fit.is_exact && size == 1 && search->hash == HASH_SPARK && total > 1 && fit.bits > 0);
    if (!is_enough || fit.bits <= search->best.bits)
        return;
    search->best = fit;
    search->best_hash = search->hash;
    search->best_size = size;
    memcpy(search->best_key, search->key, sizeof search->key);
}

/* Every way to fill the key from position `filled` on. */
static Status try_keys(Search *search, size_t filled, size_t size, Error *err)
{
    if (filled >= MIN(size, MAX_KEY_COLUMNS)) {
        try_key(search, size);
        return STATUS_OK;
    }
    TRY(context_check(search->ctx, err));
    for (size_t i = 0; i < search->usable.count; i++) {
        bool is_taken = false;
        for (size_t earlier = 0; earlier < filled; earlier++)
            is_taken |= search->key[earlier] == search->usable.items[i];
        search->key[filled] = search->usable.items[i];
        if (!is_taken)
            TRY(try_keys(search, filled + 1, size, err));
    }
    return STATUS_OK;
}

static bool can_hash(const Search *search, size_t column, size_t size)
{
    const Type *type = search->sample->rows->columns[column]->type;
    if (search->hash == HASH_SPARK_AS_INT)
        return size == 1 && search->sample->narrowed->columns[column]->type != type;
    return search->hash == HASH_SPARK || hive_can_hash(type);
}

static Status try_size(Arena *arena, Search *search, HashKind hash, size_t size, Error *err)
{
    search->hash = hash;
    search->usable = (IndexList){0};
    for (size_t column = 0; column < search->sample->fields.count; column++)
        if (can_hash(search, column, size))
            LIST_PUSH(arena, &search->usable, column);
    double key_count = 1;
    for (size_t i = 0; i < size; i++)
        key_count *= (double)search->usable.count - (double)i;
    if (key_count < 1 || key_count > MAX_TRIED_KEYS)
        return STATUS_OK;
    search->cost_bits = log2(key_count);
    if (hash == HASH_SPARK)
        search->longest_tried = size;
    return try_keys(search, 0, size, err);
}

static Status search_keys(Arena *arena, Search *search, Error *err)
{
    size_t row_count = search->sample->rows->row_count;
    search->hashes = arena_alloc(arena, row_count * sizeof(uint32_t) + MEMORY_SLACK);
    search->pairs = ARENA_ARRAY(arena, uint64_t, row_count);
    for (size_t size = 1; size <= MAX_KEY_COLUMNS; size++)
        for (HashKind hash = HASH_SPARK; hash <= HASH_HIVE; hash++) {
            TRY(try_size(arena, search, hash, size, err));
            if (search->best.is_exact && search->best.bits >= CONVINCING_BITS)
                return STATUS_OK;
        }
    return STATUS_OK;
}

/* ---- Sort order ---- */

/* How many neighbours, of those that tie so far, rise in `column`; 0 if any falls. */
static size_t count_rises(const Sample *sample, const uint8_t *ties, size_t column)
{
    const Vector *values = sample->rows->columns[column];
    size_t rises = 0;
    for (size_t row = 1; row < values->length; row++) {
        int order = ties[row] ? vector_compare(values, row - 1, values, row) : 0;
        if (order > 0)
            return 0;
        rises += order < 0;
    }
    return rises;
}

/* An id that was given out in turn ascends in any file, whether or not that was asked for. */
static bool is_row_number(const Sample *sample, size_t column, size_t rises, size_t tie_count)
{
    return type_is_integer(sample->rows->columns[column]->type) && rises == tie_count;
}

/* The column that orders the rows which tie so far, or -1. Key columns come first. */
static ptrdiff_t next_sort_column(Arena *arena, const Sample *sample, const uint8_t *ties,
                                  Guess *guess)
{
    size_t tie_count = 0, most_rises = 0;
    for (size_t row = 0; row < sample->rows->row_count; row++)
        tie_count += ties[row];
    ptrdiff_t best = -1, row_number = -1;
    for (size_t column = 0; column < sample->fields.count; column++) {
        size_t rises = count_rises(sample, ties, column);
        if (rises && indexes_have(&guess->layout.bucket_by, sample->fields.items[column]))
            return (ptrdiff_t)column;
        if (rises < CONVINCING_RISES)
            continue;
        if (row_number < 0 && is_row_number(sample, column, rises, tie_count))
            row_number = (ptrdiff_t)column;
        if (rises > most_rises) {
            most_rises = rises;
            best = (ptrdiff_t)column;
        }
    }
    if (row_number < 0)
        return best;
    LIST_PUSH(arena, &guess->arrival_order, sample->fields.items[row_number]);
    return -1;
}

static void guess_order(Arena *arena, const Sample *sample, Guess *guess)
{
    uint8_t *ties = arena_copy(arena, sample->follows, sample->rows->row_count);
    for (ptrdiff_t column; (column = next_sort_column(arena, sample, ties, guess)) >= 0;) {
        const Vector *values = sample->rows->columns[column];
        LIST_PUSH(arena, &guess->layout.sort_by, sample->fields.items[column]);
        for (size_t row = 1; row < values->length; row++)
            ties[row] = ties[row] && vector_compare(values, row - 1, values, row) == 0;
    }
}

/* One bucket's rows say next to nothing about a key. */
static bool has_two_buckets(const Sample *sample)
{
    for (size_t row = 1; row < sample->rows->row_count; row++)
        if (sample->buckets[row] != sample->buckets[0])
            return true;
    return false;
}

Status guess_layout(Exam *exam, Guess *out, Error *err)
{
    *out = (Guess){.layout.partition_count = exam_layout(exam)->partition_count};
    SCOPED(Sample) sample = {0};
    SCOPED(Sample) screen = {0};
    TRY(sample_take(exam, &sample, err));
    if (!sample.rows || !has_two_buckets(&sample))
        return STATUS_OK;
    out->had_evidence = sample.rows->row_count >= SCREENED_ROWS;
    TRY(sample_thin(exam->arena, &sample, SCREENED_ROWS, &screen, err));
    Search search = {&exam->command->ctx, &sample, &screen, .highest_id = sample.highest_id};
    TRY(search_keys(exam->arena, &search, err));
    out->longest_tried = search.longest_tried;
    if (!search.best.count)
        return STATUS_OK;

    out->hash = search.best_hash;
    out->fits_all = search.best.is_exact;
    out->other_count = search.best.other_count;
    out->layout.bucket_count = search.best.count;
    for (size_t i = 0; i < search.best_size; i++)
        LIST_PUSH(exam->arena, &out->layout.bucket_by, sample.fields.items[search.best_key[i]]);
    guess_order(exam->arena, &sample, out);
    return STATUS_OK;
}

Status guess_confirm(Exam *exam, const Guess *guess, bool *out, Error *err)
{
    *out = guess->fits_all;
    if (!*out)
        return STATUS_OK;
    Table guessed = *exam->table;
    guessed.description.layout = guess->layout;
    guessed.description.layout.sort_by.count = 0;
    FileFinding *findings;
    TRY(layout_check_files(&exam->command->ctx, exam->arena, &guessed, &exam->files, &findings,
                           err));
    for (size_t i = 0; i < exam->files.file_count; i++)
        *out &= !findings[i].is_misplaced;
    return STATUS_OK;
}
