/* Each worker collects a run of rows that fits its cache, groups it by partition, and packs it:
 *
 *     run      c a b a c         packed  [a a][b][c c]      three pieces
 *
 * So memory is what the rows need, however many partitions there are, and nothing is open for each.
 */
#include "exec/shuffle_state.h"
#include "vector/pack.h"
#include "vector/sort.h"

#define MIN_RUN_ROWS 32768
#define MAX_RUN_ROWS ((size_t)1 << 20)
#define RUN_ROWS_PER_PARTITION 256
#define MAX_RUN_BYTES (64 * MIB)
/* A run of long text ends early, to stay in the cache, once its pieces have so much a column. */
#define CACHED_RUN_BYTES (2 * MIB)
#define COLUMN_PIECE_BYTES KIB
/* Dictionaries cannot be spilled, so a larger one is kept only if it serves more than one run. */
#define CHEAP_DICTIONARY_BYTES (16 * KIB)

Status shuffle_open(Node *node, const RowShape *shape, bool is_private, Shuffle **out, Error *err)
{
    OWNED(Shuffle) shuffle = NULL;
    TRY(CREATE(shuffle, err));
    Arena *arena = &shuffle->arena;
    shuffle->node = node;
    shuffle->is_private = is_private;
    shuffle->shape =
        (RowShape){arena_copy(arena, shape->types, shape->column_count * sizeof *shape->types),
                   shape->column_count};
    for (size_t i = 0; i < shape->column_count; i++) {
        size_t width = storage_width(shape->types[i]->storage);
        shuffle->slot_bytes += width ? width : sizeof(int64_t);
    }
    shuffle->writer_count = is_private ? 1 : (size_t)node->execution->ctx.settings.threads;
    shuffle->writers = ARENA_ARRAY(arena, ShuffleWriter, shuffle->writer_count);
    for (size_t i = 0; i < shuffle->writer_count; i++)
        TRY(batch_builder_init(&shuffle->writers[i].run, shape->types, shape->column_count, err));
    *out = TAKE(shuffle);
    return STATUS_OK;
}

static void free_workspace(ShuffleWriter *writer)
{
    batch_builder_release(&writer->run);
    buffer_release(&writer->packed);
    batch_free(TAKE(writer->offered));
    memory_free(TAKE(writer->partitions));
    memory_free(TAKE(writer->resident.items));
    memory_free(TAKE(writer->spilled.items));
}

void shuffle_close(Shuffle *shuffle)
{
    if (!shuffle)
        return;
    for (size_t i = 0; i < shuffle->writer_count; i++) {
        ShuffleWriter *writer = &shuffle->writers[i];
        shuffle_free_pieces(shuffle, writer);
        free_workspace(writer);
        arena_release(&writer->arena);
    }
    memory_free(shuffle->pieces.items);
    arena_release(&shuffle->arena);
    memory_free(shuffle);
}

static void free_batch(void *batch)
{
    batch_free(batch);
}

/* Flattens the columns whose dictionaries are not worth keeping, and keeps the others'. */
static Status keep_dictionaries(ShuffleWriter *writer, Batch *run, Error *err)
{
    OWNED(Batch) previous = TAKE(writer->offered);
    TRY(batch_dictionaries(run, &writer->offered, err));
    bool same = writer->dictionaries != NULL;
    for (size_t i = 0; i < run->column_count; i++) {
        const Vector *dictionary = run->columns[i]->dictionary;
        if (dictionary && vector_size_bytes(dictionary) > CHEAP_DICTIONARY_BYTES &&
            (!previous || previous->columns[i] != dictionary)) {
            OWNED(Vector) coded = TAKE(run->columns[i]);
            TRY(vector_flatten(coded, &run->columns[i], err));
        }
        same = same && writer->dictionaries->columns[i] == run->columns[i]->dictionary;
    }
    if (same)
        return STATUS_OK;
    Batch *kept;
    TRY(batch_dictionaries(run, &kept, err));
    arena_defer(&writer->arena, free_batch, kept);
    writer->dictionaries = kept;
    return STATUS_OK;
}

