/* Joins two streams that arrive in key order, holding one window of the build side at a time.
 *
 *     probe   3 7 7 | 7 9 12      A window never splits a key, so every probe row up to its last
 *     build   [2 7 7 7] [8 9]     key can be settled against it; the first row past that ends it.
 *
 * Both sides are reduced to their runs of equal keys first, so the comparing is done once for each
 * key and not for each row.
 *
 * The exception is a build key with too many rows to hold. It is cut into several windows, and the
 * probe rows of that key are held instead, to meet each of them in turn. */
#include "exec/join.h"
#include "exec/ordering.h"
#include "vector/key_runs.h"

#define STRIDE 8

typedef struct MergeJoin {
    Operator op;
    Stream *inputs[2];
    RowShape shapes[2];
    Vector **keys[2];
    KeyRuns runs[2];
    Matcher *matcher;
    BatchCursor probe;
    Batch *window;
    size_t next_run; /* of the window: no probe row to come has a smaller key */
    bool window_is_last, window_is_cut, closing_window;
    Batch *held;        /* the probe rows of a key that is cut */
    bool held_is_due;   /* they have not met this window */
    uint32_t *partners; /* for each probe run */
} MergeJoin;

typedef enum KeyKind { KEY_I32, KEY_I64, KEY_TEXT, KEY_ANY } KeyKind;

static ALWAYS_INLINE int compare_keys(KeyKind kind, Vector *const *a, size_t a_row,
                                      Vector *const *b, size_t b_row, size_t key_count)
{
    switch (kind) {
    case KEY_I32:
        return a[0]->i32[a_row] < b[0]->i32[b_row] ? -1 : a[0]->i32[a_row] > b[0]->i32[b_row];
    case KEY_I64:
        return a[0]->i64[a_row] < b[0]->i64[b_row] ? -1 : a[0]->i64[a_row] > b[0]->i64[b_row];
    case KEY_TEXT: return text_compare(vector_text(a[0], a_row), vector_text(b[0], b_row));
    default: return keys_compare(a, a_row, b, b_row, NULL, key_count);
    }
}

static ALWAYS_INLINE void pair_runs(MergeJoin *restrict join, KeyKind kind,
                                    uint32_t *restrict partners)
{
    const uint32_t *probe_starts = join->runs[PROBE].starts,
                   *build_starts = join->runs[BUILD].starts;
    size_t probe_count = join->runs[PROBE].count, build_count = join->runs[BUILD].count;
    size_t probe = 0, build = join->next_run, key_count = join->shapes[PROBE].key_count;
    memset(partners, 0xff, probe_count * sizeof *partners);
#define ORDER(probe_run, build_run)                                                                \
    compare_keys(kind, join->keys[PROBE], probe_starts[probe_run], join->keys[BUILD],              \
                 build_starts[build_run], key_count)
    /* Loops of their own predict well both when nearly all keys match and when few do. The build
     * side is the smaller, so its keys may be far apart among the probe's. */
    while (probe < probe_count && build < build_count) {
        int order = ORDER(probe, build);
        while (order < 0 && probe + STRIDE < probe_count && ORDER(probe + STRIDE, build) < 0)
            probe += STRIDE;
        while (order < 0 && ++probe < probe_count)
            order = ORDER(probe, build);
        while (order > 0 && ++build < build_count)
            order = ORDER(probe, build);
        if (order == 0)
            partners[probe++] = (uint32_t)build++;
    }
#undef ORDER
    join->next_run = build - (build != 0); /* the next batch may go on with the same key */
}

static void find_partners(MergeJoin *join)
{
    const Vector *key = join->keys[PROBE][0];
    bool is_simple =
        join->shapes[PROBE].key_count == 1 && !key->valid && !join->keys[BUILD][0]->valid;
    if (is_simple && key->type->storage == STORAGE_I32)
        pair_runs(join, KEY_I32, join->partners);
    else if (is_simple && key->type->storage == STORAGE_I64)
        pair_runs(join, KEY_I64, join->partners);
    else if (is_simple && key->type->storage == STORAGE_BYTES)
        pair_runs(join, KEY_TEXT, join->partners);
    else
        pair_runs(join, KEY_ANY, join->partners);
}

static Status find_runs(MergeJoin *join, int side, const Batch *batch, Error *err)
{
    const RowShape *shape = &join->shapes[side];
    return key_runs_find(&join->runs[side], shape_keys(shape, batch, join->keys[side]),
                         shape->key_count, batch->row_count, err);
}

/* After the build side's end, the window is empty. */
static Status next_window(MergeJoin *join, Error *err)
{
    KeyRuns *runs = &join->runs[BUILD];
    batch_free(TAKE(join->window));
    join->next_run = 0;
    TRY(stream_next(join->inputs[BUILD], &join->window, err));
    join->window_is_last = !join->window;
    join->held_is_due = join->held != NULL;
    if (join->window) {
        TRY(find_runs(join, BUILD, join->window, err));
    } else {
        SCOPED(BatchBuilder) none = {0};
        TRY(batch_builder_init(&none, join->shapes[BUILD].types, join->shapes[BUILD].column_count,
                               err));
        TRY(batch_builder_finish(&none, &join->window, err));
        shape_keys(&join->shapes[BUILD], join->window, join->keys[BUILD]);
        runs->count = 0;
    }
    bool is_unique = runs->count == join->window->row_count;
    return matcher_set_build(join->matcher,
                             (BuildRows){join->window, is_unique ? NULL : runs->starts}, err);
}

