#include "base/size_text.h"

#include <inttypes.h>
#include <stdio.h>

SizeText size_text(uint64_t size_bytes)
{
    SizeText size;
    int power = 0;
    while (power < 6 && size_bytes >> (10 * power) >= 1000)
        power++;
    unsigned tenths = (unsigned)(((UInt128)size_bytes * 20 >> (10 * power)) + 1) / 2;
    if (power)
        snprintf(size.text, sizeof size.text, "%u.%u %cB", tenths / 10, tenths % 10,
                 "KMGTPE"[power - 1]);
    else
        snprintf(size.text, sizeof size.text, "%u B", tenths / 10);
    return size;
}

SizeText count_text(uint64_t count)
{
    char digits[24];
    SizeText figure = {0};
    char *end = figure.text;
    int size = snprintf(digits, sizeof digits, "%" PRIu64, count);
    for (int at = 0; at < size; at++) {
        if (at && (size - at) % 3 == 0)
            *end++ = ',';
        *end++ = digits[at];
    }
    return figure;
}

const char *counted(Arena *arena, uint64_t count, const char *noun)
{
    return arena_printf(arena, "%s %s%s", COUNT_TEXT(count), noun, count == 1 ? "" : "s");
}
