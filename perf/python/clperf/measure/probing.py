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

from clperf.measure.comparison import pairs_to_start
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
    in_turns: Sequence[Result] = ()
    """Its runs in the first pairs of a comparison, if it was made as one of them."""

    @property
    def lone_run(self) -> Result | None:
        """Only a run that took no turns can be set against stored times."""
        return None if self.in_turns else self.result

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


class _Watch:
    """Follows one run of a job."""

    def __init__(self, job: Job) -> None:
        self._job, self._log, self._folder = job, MemoryFile(), OutputFolder()
        # The times that files are stamped with lag behind the clock by up to a tick.
        self._began_ns = time.time_ns() - 10_000_000
        tracing = replace(job.tracing or Tracing(), log=self._log.path)
        self.watched = replace(job, tracing=tracing, leaves_outputs_in=self._folder.path)

    def _seen(self, result: Result, in_turns: Sequence[Result]) -> Probe:
        job, files = self._job, _sorted_out(self.watched, read_log(self._log.path), self._began_ns)
        later = replace(job, proof=Proof.NONE, tracing=job.tracing if files.redirected else None)
        return Probe(later, result, files, self._folder, in_turns)

    def probe(
        self, result: Result, pace: Pace, sample: Sampler, in_turns: Sequence[Result] = ()
    ) -> Probe:
        job, first = self._job, self._seen(result, in_turns)
        in_time = time.time_ns() - self._began_ns < 1e9 * job.timeout
        if not (first.result.outcome is Outcome.BROKEN and in_time and first.files.followed):
            return first
        # A few programs cannot run under a tracer, such as those that trace themselves. One that
        # only crashes now and then must not pass for one of those.
        plain, folder, again = replace(job, tracing=None), OutputFolder(), _Watch(job)
        (result,) = sample([replace(plain, leaves_outputs_in=folder.path)], pace)
        if not result.ok or sample([again.watched], pace)[0].ok:
            return first
        return Probe(replace(plain, proof=Proof.NONE), result, FileUse(), folder)


def probe(job: Job, pace: Pace = BRIEF, sample: Sampler = FRESH) -> Probe:
    """It also fills the driver's kernel cache."""
    watch = _Watch(job)
    return watch.probe(sample([watch.watched], pace)[0], pace, sample)


def probe_in_pairs(old: Job, new: Job, pace: Pace, sample: Sampler) -> tuple[Probe, Probe]:
    """Starts the first pairs of a comparison at once, and takes the probes from one of them. That
    saves two starts of a GPU's driver. The old code has proved its work when it was recorded."""
    unproved = replace(old, proof=Proof.NONE)
    watches = _Watch(new), _Watch(unproved)
    tracing = new.tracing or (old.tracing and Tracing())
    others = [replace(new, proof=Proof.NONE, tracing=tracing), unproved]
    count = pairs_to_start(old, new, pace, 0)
    runs = sample([watch.watched for watch in watches] + others * (count - 1), pace)
    after, before = (
        each.probe(runs[i], pace, sample, runs[i::2]) for i, each in enumerate(watches)
    )
    return before, after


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
