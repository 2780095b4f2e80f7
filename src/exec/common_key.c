/* Rows with the common key are in order already. So the shuffle is read twice: once to sort the
 * other rows, and once to stream these into their place, without ever holding them. */
#include "exec/common_key.h"

#include "exec/ordering.h"
#include "vector/sort.h"

/* Less is sorted sooner than it is read again. */
#define MIN_BYTES (32 * MIB)
#define SAMPLED_PLACES 16
#define ROWS_PER_PLACE 16

/* Passes the rows that have a key, or those that do not. */
typedef struct KeySieve {
    Operator op;
    const RowShape *shape;
    Batch *key;
    bool passes_equal;
} KeySieve;

static Status sift(const KeySieve *sieve, const Batch *batch, Batch **out, Error *err)
{
    size_t count = batch->row_count;
    SCRATCH uint32_t *rows = NULL;
    SCRATCH uint32_t *zeros = NULL;
    SCRATCH uint8_t *passes = NULL;
    TRY(RESERVE(rows, count, err));
    TRY(RESERVE(passes, count, err));
    TRY(memory_create(&zeros, count * sizeof *zeros, err));
    for (size_t row = 0; row < count; row++)
        rows[row] = (uint32_t)row;
    memset(passes, 1, count);
    for (size_t i = 0; i < sieve->shape->key_count; i++)
        vector_match(batch->columns[sieve->shape->keys[i]], rows, sieve->key->columns[i], zeros,
                     count, passes);
    for (size_t row = 0; !sieve->passes_equal && row < count; row++)
        passes[row] ^= 1;
    count = mask_to_rows(passes, count, rows);
    return count ? batch_gather(batch, rows, count, out, err) : STATUS_OK;
}

static Status sieve_next(Stream *stream, Batch **out, Error *err)
{
    KeySieve *sieve = (KeySieve *)stream;
    while (!*out && sieve->op.input) {
        OWNED(Batch) batch = NULL;
        TRY(operator_pull(&sieve->op, &batch, err));
        if (batch)
            TRY(sift(sieve, batch, out, err));
    }
    return STATUS_OK;
}

static void sieve_release(Operator *op)
{
    batch_free(((KeySieve *)op)->key);
}

static Status sample_keys(const RowShape *shape, const Shuffle *shuffle, PartitionRange range,
                          Batch **out, Error *err)
{
    SCOPED(Arena) arena = {0};
    SCOPED(BatchBuilder) sample = {0};
    TRY(batch_builder_init(&sample, key_types(&arena, shape), shape->key_count, err));
    for (size_t place = 0; place < SAMPLED_PLACES; place++) {
        OWNED(Stream) rows = NULL;
        OWNED(Batch) batch = NULL;
        OWNED(Batch) keys = NULL;
        TRY(shuffle_read(shuffle, &(Task){.part = place, .part_count = SAMPLED_PLACES}, range, 1,
                         &rows, err));
        TRY(stream_next(rows, &batch, err));
        if (!batch)
            continue;
        TRY(batch_select(batch, shape->keys, shape->key_count, &keys, err));
        TRY(batch_builder_append(&sample, keys, 0, MIN(keys->row_count, ROWS_PER_PLACE), err));
    }
    return batch_builder_finish(&sample, out, err);
}

/* A key that most rows have is their median. Leaves `*out` NULL if there is none. */
static Status find_common_key(const Batch *keys, Batch **out, Error *err)
{
    uint32_t rows[SAMPLED_PLACES * ROWS_PER_PLACE];
    size_t count = keys->row_count, equal_count = 0;
    TRY(sort_rows(keys->columns, NULL, keys->column_count, count, rows, err));
    for (size_t row = 0; row < count; row++)
        equal_count += keys_compare(keys->columns, row, keys->columns, rows[count / 2], NULL,
                                    keys->column_count) == 0;
    return equal_count > count / 2 ? batch_gather(keys, &rows[count / 2], 1, out, err) : STATUS_OK;
}

Status sort_around_common_key(Node *node, const Task *task, const RowShape *shape,
                              const Shuffle *shuffle, PartitionRange range, Stream **out,
                              Error *err)
{
    if (shuffle_size(shuffle, range).size_bytes < MIN_BYTES)
        return STATUS_OK;
    OWNED(Batch) sample = NULL;
    OWNED(Batch) key = NULL;
    TRY(sample_keys(shape, shuffle, range, &sample, err));
    TRY(find_common_key(sample, &key, err));
    if (!key)
        return STATUS_OK;

    Stream **inputs;
    TRY(merger_open(node, task, shape, 2, &inputs, out, err));
    for (size_t i = 0; i < 2; i++) {
        KeySieve *sieve =
            operator_new(sizeof *sieve, node, task, sieve_next, sieve_release, &inputs[i]);
        sieve->shape = shape;
        sieve->passes_equal = i == 1;
        TRY(batch_slice(key, 0, 1, &sieve->key, err));
        TRY(shuffle_read(shuffle, task, range, 0, &sieve->op.input, err));
    }
    return sorter_open(node, task, shape, inputs[0], 0, &inputs[0], err);
}
