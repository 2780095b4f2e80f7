/* Fits a query to the table that it is written to: picks a source for each column, casts it as
 * INSERT may, and adds the checks that the column's declaration asks for. */
#include <stdlib.h>
#include <unistr.h>

#include "sql/bind_state.h"
#include "sql/row_rules.h"
#include "sql/statement.h"

StringLimit field_string_limit(const Field *field)
{
    StringLimit limit = {0};
    if (field->type->kind != TYPE_STRING || !field->metadata)
        return limit;
    SCOPED(Arena) arena = {0};
    const char *declared = field_metadata(&arena, field, FIELD_STRING_TYPE);
    const char *bracket = declared ? strchr(declared, '(') : NULL;
    if (bracket)
        limit =
            (StringLimit){true, key_starts_with(declared, "char"), strtoul(bracket + 1, NULL, 10)};
    return limit;
}

/* Its arguments are the value and the column's name. */
static Status not_null_kernel(Call *call, Vector **out, Error *err)
{
    const Vector *values = call->args[0];
    if (values->valid && memchr(values->valid, 0, values->length))
        return error_set(err, STATUS_DATA, "column `%.*s` is NOT NULL, but a row has NULL for it",
                         STR_ARGS(call_literal(call, 1)->text));
    *out = vector_retain(values);
    return STATUS_OK;
}

/* A cast whose error names the column, which is its second argument. */
static Status store_cast_kernel(Call *call, Vector **out, Error *err)
{
    Status status =
        vector_cast(call->args[0], call->expr->type, CAST_ANSI, call->ctx->zone, out, err);
    if (status == STATUS_DATA)
        return error_prefix(err, "writing column `%.*s`: ", STR_ARGS(call_literal(call, 1)->text));
    return status;
}

enum { FIT_VARCHAR, FIT_CHAR };

/* Its arguments are the text, the column's name and the length. Trailing spaces may be cut. */
static Status fit_text_row(Call *call, const Value *args, Value *out, Error *err)
{
    Str text = args[0].text;
    size_t limit = (size_t)args[2].integer;
    size_t length = u8_mbsnlen((const uint8_t *)text.data, text.size);
    for (; length > limit && text.data[text.size - 1] == ' '; length--)
        text.size--;
    bool is_char = call_variant(call) == FIT_CHAR;
    if (length > limit)
        return error_set(err, STATUS_DATA, "'%.*s' is too long for column `%.*s`, which is %s(%zu)",
                         (int)MIN(text.size, 200), text.data, STR_ARGS(args[1].text),
                         is_char ? "CHAR" : "VARCHAR", limit);
    out->text = text;
    if (is_char && length < limit) {
        buffer_append_str(&call->text, text);
        buffer_printf(&call->text, "%*s", (int)(limit - length), "");
        out->text = buffer_str(&call->text);
    }
    return STATUS_OK;
}

static const Function not_null = {
    {"assertnotnull"}, .kernel = not_null_kernel, .flags = FUNCTION_SEES_NULLS};
static const Function store_cast = {
    {"store_cast"}, .kernel = store_cast_kernel, .flags = FUNCTION_SEES_NULLS};
static const Function fit_varchar = {{"fit_varchar"}, .row = fit_text_row, .variant = FIT_VARCHAR};
static const Function fit_char = {{"fit_char"}, .row = fit_text_row, .variant = FIT_CHAR};

static const Expr *add_checks(Arena *arena, const Field *field, const Expr *value)
{
    const Expr *name = expr_string(arena, str_of(field->name));
    if (value->op == OP_CAST && expr_can_fail(value))
        value =
            expr_bound_call(arena, &store_cast, field->type, EXPR_ARGS(value->args.items[0], name));
    StringLimit limit = field_string_limit(field);
    if (limit.is_set)
        value = expr_bound_call(
            arena, limit.is_char ? &fit_char : &fit_varchar, field->type,
            EXPR_ARGS(value, name, expr_integer(arena, TYPE_BIGINT, (int64_t)limit.length)));
    if (field->required)
        value = expr_bound_call(arena, &not_null, field->type, EXPR_ARGS(value, name));
    return value;
}

typedef struct Fitting {
    Query *query;
    const InsertTarget *target;
    const Expr **values; /* for each field of the schema, once it has one */
    Error *err;
} Fitting;

static size_t field_at(const InsertTarget *target, size_t position)
{
    return target->column_order.count ? target->column_order.items[position] : position;
}

