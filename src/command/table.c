/* CREATE TABLE, DROP TABLE and DROP VIEW, REFRESH and MSCK REPAIR. */
#include "command/delta_write.h"
#include "command/names.h"
#include "command/statements.h"
#include "command/write.h"
#include "sql/parse.h"

/* Takes the columns, format, options and layout that the statement does not give itself. */
static FALLIBLE copy_definition(Command *command, Save *save, const Type **columns, Error *err)
{
    const Statement *statement = command->statement;
    Found model;
    TRY(find_relation(command, &statement->like, &model, err));
    TRY(found_schema(command, &statement->like, &model, columns, err));
    if (statement->columns.count)
        return error_set(err, STATUS_INVALID, "with LIKE, PARTITIONED BY takes no types");
    if (model.entry.kind == RELATION_VIEW)
        return STATUS_OK;

    const TableDescription *description = &model.relation.table->description;
    if (layout_names_empty(&save->layout))
        save->layout = layout_names(&command->arena, description->schema, &description->layout);
    if (!statement->provider && !save->format) {
        save->format = description->format;
        options_set_all(&command->arena, &save->options, &description->options);
    }
    return STATUS_OK;
}

static FALLIBLE declared_columns(Command *command, const Type **out, Error *err)
{
    const FieldList *columns = &command->statement->columns;
    return columns->count ? sql_columns_schema(&command->arena, columns, out, err) : STATUS_OK;
}

static FALLIBLE create_without_rows(Command *command, const Save *save, const Type *columns,
                                    Error *err)
{
    const Statement *statement = command->statement;
    if (format_is_delta(save->format))
        return create_delta_table(command, save, columns, err);
    CatalogEntry entry = save->target;
    entry.description = (TableDescription){.format = save->format, .options = save->options};
    if (columns)
        TRY(describe_new_table(command, save, columns, &entry.description, err));
    else if (!entry.location)
        return error_set(err, STATUS_INVALID,
                         "CREATE TABLE needs columns, a query, or the LOCATION of existing files");
    if (!entry.location)
        TRY(check_writable(command, &entry.description, err));

    Status status =
        catalog_create_table(&command->ctx, command->session->catalog, &entry, &save->layout, err);
    CatalogEntry existing;
    if (status != STATUS_EXISTS || save->mode == SAVE_ERROR ||
        !peek_entry(command, entry.name, &existing))
        return status;
    if (statement->if_not_exists)
        return STATUS_OK;
    /* Without OR REPLACE these words adopt files or leave them alone, so deleting them is a trap.
     */
    if (entry.location || existing.kind == RELATION_EXTERNAL)
        return error_set(err, STATUS_INVALID,
                         "OR REPLACE with no query would delete external files; "
                         "DROP TABLE %s first",
                         table_label(&command->arena, entry.name));
    return write_rows(command, NULL, &(Write){entry, {CHANGE_REPLACE, &entry.description}}, err);
}

Status run_create_table(Command *command, Error *err)
{
    const Statement *statement = command->statement;
    if (statement->or_replace && statement->if_not_exists)
        return error_set(err, STATUS_INVALID, "give OR REPLACE or IF NOT EXISTS, not both");
    Save save = {.target = {.comment = statement->comment, .properties = statement->properties},
                 .mode = statement->or_replace      ? SAVE_OVERWRITE
                         : statement->if_not_exists ? SAVE_IGNORE
                                                    : SAVE_ERROR,
                 .layout = statement->layout};
    const NameList *parts = &statement->name.parts;
    bool is_path = names_a_path(command, *parts) && name_equal(parts->items[0], "delta");
    if (is_path)
        TRY(format_find("delta", &save.format, err));
    else
        TRY(resolve_table_name(command, &statement->name, &save.target.name, err));

    const Type *columns = NULL;
    if (statement->like.parts.count)
        TRY(copy_definition(command, &save, &columns, err));
    else
        TRY(declared_columns(command, &columns, err));
    TRY(read_storage_clauses(command, &save, err));
    if (is_path && (save.target.location || !format_is_delta(save.format)))
        return error_set(err, STATUS_INVALID,
                         "a table named delta.`path` takes no other format or location");
    if (is_path)
        save.target.location = parts->items[1];
    save.target.kind = save.target.location ? RELATION_EXTERNAL : RELATION_MANAGED;
    if (statement->external && !save.target.location)
        return error_set(err, STATUS_INVALID, "an EXTERNAL table needs a LOCATION");
    if (!statement->query)
        return create_without_rows(command, &save, columns, err);

    Query *query;
    save.columns = columns;
    TRY(bind_statement_query(command, &query, err));
    return save_query(command, query, &save, err);
}

Status run_drop(Command *command, Error *err)
{
    const Statement *statement = command->statement;
    const NameList *parts = &statement->name.parts;
    if (parts->count == 1 && session_drop_view(command->session, parts->items[0]))
        return STATUS_OK;
    TableName name;
    TRY(resolve_table_name(command, &statement->name, &name, err));
    Status status = catalog_drop(&command->ctx, command->session->catalog, name,
                                 statement->kind == STATEMENT_DROP_VIEW, err);
    return tolerate(status, STATUS_NOT_FOUND, statement->if_exists);
}

/* Every statement lists the files anew, so only a catalog that tracks partitions has work to do. */
Status run_refresh(Command *command, Error *err)
{
    Found found;
    const AstName *name = &command->statement->name;
    const Statement *statement = command->statement;
    if (name->parts.count == 0)
        return STATUS_OK;
    TRY(find_relation(command, name, &found, err));
    if (found.origin != ORIGIN_CATALOG ||
        !(statement->adds_partitions || statement->drops_partitions))
        return STATUS_OK;
    return catalog_repair(&command->ctx, command->session->catalog, found.entry.name,
                          statement->adds_partitions, statement->drops_partitions, err);
}
