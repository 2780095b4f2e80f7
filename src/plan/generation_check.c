/* A partition's file usually passes on its footer alone: every time between the source's bounds
 * gives the partition's value. Otherwise its rows are read. */
#include "plan/generation_check.h"

#include "base/timezone.h"
#include "expr/evaluator.h"
#include "plan/file_rows.h"
#include "plan/placement.h"
#include "plan/time_shape.h"
#include "table/checked.h"
#include "vector/compare.h"

/* The hours of a year. */
#define MAX_SAMPLES 9000

typedef struct Checking {
    const Context *ctx;
    const GenerationCheck *request;
    const TableDescription *table;
    IndexList unknown; /* the files to look at */
    uint64_t *broken_rows;
    bool *is_exact; /* for each file: every value is just what it should be */
} Checking;

static size_t field_of(const Checking *checking, Column column)
{
    return (size_t)columns_find(checking->request->columns, column.id);
}

static bool sample_range(Arena *arena, const Generation *generation, const ColumnRange *range,
                         ValueList *out)
{
    if (!range->no_nulls || range->all_nulls)
        LIST_PUSH(arena, out, VALUE_NULL);
    TimeSpan span = {(int64_t)range->min.integer, (int64_t)range->max.integer};
    return range->all_nulls || (range->has_min && range->has_max && span.first <= span.last &&
                                generation_sample(arena, generation, span, MAX_SAMPLES, out));
}

static Status bounds_prove(const Checking *checking, const Generation *generation,
                           const TableFile *file, bool *out, Error *err)
{
    const Value *stored = file_partition_value(checking->table, file, generation->field);
    *out = false;
    if (!stored || generation->sources.count != 1)
        return STATUS_OK;
    Column source = generation->sources.items[0];
    size_t field = field_of(checking, source);
    if (!type_is_datetime(source.type) || file_partition_value(checking->table, file, field))
        return STATUS_OK;
    Dataset *dataset = checking->request->files->dataset;
    SCOPED(Arena) arena = {0};
    ColumnFacts facts = {0};
    if (file->logged)
        facts.range =
            table_file_range(&arena, checking->request->table, file, &(IndexList){&field, 1});
    else
        TRY(dataset->describe_column(dataset, (FactsRequest){file->index, field, 0, WHOLE_FILE},
                                     &facts, err));
    ValueList samples = {0}, values;
    if (!sample_range(&arena, generation, &facts.range, &samples))
        return STATUS_OK;
    Status status = generation_evaluate(&arena, generation, &samples, &values, err);
    *out = status == STATUS_OK && values.count == 1 &&
           value_compare(generation->value->type, values.items[0], *stored) == 0;
    return status == STATUS_DATA ? STATUS_OK : status;
}

typedef struct Tally {
    uint64_t differing;
    uint64_t made_null; /* of those, the empty texts that are stored as NULL */
} Tally;

static void tally_rows(const Vector *stored, const Vector *expected, const uint32_t *every_row,
                       uint8_t *same, Tally *tally)
{
    size_t count = stored->length;
    memset(same, 1, count);
    vector_match(stored, every_row, expected, every_row, count, same);
    if (!memchr(same, 0, count))
        return;
    for (size_t row = 0; row < count; row++) {
        tally->differing += !same[row];
        tally->made_null += !same[row] && stored->type->storage == STORAGE_BYTES &&
                            !vector_is_valid(stored, row) && !vector_text(expected, row).size;
    }
}

/* The first column of each batch is the generated one. */
static Status tally_file(const Checking *checking, FileRows *source, Evaluator *evaluator,
                         Tally *tally, Error *err)
{
    SCRATCH uint32_t *every_row = NULL;
    SCRATCH uint8_t *same = NULL;
    TRY(RESERVE(every_row, BATCH_ROWS, err));
    TRY(RESERVE(same, BATCH_ROWS, err));
    for (uint32_t row = 0; row < BATCH_ROWS; row++)
        every_row[row] = row;
    while (checking->request->counts_rows || !tally->differing) {
        OWNED(Batch) rows = NULL;
        OWNED(Vector) expected = NULL;
        TRY(context_check(checking->ctx, err));
        TRY(file_rows_next(source, &rows, err));
        if (!rows)
            break;
        Status status = evaluator_run(evaluator, rows, &expected, err);
        if (status == STATUS_DATA) {
            /* The expression fails for some row, so no stored value can be right. */
            tally->differing++;
            return STATUS_OK;
        }
        TRY(status);
        tally_rows(rows->columns[0], expected, every_row, same, tally);
    }
    return STATUS_OK;
}

