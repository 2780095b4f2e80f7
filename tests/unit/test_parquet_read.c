/* The Parquet reader through Dataset and FileReader: any way of asking gives the same rows,
 * skipping loses none, and damage or a failed allocation is an error and nothing worse. */
#include <glob.h>
#include <stdio.h>

#include "format/parquet/bit_unpack.h"
#include "format/parquet/parquet.h"
#include "support/parquet_reading.h"
#include "support/random_vector.h"
#include "vector/compare.h"

#define SMALL_PAGES "parquet.page.row.count.limit"

typedef struct MemoryOutput {
    OutputFile base;
    Buffer bytes;
} MemoryOutput;

static Status write_memory(OutputFile *file, const void *bytes, size_t size, Error *err)
{
    Buffer *out = &((MemoryOutput *)file)->bytes;
    buffer_append(out, bytes, size);
    return buffer_check(out, err);
}

/* Some rows, written as `group_count` row groups that each hold all of them, and opened. */
typedef struct Sample {
    Arena arena;
    Context ctx;
    Options options;
    FieldList fields;
    Batch *rows;
    MemoryOutput output;
    MemoryFile file;
    Dataset *dataset;
} Sample;

static void sample_release(Sample *sample)
{
    batch_free(sample->rows);
    arena_release(&sample->arena);
    buffer_release(&sample->output.bytes);
}
DEFINE_SCOPED(Sample, sample_release)

static void sample_set(Sample *sample, const char *key, const char *value)
{
    options_set(&sample->arena, &sample->options, key, value);
}

static Status sample_open(Sample *sample, const Type *schema)
{
    DatasetRequest request = {&sample->file.info, 1, .schema = schema};
    return parquet_open_dataset(&sample->ctx, &sample->arena, &request, &sample->dataset, &failure);
}

static void sample_write(Sample *sample, Vector *const *columns, size_t count, size_t group_count)
{
    Arena *arena = &sample->arena;
    sample->ctx = testing_context();
    assert_ok(batch_new(count, columns[0]->length, &sample->rows, &failure));
    for (size_t i = 0; i < count; i++) {
        sample->rows->columns[i] = columns[i];
        LIST_PUSH(arena, &sample->fields,
                  (Field){arena_printf(arena, "c%zu", i), columns[i]->type});
    }
    WriteRequest request = {type_struct(arena, sample->fields.items, count), &sample->options};
    const FileEncoder *encoder;
    EncodedRows *encoded;
    FileWriter *writer;
    sample->output.base.write = write_memory;
    assert_ok(parquet_open_encoder(&sample->ctx, arena, &request, &encoder, &failure));
    assert_ok(encoder->encode(encoder, sample->rows, &encoded, &failure));
    assert_ok(encoder->open(encoder, &sample->output.base, "a stamp", &writer, &failure));
    for (size_t group = 0; group < group_count; group++)
        assert_ok(writer->append(writer, encoded, &failure));
    assert_ok(writer->finish(writer, &failure));
    writer->close(writer);
    encoded->free(encoded);
    memory_file_init(&sample->file, "sample.parquet", buffer_str(&sample->output.bytes));
    assert_ok(sample_open(sample, NULL));
}

static void sample_random(Sample *sample, size_t row_count, uint64_t *seed)
{
    static const char *const codecs[] = {"none", "snappy", "zstd", "gzip", "lz4", "lz4_raw"};
    Vector *columns[3];
    for (size_t i = 0; i < COUNT_OF(columns); i++)
        columns[i] = random_vector(random_type(&sample->arena, seed), row_count, seed);
    sample_set(sample, "compression", codecs[testing_random(seed) % COUNT_OF(codecs)]);
    sample_set(sample, "parquet.enable.dictionary", testing_random(seed) % 2 ? "true" : "false");
    sample_set(sample, SMALL_PAGES,
               arena_printf(&sample->arena, "%d", (int)(1 + testing_random(seed) % row_count)));
    sample_write(sample, columns, COUNT_OF(columns), 2);
}

