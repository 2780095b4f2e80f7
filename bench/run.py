"""Runs pail's benchmarks. Input data is made once and kept for later runs."""

import argparse
import json
import os
import sys
from importlib import import_module
from importlib.metadata import version
from pathlib import Path

from chart import draw
from harness import Bench

ROOT = Path(__file__).resolve().parent.parent
SUITES = [
    "bank",
    "files",
    "memory",
    "tpch",
    "breadth",
    "interfaces",
    "relayout",
    "clustering",
    "embedding",
    "advice",
    "doctor",
    "cluster",
    "remote",
    "delta_log",
    "metastore",
]
PEERS = {
    "duckdb": "duckdb",
    "polars": "polars",
    "datafusion": "datafusion",
    "spark": "pyspark",
    "delta-rs": "deltalake",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"of {', '.join(SUITES)}")
    parser.add_argument("--rows", type=int, default=20_000_000, help="scales every suite")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--repeats", type=int, default=3, help="after a warm-up; 0: peers get none")
    parser.add_argument("--cases", default="", help="compare only the titles that match this")
    parser.add_argument("--peers", default=",".join(PEERS), help="separated by commas")
    parser.add_argument("--data", type=Path, default=ROOT / "build" / "bench")
    parser.add_argument("--binary", type=Path, default=ROOT / "build" / "pail")
    parser.add_argument("--verbose", action="store_true", help="show every formulation tried")
    parser.add_argument("--chart", type=Path, help="draw each suite's latest run in this SVG file")
    args = parser.parse_args()
    engines = set(args.peers.lower().split(",")) - {""}
    if unknown := (set(args.suites) - set(SUITES)) | (engines - set(PEERS)):
        parser.error(f"unknown suite or peer: {', '.join(sorted(unknown))}")

    data = args.data.resolve()
    bench = Bench(
        args.binary.resolve(), data, args.threads, args.repeats, engines, args.verbose, args.cases
    )
    versions = ", ".join(f"{name} {version(PEERS[name])}" for name in sorted(engines))
    print(f"{args.threads} threads, best of {args.repeats}; {versions}")
    kept = {suite: data / f"{suite}-{args.rows}.json" for suite in SUITES}
    for suite in args.suites or SUITES:
        bench.ratios = (
            json.loads(kept[suite].read_text()) if args.cases and kept[suite].exists() else {}
        )
        import_module(suite).run(bench, args.rows)
        if bench.ratios:
            kept[suite].write_text(json.dumps(bench.ratios))
    if args.chart:
        ratios = {
            suite: json.loads(file.read_text()) for suite, file in kept.items() if file.exists()
        }
        args.chart.write_text(draw(ratios))
    if bench.wrong_answers:
        sys.exit("answers differ:\n  " + "\n  ".join(bench.wrong_answers))


if __name__ == "__main__":
    main()
