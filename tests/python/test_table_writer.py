"""What the table writer leaves on disk."""

import json
import re
from collections import Counter

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

NAME = re.compile(r"part-\d{5}-[0-9a-f-]{36}_(\d{5})\.c(\d{3})\.snappy\.parquet")
ROWS = "SELECT id, id * 7919 % 1000 AS k, concat('s', id % 37) AS s, id % 3 AS p FROM range({})"


def data_files(pail, table="t"):
    return sorted((pail.warehouse / table).rglob("*.parquet"))


def vector_lines(shared, name):
    return [json.loads(line) for line in (shared / "vectors" / name).read_text().splitlines()]


def literal(kind, value):
    return f"CAST(NULL AS {kind})" if value is None else value


def test_every_hash_is_sparks(pail, shared):
    lines = vector_lines(shared, "spark-hash.jsonl")
    calls = [f"hash({', '.join(map(literal, x['types'], x['values']))})" for x in lines]
    script = "".join(f"SELECT {call}, pmod({call}, 128);" for call in calls)
    assert pail.rows(script) == [(x["hash"], x["bucket_128"]) for x in lines]


def test_every_key_lands_in_sparks_bucket(pail, shared):
    lines, script = vector_lines(shared, "spark-hash.jsonl"), ""
    for number, line in enumerate(lines):
        names = [f"k{i}" for i in range(len(line["types"]))]
        values = ", ".join(map(literal, line["types"], line["values"]))
        script += (
            f"CREATE TABLE t{number} USING parquet CLUSTERED BY ({', '.join(names)}) "
            f"INTO 128 BUCKETS AS SELECT * FROM (SELECT {values}) v({', '.join(names)});"
        )
    pail.sql(script)
    for number, line in enumerate(lines):
        (file,) = data_files(pail, f"t{number}")
        assert int(NAME.fullmatch(file.name)[1]) == line["bucket_128"], line


def test_every_partition_directory_is_sparks(pail, shared):
    lines = vector_lines(shared, "partition-paths.jsonl")
    create = "CREATE TABLE t{} USING parquet PARTITIONED BY (p) AS SELECT 1 AS v, {} AS p;"
    pail.sql("".join(create.format(i, literal(x["type"], x["value"])) for i, x in enumerate(lines)))
    for number, line in enumerate(lines):
        (file,) = data_files(pail, f"t{number}")
        assert file.parent.name == line["dir"], line


@pytest.mark.parametrize("partition_by", ["", "p", "p, s"])
@pytest.mark.parametrize("bucket_by", ["", "k", "k, id"])
@pytest.mark.parametrize("sort_by", ["", "k", "k, id"])
def test_layouts_combine(pail, partition_by, bucket_by, sort_by):
    pail.sql(f"CREATE TABLE source USING parquet AS {ROWS.format(3000)}")
    options = ["--partition-by", partition_by] * bool(partition_by) + ["--sort-by", sort_by] * bool(
        sort_by
    )
    options += ["--bucket-by", bucket_by, "--buckets", 5] * bool(bucket_by)
    pail.write(pail.warehouse / "source", "--table", "t", *options)

    bucket = f"pmod(hash({bucket_by}), 5)" if bucket_by else "0"
    bucket_of = dict(pail.rows(f"SELECT id, {bucket} FROM source"))
    cells = Counter()
    for file in data_files(pail):
        rows = pq.ParquetFile(file).read().to_pylist()
        number = int(NAME.fullmatch(file.name)[1]) if bucket_by else 0
        cells[file.parent, number] += 1
        assert {bucket_of[row["id"]] for row in rows} == {number}
        # Rows that tie keep the order that they came in.
        order = [(row["k"] if sort_by else 0, row["id"]) for row in rows]
        assert order == sorted(order)
    assert set(cells.values()) == {1}
    everything = "SELECT id, k, s, p FROM {} ORDER BY id"
    assert pail.rows(everything.format("t")) == pail.rows(everything.format("source"))
    assert (pail.warehouse / "t" / "_SUCCESS").read_bytes() == b""


def test_files_do_not_depend_on_threads_or_spilling(pail, tmp_path):
    (tmp_path / "raw").mkdir()
    for number in range(200):
        ids = list(range(number * 3000, (number + 1) * 3000))
        rows = pa.table({"id": ids, "k": [i * 7919 % 5000 for i in ids]})
        pq.write_table(rows, tmp_path / "raw" / f"{number:03}.parquet")
    contents = []
    for number, option in enumerate(["--threads=1", "--threads=8", "--memory-limit=16MB"]):
        layout = ["--bucket-by", "k", "--buckets", 16, "--sort-by", "k"]
        pail.write("raw", "--table", f"t{number}", *layout, option)
        contents.append([pq.read_table(file) for file in data_files(pail, f"t{number}")])
    assert len(contents[0]) == 16
    assert contents[0] == contents[1] == contents[2]


