/* A column of values. Vectors are reference counted and never change once shared, so passing a
 * column on, slicing it or keeping it costs nothing. Every `Vector **out` is a reference that the
 * caller releases.
 *
 * The layout is Arrow's (64-bit offsets), except that validity and booleans take a byte a row.
 * A STRING or BINARY vector may be coded:
 *
 *     codes  1 0 1 1      dictionary  "Delhi" "Mumbai"
 *
 * A dictionary is flat, has no NULLs and is never empty. It may hold unused or repeated entries.
 * Batches of one column share the same dictionary for as long as they can, so work done on it may
 * be cached by its address (retain it meanwhile).
 *
 * The slot of a NULL row holds something harmless but meaningless: an initialised number, a code
 * in range, ordered offsets. So do the fields of a NULL struct. */
#pragma once

#include <stdatomic.h>

#include "vector/value.h"

typedef struct Vector Vector;

/* Every buffer is a block from memory.h, or part of one, and so is followed by slack. */
struct Vector {
    const Type *type;
    size_t length;
    uint8_t *valid; /* 1 or 0 for each row; NULL if no row is NULL */
    union {
        void *values;
        uint8_t *bools;
        int32_t *i32;
        int64_t *i64;
        Int128 *i128;
        float *f32;
        double *f64;
        int64_t *offsets; /* flat BYTES and LIST: `length` + 1, and the first need not be 0 */
        uint32_t *codes;  /* coded BYTES */
    };
    char *bytes;        /* flat BYTES; never NULL */
    Vector *dictionary; /* coded BYTES */
    Vector **children;  /* one for each of type->fields */

    atomic_size_t references;
    Vector *owner;   /* set in a view: keeps the borrowed buffers alive */
    bool owns_valid; /* a view may have a validity of its own */
};

/* In a list of rows to gather: no row, so NULL. */
#define ROW_NONE UINT32_MAX

/* `length` rows, none NULL, for the caller to fill. Fixed-width values are uninitialised; BYTES and
 * LIST have offsets[0] = 0; children are NULL until the caller sets them, giving up a reference.
 * The maker may lower `length` afterwards. */
FALLIBLE vector_new(const Type *type, size_t length, Vector **out, Error *err);
/* Likewise with uninitialised codes. Retains `dictionary`. */
FALLIBLE vector_new_coded(const Vector *dictionary, size_t length, Vector **out, Error *err);
/* Gives an unshared vector a validity of its own, all ones if it had none. */
FALLIBLE vector_add_validity(Vector *vector, Error *err);
/* Makes room for `total_bytes` in an unshared flat BYTES vector; `bytes` may move. */
FALLIBLE vector_reserve_bytes(Vector *vector, size_t total_bytes, Error *err);
/* Sets a row of a new BYTES vector. Every row is set, in order; a NULL row to empty text. */
FALLIBLE vector_put_text(Vector *vector, size_t row, Str text, Error *err);
/* The same for any flat type. It leaves the validity alone. */
FALLIBLE vector_put_value(Vector *vector, size_t row, const Value *value, Error *err);

Vector *vector_retain(const Vector *vector);
void vector_release(Vector *vector); /* NULL is fine */
DEFINE_OWNED(Vector, vector_release)

FALLIBLE vector_from_values(const Type *type, const Value *values, size_t length, Vector **out,
                            Error *err);
/* `value` in every row; NULL works for any type. Text comes back coded. */
FALLIBLE vector_repeat(const Type *type, Value value, size_t length, Vector **out, Error *err);

/* Views share the source's buffers. */
FALLIBLE vector_slice(const Vector *vector, size_t start, size_t length, Vector **out, Error *err);
/* The same bits under another type with the same storage, at every level. */
FALLIBLE vector_retype(const Vector *vector, const Type *type, Vector **out, Error *err);
/* NULL also wherever `valid`, which may be NULL, holds 0. */
FALLIBLE vector_mask(const Vector *vector, const uint8_t *valid, Vector **out, Error *err);

/* Row i of `*out` is row rows[i]. Coded text stays coded. */
FALLIBLE vector_gather(const Vector *vector, const uint32_t *rows, size_t count, Vector **out,
                       Error *err);
/* The same where `rows` may hold ROW_NONE. */
FALLIBLE vector_gather_or_null(const Vector *vector, const uint32_t *rows, size_t count,
                               Vector **out, Error *err);
/* The same for bare items of 1, 4, 8 or 16 bytes. */
void gather_items(void *to, const void *from, const uint32_t *rows, size_t count, size_t width);
/* The same values with no dictionary at the top level. */
FALLIBLE vector_flatten(const Vector *vector, Vector **out, Error *err);

/* Writes the positions of the non-zero bytes of `mask`, and returns how many. `rows` has room for
 * `length`. */
size_t mask_to_rows(const uint8_t *mask, size_t length, uint32_t *rows);

/* Bytes that the rows take, with as much of their dictionary as they could use. */
size_t vector_size_bytes(const Vector *vector);
/* A flat type's value; text points into the vector. */
Value vector_value(const Vector *vector, size_t row);

static ALWAYS_INLINE bool vector_is_valid(const Vector *vector, size_t row)
{
    return !vector->valid || vector->valid[row];
}

static ALWAYS_INLINE Str vector_text(const Vector *vector, size_t row)
{
    if (vector->dictionary) {
        row = vector->codes[row];
        vector = vector->dictionary;
    }
    int64_t start = vector->offsets[row];
    return (Str){vector->bytes + start, (size_t)(vector->offsets[row + 1] - start)};
}
