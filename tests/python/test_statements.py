"""Statements other than queries, through the command."""

import pytest

TABLE = """
CREATE TABLE bank.t (k BIGINT COMMENT 'key', `a b` VARCHAR(5), s STRUCT<x: INT>, p STRING)
USING parquet OPTIONS (compression 'zstd') PARTITIONED BY (p)
CLUSTERED BY (k) SORTED BY (k) INTO 4 BUCKETS COMMENT 'it\\'s' TBLPROPERTIES ('x' = 'y');
INSERT INTO bank.t VALUES (1, 'a', NULL, 'a/b'), (2, 'b', NULL, NULL);
"""
PARTITIONED = """
CREATE TABLE t (v INT) PARTITIONED BY (y INT, m STRING);
INSERT INTO t VALUES (1, 2024, 'jan'), (2, 2024, 'feb'), (3, 2025, 'jan');
"""


def values(pail, script=""):
    return [v for (v,) in pail.rows(f"{script}; SELECT v FROM t ORDER BY v")]


def test_databases(pail):
    pail.sql("CREATE DATABASE Bank COMMENT 'money'; CREATE SCHEMA IF NOT EXISTS bank")
    assert "exists" in pail.error("CREATE DATABASE bank")
    assert pail.records("SHOW DATABASES") == [{"namespace": "bank"}, {"namespace": "default"}]
    assert pail.rows("SHOW DATABASES LIKE 'x|B*'") == [("bank",)]
    assert ("Comment", "money") in pail.rows("DESCRIBE DATABASE bank")

    pail.sql("USE bank; CREATE TABLE t AS SELECT 1 AS a")
    assert pail.value("SELECT a FROM spark_catalog.bank.t") == 1
    assert (pail.warehouse / "bank.db" / "t").is_dir()
    assert "gone" in pail.error("USE gone")
    assert "CASCADE" in pail.error("DROP DATABASE bank")
    pail.sql("DROP DATABASE bank CASCADE; DROP DATABASE IF EXISTS bank")
    assert not list(pail.warehouse.rglob("*.parquet"))


def test_show_and_describe_have_sparks_shapes(pail, spark):
    script = TABLE + "CREATE VIEW bank.v (c COMMENT 'cc') AS SELECT k FROM bank.t;"
    script = script.replace("bank", "shapes")
    pail.sql(script)
    for statement in ["CREATE DATABASE shapes", *script.split(";")[:-1]]:
        spark.sql(statement)
    for statement in [
        "SHOW TABLES IN shapes LIKE 't|v'",
        "SHOW VIEWS IN shapes LIKE 'v'",
        "SHOW COLUMNS IN t IN shapes",
        "SHOW PARTITIONS shapes.t",
        "SHOW PARTITIONS shapes.t PARTITION (p = 'a/b')",
        "SHOW FUNCTIONS LIKE 'pmod'",
        "DESCRIBE shapes.t",
        "DESCRIBE shapes.v",
        "DESCRIBE shapes.t k",
        "DESCRIBE QUERY SELECT 1.5 AS a, array(1) AS b",
    ]:
        assert pail.records(statement) == [row.asDict() for row in spark.sql(statement).collect()]

    extended = "DESCRIBE EXTENDED shapes.t"
    ours = {row for row in pail.rows(extended) if row[0] not in ("Created Time", "Location")}
    assert ("Num Buckets", "4", "") in ours
    assert ours <= {tuple(row) for row in spark.sql(extended).collect()}

    definition = pail.value("SHOW CREATE TABLE shapes.t")
    spark.sql(definition.replace("shapes.t", "shapes.again"))
    assert spark.sql("DESCRIBE shapes.again").collect() == spark.sql("DESCRIBE shapes.t").collect()
    spark.sql("DROP DATABASE shapes CASCADE")


@pytest.mark.parametrize(
    "create",
    [
        TABLE,
        r"""CREATE TABLE bank.t (`select` INT NOT NULL, `a``b` STRUCT<`from`: CHAR(2)>,
            `1` STRING COMMENT 'a\\b\n\'; DROP') PARTITIONED BY (`1`)
            CLUSTERED BY (`select`) INTO 2 BUCKETS LOCATION 'it\'s here'""",
        "CREATE VIEW bank.t (`x y` COMMENT 'c') COMMENT 'v' AS SELECT ';' -- end",
    ],
)
def test_show_create_table_runs_again(pail, create):
    pail.sql(create)
    definition = pail.sql("SHOW CREATE TABLE bank.t")
    pail.sql(f"DROP DATABASE bank CASCADE; {definition}")
    assert pail.sql("SHOW CREATE TABLE bank.t") == definition


