"""pail inside another program: data going in and out."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

from bank import BUCKETS, bank_data
from bucketed_write import Write, read_back
from engines import by_path, quoted, start_datafusion, start_duckdb, start_polars
from harness import (
    Bench,
    Peer,
    Result,
    Rows,
    Work,
    apart,
    print_result,
    print_title,
    same_rows,
    time_peer,
)
from interfaces import command_line, process_work, start_pail

KEY = "account_id"


def race(
    bench: Bench,
    title: str,
    ours: Sequence[Peer],
    peers: Sequence[Peer],
    goal: float,
    output: Path | None = None,
    answer: Callable[[Path], Rows] | None = None,
) -> None:
    """Times each of pail's ways against the fastest of `peers`. All must give one answer."""
    print_title(title)
    peers = [peer for peer in peers if peer.engine.lower() in bench.engines]
    results: list[Result] = []
    for way in [*ours, *peers]:
        lead = min((result.seconds for result in results[len(ours) :]), default=float("inf"))
        result = apart(time_peer, way, bench.threads, bench.repeats, output, lead)
        if output and answer:
            result.answer = apart(answer, output)
        results.append(result)
        differs = not same_rows(result.answer, results[0].answer)
        if differs:
            bench.wrong_answers.append(f"{title}: {way.engine}, {way.formulation}")
        print_result(result, "DIFFERS" * differs)
    for result in results[: len(ours)] if peers else []:
        ratio = min(peer.seconds for peer in results[len(ours) :]) / result.seconds
        bench.judge(f"{title}, {result.formulation}", ratio, goal)


# ---- A bucketed write from memory. Each engine starts with the rows in its own best form. ----


def save_buckets(frame: Any, output: Path) -> Rows:
    frame.write.bucketBy(BUCKETS, KEY).sortBy(KEY).parquet(str(output))
    return []


def in_arrow(write: Write) -> Any:
    import pyarrow.parquet as pq

    return pq.read_table(write.source)


def pail_from_memory(bench: Bench, write: Write, is_polars: bool, threads: int) -> Work:
    rows = start_polars(threads).read_parquet(write.pattern) if is_polars else in_arrow(write)
    spark = start_pail(bench, threads)
    return lambda: save_buckets(spark.createDataFrame(rows), write.output)


def polars_from_memory(write: Write, each: bool, threads: int) -> Work:
    pl = start_polars(threads)
    rows = pl.read_parquet(write.pattern)
    bucket = (pl.col(KEY).hash() % BUCKETS).cast(pl.UInt16)

    def save(number: int, part: Any) -> None:
        part.sort(KEY).write_parquet(write.output / f"{number}.parquet", compression="snappy")

    def save_each() -> Rows:
        write.output.mkdir()
        parts = rows.with_columns(bucket=bucket).partition_by("bucket", include_key=False)
        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(save, range(len(parts)), parts))
        return []

    def sink() -> Rows:
        target = pl.PartitionBy(
            write.output, key="bucket", include_key=False, approximate_bytes_per_file=None
        )
        ordered = rows.lazy().with_columns(bucket=bucket).sort("bucket", KEY)
        ordered.sink_parquet(target, compression="snappy", mkdir=True)
        return []

    return save_each if each else sink


def duckdb_from_memory(write: Write, threads: int) -> Work:
    connection = start_duckdb(threads)
    connection.register("source", in_arrow(write))
    copy = (
        f"COPY (SELECT *, (hash({KEY}) % {BUCKETS})::SMALLINT AS bucket FROM source) "
        f"TO {quoted(write.output)} "
        f"(FORMAT parquet, COMPRESSION snappy, PARTITION_BY (bucket), ORDER_BY ({KEY}))"
    )
    return lambda: connection.execute(copy).fetchall()[:0]


