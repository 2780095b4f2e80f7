/* What the advised SQL would write. One query counts the rows of every directory and bucket, with
 * the real hash. Another fetches a few row groups of the files-to-be, which are sorted and encoded
 * as the writer would.
 *
 * The sample cannot stand in for those: an account's ten rows lie side by side in its bucket and
 * take a fraction of the room that ten rows of ten accounts do. */
#include <math.h>

#include "advice/sample.h"
#include "advice/study.h"
#include "exec/execute.h"
#include "exec/file_series.h"
#include "layout/partition.h"
#include "sql/logical_build.h"
#include "vector/sort.h"

#define MIN_TRIALS 3
#define MAX_TRIALS 12
#define MAX_TRIAL_ROWS (PIECE_ROWS / 2)
#define MAX_TRIAL_BYTES (32 * MIB)

/* One row group: the rows of a cell, which is a directory's bucket, in a range of the sort key. */
typedef struct Trial {
    Evaluator *selector;
    BatchBuilder rows;
} Trial;

typedef struct Forecaster {
    const Advisor *advisor;
    Study *study;
    ExprMaker maker;
    Arena arena;
    double row_bytes, footer_bytes;
    size_t trial_rows; /* at most, in each */
    LIST(Trial *) trials;
} Forecaster;

static void forecaster_release(Forecaster *forecaster)
{
    arena_release(&forecaster->arena);
}
DEFINE_SCOPED(Forecaster, forecaster_release)

uint64_t max_file_rows(const Study *study)
{
    double rows = (double)study->choice.max_file_bytes / study->size_bytes * study->row_count;
    if (!study->choice.max_file_bytes)
        return 0;
    double unit = pow(10, fmax(0, floor(log10(rows)) - 1));
    return (uint64_t)fmax(1, round(rows / unit) * unit);
}

/* The partition keys, and then the bucket. */
static FALLIBLE make_cell_keys(const Forecaster *forecaster, const ColumnList *columns,
                               ExprList *out, Error *err)
{
    const Choice *choice = &forecaster->study->choice;
    const ExprMaker *maker = &forecaster->maker;
    const Expr *key;
    for (size_t index = 0; index < choice->partition_count; index++) {
        TRY(partition_key_expr(forecaster->advisor, columns, &choice->partition_by[index], &key,
                               err));
        LIST_PUSH(maker->arena, out, key);
    }
    if (!choice->bucket_count)
        return STATUS_OK;
    ExprList hashed = {0};
    for (size_t index = 0; index < choice->bucket_by.count; index++)
        LIST_PUSH(maker->arena, &hashed,
                  expr_column(maker->arena, columns->items[choice->bucket_by.items[index]]));
    TRY(expr_call(maker, "hash", hashed.items, hashed.count, &key, err));
    TRY(MAKE_CALL(maker, "pmod", &key, err, key,
                  expr_integer(maker->arena, TYPE_INT, choice->bucket_count)));
    LIST_PUSH(maker->arena, out, key);
    return STATUS_OK;
}

/* Rows of the cell keys and a count, in the order of the directories. */
static FALLIBLE open_census(const Forecaster *forecaster, Stream **out, Error *err)
{
    Query *query = profile_query(forecaster->advisor->command, forecaster->study->target->table);
    ExprList keys = {0};
    AggregateCall count;
    TRY(make_cell_keys(forecaster, &query->root->output, &keys, err));
    TRY(aggregate_bind(&forecaster->maker, "count", NULL, 0, &count, err));
    Logical *cells = logical_new(query, LOGICAL_AGGREGATE, query->root);
    Logical *sort = logical_new(query, LOGICAL_SORT, cells);
    for (size_t index = 0; index < keys.count; index++)
        LIST_PUSH(query->maker.arena, &sort->sort_keys,
                  (SortKey){aggregate_add_key(query, cells, NULL, keys.items[index])});
    aggregate_add_call(query, cells, count);
    logical_refresh_output(query, sort);
    query->root = sort;
    return execute_query(query, out, err);
}

