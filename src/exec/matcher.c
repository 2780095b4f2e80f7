/* Turns the groups that probe rows fall in into a join's rows.
 *
 * Inner and outer joins give pairs of rows, where ROW_NONE stands for the NULLs of an unmatched
 * one. Semi, anti and mark joins give rows of their left side by whether those matched. The left
 * side may be either one: what the build side gives for itself comes after the last probe.
 *
 * Probe rows come out in the order that they went in. */
#include "exec/join.h"

#define MARK 2 /* a third "side" that an output column can come from */

typedef struct Source {
    int side;
    size_t position;
} Source;

typedef struct Pairs {
    uint32_t *rows[2];
    size_t count;
} Pairs;

struct Matcher {
    Operator *op;
    const JoinPlan *join;
    RowShape shapes[2];
    bool gives_pairs, tracks_build;
    Source *outputs, *tested;
    size_t tested_count;
    Evaluator *condition;

    BuildRows build;
    uint8_t *build_matched;
    size_t next_leftover;
    size_t probe_limit, batch_pairs; /* keep batches of long values small */
    bool build_has_null;

    Batch *probe;
    uint32_t *groups;
    RowSpans spans;              /* if it has ends, `groups` are its starts */
    const BranchIndex *branches; /* if set, `hits` stand in for both */
    BranchHits hits;
    uint8_t *probe_matched;
    bool fresh;             /* nothing has been done with the probe batch yet */
    size_t row, pair_index; /* the next pair: a probe row, and a place in its group */
    bool first_round, last_round;
    Pairs pairs, spare;
};

static Source *find_sources(Arena *arena, const Plan *plan, const ColumnList *columns)
{
    Source *sources = ARENA_ARRAY(arena, Source, columns->count);
    for (size_t i = 0; i < columns->count; i++) {
        sources[i].side = MARK;
        for (int side = PROBE; side <= BUILD; side++) {
            ptrdiff_t position =
                columns_find(&plan->inputs.items[side]->output, columns->items[i].id);
            if (position >= 0)
                sources[i] = (Source){side, (size_t)position};
        }
    }
    return sources;
}

static void matcher_release(void *state)
{
    Matcher *matcher = state;
    batch_free(matcher->probe);
    memory_free(matcher->groups);
    memory_free(matcher->spans.ends);
    memory_free(matcher->hits.groups);
    memory_free(matcher->probe_matched);
    memory_free(matcher->build_matched);
    for (int side = PROBE; side <= BUILD; side++) {
        memory_free(matcher->pairs.rows[side]);
        memory_free(matcher->spare.rows[side]);
    }
}

Status matcher_open(Operator *op, Matcher **out, Error *err)
{
    const Plan *plan = op->plan;
    const JoinPlan *join = &plan->join;
    Matcher *matcher = *out = ARENA_NEW(&op->arena, Matcher, op, join);
    arena_defer(&op->arena, matcher_release, matcher);
    for (int side = PROBE; side <= BUILD; side++)
        matcher->shapes[side] = join_side_shape(&op->arena, plan, side);
    matcher->gives_pairs =
        join->kind != JOIN_SEMI && join->kind != JOIN_ANTI && join->kind != JOIN_MARK;
    matcher->tracks_build = join_tracks_build(join);
    matcher->outputs = find_sources(&op->arena, plan, &plan->output);
    if (!plan->logical->join.condition)
        return STATUS_OK;
    ColumnList *tested = ARENA_NEW(&op->arena, ColumnList, 0);
    expr_collect_columns(&op->arena, plan->logical->join.condition, tested);
    matcher->tested = find_sources(&op->arena, plan, tested);
    matcher->tested_count = tested->count;
    return operator_evaluator(op, plan->logical->join.condition, tested, &matcher->condition, err);
}

static Status clear_flags(uint8_t **flags, size_t count, Error *err)
{
    TRY(RESERVE(*flags, count, err));
    memset(*flags, 0, count);
    return STATUS_OK;
}

static Status pairs_reserve(Pairs *pairs, size_t count, Error *err)
{
    TRY(RESERVE(pairs->rows[PROBE], count, err));
    return RESERVE(pairs->rows[BUILD], count, err);
}

