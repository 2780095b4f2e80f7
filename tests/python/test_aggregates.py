"""Aggregate and window functions give Spark's types and Spark's values."""

import math
import random

import pytest

COLUMNS = {
    "g": ["1", "2", "3", "4", "NULL"],
    "y": ["1Y", "-3Y", "100Y", "27Y", "NULL"],
    "i": ["0", "1", "2", "3", "5", "8", "-4", "40", "NULL"],
    "l": ["7L", "-9L", "4000000000L", "123456789012L", "NULL"],
    "f": ["1.5F", "-2.25F", "0F", "1024F", "NULL"],
    "d": ["0.1D", "2.5D", "-7.75D", "1e6D", "3D", "NULL"],
    "odd": ["double('NaN')", "double('inf')", "-1D", "2D", "2D", "NULL", "NULL"],
    "m": ["12.50BD", "-0.05BD", "9999999.99BD", "0.07BD", "NULL"],
    "w": ["1234567890123456789.1234BD", "-0.0001BD", "5BD", "NULL"],
    "s": ["'Mumbai'", "''", "'héllo'", "'a'", "'Delhi and beyond'", "NULL"],
    "b": ["true", "true", "false", "NULL"],
    "day": ["DATE'2024-01-31'", "DATE'2024-02-29'", "DATE'2024-03-02'", "DATE'1969-12-31'", "NULL"],
    "ts": [f"TIMESTAMP'2024-01-{day}'" for day in ("02 00:00", "02 12:30", "03 01:00")] + ["NULL"],
    "dt": ["INTERVAL 1 DAY", "INTERVAL -3 DAY", "INTERVAL 10 DAY", "NULL"],
    "ym": ["INTERVAL 1 MONTH", "INTERVAL 14 MONTH", "INTERVAL -2 MONTH", "NULL"],
    "a": ["array(3, 1)", "array(3)", "array(NULL, 5)", "NULL"],
    "st": ["named_struct('x', 1, 'y', 'p')", "named_struct('x', 1, 'y', 'q')", "NULL"],
}
NUMBERS = ["y", "i", "l", "f", "d", "m", "w"]


def each(functions, arguments):
    return [f"{name}({argument})" for name in functions.split() for argument in arguments]


AGGREGATES = [
    "count(*)",
    *each("count", ["s", "i, s", "NULL", "DISTINCT i"]),
    *each("sum avg try_sum try_avg", [*NUMBERS, "odd", "dt", "ym", "NULL", "CAST(i AS STRING)"]),
    *each("min max", [*COLUMNS, "NULL"]),
    *each("count_if bool_and bool_or every any some", ["b", "i > 100"]),
    *each("bit_and bit_or bit_xor", ["y", "i", "l"]),
    *each("min_by max_by", ["s, id", "a, IF(i > 0, id, NULL)", "id, concat(s, id)"]),
    *each("stddev stddev_pop variance var_pop", ["i", "d", "m", "IF(id = 3, d, NULL)"]),
    *each("covar_pop covar_samp corr", ["i, d", "m, f", "i, 1"]),
    *each("median", [*NUMBERS, "odd", "dt", "ym"]),
    *each("percentile", ["i, 0.3", "d, array(0, 0.25, 0.9, 1)", "d, 0.5, abs(i)", "i, array()"]),
    *each(
        "percentile_approx", [f"{name}, 0.4" for name in ("y", "l", "f", "m", "day", "ts", "dt")]
    ),
    "approx_percentile(i, array(0, 0.5, 1), 1000)",
    *each("approx_count_distinct", ["id", "s", "d", "w", "a", "id, 0.01"]),
    *each("mode", ["i, true", "s, true", "st, true"]),
    "mode() WITHIN GROUP (ORDER BY y DESC)",
    "percentile_cont(0.3) WITHIN GROUP (ORDER BY i DESC)",
    "percentile_disc(0.3) WITHIN GROUP (ORDER BY m)",
    "percentile_disc(0.5) WITHIN GROUP (ORDER BY l DESC)",
    "sort_array(collect_list(s))",
    "sort_array(collect_set(m))",
    "sort_array(array_agg(DISTINCT i))",
    "listagg(s, ', ') WITHIN GROUP (ORDER BY day DESC, id)",
    "string_agg(i) WITHIN GROUP (ORDER BY s NULLS LAST, id DESC)",
    "sum(m) FILTER (WHERE b)",
]

