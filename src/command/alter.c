/* ALTER TABLE of a layout. A directory table's own rows are saved over it in the new layout, of
 * which the parts that the statement does not mention stay. A Delta table only records its new
 * clustering columns, and OPTIMIZE moves the rows. */
#include "command/ddl_text.h"
#include "command/lossless.h"
#include "command/names.h"
#include "command/optimize.h"
#include "command/rewrite.h"
#include "command/rows.h"
#include "command/statements.h"
#include "io/path.h"
#include "io/store.h"
#include "table/delta/delta.h"

/* ---- Delta tables ---- */

static Status refuse_delta_layout(const Statement *statement, Error *err)
{
    const LayoutNames *stated = &statement->layout;
    if (statement->repartitions)
        return error_set(err, STATUS_UNSUPPORTED,
                         "ALTER TABLE does not change the partitions of a Delta table; use CREATE "
                         "OR REPLACE TABLE ... AS SELECT");
    LayoutNames instead = {.cluster_by =
                               stated->bucket_by.count ? stated->bucket_by : stated->sort_by};
    SCOPED(Arena) arena = {0};
    return error_set(err, STATUS_INVALID,
                     "a Delta table has no buckets or sort order; use ALTER TABLE ... %s",
                     instead.cluster_by.count ? layout_names_text(&arena, &instead) : "CLUSTER BY");
}

static Status list_columns(Arena *arena, const NameList *names, const char **out, Error *err)
{
    SCOPED(Buffer) text = {0};
    for (size_t index = 0; index < names->count; index++)
        buffer_printf(&text, "%s%s", index ? "," : "", names->items[index]);
    *out = arena_text(arena, buffer_str(&text));
    return buffer_check(&text, err);
}

static Status alter_clustering(Command *command, Table *table, Error *err)
{
    const Statement *statement = command->statement;
    const TableDescription *old = &table->description;
    Arena *arena = &command->arena;
    if (statement->repartitions || statement->resorts || statement->unbuckets ||
        statement->layout.has_bucket_count)
        return refuse_delta_layout(statement, err);
    if (old->layout.partition_count)
        return error_set(err, STATUS_INVALID,
                         "a partitioned table cannot have clustering columns; use OPTIMIZE ... "
                         "ZORDER BY, or make it anew with CREATE OR REPLACE TABLE ... CLUSTER BY");
    const Type *schema;
    Layout layout;
    const ClusterColumn *columns;
    TRY(layout_resolve(arena, &statement->layout, old->schema, &schema, &layout, err));
    TRY(find_cluster_columns(arena, table, "clustering", &layout.cluster_by, &columns, err));

    DeltaAlteration alteration = {{"CLUSTER BY"}, .cluster_by = &layout.cluster_by};
    const char *before, *after;
    TRY(list_columns(arena, &old->layout.cluster_by, &before, err));
    TRY(list_columns(arena, &layout.cluster_by, &after, err));
    options_set(arena, &alteration.operation.parameters, "oldClusteringColumns", before);
    options_set(arena, &alteration.operation.parameters, "newClusteringColumns", after);
    return delta_alter(&command->ctx, table, &alteration, err);
}

/* ---- Directory tables ---- */

static Status merge_layouts(const Statement *statement, LayoutNames *layout, Error *err)
{
    const LayoutNames *stated = &statement->layout;
    if (statement->unbuckets && stated->has_bucket_count)
        return error_set(err, STATUS_INVALID,
                         "give NOT CLUSTERED or a number of buckets, not both");
    if (stated->has_bucket_count && !stated->bucket_by.count && !layout->bucket_by.count)
        return error_set(err, STATUS_INVALID,
                         "the table has no bucket key to keep; give one with CLUSTERED BY "
                         "(columns) INTO n BUCKETS");
    bool has_new_key = statement->unbuckets || stated->bucket_by.count;
    if (has_new_key)
        layout->bucket_by = stated->bucket_by;
    if (has_new_key || statement->resorts)
        layout->sort_by = stated->sort_by;
    if (has_new_key || stated->has_bucket_count) {
        layout->has_bucket_count = stated->has_bucket_count;
        layout->bucket_count = stated->bucket_count;
    }
    if (statement->repartitions)
        layout->partition_by = stated->partition_by;
    return STATUS_OK;
}

static Status describe_altered(Command *command, const Found *found, TableDescription *out,
                               Error *err)
{
    const TableDescription *old = &found->relation.table->description;
    Save save = {found->entry, SAVE_OVERWRITE, .format = old->format,
                 .layout = layout_names(&command->arena, old->schema, &old->layout),
                 .options = old->options};
    TRY(merge_layouts(command->statement, &save.layout, err));
    TRY(describe_new_table(command, &save, old->schema, out, err));
    out->time_zone = old->time_zone; /* that generated columns were computed in */
    return STATUS_OK;
}

