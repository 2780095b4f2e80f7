/* Rows, as vectors of one length. A batch has one owner; its vectors may have many. */
#pragma once

#include "vector/vector.h"

/* Batches of long values have fewer rows, so as to stay near this size. */
#define ORDINARY_BATCH_BYTES (2 * MIB)

typedef struct Batch {
    size_t row_count;
    size_t column_count;
    Vector *columns[];
} Batch;

/* The columns are NULL until the caller sets them, giving up a reference to each. */
FALLIBLE batch_new(size_t column_count, size_t row_count, Batch **out, Error *err);
void batch_free(Batch *batch); /* NULL is fine */
DEFINE_OWNED(Batch, batch_free)

FALLIBLE batch_slice(const Batch *batch, size_t start, size_t count, Batch **out, Error *err);
FALLIBLE batch_gather(const Batch *batch, const uint32_t *rows, size_t count, Batch **out,
                      Error *err);
/* As batch_gather of all its rows, but in place and a column at a time, so that they are never held
 * twice. After a failure it may only be freed. */
FALLIBLE batch_reorder(Batch *batch, const uint32_t *rows, Error *err);
/* The given columns, in the given order. */
FALLIBLE batch_select(const Batch *batch, const size_t *columns, size_t count, Batch **out,
                      Error *err);
size_t batch_size_bytes(const Batch *batch);

/* How many rows like those of `batch` make a batch of ordinary size, up to `max_rows`. */
size_t batch_ordinary_rows(const Batch *batch, size_t max_rows);

/* Hands a large batch out in slices. Zeroed, it is empty. */
typedef struct BatchCursor {
    Batch *batch; /* owned; NULL once it is used up */
    size_t row;
} BatchCursor;

void batch_cursor_skip(BatchCursor *cursor, size_t count);
/* `*out` is NULL if nothing is left. */
FALLIBLE batch_cursor_take(BatchCursor *cursor, size_t max_rows, Batch **out, Error *err);

/* Anything that yields batches: an operator, a query's result, data from the host program. */
typedef struct Stream Stream;
struct Stream {
    /* The caller frees `*out`, which has rows, or is NULL at the end. */
    Status (*next)(Stream *stream, Batch **out, Error *err);
    void (*close)(Stream *stream);
};

static inline FALLIBLE stream_next(Stream *stream, Batch **out, Error *err)
{
    *out = NULL;
    return stream->next(stream, out, err);
}

static inline void stream_close(Stream *stream)
{
    if (stream)
        stream->close(stream);
}
DEFINE_OWNED(Stream, stream_close)