static Batch *scan(Sample *sample, ScanChoices choices)
{
    Batch *rows = NULL;
    assert_ok(parquet_scan(sample->dataset, choices, &rows, &failure));
    assert_int_equal(sample->file.open_count, 0);
    return rows;
}

static Vector *multiples(int64_t step, size_t length)
{
    Vector *vector;
    assert_ok(vector_new(type_of(TYPE_BIGINT), length, &vector, &failure));
    for (size_t row = 0; row < length; row++)
        vector->i64[row] = (int64_t)row * step;
    return vector;
}

TEST(the_fastest_unpacker_matches_its_scalar_twin)
{
    enum { GROUPS = 5, COUNT = GROUPS * GROUP_VALUES };
    uint64_t seed = 3, packed[COUNT + MEMORY_SLACK / 8];
    for (size_t i = 0; i < COUNT_OF(packed); i++)
        packed[i] = testing_random(&seed);
    const uint8_t *bytes = (const uint8_t *)packed;
    const Unpacker *unpackers[] = {&PORTABLE_UNPACKER, unpacker_best()};
    for (unsigned width = 0; width <= 64; width++) {
        struct {
            uint64_t sums_64[COUNT];
            uint32_t sums_32[COUNT], words[COUNT];
        } results[2];
        for (size_t i = 0; i < 2; i++) {
            unpackers[i]->sums_64(bytes, width, GROUPS, seed, ~seed, results[i].sums_64);
            unpackers[i]->sums_32(bytes, width, GROUPS, 7, UINT32_MAX, results[i].sums_32);
            unpackers[i]->words(bytes, MIN(width, 32), GROUPS, results[i].words);
        }
        assert_memory_equal(&results[0], &results[1], sizeof results[0]);
        uint8_t small[COUNT];
        unpack_bytes(bytes, MIN(width, 8), GROUPS, small);
        for (size_t i = 0; i < COUNT && width <= 8; i++)
            assert_int_equal(small[i], results[0].words[i]);
    }
}

TEST(any_rows_of_any_type_come_back_however_they_are_asked_for)
{
    uint64_t seed = 11;
    for (int round = 0; round < 120; round++) {
        SCOPED(Sample) sample = {0};
        size_t row_count = 1 + testing_random(&seed) % (round % 10 ? 300 : 6000);
        sample_random(&sample, row_count, &seed);
        OWNED(Batch) whole = scan(&sample, (ScanChoices){0});
        assert_int_equal(whole->row_count, 2 * row_count);
        for (size_t row = 0; row < whole->row_count; row++)
            assert_int_equal(keys_compare(whole->columns, row, sample.rows->columns,
                                          row % row_count, NULL, sample.rows->column_count),
                             0);
        sample.ctx.settings.batch_rows = 1 + (int64_t)(testing_random(&seed) % 700);
        OWNED(Batch) part = scan(&sample, (ScanChoices){.buffer_bytes = 1, .sparse_seed = seed});
        parquet_expect_subset(part, whole);
    }
}

static bool passes(const Predicate *predicate, const Batch *rows, size_t row)
{
    if (predicate->kind == PREDICATE_AND)
        return passes(predicate->left, rows, row) && passes(predicate->right, rows, row);
    if (predicate->kind == PREDICATE_OR)
        return passes(predicate->left, rows, row) || passes(predicate->right, rows, row);
    Value value = vector_value(rows->columns[predicate->column], row);
    if (value.is_null || predicate->kind >= PREDICATE_IS_NULL)
        return value.is_null == (predicate->kind == PREDICATE_IS_NULL);
    int order = value_compare(predicate->type, value, predicate->values[0]);
    switch (predicate->kind) {
    case PREDICATE_IN: return order == 0;
    case PREDICATE_NOT_EQUAL: return order != 0;
    case PREDICATE_LESS: return order < 0;
    case PREDICATE_LESS_EQUAL: return order <= 0;
    case PREDICATE_GREATER: return order > 0;
    case PREDICATE_GREATER_EQUAL: return order >= 0;
    default: return str_starts_with(value.text, predicate->values[0].text);
    }
}

