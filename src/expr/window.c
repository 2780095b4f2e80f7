/* The functions that exist only over a window: those that number rows, and those that fetch a value
 * from another row. */
#include "expr/window_frame.h"

#include "vector/builder.h"

typedef Status (*WindowFn)(const Context *ctx, const WindowCall *call, const WindowRows *rows,
                           Vector **out, Error *err);

enum { ROW_NUMBER, RANK, DENSE_RANK, PERCENT_RANK, CUME_DIST, NTILE, LAG, LEAD, NTH_VALUE };

struct WindowFunction {
    FunctionDoc doc;
    size_t min_args, max_args;
    AggregateBindFn bind;
    WindowFn compute;
    int variant;
};

static const Frame WHOLE_PARTITION = {
    false, {BOUND_UNBOUNDED_PRECEDING}, {BOUND_UNBOUNDED_FOLLOWING}};
static const Frame ROWS_SO_FAR = {false, {BOUND_UNBOUNDED_PRECEDING}, {BOUND_CURRENT_ROW}};
static const Frame PEERS_SO_FAR = {true, {BOUND_UNBOUNDED_PRECEDING}, {BOUND_CURRENT_ROW}};

static int64_t constant_of(const WindowCall *call)
{
    return (int64_t)call->call.constants.items[0]->value.integer;
}

/* ---- Numbering ---- */

static Status bind_numbering(AggregateBinding *binding, Error *err)
{
    bool is_share = binding->variant == PERCENT_RANK || binding->variant == CUME_DIST;
    binding->base.type = type_of(is_share ? TYPE_DOUBLE : TYPE_INT);
    if (binding->variant == NTILE && binding->base.count == 0)
        aggregate_add_constant(binding, TYPE_INT, (Value){.integer = 1});
    return binding->base.count ? aggregate_take_positive(binding, err) : STATUS_OK;
}

static Status compute_ranks(const Context *ctx, const WindowCall *call, const WindowRows *rows,
                            Vector **out, Error *err)
{
    (void)ctx;
    int variant = call->function->variant;
    size_t row_count = rows->batch->row_count;
    TRY(vector_new(call->call.type, row_count, out, err));
    int32_t *ranks = (*out)->i32;
    int32_t number = 0, rank = 0;
    for (size_t row = 0; row < row_count; row++) {
        int32_t continues = (int32_t)rows->partition_starts[row] - 1; /* all ones, or zero */
        int32_t is_new = rows->peer_starts[row];
        number = (number & continues) + 1;
        rank &= continues;
        rank = variant == DENSE_RANK ? rank + is_new : MAX(rank, number & -is_new);
        ranks[row] = variant == ROW_NUMBER ? number : rank;
    }
    return STATUS_OK;
}

RankKind window_rank_kind(const WindowCall *call)
{
    if (!call->function || call->function->compute != compute_ranks)
        return RANK_NONE;
    return call->function->variant == DENSE_RANK ? RANK_DENSE : RANK_WITH_GAPS;
}

/* Where rows do not divide evenly, the first tiles have one more. */
static int32_t tile_of(uint32_t position, uint32_t row_count, uint32_t tile_count)
{
    uint32_t tile_rows = row_count / tile_count;
    uint32_t long_tiles = row_count % tile_count;
    if (position < long_tiles * (tile_rows + 1))
        return (int32_t)(position / (tile_rows + 1) + 1);
    return (int32_t)((position - long_tiles) / tile_rows + 1);
}

static Status compute_shares(const Context *ctx, const WindowCall *call, const WindowRows *rows,
                             Vector **out, Error *err)
{
    int variant = call->function->variant;
    size_t row_count = rows->batch->row_count;
    SCOPED(Frames) partitions = {0};
    SCRATCH uint32_t *peers = NULL;
    TRY(frames_find(ctx, &WHOLE_PARTITION, rows, &partitions, err));
    TRY(RESERVE(peers, row_count, err));
    (variant == CUME_DIST ? run_ends : run_starts)(rows->peer_starts, row_count, peers);
    TRY(vector_new(call->call.type, row_count, out, err));
    for (uint32_t row = 0; row < row_count; row++) {
        uint32_t start = partitions.starts[row];
        uint32_t size = partitions.ends[row] - start;
        if (variant == NTILE)
            (*out)->i32[row] = tile_of(row - start, size, (uint32_t)constant_of(call));
        else if (variant == CUME_DIST)
            (*out)->f64[row] = (double)(peers[row] - start) / size;
        else
            (*out)->f64[row] = (double)(peers[row] - start) / MAX(size - 1, 1);
    }
    return STATUS_OK;
}

/* ---- Values of other rows ---- */

