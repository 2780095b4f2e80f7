"""Times pail beside its peers, and compares their answers.

A peer runs in a process of its own, warm: start-up and a first run are not counted. pail is timed
as a whole process, unless a query is so short that it too is timed warm, through Python. Each
figure is the best of a few runs. With no repeats, for large inputs, a peer's first run is its only
one, and pail's warm-up fills the page cache for all.
This process imports no engine, since a child's peak memory starts at its parent's.
"""

import json
import math
import multiprocessing
import os
import re
import resource
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from dataclasses import dataclass, field
from decimal import Decimal
from functools import partial
from pathlib import Path
from typing import Any

Rows = list[tuple[Any, ...]]
Work = Callable[[], Rows]

SHORT_SECONDS = 0.05
SHORT_REPEATS = 5


@dataclass
class Bench:
    binary: Path
    data: Path
    threads: int
    repeats: int
    engines: set[str]
    verbose: bool
    cases: str
    wrong_answers: list[str] = field(default_factory=list)
    ratios: dict[str, float] = field(default_factory=dict)

    @property
    def warehouse(self) -> Path:
        return self.data / "warehouse"

    @property
    def runs(self) -> int:
        """How many timed runs pail gets."""
        return max(self.repeats, 1)

    def wants(self, title: str) -> bool:
        return re.search(self.cases, title) is not None

    def judge(self, title: str, ratio: float, goal: float | None) -> None:
        """Records the fastest peer's time over pail's."""
        self.ratios[title] = ratio
        verdict = f"; goal {goal:.2g}x {'met' if ratio >= goal else 'MISSED'}" if goal else ""
        print(f"  {ratio:.2f}x the fastest peer{verdict}")


@dataclass
class Peer:
    """One way for one engine to do a job. `setup(threads)` returns the work to time."""

    engine: str
    formulation: str
    setup: Callable[[int], Work]
    may_fail: bool = False  # it may lack a feature or the memory, or be so slow that it is stopped


@dataclass
class Result:
    engine: str
    formulation: str
    seconds: float
    peak_bytes: int
    answer: Rows
    output_bytes: int = 0


def apart(function: Callable[..., Any], *arguments: Any) -> Any:
    """Calls `function` in a new process."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def make_once(path: Path, make: Callable[..., Any], *arguments: Any) -> Path:
    """Input data, which `make(path, *arguments)` writes unless an earlier run finished doing so."""
    done = path.with_name(path.name + ".done")
    if not done.exists():
        print(f"making {path}", file=sys.stderr)
        shutil.rmtree(path, ignore_errors=True)
        path.mkdir(parents=True)
        apart(make, path, *arguments)
        done.touch()
    return path


def clear(output: Path | None) -> None:
    if output:
        shutil.rmtree(output, ignore_errors=True)
        os.sync()


def _children_peak_bytes() -> int:
    """Of the largest child process that has ended, and the live ones, such as Spark's JVM."""
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024
    for children in Path("/proc/self/task").glob("*/children"):
        for child in children.read_text().split():
            status = Path(f"/proc/{child}/status").read_text()
            peak += int(status.partition("VmHWM:")[2].split()[0]) * 1024
    return peak


def best_of(
    repeats: int, work: Work, prepare: Callable[[], Any] | None = None, lead: float = math.inf
) -> tuple[float, Rows]:
    """Work that must be prepared for is a write, so its time includes a sync."""
    times = []
    for _ in range(1 + repeats):
        if prepare:
            prepare()
            os.sync()
        start = time.perf_counter()
        answer = work()
        if prepare:
            os.sync()
        times.append(time.perf_counter() - start)
        if len(times) > 1 and min(times) > 1.5 * lead:
            break
    return min(times[1:] or times), answer


def time_peer(peer: Peer, threads: int, repeats: int, output: Path | None, lead: float) -> Result:
    """`lead` is the best time of any peer so far. One that is far behind gets no more runs."""
    work = peer.setup(threads)
    if peer.may_fail and lead < math.inf:
        signal.alarm(math.ceil((1 + 3 * repeats) * 1.5 * lead) + 3)
    seconds, answer = best_of(repeats, work, partial(clear, output) if output else None, lead)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 + _children_peak_bytes()
    return Result(peer.engine, peer.formulation, seconds, peak, answer)


def run_pail(bench: Bench, arguments: Sequence[str | Path]) -> Result:
    command = [bench.binary, *arguments, "--warehouse", bench.warehouse, "--quiet"]
    command += ["--threads", str(bench.threads), "--format", "json"]
    with tempfile.TemporaryFile("w+") as printed:
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=printed, env=os.environ | {"TZ": "UTC"})
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, command)
        printed.seek(0)
        rows = [tuple(json.loads(line, parse_float=Decimal).values()) for line in printed]
    return Result("pail", "", seconds, usage.ru_maxrss * 1024, rows)


