/* Runs of whole pages, for memory.c. They are cut from regions backed by huge pages: on a virtual
 * machine, faulting in small pages costs more than the work done on them. */
#pragma once

#include "base/compiler.h"

#define PAGE_BYTES ((size_t)4096)

/* NULL if the system refuses. */
void *pages_alloc(size_t count);
void pages_free(void *pages, size_t count);
/* Grows a run without copying it, or returns NULL and leaves it alone. */
void *pages_grow(void *pages, size_t count, size_t new_count);
/* Gives all free pages back to the system. */
void pages_trim(void);
/* Free pages go back to the system where keeping them would take the resident size past the sum of
 * the allowances, if there are any. A negative size withdraws one. Nothing is refused for it. */
void pages_add_allowance(int64_t size_bytes);