/* Lists the rows by partition, and sorts `partitions` to match. */
static Status order_by_partition(ShuffleWriter *writer, size_t row_count, uint32_t *restrict rows,
                                 Error *err)
{
    uint32_t *restrict partitions = writer->partitions;
    size_t partition_count = (size_t)writer->highest_partition + 1;
    if (partition_count > 4 * row_count) {
        OWNED(Vector) keys = NULL;
        TRY(vector_new(type_of(TYPE_BIGINT), row_count, &keys, err));
        for (size_t row = 0; row < row_count; row++)
            keys->i64[row] = partitions[row];
        TRY(sort_rows(&keys, NULL, 1, row_count, rows, err));
        for (size_t i = 0; i < row_count; i++)
            partitions[i] = (uint32_t)keys->i64[rows[i]];
        return STATUS_OK;
    }
    SCRATCH uint32_t *next = NULL;
    TRY(memory_create(&next, (partition_count + 1) * sizeof *next, err));
    for (size_t row = 0; row < row_count; row++)
        next[partitions[row] + 1]++;
    for (size_t partition = 1; partition < partition_count; partition++)
        next[partition] += next[partition - 1];
    for (size_t row = 0; row < row_count; row++)
        rows[next[partitions[row]]++] = (uint32_t)row;
    for (size_t partition = 0, i = 0; partition < partition_count; partition++)
        for (size_t end = next[partition]; i < end; i++)
            partitions[i] = (uint32_t)partition;
    return STATUS_OK;
}

static Status group_by_partition(ShuffleWriter *writer, Batch *run, Error *err)
{
    size_t descents = 0;
    for (size_t row = 1; row < run->row_count; row++)
        descents += writer->partitions[row] < writer->partitions[row - 1];
    if (!descents)
        return STATUS_OK;
    SCRATCH uint32_t *rows = NULL;
    TRY(RESERVE(rows, run->row_count, err));
    TRY(order_by_partition(writer, run->row_count, rows, err));
    return batch_reorder(run, rows, err);
}

/* Where the rows of the partition at `start` end, or `limit` if they go on that far. */
static size_t partition_end(const uint32_t *partitions, size_t start, size_t limit)
{
    size_t low = start + 1;
    while (low < limit) {
        size_t middle = low + (limit - low) / 2;
        if (partitions[middle] == partitions[start])
            low = middle + 1;
        else
            limit = middle;
    }
    return low;
}

static Status pack_run(const Shuffle *shuffle, ShuffleWriter *writer, const Task *task,
                       const Batch *run, Error *err)
{
    size_t row_bytes = batch_size_bytes(run) / run->row_count + 1;
    size_t slice_rows =
        MIN((size_t)shuffle->node->execution->ctx.settings.batch_rows, PIECE_BYTES / row_bytes + 1);
    size_t first_piece = writer->resident.count;
    Buffer *packed = &writer->packed;
    packed->size = 0;
    for (size_t start = 0, end; start < run->row_count; start = end) {
        end = partition_end(writer->partitions, start, MIN(start + slice_rows, run->row_count));
        Piece piece = {writer->partitions[start], (uint32_t)task->number, end - start,
                       .offset = packed->size};
        buffer_append(packed, &(SliceHeader){writer->dictionaries, end - start},
                      sizeof(SliceHeader));
        batch_pack(packed, run, start, end - start);
        piece.size_bytes = packed->size - piece.offset;
        TRY(pieces_push(&writer->resident, piece, err));
    }
    TRY(buffer_check(packed, err));

    char *block = NULL;
    TRY(RESERVE(block, packed->size, err));
    memcpy(block, packed->data, packed->size);
    for (size_t i = first_piece; i < writer->resident.count; i++)
        writer->resident.items[i].bytes = block + writer->resident.items[i].offset;
    /* Sorting the pieces takes room for a second copy of them. */
    size_t piece_count = writer->resident.count - first_piece;
    size_t size_bytes = packed->size + 3 * sizeof(Piece) * piece_count;
    LIST_PUSH(&writer->arena, &writer->blocks,
              (Block){block, task->number, piece_count, size_bytes});
    writer->resident_bytes += size_bytes;
    if (!shuffle->is_private)
        shuffle->node->execution->held_bytes += size_bytes;
    return STATUS_OK;
}

static ShuffleWriter *writer_of(const Shuffle *shuffle, const Task *task)
{
    return &shuffle->writers[shuffle->is_private ? 0 : task->worker];
}

