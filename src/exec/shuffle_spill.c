/* Keeps a shuffle within its memory. A worker that finds it short writes many of its oldest pieces
 * out, partition by partition, which makes the reads long. */
#include "base/parallel.h"
#include "exec/shuffle_state.h"
#include "vector/sort.h"

#define SPILL_WRITE_BYTES MIB
/* Enough to spill at once. What is left may never have to go. */
#define LONG_SPILL_BYTES (256 * MIB)

static void free_block(const Shuffle *shuffle, ShuffleWriter *writer, Block *block)
{
    memory_free(TAKE(block->bytes));
    writer->resident_bytes -= block->size_bytes;
    if (!shuffle->is_private)
        shuffle->node->execution->held_bytes -= block->size_bytes;
    block->size_bytes = 0;
}

void shuffle_free_task(Shuffle *shuffle, size_t number)
{
    for (size_t i = 0; i < shuffle->writer_count; i++) {
        ShuffleWriter *writer = &shuffle->writers[i];
        for (size_t j = 0; j < writer->blocks.count; j++)
            if (writer->blocks.items[j].task == number)
                free_block(shuffle, writer, &writer->blocks.items[j]);
    }
}

void shuffle_free_pieces(const Shuffle *shuffle, ShuffleWriter *writer)
{
    for (size_t i = 0; i < writer->blocks.count; i++)
        free_block(shuffle, writer, &writer->blocks.items[i]);
    for (size_t i = 0; i < writer->extents.count; i++)
        temp_file_discard(writer->file, writer->extents.items[i].offset,
                          writer->extents.items[i].size_bytes);
}

Status pieces_push(Pieces *pieces, Piece piece, Error *err)
{
    TRY(RESERVE(pieces->items, pieces->count + 1, err));
    pieces->items[pieces->count++] = piece;
    return STATUS_OK;
}

Status pieces_sort(Piece *pieces, size_t count, Error *err)
{
    OWNED(Vector) keys = NULL;
    SCRATCH uint32_t *order = NULL;
    SCRATCH Piece *sorted = NULL;
    TRY(vector_new(type_of(TYPE_BIGINT), count, &keys, err));
    for (size_t i = 0; i < count; i++)
        keys->i64[i] = (int64_t)pieces[i].partition << 31 | pieces[i].task;
    TRY(RESERVE(order, count, err));
    TRY(sort_rows(&keys, NULL, 1, count, order, err));
    TRY(RESERVE(sorted, count, err));
    for (size_t i = 0; i < count; i++)
        sorted[i] = pieces[order[i]];
    memcpy(pieces, sorted, count * sizeof *pieces);
    return STATUS_OK;
}

/* Writes `packed`, and moves the spilled pieces from `first` on from its start to the file's. */
static Status write_packed(const Shuffle *shuffle, ShuffleWriter *writer, size_t first, Error *err)
{
    Extent extent = {.size_bytes = writer->packed.size};
    TRY(buffer_check(&writer->packed, err));
    TRY(temp_file_append(writer->file, writer->packed.data, extent.size_bytes, &extent.offset,
                         err));
    for (size_t i = first; i < writer->spilled.count; i++)
        writer->spilled.items[i].offset += extent.offset;
    LIST_PUSH(&writer->arena, &writer->extents, extent);
    Extent *last = &writer->extents.items[writer->extents.count - 1];
    if (writer->extents.count > 1 && last[-1].offset + last[-1].size_bytes == extent.offset) {
        last[-1].size_bytes += extent.size_bytes;
        writer->extents.count--;
    }
    shuffle->node->figures->spilled_bytes += extent.size_bytes;
    shuffle->node->execution->spilled_bytes += extent.size_bytes;
    writer->packed.size = 0;
    return context_check(&shuffle->node->execution->ctx, err);
}

/* Writes out the first `count` resident pieces. */
static Status write_pieces(const Shuffle *shuffle, ShuffleWriter *writer, size_t count, Error *err)
{
    TRY(pieces_sort(writer->resident.items, count, err));
    Pieces *spilled = &writer->spilled;
    size_t first = spilled->count;
    writer->packed.size = 0;
    for (size_t i = 0; i < count; i++) {
        Piece piece = writer->resident.items[i];
        Piece *last = spilled->count > first ? &spilled->items[spilled->count - 1] : NULL;
        if (last && last->partition == piece.partition && last->task == piece.task &&
            last->size_bytes + piece.size_bytes <= PIECE_BYTES) {
            last->row_count += piece.row_count;
            last->size_bytes += piece.size_bytes;
        } else {
            TRY(pieces_push(spilled,
                            (Piece){piece.partition, piece.task, piece.row_count, piece.size_bytes,
                                    writer->file, .offset = writer->packed.size},
                            err));
        }
        buffer_append(&writer->packed, piece.bytes, piece.size_bytes);
        if (writer->packed.size >= SPILL_WRITE_BYTES || i + 1 == count) {
            TRY(write_packed(shuffle, writer, first, err));
            first = spilled->count;
        }
    }
    return STATUS_OK;
}

static Status spill(const Shuffle *shuffle, ShuffleWriter *writer, size_t worker, Error *err)
{
    Block *blocks = writer->blocks.items;
    Piece *pieces = writer->resident.items;
    size_t block_count = 0, piece_count = 0, size_bytes = 0;
    size_t wanted_bytes = MAX(LONG_SPILL_BYTES, writer->resident_bytes / 8);
    for (; block_count < writer->blocks.count && size_bytes < wanted_bytes; block_count++) {
        piece_count += blocks[block_count].piece_count;
        size_bytes += blocks[block_count].size_bytes;
    }
    if (!writer->file)
        TRY(execution_spill_file(shuffle->node->execution, worker, &writer->file, err));
    TRY(write_pieces(shuffle, writer, piece_count, err));
    for (size_t i = 0; i < block_count; i++)
        free_block(shuffle, writer, &blocks[i]);
    writer->blocks.count -= block_count;
    writer->resident.count -= piece_count;
    memmove(blocks, blocks + block_count, writer->blocks.count * sizeof *blocks);
    memmove(pieces, pieces + piece_count, writer->resident.count * sizeof *pieces);
    return STATUS_OK;
}

static bool memory_is_short(const Shuffle *shuffle)
{
    const Execution *execution = shuffle->node->execution;
    return shuffle->is_private || execution->held_bytes > execution_held_limit(execution);
}

Status shuffle_spill_if_short(const Shuffle *shuffle, ShuffleWriter *writer, size_t worker,
                              Error *err)
{
    size_t share = execution_held_limit(shuffle->node->execution) / shuffle->writer_count;
    size_t worth_bytes = shuffle->is_private ? 0 : MIN(share / 8, 16 * MIB);
    if (memory_is_short(shuffle) && writer->resident_bytes >= worth_bytes)
        TRY(spill(shuffle, writer, worker, err));
    return STATUS_OK;
}

static Status spill_rest(void *state, size_t number, size_t worker, Error *err)
{
    (void)worker;
    Shuffle *shuffle = state;
    ShuffleWriter *writer = &shuffle->writers[number];
    while (writer->blocks.count && memory_is_short(shuffle))
        TRY(spill(shuffle, writer, number, err));
    return STATUS_OK;
}

Status shuffle_spill_excess(Shuffle *shuffle, Error *err)
{
    if (shuffle->is_private || !memory_is_short(shuffle))
        return STATUS_OK;
    return parallel_for(&shuffle->node->execution->ctx, shuffle->writer_count, spill_rest, shuffle,
                        err);
}
