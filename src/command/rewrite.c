/* A group that is a large part of the work gets all the threads. The others run side by side, each
 * on one thread and in that thread's share of the memory; with a cluster, each on one slot. */
#include "command/rewrite.h"

#include <stdlib.h>

#include "base/parallel.h"
#include "exec/cluster.h"
#include "exec/key_sample.h"
#include "exec/table_writer.h"
#include "io/path.h"
#include "io/store.h"
#include "sql/logical_build.h"

#define MIN_GROUP_MEMORY_BYTES (64 * MIB)
#define MAX_JOBS 256

typedef struct Run {
    const Rewrite *rewrite;
    Change *change;
    RewriteGroup *groups; /* largest first */
    Written *written;     /* for each */
    _Atomic uint32_t next_file;

    size_t first_light;
    Context light_ctx;
    const Context *ctx;
    _Atomic uint64_t light_rows;
} Run;

Status find_table_to_rewrite(Command *command, const char *verb, Found *out, Error *err)
{
    const AstName *name = &command->statement->name;
    TRY(find_table(command, name, verb, out, err));
    if (out->origin != ORIGIN_PATH || table_is_delta(out->relation.table))
        return STATUS_OK;
    Store *store;
    const char *path;
    StoreEntry entry;
    TRY(store_resolve(&command->ctx, &command->arena, out->entry.location, &store, &path, err));
    TRY(store->stat(store, path, &entry, err));
    if (entry.kind != ENTRY_DIRECTORY)
        return error_at(err, name->position, STATUS_INVALID,
                        "%s needs a table's directory, and %s is a file or a pattern", verb,
                        out->entry.location);
    return STATUS_OK;
}

/* A group's partition is known, so its rows need not carry the partition's columns. */
static Query *query_of_data(const Context *ctx, Arena *arena, Table *table)
{
    Query *query = ARENA_NEW(arena, Query, .maker = {arena, ctx});
    query->root = logical_scan(query, table, NULL);
    const ColumnList *columns = &query->root->scan.columns;
    query->root->output =
        (ColumnList){columns->items, columns->count - table->description.layout.partition_count};
    return query;
}

/* The last `count` directories of a file's path, as "a=1/b=2/". */
static const char *last_directories(Arena *arena, const char *path, size_t count)
{
    const char *end = path_name(path), *start = end;
    for (; count > 0 && start > path; count--)
        for (start--; start > path && start[-1] != '/';)
            start--;
    return arena_text(arena, (Str){start, (size_t)(end - start)});
}

static Status find_directory(const Run *run, Arena *arena, const TableFile *file, const char **out,
                             Error *err)
{
    const TableDescription *files = change_files(run->change);
    /* Inferred values may not spell the name that they were read from. */
    if (run->rewrite->table->description.inferred && !run->rewrite->replacement) {
        *out = last_directories(arena, file->info.path, files->layout.partition_count);
        return STATUS_OK;
    }
    SCOPED(Buffer) path = {0};
    TRY(layout_partition_path(&path, files->schema, &files->layout, file->partition,
                              staging_zone(change_staging(run->change)), err));
    *out = arena_text(arena, buffer_str(&path));
    return buffer_check(&path, err);
}

static Status rewrite_group(Run *run, size_t index, Context ctx, Error *err)
{
    const Rewrite *rewrite = run->rewrite;
    const FileGroup *inputs = &run->groups[index].inputs;
    SCOPED(Arena) arena = {0};
    ctx.settings.bucketing = !run->groups[index].breaks_layout;
    ctx.settings.trust_layout = false;
    Table *source;
    TRY(table_subset_to_rewrite(&arena, rewrite->table, inputs->files.items, inputs->files.count,
                                &source, err));
    WriteTerms terms = {description_of_partition(&arena, change_files(run->change)),
                        change_staging(run->change), .cluster_by = rewrite->cluster_by,
                        .cluster_count = rewrite->cluster_count, .next_file = &run->next_file};
    TRY(find_directory(run, &arena, inputs->files.items[0], &terms.directory, err));
    Cuts cuts;
    if (terms.cluster_count) {
        TRY(cuts_of_query(query_of_data(&ctx, &arena, source), terms.table, terms.cluster_by,
                          terms.cluster_count, inputs->size_bytes, &cuts, err));
        terms.cuts = &cuts;
    }
    return write_query(query_of_data(&ctx, &arena, source), &terms, &run->written[index], err);
}

static Status rewrite_light_group(void *state, size_t number, size_t worker, Error *err)
{
    (void)worker;
    Run *run = state;
    size_t index = run->first_light + number;
    TRY(rewrite_group(run, index, run->light_ctx, err));
    run->light_rows += run->written[index].summary.row_count;
    context_progress(run->ctx, "writing", atomic_load(&run->light_rows), 0);
    return STATUS_OK;
}

