/* Starts a statement and hands it to its family. Queries, EXPLAIN and SET are short enough to live
 * here. */
#include "command/command.h"

#include "base/settings_text.h"
#include "base/timezone.h"
#include "command/checks_ahead.h"
#include "command/names.h"
#include "command/rows.h"
#include "command/statements.h"
#include "exec/execute.h"
#include "sql/nullability.h"

Status command_init(Command *command, Session *session, Error *err)
{
    atomic_store(&session->cancelled, false);
    command->session = session;
    command->started_nanos = clock_nanos();
    command->ctx = (Context){.settings = session->settings,
                             .now_micros = clock_wall_micros(),
                             .cancelled = &session->cancelled,
                             .listener = session->listener,
                             .cluster = session->cluster};
    for (size_t index = 0; index < session->stated.count; index++)
        LIST_PUSH(&command->arena, &command->ctx.stated, session->stated.items[index]);
    command->ctx.database = arena_text(&command->arena, str_of(session->database));
    return timezone_load(session->settings.time_zone, &command->ctx.zone, err);
}

void command_release(Command *command)
{
    stream_close(TAKE(command->rows));
    arena_release(&command->arena);
}

Status explain_query(Command *command, Query *query, Buffer *plan, Error *err)
{
    if (command->statement->explain == EXPLAIN_EXTENDED) {
        buffer_append_text(plan, "== Analyzed Logical Plan ==\n");
        logical_print(plan, query->root, command->ctx.zone);
        buffer_append_byte(plan, '\n');
    }
    TRY(execute_explain(query, command->statement->explain == EXPLAIN_ANALYZE, plan, err));
    return return_text(command, "plan", plan, err);
}

static Status run_query(Command *command, Error *err)
{
    Query *query;
    TRY(bind_statement_query(command, &query, err));
    fetch_checks_ahead(command, query, NULL);
    if (command->statement->explain) {
        SCOPED(Buffer) plan = {0};
        return explain_query(command, query, &plan, err);
    }
    command->schema = query_result_schema(query);
    return execute_query(query, &command->rows, err);
}

static void add_setting(Command *command, Rows *rows, const char *key)
{
    const char *value = session_get(command->session, &command->arena, key);
    if (value && settings_is_secret(key))
        value = "*********(redacted)";
    ADD_ROW(rows, key, value ? value : "<undefined>");
}

static Status run_set(Command *command, Error *err)
{
    const Statement *statement = command->statement;
    if (statement->value)
        return session_set(command->session, statement->key, statement->value, err);

    Rows rows = ROWS_OF(command, "key", "value");
    if (statement->key) {
        add_setting(command, &rows, statement->key);
        return return_rows(&rows, err);
    }
    for (size_t index = 0; settings_key(index); index++)
        add_setting(command, &rows, settings_key(index));
    const Options *stated = &command->session->stated;
    for (size_t index = 0; index < stated->count; index++)
        if (!settings_describe(&command->arena, &command->ctx.settings, stated->items[index].key))
            add_setting(command, &rows, stated->items[index].key);
    return return_rows(&rows, err);
}

static Status run_reset(Command *command, Error *err)
{
    return session_reset(command->session, command->statement->key, err);
}

static Status (*const runners[])(Command *command, Error *err) = {
    [STATEMENT_QUERY] = run_query,
    [STATEMENT_CREATE_DATABASE] = run_create_database,
    [STATEMENT_DROP_DATABASE] = run_drop_database,
    [STATEMENT_USE] = run_use,
    [STATEMENT_CREATE_TABLE] = run_create_table,
    [STATEMENT_ALTER_TABLE] = run_alter,
    [STATEMENT_SET_PROPERTIES] = run_set_properties,
    [STATEMENT_CONSTRAINT] = run_constraint,
    [STATEMENT_OPTIMIZE] = run_optimize,
    [STATEMENT_VACUUM] = run_vacuum,
    [STATEMENT_CONVERT] = run_convert,
    [STATEMENT_DROP_TABLE] = run_drop,
    [STATEMENT_TRUNCATE] = run_truncate,
    [STATEMENT_REFRESH] = run_refresh,
    [STATEMENT_INSERT] = run_insert,
    [STATEMENT_INSERT_DIRECTORY] = run_insert_directory,
    [STATEMENT_CREATE_VIEW] = run_create_view,
    [STATEMENT_DROP_VIEW] = run_drop,
    [STATEMENT_SHOW_DATABASES] = run_show_databases,
    [STATEMENT_SHOW_TABLES] = run_show_tables,
    [STATEMENT_SHOW_VIEWS] = run_show_tables,
    [STATEMENT_SHOW_COLUMNS] = run_show_columns,
    [STATEMENT_SHOW_CREATE] = run_show_create,
    [STATEMENT_SHOW_PARTITIONS] = run_show_partitions,
    [STATEMENT_SHOW_PROPERTIES] = run_show_properties,
    [STATEMENT_SHOW_FUNCTIONS] = run_show_functions,
    [STATEMENT_DESCRIBE_DATABASE] = run_describe_database,
    [STATEMENT_DESCRIBE_FUNCTION] = run_describe_function,
    [STATEMENT_DESCRIBE_TABLE] = run_describe_table,
    [STATEMENT_DESCRIBE_QUERY] = run_describe_query,
    [STATEMENT_DESCRIBE_DETAIL] = run_describe_detail,
    [STATEMENT_DESCRIBE_HISTORY] = run_describe_history,
    [STATEMENT_SET] = run_set,
    [STATEMENT_RESET] = run_reset,
};

Status command_run(Command *command, const Statement *statement, Error *err)
{
    bool has_plan = statement->query && statement->kind != STATEMENT_CREATE_VIEW &&
                    statement->kind != STATEMENT_DESCRIBE_QUERY;
    if (statement->explain && !has_plan)
        return error_at(err, statement->position, STATUS_UNSUPPORTED,
                        "EXPLAIN takes a query, an INSERT or a CREATE TABLE ... AS");
    command->statement = statement;
    return runners[statement->kind](command, err);
}
