#include "vector/key_cells.h"

#define CELL_BITS 17
#define MAX_CELLS ((uint64_t)1 << CELL_BITS)
/* Clearing more cells than this for each row would cost more than hashing. */
#define MAX_CELLS_PER_ROW 64
#define MAX_WIDENINGS 16
#define MIN_ROWS_PER_TENANT 4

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
    memory_free(cells->tenants);
}

static void forget_cells(KeyCells *cells)
{
    if (cells->placed_rows < cells->tenant_count * MIN_ROWS_PER_TENANT)
        cells->widenings += MAX_WIDENINGS / 4;
    cells->tenant_count = cells->placed_rows = 0;
    memory_free(TAKE(cells->ids));
    memory_free(TAKE(cells->tenants));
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

/* Brings the digits up to date, and returns how many cells they make; over ROW_NONE if too many. */
static uint64_t follow_keys(KeyCells *cells, Vector *const *keys, size_t row_count)
{
    uint64_t cell_count = 1;
    bool has_widened = false;
    for (size_t i = 0; i < cells->key_count && cell_count <= ROW_NONE; i++) {
        KeyDigit *digit = &cells->digits[i], before = *digit;
        Vector *dictionary = keys[i]->dictionary;
        if (dictionary && dictionary != digit->dictionary) {
            *digit = (KeyDigit){vector_retain(dictionary), 0, (uint32_t)dictionary->length};
            vector_release(before.dictionary);
            forget_cells(cells);
        } else if (!dictionary && !cover_values(digit, keys[i], row_count)) {
            cells->widenings = MAX_WIDENINGS;
            return UINT64_MAX;
        } else if (digit->count != before.count) {
            has_widened = true;
            forget_cells(cells);
        }
        cell_count *= (uint64_t)digit->count + 1;
    }
    cells->widenings += has_widened;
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

static ALWAYS_INLINE uint32_t first_place(uint32_t cell)
{
    return cell * 0x9e3779b1U >> (32 - CELL_BITS);
}

/* Turns cells into their places, by open addressing. False once half of the places are taken. */
static bool place_cells(KeyCells *cells, uint32_t *restrict out, size_t row_count)
{
    enum { STEP = 1024 };
    uint32_t *restrict tenants = cells->tenants;
    uint32_t rows[STEP] = {0}, strangers[STEP] = {0};
    for (size_t start = 0; start < row_count; start += STEP) {
        size_t count = 0;
        for (size_t row = start, end = MIN(start + STEP, row_count); row < end; row++) {
            uint32_t cell = strangers[count] = out[row];
            rows[count] = (uint32_t)row;
            out[row] = first_place(cell);
            count += tenants[first_place(cell)] != cell;
        }
        for (size_t i = 0; i < count; i++) {
            uint32_t cell = strangers[i], place = first_place(cell);
            while ((tenants[place] != cell) & (tenants[place] != ROW_NONE))
                place = (place + 1) % MAX_CELLS;
            cells->tenant_count += tenants[place] == ROW_NONE;
            tenants[place] = cell;
            out[rows[i]] = place;
        }
        if (cells->tenant_count > MAX_CELLS / 2)
            return false;
    }
    cells->placed_rows += row_count;
    return true;
}

static Status make_empty(uint32_t **numbers, size_t count, Error *err)
{
    TRY(RESERVE(*numbers, count, err));
    memset(*numbers, 0xff, count * sizeof **numbers);
    return STATUS_OK;
}

Status key_cells_find(KeyCells *cells, Vector *const *keys, size_t key_count, size_t row_count,
                      uint32_t *out, bool *fit, Error *err)
{
    if (key_count == 1 && keys[0]->type->storage == STORAGE_STRUCT && !keys[0]->valid)
        return key_cells_find(cells, keys[0]->children, keys[0]->type->field_count, row_count, out,
                              fit, err);
    *fit = key_count && cells->widenings < MAX_WIDENINGS;
    bool has_codes = false;
    for (size_t i = 0; i < key_count; i++) {
        *fit &= may_be_digit(keys[i]);
        has_codes |= keys[i]->dictionary != NULL;
    }
    if (!*fit)
        return STATUS_OK;
    if (!cells->digits)
        TRY(memory_create(&cells->digits, key_count * sizeof *cells->digits, err));
    cells->key_count = key_count;
    uint64_t cell_count = follow_keys(cells, keys, row_count);
    bool too_many = cell_count > (has_codes ? ROW_NONE : MAX_CELLS);
    size_t place_count = MIN(cell_count, MAX_CELLS);
    cells->widenings += too_many;
    *fit = !too_many && (cells->ids || place_count <= MAX_CELLS_PER_ROW * row_count);
    if (!*fit)
        return STATUS_OK;
    if (!cells->ids)
        TRY(make_empty(&cells->ids, place_count, err));
    if (!cells->tenants && cell_count > MAX_CELLS)
        TRY(make_empty(&cells->tenants, place_count, err));
    for (size_t i = 0; i < key_count; i++)
        add_digit(cells->digits[i], keys[i], i == 0, row_count, out);
    if (cells->tenants && !place_cells(cells, out, row_count)) {
        forget_cells(cells);
        cells->widenings = MAX_WIDENINGS;
        *fit = false;
    }
    return STATUS_OK;
}