static const char *field_names(const Fitting *fitting, bool only_unfilled)
{
    const Type *schema = fitting->target->schema;
    const char *text = "";
    for (size_t position = 0; position < schema->field_count && strlen(text) < KIB; position++) {
        size_t index = field_at(fitting->target, position);
        if (!only_unfilled || !fitting->values[index])
            text = arena_printf(fitting->query->maker.arena, "%s%s`%s`", text, *text ? ", " : "",
                                schema->fields[index].name);
    }
    return text;
}

static Status find_unfilled(const Fitting *fitting, const char *name, size_t *out)
{
    const InsertTarget *target = fitting->target;
    ptrdiff_t field = type_find_field(target->schema, name);
    if (field < 0)
        return error_set(fitting->err, STATUS_INVALID, "%s has no column `%s`; it has %s",
                         target->name, name, field_names(fitting, false));
    if (fitting->values[field])
        return error_set(fitting->err, STATUS_INVALID, "column `%s` of %s is given twice", name,
                         target->name);
    *out = (size_t)field;
    return STATUS_OK;
}

/* By name, the fields of a struct go by name too, where a cast would go by position. */
static Status reorder_fields(const Fitting *fitting, const Type *to, const Expr **value)
{
    const Type *from = (*value)->type;
    if (from->kind != TYPE_STRUCT || to->kind != TYPE_STRUCT || type_equal(from, to) ||
        from->field_count != to->field_count)
        return STATUS_OK;
    const ExprMaker *maker = &fitting->query->maker;
    Error *err = fitting->err;
    ExprList args = {0};
    for (size_t index = 0; index < to->field_count; index++) {
        const Field *field = &to->fields[index];
        ptrdiff_t found = type_find_field(from, field->name);
        if (found < 0)
            return error_set(err, STATUS_INVALID, "cannot write %s to %s of %s: it lacks `%s`",
                             TYPE_NAME(from), TYPE_NAME(to), fitting->target->name, field->name);
        const Expr *part;
        TRY(MAKE_OP(maker, OP_FIELD, &part, err, *value,
                    expr_integer(maker->arena, TYPE_INT, found)));
        TRY(reorder_fields(fitting, field->type, &part));
        LIST_PUSH(maker->arena, &args, expr_string(maker->arena, str_of(field->name)));
        LIST_PUSH(maker->arena, &args, part);
    }
    const Expr *rebuilt, *is_present;
    TRY(expr_call(maker, "named_struct", args.items, args.count, &rebuilt, err));
    TRY(MAKE_OP(maker, OP_IS_NOT_NULL, &is_present, err, *value));
    return MAKE_OP(maker, OP_CASE, value, err, is_present, rebuilt,
                   expr_literal(maker->arena, rebuilt->type, VALUE_NULL));
}

static Status assign(const Fitting *fitting, size_t index, Column column)
{
    const ExprMaker *maker = &fitting->query->maker;
    const Field *field = &fitting->target->schema->fields[index];
    const Expr *value = expr_column(maker->arena, column);
    if (fitting->target->by_name)
        TRY(reorder_fields(fitting, field->type, &value));
    if (!cast_assignable(value->type, field->type))
        return error_set(fitting->err, STATUS_INVALID,
                         "cannot write `%s`, which is %s, to column `%s` of %s, which is %s, "
                         "without a CAST",
                         column.name, TYPE_NAME(column.type), field->name, fitting->target->name,
                         TYPE_NAME(field->type));
    return expr_cast(maker, value, field->type, CAST_ANSI, &fitting->values[index], fitting->err);
}

static Status assign_static_values(const Fitting *fitting)
{
    const InsertTarget *target = fitting->target;
    for (size_t index = 0; index < target->static_values.count; index++) {
        const StaticValue *given = &target->static_values.items[index];
        size_t field;
        TRY(find_unfilled(fitting, given->column, &field));
        TRY(expr_cast(&fitting->query->maker, given->value, target->schema->fields[field].type,
                      CAST_ANSI, &fitting->values[field], fitting->err));
    }
    return STATUS_OK;
}

static bool is_generated(const Fitting *fitting, size_t field)
{
    return field_generation(fitting->query->maker.arena, &fitting->target->schema->fields[field]);
}

/* The query gives every column, or all but the generated ones. */
static Status assign_by_position(const Fitting *fitting, const ColumnList *columns)
{
    const InsertTarget *target = fitting->target;
    size_t wanted = target->schema->field_count - target->static_values.count, generated = 0;
    for (size_t field = 0; field < target->schema->field_count; field++)
        generated += !fitting->values[field] && is_generated(fitting, field);
    if (columns->count != wanted && columns->count != wanted - generated)
        return error_set(fitting->err, STATUS_INVALID,
                         "%s takes %zu column%s (%s)%s, but the query gives %zu", target->name,
                         wanted, wanted == 1 ? "" : "s", field_names(fitting, true),
                         generated ? ", or all but the generated ones" : "", columns->count);
    size_t next = 0;
    for (size_t position = 0; position < target->schema->field_count; position++) {
        size_t field = field_at(target, position);
        if (!fitting->values[field] && (columns->count == wanted || !is_generated(fitting, field)))
            TRY(assign(fitting, field, columns->items[next++]));
    }
    return STATUS_OK;
}

