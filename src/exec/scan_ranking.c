#include "exec/scan_ranking.h"

#include "base/parallel.h"
#include "exec/top_bound.h"
#include "vector/sort.h"

typedef struct Ranking {
    const LogicalScan *scan;
    const Split *splits;
    size_t count;
    size_t column;
    SortOrder order;
    Value *best;      /* for each split; NULL also stands for unknown */
    IndexList unread; /* the splits that only a footer can tell about */
} Ranking;

bool scan_can_rank(const Node *node)
{
    const TableDescription *table = &node->plan->logical->scan.table->description;
    return node->bound && (format_is_columnar(table->format) ||
                           top_bound_column(node->bound) >= description_data_count(table));
}

static Value best_in(ColumnRange range, SortOrder order)
{
    bool is_known =
        (order.descending ? range.has_max : range.has_min) && (order.nulls_last || range.no_nulls);
    Value best = order.descending ? range.max : range.min;
    return is_known ? best : VALUE_NULL;
}

static Status ask_footer(void *state, size_t task, size_t worker, Error *err)
{
    (void)worker;
    const Ranking *ranking = state;
    size_t index = ranking->unread.items[task];
    const Split *split = &ranking->splits[index];
    Dataset *dataset = ranking->scan->files->dataset;
    FactsRequest request = {split->file->index, ranking->column, split->first_piece,
                            split->piece_count};
    ColumnFacts facts;
    TRY(dataset->describe_column(dataset, request, &facts, err));
    ranking->best[index] = best_in(facts.range, ranking->order);
    return STATUS_OK;
}

static Status find_best(Arena *arena, const Context *waiting, Ranking *ranking, Error *err)
{
    const Table *table = ranking->scan->table;
    size_t column = ranking->column, data_count = description_data_count(&table->description);
    for (size_t i = 0; i < ranking->count; i++) {
        const Split *split = &ranking->splits[i];
        if (column >= data_count)
            ranking->best[i] = split->file->partition[column - data_count];
        else if (split->file->logged && split->piece_count == WHOLE_FILE)
            ranking->best[i] =
                best_in(table_file_range(arena, table, split->file, &(IndexList){&column, 1}),
                        ranking->order);
        else
            LIST_PUSH(arena, &ranking->unread, i);
    }
    return parallel_for(waiting, ranking->unread.count, ask_footer, ranking, err);
}

/* Writes the places of the splits, the best for `bound` first. */
static Status rank_for(const Node *node, const Context *waiting, const TopBound *bound,
                       const SplitList *splits, uint32_t *places, Error *err)
{
    SCOPED(Arena) arena = {0};
    size_t count = splits->count;
    SortOrder order = top_bound_order(bound);
    /* Failing statistics: ids and times mostly ascend, so the greatest are near the end. */
    Split *guessed = ARENA_ARRAY(&arena, Split, count);
    for (size_t i = 0; i < count; i++)
        guessed[i] = splits->items[order.descending ? count - 1 - i : i];
    Ranking ranking = {&node->plan->logical->scan, guessed, count,
                       top_bound_column(bound),    order,   ARENA_ARRAY(&arena, Value, count)};
    TRY(find_best(&arena, waiting, &ranking, err));

    OWNED(Vector) best = NULL;
    TRY(vector_from_values(ranking.scan->columns.items[ranking.column].type, ranking.best, count,
                           &best, err));
    TRY(sort_rows(&best, &order, 1, count, places, err));
    for (size_t i = 0; order.descending && i < count; i++)
        places[i] = (uint32_t)(count - 1 - places[i]);
    return STATUS_OK;
}

/* With several bounds, each split stands as early as any of them would put it. */
Status scan_rank(Node *node, const Context *waiting, SplitList *splits, Error *err)
{
    SCOPED(Arena) arena = {0};
    size_t count = splits->count;
    LIST(uint32_t *) rankings = {0};
    for (const TopBound *bound = node->bound; bound; bound = top_bound_next(bound)) {
        uint32_t *places = ARENA_ARRAY(&arena, uint32_t, count);
        TRY(rank_for(node, waiting, bound, splits, places, err));
        LIST_PUSH(&arena, &rankings, places);
    }
    Split *left = arena_copy(&arena, splits->items, count * sizeof *left);
    for (size_t rank = 0, placed = 0; placed < count; rank++)
        for (size_t i = 0; i < rankings.count; i++) {
            Split *split = &left[rankings.items[i][rank]];
            if (split->file)
                splits->items[placed++] = *split;
            split->file = NULL;
        }
    return STATUS_OK;
}
