/* Tries every filtered column, every period of a date or timestamp, and every pair of those, on the
 * sample. Of those whose directories are few and large enough, it takes the one that leaves the
 * workload least to read. Pairs count only the combinations that occur, so city and country make no
 * more directories than city. */
#include <math.h>
#include <stdlib.h>

#include "advice/rules.h"
#include "advice/sample.h"
#include "advice/study.h"
#include "base/size_text.h"
#include "command/rows.h"
#include "expr/evaluator.h"
#include "layout/partition.h"
#include "plan/derived_filters.h"
#include "sql/logical_expr.h"
#include "sql/parse.h"

#define MAX_CANDIDATES 16
/* A key is of use if some query skips this much by it. */
#define MIN_SKIPPED 0.25
/* In shares of the table that the average query reads: the costs of a key, of twice the
 * directories, of their being larger than the aim, and of twice that size. */
#define COST_OF_KEY 0.005
#define COST_OF_DOUBLING 0.0002
#define COST_OF_OVERSIZE 0.05
#define COST_OF_OVERSIZE_DOUBLING 0.01
/* A join or aggregate by bucket that meets several directories can no longer stream one sorted
 * file, which on TPC-H cost it about one more scan. That counts for less with each doubling of the
 * table past the aim, and for nothing after this many. */
#define MERGING_FADES_AFTER 5
#define MAX_NAME_BYTES 100

const char *const GRAIN_NAMES[] = {"value", "year", "month", "day"};

/* The values of a key that one visit must open: those marked, or else a guessed share. */
typedef struct Opened {
    const uint8_t *values;
    double guessed_share;
} Opened;

typedef struct Candidate {
    PartitionKey key;
    Vector *values; /* for the sample */
    Tally tally;
    Batch *distinct;                /* each value once */
    Opened *opened;                 /* for each visit */
    double mean_share, least_share; /* that the visits read */
} Candidate;

typedef struct Search {
    const Advisor *advisor;
    Study *study;
    Arena arena;
    LIST(Candidate *) candidates;
    double least_bytes; /* of a directory */
    double best_cost;
    const Candidate *best_first; /* the first key of the choice so far */
} Search;

static void search_release(Search *search)
{
    arena_release(&search->arena);
}
DEFINE_SCOPED(Search, search_release)

static void release_candidate(void *resource)
{
    Candidate *candidate = resource;
    vector_release(candidate->values);
    tally_release(&candidate->tally);
    batch_free(candidate->distinct);
}

static const char *generation_text(Arena *arena, const char *quoted_name, Grain grain)
{
    if (grain == GRAIN_YEAR)
        return arena_printf(arena, "year(%s)", quoted_name);
    return grain == GRAIN_MONTH ? arena_printf(arena, "date_format(%s, 'yyyy-MM')", quoted_name)
                                : arena_printf(arena, "CAST(%s AS DATE)", quoted_name);
}

Status partition_key_expr(const Advisor *advisor, const ColumnList *columns,
                          const PartitionKey *key, const Expr **out, Error *err)
{
    ExprMaker maker = {advisor->arena, &advisor->command->ctx};
    const Expr *args[] = {expr_column(maker.arena, columns->items[key->column]),
                          expr_string(maker.arena, str_of("yyyy-MM"))};
    switch (key->grain) {
    case GRAIN_YEAR: return expr_call(&maker, "year", args, 1, out, err);
    case GRAIN_MONTH: return expr_call(&maker, "date_format", args, 2, out, err);
    case GRAIN_DAY: return expr_cast(&maker, args[0], type_of(TYPE_DATE), CAST_ANSI, out, err);
    default: *out = args[0]; return STATUS_OK;
    }
}

