"""A new bucket count, and merging each bucket's files, beside a fresh write of the same rows."""

from pathlib import Path

from bank import bank_data
from harness import Bench, Result, Rows, print_result, print_title, run_pail

GOAL = 1.2
DIGEST = "SELECT count(*), sum(hash(*)) FROM relaid"


def write(bench: Bench, source: Path, buckets: int, mode: str = "overwrite") -> Result:
    layout = ["--bucket-by", "account_id", "--buckets", str(buckets), "--sort-by", "account_id"]
    if mode == "overwrite":
        run_pail(bench, ["sql", "DROP TABLE IF EXISTS relaid"])
    return run_pail(bench, ["write", source, "--table", "relaid", "--mode", mode, *layout])


def digest(bench: Bench) -> Rows:
    return run_pail(bench, ["sql", DIGEST]).answer


def fastest(results: list[Result], name: str) -> Result:
    best = min(results, key=lambda result: result.seconds)
    best.peak_bytes = max(result.peak_bytes for result in results)
    best.formulation = name
    return best


def change(bench: Bench, source: Path, buckets: int, statement: str, appends: int = 0) -> Result:
    results = []
    for _ in range(bench.runs):
        write(bench, source, buckets)
        for _ in range(appends):
            write(bench, min(source.glob("*.parquet")), buckets, "append")
        before = digest(bench)
        results.append(run_pail(bench, ["sql", statement]))
        if digest(bench) != before:
            bench.wrong_answers.append(statement)
    return fastest(results, f"{statement}, from {buckets} buckets")


def run(bench: Bench, rows: int) -> None:
    source = bank_data(bench, rows) / "transactions"
    split = "ALTER TABLE relaid INTO 128 BUCKETS"
    print_title(f"Changing the buckets of {rows:,} rows")
    fresh = fastest([write(bench, source, 128) for _ in range(bench.runs)], "fresh write, 128")
    print_result(fresh)
    ratios = []
    for buckets in (64, 256, 100):
        result = change(bench, source, buckets, split)
        ratios.append(fresh.seconds / result.seconds)
        print_result(result, f"{ratios[-1]:.2f}x")
    print_result(change(bench, source, 128, "OPTIMIZE relaid", appends=3), "4 files")
    verdict = "met" if ratios[0] >= GOAL else "MISSED"
    print(f"  64 to 128 is {ratios[0]:.2f}x a fresh write; goal {GOAL}x {verdict}")

    print_title("Memory for 64 to 128 buckets as the table grows, with no limit set")
    for appends in (0, 2):
        write(bench, source, 64)
        for _ in range(appends):
            write(bench, source, 64, "append")
        run_pail(bench, ["sql", "OPTIMIZE relaid"])
        print_result(fastest([run_pail(bench, ["sql", split])], f"{(1 + appends) * rows:,} rows"))
    run_pail(bench, ["sql", "DROP TABLE relaid"])
