/* Reads a task's splits. Filters run one after another, and each column is decoded only when a
 * filter first needs it, and only for the rows that have passed so far. */
#include "exec/scan.h"

#include "exec/key_filter.h"
#include "exec/ordering.h"
#include "exec/scan_ahead.h"
#include "exec/top_bound.h"

#define BUFFER_BYTES_PER_COLUMN (256 * KIB)
#define MAX_OPEN_RUNS 2
/* A key filter that passes nearly everything costs more than it saves, and is dropped. */
#define TRIAL_ROWS 16384
#define USELESS_PERCENT 75

typedef struct Step {
    Evaluator *condition;        /* or */
    const KeyFilter *key_filter; /* or */
    TopBound *bound;
    IndexList reads; /* places in Scan.columns */
    size_t rows_tested, rows_passed;
} Step;

typedef struct ScanColumn {
    size_t field;
    size_t request_index; /* of a data column */
    size_t last_step;     /* that needs it; SIZE_MAX for an output column */
    Vector *constant;     /* a partition column's value in the open file */
} ScanColumn;

typedef struct Scan {
    Operator op;
    Dataset *dataset;
    size_t data_field_count;
    ColumnList columns; /* the output, and then those that only filters read */
    ScanColumn *sources;
    LIST(Step) steps;
    const Split *split, *end;
    ReadRequest request;
    FileReader *reader;
    uint64_t split_rows;
    uint32_t *rows, *passed;
} Scan;

static size_t need_column(Scan *scan, Column column)
{
    ptrdiff_t position = columns_find(&scan->columns, column.id);
    if (position >= 0)
        return (size_t)position;
    LIST_PUSH(&scan->op.arena, &scan->columns, column);
    return scan->columns.count - 1;
}

static Status plan_steps(Scan *scan, Error *err)
{
    Operator *op = &scan->op;
    const ScanPlan *plan = &op->plan->scan;
    const ColumnList *all = &op->plan->logical->scan.columns;
    for (size_t i = 0; i < plan->data_filters.count; i++) {
        ColumnList read = {0};
        Step step = {0};
        expr_collect_columns(&op->arena, plan->data_filters.items[i], &read);
        for (size_t j = 0; j < read.count; j++)
            LIST_PUSH(&op->arena, &step.reads, need_column(scan, read.items[j]));
        LIST_PUSH(&op->arena, &scan->steps, step);
    }
    for (size_t i = 0; i < plan->key_filters.count; i++) {
        KeyFilterUse use = plan->key_filters.items[i];
        Step step = {.key_filter = op->node->execution->key_filters[use.filter]};
        if (!step.key_filter || use.column >= scan->data_field_count)
            continue;
        LIST_PUSH(&op->arena, &step.reads, need_column(scan, all->items[use.column]));
        LIST_PUSH(&op->arena, &scan->steps, step);
    }
    Step last = {.bound = op->node->bound};
    if (last.bound && top_bound_selects_rows(last.bound)) {
        LIST_PUSH(&op->arena, &last.reads,
                  need_column(scan, all->items[top_bound_column(last.bound)]));
        LIST_PUSH(&op->arena, &scan->steps, last);
    }
    for (size_t i = 0; i < plan->data_filters.count; i++)
        TRY(operator_evaluator(op, plan->data_filters.items[i], &scan->columns,
                               &scan->steps.items[i].condition, err));
    return STATUS_OK;
}

static void plan_columns(Scan *scan)
{
    Operator *op = &scan->op;
    IndexList fields = {0};
    scan->sources = ARENA_ARRAY(&op->arena, ScanColumn, scan->columns.count);
    for (size_t i = 0; i < scan->steps.count; i++)
        for (size_t j = 0; j < scan->steps.items[i].reads.count; j++)
            scan->sources[scan->steps.items[i].reads.items[j]].last_step = i;
    for (size_t i = 0; i < scan->columns.count; i++) {
        ScanColumn *source = &scan->sources[i];
        source->field =
            (size_t)columns_find(&op->plan->logical->scan.columns, scan->columns.items[i].id);
        source->request_index = fields.count;
        if (source->field < scan->data_field_count)
            LIST_PUSH(&op->arena, &fields, source->field);
        if (i < op->plan->output.count)
            source->last_step = SIZE_MAX;
    }
    scan->request.columns = fields.items;
    scan->request.column_count = fields.count;
}