Status matcher_set_build(Matcher *matcher, BuildRows build, Error *err)
{
    matcher->build = build;
    matcher->next_leftover = 0;
    matcher->probe_limit = batch_ordinary_rows(build.batch, 16 * matcher->op->batch_rows);
    if (matcher->op->plan->logical->join.null_aware) {
        const Vector *key = build.batch->columns[matcher->shapes[BUILD].keys[0]];
        matcher->build_has_null = key->valid && memchr(key->valid, 0, key->length);
    }
    return matcher->tracks_build ? clear_flags(&matcher->build_matched, build.batch->row_count, err)
                                 : STATUS_OK;
}

size_t matcher_probe_rows(const Matcher *matcher)
{
    return matcher->probe_limit;
}

Status matcher_set_probe(Matcher *matcher, Batch *probe, uint32_t **groups, Error *err)
{
    matcher->probe = probe;
    matcher->branches = NULL;
    matcher->fresh = matcher->first_round = matcher->last_round = true;
    matcher->batch_pairs =
        batch_ordinary_rows(probe, MIN(matcher->probe_limit, matcher->op->batch_rows));
    matcher->row = matcher->pair_index = 0;
    TRY(RESERVE(matcher->groups, probe->row_count, err));
    *groups = matcher->groups;
    return pairs_reserve(&matcher->pairs, MAX(probe->row_count, matcher->op->batch_rows), err);
}

Status matcher_find_spans(Matcher *matcher, const RangeIndex *index, Error *err)
{
    RowSpans *spans = &matcher->spans;
    spans->starts = matcher->groups;
    TRY(RESERVE(spans->ends, matcher->probe->row_count, err));
    TRY(range_index_find(index, matcher->probe, spans, err));
    for (size_t row = 0, count = matcher->probe->row_count; row < count; row++)
        spans->starts[row] = spans->starts[row] < spans->ends[row] ? spans->starts[row] : ROW_NONE;
    return STATUS_OK;
}

Status matcher_try_branches(Matcher *matcher, const BranchIndex *index, Error *err)
{
    const uint32_t *groups = matcher->groups, *ends = matcher->spans.ends;
    uint64_t pair_count = 0;
    for (size_t row = 0, count = matcher->probe->row_count; row < count; row++)
        if (groups[row] != ROW_NONE)
            pair_count += ends ? ends[row] - groups[row] : group_size(&matcher->build, groups[row]);
    TRY(branch_index_find(index, matcher->probe, &matcher->hits, err));
    if (matcher->hits.pair_count < pair_count)
        matcher->branches = index;
    return STATUS_OK;
}

void matcher_set_round(Matcher *matcher, bool first, bool last)
{
    matcher->first_round = first;
    matcher->last_round = last;
}

static void unmatch_null_keys(Matcher *matcher)
{
    for (size_t i = 0; i < matcher->shapes[PROBE].key_count; i++)
        if (!matcher->join->null_safe.items[i])
            unmatch_nulls(matcher->probe->columns[matcher->shapes[PROBE].keys[i]], matcher->groups);
}

/* Each side's `rows` may be NULL for all of its rows. `may_lack` says which may hold ROW_NONE; a
 * side that is wholly absent has no batch. */
typedef struct Picks {
    const Batch *batches[2];
    const uint32_t *rows[2];
    bool may_lack[2];
    size_t count;
    const Vector *mark;
} Picks;

static Status assemble(const Matcher *matcher, const Source *sources, size_t column_count,
                       const Picks *picks, Batch **out, Error *err)
{
    if (!picks->count)
        return STATUS_OK;
    OWNED(Batch) result = NULL;
    TRY(batch_new(column_count, picks->count, &result, err));
    for (size_t i = 0; i < column_count; i++) {
        int side = sources[i].side;
        Vector **to = &result->columns[i];
        if (side == MARK) {
            *to = vector_retain(picks->mark);
        } else if (!picks->batches[side]) {
            TRY(vector_repeat(matcher->shapes[side].types[sources[i].position], VALUE_NULL,
                              picks->count, to, err));
        } else if (!picks->rows[side]) {
            *to = vector_retain(picks->batches[side]->columns[sources[i].position]);
        } else {
            TRY((picks->may_lack[side] ? vector_gather_or_null : vector_gather)(
                picks->batches[side]->columns[sources[i].position], picks->rows[side], picks->count,
                to, err));
        }
    }
    *out = TAKE(result);
    return STATUS_OK;
}

