/* A growing run of bytes. A failed append is remembered instead of returned, so a writer appends
 * freely and calls buffer_check once. A zeroed Buffer is empty and ready. */
#pragma once

#include "base/memory.h"
#include "base/str.h"

typedef struct Buffer {
    char *data; /* a block from memory.h */
    size_t size;
    size_t capacity;
    bool failed;
} Buffer;

void buffer_release(Buffer *buffer);
DEFINE_SCOPED(Buffer, buffer_release)

bool buffer_grow(Buffer *buffer, size_t extra_bytes);

/* Room for `extra_bytes` at the end, or NULL. The caller adds what it wrote to `size`. */
static inline MUST_USE char *buffer_reserve(Buffer *buffer, size_t extra_bytes)
{
    if (UNLIKELY(buffer->capacity - buffer->size <= extra_bytes) &&
        !buffer_grow(buffer, extra_bytes))
        return NULL;
    return buffer->data + buffer->size;
}

static inline void buffer_append(Buffer *buffer, const void *bytes, size_t size)
{
    char *end = size ? buffer_reserve(buffer, size) : NULL;
    if (end) {
        memcpy(end, bytes, size);
        buffer->size += size;
    }
}

static inline void buffer_append_byte(Buffer *buffer, char byte)
{
    buffer_append(buffer, &byte, 1);
}

static inline void buffer_append_text(Buffer *buffer, const char *text)
{
    buffer_append(buffer, text, strlen(text));
}

static inline void buffer_append_str(Buffer *buffer, Str text)
{
    buffer_append(buffer, text.data, text.size);
}

void buffer_append_repeated(Buffer *out, char byte, size_t count);
void buffer_printf(Buffer *buffer, const char *format, ...) PRINTF_LIKE(2, 3);

static inline Str buffer_str(const Buffer *buffer)
{
    return (Str){buffer->data ? buffer->data : "", buffer->size};
}

/* The contents with a NUL after them, until the next append. Never NULL. */
const char *buffer_text(Buffer *buffer);

static inline FALLIBLE buffer_check(const Buffer *buffer, Error *err)
{
    return buffer->failed ? error_no_memory(err) : STATUS_OK;
}
