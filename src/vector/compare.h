/* Spark's order and equality, for every type. NaN equals itself and exceeds all other numbers,
 * -0.0 equals 0.0, text goes by unsigned bytes, and arrays and structs go item by item. */
#pragma once

#include "vector/vector.h"

typedef struct SortOrder {
    bool descending;
    bool nulls_last;
} SortOrder;

/* Negative, zero or positive. NULL equals NULL and comes first. */
int vector_compare(const Vector *a, size_t a_row, const Vector *b, size_t b_row);

/* The same over several columns. NULL `orders` means ascending with NULLs first. */
int keys_compare(Vector *const *a, size_t a_row, Vector *const *b, size_t b_row,
                 const SortOrder *orders, size_t key_count);

/* Clears same[i] where a[a_rows[i]] differs from b[b_rows[i]]. NULL equals NULL. */
void vector_match(const Vector *a, const uint32_t *a_rows, const Vector *b, const uint32_t *b_rows,
                  size_t count, uint8_t *same);

/* Sets starts[row] where a row differs from the one before it. Leaves starts[0] alone. */
void vector_mark_changes(const Vector *vector, uint8_t *starts);

/* Whether the rows are in ascending order, NULLs first. */
bool rows_ascend(Vector *const *keys, size_t key_count, size_t row_count);

/* The first row in [start, end) of sorted `keys` that comes after the row `bound_row` of `bound`;
 * or, with `or_equal`, that does not come before it. `end` if there is none. */
size_t rows_search(Vector *const *keys, size_t start, size_t end, Vector *const *bound,
                   size_t bound_row, const SortOrder *orders, size_t key_count, bool or_equal);

/* Writes the rows that do not come after `bound_row` of `bound`, and returns how many. */
size_t vector_select_up_to(const Vector *vector, const Vector *bound, size_t bound_row,
                           SortOrder order, uint32_t *rows);

/* For each of `values`, how many rows of `sorted` are less, or with `or_equal` not greater.
 * `sorted` ascends and has no NULL. The count of a NULL value means nothing. */
void vector_count_below(const Vector *sorted, const Vector *values, bool or_equal,
                        uint32_t *counts);

/* As str_compare, for text that is followed by slack, as a vector's is. */
static ALWAYS_INLINE int text_compare(Str a, Str b)
{
    size_t shared = MIN(a.size, b.size), at = 0;
    /* Paths and URLs share long beginnings. */
    while (at + 32 <= shared && memcmp(a.data + at, b.data + at, 32) == 0)
        at += 32;
    for (; at < shared; at += 8) {
        uint64_t x = load_u64(a.data + at), y = load_u64(b.data + at);
        if (x == y)
            continue;
        if (at + (size_t)__builtin_ctzll(x ^ y) / 8 >= shared)
            break;
        return __builtin_bswap64(x) < __builtin_bswap64(y) ? -1 : 1;
    }
    return (a.size > b.size) - (a.size < b.size);
}
