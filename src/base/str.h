/* A view of bytes that someone else owns. It need not end in NUL. */
#pragma once

#include <string.h>

#include "base/compiler.h"

typedef struct Str {
    const char *data;
    size_t size;
} Str;

/* For printf's "%.*s". */
#define STR_ARGS(text) (int)(text).size, (text).data

static inline Str str_of(const char *text)
{
    return (Str){text, strlen(text)};
}

static inline bool str_equal(Str a, Str b)
{
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

/* By unsigned bytes, as Spark orders strings. */
static inline int str_compare(Str a, Str b)
{
    size_t shared = MIN(a.size, b.size);
    int order = shared ? memcmp(a.data, b.data, shared) : 0;
    return order ? order : (a.size > b.size) - (a.size < b.size);
}

static inline bool str_starts_with(Str text, Str prefix)
{
    return text.size >= prefix.size && str_equal((Str){text.data, prefix.size}, prefix);
}

static inline bool str_ends_with(Str text, Str suffix)
{
    return text.size >= suffix.size &&
           str_equal((Str){text.data + text.size - suffix.size, suffix.size}, suffix);
}

/* Whether two UTF-8 names are the same but for letter case, as Spark matches columns. */
bool name_equal(const char *a, const char *b);
bool name_is_among(const char *name, const char *const *names, size_t count);
/* `names` is an array. */
#define NAME_IN(name, names) name_is_among(name, names, COUNT_OF(names))
/* Ignores the case of ASCII letters, as keys of options and settings do. */
bool key_starts_with(const char *key, const char *prefix);

/* The longest start of UTF-8 text that has at most `size` bytes and splits no character. */
Str str_head(Str text, size_t size);

static inline uint32_t load_u32(const void *bytes)
{
    uint32_t word;
    memcpy(&word, bytes, sizeof word);
    return word;
}

static inline uint64_t load_u64(const void *bytes)
{
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return word;
}

/* memcpy for mostly short strings. It reads and writes up to 32 bytes past the end, so both sides
 * must lie in blocks from memory.h. */
static ALWAYS_INLINE void copy_padded(char *restrict to, const char *restrict from, size_t size)
{
    if (LIKELY(size <= 32))
        memcpy(to, from, 32);
    else
        memcpy(to, from, size);
}
