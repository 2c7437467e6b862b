"""A first run of a job, which proves its work and shows which of the user's files it uses."""

import os
import re
import stat
import time
from dataclasses import dataclass, replace

from clperf.measure.comparison import Sampler
from clperf.measure.runner import in_lockstep
from clperf.model.file_use import FileUse, Tracing
from clperf.model.job import Job, Proof
from clperf.model.pace import Pace
from clperf.model.results import Outcome, Result
from clperf.programs import driver_files
from clperf.programs.tracing import Log, read_log
from clperf.system.files import MemoryFile

BRIEF = Pace(trials=3)

# What the distribution provides. /usr/local, /usr/src and /opt hold what people put there.
_SYSTEM = re.compile(r"/(usr/(?!local/|src/|home/)|(lib\w*|s?bin|etc|(var/)?run|var/cache)/)")
_CODE = re.compile(r"\.(so(\.[\d.]+)?|cl)$")


@dataclass(frozen=True)
class Probe:
    job: Job
    """For the runs that follow, which need neither a proof nor, mostly, the tracer."""
    result: Result
    files: FileUse

    @property
    def pace(self) -> Pace:
        return Pace.suiting(self.result) if self.result.ok else BRIEF


def _is_socket(address: str) -> bool:
    """A name that is no path stands for a port, or for a socket outside the file system."""
    if not address.startswith("/"):
        return True
    return os.path.exists(address) and stat.S_ISSOCK(os.stat(address).st_mode)


def _is_untouched_since(path: str, began_ns: int) -> bool:
    return os.path.isfile(path) and os.stat(path).st_ctime_ns < began_ns


def _sorted_out(job: Job, log: Log, began_ns: int) -> FileUse:
    """Leaves out what belongs to the system, the driver or clperf, and what the run made."""
    tools = {os.path.realpath(path) for path in vars(job.tools).values() if path}

    def users(paths: set[str]) -> set[str]:
        outside = driver_files.outside_kernel_caches(job, paths)
        return {p for p in outside if not _SYSTEM.match(p) and os.path.realpath(p) not in tools}

    updated = {path for path in log["update"] if not _is_untouched_since(path, began_ns)}
    written = log["write"] | updated
    read = set(filter(os.path.isfile, users(log["read"] | log["update"]) - written))
    peers = set(filter(_is_socket, users(log["connect"] - log["bind"])))
    absent = users(log["absent"]) - written
    program = {os.path.abspath(job.executable), os.path.realpath(job.executable)}
    if (read - program or peers) and any("/libOpenCL" in path for path in log["read"]):
        drivers = driver_files.of_job(job) - program
        read, peers, absent = read - drivers, peers - drivers, absent - drivers
    gaps = [f"it talks to another process through {peer}" for peer in sorted(peers)]
    return FileUse(
        followed=bool(log["read"]),
        read=tuple(sorted(read)),
        absent=tuple(sorted(absent)),
        installed=tuple(sorted(p for p in log["read"] if _SYSTEM.match(p) and _CODE.search(p))),
        gaps=(*gaps, *sorted(log["unseen"])),
        wrote=bool(users(written)),
        redirected=bool(log["moved"]),
    )


def _traced(job: Job, pace: Pace, sample: Sampler) -> Probe:
    # The times that files are stamped with lag behind the clock by up to a tick.
    log, began_ns = MemoryFile(), time.time_ns() - 10_000_000
    tracing = replace(job.tracing or Tracing(), log=log.path)
    (result,) = sample([replace(job, tracing=tracing)], pace)
    files = _sorted_out(job, read_log(log.path), began_ns)
    later = replace(job, proof=Proof.NONE, tracing=job.tracing if files.redirected else None)
    return Probe(later, result, files)


def probe(job: Job, pace: Pace = BRIEF, sample: Sampler = in_lockstep) -> Probe:
    """It also fills the driver's kernel cache."""
    began = time.monotonic()
    first = _traced(job, pace, sample)
    crashed = first.result.outcome is Outcome.BROKEN and time.monotonic() - began < job.timeout
    if not (crashed and first.files.followed):
        return first
    # A few programs cannot run under a tracer, such as those that trace themselves. One that only
    # crashes now and then must not pass for one of those.
    plain = replace(job, tracing=None)
    (result,) = sample([plain], pace)
    if not result.ok or _traced(job, pace, sample).result.ok:
        return first
    return Probe(replace(plain, proof=Proof.NONE), result, FileUse())


def settled_probe(job: Job, pace: Pace = BRIEF, sample: Sampler = in_lockstep) -> Probe:
    """A first run may make files, such as a cache, that every later one reads."""
    first = probe(job, pace, sample)
    return probe(job, pace, sample) if first.files.wrote and first.result.ok else first


def in_like_conditions(old: Probe, new: Probe) -> tuple[Job, Job]:
    """The tracer slows the opening of files, so if one side needs it, both get it."""
    if old.job.tracing is None and new.job.tracing is None:
        return old.job, new.job
    first, second = (replace(p.job, tracing=p.job.tracing or Tracing()) for p in (old, new))
    return first, second
