/* Aggregates of text, such as min and mode, need to look at each code only once for each group. */
#include "expr/aggregate_kernel.h"

typedef struct Cell {
    uint32_t count, first_row;
} Cell;

Status first_codes_find(FirstCodes *firsts, const Vector *values, const Groups *groups, Error *err)
{
    const Groups rows = *groups;
    const Vector text = *values;
    size_t code_count = text.dictionary ? text.dictionary->length : 0;
    size_t cell_count = code_count * MAX(rows.group_count, 1);
    if (!cell_count || cell_count > rows.row_count / 2)
        return STATUS_OK;
    SCRATCH Cell *cells = NULL;
    TRY(memory_create(&cells, cell_count * sizeof *cells, err));
    for (size_t row = rows.row_count; row--;) {
        if (!vector_is_valid(&text, row))
            continue;
        Cell *cell = &cells[group_of(&rows, row) * code_count + text.codes[row]];
        *cell = (Cell){cell->count + 1, (uint32_t)row};
    }
    TRY(RESERVE(firsts->counts, rows.row_count, err));
    TRY(memory_create(&firsts->is_first, rows.row_count, err));
    for (const Cell *cell = cells; cell < cells + cell_count; cell++) {
        if (cell->count) {
            firsts->is_first[cell->first_row] = 1;
            firsts->counts[cell->first_row] = cell->count;
        }
    }
    return STATUS_OK;
}

void first_codes_release(FirstCodes *firsts)
{
    memory_free(firsts->is_first);
    memory_free(firsts->counts);
}
