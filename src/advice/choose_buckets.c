/* The largest table picks its key first, by the bytes that its joins and aggregates would no longer
 * shuffle. A smaller one gains its partner's bytes too if it takes the matching key.
 *
 * Tables whose buckets pair up then get counts that differ only by powers of two, so that any two
 * of them divide one another. */
#include <math.h>

#include "advice/rules.h"
#include "advice/sample.h"
#include "advice/study.h"
#include "vector/spark_hash.h"

/* However few rows pass a scan's filters, sorted buckets spare it some work. */
#define MIN_PASSING 0.1
/* A join whose other side still moves, and a lookup, which statistics might serve as well. */
#define WEIGHT_OF_HALF_A_JOIN 0.5
#define WEIGHT_OF_LOOKUP 0.5
#define MAX_SKEW 0.5
/* In a partitioned table, files may shrink to this so that joins have more buckets. */
#define AIM_FILE_BYTES (50 * MIB)
#define EXAMPLE_BUCKET_COUNT 128

typedef struct Candidate {
    IndexList columns;
    double saved_bytes;
} Candidate;

typedef struct Search {
    const Advisor *advisor;
    Study *study;
    size_t rank; /* in advisor->by_size */
    LIST(Candidate) candidates;
} Search;

static const IndexList *planned_key(const Advisor *advisor, const ScanUse *scan)
{
    const Study *study = study_of(advisor, scan);
    return study ? &study->choice.bucket_by : &scan->node->scan.table->description.layout.bucket_by;
}

uint32_t planned_bucket_count(const Advisor *advisor, const ScanUse *scan)
{
    const Study *study = study_of(advisor, scan);
    return study ? study->choice.bucket_count
                 : scan->node->scan.table->description.layout.bucket_count;
}

/* What `key`, of one side, is joined to on the other; empty unless all of it is. */
static IndexList map_key(Arena *arena, const JoinUse *join, size_t side, const IndexList *key)
{
    IndexList mapped = {0};
    for (size_t index = 0; index < key->count; index++) {
        ptrdiff_t position = index_find(&join->sides[side].columns, key->items[index]);
        if (position < 0 || join->is_cast[0] || join->is_cast[1])
            return (IndexList){0};
        LIST_PUSH(arena, &mapped, join->sides[!side].columns.items[position]);
    }
    return mapped;
}

static bool same_columns(const IndexList *a, const IndexList *b)
{
    return a->count && indexes_equal(a, b);
}

bool join_pairs_buckets(const Advisor *advisor, const JoinUse *join)
{
    IndexList mapped = map_key(advisor->arena, join, 0, planned_key(advisor, join->sides[0].scan));
    return same_columns(&mapped, planned_key(advisor, join->sides[1].scan));
}

bool groups_by_buckets(const Advisor *advisor, const KeyUse *group)
{
    const IndexList *key = planned_key(advisor, group->scan);
    return key->count && indexes_have_all(&group->columns, key);
}

static bool goes_by_bucket(const Advisor *advisor, const Visit *visit)
{
    const WorkloadQuery *query = visit->query;
    for (size_t index = 0; index < query->joins.count; index++) {
        const JoinUse *join = &query->joins.items[index];
        if ((join->sides[0].scan == visit->scan || join->sides[1].scan == visit->scan) &&
            join_pairs_buckets(advisor, join))
            return true;
    }
    for (size_t index = 0; index < query->groups.count; index++)
        if (query->groups.items[index].scan == visit->scan &&
            groups_by_buckets(advisor, &query->groups.items[index]))
            return true;
    return false;
}

/* 2, 3... 8, 10, 12, 14, 16, 20...: numbers that halve often. */
static uint32_t round_count(double wanted, double least)
{
    double step = exp2(fmax(0, floor(log2(fmax(fmax(wanted, least), 1))) - 2));
    double count = fmax(round(wanted / step), ceil(least / step)) * step;
    return (uint32_t)fmin(count, MAX_BUCKET_COUNT);
}

static double core_count(const Advisor *advisor)
{
    return (double)MAX(advisor->command->ctx.settings.threads, 2);
}

