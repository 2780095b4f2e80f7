"""Work that outgrows the memory limit spills, stays near the limit, and gives the same rows."""

import json
import re
import resource
import subprocess
import sys

import pyarrow.parquet as pq
import pytest

LIMIT_MB = 64
LIMIT = ["--memory-limit", f"{LIMIT_MB}MB"]
ROWS = 3_000_000
# A child's peak starts at its parent's, so the command is started from a small process.
MEASURE = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True); "
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def run_within_limit(pail, script, descriptors=64):
    """What the script prints, as CSV."""
    return command_within_limit(pail, ["sql", script, "--format", "csv"], LIMIT_MB, descriptors)


def command_within_limit(pail, arguments, limit_mb, descriptors=64):
    command = [pail.binary, *arguments, "--memory-limit", f"{limit_mb}MB"]
    done = subprocess.run(
        [sys.executable, "-c", MEASURE, *command],
        env=pail.env,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (descriptors, descriptors)),
    )
    assert done.returncode == 0, done.stderr
    *lines, peak_kb = done.stdout.splitlines(keepends=True)
    assert int(peak_kb) / 1024 <= 1.25 * limit_mb
    return "".join(lines)


@pytest.fixture(scope="module")
def big(make_pail):
    pail = make_pail()
    pail.sql(
        "CREATE TABLE t USING parquet AS SELECT id, if(id % 5 = 0, 0, xxhash64(id)) AS k, "
        f"concat('holder ', xxhash64(id, 1)) AS s, id % 48 AS p FROM range({ROWS})"
    )
    return pail


@pytest.mark.parametrize(
    "query",
    [
        "SELECT id, s FROM t ORDER BY s LIMIT 3 OFFSET 2000000",
        "SELECT count(*), max(n), max(s) FROM (SELECT s, count(*) AS n FROM t GROUP BY s)",
        "SELECT count(*), max(a.s), min(b.s) FROM t a JOIN t b ON a.id = b.id + 1",
        "SELECT count(*), max(a.s) FROM t a FULL JOIN (SELECT DISTINCT k FROM t) b ON a.k = b.k",
        "SELECT sum(r * id % 7) FROM (SELECT id, rank() OVER (PARTITION BY p ORDER BY s) r FROM t)",
        "SELECT count(DISTINCT s), count(DISTINCT k) FROM t",
    ],
)
def test_queries_spill(big, query):
    assert run_within_limit(big, query) == big.sql(query, "--format", "csv")
    assert "spilled: " in big.sql(f"EXPLAIN ANALYZE {query}", *LIMIT)


@pytest.mark.parametrize(
    "layout",
    [
        "",
        "PARTITIONED BY (p)",
        "CLUSTERED BY (k) SORTED BY (s) INTO 1 BUCKETS",
        "CLUSTERED BY (k) SORTED BY (k) INTO 8 BUCKETS",
        "PARTITIONED BY (p) CLUSTERED BY (k) SORTED BY (k) INTO 32 BUCKETS",
    ],
)
def test_writes_spill(big, layout):
    run_within_limit(big, f"CREATE OR REPLACE TABLE w USING parquet {layout} AS SELECT * FROM t")
    digest = "SELECT count(*), sum(hash(id, k, s, p)) FROM "
    assert big.rows(digest + "w") == big.rows(digest + "t")


def test_long_values_stay_within_the_limit(pail):
    run_within_limit(
        pail,
        "CREATE TABLE t USING parquet CLUSTERED BY (id) SORTED BY (s) INTO 4 BUCKETS "
        "AS SELECT id, repeat(hex(xxhash64(id)), 3000) AS s FROM range(3000)",
    )
    join = "SELECT count_if(a.s = b.s) AS n FROM t a JOIN t b USING (id)"
    distinct = "SELECT count(DISTINCT s) AS n FROM t"
    assert run_within_limit(pail, f"{join}; {distinct}").split() == ["n", "3000"] * 2


@pytest.mark.parametrize("sort", ["SORTED BY (id)", ""], ids=["merged", "hashed"])
def test_a_bucket_may_be_larger_than_memory(big, sort):
    big.sql(
        f"CREATE OR REPLACE TABLE w USING parquet CLUSTERED BY (id) {sort} INTO 2 BUCKETS "
        "AS SELECT * FROM t"
    )
    join = "SELECT count_if(a.s = b.s) AS n FROM w a JOIN w b USING (id)"
    groups = "SELECT count(m) AS n FROM (SELECT max(s) AS m FROM w GROUP BY id)"
    assert run_within_limit(big, f"{join}; {groups}").split() == ["n", str(ROWS)] * 2


@pytest.mark.parametrize(("partitions", "buckets"), [(30, 1), (3000, 1), (62, 32)])
def test_many_outputs_need_few_descriptors(pail, partitions, buckets):
    run_within_limit(
        pail,
        f"CREATE TABLE t USING parquet PARTITIONED BY (p) CLUSTERED BY (id) SORTED BY (id) "
        f"INTO {buckets} BUCKETS AS SELECT id, id * 7919 % {partitions} AS p FROM range(30000)",
    )
    assert len(list(pail.warehouse.rglob("*.parquet"))) <= partitions * buckets
    join = "SELECT count(*) AS n FROM t a JOIN t b USING (id)"
    assert run_within_limit(pail, join).split() == ["n", "30000"]


def test_totals_of_large_partitions_need_not_hold_them(big):
    shares = "SELECT max(s) OVER () AS m, sum(id) OVER (PARTITION BY p % 2) AS n FROM t"
    printed = run_within_limit(big, f"SELECT min(m) AS m, sum(n) AS n FROM ({shares})")
    total = ROWS * (ROWS - 1) // 2 * (ROWS // 2)
    assert printed.splitlines() == ["m,n", f"{big.value('SELECT max(s) FROM t')},{total}"]


