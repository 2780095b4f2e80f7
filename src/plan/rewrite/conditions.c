/* Brings a condition to the form that the rules work on: a list of simple conditions that must all
 * be true. Only truth matters here, so NULL counts as false.
 *
 *     NOT (a < 1 OR b IS NULL)            a >= 1,  b IS NOT NULL
 *     (k = j AND a) OR (k = j AND b)      k = j,   a OR b
 *     k = j OR (k IS NULL AND j IS NULL)  k <=> j
 */
#include "plan/rewrite/rewrite.h"

static Op opposite_of(Op op)
{
    switch (op) {
    case OP_EQUAL: return OP_NOT_EQUAL;
    case OP_NOT_EQUAL: return OP_EQUAL;
    case OP_LESS: return OP_GREATER_EQUAL;
    case OP_LESS_EQUAL: return OP_GREATER;
    case OP_GREATER: return OP_LESS_EQUAL;
    case OP_GREATER_EQUAL: return OP_LESS;
    case OP_IS_NULL: return OP_IS_NOT_NULL;
    case OP_IS_NOT_NULL: return OP_IS_NULL;
    default: return OP_OTHER;
    }
}

/* A repeat does no harm, and looking for it in a longer list would cost more than it saves. */
#define MAX_SEARCHED_CONDITIONS 64

static void add_once(Arena *arena, ExprList *list, const Expr *condition)
{
    if (list->count > MAX_SEARCHED_CONDITIONS || exprs_find(list, condition) < 0 ||
        !expr_is_deterministic(condition))
        LIST_PUSH(arena, list, condition);
}

/* Substitution may have put a literal where a column was, so such a test is bound again. */
static Status add_test(Rewriter *rewriter, const Expr *test, bool negated, ExprList *out)
{
    Op op = negated ? opposite_of(test->op) : test->op;
    bool is_comparison = op >= OP_EQUAL && op <= OP_IN;
    if (is_comparison && (negated || test->args.items[0]->kind == EXPR_LITERAL))
        TRY(expr_op(rewriter->maker, op, test->args.items, test->args.count, &test, rewriter->err));
    else if (negated)
        TRY(MAKE_OP(rewriter->maker, OP_NOT, &test, rewriter->err, test));
    if (test->kind != EXPR_LITERAL)
        add_once(rewriter->arena, out, test);
    else if (test->value.is_null || !test->value.integer)
        add_once(rewriter->arena, out, expr_boolean(rewriter->arena, false));
    return STATUS_OK;
}

typedef LIST(ExprList) Alternatives;

static Status split(Rewriter *rewriter, const Expr *condition, bool negated, ExprList *out);

static Status split_alternatives(Rewriter *rewriter, const Expr *condition, bool negated,
                                 Alternatives *out)
{
    if (condition->op == (negated ? OP_AND : OP_OR)) {
        TRY(split_alternatives(rewriter, condition->args.items[0], negated, out));
        return split_alternatives(rewriter, condition->args.items[1], negated, out);
    }
    ExprList parts = {0};
    TRY(split(rewriter, condition, negated, &parts));
    if (exprs_find(&parts, expr_boolean(rewriter->arena, false)) < 0)
        LIST_PUSH(rewriter->arena, out, parts);
    return STATUS_OK;
}

static bool is_common_factor(const Alternatives *alternatives, const Expr *factor)
{
    if (alternatives->count == 1)
        return true;
    bool leads_everywhere = true;
    for (size_t index = 0; index < alternatives->count; index++) {
        ptrdiff_t position = exprs_find(&alternatives->items[index], factor);
        if (position < 0)
            return false;
        leads_everywhere &= position == 0;
    }
    return expr_is_deterministic(factor) && (leads_everywhere || !expr_can_fail(factor));
}

static bool tests_null(const Expr *test, const Expr *value)
{
    return expr_is_op(test, OP_IS_NULL) && expr_equal(test->args.items[0], value);
}

/* The equality in `equal`, if `nulls` says just that both of its sides are NULL. */
static const Expr *equality_with_nulls(const ExprList *equal, const ExprList *nulls)
{
    if (equal->count != 1 || nulls->count != 2 || !expr_is_op(equal->items[0], OP_EQUAL) ||
        !expr_is_deterministic(equal->items[0]))
        return NULL;
    const Expr *const *sides = equal->items[0]->args.items;
    for (int i = 0; i < 2; i++)
        if (tests_null(nulls->items[i], sides[0]) && tests_null(nulls->items[!i], sides[1]))
            return equal->items[0];
    return NULL;
}

