/* The small results of SHOW, DESCRIBE, SET and EXPLAIN, built a row of text at a time. */
#pragma once

#include "command/command.h"

typedef struct Rows {
    Command *command;
    FieldList fields; /* all STRING at first; "true" and "false" also suit a BOOLEAN */
    NameList cells;   /* row by row; NULL is NULL */
} Rows;

#define TEXTS(...) (const char *[]){__VA_ARGS__}, COUNT_OF(((const char *[]){__VA_ARGS__}))
#define ROWS_OF(command, ...) rows_of(command, TEXTS(__VA_ARGS__))
#define ADD_ROW(rows, ...) rows_add(rows, TEXTS(__VA_ARGS__))

Rows rows_of(Command *command, const char *const *names, size_t count);
/* The text is not copied. */
void rows_add(Rows *rows, const char *const *cells, size_t count);

/* Each makes the command's result. */
FALLIBLE return_rows(const Rows *rows, Error *err);
FALLIBLE return_text(Command *command, const char *column, Buffer *text, Error *err);
/* Takes over `batch`, which is NULL for no rows. */
void return_batch(Command *command, const Type *schema, Batch *batch);

/* The first batch of a query in which every table's name stands for `table`; NULL for no rows. */
FALLIBLE first_rows_of(const Context *ctx, Arena *arena, Table *table, const char *sql, Batch **out,
                       Error *err);

/* Moves a buffer's text to the arena, and empties the buffer. Its failure stays to be checked. */
const char *take_text(Arena *arena, Buffer *text);
