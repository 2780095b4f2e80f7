/* Each comparison of a build value with a probe value is a limit. The build rows are sorted by the
 * first one's value, and every limit gets an envelope that ascends in that order:
 *
 *     low <= x      low   1  3  4  8     least from here on   1  3  4  8     x = 5 ends at row 3,
 *     high >= x     high  2  9  4  9     greatest up to here  2  9  9  9     and starts at row 1.
 *
 * So two binary searches give a span that holds all matches, and with intervals that do not nest,
 * nothing else. */
#include "exec/range_index.h"

#include "exec/join.h"
#include "vector/sort.h"

#define MAX_LIMITS 4

typedef struct Limit {
    const Expr *build, *probe;
    bool is_upper, is_strict; /* both: build < probe */
    Vector *envelope;
} Limit;

struct RangeIndex {
    const Node *join;
    Limit limits[MAX_LIMITS];
    size_t limit_count;
    uint32_t *rows;
    size_t row_count;
    bool is_exact;
};

DEFINE_OWNED(RangeIndex, range_index_close)

static bool as_limit(const Plan *join, const Expr *condition, Limit *out)
{
    Op op = condition->op;
    bool is_less = op == OP_LESS || op == OP_LESS_EQUAL;
    if (!is_less && op != OP_GREATER && op != OP_GREATER_EQUAL)
        return false;
    const Expr *const *args = condition->args.items;
    for (int side = 0; side < 2 && !type_is_nested(args[0]->type); side++) {
        *out = (Limit){args[side], args[!side], is_less != side, op == OP_LESS || op == OP_GREATER};
        if (expr_reads_only(out->build, &join->inputs.items[BUILD]->output) &&
            expr_reads_only(out->probe, &join->inputs.items[PROBE]->output))
            return true;
    }
    return false;
}

/* Each limit's envelope is at first just its values. */
static Status find_limits(RangeIndex *index, const Batch *build, Error *err)
{
    const Plan *join = index->join->plan;
    SCOPED(Arena) arena = {0};
    ExprList conditions = {0};
    expr_split_and(&arena, join->logical->join.condition, &conditions);
    for (size_t i = 0; i < conditions.count && index->limit_count < MAX_LIMITS; i++) {
        Limit limit;
        if (!as_limit(join, conditions.items[i], &limit))
            continue;
        TRY(join_try_values(index->join, BUILD, limit.build, build, &limit.envelope, err));
        if (limit.envelope)
            index->limits[index->limit_count++] = limit;
    }
    index->is_exact = index->limit_count == conditions.count;
    return STATUS_OK;
}

/* NULL passes no comparison, so rows that have one are left out. */
static Status order_rows(RangeIndex *index, size_t row_count, Error *err)
{
    TRY(RESERVE(index->rows, row_count, err));
    TRY(sort_rows(&index->limits[0].envelope, NULL, 1, row_count, index->rows, err));
    for (size_t i = 0; i < row_count; i++) {
        bool is_valid = true;
        for (size_t limit = 0; limit < index->limit_count; limit++)
            is_valid &= vector_is_valid(index->limits[limit].envelope, index->rows[i]);
        index->rows[index->row_count] = index->rows[i];
        index->row_count += is_valid;
    }
    return STATUS_OK;
}

static Status make_envelope(RangeIndex *index, Limit *limit, Error *err)
{
    OWNED(Vector) values = TAKE(limit->envelope);
    SCRATCH uint32_t *extremes = NULL;
    size_t count = index->row_count;
    TRY(RESERVE(extremes, count, err));
    uint32_t extreme = 0;
    for (size_t step = 0; step < count; step++) {
        size_t place = limit->is_upper ? count - 1 - step : step;
        int order = step ? vector_compare(values, index->rows[place], values, extreme) : 0;
        bool is_inside = limit->is_upper ? order > 0 : order < 0;
        extremes[place] = extreme = is_inside ? extreme : index->rows[place];
        index->is_exact &= !is_inside;
    }
    return vector_gather(values, extremes, count, &limit->envelope, err);
}

Status range_index_open(const Node *join, const Batch *build, RangeIndex **out, Error *err)
{
    const Expr *condition = join->plan->logical->join.condition;
    size_t needed_bytes = 2 * batch_size_bytes(build) + build->row_count * SORT_BYTES_PER_ROW;
    if (!condition || !expr_is_deterministic(condition) || !build->row_count ||
        needed_bytes > execution_task_budget(join->execution))
        return STATUS_OK;
    OWNED(RangeIndex) index = NULL;
    TRY(CREATE(index, err));
    index->join = join;
    TRY(find_limits(index, build, err));
    if (!index->limit_count)
        return STATUS_OK;
    TRY(order_rows(index, build->row_count, err));
    for (size_t i = 0; i < index->limit_count; i++)
        TRY(make_envelope(index, &index->limits[i], err));
    *out = TAKE(index);
    return STATUS_OK;
}

void range_index_close(RangeIndex *index)
{
    if (!index)
        return;
    for (size_t i = 0; i < index->limit_count; i++)
        vector_release(index->limits[i].envelope);
    memory_free(index->rows);
    memory_free(index);
}

size_t range_index_size_bytes(const RangeIndex *index)
{
    size_t size_bytes = memory_capacity(index->rows);
    for (size_t i = 0; i < index->limit_count; i++)
        size_bytes += vector_size_bytes(index->limits[i].envelope);
    return size_bytes;
}

const uint32_t *range_index_rows(const RangeIndex *index)
{
    return index->rows;
}

static void apply_limit(const Limit *limit, const Vector *values, uint32_t *restrict places,
                        RowSpans *spans)
{
    uint32_t *restrict starts = spans->starts, *restrict ends = spans->ends;
    size_t count = values->length;
    vector_count_below(limit->envelope, values, limit->is_upper != limit->is_strict, places);
    for (size_t row = 0; limit->is_upper && row < count; row++)
        ends[row] = MIN(ends[row], places[row]);
    for (size_t row = 0; !limit->is_upper && row < count; row++)
        starts[row] = MAX(starts[row], places[row]);
    for (size_t row = 0; values->valid && row < count; row++)
        ends[row] = values->valid[row] ? ends[row] : 0;
}

Status range_index_find(const RangeIndex *index, const Batch *probe, RowSpans *spans, Error *err)
{
    SCRATCH uint32_t *places = NULL;
    TRY(RESERVE(places, probe->row_count, err));
    spans->is_exact = index->is_exact;
    for (size_t row = 0; row < probe->row_count; row++) {
        spans->starts[row] = 0;
        spans->ends[row] = (uint32_t)index->row_count;
    }
    for (size_t i = 0; i < index->limit_count; i++) {
        const Limit *limit = &index->limits[i];
        OWNED(Vector) values = NULL;
        TRY(join_try_values(index->join, PROBE, limit->probe, probe, &values, err));
        if (values)
            apply_limit(limit, values, places, spans);
        spans->is_exact &= values != NULL;
    }
    return STATUS_OK;
}
