#include "sql/row_rules.h"

#include "base/calendar.h"
#include "base/timezone.h"
#include "expr/evaluator.h"
#include "sql/bind_state.h"
#include "sql/parse.h"

ColumnList columns_of_schema(Arena *arena, const Type *schema)
{
    ColumnList columns = {0};
    for (size_t index = 0; index < schema->field_count; index++) {
        const Field *field = &schema->fields[index];
        LIST_PUSH(arena, &columns, (Column){(ColumnId)index + 1, field->name, field->type});
    }
    return columns;
}

Status bind_row_expression(const ExprMaker *maker, const char *text, const Type *schema,
                           const ColumnList *columns, const Expr **out, Error *err)
{
    const AstExpr *ast;
    TRY(sql_parse_expression(maker->arena, text, &ast, err));
    BindRequest request = {*maker};
    Query query = {.maker = *maker};
    Binder binder = binder_start(&request, &query, err);
    Block block = {logical_one_row(&query)};
    Scope scope = {.block = &block, .clause = "a table's definition"};
    for (size_t index = 0; index < columns->count; index++) {
        Column column = columns->items[index];
        LIST_PUSH(maker->arena, &scope.columns, (ScopeColumn){column, .origin = column.id});
        query.last_column_id = MAX(query.last_column_id, column.id);
        StringLimit limit = field_string_limit(&schema->fields[index]);
        if (limit.is_char)
            column_map_set(maker->arena, &binder.char_lengths, column.id,
                           ARENA_NEW(maker->arena, size_t, limit.length));
    }
    TRY(bind_expr(&binder, &scope, ast, out));
    if (block.deferred.count || !expr_is_deterministic(*out))
        return error_set(err, STATUS_INVALID,
                         "it may use only the row's own columns: no subquery and nothing random");
    return STATUS_OK;
}

/* ---- Generated columns ---- */

const char *field_generation(Arena *arena, const Field *field)
{
    if (!field->metadata || !strstr(field->metadata, FIELD_GENERATION))
        return NULL;
    return field_metadata(arena, field, FIELD_GENERATION);
}

static Status bind_value(Arena *arena, const Type *schema, const ColumnList *columns,
                         Generation *generation, Error *err)
{
    ExprMaker maker = {arena, generation->ctx};
    const Type *type = schema->fields[generation->field].type;
    const Expr *value;
    TRY(bind_row_expression(&maker, generation->text, schema, columns, &value, err));
    if (!cast_assignable(value->type, type))
        return error_set(err, STATUS_INVALID, "it gives %s, but the column is %s",
                         TYPE_NAME(value->type), TYPE_NAME(type));
    expr_collect_columns(arena, value, &generation->sources);
    for (size_t index = 0; index < generation->sources.count; index++) {
        const Field *source =
            &schema->fields[columns_find(columns, generation->sources.items[index].id)];
        if (field_generation(arena, source))
            return error_set(err, STATUS_INVALID, "it uses `%s`, which is generated itself",
                             source->name);
    }
    return expr_cast(&maker, value, type, CAST_ANSI, &generation->value, err);
}

static Status name_generation(const Type *schema, const Generation *generation, Error *err)
{
    return error_prefix(
        err, "column `%s` is GENERATED ALWAYS AS (%.*s): ", schema->fields[generation->field].name,
        STR_ARGS(text_for_message(str_of(generation->text))));
}

Status generation_bind(const ExprMaker *maker, const Type *schema, const char *time_zone,
                       const ColumnList *columns, size_t field, Generation *out, Error *err)
{
    *out = (Generation){field, field_generation(maker->arena, &schema->fields[field])};
    if (!out->text)
        return STATUS_OK;
    Context *ctx = arena_copy(maker->arena, maker->ctx, sizeof *ctx);
    out->ctx = ctx;
    if (time_zone) {
        ctx->settings.time_zone = time_zone;
        TRY(timezone_load(time_zone, &ctx->zone, err));
    }
    if (bind_value(maker->arena, schema, columns, out, err) != STATUS_OK)
        return name_generation(schema, out, err);
    return STATUS_OK;
}

