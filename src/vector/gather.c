/* Picks rows out of a vector. Values move by width, whatever their type. */
#include "vector/vector.h"

static ALWAYS_INLINE void move_items(char *restrict to, const char *restrict from,
                                     const uint32_t *restrict rows, size_t count, size_t width)
{
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++)
        memcpy(to + i * width, from + rows[i] * width, width);
}

void gather_items(void *to, const void *from, const uint32_t *rows, size_t count, size_t width)
{
    switch (width) {
    case 1: move_items(to, from, rows, count, 1); break;
    case 4: move_items(to, from, rows, count, 4); break;
    case 8: move_items(to, from, rows, count, 8); break;
    default: move_items(to, from, rows, count, 16); break;
    }
}

/* Lays the chosen rows' lengths end to end, and returns their total. */
static size_t gather_offsets(int64_t *restrict to, const int64_t *restrict from,
                             const uint32_t *rows, size_t count)
{
    int64_t end = 0;
    for (size_t i = 0; i < count; i++) {
        end += from[rows[i] + 1] - from[rows[i]];
        to[i + 1] = end;
    }
    return (size_t)end;
}

static KERNEL Status gather_text(Vector *to, const Vector *from, const uint32_t *rows, Error *err)
{
    size_t count = to->length;
    TRY(vector_reserve_bytes(to, gather_offsets(to->offsets, from->offsets, rows, count), err));
    const int64_t *to_offsets = to->offsets, *from_offsets = from->offsets;
    char *to_bytes = to->bytes;
    const char *from_bytes = from->bytes;
    for (size_t i = 0; i < count; i++)
        copy_padded(to_bytes + to_offsets[i], from_bytes + from_offsets[rows[i]],
                    (size_t)(to_offsets[i + 1] - to_offsets[i]));
    return STATUS_OK;
}

static Status gather_list(Vector *to, const Vector *from, const uint32_t *rows, Error *err)
{
    size_t item_count = gather_offsets(to->offsets, from->offsets, rows, to->length);
    if (MAX(item_count, from->children[0]->length) >= ROW_NONE)
        return error_set(err, STATUS_LIMIT, "more than %u array items in one batch", ROW_NONE);
    SCRATCH uint32_t *items = NULL;
    TRY(RESERVE(items, item_count, err));
    size_t next = 0;
    for (size_t i = 0; i < to->length; i++)
        for (int64_t item = from->offsets[rows[i]]; item < from->offsets[rows[i] + 1]; item++)
            items[next++] = (uint32_t)item;
    return vector_gather(from->children[0], items, item_count, &to->children[0], err);
}

Status vector_gather(const Vector *vector, const uint32_t *rows, size_t count, Vector **out,
                     Error *err)
{
    OWNED(Vector) result = NULL;
    const Type *type = vector->type;
    if (vector->dictionary) {
        TRY(vector_new_coded(vector->dictionary, count, &result, err));
        result->type = type;
        gather_items(result->codes, vector->codes, rows, count, sizeof *result->codes);
    } else {
        TRY(vector_new(type, count, &result, err));
        switch (type->storage) {
        case STORAGE_BYTES: TRY(gather_text(result, vector, rows, err)); break;
        case STORAGE_LIST: TRY(gather_list(result, vector, rows, err)); break;
        case STORAGE_STRUCT:
            for (size_t i = 0; i < type->field_count; i++)
                TRY(vector_gather(vector->children[i], rows, count, &result->children[i], err));
            break;
        default:
            gather_items(result->values, vector->values, rows, count, storage_width(type->storage));
        }
    }
    if (vector->valid) {
        TRY(RESERVE(result->valid, count, err));
        gather_items(result->valid, vector->valid, rows, count, 1);
    }
    *out = TAKE(result);
    return STATUS_OK;
}

Status vector_gather_or_null(const Vector *vector, const uint32_t *rows, size_t count, Vector **out,
                             Error *err)
{
    size_t missing = 0;
    for (size_t i = 0; i < count; i++)
        missing += rows[i] == ROW_NONE;
    if (!missing)
        return vector_gather(vector, rows, count, out, err);
    if (missing == count)
        return vector_repeat(vector->type, VALUE_NULL, count, out, err);

    OWNED(Vector) result = NULL;
    SCRATCH uint32_t *present = NULL;
    TRY(RESERVE(present, count, err));
    for (size_t i = 0; i < count; i++)
        present[i] = rows[i] == ROW_NONE ? 0 : rows[i];
    TRY(vector_gather(vector, present, count, &result, err));
    TRY(vector_add_validity(result, err));
    uint8_t *restrict valid = result->valid;
    for (size_t i = 0; i < count; i++)
        valid[i] &= rows[i] != ROW_NONE;
    *out = TAKE(result);
    return STATUS_OK;
}

Status vector_flatten(const Vector *vector, Vector **out, Error *err)
{
    if (!vector->dictionary) {
        *out = vector_retain(vector);
        return STATUS_OK;
    }
    OWNED(Vector) flat = NULL;
    TRY(vector_gather(vector->dictionary, vector->codes, vector->length, &flat, err));
    flat->type = vector->type;
    if (vector->valid) {
        TRY(RESERVE(flat->valid, flat->length, err));
        memcpy(flat->valid, vector->valid, flat->length);
    }
    *out = TAKE(flat);
    return STATUS_OK;
}
