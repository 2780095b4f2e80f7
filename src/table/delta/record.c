/* Records as JSON. */
#include "table/delta/record.h"

#include <inttypes.h>

#include "base/number_text.h"
#include "table/json_lists.h"
#include "vector/json_tree.h"

static bool is_number(const Member *member)
{
    return member->kind >= MEMBER_INT && member->kind <= MEMBER_MILLIS;
}

void *record_new(Arena *arena, const Record *record)
{
    void *value = arena_alloc(arena, record->size_bytes);
    for (size_t index = 0; index < record->member_count; index++)
        if (is_number(&record->members[index]))
            *(int64_t *)member_of(&record->members[index], value) = ABSENT;
    return value;
}

bool member_is_absent(const Member *member, const void *value)
{
    const void *slot = member_of(member, value);
    switch (member->kind) {
    case MEMBER_TEXT: return !*(const char *const *)slot;
    case MEMBER_BOOL: return false;
    case MEMBER_MAP: return member->presence == MAY_LACK && !((const Options *)slot)->items;
    case MEMBER_LIST: return member->presence == MAY_LACK && !((const NameList *)slot)->items;
    case MEMBER_RECORD: return !*(const void *const *)slot;
    default: return *(const int64_t *)slot == ABSENT;
    }
}

const char *record_lacks(const Record *record, const void *value)
{
    for (size_t index = 0; index < record->member_count; index++) {
        const Member *member = &record->members[index];
        const char *lacking = NULL;
        if (member_is_absent(member, value))
            lacking = member->presence == NEEDED ? member->name : NULL;
        else if (member->record)
            lacking = record_lacks(member->record, *(void **)member_of(member, value));
        if (lacking)
            return lacking;
    }
    return NULL;
}

/* ---- Reading ---- */

static const char *keep_text(Arena *arena, JsonCursor *cursor, Str spelled)
{
    Str text = spelled_text(arena, spelled);
    cursor->failed |= !text.data || strlen(text.data) != text.size;
    return text.data ? text.data : "";
}

static Options read_map(Arena *arena, JsonCursor *cursor)
{
    Options map = {.items = ARENA_ARRAY(arena, Option, 1), .capacity = 1};
    cursor_enter(cursor, '{');
    for (Str key; cursor_next_member(cursor, &key);) {
        Option option = {keep_text(arena, cursor, key)};
        if (!cursor_take_null(cursor))
            option.value = keep_text(arena, cursor, cursor_take(cursor));
        LIST_PUSH(arena, &map, option);
    }
    return map;
}

static NameList read_list(Arena *arena, JsonCursor *cursor)
{
    NameList list = {.items = ARENA_ARRAY(arena, const char *, 1), .capacity = 1};
    for (cursor_enter(cursor, '['); cursor_next_item(cursor);)
        LIST_PUSH(arena, &list, keep_text(arena, cursor, cursor_take(cursor)));
    return list;
}

static bool read_bool(JsonCursor *cursor)
{
    Str word = cursor_take(cursor);
    bool is_true = str_equal(word, str_of("true"));
    cursor->failed |= !is_true && !str_equal(word, str_of("false"));
    return is_true;
}

static void read_member(Arena *arena, const Member *member, JsonCursor *cursor, void *slot)
{
    switch (member->kind) {
    case MEMBER_TEXT: *(const char **)slot = keep_text(arena, cursor, cursor_take(cursor)); break;
    case MEMBER_BOOL: *(bool *)slot = read_bool(cursor); break;
    case MEMBER_MAP: *(Options *)slot = read_map(arena, cursor); break;
    case MEMBER_LIST: *(NameList *)slot = read_list(arena, cursor); break;
    case MEMBER_RECORD: *(void **)slot = record_from_json(arena, member->record, cursor); break;
    default:
        if (!integer_parse(cursor_take(cursor), slot))
            cursor->failed = true;
    }
}

/* Members mostly come in the listed order, so the search starts after the last one found. */
static const Member *find_member(const Record *record, Str key, size_t *next)
{
    for (size_t tried = 0; tried < record->member_count; tried++) {
        const Member *member = &record->members[*next];
        *next = *next + 1 < record->member_count ? *next + 1 : 0;
        if (spelled_equals(key, member->name))
            return member;
    }
    return NULL;
}

void *record_from_json(Arena *arena, const Record *record, JsonCursor *cursor)
{
    void *value = record_new(arena, record);
    size_t next = 0;
    cursor_enter(cursor, '{');
    for (Str key; cursor_next_member(cursor, &key);) {
        if (cursor_take_null(cursor))
            continue;
        const Member *member = find_member(record, key, &next);
        if (member)
            read_member(arena, member, cursor, member_of(member, value));
        else
            cursor_take(cursor);
    }
    return value;
}

/* ---- Writing ---- */

static void write_member(Buffer *out, const Member *member, const void *slot)
{
    switch (member->kind) {
    case MEMBER_TEXT: json_tree_quote(out, *(const char *const *)slot); break;
    case MEMBER_BOOL: buffer_append_text(out, *(const bool *)slot ? "true" : "false"); break;
    case MEMBER_MAP: options_to_json(out, slot); break;
    case MEMBER_LIST: names_to_json(out, slot); break;
    case MEMBER_RECORD: record_to_json(out, member->record, *(const void *const *)slot); break;
    default: buffer_printf(out, "%" PRId64, *(const int64_t *)slot);
    }
}

void record_to_json(Buffer *out, const Record *record, const void *value)
{
    const char *separator = "\"";
    buffer_append_byte(out, '{');
    for (size_t index = 0; index < record->member_count; index++) {
        const Member *member = &record->members[index];
        if (member_is_absent(member, value))
            continue;
        buffer_append_text(out, separator);
        buffer_append_text(out, member->name);
        buffer_append_text(out, "\":");
        write_member(out, member, member_of(member, value));
        separator = ",\"";
    }
    buffer_append_byte(out, '}');
}
