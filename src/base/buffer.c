#include "base/buffer.h"

#include <stdarg.h>
#include <stdio.h>

/* Text up to this size is formatted only once. */
#define SHORT_TEXT_BYTES 256

void buffer_release(Buffer *buffer)
{
    memory_free(buffer->data);
    *buffer = (Buffer){0};
}

bool buffer_grow(Buffer *buffer, size_t extra_bytes)
{
    Error ignored;
    size_t wanted = buffer->size + extra_bytes + 1;
    if (wanted <= extra_bytes || RESERVE(buffer->data, MAX(wanted, 128), &ignored) != STATUS_OK) {
        buffer->failed = true;
        return false;
    }
    buffer->capacity = memory_capacity(buffer->data);
    return true;
}

void buffer_printf(Buffer *buffer, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char text[SHORT_TEXT_BYTES];
    size_t size = (size_t)vsnprintf(text, sizeof text, format, args);
    va_end(args);
    if (size < sizeof text) {
        buffer_append(buffer, text, size);
        return;
    }
    char *end = buffer_reserve(buffer, size);
    if (!end)
        return;
    va_start(args, format);
    vsnprintf(end, size + 1, format, args);
    va_end(args);
    buffer->size += size;
}

const char *buffer_text(Buffer *buffer)
{
    if (!buffer->data)
        return "";
    buffer->data[buffer->size] = '\0'; /* within the block's slack at worst */
    return buffer->data;
}

void buffer_append_repeated(Buffer *out, char byte, size_t count)
{
    char *end = buffer_reserve(out, count);
    if (end) {
        memset(end, byte, count);
        out->size += count;
    }
}
