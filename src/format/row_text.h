/* Rows as CSV or JSON Lines, for the terminal and for files.
 *
 *     id,note,tags              {"id":1,"note":"","tags":["a"]}
 *     1,"","[""a""]"            {"id":2,"note":null,"tags":null}
 *     2,,
 *
 * Decimals keep every digit, binary is base64, and nested values are JSON in both. */
#pragma once

#include "base/context.h"
#include "format/text/options.h"
#include "vector/batch.h"

/* Lives in its arena and never changes, so threads may share it. */
typedef struct RowPrinter RowPrinter;

/* `options` are those of a file. With NULL, rows are printed as query results are shown: the
 * defaults, and timestamps as CAST spells them, with no offset. */
const RowPrinter *row_printer_new(const Context *ctx, Arena *arena, TextKind kind,
                                  const Type *schema, const TextOptions *options);

/* Each appends whole lines. The header is the CSV line of names, and nothing in JSON. */
FALLIBLE row_printer_header(const RowPrinter *printer, Buffer *out, Error *err);
FALLIBLE row_printer_rows(const RowPrinter *printer, const Batch *rows, Buffer *out, Error *err);

/* Appends `text` in quotes, with JSON's escapes. */
void json_print_string(Buffer *out, Str text);
