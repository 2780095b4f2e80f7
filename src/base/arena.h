/* Memory for bookkeeping (trees, names, file lists), freed all at once. One thread at a time.
 *
 * Arena calls never return NULL: when the system refuses a block they draw on a fixed reserve,
 * which carries the statement to its next fallible allocation. So a size that comes from a file
 * must be checked against that file, or a limit, before it gets here. */
#pragma once

#include <stdarg.h>

#include "base/str.h"

typedef struct Arena {
    struct ArenaBlock *blocks;
    struct ArenaCleanup *cleanups;
    char *next, *end;
    size_t size_bytes;
} Arena;

/* Runs the deferred calls, newest first, and leaves a zeroed arena, which is empty and ready. */
void arena_release(Arena *arena);
DEFINE_SCOPED(Arena, arena_release)

/* Zeroed and 16-byte aligned. */
__attribute__((returns_nonnull)) void *arena_alloc(Arena *arena, size_t size_bytes);
__attribute__((returns_nonnull)) void *arena_copy(Arena *arena, const void *bytes, size_t size);
/* A copy with a NUL after it. */
__attribute__((returns_nonnull)) char *arena_text(Arena *arena, Str text);
/* The same with its ASCII letters in lower case. */
__attribute__((returns_nonnull)) char *arena_lower(Arena *arena, Str text);
/* A copy of `text`, unless that is NULL. */
char *arena_keep(Arena *arena, const char *text);
__attribute__((returns_nonnull)) char *arena_vprintf(Arena *arena, const char *format, va_list args)
    PRINTF_LIKE(2, 0);
__attribute__((returns_nonnull)) char *arena_printf(Arena *arena, const char *format, ...)
    PRINTF_LIKE(2, 3);
/* Ties a resource to the arena's lifetime. */
void arena_defer(Arena *arena, void (*release)(void *), void *resource);

#define ARENA_ARRAY(arena, type, count) ((type *)arena_alloc(arena, sizeof(type) * (count)))
/* ARENA_NEW(arena, Expr, .kind = EXPR_COLUMN) */
#define ARENA_NEW(arena, type, ...) ((type *)arena_copy(arena, &(type){__VA_ARGS__}, sizeof(type)))

/* A growing array in an arena; zeroed is empty. A copy of the struct shares its items, so only one
 * of the two may be pushed to. */
#define LIST(type)                                                                                 \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count, capacity;                                                                    \
    }

void *arena_grow_list(Arena *arena, void *items, size_t count, size_t *capacity, size_t item_bytes);

#define LIST_PUSH(arena, list, ...)                                                                \
    do {                                                                                           \
        __typeof__(list) list_ = (list);                                                           \
        __typeof__(*list_->items) item_ = __VA_ARGS__;                                             \
        if (list_->count >= list_->capacity)                                                       \
            list_->items = arena_grow_list(arena, (void *)list_->items, list_->count,              \
                                           &list_->capacity, sizeof item_);                        \
        list_->items[list_->count++] = item_;                                                      \
    } while (0)

typedef LIST(const char *) NameList;
typedef LIST(size_t) IndexList;
