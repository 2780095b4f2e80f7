/* Prints rows through a tree of ValuePrinters, built once from the schema, so that no row looks at
 * a type or an option. Flat values are first spelled bare, straight into the output; the few that
 * turn out to need quotes or escapes are then rewritten in place. */
#include "format/row_text.h"

#include <math.h>

#include "base/base64.h"
#include "base/calendar.h"
#include "base/number_text.h"
#include "base/timezone.h"
#include "vector/cast.h"

typedef struct ValuePrinter ValuePrinter;
/* Appends a row that is not NULL. */
typedef void (*PrintFn)(const ValuePrinter *printer, const Vector *vector, size_t row, Buffer *out);

struct ValuePrinter {
    PrintFn print;
    PrintFn inner; /* what `print` wraps in quotes, if it does */
    const RowPrinter *rows;
    const CalendarPattern *pattern;
    const ValuePrinter *children;
    Str key; /* "name": for a field of a JSON object */
};

struct RowPrinter {
    TextKind kind;
    const Type *schema;
    TextOptions options;
    bool with_offsets;
    bool forces_quotes[256]; /* in CSV */
    const ValuePrinter *columns;
};

/* ---- Bare spellings ---- */

static ALWAYS_INLINE void append_integer(Buffer *out, int64_t value)
{
    char *end = buffer_reserve(out, NUMBER_TEXT_BYTES);
    if (end)
        out->size += integer_print(end, value);
}

static void print_i32(const ValuePrinter *printer, const Vector *vector, size_t row, Buffer *out)
{
    (void)printer;
    append_integer(out, vector->i32[row]);
}

static void print_i64(const ValuePrinter *printer, const Vector *vector, size_t row, Buffer *out)
{
    (void)printer;
    append_integer(out, vector->i64[row]);
}

static void print_decimal(const ValuePrinter *printer, const Vector *vector, size_t row,
                          Buffer *out)
{
    (void)printer;
    Int128 value = vector->type->storage == STORAGE_I64 ? vector->i64[row] : vector->i128[row];
    char *end = buffer_reserve(out, NUMBER_TEXT_BYTES);
    if (end)
        out->size += decimal_print(end, value, vector->type->scale);
}

static void print_real(const ValuePrinter *printer, const Vector *vector, size_t row, Buffer *out)
{
    (void)printer;
    char *end = buffer_reserve(out, NUMBER_TEXT_BYTES);
    if (end)
        out->size += vector->type->kind == TYPE_FLOAT ? float_print(end, vector->f32[row])
                                                      : double_print(end, vector->f64[row]);
}

static void print_date(const ValuePrinter *printer, const Vector *vector, size_t row, Buffer *out)
{
    if (printer->pattern) {
        pattern_print_date(out, printer->pattern, vector->i32[row]);
        return;
    }
    char *end = buffer_reserve(out, CALENDAR_TEXT_BYTES);
    if (end)
        out->size += date_print(end, vector->i32[row]);
}

static void append_iso_time(Buffer *out, int64_t local_micros)
{
    char *end = buffer_reserve(out, CALENDAR_TEXT_BYTES);
    if (!end)
        return;
    size_t size = timestamp_print(end, local_micros);
    *(char *)memchr(end, ' ', size) = 'T';
    out->size += size;
}

/* With its offset, so that it is the same instant in any session. An offset with seconds, as zones
 * had before standard time, is more than other readers take, so those times are given in UTC. */
static void append_iso_instant(Buffer *out, int64_t utc_micros, const TimeZone *zone)
{
    int64_t offset = timezone_to_local(zone, utc_micros) - utc_micros;
    if (offset == 0 || offset % MICROS_PER_MINUTE != 0) {
        append_iso_time(out, utc_micros);
        buffer_append_byte(out, 'Z');
        return;
    }
    append_iso_time(out, utc_micros + offset);
    int minutes = (int)((offset < 0 ? -offset : offset) / MICROS_PER_MINUTE);
    char text[2 * NUMBER_TEXT_BYTES] = {offset < 0 ? '-' : '+'};
    digits_print(text + 1, minutes / 60, 2);
    text[3] = ':';
    digits_print(text + 4, minutes % 60, 2);
    buffer_append(out, text, 6);
}

static void print_as_cast(const ValuePrinter *printer, const Vector *vector, size_t row,
                          Buffer *out)
{
    vector_print(out, vector, row, printer->rows->options.zone);
}

static void print_timestamp(const ValuePrinter *printer, const Vector *vector, size_t row,
                            Buffer *out)
{
    bool is_instant = vector->type->kind == TYPE_TIMESTAMP;
    const TimeZone *zone = is_instant ? printer->rows->options.zone : timezone_utc();
    if (printer->pattern)
        pattern_print_timestamp(out, printer->pattern, vector->i64[row], zone);
    else if (is_instant)
        append_iso_instant(out, vector->i64[row], zone);
    else
        append_iso_time(out, vector->i64[row]);
}

