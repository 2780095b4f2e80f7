/* How a shuffle keeps its rows: shared by its writing, spilling and reading. */
#pragma once

#include "exec/shuffle.h"

#define PIECE_BYTES (256 * KIB)

/* Precedes each slice of packed rows. The dictionaries stay in memory even if the rows do not. */
typedef struct SliceHeader {
    const Batch *dictionaries;
    size_t row_count;
} SliceHeader;

/* Slices of one partition from one task, end to end. */
typedef struct Piece {
    uint32_t partition, task;
    size_t row_count, size_bytes;
    TempFile *file; /* NULL while in memory */
    union {
        const char *bytes;
        uint64_t offset;
    };
} Piece;

typedef struct Pieces {
    Piece *items;
    size_t count;
} Pieces;

FALLIBLE pieces_push(Pieces *pieces, Piece piece, Error *err);
/* By partition and then task; otherwise as they were. */
FALLIBLE pieces_sort(Piece *pieces, size_t count, Error *err);

typedef struct Extent {
    uint64_t offset, size_bytes;
} Extent;

/* A packed run, which resident pieces lie in. */
typedef struct Block {
    char *bytes;
    size_t task, piece_count;
    size_t size_bytes; /* as counted against the memory limit */
} Block;

typedef struct ShuffleWriter {
    _Alignas(16) Arena arena;
    BatchBuilder run;
    uint32_t *partitions; /* of the run's rows */
    uint32_t highest_partition;
    Batch *offered;            /* the previous run's dictionaries */
    const Batch *dictionaries; /* those of them that were kept */
    Buffer packed;
    LIST(Block) blocks;
    atomic_size_t resident_bytes;
    Pieces resident, spilled;
    TempFile *file;
    LIST(Extent) extents;
} ShuffleWriter;

struct Shuffle {
    Node *node;
    Arena arena;
    RowShape shape;
    size_t slot_bytes; /* that a row takes as vectors, not counting its text */
    bool is_private;
    ShuffleWriter *writers;
    size_t writer_count;
    Pieces pieces; /* once finished: all of them, in reading order */
};

FALLIBLE shuffle_spill_if_short(const Shuffle *shuffle, ShuffleWriter *writer, size_t worker,
                                Error *err);
/* After the last task, until memory is no longer short. */
FALLIBLE shuffle_spill_excess(Shuffle *shuffle, Error *err);
/* Gives back their memory and their disk space. */
void shuffle_free_pieces(const Shuffle *shuffle, ShuffleWriter *writer);