static Status emit(const Matcher *matcher, const Picks *picks, Batch **out, Error *err)
{
    return assemble(matcher, matcher->outputs, matcher->op->plan->output.count, picks, out, err);
}

static Picks picks_of_pairs(const Matcher *matcher)
{
    return (Picks){{matcher->probe, matcher->build.batch},
                   {matcher->pairs.rows[PROBE], matcher->pairs.rows[BUILD]},
                   .count = matcher->pairs.count};
}

/* Returns whether all rows have a group. */
static KERNEL bool flag_matched(const uint32_t *restrict groups, size_t count,
                                uint8_t *restrict flags)
{
    uint8_t all = 1;
    for (size_t row = 0; row < count; row++) {
        flags[row] = groups[row] != ROW_NONE;
        all &= flags[row];
    }
    return all;
}

/* With unique build keys and no condition, a row's group is its partner. */
static Status pair_uniquely(Matcher *matcher, bool all_matched, Batch **out, Error *err)
{
    const uint32_t *groups = matcher->groups;
    size_t row_count = matcher->probe->row_count;
    Picks picks = {
        {matcher->probe, matcher->build.batch}, {NULL, groups}, {false, !all_matched}, row_count};
    if (!all_matched && !join_keeps_unmatched(matcher->join, PROBE)) {
        uint32_t *restrict probe_rows = matcher->pairs.rows[PROBE];
        uint32_t *restrict build_rows = matcher->pairs.rows[BUILD];
        size_t count = mask_to_rows(matcher->probe_matched, row_count, probe_rows);
        for (size_t i = 0; i < count; i++)
            build_rows[i] = groups[probe_rows[i]];
        matcher->pairs.count = count;
        picks = picks_of_pairs(matcher);
    }
    return emit(matcher, &picks, out, err);
}

/* With no condition, all the rows of a group match together. */
static void flag_groups(Matcher *matcher)
{
    const BuildRows *build = &matcher->build;
    uint32_t *rows = matcher->pairs.rows[PROBE];
    size_t count = mask_to_rows(matcher->probe_matched, matcher->probe->row_count, rows);
    for (size_t i = 0; i < count; i++) {
        uint32_t group = matcher->groups[rows[i]];
        size_t index = group_start(build, group), end = group_start(build, group + 1);
        if (end - index > 1 && matcher->build_matched[build_row(build, index)])
            continue;
        for (; index < end; index++)
            matcher->build_matched[build_row(build, index)] = 1;
    }
}

/* Lists up to a batch of pairs with equal keys, from where the last call stopped. */
static void list_pairs(Matcher *matcher)
{
    const BuildRows build = matcher->build;
    const uint32_t *ends = matcher->spans.ends;
    uint32_t *restrict probe_rows = matcher->pairs.rows[PROBE];
    uint32_t *restrict build_rows = matcher->pairs.rows[BUILD];
    size_t count = 0, limit = matcher->batch_pairs, row = matcher->row, skip = matcher->pair_index;
    for (size_t row_count = matcher->probe->row_count; row < row_count && count < limit;
         row++, skip = 0) {
        uint32_t group = matcher->groups[row];
        if (group == ROW_NONE)
            continue;
        size_t first = group_start(&build, group) + skip;
        size_t left = (ends ? ends[row] : group_start(&build, group + 1)) - first;
        size_t taken = MIN(left, limit - count);
        for (size_t i = 0; i < taken; i++, count++) {
            probe_rows[count] = (uint32_t)row;
            build_rows[count] = build_row(&build, first + i);
        }
        if (taken < left) {
            skip += taken;
            break;
        }
    }
    matcher->row = row;
    matcher->pair_index = skip;
    matcher->pairs.count = count;
}

