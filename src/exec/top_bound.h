/* What the tasks of a top-N have learned so far: a value of its first key that enough rows reach.
 * The scan below leaves out the rows, pages and row groups that do not.
 *
 * An aggregate of nothing but min and max has a bound for each call, and its scan leaves out the
 * pages and row groups that can improve on none. */
#pragma once

#include "exec/execution.h"

typedef struct TopBound TopBound;

/* Gives a node that can learn a bound, and the scan that its values come from, one to share. */
void top_bound_link(Node *node);

/* `keys` are those of a task's best rows, in order: so far, or in the end. Threads may call all of
 * these at once. */
FALLIBLE top_bound_offer(TopBound *bound, const Vector *keys, Error *err);
FALLIBLE top_bound_finish_task(TopBound *bound, const Vector *keys, Error *err);

/* `results` is one row, of an aggregate's calls. */
FALLIBLE top_bound_offer_extremes(TopBound *bound, const Batch *results, Error *err);

/* That of an aggregate's next call, or NULL. */
const TopBound *top_bound_next(const TopBound *bound);
/* Whether single rows are worth testing. */
bool top_bound_selects_rows(const TopBound *bound);
/* The field of the scan's table that it is about. */
size_t top_bound_column(const TopBound *bound);
SortOrder top_bound_order(const TopBound *bound);
bool top_bound_is_known(TopBound *bound);
/* Once it is known: writes the rows that may be among the top, and returns how many. */
size_t top_bound_select(TopBound *bound, const Vector *keys, uint32_t *rows);
/* `predicate`, which may be NULL, with the bound added if it is about the first `field_count`
 * fields alone. It lasts as long as the execution. */
const Predicate *top_bound_narrow(TopBound *bound, const Predicate *predicate, size_t field_count);
