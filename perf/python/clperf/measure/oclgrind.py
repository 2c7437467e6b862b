"""Runs a case under Oclgrind, and boils its log down to one finding for each fault and place."""

import re
import tempfile
from dataclasses import dataclass
from pathlib import Path

from clperf.model.devices import Device
from clperf.model.errors import Exit, UnfitError, UsageError
from clperf.model.job import Job
from clperf.model.results import Outcome, Result, ResultFile
from clperf.programs.kinds import program_at
from clperf.system import documents, process

DEVICE = Device("oclgrind", "Oclgrind", "Oclgrind", "", "gpu", "oclgrind", memory_bytes=128 << 20)
MOST_REPORTS = 2000
# Oclgrind's own 32 KiB would turn down kernels that fit a GPU's 48 or 64, or a CPU's cache.
LOCAL_BYTES = 4 << 20

RACE, UNINITIALISED = "data race", "uninitialised value"
_KINDS = {
    "data race": RACE,
    "invalid read": "read out of bounds",
    "invalid write": "write out of bounds",
    "exceeds static array size": "index out of bounds",
    "uninitialized": UNINITIALISED,
    "divergence": "divergent barrier",
}
_PLACE = re.compile(r"At line (\d+) \(column \d+\) of (.+):$", re.MULTILINE)


@dataclass(frozen=True)
class Place:
    file: str
    line: int
    """0 where the compiler has lost track."""
    text: str = ""


@dataclass(frozen=True)
class Fault:
    kind: str
    kernel: str
    places: list[Place]
    count: int
    first: str
    """Oclgrind's words for the first of them."""


def parse_log(log: str) -> list[Fault]:
    """A report starts at the margin, and its details are indented."""
    headlines: dict[tuple[str, str, tuple[Place, ...]], list[str]] = {}
    for report in re.split(r"\n(?=\S)", log):
        headline, _, details = report.strip().partition("\n")
        if details:
            known = (name for words, name in _KINDS.items() if words in headline.lower())
            kernel = re.search(r"Kernel: +(\w+)", details)
            places = {Place(file, int(line)) for line, file in _PLACE.findall(details)}
            ordered = tuple(sorted(places, key=lambda place: (place.file, place.line)))
            key = next(known, headline), kernel[1] if kernel else "", ordered
            headlines.setdefault(key, []).append(headline)
    return [Fault(*key[:2], list(key[2]), len(each), each[0]) for key, each in headlines.items()]


def wrapped(command: list[str], log: Path, has_images: bool) -> list[str]:
    """Takes a command that is on the harness."""
    checks = ["--data-races", "--max-errors", str(MOST_REPORTS)]
    checks += ["--local-mem-size", str(LOCAL_BYTES)]
    # Oclgrind takes whatever is read from an image for uninitialised.
    checks += [] if has_images else ["--uninitialized"]
    return ["oclgrind", *checks, "--log", str(log), *command, "--sanitize"]


def read_log(log: Path) -> tuple[list[Fault], str]:
    """With why it gave up, if it did."""
    text = log.read_text(errors="replace") if log.exists() else ""
    text, fatal, reason = text.partition("OCLGRIND FATAL ERROR")
    return parse_log(text), fatal and f"Oclgrind cannot run it: {reason}"


def run(job: Job) -> tuple[Result, list[Fault]]:
    """Times mean nothing here, but the outcome does."""
    program = program_at(job.executable)
    try:
        with tempfile.TemporaryDirectory() as folder, program.launching(job) as launch:
            log = Path(folder, "log")
            once = [*launch.command, "1", "--budget", "1e-9", "--json", "-"]
            done = process.run(wrapped(once, log, launch.has_images), job.timeout, job.environment)
            faults, fatal = read_log(log)
    except UnfitError as error:
        return Result.failed(job.case, Outcome.SKIPPED, str(error)), []
    except process.HungError as error:
        return Result.failed(job.case, Outcome.BROKEN, f"{error}; try smaller --sizes"), []
    if done.code == Exit.USAGE:
        raise UsageError(f"{job.case.name}: {done.stderr.strip().removeprefix('error: ')}")
    lines = [line for line in done.stdout.splitlines() if line.startswith('{"schema"')]
    if fatal or not lines:
        why = fatal or done.stderr[-2000:]
        return Result.failed(job.case, Outcome.BROKEN, " ".join(why.split())), faults
    return documents.parse(ResultFile, lines[0], "its result").results[0], faults
