/* Making, sharing and viewing vectors. */
#include "vector/vector.h"

/* No buffers yet. The children's slots follow the struct in its block. */
static Status new_shell(const Type *type, size_t length, Vector **out, Error *err)
{
    Vector *vector = memory_zalloc(sizeof *vector + type->field_count * sizeof(Vector *));
    if (!vector)
        return error_no_memory(err);
    vector->type = type;
    vector->length = length;
    vector->children = (Vector **)(vector + 1);
    atomic_init(&vector->references, 1);
    *out = vector;
    return STATUS_OK;
}

Status vector_new(const Type *type, size_t length, Vector **out, Error *err)
{
    OWNED(Vector) vector = NULL;
    TRY(new_shell(type, length, &vector, err));
    if (storage_width(type->storage)) {
        TRY(memory_reserve(&vector->values, length, storage_width(type->storage), err));
    } else if (type->storage != STORAGE_STRUCT) {
        TRY(RESERVE(vector->offsets, length + 1, err));
        vector->offsets[0] = 0;
    }
    if (type->storage == STORAGE_BYTES)
        TRY(RESERVE(vector->bytes, 0, err));
    *out = TAKE(vector);
    return STATUS_OK;
}

Status vector_new_coded(const Vector *dictionary, size_t length, Vector **out, Error *err)
{
    OWNED(Vector) vector = NULL;
    TRY(new_shell(dictionary->type, length, &vector, err));
    TRY(RESERVE(vector->codes, length, err));
    vector->dictionary = vector_retain(dictionary);
    *out = TAKE(vector);
    return STATUS_OK;
}

Status vector_add_validity(Vector *vector, Error *err)
{
    if (vector->valid && (!vector->owner || vector->owns_valid))
        return STATUS_OK;
    uint8_t *valid = NULL;
    TRY(RESERVE(valid, vector->length, err));
    if (vector->valid)
        memcpy(valid, vector->valid, vector->length);
    else
        memset(valid, 1, vector->length);
    vector->valid = valid;
    vector->owns_valid = true;
    return STATUS_OK;
}

Status vector_reserve_bytes(Vector *vector, size_t total_bytes, Error *err)
{
    return RESERVE(vector->bytes, total_bytes, err);
}

Status vector_put_text(Vector *vector, size_t row, Str text, Error *err)
{
    size_t start = (size_t)vector->offsets[row];
    TRY(vector_reserve_bytes(vector, start + text.size, err));
    if (text.size)
        memcpy(vector->bytes + start, text.data, text.size);
    vector->offsets[row + 1] = (int64_t)(start + text.size);
    return STATUS_OK;
}

Vector *vector_retain(const Vector *vector)
{
    Vector *shared = (Vector *)vector;
    atomic_fetch_add_explicit(&shared->references, 1, memory_order_relaxed);
    return shared;
}

void vector_release(Vector *vector)
{
    if (!vector || atomic_fetch_sub_explicit(&vector->references, 1, memory_order_acq_rel) > 1)
        return;
    if (!vector->owner || vector->owns_valid)
        memory_free(vector->valid);
    if (!vector->owner) {
        memory_free(vector->values);
        memory_free(vector->bytes);
    }
    for (size_t i = 0; i < vector->type->field_count; i++)
        vector_release(vector->children[i]);
    vector_release(vector->dictionary);
    vector_release(vector->owner);
    memory_free(vector);
}

/* Sets `count` rows of a fixed-width vector. */
static KERNEL void fill_fixed(Vector *vector, size_t start, size_t count, Value value)
{
    if (value.is_null)
        value.integer = 0;
    bool is_real = type_is_float(vector->type);
    switch (vector->type->storage) {
#define X(TAG, member, Item)                                                                       \
    case TAG: {                                                                                    \
        Item item = is_real ? (Item)value.real : (Item)value.integer;                              \
        Item *items = vector->member + start;                                                      \
        for (size_t row = 0; row < count; row++)                                                   \
            items[row] = item;                                                                     \
        break;                                                                                     \
    }
        FIXED_STORAGES(X)
#undef X
    default: assert(false);
    }
}

Status vector_put_value(Vector *vector, size_t row, const Value *value, Error *err)
{
    if (vector->type->storage == STORAGE_BYTES)
        return vector_put_text(vector, row, value->is_null ? (Str){0} : value->text, err);
    fill_fixed(vector, row, 1, *value);
    return STATUS_OK;
}

Status vector_from_values(const Type *type, const Value *values, size_t length, Vector **out,
                          Error *err)
{
    if (type_is_nested(type))
        return vector_repeat(type, VALUE_NULL, length, out, err);
    OWNED(Vector) vector = NULL;
    TRY(vector_new(type, length, &vector, err));
    for (size_t row = 0; row < length; row++) {
        if (values[row].is_null) {
            TRY(vector_add_validity(vector, err));
            vector->valid[row] = 0;
        }
        TRY(vector_put_value(vector, row, &values[row], err));
    }
    *out = TAKE(vector);
    return STATUS_OK;
}