static FALLIBLE add_directory(const Forecaster *forecaster, const Batch *cells, size_t row,
                              Buffer *path, Error *err)
{
    const Choice *choice = &forecaster->study->choice;
    Forecast *forecast = &forecaster->study->forecast;
    Arena *arena = forecaster->maker.arena;
    Field fields[MAX_PARTITION_KEYS];
    Value values[MAX_PARTITION_KEYS];
    for (size_t key = 0; key < choice->partition_count; key++) {
        fields[key] = (Field){choice->partition_by[key].name, cells->columns[key]->type};
        values[key] = vector_value(cells->columns[key], row);
    }
    path->size = 0;
    TRY(partition_path(path, fields, values, choice->partition_count, forecaster->maker.ctx->zone,
                       err));
    TRY(buffer_check(path, err));
    Str name = {path->data, path->size - 1};
    size_t count = forecast->directories.count;
    if (!count || !str_equal(name, str_of(forecast->directories.items[count - 1]))) {
        LIST_PUSH(arena, &forecast->directories, arena_text(arena, name));
        LIST_PUSH(arena, &forecast->directory_rows, 0);
    }
    return STATUS_OK;
}

static uint64_t files_for(const Study *study, uint64_t row_count)
{
    uint64_t most = max_file_rows(study);
    return most ? CEIL_DIV(row_count, most) : 1;
}

static FALLIBLE count_cells(const Forecaster *forecaster, Error *err)
{
    const Choice *choice = &forecaster->study->choice;
    Forecast *forecast = &forecaster->study->forecast;
    forecast->bucket_rows = ARENA_ARRAY(forecaster->maker.arena, uint64_t, choice->bucket_count);
    OWNED(Stream) census = NULL;
    SCOPED(Buffer) path = {0};
    TRY(open_census(forecaster, &census, err));
    for (;;) {
        OWNED(Batch) cells = NULL;
        TRY(stream_next(census, &cells, err));
        if (!cells)
            return STATUS_OK;
        for (size_t row = 0; row < cells->row_count; row++) {
            uint64_t row_count = (uint64_t)cells->columns[cells->column_count - 1]->i64[row];
            forecast->file_count += files_for(forecaster->study, row_count);
            if (choice->bucket_count)
                forecast->bucket_rows[cells->columns[choice->partition_count]->i32[row]] +=
                    row_count;
            if (!choice->partition_count)
                continue;
            TRY(add_directory(forecaster, cells, row, &path, err));
            forecast->directory_rows.items[forecast->directories.count - 1] += row_count;
        }
    }
}

static const IndexList *order_of(const Choice *choice)
{
    return choice->cluster_by.count ? &choice->cluster_by : &choice->sort_by;
}

/* Adds `key` OP its value in a row of `values` to `*condition`. */
static FALLIBLE add_comparison(const ExprMaker *maker, const Expr *key, Op op, const Vector *values,
                               size_t row, const Expr **condition, Error *err)
{
    Value value = value_copy(maker->arena, key->type, vector_value(values, row));
    const Expr *test;
    if (value.is_null && op != OP_NULL_SAFE_EQUAL)
        return STATUS_OK;
    TRY(MAKE_OP(maker, op, &test, err, key, expr_literal(maker->arena, key->type, value)));
    *condition = expr_and(maker->arena, *condition, test);
    return STATUS_OK;
}

/* The sample's cell keys and first sort key, in the order that the table would have them. */
static FALLIBLE arrange_sample(const Forecaster *forecaster, const ColumnList *columns,
                               const ExprList *keys, Batch **out, Error *err)
{
    const Batch *sample = forecaster->study->profile.sample;
    OWNED(Batch) values = NULL;
    SCRATCH uint32_t *order = NULL;
    TRY(batch_new(keys->count, sample->row_count, &values, err));
    for (size_t index = 0; index < keys->count; index++) {
        OWNED(Evaluator) evaluator = NULL;
        TRY(evaluator_open(forecaster->maker.ctx, keys->items[index], columns, 0, &evaluator, err));
        TRY(evaluator_run(evaluator, sample, &values->columns[index], err));
    }
    TRY(RESERVE(order, sample->row_count, err));
    TRY(sort_rows(values->columns, NULL, keys->count, sample->row_count, order, err));
    return batch_gather(values, order, sample->row_count, out, err);
}

/* The rows of the cell that `row` of the arranged sample is in, and if it is large, only those
 * about that row. */
