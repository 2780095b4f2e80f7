/* One JSON document, as a flat list of its values. Each container is followed by its items, and an
 * object's keys count as items:
 *
 *     {"a":[1,2]}       {...}  "a"  [...]  1  2 */
#pragma once

#include "format/json/scan.h"

typedef struct JsonValue {
    JsonKind kind;
    size_t span; /* how many values it is made of, itself included */
    Str text;    /* as it is written, with any quotes */
} JsonValue;

/* Zeroed is empty and ready. */
typedef struct JsonDocument {
    bool is_lenient; /* comments, trailing commas and what follows the first value are no faults */
    Buffer text, values, unescaped;
} JsonDocument;

void json_document_release(JsonDocument *document);

/* `*root` lasts until the next read, and is NULL if `text` is not JSON. */
FALLIBLE json_document_read(JsonDocument *document, Str text, const JsonValue **root, Error *err);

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
Str json_literal_text(const JsonValue *literal);
/* What a string says. It lasts until the next call; check `unescaped` for a failure. */
Str json_string_text(JsonDocument *document, const JsonValue *string);
/* Appends a value with no blanks. */
void json_write(JsonDocument *document, const JsonValue *value, bool respells_fractions,
                Buffer *out);
