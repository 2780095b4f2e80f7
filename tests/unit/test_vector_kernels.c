/* Each kernel against vector_compare, on random columns of every shape. */
#include "support/random_vector.h"
#include "vector/hash.h"
#include "vector/key_runs.h"
#include "vector/key_table.h"
#include "vector/pack.h"
#include "vector/sort.h"
#include "vector/spark_hash.h"

#include <stdio.h>

#define ROUNDS 250

static Batch *random_batch(Arena *arena, const Type **types, size_t max_rows, uint64_t *seed)
{
    size_t column_count = 1 + testing_random(seed) % 3;
    Batch *batch;
    assert_ok(batch_new(column_count, 1 + testing_random(seed) % max_rows, &batch, &failure));
    for (size_t i = 0; i < column_count; i++) {
        types[i] = random_type(arena, seed);
        batch->columns[i] = random_vector(types[i], batch->row_count, seed);
    }
    return batch;
}

static int compare_rows(const Batch *a, size_t a_row, const Batch *b, size_t b_row)
{
    return keys_compare(a->columns, a_row, b->columns, b_row, NULL, a->column_count);
}

TEST(order_is_sparks)
{
    OWNED(Vector) reals =
        testing_vector(type_of(TYPE_DOUBLE), "NaN|1|NULL|0.0|-Infinity|-0.0|Infinity");
    OWNED(Vector) texts =
        testing_vector(type_of(TYPE_STRING), "é|abcdefgh||abcdefg|Z|NULL|abcdefghi");
    OWNED(Vector) sorted_reals = NULL;
    OWNED(Vector) sorted_texts = NULL;
    uint32_t rows[7];
    assert_ok(sort_rows(&reals, NULL, 1, 7, rows, &failure));
    assert_ok(vector_gather(reals, rows, 7, &sorted_reals, &failure));
    assert_vector(sorted_reals, "NULL|-Infinity|0.0|-0.0|1.0|Infinity|NaN");
    assert_ok(sort_rows(&texts, &(SortOrder){true, true}, 1, 7, rows, &failure));
    assert_ok(vector_gather(texts, rows, 7, &sorted_texts, &failure));
    assert_vector(sorted_texts, "é|abcdefghi|abcdefgh|abcdefg|Z||NULL");
}

static void check_sort(const Batch *keys, const SortOrder *orders)
{
    SCRATCH uint32_t *rows = memory_alloc(keys->row_count * sizeof *rows);
    assert_ok(
        sort_rows(keys->columns, orders, keys->column_count, keys->row_count, rows, &failure));
    for (size_t i = 1; i < keys->row_count; i++) {
        int order = keys_compare(keys->columns, rows[i - 1], keys->columns, rows[i], orders,
                                 keys->column_count);
        assert_true(order < 0 || (order == 0 && rows[i - 1] < rows[i]));
    }
}

TEST(sorting_is_stable_and_agrees_with_comparing)
{
    for (uint64_t round = 0, seed = 1; round < ROUNDS; round++) {
        SCOPED(Arena) arena = {0};
        const Type *types[3] = {0};
        OWNED(Batch) keys = random_batch(&arena, types, round % 10 ? 900 : 8000, &seed);
        SortOrder orders[3];
        for (size_t i = 0; i < 3; i++)
            orders[i] = (SortOrder){testing_random(&seed) & 1, testing_random(&seed) & 1};
        check_sort(keys, orders);
    }
}

TEST(sorting_more_rows_than_fit_the_cache)
{
    uint64_t seed = 2;
    OWNED(Batch) keys = NULL;
    assert_ok(batch_new(1, 600000, &keys, &failure));
    assert_ok(vector_new(type_of(TYPE_BIGINT), keys->row_count, &keys->columns[0], &failure));
    for (size_t row = 0; row < keys->row_count; row++)
        keys->columns[0]->i64[row] = (int64_t)testing_random(&seed) >> (row % 5 ? 0 : 50);
    check_sort(keys, NULL);
}

TEST(strings_that_each_extend_the_last_do_not_exhaust_the_stack)
{
    SCOPED(Arena) arena = {0};
    OWNED(Batch) keys = NULL;
    enum { COUNT = 1500 };
    char *text = memset(arena_alloc(&arena, 8 * COUNT), 'a', 8 * COUNT);
    Value *values = ARENA_ARRAY(&arena, Value, COUNT);
    for (size_t row = 0; row < COUNT; row++)
        values[row].text = (Str){text, 8 * (COUNT - row)};
    assert_ok(batch_new(1, COUNT, &keys, &failure));
    assert_ok(vector_from_values(type_of(TYPE_STRING), values, COUNT, &keys->columns[0], &failure));
    check_sort(keys, NULL);
}

