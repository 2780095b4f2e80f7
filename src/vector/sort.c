/* Sorts rows a 64-bit word of key at a time. Each row's word, less the smallest, shares an integer
 * with the row's number, so one radix sort orders the rows and keeps ties as they were:
 *
 *     keys 907 903 907    ->    4|0  0|1  4|2    ->    0|1  4|0  4|2
 *
 * A word with too few bits to tell the rows apart takes in the next. Rows that still tie go round
 * again on what is left: bits that did not fit, the next 7 bytes of a string, the next column.
 * Arrays and structs have no words, and are merge sorted. */
#include "vector/sort.h"

#include "vector/radix.h"

#define TEXT_STEP 7
#define TEXT_GOES_ON 8 /* in a text word's low byte, which otherwise counts the bytes left */
#define MAX_DEPTH 48
#define MANY_ROWS 256 /* enough to repay work that is done once for them all */
#define SIGN_BIT ((uint64_t)1 << 63)

typedef struct Sorter {
    Vector *const *keys;
    const SortOrder *orders;
    size_t key_count;
    uint32_t **ranks; /* for a coded key, the place of each entry in its dictionary; or NULL */
    uint32_t *rows;
    uint64_t *words, *spare;
    int row_bits;
} Sorter;

/* Where rows that tie so far go on. */
typedef struct Cursor {
    size_t key;
    size_t offset; /* bytes of the value that are settled */
    bool no_nulls;
    int depth;
} Cursor;

static void merge_sort(const Sorter *sorter, size_t key, uint32_t *rows, uint32_t *spare,
                       size_t count)
{
    if (count < 2)
        return;
    size_t half = count / 2, left = 0, right = half;
    merge_sort(sorter, key, rows, spare, half);
    merge_sort(sorter, key, rows + half, spare, count - half);
    memcpy(spare, rows, half * sizeof *rows);
    Vector *const *keys = sorter->keys + key;
    const SortOrder *orders = sorter->orders ? sorter->orders + key : NULL;
    for (size_t next = 0; left < half; next++) {
        bool take_right = right < count && keys_compare(keys, rows[right], keys, spare[left],
                                                        orders, sorter->key_count - key) < 0;
        rows[next] = take_right ? rows[right++] : spare[left++];
    }
}

static ALWAYS_INLINE uint64_t text_word(Str text, size_t offset)
{
    size_t left = MIN(text.size - offset, TEXT_GOES_ON);
    uint64_t bytes = __builtin_bswap64(load_u64(text.data + offset));
    return (bytes & ~(UINT64_MAX >> (8 * MIN(left, TEXT_STEP)))) | left;
}

static ALWAYS_INLINE uint64_t key_word(const Vector *key, Storage storage, size_t offset,
                                       size_t row)
{
    switch (storage) {
    case STORAGE_BOOL: return key->bools[row];
    case STORAGE_I32: return (uint64_t)(int64_t)key->i32[row] ^ SIGN_BIT;
    case STORAGE_I64: return (uint64_t)key->i64[row] ^ SIGN_BIT;
    case STORAGE_I128:
        return offset ? (uint64_t)key->i128[row] : (uint64_t)(key->i128[row] >> 64) ^ SIGN_BIT;
    case STORAGE_F32: return real_ordered_bits(key->f32[row]);
    case STORAGE_F64: return real_ordered_bits(key->f64[row]);
    default: return text_word(vector_text(key, row), offset);
    }
}

static ALWAYS_INLINE void fill_words(const Vector *restrict key, Storage storage, size_t offset,
                                     const uint32_t *rows, size_t count, uint64_t *restrict words)
{
    for (size_t i = 0; i < count; i++)
        words[i] = key_word(key, storage, offset, rows[i]);
}