def time_pail(bench: Bench, arguments: Sequence[str | Path], output: Path | None = None) -> Result:
    results = []
    for _ in range(1 + bench.runs):
        clear(output)
        results.append(run_pail(bench, arguments))
    best = min(results[1:], key=lambda result: result.seconds)
    best.peak_bytes = max(result.peak_bytes for result in results)
    return best


def _in_process_work(bench: Bench, query: str, threads: int) -> Work:
    sys.path.insert(0, str(bench.binary.parent / "python"))
    from pail import _native

    session = _native.Session(str(bench.warehouse))
    session.set("pail.threads", str(threads))
    session.set("spark.sql.session.timeZone", "UTC")
    return lambda: session.execute(query).fetch()


def time_in_process(bench: Bench, query: str, whole: Result) -> Result:
    """A short query as the peers run theirs, with no start-up."""
    remark = f"in-process; the whole process takes {whole.seconds:.3f} s"
    pail = Peer("pail", remark, partial(_in_process_work, bench, query))
    result: Result = apart(time_peer, pail, bench.threads, SHORT_REPEATS, None, math.inf)
    result.answer, result.peak_bytes = whole.answer, whole.peak_bytes
    return result


def same_value(a: Any, b: Any) -> bool:
    numbers = (int, float, Decimal)
    if not isinstance(a, numbers) or not isinstance(b, numbers):
        return str(a) == str(b)
    if isinstance(a, float) or isinstance(b, float):
        # Spark's decimal quotients keep six places, where peers give a double.
        return math.isclose(a, b, rel_tol=1e-9, abs_tol=1e-6)
    return a == b


def same_rows(a: Rows, b: Rows) -> bool:
    return len(a) == len(b) and all(
        len(x) == len(y) and all(map(same_value, x, y)) for x, y in zip(a, b, strict=True)
    )


def size_text(size_bytes: int) -> str:
    return f"{size_bytes / 2**20:,.0f} MB" if size_bytes else ""


def print_result(result: Result, remark: str = "") -> None:
    print(
        f"  {result.engine:<11}{result.seconds:9.4f} s{size_text(result.peak_bytes):>11}"
        f"{size_text(result.output_bytes):>10}  {remark:<10}{result.formulation}".rstrip(),
        flush=True,
    )


def print_title(title: str) -> None:
    print(f"\n{title}\n  {'':<11}{'time':>11}{'memory':>11}{'output':>10}", flush=True)


def compare(
    bench: Bench,
    title: str,
    arguments: Sequence[str | Path],
    peers: Sequence[Peer],
    goal: float | None = None,
    output: Path | None = None,
    read_back: Callable[[Path], Rows] | None = None,
) -> None:
    """Prints one case, and records its ratio.

    A case that writes puts its files in `output`, and its answer is what `read_back` makes of them.
    """

    def finish(result: Result) -> Result:
        if output and read_back:
            result.output_bytes = sum(file.stat().st_size for file in output.rglob("*.parquet"))
            result.answer = apart(read_back, output)
        return result

    if not bench.wants(title):
        return
    print_title(title)
    ours = finish(time_pail(bench, arguments, output))
    is_query = len(arguments) == 2 and str(arguments[1]).startswith(("SELECT", "WITH"))
    repeats = bench.repeats
    if is_query and ours.seconds < SHORT_SECONDS:
        ours, repeats = time_in_process(bench, str(arguments[1]), ours), SHORT_REPEATS
    print_result(ours)
    best: dict[str, Result] = {}
    for peer in (peer for peer in peers if peer.engine.lower() in bench.engines):
        lead = min((result.seconds for result in best.values()), default=math.inf)
        try:
            result = finish(apart(time_peer, peer, bench.threads, repeats, output, lead))
        except Exception as error:
            if not peer.may_fail:
                raise
            was_stopped = isinstance(error, BrokenExecutor)
            reason = "too slow, or out of memory" if was_stopped else str(error).split("\n")[0]
            print(f"  {peer.engine:<11}gave no answer ({peer.formulation}): {reason[:60]}")
            continue
        if not same_rows(result.answer, ours.answer):
            bench.wrong_answers.append(f"{title}: {peer.engine}, {peer.formulation}")
            print_result(result, "DIFFERS")
            print(f"    its first row is {result.answer[:1]}, and pail's {ours.answer[:1]}")
            continue
        if bench.verbose:
            print_result(result, "(tried)")
        if peer.engine not in best or result.seconds < best[peer.engine].seconds:
            best[peer.engine] = result
    clear(output)
    for result in best.values():
        print_result(result, f"{result.seconds / ours.seconds:.2f}x")
    if best:
        bench.judge(title, min(result.seconds for result in best.values()) / ours.seconds, goal)