static bool uses_zone(const Expr *expr)
{
    static const char *const parsers[] = {"to_date", "try_to_date", "unix_timestamp"};
    if (expr->type->kind == TYPE_TIMESTAMP || type_is_nested(expr->type))
        return true;
    for (size_t index = 0; expr->function && index < COUNT_OF(parsers); index++)
        if (strcmp(expr->function->doc.name, parsers[index]) == 0)
            return true;
    for (size_t index = 0; index < expr->args.count; index++)
        if (uses_zone(expr->args.items[index]))
            return true;
    return false;
}

bool generation_uses_zone(const Generation *generation)
{
    return uses_zone(generation->value);
}

/* The clock is read while binding, so an expression that uses it differs at another time. */
static Status validate_field(const ExprMaker *maker, const Type *schema, const ColumnList *columns,
                             size_t field, Error *err)
{
    Context later = *maker->ctx;
    later.now_micros += 400 * MICROS_PER_DAY + MICROS_PER_HOUR + MICROS_PER_MINUTE;
    Generation now, then;
    TRY(generation_bind(maker, schema, NULL, columns, field, &now, err));
    if (!now.value)
        return STATUS_OK;
    TRY(generation_bind(&(ExprMaker){maker->arena, &later}, schema, NULL, columns, field, &then,
                        err));
    if (!expr_equal(now.value, then.value))
        error_write(err, STATUS_INVALID, "it depends on the current time");
    else if (field_string_limit(&schema->fields[field]).is_char)
        error_write(err, STATUS_INVALID, "CHAR would pad its values; declare it STRING");
    else
        return STATUS_OK;
    return name_generation(schema, &now, err);
}

Status generations_validate(const ExprMaker *maker, const Type *schema, Error *err)
{
    ColumnList columns = columns_of_schema(maker->arena, schema);
    for (size_t field = 0; field < schema->field_count; field++)
        TRY(validate_field(maker, schema, &columns, field, err));
    return STATUS_OK;
}

/* ---- A generated value in a session of another time zone ---- */

/* Its arguments are the sources. */
typedef struct ZonedFunction {
    Function function;
    Generation generation;
} ZonedFunction;

static void zoned_release(void *state)
{
    evaluator_close(*(Evaluator **)state);
}

static Status zoned_kernel(Call *call, Vector **out, Error *err)
{
    const Generation *generation = &((const ZonedFunction *)call->expr->function)->generation;
    Evaluator **evaluator = call->state;
    if (!*evaluator)
        TRY(evaluator_open(generation->ctx, generation->value, &generation->sources, call->task,
                           evaluator, err));
    OWNED(Batch) sources = NULL;
    TRY(batch_new(call->arg_count, call->row_count, &sources, err));
    for (size_t index = 0; index < call->arg_count; index++)
        sources->columns[index] = vector_retain(call->args[index]);
    return evaluator_run(*evaluator, sources, out, err);
}

static const Expr *in_table_zone(Arena *arena, const Generation *generation)
{
    ZonedFunction *zoned = ARENA_NEW(arena, ZonedFunction,
                                     {{"generated_in_table_zone"},
                                      .state_bytes = sizeof(Evaluator *),
                                      .release = zoned_release,
                                      .kernel = zoned_kernel,
                                      .flags = FUNCTION_SEES_NULLS},
                                     *generation);
    ExprList sources = columns_as_exprs(arena, &generation->sources);
    return expr_bound_call(arena, &zoned->function, generation->value->type, sources.items,
                           sources.count);
}

/* ---- Checks ---- */

/* After these, a name and a value for each column that the message shows. */
enum { CHECK_VALUE, CHECK_CONDITION, CHECK_MESSAGE, CHECK_SHOWN };

static void print_shown(Buffer *out, const Call *call, size_t row)
{
    SCOPED(Buffer) text = {0};
    for (size_t index = CHECK_SHOWN; index < call->arg_count; index += 2) {
        const Vector *values = call->args[index + 1];
        bool is_null = !vector_is_valid(values, row);
        const char *quote = !is_null && values->type->kind == TYPE_STRING ? "'" : "";
        text.size = 0;
        if (is_null)
            buffer_append_text(&text, "NULL");
        else
            vector_print(&text, values, row, call->ctx->zone);
        buffer_printf(out, "%s %.*s is %s%.*s%s", index == CHECK_SHOWN ? ":" : ",",
                      STR_ARGS(call_literal(call, index)->text), quote,
                      STR_ARGS(text_for_message(buffer_str(&text))), quote);
    }
}