static void list_branch_pairs(Matcher *matcher)
{
    Pairs *pairs = &matcher->pairs;
    pairs->count = 0;
    while (matcher->row < matcher->probe->row_count && pairs->count < matcher->batch_pairs) {
        size_t count = branch_index_list(matcher->branches, &matcher->hits, matcher->row,
                                         &matcher->pair_index, matcher->batch_pairs - pairs->count,
                                         pairs->rows[BUILD] + pairs->count);
        while (count--)
            pairs->rows[PROBE][pairs->count++] = (uint32_t)matcher->row;
        matcher->row += !matcher->pair_index;
    }
}

static Status test_pairs(Matcher *matcher, Error *err)
{
    Pairs *pairs = &matcher->pairs;
    OWNED(Batch) tested = NULL;
    SCRATCH uint32_t *passed = NULL;
    Picks picks = picks_of_pairs(matcher);
    TRY(assemble(matcher, matcher->tested, matcher->tested_count, &picks, &tested, err));
    if (!tested)
        return STATUS_OK;
    TRY(RESERVE(passed, pairs->count, err));
    TRY(evaluator_select(matcher->condition, tested, passed, &pairs->count, err));
    for (int side = PROBE; side <= BUILD; side++)
        for (size_t i = 0; i < pairs->count; i++)
            pairs->rows[side][i] = pairs->rows[side][passed[i]];
    return STATUS_OK;
}

static Status flag_pairs(Matcher *matcher, Error *err)
{
    const Pairs *pairs = &matcher->pairs;
    bool repeated = false;
    for (size_t i = 0; i < pairs->count; i++) {
        repeated |= matcher->probe_matched[pairs->rows[PROBE][i]];
        matcher->probe_matched[pairs->rows[PROBE][i]] = 1;
    }
    for (size_t i = 0; matcher->tracks_build && i < pairs->count; i++)
        matcher->build_matched[pairs->rows[BUILD][i]] = 1;
    if (repeated && matcher->join->kind == JOIN_SINGLE)
        return error_set(err, STATUS_DATA, "a subquery used as a value returned more than one row");
    return STATUS_OK;
}

/* Puts the unmatched probe rows from `row` up to the next pair in their places among the pairs. */
static Status add_unmatched(Matcher *matcher, size_t row, Error *err)
{
    Pairs pairs = matcher->pairs, *all = &matcher->spare;
    TRY(pairs_reserve(all, pairs.count + matcher->row - row, err));
    all->count = 0;
    for (size_t i = 0; i < pairs.count || row < matcher->row;) {
        bool is_pair = i < pairs.count && pairs.rows[PROBE][i] <= row;
        all->rows[PROBE][all->count] = is_pair ? pairs.rows[PROBE][i] : (uint32_t)row;
        all->rows[BUILD][all->count] = is_pair ? pairs.rows[BUILD][i] : ROW_NONE;
        all->count += is_pair || !matcher->probe_matched[row];
        i += is_pair;
        row += !is_pair;
    }
    return STATUS_OK;
}

static Status next_pairs(Matcher *matcher, Batch **out, Error *err)
{
    size_t first_row = matcher->row;
    TRY(task_check(matcher->op->ctx, &matcher->op->task, err));
    /* Once a probe row has matched, a semi join has no use for its other partners. */
    if (matcher->pair_index && !matcher->gives_pairs && !matcher->tracks_build &&
        matcher->probe_matched[matcher->row]) {
        matcher->row++;
        matcher->pair_index = 0;
    }
    (matcher->branches ? list_branch_pairs : list_pairs)(matcher);
    if (matcher->condition && !matcher->spans.is_exact)
        TRY(test_pairs(matcher, err));
    if (matcher->join->kind != JOIN_INNER)
        TRY(flag_pairs(matcher, err));
    if (!matcher->gives_pairs)
        return STATUS_OK;
    Picks picks = picks_of_pairs(matcher);
    if (matcher->last_round && join_keeps_unmatched(matcher->join, PROBE)) {
        TRY(add_unmatched(matcher, first_row, err));
        const Pairs *all = &matcher->spare;
        picks = (Picks){{matcher->probe, matcher->build.batch},
                        {all->rows[PROBE], all->rows[BUILD]},
                        {false, true},
                        all->count};
    }
    return emit(matcher, &picks, out, err);
}

