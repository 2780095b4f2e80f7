/* The pass is an ordinary scan, whose tasks count NULLs and distinct values and feed one sample.
 * Whatever else advice needs, such as how selective a filter is, comes from that sample. */
#include "advice/profile.h"

#include "advice/sample.h"
#include "exec/execution.h"
#include "expr/masks.h"
#include "sql/logical_build.h"

#define MAX_SAMPLE_BYTES (32 * MIB)
#define TASK_SHIFT 40
#define MIN_COMMONEST_SHARE 0.01
#define MAX_VALUE_BYTES 40

typedef struct Pass {
    Profile *profile;
    Sampler *sampler;
} Pass;

Query *profile_query(Command *command, Table *table)
{
    return query_of_table(&(ExprMaker){&command->arena, &command->ctx}, table, NULL);
}

static FALLIBLE add_rows(const Pass *pass, const Batch *batch, uint64_t position, Error *err)
{
    Profile *profile = pass->profile;
    __atomic_fetch_add(&profile->row_count, batch->row_count, __ATOMIC_RELAXED);
    for (size_t column = 0; column < batch->column_count; column++) {
        Vector *values = batch->columns[column];
        ColumnProfile *facts = &profile->facts[column];
        if (values->valid)
            __atomic_fetch_add(&facts->null_count,
                               values->length - mask_count(values->valid, values->length),
                               __ATOMIC_RELAXED);
        distinct_add(&facts->values, values);
    }
    return sampler_add(pass->sampler, batch, position, err);
}

static Status read_task(void *state, const Task *task, Stream *rows, Error *err)
{
    for (uint64_t position = (uint64_t)task->number << TASK_SHIFT;;) {
        OWNED(Batch) batch = NULL;
        TRY(stream_next(rows, &batch, err));
        if (!batch)
            return STATUS_OK;
        TRY(add_rows(state, batch, position, err));
        position += batch->row_count;
    }
}

static FALLIBLE read_table(Command *command, Table *table, size_t sample_bytes, Profile *profile,
                           Error *err)
{
    SCOPED(Sampler) sampler = {0};
    OWNED(Execution) execution = NULL;
    Query *query = profile_query(command, table);
    columns_append(&command->arena, &profile->columns, &query->root->output);
    TRY(sampler_init(&sampler, profile->schema, sample_bytes, err));
    TRY(execution_open(query, NULL, &execution, err));
    TRY(node_prepare(execution->root, err));
    TRY(stage_run(execution->root, read_task, &(Pass){profile, &sampler}, err));
    return sampler_finish(&sampler, &profile->sample, err);
}

static FALLIBLE find_commonest(Command *command, const Profile *profile, size_t column, Error *err)
{
    Vector *values = profile->sample->columns[column];
    if (!values->length || type_is_nested(values->type))
        return STATUS_OK;
    SCOPED(Tally) tally = {0};
    TRY(tally_init(&tally, &values, 1, err));
    size_t row = tally.first_rows[tally.commonest], count = tally.row_counts[tally.commonest];
    if (count < 2 || (double)count < MIN_COMMONEST_SHARE * (double)values->length)
        return STATUS_OK;

    SCOPED(Buffer) text = {0};
    if (vector_is_valid(values, row))
        vector_print(&text, values, row, command->ctx.zone);
    else
        buffer_append_text(&text, "NULL");
    Str whole = buffer_str(&text);
    size_t size = str_head(whole, MAX_VALUE_BYTES).size;
    const char *quote =
        vector_is_valid(values, row) && values->type->storage == STORAGE_BYTES ? "'" : "";
    profile->facts[column].commonest =
        arena_printf(&command->arena, "%s%.*s%s%s", quote, (int)size, whole.data,
                     size < whole.size ? "..." : "", quote);
    profile->facts[column].commonest_share = (double)count / (double)values->length;
    return buffer_check(&text, err);
}

typedef struct CountedOutput {
    OutputFile base;
    uint64_t size_bytes;
} CountedOutput;

static Status count_bytes(OutputFile *file, const void *bytes, size_t size, Error *err)
{
    (void)bytes, (void)err;
    ((CountedOutput *)file)->size_bytes += size;
    return STATUS_OK;
}

static void free_encoded(void *rows)
{
    ((EncodedRows *)rows)->free(rows);
}

static void close_writer(void *writer)
{
    ((FileWriter *)writer)->close(writer);
}