def datafusion_from_memory(write: Write, threads: int) -> Work:
    session = start_datafusion(threads)
    batches = in_arrow(write).to_batches()
    session.register_record_batches("source", [batches[n::threads] for n in range(threads)])
    copy = (
        f"COPY (SELECT *, abs({KEY}) % {BUCKETS} AS bucket FROM source ORDER BY bucket, {KEY}) "
        f"TO {quoted(f'{write.output}/')} STORED AS PARQUET PARTITIONED BY (bucket) "
        "OPTIONS ('format.compression' 'snappy')"
    )
    return lambda: session.sql(copy).collect()[:0]


def from_memory(bench: Bench, write: Write) -> None:
    ours = [
        Peer("pail", "from pyarrow", partial(pail_from_memory, bench, write, False)),
        Peer("pail", "from Polars", partial(pail_from_memory, bench, write, True)),
    ]
    peers = [
        Peer(
            "Polars",
            "partition_by, then sort and write each",
            partial(polars_from_memory, write, True),
        ),
        Peer("Polars", "sort, then a partitioned sink", partial(polars_from_memory, write, False)),
        Peer("DuckDB", "COPY with PARTITION_BY and ORDER_BY", partial(duckdb_from_memory, write)),
        Peer(
            "DataFusion", "sorted COPY with PARTITIONED BY", partial(datafusion_from_memory, write)
        ),
    ]
    title = "Bucketed write from a table in memory"
    race(bench, title, ours, peers, 2, write.output, partial(read_back, write))


# ---- Results going out ----


def arrow_ends(table: Any) -> Rows:
    """Cheap enough to be timed with the work."""
    rows = [table.slice(row, 1).to_pylist()[0] for row in (0, len(table) // 2, len(table) - 1)]
    return [(len(table), *row.values()) for row in rows]


def pail_out(bench: Bench, source: Path, limit: int | None, threads: int) -> Work:
    spark = start_pail(bench, threads)
    if limit:
        return lambda: [tuple(spark.read.parquet(str(source)).limit(limit).collect()[-1])]
    return lambda: arrow_ends(spark.read.parquet(str(source)).toArrow())


def duckdb_out(pattern: Path, limit: int | None, threads: int) -> Work:
    connection, query = start_duckdb(threads), f"FROM {quoted(pattern)}"
    if limit:
        return lambda: connection.execute(f"{query} LIMIT {limit}").fetchall()[-1:]
    return lambda: arrow_ends(connection.sql(query).to_arrow_table())


def duckdb_print(write: Write, form: str, threads: int) -> Work:
    connection = start_duckdb(threads)

    def work() -> Rows:
        write.output.mkdir()
        target = quoted(write.output / "rows")
        connection.execute(f"COPY (FROM {quoted(write.pattern)}) TO {target} (FORMAT {form})")
        return []

    return work


def printed_digest(form: str, output: Path) -> Rows:
    rows = f"read_{form}({quoted(output / 'rows')})"
    return list(start_duckdb(2).execute(f"SELECT count(*), sum(hash(t)) FROM {rows} t").fetchall())


def going_out(bench: Bench, write: Write, rows: int) -> None:
    few = rows // 20
    for title, limit in ("All rows to pyarrow", None), (f"{few:,} rows to Python values", few):
        ours = Peer("pail", "Python", partial(pail_out, bench, write.source, limit))
        race(
            bench, title, [ours], [Peer("DuckDB", "", partial(duckdb_out, write.pattern, limit))], 1
        )


def printing(bench: Bench, write: Write, rows: int) -> None:
    for form in "csv", "json":
        command = command_line(bench, f"SELECT * FROM {by_path(write.source)}", form)
        ours = Peer("pail", "the command", partial(process_work, command, write.output))
        peer = Peer("DuckDB", "COPY", partial(duckdb_print, write, form))
        title = f"{rows:,} rows printed to a file as {form.upper()}"
        race(bench, title, [ours], [peer], 1, write.output, partial(printed_digest, form))


def run(bench: Bench, rows: int) -> None:
    raw = bank_data(bench, rows)
    write = Write(raw / "transactions", bench.data / "out", KEY, BUCKETS)
    from_memory(bench, write)
    going_out(bench, write, rows)
    fewer = bank_data(bench, rows // 4) / "transactions"
    printing(bench, Write(fewer, write.output, KEY), rows // 4)
