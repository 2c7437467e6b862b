"""Runs an application under a sampling profiler: py-spy for Python, and otherwise Linux's perf."""

import os
import re
import shutil
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from clperf.model import parts
from clperf.model.errors import ClperfError
from clperf.model.job import Job
from clperf.model.profiles import HostSamples
from clperf.model.suites import START_UP
from clperf.programs.applications.place import Place
from clperf.programs.applications.warm_up import WarmUp
from clperf.programs.tracing import read_log
from clperf.system import process

PY_SPY_HERTZ, PERF_HERTZ = 250, 1000
_IN_TEST = "pytest_runtestloop (main.py)"
Stacks = Iterator[tuple[tuple[str, ...], int]]


def _run_under(profiler: list[str], warm_up: WarmUp, job: Job) -> None:
    if test := parts.test_in(parts.part_of(job.case)):
        job = replace(job, left_out=frozenset(warm_up.tests) - {test})
    with closing(warm_up.run(job, Place(warm_up.place))) as run:
        run.wrapper = profiler
        run.run_on()


def _by_py_spy(tool: str, file: Path, warm_up: WarmUp, job: Job) -> Stacks:
    """The tracer holds ptrace, so py-spy only reads the program's memory."""
    options = ["--nonblocking", "--subprocesses", "--nolineno", "--rate", str(PY_SPY_HERTZ)]
    _run_under([tool, "record", *options, "-f", "raw", "-o", str(file), "--"], warm_up, job)
    is_of_tests = START_UP in job.left_out or parts.test_in(parts.part_of(job.case))
    for line in file.read_text(errors="replace").splitlines():
        stack, _, count = line.rpartition(" ")
        frames = (re.fullmatch(r"(\S+) \((?:.*/)?(.*)\)", frame) for frame in stack.split(";"))
        # Python's own importer is in every import, and names none.
        functions = tuple(f"{f[1]} ({f[2]})" for f in frames if f and "<frozen" not in f[2])
        yield functions if not is_of_tests or _IN_TEST in functions else (), int(count)


def _by_perf(tool: str, file: Path, warm_up: WarmUp, job: Job) -> Stacks:
    """Few programs keep their frame pointers, so only the innermost function is known."""
    options = ["-q", "-N", "-B", "-e", "cpu-clock:u", "-F", str(PERF_HERTZ)]
    _run_under([tool, "record", *options, "-o", str(file), "--"], warm_up, job)
    report = process.run([tool, "script", "-i", file, "-F", "ip,sym,dso"], job.timeout).stdout
    for function, path in re.findall(r"(?m)^ *[0-9a-f]+ (.*) \((.*)\)$", report):
        name = os.path.basename(path)
        # A CPU's driver runs each kernel from a library of its name.
        if name.removesuffix(".so") not in warm_up.profile.kernels and name != "clperf_trace":
            yield (name if function == "[unknown]" else f"{function} ({name})",), 1


def of_run(warm_up: WarmUp, job: Job) -> HostSamples | None:
    is_python = any("/encodings/" in path for path in read_log(warm_up.log.path)["read"])
    name, sample, hertz = (
        ("py-spy", _by_py_spy, PY_SPY_HERTZ) if is_python else ("perf", _by_perf, PERF_HERTZ)
    )
    if not (tool := shutil.which(name) or shutil.which(name, path=Path(sys.executable).parent)):
        return None
    stacks = Counter[tuple[str, ...]]()
    with tempfile.TemporaryDirectory() as folder:
        try:
            for stack, count in sample(tool, Path(folder, "samples"), warm_up, job):
                stacks[stack] += count
        except (ClperfError, OSError):
            return None
    return HostSamples(name, 1e9 / hertz, stacks) if stacks else None
