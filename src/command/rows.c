/* Turns rows of text into a stream of one batch. */
#include "command/rows.h"

#include "exec/execute.h"
#include "sql/bind.h"
#include "sql/parse.h"

typedef struct OneBatch {
    Stream stream;
    Batch *batch;
} OneBatch;

static Status one_batch_next(Stream *stream, Batch **out, Error *err)
{
    (void)err;
    *out = TAKE(((OneBatch *)stream)->batch);
    return STATUS_OK;
}

static void one_batch_close(Stream *stream)
{
    batch_free(((OneBatch *)stream)->batch);
}

Rows rows_of(Command *command, const char *const *names, size_t count)
{
    Rows rows = {command};
    for (size_t index = 0; index < count; index++)
        LIST_PUSH(&command->arena, &rows.fields, (Field){names[index], type_of(TYPE_STRING)});
    return rows;
}

void rows_add(Rows *rows, const char *const *cells, size_t count)
{
    assert(count == rows->fields.count);
    for (size_t index = 0; index < count; index++)
        LIST_PUSH(&rows->command->arena, &rows->cells, cells[index]);
}

static Value cell_value(const Type *type, const char *cell)
{
    if (!cell)
        return VALUE_NULL;
    if (type->kind == TYPE_BOOLEAN)
        return (Value){.integer = strcmp(cell, "true") == 0};
    return (Value){.text = str_of(cell)};
}

void return_batch(Command *command, const Type *schema, Batch *batch)
{
    command->schema = schema;
    command->rows =
        &ARENA_NEW(&command->arena, OneBatch, {one_batch_next, one_batch_close}, batch)->stream;
}

Status return_rows(const Rows *rows, Error *err)
{
    Command *command = rows->command;
    size_t width = rows->fields.count, row_count = rows->cells.count / width;
    OWNED(Batch) batch = NULL;
    if (row_count)
        TRY(batch_new(width, row_count, &batch, err));

    Value *values = ARENA_ARRAY(&command->arena, Value, row_count);
    for (size_t column = 0; batch && column < width; column++) {
        const Type *type = rows->fields.items[column].type;
        for (size_t row = 0; row < row_count; row++)
            values[row] = cell_value(type, rows->cells.items[row * width + column]);
        TRY(vector_from_values(type, values, row_count, &batch->columns[column], err));
    }
    return_batch(command, type_struct(&command->arena, rows->fields.items, width), TAKE(batch));
    return STATUS_OK;
}

Status return_text(Command *command, const char *column, Buffer *text, Error *err)
{
    Rows rows = rows_of(command, &column, 1);
    const char *cell = buffer_text(text);
    TRY(buffer_check(text, err));
    rows_add(&rows, &cell, 1);
    command->is_text = true;
    return return_rows(&rows, err);
}

Status first_rows_of(const Context *ctx, Arena *arena, Table *table, const char *sql, Batch **out,
                     Error *err)
{
    BindRequest request = {{arena, ctx}, resolver_of_table(table)};
    const AstQuery *ast;
    Query *query;
    OWNED(Stream) rows = NULL;
    TRY(sql_parse_query(arena, sql, &ast, err));
    TRY(bind_query(&request, ast, &query, err));
    TRY(execute_query(query, &rows, err));
    return stream_next(rows, out, err);
}

const char *take_text(Arena *arena, Buffer *text)
{
    const char *copy = arena_text(arena, buffer_str(text));
    text->size = 0;
    return copy;
}