static Status check_keeps_values(Command *command, Table *table, const TableDescription *new,
                                 Error *err)
{
    TRY(check_no_hidden_columns(command, table, err));
    for (size_t index = 0; command->statement->repartitions && index < new->layout.partition_count;
         index++)
        TRY(check_partition_keeps_values(command, table, &description_partitions(new)[index], err));
    return STATUS_OK;
}

/* One partition at a time, so that its buckets can be split or merged as they stream. */
static Status rewrite_partitions(Command *command, const Found *found, const TableDescription *new,
                                 Error *err)
{
    Table *table = found->relation.table;
    FileSet files;
    TRY(table_files(table, NULL, &files, err));
    Rewrite rewrite = {found->entry, table, groups_by_partition(&command->arena, table, &files),
                       new};
    RewriteTotals totals = {0};
    TRY(rewrite_run(command, &rewrite, &totals, err));
    note_summary(command, &(Write){found->entry},
                 &(WriteSummary){totals.row_count, totals.added.count, totals.added.size_bytes,
                                 totals.spilled_bytes});
    return STATUS_OK;
}

static Status rewrite_table(Command *command, const Found *found, const TableDescription *new,
                            Error *err)
{
    Table *table = found->relation.table;
    if (!command->statement->repartitions && new->layout.partition_count &&
        table->description.layout.bucket_count)
        return rewrite_partitions(command, found, new, err);
    ExprMaker maker = {&command->arena, &command->ctx};
    Query *query = query_of_table(&maker, table, found->relation.name);
    InsertTarget target = {target_label(command, &found->entry), new->schema, .by_name = true,
                           .need_all = true, .is_rewrite = true};
    TRY(query_fit_to_table(query, &target, err));
    return write_rows(command, query, &(Write){found->entry, {CHANGE_REPLACE, new}}, err);
}

static Status return_new_definition(Command *command, const Found *found,
                                    const TableDescription *new, Error *err)
{
    CatalogEntry entry = found->entry;
    Store *store;
    TRY(store_resolve(&command->ctx, &command->arena, entry.location, &store, &entry.location,
                      err));
    if (!entry.name.name)
        entry.name = (TableName){"default", path_name(entry.location)};
    SCOPED(Buffer) name = {0};
    print_table_name(&name, entry.name);

    SCOPED(Buffer) ddl = {0};
    buffer_printf(&ddl, "DROP TABLE IF EXISTS %s;\n", buffer_text(&name));
    print_definition(&ddl, &entry, new);
    TRY(buffer_check(&ddl, err));
    ddl.size--; /* its last newline */
    buffer_append_text(&ddl, ";\n");
    if (new->layout.partition_count)
        buffer_printf(&ddl, "MSCK REPAIR TABLE %s;\n", buffer_text(&name));
    TRY(buffer_check(&name, err));
    context_note(&command->ctx,
                 "run these statements in every other catalog that declares %s as an external "
                 "table, under the name that it has there; until then Spark may miss rows",
                 entry.location);
    return return_text(command, "ddl", &ddl, err);
}

Status run_alter(Command *command, Error *err)
{
    const Statement *statement = command->statement;
    Found found;
    TRY(find_table_to_rewrite(command, "ALTER TABLE", &found, err));
    Table *table = found.relation.table;
    if (statement->columns.count)
        return error_set(err, STATUS_INVALID, "in ALTER TABLE, PARTITIONED BY takes no types");
    if (table_is_delta(table))
        return alter_clustering(command, table, err);
    if (statement->reclusters)
        return error_set(err, STATUS_INVALID,
                         "CLUSTER BY is for Delta tables; use CLUSTERED BY (columns) INTO n "
                         "BUCKETS or OPTIMIZE ... ZORDER BY, or CONVERT TO DELTA first");

    TableDescription *new = ARENA_ARRAY(&command->arena, TableDescription, 1);
    TRY(describe_altered(command, &found, new, err));
    bool is_external = found.entry.kind != RELATION_MANAGED;
    if (is_external && !command->ctx.settings.allow_external_relayout)
        return error_at(err, statement->name.position, STATUS_INVALID,
                        "%s is an external table or a path, which another catalog may declare too; "
                        "Spark would miss rows there, with no error, while it has the old layout. "
                        "SET pail.allowExternalRelayout=true to go ahead and get the DDL to rerun "
                        "there",
                        target_label(command, &found.entry));
    TRY(check_keeps_values(command, table, new, err));
    TRY(rewrite_table(command, &found, new, err));
    return is_external ? return_new_definition(command, &found, new, err) : STATUS_OK;
}