/* txn_date gives txn_month, or if that is taken, txn_date_month. */
static const char *derived_name(Arena *arena, const Type *schema, const char *source, Grain grain)
{
    static const char *const endings[] = {"_date", "_time", "_timestamp", "_ts", "_at", "_dt"};
    Str stem = str_of(source + strspn(source, "."));
    size_t stem_size = stem.size, sharing = 0;
    for (size_t index = 0; index < COUNT_OF(endings); index++)
        if (stem.size > strlen(endings[index]) && str_ends_with(stem, str_of(endings[index])))
            stem_size = stem.size - strlen(endings[index]);
    for (const Field *field = schema->fields; field < schema->fields + schema->field_count; field++)
        sharing += type_is_datetime(field->type) && strncmp(field->name, source, stem_size) == 0;
    const char *name =
        arena_printf(arena, "%.*s_%s", (int)stem_size, stem.data, GRAIN_NAMES[grain]);
    if (sharing > 1 || type_find_field(schema, name) >= 0)
        name = arena_printf(arena, "%s_%s", stem.data, GRAIN_NAMES[grain]);
    while (type_find_field(schema, name) >= 0)
        name = arena_printf(arena, "%s_", name);
    return name;
}

static FALLIBLE make_key(const Search *search, size_t column, Grain grain, PartitionKey *out,
                         Error *err)
{
    Arena *arena = search->advisor->arena;
    const Type *schema = search->study->profile.schema;
    *out = (PartitionKey){column, grain, schema->fields[column].name};
    if (grain == GRAIN_VALUE)
        return STATUS_OK;
    SCOPED(Buffer) quoted = {0};
    sql_print_name(&quoted, out->name);
    out->generation = generation_text(arena, take_text(arena, &quoted), grain);
    out->name = derived_name(arena, schema, out->name, grain);
    for (size_t other = 0; out->generation && other < schema->field_count; other++) {
        const char *existing = field_generation(arena, &schema->fields[other]);
        if (existing && name_equal(existing, out->generation))
            *out = (PartitionKey){column, grain, schema->fields[other].name};
    }
    return buffer_check(&quoted, err);
}

/* The share of the rows that lies in the directories which a visit opens. `cells` tallies the
 * keys together. */
static double share_opened(const Candidate *const *keys, size_t key_count, const Tally *cells,
                           size_t visit)
{
    double guessed = 1, opened_rows = 0, all_rows = 0;
    for (size_t key = 0; key < key_count; key++)
        guessed *= keys[key]->opened[visit].guessed_share;
    for (size_t cell = 0; cell < cells->count; cell++) {
        bool is_opened = true;
        for (size_t key = 0; key < key_count; key++) {
            const uint8_t *values = keys[key]->opened[visit].values;
            is_opened &= !values || values[keys[key]->tally.ids[cells->first_rows[cell]]];
        }
        opened_rows += is_opened * cells->row_counts[cell];
        all_rows += cells->row_counts[cell];
    }
    double share = guessed * opened_rows / all_rows;
    return guessed < 1 ? fmax(share, 1 / (double)cells->count) : share;
}

/* What the planner would make of the scan's filters, if the table had the derived column. */
static FALLIBLE derive_condition(Search *search, const PartitionKey *key, const Visit *visit,
                                 Column derived, const Expr **out, Error *err)
{
    const Advisor *advisor = search->advisor;
    ExprMaker maker = {advisor->arena, &advisor->command->ctx};
    const LogicalScan *given = &visit->scan->node->scan;
    LogicalScan scan = {given->table, .filters = given->filters};
    columns_append(maker.arena, &scan.columns, &given->columns);
    LIST_PUSH(maker.arena, &scan.columns, derived);
    Generation generation = {given->columns.count, key->generation,
                             .sources = {&given->columns.items[key->column], 1}, .ctx = maker.ctx};
    ExprList conditions = {0};
    TRY(partition_key_expr(advisor, &given->columns, key, &generation.value, err));
    TRY(derive_filters(&maker, &scan, &(GenerationList){&generation, 1}, &conditions, err));
    *out = expr_conjunction(maker.arena, &conditions);
    return STATUS_OK;
}

