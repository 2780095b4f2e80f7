/* Small blocks come from malloc and the rest from pages.h. Each thread keeps the batch-sized blocks
 * that it freed last, so a pipeline goes round the same few cache-warm buffers without a lock.
 * Under a sanitizer everything comes from malloc, where it can see it. */
#include "base/memory.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "base/pages.h"

#ifdef PAIL_SANITIZE
#define MIN_PAGED_BYTES SIZE_MAX
#else
#define MIN_PAGED_BYTES (8 * KIB)
#endif
#define MAX_BLOCK_BYTES ((size_t)1 << 46)
#define CACHED_SIZES 40  /* blocks of fewer pages than this are cached */
#define CACHED_PAGES 512 /* in all, by one thread */
#define LINE_BYTES 64

typedef struct Header {
    size_t capacity;
    size_t page_count; /* 0: from malloc */
} Header;

typedef struct Cache {
    void *free_runs[CACHED_SIZES]; /* each run begins with a pointer to the next */
    size_t page_count;
    bool registered;
} Cache;

static _Thread_local Cache cache;
static pthread_key_t cache_key;
static pthread_once_t cache_key_once = PTHREAD_ONCE_INIT;
static atomic_size_t used_bytes;
static atomic_long calls_until_fault;

static void cache_empty(void *pointer)
{
    Cache *own = pointer;
    for (size_t count = 0; count < CACHED_SIZES; count++) {
        while (own->free_runs[count]) {
            void *run = own->free_runs[count];
            own->free_runs[count] = *(void **)run;
            pages_free(run, count);
        }
    }
    *own = (Cache){0};
}

static void make_cache_key(void)
{
    pthread_key_create(&cache_key, cache_empty);
}

static void *take_pages(size_t count)
{
    void *run = count < CACHED_SIZES ? cache.free_runs[count] : NULL;
    if (!run)
        return pages_alloc(count);
    cache.free_runs[count] = *(void **)run;
    cache.page_count -= count;
    return run;
}

static void give_pages(void *run, size_t count)
{
    if (count >= CACHED_SIZES) {
        pages_free(run, count);
        return;
    }
    if (cache.page_count + count > CACHED_PAGES)
        cache_empty(&cache);
    if (!cache.registered) {
        pthread_once(&cache_key_once, make_cache_key);
        pthread_setspecific(cache_key, &cache);
        cache.registered = true;
    }
    *(void **)run = cache.free_runs[count];
    cache.free_runs[count] = run;
    cache.page_count += count;
}

static bool refused(size_t size_bytes)
{
    return size_bytes > MAX_BLOCK_BYTES ||
           (UNLIKELY(atomic_load_explicit(&calls_until_fault, memory_order_relaxed) > 0) &&
            atomic_fetch_sub(&calls_until_fault, 1) == 1);
}

static size_t pages_for(size_t size_bytes)
{
    return CEIL_DIV(LINE_BYTES + size_bytes + MEMORY_SLACK, PAGE_BYTES);
}

static Header *header_of(const void *block)
{
    return (Header *)block - 1;
}

static void *open_block(void *block, size_t capacity, size_t page_count)
{
    *header_of(block) = (Header){capacity, page_count};
    atomic_fetch_add_explicit(&used_bytes, capacity, memory_order_relaxed);
    return block;
}

static void *open_paged(char *run, size_t count, size_t lead_bytes)
{
    return open_block(run + lead_bytes, count * PAGE_BYTES - lead_bytes - MEMORY_SLACK, count);
}

static size_t lead_of(const void *block)
{
    return (uintptr_t)block % PAGE_BYTES;
}

/* Blocks start at different places in their pages, where there is room. If all started at the same
 * one they would compete for cache sets, and AMD's block copy would crawl between them. */
static size_t choose_lead(const char *run, size_t count, size_t size_bytes)
{
    size_t choices = (count * PAGE_BYTES - size_bytes - MEMORY_SLACK) / LINE_BYTES;
    size_t scrambled = (uintptr_t)run / PAGE_BYTES * 0x9e3779b97f4a7c15U >> 58;
    return LINE_BYTES * (1 + scrambled * MIN(choices, PAGE_BYTES / LINE_BYTES - 1) / 64);
}

void *memory_alloc(size_t size_bytes)
{
    if (refused(size_bytes))
        return NULL;
    if (size_bytes < MIN_PAGED_BYTES) {
        Header *header = malloc(sizeof *header + size_bytes + MEMORY_SLACK);
        return header ? open_block(header + 1, size_bytes, 0) : NULL;
    }
    size_t count = pages_for(size_bytes);
    char *run = take_pages(count);
    return run ? open_paged(run, count, choose_lead(run, count, size_bytes)) : NULL;
}

void *memory_zalloc(size_t size_bytes)
{
    void *block = memory_alloc(size_bytes);
    return block ? memset(block, 0, size_bytes) : NULL;
}

/* Keeps the contents. `block` may be NULL, and is still valid if NULL is returned. */
static void *memory_resize(void *block, size_t size_bytes)
{
    if (!block)
        return memory_alloc(size_bytes);
    Header old = *header_of(block);
    if (size_bytes <= old.capacity)
        return block;
    if (old.page_count && size_bytes <= MAX_BLOCK_BYTES) {
        size_t lead_bytes = lead_of(block), count = pages_for(lead_bytes + size_bytes);
        char *run = pages_grow((char *)block - lead_bytes, old.page_count, count);
        if (run) {
            atomic_fetch_sub_explicit(&used_bytes, old.capacity, memory_order_relaxed);
            return open_paged(run, count, lead_bytes);
        }
    }
    void *larger = memory_alloc(size_bytes);
    if (larger) {
        memcpy(larger, block, old.capacity);
        memory_free(block);
    }
    return larger;
}

void memory_free(void *block)
{
    if (!block)
        return;
    Header *header = header_of(block);
    atomic_fetch_sub_explicit(&used_bytes, header->capacity, memory_order_relaxed);
    if (header->page_count)
        give_pages((char *)block - lead_of(block), header->page_count);
    else
        free(header);
}

size_t memory_capacity(const void *block)
{
    return block ? header_of(block)->capacity : 0;
}

Status memory_reserve(void *slot, size_t count, size_t item_bytes, Error *err)
{
    void **block = slot;
    size_t size_bytes, capacity = memory_capacity(*block);
    if (__builtin_mul_overflow(count, item_bytes, &size_bytes))
        return error_no_memory(err);
    if (*block && size_bytes <= capacity)
        return STATUS_OK;
    /* Large blocks grow without a copy, so they can afford smaller steps. */
    size_t step_bytes = capacity > 16 * MIB ? capacity / 4 : capacity;
    void *larger = memory_resize(*block, MAX(size_bytes, capacity + step_bytes));
    if (!larger)
        return error_no_memory(err);
    *block = larger;
    return STATUS_OK;
}

Status memory_create(void *slot, size_t item_bytes, Error *err)
{
    void *item = memory_zalloc(item_bytes);
    *(void **)slot = item;
    return item ? STATUS_OK : error_no_memory(err);
}

void memory_free_slot(void *slot)
{
    memory_free(*(void **)slot);
}

size_t memory_used(void)
{
    return atomic_load_explicit(&used_bytes, memory_order_relaxed);
}

void memory_trim(void)
{
    cache_empty(&cache);
    pages_trim();
}

long memory_fail_at(long nth)
{
    long waiting = atomic_exchange(&calls_until_fault, nth);
    return MAX(waiting, 0);
}
