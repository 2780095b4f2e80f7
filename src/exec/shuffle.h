/* Rows set aside by partition, in memory while it lasts and then on disk. Exchanges, the table
 * writer and sorts that outgrow their memory all keep their rows here.
 *
 * A partition gives its rows back by task number and then as they were added, so the outcome does
 * not depend on the number of threads or on what was spilled. */
#pragma once

#include "exec/operator.h"

typedef struct Shuffle Shuffle;

/* Spills are put down to `node`. A private shuffle is one task's overflow: it has one writer, and
 * keeps nothing in memory. */
FALLIBLE shuffle_open(Node *node, const RowShape *shape, bool is_private, Shuffle **out,
                      Error *err);
void shuffle_close(Shuffle *shuffle); /* NULL is fine */
DEFINE_OWNED(Shuffle, shuffle_close)

/* Tasks on different workers may add at once. */
FALLIBLE shuffle_add(Shuffle *shuffle, const Task *task, const Batch *batch,
                     const uint32_t *partitions, Error *err);
FALLIBLE shuffle_add_to(Shuffle *shuffle, const Task *task, const Batch *batch, uint32_t partition,
                        Error *err);
FALLIBLE shuffle_end_task(Shuffle *shuffle, const Task *task, Error *err);
/* After the last task, and before any reading. */
FALLIBLE shuffle_finish(Shuffle *shuffle, Error *err);

/* Partitions `first` to `end` - 1. */
typedef struct PartitionRange {
    uint32_t first, end;
} PartitionRange;

#define ALL_PARTITIONS ((PartitionRange){0, UINT32_MAX})

typedef struct ShuffleSize {
    uint64_t row_count;
    uint64_t size_bytes; /* about what the rows take as vectors */
} ShuffleSize;

ShuffleSize shuffle_size(const Shuffle *shuffle, PartitionRange range);
/* The first partition from `partition` on that has rows, or UINT32_MAX. */
uint32_t shuffle_next_partition(const Shuffle *shuffle, uint32_t partition);

/* Gives back the disk space of a range that will not be read again. */
void shuffle_discard(const Shuffle *shuffle, PartitionRange range);

/* Frees the memory of the rows that one task added, which will not be read again. Threads may do
 * this at once for different tasks. */
void shuffle_free_task(Shuffle *shuffle, size_t number);

/* Reads the task's part of a range, in batches of about `batch_bytes`, or ordinary ones if that is
 * 0. Threads may read at once. */
FALLIBLE shuffle_read(const Shuffle *shuffle, const Task *task, PartitionRange range,
                      size_t batch_bytes, Stream **out, Error *err);
