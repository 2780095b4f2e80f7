/* Rows go where Spark's bucket hash sends them, so a moved side can meet a bucketed one. Where no
 * plan relies on that, a cheaper hash does. */
#include "exec/exchange.h"

#include "exec/cluster.h"
#include "exec/cluster/driver.h"
#include "exec/cluster/write.h"
#include "vector/hash.h"
#include "vector/spark_hash.h"

#define MIN_TASK_ROWS 32768
#define MIN_TASK_BYTES (2 * MIB)
#define MAX_SHARED_TASK_BYTES (64 * MIB)
#define TASKS_PER_SLOT 4

typedef struct Dealer {
    Node *node;
    RowShape shape;
    uint32_t partition_count;
} Dealer;

/* Replaces the batch with a random one in `stride` of its rows. `*seed` moves on with them. */
static Status sample_rows(Batch **batch, uint64_t stride, uint64_t *seed, uint32_t *rows,
                          Error *err)
{
    OWNED(Batch) all = TAKE(*batch);
    size_t count = 0;
    for (size_t row = 0; row < all->row_count; row++) {
        rows[count] = (uint32_t)row;
        count += hash_word(++*seed) <= UINT64_MAX / stride;
    }
    return batch_gather(all, rows, count, batch, err);
}

/* Replaces the batch with its rows that have a value in `column`. */
static Status drop_nulls(Batch **batch, size_t column, uint32_t *rows, Error *err)
{
    const uint8_t *valid = (*batch)->columns[column]->valid;
    size_t count = valid ? mask_to_rows(valid, (*batch)->row_count, rows) : (*batch)->row_count;
    if (count == (*batch)->row_count)
        return STATUS_OK;
    OWNED(Batch) all = TAKE(*batch);
    return batch_gather(all, rows, count, batch, err);
}

/* By the hash's low half, since key tables go by the high one. */
static Status deal_cheaply(Vector *const *keys, size_t key_count, size_t row_count,
                           uint32_t partition_count, uint32_t *partitions, Error *err)
{
    SCRATCH uint64_t *hashes = NULL;
    TRY(RESERVE(hashes, row_count, err));
    hash_keys(keys, key_count, row_count, hashes);
    for (size_t row = 0; row < row_count; row++)
        partitions[row] = (uint32_t)((hashes[row] & UINT32_MAX) * partition_count >> 32);
    return STATUS_OK;
}

static Status deal_rows(const Dealer *dealer, const Task *task, Stream *rows, Error *err)
{
    Shuffle *shuffle = dealer->node->exchange->shuffle;
    SCRATCH uint32_t *partitions = NULL;
    SCRATCH Vector **keys = NULL;
    TRY(RESERVE(keys, dealer->shape.key_count, err));
    const Plan *plan = dealer->node->plan;
    for (uint64_t seed = (uint64_t)task->number << 32;;) {
        OWNED(Batch) batch = NULL;
        TRY(stream_next(rows, &batch, err));
        if (!batch)
            return shuffle_end_task(shuffle, task, err);
        TRY(RESERVE(partitions, batch->row_count, err));
        if (plan->exchange.kind == EXCHANGE_SAMPLE)
            TRY(sample_rows(&batch, (uint64_t)plan->limit, &seed, partitions, err));
        for (size_t i = 0; plan->exchange.drops_null_keys && i < dealer->shape.key_count; i++)
            TRY(drop_nulls(&batch, dealer->shape.keys[i], partitions, err));
        if (plan->exchange.kind == EXCHANGE_FILES)
            TRY(deal_by_file(dealer->node->execution->terms, batch, partitions, err));
        else if (!plan->bucket_count && dealer->partition_count > 1)
            TRY(deal_cheaply(shape_keys(&dealer->shape, batch, keys), dealer->shape.key_count,
                             batch->row_count, dealer->partition_count, partitions, err));
        else
            spark_buckets(shape_keys(&dealer->shape, batch, keys),
                          dealer->partition_count > 1 ? dealer->shape.key_count : 0,
                          batch->row_count, dealer->partition_count, partitions);
        TRY(shuffle_add(shuffle, task, batch, partitions, err));
    }
}

static Status deal_task(void *state, const Task *task, Stream *rows, Error *err)
{
    const Dealer *dealer = state;
    int64_t start = clock_nanos();
    Status status = deal_rows(dealer, task, rows, err);
    dealer->node->figures->nanos += clock_nanos() - start;
    return status;
}

static ShuffleSize range_size(const Exchange *exchange, PartitionRange range)
{
    return exchange->shuffle ? shuffle_size(exchange->shuffle, range)
                             : shared_rows_size(exchange->shared, range);
}

/* A task of shared rows makes requests of every file, so it should be larger than a local one. */
static ShuffleSize worthwhile_size(const Node *node)
{
    if (node->exchange->shuffle)
        return (ShuffleSize){MIN_TASK_ROWS, MIN_TASK_BYTES};
    uint64_t even_bytes = range_size(node->exchange, ALL_PARTITIONS).size_bytes /
                          (TASKS_PER_SLOT * node->execution->ctx.cluster->slot_count);
    /* The table writer holds only a file at a time, however much its task reads. */
    uint64_t most_bytes = node->plan->exchange.kind == EXCHANGE_FILES
                              ? (uint64_t)node->execution->ctx.settings.cluster_task_bytes
                              : MAX_SHARED_TASK_BYTES;
    return (ShuffleSize){UINT64_MAX, MAX(1, MIN(even_bytes, most_bytes))};
}