static void load_words(const Sorter *sorter, Cursor at, const uint32_t *rows, size_t count,
                       uint64_t *words)
{
    const Vector *key = sorter->keys[at.key];
    const uint32_t *ranks = sorter->ranks[at.key];
    if (ranks) {
        for (size_t i = 0; i < count; i++)
            words[i] = ranks[key->codes[rows[i]]];
        return;
    }
    switch (key->type->storage) {
#define X(TAG, member, Item)                                                                       \
    case TAG: fill_words(key, TAG, at.offset, rows, count, words); break;
        FIXED_STORAGES(X)
#undef X
    default: fill_words(key, STORAGE_BYTES, at.offset, rows, count, words);
    }
}

typedef struct Spread {
    uint64_t min, max;
    uint64_t varying; /* the bits in which the words differ */
} Spread;

/* Flips the words of a descending key, and measures them. */
static KERNEL Spread measure(uint64_t *words, size_t count, bool descending)
{
    for (size_t i = 0; descending && i < count; i++)
        words[i] = ~words[i];
    /* AVX2 compares only signed words. */
    int64_t min = INT64_MAX, max = INT64_MIN;
    uint64_t first = words[0], varying = 0;
    for (size_t i = 0; i < count; i++) {
        int64_t word = (int64_t)(words[i] ^ SIGN_BIT);
        min = MIN(min, word);
        max = MAX(max, word);
        varying |= words[i] ^ first;
    }
    return (Spread){(uint64_t)min ^ SIGN_BIT, (uint64_t)max ^ SIGN_BIT, varying};
}

/* Closes up the bits that all words share, such as the top half of each digit in a string. */
static KERNEL void squeeze(uint64_t *words, size_t count, uint64_t varying)
{
    enum { STEP = 256 };
    for (size_t start = 0; start < count; start += STEP) {
        uint64_t squeezed[STEP] = {0};
        size_t step = MIN(STEP, count - start);
        int used_bits = 0;
        for (uint64_t left = varying; left;) {
            uint64_t stretch = left & ~(left + (left & -left)); /* the lowest run of set bits */
            int shift = __builtin_ctzll(stretch) - used_bits;
            for (size_t i = 0; i < step; i++)
                squeezed[i] |= (words[start + i] & stretch) >> shift;
            used_bits += __builtin_popcountll(stretch);
            left &= ~stretch;
        }
        memcpy(words + start, squeezed, step * sizeof *words);
    }
}

/* Words as they take part in a sort: each less `base` fits in `bits`. */
typedef struct Digit {
    uint64_t base;
    int bits;
    bool goes_on_alike; /* all rows go on from the same cursor */
} Digit;

static Digit load_digit(const Sorter *sorter, Cursor at, size_t start, size_t count,
                        uint64_t *words)
{
    load_words(sorter, at, sorter->rows + start, count, words);
    Spread spread = measure(words, count, sorter->orders && sorter->orders[at.key].descending);
    bool is_text = sorter->keys[at.key]->type->storage == STORAGE_BYTES && !sorter->ranks[at.key];
    Digit digit = {spread.min, bit_width(spread.max - spread.min),
                   !is_text || !(spread.varying & TEXT_GOES_ON)};
    if (count >= MANY_ROWS && __builtin_popcountll(spread.varying) + 4 <= digit.bits) {
        squeeze(words, count, spread.varying);
        digit.base = 0;
        digit.bits = __builtin_popcountll(spread.varying);
    }
    return digit;
}

/* Appends the top `bits` of each of `more` to `words`. */
static KERNEL void append_digit(uint64_t *restrict words, uint64_t base,
                                const uint64_t *restrict more, Digit digit, int bits, size_t count)
{
    for (size_t i = 0; i < count; i++)
        words[i] = (words[i] - base) << bits | (more[i] - digit.base) >> (digit.bits - bits);
}

