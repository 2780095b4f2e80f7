/* Merges sorted streams a batch at a time. No row still to come precedes the smallest of the last
 * keys in hand, so every row up to that key can go out now:
 *
 *     a  1 4 6 | 9      b  2 3 7 |      c  5 6 |      out  1 2 3 4 5 6
 *
 * A later stream's rows of that key wait, so ties keep the order of the streams. The rest are radix
 * sorted together, which beats a heap's comparisons. Where the streams do not overlap, their
 * batches pass through untouched. */
#include "exec/ordering.h"
#include "vector/sort.h"

typedef struct Merger {
    Operator op;
    const RowShape *shape;
    size_t input_count;
    Stream **inputs;
    BatchCursor *cursors;
    size_t *counts; /* of rows that each gives this round */
    Vector **keys, **bound;
    BatchBuilder mixed;
} Merger;

/* Points `bound` at the batch that ends first, and returns it; NULL when all inputs have ended. */
static Status refill(Merger *merger, const Batch **lowest, Error *err)
{
    const RowShape *shape = merger->shape;
    *lowest = NULL;
    for (size_t i = 0; i < merger->input_count; i++) {
        Batch **batch = &merger->cursors[i].batch;
        if (!*batch && merger->inputs[i])
            TRY(stream_next(merger->inputs[i], batch, err));
        if (!*batch) {
            stream_close(TAKE(merger->inputs[i]));
            continue;
        }
        if (!*lowest ||
            keys_compare(shape_keys(shape, *batch, merger->keys), (*batch)->row_count - 1,
                         merger->bound, (*lowest)->row_count - 1, shape->orders,
                         shape->key_count) < 0) {
            *lowest = *batch;
            shape_keys(shape, *batch, merger->bound);
        }
    }
    return STATUS_OK;
}

static Status sort_mixed(Merger *merger, Batch **out, Error *err)
{
    const RowShape *shape = merger->shape;
    OWNED(Batch) mixed = NULL;
    SCRATCH uint32_t *rows = NULL;
    TRY(batch_builder_finish(&merger->mixed, &mixed, err));
    TRY(RESERVE(rows, mixed->row_count, err));
    TRY(sort_rows(shape_keys(shape, mixed, merger->keys), shape->orders, shape->key_count,
                  mixed->row_count, rows, err));
    return batch_gather(mixed, rows, mixed->row_count, out, err);
}

static Status merger_next(Stream *stream, Batch **out, Error *err)
{
    Merger *merger = (Merger *)stream;
    const RowShape *shape = merger->shape;
    const Batch *lowest;
    TRY(refill(merger, &lowest, err));
    if (!lowest)
        return STATUS_OK;
    size_t total = 0;
    bool is_later = false;
    for (size_t i = 0; i < merger->input_count; i++) {
        const BatchCursor *cursor = &merger->cursors[i];
        merger->counts[i] = 0;
        if (cursor->batch)
            merger->counts[i] =
                rows_search(shape_keys(shape, cursor->batch, merger->keys), cursor->row,
                            cursor->batch->row_count, merger->bound, lowest->row_count - 1,
                            shape->orders, shape->key_count, is_later) -
                cursor->row;
        is_later |= cursor->batch == lowest;
        total += merger->counts[i];
    }
    if (!total)
        return error_set(err, STATUS_CORRUPT, "a file is not in the order that its table declares");
    TRY(batch_builder_expect(&merger->mixed, total, err));
    for (size_t i = 0; i < merger->input_count; i++) {
        BatchCursor *cursor = &merger->cursors[i];
        if (merger->counts[i] == total)
            return batch_cursor_take(cursor, total, out, err);
        if (!merger->counts[i])
            continue;
        TRY(batch_builder_append(&merger->mixed, cursor->batch, cursor->row, merger->counts[i],
                                 err));
        batch_cursor_skip(cursor, merger->counts[i]);
    }
    return sort_mixed(merger, out, err);
}

static void merger_release(Operator *op)
{
    Merger *merger = (Merger *)op;
    for (size_t i = 0; i < merger->input_count; i++) {
        batch_free(merger->cursors[i].batch);
        stream_close(merger->inputs[i]);
    }
    batch_builder_release(&merger->mixed);
}

Status merger_open(Node *node, const Task *task, const RowShape *shape, size_t input_count,
                   Stream ***inputs, Stream **out, Error *err)
{
    Merger *merger = operator_new(sizeof *merger, node, task, merger_next, merger_release, out);
    Arena *arena = &merger->op.arena;
    merger->shape = shape;
    merger->input_count = input_count;
    *inputs = merger->inputs = ARENA_ARRAY(arena, Stream *, input_count);
    merger->cursors = ARENA_ARRAY(arena, BatchCursor, input_count);
    merger->counts = ARENA_ARRAY(arena, size_t, input_count);
    merger->keys = ARENA_ARRAY(arena, Vector *, shape->key_count);
    merger->bound = ARENA_ARRAY(arena, Vector *, shape->key_count);
    return batch_builder_init(&merger->mixed, shape->types, shape->column_count, err);
}