static void print_text(const ValuePrinter *printer, const Vector *vector, size_t row, Buffer *out)
{
    (void)printer;
    Str text = vector_text(vector, row);
    char *end = buffer_reserve(out, text.size);
    if (end) {
        copy_padded(end, text.data, text.size);
        out->size += text.size;
    }
}

static void print_trimmed_text(const ValuePrinter *printer, const Vector *vector, size_t row,
                               Buffer *out)
{
    const TextOptions *options = &printer->rows->options;
    Str text = vector_text(vector, row), core = text_trim_blanks(text);
    const char *start = options->trim_leading == CHOICE_YES ? core.data : text.data;
    const char *end = text.data + text.size;
    if (options->trim_trailing == CHOICE_YES)
        end = core.size ? core.data + core.size : start;
    buffer_append(out, start, (size_t)(end - start));
}

static void print_binary(const ValuePrinter *printer, const Vector *vector, size_t row, Buffer *out)
{
    (void)printer;
    base64_encode(out, vector_text(vector, row));
}

/* ---- JSON ---- */

static ALWAYS_INLINE bool json_needs_escape(char byte)
{
    return (unsigned char)byte < ' ' || byte == '"' || byte == '\\';
}

/* Writes the escape of `byte` into `to`, and returns its size. */
static size_t json_escape(char byte, char to[6])
{
    static const char bytes[] = "\"\\\b\f\n\r\t", letters[] = "\"\\bfnrt";
    const char *known = byte ? strchr(bytes, byte) : NULL;
    to[0] = '\\';
    if (known) {
        to[1] = letters[known - bytes];
        return 2;
    }
    to[1] = 'u';
    to[2] = to[3] = '0';
    to[4] = (char)('0' + (byte >> 4));
    to[5] = "0123456789abcdef"[byte & 15];
    return 6;
}

static NOINLINE void json_escape_from(Buffer *out, size_t start)
{
    char escape[6];
    size_t extra = 0;
    for (size_t at = start; at < out->size; at++)
        if (json_needs_escape(out->data[at]))
            extra += json_escape(out->data[at], escape) - 1;
    char *from = buffer_reserve(out, extra);
    if (!from)
        return;
    out->size += extra;
    for (char *to = from + extra; to > from;) {
        escape[0] = *--from;
        size_t size = json_needs_escape(escape[0]) ? json_escape(escape[0], escape) : 1;
        to -= size;
        memcpy(to, escape, size);
    }
}

/* Ends a string whose bare text begins at `start`. */
static ALWAYS_INLINE void json_close_string(Buffer *out, size_t start)
{
    bool escapes = false;
    for (size_t at = start; at < out->size; at++)
        escapes |= json_needs_escape(out->data[at]);
    if (UNLIKELY(escapes))
        json_escape_from(out, start);
    buffer_append_byte(out, '"');
}

void json_print_string(Buffer *out, Str text)
{
    buffer_append_byte(out, '"');
    size_t start = out->size;
    buffer_append_str(out, text);
    json_close_string(out, start);
}

static void print_json_string(const ValuePrinter *printer, const Vector *vector, size_t row,
                              Buffer *out)
{
    buffer_append_byte(out, '"');
    size_t start = out->size;
    printer->inner(printer, vector, row, out);
    json_close_string(out, start);
}

/* JSON has no NaN or infinity; Spark writes them as strings. */
static void print_json_real(const ValuePrinter *printer, const Vector *vector, size_t row,
                            Buffer *out)
{
    double value = vector->type->kind == TYPE_FLOAT ? vector->f32[row] : vector->f64[row];
    (isfinite(value) ? print_real : print_json_string)(printer, vector, row, out);
}

static ALWAYS_INLINE void print_json(const ValuePrinter *printer, const Vector *vector, size_t row,
                                     Buffer *out)
{
    if (vector_is_valid(vector, row))
        printer->print(printer, vector, row, out);
    else
        buffer_append_text(out, "null");
}

static void append_json_object(const RowPrinter *rows, const ValuePrinter *fields,
                               Vector *const *vectors, size_t count, size_t row, Buffer *out)
{
    buffer_append_byte(out, '{');
    size_t start = out->size;
    for (size_t field = 0; field < count; field++) {
        if (rows->options.omit_nulls && !vector_is_valid(vectors[field], row))
            continue;
        if (out->size > start)
            buffer_append_byte(out, ',');
        buffer_append_str(out, fields[field].key);
        print_json(&fields[field], vectors[field], row, out);
    }
    buffer_append_byte(out, '}');
}

