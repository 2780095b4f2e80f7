/* Searches in short lists of positions. */
#pragma once

#include "base/arena.h"

/* The position of `index` in the list, or -1. */
static inline ptrdiff_t index_find(const IndexList *list, size_t index)
{
    for (size_t at = 0; at < list->count; at++)
        if (list->items[at] == index)
            return (ptrdiff_t)at;
    return -1;
}

static inline bool indexes_have(const IndexList *list, size_t index)
{
    return index_find(list, index) >= 0;
}

static inline bool indexes_have_all(const IndexList *list, const IndexList *wanted)
{
    for (size_t at = 0; at < wanted->count; at++)
        if (!indexes_have(list, wanted->items[at]))
            return false;
    return true;
}

static inline bool indexes_equal(const IndexList *a, const IndexList *b)
{
    return a->count == b->count &&
           (!a->count || memcmp(a->items, b->items, a->count * sizeof *a->items) == 0);
}

/* The position of `index`, which is added if it is not there. */
static inline size_t indexes_include(Arena *arena, IndexList *list, size_t index)
{
    if (!indexes_have(list, index))
        LIST_PUSH(arena, list, index);
    return (size_t)index_find(list, index);
}
