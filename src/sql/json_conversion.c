/* to_json and from_json. They are here, and not with the other functions, because they print and
 * read as the JSON format does, and one parses a schema. */
#include <math.h>

#include "base/base64.h"
#include "base/number_text.h"
#include "expr/scalar/scalar.h"
#include "format/json/document.h"
#include "format/row_text.h"
#include "sql/parse.h"
#include "vector/builder.h"

/* A value is printed as the only column of a row, and then cut out of its line. */
#define LINE_START "{\"v\":"
#define LINE_END "}\n"

typedef struct Printing {
    Arena arena;
    const RowPrinter *printer;
} Printing;

static void printing_release(void *state)
{
    arena_release(&((Printing *)state)->arena);
}

static Status bind_to_json(Binding *binding, Error *err)
{
    if (!type_is_nested(binding_type(binding, 0)))
        return binding_mismatch(binding, 0, "a struct, an array or a map", err);
    return STATUS_OK;
}

static Status printing_prepare(Call *call, Error *err)
{
    Printing *printing = call->state;
    Arena *arena = &printing->arena;
    Options spark = {0};
    options_set(arena, &spark, "ignoreNullFields", "true");
    options_set(arena, &spark, "timestampFormat", "yyyy-MM-dd'T'HH:mm:ss.SSSXXX");
    options_set(arena, &spark, "timestampNTZFormat", "yyyy-MM-dd'T'HH:mm:ss.SSS");
    TextOptions *options = ARENA_ARRAY(arena, TextOptions, 1);
    TRY(text_options_parse(call->ctx, arena, TEXT_JSON, TEXT_WRITE, &spark, options, err));
    Field *column = ARENA_NEW(arena, Field, "v", call->expr->args.items[0]->type);
    printing->printer =
        row_printer_new(call->ctx, arena, TEXT_JSON, type_struct(arena, column, 1), options);
    return STATUS_OK;
}

static Status to_json_kernel(Call *call, Vector **out, Error *err)
{
    const Printing *printing = call->state;
    SCOPED(Buffer) lines = {0};
    OWNED(Batch) rows = NULL;
    TRY(batch_new(1, call->row_count, &rows, err));
    rows->columns[0] = vector_retain(call->args[0]);
    TRY(row_printer_rows(printing->printer, rows, &lines, err));

    OWNED(Vector) result = NULL;
    TRY(call_result(call, &result, err));
    const char *line = lines.data;
    for (size_t row = 0; row < call->row_count; row++) {
        const char *end = (char *)memchr(line, '\n', (size_t)(lines.data + lines.size - line)) + 1;
        Str text = {"", 0};
        if (vector_is_valid(call->args[0], row))
            text = (Str){line + strlen(LINE_START),
                         (size_t)(end - line) - strlen(LINE_START LINE_END)};
        TRY(vector_put_text(result, row, text, err));
        line = end;
    }
    *out = TAKE(result);
    return STATUS_OK;
}

static bool has_only_text_keys(const Type *type)
{
    if (type->kind == TYPE_MAP && type_element(type)->fields[0].type->kind != TYPE_STRING)
        return false;
    for (size_t index = 0; index < type->field_count; index++)
        if (!has_only_text_keys(type->fields[index].type))
            return false;
    return true;
}

static Status bind_from_json(Binding *binding, Error *err)
{
    Arena *arena = binding->maker->arena;
    Value schema;
    TRY(binding_constant(binding, 1, &schema, err));
    if (schema.is_null)
        return binding_mismatch(binding, 1, "a schema", err);
    const char *text = arena_text(arena, schema.text);
    if (sql_parse_schema(arena, text, &binding->type, err) != STATUS_OK) {
        /* If it is no list of columns, it may be the type of one. */
        const Type *column;
        Error unused;
        if (sql_parse_schema(arena, arena_printf(arena, "v %s", text), &column, &unused) !=
                STATUS_OK ||
            column->field_count != 1)
            return error_prefix(err, "the schema of from_json: ");
        binding->type = column->fields[0].type;
    }
    if (!type_is_nested(binding->type) || !has_only_text_keys(binding->type))
        return binding_mismatch(binding, 1, "a struct, an array or a map with STRING keys", err);
    return STATUS_OK;
}

