/* The SQL parser: the shape of its trees, its messages and its limits. */
#include "support/testing.h"

#include "base/timezone.h"
#include "sql/parse.h"
#include "vector/cast.h"

static Arena arena;

static FALLIBLE parse(const char *sql, const Statement **out)
{
    size_t offset = 0;
    const Str *script = ARENA_NEW(&arena, Str, sql, strlen(sql));
    return sql_parse_statement(&arena, script, &offset, out, &failure);
}

static const Statement *statement_of(const char *sql)
{
    const Statement *statement;
    assert_ok(parse(sql, &statement));
    return statement;
}

static const AstQuery *query_of(const char *sql)
{
    return statement_of(sql)->query;
}

static void expect_failure(const char *sql, Status status, const char *part)
{
    const Statement *statement;
    assert_error(parse(sql, &statement), status, part);
}

static void print_head(Buffer *out, const AstExpr *expr)
{
    static const char *const kinds[] = {
        [AST_PARAMETER] = "?",      [AST_STAR] = "*",         [AST_CASE] = "case",
        [AST_BETWEEN] = "between",  [AST_SUBQUERY] = "query", [AST_EXISTS] = "exists",
        [AST_IN_QUERY] = "in_query"};
    bool has_parts = expr->kind == AST_NAME || expr->kind == AST_FIELD || expr->kind == AST_STAR;
    for (size_t part = 0; has_parts && part < expr->parts.count; part++)
        buffer_printf(out, "%s%s", part ? "." : "", expr->parts.items[part]);
    if (expr->kind == AST_LITERAL && !expr->value.is_null)
        value_print(out, expr->type, expr->value, timezone_utc());
    if (expr->kind == AST_TYPED_LITERAL)
        buffer_append_str(out, expr->value.text);
    if (expr->type && expr->type->kind != TYPE_INT && expr->type->kind != TYPE_STRING)
        buffer_printf(out, ":%s", TYPE_NAME(expr->type));
    if (expr->kind == AST_CALL)
        buffer_append_text(out, expr->call.name);
    else if (kinds[expr->kind])
        buffer_append_text(out, kinds[expr->kind]);
}

static void print_expr(Buffer *out, const AstExpr *expr)
{
    print_head(out, expr);
    for (size_t index = 0; index < expr->args.count; index++) {
        buffer_append_byte(out, index ? ' ' : '(');
        print_expr(out, expr->args.items[index]);
    }
    if (expr->args.count)
        buffer_append_byte(out, ')');
}

static void expect_expr(const char *sql, const char *tree)
{
    SCOPED(Buffer) text = {0};
    print_expr(&text, query_of(arena_printf(&arena, "SELECT %s", sql))->select.items.items[0].expr);
    assert_string_equal(buffer_text(&text), tree);
}

static const char *repeated(const char *head, const char *piece, size_t count, const char *tail)
{
    SCOPED(Buffer) text = {0};
    buffer_append_text(&text, head);
    for (size_t index = 0; index < count; index++)
        buffer_append_text(&text, piece);
    buffer_append_text(&text, tail);
    return arena_text(&arena, buffer_str(&text));
}

TEST(operators_bind_as_in_spark)
{
    expect_expr("a + b * c - d", "-(+(a *(b c)) d)");
    expect_expr("a | b ^ c & d << e + f", "|(a ^(b &(c <<(d +(e f)))))");
    expect_expr("a || b = c OR NOT d AND e", "or(=(||(a b) c) and(not(d) e))");
    expect_expr("a AND b AND c AND d", "and(and(a b) and(c d))");
    expect_expr("a != b IS NULL", "isnull(<>(a b))");
    expect_expr("-a::long DIV 2", "div(negative(:BIGINT(a)) 2)");
    expect_expr("a NOT BETWEEN 1 AND 2 AND b", "and(not(between(a 1 2)) b)");
    expect_expr("a IS DISTINCT FROM b", "not(<=>(a b))");
    expect_expr("a NOT LIKE ALL ('x', 'y')", "and(not(like(a x)) not(like(a y)))");
    expect_expr("a ILIKE 'x' ESCAPE '!'", "ilike(a x !)");
    expect_expr("(a, b) NOT IN (SELECT 1, 2)", "not(in_query(a b))");
    expect_expr("a IN ((SELECT 1), 2)", "in(a query 2)");
    expect_expr("((SELECT 1)) + 1", "+(query 1)");
    expect_expr("t.a[0].b", "b([](t.a 0))");
    expect_expr("t.* EXCEPT (a, s.b)", "t*(a s.b)");
}

