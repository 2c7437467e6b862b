"""An executable that is linked with Google Benchmark. Each of its benchmarks is a case."""

import functools
import mmap
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from clperf.model.errors import ClperfError
from clperf.model.foreign_results import numbered
from clperf.model.job import Job
from clperf.model.profiles import Profile, Scope
from clperf.model.results import UNVERIFIED, Clock, Outcome
from clperf.model.workloads import SizePlan, Variant, Workload
from clperf.programs import google_report
from clperf.programs.program import Program
from clperf.programs.turns import Side
from clperf.programs.whole_processes import SkippedError, WholeProcesses
from clperf.system import documents, files, process
from clperf.system.files import MemoryFile

PARAMETER = "benchmark"
NOTE = f"{UNVERIFIED}: Google Benchmark only gives a time, so whole processes take turns"
# Speed differs more between processes than within one, so each gets a few short repetitions.
REPETITIONS, REPETITION_SECONDS = 5, 0.005

# The library's name where it is linked dynamically, and one of its flags where it is not.
_MARKS = (b"libbenchmark.so", b"benchmark_list_tests")


@functools.cache
def _is_marked(path: Path, _changed: int) -> bool:
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as contents:
        return any(contents.find(mark) >= 0 for mark in _MARKS)


def is_google_benchmark(path: Path) -> bool:
    return _is_marked(path, path.stat().st_mtime_ns)


def _filter_for(name: str) -> str:
    """It lets namesakes run too. In POSIX's expressions, a closing bracket takes no backslash."""
    names = dict.fromkeys([name, re.sub(r" #\d+$", "", name)])
    patterns = (re.sub(r"[\\.^$*+?()[{|]", r"\\\g<0>", n).replace("}", "[}]") for n in names)
    return f"^ *({'|'.join(patterns)}) *$"


def _least_time(report: MemoryFile, name: str) -> float:
    path = Path(report.path)
    text = google_report.in_c_locale(files.read_text(path, errors="replace"))
    value = documents.parse_json(text, "its report") if text.strip() else {"benchmarks": []}
    results = google_report.read(value, path).results
    if (result := next((r for r in results if r.case.strip() == name), None)) is None:
        raise ClperfError("it ran no benchmark of this name")
    if result.outcome is Outcome.SKIPPED:
        raise SkippedError(result.message)
    if not result.ok:
        raise ClperfError(f"the benchmark gave up: {result.message}")
    return result.minimum(Clock.HOST)


def _benchmarks_in(first: list[str], unlisted: list[str], second: list[str]) -> list[str]:
    """Of two listings, and of what the program printed between them with nothing to list. Its own
    lines either differ from run to run, or are in all three but for a count."""
    own = Counter(unlisted)
    names = Counter(first) & Counter(second)
    names, counted = names - own, Counter(re.sub(r"\d+", "", n) for n in (own - names).elements())
    found = []
    for line in first:
        names[line] -= 1
        if names[line] >= 0 and counted[shape := re.sub(r"\d+", "", line)] > 0:
            counted[shape] -= 1
        elif names[line] >= 0:
            found.append(line)
    return list(numbered(found))


@dataclass
class GoogleBenchmark(Program):
    path: Path

    def _lines(self, environment: Sequence[str], timeout: float, *more: str) -> list[str]:
        """A filter that a wrapping script gives holds, and one in the environment does not."""
        command = [str(self.path), "--benchmark_list_tests=true", *more]
        done = process.run(command, timeout, [*environment, "BENCHMARK_FILTER=."])
        lines = [line.strip() for line in done.stdout.splitlines() if line.strip()]
        if not more and (done.code != 0 or not lines):
            ending = process.describe_exit(done.code)
            raise ClperfError(
                f"{self.path} listed no benchmark and {ending}: {done.stderr.strip()}"
            )
        return lines

    def describe(self, environment: Sequence[str], timeout: float) -> Workload:
        filters: list[list[str]] = [[], ["--benchmark_filter=^$"], []]
        names = _benchmarks_in(*(self._lines(environment, timeout, *each) for each in filters))
        if not names:
            raise ClperfError(f"{self.path} has no benchmark")
        sizes = SizePlan([1], 1)
        return Workload(
            self.name(),
            "a Google Benchmark program",
            {"any": 1},
            [Variant("tuned")],
            {PARAMETER: names},
            [],
            0,
            sizes,
            sizes,
            lists_cases=True,
        )

    def start(self, job: Job, resources: ExitStack) -> Side:
        name, report = dict(job.case.params)[PARAMETER], MemoryFile()
        arguments = [
            f"--benchmark_filter={_filter_for(name)}",
            f"--benchmark_min_time={REPETITION_SECONDS}",
            f"--benchmark_repetitions={REPETITIONS}",
            f"--benchmark_out={report.path}",
            "--benchmark_out_format=json",
        ]
        return WholeProcesses(job, arguments, lambda _: _least_time(report, name), NOTE)

    def profile(self, job: Job, scope: Scope = Scope.BODY) -> Profile:
        raise ClperfError(
            "Google Benchmark chooses how often to run, so its counts of calls cannot be compared"
        )
