#include "expr/scalar/characters.h"

#include <stdlib.h>
#include <unicase.h>
#include <unistr.h>

uint32_t text_code_point(Str text)
{
    ucs4_t code_point;
    u8_mbtouc(&code_point, (const uint8_t *)text.data, text.size);
    return code_point;
}

void buffer_append_code_point(Buffer *out, uint32_t code_point)
{
    uint8_t bytes[6];
    int size = u8_uctomb(bytes, code_point, sizeof bytes);
    if (size > 0)
        buffer_append(out, bytes, (size_t)size);
    else
        buffer_append_byte(out, '?');
}

/* Arithmetic, since a table of digits would not vectorise. */
static void write_hex(uint8_t *restrict out, const uint8_t *bytes, size_t size, uint8_t ten)
{
    for (size_t at = 0; at < size; at++) {
        uint8_t high = bytes[at] >> 4, low = bytes[at] & 15;
        out[2 * at] = high + (uint8_t)(high < 10 ? '0' : ten - 10);
        out[2 * at + 1] = low + (uint8_t)(low < 10 ? '0' : ten - 10);
    }
}

void buffer_append_hex(Buffer *out, Str bytes, bool in_capitals)
{
    char *end = buffer_reserve(out, 2 * bytes.size);
    if (!end)
        return;
    write_hex((uint8_t *)end, (const uint8_t *)bytes.data, bytes.size, in_capitals ? 'A' : 'a');
    out->size += 2 * bytes.size;
}

KERNEL void ascii_to_case(char *restrict out, const char *text, size_t size, LetterCase wanted)
{
    char first = wanted == CASE_LOWER ? 'A' : 'a';
    for (size_t at = 0; at < size; at++)
        out[at] = (char)(text[at] ^ ((unsigned char)(text[at] - first) < 26 ? 0x20 : 0));
}

void buffer_append_in_case(Buffer *out, Str text, LetterCase wanted)
{
    /* No character grows more than threefold, so the library never needs to allocate. */
    size_t size = 3 * text.size;
    char *end = text.size ? buffer_reserve(out, size) : NULL;
    if (!end)
        return;
    if (text_is_ascii(text)) {
        ascii_to_case(end, text.data, text.size, wanted);
        out->size += text.size;
        return;
    }
    __typeof__(u8_toupper) *convert = wanted == CASE_UPPER   ? u8_toupper
                                      : wanted == CASE_LOWER ? u8_tolower
                                                             : u8_totitle;
    uint8_t *result =
        convert((const uint8_t *)text.data, text.size, NULL, NULL, (uint8_t *)end, &size);
    if (result == (uint8_t *)end) {
        out->size += size;
        return;
    }
    out->failed = true;
    free(result);
}

Status check_made_text(const char *function, Int128 size_bytes, Error *err)
{
    if (size_bytes > (Int128)MAX_MADE_TEXT_BYTES)
        return error_set(err, STATUS_LIMIT, "`%s` would make text of more than 1 GiB", function);
    return STATUS_OK;
}
