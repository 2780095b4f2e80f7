/* Samples the first, middle and last of a scan's files, and scales up by their share of the bytes.
 */
#include "plan/rewrite/statistics.h"

#include <math.h>

#include "io/store.h"

#define SAMPLED_FILES 3
/* What a value takes in a file, when no footer is read. */
#define GUESSED_VALUE_BYTES 4

#define NO_FIELD SIZE_MAX

typedef struct Sample {
    const TableFile *file;
    FileFacts whole; /* zero if the file cannot be read */
    ColumnFacts column;
    bool has_column;
} Sample;

typedef struct Samples {
    Dataset *dataset;
    size_t field, count;
    Sample items[SAMPLED_FILES];
} Samples;

static Status read_sample(void *state, size_t task, size_t worker, Error *err)
{
    (void)worker;
    Samples *samples = state;
    Dataset *dataset = samples->dataset;
    Sample *sample = &samples->items[task];
    size_t file = sample->file->index;
    if (dataset->describe(dataset, file, &sample->whole, err) != STATUS_OK)
        sample->whole = (FileFacts){0};
    else if (samples->field != NO_FIELD)
        sample->has_column =
            dataset->describe_column(
                dataset,
                (FactsRequest){file, samples->field, 0, WHOLE_FILE, .counts_distinct = true},
                &sample->column, err) == STATUS_OK;
    return STATUS_OK;
}

/* Side by side, if the files are remote. */
static Samples take_samples(const Rewriter *rewriter, const FileSet *files, size_t field)
{
    size_t count = rewriter->reads_footers ? MIN(files->file_count, SAMPLED_FILES) : 0;
    Samples samples = {files->dataset, field, count};
    for (size_t index = 0; index < count; index++)
        samples.items[index].file =
            &files->files[index * (files->file_count - 1) / MAX(count - 1, 1)];
    Error ignored;
    if (count > 0 && store_for_each(files->files->info.store, count, read_sample, &samples,
                                    &ignored) != STATUS_OK)
        samples.count = 0;
    return samples;
}

static double count_rows(const Rewriter *rewriter, const LogicalScan *scan)
{
    const FileSet *files = scan->files;
    double bytes = 0, sampled_bytes = 0, sampled_rows = 0;
    for (size_t index = 0; index < files->file_count; index++)
        bytes += (double)files->files[index].info.size_bytes;
    Samples samples = take_samples(rewriter, files, NO_FIELD);
    for (size_t index = 0; index < samples.count; index++) {
        const TableFile *file = samples.items[index].file;
        double rows = (double)samples.items[index].whole.row_count;
        sampled_rows += rows;
        sampled_bytes += rows > 0 ? (double)file->info.size_bytes : 0;
    }
    if (sampled_bytes > 0)
        return sampled_rows * bytes / sampled_bytes;
    return bytes / (double)(GUESSED_VALUE_BYTES * MAX(scan->columns.count, 1));
}

double scan_table_rows(Rewriter *rewriter, const Logical *scan)
{
    const ColumnList *columns = &scan->scan.columns;
    const ColumnOrigin *known =
        columns->count ? column_map_get(&rewriter->origins, columns->items[0].id) : NULL;
    if (known)
        return known->table_rows;
    double rows = fmax(count_rows(rewriter, &scan->scan), 1);
    for (size_t field = 0; field < columns->count; field++)
        column_map_set(rewriter->arena, &rewriter->origins, columns->items[field].id,
                       ARENA_NEW(rewriter->arena, ColumnOrigin, scan, field, rows));
    return rows;
}

ColumnOrigin *origin_of(const Rewriter *rewriter, const Expr *expr)
{
    if (expr->op == OP_CAST)
        expr = expr->args.items[0];
    return expr->kind == EXPR_COLUMN ? column_map_get(&rewriter->origins, expr->column.id) : NULL;
}

bool value_as_number(const Type *type, Value value, double *out)
{
    if (value.is_null || type->storage >= STORAGE_BYTES)
        return false;
    *out = type_is_float(type) ? value.real : (double)value.integer;
    return isfinite(*out);
}

static void widen_range(ColumnSpread *spread, const Type *type, Value min, Value max)
{
    double low, high;
    if (!value_as_number(type, min, &low) || !value_as_number(type, max, &high) || low > high)
        return;
    spread->low = spread->has_range ? fmin(spread->low, low) : low;
    spread->high = spread->has_range ? fmax(spread->high, high) : high;
    spread->has_range = true;
}

/* Files come in path order, so counting changes counts a value once under each parent. */
static ColumnSpread partition_spread(const FileSet *files, const Type *type, size_t column)
{
    ColumnSpread spread = {1, true};
    for (size_t index = 0; index < files->file_count; index++) {
        Value value = files->files[index].partition[column];
        widen_range(&spread, type, value, value);
        spread.distinct +=
            index && value_compare(type, value, files->files[index - 1].partition[column]) != 0;
    }
    return spread;
}

static ColumnSpread data_spread(const Rewriter *rewriter, const ColumnOrigin *origin,
                                const Type *type)
{
    const FileSet *files = origin->scan->scan.files;
    ColumnSpread spread = {origin->table_rows};
    double rows = 0, bytes = 0, most_distinct = 0, all_distinct = 0;
    Samples samples = take_samples(rewriter, files, origin->field);
    for (size_t index = 0; index < samples.count; index++) {
        ColumnFacts facts = samples.items[index].column;
        if (!samples.items[index].has_column)
            continue;
        if (facts.range.has_min && facts.range.has_max)
            widen_range(&spread, type, facts.range.min, facts.range.max);
        FileFacts whole = samples.items[index].whole;
        rows += (double)whole.row_count;
        bytes += (double)facts.size_bytes;
        most_distinct = fmax(most_distinct, (double)facts.distinct_count);
        all_distinct += (double)facts.distinct_count * (double)whole.piece_count;
    }
    spread.value_bytes = rows > 0 ? bytes / rows : 0;
    if (most_distinct > 0 && rows > 0) {
        /* Counts are of one piece. Values that repeat often in it are likely to recur in others. */
        const IndexList *bucket_by = &origin->scan->scan.table->description.layout.bucket_by;
        bool is_bucket_key = bucket_by->count == 1 && bucket_by->items[0] == origin->field;
        bool recurs = !is_bucket_key && all_distinct * 50 < rows;
        spread.distinct = recurs ? most_distinct : all_distinct * origin->table_rows / rows;
        spread.is_counted = true;
    }
    return spread;
}

const ColumnSpread *origin_spread(Rewriter *rewriter, ColumnOrigin *origin)
{
    ColumnSpread *spread = &origin->spread;
    if (origin->has_spread)
        return spread;
    const LogicalScan *scan = &origin->scan->scan;
    const Type *type = scan->columns.items[origin->field].type;
    size_t data_count = scan->columns.count - scan_partition_columns(scan).count;
    *spread = origin->field < data_count
                  ? data_spread(rewriter, origin, type)
                  : partition_spread(scan->files, type, origin->field - data_count);
    if (spread->has_range && !type_is_float(type)) {
        spread->distinct = fmin(spread->distinct, spread->high - spread->low + 1);
        spread->is_counted = true;
    }
    spread->distinct = fmax(spread->distinct, 1);
    origin->has_spread = true;
    return spread;
}
