#include "base/arena.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/number_text.h"

#define MIN_BLOCK_BYTES (2 * KIB)
#define MAX_BLOCK_BYTES (256 * KIB)

typedef struct ArenaBlock {
    _Alignas(16) struct ArenaBlock *next;
} ArenaBlock;

typedef struct ArenaCleanup {
    struct ArenaCleanup *next;
    void (*release)(void *);
    void *resource;
} ArenaCleanup;

/* Untouched, and so free, until the system refuses a block. */
static _Alignas(16) char reserve[32 * MIB];
static atomic_size_t reserve_used_bytes;

static char *take_reserve(size_t size_bytes)
{
    size_t start = atomic_fetch_add(&reserve_used_bytes, size_bytes);
    if (size_bytes > sizeof reserve || start + size_bytes + MEMORY_SLACK > sizeof reserve) {
        fputs("pail: out of memory\n", stderr);
        abort();
    }
    return reserve + start;
}

static char *take_from_new_block(Arena *arena, size_t size_bytes)
{
    size_t usual_bytes = MIN(MAX(arena->size_bytes, MIN_BLOCK_BYTES), MAX_BLOCK_BYTES);
    size_t block_bytes = MAX(size_bytes, usual_bytes);
    ArenaBlock *block = memory_alloc(sizeof *block + block_bytes);
    if (!block)
        return take_reserve(size_bytes);
    block->next = arena->blocks;
    arena->blocks = block;
    arena->size_bytes += block_bytes;
    char *start = (char *)(block + 1);
    if (size_bytes < usual_bytes) {
        arena->next = start + size_bytes;
        arena->end = start + block_bytes;
    }
    return start;
}

static void *take(Arena *arena, size_t size_bytes)
{
    size_t rounded = CEIL_DIV(MAX(size_bytes, 1), 16) * 16;
    if (!arena->next || rounded > (size_t)(arena->end - arena->next))
        return take_from_new_block(arena, rounded);
    arena->next += rounded;
    return arena->next - rounded;
}

void arena_release(Arena *arena)
{
    while (arena->cleanups) {
        ArenaCleanup *cleanup = arena->cleanups;
        arena->cleanups = cleanup->next;
        cleanup->release(cleanup->resource);
    }
    /* The arena itself may live in one of its blocks. */
    ArenaBlock *block = arena->blocks;
    *arena = (Arena){0};
    while (block) {
        ArenaBlock *next = block->next;
        memory_free(block);
        block = next;
    }
}

void *arena_alloc(Arena *arena, size_t size_bytes)
{
    return memset(take(arena, size_bytes), 0, size_bytes);
}

void *arena_copy(Arena *arena, const void *bytes, size_t size)
{
    void *copy = take(arena, size);
    return size ? memcpy(copy, bytes, size) : copy;
}

char *arena_text(Arena *arena, Str text)
{
    char *copy = take(arena, text.size + 1);
    if (text.size)
        memcpy(copy, text.data, text.size);
    copy[text.size] = '\0';
    return copy;
}

char *arena_lower(Arena *arena, Str text)
{
    char *copy = arena_text(arena, text);
    for (size_t at = 0; at < text.size; at++)
        copy[at] = ascii_to_lower(copy[at]);
    return copy;
}

char *arena_keep(Arena *arena, const char *text)
{
    return text ? arena_text(arena, str_of(text)) : NULL;
}

char *arena_vprintf(Arena *arena, const char *format, va_list args)
{
    va_list again;
    va_copy(again, args);
    size_t size = (size_t)vsnprintf(NULL, 0, format, again) + 1;
    va_end(again);
    char *text = take(arena, size);
    vsnprintf(text, size, format, args);
    return text;
}

char *arena_printf(Arena *arena, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *text = arena_vprintf(arena, format, args);
    va_end(args);
    return text;
}

void arena_defer(Arena *arena, void (*release)(void *), void *resource)
{
    arena->cleanups = ARENA_NEW(arena, ArenaCleanup, arena->cleanups, release, resource);
}

void *arena_grow_list(Arena *arena, void *items, size_t count, size_t *capacity, size_t item_bytes)
{
    *capacity = MAX(4, 2 * count);
    void *larger = take(arena, *capacity * item_bytes);
    return count ? memcpy(larger, items, count * item_bytes) : larger;
}
