"""Reading Delta tables that other engines wrote."""

import csv
import json
import os
import re
import shutil
from datetime import UTC, datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from delta_logs import Log, features, field, struct_of
from deltalake import DeltaTable, QueryBuilder, write_deltalake

VECTORS = features(["deletionVectors"])


def files_read(pail, query):
    found = re.search(r"files read: (\d+) of (\d+)", pail.sql(f"EXPLAIN ANALYZE {query}"))
    return tuple(map(int, found.groups()))


def as_text(table):
    return sorted(map(repr, table.to_pylist()))


def test_every_table_of_the_corpus_reads_right(pail, shared):
    corpus = shared / "corpus/delta"
    with (corpus / "manifest.tsv").open() as lines:
        manifest = list(csv.DictReader(lines, delimiter="\t"))
    assert len(manifest) > 10
    copies = {}
    for entry in manifest:
        name = entry["table"]
        table = f"delta.`{corpus / name}`"
        if "LOG ONLY" in entry["features"]:
            (detail,) = pail.records(f"DESCRIBE DETAIL {table}")
            assert detail["numFiles"] == int(entry["live_files"])
            assert detail["clusteringColumns"] == ["department"]
            assert "is gone" in pail.error(f"SELECT count(*) FROM {table}")
            continue
        count = pail.value(
            f"CREATE TABLE t{len(copies)} AS TABLE {table}; SELECT count(*) FROM {table}"
        )
        copy = copies[name] = pq.read_table(pail.warehouse / f"t{len(copies)}")
        assert count == len(copy) == int(entry["rows_from_log"]), name
        if "columnmapping-mode-id" not in name:
            query = (
                QueryBuilder().register("t", DeltaTable(corpus / name)).execute("SELECT * FROM t")
            )
            theirs = pa.table(query.read_all())
            assert copy.column_names == theirs.column_names, name
            assert as_text(copy) == as_text(theirs.cast(copy.schema)), name
    by_id, by_name = (copies[f"table-with-columnmapping-mode-{mode}"] for mode in ("id", "name"))
    assert as_text(by_id) == as_text(by_name)


def test_checkpoints_stand_in_for_their_commits(pail, shared, tmp_path):
    for name in [
        "multi-part-checkpoint",
        "v2-checkpoint-json",
        "v2-parquet-sidecars-struct-stats-only",
    ]:
        copy = shutil.copytree(shared / "corpus/delta" / name, tmp_path / name)
        whole = pail.rows(f"SELECT * FROM delta.`{copy}` ORDER BY 1")
        for commit in copy.glob("_delta_log/" + "[0-9]" * 20 + ".json"):
            commit.unlink()
        assert pail.rows(f"SELECT * FROM delta.`{copy}` ORDER BY 1") == whole


def test_statistics_kept_as_a_struct_skip_files(pail, shared, tmp_path):
    table = shutil.copytree(shared / "corpus/delta/delta-1.2.1-only-struct-stats", tmp_path / "t")
    for path in table.glob("*.parquet"):
        if pq.read_table(path, columns=["integer"])["integer"].to_pylist() != [3]:
            path.unlink()
    assert pail.rows(f"SELECT integer FROM delta.`{table}` WHERE integer = 3") == [(3,)]


def test_an_unfinished_or_damaged_checkpoint_is_passed_over(pail, tmp_path):
    log = Log(tmp_path / "t", field("a", "long"))
    log.commit(log.file({"a": [1]}))
    directory = log.path / "_delta_log"
    (directory / f"{1:020}.checkpoint.{1:010}.{2:010}.parquet").write_text("half")
    assert pail.rows(f"TABLE {log}") == [(1,)]
    (directory / f"{1:020}.checkpoint.parquet").write_text("not Parquet at all")
    done = pail.run("sql", f"TABLE {log}", "--format", "csv")
    assert done.stdout == "a\n1\n" and "damaged checkpoint" in done.stderr


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"add":{"path":"x","si', "2.json, line 1"),
        (
            '{"txn":{"appId":"a","version":1}}\n{"add":{"path":"x"}}',
            "line 2: an action `add` has no `size`",
        ),
        ("", "empty"),
        (None, "lost commit"),
    ],
)
def test_a_damaged_log_is_an_error(pail, tmp_path, text, cause):
    log = Log(tmp_path / "t", field("a", "long"))
    log.commit(log.file({"a": [1]}))
    damaged = log.commit({"commitInfo": 5}, {"somethingNew": {"a": [1]}})
    log.commit(log.file({"a": [2]}))
    assert pail.value(f"SELECT sum(a) FROM {log}") == 3
    damaged.unlink()
    if text is not None:
        damaged.write_text(text)
    assert cause in pail.error(f"TABLE {log}")