static int largest_first(const void *a, const void *b)
{
    const FileGroup *x = &((const RewriteGroup *)a)->inputs;
    const FileGroup *y = &((const RewriteGroup *)b)->inputs;
    if (x->size_bytes != y->size_bytes)
        return x->size_bytes > y->size_bytes ? -1 : 1;
    return strcmp(x->files.items[0]->info.path, y->files.items[0]->info.path);
}

static Status rewrite_groups(Run *run, size_t count, Error *err)
{
    Context side_by_side = *run->ctx;
    Settings *settings = &side_by_side.settings;
    int64_t affordable = settings->memory_limit_bytes / (int64_t)MIN_GROUP_MEMORY_BYTES;
    settings->threads = MAX(1, MIN(settings->threads, affordable));

    qsort(run->groups, count, sizeof *run->groups, largest_first);
    uint64_t total_bytes = 0;
    for (size_t index = 0; index < count; index++)
        total_bytes += run->groups[index].inputs.size_bytes;
    const Cluster *cluster =
        total_bytes >= (uint64_t)settings->cluster_min_bytes ? run->ctx->cluster : NULL;
    if (cluster)
        settings->threads = (int64_t)MIN(cluster->slot_count, MAX_JOBS);
    uint64_t heavy_bytes =
        settings->threads > 1 ? total_bytes / (uint64_t)settings->threads / 2 : 0;
    for (;
         run->first_light < count && run->groups[run->first_light].inputs.size_bytes >= heavy_bytes;
         run->first_light++)
        TRY(rewrite_group(run, run->first_light, *run->ctx, err));

    run->light_ctx = *run->ctx;
    run->light_ctx.settings.threads = 1;
    run->light_ctx.settings.memory_limit_bytes /= settings->threads;
    run->light_ctx.listener.progress = NULL;
    Cluster one_slot = cluster ? *cluster : (Cluster){0};
    one_slot.slot_count = 1;
    run->light_ctx.cluster = cluster ? &one_slot : NULL;
    run->light_ctx.settings.cluster_min_bytes = 0;
    return parallel_for(&side_by_side, count - run->first_light, rewrite_light_group, run, err);
}

static void add_files(FileTotals *totals, FileTotals more)
{
    if (more.count && (!totals->count || more.smallest_bytes < totals->smallest_bytes))
        totals->smallest_bytes = more.smallest_bytes;
    totals->largest_bytes = MAX(totals->largest_bytes, more.largest_bytes);
    totals->count += more.count;
    totals->size_bytes += more.size_bytes;
}

static void add_group(RewriteTotals *totals, const FileGroup *inputs, const Written *written)
{
    for (size_t index = 0; index < inputs->files.count; index++) {
        uint64_t size_bytes = inputs->files.items[index]->info.size_bytes;
        add_files(&totals->removed, (FileTotals){1, size_bytes, size_bytes, size_bytes});
    }
    const WriteSummary *summary = &written->summary;
    add_files(&totals->added,
              (FileTotals){summary->file_count, summary->size_bytes, written->smallest_file_bytes,
                           written->largest_file_bytes});
    totals->row_count += summary->row_count;
    totals->spilled_bytes += summary->spilled_bytes;
}

static Status describe_change(Arena *arena, const Rewrite *rewrite, ChangeRequest *out, Error *err)
{
    if (rewrite->replacement) {
        *out = (ChangeRequest){CHANGE_REPLACE, rewrite->replacement};
        return STATUS_OK;
    }
    FileGroup all = groups_together(arena, &rewrite->groups);
    *out = (ChangeRequest){CHANGE_REWRITE, .operation = rewrite->operation};
    TRY(table_subset_to_rewrite(arena, rewrite->table, all.files.items, all.files.count,
                                &out->rewritten, err));
    out->description = &out->rewritten->description;
    return STATUS_OK;
}

Status rewrite_run(Command *command, const Rewrite *rewrite, RewriteTotals *totals, Error *err)
{
    Arena *arena = &command->arena;
    size_t count = rewrite->groups.count;
    Write write = {rewrite->target};
    OWNED(Change) change = NULL;
    TRY(describe_change(arena, rewrite, &write.change, err));
    TRY(write_begin(command, &write, &change, err));
    Run run = {rewrite, change,
               arena_copy(arena, rewrite->groups.items, count * sizeof(RewriteGroup)),
               ARENA_ARRAY(arena, Written, count), .ctx = &command->ctx};
    TRY(rewrite_groups(&run, count, err));
    change_label_files(change, rewrite->label);
    TRY(change_commit(change, err));
    for (size_t index = 0; index < count; index++)
        add_group(totals, &run.groups[index].inputs, &run.written[index]);
    return STATUS_OK;
}
