"""The breadth suite's cases through the command, Python and C, and how their time grows.

Growth is against the last run of this suite with the next smaller number of rows, if there is one.
"""

import json
import math
import statistics
import subprocess
import sys
from decimal import Decimal
from functools import partial
from pathlib import Path
from typing import Any

import breadth
from bucketed_write import Write
from engines import by_path, quoted
from harness import Bench, Peer, Rows, Work, apart, clear, same_rows, time_peer

ROOT = Path(__file__).resolve().parent.parent
INTERFACES = ("command", "Python", "C")


def start_pail(bench: Bench, threads: int) -> Any:
    sys.path.insert(0, str(bench.binary.parent / "python"))
    from pail.sql import SparkSession

    settings: dict[str, Any] = {"spark.sql.warehouse.dir": bench.warehouse, "pail.threads": threads}
    return SparkSession.builder.config(map=settings).getOrCreate()


def process_work(command: list[str | Path], output: Path | None, threads: int) -> Work:
    """A whole process, which prints JSON Lines unless its output goes to a file."""

    def work() -> Rows:
        if output:
            output.mkdir()
            with (output / "rows").open("w") as file:
                subprocess.run(command, stdout=file, check=True)
            return []
        lines = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout.splitlines()
        return [tuple(json.loads(line, parse_float=Decimal).values()) for line in lines]

    return work


def command_line(bench: Bench, sql: str, form: str = "json") -> list[str | Path]:
    settings = ["--warehouse", str(bench.warehouse), "--threads", str(bench.threads)]
    return [bench.binary, "sql", sql, "--quiet", "--format", form, *settings]


def build_embedded(bench: Bench) -> Path:
    program, library = bench.data / "embedded", bench.binary.parent
    flags = ["-O2", f"-I{ROOT / 'include'}", f"-L{library}", f"-Wl,-rpath,{library}", "-lpail"]
    subprocess.run(["cc", str(ROOT / "bench/embedded.c"), "-o", str(program), *flags], check=True)
    return program


def python_query(bench: Bench, query: str, threads: int) -> Work:
    spark = start_pail(bench, threads)
    return lambda: [tuple(row) for row in spark.sql(query).collect()]


def python_write(bench: Bench, write: Write, threads: int) -> Work:
    spark = start_pail(bench, threads)

    def work() -> Rows:
        writer = spark.read.parquet(str(write.source)).write
        writer = writer.partitionBy(write.partition) if write.partition else writer
        writer.bucketBy(write.buckets, *write.keys).sortBy(*write.keys).parquet(str(write.output))
        return []

    return work


def create_table(write: Write) -> str:
    partitions = f"PARTITIONED BY ({write.partition})" if write.partition else ""
    return (
        f"DROP TABLE IF EXISTS written; CREATE TABLE written USING parquet {partitions} "
        f"{breadth.bucketed(write.key, write.buckets)} LOCATION {quoted(write.output)} "
        f"AS SELECT * FROM {by_path(write.source)}"
    )


def time_case(bench: Bench, program: Path, title: str, case: str | Write) -> list[float]:
    """Seconds through each interface. The command and the C program are whole processes."""
    if isinstance(case, Write):
        sql, output, python = create_table(case), case.output, partial(python_write, bench, case)
        command = [bench.binary, *case.arguments(), "--quiet", "--threads", str(bench.threads)]
    else:
        sql, output, python = case, None, partial(python_query, bench, case)
        command = command_line(bench, sql)
    in_c: list[str | Path] = [program, bench.warehouse, str(bench.threads), sql]
    setups = (partial(process_work, command, None), python, partial(process_work, in_c, None))
    results = []
    for name, setup in zip(INTERFACES, setups, strict=True):
        way = Peer("pail", name, setup)
        results.append(apart(time_peer, way, bench.threads, bench.repeats, output, math.inf))
        if output:
            count = command_line(bench, f"SELECT count(*) FROM {by_path(output)}")
            results[-1].answer = process_work(count, None, bench.threads)()
        if not same_rows(results[-1].answer, results[0].answer):
            bench.wrong_answers.append(f"{title}: through {name}")
    clear(output)
    return [result.seconds for result in results]


def print_growth(bench: Bench, rows: int, seconds: dict[str, list[float]]) -> None:
    sizes = [int(file.stem.rpartition("-")[2]) for file in bench.data.glob("seconds-*.json")]
    fewer = max((size for size in sizes if size < rows), default=0)
    if not fewer:
        return
    before = json.loads((bench.data / f"seconds-{fewer}.json").read_text())
    growth = {title: min(seconds[title]) / min(before[title]) for title in seconds.keys() & before}
    allowed = rows * math.log(rows) / (fewer * math.log(fewer))
    print(f"\nFrom {fewer:,} rows, n log n grows {allowed:.1f}x. These cases grow more:")
    for title in sorted(growth, key=growth.__getitem__, reverse=True):
        if growth[title] > allowed:
            print(f"  {growth[title]:6.1f}x  {title}")
    print(f"The median case grows {statistics.median(growth.values()):.1f}x")


def run(bench: Bench, rows: int) -> None:
    tables, program = breadth.lay_out(bench, rows), build_embedded(bench)
    cases: dict[str, str | Write] = {
        **breadth.queries(bench, rows),
        **breadth.writes(bench, tables),
    }
    seconds = {}
    print(f"\nSeconds for {rows:,} rows\n" + "".join(f"{name:>10}" for name in INTERFACES))
    for title in filter(bench.wants, cases):
        seconds[title] = time_case(bench, program, title, cases[title])
        print("".join(f"{time:10.4f}" for time in seconds[title]), "", title, flush=True)
    means = map(statistics.geometric_mean, zip(*seconds.values(), strict=True))
    print("".join(f"{mean:10.4f}" for mean in means), " Geometric mean")
    print_growth(bench, rows, seconds)
    if not bench.cases:
        (bench.data / f"seconds-{rows}.json").write_text(json.dumps(seconds))
