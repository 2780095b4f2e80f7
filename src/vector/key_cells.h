/* Keys with few possible values need no hashing: dictionary codes, and integers that lie close
 * together, are the digits of a cell in an array. */
#pragma once

#include "vector/vector.h"

/* Zeroed is empty and ready. */
typedef struct KeyCells {
    struct KeyDigit *digits;
    size_t key_count;
    int widenings; /* of the integers' ranges; after a few it gives up */
    uint32_t *ids; /* the caller's number for each cell; ROW_NONE until it sets one */
} KeyCells;

void key_cells_release(KeyCells *cells);

/* Writes each row's cell, or clears `*fit`. When the keys' dictionaries or ranges change, so does
 * the meaning of cells, and all `ids` are forgotten. */
FALLIBLE key_cells_find(KeyCells *cells, Vector *const *keys, size_t key_count, size_t row_count,
                        uint32_t *out, bool *fit, Error *err);
