"""TPC-H beside DuckDB on the same files, with lineitem and orders bucketed on the order key."""

import statistics
import subprocess
import sys
from pathlib import Path

from engines import parquet_views, sql_peer
from harness import Bench, compare, make_once, run_pail

TABLES = ["customer", "lineitem", "nation", "orders", "part", "partsupp", "region", "supplier"]
BUCKET_KEYS = {"lineitem": "l_orderkey", "orders": "o_orderkey"}
ROWS_PER_SCALE = 2_000_000  # so the default size is scale 10
# Those whose time goes mostly to joining or grouping on the order key.
BUCKETED_QUERIES = {3, 4, 12, 18, 21}


def generate(path: Path, scale: float) -> None:
    generator = Path(sys.executable).with_name("tpchgen-cli")
    subprocess.run([generator, "parquet", "-s", str(scale), "--output-dir", path], check=True)


def queries(scale: float) -> dict[int, str]:
    text = Path(__file__).with_name("tpch.sql").read_text()
    text = text.replace(":fraction", f"{0.0001 / scale:.8f}")
    return dict(enumerate((query.strip() for query in text.split(";")[:-1]), 1))


def layout_of(table: str) -> list[str]:
    key = BUCKET_KEYS.get(table)
    return ["--bucket-by", key, "--buckets", "64", "--sort-by", key] if key else []


def lay_out(bench: Bench, scale: float) -> dict[str, Path]:
    raw = make_once(bench.data / f"tpch-{scale:g}", generate, scale)
    for name in TABLES:
        run_pail(bench, ["sql", f"DROP TABLE IF EXISTS {name}"])
        run_pail(bench, ["write", raw / f"{name}.parquet", "--table", name, *layout_of(name)])
    return {name: bench.warehouse / name for name in TABLES}


def run(bench: Bench, rows: int) -> None:
    scale = rows / ROWS_PER_SCALE
    views = parquet_views("DuckDB", lay_out(bench, scale))
    for number, query in queries(scale).items():
        compare(
            bench,
            f"TPC-H scale {scale:g}, query {number}",
            ["sql", query],
            [sql_peer("DuckDB", "the same SQL", query, setup=views)],
            2 if number in BUCKETED_QUERIES else None,
        )
    if bench.ratios:
        mean = statistics.geometric_mean(bench.ratios.values())
        print(f"\nTPC-H geometric mean: {mean:.2f}x DuckDB; goal 1x")
