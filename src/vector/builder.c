/* A builder's vector keeps its address while it grows, so a nested builder's vector can point at
 * those of its children throughout. */
#include "vector/builder.h"

#include "vector/recoder.h"

void builder_release(VectorBuilder *builder)
{
    for (size_t i = 0; builder->children && i < builder->type->field_count; i++)
        builder_release(&builder->children[i]);
    memory_free(builder->children);
    vector_release(builder->vector);
    recoder_close(builder->recoder);
    *builder = builder_of(builder->type);
}

static Status begin(VectorBuilder *builder, Error *err)
{
    const Type *type = builder->type;
    if (builder->vector)
        return STATUS_OK;
    TRY(vector_new(type, 0, &builder->vector, err));
    if (type->field_count && !builder->children) {
        TRY(RESERVE(builder->children, type->field_count, err));
        for (size_t i = 0; i < type->field_count; i++)
            builder->children[i] =
                (VectorBuilder){type->fields[i].type, .stay_flat = builder->stay_flat};
    }
    for (size_t i = 0; i < type->field_count; i++) {
        TRY(begin(&builder->children[i], err));
        builder->vector->children[i] = vector_retain(builder->children[i].vector);
    }
    return STATUS_OK;
}

static Status extend_validity(VectorBuilder *builder, const uint8_t *valid, size_t count,
                              Error *err)
{
    Vector *vector = builder->vector;
    if (!vector->valid && (!valid || !memchr(valid, 0, count)))
        return STATUS_OK;
    TRY(vector_add_validity(vector, err));
    TRY(RESERVE(vector->valid, MAX(vector->length + count, builder->expected_length), err));
    if (valid)
        memcpy(vector->valid + vector->length, valid, count);
    else
        memset(vector->valid + vector->length, 1, count);
    return STATUS_OK;
}

static void set_dictionary(Vector *vector, const Vector *dictionary)
{
    if (vector->dictionary == dictionary)
        return;
    vector_release(vector->dictionary);
    vector->dictionary = dictionary ? vector_retain(dictionary) : NULL;
}

static Status stop_coding(VectorBuilder *builder, Error *err)
{
    Vector *vector = builder->vector;
    OWNED(Vector) flat = NULL;
    TRY(vector_gather(vector->dictionary, vector->codes, vector->length, &flat, err));
    memory_free(vector->codes);
    memory_free(vector->bytes);
    vector->offsets = TAKE(flat->offsets);
    vector->bytes = TAKE(flat->bytes);
    set_dictionary(vector, NULL);
    recoder_close(TAKE(builder->recoder));
    return STATUS_OK;
}

Status builder_extend(VectorBuilder *builder, const uint8_t *valid, size_t count, Error *err)
{
    TRY(begin(builder, err));
    Vector *vector = builder->vector;
    if (UNLIKELY(vector->dictionary))
        TRY(stop_coding(builder, err));
    size_t width = storage_width(builder->type->storage);
    size_t capacity = MAX(vector->length + count, builder->expected_length);
    if (width)
        TRY(memory_reserve(&vector->values, capacity, width, err));
    else if (vector->offsets)
        TRY(RESERVE(vector->offsets, capacity + 1, err));
    TRY(extend_validity(builder, valid, count, err));
    vector->length += count;
    return STATUS_OK;
}

/* Appends as codes, or clears `*fits` and appends nothing. */
static Status append_codes(VectorBuilder *builder, const Vector *source, size_t start, size_t count,
                           bool *fits, Error *err)
{
    Vector *vector = builder->vector;
    if (!builder->recoder)
        TRY(recoder_open(builder->type, &builder->recoder, err));
    TRY(RESERVE(vector->codes, MAX(vector->length + count, builder->expected_length), err));
    set_dictionary(vector, recoder_dictionary(builder->recoder));
    TRY(recoder_translate(builder->recoder, source->dictionary, source->codes + start, count,
                          vector->codes + vector->length, fits, err));
    set_dictionary(vector, recoder_dictionary(builder->recoder));
    if (!*fits)
        return STATUS_OK;
    TRY(extend_validity(builder, source->valid ? source->valid + start : NULL, count, err));
    vector->length += count;
    return STATUS_OK;
}

static Status append_coded(VectorBuilder *builder, const Vector *source, size_t start, size_t count,
                           Error *err)
{
    bool fits = !builder->stay_flat && (builder->vector->dictionary || !builder->vector->length);
    if (fits)
        TRY(append_codes(builder, source, start, count, &fits, err));
    if (fits)
        return STATUS_OK;
    OWNED(Vector) slice = NULL;
    OWNED(Vector) flat = NULL;
    TRY(vector_slice(source, start, count, &slice, err));
    TRY(vector_flatten(slice, &flat, err));
    return builder_append(builder, flat, 0, count, err);
}

static KERNEL void shift_offsets(int64_t *restrict to, const int64_t *restrict from, size_t count)
{
    int64_t shift = to[0] - from[0];
    for (size_t i = 1; i <= count; i++)
        to[i] = from[i] + shift;
}