static FALLIBLE find_opened(Search *search, Candidate *candidate, const Visit *visit, Opened *out,
                            Error *err)
{
    const PartitionKey *key = &candidate->key;
    const ColumnTest *test = visit_test(visit, key->column);
    *out = (Opened){NULL, 1};
    if (!test)
        return STATUS_OK;
    if (test->is_by_join) {
        out->guessed_share = key->grain == GRAIN_VALUE ? test->passing : 1;
        return STATUS_OK;
    }
    Column column = visit->scan->node->scan.columns.items[key->column];
    const Expr *condition =
        visit_condition(search->advisor->arena, visit, key->column, FILTER_OTHER);
    if (key->grain != GRAIN_VALUE) {
        column = query_new_column(visit->query->query, key->name, key->type);
        if (condition)
            TRY(derive_condition(search, key, visit, column, &condition, err));
        if (!condition && test->kind == FILTER_OTHER)
            return STATUS_OK;
    }

    size_t count;
    SCRATCH uint32_t *passed = NULL;
    TRY(RESERVE(passed, candidate->tally.count + 1, err));
    TRY(select_in_sample(&search->advisor->command->ctx, condition, &(ColumnList){&column, 1},
                         candidate->distinct, passed, &count, err));
    uint8_t *values = arena_alloc(&search->arena, candidate->tally.count);
    for (size_t index = 0; index < count; index++)
        values[passed[index]] = 1;
    *out = count ? (Opened){values, 1}
                 : (Opened){NULL, guess_passing(test->kind, candidate->tally.count)};
    return STATUS_OK;
}

static const char *too_many(const Search *search, Grain grain, double count)
{
    double each_bytes = search->study->size_bytes / count;
    if (count <= MAX_ADVISED_PARTITIONS && each_bytes >= search->least_bytes)
        return NULL;
    return arena_printf(
        search->advisor->arena, "a directory for each %s would make %s of about %s, too %s",
        GRAIN_NAMES[grain], COUNT_TEXT((uint64_t)count), SIZE_TEXT((uint64_t)ceil(each_bytes)),
        count > MAX_ADVISED_PARTITIONS ? "many" : "small");
}

/* `*why_not` stays NULL if directories could be named after the column's text. */
static FALLIBLE check_text(const Study *study, size_t column, const char **why_not, Error *err)
{
    static const char *const lost[] = {"", NULL_PARTITION};
    const Vector *sample = study->profile.sample->columns[column];
    for (size_t index = 0; index < COUNT_OF(lost); index++) {
        OWNED(Vector) value = NULL;
        TRY(vector_from_values(sample->type, &(Value){.text = str_of(lost[index])}, 1, &value,
                               err));
        if (distinct_has(&study->profile.facts[column].values, value))
            *why_not = index ? "it holds Hive's name for a NULL partition, which would become NULL"
                             : "it holds empty text, which a partition would turn into NULL";
    }
    for (size_t row = 0; row < sample->length; row++)
        if (vector_is_valid(sample, row) && vector_text(sample, row).size > MAX_NAME_BYTES)
            *why_not = "its values are too long for the names of directories";
    return STATUS_OK;
}

static FALLIBLE check_values(const Search *search, size_t column, const char **why_not, Error *err)
{
    const Study *study = search->study;
    const Field *field = study_field(study, column);
    const ColumnProfile *facts = &study->profile.facts[column];
    *why_not =
        too_many(search, GRAIN_VALUE, (double)facts->distinct_count + (facts->null_count != 0));
    if (!*why_not)
        *why_not = too_many(search, GRAIN_VALUE, planned_distinct(search->advisor, study, column));
    if (*why_not)
        return STATUS_OK;
    if (!distinct_is_exact(&facts->values))
        *why_not = "it has too many values to check within the memory limit";
    else if (type_is_nested(field->type) || type_is_float(field->type) ||
             type_is_interval(field->type) || field->type->kind == TYPE_BINARY)
        *why_not = "its type does not suit the names of directories";
    else if (!field->name[0] || field->name[0] == '.')
        *why_not = "readers would skip directories with its name";
    else if (study_width(study) == 1)
        *why_not = "it is the only column";
    else if (field->type->kind == TYPE_STRING)
        return check_text(study, column, why_not, err);
    return STATUS_OK;
}

static FALLIBLE tally_candidate(const Search *search, Candidate *candidate, Error *err)
{
    const Profile *profile = &search->study->profile;
    const Expr *expr;
    OWNED(Evaluator) evaluator = NULL;
    TRY(partition_key_expr(search->advisor, &profile->columns, &candidate->key, &expr, err));
    TRY(evaluator_open(&search->advisor->command->ctx, expr, &profile->columns, 0, &evaluator,
                       err));
    TRY(evaluator_run(evaluator, profile->sample, &candidate->values, err));
    candidate->key.type = expr->type;
    Tally *tally = &candidate->tally;
    TRY(tally_init(tally, &candidate->values, 1, err));
    TRY(batch_new(1, tally->count, &candidate->distinct, err));
    return vector_gather(candidate->values, tally->first_rows, tally->count,
                         &candidate->distinct->columns[0], err);
}

