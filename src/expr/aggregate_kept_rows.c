/* The state of aggregates that must see all of a group's values at once: the rows themselves, in
 * the order that they came, each with its group. They are sorted by group only when results or
 * states are asked for, and a slot then says where its group's rows are.
 *
 * As the rows pile up, a function that allows it has them condensed, so that each stands for a
 * number of rows: its weight. */
#include "expr/aggregate_kept_rows.h"

#include <math.h>

#include "expr/masks.h"
#include "vector/builder.h"
#include "vector/hash.h"
#include "vector/key_table.h"

#define MIN_CONDENSED_ROWS (4 * BATCH_ROWS)
/* Memory is not short until a thread has a row for each so many bytes of its share of the limit. */
#define ROOMY_BYTES_PER_ROW 256
#define REPEATS_PER_COPY 128

typedef struct Span {
    uint32_t start, end;
} Span;

typedef struct KeptRows {
    BatchBuilder args;
    uint32_t *groups;   /* NULL while there is only group 0 */
    int64_t *weights;   /* NULL while all are 1 */
    uint32_t *by_group; /* NULL until sorted */
    size_t next_condensing;
} KeptRows;

static void kept_rows_release(KeptRows *kept)
{
    batch_builder_release(&kept->args);
    memory_free(kept->groups);
    memory_free(kept->weights);
    memory_free(kept->by_group);
}
DEFINE_SCOPED(KeptRows, kept_rows_release)

static Status start_keeping(const AggregateCall *call, KeptRows *kept, Error *err)
{
    if (kept->args.columns)
        return STATUS_OK;
    SCRATCH const Type **types = NULL;
    TRY(RESERVE(types, call->args.count, err));
    for (size_t arg = 0; arg < call->args.count; arg++)
        types[arg] = call->args.items[arg]->type;
    TRY(batch_builder_init(&kept->args, types, call->args.count, err));
    /* Results must not share a dictionary that goes on growing. */
    for (size_t arg = 0; arg < call->args.count; arg++)
        kept->args.columns[arg].stay_flat = true;
    return STATUS_OK;
}

static Status keep_weights(KeptRows *kept, const int64_t *weights, const uint32_t *rows,
                           size_t count, Error *err)
{
    size_t start = kept->args.row_count;
    size_t known_count = kept->weights ? start : 0;
    if (!weights && !kept->weights)
        return STATUS_OK;
    TRY(RESERVE(kept->weights, start + count, err));
    for (size_t row = known_count; row < start + count; row++)
        kept->weights[row] =
            weights && row >= start ? weights[rows ? rows[row - start] : row - start] : 1;
    return STATUS_OK;
}

static Status need_groups(KeptRows *kept, Error *err)
{
    if (kept->groups)
        return STATUS_OK;
    return memory_create(&kept->groups, (kept->args.row_count + 1) * sizeof *kept->groups, err);
}

/* Appends `rows` of `args` and of `weights`, which may be NULL. With no `rows` it is the arguments
 * from `first` on, and the weights from 0. The caller sets their groups. */
static Status keep_rows(const AggregateCall *call, KeptRows *kept, Vector *const *args,
                        const int64_t *weights, const uint32_t *rows, size_t first, size_t count,
                        Error *err)
{
    size_t total = kept->args.row_count + count;
    if (total >= ROW_NONE)
        return error_set(err, STATUS_LIMIT, "%s cannot hold more than %u values at once",
                         call->name, ROW_NONE - 1);
    memory_free(TAKE(kept->by_group));
    TRY(start_keeping(call, kept, err));
    if (kept->groups)
        TRY(RESERVE(kept->groups, total, err));
    TRY(keep_weights(kept, weights, rows, count, err));
    for (size_t arg = 0; arg < call->args.count && count; arg++)
        TRY(rows ? builder_append_rows(&kept->args.columns[arg], args[arg], rows, count, err)
                 : builder_append(&kept->args.columns[arg], args[arg], first, count, err));
    kept->args.row_count = total;
    return STATUS_OK;
}

/* The rows so far, until the next change. */
static Status kept_args(Accumulator *accumulator, Batch **out, Error *err)
{
    const KeptRows *kept = accumulator->kept;
    const ExprList *args = &accumulator->call.args;
    TRY(batch_new(args->count, kept->args.row_count, out, err));
    for (size_t arg = 0; arg < args->count; arg++) {
        if (kept->args.row_count)
            (*out)->columns[arg] = vector_retain(kept->args.columns[arg].vector);
        else
            TRY(vector_repeat(args->items[arg]->type, VALUE_NULL, 0, &(*out)->columns[arg], err));
    }
    return STATUS_OK;
}

