/* Runs or describes statements: those of a script, and single ones with parameters. */
#include <unistr.h>

#include "api/handles.h"
#include "command/names.h"
#include "format/arrow/decode.h"
#include "format/arrow/encode.h"
#include "sql/nullability.h"
#include "sql/parse.h"

/* SET and RESET must work even if the time zone in force does not load. */
static bool needs_context(const Statement *statement)
{
    return statement->kind != STATEMENT_SET && statement->kind != STATEMENT_RESET;
}

PailScript pail_script(const char *text)
{
    return (PailScript){text, strlen(text), 0};
}

static FALLIBLE run_next(PailSession *session, PailScript *script, PailResult **out, Error *err)
{
    /* Before any allocation, so that a script whose last statement has committed cannot fail. */
    if (sql_is_blank((Str){script->text + script->offset, script->size - script->offset}))
        return STATUS_OK;
    OWNED(PailResult) result = NULL;
    TRY(result_new(session, &result, err));
    Command *command = &result->command;
    bool is_first = script->offset == 0;
    const Str *text = ARENA_NEW(&command->arena, Str, script->text, script->size);
    const Statement *statement;
    TRY(sql_parse_statement(&command->arena, text, &script->offset, &statement, err));

    Status status = session_begin(session, command, err);
    if (status == STATUS_OK || !needs_context(statement))
        status = command_run(command, statement, err);
    if (status != STATUS_OK && status != STATUS_CANCELLED && !is_first)
        return error_locate(err, statement->position);
    TRY(status);
    TRY(result_finish(result, err));
    *out = TAKE(result);
    return STATUS_OK;
}

PailStatus pail_run(PailSession *session, PailScript *script, PailResult **out, PailError *error)
{
    *out = NULL;
    return (PailStatus)run_next(session, script, out, inner_error(error));
}

Status parse_type(Arena *arena, const char *text, const Type **out, Error *err)
{
    const Type *schema;
    Status status = sql_parse_schema(arena, arena_printf(arena, "value %s", text), &schema, err);
    if (status == STATUS_SYNTAX || (status == STATUS_OK && schema->field_count != 1))
        return error_set(err, STATUS_SYNTAX, "'%.200s' is not a type", text);
    TRY(status);
    *out = schema->fields[0].type;
    return STATUS_OK;
}

static FALLIBLE value_of_text(const ExprMaker *maker, const PailParameter *given, const Expr **out,
                              Error *err)
{
    const Type *type = type_of(TYPE_STRING);
    if (given->type)
        TRY(parse_type(maker->arena, given->type, &type, err));
    Value value = VALUE_NULL;
    if (given->text && type_is_nested(type))
        return error_set(err, STATUS_INVALID, "a value of %s is given as Arrow, not as text",
                         TYPE_NAME(type));
    Str text = {given->text, given->size || !given->text ? given->size : strlen(given->text)};
    if (given->text && type->kind == TYPE_STRING && u8_check((const uint8_t *)text.data, text.size))
        return error_set(err, STATUS_DATA, "the text is not UTF-8");
    if (given->text && !value_parse(type, text, maker->ctx->zone, &value))
        return error_set(err, STATUS_DATA, "'%.*s' is not a value of %s",
                         STR_ARGS(text_for_message(text)), TYPE_NAME(type));
    *out = expr_literal(maker->arena, type, value_copy(maker->arena, type, value));
    return STATUS_OK;
}

static FALLIBLE value_of_arrow(const ExprMaker *maker, const PailParameter *given, const Expr **out,
                               Error *err)
{
    if (!given->arrow_schema || !given->arrow_array || given->arrow_array->length != 1)
        return error_set(err, STATUS_INVALID, "it needs an Arrow schema and an array of one row");
    const ArrowColumn *column;
    TRY(arrow_column_read(maker->arena, given->arrow_schema, &column, err));
    TRY(arrow_array_check(column, given->arrow_array, err));
    SCOPED(ArrowDecoder) decoder = {column,
                                    {.truncate_nanos = maker->ctx->settings.truncate_nanos}};
    OWNED(Vector) vector = NULL;
    TRY(arrow_decode(&decoder, given->arrow_array, 0, 1, &vector, err));
    return parameter_of_row(maker, vector, 0, out, err);
}