static Status open_reader(Scan *scan, Error *err)
{
    const Split *split = scan->split;
    const Task *task = &scan->op.task;
    size_t first = split->first_piece, count = split->piece_count;
    if (count == WHOLE_FILE) {
        FileFacts facts;
        TRY(scan->dataset->describe(scan->dataset, split->file->index, &facts, err));
        count = facts.piece_count;
    }
    /* Parts take turns from file to file, or one would get every file of a single piece. */
    size_t place = (size_t)(split - scan->op.node->scan->tasks.items[task->index].items);
    size_t share = (task->part + place) % task->part_count;
    scan->request.file = split->file->index;
    scan->request.first_piece = first + count * share / task->part_count;
    scan->request.piece_count =
        first + count * (share + 1) / task->part_count - scan->request.first_piece;
    return scan->dataset->read(scan->dataset, &scan->request, &scan->reader, err);
}

/* Narrows the request by the bound, and finds whether that has any use for the file at hand. */
static Status apply_bound(Scan *scan, TopBound *bound, bool *is_wanted, Error *err)
{
    const Node *node = scan->op.node;
    const LogicalScan *logical = &node->plan->logical->scan;
    const TableFile *file = scan->split->file;
    size_t column = top_bound_column(bound), data_count = scan->data_field_count;
    scan->request.predicate = top_bound_narrow(bound, node->scan->predicate, data_count);
    *is_wanted = table_file_may_match(logical->table, file, scan->request.predicate);
    if (column < data_count || !top_bound_selects_rows(bound) || !top_bound_is_known(bound))
        return STATUS_OK;
    OWNED(Vector) key = NULL;
    TRY(vector_from_values(logical->columns.items[column].type,
                           &file->partition[column - data_count], 1, &key, err));
    *is_wanted &= top_bound_select(bound, key, scan->passed) != 0;
    return STATUS_OK;
}

/* Also moves to its first window. */
static Status open_split(Scan *scan, size_t *row_count, Error *err)
{
    const Split *split = scan->split;
    const Task *task = &scan->op.task;
    bool is_wanted = true;
    if (scan->op.node->bound)
        TRY(apply_bound(scan, scan->op.node->bound, &is_wanted, err));
    *row_count = 0;
    if (!is_wanted)
        return STATUS_OK;
    for (size_t i = 0; i < scan->columns.count; i++) {
        ScanColumn *source = &scan->sources[i];
        if (source->field < scan->data_field_count)
            continue;
        vector_release(TAKE(source->constant));
        TRY(vector_repeat(scan->columns.items[i].type,
                          split->file->partition[source->field - scan->data_field_count],
                          scan->op.batch_rows, &source->constant, err));
    }
    ScanAhead *ahead = scan->op.node->scan->ahead;
    OpenedSplit opened = {0};
    if (ahead && task->part_count == 1)
        TRY(scan_ahead_take(ahead, task->index, split, &scan->request, &opened, err));
    scan->reader = opened.reader;
    *row_count = opened.row_count;
    if (scan->reader)
        return STATUS_OK;
    TRY(open_reader(scan, err));
    return scan->reader->advance(scan->reader, row_count, err);
}

static void close_reader(Scan *scan)
{
    Node *node = scan->op.node;
    if (!scan->reader)
        return;
    size_t file = (size_t)(scan->split->file - node->plan->logical->scan.files->files);
    if (scan->reader->pieces_read && !atomic_exchange(&node->scan->files_read[file], true))
        node->figures->files_read++;
    file_reader_close(TAKE(scan->reader));
}

