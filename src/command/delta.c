/* Delta's own statements: table properties, constraints, VACUUM, CONVERT TO DELTA, and DESCRIBE
 * HISTORY and DETAIL. */
#include "table/delta/delta.h"

#include <math.h>

#include "base/number_text.h"
#include "base/size_text.h"
#include "command/delta_write.h"
#include "command/names.h"
#include "command/rows.h"
#include "command/statements.h"
#include "sql/logical_build.h"
#include "sql/row_rules.h"
#include "table/json_lists.h"

#define MILLIS_PER_HOUR 3600000.0
#define MAX_RETAINED_HOURS 1e9

static FALLIBLE find_delta_table(Command *command, const char *verb, Found *out, Error *err)
{
    const AstName *name = &command->statement->name;
    TRY(find_table(command, name, verb, out, err));
    if (table_is_delta(out->relation.table))
        return STATUS_OK;
    return error_at(
        err, name->position, STATUS_INVALID, "%s needs a Delta table, and %s is a %s table", verb,
        target_label(command, &out->entry), out->relation.table->description.format->name);
}

/* ---- ALTER TABLE ---- */

static FALLIBLE refuse_constraint_key(const char *key, Error *err)
{
    if (!delta_constraint_name(key))
        return STATUS_OK;
    return error_set(err, STATUS_INVALID,
                     "%s is a constraint; use ALTER TABLE ... ADD CONSTRAINT or DROP CONSTRAINT",
                     key);
}

static FALLIBLE set_delta_properties(Command *command, Table *table, Error *err)
{
    const Statement *statement = command->statement;
    const Options *set = &statement->properties;
    const NameList *unset = &statement->unset_keys;
    for (size_t index = 0; index < set->count; index++)
        TRY(refuse_constraint_key(set->items[index].key, err));
    for (size_t index = 0; index < unset->count; index++)
        TRY(refuse_constraint_key(unset->items[index], err));
    SCOPED(Buffer) json = {0};
    if (unset->count)
        names_to_json(&json, unset);
    else
        options_to_json(&json, set);
    DeltaAlteration alteration = {
        {unset->count ? "UNSET TBLPROPERTIES" : "SET TBLPROPERTIES"}, *set, *unset};
    options_set(&command->arena, &alteration.operation.parameters, "properties",
                take_text(&command->arena, &json));
    TRY(buffer_check(&json, err));
    return delta_alter(&command->ctx, table, &alteration, err);
}

Status run_set_properties(Command *command, Error *err)
{
    const Statement *statement = command->statement;
    Found found;
    TRY(options_refuse_storage(&statement->properties, err));
    TRY(find_relation(command, &statement->name, &found, err));
    if (found.origin != ORIGIN_TEMPORARY && found.relation.table &&
        table_is_delta(found.relation.table))
        return set_delta_properties(command, found.relation.table, err);
    if (found.origin != ORIGIN_CATALOG)
        return error_at(err, statement->name.position, STATUS_INVALID,
                        "only a Delta table, or a table or view of the catalog, has properties");
    return catalog_alter_properties(&command->ctx, command->session->catalog, found.entry.name,
                                    &statement->properties, &statement->unset_keys, err);
}

/* Reads only the columns that the check needs, and stops at the first row that breaks it. */
static FALLIBLE check_rows(Command *command, Table *table, RowCheck check, Error *err)
{
    Query *query = query_of_table(&(ExprMaker){&command->arena, &command->ctx}, table, NULL);
    const Expr *never = expr_literal(&command->arena, type_of(TYPE_BOOLEAN), (Value){0}), *checked;
    TRY(row_check_apply(&query->maker, &check, query_schema(query), &query->root->output, never,
                        &checked, err));
    query->root = logical_filter(query, query->root, checked);
    OWNED(Stream) rows = NULL;
    OWNED(Batch) none = NULL;
    TRY(execute_query(query, &rows, err));
    return stream_next(rows, &none, err);
}

Status run_constraint(Command *command, Error *err)
{
    const Statement *statement = command->statement;
    Arena *arena = &command->arena;
    Found found;
    TRY(find_delta_table(command, "a constraint", &found, err));
    Table *table = found.relation.table;
    const char *key = arena_printf(arena, DELTA_CONSTRAINT_PREFIX "%s",
                                   arena_lower(arena, str_of(statement->key)));
    const char *old = options_get(&table->description.properties, key),
               *new = statement->condition_text;
    if (old && new)
        return error_set(err, STATUS_EXISTS, "the table has a constraint `%s` already: %s",
                         statement->key, old);
    if (!old && !new)
        return statement->if_exists ? STATUS_OK
                                    : error_set(err, STATUS_NOT_FOUND,
                                                "the table has no constraint `%s`", statement->key);

    DeltaAlteration alteration = {{new ? "ADD CONSTRAINT" : "DROP CONSTRAINT"},
                                  .depends_on_rows = new != NULL};
    options_set(arena, &alteration.operation.parameters, "name", statement->key);
    options_set(arena, &alteration.operation.parameters, "expr", new ? new : old);
    if (new) {
        TRY(check_rows(command, table, constraint_check(arena, statement->key, new), err));
        options_set(arena, &alteration.set_properties, key, new);
    } else {
        LIST_PUSH(arena, &alteration.unset_properties, key);
    }
    return delta_alter(&command->ctx, table, &alteration, err);
}

/* ---- VACUUM ---- */