static FALLIBLE make_candidate(Search *search, size_t column, Grain grain, Candidate **out,
                               const char **why_not, Error *err)
{
    const Study *study = search->study;
    Candidate *candidate = *out = ARENA_NEW(&search->arena, Candidate, .least_share = 1);
    arena_defer(&search->arena, release_candidate, candidate);
    TRY(make_key(search, column, grain, &candidate->key, err));
    TRY(tally_candidate(search, candidate, err));
    *why_not = too_many(search, grain, (double)candidate->tally.count);
    if (*why_not)
        return STATUS_OK;

    candidate->opened = ARENA_ARRAY(&search->arena, Opened, study->visits.count);
    for (size_t visit = 0; visit < study->visits.count; visit++) {
        TRY(find_opened(search, candidate, &study->visits.items[visit], &candidate->opened[visit],
                        err));
        double share = share_opened(&(const Candidate *){candidate}, 1, &candidate->tally, visit);
        candidate->least_share = fmin(candidate->least_share, share);
        candidate->mean_share += share / (double)study->visits.count;
    }
    return STATUS_OK;
}

static FALLIBLE try_key(Search *search, size_t column, Grain grain, const char **why_not,
                        Error *err)
{
    Candidate *candidate;
    TRY(make_candidate(search, column, grain, &candidate, why_not, err));
    if (*why_not)
        return STATUS_OK;
    if (candidate->least_share <= 1 - MIN_SKIPPED)
        LIST_PUSH(&search->arena, &search->candidates, candidate);
    else
        *why_not = arena_printf(search->advisor->arena,
                                "with a directory for each %s, they would still read %s",
                                GRAIN_NAMES[grain], SHARE_TEXT(candidate->least_share));
    return STATUS_OK;
}

/* Leaves in the column's study why none of its grains will do, if none will. */
static FALLIBLE try_column(Search *search, size_t column, Error *err)
{
    const Type *type = study_field(search->study, column)->type;
    size_t before = search->candidates.count;
    const char *why_not = NULL, *ignored;
    if (!type_is_datetime(type) || type->kind == TYPE_DATE) {
        TRY(check_values(search, column, &why_not, err));
        if (!why_not)
            TRY(try_key(search, column, GRAIN_VALUE, &why_not, err));
    } else {
        TRY(try_key(search, column, GRAIN_DAY, &why_not, err));
    }
    if (type_is_datetime(type)) {
        TRY(try_key(search, column, GRAIN_MONTH, &why_not, err));
        TRY(try_key(search, column, GRAIN_YEAR, &ignored, err));
    }
    search->study->columns[column].not_partitioned =
        search->candidates.count == before ? why_not : NULL;
    return STATUS_OK;
}

static double cost_of_directories(const Study *study, double count)
{
    double oversize = fmax(1, study->size_bytes / count / PARTITION_AIM_HIGH_BYTES);
    return COST_OF_DOUBLING * log2(count) + COST_OF_OVERSIZE * (oversize > 1) +
           COST_OF_OVERSIZE_DOUBLING * log2(oversize);
}

static double cost_of_merging(const Study *study)
{
    double doublings = log2(fmax(1, study->size_bytes / PARTITION_AIM_HIGH_BYTES));
    return fmax(0, 1 - doublings / MERGING_FADES_AFTER);
}

static void consider(Search *search, const Candidate *const *keys, size_t key_count,
                     const Tally *cells)
{
    Study *study = search->study;
    double count = (double)cells->count;
    double cost = COST_OF_KEY * (double)key_count + cost_of_directories(study, count);
    for (size_t visit = 0; visit < study->visits.count; visit++) {
        double share = share_opened(keys, key_count, cells, visit);
        bool merges = study->visits.items[visit].goes_by_bucket && share * count > 1.5;
        cost += (share + merges * cost_of_merging(study)) / (double)study->visits.count;
    }
    if (cost >= search->best_cost)
        return;
    search->best_cost = cost;
    search->best_first = keys[0];
    study->choice.partition_count = key_count;
    study->choice.directory_count = cells->count;
    for (size_t key = 0; key < key_count; key++)
        study->choice.partition_by[key] = keys[key]->key;
    for (size_t visit = 0; visit < study->visits.count; visit++)
        study->visits.items[visit].partition_share = share_opened(keys, key_count, cells, visit);
}