Status shuffle_end_task(Shuffle *shuffle, const Task *task, Error *err)
{
    ShuffleWriter *writer = writer_of(shuffle, task);
    if (!writer->run.row_count)
        return STATUS_OK;
    OWNED(Batch) run = NULL;
    TRY(batch_builder_finish(&writer->run, &run, err));
    TRY(keep_dictionaries(writer, run, err));
    TRY(group_by_partition(writer, run, err));
    TRY(pack_run(shuffle, writer, task, run, err));
    batch_free(TAKE(run));
    return shuffle_spill_if_short(shuffle, writer, task->worker, err);
}

/* A run is copied a few times as it is packed. */
static size_t affordable_run_bytes(const Shuffle *shuffle)
{
    const Settings *settings = &shuffle->node->execution->ctx.settings;
    size_t share = (size_t)(settings->memory_limit_bytes / settings->threads);
    return MIN(MAX_RUN_BYTES, share / (shuffle->is_private ? 64 : 16));
}

static size_t run_byte_limit(const Shuffle *shuffle, size_t spread)
{
    size_t enough =
        MAX(CACHED_RUN_BYTES, spread * shuffle->shape.column_count * COLUMN_PIECE_BYTES);
    return MIN(affordable_run_bytes(shuffle), shuffle->is_private ? SIZE_MAX : enough);
}

/* The rows' partitions are already in place. */
static Status add_rows(Shuffle *shuffle, const Task *task, const Batch *batch, Error *err)
{
    ShuffleWriter *writer = writer_of(shuffle, task);
    size_t spread = shuffle->is_private ? 1 : (size_t)writer->highest_partition + 1;
    size_t row_limit = MAX(MIN_RUN_ROWS, MIN(spread * RUN_ROWS_PER_PARTITION, MAX_RUN_ROWS));
    size_t byte_limit = run_byte_limit(shuffle, spread);
    if (!writer->run.row_count)
        TRY(batch_builder_expect(
            &writer->run, MIN(row_limit, byte_limit / (shuffle->slot_bytes + 1)) + BATCH_ROWS,
            err));
    TRY(batch_builder_append(&writer->run, batch, 0, batch->row_count, err));
    if (writer->run.row_count >= row_limit || batch_builder_size_bytes(&writer->run) >= byte_limit)
        TRY(shuffle_end_task(shuffle, task, err));
    return STATUS_OK;
}

static KERNEL uint32_t copy_partitions(uint32_t *restrict to, const uint32_t *from, size_t count,
                                       uint32_t highest)
{
    for (size_t row = 0; row < count; row++) {
        to[row] = from[row];
        highest = MAX(highest, from[row]);
    }
    return highest;
}

Status shuffle_add(Shuffle *shuffle, const Task *task, const Batch *batch,
                   const uint32_t *partitions, Error *err)
{
    ShuffleWriter *writer = writer_of(shuffle, task);
    if (batch_builder_size_bytes(&writer->run) + batch_size_bytes(batch) >
        affordable_run_bytes(shuffle))
        TRY(shuffle_end_task(shuffle, task, err));
    TRY(RESERVE(writer->partitions, writer->run.row_count + batch->row_count, err));
    writer->highest_partition =
        copy_partitions(writer->partitions + writer->run.row_count, partitions, batch->row_count,
                        writer->highest_partition);
    return add_rows(shuffle, task, batch, err);
}

Status shuffle_add_to(Shuffle *shuffle, const Task *task, const Batch *batch, uint32_t partition,
                      Error *err)
{
    SCRATCH uint32_t *partitions = NULL;
    TRY(RESERVE(partitions, batch->row_count, err));
    for (size_t row = 0; row < batch->row_count; row++)
        partitions[row] = partition;
    return shuffle_add(shuffle, task, batch, partitions, err);
}

Status shuffle_finish(Shuffle *shuffle, Error *err)
{
    Pieces *all = &shuffle->pieces;
    TRY(shuffle_spill_excess(shuffle, err));
    for (size_t i = 0; i < shuffle->writer_count; i++) {
        ShuffleWriter *writer = &shuffle->writers[i];
        assert(!writer->run.row_count);
        const Pieces *parts[] = {&writer->spilled, &writer->resident};
        for (size_t j = 0; j < COUNT_OF(parts); j++) {
            TRY(RESERVE(all->items, all->count + parts[j]->count, err));
            if (parts[j]->count)
                memcpy(all->items + all->count, parts[j]->items, parts[j]->count * sizeof(Piece));
            all->count += parts[j]->count;
        }
        free_workspace(writer);
    }
    return pieces_sort(all->items, all->count, err);
}
