"""pail's tasks inside a Spark cluster of two one-core workers, beside Spark's own on the same."""

import os
import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any

from bank import BUCKETS, JOIN, bank_data
from engines import by_path
from harness import Bench, Result, Rows, apart, best_of, print_result, print_title, same_rows

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests" / "python"))
from spark_cluster import SparkCluster, connect  # noqa: E402

GOAL = 3
LAYOUT = f"CLUSTERED BY (account_id) SORTED BY (account_id) INTO {BUCKETS} BUCKETS"
DIGEST = "SELECT count(*), sum(hash(account_id, txn_id, branch, amount)) FROM txns"


def measure(engine: str, session: Any, raw: Path, repeats: int) -> list[Result]:
    def sql(statement: str) -> Rows:
        return [tuple(row) for row in session.sql(statement).collect()]

    def write(table: str, source: str) -> Rows:
        hint = f"/*+ REPARTITION({BUCKETS}, account_id) */"
        rows = f"SELECT {hint} * FROM {by_path(raw / source)}"
        return sql(f"CREATE TABLE {table} USING parquet {LAYOUT} AS {rows}")

    writing, _ = best_of(
        repeats, lambda: write("txns", "transactions"), lambda: sql("DROP TABLE IF EXISTS txns")
    )
    write("accounts", "accounts")
    joining, joined = best_of(repeats, lambda: sql(JOIN))
    return [Result(engine, "", writing, 0, sql(DIGEST)), Result(engine, "", joining, 0, joined)]


def drive(url: str, directory: Path, raw: Path, repeats: int) -> list[tuple[Result, Result]]:
    import pail.cluster

    settings = {
        "spark.executor.memory": "4g",
        "spark.sql.legacy.bucketedTableScan.outputOrdering": "true",
    }
    spark = connect(url, directory / "spark", **settings)
    # With its defaults, pail would run a small enough stage on the driver.
    own = {"spark.sql.warehouse.dir": str(directory / "pail"), "pail.cluster.minStageSize": "1MB"}
    ours = measure("pail", pail.cluster.session(spark, config=own), raw, repeats)
    return list(zip(ours, measure("Spark", spark, raw, min(repeats, 2)), strict=True))


def run(bench: Bench, rows: int) -> None:
    raw = bank_data(bench, rows)
    directory = Path(tempfile.mkdtemp(dir=bench.data))
    os.environ["PYTHONPATH"] = str(bench.binary.parent / "python")
    sys.path.append(os.environ["PYTHONPATH"])
    with SparkCluster(directory, "4g") as cluster:
        cases = apart(drive, cluster.url, directory, raw, bench.repeats)
    shutil.rmtree(directory)
    for name, (ours, theirs) in zip(
        ("Bucketed, sorted write", "Join and group"), cases, strict=True
    ):
        title = f"{name} on a Spark cluster: {rows:,} rows, {BUCKETS} buckets"
        ratio = theirs.seconds / ours.seconds
        print_title(title)
        print_result(ours)
        print_result(theirs, f"{ratio:.2f}x")
        bench.judge(title, ratio, GOAL)
        if not same_rows(ours.answer, theirs.answer):
            bench.wrong_answers.append(title)
