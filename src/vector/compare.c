#include "vector/compare.h"

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

static int compare_nested(const Vector *a, size_t a_row, const Vector *b, size_t b_row)
{
    if (a->type->storage == STORAGE_STRUCT)
        return keys_compare(a->children, a_row, b->children, b_row, NULL, a->type->field_count);
    int64_t a_size = a->offsets[a_row + 1] - a->offsets[a_row];
    int64_t b_size = b->offsets[b_row + 1] - b->offsets[b_row];
    for (int64_t i = 0; i < MIN(a_size, b_size); i++) {
        int order = vector_compare(a->children[0], (size_t)(a->offsets[a_row] + i), b->children[0],
                                   (size_t)(b->offsets[b_row] + i));
        if (order)
            return order;
    }
    return ORDER(a_size, b_size);
}

static ALWAYS_INLINE int compare_values(Storage storage, const Vector *a, size_t a_row,
                                        const Vector *b, size_t b_row)
{
    switch (storage) {
    case STORAGE_BOOL: return ORDER(a->bools[a_row], b->bools[b_row]);
    case STORAGE_I32: return ORDER(a->i32[a_row], b->i32[b_row]);
    case STORAGE_I64: return ORDER(a->i64[a_row], b->i64[b_row]);
    case STORAGE_I128: return ORDER(a->i128[a_row], b->i128[b_row]);
    case STORAGE_F32: return real_compare(a->f32[a_row], b->f32[b_row]);
    case STORAGE_F64: return real_compare(a->f64[a_row], b->f64[b_row]);
    case STORAGE_BYTES: return text_compare(vector_text(a, a_row), vector_text(b, b_row));
    default: return compare_nested(a, a_row, b, b_row);
    }
}

int vector_compare(const Vector *a, size_t a_row, const Vector *b, size_t b_row)
{
    bool a_valid = vector_is_valid(a, a_row), b_valid = vector_is_valid(b, b_row);
    if (!a_valid || !b_valid)
        return a_valid - b_valid;
    return compare_values(a->type->storage, a, a_row, b, b_row);
}

int keys_compare(Vector *const *a, size_t a_row, Vector *const *b, size_t b_row,
                 const SortOrder *orders, size_t key_count)
{
    for (size_t i = 0; i < key_count; i++) {
        int order = vector_compare(a[i], a_row, b[i], b_row);
        if (!order)
            continue;
        if (!orders)
            return order;
        bool has_null = !vector_is_valid(a[i], a_row) || !vector_is_valid(b[i], b_row);
        return (has_null ? orders[i].nulls_last : orders[i].descending) ? -order : order;
    }
    return 0;
}

/* Short text is compared a word at a time, reading into the slack. */
static ALWAYS_INLINE bool text_equal(Str a, Str b)
{
    if (UNLIKELY(a.size > 16))
        return str_equal(a, b);
    static const uint8_t ones[32] = {255, 255, 255, 255, 255, 255, 255, 255,
                                     255, 255, 255, 255, 255, 255, 255, 255};
    const uint8_t *mask = ones + 16 - a.size;
    uint64_t low = (load_u64(a.data) ^ load_u64(b.data)) & load_u64(mask);
    uint64_t high = (load_u64(a.data + 8) ^ load_u64(b.data + 8)) & load_u64(mask + 8);
    return !(low | high | (a.size ^ b.size));
}

static ALWAYS_INLINE bool rows_equal(Storage storage, bool has_nulls, const Vector *a, size_t a_row,
                                     const Vector *b, size_t b_row)
{
    bool equal;
    switch (storage) {
    case STORAGE_I32: equal = a->i32[a_row] == b->i32[b_row]; break;
    case STORAGE_I64: equal = a->i64[a_row] == b->i64[b_row]; break;
    case STORAGE_BYTES: equal = text_equal(vector_text(a, a_row), vector_text(b, b_row)); break;
    default: equal = compare_values(storage, a, a_row, b, b_row) == 0;
    }
    if (!has_nulls)
        return equal;
    bool a_valid = vector_is_valid(a, a_row), b_valid = vector_is_valid(b, b_row);
    return (a_valid == b_valid) & (equal | !a_valid);
}

/* Calls `loop(storage, has_nulls, ...)` with constants where that makes it faster. */
#define SPECIALISE(loop, storage, has_nulls, ...)                                                  \
    do {                                                                                           \
        if ((storage) == STORAGE_I32)                                                              \
            (has_nulls) ? loop(STORAGE_I32, true, __VA_ARGS__)                                     \
                        : loop(STORAGE_I32, false, __VA_ARGS__);                                   \
        else if ((storage) == STORAGE_I64)                                                         \
            (has_nulls) ? loop(STORAGE_I64, true, __VA_ARGS__)                                     \
                        : loop(STORAGE_I64, false, __VA_ARGS__);                                   \
        else if ((storage) == STORAGE_BYTES)                                                       \
            loop(STORAGE_BYTES, has_nulls, __VA_ARGS__);                                           \
        else                                                                                       \
            loop(storage, has_nulls, __VA_ARGS__);                                                 \
    } while (0)

static ALWAYS_INLINE void match_rows(Storage storage, bool has_nulls, const Vector *a,
                                     const uint32_t *a_rows, const Vector *b,
                                     const uint32_t *b_rows, size_t count, uint8_t *restrict same)
{
    for (size_t i = 0; i < count; i++)
        same[i] &= rows_equal(storage, has_nulls, a, a_rows[i], b, b_rows[i]);
}