static Status assign_by_name(const Fitting *fitting, const ColumnList *columns)
{
    const NameList *listed = &fitting->target->columns;
    if (listed->count && listed->count != columns->count)
        return error_set(fitting->err, STATUS_INVALID,
                         "the column list names %zu column%s, but the query gives %zu",
                         listed->count, listed->count == 1 ? "" : "s", columns->count);
    for (size_t index = 0; index < columns->count; index++) {
        size_t field;
        TRY(find_unfilled(
            fitting, listed->count ? listed->items[index] : columns->items[index].name, &field));
        TRY(assign(fitting, field, columns->items[index]));
    }
    return STATUS_OK;
}

/* Generated columns are left for the next step, which needs the others as they will be stored. */
static Status project_given(const Fitting *fitting)
{
    Query *query = fitting->query;
    const InsertTarget *target = fitting->target;
    Arena *arena = query->maker.arena;
    Logical *project = logical_new(query, LOGICAL_PROJECT, query->root);
    for (size_t index = 0; index < target->schema->field_count; index++) {
        const Field *field = &target->schema->fields[index];
        const Expr *value = fitting->values[index];
        bool is_computed = !value && is_generated(fitting, index);
        if (!value && !is_computed && (target->need_all || field->required))
            return error_set(fitting->err, STATUS_INVALID,
                             "nothing is given for %scolumn `%s` of %s",
                             field->required ? "NOT NULL " : "", field->name, target->name);
        value = value ? value : expr_literal(arena, field->type, VALUE_NULL);
        project_define(query, project, query_new_column(query, field->name, field->type),
                       is_computed ? value : add_checks(arena, field, value));
    }
    query->root = project;
    return STATUS_OK;
}

/* Puts another expression, and so a new column, in place of one that a PROJECT passes on. */
static void redefine(Query *query, Logical *project, size_t index, const Expr *value)
{
    Column *column = &project->output.items[index];
    *column = query_new_column(query, column->name, column->type);
    project->projections.items[index] = value;
}

static Status project_generated(const Fitting *fitting)
{
    Query *query = fitting->query;
    const InsertTarget *target = fitting->target;
    Arena *arena = query->maker.arena;
    Logical *input = query->root;
    for (size_t index = 0; index < target->schema->field_count; index++) {
        const Expr *given =
            fitting->values[index] ? expr_column(arena, input->output.items[index]) : NULL;
        if (!is_generated(fitting, index) || (given && target->is_rewrite))
            continue;
        Generation generation;
        const Expr *value;
        TRY(generation_bind(&query->maker, target->schema, target->time_zone, &input->output, index,
                            &generation, fitting->err));
        TRY(generation_apply(&query->maker, &generation, given, &value, fitting->err));
        if (query->root == input)
            query->root = logical_extend(query, input);
        redefine(query, query->root, index,
                 given ? value : add_checks(arena, &target->schema->fields[index], value));
    }
    return STATUS_OK;
}

/* Any column could carry the checks, since all are written. */
static Status project_checks(Query *query, const InsertTarget *target, Error *err)
{
    const ColumnList *columns = &query->root->output;
    size_t carrier = columns->count - 1;
    const Expr *value = expr_column(query->maker.arena, columns->items[carrier]);
    for (size_t index = 0; index < target->checks.count; index++)
        TRY(row_check_apply(&query->maker, &target->checks.items[index], target->schema, columns,
                            value, &value, err));
    query->root = logical_extend(query, query->root);
    redefine(query, query->root, carrier, value);
    return STATUS_OK;
}

Status query_fit_to_table(Query *query, const InsertTarget *target, Error *err)
{
    Fitting fitting = {query, target,
                       ARENA_ARRAY(query->maker.arena, const Expr *, target->schema->field_count),
                       err};
    TRY(assign_static_values(&fitting));
    if (target->by_name || target->columns.count)
        TRY(assign_by_name(&fitting, &query->root->output));
    else
        TRY(assign_by_position(&fitting, &query->root->output));
    TRY(project_given(&fitting));
    TRY(project_generated(&fitting));
    return target->checks.count ? project_checks(query, target, err) : STATUS_OK;
}