TEST(strings_may_part_at_any_byte_after_a_shared_prefix)
{
    enum { SIZE = 40, COUNT = 6 };
    for (size_t shared = 0; shared < SIZE; shared++) {
        OWNED(Batch) keys = NULL;
        char texts[COUNT][SIZE];
        Value values[COUNT];
        memset(texts, 0, sizeof texts);
        for (size_t row = 0; row < COUNT; row++) {
            texts[row][shared] = (char)(row % 3 ? 0 : 200 - row);
            values[row] = (Value){.text = {texts[row], row == 4 ? shared : SIZE}};
        }
        assert_ok(batch_new(1, COUNT, &keys, &failure));
        assert_ok(
            vector_from_values(type_of(TYPE_BINARY), values, COUNT, &keys->columns[0], &failure));
        check_sort(keys, NULL);
        check_sort(keys, &(SortOrder){true, true});
    }
}

TEST(runs_and_hashes_follow_equality)
{
    for (uint64_t round = 0, seed = 3; round < ROUNDS; round++) {
        SCOPED(Arena) arena = {0};
        const Type *types[3] = {0};
        OWNED(Batch) batch = random_batch(&arena, types, 1500, &seed);
        OWNED(Batch) sorted = NULL;
        size_t count = batch->row_count, key_count = batch->column_count;
        uint32_t *rows = ARENA_ARRAY(&arena, uint32_t, count),
                 *ids = ARENA_ARRAY(&arena, uint32_t, count);
        uint64_t *hashes = ARENA_ARRAY(&arena, uint64_t, count);
        KeyRuns runs = {0};
        assert_ok(sort_rows(batch->columns, NULL, key_count, count, rows, &failure));
        assert_ok(batch_gather(batch, rows, count, &sorted, &failure));
        assert_true(rows_ascend(sorted->columns, key_count, count));
        assert_ok(key_runs_find(&runs, sorted->columns, key_count, count, &failure));
        key_runs_number(&runs, 5, ids);
        hash_keys(sorted->columns, key_count, count, hashes);
        assert_int_equal(ids[0], 5);
        for (size_t row = 1; row < count; row++) {
            bool same = compare_rows(sorted, row - 1, sorted, row) == 0;
            assert_int_equal(ids[row], ids[row - 1] + !same);
            assert_true(!same || hashes[row] == hashes[row - 1]);
        }
        key_runs_release(&runs);
    }
}

TEST(key_tables_number_each_key_once)
{
    for (uint64_t round = 0, seed = 4; round < ROUNDS; round++) {
        SCOPED(Arena) arena = {0};
        const Type *types[3] = {0};
        OWNED(Batch) first = random_batch(&arena, types, 2500, &seed);
        OWNED(Batch) second = NULL;
        OWNED(Batch) keys = NULL;
        OWNED(KeyTable) table = NULL;
        size_t count = first->row_count, key_count = first->column_count;
        assert_ok(batch_new(key_count, count, &second, &failure));
        for (size_t i = 0; i < key_count; i++)
            second->columns[i] = random_vector(types[i], count, &seed);
        uint32_t *ids = ARENA_ARRAY(&arena, uint32_t, 3 * count), *found = ids + 2 * count;
        assert_ok(key_table_open(types, key_count, &table, &failure));
        assert_ok(key_table_add(table, first->columns, count, ids, &failure));
        size_t first_count = key_table_count(table);
        key_table_find(table, second->columns, count, found);
        assert_ok(key_table_add(table, second->columns, count, ids + count, &failure));
        assert_ok(batch_new(key_count, key_table_count(table), &keys, &failure));
        assert_ok(key_table_take_keys(table, keys->columns, &failure));
        for (size_t row = 0; row < count; row++) {
            assert_int_equal(compare_rows(first, row, keys, ids[row]), 0);
            assert_int_equal(compare_rows(second, row, keys, ids[count + row]), 0);
            assert_int_equal(found[row],
                             ids[count + row] < first_count ? ids[count + row] : ROW_NONE);
        }
        assert_ok(sort_rows(keys->columns, NULL, key_count, keys->row_count, ids, &failure));
        for (size_t i = 1; i < keys->row_count; i++)
            assert_true(compare_rows(keys, ids[i - 1], keys, ids[i]) < 0);
    }
}

