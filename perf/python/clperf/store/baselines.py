"""The stored baselines: <folder>/<device key>/<workload>.json."""

import contextlib
import re
import shutil
import statistics
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import Self

from clperf.model.cases import Case, identity_of
from clperf.model.causes import Facts
from clperf.model.devices import Device, hardware_of
from clperf.model.errors import UsageError
from clperf.model.job import Job
from clperf.model.outputs import RecordedOutput
from clperf.model.pace import Pace
from clperf.model.results import Clock, marked, require_plausible
from clperf.model.terms import Terms
from clperf.model.units import duration
from clperf.model.variations import Variation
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
    sources: dict[str, str] | None = None
    """A digest of each source that it used, by its path from the top of the repository."""
    control_ns: dict[str, float] | None = None
    """The times of the control workload's parts."""
    serial: str | None = None
    """See `Device.serial`."""

    def is_from_elsewhere(self, device: Device) -> bool:
        """Cloud machines often share one host name, so another card counts as another machine."""
        is_other_card = bool(self.serial and device.serial) and self.serial != device.serial
        return is_other_card or self.site != device.site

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
        if self.control_ns:
            require_plausible(list(self.control_ns.values()))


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
    facts: Facts | None = None
    terms: Terms | None = None
    variations: dict[str, str] | None = None
    """The other inputs on which the code is well behaved, each with a digest of its outputs."""

    def __post_init__(self) -> None:
        if len(self.minima_ns) < 2 or len(self.device_minima_ns) == 1:
            raise ValueError("a spread needs at least two minima")
        require_plausible(self.minima_ns + self.device_minima_ns)
        for name in self.variations or []:
            Variation.parse(name)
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


def require_no_file(folder: Path) -> None:
    if folder.exists() and not folder.is_dir():
        raise UsageError(f"the baselines folder {folder} is a file")


class Store:
    def __init__(self, folder: Path, key: str, device_name: str, former_key: str = "") -> None:
        """The baselines under `former_key` serve until this store is first written, and are then
        copied. Other devices may share them."""
        require_no_file(folder)
        self.folder = folder / key
        self.device_name = device_name
        self._inherited = folder / former_key if former_key else None

    @classmethod
    def for_device(cls, folder: Path, device: Device) -> Self:
        """A device that its driver has renamed keeps the folder that it had."""
        own = cls(folder, device.key, device.name, device.former_key)
        if own.workloads():
            return own
        earlier = [
            (max((made.ended for made in stored.recordings.values()), default=0), key, name)
            for store in cls.all_in(folder)
            for stored in store._readable()
            for key, name in [(store.folder.name, stored.device)]
            if hardware_of(key, name) == device.hardware
        ]
        return cls(folder, *max(earlier)[1:]) if earlier else own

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

    @property
    def _source(self) -> Path:
        return self._inherited if self._inherited and not self.folder.exists() else self.folder

    def workloads(self) -> list[str]:
        return sorted(path.stem for path in self._source.glob("[!.]*.json"))

    def path(self, workload: str) -> Path:
        return self._source / f"{workload}.json"

    def _read(self, workload: str) -> BaselineFile:
        if not self.path(workload).exists():
            return BaselineFile(self.device_name)
        return documents.load(BaselineFile, self.path(workload))

    def _readable(self) -> Iterator[BaselineFile]:
        """Another device's damaged file need not stop this one."""
        for workload in self.workloads():
            with contextlib.suppress(UsageError):
                yield self._read(workload)

    def others_with(self, workload: str) -> list[str]:
        """The keys of the other devices that have baselines of this workload."""
        stores = self.all_in(self.folder.parent)
        own = (self.folder, self._source)
        return [s.folder.name for s in stores if s.folder not in own and s.path(workload).exists()]

    def load(self, workload: str) -> dict[Case, Baseline]:
        stored = self._read(workload)
        try:
            return {
                Case.parse(name): Baseline(entry, stored.recordings[entry.recording])
                for name, entry in stored.cases.items()
            }
        except UsageError as error:
            raise UsageError(f"{self.path(workload)}: {error}") from None

    def _copy_inherited(self) -> None:
        if (source := self._source) != self.folder and source.is_dir():
            with locks.holding(source / ".lock", f"another writer of {source}"):
                if not self.folder.exists():
                    with files.writing(self.folder):
                        shutil.copytree(source, self.folder)

    def update(
        self, workload: str, changed: dict[Case, Baseline], retired: Collection[Case] = ()
    ) -> None:
        """Replaces or removes these cases, and keeps the rest."""
        self._copy_inherited()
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
                self.device_name or self._read(workload).device,
                dict(sorted(recordings.items())),
                cases,
            )
            if cases:
                documents.save(whole, self.path(workload))
            else:
                self.path(workload).unlink(missing_ok=True)
