/* Checks JSON objects and notes where each value lies, column by column. No document is built.
 *
 *     {"a":1,"b":[5,6]}       a          1 at row 0
 *     {"b":[7]}               b          an array of 2 at row 0, of 1 at row 1
 *                             b.element  5 at row 0, 6 at row 1, 7 at row 2 */
#pragma once

#include "format/text/decode.h"
#include "format/text/name_index.h"

#define JSON_MAX_DEPTH 64

typedef enum JsonKind {
    JSON_LITERAL, /* a number, true or false */
    JSON_STRING,  /* its cell leaves out the quotes */
    JSON_ESCAPED_STRING,
    JSON_OBJECT,
    JSON_ARRAY,
} JsonKind;

/* A value other than null. */
typedef struct JsonEntry {
    Cell cell;
    uint32_t row;
    uint32_t kind : 3, item_count : 29;
} JsonEntry;

/* A place in the rows. A field's rows are those of its object; an element's are counted over all
 * the arrays. A MAP is an array of elements that have the fields `key` and `value`. */
typedef struct JsonNode JsonNode;
struct JsonNode {
    /* With no type, the node gains children as they appear. With one it has that type's, and what
     * else appears is checked and passed over. */
    CellDecoder decoder;
    bool is_skipped;
    NameIndex names;
    LIST(JsonNode *) fields;
    JsonNode *element;

    JsonEntry *entries;
    size_t entry_count, entry_capacity;
    uint32_t item_count; /* the rows of `element` */

    /* Objects mostly repeat their keys in one order, so each key is first compared with the one
     * that came next last time. */
    Str spelled_key; /* with its quotes, and slack after them */
    JsonNode *first_field, *next_field;
    uint64_t last_object; /* the one that it was last a key of */
};

typedef struct JsonScanner {
    Arena arena;
    BadRowMode bad_rows;
    JsonNode root;
    LIST(JsonNode *) nodes;
    size_t row_count;
    int64_t open_brackets; /* around rows, in this chunk */
    uint64_t object_count;
    Buffer key;
} JsonScanner;

void json_scanner_release(JsonScanner *scanner);

JsonNode *json_add_field(JsonScanner *scanner, JsonNode *parent, const char *name);
JsonNode *json_add_element(JsonScanner *scanner, JsonNode *parent);

/* Replaces the entries, as RowParser's split. Rows are the objects at the top level, on one line or
 * several; blanks, commas and the brackets of an array may lie between them. */
FALLIBLE json_scan(JsonScanner *scanner, TextChunk *chunk, Error *err);

/* Checks the string or literal at `start`, in text that is followed by zeros as a chunk is. Returns
 * its end, or NULL. Here null is a literal. */
const char *json_scan_scalar(const char *start, JsonKind *kind);

static ALWAYS_INLINE const char *json_skip_blanks(const char *at)
{
    while ((uint8_t)*at <= ' ' && (*at == ' ' || *at == '\n' || *at == '\r' || *at == '\t'))
        at++;
    return at;
}

/* Returns the size of the escape at `at`, or 0 if it is not valid. It reads no further than the
 * quote that ends the string. */
size_t json_read_escape(const char *at, uint32_t *character);
/* Undoes the escapes of a string that json_scan has checked, in place. Returns its new size. */
size_t json_unescape(char *text, size_t size);