@pytest.mark.parametrize("cap", [100, 250, 1000])
def test_a_row_cap_continues_the_sort_order(pail, cap):
    pail.sql(
        f"CREATE TABLE t USING parquet OPTIONS (maxRecordsPerFile {cap}) "
        f"CLUSTERED BY (k) SORTED BY (k) INTO 1 BUCKETS AS {ROWS.format(1000)}"
    )
    files = data_files(pail)
    assert [int(NAME.fullmatch(file.name)[2]) for file in files] == list(range(1000 // cap))
    assert [k for file in files for k in pq.read_table(file)["k"].to_pylist()] == list(range(1000))


def test_an_empty_write_leaves_a_schema_but_no_bucket_files(pail):
    pail.sql(f"CREATE TABLE t USING parquet AS {ROWS.format(0)}")
    pail.sql(f"CREATE TABLE b USING parquet CLUSTERED BY (k) INTO 4 BUCKETS AS {ROWS.format(0)}")
    (file,) = data_files(pail)
    assert pq.read_table(file).column_names == ["id", "k", "s", "p"]
    assert data_files(pail, "b") == []
    assert pail.value("SELECT count(*) FROM b JOIN t USING (k)") == 0


def test_values_that_share_a_directory_all_survive(pail):
    pail.sql(
        "CREATE TABLE t USING parquet PARTITIONED BY (p) AS SELECT * FROM "
        "VALUES (1, NULL), (2, ''), (3, '__HIVE_DEFAULT_PARTITION__') v(id, p)"
    )
    assert len(data_files(pail)) == 1
    assert pail.rows("SELECT * FROM t ORDER BY id") == [(1, None), (2, None), (3, None)]


def test_too_many_partitions_are_refused_and_leave_nothing(pail):
    create = "CREATE TABLE t USING parquet PARTITIONED BY (id) AS " + ROWS
    message = pail.error(create.format(1_000_000_000))
    assert "more than 20000 directories" in message
    assert "--bucket-by" in message
    assert not (pail.warehouse / "t").exists()


def test_only_new_partitions_count_against_the_limit(pail):
    limit = ["--conf", "pail.maxPartitions=10"]
    pail.sql(
        "CREATE TABLE t USING parquet PARTITIONED BY (id) AS SELECT 1 v, id FROM range(10)", *limit
    )
    pail.sql("INSERT INTO t SELECT 1, id FROM range(20)", *limit)
    assert "pail.maxPartitions" in pail.error("INSERT INTO t SELECT 1, id FROM range(31)", *limit)
    assert pail.value("SELECT count(*) FROM t") == 30


@pytest.mark.parametrize(
    ("key", "buckets", "rows", "note"),
    [
        ("id % 50", 128, 100_000, "of 128 buckets are empty"),
        ("if(id % 5 = 0, 0, id)", 16, 100_000, "the buckets are skewed"),
        ("id", 64, 10_000, "the bucket files are tiny"),
        ("id", 8, 100_000, None),
    ],
)
def test_a_poor_layout_gets_one_line(pail, key, buckets, rows, note):
    notes = pail.run(
        "sql",
        f"CREATE TABLE t USING parquet CLUSTERED BY (k) INTO {buckets} BUCKETS "
        f"AS SELECT {key} AS k FROM range({rows})",
    ).stderr.splitlines()
    assert len(notes) == 1 + bool(note)
    assert note is None or note in notes[0]


@pytest.mark.parametrize("count", [1, 4, 8, 24, 128, 7])
@pytest.mark.parametrize("sort_by", ["k", "s, id"])
def test_a_bucketed_source_is_split_or_merged_rightly(pail, count, sort_by):
    layout = f"CLUSTERED BY (k) SORTED BY ({sort_by}) INTO {count} BUCKETS"
    pail.sql(
        "CREATE TABLE source USING parquet CLUSTERED BY (k) SORTED BY (k) INTO 8 BUCKETS "
        f"AS {ROWS.format(9000)}; INSERT INTO source {ROWS.format(500)};"
        f"CREATE TABLE t USING parquet {layout} AS SELECT * FROM source;"
        f"CREATE TABLE fresh USING parquet {layout} AS {ROWS.format(9000)} "
        f"UNION ALL {ROWS.format(500)}"
    )
    for ours, fresh in zip(data_files(pail), data_files(pail, "fresh"), strict=True):
        assert NAME.fullmatch(ours.name)[1] == NAME.fullmatch(fresh.name)[1]
        keys = sort_by.split(", ")
        assert pq.read_table(ours, columns=keys) == pq.read_table(fresh, columns=keys)
        assert pq.read_table(ours).sort_by("id") == pq.read_table(fresh).sort_by("id")


@pytest.mark.parametrize("common", ["NULL", "'k5'", "'z'"])
@pytest.mark.parametrize("limit", ["64MB", "2GB"])
def test_a_key_that_most_rows_have_keeps_its_place_and_their_order(pail, common, limit):
    rows = (
        f"SELECT id, if(id % 7 > 1, {common}, concat('k', id * 31 % 1000)) AS k, "
        "if(id % 11 = 0, id % 3, 1) AS n, rpad(id, 200, '.') AS s FROM range(200000)"
    )
    layout = "CLUSTERED BY (k) SORTED BY (k, n) INTO 1 BUCKETS"
    pail.sql(f"CREATE TABLE t USING parquet {layout} AS {rows}", "--memory-limit", limit)
    (file,) = data_files(pail)
    written = pq.read_table(file, columns=["k", "n", "id"]).to_pydict()
    order = [(k or "", n, number) for k, n, number in zip(*written.values(), strict=True)]
    assert order == sorted(order)
    digest = "SELECT count(*), sum(hash(id, k, n, s)) FROM "
    assert pail.rows(digest + "t") == pail.rows(f"{digest} ({rows})")