static Status match(MergeJoin *join, Batch *probe, Error *err)
{
    uint32_t *groups;
    TRY(matcher_set_probe(join->matcher, probe, &groups, err));
    TRY(find_runs(join, PROBE, probe, err));
    TRY(RESERVE(join->partners, join->runs[PROBE].count, err));
    find_partners(join);
    key_runs_spread(&join->runs[PROBE], join->partners, groups);
    return STATUS_OK;
}

/* How many of the next probe rows come before the window's last key; or, unless `strictly`, equal
 * it. 0 at the end of the probe side. */
static Status count_next_rows(MergeJoin *join, bool strictly, size_t *count, Error *err)
{
    BatchCursor *cursor = &join->probe;
    const RowShape *shape = &join->shapes[PROBE];
    if (!cursor->batch && join->inputs[PROBE])
        TRY(stream_next(join->inputs[PROBE], &cursor->batch, err));
    if (!cursor->batch)
        stream_close(TAKE(join->inputs[PROBE]));
    size_t end = cursor->batch ? cursor->batch->row_count : 0;
    if (cursor->batch && !join->window_is_last)
        end = rows_search(shape_keys(shape, cursor->batch, join->keys[PROBE]), cursor->row, end,
                          join->keys[BUILD], join->window->row_count - 1, NULL, shape->key_count,
                          strictly);
    *count = end - cursor->row;
    return STATUS_OK;
}

static Status hold_cut_key(MergeJoin *join, Error *err)
{
    const RowShape *shape = &join->shapes[PROBE];
    SCOPED(BatchBuilder) run = {0};
    TRY(batch_builder_init(&run, shape->types, shape->column_count, err));
    for (size_t count = 1; count;) {
        TRY(count_next_rows(join, false, &count, err));
        if (count)
            TRY(batch_builder_append(&run, join->probe.batch, join->probe.row, count, err));
        batch_cursor_skip(&join->probe, count);
        TRY(check_run_size(&join->op, &run, err));
    }
    if (run.row_count > 1 && join->op.plan->order_count > shape->key_count &&
        join->op.plan->join.method == JOIN_BY_MERGE)
        return error_set(err, STATUS_LIMIT,
                         "one join key has too many rows on both sides to keep "
                         "them in order; raise --memory-limit");
    return run.row_count ? batch_builder_finish(&run, &join->held, err) : STATUS_OK;
}

static Status match_held(MergeJoin *join, bool is_first, Error *err)
{
    Batch *probe;
    TRY(batch_slice(join->held, 0, join->held->row_count, &probe, err));
    TRY(match(join, probe, err));
    matcher_set_round(join->matcher, is_first, !join->window_is_cut);
    join->held_is_due = false;
    if (!join->window_is_cut)
        batch_free(TAKE(join->held));
    return STATUS_OK;
}

/* Hands the matcher the probe rows that the window can settle, or closes the window if none. */
static Status feed_matcher(MergeJoin *join, Error *err)
{
    if (join->held_is_due)
        return match_held(join, false, err);
    size_t count;
    TRY(count_next_rows(join, join->window_is_cut, &count, err));
    if (count) {
        Batch *probe;
        TRY(batch_cursor_take(&join->probe, MIN(count, matcher_probe_rows(join->matcher)), &probe,
                              err));
        return match(join, probe, err);
    }
    if (join->window_is_cut && !join->held) {
        TRY(hold_cut_key(join, err));
        if (join->held)
            return match_held(join, true, err);
    }
    join->closing_window = true;
    return STATUS_OK;
}

static Status start(MergeJoin *join, Error *err)
{
    Operator *op = &join->op;
    bool nulls_join = false;
    for (size_t i = 0; i < op->plan->join.null_safe.count; i++)
        nulls_join |= op->plan->join.null_safe.items[i];
    TRY(matcher_open(op, &join->matcher, err));
    TRY(whole_runs_open(op->node, &op->task, &join->shapes[BUILD], join->inputs[BUILD], !nulls_join,
                        &join->window_is_cut, &join->inputs[BUILD], err));
    return next_window(join, err);
}

static Status merge_join_next(Stream *stream, Batch **out, Error *err)
{
    MergeJoin *join = (MergeJoin *)stream;
    const JoinPlan *plan = &join->op.plan->join;
    if (!join->matcher)
        TRY(start(join, err));
    for (;;) {
        TRY((join->closing_window ? matcher_next_leftover : matcher_next)(join->matcher, out, err));
        if (*out ||
            (join->window_is_last && (join->closing_window || !join_keeps_unmatched(plan, PROBE))))
            return STATUS_OK;
        if (!join->closing_window) {
            TRY(feed_matcher(join, err));
            continue;
        }
        if (!join->inputs[PROBE] && !join->held && !join_keeps_unmatched(plan, BUILD))
            return STATUS_OK;
        join->closing_window = false;
        TRY(next_window(join, err));
    }
}

static void merge_join_release(Operator *op)
{
    MergeJoin *join = (MergeJoin *)op;
    for (int side = PROBE; side <= BUILD; side++) {
        stream_close(join->inputs[side]);
        key_runs_release(&join->runs[side]);
    }
    batch_free(join->probe.batch);
    batch_free(join->window);
    batch_free(join->held);
    memory_free(join->partners);
}

Status merge_join_open(Node *node, const Task *task, Stream ***inputs, Stream **out, Error *err)
{
    (void)err;
    MergeJoin *join =
        operator_new(sizeof *join, node, task, merge_join_next, merge_join_release, out);
    for (int side = PROBE; side <= BUILD; side++) {
        join->shapes[side] = join_side_shape(&join->op.arena, node->plan, side);
        join->keys[side] = ARENA_ARRAY(&join->op.arena, Vector *, join->shapes[side].key_count);
    }
    *inputs = join->inputs;
    return STATUS_OK;
}
