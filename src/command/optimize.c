/* OPTIMIZE: compaction and repair, ZORDER BY, and liquid clustering. They differ in which groups of
 * files they rewrite, and in whether the rows are clustered on the way. */
#include "command/optimize.h"

#include "base/size_text.h"
#include "command/lossless.h"
#include "command/names.h"
#include "command/optimize_result.h"
#include "command/statements.h"
#include "plan/optimize.h"
#include "sql/logical_build.h"
#include "sql/parse.h"
#include "table/delta/delta.h"
#include "table/json_lists.h"

#define LARGE_WRITE_BYTES (64 * MIB)

Status find_cluster_columns(Arena *arena, const Table *table, const char *role,
                            const NameList *names, const ClusterColumn **out, Error *err)
{
    const TableDescription *description = &table->description;
    TRY(layout_cluster_columns(arena, role, names, description->schema,
                               description->layout.partition_count, out, err));
    for (size_t index = 0; table_is_delta(table) && index < names->count; index++)
        if (!delta_has_statistics(table, &(*out)[index].path))
            return error_set(err, STATUS_INVALID,
                             "`%s` cannot be a %s column: the table keeps no statistics of it, so "
                             "no file could be skipped. Name it in the table property "
                             "delta.dataSkippingStatsColumns, or raise "
                             "delta.dataSkippingNumIndexedCols",
                             (*out)[index].name, role);
    return STATUS_OK;
}

/* ---- WHERE ---- */

static Status bind_filtered_table(Command *command, Query **out, Error *err)
{
    const Statement *statement = command->statement;
    SCOPED(Buffer) text = {0};
    for (size_t index = 0; index < statement->name.parts.count; index++) {
        buffer_append_text(&text, index ? "." : "SELECT 1 FROM ");
        sql_print_name(&text, statement->name.parts.items[index]);
    }
    const char *sql = buffer_text(&text);
    const AstQuery *whole;
    TRY(buffer_check(&text, err));
    TRY(sql_parse_query(&command->arena, sql, &whole, err));
    AstQuery *filtered = arena_copy(&command->arena, whole, sizeof *whole);
    filtered->select.where = statement->condition;
    BindRequest request = bind_request(command);
    return bind_query(&request, filtered, out, err);
}

static Status refuse_condition(Command *command, const TableDescription *table, Error *err)
{
    LayoutNames names = {layout_names(&command->arena, table->schema, &table->layout).partition_by};
    return error_set(err, STATUS_INVALID,
                     "the WHERE of OPTIMIZE may use only partition columns and constants; the "
                     "table is %s",
                     names.partition_by.count ? layout_names_text(&command->arena, &names)
                                              : "not partitioned");
}

static bool tests_only_partitions(const LogicalScan *scan)
{
    size_t count = scan->table->description.layout.partition_count;
    ColumnList partitions = {scan->columns.items + scan->columns.count - count, count};
    for (size_t index = 0; index < scan->filters.count; index++) {
        const Expr *filter = scan->filters.items[index];
        if (!expr_reads_columns(filter) || !expr_reads_only(filter, &partitions) ||
            !expr_is_deterministic(filter))
            return false;
    }
    return true;
}

/* The files that a query with the statement's condition would read. */
static Status choose_files(Command *command, Table *table, FileSet *out, Error *err)
{
    if (!command->statement->condition)
        return table_files(table, NULL, out, err);
    Query *query;
    TRY(bind_filtered_table(command, &query, err));
    TRY(query_optimize(query, err));
    const Logical *node = query->root;
    while (node->kind == LOGICAL_PROJECT)
        node = logical_input(node);
    if (node->kind == LOGICAL_VALUES) /* the condition is never true */
        *out = (FileSet){0};
    else if (node->kind == LOGICAL_SCAN && tests_only_partitions(&node->scan))
        *out = *node->scan.files;
    else
        return refuse_condition(command, &table->description, err);
    return STATUS_OK;
}

/* ---- The history of a Delta table ---- */

typedef struct Optimization {
    Rewrite rewrite;
    FileSet files;
    const char *condition_text; /* may be NULL */
    NameList zorder_by;
    ClusterScope scope;
    RewriteTotals totals;
} Optimization;