TEST(keys_that_share_half_a_hash_stay_apart)
{
    enum { COUNT = 400000 }; /* about 18 pairs of them collide in 32 bits */
    uint64_t seed = 5;
    OWNED(Vector) keys = NULL;
    OWNED(KeyTable) table = NULL;
    SCRATCH uint32_t *ids = memory_alloc(COUNT * sizeof *ids);
    assert_ok(vector_new(type_of(TYPE_BIGINT), COUNT, &keys, &failure));
    for (size_t row = 0; row < COUNT; row++)
        keys->i64[row] = (int64_t)testing_random(&seed);
    assert_ok(key_table_open(&keys->type, 1, &table, &failure));
    assert_ok(key_table_add(table, &keys, COUNT, ids, &failure));
    assert_int_equal(key_table_count(table), COUNT);
}

/* Numbers from 0 to `count` - 1 as text, turned by `shift`. */
static Vector *numerals(size_t count, size_t shift)
{
    Vector *texts = NULL;
    assert_ok(vector_new(type_of(TYPE_STRING), count, &texts, &failure));
    for (size_t i = 0; i < count; i++) {
        char text[24];
        snprintf(text, sizeof text, "%zu", (i + shift) % count);
        assert_ok(vector_put_text(texts, i, str_of(text), &failure));
    }
    return texts;
}

TEST(codes_with_too_many_cells_for_an_array_keep_their_numbers)
{
    enum { ROWS = 8192, TEXTS = 2000, NUMBERS = 500, BATCHES = 40 };
    const Type *types[] = {type_of(TYPE_STRING), type_of(TYPE_INT)};
    OWNED(KeyTable) table = NULL;
    OWNED(Vector) dictionary = NULL;
    SCRATCH uint32_t *known = memory_zalloc((size_t)TEXTS * NUMBERS * sizeof *known);
    uint32_t ids[ROWS], pairs[ROWS];
    size_t distinct = 0, shift = 0;
    uint64_t seed = 7;
    assert_ok(key_table_open(types, 2, &table, &failure));
    for (size_t batch = 0; batch < BATCHES; batch++) {
        /* Codes change their meaning twice; after that the pairs grow too many for places. */
        if (batch % 10 == 0 && batch <= 20) {
            vector_release(dictionary);
            dictionary = numerals(TEXTS, shift = batch);
        }
        OWNED(Batch) keys = NULL;
        assert_ok(batch_new(2, ROWS, &keys, &failure));
        assert_ok(vector_new_coded(dictionary, ROWS, &keys->columns[0], &failure));
        assert_ok(vector_new(types[1], ROWS, &keys->columns[1], &failure));
        for (size_t row = 0; row < ROWS; row++) {
            uint64_t choice = testing_random(&seed) % (batch < 25 ? 9000 : TEXTS * NUMBERS);
            pairs[row] = (uint32_t)(choice * 7919 % ((uint64_t)TEXTS * NUMBERS));
            keys->columns[0]->codes[row] =
                (uint32_t)((pairs[row] / NUMBERS + TEXTS - shift) % TEXTS);
            keys->columns[1]->i32[row] = (int32_t)(pairs[row] % NUMBERS);
        }
        assert_ok(key_table_add(table, keys->columns, ROWS, ids, &failure));
        for (size_t row = 0; row < ROWS; row++) {
            distinct += !known[pairs[row]];
            known[pairs[row]] = known[pairs[row]] ? known[pairs[row]] : ids[row] + 1;
            assert_int_equal(ids[row] + 1, known[pairs[row]]);
        }
        assert_int_equal(key_table_count(table), distinct);
    }
    OWNED(Batch) keys = NULL;
    assert_ok(batch_new(2, distinct, &keys, &failure));
    assert_ok(key_table_take_keys(table, keys->columns, &failure));
    for (size_t pair = 0; pair < (size_t)TEXTS * NUMBERS; pair++)
        if (known[pair])
            assert_int_equal(keys->columns[1]->i32[known[pair] - 1], pair % NUMBERS);
}

