/* How expressions are built and run. What each function answers is checked against Spark by
 * tests/python/test_expressions.py. */
#include "support/expressions.h"

static int set_up(__attribute__((unused)) void **state)
{
    context = testing_context();
    return 0;
}

static int tear_down(__attribute__((unused)) void **state)
{
    forget_columns();
    return 0;
}

#define assert_gives(expr, items)                                                                  \
    do {                                                                                           \
        OWNED(Vector) result_ = NULL;                                                              \
        assert_ok(run(expr, &result_, &failure));                                                  \
        assert_vector(result_, items);                                                             \
    } while (0)

#define assert_raises(expr, part)                                                                  \
    assert_error(run(expr, &(Vector *){0}, &failure), STATUS_DATA, part)

static const char *printed(const Expr *expr)
{
    SCOPED(Buffer) out = {0};
    expr_print(&out, expr, context.zone);
    return arena_text(&arena, buffer_str(&out));
}
#define assert_prints(expr, wanted) assert_string_equal(printed(expr), wanted)

TEST(literals_move_to_the_type_of_the_column)
{
    const Expr *whole = column(TYPE_INT, "1"), *day = column(TYPE_DATE, "2024-01-02");
    const Expr *money = column_of(testing_vector(type_decimal(12, 2), "1.50"));
    const Expr *big = column(TYPE_BIGINT, "1");
    const Expr *half = cast(text("2.5"), type_decimal(2, 1));
    assert_prints(CALL("=", whole, expr_integer(&arena, TYPE_BIGINT, 5)), "(a#1 = 5)");
    assert_prints(CALL("<", text("5"), whole), "(a#1 > 5)");
    assert_prints(CALL("<=", whole, half), "(a#1 <= 2)");
    assert_prints(CALL("in", whole, text("1"), text("2")), "a#1 IN (1,2)");
    assert_prints(CALL("in", whole, number(1), half), "(a#1 = 1)");
    assert_prints(CALL(">", money, number(100)), "(c#3 > 100.00)");
    assert_prints(CALL("=", day, text("2024-1-2")), "(b#2 = 2024-01-02)");
    const Expr *noon = cast(text("2024-01-02 12:00"), type_of(TYPE_TIMESTAMP));
    assert_prints(CALL("<", day, noon), "(b#2 <= 2024-01-02)");
    /* Several BIGINTs become this one DOUBLE. */
    const Expr *huge = cast(text("1e18"), type_of(TYPE_DOUBLE));
    assert_prints(CALL("=", big, huge), "(cast(d#4 as double) = 1.0E18)");
}

TEST(calls_are_simplified_as_they_are_built)
{
    const Expr *value = column(TYPE_INT, "1"), *name = column(TYPE_STRING, "x");
    const Expr *small = CALL("<", value, CALL("+", number(1), number(2)));
    const Expr *yes = expr_integer(&arena, TYPE_BOOLEAN, true);
    assert_prints(CALL("and", small, yes), "(a#1 < 3)");
    assert_prints(CALL("or", small, yes), "true");
    assert_prints(CALL("not", small), "(a#1 >= 3)");
    assert_prints(CALL("not", CALL("isnull", value)), "isnotnull(a#1)");
    assert_prints(CALL("like", name, text("a\\%c%")), "startswith(b#2, a%c)");
    assert_prints(CALL("like", name, text("abc")), "(b#2 = abc)");
    assert_prints(CALL("||", CALL("||", name, text("-")), name), "concat(b#2, -, b#2)");
    assert_prints(CALL("if", small, value, number(0)), "CASE WHEN (a#1 < 3) THEN a#1 ELSE 0 END");
    assert_prints(CALL("[]", CALL("array", value), number(0)), "array(a#1)[0]");
    assert_prints(CALL("div", number(1), number(0)), "(1 DIV 0)");
}

