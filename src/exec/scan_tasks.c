/* Deals a scan's files out to tasks: by bucket if the plan asks for that, and otherwise in even
 * shares, in file order or, under a bound, the most promising first. The shares do not depend on
 * the number of threads, so neither does any result that depends on them, such as rand() with a
 * seed or a sum of doubles. */
#include "base/parallel.h"
#include "exec/key_filter.h"
#include "exec/scan_ahead.h"
#include "exec/scan_ranking.h"
#include "io/prefetch.h"
#include "plan/pruning.h"

#define WANTED_TASKS 64
#define WANTED_RANKED_SPLITS 1024
#define MIN_TASK_BYTES MIB
#define MAX_TASK_BYTES (64 * MIB)
#define OPEN_COST_BYTES (16 * KIB)
/* A file's footer takes about as long to parse as a byte in so many of its data does to scan. */
#define DATA_PER_FOOTER 8192
/* A page and a dictionary, of the sizes that Parquet writers stop at by default. */
#define MAX_OPEN_COLUMN_BYTES (2 * MIB)

typedef struct Candidates {
    Dataset *dataset;
    bool counts_by_footers;
    LIST(const TableFile *) files;
    IndexList large;      /* those worth cutting */
    size_t *piece_counts; /* for each file; 0 if it is not cut */
} Candidates;

static Status partition_may_match(const Node *node, const TableFile *file, bool *out, Error *err)
{
    const TableDescription *table = &node->plan->logical->scan.table->description;
    size_t data_count = description_data_count(table);
    *out = true;
    for (size_t i = 0; *out && i < node->plan->scan.key_filters.count; i++) {
        KeyFilterUse use = node->plan->scan.key_filters.items[i];
        const KeyFilter *filter = node->execution->key_filters[use.filter];
        if (!filter || use.column < data_count)
            continue;
        OWNED(Vector) value = NULL;
        uint32_t row;
        TRY(vector_from_values(table->schema->fields[use.column].type,
                               &file->partition[use.column - data_count], 1, &value, err));
        *out = key_filter_select(filter, value, &row) != 0;
    }
    return STATUS_OK;
}

/* Adds what joins have learned to the scan's predicate, and narrows its buckets by that. */
static Status apply_key_filters(Node *node, const uint8_t **buckets, Error *err)
{
    Arena *arena = &node->execution->arena;
    const ScanPlan *plan = &node->plan->scan;
    const TableDescription *table = &node->plan->logical->scan.table->description;
    const Predicate *learned = NULL;
    for (size_t i = 0; i < plan->key_filters.count; i++) {
        KeyFilterUse use = plan->key_filters.items[i];
        const KeyFilter *filter = node->execution->key_filters[use.filter];
        if (filter && use.column < description_data_count(table))
            learned =
                predicate_and(arena, learned, key_filter_predicate(arena, filter, use.column));
    }
    node->scan->predicate = predicate_and(arena, plan->predicate, learned);
    /* The planner had the files checked for this only where the bucket key is one column. */
    if (plan->unbucketed_reason || table->layout.bucket_by.count != 1)
        return STATUS_OK;
    return predicate_buckets(arena, learned, table, buckets, err);
}

static Status choose_files(Node *node, Candidates *candidates, Error *err)
{
    const FileSet *set = node->plan->logical->scan.files;
    const Table *table = node->plan->logical->scan.table;
    const uint8_t *planned = node->plan->scan.selected_buckets, *learned = NULL;
    TRY(apply_key_filters(node, &learned, err));
    for (size_t i = 0; i < set->file_count; i++) {
        const TableFile *file = &set->files[i];
        bool wanted = (!planned || planned[file->bucket]) && (!learned || learned[file->bucket]);
        wanted = wanted && table_file_may_match(table, file, node->scan->predicate);
        if (wanted)
            TRY(partition_may_match(node, file, &wanted, err));
        if (wanted)
            LIST_PUSH(&node->execution->arena, &candidates->files, file);
    }
    return STATUS_OK;
}

/* What reading a file costs, besides opening it. */
static uint64_t work_bytes(const Candidates *candidates, const TableFile *file)
{
    bool footer_suffices = candidates->counts_by_footers && !file_is_remote(&file->info) &&
                           !table_file_has_deletions(file);
    return file->info.size_bytes / (footer_suffices ? DATA_PER_FOOTER : 1);
}

static Split whole_file(const Candidates *candidates, size_t position)
{
    const TableFile *file = candidates->files.items[position];
    return (Split){file, 0, WHOLE_FILE, work_bytes(candidates, file) + OPEN_COST_BYTES};
}

static Status count_pieces(void *state, size_t task, size_t worker, Error *err)
{
    (void)worker;
    Candidates *candidates = state;
    size_t position = candidates->large.items[task];
    FileFacts facts;
    TRY(candidates->dataset->describe(candidates->dataset, candidates->files.items[position]->index,
                                      &facts, err));
    candidates->piece_counts[position] = facts.piece_count;
    return STATUS_OK;
}