static FALLIBLE make_condition(const Forecaster *forecaster, const ExprList *keys,
                               const Batch *arranged, size_t row, const Expr **out, Error *err)
{
    const Study *study = forecaster->study;
    const ExprMaker *maker = &forecaster->maker;
    size_t cell_keys = study->choice.partition_count + (study->choice.bucket_count != 0);
    *out = NULL;
    for (size_t key = 0; key < cell_keys; key++)
        TRY(add_comparison(maker, keys->items[key], OP_NULL_SAFE_EQUAL, arranged->columns[key], row,
                           out, err));
    size_t reach = 1 + forecaster->trial_rows * arranged->row_count / study->profile.row_count / 2;
    size_t ends[] = {row - MIN(reach, row), MIN(row + reach, arranged->row_count - 1)};
    for (size_t end = 0; cell_keys < keys->count && end < 2; end++)
        if (keys_compare(arranged->columns, row, arranged->columns, ends[end], NULL, cell_keys) ==
                0 &&
            reach < arranged->row_count / 2)
            TRY(add_comparison(maker, keys->items[cell_keys],
                               end ? OP_LESS_EQUAL : OP_GREATER_EQUAL, arranged->columns[cell_keys],
                               ends[end], out, err));
    if (!*out)
        *out = expr_boolean(maker->arena, true);
    return STATUS_OK;
}

static void release_trial(void *resource)
{
    Trial *trial = resource;
    evaluator_close(trial->selector);
    batch_builder_release(&trial->rows);
}

static FALLIBLE add_trial(Forecaster *forecaster, const ColumnList *columns, const Expr *condition,
                          Error *err)
{
    Trial *trial = ARENA_NEW(&forecaster->arena, Trial, 0);
    arena_defer(&forecaster->arena, release_trial, trial);
    LIST_PUSH(&forecaster->arena, &forecaster->trials, trial);
    RowShape shape = row_shape(&forecaster->arena, columns, NULL, NULL);
    TRY(flat_builder_init(&trial->rows, shape.types, shape.column_count, err));
    return evaluator_open(forecaster->maker.ctx, condition, columns, 0, &trial->selector, err);
}

/* Spaces the trials evenly through the rows, and narrows `query` to theirs. */
static FALLIBLE plan_trials(Forecaster *forecaster, Query *query, Error *err)
{
    const Study *study = forecaster->study;
    const Profile *profile = &study->profile;
    const ColumnList *columns = &query->root->output;
    const IndexList *order = order_of(&study->choice);
    Arena *arena = forecaster->maker.arena;
    size_t limit_bytes = (size_t)forecaster->maker.ctx->settings.memory_limit_bytes;
    size_t row_bytes = 1 + batch_size_bytes(profile->sample) / profile->sample->row_count;
    size_t room = MIN(MAX_TRIAL_ROWS, 1 + MIN(limit_bytes / 32, MAX_TRIAL_BYTES) / row_bytes);
    size_t cell_rows = CEIL_DIV(profile->row_count, study->forecast.file_count);
    size_t count = MAX(MIN_TRIALS, MIN(room / cell_rows, MAX_TRIALS));
    forecaster->trial_rows = room;

    ExprList keys = {0}, conditions = {0};
    OWNED(Batch) arranged = NULL;
    TRY(make_cell_keys(forecaster, columns, &keys, err));
    if (order->count)
        LIST_PUSH(arena, &keys, expr_column(arena, columns->items[order->items[0]]));
    if (!keys.count)
        return add_trial(forecaster, columns, expr_boolean(arena, true), err);
    TRY(arrange_sample(forecaster, columns, &keys, &arranged, err));
    for (size_t index = 0; index < count; index++) {
        const Expr *condition;
        size_t row = (2 * index + 1) * arranged->row_count / (2 * count);
        TRY(make_condition(forecaster, &keys, arranged, row, &condition, err));
        if (exprs_find(&conditions, condition) >= 0)
            continue;
        LIST_PUSH(arena, &conditions, condition);
        TRY(add_trial(forecaster, columns, condition, err));
    }
    const Expr *any;
    TRY(expr_disjunction(&forecaster->maker, &conditions, &any, err));
    query->root = logical_filter(query, query->root, any);
    return STATUS_OK;
}

static FALLIBLE feed_trial(const Forecaster *forecaster, Trial *trial, const Batch *batch,
                           Error *err)
{
    uint32_t rows[BATCH_ROWS + 1];
    size_t count;
    OWNED(Batch) own = NULL;
    TRY(evaluator_select(trial->selector, batch, rows, &count, err));
    count = MIN(count, forecaster->trial_rows - trial->rows.row_count);
    TRY(batch_gather(batch, rows, count, &own, err));
    return batch_builder_append(&trial->rows, own, 0, count, err);
}

