#include "io/remote/url.h"

#include <stdio.h>
#include <stdlib.h>

#define LETTERS_AND_DIGITS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

Url url_split(Arena *arena, const char *text)
{
    size_t scheme_size = strcspn(text, ":/");
    bool has_scheme = strncmp(text + scheme_size, ":/", 2) == 0;
    const char *scheme = arena_lower(arena, (Str){text, has_scheme ? scheme_size : 0});
    const char *rest = has_scheme ? text + scheme_size + 1 : text;
    if (has_scheme && rest[1] == '/')
        rest += 2;
    size_t authority_size = strcspn(rest, "/");
    return (Url){scheme, arena_text(arena, (Str){rest, authority_size}), rest + authority_size};
}

bool url_is_authority(const char *text)
{
    return *text && !text[strspn(text, LETTERS_AND_DIGITS "-._:[]")];
}

const char *url_host(Arena *arena, const char *authority)
{
    const char *colon = strrchr(authority, ':');
    if (!colon || strchr(colon, ']'))
        return authority;
    return arena_text(arena, (Str){authority, (size_t)(colon - authority)});
}

const char *url_clean_path(Arena *arena, const char *path)
{
    char *clean = arena_alloc(arena, strlen(path) + 1), *end = clean;
    while (*(path += strspn(path, "/"))) {
        Str part = {path, strcspn(path, "/")};
        path += part.size;
        if (str_equal(part, str_of(".."))) {
            char *slash = memrchr(clean, '/', (size_t)(end - clean));
            end = slash ? slash : clean;
        } else if (!str_equal(part, str_of("."))) {
            if (end > clean)
                *end++ = '/';
            end = mempcpy(end, part.data, part.size);
        }
    }
    *end = '\0';
    return clean;
}

const char *url_escape(Arena *arena, const char *text, const char *kept)
{
    char *escaped = arena_alloc(arena, 3 * strlen(text) + 1), *end = escaped;
    for (; *text; text++) {
        if (strchr(LETTERS_AND_DIGITS "-._~", *text) || strchr(kept, *text))
            *end++ = *text;
        else
            end += sprintf(end, "%%%02X", (unsigned char)*text);
    }
    return escaped;
}

const char *url_unescape(Arena *arena, const char *text)
{
    char *plain = arena_alloc(arena, strlen(text) + 1), *end = plain;
    for (; *text; text++) {
        if (*text == '%' && strspn(text + 1, "0123456789abcdefABCDEF") >= 2) {
            *end++ = (char)strtoul((char[]){text[1], text[2], '\0'}, NULL, 16);
            text += 2;
        } else {
            *end++ = *text == '+' ? ' ' : *text;
        }
    }
    return plain;
}

const char *url_query(Arena *arena, const Options *parameters)
{
    const char *query = "";
    for (size_t index = 0; index < parameters->count; index++) {
        Option parameter = parameters->items[index];
        query = arena_printf(arena, "%s%s%s=%s", query, index ? "&" : "", parameter.key,
                             url_escape(arena, parameter.value, ""));
    }
    return query;
}
