/* Makes the nodes of a logical plan. */
#include "sql/logical_build.h"

Logical *logical_new(Query *query, LogicalKind kind, Logical *input)
{
    Logical *node = arena_alloc(query->maker.arena, sizeof *node);
    node->kind = kind;
    node->depth = 1;
    query->node_count++;
    if (input)
        logical_add_input(query, node, input);
    return node;
}

void logical_add_input(Query *query, Logical *node, Logical *input)
{
    LIST_PUSH(query->maker.arena, &node->inputs, input);
    node->depth = MAX(node->depth, input->depth + 1);
}

size_t logical_added_count(const Logical *node)
{
    if (node->kind == LOGICAL_WINDOW)
        return node->window.calls.count;
    if (node->kind == LOGICAL_EXPLODE)
        return node->explode.with_position + (node->explode.source.type->kind == TYPE_MAP ? 2 : 1);
    return 0;
}

void logical_refresh_output(Query *query, Logical *node)
{
    switch (node->kind) {
    case LOGICAL_FILTER:
    case LOGICAL_EXPLODE:
    case LOGICAL_JOIN:
    case LOGICAL_WINDOW:
    case LOGICAL_SORT:
    case LOGICAL_LIMIT: break;
    default: return;
    }
    Arena *arena = query->maker.arena;
    ColumnList output = {0};
    columns_append(arena, &output, &logical_input(node)->output);
    if (node->kind == LOGICAL_JOIN && join_yields_right(node->join.kind))
        columns_append(arena, &output, &join_right(node)->output);
    if (node->kind == LOGICAL_JOIN && node->join.kind == JOIN_MARK)
        LIST_PUSH(arena, &output, node->join.mark);
    size_t count = node->output.count;
    for (size_t index = count - logical_added_count(node); index < count; index++)
        LIST_PUSH(arena, &output, node->output.items[index]);
    node->output = output;
}

Logical *logical_scan(Query *query, Table *table, const char *name)
{
    Logical *node = logical_new(query, LOGICAL_SCAN, NULL);
    node->scan.table = table;
    node->scan.name = name;
    const Type *schema = table->description.schema;
    for (size_t index = 0; index < schema->field_count; index++) {
        const Field *field = &schema->fields[index];
        LIST_PUSH(query->maker.arena, &node->scan.columns,
                  query_new_column(query, field->name, field->type));
    }
    columns_append(query->maker.arena, &node->output, &node->scan.columns);
    return node;
}

Logical *logical_as_shown(Query *query, Logical *scan)
{
    const IndexList *order = &scan->scan.table->description.column_order;
    if (order->count == 0)
        return scan;
    Logical *project = logical_new(query, LOGICAL_PROJECT, scan);
    for (size_t position = 0; position < order->count; position++) {
        Column column = scan->output.items[order->items[position]];
        project_define(query, project, column, expr_column(query->maker.arena, column));
    }
    return project;
}

Logical *logical_one_row(Query *query)
{
    Logical *node = logical_new(query, LOGICAL_VALUES, NULL);
    LIST_PUSH(query->maker.arena, &node->rows, (ExprList){0});
    return node;
}

Logical *logical_filter(Query *query, Logical *input, const Expr *condition)
{
    if (!condition)
        return input;
    Logical *node = logical_new(query, LOGICAL_FILTER, input);
    node->condition = condition;
    logical_refresh_output(query, node);
    return node;
}

Logical *logical_join(Query *query, JoinKind kind, Logical *left, Logical *right,
                      const Expr *condition)
{
    Logical *node = logical_new(query, LOGICAL_JOIN, left);
    logical_add_input(query, node, right);
    node->join.kind = kind;
    node->join.condition = condition;
    logical_refresh_output(query, node);
    return node;
}

Logical *logical_extend(Query *query, Logical *input)
{
    Logical *node = logical_new(query, LOGICAL_PROJECT, input);
    columns_append(query->maker.arena, &node->output, &input->output);
    node->projections = columns_as_exprs(query->maker.arena, &input->output);
    return node;
}

Logical *logical_distinct(Query *query, Logical *input, const ColumnList *columns)
{
    Logical *node = logical_new(query, LOGICAL_AGGREGATE, input);
    for (size_t index = 0; index < columns->count; index++)
        aggregate_add_key(query, node, NULL,
                          expr_column(query->maker.arena, columns->items[index]));
    return node;
}

static const Expr *add_output(Query *query, Logical *node, const char *name, const Type *type)
{
    Column column = query_new_column(query, name, type);
    LIST_PUSH(query->maker.arena, &node->output, column);
    return expr_column(query->maker.arena, column);
}

Status logical_row_number(Query *query, Logical *input, ExprList partition_by, SortKeyList order_by,
                          Logical **out, Error *err)
{
    Arena *arena = query->maker.arena;
    /* The function insists on an order, although any will do. */
    SortKeyList some_order = {&(SortKey){expr_boolean(arena, true)}, 1, 1};
    WindowCall call;
    TRY(window_bind(&query->maker, "row_number", NULL, 0, &some_order, NULL, false, &call, err));

    Logical *node = logical_new(query, LOGICAL_WINDOW, input);
    node->window.partition_by = partition_by;
    node->window.order_by = order_by;
    LIST_PUSH(arena, &node->window.calls, call);
    add_output(query, node, "row_number", call.call.type);
    logical_refresh_output(query, node);
    *out = node;
    return STATUS_OK;
}

void project_define(Query *query, Logical *project, Column column, const Expr *expr)
{
    LIST_PUSH(query->maker.arena, &project->output, column);
    LIST_PUSH(query->maker.arena, &project->projections, expr);
}

static const char *name_or_default(const char *name, const Expr *expr)
{
    if (name)
        return name;
    return expr->kind == EXPR_COLUMN ? expr->column.name : "_expr";
}

const Expr *project_add(Query *query, Logical *project, const char *name, const Expr *expr)
{
    LIST_PUSH(query->maker.arena, &project->projections, expr);
    return add_output(query, project, name_or_default(name, expr), expr->type);
}

const Expr *aggregate_add_key(Query *query, Logical *aggregate, const char *name, const Expr *key)
{
    assert(aggregate->aggregate.calls.count == 0);
    LIST_PUSH(query->maker.arena, &aggregate->aggregate.keys, key);
    return add_output(query, aggregate, name_or_default(name, key), key->type);
}

const Expr *aggregate_add_call(Query *query, Logical *aggregate, AggregateCall call)
{
    LIST_PUSH(query->maker.arena, &aggregate->aggregate.calls, call);
    return add_output(query, aggregate, call.name, call.type);
}

Status aggregate_or_empty(Query *query, const AggregateCall *call, const Expr *value,
                          const Expr **out, Error *err)
{
    const ExprMaker *maker = &query->maker;
    OWNED(Accumulator) accumulator = NULL;
    OWNED(Vector) result = NULL;
    TRY(accumulator_open(maker->ctx, call, &accumulator, err));
    TRY(accumulator_results(accumulator, 0, 1, &result, err));
    *out = value;
    if (!vector_is_valid(result, 0))
        return STATUS_OK;

    const Expr *empty;
    if (type_is_nested(call->type)) {
        TRY(expr_call(maker, "array", NULL, 0, &empty, err));
        TRY(expr_cast(maker, empty, call->type, CAST_ANSI, &empty, err));
    } else {
        Value kept = value_copy(maker->arena, call->type, vector_value(result, 0));
        empty = expr_literal(maker->arena, call->type, kept);
    }
    return MAKE_OP(maker, OP_COALESCE, out, err, value, empty);
}
