/* A recursive-descent scanner. Each function takes the position of what it scans and returns the
 * one after it, or NULL once it has recorded a problem. The zeros after a chunk stop every loop, so
 * nothing tests for the end until something has gone wrong.
 *
 * json-c is not used here: it builds a tree for each line, which alone takes several times as long
 * as both passes of this scanner with their decoding, and it clamps integers past 64 bits. */
#include "format/json/scan.h"

#include <unistr.h>

#include "base/number_text.h"

#define MAX_KEY_BYTES 1024

typedef struct Scan {
    JsonScanner *scanner;
    const char *text;
    int depth;

    const char *fault;
    const char *expected; /* what the syntax called for there; NULL if `err` says what is wrong */
    Error *err;
} Scan;

static NOINLINE const char *expected(Scan *scan, const char *at, const char *what)
{
    scan->fault = at;
    scan->expected = what;
    return NULL;
}

/* For a problem that is not one of syntax, and that `err` already holds. */
static const char *failed(Scan *scan, const char *at, Status status)
{
    (void)status;
    return expected(scan, at, NULL);
}

/* ---- Nodes ---- */

void json_scanner_release(JsonScanner *scanner)
{
    for (size_t node = 0; node < scanner->nodes.count; node++) {
        memory_free(scanner->nodes.items[node]->entries);
        cell_decoder_release(&scanner->nodes.items[node]->decoder);
    }
    buffer_release(&scanner->key);
    arena_release(&scanner->arena);
}

static JsonNode *add_node(JsonScanner *scanner, const char *name)
{
    JsonNode *node = ARENA_NEW(&scanner->arena, JsonNode, .decoder.name = name);
    LIST_PUSH(&scanner->arena, &scanner->nodes, node);
    return node;
}

JsonNode *json_add_field(JsonScanner *scanner, JsonNode *parent, const char *name)
{
    JsonNode *field = add_node(scanner, arena_text(&scanner->arena, str_of(name)));
    name_index_add(&scanner->arena, &parent->names, field->decoder.name);
    LIST_PUSH(&scanner->arena, &parent->fields, field);
    return field;
}

JsonNode *json_add_element(JsonScanner *scanner, JsonNode *parent)
{
    parent->element = add_node(scanner, parent->decoder.name);
    return parent->element;
}

static NOINLINE Status grow_entries(JsonNode *node, Error *err)
{
    TRY(RESERVE(node->entries, node->entry_count + 16, err));
    node->entry_capacity = memory_capacity(node->entries) / sizeof *node->entries;
    return STATUS_OK;
}

static ALWAYS_INLINE bool add_entry(Scan *scan, JsonNode *node, const char *start, const char *end,
                                    JsonEntry entry)
{
    if (!node)
        return true;
    if (UNLIKELY(node->entry_count == node->entry_capacity) &&
        grow_entries(node, scan->err) != STATUS_OK)
        return failed(scan, start, STATUS_NO_MEMORY);
    entry.cell = (Cell){(uint32_t)(start - scan->text), (uint32_t)(end - start)};
    node->entries[node->entry_count++] = entry;
    return true;
}

/* Takes back the entries of a record that turned out to be unfinished or bad. */
static void drop_entries_from(JsonScanner *scanner, uint32_t start)
{
    for (size_t index = 0; index < scanner->nodes.count; index++) {
        JsonNode *node = scanner->nodes.items[index];
        while (node->entry_count && node->entries[node->entry_count - 1].cell.start >= start)
            node->item_count -= node->entries[--node->entry_count].item_count;
    }
}

/* ---- Strings and literals ---- */

/* The four hexadecimal digits of the \u escape at `at`, or -1. */
static int32_t escaped_unit(const char *at)
{
    if (at[0] != '\\' || at[1] != 'u')
        return -1;
    int32_t unit = 0;
    for (int index = 2; index < 6; index++) {
        int letter = (at[index] | 0x20) - 'a';
        if (!is_digit(at[index]) && (letter < 0 || letter > 5))
            return -1;
        unit = unit * 16 + (is_digit(at[index]) ? at[index] - '0' : letter + 10);
    }
    return unit;
}

