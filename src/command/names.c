/* Looks names up, for statements and for the binder.
 *
 * The binder hands back the scope that each view was given, with the names written in that view.
 * A stored view's scope is its database, and it sees no temporary view. A temporary view's scope is
 * its database after TEMPORARY_SCOPE, which no database name starts with. */
#include "command/names.h"

#include "io/store.h"
#include "sql/parse.h"
#include "table/delta/delta.h"
#include "table/host_table.h"

#define TEMPORARY_SCOPE ':'

const char *table_label(Arena *arena, TableName name)
{
    return arena_printf(arena, "%s.%s", name.database, name.name);
}

/* Drops the catalog's name from the front of a name that has more than `wanted` parts. */
static FALLIBLE strip_catalog(NameList *parts, size_t wanted, Error *err)
{
    if (parts->count <= wanted)
        return STATUS_OK;
    if (parts->count > wanted + 1 || !name_equal(parts->items[0], CATALOG_NAME))
        return error_set(err, STATUS_INVALID,
                         "the name has too many parts: there is no catalog `%s`, and a path goes "
                         "in backticks, as in parquet.`data/a.parquet`",
                         parts->items[0]);
    *parts = (NameList){parts->items + 1, wanted};
    return STATUS_OK;
}

static FALLIBLE split_name(NameList parts, const char *database, TableName *out, Error *err)
{
    TRY(strip_catalog(&parts, 2, err));
    *out = (TableName){parts.count == 2 ? parts.items[0] : database, parts.items[parts.count - 1]};
    return STATUS_OK;
}

Status resolve_table_name(Command *command, const AstName *name, TableName *out, Error *err)
{
    TRY_AT(name->position, err, split_name(name->parts, command->session->database, out, err));
    return STATUS_OK;
}

Status resolve_database_name(Command *command, const AstName *name, const char **out, Error *err)
{
    NameList parts = name->parts;
    TRY_AT(name->position, err, strip_catalog(&parts, 1, err));
    *out = parts.count ? parts.items[0] : command->session->database;
    return STATUS_OK;
}

bool peek_entry(Command *command, TableName name, CatalogEntry *out)
{
    Error missing;
    return catalog_get(&command->ctx, &command->arena, command->session->catalog, name, out, NULL,
                       &missing) == STATUS_OK;
}

Status open_files(Command *command, const PathRequest *request, Table **out, Error *err)
{
    TRY(table_open_paths(&command->ctx, &command->arena, request, out, err));
    LIST_PUSH(&command->arena, &command->opened, *out);
    return STATUS_OK;
}

static Status remember(Command *command, Found *found)
{
    const Table *table = found->relation.table;
    if (table && table_is_delta(table)) {
        found->entry.comment = table->description.comment;
        found->entry.properties = table->description.properties;
    }
    LIST_PUSH(&command->arena, &command->found, arena_copy(&command->arena, found, sizeof *found));
    return STATUS_OK;
}

static FALLIBLE open_path(Command *command, NameList parts, Found *out, Error *err)
{
    PathRequest *request = ARENA_NEW(&command->arena, PathRequest, .paths = {parts.items + 1, 1});
    *out = (Found){ORIGIN_PATH, .entry = {.kind = RELATION_EXTERNAL, .location = parts.items[1]}};
    TRY(format_find(parts.items[0], &request->format, err));
    for (size_t index = 0; index < command->found.count; index++) {
        const Found *earlier = command->found.items[index];
        if (earlier->origin == ORIGIN_PATH &&
            strcmp(earlier->entry.location, parts.items[1]) == 0 &&
            earlier->relation.table->description.format == request->format) {
            *out = *earlier;
            return STATUS_OK;
        }
    }
    TRY(open_files(command, request, &out->relation.table, err));
    return remember(command, out);
}

static FALLIBLE parse_view(Command *command, const char *sql, Relation *relation, Error *err)
{
    if (sql_parse_query(&command->arena, sql, &relation->view, err) != STATUS_OK)
        return error_prefix(err, "view %s: ", relation->name);
    return STATUS_OK;
}

