"""Tells which kind of program a file is. Nothing outside this package needs to know."""

import contextlib
import os
from pathlib import Path

from clperf.manifests import SNAPSHOT_SUFFIX
from clperf.model.errors import UsageError
from clperf.programs.applications import description
from clperf.programs.applications.description import is_application
from clperf.programs.google_benchmark import GoogleBenchmark, is_google_benchmark
from clperf.programs.harness import HarnessExecutable, is_on_harness
from clperf.programs.prints_time import TimePrinter
from clperf.programs.program import Program


def is_executable(path: Path) -> bool:
    return os.path.isfile(path) and os.access(path, os.X_OK)


def is_named_like_program(path: Path) -> bool:
    """Whether its name alone shows that the file is a workload."""
    return path.suffix.lower() in (".toml", SNAPSHOT_SUFFIX)


def is_program(path: Path) -> bool:
    return is_named_like_program(path) or (path.suffix != ".json" and is_executable(path))


def build_command_of(path: Path) -> list[str]:
    """Empty if it has none, or is damaged, which its own run will say."""
    with contextlib.suppress(UsageError):
        if is_application(path) and (found := description.load(path)).build:
            return ["env", "-C", found.folder, "--", *found.build]
    return []


def program_at(path: Path) -> Program:
    if is_named_like_program(path) and is_application(path):
        from clperf.programs.applications.program import ApplicationProgram

        return ApplicationProgram(path)
    if is_named_like_program(path):
        # NumPy comes with it, and takes longer to import than all the rest.
        from clperf.programs.manifest import ManifestProgram

        return ManifestProgram(path)
    if is_on_harness(path):
        return HarnessExecutable(path)
    return GoogleBenchmark(path) if is_google_benchmark(path) else TimePrinter(path)
