/* One JSON document, as a flat list of its values. Each container is followed by its items, and an
 * object's keys count as items:
 *
 *     {"a":[1,2]}       {...}  "a"  [...]  1  2 */
#pragma once

#include "format/json/scan.h"
#include "vector/json_tree.h"

typedef struct JsonValue {
    JsonKind kind;
    size_t span; /* how many values it is made of, itself included */
    Str text;    /* as it is written, with any quotes */
} JsonValue;

/* Zeroed is empty and ready. */
typedef struct JsonDocument {
    Buffer text, values, unescaped;
} JsonDocument;

void json_document_release(JsonDocument *document);

/* `*root` lasts until the next read, and is NULL if `text` is not JSON. With `is_lenient`, single
 * quotes, comments and whatever follows the first value are no faults. */
FALLIBLE json_document_read(JsonDocument *document, Str text, bool is_lenient,
                            const JsonValue **root, Error *err);

/* Visits each item of an array, or each key of an object, whose value is the one after it. It does
 * nothing unless `container`, which may be NULL, is of that kind. */
#define JSON_EACH(item, container, KIND)                                                           \
    for (const JsonValue *item = (container) && (container)->kind == (KIND) ? (container) + 1      \
                                                                            : NULL;                \
         item && item < (container) + (container)->span;                                           \
         item += (KIND) == JSON_OBJECT ? 1 + item[1].span : item->span)

static inline bool json_is_string(const JsonValue *value)
{
    return value->kind == JSON_STRING || value->kind == JSON_ESCAPED_STRING;
}

/* Or absent. */
static inline bool json_is_null(const JsonValue *value)
{
    return !value || *value->text.data == 'n';
}

bool json_is_integer(const JsonValue *value);
/* What a string says. It lasts until the next call; check `unescaped` for a failure. */
Str json_string_text(JsonDocument *document, const JsonValue *string);
/* The tree of null is NULL. */
FALLIBLE json_value_tree(const JsonValue *value, JsonTree **out, Error *err);
