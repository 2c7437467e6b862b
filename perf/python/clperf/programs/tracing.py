"""Our end of clperf_trace, which logs and redirects the files of a command and its children."""

import functools
import os
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from clperf.model.file_use import Redirect
from clperf.model.job import Job
from clperf.system.files import MemoryFile

Log = defaultdict[str, set[str]]
"""Paths by kind; perf/trace/file_watch.hpp lists the kinds."""


@functools.lru_cache(maxsize=16)
def _rules(redirects: tuple[Redirect, ...]) -> MemoryFile:
    return MemoryFile(os.fsencode("".join(f"{r.kind}\0{r.path}\0{r.copy}\0" for r in redirects)))


def traced(job: Job, command: Sequence[str]) -> list[str]:
    """The command, under the tracer if the job asks for that."""
    if job.tracing is None or job.tools.tracer is None:
        return list(command)
    return [str(job.tools.tracer), job.tracing.log, _rules(job.tracing.redirects).path, *command]


def read_log(path: str) -> Log:
    fields = os.fsdecode(Path(path).read_bytes()).split("\0")
    log: Log = defaultdict(set)
    for kind, named in zip(fields[::2], fields[1::2], strict=False):
        log[kind].add(named)
    return log
