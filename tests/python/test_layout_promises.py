"""What a layout promises to someone who follows the manual: advice that works, files left alone."""

import os
import re
import subprocess

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

NO_BROADCAST = ["--conf", "spark.sql.autoBroadcastJoinThreshold=-1"]
JOIN = "SELECT count(*), sum(l.v + r.v) FROM l JOIN {} r USING (k)"


@pytest.mark.parametrize(
    ("layout", "key", "reason"),
    [
        ("", "id", "is not bucketed"),
        ("CLUSTERED BY (k) INTO 6 BUCKETS", "id", "neither count divides"),
        ("CLUSTERED BY (k, v) INTO 4 BUCKETS", "id", "bucketed by (k, v)"),
        ("CLUSTERED BY (k) INTO 4 BUCKETS", "int(id)", "hashes differently"),
    ],
)
def test_the_statement_that_an_exchange_suggests_removes_it(pail, layout, key, reason):
    pail.sql(
        "CREATE TABLE l CLUSTERED BY (k) INTO 4 BUCKETS AS SELECT id k, id v FROM range(1000);"
        f"CREATE TABLE r {layout} AS SELECT {key} k, id v FROM range(100)"
    )
    plan = pail.sql("EXPLAIN " + JOIN.format("r"), *NO_BROADCAST)
    assert reason in plan
    (remedy,) = re.findall(r"to remove it: (.*)", plan)
    pail.sql(remedy)
    query = JOIN.format(remedy.split()[2])
    assert "Exchange" not in pail.sql("EXPLAIN " + query, *NO_BROADCAST)
    assert pail.rows(query, *NO_BROADCAST) == [(100, 9900)]


def test_a_tutorials_script_runs_as_it_is_typed(pail):
    for table, order in [("one", "SORTED BY (name)"), ("two", "")]:
        pail.sql(f"""
            DROP TABLE IF EXISTS {table};
            CREATE TABLE `default`.`{table}` (`id` BIGINT, `name` STRING)
            USING parquet CLUSTERED BY (name) {order} INTO 10 BUCKETS;
            INSERT OVERWRITE TABLE {table}
            SELECT id, concat("user-",cast(rand()*20 as int)) as name FROM range(1, 100);
        """)
    query = "SELECT a.id, b.id as id2 FROM one a JOIN two b ON a.name = b.name"
    assert "Exchange" not in pail.sql(f"set {NO_BROADCAST[1]}; EXPLAIN {query}")
    one, two = pail.rows("SELECT * FROM one"), pail.rows("SELECT * FROM two")
    assert len(one) == len(two) == 99
    pairs = [(a, b) for a, name in one for b, other in two if name == other]
    assert sorted(pail.rows(query)) == sorted(pairs)


def test_files_bucketed_by_hive_are_not_taken_for_sparks(pail, tmp_path):
    (tmp_path / "hive").mkdir()
    for bucket in range(4):
        rows = pa.table({"k": pa.array(range(bucket, 40, 4), pa.int32())})
        pq.write_table(rows, tmp_path / "hive" / f"{bucket:06}_0")
    pail.sql(
        "CREATE TABLE h (k INT) USING parquet CLUSTERED BY (k) INTO 4 BUCKETS LOCATION 'hive';"
        "CREATE TABLE s CLUSTERED BY (k) INTO 4 BUCKETS AS SELECT int(id) k FROM range(40)"
    )
    lookups = ";".join(f"SELECT k FROM h WHERE k = {k}" for k in range(40))
    assert pail.rows(lookups) == [(k,) for k in range(40)]
    done = pail.run("sql", "SELECT count(*) FROM h JOIN s USING (k)", "--format", "csv")
    assert done.stdout.split()[-1] == "40"
    assert "does without that layout" in done.stderr


def test_a_query_of_one_partition_opens_no_other(pail):
    pail.sql("CREATE TABLE t PARTITIONED BY (p) AS SELECT id, id % 20 p FROM range(100)")
    for file in (pail.warehouse / "t").glob("p=*/*.parquet"):
        if file.parent.name != "p=7":
            file.write_bytes(b"damaged")
    assert pail.value("SELECT sum(id) FROM t WHERE p = 7") == 7 + 27 + 47 + 67 + 87
    assert "p=8" in pail.error("SELECT sum(id) FROM t WHERE p = 8")


def test_an_overwritten_partition_keeps_no_stale_file(pail):
    pail.sql("CREATE TABLE t (id BIGINT) PARTITIONED BY (p INT)")
    pail.sql("INSERT INTO t PARTITION (p = 1) SELECT * FROM range(100);" * 4)
    directory = pail.warehouse / "t/p=1"
    assert len(list(directory.iterdir())) == 4
    pail.sql("INSERT OVERWRITE t PARTITION (p = 1) SELECT * FROM range(10)")
    assert pail.value("SELECT count(*) FROM t") == 10
    assert [pq.read_metadata(file).num_rows for file in directory.iterdir()] == [10]