def test_unknown_features_are_refused_by_name(pail, tmp_path):
    column = field("a", "long")
    unreadable = Log(tmp_path / "r", column, protocol=features(["timeWarp"]))
    assert "reader feature timeWarp" in pail.error(f"TABLE {unreadable}")
    future = Log(tmp_path / "f", column, protocol={"minReaderVersion": 4, "minWriterVersion": 7})
    assert "reader version 4" in pail.error(f"TABLE {future}")
    variant = Log(tmp_path / "v", field("a", "variant"), protocol=features(["variantType"]))
    assert "variant" in pail.error(f"TABLE {variant}")

    log = Log(tmp_path / "w", column, protocol=features(writer=["icebergCompatV2"]))
    log.commit(log.file({"a": [1]}), log.file({"a": [2]}))
    before = sorted(log.path.rglob("*"))
    assert pail.value(f"SELECT sum(a) FROM {log}") == 3
    for statement in [
        "INSERT INTO {} VALUES (1)",
        "OPTIMIZE {}",
        "VACUUM {}",
        "ALTER TABLE {} CLUSTER BY (a)",
    ]:
        assert "writer feature icebergCompatV2" in pail.error(statement.format(log))
    assert sorted(log.path.rglob("*")) == before


@pytest.mark.parametrize(
    ("storage", "stats"), [("i", None), ("u", None), ("p", None), ("u", '{"nullCount":{}}')]
)
def test_deleted_rows_stay_out(pail, tmp_path, storage, stats):
    count = 280_000
    deleted = {3, 4, 70, *range(65_536, 131_072, 3), *range(135_000, 190_000), 200_000, count - 1}
    log = Log(tmp_path / "a b", field("a", "long"), field("b", "long"), protocol=VECTORS)
    columns = {"a": range(count), "b": [row % 7 for row in range(count)]}
    log.commit(log.file(columns, stats, deletionVector=log.deletion_vector(deleted, storage)))
    left = set(range(count)) - deleted
    assert pail.rows(
        f"SELECT count(*) FROM {log}; SELECT count(a), sum(a) FROM {log};"
        f"SELECT sum(a) FROM {log} WHERE b = 2; SELECT b FROM {log} WHERE a IN (200000, 200001)"
    ) == [
        (len(left),),
        (len(left), sum(left)),
        (sum(a for a in left if a % 7 == 2),),
        (200_001 % 7,),
    ]


def test_the_inline_vector_of_the_protocol(pail, tmp_path):
    log = Log(tmp_path / "t", field("a", "long"), protocol=VECTORS)
    data = "wi5b=000010000siXQKl0rr91000f55c8Xg0@@D72lkbi5=-{L"
    vector = {"storageType": "i", "pathOrInlineDv": data, "sizeInBytes": 40, "cardinality": 6}
    log.commit(log.file({"a": range(30)}, deletionVector=vector))
    assert set(range(30)) - {a for (a,) in pail.rows(f"TABLE {log}")} == {3, 4, 7, 11, 18, 29}


def test_a_damaged_deletion_vector_is_an_error(pail, tmp_path):
    log = Log(tmp_path / "t", field("a", "long"), protocol=VECTORS)
    log.commit(log.file({"a": range(9)}, deletionVector=log.deletion_vector({1, 5})))
    (path,) = log.path.glob("ab/*.bin")
    data = path.read_bytes()
    path.write_bytes(data[:-6] + b"\6" + data[-5:])
    assert "checksum" in pail.error(f"TABLE {log}")
    path.unlink()
    assert path.name in pail.error(f"TABLE {log}")


def test_by_id_the_names_in_files_do_not_count(pail, tmp_path):
    def mapped(name, type, number):
        metadata = {
            "delta.columnMapping.id": number,
            "delta.columnMapping.physicalName": f"c{number}",
        }
        return field(name, type, metadata)

    def stored(name, type, number):
        return pa.field(name, type, metadata={"PARQUET:field_id": str(number)})

    log = Log(
        tmp_path / "t",
        mapped("a", "long", 1),
        mapped("s", struct_of(mapped("b", "long", 3), mapped("added", "long", 4)), 2),
        protocol={"minReaderVersion": 2, "minWriterVersion": 5},
        properties={"delta.columnMapping.mode": "id"},
    )
    schema = pa.schema(
        [stored("c1", pa.struct([stored("c4", pa.int64(), 3)]), 2), stored("c2", pa.int64(), 1)]
    )
    log.commit(log.file(pa.table({"c1": [{"c4": 7}], "c2": [5]}, schema)))
    assert pail.rows(f"SELECT a, s FROM {log} WHERE a = 5") == [(5, {"b": 7, "added": None})]
    log.commit(log.file({"c1": [1]}))
    assert "field id" in pail.error(f"TABLE {log}")


