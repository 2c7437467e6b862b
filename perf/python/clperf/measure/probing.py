"""A first run of a job, which proves its work and shows which of the user's files it uses."""

import os
import re
import shutil
import stat
import tempfile
import time
import weakref
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from clperf.measure.sampler import FRESH, Sampler
from clperf.model.file_use import FileUse, Tracing
from clperf.model.job import Job, Proof
from clperf.model.pace import Pace
from clperf.model.results import Outcome, Result
from clperf.programs import driver_files, loaders
from clperf.programs.tracing import Log, read_log
from clperf.system.files import MemoryFile

BRIEF = Pace(trials=3)

# What the distribution provides. /usr/local, /usr/src and /opt hold what people put there.
_SYSTEM = re.compile(r"/(usr/(?!local/|src/|home/)|(lib\w*|s?bin|etc|(var/)?run|var/cache)/)")
_KERNEL_OBJECT = re.compile(r"/(\w+)/\d+-\d+-\d+[^/]*/\1\.so$")
_CODE = re.compile(r"\.(so(\.[\d.]+)?|cl)$")


class OutputFolder:
    """Where a run leaves the outputs that are to match a reference's. It goes with this object."""

    def __init__(self) -> None:
        self.path = Path(tempfile.mkdtemp(prefix="clperf-outputs-"))
        weakref.finalize(self, shutil.rmtree, self.path, ignore_errors=True)

    def file(self, number: int) -> Path:
        return self.path / str(number)


@dataclass(frozen=True)
class Probe:
    job: Job
    """For the runs that follow, which need neither a proof nor, mostly, the tracer."""
    result: Result
    files: FileUse
    folder: OutputFolder = field(default_factory=OutputFolder)

    @property
    def output_files(self) -> list[Path]:
        return [self.folder.file(number) for number in range(len(self.result.outputs))]

    def expecting(self, files: Sequence[Path | None]) -> Self:
        """Every later run of its job compares each output with one of these."""
        if not any(files):
            return self
        folder = Path(tempfile.mkdtemp(dir=self.folder.path))
        for number, file in enumerate(files):
            if file:
                (folder / str(number)).symlink_to(file)
        return replace(self, job=replace(self.job, expected_outputs=folder))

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
    own = f"{job.leaves_outputs_in}/", os.path.join(tempfile.gettempdir(), loaders.FOLDER_PREFIX)

    def users(paths: set[str]) -> set[str]:
        outside = driver_files.outside_kernel_caches(
            job, {p for p in paths if not p.startswith(own)}
        )
        return {p for p in outside if not _SYSTEM.match(p) and os.path.realpath(p) not in tools}

    updated = {path for path in log["update"] if not _is_untouched_since(path, began_ns)}
    written = log["write"] | updated
    read = set(filter(os.path.isfile, users(log["read"] | log["update"]) - written))
    peers = set(filter(_is_socket, users(log["connect"] - log["bind"])))
    absent = users(log["absent"]) - written
    program = {os.path.abspath(job.executable), os.path.realpath(job.executable)}
    loaded_opencl = any("/libOpenCL" in path for path in log["read"])
    if (read - program or peers) and loaded_opencl:
        drivers = driver_files.of_job(job) - program
        read, peers, absent = read - drivers, peers - drivers, absent - drivers
    gaps = [f"it talks to another process through {peer}" for peer in sorted(peers)]
    return FileUse(
        followed=bool(log["read"]),
        read=tuple(sorted(read)),
        absent=tuple(sorted(absent)),
        installed=tuple(sorted(p for p in log["read"] if _SYSTEM.match(p) and _CODE.search(p))),
        gaps=(*gaps, *sorted(log["unseen"])),
        kernel_objects=tuple(sorted(filter(_KERNEL_OBJECT.search, log["read"]))),
        loaded_opencl=loaded_opencl,
        wrote=bool(users(written)),
        redirected=bool(log["moved"]),
    )


def _traced(job: Job, pace: Pace, sample: Sampler) -> Probe:
    # The times that files are stamped with lag behind the clock by up to a tick.
    log, began_ns = MemoryFile(), time.time_ns() - 10_000_000
    tracing = replace(job.tracing or Tracing(), log=log.path)
    folder = OutputFolder()
    first = replace(job, tracing=tracing, leaves_outputs_in=folder.path)
    (result,) = sample([first], pace)
    files = _sorted_out(first, read_log(log.path), began_ns)
    later = replace(job, proof=Proof.NONE, tracing=job.tracing if files.redirected else None)
    return Probe(later, result, files, folder)


def probe(job: Job, pace: Pace = BRIEF, sample: Sampler = FRESH) -> Probe:
    """It also fills the driver's kernel cache."""
    began = time.monotonic()
    first = _traced(job, pace, sample)
    crashed = first.result.outcome is Outcome.BROKEN and time.monotonic() - began < job.timeout
    if not (crashed and first.files.followed):
        return first
    # A few programs cannot run under a tracer, such as those that trace themselves. One that only
    # crashes now and then must not pass for one of those.
    plain, folder = replace(job, tracing=None), OutputFolder()
    (result,) = sample([replace(plain, leaves_outputs_in=folder.path)], pace)
    if not result.ok or _traced(job, pace, sample).result.ok:
        return first
    return Probe(replace(plain, proof=Proof.NONE), result, FileUse(), folder)


def settled_probe(job: Job, pace: Pace = BRIEF, sample: Sampler = FRESH) -> Probe:
    """A first run may make files, such as a cache, that every later one reads."""
    first = probe(job, pace, sample)
    return probe(job, pace, sample) if first.files.wrote and first.result.ok else first


def in_like_conditions(old: Probe, new: Probe) -> tuple[Job, Job]:
    """The tracer slows the opening of files, so if one side needs it, both get it."""
    if old.job.tracing is None and new.job.tracing is None:
        return old.job, new.job
    first, second = (replace(p.job, tracing=p.job.tracing or Tracing()) for p in (old, new))
    return first, second