void vector_match(const Vector *a, const uint32_t *a_rows, const Vector *b, const uint32_t *b_rows,
                  size_t count, uint8_t *same)
{
    if (a->type->storage == STORAGE_STRUCT && !a->valid && !b->valid) {
        for (size_t i = 0; i < a->type->field_count; i++)
            vector_match(a->children[i], a_rows, b->children[i], b_rows, count, same);
        return;
    }
    SPECIALISE(match_rows, a->type->storage, a->valid || b->valid, a, a_rows, b, b_rows, count,
               same);
}

static ALWAYS_INLINE void mark_rows(Storage storage, bool has_nulls, const Vector *restrict vector,
                                    uint8_t *restrict starts)
{
    for (size_t row = 1, length = vector->length; row < length; row++)
        starts[row] |= !rows_equal(storage, has_nulls, vector, row - 1, vector, row);
}

/* Equal codes are equal text, so only rows where the code changes need a look at the text. */
static ALWAYS_INLINE void mark_coded(const Vector *vector, uint8_t *restrict starts)
{
    enum { STEP = 1024 };
    uint8_t changed[STEP];
    uint32_t rows[STEP];
    for (size_t start = 1; start < vector->length; start += STEP) {
        size_t count = MIN(STEP, vector->length - start);
        const uint32_t *codes = vector->codes + start - 1;
        for (size_t i = 0; i < count; i++)
            changed[i] = codes[i] != codes[i + 1];
        for (size_t i = 0; vector->valid && i < count; i++)
            changed[i] |= vector->valid[start + i - 1] != vector->valid[start + i];
        count = mask_to_rows(changed, count, rows);
        for (size_t i = 0; i < count; i++) {
            size_t row = start + rows[i];
            starts[row] |= !rows_equal(STORAGE_BYTES, vector->valid, vector, row - 1, vector, row);
        }
    }
}

static KERNEL void mark_changes(const Vector *vector, uint8_t *starts)
{
    if (vector->dictionary)
        mark_coded(vector, starts);
    else
        SPECIALISE(mark_rows, vector->type->storage, vector->valid != NULL, vector, starts);
}

void vector_mark_changes(const Vector *vector, uint8_t *starts)
{
    mark_changes(vector, starts);
}

static ALWAYS_INLINE int compare_rows(Storage storage, bool has_nulls, const Vector *a,
                                      size_t a_row, const Vector *b, size_t b_row)
{
    return has_nulls ? vector_compare(a, a_row, b, b_row)
                     : compare_values(storage, a, a_row, b, b_row);
}

static ALWAYS_INLINE void find_descent(Storage storage, bool has_nulls, const Vector *vector,
                                       size_t row_count, bool *found)
{
    size_t descents = 0;
    for (size_t row = 1; row < row_count; row++)
        descents += compare_rows(storage, has_nulls, vector, row - 1, vector, row) > 0;
    *found = descents != 0;
}

bool rows_ascend(Vector *const *keys, size_t key_count, size_t row_count)
{
    bool descends = false;
    if (key_count == 1)
        SPECIALISE(find_descent, keys[0]->type->storage, keys[0]->valid != NULL, keys[0], row_count,
                   &descends);
    for (size_t row = 1; key_count > 1 && row < row_count && !descends; row++)
        descends = keys_compare(keys, row - 1, keys, row, NULL, key_count) > 0;
    return !descends;
}

size_t rows_search(Vector *const *keys, size_t start, size_t end, Vector *const *bound,
                   size_t bound_row, const SortOrder *orders, size_t key_count, bool or_equal)
{
    while (start < end) {
        size_t middle = start + (end - start) / 2;
        int order = keys_compare(keys, middle, bound, bound_row, orders, key_count);
        if (order > 0 || (order == 0 && or_equal))
            end = middle;
        else
            start = middle + 1;
    }
    return start;
}

static ALWAYS_INLINE void select_up_to(Storage storage, bool has_nulls, const Vector *vector,
                                       const Vector *bound, size_t bound_row, SortOrder order,
                                       uint32_t *restrict rows, size_t *count)
{
    size_t kept = 0;
    const Vector values = *vector, limit = *bound; /* so that no field is read again for each row */
    for (size_t row = 0; row < values.length; row++) {
        int place = compare_values(storage, &values, row, &limit, bound_row);
        bool keep = order.descending ? place >= 0 : place <= 0;
        if (has_nulls) {
            bool valid = vector_is_valid(vector, row),
                 bound_valid = vector_is_valid(bound, bound_row);
            keep = valid == bound_valid ? keep | !valid : valid == order.nulls_last;
        }
        rows[kept] = (uint32_t)row;
        kept += keep;
    }
    *count = kept;
}

size_t vector_select_up_to(const Vector *vector, const Vector *bound, size_t bound_row,
                           SortOrder order, uint32_t *rows)
{
    size_t count;
    SPECIALISE(select_up_to, vector->type->storage, vector->valid || bound->valid, vector, bound,
               bound_row, order, rows, &count);
    return count;
}

/* All values take each step of the search together, so that their loads overlap. */
static ALWAYS_INLINE void count_below(Storage storage, bool has_nulls, const Vector *sorted,
                                      const Vector *values, bool or_equal,
                                      uint32_t *restrict counts)
{
    (void)has_nulls;
    size_t row_count = values->length;
    memset(counts, 0, row_count * sizeof *counts);
    for (uint32_t left = (uint32_t)sorted->length; left; left /= 2) {
        uint32_t step = left - left / 2;
        for (size_t row = 0; row < row_count; row++) {
            int order = compare_values(storage, sorted, counts[row] + step - 1, values, row);
            counts[row] += step & -(uint32_t)(order < or_equal);
        }
    }
}

void vector_count_below(const Vector *sorted, const Vector *values, bool or_equal, uint32_t *counts)
{
    SPECIALISE(count_below, values->type->storage, false, sorted, values, or_equal, counts);
}
