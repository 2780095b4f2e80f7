/* Each value becomes one word, which is mixed into its row's hash. */
#include "vector/hash.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#define NULL_WORD 0x6b43a9b5f1d2c07eU
#define SMALL_DICTIONARY 256

uint64_t hash_text(Str text)
{
    return XXH3_64bits(text.data, text.size);
}

static uint64_t nested_word(const Vector *vector, size_t row);

static ALWAYS_INLINE uint64_t word_of(const Vector *vector, Storage storage, size_t row)
{
    switch (storage) {
    case STORAGE_BOOL: return vector->bools[row];
    case STORAGE_I32: return (uint64_t)(int64_t)vector->i32[row];
    case STORAGE_I64: return (uint64_t)vector->i64[row];
    case STORAGE_I128:
        return (uint64_t)vector->i128[row] + hash_word((uint64_t)(vector->i128[row] >> 64));
    case STORAGE_F32: return real_ordered_bits(vector->f32[row]);
    case STORAGE_F64: return real_ordered_bits(vector->f64[row]);
    case STORAGE_BYTES: return hash_text(vector_text(vector, row));
    default: return nested_word(vector, row);
    }
}

static uint64_t mix_item(uint64_t hash, const Vector *vector, size_t row)
{
    bool valid = vector_is_valid(vector, row);
    return hash_word(hash ^ (valid ? word_of(vector, vector->type->storage, row) : NULL_WORD));
}

static uint64_t nested_word(const Vector *vector, size_t row)
{
    uint64_t hash = 0;
    if (vector->type->storage == STORAGE_LIST)
        for (int64_t item = vector->offsets[row]; item < vector->offsets[row + 1]; item++)
            hash = mix_item(hash, vector->children[0], (size_t)item);
    else
        for (size_t i = 0; i < vector->type->field_count; i++)
            hash = mix_item(hash, vector->children[i], row);
    return hash;
}

static ALWAYS_INLINE void mix_rows(const Vector *restrict vector, Storage storage, size_t start,
                                   size_t count, uint64_t *restrict hashes)
{
    if (!vector->valid) {
        for (size_t i = 0; i < count; i++)
            hashes[i] = hash_word(hashes[i] ^ word_of(vector, storage, start + i));
        return;
    }
    for (size_t i = 0; i < count; i++) {
        uint64_t word = word_of(vector, storage, start + i);
        hashes[i] = hash_word(hashes[i] ^ (vector->valid[start + i] ? word : NULL_WORD));
    }
}

static void mix_codes(const Vector *vector, size_t start, size_t count, uint64_t *restrict hashes)
{
    uint64_t words[SMALL_DICTIONARY];
    for (size_t code = 0; code < vector->dictionary->length; code++)
        words[code] = hash_text(vector_text(vector->dictionary, code));
    for (size_t i = 0; i < count; i++) {
        uint64_t word = words[vector->codes[start + i]];
        hashes[i] = hash_word(hashes[i] ^ (vector_is_valid(vector, start + i) ? word : NULL_WORD));
    }
}

/* The words of nested_word, a field at a time. */
static void mix_structs(const Vector *vector, size_t start, size_t count, uint64_t *hashes)
{
    enum { STEP = 256 };
    for (size_t done = 0; done < count; done += STEP) {
        uint64_t words[STEP];
        size_t step = MIN(STEP, count - done), first = start + done;
        hash_keys_at(vector->children, vector->type->field_count, first, step, words);
        for (size_t i = 0; i < step; i++)
            hashes[done + i] = hash_word(
                hashes[done + i] ^ (vector_is_valid(vector, first + i) ? words[i] : NULL_WORD));
    }
}

static KERNEL void mix_column(const Vector *vector, size_t start, size_t count, uint64_t *hashes)
{
    if (vector->dictionary && vector->dictionary->length <= MIN(SMALL_DICTIONARY, count)) {
        mix_codes(vector, start, count, hashes);
        return;
    }
    switch (vector->type->storage) {
#define X(TAG, member, Item)                                                                       \
    case TAG: mix_rows(vector, TAG, start, count, hashes); break;
        FIXED_STORAGES(X)
#undef X
    case STORAGE_BYTES: mix_rows(vector, STORAGE_BYTES, start, count, hashes); break;
    case STORAGE_STRUCT: mix_structs(vector, start, count, hashes); break;
    default: mix_rows(vector, STORAGE_LIST, start, count, hashes);
    }
}

void hash_keys_at(Vector *const *keys, size_t key_count, size_t start, size_t count,
                  uint64_t *hashes)
{
    memset(hashes, 0, count * sizeof *hashes);
    for (size_t i = 0; i < key_count; i++)
        mix_column(keys[i], start, count, hashes);
}

void hash_keys(Vector *const *keys, size_t key_count, size_t row_count, uint64_t *hashes)
{
    hash_keys_at(keys, key_count, 0, row_count, hashes);
}
