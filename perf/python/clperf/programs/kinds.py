"""The three kinds of file that can be a workload, and how those that serve are started."""

import functools
import mmap
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path

from clperf.model.errors import ClperfError
from clperf.model.job import Job
from clperf.model.results import Result

SNAPSHOT_SUFFIX = ".snapshot"
# Only a program on the harness holds this. Asking any other with --list would run its benchmark.
HARNESS_MARK = b"--list-devices"


class Kind(Enum):
    HARNESS = auto()
    MANIFEST = auto()
    PLAIN = auto()
    """Takes N and prints `time: X ms`."""


class UnfitError(ClperfError):
    """The case is too large for the device or the host."""


def is_manifest(path: Path) -> bool:
    return path.suffix.lower() in (".toml", SNAPSHOT_SUFFIX)


def is_executable(path: Path) -> bool:
    return os.path.isfile(path) and os.access(path, os.X_OK)


@functools.cache
def _has_mark(path: Path, _changed: int) -> bool:
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as contents:
        return contents.find(HARNESS_MARK) >= 0


def kind_of(path: Path) -> Kind:
    if is_manifest(path):
        return Kind.MANIFEST
    try:
        return Kind.HARNESS if _has_mark(path, path.stat().st_mtime_ns) else Kind.PLAIN
    except (OSError, ValueError):
        # Empty or unreadable: starting it will say what is wrong.
        return Kind.HARNESS


@dataclass(frozen=True)
class Launch:
    command: list[str]
    complete: Callable[[Result], Result] = lambda result: result
    """Adds what only the driver knows."""


@contextmanager
def launching(job: Job) -> Iterator[Launch]:
    """The command stays valid inside the block. Raises UnfitError."""
    if not is_manifest(job.executable):
        yield Launch([str(job.executable), *job.arguments()])
        return
    from clperf.manifests import plans

    with plans.launching(job) as launch:
        yield launch