static const Predicate *random_predicate(Arena *arena, const Batch *rows, size_t column_count,
                                         uint64_t *seed)
{
    Predicate *predicate = ARENA_NEW(arena, Predicate, .value_count = 1,
                                     .kind = testing_random(seed) % (PREDICATE_IS_NOT_NULL + 1),
                                     .column = testing_random(seed) % column_count);
    if (predicate->kind <= PREDICATE_OR) {
        predicate->left = random_predicate(arena, rows, column_count, seed);
        predicate->right = random_predicate(arena, rows, column_count, seed);
        return predicate->left && predicate->right ? predicate : NULL;
    }
    const Vector *column = rows->columns[predicate->column];
    if (type_is_nested(column->type) ||
        (predicate->kind == PREDICATE_STARTS_WITH && column->type->kind != TYPE_STRING))
        return NULL;
    Value value = vector_value(column, testing_random(seed) % column->length);
    predicate->type = column->type;
    predicate->values = arena_copy(arena, &value, sizeof value);
    return value.is_null ? NULL : predicate;
}

static size_t count_passing(const Predicate *predicate, const Batch *rows)
{
    size_t count = 0;
    for (size_t row = 0; row < rows->row_count; row++)
        count += passes(predicate, rows, row);
    return count;
}

/* Returns how many rows were skipped. */
static size_t ask_questions(Dataset *dataset, int question_count, uint64_t *seed)
{
    SCOPED(Arena) arena = {0};
    OWNED(Batch) whole = NULL;
    assert_ok(parquet_scan(dataset, (ScanChoices){0}, &whole, &failure));
    size_t skipped = 0;
    for (int question = 0; question < question_count && whole->row_count; question++) {
        const Predicate *predicate =
            random_predicate(&arena, whole, dataset->schema->field_count, seed);
        if (!predicate)
            continue;
        OWNED(Batch) part = NULL;
        assert_ok(parquet_scan(dataset, (ScanChoices){.predicate = predicate}, &part, &failure));
        parquet_expect_subset(part, whole);
        assert_int_equal(count_passing(predicate, part), count_passing(predicate, whole));
        skipped += whole->row_count - part->row_count;
    }
    return skipped;
}

TEST(skipping_never_loses_a_row)
{
    uint64_t seed = 5;
    size_t skipped = 0;
    for (int round = 0; round < 150; round++) {
        SCOPED(Sample) sample = {0};
        sample_set(&sample, "parquet.bloom.filter.enabled", round % 2 ? "true" : "false");
        sample_random(&sample, 1 + testing_random(&seed) % 30, &seed);
        skipped += ask_questions(sample.dataset, 20, &seed);
    }
    assert_true(skipped > 1000);
}

static size_t rows_read_for(Sample *sample, int64_t key)
{
    Value value = {.integer = key};
    Predicate equal = {PREDICATE_IN, .type = type_of(TYPE_BIGINT), .values = &value,
                       .value_count = 1};
    OWNED(Batch) rows = scan(sample, (ScanChoices){.predicate = &equal, .buffer_bytes = 1});
    return rows->row_count;
}

TEST(statistics_page_indexes_and_bloom_filters_each_save_work)
{
    SCOPED(Sample) sample = {0};
    sample_set(&sample, SMALL_PAGES, "1000");
    sample_set(&sample, "parquet.bloom.filter.enabled", "true");
    sample_write(&sample, (Vector *[]){multiples(2, 20000)}, 1, 1);
    size_t reads_before = sample.file.read_count;
    assert_int_equal(rows_read_for(&sample, 40000), 0);
    assert_int_equal(sample.file.read_count, reads_before);
    assert_int_equal(rows_read_for(&sample, 30000), 1000);
    size_t false_matches = 0;
    for (int64_t odd = 1; odd < 200; odd += 2)
        false_matches += rows_read_for(&sample, odd) > 0;
    assert_true(false_matches < 10);
}