typedef struct Reading {
    JsonDocument document;
    const JsonValue **members; /* for each field of the structs that are being read */
    size_t member_count;
} Reading;

static void reading_release(void *state)
{
    Reading *reading = state;
    json_document_release(&reading->document);
    memory_free(reading->members);
}

static Str string_text(Call *call, const JsonValue *string)
{
    return json_string_text(&((Reading *)call->state)->document, string);
}

/* Spark takes no integer from "1" or 1.0, and no boolean from "true". */
static bool suits(const JsonValue *node, const Type *type)
{
    bool is_literal = node->kind == JSON_LITERAL;
    bool is_boolean = is_literal && (*node->text.data == 't' || *node->text.data == 'f');
    if (type->kind == TYPE_STRING)
        return true;
    if (type->kind == TYPE_BOOLEAN)
        return is_boolean;
    if (type_is_integer(type))
        return is_literal && json_is_integer(node);
    return json_is_string(node) ||
           (is_literal &&
            (type_is_numeric(type) ? !is_boolean
                                   : type->kind == TYPE_TIMESTAMP && json_is_integer(node)));
}

static Str node_text(Call *call, const JsonValue *node)
{
    if (node->kind == JSON_LITERAL)
        return json_literal_text(node);
    if (json_is_string(node))
        return string_text(call, node);
    call->text.size = 0;
    json_write(&((Reading *)call->state)->document, node, false, &call->text);
    return buffer_str(&call->text);
}

static Status append_flat(Call *call, VectorBuilder *builder, const JsonValue *node, Error *err)
{
    const Type *type = builder->type;
    Value value = {0};
    bool fits = suits(node, type);
    Str text = fits ? node_text(call, node) : str_of("");
    if (fits && type->kind == TYPE_BINARY) {
        call->text.size = 0;
        fits = base64_decode(&call->text, text);
        value.text = buffer_str(&call->text);
    } else if (fits && type->kind == TYPE_TIMESTAMP && !json_is_string(node)) {
        int64_t seconds = 0;
        fits = integer_parse(text, &seconds);
        value.integer = (Int128)seconds * 1000000;
        fits &= value.integer == (int64_t)value.integer;
    } else if (fits) {
        fits = value_parse(type, text, call->ctx->zone, &value);
    }
    TRY(buffer_check(&call->text, err));
    /* Only NaN and the infinities may be in quotes. */
    fits = fits && !(type_is_float(type) && json_is_string(node) && isfinite(value.real));
    return builder_append_value(builder, fits ? value : VALUE_NULL, err);
}

static Status append_node(Call *call, VectorBuilder *builder, const JsonValue *node, Error *err);

/* Keys mostly come in the schema's order, so the search starts at `first`. Returns the number of
 * fields if there is none. */
static size_t find_field(const Type *type, Str key, size_t first)
{
    for (size_t tried = 0, index = first; tried < type->field_count; tried++, index++) {
        index = index == type->field_count ? 0 : index;
        if (str_equal(str_of(type->fields[index].name), key))
            return index;
    }
    return type->field_count;
}

/* With no object, every field is NULL. */
static Status append_struct(Call *call, VectorBuilder *builder, const JsonValue *object, Error *err)
{
    Reading *reading = call->state;
    size_t field_count = builder->type->field_count, first = reading->member_count, next = 0;
    reading->member_count += field_count;
    TRY(RESERVE(reading->members, reading->member_count, err));
    for (size_t index = 0; index < field_count; index++)
        reading->members[first + index] = NULL;
    JSON_EACH (name, object, JSON_OBJECT) {
        size_t index = find_field(builder->type, string_text(call, name), next);
        if (index == field_count)
            continue;
        reading->members[first + index] = name + 1;
        next = index + 1;
    }
    TRY(builder_extend(builder, NULL, 1, err));
    for (size_t index = 0; index < field_count; index++)
        TRY(append_node(call, &builder->children[index], reading->members[first + index], err));
    reading->member_count = first;
    return STATUS_OK;
}