uint32_t unpartitioned_count(const Advisor *advisor, const Study *study)
{
    return round_count(study->size_bytes / BUCKET_AIM_BYTES, core_count(advisor));
}

static const char *describe_empty_buckets(const Search *search, size_t column)
{
    Arena *arena = search->advisor->arena;
    const ColumnProfile *facts = &search->study->profile.facts[column];
    uint32_t count = MAX(unpartitioned_count(search->advisor, search->study), EXAMPLE_BUCKET_COUNT);
    uint8_t *used = arena_alloc(arena, count);
    size_t empty = 0;
    if (distinct_is_exact(&facts->values)) {
        distinct_mark_buckets(&facts->values, count, used);
        used[SPARK_HASH_SEED % count] |= facts->null_count != 0;
        for (size_t bucket = 0; bucket < count; bucket++)
            empty += !used[bucket];
    }
    if (!empty)
        return "it has too few values for buckets to save a shuffle";
    return arena_printf(arena, "so few values would leave %s of %s buckets empty",
                        COUNT_TEXT(empty), COUNT_TEXT(count));
}

/* NULL if the column alone makes a good key. */
static const char *find_fault(const Search *search, size_t column)
{
    const Study *study = search->study;
    const ColumnProfile *facts = &study->profile.facts[column];
    if (!type_suits_key(study_field(study, column)->type))
        return "its type does not suit a bucket key";
    if (planned_distinct(search->advisor, study, column) <= MAX_ADVISED_PARTITIONS)
        return describe_empty_buckets(search, column);
    if (facts->commonest_share > MAX_SKEW)
        return arena_printf(search->advisor->arena, "%s would put %s of the rows in one bucket",
                            facts->commonest, SHARE_TEXT(facts->commonest_share));
    return NULL;
}

static FALLIBLE spreads_together(const Study *study, const IndexList *columns, bool *out,
                                 Error *err)
{
    const Batch *sample = study->profile.sample;
    *out = false;
    for (size_t index = 0; index < columns->count; index++)
        if (!type_suits_key(study_field(study, columns->items[index])->type))
            return STATUS_OK;
    OWNED(Batch) keys = NULL;
    SCOPED(Tally) tally = {0};
    TRY(batch_select(sample, columns->items, columns->count, &keys, err));
    TRY(tally_init(&tally, keys->columns, keys->column_count, err));
    /* Groups that are not most of the rows are folded before any shuffle. */
    *out = tally.count > MAX_ADVISED_PARTITIONS && tally.count * 2 > sample->row_count;
    return STATUS_OK;
}

static void credit(Search *search, IndexList columns, double saved_bytes)
{
    for (size_t index = 0; index < search->candidates.count; index++) {
        if (same_columns(&search->candidates.items[index].columns, &columns)) {
            search->candidates.items[index].saved_bytes += saved_bytes;
            return;
        }
    }
    LIST_PUSH(search->advisor->arena, &search->candidates, (Candidate){columns, saved_bytes});
}

/* Any one of the keys serves; all together are tried only if none of them spreads the rows. */
static FALLIBLE credit_keys(Search *search, const IndexList *keys, double saved_bytes, Error *err)
{
    bool has_good_key = false;
    IndexList all = {0};
    for (size_t index = 0; index < keys->count; index++) {
        size_t column = keys->items[index];
        if (indexes_have(&all, column))
            continue;
        LIST_PUSH(search->advisor->arena, &all, column);
        const char *fault = search->study->columns[column].not_bucketed =
            find_fault(search, column);
        if (!fault)
            credit(search, (IndexList){&keys->items[index], 1}, saved_bytes);
        has_good_key |= !fault;
    }
    bool spreads = false;
    if (!has_good_key && all.count > 1)
        TRY(spreads_together(search->study, &all, &spreads, err));
    if (spreads)
        credit(search, all, saved_bytes);
    return STATUS_OK;
}

static double moved_bytes(const Study *study, const ScanUse *scan)
{
    return study->size_bytes * fmax(study_visit(study, scan)->passing, MIN_PASSING);
}