TEST(special_syntax_becomes_calls)
{
    expect_expr("EXTRACT(year FROM d)", "extract(year d)");
    expect_expr("substring(s FROM 1 FOR 2)", "substring(s 1 2)");
    expect_expr("position('a' IN s)", "position(a s)");
    expect_expr("position('a', s, 2)", "position(a s 2)");
    expect_expr("trim(LEADING 'x' FROM s)", "ltrim(x s)");
    expect_expr("trim('x' FROM s)", "btrim(s x)");
    expect_expr("overlay(s PLACING 'x' FROM 1 FOR 2)", "overlay(s x 1 2)");
    expect_expr("dateadd(DAY, 1, t)", "timestampadd(DAY 1 t)");
    expect_expr("struct(1 AS a, t.b)", "named_struct(a 1 b t.b)");
    expect_expr("CURRENT_DATE", "current_date");
    expect_expr("CAST(a AS MAP<INT, ARRAY<STRUCT<x: DATE>>>) >> 1",
                ">>(:MAP<INT, ARRAY<STRUCT<x: DATE>>>(a) 1)");
}

TEST(literals_have_sparks_types)
{
    expect_expr("-2147483648", "-2147483648");
    expect_expr("2147483648", "2147483648:BIGINT");
    expect_expr("9223372036854775808", "9223372036854775808:DECIMAL(19,0)");
    expect_expr("1 -1", "-(1 1)");
    expect_expr("0.05", "0.05:DECIMAL(2,2)");
    expect_expr("00.10", "0.10:DECIMAL(2,2)");
    expect_expr("1.", "1:DECIMAL(1,0)");
    expect_expr("1e2BD", "100:DECIMAL(3,0)");
    expect_expr("1e3", "1000.0:DOUBLE");
    expect_expr("1.5f", "1.5:FLOAT");
    expect_expr("7y", "7:TINYINT");
    expect_expr("x'4a4B'", "JK:BINARY");
    expect_expr("DATE '2024-01-02'", "2024-01-02:DATE");
    expect_expr("INTERVAL 2 hours 1 day", "INTERVAL '1 02' DAY TO HOUR:INTERVAL DAY TO HOUR");
    expect_expr("INTERVAL '1 week'", "INTERVAL '7' DAY:INTERVAL DAY");
    expect_expr("INTERVAL -'1-2' YEAR TO MONTH",
                "INTERVAL '-1-2' YEAR TO MONTH:INTERVAL YEAR TO MONTH");
    expect_failure("SELECT 128Y", STATUS_INVALID, "out of range for TINYINT");
    expect_failure("SELECT 1e999", STATUS_INVALID, "out of range for DOUBLE");
    expect_failure(repeated("SELECT ", "9", 39, ""), STATUS_INVALID, "at most 38 digits");
}

TEST(quotes_and_comments)
{
    expect_expr("'a\\%\\q\\101\\u00e9\\t'", "a\\%qAé\t");
    expect_expr("'\\uD83D\\uDE00\\U0001F600'", "😀😀");
    expect_expr("r'a\\n'", "a\\n");
    expect_expr("'a''b' \"c\"\"d\" '\\''", "a'bc\"d'");
    expect_expr("`a``b c`.größe", "a`b c.größe");
    expect_expr("/*+ BROADCAST(t) */ 1 /* a /* b */ ; */ + -- c;\r\n2", "+(1 2)");
    expect_failure("SELECT 'a", STATUS_SYNTAX, "string is never closed");
    expect_failure("SELECT 1 /* /* */", STATUS_SYNTAX, "comment is never closed");
    expect_failure("SELECT 'caf\xE9'", STATUS_SYNTAX, "not valid UTF-8");
}