/* The total is a guess, from the rows that the bytes read so far have held. */
static void finish_split(Scan *scan)
{
    Execution *execution = scan->op.node->execution;
    execution->read_rows += scan->split_rows;
    execution->read_bytes += scan->split->size_bytes / scan->op.task.part_count + 1;
    uint64_t rows = execution->read_rows, bytes = execution->read_bytes;
    double share = MIN(1.0, (double)bytes / (double)execution->input_bytes);
    context_progress(scan->op.ctx, "reading", rows, (uint64_t)((double)rows / share));
    close_reader(scan);
    scan->split_rows = 0;
    scan->split++;
}

/* `selected` is NULL while every row of the window is still in. */
static Status load_column(Scan *scan, Batch *batch, size_t position, const uint32_t *selected,
                          Error *err)
{
    const ScanColumn *source = &scan->sources[position];
    Vector **column = &batch->columns[position];
    if (*column)
        return STATUS_OK;
    if (source->constant)
        return vector_slice(source->constant, 0, batch->row_count, column, err);
    return scan->reader->column(scan->reader, source->request_index, selected, batch->row_count,
                                column, err);
}

/* Keeps the first `count` rows of `passed`, in the columns that later steps or the output need. */
static Status narrow(Scan *scan, Batch *batch, size_t step, size_t count, const uint32_t **selected,
                     Error *err)
{
    for (size_t i = 0; i < batch->column_count; i++) {
        OWNED(Vector) column = TAKE(batch->columns[i]);
        if (column && count && scan->sources[i].last_step > step)
            TRY(vector_gather(column, scan->passed, count, &batch->columns[i], err));
    }
    if (*selected)
        for (size_t i = 0; i < count; i++)
            scan->rows[i] = scan->rows[scan->passed[i]];
    else
        memcpy(scan->rows, scan->passed, count * sizeof *scan->rows);
    *selected = scan->rows;
    batch->row_count = count;
    return STATUS_OK;
}

static Status run_step(Scan *scan, Batch *batch, size_t number, const uint32_t **selected,
                       Error *err)
{
    Step *step = &scan->steps.items[number];
    if (step->key_filter && step->rows_tested > TRIAL_ROWS &&
        step->rows_passed * 100 > step->rows_tested * USELESS_PERCENT)
        return STATUS_OK;
    if (step->bound && !top_bound_is_known(step->bound))
        return STATUS_OK;
    for (size_t i = 0; i < step->reads.count; i++)
        TRY(load_column(scan, batch, step->reads.items[i], *selected, err));
    size_t count;
    if (step->key_filter)
        count =
            key_filter_select(step->key_filter, batch->columns[step->reads.items[0]], scan->passed);
    else if (step->bound)
        count = top_bound_select(step->bound, batch->columns[step->reads.items[0]], scan->passed);
    else
        TRY(evaluator_select(step->condition, batch, scan->passed, &count, err));
    step->rows_tested += batch->row_count;
    step->rows_passed += count;
    return count < batch->row_count ? narrow(scan, batch, number, count, selected, err) : STATUS_OK;
}

static Status read_window(Scan *scan, size_t row_count, Batch **out, Error *err)
{
    OWNED(Batch) batch = NULL;
    const uint32_t *selected = NULL;
    size_t output_count = scan->op.plan->output.count;
    TRY(batch_new(scan->columns.count, row_count, &batch, err));
    for (size_t i = 0; i < scan->steps.count && batch->row_count; i++)
        TRY(run_step(scan, batch, i, &selected, err));
    if (!batch->row_count)
        return STATUS_OK;
    for (size_t i = 0; i < output_count; i++)
        TRY(load_column(scan, batch, i, selected, err));
    while (batch->column_count > output_count)
        vector_release(batch->columns[--batch->column_count]);
    *out = TAKE(batch);
    return STATUS_OK;
}