TEST(pieces_survive_building_and_packing)
{
    for (uint64_t round = 0, seed = 6; round < ROUNDS; round++) {
        SCOPED(Arena) arena = {0};
        const Type *type = random_type(&arena, &seed);
        SCOPED(BatchBuilder) built = {0};
        SCOPED(BatchBuilder) unpacked = {0};
        assert_ok(batch_builder_init(&built, &type, 1, &failure));
        assert_ok(batch_builder_init(&unpacked, &type, 1, &failure));
        for (size_t piece = 0; piece < 6; piece++) {
            OWNED(Batch) source = NULL;
            OWNED(Batch) dictionaries = NULL;
            OWNED(Batch) finished = NULL;
            SCOPED(Buffer) bytes = {0};
            size_t count = 1 + testing_random(&seed) % (piece ? 40 : 1500),
                   before = built.row_count;
            assert_ok(batch_new(1, count + 2, &source, &failure));
            source->columns[0] = random_vector(type, count + 2, &seed);
            assert_ok(batch_builder_append(&built, source, 1, count, &failure));
            batch_pack(&bytes, source, 1, count);
            const char *at = bytes.data;
            assert_ok(batch_dictionaries(source, &dictionaries, &failure));
            assert_ok(batch_unpack(&unpacked, &at, count, dictionaries, &failure));
            assert_ptr_equal(at, bytes.data + bytes.size);
            for (size_t row = 0; row < count; row++)
                assert_int_equal(vector_compare(source->columns[0], row + 1,
                                                built.columns[0].vector, before + row),
                                 0);
            if (piece % 3 != 2)
                continue;
            OWNED(Batch) other = NULL;
            assert_ok(batch_builder_finish(&built, &finished, &failure));
            assert_ok(batch_builder_finish(&unpacked, &other, &failure));
            for (size_t row = 0; row < finished->row_count; row++)
                assert_int_equal(compare_rows(finished, row, other, row), 0);
        }
    }
}

TEST(a_builder_keeps_its_dictionary_until_a_new_entry_comes)
{
    const Type *type = type_of(TYPE_STRING);
    SCOPED(VectorBuilder) builder = builder_of(type);
    Vector *results[3];
    const char *texts[] = {"a", "a", "b"};
    for (size_t i = 0; i < 3; i++) {
        OWNED(Vector) piece = NULL;
        assert_ok(vector_repeat(type, (Value){.text = str_of(texts[i])}, 2, &piece, &failure));
        assert_ok(builder_append(&builder, piece, 0, 2, &failure));
        assert_ok(builder_finish(&builder, &results[i], &failure));
    }
    assert_ptr_equal(results[0]->dictionary, results[1]->dictionary);
    assert_vector(results[1]->dictionary, "a");
    assert_vector(results[2]->dictionary, "a|b");
    assert_vector(results[2], "b|b");
    for (size_t i = 0; i < 3; i++)
        vector_release(results[i]);
}

TEST(buckets_are_the_positive_remainder_of_the_hash)
{
    enum { COUNT = 2000 };
    uint64_t seed = 7;
    uint32_t hashes[COUNT], buckets[COUNT];
    OWNED(Vector) keys = NULL;
    assert_ok(vector_new(type_of(TYPE_BIGINT), COUNT, &keys, &failure));
    for (size_t row = 0; row < COUNT; row++)
        keys->i64[row] = row ? (int64_t)testing_random(&seed) : -1;
    spark_hash(&keys, 1, COUNT, hashes);
    assert_int_equal((int32_t)hashes[0], -939490007);
    for (int32_t count = 1; count <= 100000; count += 1 + count / 7) {
        spark_buckets(&keys, 1, COUNT, (uint32_t)count, buckets);
        for (size_t row = 0; row < COUNT; row++)
            assert_int_equal(buckets[row], ((int32_t)hashes[row] % count + count) % count);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RUN(order_is_sparks),
        RUN(sorting_is_stable_and_agrees_with_comparing),
        RUN(sorting_more_rows_than_fit_the_cache),
        RUN(strings_that_each_extend_the_last_do_not_exhaust_the_stack),
        RUN(strings_may_part_at_any_byte_after_a_shared_prefix),
        RUN(runs_and_hashes_follow_equality),
        RUN(key_tables_number_each_key_once),
        RUN(keys_that_share_half_a_hash_stay_apart),
        RUN(codes_with_too_many_cells_for_an_array_keep_their_numbers),
        RUN(pieces_survive_building_and_packing),
        RUN(a_builder_keeps_its_dictionary_until_a_new_entry_comes),
        RUN(buckets_are_the_positive_remainder_of_the_hash),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
