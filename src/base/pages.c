/* A region keeps a bit for each page and hands out the lowest run that fits, which keeps live
 * blocks close together. Runs too long for a region get a mapping of their own; since those cannot
 * reuse a region's free pages, they hand as many back. Other free pages stay resident, ready for
 * reuse, as far as the allowance has room for them, and so do a few free mappings. */
#include "base/pages.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>

#define HUGE_BYTES (2 * MIB)
#define REGION_BYTES (64 * MIB)
#define REGION_PAGES (REGION_BYTES / PAGE_BYTES)
#define HUGE_PAGES (HUGE_BYTES / PAGE_BYTES)
#define MAX_SHARED_PAGES (REGION_PAGES / 4)
#define FREE_MAPPINGS_SHARE 64 /* of the allowance */

typedef struct Region {
    struct Region *next;
    char *base;
    size_t free_pages;
    size_t failed_count; /* no run this long is free */
    uint32_t touched;    /* a bit for each huge page that may be resident */
    uint64_t used[REGION_PAGES / 64];
} Region;

/* Of whole huge pages, which it keeps as it grows. */
typedef struct Mapping {
    struct Mapping *next;
    char *base;
    size_t size_bytes;
    bool is_free;
} Mapping;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Region *regions;
static Mapping *mappings;     /* the newest first */
static size_t resident_bytes; /* at most: touched huge pages, and whole mappings */
static size_t allowed_bytes;  /* 0: no bound */

static void lock_pages(void)
{
    pthread_mutex_lock(&lock);
}

static void unlock_pages(void)
{
    pthread_mutex_unlock(&lock);
}

/* The host program may fork while another of its threads runs a statement. */
static __attribute__((constructor)) void watch_for_fork(void)
{
    pthread_atfork(lock_pages, unlock_pages, unlock_pages);
}

