/* A flat value is a literal. A nested one is a call that builds it out of literals. */
#include "sql/parameters.h"

static const Expr *copy_expr(Arena *arena, const Expr *expr)
{
    Expr *copy = arena_copy(arena, expr, sizeof *expr);
    copy->type = type_copy(arena, expr->type);
    if (expr->kind == EXPR_LITERAL)
        copy->value = value_copy(arena, expr->type, expr->value);
    copy->args = (ExprList){0};
    for (size_t index = 0; index < expr->args.count; index++)
        LIST_PUSH(arena, &copy->args, copy_expr(arena, expr->args.items[index]));
    return copy;
}

ParameterList parameters_copy(Arena *arena, ParameterList parameters)
{
    ParameterList copy = {0};
    for (size_t index = 0; index < parameters.count; index++) {
        Parameter given = parameters.items[index];
        const char *name = arena_keep(arena, given.name);
        LIST_PUSH(arena, &copy, (Parameter){name, copy_expr(arena, given.value)});
    }
    return copy;
}

static Status add_row(const ExprMaker *maker, const Vector *vector, size_t row, ExprList *args,
                      Error *err)
{
    const Expr *value;
    TRY(parameter_of_row(maker, vector, row, &value, err));
    LIST_PUSH(maker->arena, args, value);
    return STATUS_OK;
}

static Status struct_of_row(const ExprMaker *maker, const Vector *vector, size_t row,
                            const Type *type, const Expr **out, Error *err)
{
    ExprList args = {0};
    for (size_t field = 0; field < type->field_count; field++) {
        LIST_PUSH(maker->arena, &args, expr_string(maker->arena, str_of(type->fields[field].name)));
        TRY(add_row(maker, vector->children[field], row, &args, err));
    }
    return expr_call(maker, "named_struct", args.items, args.count, out, err);
}

static Status list_of_row(const ExprMaker *maker, const Vector *vector, size_t row,
                          const Expr **out, Error *err)
{
    bool is_map = vector->type->kind == TYPE_MAP;
    const Vector *items = vector->children[0];
    ExprList args = {0};
    for (int64_t item = vector->offsets[row]; item < vector->offsets[row + 1]; item++) {
        TRY(add_row(maker, is_map ? items->children[0] : items, (size_t)item, &args, err));
        if (is_map)
            TRY(add_row(maker, items->children[1], (size_t)item, &args, err));
    }
    return expr_call(maker, is_map ? "map" : "array", args.items, args.count, out, err);
}

Status parameter_of_row(const ExprMaker *maker, const Vector *vector, size_t row, const Expr **out,
                        Error *err)
{
    Arena *arena = maker->arena;
    const Type *type = type_copy(arena, vector->type);
    if (!type_is_nested(type) || !vector_is_valid(vector, row)) {
        *out = expr_literal(arena, type, value_copy(arena, type, vector_value(vector, row)));
        return STATUS_OK;
    }
    if (type->kind == TYPE_STRUCT)
        return struct_of_row(maker, vector, row, type, out, err);
    /* An empty list does not show the type of its items. */
    TRY(list_of_row(maker, vector, row, out, err));
    return expr_cast(maker, *out, type, CAST_ANSI, out, err);
}
