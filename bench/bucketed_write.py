"""A write into sorted buckets, done by pail and in each peer's best ways.

No peer but Spark has Spark's hash. Each uses its own, or something cheaper, so their files are
sorted buckets that Spark could not join.
"""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from engines import by_path, quoted, sql_peer, start_duckdb, start_polars
from harness import Bench, Peer, Rows, Work, compare

# From CSV, engines guess different types for the same numbers.
DIGEST_TYPES = {"INTEGER": "BIGINT", "DECIMAL": "DOUBLE"}
# Otherwise DuckDB may start a second file in a large bucket.
ONE_FILE_EACH = "SET partitioned_write_flush_threshold = 1000000000000"


@dataclass
class Write:
    source: Path  # a directory
    output: Path
    key: str  # one column, or several with commas
    buckets: int = 128
    form: str = "parquet"
    number: str = ""  # DataFusion has no hash, so it buckets by this, or by a key that is a number
    partition: str = ""

    @property
    def keys(self) -> list[str]:
        return self.key.split(",")

    @property
    def directories(self) -> list[str]:
        """The columns that give a peer one file for each of pail's."""
        return [self.partition, "bucket"] if self.partition else ["bucket"]

    @property
    def pattern(self) -> Path:
        return self.source / f"*.{self.form}"

    def arguments(self) -> list[str | Path]:
        layout = ["--bucket-by", self.key, "--buckets", str(self.buckets), "--sort-by", self.key]
        layout += ["--partition-by", self.partition] if self.partition else []
        return ["write", self.source, "--path", self.output, *layout]


def read_back(write: Write, output: Path) -> Rows:
    """How many files are too many, a digest of their rows, and how many rows are out of order."""
    connection = start_duckdb(2)
    files = f"read_parquet({quoted(output / '**/*.parquet')}, hive_partitioning = false)"
    columns = ", ".join(
        f'"{name}"::{DIGEST_TYPES.get(kind.partition("(")[0], kind)}'
        for name, kind, *_ in connection.execute(f"DESCRIBE FROM {files}").fetchall()
        if name not in write.directories
    )
    digest = connection.execute(f"SELECT count(*), sum(hash({columns})) FROM {files}").fetchone()
    # Which buckets stay empty depends on the hash.
    values = f"SELECT count(DISTINCT {write.partition}) FROM {quoted(write.pattern)}"
    [(partitions,)] = connection.execute(values).fetchall() if write.partition else [(1,)]
    extra_files = max(len(list(output.rglob("*.parquet"))) - partitions * write.buckets, 0)
    in_order = "WINDOW w AS (PARTITION BY filename ORDER BY file_row_number)"
    [(descents,)] = connection.execute(
        f"SELECT count(*) FROM (SELECT row({write.key}) AS k, lag(k) OVER w AS before "
        f"FROM {files} WHERE COLUMNS({write.keys}) IS NOT NULL {in_order}) "
        "WHERE before IS NOT NULL AND k < before"
    ).fetchall()
    return [(extra_files, *digest, descents)]


def duckdb_peers(write: Write) -> list[Peer]:
    rows = (
        f"SELECT *, (hash({write.key}) % {write.buckets})::SMALLINT AS bucket "
        f"FROM read_{write.form}({quoted(write.pattern)})"
    )
    options = f"FORMAT parquet, COMPRESSION snappy, PARTITION_BY ({', '.join(write.directories)})"
    peers = [
        sql_peer(
            "DuckDB",
            "COPY with PARTITION_BY and ORDER_BY",
            f"COPY ({rows}) TO {quoted(write.output)} ({options}, ORDER_BY ({write.key}))",
            setup=[ONE_FILE_EACH],
        ),
        Peer(
            "DuckDB", "table in bucket order, then COPY of each", partial(duckdb_each, write, rows)
        ),
    ]
    return peers[:1] if write.partition else peers


def duckdb_each(write: Write, rows: str, threads: int) -> Work:
    connection = start_duckdb(threads)

    def copy(bucket: int) -> None:
        connection.cursor().execute(
            f"COPY (SELECT * EXCLUDE (bucket) FROM staged WHERE bucket = {bucket} "
            f"ORDER BY {write.key}) TO {quoted(write.output / f'{bucket}.parquet')}"
        )

    def work() -> Rows:
        write.output.mkdir()
        connection.execute(f"CREATE OR REPLACE TABLE staged AS {rows} ORDER BY bucket")
        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(copy, range(write.buckets)))
        return []

    return work


def polars_rows(pl: Any, write: Write) -> Any:
    scan = partial(pl.scan_csv, try_parse_dates=True) if write.form == "csv" else pl.scan_parquet
    bucket = (
        (pl.struct(write.keys) if write.keys[1:] else pl.col(write.key)).hash() % write.buckets
    ).cast(pl.UInt16)
    return scan(write.pattern).with_columns(bucket=bucket)


def polars_sink(write: Write, threads: int) -> Work:
    pl = start_polars(threads)

    def work() -> Rows:
        target = pl.PartitionBy(
            write.output, key=write.directories, include_key=False, approximate_bytes_per_file=None
        )
        rows = polars_rows(pl, write).sort(*write.directories, *write.keys)
        rows.sink_parquet(target, compression="snappy", mkdir=True)
        return []

    return work


def polars_each(write: Write, threads: int) -> Work:
    pl = start_polars(threads)

    def save(bucket: int, rows: Any) -> None:
        rows.sort(write.keys).write_parquet(
            write.output / f"{bucket}.parquet", compression="snappy"
        )

    def work() -> Rows:
        write.output.mkdir()
        parts = polars_rows(pl, write).collect().partition_by(write.directories, include_key=False)
        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(save, range(len(parts)), parts))
        return []

    return work


def datafusion_peer(write: Write) -> Peer:
    directories = ", ".join(write.directories)
    rows = f"SELECT *, abs({write.number or write.key}) % {write.buckets} AS bucket FROM source"
    return sql_peer(
        "DataFusion",
        "sorted COPY with PARTITIONED BY",
        f"COPY ({rows} ORDER BY {directories}, {write.key}) TO {quoted(f'{write.output}/')} "
        f"STORED AS PARQUET PARTITIONED BY ({directories}) OPTIONS ('format.compression' 'snappy')",
        setup=[
            f"CREATE EXTERNAL TABLE source STORED AS {write.form} "
            f"LOCATION {quoted(f'{write.source}/')}"
        ],
    )


def spark_peer(write: Write) -> Peer:
    return sql_peer(
        "Spark",
        "repartition, then bucketBy",
        "DROP TABLE IF EXISTS written",
        f"CREATE TABLE written USING parquet CLUSTERED BY ({write.key}) SORTED BY ({write.key}) "
        f"INTO {write.buckets} BUCKETS LOCATION {quoted(write.output)} AS "
        f"SELECT /*+ REPARTITION({write.buckets}, {write.key}) */ * FROM {by_path(write.source)}",
    )


def compare_write(
    bench: Bench,
    title: str,
    write: Write,
    goal: float,
    with_spark: bool = False,
    may_fail: bool = False,
) -> None:
    peers = [
        Peer("Polars", "sort, then a partitioned sink", partial(polars_sink, write)),
        Peer("Polars", "partition_by, then sort and write each", partial(polars_each, write)),
        *duckdb_peers(write),
        datafusion_peer(write),
        *([spark_peer(write)] if with_spark else []),
    ]
    peers = [replace(peer, may_fail=may_fail) for peer in peers]
    check = partial(read_back, write)
    compare(bench, title, write.arguments(), peers, goal, write.output, check)
