/* Runs one share: it rebuilds the driver's prepared stage, with only the share's tasks in it. */
#include <assert.h>

#include "base/timezone.h"
#include "exec/cluster.h"
#include "exec/cluster/write.h"
#include "exec/exchange.h"
#include "exec/join.h"
#include "exec/scan_ahead.h"

typedef struct Run {
    Arena arena;
    Context ctx;
    StageMessage stage;
    Share share;
    Execution *execution;
    NodeList nodes;
    Arena notes; /* any thread may add one */
    Outcome outcome;
} Run;

static void run_release(Run *run)
{
    if (run->execution)
        execution_close(run->execution);
    arena_release(&run->arena);
    arena_release(&run->notes);
}
DEFINE_SCOPED(Run, run_release)

static void keep_note(void *user, const char *message)
{
    Run *run = user;
    LIST_PUSH(&run->notes, &run->outcome.notes, arena_text(&run->notes, str_of(message)));
}

static Status make_context(Run *run, const Context *host, Error *err)
{
    Context *ctx = &run->ctx;
    *ctx = (Context){run->stage.settings,
                     .now_micros = run->stage.now_micros,
                     .cancelled = host->cancelled,
                     .listener = {keep_note, .user = run},
                     .database = run->stage.database,
                     .stated = run->stage.stated};
    ctx->settings.threads = host->settings.threads;
    ctx->settings.memory_limit_bytes = host->settings.memory_limit_bytes;
    ctx->settings.spill_directory = host->settings.spill_directory;
    return timezone_load(ctx->settings.time_zone, &ctx->zone, err);
}

static Status find_scratch(Run *run, Error *err)
{
    Scratch *scratch = ARENA_NEW(&run->arena, Scratch, 0);
    TRY(store_find(&run->ctx, &run->arena, run->stage.scratch, &scratch->store, &scratch->path,
                   err));
    run->execution->scratch = scratch;
    bool exists = true;
    if (!scratch->store->is_flat)
        TRY(store_exists(scratch->store, scratch->path, &exists, err));
    if (!exists)
        return error_set(err, STATUS_INVALID,
                         "an executor cannot see %s; the scratch directory and the tables must be "
                         "on storage that all machines share",
                         scratch->path);
    return STATUS_OK;
}

static Status restore_scan(Run *run, Node *node, ScanShare *share, Error *err)
{
    Arena *arena = &run->arena;
    FileSet *set = ARENA_NEW(arena, FileSet, NULL, share->files.items, share->files.count);
    TRY(table_import(&run->execution->ctx, arena, &share->exported, &set->dataset, err));
    LogicalScan *logical = (LogicalScan *)&node->plan->logical->scan;
    logical->files = set;
    logical->table = table_stand_in(arena, share->partition_schema->field_count);

    ScanTasks *scan = node->scan;
    scan->files_read = ARENA_ARRAY(arena, atomic_bool, set->file_count);
    scan->tasks.items = ARENA_ARRAY(arena, SplitList, node->task_count);
    scan->tasks.count = node->task_count;
    for (size_t index = 0; index < share->splits.count; index++) {
        SharedSplit shared = share->splits.items[index];
        shared.split.file = &set->files[shared.file];
        LIST_PUSH(arena, &scan->tasks.items[shared.task_index], shared.split);
        run->execution->input_bytes += shared.split.size_bytes;
    }
    if (!set->file_count)
        return STATUS_OK;
    /* Whether to read ahead goes by the first file's store. */
    FileInfo *first = &share->files.items[0].info;
    TRY(store_find(&run->ctx, arena, first->path, &first->store, &first->path, err));
    scan_ahead_start(node);
    return STATUS_OK;
}

static Status restore_nodes(Run *run, Error *err)
{
    run->nodes.items[0]->assigned = run->share.tasks;
    for (size_t index = 0, scan = 0; index < run->nodes.count; index++) {
        Node *node = run->nodes.items[index];
        if (node->plan->kind == PLAN_SCAN)
            TRY(restore_scan(run, node, &run->share.scans.items[scan++], err));
        if (node->plan->kind == PLAN_JOIN && node->plan->join.method == JOIN_BY_BROADCAST)
            TRY(join_learn(node, err));
    }
    return STATUS_OK;
}

static Status fill_exchange(Run *run, Error *err)
{
    Node *exchange = run->execution->root;
    TRY(exchange_prepare(exchange, err));
    TRY(exchange_share(exchange, err));
    run->outcome.rows = exchange->exchange->shared;
    return STATUS_OK;
}

static void report_figures(Run *run)
{
    Outcome *outcome = &run->outcome;
    outcome->written.summary.spilled_bytes = run->execution->spilled_bytes;
    outcome->figures.items = run->execution->figures;
    outcome->figures.count = run->stage.timed ? run->stage.plan.node_count : 0;
    for (size_t index = 0; index < run->nodes.count; index++) {
        const Node *node = run->nodes.items[index];
        if (node->plan->kind != PLAN_SCAN)
            continue;
        IndexList read = {0};
        for (size_t file = 0; file < node->plan->logical->scan.files->file_count; file++)
            if (node->scan->files_read[file])
                LIST_PUSH(&run->arena, &read, file);
        LIST_PUSH(&run->arena, &outcome->files_read, read);
    }
}

static Status run_tasks(Run *run, const Context *host, Wire *stage, Error *err)
{
    TRY(make_context(run, host, err));
    bool writes = run->stage.writes;
    TRY(execution_start(&run->ctx, &run->stage.plan, writes, &run->execution, err));
    run->execution->timed = run->stage.timed;
    Node *root = run->execution->root;
    stage_nodes(&run->arena, writes ? root : root->inputs[0], &run->nodes);
    wire_nodes(stage, &run->nodes);
    TRY(find_scratch(run, err));
    TRY(restore_nodes(run, err));
    assert(run->stage.terms || !writes);
    WriteTerms *terms = NULL;
    if (run->stage.terms)
        TRY(terms_import(&run->arena, run->stage.terms, &terms, err));
    run->execution->terms = terms;
    TRY(writes ? write_share(run->execution, run->stage.terms->ticket, &run->outcome, err)
               : fill_exchange(run, err));
    report_figures(run);
    return STATUS_OK;
}

Status cluster_run_share(const Context *host, Str stage, Str share, Buffer *outcome, Error *err)
{
    SCOPED(Run) run = {0};
    Wire stage_wire, share_wire;
    TRY(wire_receiver(&run.arena, stage, 0, &stage_wire, err));
    TRY(wire_receiver(&run.arena, share, wire_checksum(stage), &share_wire, err));
    wire_stage(&stage_wire, &run.stage);
    wire_share(&share_wire, &run.share);

    Status status = run_tasks(&run, host, &stage_wire, err);
    if (status == STATUS_IO || status == STATUS_NO_MEMORY || status == STATUS_CANCELLED)
        return status;
    if (status != STATUS_OK)
        run.outcome = (Outcome){status, err->message};
    Wire wire = wire_sender(&run.arena, outcome);
    wire_outcome(&wire, &run.outcome);
    return wire_seal(&wire, wire_checksum(share), err);
}