static void print_struct(const ValuePrinter *printer, const Vector *vector, size_t row, Buffer *out)
{
    append_json_object(printer->rows, printer->children, vector->children,
                       vector->type->field_count, row, out);
}

static void print_map_entry(const ValuePrinter *printer, const Vector *entries, size_t row,
                            Buffer *out)
{
    print_json_string(&printer->children[0], entries->children[0], row, out);
    buffer_append_byte(out, ':');
    print_json(&printer->children[1], entries->children[1], row, out);
}

static void print_list(const ValuePrinter *printer, const Vector *vector, size_t row, Buffer *out)
{
    bool is_map = vector->type->kind == TYPE_MAP;
    PrintFn print_item = is_map ? print_map_entry : print_json;
    buffer_append_byte(out, is_map ? '{' : '[');
    for (int64_t item = vector->offsets[row]; item < vector->offsets[row + 1]; item++) {
        if (item > vector->offsets[row])
            buffer_append_byte(out, ',');
        print_item(printer->children, vector->children[0], (size_t)item, out);
    }
    buffer_append_byte(out, is_map ? '}' : ']');
}

/* ---- CSV ---- */

static NOINLINE void csv_quote_from(const TextOptions *options, Buffer *out, size_t start)
{
    if (out->size == start && options->empty_text.size) {
        buffer_append_str(out, options->empty_text);
        return;
    }
    size_t extra = 2;
    for (size_t at = start; at < out->size; at++)
        extra += out->data[at] == options->quote || out->data[at] == options->escape;
    char *from = buffer_reserve(out, extra);
    if (!from)
        return;
    out->size += extra;
    char *to = from + extra;
    *--to = options->quote;
    while (from > out->data + start) {
        char byte = *--from;
        *--to = byte;
        if (byte == options->quote || byte == options->escape)
            *--to = options->escape;
    }
    *--to = options->quote;
}

/* Quotes the bare field that begins at `start` if a reader would take it for anything else: NULL,
 * several fields, or text with blanks to trim. */
static ALWAYS_INLINE void csv_close_field(const RowPrinter *rows, Buffer *out, size_t start)
{
    if (UNLIKELY(out->failed))
        return;
    Str field = {buffer_str(out).data + start, out->size - start};
    bool quotes = rows->options.quote_all || !field.size || field.data[0] == ' ' ||
                  field.data[field.size - 1] == ' ' || str_equal(field, rows->options.null_text);
    for (size_t at = 0; at < field.size; at++)
        quotes |= rows->forces_quotes[(unsigned char)field.data[at]];
    if (UNLIKELY(quotes))
        csv_quote_from(&rows->options, out, start);
}

static void print_csv_field(const ValuePrinter *printer, const Vector *vector, size_t row,
                            Buffer *out)
{
    size_t start = out->size;
    printer->inner(printer, vector, row, out);
    csv_close_field(printer->rows, out, start);
}

static ALWAYS_INLINE void append_mark(Buffer *out, Str mark)
{
    if (LIKELY(mark.size == 1))
        buffer_append_byte(out, mark.data[0]);
    else
        buffer_append_str(out, mark);
}

static void append_csv_row(const RowPrinter *printer, const Batch *rows, size_t row, Buffer *out)
{
    for (size_t column = 0; column < rows->column_count; column++) {
        const ValuePrinter *field = &printer->columns[column];
        if (column)
            append_mark(out, printer->options.separator);
        if (vector_is_valid(rows->columns[column], row))
            field->print(field, rows->columns[column], row, out);
        else
            buffer_append_str(out, printer->options.null_text);
    }
}

/* ---- Building the tree ---- */

static PrintFn bare_function(const RowPrinter *rows, const Type *type)
{
    const TextOptions *options = &rows->options;
    bool trims = options->trim_leading == CHOICE_YES || options->trim_trailing == CHOICE_YES;
    switch (type->kind) {
    case TYPE_TINYINT:
    case TYPE_SMALLINT:
    case TYPE_INT: return print_i32;
    case TYPE_BIGINT: return print_i64;
    case TYPE_FLOAT:
    case TYPE_DOUBLE: return print_real;
    case TYPE_DECIMAL: return print_decimal;
    case TYPE_STRING: return trims ? print_trimmed_text : print_text;
    case TYPE_BINARY: return print_binary;
    case TYPE_DATE: return print_date;
    case TYPE_TIMESTAMP:
    case TYPE_TIMESTAMP_NTZ: return rows->with_offsets ? print_timestamp : print_as_cast;
    case TYPE_ARRAY:
    case TYPE_MAP: return print_list;
    case TYPE_STRUCT: return print_struct;
    default: return print_as_cast;
    }
}