def test_create_table_as_and_its_variants(pail):
    pail.sql("CREATE TABLE t PARTITIONED BY (p) AS SELECT 'x' AS p, 1 AS v")
    assert pail.records("SELECT * FROM t") == [{"v": 1, "p": "x"}]
    assert "exists" in pail.error("CREATE TABLE t AS SELECT 2 AS v")
    assert values(pail, "CREATE TABLE IF NOT EXISTS t AS SELECT 2 AS v") == [1]
    assert values(pail, "CREATE TABLE IF NOT EXISTS t (v INT)") == [1]
    assert values(pail, "CREATE OR REPLACE TABLE t AS SELECT v + 1 AS v FROM t") == [2]
    assert "zero" in pail.error("CREATE OR REPLACE TABLE t AS SELECT 1 / (v - 2) AS v FROM t")
    assert values(pail) == [2]
    assert values(pail, "CREATE OR REPLACE TABLE t (v STRING)") == []


def test_like_copies_the_definition_and_no_rows(pail):
    pail.sql(TABLE + "CREATE TABLE copy LIKE bank.t")
    assert pail.rows("DESCRIBE copy") == pail.rows("DESCRIBE bank.t")
    assert "INTO 4 BUCKETS" in pail.sql("SHOW CREATE TABLE copy")
    assert pail.rows("SELECT * FROM copy") == []


def test_a_directory_is_adopted_and_never_deleted(pail):
    pail.sql(
        "CREATE TABLE made PARTITIONED BY (p) CLUSTERED BY (v) INTO 2 BUCKETS LOCATION 'data' "
        "AS SELECT 1 AS v, '007' AS p; DROP TABLE made"
    )
    for definition in ["", "(v INT, p STRING) PARTITIONED BY (p) CLUSTERED BY (v) INTO 2 BUCKETS"]:
        pail.sql(f"CREATE EXTERNAL TABLE t {definition} LOCATION 'data'")
        pail.sql("MSCK REPAIR TABLE t; REFRESH TABLE t")
        assert pail.rows("SELECT * FROM t") == [(1, "007")]
        assert "INTO 2 BUCKETS" in pail.sql("SHOW CREATE TABLE t")
        assert "external" in pail.error("TRUNCATE TABLE t")
        assert "DROP TABLE" in pail.error("CREATE OR REPLACE TABLE t (v INT) LOCATION 'data'")
        assert "external" in pail.error("CREATE OR REPLACE TABLE t (v INT)")
        pail.sql("DROP TABLE t")
    assert "data" in pail.error("CREATE TABLE IF NOT EXISTS t LOCATION 'data' AS SELECT 2 AS v")
    assert pail.value("SELECT v FROM parquet.`data`") == 1


@pytest.mark.parametrize(
    ("statement", "cause"),
    [
        ("CREATE TABLE t", "needs columns"),
        ("CREATE TABLE t (a)", "`a` has no type"),
        ("CREATE TABLE t (a INT, A INT)", "`a`"),
        ("CREATE TABLE t (a INT) AS SELECT 1", "has no column"),
        ("CREATE TABLE t (a INT) USING orc", "orc"),
        ("CREATE TABLE t (a INT) OPTIONS (compression 'rar')", "rar"),
        ("CREATE TABLE t (a INT) CLUSTERED BY (a) INTO 0 BUCKETS", "bucket"),
        ("CREATE TABLE t (a INT) CLUSTERED BY (b) INTO 2 BUCKETS", "`b`"),
        ("CREATE TABLE t (a INT, b INT) PARTITIONED BY (b) CLUSTERED BY (b) INTO 2 BUCKETS", "`b`"),
        ("CREATE EXTERNAL TABLE t (a INT)", "location"),
        ("CREATE TABLE t LOCATION 'gone'", "gone"),
        ("CREATE TABLE t (a INT) LOCATION ''", "empty"),
        ("CREATE TABLE t LIKE gone", "gone"),
        ("CREATE TABLE t AS SELECT * FROM parquet.`gone`", "gone"),
        ("CREATE TABLE t AS SELECT * FROM delta.`gone`", "delta"),
        ("CREATE VIEW t (a, b) AS SELECT 1", "names 2 columns"),
        ("CREATE VIEW t AS SELECT 1 AS a, 2 AS a", "two columns"),
        ("CREATE TEMP VIEW v AS SELECT 1 AS a; CREATE VIEW t AS SELECT * FROM v", "temporary"),
        ("CREATE TEMP VIEW t USING csv OPTIONS (path 'gone.csv')", "gone.csv"),
        ("CREATE TEMP VIEW t USING csv", "path"),
        ("DROP TABLE t", "default.t"),
        ("REFRESH TABLE t", "default.t"),
        ("EXPLAIN DROP TABLE t", "explain takes"),
    ],
)
def test_a_bad_definition_creates_nothing(pail, statement, cause):
    assert cause in pail.error(statement).lower()
    assert pail.rows("SHOW TABLES") == []