static Status split_or(Rewriter *rewriter, const Expr *condition, bool negated, ExprList *out)
{
    Arena *arena = rewriter->arena;
    Alternatives alternatives = {0};
    TRY(split_alternatives(rewriter, condition, negated, &alternatives));
    if (!alternatives.count)
        return add_test(rewriter, expr_boolean(arena, false), false, out);

    for (int i = 0; alternatives.count == 2 && i < 2; i++) {
        const Expr *equal = equality_with_nulls(&alternatives.items[i], &alternatives.items[!i]);
        if (!equal)
            continue;
        TRY(expr_op(rewriter->maker, OP_NULL_SAFE_EQUAL, equal->args.items, 2, &equal,
                    rewriter->err));
        return add_test(rewriter, equal, false, out);
    }

    ExprList common = {0}, remainders = {0};
    for (size_t index = 0; index < alternatives.items[0].count; index++) {
        const Expr *factor = alternatives.items[0].items[index];
        if (is_common_factor(&alternatives, factor)) {
            LIST_PUSH(arena, &common, factor);
            add_once(arena, out, factor);
        }
    }
    for (size_t index = 0; index < alternatives.count; index++) {
        const ExprList *parts = &alternatives.items[index];
        ExprList rest = {0};
        for (size_t part = 0; part < parts->count; part++)
            if (exprs_find(&common, parts->items[part]) < 0)
                LIST_PUSH(arena, &rest, parts->items[part]);
        if (!rest.count)
            return STATUS_OK;
        LIST_PUSH(arena, &remainders, expr_conjunction(arena, &rest));
    }
    TRY(expr_disjunction(rewriter->maker, &remainders, &condition, rewriter->err));
    return add_test(rewriter, condition, false, out);
}

static Status split(Rewriter *rewriter, const Expr *condition, bool negated, ExprList *out)
{
    if (condition->op == OP_NOT)
        return split(rewriter, condition->args.items[0], !negated, out);
    if (condition->op == (negated ? OP_AND : OP_OR))
        return split_or(rewriter, condition, negated, out);
    if (condition->op != OP_AND && condition->op != OP_OR)
        return add_test(rewriter, condition, negated, out);
    TRY(split(rewriter, condition->args.items[0], negated, out));
    return split(rewriter, condition->args.items[1], negated, out);
}

Status split_condition(Rewriter *rewriter, const Expr *condition, ExprList *out)
{
    return condition ? split(rewriter, condition, false, out) : STATUS_OK;
}

Status implied_condition(Rewriter *rewriter, const Expr *condition, const ColumnList *columns,
                         const Expr **out)
{
    *out = NULL;
    if (condition->op != OP_AND && condition->op != OP_OR) {
        if (expr_reads_only(condition, columns) && expr_is_deterministic(condition) &&
            !expr_can_fail(condition))
            *out = condition;
        return STATUS_OK;
    }
    const Expr *first, *second;
    TRY(implied_condition(rewriter, condition->args.items[0], columns, &first));
    TRY(implied_condition(rewriter, condition->args.items[1], columns, &second));
    if (condition->op == OP_AND)
        *out = expr_and(rewriter->arena, first, second);
    else if (first && second)
        TRY(MAKE_OP(rewriter->maker, OP_OR, out, rewriter->err, first, second));
    return STATUS_OK;
}

bool is_guarded_by(Arena *arena, const Expr *condition, const Expr *earlier)
{
    bool joins_columns = expr_is_equality(earlier) && earlier->args.items[0]->kind == EXPR_COLUMN &&
                         earlier->args.items[1]->kind == EXPR_COLUMN;
    if (joins_columns || !expr_can_fail(condition))
        return false;
    ColumnList reads = {0};
    expr_collect_columns(arena, condition, &reads);
    return expr_reads_any(earlier, &reads);
}

static bool is_of_side(const Expr *expr, const ColumnList *columns)
{
    return expr_reads_only(expr, columns) && expr_reads_columns(expr);
}

/* Whether `condition` equates something of one side with something of the other. */
static bool condition_as_key(const Expr *condition, const ColumnList *left, const ColumnList *right,
                             JoinKey *out)
{
    if (!expr_is_equality(condition) || !expr_is_deterministic(condition))
        return false;
    for (size_t side = 0; side < 2; side++) {
        *out = (JoinKey){condition->args.items[side], condition->args.items[!side],
                         condition->op == OP_NULL_SAFE_EQUAL};
        if (is_of_side(out->left, left) && is_of_side(out->right, right))
            return true;
    }
    return false;
}

JoinKeyList split_join_keys(Arena *arena, const Logical *join, ExprList *rest)
{
    JoinKeyList keys = {0};
    for (size_t index = 0; index < join->join.keys.count; index++)
        LIST_PUSH(arena, &keys, join->join.keys.items[index]);
    ExprList conditions = {0}, others = {0};
    expr_split_and(arena, join->join.condition, &conditions);
    for (size_t index = 0; index < conditions.count; index++) {
        const Expr *condition = conditions.items[index];
        JoinKey key;
        bool is_key = condition_as_key(condition, &logical_input(join)->output,
                                       &join_right(join)->output, &key);
        /* A key is computed for every row, before any other test. */
        for (size_t earlier = 0; is_key && earlier < others.count; earlier++)
            is_key = !is_guarded_by(arena, condition, others.items[earlier]);
        if (is_key)
            LIST_PUSH(arena, &keys, key);
        else
            LIST_PUSH(arena, &others, condition);
    }
    if (rest)
        *rest = others;
    return keys;
}