static Status describe_operation(Arena *arena, Optimization *optimization, Error *err)
{
    const TableDescription *table = &optimization->rewrite.table->description;
    SCOPED(Buffer) predicate = {0};
    names_to_json(&predicate,
                  &(NameList){&optimization->condition_text, optimization->condition_text != NULL});
    const char *zorder_by, *cluster_by;
    TRY(buffer_check(&predicate, err));
    TRY(cube_columns_json(arena, table->schema, &optimization->zorder_by, &zorder_by, err));
    TRY(cube_columns_json(arena, table->schema, &table->layout.cluster_by, &cluster_by, err));

    Options parameters = {0};
    options_set(arena, &parameters, "predicate", arena_text(arena, buffer_str(&predicate)));
    options_set(arena, &parameters, "zOrderBy", zorder_by);
    options_set(arena, &parameters, "clusterBy", cluster_by);
    options_set(arena, &parameters, "auto",
                optimization->scope == CLUSTER_AUTOMATIC ? "true" : "false");
    if (table->layout.cluster_by.count)
        options_set(arena, &parameters, "isFull",
                    optimization->scope == CLUSTER_FULL ? "true" : "false");
    optimization->rewrite.operation = (Operation){"OPTIMIZE", parameters};
    return STATUS_OK;
}

/* ---- The three kinds ---- */

static Status cluster(Command *command, Optimization *optimization, Error *err)
{
    Arena *arena = &command->arena;
    Rewrite *rewrite = &optimization->rewrite;
    const TableDescription *table = &rewrite->table->description;
    Cubes cubes;
    TRY(cubes_find(arena, rewrite->table, &optimization->files, &cubes, err));
    TRY(groups_to_cluster(&command->ctx, arena, &optimization->files, &cubes, optimization->scope,
                          &rewrite->groups, err));
    rewrite->cluster_count = table->layout.cluster_by.count;
    TRY(layout_cluster_columns(arena, "clustering", &table->layout.cluster_by, table->schema, 0,
                               &rewrite->cluster_by, err));
    TRY(describe_operation(arena, optimization, err));
    for (size_t index = 0; index < rewrite->groups.count; index++) {
        Rewrite cube = *rewrite;
        cube.groups = (RewriteGroups){&rewrite->groups.items[index], 1};
        TRY(cube_label(arena, table, (uint64_t)command->ctx.settings.optimize_file_bytes,
                       &cube.label, err));
        TRY(rewrite_run(command, &cube, &optimization->totals, err));
    }
    if (optimization->scope == CLUSTER_INCREMENTAL && cubes.other.files.count)
        context_note(&command->ctx,
                     "%s is clustered by other columns or another method, and was left as it is; "
                     "OPTIMIZE ... FULL rewrites that too",
                     SIZE_TEXT(cubes.other.size_bytes));
    return STATUS_OK;
}

static Status choose_zorder(Arena *arena, const NameList *names, Optimization *optimization,
                            Error *err)
{
    Rewrite *rewrite = &optimization->rewrite;
    TRY(find_cluster_columns(arena, rewrite->table, "ZORDER", names, &rewrite->cluster_by, err));
    rewrite->cluster_count = names->count;
    for (size_t index = 0; index < names->count; index++)
        LIST_PUSH(arena, &optimization->zorder_by, rewrite->cluster_by[index].name);
    rewrite->groups = groups_by_partition(arena, rewrite->table, &optimization->files);
    return STATUS_OK;
}

static Status compact_or_zorder(Command *command, Optimization *optimization, Error *err)
{
    Arena *arena = &command->arena;
    Rewrite *rewrite = &optimization->rewrite;
    if (command->statement->zorder_by.count)
        TRY(choose_zorder(arena, &command->statement->zorder_by, optimization, err));
    else
        TRY(groups_to_compact(&command->ctx, arena, rewrite->table, &optimization->files,
                              &rewrite->groups, err));
    if (!rewrite->groups.count)
        return STATUS_OK;
    FileGroup all = groups_together(arena, &rewrite->groups);
    TRY(check_files_can_be_rewritten(&command->ctx, &rewrite->table->description, &all, err));
    TRY(describe_operation(arena, optimization, err));
    return rewrite_run(command, rewrite, &optimization->totals, err);
}