Status vector_repeat(const Type *type, Value value, size_t length, Vector **out, Error *err)
{
    OWNED(Vector) vector = NULL;
    if (type->storage == STORAGE_BYTES) {
        OWNED(Vector) dictionary = NULL;
        TRY(vector_from_values(type, value.is_null ? &(Value){0} : &value, 1, &dictionary, err));
        TRY(vector_new_coded(dictionary, length, &vector, err));
        memset(vector->codes, 0, length * sizeof *vector->codes);
    } else {
        TRY(vector_new(type, length, &vector, err));
    }
    if (storage_width(type->storage))
        fill_fixed(vector, 0, length, value);
    if (type->storage == STORAGE_LIST)
        memset(vector->offsets, 0, (length + 1) * sizeof *vector->offsets);
    for (size_t i = 0; i < type->field_count; i++)
        TRY(vector_repeat(type->fields[i].type, VALUE_NULL,
                          type->storage == STORAGE_STRUCT ? length : 0, &vector->children[i], err));
    if (value.is_null && length) {
        TRY(vector_add_validity(vector, err));
        memset(vector->valid, 0, length);
    }
    *out = TAKE(vector);
    return STATUS_OK;
}

static size_t slot_bytes(const Vector *vector)
{
    if (vector->dictionary)
        return sizeof *vector->codes;
    size_t width = storage_width(vector->type->storage);
    return width || !vector->values ? width : sizeof *vector->offsets;
}

static Status new_view(const Vector *source, const Type *type, size_t start, size_t length,
                       Vector **out, Error *err)
{
    assert(start + length <= source->length && type->storage == source->type->storage);
    if (type == source->type && length == source->length) {
        *out = vector_retain(source);
        return STATUS_OK;
    }
    OWNED(Vector) view = NULL;
    TRY(new_shell(type, length, &view, err));
    view->owner = vector_retain(source->owner && !source->owns_valid ? source->owner : source);
    view->valid = source->valid ? source->valid + start : NULL;
    view->values = source->values ? (char *)source->values + start * slot_bytes(source) : NULL;
    view->bytes = source->bytes;
    if (source->dictionary)
        TRY(vector_retype(source->dictionary,
                          type == source->type ? source->dictionary->type : type, &view->dictionary,
                          err));
    for (size_t i = 0; i < type->field_count; i++) {
        const Vector *child = source->children[i];
        bool is_field = type->storage == STORAGE_STRUCT;
        TRY(new_view(child, type->fields[i].type, is_field ? start : 0,
                     is_field ? length : child->length, &view->children[i], err));
    }
    *out = TAKE(view);
    return STATUS_OK;
}

Status vector_slice(const Vector *vector, size_t start, size_t length, Vector **out, Error *err)
{
    return new_view(vector, vector->type, start, length, out, err);
}

Status vector_retype(const Vector *vector, const Type *type, Vector **out, Error *err)
{
    return new_view(vector, type, 0, vector->length, out, err);
}

Status vector_mask(const Vector *vector, const uint8_t *valid, Vector **out, Error *err)
{
    if (!valid) {
        *out = vector_retain(vector);
        return STATUS_OK;
    }
    OWNED(Vector) view = NULL;
    TRY(new_shell(vector->type, vector->length, &view, err));
    view->owner = vector_retain(vector);
    view->valid = vector->valid;
    view->values = vector->values;
    view->bytes = vector->bytes;
    view->dictionary = vector->dictionary ? vector_retain(vector->dictionary) : NULL;
    for (size_t i = 0; i < vector->type->field_count; i++)
        view->children[i] = vector_retain(vector->children[i]);
    TRY(vector_add_validity(view, err));
    uint8_t *restrict merged = view->valid;
    for (size_t row = 0, length = view->length; row < length; row++)
        merged[row] &= valid[row];
    *out = TAKE(view);
    return STATUS_OK;
}

static size_t range_bytes(const Vector *vector, size_t start, size_t count)
{
    size_t size = count * (slot_bytes(vector) + (vector->valid != NULL));
    if (vector->dictionary) {
        size_t entry_count = vector->dictionary->length;
        size_t entry_bytes = CEIL_DIV(vector_size_bytes(vector->dictionary), MAX(entry_count, 1));
        return size + MIN(count, entry_count) * entry_bytes;
    }
    if (vector->type->storage == STORAGE_BYTES || vector->type->storage == STORAGE_LIST) {
        count = (size_t)(vector->offsets[start + count] - vector->offsets[start]);
        start = (size_t)vector->offsets[start];
    }
    if (vector->type->storage == STORAGE_BYTES)
        size += count;
    for (size_t i = 0; i < vector->type->field_count; i++)
        size += range_bytes(vector->children[i], start, count);
    return size;
}

size_t vector_size_bytes(const Vector *vector)
{
    return range_bytes(vector, 0, vector->length);
}

Value vector_value(const Vector *vector, size_t row)
{
    if (!vector_is_valid(vector, row))
        return VALUE_NULL;
    switch (vector->type->storage) {
    case STORAGE_BOOL: return (Value){.integer = vector->bools[row]};
    case STORAGE_I32: return (Value){.integer = vector->i32[row]};
    case STORAGE_I64: return (Value){.integer = vector->i64[row]};
    case STORAGE_I128: return (Value){.integer = vector->i128[row]};
    case STORAGE_F32: return (Value){.real = vector->f32[row]};
    case STORAGE_F64: return (Value){.real = vector->f64[row]};
    case STORAGE_BYTES: return (Value){.text = vector_text(vector, row)};
    default: assert(false); return VALUE_NULL;
    }
}
