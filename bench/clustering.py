"""ZORDER BY beside delta-rs and Delta Spark: its speed, and how many files a filter then reads.

Each engine gets its own copy of one Delta table. The peers take minutes, so each runs once, after
the smaller cases have warmed Spark up.
"""

import os
import resource
import shutil
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

from bank import bank_data
from harness import Bench, Result, Rows, apart, clear, print_result, print_title, run_pail

sys.path.append(str(Path(__file__).resolve().parent.parent / "tests" / "python"))
from delta_files import live_files, read_share, size_of
from delta_spark import DeltaSpark

SPEED_GOAL = 3
QUALITY_GOAL = 1.15
MAX_FILE_SIZE = "spark.databricks.delta.optimize.maxFileSize"
COLUMNS = {
    "small": "pmod(xxhash64(id, 1), 1000)",
    "skewed": "CAST(exp(10 + pmod(xxhash64(id, 2), 100000) / 5000D) AS BIGINT)",
    "day": "date_add(DATE '2020-01-01', CAST(pmod(xxhash64(id, 3), 1500) AS INT))",
    "url": "concat('https://example.com/customers/', pmod(xxhash64(id, 4), 50000))",
}
QUALITY_CASES = [(["url", "small"], 64), (["skewed", "day"], 23), (["skewed", "day", "url"], 71)]

# Takes the table, the columns and the file size.
Zorder = Callable[[Path, list[str], int], Result]


def sql(bench: Bench, script: str) -> Rows:
    return run_pail(bench, ["sql", script]).answer


def digest(bench: Bench, table: Path) -> Rows:
    return sql(bench, f"SELECT count(*), sum(hash(*)) FROM delta.`{table}`")


def statements(table: Path, columns: list[str], file_bytes: int) -> list[str]:
    return [
        f"SET {MAX_FILE_SIZE}={file_bytes}",
        f"OPTIMIZE delta.`{table}` ZORDER BY ({', '.join(columns)})",
    ]


def with_pail(bench: Bench, table: Path, columns: list[str], file_bytes: int) -> Result:
    return run_pail(bench, ["sql", ";".join(statements(table, columns, file_bytes))])


def in_delta_rs(threads: int, table: Path, columns: list[str], file_bytes: int) -> Result:
    from deltalake import DeltaTable

    start = time.perf_counter()
    DeltaTable(table).optimize.z_order(
        columns, target_size=file_bytes, max_concurrent_tasks=threads
    )
    seconds = time.perf_counter() - start
    peak_bytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    return Result("delta-rs", "", seconds, peak_bytes, [])


def with_spark(spark: Any, table: Path, columns: list[str], file_bytes: int) -> Result:
    start = time.perf_counter()
    spark.sql(*statements(table, columns, file_bytes))
    return Result("Spark", "", time.perf_counter() - start, 0, [])


