/* Memory that grows with the data. It is counted, so operators know when to spill, and recently
 * freed blocks are reused, because fresh pages are slow on virtual machines. Any call may fail. */
#pragma once

#include "base/error.h"

/* Every block is 16-byte aligned and has this many spare bytes after its end, so that kernels may
 * read and write whole words past their last value. */
#define MEMORY_SLACK 64

MUST_USE void *memory_alloc(size_t size_bytes);
MUST_USE void *memory_zalloc(size_t size_bytes);
void memory_free(void *block);
/* Usable bytes, not counting the slack; 0 for NULL. */
size_t memory_capacity(const void *block);

/* Makes `*slot`, any pointer to a block or to NULL, hold `count` items. It keeps the contents and
 * grows geometrically. */
FALLIBLE memory_reserve(void *slot, size_t count, size_t item_bytes, Error *err);
#define RESERVE(pointer, count, err) memory_reserve(&(pointer), count, sizeof *(pointer), err)

/* Points `*slot` at one zeroed item. */
FALLIBLE memory_create(void *slot, size_t item_bytes, Error *err);
#define CREATE(pointer, err) memory_create(&(pointer), sizeof *(pointer), err)

/* `SCRATCH uint32_t *rows = NULL;` is freed when it goes out of scope. */
#define SCRATCH __attribute__((cleanup(memory_free_slot)))
void memory_free_slot(void *slot);

/* Bytes in live blocks, over the whole process. */
size_t memory_used(void);
/* Gives cached free blocks back to the system. */
void memory_trim(void);

/* For fault tests: the `nth` allocation from now fails, once. 0 disarms. Returns how many
 * allocations the previous call was still waiting for, so 0 if its fault happened. */
long memory_fail_at(long nth);