def test_insert_matches_by_position_list_or_name(pail):
    pail.sql("""
        CREATE TABLE t (a INT, b STRING) PARTITIONED BY (p DATE);
        INSERT INTO t VALUES (1, 'x', DATE '2024-01-01');
        INSERT INTO t (p, a) VALUES (DATE '2024-01-02', 2);
        INSERT INTO t BY NAME SELECT 'y' AS B, 3 AS a, NULL AS p;
        WITH c AS (SELECT 4, 'z') INSERT INTO TABLE t PARTITION (p = '2024-1-4') SELECT * FROM c;
    """)
    assert pail.rows("SELECT * FROM t ORDER BY a") == [
        (1, "x", "2024-01-01"),
        (2, None, "2024-01-02"),
        (3, "y", None),
        (4, "z", "2024-01-04"),
    ]


@pytest.mark.parametrize(
    ("statement", "cause"),
    [
        ("INSERT INTO t VALUES (1, 2)", "column"),
        ("INSERT INTO t (nope) VALUES (1)", "`nope`"),
        ("INSERT INTO t VALUES (3000000000, 1, 'x')", "3000000000"),
        ("INSERT INTO t PARTITION (v = 1) VALUES (1, 'x')", "`v` is not a partition column"),
        ("INSERT INTO t PARTITION (y = 1, y = 2) VALUES (1, 'x')", "twice"),
        ("INSERT INTO t PARTITION (y = 'soon') VALUES (1, 'x')", "`y`"),
        ("INSERT OVERWRITE t VALUES (9, 2024, 'jan')", "partitionOverwriteMode"),
        ("TRUNCATE TABLE t PARTITION (y)", "needs a value"),
        ("CREATE TEMP VIEW w AS TABLE t; INSERT INTO w TABLE t", "is a view"),
        ("DROP VIEW t", "table"),
    ],
)
def test_a_bad_change_leaves_the_rows(pail, statement, cause):
    pail.sql(PARTITIONED)
    assert cause in pail.error(statement)
    assert values(pail) == [1, 2, 3]


@pytest.mark.parametrize(
    ("statement", "left"),
    [
        ("INSERT OVERWRITE t PARTITION (y = 2024, m = 'jan') VALUES (9)", [2, 3, 9]),
        ("SET {mode}=static; INSERT OVERWRITE t PARTITION (y = 2024, m) VALUES (9, 'jan')", [3, 9]),
        ("SET {mode}=static; INSERT OVERWRITE TABLE t VALUES (9, 2024, 'jan')", [9]),
        ("SET {mode}=DYNAMIC; INSERT OVERWRITE t VALUES (9, 2024, 'jan')", [2, 3, 9]),
        ("INSERT OVERWRITE t SELECT v * 10, y, m FROM t", [10, 20, 30]),
        ("TRUNCATE TABLE t PARTITION (m = 'jan')", [2]),
        ("SET {mode}=dynamic; TRUNCATE TABLE t", []),
    ],
)
def test_overwrite_and_truncate(pail, statement, left):
    pail.sql(PARTITIONED)
    assert values(pail, statement.format(mode="spark.sql.sources.partitionOverwriteMode")) == left


@pytest.mark.parametrize("format", ["parquet", "csv", "json"])
def test_results_are_saved_to_a_directory(pail, format):
    for value in ["old", "a,b"]:
        pail.sql(f"INSERT OVERWRITE DIRECTORY 'out' USING {format} SELECT 1 AS k, '{value}' AS s")
    assert len(list(pail.directory.glob(f"out/*.{format}"))) == 1
    assert pail.records(f"SELECT * FROM {format}.`out`") == [{"k": 1, "s": "a,b"}]


