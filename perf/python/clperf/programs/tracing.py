"""Our end of clperf_trace, which logs and redirects the files of a command and its children."""

import functools
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from clperf.model.file_use import Redirect, Redirection, Tracing
from clperf.model.job import Job
from clperf.programs import later_files
from clperf.system.files import MemoryFile

Log = defaultdict[str, dict[str, str]]
"""By kind, each path with its first stamp; perf/trace/file_log.hpp lists the kinds."""


def _completed(redirects: tuple[Redirect, ...]) -> Iterator[Redirect]:
    for rule in redirects:
        if rule.kind in (Redirection.OVERLAY, Redirection.MIRROR) and rule.path:
            rule = Redirect(rule.kind, os.path.realpath(rule.path), os.path.realpath(rule.copy))
            later = later_files.hidden_from(rule.path, rule.copy)
            yield from (Redirect(Redirection.ABSENT, path) for path in later)
        yield rule


def encoded(rules: Iterable[Redirect]) -> bytes:
    return os.fsencode("".join(f"{rule.kind}\0{rule.path}\0{rule.copy}\0" for rule in rules))


@functools.lru_cache(maxsize=64)
def _rules(redirects: tuple[Redirect, ...]) -> MemoryFile:
    return MemoryFile(encoded(_completed(redirects)))


def under(tracer: Path, asked: Tracing, command: Sequence[str]) -> list[str]:
    return [str(tracer), asked.log, _rules(asked.redirects).path, *command]


def traced(job: Job, command: Sequence[str]) -> list[str]:
    """The command, under the tracer if the job asks for that."""
    if job.tracing is None or job.tools.tracer is None:
        return list(command)
    return under(job.tools.tracer, job.tracing, command)


def read_log(path: str) -> Log:
    return parse_log(Path(path).read_bytes())


def parse_log(data: bytes) -> Log:
    fields = os.fsdecode(data).split("\0")[:-1]
    log: Log = defaultdict(dict)
    for kind, named, stamp in zip(fields[::3], fields[1::3], fields[2::3], strict=False):
        log[kind].setdefault(named, stamp)
    return log