static Status compare_rows(const Checking *checking, const Generation *generation,
                           const TableFile *file, Tally *tally, Error *err)
{
    SCOPED(Arena) arena = {0};
    IndexList fields = {0};
    LIST_PUSH(&arena, &fields, generation->field);
    for (size_t i = 0; i < generation->sources.count; i++)
        LIST_PUSH(&arena, &fields, field_of(checking, generation->sources.items[i]));
    ColumnList columns = columns_pick(&arena, checking->request->columns, &fields);
    SCOPED(FileRows) source = {0};
    OWNED(Evaluator) evaluator = NULL;
    TRY(file_rows_init(&source, checking->table, checking->request->files->dataset, file, fields,
                       err));
    TRY(evaluator_open(generation->ctx, generation->value, &columns, 0, &evaluator, err));
    return tally_file(checking, &source, evaluator, tally, err);
}

static Status examine_file(void *state, size_t task, size_t worker, Error *err)
{
    (void)worker;
    Checking *checking = state;
    const GenerationList *generations = checking->request->generations;
    size_t index = checking->unknown.items[task];
    const TableFile *file = &checking->request->files->files[index];
    bool is_exact = true;
    for (size_t i = 0; i < generations->count; i++) {
        const Generation *generation = &generations->items[i];
        bool is_proved;
        Tally tally = {0};
        TRY(bounds_prove(checking, generation, file, &is_proved, err));
        /* A Delta table has nowhere to remember a check, so each query would repeat it. */
        if (!is_proved && file->logged && !checking->request->counts_rows)
            tally.differing = 1;
        else if (!is_proved)
            TRY(compare_rows(checking, generation, file, &tally, err));
        bool forgives = checking->request->counts_rows &&
                        file_partition_value(checking->table, file, generation->field);
        checking->broken_rows[index * generations->count + i] =
            tally.differing - (forgives ? tally.made_null : 0);
        is_exact &= !tally.differing;
    }
    checking->is_exact[index] = is_exact;
    return STATUS_OK;
}

/* The file's path has its partition values, which the zone helps to read. */
static void print_claim(Buffer *out, const GenerationCheck *request)
{
    const Type *schema = request->table->description.schema;
    buffer_append_text(out, "generated;");
    type_print_simple(out, schema);
    for (size_t i = 0; i < request->generations->count; i++) {
        const Generation *generation = &request->generations->items[i];
        buffer_printf(out, ";%zu in %s as %s", generation->field,
                      timezone_name(generation->ctx->zone), generation->text);
    }
}

Status generation_check(const Context *ctx, Arena *arena, const GenerationCheck *request,
                        const uint64_t **out, Error *err)
{
    const FileSet *files = request->files;
    Checking checking = {ctx, request, &request->table->description,
                         .broken_rows = ARENA_ARRAY(
                             arena, uint64_t, files->file_count * request->generations->count),
                         .is_exact = ARENA_ARRAY(arena, bool, files->file_count)};
    SCOPED(Buffer) text = {0};
    print_claim(&text, request);
    const char *claim = buffer_text(&text);
    TRY(buffer_check(&text, err));
    for (size_t i = 0; i < files->file_count; i++) {
        bool known;
        TRY(checked_find(request->table, claim, &files->files[i], &known, err));
        if (!known)
            LIST_PUSH(arena, &checking.unknown, i);
    }
    TRY(for_each_file(ctx, files, checking.unknown.count, examine_file, &checking, err));

    LIST(const TableFile *) sound = {0};
    for (size_t i = 0; i < files->file_count; i++)
        if (checking.is_exact[i])
            LIST_PUSH(arena, &sound, &files->files[i]);
    checked_remember(request->table, claim, sound.items, sound.count);
    *out = checking.broken_rows;
    return STATUS_OK;
}