Status run_vacuum(Command *command, Error *err)
{
    const Statement *statement = command->statement;
    Found found;
    TRY(find_delta_table(command, "VACUUM", &found, err));
    Vacuum vacuum = {-1, statement->dry_run};
    double hours;
    if (statement->retain_hours) {
        if (!double_parse(str_of(statement->retain_hours), &hours))
            return error_set(err, STATUS_INVALID, "RETAIN takes a number of hours, not %s",
                             statement->retain_hours);
        vacuum.retain_millis = (int64_t)(fmin(hours, MAX_RETAINED_HOURS) * MILLIS_PER_HOUR);
    }
    TRY(delta_vacuum(found.relation.table, &vacuum, err));
    context_note(&command->ctx, "%s %s from %s: %s", vacuum.is_dry_run ? "would remove" : "removed",
                 counted(&command->arena, vacuum.paths.count, "file"),
                 target_label(command, &found.entry), SIZE_TEXT(vacuum.size_bytes));
    /* As in Spark: the files for a dry run, and otherwise the table. */
    Rows rows = ROWS_OF(command, "path");
    if (vacuum.is_dry_run)
        rows.cells = vacuum.paths;
    else
        ADD_ROW(&rows, found.relation.table->location);
    return return_rows(&rows, err);
}

/* ---- CONVERT TO DELTA ---- */

/* The types that PARTITIONED BY gives take the place of those guessed from directory names. */
static FALLIBLE retype_partitions(Command *command, Found *found, Error *err)
{
    const Statement *statement = command->statement;
    const TableDescription *guessed = &found->relation.table->description;
    LayoutNames actual = {
        layout_names(&command->arena, guessed->schema, &guessed->layout).partition_by};
    LayoutNames stated = {statement->layout.partition_by};
    if (stated.partition_by.count && !layout_names_equal(&stated, &actual))
        return error_set(err, STATUS_INVALID,
                         "PARTITIONED BY does not fit the directories, which have %s",
                         layout_names_text(&command->arena, &actual));
    size_t count = guessed->schema->field_count;
    Field *fields = arena_copy(&command->arena, guessed->schema->fields, count * sizeof *fields);
    for (size_t index = 0; index < statement->columns.count; index++) {
        const Field *column = &statement->columns.items[index];
        fields[type_find_field(guessed->schema, column->name)].type = column->type;
    }
    PathRequest *request = ARENA_NEW(&command->arena, PathRequest, .format = guessed->format,
                                     .schema = type_struct(&command->arena, fields, count));
    if (type_equal(request->schema, guessed->schema))
        return STATUS_OK;
    if (found->origin != ORIGIN_PATH)
        return error_set(err, STATUS_INVALID,
                         "PARTITIONED BY gives other types than the table has; leave it out");
    LIST_PUSH(&command->arena, &request->paths, found->entry.location);
    return open_files(command, request, &found->relation.table, err);
}

static FALLIBLE convert(Command *command, Found *found, Error *err)
{
    if (!format_is_parquet(found->relation.table->description.format))
        return error_set(
            err, STATUS_INVALID, "CONVERT TO DELTA needs a Parquet table, and %s is a %s table",
            target_label(command, &found->entry), found->relation.table->description.format->name);
    TRY(retype_partitions(command, found, err));
    Table *table = found->relation.table;
    const Layout *layout = &table->description.layout;
    TableDescription description = {.schema = table->description.schema,
                                    .layout.partition_count = layout->partition_count,
                                    .properties = found->entry.properties,
                                    .comment = found->entry.comment};
    TRY(delta_convert(&command->ctx, table, &description, !command->statement->no_statistics, err));
    if (layout->bucket_count || layout->sort_by.count)
        context_note(&command->ctx,
                     "a Delta table has no buckets or sort order, so those of %s no longer count; "
                     "ALTER TABLE ... CLUSTER BY takes their place",
                     target_label(command, &found->entry));
    return STATUS_OK;
}

Status run_convert(Command *command, Error *err)
{
    const AstName *name = &command->statement->name;
    Found found = {ORIGIN_PATH};
    if (names_a_path(command, name->parts)) {
        found.entry.location = name->parts.items[1];
        TRY(delta_find(&command->ctx, &command->arena, found.entry.location, &found.relation.table,
                       err));
    }
    if (!found.relation.table)
        TRY(find_table(command, name, "CONVERT TO DELTA", &found, err));
    if (table_is_delta(found.relation.table))
        context_note(&command->ctx, "%s is a Delta table already",
                     target_label(command, &found.entry));
    else
        TRY(convert(command, &found, err));
    if (found.origin != ORIGIN_CATALOG)
        return STATUS_OK;
    return catalog_record_conversion(&command->ctx, command->session->catalog, found.entry.name,
                                     err);
}

/* ---- DESCRIBE ---- */

static FALLIBLE return_records(Command *command, const Vector *records, Error *err)
{
    Batch *batch = NULL;
    if (records->length > 0)
        TRY(batch_new(records->type->field_count, records->length, &batch, err));
    for (size_t column = 0; batch && column < batch->column_count; column++)
        batch->columns[column] = vector_retain(records->children[column]);
    return_batch(command, records->type, batch);
    return STATUS_OK;
}

Status run_describe_detail(Command *command, Error *err)
{
    Found found;
    OWNED(Vector) records = NULL;
    TRY(find_delta_table(command, "DESCRIBE DETAIL", &found, err));
    const char *name = found.relation.name;
    if (name)
        name = arena_printf(&command->arena, CATALOG_NAME ".%s", name);
    TRY(delta_detail(found.relation.table, name, &records, err));
    return return_records(command, records, err);
}

Status run_describe_history(Command *command, Error *err)
{
    Found found;
    OWNED(Vector) records = NULL;
    TRY(find_delta_table(command, "DESCRIBE HISTORY", &found, err));
    TRY(delta_history(found.relation.table, command->statement->limit, &records, err));
    return return_records(command, records, err);
}