BY_ID = "PARTITION BY g ORDER BY id"
WITH_TIES = "PARTITION BY g ORDER BY i DESC"
FRAMED = ["count(i)", "sum(m)", "avg(i)", "max(s)", "stddev(d)", "percentile(i, 0.5)"]
POSITIONAL = [
    "first_value(s)",
    "last_value(s) IGNORE NULLS",
    "first(a, true)",
    "nth_value(i, 2)",
    "nth_value(s, 2) IGNORE NULLS",
    "collect_list(i)",
]
ROWS_FRAMES = [
    "ROWS UNBOUNDED PRECEDING",
    "ROWS BETWEEN 2 PRECEDING AND 1 FOLLOWING",
    "ROWS BETWEEN 3 PRECEDING AND 2 PRECEDING",
    "ROWS BETWEEN 1 FOLLOWING AND UNBOUNDED FOLLOWING",
]
RANGE_WINDOWS = [
    "",
    "PARTITION BY g",
    WITH_TIES,
    "ORDER BY i RANGE BETWEEN 2 PRECEDING AND 3 FOLLOWING",
    "PARTITION BY g ORDER BY i DESC NULLS FIRST RANGE BETWEEN 1 FOLLOWING AND 5 FOLLOWING",
    "PARTITION BY g ORDER BY i NULLS LAST RANGE BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING",
    "ORDER BY m RANGE 0.12 PRECEDING",
    "ORDER BY odd RANGE BETWEEN CURRENT ROW AND 3 FOLLOWING",
    "ORDER BY day RANGE 2 PRECEDING",
    "ORDER BY day DESC RANGE BETWEEN INTERVAL 1 MONTH PRECEDING AND CURRENT ROW",
    "PARTITION BY g ORDER BY ts RANGE INTERVAL '12:30' HOUR TO MINUTE PRECEDING",
]
WINDOWS = [
    *(
        f"{name}() OVER ({WITH_TIES})"
        for name in ("rank", "dense_rank", "percent_rank", "cume_dist")
    ),
    *(f"{call} OVER ({BY_ID})" for call in ["row_number()", *each("ntile", [1, 4, 100])]),
    *(
        f"{call}{nulls} OVER ({BY_ID})"
        for call in each("lag lead", ["s", "i, 2, -1", "a, -1", "s, 3, concat('#', id)", "i, 0"])
        for nulls in ("", " IGNORE NULLS")
        if not (nulls and ("-1)" in call and "a," in call or "#" in call))
    ),
    *(f"{call} OVER ({BY_ID} {frame})" for call in FRAMED + POSITIONAL for frame in ROWS_FRAMES),
    *(f"{call} OVER ({window})" for call in FRAMED[:3] for window in RANGE_WINDOWS),
]


@pytest.fixture(scope="module")
def samples():
    draw = random.Random(4)
    rows = [
        f"({number}, {', '.join(draw.choice(values) for values in COLUMNS.values())})"
        for number in range(60)
    ]
    rows.append(f"(60, 5{', NULL' * (len(COLUMNS) - 1)})")
    return f"VALUES {', '.join(rows)} AS samples(id, {', '.join(COLUMNS)})"


def same(kind, ours, theirs):
    if kind != "double" or ours == theirs or None in (ours, theirs):
        return ours == theirs
    return math.isclose(float(ours), float(theirs), rel_tol=1e-9, abs_tol=1e-9)


def assert_as_spark(pail, spark, calls, rest):
    named = ", ".join(f"{call} AS c{index}" for index, call in enumerate(calls))
    shown = ", ".join(f"typeof(c{n}), CAST(c{n} AS STRING)" for n in range(len(calls)))
    query = f"SELECT {shown} FROM (SELECT {named}, {rest}) ORDER BY place"
    ours, theirs = pail.rows(query), spark.sql(query).collect()
    assert len(ours) == len(theirs) > 0
    differences = {
        call: (mine[2 * n : 2 * n + 2], other[2 * n : 2 * n + 2])
        for mine, other in zip(ours, map(tuple, theirs), strict=True)
        for n, call in enumerate(calls)
        if mine[2 * n] != other[2 * n] or not same(mine[2 * n], mine[2 * n + 1], other[2 * n + 1])
    }
    assert differences == {}