/* Where no other side has to line up, neighbouring partitions share a task until it is worth one.
 */
static void make_tasks(Node *node)
{
    Arena *arena = &node->execution->arena;
    Exchange *exchange = node->exchange;
    uint32_t partition_count = exchange_partition_count(node->plan);
    ShuffleSize worthwhile = worthwhile_size(node), size = {0};
    PartitionRange task = {0};
    for (uint32_t partition = 0; partition < partition_count; partition++) {
        ShuffleSize more = range_size(exchange, (PartitionRange){partition, partition + 1});
        bool is_full =
            size.row_count >= worthwhile.row_count || size.size_bytes >= worthwhile.size_bytes;
        if (node->plan->bucket_count ? partition > 0 : is_full && more.row_count) {
            LIST_PUSH(arena, &exchange->tasks, task);
            task.first = partition;
            size = (ShuffleSize){0};
        }
        task.end = partition + 1;
        size = (ShuffleSize){size.row_count + more.row_count, size.size_bytes + more.size_bytes};
    }
    LIST_PUSH(arena, &exchange->tasks, task);
    node->task_count = exchange->tasks.count;
}

uint32_t exchange_partition_count(const Plan *plan)
{
    if (plan->exchange.kind == EXCHANGE_RANGE)
        return MAX_RANGES;
    return plan->bucket_count ? plan->bucket_count : MAX(plan->offer.bucket_count, 1);
}

static Dealer dealer_of(Node *node)
{
    const Plan *plan = node->plan;
    return (Dealer){node,
                    row_shape(&node->execution->arena, &plan->output, &plan->keys, plan->orders),
                    exchange_partition_count(plan)};
}

bool exchange_reuse(Node *node)
{
    const ExchangePlan *plan = &node->plan->exchange;
    node->exchange = plan->is_reused ? node->execution->reused[plan->original] : NULL;
    if (node->exchange)
        node->task_count = node->exchange->tasks.count;
    return node->exchange != NULL;
}

static void close_rows(void *state)
{
    Exchange *exchange = state;
    shuffle_close(TAKE(exchange->shuffle));
}

Status exchange_prepare(Node *node, Error *err)
{
    Exchange *exchange = node->exchange = ARENA_NEW(&node->execution->arena, Exchange, 0);
    if (node->plan->exchange.is_reused) {
        node->execution->reused[node->plan->exchange.original] = exchange;
        arena_defer(&node->execution->arena, close_rows, exchange);
    }
    Dealer dealer = dealer_of(node);
    if (node->plan->exchange.kind == EXCHANGE_RANGE) {
        TRY(cluster_collect(&node->inputs[0], err));
        TRY(exchange_by_range(node, &dealer.shape, &exchange->shuffle, err));
    } else if (cluster_takes(node->inputs[0])) {
        TRY(cluster_fill(node, err));
    } else {
        TRY(shuffle_open(node, &dealer.shape, false, &exchange->shuffle, err));
        TRY(stage_run(node->inputs[0], deal_task, &dealer, err));
        TRY(shuffle_finish(exchange->shuffle, err));
    }
    make_tasks(node);
    return STATUS_OK;
}

Status exchange_share(Node *node, Error *err)
{
    Exchange *exchange = node->exchange;
    if (exchange->shared)
        return STATUS_OK;
    exchange->shared =
        ARENA_NEW(&node->execution->arena, SharedRows, exchange_partition_count(node->plan));
    return shared_rows_write(node->execution, exchange->shuffle, exchange->shared, err);
}

Status exchange_fetch(Node *node, Error *err)
{
    Exchange *exchange = node->exchange;
    if (exchange->shuffle)
        return STATUS_OK;
    Dealer dealer = dealer_of(node);
    const Task whole = {.part_count = 1};
    OWNED(Stream) rows = NULL;
    TRY(shared_rows_read(node, exchange->shared, &whole, ALL_PARTITIONS, &rows, err));
    TRY(shuffle_open(node, &dealer.shape, false, &exchange->shuffle, err));
    TRY(deal_rows(&dealer, &whole, rows, err));
    return shuffle_finish(exchange->shuffle, err);
}

Status exchange_open(Node *node, const Task *task, Stream **out, Error *err)
{
    const Exchange *exchange = node->exchange;
    PartitionRange range = exchange->tasks.items[task->index];
    if (!exchange->shuffle)
        return shared_rows_read(node, exchange->shared, task, range, out, err);
    return shuffle_read(exchange->shuffle, task, range, 0, out, err);
}

uint64_t exchange_weight(const Node *node, size_t index)
{
    return range_size(node->exchange, node->exchange->tasks.items[index]).size_bytes;
}

void exchange_release(Node *node)
{
    if (node->exchange && !node->plan->exchange.is_reused)
        close_rows(node->exchange);
}