/* Leaves only the rows marked in `is_kept`, and renumbers their groups. */
static Status keep_only(Accumulator *accumulator, const uint8_t *is_kept, const int64_t *weights,
                        uint32_t dropped_groups, Error *err)
{
    KeptRows *kept = accumulator->kept;
    SCRATCH uint32_t *rows = NULL;
    OWNED(Batch) args = NULL;
    TRY(RESERVE(rows, kept->args.row_count, err));
    TRY(kept_args(accumulator, &args, err));
    size_t count = mask_to_rows(is_kept, kept->args.row_count, rows);

    SCOPED(KeptRows) old = *kept;
    *kept = (KeptRows){.next_condensing = old.next_condensing};
    if (old.groups)
        TRY(need_groups(kept, err));
    TRY(keep_rows(&accumulator->call, kept, args->columns, weights, rows, 0, count, err));
    for (size_t index = 0; old.groups && index < count; index++)
        kept->groups[index] = old.groups[rows[index]] - dropped_groups;
    return STATUS_OK;
}

/* ---- Condensing ---- */

Status merge_equal_rows(const AggregateCall *call, const Batch *rows, int64_t *weights, Error *err)
{
    (void)call;
    SCRATCH uint32_t *ids = NULL;
    SCRATCH uint32_t *first_rows = NULL;
    size_t id_count;
    TRY(number_distinct(rows->columns, rows->column_count, &ids, &id_count, err));
    TRY(RESERVE(first_rows, id_count, err));
    memset(first_rows, 0xff, id_count * sizeof *first_rows);
    for (uint32_t row = 0; row < rows->row_count; row++) {
        uint32_t *first = &first_rows[ids[row]];
        int64_t weight = weights[row];
        *first = MIN(*first, row);
        weights[row] = 0;
        weights[*first] += weight;
    }
    return STATUS_OK;
}

Status number_distinct(Vector *const *columns, size_t column_count, uint32_t **ids,
                       size_t *id_count, Error *err)
{
    SCRATCH const Type **types = NULL;
    OWNED(KeyTable) table = NULL;
    TRY(RESERVE(types, column_count, err));
    for (size_t column = 0; column < column_count; column++)
        types[column] = columns[column]->type;
    TRY(key_table_open(types, column_count, &table, err));
    TRY(RESERVE(*ids, columns[0]->length, err));
    TRY(key_table_add(table, columns, columns[0]->length, *ids, err));
    *id_count = key_table_count(table);
    return STATUS_OK;
}

/* The group and the arguments of `count` kept `rows`, or of all if that is NULL. */
static Status rows_with_groups(const KeptRows *kept, const uint32_t *rows, size_t count,
                               Batch **out, Error *err)
{
    TRY(batch_new(1 + kept->args.column_count, count, out, err));
    Vector **columns = (*out)->columns;
    TRY(vector_new(type_of(TYPE_INT), count, &columns[0], err));
    for (size_t index = 0; index < count; index++)
        columns[0]->i32[index] =
            kept->groups ? (int32_t)kept->groups[rows ? rows[index] : index] : 0;
    for (size_t arg = 0; arg < kept->args.column_count; arg++) {
        const Vector *values = kept->args.columns[arg].vector;
        if (rows)
            TRY(vector_gather(values, rows, count, &columns[1 + arg], err));
        else
            columns[1 + arg] = vector_retain(values);
    }
    return STATUS_OK;
}

/* About how many kept rows equal a typical one, itself included: by the birthday rule, in
 * proportion to the repeats among rows drawn at random. It errs low once that is many. */
static Status estimate_copies(const KeptRows *kept, double *out, Error *err)
{
    uint64_t row_count = kept->args.row_count;
    size_t draw_count = (size_t)sqrt(2.0 * REPEATS_PER_COPY * (double)row_count), distinct_count;
    SCRATCH uint32_t *rows = NULL;
    OWNED(Batch) drawn = NULL;
    TRY(RESERVE(rows, draw_count, err));
    for (size_t draw = 0; draw < draw_count; draw++)
        rows[draw] = (uint32_t)((hash_word(hash_word(draw)) >> 32) * row_count >> 32);
    TRY(rows_with_groups(kept, rows, draw_count, &drawn, err));
    TRY(number_distinct(drawn->columns, drawn->column_count, &rows, &distinct_count, err));
    *out = (double)(draw_count - distinct_count) / REPEATS_PER_COPY;
    return STATUS_OK;
}

