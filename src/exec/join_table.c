/* Keys lead to groups through a hash table, or through a plain array when they are integers close
 * together. With no keys, all rows are one group, which a range or branch index may narrow. */
#include "exec/join.h"
#include "vector/key_table.h"

#define MAX_CELLS_PER_ROW 8
#define FREE_CELLS 65536

struct JoinTable {
    Batch *batch;
    size_t key_count;
    KeyTable *keys;
    uint32_t *cells; /* the group of key `lowest` + i; one more, ROW_NONE, for keys outside */
    int64_t lowest;
    uint64_t cell_count;
    uint32_t *starts, *rows;
    RangeIndex *ranges;
    BranchIndex *branches;
};

DEFINE_OWNED(JoinTable, join_table_close)

static ALWAYS_INLINE int64_t integer_at(const Vector *key, bool is_wide, size_t row)
{
    return is_wide ? key->i64[row] : key->i32[row];
}

/* Leaves `cells` NULL if the key does not suit. A group is numbered by its first row. */
static Status index_by_value(JoinTable *table, const Vector *key, uint32_t *groups, Error *err)
{
    bool is_wide = key->type->storage == STORAGE_I64;
    if (key->valid || !key->length || (!is_wide && key->type->storage != STORAGE_I32))
        return STATUS_OK;
    int64_t lowest = INT64_MAX, highest = INT64_MIN;
    for (size_t row = 0; row < key->length; row++) {
        lowest = MIN(lowest, integer_at(key, is_wide, row));
        highest = MAX(highest, integer_at(key, is_wide, row));
    }
    uint64_t span = (uint64_t)highest - (uint64_t)lowest;
    if (span > MAX_CELLS_PER_ROW * key->length + MIN(FREE_CELLS, 256 * key->length))
        return STATUS_OK;
    table->lowest = lowest;
    table->cell_count = span + 1;
    TRY(RESERVE(table->cells, span + 2, err));
    memset(table->cells, 0xff, (span + 2) * sizeof *table->cells);
    for (size_t row = 0; row < key->length; row++) {
        uint32_t *cell = &table->cells[integer_at(key, is_wide, row) - lowest];
        groups[row] = *cell = MIN(*cell, (uint32_t)row);
    }
    return STATUS_OK;
}

static Status index_by_hash(JoinTable *table, const Batch *keys, uint32_t *groups, Error *err)
{
    SCRATCH const Type **types = NULL;
    TRY(RESERVE(types, keys->column_count, err));
    for (size_t i = 0; i < keys->column_count; i++)
        types[i] = keys->columns[i]->type;
    TRY(key_table_open(types, keys->column_count, &table->keys, err));
    TRY(key_table_expect(table->keys, keys->row_count, err));
    return key_table_add(table->keys, keys->columns, keys->row_count, groups, err);
}

static Status list_groups(JoinTable *table, const uint32_t *groups, Error *err)
{
    size_t row_count = table->batch->row_count, misplaced = 0;
    for (size_t row = 0; row < row_count; row++)
        misplaced += groups[row] != row;
    if (!misplaced)
        return STATUS_OK;
    TRY(memory_create(&table->starts, (row_count + 2) * sizeof *table->starts, err));
    TRY(RESERVE(table->rows, row_count, err));
    uint32_t *next = table->starts + 1; /* advancing each leaves it at the next group's start */
    for (size_t row = 0; row < row_count; row++)
        next[groups[row] + 1]++;
    for (size_t group = 1; group < row_count; group++)
        next[group] += next[group - 1];
    for (size_t row = 0; row < row_count; row++)
        table->rows[next[groups[row]]++] = (uint32_t)row;
    if (!table->keys || key_table_count(table->keys) < row_count)
        return STATUS_OK;
    /* Among many unique keys a few share a hash, and are numbered out of turn. */
    SCRATCH uint32_t *order = TAKE(table->rows);
    memory_free(TAKE(table->starts));
    return batch_reorder(table->batch, order, err);
}

Status join_table_open(const Node *join, const RowShape *shape, Batch *rows, JoinTable **out,
                       Error *err)
{
    OWNED(Batch) batch = rows;
    OWNED(Batch) keys = NULL;
    OWNED(JoinTable) table = NULL;
    SCRATCH uint32_t *groups = NULL;
    TRY(CREATE(table, err));
    table->batch = TAKE(batch);
    table->key_count = shape->key_count;
    TRY(batch_select(rows, shape->keys, shape->key_count, &keys, err));
    TRY(memory_create(&groups, rows->row_count * sizeof *groups, err));
    if (shape->key_count == 1)
        TRY(index_by_value(table, keys->columns[0], groups, err));
    if (shape->key_count && !table->cells)
        TRY(index_by_hash(table, keys, groups, err));
    if (!shape->key_count) {
        TRY(range_index_open(join, rows, &table->ranges, err));
        TRY(branch_index_open(join, rows, &table->branches, err));
    }
    if (!table->ranges)
        TRY(list_groups(table, groups, err));
    *out = TAKE(table);
    return STATUS_OK;
}

void join_table_close(JoinTable *table)
{
    if (!table)
        return;
    batch_free(table->batch);
    key_table_close(table->keys);
    range_index_close(table->ranges);
    branch_index_close(table->branches);
    memory_free(table->cells);
    memory_free(table->starts);
    memory_free(table->rows);
    memory_free(table);
}

BuildRows join_table_rows(const JoinTable *table)
{
    return (BuildRows){table->batch, table->starts,
                       table->ranges ? range_index_rows(table->ranges) : table->rows};
}

const RangeIndex *join_table_ranges(const JoinTable *table)
{
    return table->ranges;
}

const BranchIndex *join_table_branches(const JoinTable *table)
{
    return table->branches;
}

size_t join_table_size_bytes(const JoinTable *table)
{
    return batch_size_bytes(table->batch) + (table->keys ? key_table_size_bytes(table->keys) : 0) +
           memory_capacity(table->cells) + memory_capacity(table->starts) +
           memory_capacity(table->rows) +
           (table->ranges ? range_index_size_bytes(table->ranges) : 0) +
           (table->branches ? branch_index_size_bytes(table->branches) : 0);
}

static ALWAYS_INLINE void find_cells(const JoinTable *restrict table, const Vector *restrict key,
                                     bool is_wide, uint32_t *restrict groups)
{
    for (size_t row = 0; row < key->length; row++) {
        uint64_t cell = (uint64_t)integer_at(key, is_wide, row) - (uint64_t)table->lowest;
        groups[row] = table->cells[MIN(cell, table->cell_count)];
    }
    /* The array has no NULL key, and the number under a NULL means nothing. */
    unmatch_nulls(key, groups);
}

void join_table_find(const JoinTable *table, Vector *const *keys, size_t row_count,
                     uint32_t *groups)
{
    if (table->keys)
        key_table_find(table->keys, keys, row_count, groups);
    else if (!table->key_count)
        memset(groups, table->batch->row_count ? 0 : 0xff, row_count * sizeof *groups);
    else if (keys[0]->type->storage == STORAGE_I64)
        find_cells(table, keys[0], true, groups);
    else
        find_cells(table, keys[0], false, groups);
}