TEST(trees_are_inspected)
{
    const Expr *a = column(TYPE_INT, "1"), *b = column(TYPE_STRING, "x");
    const Expr *both = CALL("and", CALL("=", a, number(1)), CALL("=", b, text("x")));
    ExprList operands = {0};
    expr_split_and(&arena, expr_and(&arena, both, expr_and(&arena, NULL, both)), &operands);
    assert_int_equal(operands.count, 4);
    ColumnList read = {0};
    expr_collect_columns(&arena, operands.items[1], &read);
    assert_true(expr_reads_only(b, &read));
    assert_false(expr_reads_only(both, &read));

    assert_true(expr_equal(CALL("+", a, a), CALL("+", a, a)));
    assert_false(expr_equal(CALL("+", a, a), CALL("try_add", a, a)));
    assert_false(expr_is_deterministic(CALL("<", CALL("rand", number(1)), a)));
    assert_true(expr_can_fail(CALL("+", a, a)));
    assert_true(expr_can_fail(cast(b, a->type)));
    assert_false(expr_can_fail(both));
    assert_false(expr_can_fail(CALL("try_add", a, a)));
    assert_false(expr_can_fail(CALL("pmod", CALL("hash", b), number(8))));
    assert_false(expr_can_fail(cast(a, type_decimal(12, 2))));
}

TEST(mistakes_are_named)
{
    const Expr *day = column(TYPE_DATE, "2024-01-02"), *out;
    assert_error(MAKE_CALL(&maker, "sqr", &out, &failure, day), STATUS_INVALID,
                 "no function `sqr`");
    assert_error(MAKE_CALL(&maker, "SQRT", &out, &failure, day), STATUS_INVALID,
                 "argument 1 of `sqrt` must be DOUBLE, not DATE");
    assert_error(MAKE_CALL(&maker, "substr", &out, &failure, day), STATUS_INVALID,
                 "takes at least 2 arguments, not 1");
    assert_error(MAKE_CALL(&maker, "=", &out, &failure, day, number(1)), STATUS_INVALID,
                 "cannot mix DATE and INT");
    assert_error(MAKE_CALL(&maker, "rlike", &out, &failure, day, text("[a-z&&[^x]]")),
                 STATUS_UNSUPPORTED, "intersected character class");
    assert_raises(CALL("*", column(TYPE_INT, "65536"), number(65536)),
                  "(65536 * 65536) does not fit INT");
    assert_error(run(CALL("repeat", text("ab"), number(INT32_MAX)), &(Vector *){0}, &failure),
                 STATUS_LIMIT, "1 GiB");
    assert_raises(CALL("div", cast(text("1e30"), type_decimal(31, 0)), number(1)),
                  "does not fit BIGINT");
}

TEST(a_tree_that_keeps_doubling_is_refused)
{
    const Expr *expr = column(TYPE_INT, "1");
    for (int depth = 0; depth < 18; depth++)
        expr = CALL("nullif", expr, number(2));
    assert_error(MAKE_CALL(&maker, "nullif", &expr, &failure, expr, number(2)), STATUS_LIMIT,
                 "operations");
}

TEST(a_branch_raises_only_for_its_own_rows)
{
    const Expr *divisor = column(TYPE_INT, "5|0|2|NULL"), *digits = column(TYPE_STRING, "1|x|3|y");
    const Expr *is_zero = CALL("=", divisor, number(0)), *share = CALL("div", number(10), divisor);
    const Expr *is_large = CALL(">", share, number(2));
    assert_gives(CALL("if", is_zero, number(-1), share), "2|-1|5|NULL");
    assert_gives(CALL("or", is_zero, is_large), "false|true|true|NULL");
    assert_gives(CALL("and", CALL("not", is_zero), is_large), "false|false|true|NULL");
    assert_gives(CALL("coalesce", divisor, share), "5|0|2|NULL");
    const Expr *doubled = CALL("*", digits, number(2));
    assert_gives(CALL("if", CALL(">", divisor, number(0)), CALL("string", doubled), digits),
                 "2|x|6|y");
    assert_gives(CALL("+", CALL("nullif", divisor, number(0)), share), "7|NULL|7|NULL");
    assert_raises(CALL("+", divisor, share), "division by zero");
    assert_raises(CALL("if", is_zero, share, number(1)), "division by zero");
}