TEST(most_keywords_are_also_names)
{
    static const char reserved[] = " AND AS CASE DISTINCT ELSE EXISTS FALSE FROM HAVING INTERSECT "
                                   "JOIN NOT NULL ON OR SELECT THEN TRUE UNION WHEN WHERE ";
    for (size_t index = 0; sql_keyword(index); index++) {
        const char *word = sql_keyword(index);
        assert_true(index == 0 || strcmp(sql_keyword(index - 1), word) < 0);
        expect_expr(arena_printf(&arena, "t.%s", word), arena_printf(&arena, "t.%s", word));
        if (!strstr(reserved, arena_printf(&arena, " %s ", word)))
            statement_of(arena_printf(&arena, "SELECT 1, %s, 2 AS %s FROM t WHERE %s = 1", word,
                                      word, word));
    }
}

TEST(queries_keep_their_clauses)
{
    const AstQuery *query =
        query_of("WITH c (x) AS (VALUES 1, 2) SELECT 1 UNION ALL SELECT 2 "
                 "UNION ALL SELECT 3 INTERSECT SELECT 4 ORDER BY 1 DESC LIMIT 5");
    assert_int_equal(query->with.items[0].query->rows.count, 2);
    assert_int_equal(query->inputs.count, 3);
    assert_int_equal(query->inputs.items[2]->kind, AST_INTERSECT);
    assert_true(query->order_by.items[0].descending && !query->order_by.items[0].nulls_first);
    assert_int_equal(query_of("(SELECT 1 LIMIT 2) LIMIT 1")->kind, AST_NESTED);
    assert_true(query_of("SELECT a FROM t GROUP BY ALL")->select.group_by_all);

    const AstGroup *group = query_of("SELECT 1 GROUP BY a, b WITH CUBE")->select.group_by.items;
    assert_true(group->kind == AST_GROUP_CUBE && group->sets.count == 2);

    const AstTable *from = query_of("SELECT 1 FROM a, b LEFT ANTI JOIN c USING (k)")->select.from;
    assert_int_equal(from->join.kind, AST_JOIN_ANTI);
    assert_int_equal(from->join.left->join.kind, AST_JOIN_CROSS);

    query = query_of(
        "SELECT 1 FROM VALUES (1, 2), (3, 4) t(a, b) LATERAL VIEW OUTER explode(m) e AS k, v");
    from = query->select.from;
    assert_true(from->view.outer && from->alias.columns.count == 2);
    assert_int_equal(from->view.input->query->rows.items[1].count, 2);

    query = query_of(
        "SELECT first(abs(a) IGNORE NULLS) FILTER (WHERE b) OVER (ORDER BY c RANGE 1 PRECEDING)");
    const AstCall *call = &query->select.items.items[0].expr->call;
    assert_true(call->nulls == AST_IGNORE_NULLS && call->filter && call->over->frame->is_range);
    assert_int_equal(call->over->frame->end.kind, AST_CURRENT_ROW);
}

TEST(statements_keep_their_clauses)
{
    const Statement *create = statement_of(
        "CREATE TABLE IF NOT EXISTS b.t (k BIGINT NOT NULL COMMENT 'a/b', s VARCHAR(5)) USING "
        "parquet OPTIONS (a.b 'x', 'c' = 1) PARTITIONED BY (p INT) CLUSTERED BY (k) SORTED BY "
        "(s ASC) INTO 8 BUCKETS LOCATION '/d'");
    assert_true(create->if_not_exists && create->columns.items[0].required);
    assert_string_equal(create->columns.items[0].metadata, "{\"comment\":\"a/b\"}");
    assert_int_equal(create->columns.count, 3);
    assert_int_equal(create->layout.bucket_count, 8);
    assert_string_equal(options_get(&create->options, "A.B"), "x");

    assert_string_equal(statement_of("CREATE VIEW v AS\n SELECT 1 -- c\n;")->query_text,
                        "SELECT 1");
    assert_int_equal(statement_of("INSERT INTO t (a, b) (SELECT 1, 2)")->columns.count, 2);
    assert_int_equal(query_of("WITH c AS (SELECT 1) INSERT INTO t TABLE c")->with.count, 1);
    assert_int_equal(statement_of("DESC TABLE EXTENDED t")->kind, STATEMENT_DESCRIBE_TABLE);
    assert_string_equal(statement_of("SET a.b = /x--y/* -- note\n;")->value, "/x--y/*");
    assert_string_equal(statement_of("set `a b`='x;y'")->value, "x;y");
    expect_failure("SET a=1\nSELECT 1", STATUS_SYNTAX, "and then a semicolon");
    expect_failure("CREATE TABLE t USING a USING b", STATUS_SYNTAX, "two USING clauses");
}