/* Keeps the condensed rows if there are at most `most`, and says how many there are. */
static Status condense(Accumulator *accumulator, size_t most, size_t *kept_count, Error *err)
{
    const KeptRows *kept = accumulator->kept;
    size_t count = kept->args.row_count;
    SCRATCH int64_t *weights = NULL;
    SCRATCH uint8_t *is_kept = NULL;
    OWNED(Batch) rows = NULL;
    TRY(RESERVE(weights, count, err));
    for (size_t row = 0; row < count; row++)
        weights[row] = kept->weights ? kept->weights[row] : 1;
    TRY(rows_with_groups(kept, NULL, count, &rows, err));
    TRY(accumulator->call.kernel->condense(&accumulator->call, rows, weights, err));
    batch_free(TAKE(rows));
    TRY(RESERVE(is_kept, count, err));
    for (size_t row = 0; row < count; row++)
        is_kept[row] = weights[row] != 0;
    *kept_count = mask_count(is_kept, count);
    return *kept_count <= most ? keep_only(accumulator, is_kept, weights, 0, err) : STATUS_OK;
}

static Status condense_if_due(Accumulator *accumulator, Error *err)
{
    KeptRows *kept = accumulator->kept;
    size_t count = kept->args.row_count, kept_count = count;
    if (!accumulator->call.kernel->condense ||
        count < MAX(kept->next_condensing, MIN_CONDENSED_ROWS))
        return STATUS_OK;
    /* Rows that hardly repeat are not worth another look until memory is short. Thinning changes
     * the result, so when it happens may not depend on the limit. */
    bool is_lossless = accumulator->call.kernel->condense == merge_equal_rows;
    const Settings *settings = &accumulator->ctx->settings;
    size_t share_bytes = (size_t)(settings->memory_limit_bytes / settings->threads);
    size_t roomy_rows = is_lossless ? share_bytes / ROOMY_BYTES_PER_ROW : 0;
    size_t most = count / 4 * (count < roomy_rows ? 1 : 3);
    double copies = INFINITY;
    if (is_lossless)
        TRY(estimate_copies(kept, &copies, err));
    if (copies >= (count < roomy_rows ? 2.5 : 1.5))
        TRY(condense(accumulator, most, &kept_count, err));
    kept->next_condensing = kept_count <= most ? 3 * kept_count : MAX(8 * count, roomy_rows);
    return STATUS_OK;
}

/* ---- The kernel's steps ---- */

Status kept_rows_update(Accumulator *accumulator, Vector *const *args, const Groups *groups,
                        Error *err)
{
    KeptRows *kept = accumulator->kept;
    size_t start = kept->args.row_count, count = groups->row_count;
    SCRATCH uint32_t *rows = NULL;
    SCOPED(FirstCodes) firsts = {0};
    if (accumulator->call.kernel->condense == merge_equal_rows && accumulator->call.args.count == 1)
        TRY(first_codes_find(&firsts, args[0], groups, err));
    const uint8_t *is_kept = firsts.is_first ? firsts.is_first : args[0]->valid;
    if (is_kept) {
        TRY(RESERVE(rows, count, err));
        count = mask_to_rows(is_kept, count, rows);
    }
    if (groups->ids)
        TRY(need_groups(kept, err));
    TRY(keep_rows(&accumulator->call, kept, args, firsts.counts, rows, 0, count, err));
    uint32_t *restrict kept_groups = kept->groups;
    for (size_t index = 0; kept_groups && index < count; index++)
        kept_groups[start + index] = (uint32_t)group_of(groups, rows ? rows[index] : index);
    return condense_if_due(accumulator, err);
}

/* A state is an array of the arguments, and one of their weights, which is empty if all are 1. */
const Type *kept_rows_state_type(Arena *arena, const AggregateCall *call)
{
    size_t arg_count = call->args.count;
    Field *args = ARENA_ARRAY(arena, Field, arg_count);
    for (size_t arg = 0; arg < arg_count; arg++)
        args[arg] = (Field){arena_printf(arena, "arg%zu", arg), call->args.items[arg]->type};
    Field fields[] = {{"rows", type_array(arena, type_struct(arena, args, arg_count))},
                      {"weights", type_array(arena, type_of(TYPE_BIGINT))}};
    return type_struct(arena, fields, 1 + (call->kernel->condense != NULL));
}