static FALLIBLE open_temporary(Command *command, const TempView *stored, Found *out, Error *err)
{
    TempView *view = ARENA_ARRAY(&command->arena, TempView, 1);
    temp_view_copy(&command->arena, stored, view);
    *out = (Found){ORIGIN_TEMPORARY, .entry = {{"", view->name}, RELATION_VIEW}};
    if (view->data) {
        out->relation.table =
            host_table_open(&command->ctx, &command->arena, view->data, view->name);
        return STATUS_OK;
    }
    if (!view->sql)
        return open_files(command, &view->files, &out->relation.table, err);
    out->entry.view_sql = view->sql;
    out->relation = (Relation){
        .name = view->name,
        .column_names = view->columns,
        .parameters = view->parameters,
        .database = arena_printf(&command->arena, "%c%s", TEMPORARY_SCOPE, view->database)};
    return parse_view(command, view->sql, &out->relation, err);
}

static FALLIBLE read_stored(Command *command, TableName name, Found *out, Error *err)
{
    Arena *arena = &command->arena;
    Relation *relation = &out->relation;
    *out = (Found){ORIGIN_CATALOG};
    TRY(catalog_get(&command->ctx, arena, command->session->catalog, name, &out->entry,
                    &relation->table, err));
    relation->name = table_label(arena, out->entry.name);
    if (relation->table) {
        LIST_PUSH(arena, &command->opened, relation->table);
        return STATUS_OK;
    }
    relation->database = out->entry.view_database;
    const Type *schema = out->entry.description.schema;
    if (options_get(&out->entry.properties, VIEW_NAMES_COLUMNS))
        for (size_t index = 0; index < schema->field_count; index++)
            LIST_PUSH(arena, &relation->column_names, schema->fields[index].name);
    return parse_view(command, out->entry.view_sql, relation, err);
}

Status open_stored(Command *command, TableName name, Found *out, Error *err)
{
    for (size_t index = 0; index < command->found.count; index++) {
        const Found *earlier = command->found.items[index];
        if (earlier->origin == ORIGIN_CATALOG && name_equal(earlier->entry.name.name, name.name) &&
            name_equal(earlier->entry.name.database, name.database)) {
            *out = *earlier;
            return STATUS_OK;
        }
    }
    TRY(read_stored(command, name, out, err));
    return remember(command, out);
}

/* In parquet.events the first part is a format, unless a database has that name. */
bool names_a_path(Command *command, NameList parts)
{
    static const char *const formats[] = {"parquet", "csv", "json", "delta", "orc", "avro", "text"};
    if (parts.count != 2)
        return false;
    if (strpbrk(parts.items[1], "/.*"))
        return true;
    Database database;
    Error missing;
    return NAME_IN(parts.items[0], formats) &&
           catalog_get_database(&command->arena, command->session->catalog, parts.items[0],
                                &database, &missing) != STATUS_OK;
}

static FALLIBLE find_in_scope(Command *command, NameList parts, const char *scope, Found *out,
                              Error *err)
{
    bool sees_temporary = !scope || scope[0] == TEMPORARY_SCOPE;
    if (sees_temporary && parts.count == 1) {
        const TempView *view = session_find_view(command->session, parts.items[0]);
        if (view)
            return open_temporary(command, view, out, err);
    }
    if (names_a_path(command, parts))
        return open_path(command, parts, out, err);

    TableName name;
    TRY(split_name(parts, scope ? scope + sees_temporary : command->session->database, &name, err));
    return open_stored(command, name, out, err);
}

Status find_relation(Command *command, const AstName *name, Found *out, Error *err)
{
    TRY_AT(name->position, err, find_in_scope(command, name->parts, NULL, out, err));
    return STATUS_OK;
}

Status find_table(Command *command, const AstName *name, const char *verb, Found *out, Error *err)
{
    TRY(find_relation(command, name, out, err));
    if (out->entry.kind == RELATION_VIEW)
        return error_at(err, name->position, STATUS_INVALID, "%s needs a table, and `%s` is a view",
                        verb, out->entry.name.name);
    return STATUS_OK;
}