static Status check_clauses(const Statement *statement, const TableDescription *table, Error *err)
{
    const Layout *layout = &table->layout;
    if (statement->full && !layout->cluster_by.count)
        return error_set(err, STATUS_INVALID,
                         "OPTIMIZE FULL is for a table with clustering columns; leave FULL out, or "
                         "give a Delta table some with ALTER TABLE ... CLUSTER BY");
    if (layout->cluster_by.count && statement->zorder_by.count)
        return error_set(err, STATUS_INVALID,
                         "a clustered table takes no ZORDER BY: OPTIMIZE uses its clustering "
                         "columns, which ALTER TABLE ... CLUSTER BY changes");
    if (layout->cluster_by.count && statement->condition)
        return error_set(err, STATUS_INVALID,
                         "OPTIMIZE of a clustered table takes no WHERE: it has no partitions, and "
                         "only what needs clustering is rewritten");
    if (layout->cluster_by.count && layout->partition_count)
        return error_set(err, STATUS_UNSUPPORTED,
                         "cannot optimize a table that is both partitioned and clustered");
    if (statement->zorder_by.count && (layout->bucket_count || layout->sort_by.count))
        return error_set(err, STATUS_INVALID,
                         "ZORDER BY would break the table's %s; ALTER TABLE ... SORTED BY changes "
                         "the order of its rows",
                         layout->bucket_count ? "buckets" : "sort order");
    return STATUS_OK;
}

Status run_optimize(Command *command, Error *err)
{
    const Statement *statement = command->statement;
    Found found;
    TRY(find_table_to_rewrite(command, "OPTIMIZE", &found, err));
    Table *table = found.relation.table;
    TRY(check_clauses(statement, &table->description, err));
    Optimization optimization = {{found.entry, table},
                                 .condition_text = statement->condition_text,
                                 .scope = statement->full ? CLUSTER_FULL : CLUSTER_INCREMENTAL};
    TRY(choose_files(command, table, &optimization.files, err));
    if (table->description.layout.cluster_by.count)
        TRY(cluster(command, &optimization, err));
    else
        TRY(compact_or_zorder(command, &optimization, err));
    note_optimized(command, &optimization.rewrite, optimization.files.file_count,
                   &optimization.totals);
    return return_optimized(command, &optimization.rewrite, optimization.files.file_count,
                            &optimization.totals, err);
}

/* ---- Writes to a clustered table ---- */

Status label_clustered_write(Command *command, const Write *write, const WriteSummary *written,
                             Change *change, Error *err)
{
    const TableDescription *table = write->change.description;
    bool is_whole_table = write->change.kind != CHANGE_APPEND;
    bool is_large = written->file_count > 1 || written->size_bytes >= LARGE_WRITE_BYTES;
    if (!table->layout.cluster_by.count || (!is_large && !is_whole_table))
        return STATUS_OK;
    FileLabel label;
    TRY(cube_label(&command->arena, table, (uint64_t)command->ctx.settings.optimize_file_bytes,
                   &label, err));
    change_label_files(change, label);
    return STATUS_OK;
}

static Status gather(Command *command, const Write *write, Error *err)
{
    Arena *arena = &command->arena;
    Optimization optimization = {{write->target}, .scope = CLUSTER_AUTOMATIC};
    Rewrite *rewrite = &optimization.rewrite;
    if (write->target.name.name)
        TRY(catalog_get(&command->ctx, arena, command->session->catalog, write->target.name,
                        &rewrite->target, &rewrite->table, err));
    else
        TRY(table_find(&command->ctx, arena, write->target.location,
                       write->change.description->format, &rewrite->table, err));
    if (!rewrite->table || !rewrite->table->description.layout.cluster_by.count)
        return STATUS_OK;
    command->opened = (TableList){0};
    LIST_PUSH(arena, &command->opened, rewrite->table);
    TRY(table_files(rewrite->table, NULL, &optimization.files, err));
    TRY(cluster(command, &optimization, err));
    if (rewrite->groups.count)
        note_optimized(command, rewrite, optimization.files.file_count, &optimization.totals);
    return STATUS_OK;
}

void gather_small_writes(Command *command, const Write *write)
{
    if (!write->change.description->layout.cluster_by.count ||
        write->change.kind != CHANGE_APPEND || !command->ctx.settings.auto_compact)
        return;
    Error failure;
    Status status = gather(command, write, &failure);
    /* A conflict means that another writer has just gathered the same files. */
    if (status != STATUS_OK && status != STATUS_CONFLICT)
        context_note(&command->ctx,
                     "the write is committed, but the table's small files were not clustered: %s",
                     failure.message);
}