/* The call keeps the value and the default as its arguments. */
static Status bind_shift(AggregateBinding *binding, Error *err)
{
    Binding *base = &binding->base;
    const Expr *otherwise = base->count == 3 ? base->args[--base->count] : NULL;
    Value offset = {.integer = 1};
    base->type = binding_type(base, 0);
    if (base->count == 2)
        TRY(aggregate_take_constant(binding, ARG_INT, &offset, err));
    else
        aggregate_add_constant(binding, TYPE_INT, offset);
    if (!otherwise || (otherwise->kind == EXPR_LITERAL && otherwise->value.is_null))
        return STATUS_OK;
    if (!type_common(base->maker->arena, otherwise->type, base->type))
        return binding_mismatch(base, 2, TYPE_NAME(base->type), err);
    base->args[base->count++] = otherwise;
    return binding_cast(base, 1, base->type, err);
}

static Status bind_nth_value(AggregateBinding *binding, Error *err)
{
    binding->base.type = binding_type(&binding->base, 0);
    return aggregate_take_positive(binding, err);
}

/* Sets each frame's start to its nth row, counting from 1 or back from -1, or to ROW_NONE. */
static Status choose_nth_rows(Frames *frames, int64_t nth, const Vector *values, bool ignore_nulls,
                              Error *err)
{
    SCRATCH uint32_t *present = NULL;
    size_t present_count;
    if (ignore_nulls && values->valid)
        TRY(frames_skip_nulls(frames, values, &present, &present_count, err));
    for (size_t row = 0; row < frames->count; row++) {
        int64_t start = frames->starts[row], end = frames->ends[row];
        int64_t chosen = nth > 0 ? start + nth - 1 : end + nth;
        bool exists = (chosen >= start) & (chosen < end);
        if (present)
            chosen = present[exists ? chosen : 0];
        frames->starts[row] = (uint32_t)chosen | ((uint32_t)exists - 1);
    }
    return STATUS_OK;
}

static Status gather_or_default(const Vector *values, const Vector *defaults, uint32_t *chosen,
                                Vector **out, Error *err)
{
    size_t row_count = values->length;
    SCOPED(VectorBuilder) builder = builder_of(values->type);
    TRY(builder_append(&builder, values, 0, row_count, err));
    TRY(builder_append(&builder, defaults, 0, row_count, err));
    for (size_t row = 0; row < row_count; row++)
        chosen[row] = chosen[row] == ROW_NONE ? (uint32_t)(row_count + row) : chosen[row];
    return vector_gather(builder.vector, chosen, row_count, out, err);
}

static Status fetch_nth(const Context *ctx, const WindowCall *call, const WindowRows *rows,
                        const Frame *frame, int64_t nth, Vector **out, Error *err)
{
    const ExprList *args = &call->call.args;
    SCOPED(Frames) frames = {0};
    OWNED(Vector) values = NULL;
    TRY(frames_find(ctx, frame, rows, &frames, err));
    TRY(evaluate_once(ctx, args->items[0], rows->columns, rows->batch, &values, err));
    TRY(choose_nth_rows(&frames, nth, values, call->ignore_nulls, err));
    if (args->count == 1)
        return vector_gather_or_null(values, frames.starts, frames.count, out, err);
    OWNED(Vector) defaults = NULL;
    TRY(evaluate_once(ctx, args->items[1], rows->columns, rows->batch, &defaults, err));
    return gather_or_default(values, defaults, frames.starts, out, err);
}

static Status compute_shift(const Context *ctx, const WindowCall *call, const WindowRows *rows,
                            Vector **out, Error *err)
{
    int64_t shift = call->function->variant == LAG ? -constant_of(call) : constant_of(call);
    if (shift == 0)
        return evaluate_once(ctx, call->call.args.items[0], rows->columns, rows->batch, out, err);
    Expr one = {.kind = EXPR_LITERAL, .type = type_of(TYPE_INT), .value.integer = 1};
    Frame before = {false, {BOUND_UNBOUNDED_PRECEDING}, {BOUND_PRECEDING, &one}};
    Frame after = {false, {BOUND_FOLLOWING, &one}, {BOUND_UNBOUNDED_FOLLOWING}};
    return fetch_nth(ctx, call, rows, shift < 0 ? &before : &after, shift, out, err);
}

static Status compute_nth_value(const Context *ctx, const WindowCall *call, const WindowRows *rows,
                                Vector **out, Error *err)
{
    return fetch_nth(ctx, call, rows, &call->frame, constant_of(call), out, err);
}

/* ---- The table ---- */

