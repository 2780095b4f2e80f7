#include "support/parquet_reading.h"

#include <stdlib.h>

#include "format/parquet/parquet.h"
#include "support/testing.h"
#include "vector/builder.h"
#include "vector/compare.h"

#define MAX_SCAN_ROWS 50000
#define FUZZ_MEMORY_BYTES (4 * MIB)

static MemoryFile *file_of(InputFile *input)
{
    return (MemoryFile *)((char *)input - offsetof(MemoryFile, input));
}

static Status read_memory(InputFile *input, uint64_t offset, size_t size, void *out, Error *err)
{
    (void)err;
    MemoryFile *file = file_of(input);
    if (offset > file->bytes.size || size > file->bytes.size - offset)
        abort();
    memcpy(out, file->bytes.data + offset, size);
    file->read_count++;
    file->bytes_read += size;
    return STATUS_OK;
}

static void close_memory(InputFile *input)
{
    file_of(input)->open_count--;
}

static Status open_memory(Store *store, const FileInfo *info, InputFile **out, Error *err)
{
    (void)info;
    (void)err;
    MemoryFile *file = (MemoryFile *)store;
    file->open_count++;
    *out = &file->input;
    return STATUS_OK;
}

void memory_file_init(MemoryFile *file, const char *path, Str bytes)
{
    *file = (MemoryFile){.store = {.open = open_memory},
                         .input = {read_memory, close_memory},
                         .info = {&file->store, path, bytes.size},
                         .bytes = bytes};
}

static size_t choose_rows(size_t row_count, uint64_t *seed, uint32_t *rows)
{
    static const uint64_t odds[] = {1, 2, 7, 200, 100000};
    uint64_t one_in = *seed ? odds[testing_random(seed) % COUNT_OF(odds)] : 1;
    size_t count = 0;
    for (uint32_t row = 0; row < row_count; row++)
        if (one_in == 1 || testing_random(seed) % one_in == 0)
            rows[count++] = row;
    return count;
}

static Status scan_window(FileReader *reader, size_t row_count, uint64_t *seed,
                          VectorBuilder *builders, size_t column_count, Error *err)
{
    uint32_t rows[BATCH_ROWS];
    size_t count = choose_rows(row_count, seed, rows);
    for (size_t column = 0; column < column_count && count; column++) {
        OWNED(Vector) vector = NULL;
        TRY(reader->column(reader, column, *seed ? rows : NULL, count, &vector, err));
        if (vector->length != count || !type_equal(vector->type, builders[column].type))
            abort();
        TRY(builder_append(&builders[column], vector, 0, count, err));
    }
    for (size_t i = 0; i < count; i++)
        TRY(builder_append_value(&builders[column_count],
                                 (Value){.integer = reader->first_row + rows[i]}, err));
    return STATUS_OK;
}

static void release_builder(void *builder)
{
    builder_release(builder);
}

Status parquet_scan(Dataset *dataset, ScanChoices choices, Batch **out, Error *err)
{
    SCOPED(Arena) arena = {0};
    size_t column_count = dataset->schema->field_count;
    size_t *columns = ARENA_ARRAY(&arena, size_t, column_count + 1);
    VectorBuilder *builders = ARENA_ARRAY(&arena, VectorBuilder, column_count + 1);
    for (size_t i = 0; i <= column_count; i++) {
        columns[i] = i;
        builders[i] =
            builder_of(i < column_count ? dataset->schema->fields[i].type : type_of(TYPE_BIGINT));
        arena_defer(&arena, release_builder, &builders[i]);
    }
    ReadRequest request = {.piece_count = SIZE_MAX,
                           .columns = columns,
                           .column_count = column_count,
                           .predicate = choices.predicate,
                           .buffer_bytes = choices.buffer_bytes,
                           .release_descriptor = choices.sparse_seed != 0};
    OWNED(FileReader) reader = NULL;
    TRY(dataset->read(dataset, &request, &reader, err));
    for (;;) {
        size_t row_count;
        TRY(reader->advance(reader, &row_count, err));
        if (row_count == 0 || reader->first_row >= MAX_SCAN_ROWS)
            break;
        TRY(scan_window(reader, row_count, &choices.sparse_seed, builders, column_count, err));
    }
    OWNED(Batch) batch = NULL;
    TRY(batch_new(column_count + 1, builder_length(&builders[column_count]), &batch, err));
    for (size_t i = 0; i <= column_count; i++)
        TRY(builder_finish(&builders[i], &batch->columns[i], err));
    *out = TAKE(batch);
    return STATUS_OK;
}

void parquet_expect_subset(const Batch *part, const Batch *whole)
{
    const Vector *numbers = part->columns[part->column_count - 1];
    for (size_t row = 0; row < part->row_count; row++) {
        size_t number = (size_t)numbers->i64[row];
        if (number >= MAX_SCAN_ROWS)
            break;
        if (number >= whole->row_count || keys_compare(part->columns, row, whole->columns, number,
                                                       NULL, whole->column_count) != 0)
            abort();
    }
}

/* The statistics of a damaged file may lie, so the rows that come back only have to be its own. */
static void scan_with_predicates(Dataset *dataset, const Batch *whole)
{
    for (size_t column = 0; column < MIN(dataset->schema->field_count, 3); column++) {
        const Vector *vector = whole->columns[column];
        ColumnFacts facts;
        if (dataset->describe_column(dataset, (FactsRequest){0, column, 0, WHOLE_FILE, true},
                                     &facts, &failure) != STATUS_OK ||
            type_is_nested(vector->type) || !vector->length || !vector_is_valid(vector, 0))
            continue;
        Value value = vector_value(vector, 0);
        Predicate predicate = {PREDICATE_IN, .column = column, .type = vector->type,
                               .values = &value, .value_count = 1};
        OWNED(Batch) part = NULL;
        ScanChoices choices = {
            .predicate = &predicate, .buffer_bytes = 1, .sparse_seed = column + 1};
        if (parquet_scan(dataset, choices, &part, &failure) == STATUS_OK)
            parquet_expect_subset(part, whole);
    }
}

Status parquet_fuzz(Str bytes)
{
    Context ctx = testing_context();
    ctx.settings.threads = 1;
    ctx.settings.memory_limit_bytes = FUZZ_MEMORY_BYTES;
    ctx.settings.truncate_nanos = true;
    MemoryFile file;
    memory_file_init(&file, "fuzzed.parquet", bytes);
    SCOPED(Arena) arena = {0};
    Dataset *dataset;
    OWNED(Batch) whole = NULL;
    TRY(parquet_open_dataset(&ctx, &arena, &(DatasetRequest){&file.info, 1}, &dataset, &failure));
    TRY(parquet_scan(dataset, (ScanChoices){0}, &whole, &failure));
    OWNED(Batch) part = NULL;
    ctx.settings.batch_rows = 301;
    if (parquet_scan(dataset, (ScanChoices){.sparse_seed = bytes.size}, &part, &failure) ==
        STATUS_OK)
        parquet_expect_subset(part, whole);
    scan_with_predicates(dataset, whole);
    return STATUS_OK;
}