/* Those that are larger than a task are cut into splits of about `split_bytes`. */
static Status cut_files(Node *node, const Context *waiting, Candidates *candidates,
                        uint64_t task_bytes, uint64_t split_bytes, SplitList *out, Error *err)
{
    Arena *arena = &node->execution->arena;
    candidates->piece_counts = ARENA_ARRAY(arena, size_t, candidates->files.count);
    for (size_t i = 0; i < candidates->files.count; i++)
        if (work_bytes(candidates, candidates->files.items[i]) > task_bytes)
            LIST_PUSH(arena, &candidates->large, i);
    TRY(parallel_for(waiting, candidates->large.count, count_pieces, candidates, err));

    for (size_t i = 0; i < candidates->files.count; i++) {
        Split whole = whole_file(candidates, i);
        size_t pieces = candidates->piece_counts[i];
        size_t cuts = MIN(pieces, CEIL_DIV(whole.size_bytes, split_bytes));
        if (cuts <= 1) {
            LIST_PUSH(arena, out, whole);
            continue;
        }
        for (size_t cut = 0; cut < cuts; cut++) {
            size_t first = pieces * cut / cuts, end = pieces * (cut + 1) / cuts;
            uint64_t size_bytes = whole.size_bytes * (end - first) / pieces + 1;
            LIST_PUSH(arena, out, (Split){whole.file, first, end - first, size_bytes});
        }
    }
    return STATUS_OK;
}

static uint64_t share_of(uint64_t total_bytes, size_t wanted)
{
    return MAX(MIN_TASK_BYTES, MIN(total_bytes / wanted, MAX_TASK_BYTES));
}

static Status deal_evenly(Node *node, Candidates *candidates, uint64_t total_bytes, Error *err)
{
    Arena *arena = &node->execution->arena;
    uint64_t task_bytes = share_of(total_bytes, WANTED_TASKS);
    bool is_ranked = scan_can_rank(node) && total_bytes > task_bytes;
    uint64_t split_bytes = is_ranked ? share_of(total_bytes, WANTED_RANKED_SPLITS) : task_bytes;
    Context waiting = node->execution->ctx;
    if (candidates->files.count)
        waiting = context_for_waiting(&waiting, &candidates->files.items[0]->info);
    SplitList splits = {0}, task = {0};
    TRY(cut_files(node, &waiting, candidates, task_bytes, split_bytes, &splits, err));
    if (is_ranked)
        TRY(scan_rank(node, &waiting, &splits, err));

    uint64_t dealt_bytes = 0, filled_bytes = 0;
    for (size_t i = 0; i < splits.count; i++) {
        /* A bound tightens when a task ends, so the first ones are short. */
        uint64_t room_bytes = is_ranked ? MIN(task_bytes, dealt_bytes / 4) : task_bytes;
        if (task.count && filled_bytes + splits.items[i].size_bytes > room_bytes) {
            LIST_PUSH(arena, &node->scan->tasks, task);
            task = (SplitList){0};
            dealt_bytes += filled_bytes;
            filled_bytes = 0;
        }
        LIST_PUSH(arena, &task, splits.items[i]);
        filled_bytes += splits.items[i].size_bytes;
    }
    LIST_PUSH(arena, &node->scan->tasks, task);
    return STATUS_OK;
}

/* Each thread holds a page of every column, which for a wide table is a whole row group. */
static Status limit_threads(Node *node, const Candidates *candidates, Error *err)
{
    const TableDescription *table = &node->plan->logical->scan.table->description;
    Settings *settings = &node->execution->ctx.settings;
    uint64_t column_count = node->plan->output.count;
    uint64_t room_bytes = (uint64_t)settings->memory_limit_bytes / 2;
    if (!candidates->files.count || !format_is_columnar(table->format) ||
        column_count * MAX_OPEN_COLUMN_BYTES * (uint64_t)settings->threads <= room_bytes)
        return STATUS_OK;
    const TableFile *largest = candidates->files.items[0];
    for (size_t i = 1; i < candidates->files.count; i++)
        if (candidates->files.items[i]->info.size_bytes > largest->info.size_bytes)
            largest = candidates->files.items[i];
    FileFacts facts;
    TRY(candidates->dataset->describe(candidates->dataset, largest->index, &facts, err));
    uint64_t column_bytes =
        largest->info.size_bytes / MAX(facts.piece_count, 1) / table->schema->field_count + 1;
    uint64_t affordable = room_bytes / column_count / MIN(column_bytes, MAX_OPEN_COLUMN_BYTES);
    settings->threads = MAX(1, MIN(settings->threads, (int64_t)affordable));
    return STATUS_OK;
}

Status scan_prepare(Node *node, Error *err)
{
    Arena *arena = &node->execution->arena;
    const FileSet *set = node->plan->logical->scan.files;
    uint32_t bucket_count = node->plan->bucket_count;
    const TableDescription *table = &node->plan->logical->scan.table->description;
    Candidates candidates = {set->dataset,
                             format_is_columnar(table->format) && scan_only_counts(node)};
    ScanTasks *scan = node->scan = ARENA_NEW(arena, ScanTasks, 0);
    scan->files_read = ARENA_ARRAY(arena, atomic_bool, set->file_count);
    TRY(choose_files(node, &candidates, err));
    TRY(limit_threads(node, &candidates, err));

    uint64_t total_bytes = 0;
    for (uint32_t bucket = 0; bucket < bucket_count; bucket++)
        LIST_PUSH(arena, &scan->tasks, (SplitList){0});
    for (size_t i = 0; i < candidates.files.count; i++) {
        Split split = whole_file(&candidates, i);
        total_bytes += split.size_bytes;
        if (bucket_count)
            LIST_PUSH(arena, &scan->tasks.items[split.file->bucket % bucket_count], split);
    }
    if (!bucket_count)
        TRY(deal_evenly(node, &candidates, total_bytes, err));
    node->execution->input_bytes += total_bytes;
    node->task_count = scan->tasks.count;
    scan_ahead_start(node);
    return STATUS_OK;
}

uint64_t scan_weight(const Node *node, size_t index)
{
    const SplitList *splits = &node->scan->tasks.items[index];
    uint64_t weight = 0;
    for (size_t i = 0; i < splits->count; i++)
        weight += splits->items[i].size_bytes;
    return weight;
}