def on_a_copy(bench: Bench, source: Path, zorder: Zorder, columns: list[str], files: int) -> Result:
    """The answer of the result is the path of the copy."""
    # A name of its own each time, since Spark remembers the log of a path.
    table = source.with_name(f"{source.name}-{time.monotonic_ns()}")
    shutil.copytree(source, table, copy_function=os.link)
    # Just over a whole share, pail rounds the count up to `files` and Spark down to one fewer.
    result = zorder(table, columns, size_of(live_files(source)) // files + 1)
    if digest(bench, table) != digest(bench, source):
        bench.wrong_answers.append(f"ZORDER BY {columns}: {result.engine}")
    result.output_bytes = size_of(live_files(table))
    result.answer = [(table,)]
    return result


def describe_skipping(bench: Bench, result: Result, columns: list[str]) -> float:
    """Notes each column's share of files read, and returns the worst over the ideal."""
    ((table,),) = result.answer
    file_count = len(live_files(table))
    ideal = file_count ** (-1 / len(columns))
    probes = sql(
        bench, f"SELECT {', '.join(columns)} FROM delta.`{table}` ORDER BY rand(1) LIMIT 2000"
    )
    shares = [read_share(table, name, [row[n] for row in probes]) for n, name in enumerate(columns)]
    each = ", ".join(f"{name} {share:.3f}" for name, share in zip(columns, shares, strict=True))
    result.formulation = f"{file_count} files; {each}; worst {max(shares) / ideal:.2f}x the ideal"
    return max(shares) / ideal


def quality(bench: Bench, root: Path, engines: list[Zorder], rows: int) -> None:
    source = root / "mixed"
    select = ", ".join(f"{value} AS {name}" for name, value in COLUMNS.items())
    sql(
        bench,
        f"CREATE TABLE delta.`{source}` USING delta AS SELECT id, {select} FROM range({rows})",
    )
    for columns, files in QUALITY_CASES:
        print_title(f"Share of files that a filter reads: {rows:,} rows, about {files} files")
        excesses = []
        for zorder in engines:
            result = on_a_copy(bench, source, zorder, columns, files)
            excesses.append(describe_skipping(bench, result, columns))
            print_result(result)
        print(f"  goal {QUALITY_GOAL}x {'met' if excesses[0] <= QUALITY_GOAL else 'MISSED'}")


def speed(bench: Bench, root: Path, engines: list[Zorder], rows: int) -> None:
    source, columns = root / "bank", ["account_id", "txn_date"]
    raw = bank_data(bench, rows) / "transactions"
    cap = ["--option", f"maxRecordsPerFile={rows // 8}"]
    run_pail(bench, ["write", raw, "--path", source, "--using", "delta", *cap])
    title = f"ZORDER BY ({', '.join(columns)}) of {rows:,} rows into about 16 files"
    print_title(title)
    tries = [on_a_copy(bench, source, engines[0], columns, 16) for _ in range(bench.runs)]
    results = [min(tries, key=lambda result: result.seconds)]
    results += [on_a_copy(bench, source, zorder, columns, 16) for zorder in engines[1:]]
    for result in results:
        describe_skipping(bench, result, columns)
        print_result(result, f"{result.seconds / results[0].seconds:.2f}x")
    if results[1:]:
        ratio = min(result.seconds for result in results[1:]) / results[0].seconds
        bench.judge(title, ratio, SPEED_GOAL)

    def limited(table: Path, columns: list[str], file_bytes: int) -> Result:
        script = ";".join(statements(table, columns, file_bytes))
        return run_pail(bench, ["sql", script, "--memory-limit", "256MB"])

    print_result(on_a_copy(bench, source, limited, columns, 16), "in 256 MB")


def incremental(bench: Bench, root: Path, rows: int) -> None:
    table, raw = root / "liquid", bank_data(bench, rows) / "transactions"
    print_title(f"Liquid clustering of {rows:,} rows, then 2% more, with the default settings")
    layout = ["--using", "delta", "--cluster-by", "account_id,txn_date"]
    print_result(run_pail(bench, ["write", raw, "--path", table, *layout]), "write")
    sql(bench, f"INSERT INTO delta.`{table}` SELECT * FROM parquet.`{raw}` WHERE txn_id % 50 = 0")
    for _ in range(2):
        size_bytes = size_of(live_files(table))
        result = run_pail(bench, ["sql", f"OPTIMIZE delta.`{table}`"])
        ((_, metrics),) = result.answer
        result.formulation = f"rewrote {metrics['filesRemoved']['totalSize'] / size_bytes:.1%}"
        print_result(result, "OPTIMIZE")


def run(bench: Bench, rows: int) -> None:
    root = bench.data / "clustering"
    clear(root)
    with ExitStack() as stack:
        stack.callback(clear, root)
        engines: list[Zorder] = [partial(with_pail, bench)]
        if "delta-rs" in bench.engines:
            engines.append(partial(apart, in_delta_rs, bench.threads))
        if "spark" in bench.engines:
            session = DeltaSpark(root / "spark", {"spark.driver.memory": "4g"}, bench.threads)
            engines.append(partial(with_spark, stack.enter_context(session)))
        quality(bench, root, engines, rows // 20)
        speed(bench, root, engines, rows)
        incremental(bench, root, rows)