TEST(what_a_null_row_holds_never_raises)
{
    OWNED(Vector) extremes = testing_vector(type_of(TYPE_INT), "-2147483648|0|3");
    Vector *masked;
    assert_ok(vector_mask(extremes, (const uint8_t[]){0, 0, 1}, &masked, &failure));
    const Expr *value = column_of(masked);
    assert_gives(CALL("*", value, value), "NULL|NULL|9");
    assert_gives(CALL("%", number(7), value), "NULL|NULL|1");
    assert_gives(CALL("negative", value), "NULL|NULL|-3");
    assert_gives(CALL("element_at", CALL("array", number(7), number(8), number(9)), value),
                 "NULL|NULL|9");
}

TEST(coded_text_is_computed_once_and_stays_coded)
{
    const Expr *city = column_of(coded("Delhi|Mumbai", "101-1"));
    OWNED(Evaluator) evaluator = NULL;
    OWNED(Vector) first = NULL;
    OWNED(Vector) second = NULL;
    OWNED(Vector) third = NULL;
    const Expr *expr = CALL("nvl", CALL("upper", city), text("?"));
    assert_ok(evaluator_open(&context, expr, &columns, 0, &evaluator, &failure));
    assert_ok(run_with(evaluator, &first, &failure));
    assert_ok(run_with(evaluator, &second, &failure));
    assert_vector(second, "MUMBAI|DELHI|MUMBAI|?|MUMBAI");
    assert_non_null(first->dictionary);
    assert_ptr_equal(first->dictionary, second->dictionary);

    vector_release(vectors[0]);
    vectors[0] = coded("Pune|Agra", "0110");
    assert_ok(run_with(evaluator, &third, &failure));
    assert_vector(third, "PUNE|AGRA|AGRA|PUNE");
}

TEST(an_unused_dictionary_entry_does_not_raise)
{
    const Expr *unused = column_of(coded("1|x|2", "02020")),
               *used = column_of(coded("1|x", "00010"));
    assert_gives(CALL("+", unused, number(1)), "2|3|2|3|2");
    assert_raises(CALL("+", used, number(1)), "'x'");
}

TEST(tasks_draw_different_numbers)
{
    column(TYPE_INT, "1");
    const Expr *expr = CALL("rand", number(41));
    OWNED(Evaluator) evaluator = NULL;
    OWNED(Vector) result = NULL;
    assert_ok(evaluator_open(&context, expr, &columns, 1, &evaluator, &failure));
    assert_ok(run_with(evaluator, &result, &failure));
    assert_vector(result, "0.619189370225301"); /* Spark's rand(42) */
}

/* Between them these reach every path of the evaluator, and every kind of kernel. */
static ExprList varied_expressions(size_t row_count)
{
    static const char *const numbers[] = {"0", "1", "-7", "12", "2147483647", "NULL", "3", "40"};
    static const char *const words[] = {"special requests",
                                        "héllo, wörld",
                                        "",
                                        "NULL",
                                        "12",
                                        "a rather long text that ends in special"};
    const Expr *i = random_column(type_of(TYPE_INT), numbers, COUNT_OF(numbers), row_count);
    const Expr *m = random_column(type_decimal(15, 2), numbers, COUNT_OF(numbers), row_count);
    const Expr *s = random_column(type_of(TYPE_STRING), words, COUNT_OF(words), row_count);
    char *codes = arena_alloc(&arena, row_count + 1);
    for (size_t row = 0; row < row_count; row++)
        codes[row] = "01-2110"[row % 7];
    const Expr *c = column_of(coded("red|green|7", codes));
    const Expr *nonzero = CALL("<>", i, number(0)), *price = CALL("*", m, CALL("-", number(1), m));
    const Expr *parts = CALL("split", s, text(" ")),
               *rare = CALL("and", CALL("=", i, number(3)), CALL("=", m, number(3)));
    const Expr *all[] = {
        CALL("try_multiply", price, price),
        CALL("-", price, m),
        CALL("try_add", i, i),
        CALL("||", CALL("nullif", i, number(0)), CALL("/", m, i)),
        CALL("try_divide", m, i),
        CALL("and", nonzero, CALL(">", CALL("/", m, i), number(0))),
        CALL("or", CALL("=", c, text("red")), CALL("like", s, text("%spec_al%req%"))),
        CALL("and", rare, CALL("<", CALL("length", CALL("upper", c)), i)),
        CALL("if", nonzero, CALL("if", CALL("=", c, text("7")), CALL("div", c, i), i), number(0)),
        CALL("case", rare, text("rare"), nonzero, CALL("upper", s), c),
        CALL("coalesce", parts, CALL("array", c, text("x"))),
        CALL("in", s, text("12"), text(""), text("x"), CALL("nullif", text("y"), text("y"))),
        CALL("in", i, number(1), number(3), m),
        CALL("concat_ws", text("/"), CALL("substring", s, number(2), i), CALL("||", c, i), parts),
        CALL("regexp_replace", s, text("(l+)"), text("<$1>")),
        CALL("greatest", s, c),
        CALL("sort_array", CALL("array_union", parts, CALL("array", c))),
        CALL("[]", CALL("map", text("k"), i, text("12"), number(1)), s),
        CALL("format_string", text("%5s %d"), s, i),
        CALL("get_json_object", s, text("$")),
        CALL("md5", s),
    };
    ExprList list = {0};
    for (size_t index = 0; index < COUNT_OF(all); index++)
        LIST_PUSH(&arena, &list, all[index]);
    return list;
}

