/* Measures and aligns the cells of a table. */
#include "api/grid.h"

#include "base/visible.h"
#include "vector/cast.h"

#define HELD_CELLS 65536
#define HELD_BYTES (4 * MIB)
/* A wider value sticks out, instead of padding every other row. */
#define MAX_COLUMN_WIDTH 200

void grid_release(Grid *grid)
{
    memory_free(grid->widths);
    memory_free(grid->cells);
    buffer_release(&grid->text);
    buffer_release(&grid->scratch);
}

static void hold_cell(Grid *grid, size_t column, Str text)
{
    size_t width = append_visible(&grid->text, text, false);
    grid->cells[grid->cell_count++] = (GridCell){grid->text.size, width};
    grid->widths[column] = MAX(grid->widths[column], MIN(width, MAX_COLUMN_WIDTH));
}

static FALLIBLE hold_header(Grid *grid, Error *err)
{
    size_t count = grid->schema->field_count;
    if (grid->widths)
        return STATUS_OK;
    TRY(RESERVE(grid->cells, count, err));
    TRY(RESERVE(grid->widths, count, err));
    memset(grid->widths, 0, count * sizeof *grid->widths);
    for (size_t column = 0; column < count; column++)
        hold_cell(grid, column, str_of(grid->schema->fields[column].name));
    return STATUS_OK;
}

static void print_rule(const Grid *grid, Buffer *out)
{
    for (size_t column = 0; column < grid->schema->field_count; column++) {
        buffer_append_byte(out, '+');
        buffer_append_repeated(out, '-', grid->widths[column] + 2);
    }
    buffer_append_text(out, "+\n");
}

static void print_row(const Grid *grid, size_t first_cell, Buffer *out)
{
    for (size_t column = 0; column < grid->schema->field_count; column++) {
        const GridCell *cell = &grid->cells[first_cell + column];
        size_t start = cell == grid->cells ? 0 : cell[-1].end;
        size_t padding = grid->widths[column] - MIN(cell->width, grid->widths[column]);
        size_t before = type_is_numeric(grid->schema->fields[column].type) ? padding : 0;
        buffer_append_byte(out, '|');
        buffer_append_repeated(out, ' ', before + 1);
        buffer_append(out, buffer_str(&grid->text).data + start, cell->end - start);
        buffer_append_repeated(out, ' ', padding - before + 1);
    }
    buffer_append_text(out, "|\n");
}

static FALLIBLE print_held(Grid *grid, Buffer *out, Error *err)
{
    TRY(buffer_check(&grid->text, err));
    TRY(buffer_check(&grid->scratch, err));
    size_t cell = 0;
    if (!grid->started) {
        print_rule(grid, out);
        print_row(grid, 0, out);
        print_rule(grid, out);
        cell = grid->schema->field_count;
        grid->started = true;
    }
    for (; cell < grid->cell_count; cell += grid->schema->field_count)
        print_row(grid, cell, out);
    grid->cell_count = grid->text.size = 0;
    return buffer_check(out, err);
}

/* Until the next call. Binary is shown as Spark shows it: [4A 4B]. */
static Str value_text(Grid *grid, const Vector *vector, size_t row)
{
    if (!vector_is_valid(vector, row))
        return str_of("NULL");
    grid->scratch.size = 0;
    if (vector->type->kind == TYPE_BINARY) {
        Str bytes = vector_text(vector, row);
        buffer_append_byte(&grid->scratch, '[');
        for (size_t at = 0; at < bytes.size; at++)
            buffer_printf(&grid->scratch, at ? " %02X" : "%02X", (unsigned char)bytes.data[at]);
        buffer_append_byte(&grid->scratch, ']');
    } else {
        vector_print(&grid->scratch, vector, row, grid->zone);
    }
    return buffer_str(&grid->scratch);
}

Status grid_add_row(Grid *grid, const Batch *batch, size_t row, Buffer *out, Error *err)
{
    TRY(hold_header(grid, err));
    TRY(RESERVE(grid->cells, grid->cell_count + batch->column_count, err));
    for (size_t column = 0; column < batch->column_count; column++)
        hold_cell(grid, column, value_text(grid, batch->columns[column], row));
    if (grid->cell_count < HELD_CELLS && grid->text.size < HELD_BYTES)
        return STATUS_OK;
    return print_held(grid, out, err);
}

Status grid_finish(Grid *grid, Buffer *out, Error *err)
{
    TRY(hold_header(grid, err));
    TRY(print_held(grid, out, err));
    print_rule(grid, out);
    return buffer_check(out, err);
}
