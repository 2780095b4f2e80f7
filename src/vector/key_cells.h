/* Keys with few possible values need no hashing: dictionary codes, and integers that lie close
 * together, are the digits of a cell in an array. Where codes make too many cells for that, the few
 * that occur get places in it by their number, which costs far less than hashing their text. */
#pragma once

#include "vector/vector.h"

/* Zeroed is empty and ready. */
typedef struct KeyCells {
    struct KeyDigit *digits;
    size_t key_count;
    int widenings;     /* of the integers' ranges; after a few it gives up */
    uint32_t *ids;     /* the caller's number for each cell; ROW_NONE until it sets one */
    uint32_t *tenants; /* if cells are too many: the one that has each place, or ROW_NONE */
    size_t tenant_count, placed_rows;
} KeyCells;

void key_cells_release(KeyCells *cells);

/* Writes each row's cell, or clears `*fit`. When the keys' dictionaries or ranges change, so does
 * the meaning of cells, and all `ids` are forgotten. */
FALLIBLE key_cells_find(KeyCells *cells, Vector *const *keys, size_t key_count, size_t row_count,
                        uint32_t *out, bool *fit, Error *err);