def test_widened_columns_read_old_files(pail, tmp_path):
    def widened(name, old, new):
        return field(name, new, {"delta.typeChanges": [{"fromType": old, "toType": new}]})

    columns = widened("a", "integer", "decimal(12,2)"), widened("f", "float", "double")
    log = Log(tmp_path / "t", *columns, protocol=features(["typeWidening"]))
    bounds = {"a": 7, "f": 1.1}
    stats = json.dumps({"numRecords": 1, "minValues": bounds, "maxValues": bounds})
    log.commit(
        log.file({"a": pa.array([7], pa.int32()), "f": pa.array([1.1], pa.float32())}, stats)
    )
    assert pail.rows(f"SELECT a FROM {log} WHERE a = 7 AND f = double(float(1.1))") == [
        (Decimal("7.00"),)
    ]


def test_an_unknown_generation_stops_only_writes(pail, tmp_path):
    generated = field("p", "long", {"delta.generationExpression": "mystery(a)"})
    protocol = {"minReaderVersion": 1, "minWriterVersion": 4}
    log = Log(tmp_path / "t", field("a", "long"), generated, protocol=protocol, partitions=["p"])
    log.commit(log.file({"a": [1]}, partitionValues={"p": "2"}))
    assert pail.rows(f"SELECT * FROM {log} WHERE a = 1") == [(1, 2)]
    assert "mystery" in pail.error(f"INSERT INTO {log} VALUES (1, 2)")


def test_files_may_lie_outside_the_table(pail, tmp_path):
    source = Log(tmp_path / "the source", field("a", "long"))
    clone = Log(tmp_path / "clone", field("a", "long"))
    add = source.file({"a": [1]})["add"]
    own = clone.file({"a": [2]})["add"]
    clone.commit({"add": add | {"path": (source.path / add["path"]).as_uri()}}, {"add": own})
    assert pail.value(f"SELECT sum(a) FROM {clone}") == 3
    clone.commit({"remove": {"path": (clone.path / own["path"]).as_uri(), "dataChange": True}})
    assert pail.value(f"SELECT sum(a) FROM {clone}") == 1


LATE = datetime(2024, 5, 1, 10, 0, 0, 700, UTC)


@pytest.mark.parametrize(
    ("type", "values", "low", "high", "conditions"),
    [
        (
            "timestamp",
            pa.array([LATE]),
            '"2024-05-01T10:00:00.000Z"',
            '"2024-05-01T15:30:00.000+05:30"',
            ["a = '2024-05-01 10:00:00.000700'", "a > '2024-05-01 10:00:00.000500'"],
        ),
        (
            "decimal(18,0)",
            pa.array([Decimal(10**18 - 1)], pa.decimal128(18, 0)),
            "1e18",
            "1.0e+18",
            ["a = 999999999999999999"],
        ),
        (
            "decimal(38,2)",
            pa.array([Decimal("12345678901234567890123.45")], pa.decimal128(38, 2)),
            "1.2345678901234568e22",
            "1.2345678901234567e22",
            ["a = 12345678901234567890123.45"],
        ),
        ("double", [1.0, float("nan")], "1.0", "1.0", ["a > 2", "a <> 1", "a = 1"]),
        ("string", ["x" * 40], f'"{"x" * 32}"', f'"{"x" * 32}"', [f"a = '{'x' * 40}'"]),
        ("string", ["x\U0001f600"], '"x"', '"x\ufffd"', ["a = 'x\U0001f600'"]),
        ("long", [5], '"?"', "null", ["a = 5"]),
    ],
)
def test_rounded_bounds_lose_no_row(pail, tmp_path, type, values, low, high, conditions):
    log = Log(tmp_path / "t", field("a", type))
    stats = f'{{"numRecords":{len(values)},"minValues":{{"a":{low}}},"maxValues":{{"a":{high}}}}}'
    log.commit(log.file({"a": values}, stats))
    script = ";".join(f"SELECT count(*) FROM {log} WHERE {condition}" for condition in conditions)
    assert pail.rows(script) == [(1,)] * len(conditions)