/* One for each row of the states; NULL if all are 1. */
static Status weights_of_states(const Vector *states, int64_t **out, Error *err)
{
    const Vector *given = states->type->field_count > 1 ? states->children[1] : NULL;
    if (!given || given->offsets[states->length] == given->offsets[0])
        return STATUS_OK;
    const int64_t *offsets = states->children[0]->offsets;
    TRY(RESERVE(*out, (size_t)(offsets[states->length] - offsets[0]), err));
    for (size_t state = 0; state < states->length; state++) {
        int64_t *weights = *out + (offsets[state] - offsets[0]), first = given->offsets[state];
        bool is_given = given->offsets[state + 1] > first;
        for (int64_t row = 0; row < offsets[state + 1] - offsets[state]; row++)
            weights[row] = is_given ? given->children[0]->i64[first + row] : 1;
    }
    return STATUS_OK;
}

Status kept_rows_merge(Accumulator *accumulator, const Vector *states, const Groups *groups,
                       Error *err)
{
    KeptRows *kept = accumulator->kept;
    const Vector *rows = states->children[0];
    const int64_t *offsets = rows->offsets;
    size_t next = kept->args.row_count, count = (size_t)(offsets[groups->row_count] - offsets[0]);
    SCRATCH int64_t *weights = NULL;
    TRY(weights_of_states(states, &weights, err));
    if (groups->ids)
        TRY(need_groups(kept, err));
    TRY(keep_rows(&accumulator->call, kept, rows->children[0]->children, weights, NULL,
                  (size_t)offsets[0], count, err));
    for (size_t state = 0; kept->groups && state < groups->row_count; state++) {
        uint32_t *restrict kept_groups = kept->groups, group = (uint32_t)group_of(groups, state);
        for (size_t end = next + (size_t)(offsets[state + 1] - offsets[state]); next < end; next++)
            kept_groups[next] = group;
    }
    return condense_if_due(accumulator, err);
}

/* 8 if the next 8 rows share a group, and otherwise 1. Merged states bring long runs, whose rows
 * would each wait for the count of the one before. */
static ALWAYS_INLINE size_t rows_alike(const uint32_t *groups, size_t left)
{
    enum { RUN = 8 };
    bool is_run = left >= RUN && groups[0] == groups[RUN - 1] &&
                  memcmp(groups, groups + 1, (RUN - 1) * sizeof *groups) == 0;
    return is_run ? RUN : 1;
}

static Status sort_by_group(Accumulator *accumulator, Error *err)
{
    KeptRows *kept = accumulator->kept;
    if (kept->by_group)
        return STATUS_OK;
    TRY(need_groups(kept, err));
    TRY(RESERVE(kept->by_group, kept->args.row_count, err));
    Span *spans = accumulator_slot(accumulator, 0);
    memset(spans, 0, accumulator->group_count * sizeof *spans);
    const uint32_t *groups = kept->groups;
    size_t row_count = kept->args.row_count;
    for (size_t row = 0, step; row < row_count; row += step) {
        step = rows_alike(groups + row, row_count - row);
        spans[groups[row]].end += (uint32_t)step;
    }
    uint32_t start = 0;
    for (size_t group = 0; group < accumulator->group_count; group++) {
        uint32_t size = spans[group].end;
        spans[group] = (Span){start, start};
        start += size;
    }
    for (size_t row = 0, step; row < row_count; row += step) {
        step = rows_alike(groups + row, row_count - row);
        Span *span = &spans[groups[row]];
        for (size_t index = 0, end = span->end; index < step; index++)
            kept->by_group[end + index] = (uint32_t)(row + index);
        span->end += (uint32_t)step;
    }
    return STATUS_OK;
}

/* The rows of some groups, gathered so that each group's lie together. */
typedef struct GroupedRows {
    Batch *args;
    Vector *weights; /* NULL while all are 1 */
    uint32_t *offsets;
} GroupedRows;

static void grouped_rows_release(GroupedRows *grouped)
{
    batch_free(grouped->args);
    vector_release(grouped->weights);
    memory_free(grouped->offsets);
}
DEFINE_SCOPED(GroupedRows, grouped_rows_release)

