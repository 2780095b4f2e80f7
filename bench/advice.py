"""Takes `pail advise` at its word: runs its SQL, and compares the files and the queries' times."""

import re
import shutil
from dataclasses import replace
from pathlib import Path

import tpch
from bank import bank_data
from engines import quoted, sql_peer
from harness import (
    Bench,
    apart,
    make_once,
    print_result,
    print_title,
    run_pail,
    same_rows,
    size_text,
    time_pail,
    time_peer,
)

HERE = Path(__file__).parent
FORECAST_GOAL = 0.2
# Of the rows that the TPC-H suite has, so that two copies of every table fit the time allowed.
TPCH_SHARE = 0.3
TABLE, SQL, FILES, SIZE_BYTES = 0, 6, 8, 9


def time_profile(bench: Bench, rows: int, key: str) -> None:
    """pail also chooses a layout and forecasts its files in this time."""
    source = bank_data(bench, rows, key) / "transactions"
    title = f"Profile: {rows:,} rows, {key} key"
    print_title(title)
    ours = time_pail(bench, ["advise", f"txns={source}"])
    print_result(ours)
    if "duckdb" not in bench.engines:
        return
    peer = sql_peer("DuckDB", "SUMMARIZE", f"SUMMARIZE FROM {quoted(source / '*.parquet')}")
    theirs = apart(time_peer, peer, bench.threads, bench.repeats, None, ours.seconds)
    ratio = theirs.seconds / ours.seconds
    print_result(theirs, f"{ratio:.2f}x")
    bench.judge(title, ratio, 1)


def fresh_warehouse(bench: Bench, name: str) -> Bench:
    shutil.rmtree(bench.data / name, ignore_errors=True)
    return replace(bench, data=bench.data / name)


def apply_advice(bench: Bench, tables: dict[str, Path], workload: Path) -> bool:
    """Returns whether any table got a layout."""
    targets = [f"{name}={path}" for name, path in tables.items()]
    worst, has_layout = 0.0, False
    for advice in run_pail(bench, ["advise", *targets, "--workload", workload]).answer:
        run_pail(bench, ["sql", advice[SQL]])
        files = list((bench.warehouse / advice[TABLE]).rglob("*.parquet"))
        size_bytes = sum(file.stat().st_size for file in files)
        error = advice[SIZE_BYTES] / size_bytes - 1
        worst = max(worst, abs(error), abs(advice[FILES] / len(files) - 1))
        layout = " ".join(re.findall(r"^[A-Z]+ BY .*|^INTO .*", advice[SQL], re.MULTILINE))
        has_layout |= bool(layout)
        print(
            f"  {advice[TABLE]:<11}{len(files):>4} files ({advice[FILES]} forecast)"
            f"{size_text(size_bytes):>10} (forecast {error:+.1%})  {layout or 'no layout'}"
        )
    verdict = "met" if worst <= FORECAST_GOAL else "MISSED"
    print(f"  forecasts within {worst:.1%}; goal {FORECAST_GOAL:.0%} {verdict}")
    return has_layout


def compare_layouts(
    bench: Bench, title: str, tables: dict[str, Path], workload: Path, queries: list[str]
) -> None:
    print(f"\n{title}")
    plain, advised = fresh_warehouse(bench, "plain"), fresh_warehouse(bench, "advised")
    for name, path in tables.items():
        run_pail(plain, ["write", path, "--table", name])
    if not apply_advice(advised, tables, workload):
        print("  too small for a layout, so there is nothing to compare")
        return

    totals = [0.0, 0.0]
    print(f"  {'query':<7}{'plain':>10}{'advised':>11}")
    for number, query in enumerate(queries, 1):
        before, after = (time_pail(side, ["sql", query.strip()]) for side in (plain, advised))
        if not same_rows(before.answer, after.answer):
            bench.wrong_answers.append(f"{title}: query {number}")
        totals = [totals[0] + before.seconds, totals[1] + after.seconds]
        gain = before.seconds / after.seconds
        print(f"  {number:<7}{before.seconds:8.3f} s{after.seconds:9.3f} s{gain:8.2f}x", flush=True)
    gain = totals[0] / totals[1]
    verdict = "met" if gain > 1 else "MISSED"
    print(f"  {'all':<7}{totals[0]:8.3f} s{totals[1]:9.3f} s{gain:8.2f}x; goal over 1x {verdict}")
    for side in (plain, advised):
        shutil.rmtree(side.data)


def run(bench: Bench, rows: int) -> None:
    for key in ("int", "string"):
        time_profile(bench, rows, key)

    raw, workload = bank_data(bench, rows), HERE / "bank.sql"
    tables = {"txns": raw / "transactions", "accounts": raw / "accounts"}
    queries = workload.read_text().split(";")[:-1]
    compare_layouts(bench, f"Advice for the bank: {rows:,} rows", tables, workload, queries)

    scale = TPCH_SHARE * rows / tpch.ROWS_PER_SCALE
    raw = make_once(bench.data / f"tpch-{scale:g}", tpch.generate, scale)
    tables = {name: raw / f"{name}.parquet" for name in tpch.TABLES}
    queries = list(tpch.queries(scale).values())
    compare_layouts(bench, f"Advice for TPC-H: scale {scale:g}", tables, HERE / "tpch.sql", queries)