@pytest.fixture
def interpreting_spark(spark):
    """Compiling hundreds of calls for sixty rows would take far longer than running them."""
    spark.conf.set("spark.sql.codegen.factoryMode", "NO_CODEGEN")
    spark.conf.set("spark.sql.codegen.wholeStage", "false")
    yield spark
    spark.conf.unset("spark.sql.codegen.factoryMode")
    spark.conf.unset("spark.sql.codegen.wholeStage")


@pytest.mark.parametrize(
    "rest",
    ["g AS place FROM {} GROUP BY g", "1 AS place FROM {}", "1 AS place FROM {} WHERE id < 0"],
)
def test_aggregates(pail, interpreting_spark, samples, rest):
    assert_as_spark(pail, interpreting_spark, AGGREGATES, rest.format(samples))


def test_windows(pail, interpreting_spark, samples):
    assert_as_spark(pail, interpreting_spark, WINDOWS, f"id AS place FROM {samples}")


def test_many_rows(pail, spark):
    values = ["id % 300", "id % 900", "id", "CAST(id AS INT)", "CAST(id AS STRING)"]
    calls = each("approx_count_distinct", values)
    calls += ["stddev(id + 1e9)", "corr(id, id % 777)", "median(id % 5000)", "mode(id % 999, true)"]
    assert_as_spark(pail, spark, calls, "1 AS place FROM range(100000)")
    assert_as_spark(pail, spark, calls[5:], "id % 3 AS place FROM range(100000) GROUP BY id % 3")


def test_percentiles_of_a_group_that_threads_share(pail):
    """Each number up to 3,200,000 comes once. Weighted, those under a million count thrice."""
    query = """
        SELECT median(v), percentile(v, array(0, 0.25, 1)), percentile(v, 0.75, IF(v < 1e6, 3, 1)),
               percentile_cont(0.25) WITHIN GROUP (ORDER BY v DESC)
        FROM (SELECT id * 7919 % 3200001 AS v FROM range(3200001))"""
    expected = [(1_600_000, [0, 800_000, 3_200_000], 1_900_000, 2_400_000)]
    assert pail.rows(query, "--threads", "3") == expected


def test_text_with_long_common_beginnings(pail):
    texts = ["p" * (i * 7 % 71) + "oq"[i % 2] * (i % 3) for i in range(426)]
    rows = "(SELECT repeat('p', id * 7 % 71) || repeat(IF(id % 2 = 0, 'o', 'q'), id % 3) AS s "
    rows += "FROM range(426))"
    assert pail.rows(f"SELECT s FROM {rows} ORDER BY s LIMIT 300") == [
        (text,) for text in sorted(texts)[:300]
    ]
    for length in (31, 32, 33, 64, 65):
        below = [text for text in texts if text < "p" * length]
        query = f"SELECT count(*), max(s) FROM {rows} WHERE s < repeat('p', {length})"
        assert pail.rows(query) == [(len(below), max(below))]


def test_long_frames_take_no_longer_than_short_ones(pail):
    """A quadratic method would need 10^10 steps for each of these."""
    frame = "OVER (ORDER BY id ROWS 100000 PRECEDING)"
    query = f"""
        SELECT min(id) {frame}, percentile(id, 0.5) {frame}, mode(least(id, 299990)) {frame},
               size(collect_set(id % 3) {frame})
        FROM range(300000) ORDER BY id DESC LIMIT 1"""
    assert pail.rows(query) == [(199999, 249999, 299990, 3)]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("sum(9223372036854775807)", "overflows BIGINT"),
        ("max(map(1, 2))", "maps"),
        ("percentile(id, 0.5, -1)", "negative"),
        ("percentile_cont(0.5)", "WITHIN GROUP"),
        ("ntile(0) OVER (ORDER BY id)", "positive"),
        ("lag(id) OVER (ORDER BY id ROWS 1 PRECEDING)", "does not take a window frame"),
        ("sum(id) OVER (ORDER BY id, -id RANGE 1 PRECEDING)", "exactly one ORDER BY key"),
        ("sum(id) OVER (ORDER BY id RANGE INTERVAL 1 DAY PRECEDING)", "cannot have an offset"),
        ("sum(id) OVER (ORDER BY id ROWS BETWEEN 2 FOLLOWING AND 1 FOLLOWING)", "ends before"),
    ],
)
def test_mistakes_are_named(pail, call, message):
    assert message in pail.error(f"SELECT {call} FROM range(3)")
