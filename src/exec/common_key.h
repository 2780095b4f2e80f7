/* Sorting rows of which most have one key, as in the bucket that NULLs fall in. */
#pragma once

#include "exec/shuffle.h"

/* Gives the range's rows as sorter_open would, if a sample finds such a key. Otherwise it leaves
 * `*out` NULL. */
FALLIBLE sort_around_common_key(Node *node, const Task *task, const RowShape *shape,
                                const Shuffle *shuffle, PartitionRange range, Stream **out,
                                Error *err);
