#include "base/str.h"

#include <strings.h>
#include <unicase.h>
#include <unistr.h>

bool name_equal(const char *a, const char *b)
{
    const uint8_t *left = (const uint8_t *)a, *right = (const uint8_t *)b;
    while (*left && *right) {
        if (*left == *right && *left < 0x80) {
            left++;
            right++;
            continue;
        }
        ucs4_t x, y;
        int x_size = u8_strmbtouc(&x, left), y_size = u8_strmbtouc(&y, right);
        if (x_size < 0 || y_size < 0)
            return strcmp((const char *)left, (const char *)right) == 0;
        if (uc_tolower(x) != uc_tolower(y))
            return false;
        left += x_size;
        right += y_size;
    }
    return *left == *right;
}

bool name_is_among(const char *name, const char *const *names, size_t count)
{
    for (size_t index = 0; index < count; index++)
        if (name_equal(name, names[index]))
            return true;
    return false;
}

bool key_starts_with(const char *key, const char *prefix)
{
    return strncasecmp(key, prefix, strlen(prefix)) == 0;
}

Str str_head(Str text, size_t size)
{
    if (text.size <= size)
        return text;
    /* A character has at most three bytes after its first. */
    for (int back = 0; size && back < 3 && (text.data[size] & 0xc0) == 0x80; back++)
        size--;
    return (Str){text.data, size};
}