static FALLIBLE planned_bytes(const Advisor *advisor, const ScanUse *scan, double *out, Error *err)
{
    const Study *study = study_of(advisor, scan);
    uint64_t stored_bytes = 0;
    if (!study)
        TRY(table_stored_bytes(scan->node->scan.table, &stored_bytes, err));
    *out = study ? study->size_bytes : (double)stored_bytes * advisor->scale;
    return STATUS_OK;
}

static bool has_chosen(const Search *search, const Study *study)
{
    for (size_t rank = search->rank; rank < search->advisor->study_count; rank++)
        if (search->advisor->by_size[rank] == study)
            return table_is_delta(study->target->table);
    return true;
}

static void explain_keys(Search *search, const IndexList *keys, const char *why_not)
{
    for (size_t index = 0; index < keys->count; index++) {
        ColumnStudy *column = &search->study->columns[keys->items[index]];
        const char *fault = find_fault(search, keys->items[index]);
        if (!column->not_bucketed)
            column->not_bucketed = fault ? fault : why_not;
    }
}

static FALLIBLE weigh_join(Search *search, const JoinUse *join, size_t side, Error *err)
{
    const Advisor *advisor = search->advisor;
    const KeyUse *own = &join->sides[side];
    const ScanUse *other = join->sides[!side].scan;
    double other_bytes, own_bytes = moved_bytes(search->study, own->scan);
    TRY(planned_bytes(advisor, other, &other_bytes, err));
    if (fmin(other_bytes, search->study->size_bytes) <=
        (double)advisor->command->ctx.settings.broadcast_bytes) {
        explain_keys(search, &own->columns, "one side of the join is small enough to broadcast");
        return STATUS_OK;
    }
    if (join->is_cast[side]) {
        explain_keys(search, &own->columns,
                     "the join casts it, so its buckets would not serve; give both sides one type");
        return STATUS_OK;
    }
    IndexList matching = map_key(advisor->arena, join, !side, planned_key(advisor, other));
    if (matching.count)
        credit(search, matching, own_bytes + other_bytes);
    if (matching.count || search->study->is_small)
        return STATUS_OK;
    bool other_may_match = !has_chosen(search, study_of(advisor, other)) && !join->is_cast[!side];
    return credit_keys(
        search, &own->columns,
        other_may_match ? own_bytes + other_bytes : own_bytes * WEIGHT_OF_HALF_A_JOIN, err);
}

static FALLIBLE weigh_query(Search *search, const WorkloadQuery *query, Error *err)
{
    const Study *study = search->study;
    for (size_t index = 0; index < query->joins.count; index++)
        for (size_t side = 0; side < 2; side++)
            if (query->joins.items[index].sides[side].scan->target == study->target)
                TRY(weigh_join(search, &query->joins.items[index], side, err));
    for (size_t index = 0; !study->is_small && index < query->groups.count; index++) {
        const KeyUse *group = &query->groups.items[index];
        if (group->scan->target == study->target)
            TRY(credit_keys(search, &group->columns, moved_bytes(study, group->scan), err));
    }
    return STATUS_OK;
}

static void weigh_lookups(Search *search, Visit *visit)
{
    for (size_t index = 0; !search->study->is_small && index < visit->tests.count; index++) {
        ColumnTest *test = &visit->tests.items[index];
        if (test->kind == FILTER_EQUAL && !find_fault(search, test->column))
            credit(search, (IndexList){&test->column, 1},
                   search->study->size_bytes * WEIGHT_OF_LOOKUP);
    }
}