TEST(pages_before_the_wanted_rows_are_not_read)
{
    SCOPED(Sample) sample = {0};
    uint64_t seed = 7;
    Vector *noise = multiples(1, 48000);
    for (size_t row = 0; row < noise->length; row++)
        noise->i64[row] = (int64_t)testing_random(&seed);
    sample_set(&sample, SMALL_PAGES, "4000");
    sample_write(&sample, (Vector *[]){multiples(1, noise->length), noise}, 2, 1);
    assert_int_equal(rows_read_for(&sample, 47000), 4000);
    assert_true(sample.file.bytes_read < sample.file.bytes.size / 4);
}

TEST(a_small_file_takes_one_read_for_its_footer_and_one_for_its_columns)
{
    SCOPED(Sample) sample = {0};
    sample_write(&sample, (Vector *[]){multiples(1, 50), multiples(3, 50), multiples(7, 50)}, 3, 1);
    OWNED(Batch) rows = scan(&sample, (ScanChoices){0});
    assert_int_equal(sample.file.read_count, 2);

    FileFacts facts;
    ColumnFacts column;
    assert_ok(sample.dataset->describe(sample.dataset, 0, &facts, &failure));
    assert_ok(sample.dataset->describe_column(
        sample.dataset, (FactsRequest){0, 2, 0, WHOLE_FILE, true}, &column, &failure));
    assert_string_equal(facts.layout_stamp, "a stamp");
    assert_int_equal(facts.row_count, 50);
    assert_true(column.range.no_nulls && column.range.has_max && column.range.max.integer == 343);
    assert_int_equal(sample.file.read_count, 2);
}

TEST(a_declared_schema_widens_fills_in_and_refuses)
{
    SCOPED(Sample) sample = {0};
    sample_write(&sample, (Vector *[]){testing_vector(type_of(TYPE_INT), "-7|NULL|300")}, 1, 1);
    Field fields[] = {{"absent", type_of(TYPE_STRING)}, {"C0", type_decimal(22, 2)}};
    assert_ok(sample_open(&sample, type_struct(&sample.arena, fields, 2)));
    OWNED(Batch) rows = scan(&sample, (ScanChoices){0});
    assert_vector(rows->columns[0], "NULL|NULL|NULL");
    assert_vector(rows->columns[1], "-7.00|NULL|300.00");

    OWNED(Batch) refused = NULL;
    fields[1].type = type_of(TYPE_FLOAT);
    assert_ok(sample_open(&sample, type_struct(&sample.arena, fields, 2)));
    assert_error(parquet_scan(sample.dataset, (ScanChoices){0}, &refused, &failure), STATUS_INVALID,
                 "sample.parquet: column `C0`: the file has INT, which cannot be read as FLOAT");
    fields[1].type = type_of(TYPE_TINYINT);
    assert_ok(sample_open(&sample, type_struct(&sample.arena, fields, 2)));
    assert_error(parquet_scan(sample.dataset, (ScanChoices){0}, &refused, &failure), STATUS_CORRUPT,
                 "does not fit the column's type, TINYINT");
}

TEST(footers_that_do_not_fit_the_memory_limit_are_read_again)
{
    SCOPED(Sample) sample = {0};
    sample_write(&sample, (Vector *[]){testing_vector(type_of(TYPE_STRING), "b|a|c")}, 1, 1);
    sample.ctx.settings.memory_limit_bytes = 256;
    assert_ok(sample_open(&sample, NULL));
    ColumnFacts column;
    assert_ok(sample.dataset->describe_column(
        sample.dataset, (FactsRequest){0, 0, 0, WHOLE_FILE, true}, &column, &failure));
    assert_int_equal(sample.file.read_count, 3);
    assert_true(str_equal(column.range.max.text, str_of("c")));
    OWNED(Batch) rows = scan(&sample, (ScanChoices){0});
    assert_vector(rows->columns[0], "b|a|c");
}

