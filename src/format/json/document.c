/* json-c is not used here: it takes ten times as long, and clamps integers past 64 bits. Each
 * function that lists something returns its end, or NULL if it is not valid. */
#include "format/json/document.h"

#include <unistr.h>

#include "base/number_text.h"
#include "format/row_text.h"

#define MAX_DOCUMENT_DEPTH 256
#define PADDING_BYTES 32

void json_document_release(JsonDocument *document)
{
    buffer_release(&document->text);
    buffer_release(&document->values);
    buffer_release(&document->unescaped);
}

/* As json_read_escape. Spark also takes \' and half of a surrogate pair. */
static size_t read_loose_escape(const char *at, ucs4_t *character)
{
    size_t size = json_read_escape(at, character);
    if (size)
        return size;
    *character = at[1] == '\'' ? '\'' : 0xfffd;
    bool is_unit = at[1] == 'u' && strspn(at + 2, "0123456789abcdefABCDEF") >= 4;
    return is_unit ? 6 : at[1] == '\'' ? 2 : 0;
}

/* It may be in single quotes, and hold line ends. */
static const char *scan_loose_string(const char *start)
{
    const char *at = start + 1;
    for (ucs4_t unused; *at != *start;) {
        size_t size = *at == '\\' ? read_loose_escape(at, &unused) : *at != '\0';
        if (!size)
            return NULL;
        at += size;
    }
    return at + 1;
}

static ALWAYS_INLINE const char *skip_gap(const JsonDocument *document, const char *at)
{
    for (at = json_skip_blanks(at); UNLIKELY(*at == '/') && document->is_lenient;) {
        const char *end = at[1] == '*'   ? strstr(at + 2, "*/")
                          : at[1] == '/' ? strchr(at, '\n')
                                         : NULL;
        if (!end)
            break;
        at = json_skip_blanks(at[1] == '*' ? end + 2 : end);
    }
    return at;
}

static const char *list_value(JsonDocument *document, const char *start, int depth);

static const char *list_items(JsonDocument *document, const char *at, int depth)
{
    char bracket = *at == '[' ? ']' : '}';
    at = skip_gap(document, at + 1);
    if (*at == bracket)
        return at + 1;
    for (bool is_key = bracket == '}';; is_key = bracket == '}' && !is_key) {
        at = is_key && *at != '"' && *at != '\'' ? NULL : list_value(document, at, depth);
        at = at ? skip_gap(document, at) : NULL;
        if (!at || *at != (is_key ? ':' : ','))
            return at && !is_key && *at == bracket ? at + 1 : NULL;
        at = skip_gap(document, at + 1);
        if (*at == bracket && !is_key && document->is_lenient)
            return at + 1;
    }
}

static const char *list_value(JsonDocument *document, const char *start, int depth)
{
    Buffer *values = &document->values;
    size_t offset = values->size;
    if (depth == MAX_DOCUMENT_DEPTH || !buffer_reserve(values, sizeof(JsonValue)))
        return NULL;
    values->size += sizeof(JsonValue);
    JsonKind kind = *start == '[' ? JSON_ARRAY : JSON_OBJECT;
    const char *end = *start == '[' || *start == '{' ? list_items(document, start, depth + 1)
                                                     : json_scan_scalar(start, &kind);
    if (!end && (*start == '"' || *start == '\'')) {
        kind = JSON_ESCAPED_STRING;
        end = scan_loose_string(start);
    }
    if (end)
        *(JsonValue *)(values->data + offset) = (JsonValue){
            kind, (values->size - offset) / sizeof(JsonValue), {start, (size_t)(end - start)}};
    return end;
}

Status json_document_read(JsonDocument *document, Str text, const JsonValue **root, Error *err)
{
    Buffer *copy = &document->text;
    copy->size = document->values.size = 0;
    buffer_append_str(copy, text);
    buffer_append(copy, (char[PADDING_BYTES]){0}, PADDING_BYTES);
    TRY(buffer_check(copy, err));
    const char *end = list_value(document, skip_gap(document, copy->data), 0);
    *root = end ? (const JsonValue *)document->values.data : NULL;
    if (!end || skip_gap(document, end) == copy->data + text.size)
        return buffer_check(&document->values, err);
    /* Text such as 2024-01-02 is no number. */
    if (!document->is_lenient || ((*root)->kind == JSON_LITERAL && json_skip_blanks(end) == end))
        *root = NULL;
    return STATUS_OK;
}

bool json_is_integer(const JsonValue *value)
{
    size_t sign_size = *value->text.data == '-';
    return count_digits(value->text.data + sign_size) == value->text.size - sign_size;
}

Str json_literal_text(const JsonValue *literal)
{
    bool is_signed_zero = literal->text.size == 2 && memcmp(literal->text.data, "-0", 2) == 0;
    return is_signed_zero ? str_of("0") : literal->text;
}

Str json_string_text(JsonDocument *document, const JsonValue *string)
{
    Str inside = {string->text.data + 1, string->text.size - 2};
    Buffer *out = &document->unescaped;
    out->size = 0;
    if (string->kind == JSON_STRING || !buffer_reserve(out, inside.size))
        return inside;
    for (const char *at = inside.data; at < inside.data + inside.size;) {
        if (*at != '\\') {
            out->data[out->size++] = *at++;
            continue;
        }
        ucs4_t character = 0;
        at += read_loose_escape(at, &character);
        out->size += (size_t)u8_uctomb((uint8_t *)out->data + out->size, character, 4);
    }
    return buffer_str(out);
}

void json_write(JsonDocument *document, const JsonValue *value, bool respells_fractions,
                Buffer *out)
{
    char text[NUMBER_TEXT_BYTES];
    double real;
    if (json_is_string(value)) {
        json_print_string(out, json_string_text(document, value));
    } else if (value->kind != JSON_LITERAL) {
        buffer_append_byte(out, value->kind == JSON_ARRAY ? '[' : '{');
        size_t count = 0;
        for (const JsonValue *item = value + 1; item < value + value->span; item += item->span) {
            if (count)
                buffer_append_byte(out, value->kind == JSON_OBJECT && count % 2 ? ':' : ',');
            json_write(document, item, respells_fractions, out);
            count++;
        }
        buffer_append_byte(out, value->kind == JSON_ARRAY ? ']' : '}');
    } else if (respells_fractions && !json_is_integer(value) && double_parse(value->text, &real)) {
        buffer_append(out, text, double_print(text, real));
    } else {
        buffer_append_str(out, json_literal_text(value));
    }
}