def test_skipped_files_are_not_opened(pail, tmp_path):
    path = tmp_path / "t"
    for start in range(0, 50, 10):
        ids = range(start, start + 10)
        notes = pa.array([None if start else "x"] * 10, pa.string())
        write_deltalake(
            path, pa.table({"id": ids, "s": [f"k{id:02}" for id in ids], "n": notes}), mode="append"
        )
    table = f"delta.`{path}`"
    assert files_read(pail, f"SELECT * FROM {table} WHERE id BETWEEN 15 AND 25") == (2, 5)
    for file in path.glob("*.parquet"):
        if pq.read_table(file)["id"][0].as_py() != 0:
            file.write_text("damaged")
    for condition in [
        "id < 10",
        "s LIKE 'k0%'",
        "n IS NOT NULL",
        "id IN (SELECT id FROM range(10))",
    ]:
        assert pail.value(f"SELECT sum(id) FROM {table} WHERE {condition}") == 45


def test_files_that_the_log_shows_to_be_outranked_are_not_opened(pail, tmp_path):
    log = Log(tmp_path / "t", field("a", "long"))
    values = [(number * 37 + 11) % 100 for number in range(100)]
    stats = {"numRecords": 1, "nullCount": {"a": 0}}
    bounds = [{"minValues": {"a": value}, "maxValues": {"a": value}} for value in values]
    log.commit(
        *(log.file({"a": [b["minValues"]["a"]]}, json.dumps(stats | b)) for b in bounds),
    )
    for file in (tmp_path / "t").glob("*.parquet"):
        if 0 < pq.read_table(file)["a"][0].as_py() < 99:
            file.write_text("damaged")
    script = (
        f"SELECT a FROM {log} ORDER BY a LIMIT 1; SELECT a FROM {log} ORDER BY a DESC LIMIT 1;"
        f"SELECT min(a), max(a) FROM {log} WHERE a % 3 = 0"
    )
    assert pail.rows(script, "--threads", "1") == [(0,), (99,), (0, 99)]


def test_time_travel(pail, tmp_path):
    log = Log(tmp_path / "t", field("a", "long"))
    first = log.file({"a": [1]})
    log.commit({"commitInfo": {"operation": "WRITE", "operationParameters": {"n": [1]}}}, first)
    log.commit({"remove": {"path": first["add"]["path"]}}, log.file({"a": [2]}))
    for day, path in enumerate(sorted(log.path.glob("_delta_log/*")), 1):
        os.utime(path, (datetime(2024, 1, day, tzinfo=UTC).timestamp(),) * 2)
    view = f"CREATE OR REPLACE TEMP VIEW v USING delta OPTIONS (path '{log.path}', {{}}); TABLE v;"
    assert pail.rows(
        f"SELECT * FROM {log} VERSION AS OF 0; SELECT * FROM {log} VERSION AS OF 1;"
        f"SELECT * FROM {log} TIMESTAMP AS OF '2024-01-02 23:59:59';"
        f"SELECT * FROM {log} TIMESTAMP AS OF DATE '2024-01-03';"
        + view.format("versionAsOf 1")
        + view.format("timestampAsOf '2024-01-03'")
    ) == [(1,), (1,), (2,), (1,), (2,)]
    for clause, cause in [
        ("VERSION AS OF 3", "it has 0 to 2"),
        ("VERSION AS OF 'x'", "whole number"),
        ("TIMESTAMP AS OF '2023-01-01'", "before the oldest"),
        ("TIMESTAMP AS OF '2025-01-01'", "after the newest version of the Delta table at"),
    ]:
        assert cause in pail.error(f"SELECT * FROM {log} {clause}")
    assert "readChangeFeed" in pail.error(view.format("readChangeFeed true"))
    assert "needs a Delta table" in pail.error(
        "CREATE TABLE p (a INT); SELECT * FROM p VERSION AS OF 0"
    )

    history = pail.records(f"DESCRIBE HISTORY {log} LIMIT 2")
    assert [(row["version"], row["timestamp"], row["operation"]) for row in history] == [
        (2, "2024-01-03 00:00:00", None),
        (1, "2024-01-02 00:00:00", "WRITE"),
    ]
    assert json.loads(history[1]["operationParameters"]["n"]) == [1]


def test_a_delta_table_is_never_read_as_plain_files(pail, tmp_path):
    write_deltalake(tmp_path / "t", pa.table({"a": [1]}))
    write_deltalake(tmp_path / "t", pa.table({"a": [2]}), mode="overwrite")
    assert "delta.`" in pail.error("TABLE parquet.`t`")
    pail.write("t", "--table", "copy")
    assert pail.rows("TABLE copy") == [(2,)]
    assert "not a Delta table" in pail.error("TABLE delta.`warehouse/copy`")