static FALLIBLE fetch_trials(Forecaster *forecaster, Error *err)
{
    Query *query = profile_query(forecaster->advisor->command, forecaster->study->target->table);
    OWNED(Stream) rows = NULL;
    TRY(plan_trials(forecaster, query, err));
    TRY(execute_query(query, &rows, err));
    for (bool has_room = true; has_room;) {
        OWNED(Batch) batch = NULL;
        TRY(stream_next(rows, &batch, err));
        has_room = false;
        for (size_t index = 0; batch && index < forecaster->trials.count; index++) {
            Trial *trial = forecaster->trials.items[index];
            TRY(feed_trial(forecaster, trial, batch, err));
            has_room |= trial->rows.row_count < forecaster->trial_rows;
        }
    }
    return STATUS_OK;
}

static FALLIBLE sort_trial(const Study *study, Trial *trial, Batch **out, Error *err)
{
    const IndexList *order = order_of(&study->choice);
    OWNED(Batch) rows = NULL;
    OWNED(Batch) keys = NULL;
    SCRATCH uint32_t *sequence = NULL;
    TRY(batch_builder_finish(&trial->rows, &rows, err));
    if (!order->count) {
        *out = TAKE(rows);
        return STATUS_OK;
    }
    TRY(batch_select(rows, order->items, order->count, &keys, err));
    TRY(RESERVE(sequence, rows->row_count + 1, err));
    TRY(sort_rows(keys->columns, NULL, order->count, rows->row_count, sequence, err));
    return batch_gather(rows, sequence, rows->row_count, out, err);
}

static bool is_in_files(const Study *study, size_t column)
{
    const Field *field = study_field(study, column);
    for (size_t key = 0; key < study->choice.partition_count; key++)
        if (study->choice.partition_by[key].name == field->name)
            return false;
    return field->type->kind != TYPE_VOID;
}

static FALLIBLE measure_trial(Forecaster *forecaster, Trial *trial, Error *err)
{
    const Study *study = forecaster->study;
    Arena *arena = &forecaster->arena;
    FieldList fields = {0};
    IndexList stored = {0}, sorted_by = {0};
    for (size_t column = 0; column < study_width(study); column++) {
        if (is_in_files(study, column)) {
            LIST_PUSH(arena, &fields, *study_field(study, column));
            LIST_PUSH(arena, &stored, column);
        }
    }
    for (size_t key = 0; key < study->choice.sort_by.count; key++)
        LIST_PUSH(arena, &sorted_by, (size_t)index_find(&stored, study->choice.sort_by.items[key]));

    OWNED(Batch) sorted = NULL;
    OWNED(Batch) rows = NULL;
    EncodedSize size;
    TRY(sort_trial(study, trial, &sorted, err));
    if (!sorted->row_count || !stored.count)
        return STATUS_OK;
    TRY(batch_select(sorted, stored.items, stored.count, &rows, err));
    TRY(measure_as_parquet(forecaster->maker.ctx, type_struct(arena, fields.items, fields.count),
                           rows, &sorted_by, &size, err));
    double weight = 1 / (double)forecaster->trials.count;
    forecaster->row_bytes += weight * (double)size.row_bytes / (double)rows->row_count;
    forecaster->footer_bytes += weight * (double)(size.file_bytes - size.row_bytes);
    return STATUS_OK;
}

Status forecast_files(const Advisor *advisor, Study *study, Error *err)
{
    SCOPED(Forecaster) forecaster = {advisor, study, {advisor->arena, &advisor->command->ctx}};
    Forecast *forecast = &study->forecast;
    *forecast = (Forecast){0};
    if (study->choice.partition_count || study->choice.bucket_count)
        TRY(count_cells(&forecaster, err));
    else
        forecast->file_count = MAX(1, files_for(study, study->profile.row_count));
    if (!study->profile.sample->row_count)
        return STATUS_OK;
    TRY(fetch_trials(&forecaster, err));
    for (size_t index = 0; index < forecaster.trials.count; index++)
        TRY(measure_trial(&forecaster, forecaster.trials.items[index], err));
    forecast->size_bytes = (uint64_t)(forecaster.row_bytes * (double)study->profile.row_count +
                                      forecaster.footer_bytes * (double)forecast->file_count);
    return STATUS_OK;
}
