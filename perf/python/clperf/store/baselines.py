"""The stored baselines: <folder>/<device key>/<workload>.json."""

import re
import statistics
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import Self

from clperf.model.cases import Case, identity_of
from clperf.model.devices import Device
from clperf.model.errors import UsageError
from clperf.model.job import Job
from clperf.model.outputs import RecordedOutput
from clperf.model.pace import Pace
from clperf.model.results import Clock, marked, require_plausible
from clperf.model.units import duration
from clperf.system import documents, files, locks
from clperf.system.machine import Conditions


@dataclass(frozen=True)
class Recording:
    """Where, when and from what some cases were measured."""

    date: str
    commit: str
    dirty: bool
    compiler: str
    site: str
    conditions: Conditions
    reference: str
    """Names the copy of the executable in the cache."""
    kernel_dir: bool = False
    program: str | None = None
    """For a workload that was given by its path: that path, as seen from the baselines folder."""

    @property
    def ended(self) -> float:
        """In seconds since 1970; 0 if the date cannot be read."""
        try:
            return datetime.fromisoformat(self.date).timestamp()
        except (ValueError, OverflowError):
            return 0

    def __post_init__(self) -> None:
        # Both become parts of paths and command lines.
        if not re.fullmatch(r"[0-9a-f]*", self.commit + self.reference):
            raise ValueError("commit and reference must be hexadecimal")


@dataclass(frozen=True)
class Entry:
    minima_ns: list[float]
    """The host-clock minimum of each process."""
    device_minima_ns: list[float]
    """Empty unless the device clock saw all of the work."""
    spread: float
    """For people to read: the judge works from the minima."""
    pace: Pace
    threads: int
    cold: bool
    seed: int
    kernel_path: str
    tuning: dict[str, int]
    recording: str
    verified: bool = True
    written: dict[str, float] | None = None
    """For an unverified case, the share of each buffer that a run wrote."""
    outputs: list[RecordedOutput] | None = None
    """Those that have no formula."""

    def __post_init__(self) -> None:
        if len(self.minima_ns) < 2 or len(self.device_minima_ns) == 1:
            raise ValueError("a spread needs at least two minima")
        require_plausible(self.minima_ns + self.device_minima_ns)
        if self.kernel_path not in ("", "cpu", "gpu", "ptx") or min(self.threads, self.seed) < 0:
            raise ValueError("kernel_path must be cpu, gpu or ptx, and threads and seed at least 0")

    @property
    def best_clock(self) -> Clock:
        return Clock.DEVICE if self.device_minima_ns else Clock.HOST

    @property
    def brief(self) -> str:
        return duration(statistics.median(self.minima(self.best_clock))) + marked(self.verified)

    def applied_to(self, job: Job) -> Job:
        """Times are comparable only under the settings that they were recorded with."""
        return replace(job, threads=self.threads, cold=self.cold, seed=self.seed)

    def minima(self, clock: Clock) -> list[float]:
        return self.device_minima_ns if clock is Clock.DEVICE else self.minima_ns


@dataclass(frozen=True)
class BaselineFile:
    device: str
    recordings: dict[str, Recording] = field(default_factory=dict)
    cases: dict[str, Entry] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if len(set(map(identity_of, self.cases))) < len(self.cases):
            raise ValueError("two cases differ only in letter case or spaces")
        for name, entry in self.cases.items():
            if entry.recording not in self.recordings:
                raise ValueError(f'{name} names a recording "{entry.recording}" that is not there')


@dataclass(frozen=True)
class Baseline:
    entry: Entry
    recording: Recording


class Store:
    def __init__(self, folder: Path, key: str, device_name: str) -> None:
        if folder.exists() and not folder.is_dir():
            raise UsageError(f"the baselines folder {folder} is a file")
        self.folder = folder / key
        self._device_name = device_name

    @classmethod
    def for_device(cls, folder: Path, device: Device) -> Self:
        return cls(folder, device.key, device.name)

    @classmethod
    def for_host_of(cls, folder: Path, device: Device) -> Self:
        """A GPU's baselines travel between machines, so those of its host are kept apart."""
        if device.type == "cpu":
            return cls.for_device(folder, device)
        return cls(folder, "cpu-host-" + files.slug(device.site), "host")

    @classmethod
    def all_in(cls, folder: Path) -> list[Self]:
        """For every device that has baselines."""
        return [cls(folder, path.name, "") for path in sorted(folder.glob("*/"))]

    def workloads(self) -> list[str]:
        return sorted(path.stem for path in self.folder.glob("[!.]*.json"))

    def path(self, workload: str) -> Path:
        return self.folder / f"{workload}.json"

    def _read(self, workload: str) -> BaselineFile:
        if not self.path(workload).exists():
            return BaselineFile(self._device_name)
        return documents.load(BaselineFile, self.path(workload))

    def load(self, workload: str) -> dict[Case, Baseline]:
        stored = self._read(workload)
        try:
            return {
                Case.parse(name): Baseline(entry, stored.recordings[entry.recording])
                for name, entry in stored.cases.items()
            }
        except UsageError as error:
            raise UsageError(f"{self.path(workload)}: {error}") from None

    def update(
        self, workload: str, changed: dict[Case, Baseline], retired: Collection[Case] = ()
    ) -> None:
        """Replaces or removes these cases, and keeps the rest."""
        with locks.holding(self.folder / ".lock", f"another writer of {self.folder}"):
            files.remove_drafts(self.path(workload))
            names = {identity_of(case.name) for case in [*changed, *retired]}
            kept = {
                c: b for c, b in self.load(workload).items() if identity_of(c.name) not in names
            }
            merged = sorted((kept | changed).items(), key=lambda item: item[0])
            recordings = {b.entry.recording: b.recording for _, b in merged}
            cases = {case.name: baseline.entry for case, baseline in merged}
            whole = BaselineFile(
                self._device_name or self._read(workload).device,
                dict(sorted(recordings.items())),
                cases,
            )
            if cases:
                documents.save(whole, self.path(workload))
            else:
                self.path(workload).unlink(missing_ok=True)
