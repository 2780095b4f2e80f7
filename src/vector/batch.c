#include "vector/batch.h"

Status batch_new(size_t column_count, size_t row_count, Batch **out, Error *err)
{
    Batch *batch = memory_zalloc(sizeof *batch + column_count * sizeof(Vector *));
    if (!batch)
        return error_no_memory(err);
    batch->row_count = row_count;
    batch->column_count = column_count;
    *out = batch;
    return STATUS_OK;
}

void batch_free(Batch *batch)
{
    for (size_t i = 0; batch && i < batch->column_count; i++)
        vector_release(batch->columns[i]);
    memory_free(batch);
}

Status batch_slice(const Batch *batch, size_t start, size_t count, Batch **out, Error *err)
{
    OWNED(Batch) result = NULL;
    TRY(batch_new(batch->column_count, count, &result, err));
    for (size_t i = 0; i < batch->column_count; i++)
        if (batch->columns[i])
            TRY(vector_slice(batch->columns[i], start, count, &result->columns[i], err));
    *out = TAKE(result);
    return STATUS_OK;
}

Status batch_gather(const Batch *batch, const uint32_t *rows, size_t count, Batch **out, Error *err)
{
    OWNED(Batch) result = NULL;
    TRY(batch_new(batch->column_count, count, &result, err));
    for (size_t i = 0; i < batch->column_count; i++)
        if (batch->columns[i])
            TRY(vector_gather(batch->columns[i], rows, count, &result->columns[i], err));
    *out = TAKE(result);
    return STATUS_OK;
}

Status batch_reorder(Batch *batch, const uint32_t *rows, Error *err)
{
    for (size_t i = 0; i < batch->column_count; i++) {
        OWNED(Vector) column = TAKE(batch->columns[i]);
        TRY(vector_gather(column, rows, batch->row_count, &batch->columns[i], err));
    }
    return STATUS_OK;
}

Status batch_select(const Batch *batch, const size_t *columns, size_t count, Batch **out,
                    Error *err)
{
    TRY(batch_new(count, batch->row_count, out, err));
    for (size_t i = 0; i < count; i++)
        (*out)->columns[i] = vector_retain(batch->columns[columns[i]]);
    return STATUS_OK;
}

size_t batch_size_bytes(const Batch *batch)
{
    size_t size = 0;
    for (size_t i = 0; i < batch->column_count; i++)
        size += batch->columns[i] ? vector_size_bytes(batch->columns[i]) : 0;
    return size;
}

size_t batch_ordinary_rows(const Batch *batch, size_t max_rows)
{
    size_t rows =
        ORDINARY_BATCH_BYTES * MAX(batch->row_count, 1) / (batch_size_bytes(batch) + 1) + 1;
    return MIN(rows, max_rows);
}

void batch_cursor_skip(BatchCursor *cursor, size_t count)
{
    cursor->row += count;
    if (cursor->batch && cursor->row == cursor->batch->row_count) {
        batch_free(cursor->batch);
        *cursor = (BatchCursor){0};
    }
}

Status batch_cursor_take(BatchCursor *cursor, size_t max_rows, Batch **out, Error *err)
{
    size_t count = cursor->batch ? MIN(max_rows, cursor->batch->row_count - cursor->row) : 0;
    *out = NULL;
    if (count)
        TRY(batch_slice(cursor->batch, cursor->row, count, out, err));
    batch_cursor_skip(cursor, count);
    return STATUS_OK;
}