@pytest.mark.parametrize("change", ["INSERT OVERWRITE t VALUES (-1)", "DROP TABLE t"])
def test_a_running_query_keeps_the_rows_that_it_began_with(pail, change):
    count = 400_000
    pail.sql(f"CREATE TABLE t CLUSTERED BY (id) INTO 32 BUCKETS AS SELECT * FROM range({count})")
    arguments = ["sql", "SELECT id FROM t", "--format", "csv", "--threads", 1]
    with pail.start(*arguments, stdout=subprocess.PIPE) as query:
        # The full pipe holds the query back, with most of its files not yet opened.
        assert query.stdout.readline() == b"id\n"
        pail.sql(change)
        assert query.poll() is None
        assert sorted(map(int, query.stdout)) == list(range(count))
    assert query.returncode == 0


def test_a_large_offset_opens_no_file_before_it(pail):
    pail.sql(
        "SET spark.sql.files.maxRecordsPerFile=60000;"
        "CREATE TABLE t USING parquet AS SELECT id FROM range(240000)"
    )
    ids = pail.rows("SELECT id FROM t")
    for offset in 119999, 120000, 180001, 239999, 240000, 999999:
        assert pail.rows(f"SELECT id FROM t LIMIT 2 OFFSET {offset}") == ids[offset : offset + 2]
    assert "files read: 1 of" in pail.sql("EXPLAIN ANALYZE SELECT id FROM t OFFSET 180001")


def test_extremes_pass_over_files_that_cannot_improve_on_them(pail):
    pail.sql(
        "SET spark.sql.files.maxRecordsPerFile=1000;"
        "CREATE TABLE t USING parquet AS SELECT id, concat('s', id % 7) s FROM range(200000)"
    )
    query = "SELECT min(s), max(s), min(id) FROM t WHERE id > 0"
    assert pail.rows(query) == [("s0", "s6", 1)]
    plan = pail.sql("EXPLAIN ANALYZE " + query, "--threads", "1")
    assert int(re.search(r"files read: (\d+) of 200", plan)[1]) < 100


@pytest.mark.parametrize("key", ["n", "s", "x", "part"])
@pytest.mark.parametrize("order", ["ASC", "DESC", "ASC NULLS LAST", "DESC NULLS FIRST"])
def test_a_top_reads_its_best_files_first_wherever_they_lie(pail, tmp_path, key, order):
    """The files' values overlap, and do not follow the order of their names. One has NULLs."""
    for file in range(120):
        level = 2 * abs(file - 60) + (file < 60)
        numbers = [None if file == 90 and i < 2 else level * 100 + i for i in range(150)]
        columns = {
            "id": range(file * 150, (file + 1) * 150),
            "n": numbers,
            "s": [None if n is None else f"{n:06}" for n in numbers],
            "x": pa.array(numbers).cast("float64"),
        }
        part = "__HIVE_DEFAULT_PARTITION__" if file == 90 else level
        (tmp_path / "t" / f"part={part}").mkdir(parents=True)
        pq.write_table(pa.table(columns), tmp_path / "t" / f"part={part}" / "rows.parquet")
    query = f"SELECT {key}, id FROM parquet.`t` ORDER BY {key} {order}, id"
    assert pail.rows(query + " LIMIT 70 OFFSET 1") == pail.rows(query)[1:71]
    plan = pail.sql(f"EXPLAIN ANALYZE {query} LIMIT 70", "--threads", "1")
    read = int(re.search(r"files read: (\d+) of 120", plan)[1])
    may_hide_nan = key == "x" and "DESC" in order
    assert read == 120 if may_hide_nan else read <= 5


@pytest.mark.parametrize(
    "query",
    [
        "SELECT min(s), max(s), max(n) FROM parquet.`t.parquet` WHERE n % 2 = 1",
        "SELECT s FROM parquet.`t.parquet` WHERE n % 2 = 1 ORDER BY s LIMIT 1",
    ],
)
def test_a_bound_starts_at_the_best_row_groups_of_one_large_file(pail, tmp_path, query):
    """The outermost values are in the middle, so reading from either end would rule out little."""
    with pq.ParquetWriter(
        tmp_path / "t.parquet",
        pa.schema({"n": "int64", "s": "string", "filler": "binary"}),
        compression="none",
    ) as writer:
        for group in range(130):
            reach = 100 - abs(group - 70)
            numbers = [501 - 2 * reach, 501 + 2 * reach]
            filler = [os.urandom(2**19) for _ in numbers]
            writer.write_table(
                pa.table({"n": numbers, "s": [str(n) for n in numbers], "filler": filler})
            )
    assert pail.rows(query) == [("301", "701", 701) if "max" in query else ("301",)]
    plan = pail.sql("EXPLAIN ANALYZE " + query, "--threads", "1")
    assert re.search(r"Scan .*rows: (\d+)", plan)[1] == "2"


def test_a_window_over_all_rows_sorts_on_every_thread(pail):
    ranks = "SELECT id, rank() OVER (ORDER BY id DIV 3 DESC) AS r FROM range(300000)"
    assert "Exchange rangepartitioning" in pail.sql("EXPLAIN " + ranks)
    assert pail.value(f"SELECT count_if(r = 299998 - id DIV 3 * 3) FROM ({ranks})") == 300000