/* Orders the rows by the top `bits` of their words. */
static KERNEL void order_by_words(const Sorter *sorter, size_t start, size_t count, Digit digit,
                                  int bits)
{
    uint64_t *restrict words = sorter->words + start;
    uint32_t *restrict rows = sorter->rows + start;
    int row_bits = sorter->row_bits;
    for (size_t i = 0; i < count; i++)
        words[i] = (words[i] - digit.base) >> (digit.bits - bits) << row_bits | rows[i];
    size_t sorted_count = 1;
    while (sorted_count < count && words[sorted_count - 1] < words[sorted_count])
        sorted_count++;
    if (sorted_count == count)
        return;
    radix_sort(words, sorter->spare + start, count, row_bits, row_bits + bits);
    uint64_t row_mask = ((uint64_t)1 << row_bits) - 1;
    for (size_t i = 0; i < count; i++)
        rows[i] = (uint32_t)(words[i] & row_mask);
}

/* Where to go on for rows whose whole word equals that of `row`. */
static Cursor step_past(const Sorter *sorter, Cursor at, size_t row)
{
    const Vector *key = sorter->keys[at.key];
    Storage storage = key->type->storage;
    if (storage == STORAGE_I128 && !at.offset)
        at.offset = sizeof(uint64_t);
    else if (storage == STORAGE_BYTES && !sorter->ranks[at.key] &&
             vector_text(key, row).size - at.offset >= TEXT_GOES_ON)
        at.offset += TEXT_STEP;
    else
        at = (Cursor){.key = at.key + 1, .depth = at.depth};
    return at;
}

/* How many more bytes of text the rows all share. One pass finds what would take one for each word.
 */
static size_t shared_bytes(const Sorter *sorter, Cursor at, size_t start, size_t count)
{
    const Vector *key = sorter->keys[at.key];
    const uint32_t *rows = sorter->rows + start;
    Str first = vector_text(key, rows[0]);
    size_t end = first.size;
    for (size_t i = 1; i < count && end > at.offset; i++) {
        Str text = vector_text(key, rows[i]);
        end = MIN(end, text.size);
        for (size_t offset = at.offset; offset < end; offset += sizeof(uint64_t)) {
            uint64_t differing = load_u64(first.data + offset) ^ load_u64(text.data + offset);
            if (differing)
                end = MIN(end, offset + (size_t)__builtin_ctzll(differing) / 8);
        }
    }
    return end - at.offset;
}

/* Moves the NULLs to their end of the rows, and returns how many there are. */
static size_t set_nulls_aside(const Sorter *sorter, size_t key, size_t start, size_t count)
{
    const uint8_t *valid = sorter->keys[key]->valid;
    uint32_t *rows = sorter->rows + start, *later = (uint32_t *)(sorter->spare + start);
    bool nulls_last = sorter->orders && sorter->orders[key].nulls_last;
    size_t early_count = 0, later_count = 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t row = rows[i];
        bool is_early = valid[row] == nulls_last;
        rows[early_count] = later[later_count] = row;
        early_count += is_early;
        later_count += !is_early;
    }
    memcpy(rows + early_count, later, later_count * sizeof *rows);
    return nulls_last ? later_count : early_count;
}

static void sort_run(const Sorter *sorter, Cursor at, size_t start, size_t count);

static void sort_ties(const Sorter *sorter, Cursor at, size_t start, size_t count, bool whole_words)
{
    const uint64_t *words = sorter->words;
    for (size_t first = start, next; first < start + count; first = next) {
        next = first + 1;
        while (next < start + count && !((words[next] ^ words[first]) >> sorter->row_bits))
            next++;
        if (next - first > 1)
            sort_run(sorter, whole_words ? step_past(sorter, at, sorter->rows[first]) : at, first,
                     next - first);
    }
}

static bool has_plain_words(const Sorter *sorter, Cursor at)
{
    return at.key < sorter->key_count && !type_is_nested(sorter->keys[at.key]->type) &&
           (at.no_nulls || !sorter->keys[at.key]->valid);
}