static char *map_aligned(size_t size_bytes)
{
    char *raw = mmap(NULL, size_bytes + HUGE_BYTES, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (raw == MAP_FAILED)
        return NULL;
    size_t lead = -(uintptr_t)raw % HUGE_BYTES;
    if (lead)
        munmap(raw, lead);
    munmap(raw + lead + size_bytes, HUGE_BYTES - lead);
    madvise(raw + lead, size_bytes, MADV_HUGEPAGE);
    return raw + lead;
}

/* The first page in [from, end) that is used, or free; `end` if there is none. */
static size_t find_page(const Region *region, size_t from, size_t end, bool used)
{
    while (from < end) {
        uint64_t word = used ? region->used[from / 64] : ~region->used[from / 64];
        word >>= from % 64;
        if (word)
            return MIN(end, from + (size_t)__builtin_ctzll(word));
        from = (from / 64 + 1) * 64;
    }
    return end;
}

static void flip_pages(Region *region, size_t first, size_t count)
{
    while (count) {
        size_t span = MIN(count, 64 - first % 64);
        region->used[first / 64] ^= (UINT64_MAX >> (64 - span)) << (first % 64);
        first += span;
        count -= span;
    }
}

static void *region_take(Region *region, size_t count)
{
    if (count > region->free_pages || count >= region->failed_count)
        return NULL;
    size_t first = find_page(region, 0, REGION_PAGES, false);
    while (first + count <= REGION_PAGES) {
        size_t end = find_page(region, first, first + count, true);
        if (end == first + count) {
            flip_pages(region, first, count);
            region->free_pages -= count;
            for (size_t huge = first / HUGE_PAGES; huge <= (end - 1) / HUGE_PAGES; huge++) {
                resident_bytes += region->touched >> huge & 1 ? 0 : HUGE_BYTES;
                region->touched |= 1U << huge;
            }
            return region->base + first * PAGE_BYTES;
        }
        first = find_page(region, end, REGION_PAGES, false);
    }
    region->failed_count = count;
    return NULL;
}

static Region *region_open(void)
{
    Region *region = calloc(1, sizeof *region);
    char *base = region ? map_aligned(REGION_BYTES) : NULL;
    if (!base) {
        free(region);
        return NULL;
    }
    region->base = base;
    region->free_pages = REGION_PAGES;
    region->failed_count = SIZE_MAX;
    return region;
}

/* From here on, static functions need the lock. */
static void hand_back(size_t size_bytes)
{
    size_t done_bytes = 0;
    for (Region *region = regions; region && done_bytes < size_bytes; region = region->next) {
        for (size_t huge = REGION_BYTES / HUGE_BYTES; huge-- && done_bytes < size_bytes;) {
            size_t end = (huge + 1) * HUGE_PAGES;
            if (!(region->touched >> huge & 1) ||
                find_page(region, end - HUGE_PAGES, end, true) < end)
                continue;
            madvise(region->base + huge * HUGE_BYTES, HUGE_BYTES, MADV_DONTNEED);
            region->touched &= ~(1U << huge);
            done_bytes += HUGE_BYTES;
        }
    }
    resident_bytes -= done_bytes;
}

static void unmap_free(size_t kept_bytes)
{
    for (Mapping **link = &mappings, *mapping; (mapping = *link);) {
        if (!mapping->is_free || (mapping->base && mapping->size_bytes <= kept_bytes)) {
            kept_bytes -= mapping->is_free ? mapping->size_bytes : 0;
            link = &mapping->next;
            continue;
        }
        munmap(mapping->base, mapping->size_bytes);
        resident_bytes -= mapping->size_bytes;
        *link = mapping->next;
        free(mapping);
    }
}

static void keep_to_allowance(void)
{
    unmap_free(resident_bytes > allowed_bytes ? 0 : allowed_bytes / FREE_MAPPINGS_SHARE);
    if (allowed_bytes && resident_bytes > allowed_bytes)
        hand_back(resident_bytes - allowed_bytes);
}

static Mapping *mapping_at(const void *base)
{
    Mapping *mapping = mappings;
    while (mapping->base != base)
        mapping = mapping->next;
    return mapping;
}

/* Makes one that is in use hold `count` pages. If it cannot, it stays as it was. */
static void *mapping_grow(Mapping *mapping, size_t count)
{
    size_t size_bytes = CEIL_DIV(count, HUGE_PAGES) * HUGE_BYTES;
    if (size_bytes <= mapping->size_bytes)
        return mapping->base;
    /* A place of the kernel's choosing may not be aligned, and moving there splits huge pages. */
    char *place = map_aligned(size_bytes);
    if (!place || (mapping->base && mremap(mapping->base, mapping->size_bytes, size_bytes,
                                           MREMAP_MAYMOVE | MREMAP_FIXED, place) != place))
        return NULL;
    resident_bytes += size_bytes - mapping->size_bytes;
    hand_back(size_bytes - mapping->size_bytes);
    mapping->base = place;
    mapping->size_bytes = size_bytes;
    keep_to_allowance();
    return place;
}

/* The free one that is nearest in size, unless it would waste more than it saves. */
static Mapping *nearest_free(size_t size_bytes)
{
    Mapping *best = NULL;
    size_t least_gap = size_bytes;
    for (Mapping *mapping = mappings; mapping; mapping = mapping->next) {
        size_t gap = MAX(mapping->size_bytes, size_bytes) - MIN(mapping->size_bytes, size_bytes);
        if (mapping->is_free && gap < least_gap) {
            best = mapping;
            least_gap = gap;
        }
    }
    return best;
}

static void *take_mapping(size_t count)
{
    Mapping *mapping = nearest_free(count * PAGE_BYTES);
    if (!mapping) {
        if (!(mapping = malloc(sizeof *mapping)))
            return NULL;
        *mapping = (Mapping){mappings};
        mappings = mapping;
    }
    mapping->is_free = false;
    void *pages = mapping_grow(mapping, count);
    mapping->is_free = !pages;
    return pages;
}

static void *take_shared(size_t count)
{
    void *pages = NULL;
    size_t before_bytes = resident_bytes;
    for (Region **link = &regions; !pages; link = &(*link)->next) {
        if (!*link && !(*link = region_open()))
            break;
        pages = region_take(*link, count);
    }
    if (resident_bytes > before_bytes)
        keep_to_allowance();
    return pages;
}

static void give_shared(const char *pages, size_t count)
{
    Region *region = regions;
    while ((uintptr_t)pages - (uintptr_t)region->base >= REGION_BYTES)
        region = region->next;
    flip_pages(region, (size_t)(pages - region->base) / PAGE_BYTES, count);
    region->free_pages += count;
    region->failed_count = SIZE_MAX;
}

void *pages_alloc(size_t count)
{
    lock_pages();
    void *pages = count > MAX_SHARED_PAGES ? take_mapping(count) : take_shared(count);
    unlock_pages();
    return pages;
}

void pages_free(void *pages, size_t count)
{
    lock_pages();
    if (count > MAX_SHARED_PAGES)
        mapping_at(pages)->is_free = true;
    else
        give_shared(pages, count);
    /* What a growing block leaves behind must go before its larger copy fills up. */
    if (count >= HUGE_PAGES)
        keep_to_allowance();
    unlock_pages();
}

void *pages_grow(void *pages, size_t count, size_t new_count)
{
    if (count <= MAX_SHARED_PAGES)
        return NULL;
    lock_pages();
    void *moved = mapping_grow(mapping_at(pages), new_count);
    unlock_pages();
    return moved;
}

void pages_trim(void)
{
    lock_pages();
    unmap_free(0);
    hand_back(SIZE_MAX);
    unlock_pages();
}

void pages_add_allowance(int64_t size_bytes)
{
    lock_pages();
    allowed_bytes += (size_t)size_bytes;
    keep_to_allowance();
    unlock_pages();
}