/* A view that is being made may not use itself, nor, if it is to be stored, a temporary view. */
static FALLIBLE check_view_source(Command *command, const NameList *parts, const char *scope,
                                  const Found *source, Error *err)
{
    const Statement *statement = command->statement;
    bool is_temporary = source->origin == ORIGIN_TEMPORARY;
    if (is_temporary && !statement->temporary)
        return error_set(err, STATUS_INVALID, "a stored view cannot use the temporary view `%s`",
                         source->entry.name.name);

    if (source->origin == ORIGIN_PATH && !statement->temporary &&
        source->entry.location[0] != '/' && !location_is_remote(source->entry.location) &&
        strncmp(source->entry.location, "file:/", 6) != 0)
        return error_set(err, STATUS_INVALID,
                         "a stored view needs an absolute path, or it would read other files from "
                         "another directory");

    TableName own;
    TRY(resolve_table_name(command, &statement->name, &own, err));
    bool is_own_name =
        source->origin != ORIGIN_PATH && name_equal(source->entry.name.name, own.name);
    bool would_hide = parts->count == 1 && (!scope || scope[0] == TEMPORARY_SCOPE);
    if (is_own_name &&
        (statement->temporary ? would_hide : name_equal(source->entry.name.database, own.database)))
        return error_set(err, STATUS_INVALID, "the view `%s` would refer to itself", own.name);
    return STATUS_OK;
}

static Status find_for_binder(void *state, const NameList *parts, const char *scope, Relation *out,
                              Error *err)
{
    Command *command = state;
    Found found;
    TRY(find_in_scope(command, *parts, scope, &found, err));
    if (command->statement && command->statement->kind == STATEMENT_CREATE_VIEW)
        TRY(check_view_source(command, parts, scope, &found, err));
    *out = found.relation;
    return STATUS_OK;
}

static Status find_past_for_binder(void *state, const NameList *parts, const char *scope,
                                   AsOf as_of, Relation *out, Error *err)
{
    Command *command = state;
    TRY(find_for_binder(command, parts, scope, out, err));
    if (!out->table || !table_is_delta(out->table))
        return error_set(err, STATUS_INVALID, "AS OF needs a Delta table, and `%s` is not one",
                         parts->items[parts->count - 1]);
    const Type *given = as_of.when->type;
    const Expr *when = NULL;
    if (given->kind == TYPE_STRING ||
        (as_of.is_version ? type_is_integer(given) : type_is_datetime(given)))
        TRY(expr_cast(&(ExprMaker){&command->arena, &command->ctx}, as_of.when,
                      type_of(as_of.is_version ? TYPE_BIGINT : TYPE_TIMESTAMP), CAST_TRY, &when,
                      err));
    if (!when || when->kind != EXPR_LITERAL || when->value.is_null)
        return error_set(err, STATUS_INVALID, "%s",
                         as_of.is_version
                             ? "VERSION AS OF takes a whole number"
                             : "TIMESTAMP AS OF takes a timestamp, such as '2024-05-01 10:00:00'");
    return (as_of.is_version ? delta_at_version : delta_at_time)(
        out->table, (int64_t)when->value.integer, &out->table, err);
}

BindRequest bind_request(Command *command)
{
    return (BindRequest){{&command->arena, &command->ctx},
                         {find_for_binder, command, find_past_for_binder},
                         command->parameters};
}

Status bind_statement_query(Command *command, Query **out, Error *err)
{
    BindRequest request = bind_request(command);
    return bind_query(&request, command->statement->query, out, err);
}

Status found_schema(Command *command, const AstName *name, const Found *found, const Type **out,
                    Error *err)
{
    if (found->relation.table || found->origin == ORIGIN_CATALOG) {
        const Table *table = found->relation.table;
        *out = table ? description_shown_schema(&command->arena, &table->description)
                     : found->entry.description.schema;
        return STATUS_OK;
    }
    AstTable from = {AST_TABLE_NAME, .position = name->position, .parts = name->parts};
    AstSelectItem everything = {&(AstExpr){AST_STAR}};
    AstQuery select = {AST_SELECT, .select = {.items = {&everything, 1}, .from = &from}};
    BindRequest request = bind_request(command);
    Query *query;
    TRY(bind_query(&request, &select, &query, err));
    *out = query_schema(query);
    return STATUS_OK;
}