def test_what_cannot_spill_is_refused_by_name(big):
    window = "SELECT max(n) FROM (SELECT max(s) OVER (ORDER BY id) AS n FROM t)"
    assert "each partition of a window must fit" in big.error(window, *LIMIT)
    assert "one group keeps" in big.error("SELECT size(collect_list(s)) FROM t", *LIMIT)
    not_in = "SELECT count(*) FROM t WHERE s NOT IN (SELECT concat(s, 'x') FROM t)"
    assert "NOT EXISTS" in big.error(not_in, *LIMIT)


@pytest.mark.parametrize("kind", ["INNER", "LEFT", "RIGHT", "FULL", "LEFT SEMI", "LEFT ANTI"])
@pytest.mark.parametrize("extra", ["", "AND (a.v + b.v) % 100000 < a.v % 3"])
def test_one_key_may_fill_the_smaller_side_of_a_join(pail, kind, extra):
    layout = "USING parquet CLUSTERED BY (k) SORTED BY (k) INTO 2 BUCKETS"
    pail.sql(
        f"CREATE TABLE a {layout} AS SELECT id DIV 3 AS k, id AS v FROM range(300000);"
        f"CREATE TABLE b {layout} AS SELECT if(id % 9 = 0, id, id % 2 * 7) AS k, id AS v "
        "FROM range(200000)"
    )
    sums = "sum(a.v)" if " " in kind else "sum(a.v), sum(b.v)"
    query = f"SELECT count(*), {sums} FROM a {kind} JOIN b ON a.k = b.k {extra}"
    assert pail.rows(query, "--memory-limit", "1MB") == pail.rows(query)


@pytest.mark.parametrize("partition", ["", "PARTITION BY if(id % 3 = 0, id % 1000, id % 2)"])
def test_ranks_need_no_whole_partition(pail, partition):
    calls = [f"{name}() OVER ({partition} ORDER BY id DIV 7000)" for name in ("rank", "dense_rank")]
    query = (
        f"SELECT sum(hash(id, r, d)), sum(n), max(n) FROM (SELECT id, {calls[0]} r, {calls[1]} d, "
        f"row_number() OVER ({partition} ORDER BY id DIV 7000) n FROM range(900000))"
    )
    assert pail.rows(query, "--memory-limit", "2MB") == pail.rows(query)


@pytest.mark.parametrize(
    "layout, statement",
    [
        ("USING delta", "OPTIMIZE w ZORDER BY (k, s)"),
        ("USING delta CLUSTER BY (k, s)", "INSERT OVERWRITE w SELECT * FROM t"),
        ("CLUSTERED BY (id) SORTED BY (id) INTO 2 BUCKETS", "ALTER TABLE w INTO 4 BUCKETS"),
    ],
)
def test_changes_of_layout_stay_within_the_limit(big, layout, statement, tmp_path):
    big.sql(f"DROP TABLE IF EXISTS w; CREATE TABLE w {layout} AS SELECT * FROM t")
    run_within_limit(big, f"SET pail.spillDirectory={tmp_path}; {statement}")
    digest = "SELECT count(*), sum(hash(id, k, s, p)) FROM "
    assert big.rows(digest + "w") == big.rows(digest + "t")
    assert not list(tmp_path.iterdir())
    big.sql("DROP TABLE w")


def test_a_scan_of_a_thousand_columns_runs_fewer_threads(pail):
    columns = ", ".join(f"xxhash64(id, {number}) AS c{number}" for number in range(1000))
    pail.sql(
        "SET spark.sql.files.maxRecordsPerFile = 6000; "
        f"CREATE TABLE wide USING parquet AS SELECT {columns} FROM range(24000)"
    )
    printed = command_within_limit(
        pail, ["advise", "wide", "--threads", "4", "--format", "json"], 128
    )
    assert len(json.loads(printed)["columns"]) == 1000
    query = "SELECT count(hash(*)) AS n FROM wide"
    printed = command_within_limit(pail, ["sql", query, "--threads", "4", "--format", "json"], 128)
    assert json.loads(printed) == {"n": 24000}


def test_only_the_excess_is_spilled_and_rows_keep_their_order(pail):
    rows, row_bytes = 800_000, 1000
    script = (
        "SET pail.threads = 1; CREATE TABLE t USING parquet CLUSTERED BY (id) INTO 16 BUCKETS "
        f"AS SELECT id, rpad(id, {row_bytes}, 'x') AS s FROM range({rows})"
    )
    done = pail.run("sql", script, "--memory-limit", "1536MB")
    spilled_mb = float(re.search(r"spilled ([\d.]+) MB", done.stderr)[1])
    assert 0 < spilled_mb < rows * row_bytes / 2**20 / 2
    files = [pq.read_table(path, columns=["id"]) for path in pail.warehouse.rglob("*.parquet")]
    ids = [file["id"].to_pylist() for file in files]
    assert all(part == sorted(part) for part in ids)
    assert sum(map(len, ids)) == rows


def test_a_sort_holds_its_rows_once(pail):
    query = "SELECT id FROM (SELECT id, rpad(xxhash64(id), 50, 'x') AS s FROM range(6000000)) "
    plan = pail.sql(
        f"EXPLAIN ANALYZE {query} ORDER BY s", "--memory-limit", "1200MB", "--threads", "2"
    )
    assert "rangepartitioning" in plan
    assert "spilled" not in plan
