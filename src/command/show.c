/* The SHOW statements, with Spark's column names. */
#include <fnmatch.h>

#include "command/ddl_text.h"
#include "command/names.h"
#include "command/rows.h"
#include "command/statements.h"
#include "expr/registry.h"
#include "io/path.h"

/* Spark's patterns: `*` is any text, `|` separates choices, and letter case is ignored. */
static bool is_wanted(Command *command, const char *name)
{
    const char *pattern = command->statement->pattern;
    if (!pattern)
        return true;
    SCOPED(Arena) arena = {0};
    for (char *rest = arena_text(&arena, str_of(pattern)); rest;)
        if (fnmatch(strsep(&rest, "|"), name, FNM_CASEFOLD) == 0)
            return true;
    return false;
}

static FALLIBLE return_names(Command *command, const char *column, NameList names, Error *err)
{
    Rows rows = ROWS_OF(command, column);
    for (size_t index = 0; index < names.count; index++)
        if (is_wanted(command, names.items[index]))
            ADD_ROW(&rows, names.items[index]);
    return return_rows(&rows, err);
}

Status run_show_databases(Command *command, Error *err)
{
    NameList names = {0};
    TRY(catalog_list_databases(&command->arena, command->session->catalog, &names, err));
    return return_names(command, "namespace", names, err);
}

Status run_show_functions(Command *command, Error *err)
{
    return return_names(command, "function", function_names(&command->arena), err);
}

Status run_show_tables(Command *command, Error *err)
{
    bool only_views = command->statement->kind == STATEMENT_SHOW_VIEWS;
    const char *database;
    CatalogEntries entries = {0};
    TRY(resolve_database_name(command, &command->statement->name, &database, err));
    TRY(catalog_list(&command->ctx, &command->arena, command->session->catalog, database, &entries,
                     err));

    Rows rows = ROWS_OF(command, "namespace", only_views ? "viewName" : "tableName", "isTemporary");
    rows.fields.items[2].type = type_of(TYPE_BOOLEAN);
    for (size_t index = 0; index < entries.count; index++) {
        const CatalogEntry *entry = &entries.items[index];
        if ((!only_views || entry->kind == RELATION_VIEW) && is_wanted(command, entry->name.name))
            ADD_ROW(&rows, entry->name.database, entry->name.name, "false");
    }
    NameList temporary = {0};
    for (const TempView *view = command->session->views; view; view = view->next)
        if (!temp_view_is_hidden(view) && is_wanted(command, view->name))
            LIST_PUSH(&command->arena, &temporary, view->name);
    paths_sort_unique(&temporary);
    for (size_t index = 0; index < temporary.count; index++)
        ADD_ROW(&rows, "", temporary.items[index], "true");
    return return_rows(&rows, err);
}

Status run_show_columns(Command *command, Error *err)
{
    Found found;
    const Type *schema;
    TRY(find_relation(command, &command->statement->name, &found, err));
    TRY(found_schema(command, &command->statement->name, &found, &schema, err));
    Rows rows = ROWS_OF(command, "col_name");
    for (size_t index = 0; index < schema->field_count; index++)
        ADD_ROW(&rows, schema->fields[index].name);
    return return_rows(&rows, err);
}

Status run_show_create(Command *command, Error *err)
{
    const AstName *name = &command->statement->name;
    Found found;
    TRY(find_relation(command, name, &found, err));
    if (found.origin == ORIGIN_TEMPORARY)
        return error_at(err, name->position, STATUS_INVALID,
                        "SHOW CREATE TABLE does not take a temporary view");
    const Table *table = found.relation.table;
    /* For a path, the statement that adopts it. */
    if (found.origin == ORIGIN_PATH) {
        found.entry.name = (TableName){command->session->database, "adopted"};
        found.entry.location = table->location;
    }
    SCOPED(Buffer) text = {0};
    print_definition(&text, &found.entry, table ? &table->description : &found.entry.description);
    return return_text(command, "createtab_stmt", &text, err);
}

Status run_show_properties(Command *command, Error *err)
{
    Found found;
    TRY(find_relation(command, &command->statement->name, &found, err));
    Rows rows = ROWS_OF(command, "key", "value");
    for (size_t index = 0; index < found.entry.properties.count; index++) {
        Option property = found.entry.properties.items[index];
        if (strcmp(property.key, VIEW_NAMES_COLUMNS) != 0)
            ADD_ROW(&rows, property.key, property.value);
    }
    return return_rows(&rows, err);
}

/* Whether each level of "a=1/b=2" that the clause gives a value equals that of `wanted`. */
static bool partition_matches(const char *path, const char *wanted, const Value *const *given,
                              size_t count)
{
    for (size_t level = 0; level < count; level++) {
        Str have = {path, strcspn(path, "/")}, want = {wanted, strcspn(wanted, "/")};
        if (given[level] && !str_equal(have, want))
            return false;
        path += have.size + (path[have.size] == '/');
        wanted += want.size + (wanted[want.size] == '/');
    }
    return true;
}

Status run_show_partitions(Command *command, Error *err)
{
    const AstName *name = &command->statement->name;
    Found found;
    TRY(find_table(command, name, "SHOW PARTITIONS", &found, err));
    const TableDescription *table = &found.relation.table->description;
    size_t count = table->layout.partition_count;
    if (!count)
        return error_at(err, name->position, STATUS_INVALID, "the table is not partitioned");

    const Value **given;
    TRY(bind_partition_clause(command, table, &given, err));
    Value *values = ARENA_ARRAY(&command->arena, Value, count);
    for (size_t level = 0; level < count; level++)
        values[level] = given[level] ? *given[level] : VALUE_NULL;
    const TimeZone *zone;
    TRY(description_zone(&command->ctx, table, &zone, err));
    SCOPED(Buffer) text = {0};
    TRY(layout_partition_path(&text, table->schema, &table->layout, values, zone, err));
    const char *wanted = take_text(&command->arena, &text);

    NameList partitions = {0};
    TRY(table_partitions(found.relation.table, &partitions, err));
    Rows rows = ROWS_OF(command, "partition");
    for (size_t index = 0; index < partitions.count; index++)
        if (partition_matches(partitions.items[index], wanted, given, count))
            ADD_ROW(&rows, partitions.items[index]);
    return return_rows(&rows, err);
}