static const CalendarPattern *pattern_for(const TextOptions *options, const Type *type)
{
    switch (type->kind) {
    case TYPE_DATE: return options->date_format;
    case TYPE_TIMESTAMP: return options->timestamp_format;
    case TYPE_TIMESTAMP_NTZ:
        return options->timestamp_ntz_format ? options->timestamp_ntz_format
                                             : options->timestamp_format;
    default: return NULL;
    }
}

static PrintFn json_function(const Type *type, PrintFn bare)
{
    if (type_is_float(type))
        return print_json_real;
    bool is_bare = type_is_numeric(type) || type_is_nested(type) || type->kind == TYPE_BOOLEAN;
    return is_bare ? bare : print_json_string;
}

static PrintFn csv_function(const RowPrinter *rows, const ValuePrinter *printer, const Type *type)
{
    const TextOptions *options = &rows->options;
    bool is_simple = type_is_numeric(type) || (type->kind == TYPE_DATE && !printer->pattern);
    bool is_usual = !options->quote_all && !options->null_text.size && options->quote == '"' &&
                    strchr(",;|\t", options->separator.data[0]);
    return is_simple && is_usual ? printer->inner : print_csv_field;
}

static Str json_key(Arena *arena, const char *name)
{
    char *key = arena_alloc(arena, strlen(name) * 6 + 3), *end = key;
    *end++ = '"';
    for (; *name; name++) {
        *end = *name;
        end += json_needs_escape(*name) ? json_escape(*name, end) : 1;
    }
    *end++ = '"';
    *end++ = ':';
    return (Str){key, (size_t)(end - key)};
}

static const ValuePrinter *field_printers(Arena *arena, const RowPrinter *rows, const Type *parent,
                                          TextKind kind)
{
    ValuePrinter *printers = ARENA_ARRAY(arena, ValuePrinter, parent->field_count);
    for (size_t field = 0; field < parent->field_count; field++) {
        const Type *type = parent->fields[field].type;
        ValuePrinter *printer = &printers[field];
        printer->rows = rows;
        printer->pattern = pattern_for(&rows->options, type);
        printer->key = json_key(arena, parent->fields[field].name);
        printer->inner = bare_function(rows, type);
        printer->print = kind == TEXT_CSV ? csv_function(rows, printer, type)
                                          : json_function(type, printer->inner);
        if (type_is_nested(type))
            printer->children = field_printers(arena, rows, type, TEXT_JSON);
    }
    return printers;
}

const RowPrinter *row_printer_new(const Context *ctx, Arena *arena, TextKind kind,
                                  const Type *schema, const TextOptions *options)
{
    RowPrinter *printer = ARENA_NEW(arena, RowPrinter, .kind = kind, .schema = schema,
                                    .options = options ? *options : text_options_default(ctx),
                                    .with_offsets = options != NULL);
    TextOptions *own = &printer->options;
    if (!own->separator.size)
        own->separator = str_of(",");
    if (!own->escape)
        own->escape = own->quote;
    const char forced[] = {own->separator.data[0], own->quote, '\n', '\r', '\t'};
    for (size_t index = 0; index < COUNT_OF(forced); index++)
        printer->forces_quotes[(unsigned char)forced[index]] = true;
    printer->columns = field_printers(arena, printer, schema, kind);
    return printer;
}

/* A reader would skip these at the start of a file. */
static bool looks_like_preamble(Str name)
{
    return str_starts_with(name, str_of("\ufeff")) ||
           text_is_word((Str){name.data, MIN(name.size, 4)}, "sep=");
}

Status row_printer_header(const RowPrinter *printer, Buffer *out, Error *err)
{
    if (printer->kind == TEXT_JSON || printer->options.header == CHOICE_NO)
        return STATUS_OK;
    for (size_t column = 0; column < printer->schema->field_count; column++) {
        if (column)
            buffer_append_str(out, printer->options.separator);
        size_t start = out->size;
        Str name = str_of(printer->schema->fields[column].name);
        buffer_append_str(out, name);
        if (looks_like_preamble(name))
            csv_quote_from(&printer->options, out, start);
        else
            csv_close_field(printer, out, start);
    }
    buffer_append_str(out, printer->options.line_end);
    return buffer_check(out, err);
}

Status row_printer_rows(const RowPrinter *printer, const Batch *rows, Buffer *out, Error *err)
{
    for (size_t row = 0; row < rows->row_count && !out->failed; row++) {
        if (printer->kind == TEXT_CSV)
            append_csv_row(printer, rows, row, out);
        else
            append_json_object(printer, printer->columns, rows->columns, rows->column_count, row,
                               out);
        append_mark(out, printer->options.line_end);
    }
    return buffer_check(out, err);
}
