/* Sorting of short lists. Columns are sorted by vector/sort.h. */
#pragma once

#include <stdlib.h>

#include "base/compiler.h"

static inline int compare_u64(const void *a, const void *b)
{
    uint64_t x = *(const uint64_t *)a, y = *(const uint64_t *)b;
    return (x > y) - (x < y);
}

/* Ascending. `numbers` may be NULL if there are none. */
static inline void sort_u64(uint64_t *numbers, size_t count)
{
    if (count > 1)
        qsort(numbers, count, sizeof *numbers, compare_u64);
}