TEST(scripts_are_read_a_statement_at_a_time)
{
    Str script = str_of("\xEF\xBB\xBFSELECT ';';;\r\nSET a=b;\r\n\r\nSELECT é,, 1;");
    size_t offset = 0;
    const Statement *statement;
    assert_ok(sql_parse_statement(&arena, &script, &offset, &statement, &failure));
    assert_ok(sql_parse_statement(&arena, &script, &offset, &statement, &failure));
    assert_string_equal(statement->value, "b");
    assert_error(sql_parse_statement(&arena, &script, &offset, &statement, &failure), STATUS_SYNTAX,
                 "syntax error at , (line 4, column 10)\n  SELECT é,, 1;\n           ^");
    assert_null(statement_of(" ; -- nothing"));

    assert_true(sql_is_complete("SELECT 1; -- done"));
    assert_false(sql_is_complete("SELECT ';"));
    assert_false(sql_is_complete("SELECT 1; SELECT"));
}

TEST(maintenance_statements_keep_their_clauses)
{
    const Statement *optimize =
        statement_of("OPTIMIZE '/t' WHERE p = 'a' -- why\n ZORDER BY a, s.b");
    assert_string_equal(optimize->name.parts.items[0], "delta");
    assert_string_equal(optimize->condition_text, "p = 'a'");
    assert_string_equal(optimize->zorder_by.items[1], "s.b");
    assert_string_equal(statement_of("OPTIMIZE t WHERE p > 1")->condition_text, "p > 1");
    assert_true(statement_of("OPTIMIZE t FULL")->full);

    const Statement *vacuum = statement_of("VACUUM t RETAIN 0.5 HOURS DRY RUN");
    assert_true(vacuum->dry_run);
    assert_string_equal(vacuum->retain_hours, "0.5");
    assert_int_equal(statement_of("DESCRIBE HISTORY t LIMIT 3")->limit, 3);
    assert_int_equal(statement_of("ALTER TABLE t INTO 8 BUCKETS")->layout.bucket_count, 8);
    assert_true(statement_of("ALTER TABLE t CLUSTER BY NONE")->reclusters);
    assert_string_equal(
        statement_of("ALTER TABLE t ADD CONSTRAINT c CHECK (a IN (1))")->condition_text,
        "a IN (1)");
    assert_string_equal(
        statement_of("CREATE TABLE t (y INT GENERATED ALWAYS AS (year(d)) NOT NULL)")
            ->columns.items[0]
            .metadata,
        "{\"delta.generationExpression\":\"year(d)\"}");
    assert_true(
        statement_of("SELECT * FROM t FOR VERSION AS OF 1 old")->query->select.from->as_of_version);
    assert_non_null(
        statement_of("SELECT * FROM t TIMESTAMP AS OF '2025-01-01'")->query->select.from->as_of);
}

TEST(the_words_of_maintenance_statements_stay_names)
{
    assert_int_equal(statement_of("DESCRIBE history")->kind, STATEMENT_DESCRIBE_TABLE);
    assert_int_equal(statement_of("DESCRIBE detail.t")->kind, STATEMENT_DESCRIBE_TABLE);
    statement_of("SELECT version AS of, optimize, vacuum retain, constraint FROM zorder");
}

