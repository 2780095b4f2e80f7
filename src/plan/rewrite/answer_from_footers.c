/* Answers min, max and count(*) of a whole table from its files' footers, if they all have exact
 * bounds. Bounds of text, floats and nanoseconds are not values that occur, so those are scanned.
 */
#include "base/index_list.h"
#include "plan/file_rows.h"
#include "plan/rewrite/rewrite.h"

typedef struct Survey {
    const LogicalScan *scan;
    IndexList columns;
    ColumnFacts *facts; /* of each file for the first column, then for the next */
    _Atomic uint64_t row_count;
} Survey;

/* The data column whose least or greatest value `call` asks for, or -1. */
static ptrdiff_t extreme_column(const AggregateCall *call, const LogicalScan *scan)
{
    if ((!is_called(call, "min") && !is_called(call, "max")) ||
        call->args.items[0]->kind != EXPR_COLUMN || call->type->storage > STORAGE_I128)
        return -1;
    ptrdiff_t column = columns_find(&scan->columns, call->args.items[0]->column.id);
    return (size_t)column + scan_partition_columns(scan).count < scan->columns.count ? column : -1;
}

/* A lone count(*) reads only footers anyway, and its plan still shows the scan. */
static bool may_be_answered(const Logical *node)
{
    if (node->kind != LOGICAL_AGGREGATE || node->aggregate.keys.count)
        return false;
    const Logical *input = logical_input(node);
    if (input->kind != LOGICAL_SCAN || input->scan.filters.count)
        return false;
    const FileSet *files = input->scan.files;
    for (size_t index = 0; index < files->file_count; index++)
        if (table_file_has_deletions(&files->files[index]))
            return false;
    bool has_extreme = false;
    for (size_t index = 0; index < node->aggregate.calls.count; index++) {
        const AggregateCall *call = &node->aggregate.calls.items[index];
        bool counts_rows = is_called(call, "count") && !call->args.count;
        if (call->filter || (!counts_rows && extreme_column(call, &input->scan) < 0))
            return false;
        has_extreme |= !counts_rows;
    }
    return has_extreme;
}

static Status describe_file(void *state, size_t index, size_t worker, Error *err)
{
    (void)worker;
    Survey *survey = state;
    const FileSet *files = survey->scan->files;
    Dataset *dataset = files->dataset;
    size_t file = files->files[index].index;
    FileFacts facts;
    TRY(dataset->describe(dataset, file, &facts, err));
    survey->row_count += facts.row_count;
    for (size_t number = 0; number < survey->columns.count; number++) {
        FactsRequest request = {file, survey->columns.items[number], 0, WHOLE_FILE};
        TRY(dataset->describe_column(dataset, request,
                                     &survey->facts[number * files->file_count + index], err));
    }
    return STATUS_OK;
}

/* False if some file does not say. */
static bool find_extreme(const ColumnFacts *facts, size_t file_count, const AggregateCall *call,
                         Value *out)
{
    bool is_max = is_called(call, "max");
    *out = VALUE_NULL;
    for (size_t index = 0; index < file_count; index++) {
        const ColumnRange *range = &facts[index].range;
        if (range->all_nulls)
            continue;
        if (!range->is_exact || !range->has_min || !range->has_max)
            return false;
        Value value = is_max ? range->max : range->min;
        if (out->is_null || (value_compare(call->type, value, *out) > 0) == is_max)
            *out = value;
    }
    return true;
}

Status answer_from_footers(Rewriter *rewriter, Logical **slot)
{
    Logical *node = *slot;
    if (!may_be_answered(node))
        return STATUS_OK;
    const LogicalScan *scan = &logical_input(node)->scan;
    size_t call_count = node->aggregate.calls.count;
    Value *values = ARENA_ARRAY(rewriter->arena, Value, call_count);
    size_t *places = ARENA_ARRAY(rewriter->arena, size_t, call_count); /* among the columns */
    IndexList columns = {0};
    for (size_t index = 0; index < call_count; index++) {
        const AggregateCall *call = &node->aggregate.calls.items[index];
        if (call->args.count)
            places[index] =
                indexes_include(rewriter->arena, &columns, (size_t)extreme_column(call, scan));
    }
    SCRATCH ColumnFacts *facts = NULL;
    size_t file_count = scan->files->file_count;
    TRY(RESERVE(facts, columns.count * file_count, rewriter->err));
    Survey survey = {scan, columns, facts};
    TRY(for_each_file(rewriter->maker->ctx, scan->files, file_count, describe_file, &survey,
                      rewriter->err));
    for (size_t index = 0; index < call_count; index++) {
        const AggregateCall *call = &node->aggregate.calls.items[index];
        if (!call->args.count)
            values[index] = (Value){.integer = survey.row_count};
        else if (!find_extreme(facts + places[index] * file_count, file_count, call,
                               &values[index]))
            return STATUS_OK;
    }
    *slot = logical_new(rewriter->query, LOGICAL_PROJECT, logical_one_row(rewriter->query));
    for (size_t index = 0; index < call_count; index++) {
        const AggregateCall *call = &node->aggregate.calls.items[index];
        project_define(rewriter->query, *slot, node->output.items[index],
                       expr_literal(rewriter->arena, call->type, values[index]));
    }
    return STATUS_OK;
}