static Status check_kernel(Call *call, Vector **out, Error *err)
{
    const Vector *condition = call->args[CHECK_CONDITION];
    if (!memchr(condition->bools, 0, call->row_count) &&
        !(condition->valid && memchr(condition->valid, 0, call->row_count))) {
        *out = vector_retain(call->args[CHECK_VALUE]);
        return STATUS_OK;
    }
    size_t row = 0;
    while (vector_is_valid(condition, row) && condition->bools[row])
        row++;
    SCOPED(Buffer) shown = {0};
    print_shown(&shown, call, row);
    return error_set(err, STATUS_DATA, "a row breaks %.*s%s",
                     STR_ARGS(call_literal(call, CHECK_MESSAGE)->text), buffer_text(&shown));
}

static const Function check_row = {
    {"check_row"}, .kernel = check_kernel, .flags = FUNCTION_SEES_NULLS};

static void show(Arena *arena, ExprList *args, const char *name, const Expr *value)
{
    LIST_PUSH(arena, args, expr_string(arena, str_of(name)));
    LIST_PUSH(arena, args, value);
}

static ExprList check_arguments(Arena *arena, const Expr *value, const Expr *condition,
                                const char *message, const ColumnList *shown)
{
    ExprList args = {0};
    LIST_PUSH(arena, &args, value);
    LIST_PUSH(arena, &args, condition);
    LIST_PUSH(arena, &args, expr_string(arena, str_of(message)));
    for (size_t index = 0; index < shown->count; index++)
        show(arena, &args, arena_printf(arena, "`%s`", shown->items[index].name),
             expr_column(arena, shown->items[index]));
    return args;
}

Status generation_apply(const ExprMaker *maker, const Generation *generation, const Expr *given,
                        const Expr **out, Error *err)
{
    Arena *arena = maker->arena;
    bool is_elsewhere = generation->ctx->zone != maker->ctx->zone && generation->sources.count &&
                        generation_uses_zone(generation);
    *out = is_elsewhere ? in_table_zone(arena, generation) : generation->value;
    if (!given)
        return STATUS_OK;
    const char *message =
        arena_printf(arena, "`%s` GENERATED ALWAYS AS (%.*s)%s%s", given->column.name,
                     STR_ARGS(text_for_message(str_of(generation->text))),
                     is_elsewhere ? " in the table's time zone, " : "",
                     is_elsewhere ? timezone_name(generation->ctx->zone) : "");
    const Expr *agrees;
    TRY(MAKE_OP(maker, OP_NULL_SAFE_EQUAL, &agrees, err, given, *out));
    ExprList args = check_arguments(arena, given, agrees, message, &generation->sources);
    show(arena, &args, "the value given", given);
    *out = expr_bound_call(arena, &check_row, given->type, args.items, args.count);
    return STATUS_OK;
}

Status row_check_apply(const ExprMaker *maker, const RowCheck *check, const Type *schema,
                       const ColumnList *columns, const Expr *value, const Expr **out, Error *err)
{
    Arena *arena = maker->arena;
    const char *message = arena_printf(arena, "%s (%.*s)", check->label,
                                       STR_ARGS(text_for_message(str_of(check->condition))));
    const Expr *condition;
    if (bind_row_expression(maker, check->condition, schema, columns, &condition, err) != STATUS_OK)
        return error_prefix(err, "%s: ", message);
    if (condition->type->kind != TYPE_BOOLEAN)
        return error_set(err, STATUS_INVALID, "%s is %s, not BOOLEAN", message,
                         TYPE_NAME(condition->type));
    ColumnList shown = {0};
    expr_collect_columns(arena, condition, &shown);
    ExprList args = check_arguments(arena, value, condition, message, &shown);
    *out = expr_bound_call(arena, &check_row, value->type, args.items, args.count);
    return STATUS_OK;
}