Status builder_append(VectorBuilder *builder, const Vector *source, size_t start, size_t count,
                      Error *err)
{
    assert(source->type->storage == builder->type->storage && start + count <= source->length);
    TRY(begin(builder, err));
    if (!count)
        return STATUS_OK;
    if (source->dictionary)
        return append_coded(builder, source, start, count, err);

    Vector *vector = builder->vector;
    size_t old_length = vector->length, width = storage_width(builder->type->storage);
    TRY(builder_extend(builder, source->valid ? source->valid + start : NULL, count, err));
    if (width) {
        memcpy((char *)vector->values + old_length * width,
               (const char *)source->values + start * width, count * width);
        return STATUS_OK;
    }
    if (vector->offsets) {
        shift_offsets(vector->offsets + old_length, source->offsets + start, count);
        count = (size_t)(source->offsets[start + count] - source->offsets[start]);
        start = (size_t)source->offsets[start];
    }
    if (vector->offsets && vector->bytes) {
        size_t end = (size_t)vector->offsets[vector->length];
        TRY(vector_reserve_bytes(vector, end, err));
        memcpy(vector->bytes + end - count, source->bytes + start, count);
    }
    for (size_t i = 0; i < builder->type->field_count; i++)
        TRY(builder_append(&builder->children[i], source->children[i], start, count, err));
    return STATUS_OK;
}

Status builder_append_rows(VectorBuilder *builder, const Vector *source, const uint32_t *rows,
                           size_t count, Error *err)
{
    OWNED(Vector) chosen = NULL;
    TRY(vector_gather(source, rows, count, &chosen, err));
    return builder_append(builder, chosen, 0, count, err);
}

Status builder_append_value(VectorBuilder *builder, Value value, Error *err)
{
    if (type_is_nested(builder->type))
        return builder_append_nulls(builder, 1, err);
    TRY(builder_extend(builder, value.is_null ? &(uint8_t){0} : NULL, 1, err));
    return vector_put_value(builder->vector, builder->vector->length - 1, &value, err);
}

Status builder_append_nulls(VectorBuilder *builder, size_t count, Error *err)
{
    OWNED(Vector) nulls = NULL;
    TRY(vector_repeat(builder->type, VALUE_NULL, count, &nulls, err));
    return builder_append(builder, nulls, 0, count, err);
}

Status builder_expect(VectorBuilder *builder, size_t length, Error *err)
{
    builder->expected_length = length;
    return begin(builder, err);
}

static void let_go(VectorBuilder *builder)
{
    for (size_t i = 0; i < builder->type->field_count; i++)
        let_go(&builder->children[i]);
    if (builder->recoder)
        recoder_publish(builder->recoder);
    vector_release(TAKE(builder->vector));
    builder->expected_length = 0;
}

Status builder_finish(VectorBuilder *builder, Vector **out, Error *err)
{
    TRY(begin(builder, err));
    *out = vector_retain(builder->vector);
    let_go(builder);
    return STATUS_OK;
}

Status batch_builder_init(BatchBuilder *builder, const Type *const *types, size_t column_count,
                          Error *err)
{
    *builder = (BatchBuilder){0};
    TRY(RESERVE(builder->columns, column_count, err));
    for (size_t i = 0; i < column_count; i++)
        builder->columns[i] = builder_of(types[i]);
    builder->column_count = column_count;
    return STATUS_OK;
}

void batch_builder_release(BatchBuilder *builder)
{
    for (size_t i = 0; i < builder->column_count; i++)
        builder_release(&builder->columns[i]);
    memory_free(builder->columns);
    *builder = (BatchBuilder){0};
}

Status batch_builder_append(BatchBuilder *builder, const Batch *source, size_t start, size_t count,
                            Error *err)
{
    if (builder->row_count + count >= ROW_NONE)
        return error_set(err, STATUS_LIMIT, "more than %u rows in one task's memory", ROW_NONE);
    for (size_t i = 0; i < builder->column_count; i++)
        TRY(builder_append(&builder->columns[i], source->columns[i], start, count, err));
    builder->row_count += count;
    return STATUS_OK;
}

Status batch_builder_expect(BatchBuilder *builder, size_t row_count, Error *err)
{
    for (size_t i = 0; i < builder->column_count; i++)
        TRY(builder_expect(&builder->columns[i], row_count, err));
    return STATUS_OK;
}

Status batch_builder_finish(BatchBuilder *builder, Batch **out, Error *err)
{
    OWNED(Batch) batch = NULL;
    TRY(batch_new(builder->column_count, builder->row_count, &batch, err));
    for (size_t i = 0; i < builder->column_count; i++)
        TRY(builder_finish(&builder->columns[i], &batch->columns[i], err));
    builder->row_count = 0;
    *out = TAKE(batch);
    return STATUS_OK;
}

size_t batch_builder_size_bytes(const BatchBuilder *builder)
{
    size_t size = 0;
    for (size_t i = 0; i < builder->column_count; i++)
        size += builder->columns[i].vector ? vector_size_bytes(builder->columns[i].vector) : 0;
    return size;
}