static const WindowFunction functions[] = {
    {{"row_number", NULL, "", "The row's position in its partition, from 1."},
     0,
     0,
     bind_numbering,
     compute_ranks,
     ROW_NUMBER},
    {{"rank", NULL, "", "The position of the first row that ties with this one."},
     0,
     0,
     bind_numbering,
     compute_ranks,
     RANK},
    {{"dense_rank", NULL, "", "As `rank`, with no gaps after ties."},
     0,
     0,
     bind_numbering,
     compute_ranks,
     DENSE_RANK},
    {{"percent_rank", NULL, "",
      "The share of the partition's other rows that rank before this one."},
     0,
     0,
     bind_numbering,
     compute_shares,
     PERCENT_RANK},
    {{"cume_dist", NULL, "",
      "The share of the partition's rows that rank before or with this one."},
     0,
     0,
     bind_numbering,
     compute_shares,
     CUME_DIST},
    {{"ntile", NULL, "n", "Which of n nearly equal parts of the partition holds the row, from 1."},
     0,
     1,
     bind_numbering,
     compute_shares,
     NTILE},
    {{"lag", NULL, "value[, offset[, default]]",
      "The value some rows earlier; takes IGNORE NULLS."},
     1,
     3,
     bind_shift,
     compute_shift,
     LAG},
    {{"lead", NULL, "value[, offset[, default]]", "The value some rows later; takes IGNORE NULLS."},
     1,
     3,
     bind_shift,
     compute_shift,
     LEAD},
    {{"nth_value", NULL, "value, n", "The value in the frame's nth row; takes IGNORE NULLS."},
     2,
     2,
     bind_nth_value,
     compute_nth_value,
     NTH_VALUE},
};

const FunctionDoc *window_doc(size_t index)
{
    return index < COUNT_OF(functions) ? &functions[index].doc : NULL;
}

static const WindowFunction *find_function(const char *name)
{
    for (size_t index = 0; index < COUNT_OF(functions); index++)
        if (function_doc_matches(&functions[index].doc, name))
            return &functions[index];
    return NULL;
}

bool window_exists(const char *name)
{
    return find_function(name) != NULL;
}

/* Spark lets a numbering function state the one frame that it implies. */
static bool takes_frame(const WindowFunction *function, const Frame *frame)
{
    if (function->variant >= LAG)
        return function->variant == NTH_VALUE;
    const Frame *implied = function->variant == CUME_DIST ? &PEERS_SO_FAR : &ROWS_SO_FAR;
    return frame->is_range == implied->is_range && frame->start.kind == implied->start.kind &&
           frame->end.kind == implied->end.kind;
}

Status window_bind_with(const ExprMaker *maker, const char *name, const Expr *const *args,
                        size_t count, const SortKeyList *order, const Frame *frame,
                        const AggregateClauses *clauses, WindowCall *out, Error *err)
{
    const WindowFunction *function = find_function(name);
    *out = (WindowCall){.function = function, .ignore_nulls = clauses->ignore_nulls};
    TRY(frame_bind(maker, frame, order, &out->frame, err));
    if (!function)
        return aggregate_bind_with(maker, name, args, count, clauses, &out->call, err);

    AggregateBinding binding = {binding_start(maker, name, args, count), clauses,
                                function->variant};
    name = binding.base.name;
    TRY(binding_check_count(&binding.base, function->min_args, function->max_args, err));
    TRY(aggregate_check_clauses(&binding, function->variant >= LAG ? TAKES_IGNORE_NULLS : 0, err));
    if (order->count == 0)
        return error_set(err, STATUS_INVALID, "`%s` needs an ORDER BY in its window", name);
    if (frame && !takes_frame(function, frame))
        return error_set(err, STATUS_INVALID, "`%s` does not take a window frame", name);
    TRY(function->bind(&binding, err));
    out->call = aggregate_bound_call(&binding);
    return STATUS_OK;
}

Status window_bind(const ExprMaker *maker, const char *name, const Expr *const *args, size_t count,
                   const SortKeyList *order, const Frame *frame, bool ignore_nulls, WindowCall *out,
                   Error *err)
{
    AggregateClauses clauses = {.ignore_nulls = ignore_nulls};
    return window_bind_with(maker, name, args, count, order, frame, &clauses, out, err);
}

void window_print(Buffer *out, const WindowCall *call, const TimeZone *zone)
{
    AggregateCall shown = call->call;
    const Expr *args[3];
    if (call->function && shown.args.count == 2) { /* the offset goes before the default */
        args[0] = shown.args.items[0];
        args[1] = shown.constants.items[0];
        args[2] = shown.args.items[1];
        shown.args = (ExprList){args, COUNT_OF(args)};
        shown.constants.count = 0;
    }
    aggregate_print(out, &shown, zone);
    if (call->function && call->ignore_nulls)
        buffer_append_text(out, " IGNORE NULLS");
    if (!call->function || call->function->variant == NTH_VALUE) {
        buffer_append_byte(out, ' ');
        frame_print(out, &call->frame, zone);
    }
}

Status window_compute(const Context *ctx, const WindowCall *call, const WindowRows *rows,
                      Vector **out, Error *err)
{
    if (rows->batch->row_count == 0)
        return vector_repeat(call->call.type, VALUE_NULL, 0, out, err);
    if (rows->batch->row_count > INT32_MAX)
        return error_set(err, STATUS_LIMIT, "a window partition has more than %d rows", INT32_MAX);
    return (call->function ? call->function->compute : window_aggregate)(ctx, call, rows, out, err);
}