static void check_selection(Evaluator *evaluator, const Batch *batch, const Vector *truth)
{
    SCRATCH uint32_t *rows = NULL;
    size_t count, expected = 0;
    assert_ok(RESERVE(rows, batch->row_count, &failure));
    assert_ok(evaluator_select(evaluator, batch, rows, &count, &failure));
    for (size_t row = 0; row < batch->row_count; row++)
        if (vector_is_valid(truth, row) && truth->bools[row])
            assert_int_equal(rows[expected++], row);
    assert_int_equal(count, expected);
}

/* A new evaluator on one row uses no dictionary, no selection and no cache. */
TEST(a_batch_gives_what_its_rows_give_alone)
{
    ExprList exprs = varied_expressions(300);
    OWNED(Batch) batch = NULL;
    assert_ok(make_batch(&batch, &failure));
    for (size_t index = 0; index < exprs.count; index++) {
        OWNED(Evaluator) evaluator = NULL;
        OWNED(Vector) together = NULL;
        assert_ok(evaluator_open(&context, exprs.items[index], &columns, 0, &evaluator, &failure));
        assert_ok(evaluator_run(evaluator, batch, &together, &failure));
        if (together->type->kind == TYPE_BOOLEAN)
            check_selection(evaluator, batch, together);
        for (size_t row = 0; row < batch->row_count; row++) {
            OWNED(Batch) one = NULL;
            OWNED(Evaluator) fresh = NULL;
            OWNED(Vector) alone = NULL;
            OWNED(Vector) again = NULL;
            assert_ok(batch_slice(batch, row, 1, &one, &failure));
            assert_ok(evaluator_open(&context, exprs.items[index], &columns, 0, &fresh, &failure));
            assert_ok(evaluator_run(fresh, one, &alone, &failure));
            assert_ok(evaluator_run(evaluator, one, &again, &failure));
            assert_string_equal(row_text(together, row), row_text(alone, 0));
            assert_string_equal(row_text(again, 0), row_text(alone, 0));
        }
    }
}

TEST(any_allocation_may_fail)
{
    ExprList exprs = varied_expressions(40);
    for (size_t index = 0; index < exprs.count; index++) {
        bool faulted = true;
        for (long nth = 1; faulted; nth++) {
            OWNED(Vector) result = NULL;
            memory_fail_at(nth);
            Status status = run(exprs.items[index], &result, &failure);
            faulted = memory_fail_at(0) == 0;
            assert_true(status == STATUS_OK || (faulted && status == STATUS_NO_MEMORY));
        }
    }
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(literals_move_to_the_type_of_the_column),
        CASE(calls_are_simplified_as_they_are_built),
        CASE(trees_are_inspected),
        CASE(mistakes_are_named),
        CASE(a_tree_that_keeps_doubling_is_refused),
        CASE(a_branch_raises_only_for_its_own_rows),
        CASE(what_a_null_row_holds_never_raises),
        CASE(coded_text_is_computed_once_and_stays_coded),
        CASE(an_unused_dictionary_entry_does_not_raise),
        CASE(tasks_draw_different_numbers),
        CASE(a_batch_gives_what_its_rows_give_alone),
        CASE(any_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