static FALLIBLE add_parameter(Command *command, const PailParameter *given, Error *err)
{
    ExprMaker maker = {&command->arena, &command->ctx};
    Parameter parameter = {arena_keep(maker.arena, given->name)};
    bool is_arrow = given->arrow_schema || given->arrow_array;
    if ((is_arrow ? value_of_arrow : value_of_text)(&maker, given, &parameter.value, err) !=
        STATUS_OK)
        return given->name ? error_prefix(err, "parameter :%.200s: ", given->name)
                           : error_prefix(err, "parameter %zu: ", command->parameters.count + 1);
    LIST_PUSH(maker.arena, &command->parameters, parameter);
    return STATUS_OK;
}

static FALLIBLE parse_one(Arena *arena, const char *sql, const Statement **out, Error *err)
{
    Str given = str_of(sql ? sql : "");
    const Str *text = ARENA_NEW(arena, Str, arena_text(arena, given), given.size);
    size_t offset = 0;
    TRY(sql_parse_statement(arena, text, &offset, out, err));
    if (!*out)
        return error_set(err, STATUS_SYNTAX, "the SQL holds no statement");
    if (!sql_is_blank((Str){text->data + offset, text->size - offset}))
        return error_set(err, STATUS_SYNTAX,
                         "the SQL holds several statements; give one at a time");
    return STATUS_OK;
}

/* Starts a zeroed command, and parses the statement. Both are copied into its arena. */
static Status request_prepare(PailSession *session, const Request *request, Command *command,
                              const Statement **out, Error *err)
{
    TRY(parse_one(&command->arena, request->statement.sql, out, err));
    Status status = session_begin(session, command, err);
    if (!needs_context(*out))
        return STATUS_OK;
    TRY(status);
    command->parameters = parameters_copy(&command->arena, request->bound);
    for (size_t index = 0; index < request->statement.parameter_count; index++)
        TRY(add_parameter(command, &request->statement.parameters[index], err));
    return STATUS_OK;
}

static bool is_query(const Statement *statement)
{
    return statement->kind == STATEMENT_QUERY && !statement->explain;
}

Status request_prepare_query(PailSession *session, const Request *request, Command *command,
                             const AstQuery **out, Error *err)
{
    const Statement *statement;
    TRY(request_prepare(session, request, command, &statement, err));
    if (!is_query(statement))
        return error_set(err, STATUS_INVALID, "a query is needed, and this is another statement");
    *out = statement->query;
    return STATUS_OK;
}

Status request_execute(PailSession *session, const Request *request, PailResult **out, Error *err)
{
    OWNED(PailResult) result = NULL;
    const Statement *statement;
    TRY(result_new(session, &result, err));
    TRY(request_prepare(session, request, &result->command, &statement, err));
    TRY(command_run(&result->command, statement, err));
    TRY(result_finish(result, err));
    *out = TAKE(result);
    return STATUS_OK;
}

PailStatus pail_execute(PailSession *session, const PailStatement *statement, PailResult **out,
                        PailError *error)
{
    *out = NULL;
    return (PailStatus)request_execute(session, &(Request){*statement}, out, inner_error(error));
}

Status request_describe(PailSession *session, const Request *request, Command *command,
                        const Type **out, Error *err)
{
    *out = NULL;
    TRY(request_prepare(session, request, command, &command->statement, err));
    if (!is_query(command->statement))
        return STATUS_OK;
    Query *query;
    TRY(bind_statement_query(command, &query, err));
    *out = query_result_schema(query);
    return STATUS_OK;
}

PailStatus pail_describe(PailSession *session, const PailStatement *statement,
                         struct ArrowSchema *out, PailError *error)
{
    SCOPED(Command) command = {0};
    const Type *schema;
    *out = (struct ArrowSchema){0};
    Status status =
        request_describe(session, &(Request){*statement}, &command, &schema, inner_error(error));
    if (status == STATUS_OK && schema)
        status = arrow_encode_schema(schema, out, inner_error(error));
    return (PailStatus)status;
}