Status measure_as_parquet(const Context *ctx, const Type *schema, const Batch *rows,
                          const IndexList *sorted_by, EncodedSize *out, Error *err)
{
    CountedOutput file = {{count_bytes}};
    WriteRequest request = {schema, &(Options){0}, *sorted_by};
    SCOPED(Arena) arena = {0};
    const FileFormat *parquet;
    const FileEncoder *encoder;
    EncodedRows *encoded;
    FileWriter *writer;
    TRY(format_find("parquet", &parquet, err));
    TRY(parquet->open_encoder(ctx, &arena, &request, &encoder, err));
    TRY(encoder->encode(encoder, rows, &encoded, err));
    arena_defer(&arena, free_encoded, encoded);
    TRY(encoder->open(encoder, &file.base, NULL, &writer, err));
    arena_defer(&arena, close_writer, writer);
    TRY(writer->append(writer, encoded, err));
    TRY(writer->finish(writer, err));
    *out = (EncodedSize){encoded->size_bytes, file.size_bytes};
    return STATUS_OK;
}

static FALLIBLE estimate_column_size(Command *command, Profile *profile, size_t column, Error *err)
{
    const Batch *sample = profile->sample;
    const Field *field = &profile->schema->fields[column];
    if (!sample->row_count || field->type->kind == TYPE_VOID)
        return STATUS_OK;
    OWNED(Batch) alone = NULL;
    EncodedSize size;
    TRY(batch_select(sample, &column, 1, &alone, err));
    TRY(measure_as_parquet(&command->ctx, type_struct(&command->arena, field, 1), alone,
                           &(IndexList){0}, &size, err));
    profile->facts[column].size_bytes =
        (uint64_t)((double)size.row_bytes / (double)sample->row_count * (double)profile->row_count);
    profile->parquet_bytes += profile->facts[column].size_bytes;
    return STATUS_OK;
}

/* Partition columns take no room. Of many files, even steps through them stand for the rest. */
static FALLIBLE read_column_sizes(const Table *table, const FileSet *files, Profile *profile,
                                  Error *err)
{
    size_t data_count = description_data_count(&table->description);
    uint64_t seen_bytes = 0;
    for (size_t index = 0; index < files->file_count; index += 1 + files->file_count / 64) {
        seen_bytes += files->files[index].info.size_bytes;
        for (size_t column = 0; column < data_count; column++) {
            ColumnFacts facts;
            FactsRequest request = {files->files[index].index, column, 0, WHOLE_FILE};
            TRY(files->dataset->describe_column(files->dataset, request, &facts, err));
            profile->facts[column].size_bytes += facts.size_bytes;
        }
    }
    for (ColumnProfile *facts = profile->facts; facts < profile->facts + data_count; facts++)
        facts->size_bytes =
            (uint64_t)((UInt128)facts->size_bytes * profile->stored_bytes / MAX(seen_bytes, 1));
    profile->parquet_bytes = profile->stored_bytes;
    return STATUS_OK;
}

static void release_profile(void *resource)
{
    Profile *profile = resource;
    for (size_t column = 0; column < profile->schema->field_count; column++)
        distinct_release(&profile->facts[column].values);
    batch_free(profile->sample);
}

Status profile_table(Command *command, Table *table, size_t budget_bytes, Profile *out, Error *err)
{
    const Type *schema = table->description.schema;
    size_t width = schema->field_count;
    *out = (Profile){schema, .facts = ARENA_ARRAY(&command->arena, ColumnProfile, width)};
    arena_defer(&command->arena, release_profile, out);
    FileSet files;
    TRY(table_files(table, NULL, &files, err));
    TRY(table_stored_bytes(table, &out->stored_bytes, err));
    out->file_count = files.file_count;
    for (size_t column = 0; column < width; column++)
        TRY(distinct_init(&out->facts[column].values, budget_bytes / 2 / width, err));
    TRY(read_table(command, table, MIN(budget_bytes / 2, MAX_SAMPLE_BYTES), out, err));

    for (size_t column = 0; column < width; column++) {
        ColumnProfile *facts = &out->facts[column];
        facts->distinct_count =
            MIN(distinct_count(&facts->values), out->row_count - facts->null_count);
        TRY(context_check(&command->ctx, err));
        TRY(find_commonest(command, out, column, err));
        if (is_stored_as_text(table))
            TRY(estimate_column_size(command, out, column, err));
    }
    return is_stored_as_text(table) ? STATUS_OK : read_column_sizes(table, &files, out, err);
}
