#include "vector/key_cells.h"

#define MAX_CELLS ((uint64_t)1 << 17)
/* Clearing more cells than this for each row would cost more than hashing. */
#define MAX_CELLS_PER_ROW 64
#define MAX_WIDENINGS 16

/* Values `low` to `low + count` - 1, and then NULL. */
typedef struct KeyDigit {
    Vector *dictionary;
    int64_t low;
    uint32_t count;
} KeyDigit;

void key_cells_release(KeyCells *cells)
{
    for (size_t i = 0; i < cells->key_count; i++)
        vector_release(cells->digits[i].dictionary);
    memory_free(cells->digits);
    memory_free(cells->ids);
}

static bool may_be_digit(const Vector *key)
{
    return key->dictionary || key->type->storage == STORAGE_BOOL ||
           key->type->storage == STORAGE_I32 || key->type->storage == STORAGE_I64;
}

static ALWAYS_INLINE int64_t value_at(const Vector *key, size_t row)
{
    switch (key->type->storage) {
    case STORAGE_BOOL: return key->bools[row];
    case STORAGE_I64: return key->i64[row];
    default: return key->i32[row]; /* codes too */
    }
}

/* Widens the digit to hold the key's values. False if they are too many. */
static KERNEL bool cover_values(KeyDigit *digit, const Vector *vector, size_t row_count)
{
    const Vector key = *vector;
    int64_t low = digit->count ? digit->low : INT64_MAX;
    int64_t high = digit->count ? digit->low + (digit->count - 1) : INT64_MIN;
    for (size_t row = 0; row < row_count; row++) {
        int64_t value = value_at(&key, row);
        bool is_valid = vector_is_valid(&key, row);
        low = MIN(low, is_valid ? value : INT64_MAX);
        high = MAX(high, is_valid ? value : INT64_MIN);
    }
    if (low > high)
        return true;
    if ((uint64_t)high - (uint64_t)low >= MAX_CELLS)
        return false;
    *digit = (KeyDigit){NULL, low, (uint32_t)(high - low + 1)};
    return true;
}

/* Brings the digits up to date, and returns how many cells they make; over MAX_CELLS if too many.
 */
static uint64_t follow_keys(KeyCells *cells, Vector *const *keys, size_t row_count)
{
    uint64_t cell_count = 1;
    bool has_widened = false;
    for (size_t i = 0; i < cells->key_count && cell_count <= MAX_CELLS; i++) {
        KeyDigit *digit = &cells->digits[i], before = *digit;
        Vector *dictionary = keys[i]->dictionary;
        if (dictionary && dictionary != digit->dictionary) {
            *digit = (KeyDigit){vector_retain(dictionary), 0,
                                (uint32_t)MIN(dictionary->length, MAX_CELLS)};
            vector_release(before.dictionary);
            memory_free(TAKE(cells->ids));
        } else if (!dictionary && !cover_values(digit, keys[i], row_count)) {
            cells->widenings = MAX_WIDENINGS;
            return UINT64_MAX;
        } else if (digit->count != before.count) {
            has_widened = true;
            memory_free(TAKE(cells->ids));
        }
        cell_count *= digit->count + 1;
    }
    cells->widenings += has_widened || cell_count > MAX_CELLS;
    return cell_count;
}

static KERNEL void add_digit(KeyDigit digit, const Vector *vector, bool is_first, size_t row_count,
                             uint32_t *restrict cells)
{
    const Vector key = *vector;
    for (size_t row = 0; row < row_count; row++) {
        uint32_t value = (uint32_t)value_at(&key, row) - (uint32_t)digit.low;
        cells[row] = (is_first ? 0 : cells[row] * (digit.count + 1)) +
                     (vector_is_valid(&key, row) ? value : digit.count);
    }
}

Status key_cells_find(KeyCells *cells, Vector *const *keys, size_t key_count, size_t row_count,
                      uint32_t *out, bool *fit, Error *err)
{
    if (key_count == 1 && keys[0]->type->storage == STORAGE_STRUCT && !keys[0]->valid)
        return key_cells_find(cells, keys[0]->children, keys[0]->type->field_count, row_count, out,
                              fit, err);
    *fit = key_count && cells->widenings < MAX_WIDENINGS;
    for (size_t i = 0; i < key_count; i++)
        *fit &= may_be_digit(keys[i]);
    if (!*fit)
        return STATUS_OK;
    if (!cells->digits)
        TRY(memory_create(&cells->digits, key_count * sizeof *cells->digits, err));
    cells->key_count = key_count;
    uint64_t cell_count = follow_keys(cells, keys, row_count);
    *fit = cell_count <= MAX_CELLS && (cells->ids || cell_count <= MAX_CELLS_PER_ROW * row_count);
    if (!*fit)
        return STATUS_OK;
    if (!cells->ids) {
        TRY(RESERVE(cells->ids, cell_count, err));
        memset(cells->ids, 0xff, cell_count * sizeof *cells->ids);
    }
    for (size_t i = 0; i < key_count; i++)
        add_digit(cells->digits[i], keys[i], i == 0, row_count, out);
    return STATUS_OK;
}