TEST(every_failed_allocation_is_an_error)
{
    uint64_t seed = 23;
    for (int round = 0; round < 8; round++) {
        SCOPED(Sample) sample = {0};
        sample_set(&sample, "parquet.bloom.filter.enabled", "true");
        sample_random(&sample, 20, &seed);
        ScanChoices choices = {.predicate = random_predicate(&sample.arena, sample.rows,
                                                             sample.rows->column_count, &seed),
                               .sparse_seed = round};
        for (long nth = 1;; nth++) {
            OWNED(Batch) rows = NULL;
            memory_fail_at(nth);
            Status status = sample_open(&sample, NULL);
            if (status == STATUS_OK)
                status = parquet_scan(sample.dataset, choices, &rows, &failure);
            bool has_failed = memory_fail_at(0) == 0;
            assert_true(status == STATUS_OK || (has_failed && status == STATUS_NO_MEMORY));
            assert_int_equal(sample.file.open_count, 0);
            if (!has_failed)
                break;
        }
    }
}

static size_t count_refused_mutations(Buffer *file, int round_count, uint64_t *seed)
{
    size_t refused = 0;
    for (int round = 0; round < round_count; round++) {
        char *byte = file->data + testing_random(seed) % file->size, before = *byte;
        *byte = (char)(round % 2 ? before ^ 1 << round / 2 % 8 : (char)testing_random(seed));
        if (parquet_fuzz(buffer_str(file)) != STATUS_OK) {
            assert_non_null(strstr(failure.message, "fuzzed.parquet"));
            refused++;
        }
        *byte = before;
    }
    return refused;
}

TEST(mutated_files_are_read_or_refused_by_name)
{
    uint64_t seed = 31;
    size_t refused = 0;
    for (int round = 0; round < 20; round++) {
        SCOPED(Sample) sample = {0};
        sample_set(&sample, "parquet.page.write-checksum.enabled", "false");
        sample_random(&sample, 40, &seed);
        refused += count_refused_mutations(&sample.output.bytes, 100, &seed);
    }
    assert_true(refused > 200);
}

TEST(corpus_files_skip_soundly_and_survive_mutation)
{
    glob_t paths;
    if (glob(PAIL_SOURCE_DIR "/../shared/corpus/parquet/*.parquet", 0, NULL, &paths) != 0) {
        print_message("needs the corpus in ../shared\n");
        skip();
    }
    uint64_t seed = 41;
    for (size_t i = 0; i < paths.gl_pathc; i++) {
        SCOPED(Sample) sample = {.ctx = testing_context()};
        Buffer *bytes = &sample.output.bytes;
        assert_ok(store_read(store_local(), paths.gl_pathv[i], bytes, &failure));
        memory_file_init(&sample.file, paths.gl_pathv[i], buffer_str(bytes));
        assert_ok(sample_open(&sample, NULL));
        bool is_small = bytes->size < 8000;
        ask_questions(sample.dataset, is_small ? 400 : 10, &seed);
        assert_ok(parquet_fuzz(buffer_str(bytes)));
        if (is_small)
            count_refused_mutations(bytes, 40, &seed);
    }
    globfree(&paths);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RUN(the_fastest_unpacker_matches_its_scalar_twin),
        RUN(any_rows_of_any_type_come_back_however_they_are_asked_for),
        RUN(skipping_never_loses_a_row),
        RUN(statistics_page_indexes_and_bloom_filters_each_save_work),
        RUN(pages_before_the_wanted_rows_are_not_read),
        RUN(a_small_file_takes_one_read_for_its_footer_and_one_for_its_columns),
        RUN(a_declared_schema_widens_fills_in_and_refuses),
        RUN(footers_that_do_not_fit_the_memory_limit_are_read_again),
        RUN(every_failed_allocation_is_an_error),
        RUN(mutated_files_are_read_or_refused_by_name),
        RUN(corpus_files_skip_soundly_and_survive_mutation),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
