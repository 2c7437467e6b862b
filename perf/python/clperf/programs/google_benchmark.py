"""An executable that is linked with Google Benchmark. Each of its benchmarks is a case."""

import functools
import json
import mmap
import re
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from clperf.model.errors import ClperfError
from clperf.model.job import Job
from clperf.model.profiles import Profile, Scope
from clperf.model.results import LONGEST_NS, SHORTEST_NS, UNVERIFIED
from clperf.model.workloads import SizePlan, Variant, Workload
from clperf.programs.program import Program
from clperf.programs.turns import Side
from clperf.programs.whole_processes import WholeProcesses
from clperf.system import process
from clperf.system.files import MemoryFile

PARAMETER = "benchmark"
NOTE = f"{UNVERIFIED}: Google Benchmark only gives a time, so whole processes take turns"
# Speed differs more between processes than within one, so each gets a few short repetitions.
REPETITIONS, REPETITION_SECONDS = 5, 0.005

# The library's name where it is linked dynamically, and one of its flags where it is not.
_MARKS = (b"libbenchmark.so", b"benchmark_list_tests")
_NANOSECONDS = {"ns": 1, "us": 1e3, "ms": 1e6, "s": 1e9}


@functools.cache
def _is_marked(path: Path, _changed: int) -> bool:
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as contents:
        return any(contents.find(mark) >= 0 for mark in _MARKS)


def is_google_benchmark(path: Path) -> bool:
    return _is_marked(path, path.stat().st_mtime_ns)


def _least_time(report: MemoryFile) -> float:
    try:
        rows = json.loads(Path(report.path).read_bytes().decode(errors="replace"))["benchmarks"]
    except (ValueError, KeyError):
        raise ClperfError("it ran no benchmark of this name") from None
    for row in (row for row in rows if row.get("error_occurred") or row.get("skipped")):
        why = row.get("error_message") or row.get("skip_message")
        raise ClperfError(f"the benchmark gave up: {why}")
    # A benchmark may ask that only its aggregates be reported.
    runs = [row for row in rows if row.get("run_type") != "aggregate"]
    runs = runs or [row for row in rows if row.get("aggregate_name") == "median"]
    least = min((row["real_time"] * _NANOSECONDS[row["time_unit"]] for row in runs), default=0)
    if not SHORTEST_NS <= least <= LONGEST_NS:
        raise ClperfError(f"its time is {least:g} ns, which no work takes")
    return float(least)


@dataclass
class GoogleBenchmark(Program):
    path: Path

    def describe(self, environment: Sequence[str], timeout: float) -> Workload:
        command = [str(self.path), "--benchmark_list_tests=true", "--benchmark_filter=."]
        done = process.run(command, timeout, environment)
        names = [line.strip() for line in done.stdout.splitlines() if line.strip()]
        if done.code != 0 or not names:
            ending = process.describe_exit(done.code)
            raise ClperfError(
                f"{self.path} listed no benchmark and {ending}: {done.stderr.strip()}"
            )
        sizes = SizePlan([1], 1)
        return Workload(
            self.name(),
            "a Google Benchmark program",
            {"any": 1},
            [Variant("tuned")],
            {PARAMETER: self._without_chatter(names, environment, timeout)},
            [],
            0,
            sizes,
            sizes,
            lists_cases=True,
        )

    def _without_chatter(
        self, lines: list[str], environment: Sequence[str], timeout: float
    ) -> list[str]:
        """What the program prints when no benchmark is listed is its own."""
        command = [str(self.path), "--benchmark_list_tests=true", "--benchmark_filter=^$"]
        chatter = set(
            map(str.strip, process.run(command, timeout, environment).stdout.splitlines())
        )
        return [line for line in dict.fromkeys(lines) if line not in chatter]

    def start(self, job: Job, resources: ExitStack) -> Side:
        name, report = dict(job.case.params)[PARAMETER], MemoryFile()
        pattern = re.sub(r"[][\\.^$*+?(){}|]", r"\\\g<0>", name)
        arguments = [
            f"--benchmark_filter=^{pattern}$",
            f"--benchmark_min_time={REPETITION_SECONDS}",
            f"--benchmark_repetitions={REPETITIONS}",
            f"--benchmark_out={report.path}",
            "--benchmark_out_format=json",
        ]
        return WholeProcesses(job, arguments, lambda _: _least_time(report), NOTE)

    def profile(self, job: Job, scope: Scope = Scope.BODY) -> Profile:
        raise ClperfError(
            "Google Benchmark chooses how often to run, so its counts of calls cannot be compared"
        )