Status choose_bucket_keys(const Advisor *advisor, Error *err)
{
    for (size_t rank = 0; rank < advisor->study_count; rank++) {
        Study *study = advisor->by_size[rank];
        Search search = {advisor, study, rank};
        if (table_is_delta(study->target->table) || !study->profile.row_count)
            continue;

        for (size_t index = 0; index < advisor->workload.queries.count; index++)
            TRY(weigh_query(&search, &advisor->workload.queries.items[index], err));
        for (size_t index = 0; index < study->visits.count; index++)
            weigh_lookups(&search, &study->visits.items[index]);

        Candidate best = {0};
        for (size_t index = 0; index < search.candidates.count; index++)
            if (search.candidates.items[index].saved_bytes > best.saved_bytes)
                best = search.candidates.items[index];
        study->choice.bucket_by = best.columns;
    }
    for (Study *study = advisor->studies; study < advisor->studies + advisor->study_count; study++)
        for (size_t index = 0; index < study->visits.count; index++)
            study->visits.items[index].goes_by_bucket =
                goes_by_bucket(advisor, &study->visits.items[index]);
    return STATUS_OK;
}

/* Buckets of `bucket_bytes`, as far as the files in each directory allow. */
static double count_for(const Study *study, double bucket_bytes)
{
    double directory_bytes = study->size_bytes / (double)study->choice.directory_count;
    return fmin(study->size_bytes / bucket_bytes, directory_bytes / AIM_FILE_BYTES);
}

static uint32_t own_count(const Advisor *advisor, const Study *study)
{
    /* A count that is good enough is not worth a rewrite. */
    const Layout *now = &study->target->table->description.layout;
    double least = fmax(core_count(advisor), count_for(study, BUCKET_AIM_HIGH_BYTES) / 2);
    if (same_columns(&now->bucket_by, &study->choice.bucket_by) && now->bucket_count >= least &&
        now->bucket_count <= 2 * fmax(least, count_for(study, BUCKET_AIM_LOW_BYTES)))
        return now->bucket_count;
    return round_count(count_for(study, BUCKET_AIM_BYTES), core_count(advisor));
}

static uint32_t follow_count(const Advisor *advisor, const Study *study, uint32_t lead)
{
    double directory_bytes = study->size_bytes / (double)study->choice.directory_count;
    double most =
        fmin(study->size_bytes / BUCKET_AIM_LOW_BYTES, directory_bytes / MIN_ADVISED_FILE_BYTES);
    uint32_t count = lead;
    while (count > most && count % 2 == 0 && count >= 2 * fewest_buckets(advisor, study))
        count /= 2;
    while (count * 2 <= MAX_BUCKET_COUNT &&
           (count < core_count(advisor) || (count < count_for(study, BUCKET_AIM_HIGH_BYTES) &&
                                            2 * count <= count_for(study, BUCKET_AIM_LOW_BYTES))))
        count *= 2;
    return count;
}

/* A join has as many tasks as its coarser side has buckets. */
double fewest_buckets(const Advisor *advisor, const Study *study)
{
    if (!study->choice.bucket_by.count)
        return 1;
    return fmax(core_count(advisor), (double)study->choice.lead_count / SPARK_MAX_FOLDING);
}

/* Passes a lead on to one table that pairs up with a table which has one. False if none does. */
static bool pass_on_lead(const Advisor *advisor, const WorkloadQuery *query)
{
    for (size_t index = 0; index < 2 * query->joins.count; index++) {
        const JoinUse *join = &query->joins.items[index / 2];
        const ScanUse *other = join->sides[!(index % 2)].scan;
        const Study *partner = study_of(advisor, other);
        uint32_t lead = partner ? partner->choice.lead_count : planned_bucket_count(advisor, other);
        Study *study = study_of(advisor, join->sides[index % 2].scan);
        if (study && !study->choice.lead_count && lead && join_pairs_buckets(advisor, join)) {
            study->choice.lead_count = lead;
            return true;
        }
    }
    return false;
}

void spread_lead_counts(const Advisor *advisor)
{
    for (bool has_spread = true; has_spread;) {
        has_spread = false;
        for (size_t index = 0; index < advisor->workload.queries.count; index++)
            has_spread |= pass_on_lead(advisor, &advisor->workload.queries.items[index]);
    }
}

void choose_bucket_count(const Advisor *advisor, Study *study)
{
    Choice *choice = &study->choice;
    if (choice->lead_count)
        choice->bucket_count = follow_count(advisor, study, choice->lead_count);
    else if (choice->bucket_by.count)
        choice->bucket_count = choice->lead_count = own_count(advisor, study);
}
