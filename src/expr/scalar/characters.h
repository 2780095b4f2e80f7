/* Counting and finding characters in UTF-8. Text that is not valid UTF-8 is safe: a character is
 * any byte with the continuation bytes that follow it.
 *
 * These read whole words, so the text must lie in a block from memory.h, as a vector's does. */
#pragma once

#include "base/buffer.h"

#define TEXT_NOT_FOUND SIZE_MAX
/* The longest text that a function will make up, by repeating or padding. */
#define MAX_MADE_TEXT_BYTES GIB

static ALWAYS_INLINE Str text_before(Str text, size_t offset)
{
    return (Str){text.data, offset};
}

static ALWAYS_INLINE Str text_from(Str text, size_t offset)
{
    return (Str){text.data + offset, text.size - offset};
}

static ALWAYS_INLINE bool is_continuation(char byte)
{
    return (byte & 0xc0) == 0x80;
}

/* The offset of the character after the one at `offset`, which is inside the text. */
static ALWAYS_INLINE size_t text_next(Str text, size_t offset)
{
    do
        offset++;
    while (offset < text.size && is_continuation(text.data[offset]));
    return offset;
}

/* The offset of the character before `offset`, which is not 0. */
static ALWAYS_INLINE size_t text_previous(Str text, size_t offset)
{
    do
        offset--;
    while (offset > 0 && is_continuation(text.data[offset]));
    return offset;
}

/* Takes the first character off text that is not empty. */
static inline Str text_take_character(Str *text)
{
    Str character = text_before(*text, text_next(*text, 0));
    *text = text_from(*text, character.size);
    return character;
}

static ALWAYS_INLINE bool text_is_ascii(Str text)
{
    uint64_t seen = 0;
    size_t at = 0;
    for (; at + 8 <= text.size; at += 8)
        seen |= load_u64(text.data + at);
    seen |= load_u64(text.data + at) & ((UINT64_C(1) << 8 * (text.size - at)) - 1);
    return !(seen & 0x8080808080808080U);
}

static inline size_t text_length(Str text)
{
    if (text_is_ascii(text))
        return text.size;
    size_t count = 0;
    for (size_t at = 0; at < text.size; at = text_next(text, at))
        count++;
    return count;
}

/* The bytes in the first `count` characters, or in all if there are fewer. */
static inline size_t text_skip(Str text, size_t count)
{
    if (count >= text.size)
        return text.size;
    if (text_is_ascii(text_before(text, count + 1)))
        return count;
    size_t at = 0;
    for (; count > 0 && at < text.size; count--)
        at = text_next(text, at);
    return at;
}

/* The offset of the first `needle`, or TEXT_NOT_FOUND. On short text this is several times as fast
 * as memmem: it looks for the needle's first and last bytes at 16 places at once. */
static inline size_t text_find(Str text, Str needle)
{
    typedef char Lanes __attribute__((vector_size(16), aligned(1)));
    if (needle.size == 0 || needle.size > text.size)
        return needle.size == 0 ? 0 : TEXT_NOT_FOUND;
    size_t last = needle.size - 1, places = text.size - last;
    for (size_t block = 0; block < places; block += sizeof(Lanes)) {
        Lanes hits = (*(const Lanes *)(text.data + block) == needle.data[0]) &
                     (*(const Lanes *)(text.data + block + last) == needle.data[last]);
        uint64_t halves[2];
        memcpy(halves, &hits, sizeof halves);
        if (!(halves[0] | halves[1]))
            continue;
        for (size_t half = 0; half < 2; half++)
            for (uint64_t bits = halves[half] & 0x0101010101010101U; bits; bits &= bits - 1) {
                size_t at = block + 8 * half + (size_t)__builtin_ctzll(bits) / 8;
                if (at < places && (last < 2 || memcmp(text.data + at, needle.data, last) == 0))
                    return at;
            }
    }
    return TEXT_NOT_FOUND;
}

/* The first character of text that is not empty; U+FFFD if it is not valid. */
uint32_t text_code_point(Str text);
void buffer_append_code_point(Buffer *out, uint32_t code_point);
void buffer_append_hex(Buffer *out, Str bytes, bool in_capitals);

typedef enum LetterCase { CASE_UPPER, CASE_LOWER, CASE_TITLE } LetterCase;

/* By Unicode's full rules, for no language in particular. */
void buffer_append_in_case(Buffer *out, Str text, LetterCase wanted);
/* For ASCII; CASE_TITLE is CASE_UPPER. */
void ascii_to_case(char *restrict out, const char *text, size_t size, LetterCase wanted);

FALLIBLE check_made_text(const char *function, Int128 size_bytes, Error *err);