def test_alter_changes_only_the_layout_that_it_states(pail):
    pail.sql(TABLE)
    definition = pail.sql("SHOW CREATE TABLE bank.t")
    everything = "SELECT k, `a b`, s, p FROM bank.t ORDER BY k"
    rows = pail.rows(everything)

    pail.sql("ALTER TABLE bank.t CLUSTERED BY (k) INTO 7 BUCKETS")
    expected = definition.replace("SORTED BY (k)\nINTO 4", "INTO 7")
    assert pail.sql("SHOW CREATE TABLE bank.t") == expected
    pail.sql("ALTER TABLE bank.t PARTITIONED BY ()")
    assert pail.sql("SHOW CREATE TABLE bank.t") == expected.replace("PARTITIONED BY (p)\n", "")
    pail.sql("ALTER TABLE bank.t PARTITIONED BY (`a b`)")
    assert pail.rows("SHOW PARTITIONS bank.t") == [("a b=a",), ("a b=b",)]
    assert pail.rows(everything) == rows


def test_alter_never_changes_a_value_or_external_files(pail):
    pail.sql("CREATE TABLE t AS SELECT 1 AS v, '' AS p; CREATE TABLE e LOCATION 'e' AS TABLE t")
    assert "would become NULL" in pail.error("ALTER TABLE t PARTITIONED BY (p)")
    assert "`nope`" in pail.error("ALTER TABLE t PARTITIONED BY (nope)")
    assert "external" in pail.error("ALTER TABLE e CLUSTERED BY (v) INTO 2 BUCKETS")
    assert pail.rows("TABLE t") == [(1, "")]


def test_stored_views(pail):
    pail.sql("""
        CREATE TABLE bank.t AS SELECT 1 AS v; USE bank;
        CREATE VIEW default.w (renamed) AS SELECT v FROM t;
        CREATE VIEW IF NOT EXISTS default.w AS SELECT 'unused' AS a;
        INSERT INTO t VALUES (2)
    """)
    hide = "CREATE TEMP VIEW t AS SELECT 100 AS v;"
    assert pail.value(hide + "SELECT sum(renamed) FROM w") == 3
    pail.sql("CREATE VIEW outer_view AS SELECT * FROM w")
    assert "itself" in pail.error("CREATE OR REPLACE VIEW w AS SELECT * FROM outer_view")
    assert pail.value("CREATE OR REPLACE VIEW w AS SELECT 5 AS a; SELECT * FROM outer_view") == 5
    assert pail.rows("DROP VIEW w; DROP VIEW IF EXISTS w; SHOW VIEWS") == [
        ("default", "outer_view", False)
    ]


def test_temporary_views_hide_tables_and_end_with_the_session(pail):
    pail.sql("CREATE TABLE t AS SELECT 1 AS v")
    hide = "CREATE TEMP VIEW t AS SELECT v + 1 AS v FROM default.t"
    assert values(pail, hide) == [2]
    assert values(pail, f"{hide}; DROP TABLE t") == [1]
    assert pail.rows(f"{hide}; SHOW TABLES") == [("default", "t", False), ("", "t", True)]
    assert pail.rows(f"{hide}; DESCRIBE t") == [("v", "int", None)]
    assert "exists" in pail.error(f"{hide}; {hide}")
    assert "itself" in pail.error("CREATE TEMP VIEW t AS SELECT * FROM t")


def test_a_temporary_view_of_files(pail):
    (pail.directory / "a.txt").write_text("1,\\N\n")
    using = r"USING csv OPTIONS (path 'a.txt', header 'false', nullValue '\\N')"
    assert pail.records(f"CREATE TEMP VIEW v {using}; TABLE v") == [{"_c0": 1, "_c1": None}]
    typed = f"CREATE TEMP VIEW v (a STRING, b DATE) {using}; TABLE v"
    assert pail.records(typed) == [{"a": "1", "b": None}]
    piped = "CREATE TEMP VIEW v USING csv OPTIONS (path '-'); SELECT sum(a) AS s FROM v"
    assert pail.run("sql", "--format=csv", piped, input="a\n1\n2\n").stdout == "s\n3\n"