/* `digit` is that of `at`, and is already loaded. */
static void sort_from_digit(const Sorter *sorter, Cursor at, Digit digit, size_t start,
                            size_t count)
{
    int room = 64 - sorter->row_bits;
    bool whole = digit.bits <= room;
    while (count >= MANY_ROWS && digit.goes_on_alike &&
           digit.bits < MIN(room, bit_width(count) + 4)) {
        Cursor next = step_past(sorter, at, sorter->rows[start]);
        if (!has_plain_words(sorter, next))
            break;
        Digit more = load_digit(sorter, next, start, count, sorter->spare + start);
        int bits = MIN(more.bits, room - digit.bits);
        append_digit(sorter->words + start, digit.base, sorter->spare + start, more, bits, count);
        at = next;
        whole = bits == more.bits;
        digit = (Digit){0, digit.bits + bits, more.goes_on_alike};
    }
    bool is_last = whole && digit.goes_on_alike &&
                   step_past(sorter, at, sorter->rows[start]).key == sorter->key_count;
    order_by_words(sorter, start, count, digit, MIN(digit.bits, room));
    if (!is_last)
        sort_ties(sorter, at, start, count, whole);
}

static void sort_run(const Sorter *sorter, Cursor at, size_t start, size_t count)
{
    at.depth++;
    while (count > 1 && at.key < sorter->key_count) {
        const Vector *key = sorter->keys[at.key];
        SortOrder order = sorter->orders ? sorter->orders[at.key] : (SortOrder){0};
        if (type_is_nested(key->type) || at.depth > MAX_DEPTH) {
            merge_sort(sorter, at.key, sorter->rows + start, (uint32_t *)(sorter->spare + start),
                       count);
            return;
        }
        if (key->valid && !at.no_nulls) {
            size_t null_count = set_nulls_aside(sorter, at.key, start, count);
            count -= null_count;
            sort_run(sorter, (Cursor){.key = at.key + 1, .depth = at.depth},
                     order.nulls_last ? start + count : start, null_count);
            start += order.nulls_last ? 0 : null_count;
            at.no_nulls = true;
            continue;
        }
        Digit digit = load_digit(sorter, at, start, count, sorter->words + start);
        if (digit.bits) {
            sort_from_digit(sorter, at, digit, start, count);
            return;
        }
        at = step_past(sorter, at, sorter->rows[start]);
        if (at.offset && key->type->storage == STORAGE_BYTES)
            at.offset += shared_bytes(sorter, at, start, count);
    }
}

static Status rank_dictionary(Vector *dictionary, Arena *arena, uint32_t **out, Error *err)
{
    uint32_t *order = ARENA_ARRAY(arena, uint32_t, dictionary->length);
    uint32_t *ranks = ARENA_ARRAY(arena, uint32_t, dictionary->length);
    TRY(sort_rows(&dictionary, NULL, 1, dictionary->length, order, err));
    for (size_t i = 1; i < dictionary->length; i++)
        ranks[order[i]] = ranks[order[i - 1]] + !str_equal(vector_text(dictionary, order[i - 1]),
                                                           vector_text(dictionary, order[i]));
    *out = ranks;
    return STATUS_OK;
}

Status sort_rows(Vector *const *keys, const SortOrder *orders, size_t key_count, size_t row_count,
                 uint32_t *rows, Error *err)
{
    for (size_t row = 0; row < row_count; row++)
        rows[row] = (uint32_t)row;
    if (row_count < 2 || !key_count)
        return STATUS_OK;

    SCOPED(Arena) arena = {0};
    SCRATCH uint64_t *words = NULL;
    SCRATCH uint64_t *spare = NULL;
    uint32_t **ranks = ARENA_ARRAY(&arena, uint32_t *, key_count);
    for (size_t i = 0; i < key_count; i++)
        if (keys[i]->dictionary && keys[i]->dictionary->length <= row_count)
            TRY(rank_dictionary(keys[i]->dictionary, &arena, &ranks[i], err));
    TRY(RESERVE(words, row_count, err));
    TRY(RESERVE(spare, row_count, err));
    Sorter sorter = {keys, orders, key_count, ranks, rows, words, spare, bit_width(row_count - 1)};
    sort_run(&sorter, (Cursor){0}, 0, row_count);
    return STATUS_OK;
}