static FALLIBLE consider_pair(Search *search, const Candidate *a, const Candidate *b, Error *err)
{
    /* Time goes last, and otherwise the finer key. */
    bool a_is_time = type_is_datetime(study_field(search->study, a->key.column)->type);
    bool b_is_time = type_is_datetime(study_field(search->study, b->key.column)->type);
    bool swaps = a_is_time != b_is_time ? a_is_time : a->tally.count > b->tally.count;
    const Candidate *keys[] = {swaps ? b : a, swaps ? a : b};
    SCOPED(Tally) cells = {0};
    TRY(tally_init(&cells, (Vector *[]){a->values, b->values}, 2, err));
    /* A small sample lacks some combinations: about as many as it has met only once. */
    size_t unseen = 0;
    for (size_t cell = 0; cell < cells.count; cell++)
        unseen += cells.row_counts[cell] == 1;
    if (!too_many(search, GRAIN_VALUE, (double)(cells.count + unseen)))
        consider(search, keys, 2, &cells);
    return context_check(&search->advisor->command->ctx, err);
}

/* Directories that are too large are also cut by time, which keeps them from growing for ever.
 * Not so if the buckets follow another table's count, where that would only shrink the files. */
static FALLIBLE cut_by_time(Search *search, Error *err)
{
    const Study *study = search->study;
    const Candidate *first = search->best_first;
    ptrdiff_t time = find_time_column(study);
    if (!first || study->choice.partition_count != 1 || study->choice.lead_count || time < 0 ||
        type_is_datetime(study_field(study, first->key.column)->type) ||
        study->size_bytes / (double)first->tally.count <= PARTITION_AIM_HIGH_BYTES)
        return STATUS_OK;
    for (Grain grain = GRAIN_YEAR; grain <= GRAIN_MONTH; grain++) {
        Candidate *period;
        const char *why_not;
        TRY(make_candidate(search, (size_t)time, grain, &period, &why_not, err));
        if (!why_not)
            TRY(consider_pair(search, first, period, err));
    }
    return STATUS_OK;
}

static int most_useful_first(const void *a, const void *b)
{
    const Candidate *x = *(const Candidate *const *)a, *y = *(const Candidate *const *)b;
    int order = real_compare(x->mean_share, y->mean_share);
    return order ? order : (x->key.column > y->key.column) - (x->key.column < y->key.column);
}

Status choose_partitions(const Advisor *advisor, Study *study, Error *err)
{
    study->choice.directory_count = 1;
    for (size_t visit = 0; visit < study->visits.count; visit++)
        study->visits.items[visit].partition_share = 1;
    if (study->is_small || table_is_delta(study->target->table))
        return STATUS_OK;

    SCOPED(Search) search = {
        advisor, study, .best_cost = 1 + cost_of_directories(study, 1),
        .least_bytes =
            fmax(PARTITION_AIM_LOW_BYTES, fewest_buckets(advisor, study) * MIN_ADVISED_FILE_BYTES)};
    for (size_t column = 0; column < study_width(study); column++)
        if (study->columns[column].is_tested && !indexes_have(&study->choice.bucket_by, column))
            TRY(try_column(&search, column, err));

    Candidate **candidates = search.candidates.items;
    if (candidates)
        qsort((void *)candidates, search.candidates.count, sizeof *candidates, most_useful_first);
    for (size_t a = 0; a < MIN(search.candidates.count, MAX_CANDIDATES); a++) {
        consider(&search, &(const Candidate *){candidates[a]}, 1, &candidates[a]->tally);
        for (size_t b = 0; b < a; b++)
            if (candidates[a]->key.column != candidates[b]->key.column)
                TRY(consider_pair(&search, candidates[a], candidates[b], err));
    }
    return cut_by_time(&search, err);
}