static Status gather_groups(Accumulator *accumulator, const Span *spans, size_t count,
                            GroupedRows *out, Error *err)
{
    const KeptRows *kept = accumulator->kept;
    TRY(RESERVE(out->offsets, count + 1, err));
    out->offsets[0] = 0;
    if (count == 1 && accumulator->group_count == 1 && !kept->weights) {
        out->offsets[1] = (uint32_t)kept->args.row_count;
        return kept_args(accumulator, &out->args, err);
    }
    if (count)
        TRY(sort_by_group(accumulator, err));
    for (size_t group = 0; group < count; group++)
        out->offsets[group + 1] = out->offsets[group] + spans[group].end - spans[group].start;

    const uint32_t *rows = count ? kept->by_group + spans[0].start : NULL;
    size_t row_count = out->offsets[count];
    OWNED(Batch) args = NULL;
    TRY(kept_args(accumulator, &args, err));
    TRY(batch_gather(args, rows, row_count, &out->args, err));
    if (!kept->weights)
        return STATUS_OK;
    TRY(vector_new(type_of(TYPE_BIGINT), row_count, &out->weights, err));
    for (size_t index = 0; index < row_count; index++)
        out->weights->i64[index] = kept->weights[rows[index]];
    return STATUS_OK;
}

/* An array for each group, whose items the caller sets. With no `offsets` all are empty. */
static Status new_arrays(const Type *type, const uint32_t *offsets, size_t count, Vector **out,
                         Error *err)
{
    TRY(vector_new(type, count, out, err));
    for (size_t group = 0; group <= count; group++)
        (*out)->offsets[group] = offsets ? offsets[group] : 0;
    return STATUS_OK;
}

Status kept_rows_states(Accumulator *accumulator, const void *slots, size_t count, Vector **out,
                        Error *err)
{
    const Type *type = accumulator->call.state_type;
    SCOPED(GroupedRows) grouped = {0};
    OWNED(Vector) states = NULL;
    TRY(gather_groups(accumulator, slots, count, &grouped, err));
    TRY(vector_new(type, count, &states, err));
    TRY(new_arrays(type->fields[0].type, grouped.offsets, count, &states->children[0], err));
    Vector *rows = states->children[0];
    TRY(vector_new(type_element(rows->type), grouped.args->row_count, &rows->children[0], err));
    for (size_t arg = 0; arg < grouped.args->column_count; arg++)
        rows->children[0]->children[arg] = TAKE(grouped.args->columns[arg]);
    if (type->field_count > 1) {
        TRY(new_arrays(type->fields[1].type, grouped.weights ? grouped.offsets : NULL, count,
                       &states->children[1], err));
        if (!grouped.weights)
            TRY(vector_new(type_of(TYPE_BIGINT), 0, &grouped.weights, err));
        states->children[1]->children[0] = TAKE(grouped.weights);
    }
    *out = TAKE(states);
    return STATUS_OK;
}

Status kept_rows_results(Accumulator *accumulator, const void *slots, size_t count, Vector **out,
                         Error *err)
{
    SCOPED(GroupedRows) grouped = {0};
    TRY(gather_groups(accumulator, slots, count, &grouped, err));
    Spans spans = {grouped.args, grouped.weights ? grouped.weights->i64 : NULL, grouped.offsets,
                   grouped.offsets + 1, count};
    return accumulator->call.kernel->summarize(accumulator->ctx, &accumulator->call, &spans, out,
                                               err);
}

static Status drop_rows(Accumulator *accumulator, size_t count, Error *err)
{
    const KeptRows *kept = accumulator->kept;
    SCRATCH uint8_t *is_kept = NULL;
    TRY(RESERVE(is_kept, kept->args.row_count, err));
    for (size_t row = 0; row < kept->args.row_count; row++)
        is_kept[row] = (kept->groups ? kept->groups[row] : 0) >= count;
    return keep_only(accumulator, is_kept, kept->weights, (uint32_t)count, err);
}

static void release_rows(Accumulator *accumulator)
{
    kept_rows_release(accumulator->kept);
}

static size_t rows_size_bytes(const Accumulator *accumulator)
{
    const KeptRows *kept = accumulator->kept;
    return batch_builder_size_bytes(&kept->args) + memory_capacity(kept->groups) +
           memory_capacity(kept->weights) + memory_capacity(kept->by_group);
}

const KeptValues kept_rows = {sizeof(KeptRows), release_rows, rows_size_bytes, drop_rows};
