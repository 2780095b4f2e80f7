/* Of a value that is stepped past, only the strings and the number of brackets are checked. */
#include "table/delta/cursor.h"

#include <unistr.h>

#include "base/number_text.h"
#include "format/json/scan.h"

static bool is_blank(char byte)
{
    return byte == ' ' || byte == '\n' || byte == '\r' || byte == '\t';
}

static void fail(JsonCursor *cursor)
{
    cursor->failed = true;
    cursor->end = cursor->at;
}

char cursor_peek(JsonCursor *cursor)
{
    while (cursor->at < cursor->end && is_blank(*cursor->at))
        cursor->at++;
    return (char)(cursor->at < cursor->end ? *cursor->at : '\0');
}

static void expect(JsonCursor *cursor, char byte)
{
    if (cursor_peek(cursor) == byte)
        cursor->at++;
    else
        fail(cursor);
}

void cursor_enter(JsonCursor *cursor, char bracket)
{
    expect(cursor, bracket);
    cursor->is_first = true;
}

static bool step_to_next(JsonCursor *cursor, char closing)
{
    bool is_over = cursor_peek(cursor) == closing;
    if (is_over)
        cursor->at++;
    else if (!cursor->is_first)
        expect(cursor, ',');
    cursor->is_first = false;
    return !is_over && !cursor->failed;
}

bool cursor_next_member(JsonCursor *cursor, Str *key)
{
    if (!step_to_next(cursor, '}'))
        return false;
    if (cursor_peek(cursor) != '"')
        fail(cursor);
    *key = cursor_take(cursor);
    expect(cursor, ':');
    return !cursor->failed;
}

bool cursor_next_item(JsonCursor *cursor)
{
    return step_to_next(cursor, ']');
}

/* `end` if the string that opens at `at` has none. */
static const char *closing_quote(const char *at, const char *end)
{
    for (at++; at < end && *at != '"'; at++)
        if (*at == '\\' && at + 1 < end)
            at++;
    return at;
}

static void skip_string(JsonCursor *cursor)
{
    const char *at = closing_quote(cursor->at, cursor->end);
    if (at < cursor->end)
        cursor->at = at + 1;
    else
        fail(cursor);
}

static void skip_brackets(JsonCursor *cursor)
{
    size_t depth = 0;
    for (const char *at = cursor->at, *end = cursor->end; at < end; at++) {
        if (*at == '"') {
            at = closing_quote(at, end);
            if (at == end)
                break;
        } else if (*at == '{' || *at == '[') {
            depth++;
        } else if ((*at == '}' || *at == ']') && --depth == 0) {
            cursor->at = at + 1;
            return;
        }
    }
    fail(cursor);
}

static bool is_in_word(char byte)
{
    return byte > '"' && byte != ',' && byte != ']' && byte != '}';
}

static void skip_word(JsonCursor *cursor)
{
    const char *start = cursor->at;
    while (cursor->at < cursor->end && is_in_word(*cursor->at))
        cursor->at++;
    if (cursor->at == start)
        fail(cursor);
}

Str cursor_take(JsonCursor *cursor)
{
    char first = cursor_peek(cursor);
    const char *start = cursor->at;
    if (first == '"')
        skip_string(cursor);
    else if (first == '{' || first == '[')
        skip_brackets(cursor);
    else
        skip_word(cursor);
    return (Str){start, cursor->failed ? 0 : (size_t)(cursor->at - start)};
}

bool cursor_take_null(JsonCursor *cursor)
{
    if (cursor_peek(cursor) != 'n')
        return false;
    if (!str_equal(cursor_take(cursor), str_of("null")))
        fail(cursor);
    return true;
}

Str spelled_text(Arena *arena, Str spelled)
{
    if (spelled.size == 0 || spelled.data[0] != '"')
        return (Str){arena_text(arena, spelled), spelled.size};
    Str inner = {spelled.data + 1, spelled.size - 2};
    char *text = arena_text(arena, inner);
    char *to = memchr(text, '\\', inner.size);
    if (!to)
        return (Str){text, inner.size};
    for (const char *at = inner.data + (to - text), *end = inner.data + inner.size; at < end;) {
        at += at[0] == '\\' && at[1] == '"';
        if (*at != '\\') {
            *to++ = *at++;
            continue;
        }
        uint32_t character;
        size_t size = json_read_escape(at, &character);
        if (size == 0)
            return (Str){0};
        at += size;
        to += u8_uctomb((uint8_t *)to, character, 4);
    }
    *to = '\0';
    return (Str){text, (size_t)(to - text)};
}

bool spelled_equals(Str spelled, const char *name)
{
    Str inner = {spelled.data + 1, spelled.size - 2};
    if (!memchr(inner.data, '\\', inner.size))
        return str_equal(inner, str_of(name));
    SCOPED(Arena) arena = {0};
    Str text = spelled_text(&arena, spelled);
    return text.data && str_equal(text, str_of(name));
}

Str spelled_member(Str object, const char *name)
{
    if (object.size == 0)
        return object;
    JsonCursor cursor = json_cursor(object);
    cursor_enter(&cursor, '{');
    for (Str key; cursor_next_member(&cursor, &key);) {
        if (cursor_take_null(&cursor))
            continue;
        Str value = cursor_take(&cursor);
        if (spelled_equals(key, name))
            return value;
    }
    return (Str){0};
}

bool spelled_integer(Str object, const char *name, int64_t *out)
{
    Str value = spelled_member(object, name);
    return value.size > 0 && integer_parse(value, out);
}