TEST(unsupported_sql_is_refused_by_name)
{
    static const char *const cases[][2] = {
        {"update t SET a = 1", "UPDATE"},
        {"DELETE FROM t", "DELETE"},
        {"MERGE INTO t USING s ON a", "MERGE"},
        {"ALTER TABLE t ADD COLUMN a INT", "ALTER"},
        {"CREATE OR REPLACE FUNCTION f()", "CREATE FUNCTION"},
        {"CREATE TABLE t (a INT) STORED AS PARQUET", "STORED AS"},
        {"CREATE TABLE t (a INT) CLUSTER BY AUTO", "CLUSTER BY AUTO"},
        {"CREATE TABLE t (a INT GENERATED ALWAYS AS IDENTITY)", "IDENTITY"},
        {"CREATE TABLE t (a VARIANT)", "VARIANT"},
        {"SELECT * FROM t PIVOT (sum(a) FOR b IN (1))", "PIVOT"},
        {"SELECT * FROM t x UNPIVOT (a FOR b IN (c))", "UNPIVOT"},
        {"SELECT * FROM t TABLESAMPLE (1 PERCENT)", "TABLESAMPLE"},
        {"SELECT * FROM t WHERE a > ALL (SELECT 1)", "ALL, ANY or SOME"},
        {"CREATE TABLE a SHALLOW CLONE b", "CLONE"},
        {"CREATE TABLE a CLONE b", "CLONE"},
        {"SELECT * FROM t QUALIFY rank() OVER w = 1", "QUALIFY"},
        {"WITH RECURSIVE c AS (SELECT 1) TABLE c", "WITH RECURSIVE"},
        {"SELECT transform(a, x -> x)", "lambda"},
    };
    for (size_t index = 0; index < COUNT_OF(cases); index++)
        expect_failure(cases[index][0], STATUS_UNSUPPORTED, cases[index][1]);
    statement_of("INSERT INTO pivot (qualify) SELECT update FROM merge");
}

TEST(long_lists_stay_shallow)
{
    assert_in_range(query_of(repeated("SELECT a", " OR a AND b", 100000, ""))->depth, 1, 25);
    assert_in_range(query_of(repeated("SELECT a IN (1", ", 1", 100000, ")"))->depth, 1, 5);
    assert_int_equal(query_of(repeated("VALUES (1)", ", (1)", 100000, ""))->rows.count, 100001);
    assert_in_range(query_of(repeated("TABLE t", " UNION ALL TABLE t", 100000, ""))->depth, 1, 5);
}

TEST(limits_are_stated)
{
    static const char *const pieces[] = {"(", "1 + ", "NOT ", "a.", "(SELECT ", "CASE WHEN "};
    for (size_t index = 0; index < COUNT_OF(pieces); index++)
        expect_failure(repeated("SELECT ", pieces[index], 10000, "a"), STATUS_LIMIT, "500 levels");
    expect_failure(repeated("SELECT 1 FROM t", ", t", 1000, ""), STATUS_LIMIT, "500 levels");
    expect_failure(repeated("TABLE t", " EXCEPT TABLE t", 1000, ""), STATUS_LIMIT, "500 levels");
    expect_failure(repeated(repeated("SELECT a::", "ARRAY<", 101, "INT"), ">", 101, ""),
                   STATUS_LIMIT, "100 levels");
    expect_failure(repeated("SELECT '", "0123456789abcdef", MIB, "'"), STATUS_LIMIT, "16 MB");
    expect_failure("SELECT (a LIKE ANY ('x', 'y')) LIKE ANY ('z')", STATUS_UNSUPPORTED, "LIKE ANY");
}

static int release_arena(__attribute__((unused)) void **state)
{
    arena_release(&arena);
    return 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RUN(operators_bind_as_in_spark),
        RUN(special_syntax_becomes_calls),
        RUN(literals_have_sparks_types),
        RUN(quotes_and_comments),
        RUN(most_keywords_are_also_names),
        RUN(queries_keep_their_clauses),
        RUN(statements_keep_their_clauses),
        RUN(scripts_are_read_a_statement_at_a_time),
        RUN(maintenance_statements_keep_their_clauses),
        RUN(the_words_of_maintenance_statements_stay_names),
        RUN(unsupported_sql_is_refused_by_name),
        RUN(long_lists_stay_shallow),
        RUN(limits_are_stated),
    };
    return cmocka_run_group_tests(tests, NULL, release_arena);
}