def test_settings(pail):
    key = "spark.sql.autoBroadcastJoinThreshold"
    assert pail.rows(f"SET {key} = -1; SET {key}") == [(key, "-1")]
    assert pail.rows(f"RESET {key}; SET {key}", "--conf", f"{key}=1m") == [(key, "10485760")]
    listed = dict(pail.rows("SET spark.sql.shuffle.partitions=8; SET", "--threads", 3))
    assert (listed["spark.sql.shuffle.partitions"], listed["pail.threads"]) == ("8", "3")
    assert pail.rows("SET spark.x=1; RESET; SET spark.x") == [("spark.x", "<undefined>")]

    epoch = "SELECT CAST(CAST(0 AS TIMESTAMP) AS STRING)"
    assert pail.value(f"SET TIME ZONE 'Asia/Kolkata'; {epoch}") == "1970-01-01 05:30:00"
    assert (
        pail.value(f"SET TIME ZONE '+01:00'; SET TIME ZONE LOCAL; {epoch}") == "1970-01-01 00:00:00"
    )


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ("pail.thread=2", "no setting `pail.thread`"),
        ("pail.batchRows=5000", "from 1 to 4096"),
        ("pail.memoryLimit=512", "at least 1.0 MB"),
        ("pail.trustLayout=perhaps", "perhaps"),
        ("spark.sql.ansi.enabled=false", "not supported"),
        ("spark.sql.legacy.sizeOfNull=true", "not supported"),
        ("spark.sql.session.timeZone=Mars/Olympus", "Mars/Olympus"),
        ("spark.sql.parquet.compression.codec=lzo", "lzo"),
        ("spark.sql.sources.partitionOverwriteMode=both", "static or dynamic"),
    ],
)
def test_bad_settings(pail, setting, cause):
    assert cause in pail.error(f"SET {setting}")


@pytest.mark.parametrize(
    "explain", ["EXPLAIN", "EXPLAIN EXTENDED", "EXPLAIN FORMATTED", "EXPLAIN ANALYZE"]
)
def test_explain_writes_nothing(pail, explain):
    pail.sql(PARTITIONED)
    plan = pail.sql(f"{explain} INSERT INTO t SELECT * FROM t WHERE y = 2024")
    assert plan.startswith("Write parquet default.t, PARTITIONED BY (y, m)")
    assert "PartitionFilters" in plan
    assert ("Logical Plan" in plan) == (explain == "EXPLAIN EXTENDED")
    assert ("files read: 2 of" in plan) == (explain == "EXPLAIN ANALYZE")
    assert "INTO 2 BUCKETS" in pail.sql(
        f"{explain} CREATE TABLE u CLUSTERED BY (v) INTO 2 BUCKETS AS TABLE t"
    )
    assert values(pail) == [1, 2, 3]
    assert len(pail.rows("SHOW TABLES")) == 1


@pytest.mark.parametrize(
    ("query", "item", "separator", "count"),
    [
        ("range(100000) WHERE id IN ({items})", "{}", ",", 100000),
        ("VALUES {items}", "({}, 'x')", ",", 100000),
        (
            "range({count}), (SELECT 1 FROM range(1, 2) WHERE {items})",
            "id + 1 > {}",
            " OR ",
            100000,
        ),
        ("range({count}), (SELECT 1 FROM range(1, 2) WHERE {items})", "-id < {}", " AND ", 100000),
        ("({items})", "SELECT {}", " UNION ALL ", 20000),
    ],
)
def test_long_lists(pail, query, item, separator, count):
    items = separator.join(map(item.format, range(count)))
    assert pail.value("SELECT count(*) FROM " + query.format(items=items, count=count)) == count


@pytest.mark.parametrize(
    ("opening", "closing", "depth"),
    [
        ("abs(", ")", 490),
        ("", " + 0", 490),
        ("CASE WHEN id = 1 THEN ", " END", 490),
        ("(SELECT * FROM (SELECT ", "))", 120),
    ],
)
def test_nesting_works_up_to_its_limit(pail, opening, closing, depth):
    def nested(count):
        leaf = "1" if "SELECT" in opening else "id"
        return f"SELECT {opening * count}{leaf}{closing * count} FROM range(1, 2)"

    assert pail.value(nested(depth)) == 1
    assert "levels deep" in pail.error(nested(100000))


def test_unique_join_keys_may_share_the_half_of_a_hash_that_a_table_keeps(pail):
    sides = [f"(SELECT id, xxhash64(id) AS k FROM range({n}))" for n in ("100000, 900000", 600000)]
    query = (
        "SELECT count(*), count(b.id), count_if(a.id = b.id) "
        f"FROM {sides[0]} a LEFT JOIN {sides[1]} b USING (k)"
    )
    assert "BroadcastHashJoin" in pail.sql(f"EXPLAIN {query}")
    assert pail.rows(query) == [(800000, 500000, 500000)]