size_t json_read_escape(const char *at, ucs4_t *character)
{
    static const char letters[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
    const char *letter = at[1] && at[1] != 'u' ? strchr(letters, at[1]) : NULL;
    if (letter) {
        *character = (ucs4_t)meanings[letter - letters];
        return 2;
    }
    int32_t high = escaped_unit(at);
    *character = (ucs4_t)high;
    if (high < 0xd800 || high > 0xdfff)
        return high < 0 ? 0 : 6;
    int32_t low = escaped_unit(at + 6);
    if (high > 0xdbff || low < 0xdc00 || low > 0xdfff)
        return 0;
    *character = (ucs4_t)(0x10000 + ((high - 0xd800) << 10) + low - 0xdc00);
    return 12;
}

size_t json_unescape(char *text, size_t size)
{
    char *to = text;
    for (const char *at = text, *end = text + size; at < end;) {
        if (*at != '\\') {
            *to++ = *at++;
            continue;
        }
        ucs4_t character = 0;
        at += json_read_escape(at, &character);
        to += u8_uctomb((uint8_t *)to, character, 4);
    }
    return (size_t)(to - text);
}

/* `at` follows the opening quote. Returns the closing one. */
static ALWAYS_INLINE const char *scan_string(Scan *scan, const char *at, JsonKind *kind)
{
    *kind = JSON_STRING;
    for (;;) {
        Bytes16 bytes = bytes16_load(at);
        uint32_t stops = top_bits((Bytes16)((bytes == '"') | (bytes == '\\') | (bytes < ' ')));
        if (!stops) {
            at += sizeof bytes;
            continue;
        }
        at += __builtin_ctz(stops);
        if (LIKELY(*at == '"'))
            return at;
        if (*at == '\t') {
            at++;
            continue;
        }
        if (*at != '\\')
            return expected(scan, at, "the quote that ends the string");
        ucs4_t unused;
        size_t size = json_read_escape(at, &unused);
        if (!size)
            return expected(scan, at, "a valid escape of a whole character");
        at += size;
        *kind = JSON_ESCAPED_STRING;
    }
}

/* Python and Spark write NaN and Infinity, although JSON has neither. */
static NOINLINE const char *scan_word(Scan *scan, const char *at)
{
    static const char *const words[] = {"NaN", "Infinity", "-Infinity"};
    for (size_t word = 0; word < COUNT_OF(words); word++)
        if (!strncmp(at, words[word], strlen(words[word])))
            return at + strlen(words[word]);
    return expected(scan, at, "a value");
}

static ALWAYS_INLINE const char *scan_literal(Scan *scan, const char *start)
{
    const char *at = start + (*start == '-');
    size_t digits = count_digits(at);
    if (!digits) {
        if (!memcmp(start, "true", 4) || !memcmp(start, "false", 5))
            return start + (*start == 't' ? 4 : 5);
        return scan_word(scan, start);
    }
    if (UNLIKELY(*at == '0' && digits > 1))
        return expected(scan, start, "a number without a leading zero");
    at += digits;
    if (*at == '.') {
        digits = count_digits(++at);
        at += digits;
    }
    if (UNLIKELY((*at | 0x20) == 'e') && digits) {
        at += 1 + (at[1] == '-' || at[1] == '+');
        digits = count_digits(at);
        at += digits;
    }
    return digits ? at : expected(scan, at, "a digit");
}

const char *json_scan_scalar(const char *start, JsonKind *kind)
{
    Scan scan = {0};
    *kind = JSON_LITERAL;
    if (*start != '"')
        return memcmp(start, "null", 4) == 0 ? start + 4 : scan_literal(&scan, start);
    const char *quote = scan_string(&scan, start + 1, kind);
    return quote ? quote + 1 : NULL;
}

/* ---- Objects and arrays ---- */

static const char *scan_container(Scan *scan, JsonNode *node, uint32_t row, const char *start);

/* A NULL `node` checks the value and keeps nothing. */
static ALWAYS_INLINE const char *scan_value(Scan *scan, JsonNode *node, uint32_t row,
                                            const char *start)
{
    if (*start == '"') {
        JsonKind kind;
        const char *end = scan_string(scan, start + 1, &kind);
        if (!end || !add_entry(scan, node, start + 1, end, (JsonEntry){.row = row, .kind = kind}))
            return NULL;
        return end + 1;
    }
    if (*start == '{' || *start == '[')
        return scan_container(scan, node, row, start);
    if (!memcmp(start, "null", 4))
        return start + 4;
    const char *end = scan_literal(scan, start);
    if (!end || !add_entry(scan, node, start, end, (JsonEntry){.row = row, .kind = JSON_LITERAL}))
        return NULL;
    return end;
}

static const char *add_new_field(Scan *scan, JsonNode *parent, const char *at, JsonNode **field)
{
    JsonScanner *scanner = scan->scanner;
    if (scanner->key.size > MAX_KEY_BYTES || memchr(scanner->key.data, '\0', scanner->key.size))
        return failed(scan, at,
                      error_set(scan->err, STATUS_LIMIT,
                                "a key is longer than the limit of %d bytes, or holds a NUL",
                                MAX_KEY_BYTES));
    if (scanner->nodes.count >= TEXT_MAX_COLUMNS)
        return failed(scan, at,
                      error_set(scan->err, STATUS_LIMIT,
                                "the rows have more different keys than the limit of %d; if keys "
                                "are data, declare the columns, with a MAP for those objects",
                                TEXT_MAX_COLUMNS));
    *field = json_add_field(scanner, parent, scanner->key.data);
    return at;
}

/* Scans the key at `start`, which is not the one predicted. `*field` is NULL if it has no node. */
static NOINLINE const char *scan_new_key(Scan *scan, JsonNode *parent, const char *start,
                                         JsonNode **field)
{
    JsonScanner *scanner = scan->scanner;
    JsonKind kind;
    *field = NULL;
    if (*start != '"')
        return expected(scan, start, "a key in double quotes");
    const char *end = scan_string(scan, start + 1, &kind);
    if (!end || !parent)
        return end ? end + 1 : NULL;

    Str spelled = {start, (size_t)(end + 1 - start)};
    Buffer *key = &scanner->key;
    key->size = 0;
    if (!buffer_reserve(key, spelled.size))
        return failed(scan, start, error_no_memory(scan->err));
    buffer_append(key, start + 1, spelled.size - 2);
    if (kind == JSON_ESCAPED_STRING)
        key->size = json_unescape(key->data, key->size);
    const char *name = buffer_text(key);
    ptrdiff_t index = strlen(name) == key->size ? name_index_find(&parent->names, name) : -1;
    if (index >= 0)
        *field = parent->fields.items[index];
    else if (!parent->decoder.type && !add_new_field(scan, parent, start, field))
        return NULL;
    if (*field && !(*field)->spelled_key.size) {
        char *copy = arena_alloc(&scanner->arena, spelled.size + sizeof(Bytes16));
        (*field)->spelled_key = (Str){memcpy(copy, spelled.data, spelled.size), spelled.size};
    }
    return end + 1;
}

/* It stops at the first difference, so it never reads far past the chunk's end. */
static ALWAYS_INLINE bool starts_with_key(const char *at, Str key)
{
    for (size_t done = 0;; done += sizeof(Bytes16)) {
        uint32_t same =
            top_bits((Bytes16)(bytes16_load(at + done) == bytes16_load(key.data + done)));
        size_t matched = (size_t)__builtin_ctz(~same);
        if (done + matched >= key.size)
            return true;
        if (matched < sizeof(Bytes16))
            return false;
    }
}

static ALWAYS_INLINE const char *scan_colon(Scan *scan, const char *at)
{
    at = json_skip_blanks(at);
    return *at == ':' ? json_skip_blanks(at + 1) : expected(scan, at, "a colon");
}

/* Moves past the comma after an item. `*closed` is set at the bracket instead. */
static ALWAYS_INLINE const char *scan_comma(Scan *scan, const char *at, char bracket, bool *closed)
{
    at = json_skip_blanks(at);
    if (*at == ',')
        return json_skip_blanks(at + 1);
    *closed = *at == bracket;
    return *closed ? at : expected(scan, at, bracket == '}' ? "a comma or }" : "a comma or ]");
}

static NOINLINE const char *refuse_repeated_key(Scan *scan, const char *at, const JsonNode *field)
{
    return failed(scan, at,
                  error_set(scan->err, STATUS_CORRUPT,
                            "an object has the key `%s` twice (letter case does not count)",
                            field->decoder.name));
}

static const char *scan_fields(Scan *scan, JsonNode *node, uint32_t row, const char *at)
{
    uint64_t object = ++scan->scanner->object_count;
    JsonNode *none = NULL, **predicted = node ? &node->first_field : &none;
    at = json_skip_blanks(at + 1);
    for (bool closed = *at == '}'; !closed;) {
        JsonNode *field = *predicted;
        if (LIKELY(field && starts_with_key(at, field->spelled_key))) {
            at += field->spelled_key.size;
        } else {
            JsonNode *found;
            at = scan_new_key(scan, node, at, &found);
            if (!at)
                return NULL;
            field = found;
        }
        if (field) {
            if (UNLIKELY(field->last_object == object))
                return refuse_repeated_key(scan, at, field);
            field->last_object = object;
            *predicted = field;
            predicted = &field->next_field;
        }
        at = scan_colon(scan, at);
        at = at ? scan_value(scan, field && !field->is_skipped ? field : NULL, row, at) : NULL;
        at = at ? scan_comma(scan, at, '}', &closed) : NULL;
        if (!at)
            return NULL;
    }
    return at + 1;
}

static const char *scan_map_entry(Scan *scan, JsonNode *entry, uint32_t row, const char *at)
{
    if (*at != '"')
        return expected(scan, at, "a key in double quotes");
    at = scan_value(scan, entry->fields.items[0], row, at);
    at = at ? scan_colon(scan, at) : NULL;
    return at ? scan_value(scan, entry->fields.items[1], row, at) : NULL;
}

/* The items of an array, or of an object that is read as a MAP. */
static const char *scan_items(Scan *scan, JsonNode *node, const char *at, uint32_t *count)
{
    char bracket = *at == '[' ? ']' : '}';
    JsonNode *element = node ? node->element : NULL;
    uint32_t first_row = node ? node->item_count : 0;
    at = json_skip_blanks(at + 1);
    for (bool closed = *at == bracket; !closed; ++*count) {
        if (bracket == '}' && element)
            at = scan_map_entry(scan, element, first_row + *count, at);
        else
            at = scan_value(scan, element, first_row + *count, at);
        at = at ? scan_comma(scan, at, bracket, &closed) : NULL;
        if (!at)
            return NULL;
    }
    return at + 1;
}

static const char *scan_container(Scan *scan, JsonNode *node, uint32_t row, const char *start)
{
    if (++scan->depth > JSON_MAX_DEPTH)
        return failed(scan, start,
                      error_set(scan->err, STATUS_LIMIT,
                                "values are nested more deeply than the limit of %d",
                                JSON_MAX_DEPTH));
    const Type *type = node ? node->decoder.type : NULL;
    const char *end;
    uint32_t count = 0;
    if (*start == '[') {
        if (node && !type && !node->element)
            json_add_element(scan->scanner, node);
        bool enters = !type || type->kind == TYPE_ARRAY;
        end = scan_items(scan, enters ? node : NULL, start, &count);
        count *= enters;
    } else if (type && type->kind == TYPE_MAP) {
        end = scan_items(scan, node, start, &count);
    } else {
        end = scan_fields(scan, !type || type->kind == TYPE_STRUCT ? node : NULL, row, start);
    }
    JsonKind kind = *start == '[' ? JSON_ARRAY : JSON_OBJECT;
    if (!end || !add_entry(scan, node, start, end, (JsonEntry){{0}, row, kind, count}))
        return NULL;
    if (node)
        node->item_count += count;
    scan->depth--;
    return end;
}

/* ---- Rows ---- */

static const char *skip_between_rows(JsonScanner *scanner, const char *at)
{
    for (at = json_skip_blanks(at); *at == ',' || *at == '[' || *at == ']';
         at = json_skip_blanks(at + 1))
        scanner->open_brackets += (*at == '[') - (*at == ']');
    return at;
}

static Status refuse_syntax(const Scan *scan, TextChunk *chunk, uint32_t start, Error *err)
{
    const char *at = scan->fault, *line = at;
    if (at == chunk->text + chunk->end)
        return chunk_error(chunk, start, err, STATUS_CORRUPT,
                           "the object that starts here does not end; the file may be cut short");
    while (line > chunk->text + start && line[-1] != '\n' && line[-1] != '\r')
        line--;
    /* A line that lacks its closing brace is only found out at the next one. */
    bool is_earlier = line == at && *at == '{' && at > chunk->text + start;
    Excerpt found = excerpt_of((Str){at, strcspn(at, "\r\n")});
    return chunk_error(chunk, is_earlier ? start : at - chunk->text, err, STATUS_CORRUPT,
                       "not valid JSON: expected %s but found %s%s%s; option `mode` "
                       "'DROPMALFORMED' skips such lines",
                       scan->expected, found.text[0] ? "'" : "",
                       found.text[0] ? found.text
                       : *at         ? "the end of the line"
                                     : "a NUL byte",
                       found.text[0] ? "'" : "");
}

/* Deals with the record at the chunk's `start`, which did not scan. It stays there if the record
 * may only be cut off by the chunk's end. */
static Status recover(const Scan *scan, TextChunk *chunk, Error *err)
{
    JsonScanner *scanner = scan->scanner;
    uint32_t start = chunk->start, fault = (uint32_t)(scan->fault - chunk->text);
    drop_entries_from(scanner, start);
    if (!scan->expected && (err->status != STATUS_CORRUPT || scanner->bad_rows == BAD_ROW_FAIL)) {
        chunk->fault = err->status == STATUS_NO_MEMORY ? 0 : fault;
        return error_status(err);
    }
    /* No token that fails as a whole is longer than a pair of \u escapes. */
    if (!chunk->is_last && chunk->end - fault <= 12)
        return STATUS_OK;
    if (scanner->bad_rows == BAD_ROW_FAIL)
        return refuse_syntax(scan, chunk, start, err);
    uint32_t line_end = start;
    while (line_end < chunk->end && chunk->text[line_end] != '\n' && chunk->text[line_end] != '\r')
        line_end++;
    if (line_end < chunk->end) {
        chunk->start = line_end + 1;
        scanner->row_count += scanner->bad_rows == BAD_ROW_NULL;
    }
    return STATUS_OK;
}

Status json_scan(JsonScanner *scanner, TextChunk *chunk, Error *err)
{
    for (size_t node = 0; node < scanner->nodes.count; node++)
        scanner->nodes.items[node]->entry_count = scanner->nodes.items[node]->item_count = 0;
    scanner->row_count = 0;
    scanner->open_brackets = 0;
    const char *text = chunk->text;
    for (;;) {
        const char *at = skip_between_rows(scanner, text + chunk->start);
        uint32_t start = chunk->start = (uint32_t)(at - text);
        if (start >= MIN(chunk->stop, chunk->end) || scanner->row_count == chunk->max_rows)
            return STATUS_OK;
        Scan scan = {scanner, text, .depth = 1, .err = err};
        at = *at == '{' ? scan_fields(&scan, &scanner->root, (uint32_t)scanner->row_count, at)
                        : expected(&scan, at, "an object, in { and }, for each row");
        if (at) {
            chunk->start = (uint32_t)(at - text);
            scanner->row_count++;
            continue;
        }
        TRY(recover(&scan, chunk, err));
        if (chunk->start == start)
            return STATUS_OK;
    }
}