static Status append_entries(Call *call, VectorBuilder *entries, const JsonValue *object,
                             Error *err)
{
    JSON_EACH (name, object, JSON_OBJECT) {
        Value key = {.text = string_text(call, name)};
        TRY(builder_extend(entries, NULL, 1, err));
        TRY(builder_append_value(&entries->children[0], key, err));
        TRY(append_node(call, &entries->children[1], name + 1, err));
    }
    return STATUS_OK;
}

static Status append_list(Call *call, VectorBuilder *builder, const JsonValue *node, Error *err)
{
    TRY(builder_extend(builder, NULL, 1, err));
    VectorBuilder *element = builder->children;
    if (builder->type->kind == TYPE_MAP)
        TRY(append_entries(call, element, node, err));
    else if (node->kind == JSON_OBJECT)
        TRY(append_node(call, element, node, err));
    JSON_EACH (item, node, JSON_ARRAY)
        TRY(append_node(call, element, item, err));
    builder->vector->offsets[builder->vector->length] = (int64_t)builder_length(element);
    return STATUS_OK;
}

static Status append_node(Call *call, VectorBuilder *builder, const JsonValue *node, Error *err)
{
    const Type *type = builder->type;
    if (!type_is_nested(type))
        return json_is_null(node) ? builder_append_value(builder, VALUE_NULL, err)
                                  : append_flat(call, builder, node, err);
    if (!node || node->kind != (type->kind == TYPE_ARRAY ? JSON_ARRAY : JSON_OBJECT))
        return builder_append_nulls(builder, 1, err);
    return (type->kind == TYPE_STRUCT ? append_struct : append_list)(call, builder, node, err);
}

static Status append_document(Call *call, VectorBuilder *builder, Str text, Error *err)
{
    if (!text_trim_blanks(text).size)
        return builder_append_nulls(builder, 1, err);
    const JsonValue *root;
    TRY(json_document_read(&((Reading *)call->state)->document, text, &root, err));
    const Type *type = builder->type;
    if (type->kind == TYPE_STRUCT)
        return append_struct(call, builder, root, err);
    /* One object counts as an array of one struct. */
    if (type->kind == TYPE_ARRAY && type_element(type)->kind == TYPE_STRUCT && root &&
        root->kind == JSON_OBJECT)
        return append_list(call, builder, root, err);
    return append_node(call, builder, root, err);
}

static Status from_json_kernel(Call *call, Vector **out, Error *err)
{
    SCOPED(VectorBuilder) builder = builder_of(call->expr->type);
    for (size_t row = 0; row < call->row_count; row++) {
        Str text = call_row_is_valid(call, row) ? vector_text(call->args[0], row) : str_of("");
        TRY(append_document(call, &builder, text, err));
    }
    TRY(buffer_check(&((Reading *)call->state)->document.unescaped, err));
    return builder_finish(&builder, out, err);
}

static const Function functions[] = {
    {{"to_json", NULL, "value", "A struct, array or map as JSON text, without NULL fields."},
     .takes = {ARG_ANY},
     .returns = TYPE_STRING,
     .bind = bind_to_json,
     .state_bytes = sizeof(Printing),
     .prepare = printing_prepare,
     .release = printing_release,
     .kernel = to_json_kernel},
    {{"from_json", NULL, "json, schema",
      "JSON text as a struct, array or map, such as `'a INT, b DATE'`. A part that is absent, or "
      "does not suit its type, is NULL."},
     .takes = {ARG_STRING, ARG_STRING},
     .bind = bind_from_json,
     .state_bytes = sizeof(Reading),
     .release = reading_release,
     .kernel = from_json_kernel},
};

const FunctionTable json_conversion_functions = {"To and from JSON", functions,
                                                 COUNT_OF(functions)};
