/* json-c takes ten times as long, so it gets only the documents that are refused here. If it makes
 * sense of one, its respelling is read instead. */
#include "format/json/document.h"

#define MAX_DOCUMENT_DEPTH 256
#define PADDING_BYTES 32

void json_document_release(JsonDocument *document)
{
    buffer_release(&document->text);
    buffer_release(&document->values);
    buffer_release(&document->unescaped);
}

static const char *list_value(Buffer *values, const char *start, int depth);

/* Like the next, it returns the end of what it has listed, or NULL. */
static const char *list_items(Buffer *values, const char *at, int depth)
{
    char bracket = *at == '[' ? ']' : '}';
    at = json_skip_blanks(at + 1);
    if (*at == bracket)
        return at + 1;
    for (bool is_key = bracket == '}';; is_key = bracket == '}' && !is_key) {
        at = is_key && *at != '"' ? NULL : list_value(values, at, depth);
        at = at ? json_skip_blanks(at) : NULL;
        if (!at || *at != (is_key ? ':' : ','))
            return at && !is_key && *at == bracket ? at + 1 : NULL;
        at = json_skip_blanks(at + 1);
    }
}

static const char *list_value(Buffer *values, const char *start, int depth)
{
    size_t offset = values->size;
    if (depth == MAX_DOCUMENT_DEPTH || !buffer_reserve(values, sizeof(JsonValue)))
        return NULL;
    values->size += sizeof(JsonValue);
    JsonKind kind = *start == '[' ? JSON_ARRAY : JSON_OBJECT;
    const char *end = *start == '[' || *start == '{' ? list_items(values, start, depth + 1)
                                                     : json_scan_scalar(start, &kind);
    if (end)
        *(JsonValue *)(values->data + offset) = (JsonValue){
            kind, (values->size - offset) / sizeof(JsonValue), {start, (size_t)(end - start)}};
    return end;
}

static Status list_document(JsonDocument *document, Str text, bool may_go_on,
                            const JsonValue **root, Error *err)
{
    Buffer *copy = &document->text;
    copy->size = document->values.size = 0;
    buffer_append_str(copy, text);
    buffer_append(copy, (char[PADDING_BYTES]){0}, PADDING_BYTES);
    TRY(buffer_check(copy, err));
    const char *end = list_value(&document->values, json_skip_blanks(copy->data), 0);
    *root = end ? (const JsonValue *)document->values.data : NULL;
    if (end && json_skip_blanks(end) < copy->data + text.size &&
        (!may_go_on || (*root)->kind == JSON_LITERAL))
        *root = NULL;
    return buffer_check(&document->values, err);
}

/* Leaves `*is_valid` false, and `*out` NULL, for text that it cannot parse. */
static Status parse_tree(Str text, int flags, JsonTree **out, bool *is_valid, Error *err)
{
    json_tokener *tokener = json_tokener_new_ex(MAX_DOCUMENT_DEPTH);
    if (!tokener)
        return error_no_memory(err);
    json_tokener_set_flags(tokener, flags);
    *out = json_tokener_parse_ex(tokener, text.data, (int)MIN(text.size, INT32_MAX));
    if (json_tokener_get_error(tokener) == json_tokener_continue) /* a bare number has no end yet */
        *out = json_tokener_parse_ex(tokener, " ", 1);
    *is_valid = json_tokener_get_error(tokener) == json_tokener_success;
    json_tokener_free(tokener);
    return STATUS_OK;
}

Status json_document_read(JsonDocument *document, Str text, bool is_lenient, const JsonValue **root,
                          Error *err)
{
    TRY(list_document(document, text, is_lenient, root, err));
    if (*root)
        return STATUS_OK;
    OWNED(JsonTree) tree = NULL;
    bool is_valid = false;
    TRY(parse_tree(text, is_lenient ? 0 : JSON_TOKENER_STRICT, &tree, &is_valid, err));
    if (!is_valid)
        return STATUS_OK;
    const char *respelled = json_object_to_json_string_ext(tree, JSON_TREE_STYLE);
    return respelled ? list_document(document, str_of(respelled), false, root, err)
                     : error_no_memory(err);
}

Status json_value_tree(const JsonValue *value, JsonTree **out, Error *err)
{
    bool is_valid = false;
    TRY(parse_tree(value->text, 0, out, &is_valid, err));
    return is_valid ? STATUS_OK : error_no_memory(err);
}

bool json_is_integer(const JsonValue *value)
{
    size_t sign_size = *value->text.data == '-';
    return count_digits(value->text.data + sign_size) == value->text.size - sign_size;
}

Str json_string_text(JsonDocument *document, const JsonValue *string)
{
    Str inside = {string->text.data + 1, string->text.size - 2};
    if (string->kind == JSON_STRING)
        return inside;
    Buffer *copy = &document->unescaped;
    copy->size = 0;
    buffer_append_str(copy, inside);
    buffer_append_byte(copy, '"');
    if (!copy->failed)
        copy->size = json_unescape(copy->data, inside.size);
    return buffer_str(copy);
}