static Status scan_next(Stream *stream, Batch **out, Error *err)
{
    Scan *scan = (Scan *)stream;
    size_t counted = 0;
    while (!*out && scan->split != scan->end) {
        size_t row_count;
        TRY(task_check(scan->op.ctx, &scan->op.task, err));
        if (!scan->reader)
            TRY(open_split(scan, &row_count, err));
        else
            TRY(scan->reader->advance(scan->reader, &row_count, err));
        scan->split_rows += row_count;
        if (!row_count)
            finish_split(scan);
        else if (scan->request.only_counts)
            counted += row_count;
        else
            TRY(read_window(scan, row_count, out, err));
    }
    return counted ? batch_new(0, counted, out, err) : STATUS_OK;
}

static void scan_release(Operator *op)
{
    Scan *scan = (Scan *)op;
    close_reader(scan);
    for (size_t i = 0; scan->sources && i < scan->columns.count; i++)
        vector_release(scan->sources[i].constant);
    memory_free(scan->rows);
    memory_free(scan->passed);
}

bool scan_only_counts(const Node *node)
{
    const Plan *plan = node->plan, *above = node->parent ? node->parent->plan : NULL;
    if (plan->output.count || plan->scan.data_filters.count || plan->scan.key_filters.count ||
        !above || above->kind != PLAN_AGGREGATE || above->keys.count)
        return false;
    const Logical *logical = above->logical;
    for (size_t i = 0; i < logical->aggregate.calls.count; i++)
        if (logical->aggregate.calls.items[i].args.count ||
            logical->aggregate.calls.items[i].filter)
            return false;
    return true;
}

/* `run_count` is how many of these the task reads side by side. */
static Status open_splits(Node *node, const Task *task, SplitList splits, size_t run_count,
                          Stream **out, Error *err)
{
    Scan *scan = operator_new(sizeof *scan, node, task, scan_next, scan_release, out);
    const LogicalScan *logical = &node->plan->logical->scan;
    const Settings *settings = &scan->op.ctx->settings;
    if (!splits.count)
        return STATUS_OK;
    scan->dataset = logical->files->dataset;
    scan->data_field_count =
        logical->columns.count - logical->table->description.layout.partition_count;
    scan->columns = (ColumnList){node->plan->output.items, node->plan->output.count};
    scan->split = splits.items;
    scan->end = splits.items + splits.count;
    TRY(plan_steps(scan, err));
    plan_columns(scan);
    size_t affordable = (size_t)(settings->memory_limit_bytes / settings->threads) / 16 / run_count;
    scan->request.buffer_bytes =
        MIN(affordable, (scan->request.column_count + 1) * BUFFER_BYTES_PER_COLUMN);
    scan->request.predicate = node->scan->predicate;
    scan->request.release_descriptor = run_count > MAX_OPEN_RUNS;
    scan->request.only_counts = scan_only_counts(node);
    if (!scan->steps.count)
        return STATUS_OK;
    TRY(RESERVE(scan->rows, scan->op.batch_rows, err));
    return RESERVE(scan->passed, scan->op.batch_rows, err);
}

Status scan_open(Node *node, const Task *task, Stream **out, Error *err)
{
    const Plan *plan = node->plan;
    SplitList splits = node->scan->tasks.items[task->index];
    if (!plan->order_count || splits.count < 2)
        return open_splits(node, task, splits, 1, out, err);

    /* Each file is sorted, but a bucket with several is not. */
    Operator *op = operator_new(sizeof *op, node, task, operator_forward, NULL, out);
    const RowShape *shape = offered_order_shape(&op->arena, plan);
    Stream **runs;
    TRY(merger_open(node, task, shape, splits.count, &runs, &op->input, err));
    for (size_t i = 0; i < splits.count; i++)
        TRY(open_splits(node, task, (SplitList){&splits.items[i], 1}, splits.count, &runs[i], err));
    return STATUS_OK;
}
