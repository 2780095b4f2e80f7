"""Many kinds of query, ranked by their ratio to the fastest peer."""

import re
import statistics
from dataclasses import replace
from functools import partial
from pathlib import Path

from bank import generate
from bucketed_write import Write, compare_write
from engines import parquet_views, quoted, sql_peer, start_duckdb, start_polars
from harness import Bench, Peer, Work, compare, make_once, run_pail

SEED = "2027"
APPENDS = 20
EVENTS = """
    SELECT i AS id, 'site-' || (r % 1000) * (r % 7) // 30 || '.example.org' AS site,
        'https://shop.example.org/catalogue/department-' || page % 97 || '/item/' || page AS url,
        'Mozilla/5.0 (build ' || r % 5000 || ')' AS agent,
        CASE WHEN r % 10 = 0 THEN r // 10 % {pages} END AS rare,
        r % 100000007 / 1000 AS score,
        make_timestamp(1700000000000000 + r % 40000000 * 1000000) AS seen,
        {{kind: 'kind ' || r % 9, width: r % 4000}} AS device
    FROM (SELECT i, (hash(i) >> 1)::BIGINT AS r, (hash(-i) % {pages})::BIGINT AS page
          FROM range({rows}) t(i))
"""


def write_events(path: Path, rows: int) -> None:
    events = EVENTS.format(rows=rows, pages=rows // 10)
    start_duckdb(2).execute(f"COPY ({events}) TO {quoted(path / 'rows.parquet')}")


def bucketed(keys: str, count: int = 128) -> str:
    return f"CLUSTERED BY ({keys}) SORTED BY ({keys}) INTO {count} BUCKETS"


def lay_out(bench: Bench, rows: int) -> dict[str, Path]:
    bank = make_once(
        bench.data / f"bank-{rows}-seed{SEED}", generate, "--rows", str(rows), "--seed", SEED
    )
    raw = {
        "raw_txns": bank / "transactions",
        "raw_accounts": bank / "accounts",
        "events": make_once(bench.data / f"events-{rows // 2}", write_events, rows // 2),
    }
    key = bucketed("account_id")
    made = {
        "txns": f"{key} AS TABLE raw_txns",
        "accounts": f"{key} AS TABLE raw_accounts",
        "by_branch": f"PARTITIONED BY (branch) {key} AS TABLE raw_txns",
        "appended": f"{key} AS SELECT * FROM raw_txns WHERE txn_id % {APPENDS} = 0",
        "visits": f"{bucketed('site, url', 32)} AS SELECT site, url, score FROM events",
        "pages": f"{bucketed('site, url', 32)} AS "
        "SELECT site, url, min(id) AS weight FROM events WHERE id % 4 = 0 GROUP BY site, url",
    }
    script = [f"DROP TABLE IF EXISTS {name}" for name in raw | made]
    script += [f"CREATE TABLE {n} USING parquet LOCATION {quoted(path)}" for n, path in raw.items()]
    script += [f"CREATE TABLE {name} USING parquet {rest}" for name, rest in made.items()]
    script += [
        f"INSERT INTO appended SELECT * FROM raw_txns WHERE txn_id % {APPENDS} = {number}"
        for number in range(1, APPENDS)
    ]
    run_pail(bench, ["sql", ";".join(script)])
    return raw | {name: bench.warehouse / name for name in made}


def queries(bench: Bench, rows: int) -> dict[str, str]:
    [(account,)] = run_pail(bench, ["sql", "SELECT account_id FROM raw_txns LIMIT 1"]).answer
    values = {"account": account, "half": rows // 2, "quarter": rows // 4}
    text = Path(__file__).with_suffix(".sql").read_text()
    text = re.sub(r":(account|half|quarter)", lambda name: str(values[name[1]]), text)
    return dict(re.findall(r"^-- (.*)\n((?:SELECT|WITH) .*);$", text, re.M))


def polars_sql(query: str, tables: dict[str, Path], engine: str, threads: int) -> Work:
    pl = start_polars(threads)
    frames = {
        name: pl.scan_parquet(path / "**/*.parquet", hive_partitioning=True)
        for name, path in tables.items()
    }
    context = pl.SQLContext(frames)
    return lambda: list(context.execute(query).collect(engine=engine).rows())


def peers_of(query: str, all_tables: dict[str, Path]) -> list[Peer]:
    tables = {name: path for name, path in all_tables.items() if re.search(rf"\b{name}\b", query)}
    peers = [
        *(
            sql_peer(engine, "the same SQL", query, setup=parquet_views(engine, tables))
            for engine in ("DuckDB", "DataFusion")
        ),
        *(
            Peer("Polars", f"the same SQL, {engine}", partial(polars_sql, query, tables, engine))
            for engine in ("streaming", "in-memory")
        ),
    ]
    return [replace(peer, may_fail=True) for peer in peers]


def writes(bench: Bench, tables: dict[str, Path]) -> dict[str, Write]:
    txns, events, output = tables["raw_txns"], tables["events"], bench.data / "out"
    page = "CAST(split_part(url, '/', 7) AS INT)"
    return {
        "Write by long text, with nested rows": Write(events, output, "url", 32, number=page),
        "Write by two keys": Write(txns, output, "account_id,txn_date", number="account_id"),
        "Write by a mostly NULL key": Write(events, output, "rare", 32, number="coalesce(rare, 0)"),
        "Write of sorted input": Write(txns, output, "txn_id"),
        "Write of 48 x 128 small files": Write(txns, output, "account_id", partition="branch"),
    }


def run(bench: Bench, rows: int) -> None:
    tables = lay_out(bench, rows)
    for title, query in queries(bench, rows).items():
        compare(bench, title, ["sql", query], peers_of(query, tables))
    for title, write in writes(bench, tables).items():
        compare_write(bench, title, write, 0.8, may_fail=True)
    print(f"\n{rows:,} rows: the fastest peer's time over pail's, worst first; goal at least 0.8x")
    for title in sorted(bench.ratios, key=bench.ratios.__getitem__):
        print(f"  {bench.ratios[title]:6.2f}x  {title}")
    for name, is_helped in ("where the layout helps, goal 2x", True), ("elsewhere", False):
        ratios = [
            ratio for title, ratio in bench.ratios.items() if ("[layout]" in title) == is_helped
        ]
        if ratios:
            print(f"Geometric mean {name}: {statistics.geometric_mean(ratios):.2f}x")
