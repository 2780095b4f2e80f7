/* Three bytes are four digits of six bits. */
#include "base/base64.h"

static const char DIGITS[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

static ALWAYS_INLINE void encode_group(char *group, const char *bytes, size_t size)
{
    uint32_t bits = 0;
    for (size_t byte = 0; byte < size; byte++)
        bits |= (uint32_t)(uint8_t)bytes[byte] << (16 - 8 * byte);
    for (size_t digit = 0; digit < 4; digit++)
        group[digit] = (char)(digit <= size ? DIGITS[(bits >> (18 - 6 * digit)) & 63] : '=');
}

void base64_encode(Buffer *out, Str bytes)
{
    size_t size_bytes = CEIL_DIV(bytes.size, 3) * 4, at = 0;
    char *group = buffer_reserve(out, size_bytes);
    if (!group)
        return;
    for (; at + 3 <= bytes.size; at += 3, group += 4)
        encode_group(group, bytes.data + at, 3);
    if (at < bytes.size)
        encode_group(group, bytes.data + at, bytes.size - at);
    out->size += size_bytes;
}

/* Or -1. It has no branch, since digits come at random. */
static int digit_value(char digit)
{
    return ((unsigned)(digit - 'A') < 26) * (digit - 'A' + 1) +
           ((unsigned)(digit - 'a') < 26) * (digit - 'a' + 27) +
           ((unsigned)(digit - '0') < 10) * (digit - '0' + 53) + (digit == '+') * 63 +
           (digit == '/') * 64 - 1;
}

bool base64_decode(Buffer *out, Str text)
{
    if (text.size % 4)
        return false;
    for (int padding = 0; padding < 2 && text.size && text.data[text.size - 1] == '='; padding++)
        text.size--;
    uint32_t bits = 0;
    int bit_count = 0;
    for (size_t at = 0; at < text.size; at++) {
        int digit = digit_value(text.data[at]);
        if (digit < 0)
            return false;
        bits = bits << 6 | (uint32_t)digit;
        bit_count += 6;
        if (bit_count >= 8) {
            bit_count -= 8;
            buffer_append_byte(out, (char)(bits >> bit_count));
        }
    }
    return true;
}
