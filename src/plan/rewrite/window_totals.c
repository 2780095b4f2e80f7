/* Computes aggregates over whole partitions apart, when the partitions are few and the rows come
 * straight from Parquet files. Reading those twice costs less than moving and sorting them, and no
 * partition has to fit in memory.
 *
 *     SELECT *, sum(x) OVER (PARTITION BY k) FROM t
 *     SELECT * FROM t JOIN (SELECT k, sum(x) FROM t GROUP BY k) totals ON t.k <=> totals.k */
#include "plan/rewrite/statistics.h"

#define MIN_ROWS 100000
#define MIN_ROWS_PER_PARTITION 100
#define MAX_PARTITIONS 100000

static bool takes_whole_partitions(const Logical *node)
{
    if (node->kind != LOGICAL_WINDOW || node->window.order_by.count)
        return false;
    for (size_t index = 0; index < node->window.calls.count; index++) {
        const WindowCall *call = &node->window.calls.items[index];
        if (call->function || call->frame.start.kind != BOUND_UNBOUNDED_PRECEDING ||
            call->frame.end.kind != BOUND_UNBOUNDED_FOLLOWING)
            return false;
    }
    return true;
}

/* NULL unless `node` only filters and projects the rows of Parquet files. */
static const Logical *cheap_scan(const Logical *node)
{
    while (node->kind == LOGICAL_PROJECT || node->kind == LOGICAL_FILTER)
        node = logical_input(node);
    bool is_cheap =
        node->kind == LOGICAL_SCAN && format_is_columnar(node->scan.table->description.format);
    return is_cheap ? node : NULL;
}

/* Then the window moves no rows. */
static bool follows_buckets(Rewriter *rewriter, const Logical *scan, const ExprList *keys)
{
    const IndexList *bucket_by = &scan->scan.table->description.layout.bucket_by;
    for (size_t column = 0; column < bucket_by->count; column++) {
        bool is_key = false;
        for (size_t key = 0; key < keys->count; key++) {
            const ColumnOrigin *origin = origin_of(rewriter, keys->items[key]);
            is_key |= origin && origin->field == bucket_by->items[column];
        }
        if (!is_key)
            return false;
    }
    return bucket_by->count != 0;
}

static bool has_few_partitions(Rewriter *rewriter, const ExprList *keys, double rows)
{
    double count = 1;
    for (size_t key = 0; key < keys->count; key++)
        count *= distinct_values(rewriter, keys->items[key], rows);
    return rows >= MIN_ROWS && count <= MIN(rows / MIN_ROWS_PER_PARTITION, MAX_PARTITIONS);
}

/* `source` has the rows of the window's input, and all the columns that the window reads. */
static Status join_totals(Rewriter *rewriter, Logical **slot, const Logical *source)
{
    Query *query = rewriter->query;
    Logical *window = *slot, *copy = logical_copy(query, source);
    Logical *totals = logical_new(query, LOGICAL_AGGREGATE, copy);
    const Expr *condition = NULL;
    for (size_t index = 0; index < window->window.partition_by.count; index++) {
        const Expr *key = window->window.partition_by.items[index], *equal;
        TRY(MAKE_OP(rewriter->maker, OP_NULL_SAFE_EQUAL, &equal, rewriter->err, key,
                    aggregate_add_key(query, totals, NULL, key)));
        condition = expr_and(rewriter->arena, condition, equal);
    }
    size_t call_count = window->window.calls.count;
    for (size_t index = 0; index < call_count; index++) {
        LIST_PUSH(rewriter->arena, &totals->aggregate.calls,
                  window->window.calls.items[index].call);
        LIST_PUSH(rewriter->arena, &totals->output,
                  window->output.items[window->output.count - call_count + index]);
    }
    ColumnMap copied = column_map_pairs(rewriter->arena, &source->output, &copy->output);
    logical_substitute(rewriter->arena, totals, &copied);
    *slot = logical_join(query, JOIN_INNER, logical_input(window), totals, condition);
    return rewrite_upwards(rewriter, slot, estimate_rows);
}

static bool reads_only(Rewriter *rewriter, Logical *window, const Logical *source)
{
    Logical moved = *window;
    moved.inputs = (LogicalList){(Logical **)&source, 1};
    return !logical_free_columns(rewriter->arena, &moved).count;
}

static Status separate(Rewriter *rewriter, Logical **slot)
{
    Logical *window = *slot, **source = &window->inputs.items[0];
    while ((*source)->kind == LOGICAL_WINDOW)
        source = &(*source)->inputs.items[0];
    const Logical *scan = cheap_scan(*source);
    if (!scan || !reads_only(rewriter, window, *source) ||
        !logical_is_deterministic(rewriter->arena, window) ||
        !logical_is_repeatable(rewriter->arena, *source))
        return STATUS_OK;
    const ExprList *keys = &window->window.partition_by;
    if (follows_buckets(rewriter, scan, keys) ||
        !has_few_partitions(rewriter, keys, (*source)->estimated_rows))
        return STATUS_OK;
    return join_totals(rewriter, slot, *source);
}

Status separate_window_totals(Rewriter *rewriter, Logical **slot)
{
    if (takes_whole_partitions(*slot) && rewriter->query->node_count < LOGICAL_MAX_NODES)
        TRY(separate(rewriter, slot));
    for (size_t index = 0; index < (*slot)->inputs.count; index++)
        TRY(separate_window_totals(rewriter, &(*slot)->inputs.items[index]));
    logical_refresh_output(rewriter->query, *slot);
    return STATUS_OK;
}
