/* How rows are clustered into files. */
#include <math.h>

#include "layout/cluster.h"
#include "support/random_vector.h"
#include "support/testing.h"

#define ROW_COUNT 6000

/* Each column holds 0 to ROW_COUNT - 1 in an order of its own, so values are ranks. */
static Batch *independent_ranks(size_t column_count)
{
    uint64_t seed = column_count;
    Batch *batch;
    assert_ok(batch_new(column_count, ROW_COUNT, &batch, &failure));
    for (size_t column = 0; column < column_count; column++) {
        assert_ok(vector_new(type_of(TYPE_INT), ROW_COUNT, &batch->columns[column], &failure));
        int32_t *values = batch->columns[column]->i32;
        for (int32_t row = 0; row < ROW_COUNT; row++) {
            size_t other = testing_random(&seed) % (size_t)(row + 1);
            values[row] = row;
            values[row] = values[other];
            values[other] = row;
        }
    }
    return batch;
}

static Cuts cut_into(Arena *arena, const Batch *rows, size_t cell_count, size_t block_rows)
{
    Cuts cuts;
    ClusterGoal goal = {rows->row_count, cell_count, 1, .block_rows = block_rows};
    assert_ok(cluster_sample(arena, rows, &goal, &cuts, &failure));
    return cuts;
}

static uint32_t *blocks_of(Arena *arena, const Cuts *cuts, const Batch *rows)
{
    uint32_t *blocks = ARENA_ARRAY(arena, uint32_t, rows->row_count);
    assert_ok(cuts_find_blocks(cuts, rows, blocks, &failure));
    return blocks;
}

/* The share of the cells that a filter on the column meets. */
static double read_share(const Cuts *cuts, const uint32_t *blocks, const Vector *ranks)
{
    SCOPED(Arena) arena = {0};
    size_t cell_count = cuts->cell_ends.count;
    int32_t *past_last = ARENA_ARRAY(&arena, int32_t, cell_count);
    int32_t *from_first = ARENA_ARRAY(&arena, int32_t, cell_count);
    for (size_t row = 0; row < ROW_COUNT; row++) {
        size_t cell = cuts_cell_of_block(cuts, blocks[row]);
        past_last[cell] = MAX(past_last[cell], ranks->i32[row] + 1);
        from_first[cell] = MAX(from_first[cell], ROW_COUNT - ranks->i32[row]);
    }
    double widths = 0;
    for (size_t cell = 0; cell < cell_count; cell++)
        widths += past_last[cell] + from_first[cell] - ROW_COUNT;
    return widths / ROW_COUNT / (double)cell_count;
}

/* With very few cells, some column must lose: two cells can be parted in only one. */
TEST(any_number_of_cells_comes_close_to_cubes)
{
    static const size_t fair_from[] = {0, 2, 6, 7, 11};
    for (size_t columns = 1; columns <= 4; columns++) {
        OWNED(Batch) rows = independent_ranks(columns);
        for (size_t count = 2; count <= 100; count += 1 + count / 24 * 4) {
            SCOPED(Arena) arena = {0};
            Cuts cuts = cut_into(&arena, rows, count, ROW_COUNT);
            assert_int_equal(cuts.cell_ends.count, count);
            const uint32_t *blocks = blocks_of(&arena, &cuts, rows);
            double bound = 1.15 * pow((double)count, -1 / (double)columns), sum = 0;
            for (size_t column = 0; column < columns; column++) {
                double share = read_share(&cuts, blocks, rows->columns[column]);
                if (count >= fair_from[columns] && share > bound)
                    fail_msg("%zu columns, %zu cells: %f > %f", columns, count, share, bound);
                sum += share;
            }
            assert_true(sum / (double)columns <= bound);
        }
    }
}

static Batch *random_keys(const Type *type, uint64_t *seed)
{
    Batch *batch;
    assert_ok(batch_new(2, 500, &batch, &failure));
    for (size_t column = 0; column < 2; column++)
        batch->columns[column] = random_vector(type, 500, seed);
    return batch;
}

TEST(cuts_of_every_type_survive_as_bytes)
{
    const Type *types[] = {type_of(TYPE_INT),   type_of(TYPE_BIGINT), type_decimal(30, 2),
                           type_of(TYPE_FLOAT), type_of(TYPE_DOUBLE), type_of(TYPE_STRING)};
    uint64_t seed = 1;
    for (size_t round = 0; round < 4 * COUNT_OF(types); round++) {
        SCOPED(Arena) arena = {0};
        OWNED(Batch) rows = random_keys(types[round % COUNT_OF(types)], &seed);
        Cuts cuts = cut_into(&arena, rows, 5, 30), copy;
        const uint32_t *blocks = blocks_of(&arena, &cuts, rows);
        /* Every cut has sampled rows on both sides, unless rows are routed by another order. */
        bool *is_used = ARENA_ARRAY(&arena, bool, cuts.tree.count + 1);
        for (size_t row = 0; row < rows->row_count; row++)
            is_used[blocks[row]] = true;
        assert_null(memchr(is_used, false, cuts.tree.count + 1));

        SCOPED(Buffer) bytes = {0};
        cuts_to_bytes(&bytes, &cuts);
        assert_ok(cuts_from_bytes(&arena, buffer_str(&bytes), &copy, &failure));
        assert_memory_equal(blocks_of(&arena, &copy, rows), blocks,
                            rows->row_count * sizeof *blocks);
        assert_int_equal(copy.cell_rows, 100);
        for (size_t size = 0; size < bytes.size; size++)
            assert_error(cuts_from_bytes(&arena, (Str){bytes.data, size}, &copy, &failure),
                         STATUS_CORRUPT, "damaged");
    }
}

TEST(a_value_is_never_parted)
{
    SCOPED(Arena) arena = {0};
    OWNED(Batch) rows = NULL;
    assert_ok(batch_new(1, 9, &rows, &failure));
    rows->columns[0] = testing_vector(type_of(TYPE_DOUBLE), "NaN|0|NULL|-0.0|NULL|NaN|0|NULL|NaN");
    Cuts cuts = cut_into(&arena, rows, 4, 100);
    static const uint32_t expected[] = {2, 1, 0, 1, 0, 2, 1, 0, 2};
    assert_memory_equal(blocks_of(&arena, &cuts, rows), expected, sizeof expected);
}

TEST(no_rows_make_one_cell)
{
    SCOPED(Arena) arena = {0};
    OWNED(Batch) rows = independent_ranks(2);
    OWNED(Batch) none = NULL;
    assert_ok(batch_slice(rows, 0, 0, &none, &failure));
    Cuts cuts = cut_into(&arena, none, 8, 100);
    assert_int_equal(cuts.cell_ends.count, 1);
    assert_int_equal(blocks_of(&arena, &cuts, rows)[ROW_COUNT - 1], 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RUN(any_number_of_cells_comes_close_to_cubes),
        RUN(cuts_of_every_type_survive_as_bytes),
        RUN(a_value_is_never_parted),
        RUN(no_rows_make_one_cell),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