/* IN's third value: an unmatched row is unknown if a NULL on either side might have matched. */
static Status mark_unknown(const Matcher *matcher, Vector *mark, Error *err)
{
    const Vector *key = matcher->probe->columns[matcher->shapes[PROBE].keys[0]];
    if (!matcher->build.batch->row_count || (!matcher->build_has_null && !key->valid))
        return STATUS_OK;
    TRY(vector_add_validity(mark, err));
    for (size_t row = 0; row < mark->length; row++)
        mark->valid[row] =
            mark->bools[row] || (!matcher->build_has_null && vector_is_valid(key, row));
    return STATUS_OK;
}

/* Gives `count` rows of one side, from `first`, by whether they matched. */
static Status emit_by_flags(Matcher *matcher, int side, size_t first, size_t count, Batch **out,
                            Error *err)
{
    JoinKind kind = matcher->join->kind;
    const Batch *batch = side == PROBE ? matcher->probe : matcher->build.batch;
    OWNED(Vector) mark = NULL;
    TRY(vector_new(type_of(TYPE_BOOLEAN), count, &mark, err));
    memcpy(mark->bools, (side == PROBE ? matcher->probe_matched : matcher->build_matched) + first,
           count);
    if (matcher->op->plan->logical->join.null_aware)
        TRY(mark_unknown(matcher, mark, err));
    for (size_t i = 0; kind != JOIN_SEMI && kind != JOIN_MARK && i < count; i++)
        mark->bools[i] = !mark->bools[i] & vector_is_valid(mark, i);

    TRY(pairs_reserve(&matcher->pairs, count, err));
    uint32_t *rows = matcher->pairs.rows[side];
    Picks picks = {.count = kind == JOIN_MARK ? count : mask_to_rows(mark->bools, count, rows),
                   .mark = mark};
    for (size_t i = 0; i < picks.count; i++)
        rows[i] = (uint32_t)(first + (kind == JOIN_MARK ? i : rows[i]));
    picks.batches[side] = batch;
    picks.rows[side] = picks.count == batch->row_count ? NULL : rows;
    return emit(matcher, &picks, out, err);
}

static Status begin_probe(Matcher *matcher, Batch **out, Error *err)
{
    matcher->fresh = false;
    unmatch_null_keys(matcher);
    if (matcher->first_round)
        TRY(clear_flags(&matcher->probe_matched, matcher->probe->row_count, err));
    bool in_rounds = !matcher->first_round || !matcher->last_round;
    if (matcher->condition || (matcher->gives_pairs && (matcher->build.starts || in_rounds)))
        return STATUS_OK;
    matcher->row = matcher->probe->row_count;
    bool all_matched = flag_matched(matcher->groups, matcher->row, matcher->probe_matched);
    if (matcher->tracks_build)
        flag_groups(matcher);
    return matcher->gives_pairs ? pair_uniquely(matcher, all_matched, out, err) : STATUS_OK;
}

Status matcher_next(Matcher *matcher, Batch **out, Error *err)
{
    if (!matcher->probe)
        return STATUS_OK;
    size_t row_count = matcher->probe->row_count;
    if (matcher->fresh)
        TRY(begin_probe(matcher, out, err));
    while (!*out && matcher->row < row_count)
        TRY(next_pairs(matcher, out, err));
    if (matcher->row < row_count)
        return STATUS_OK;
    if (!matcher->gives_pairs && !matcher->tracks_build && matcher->last_round)
        TRY(emit_by_flags(matcher, PROBE, 0, row_count, out, err));
    batch_free(TAKE(matcher->probe));
    return STATUS_OK;
}

Status matcher_next_leftover(Matcher *matcher, Batch **out, Error *err)
{
    size_t row_count = matcher->tracks_build ? matcher->build.batch->row_count : 0;
    while (!*out && matcher->next_leftover < row_count) {
        size_t first = matcher->next_leftover,
               count = MIN(MIN(matcher->op->batch_rows, matcher->probe_limit), row_count - first);
        matcher->next_leftover += count;
        TRY(emit_by_flags(matcher, BUILD, first, count, out, err));
    }
    return STATUS_OK;
}
