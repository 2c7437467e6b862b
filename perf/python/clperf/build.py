"""A build folder: its workloads, its devices and its commit, as its executables report them."""

import functools
import os
from dataclasses import dataclass, field
from pathlib import Path

from clperf import documents, files, process
from clperf.errors import ClperfError, Exit, NoDeviceError, UsageError
from clperf.model import Commit, Device, VerdictFile

LISTING_TIMEOUT = 120


@dataclass(frozen=True)
class Variant:
    name: str
    on_host: bool
    gated: bool
    missing: str
    limits: dict[str, list[str]]


@dataclass(frozen=True)
class SizePlan:
    gate: list[int]
    sweep_end: int


@dataclass(frozen=True)
class Workload:
    """The first type, variant and parameter value are the defaults."""

    name: str
    summary: str
    types: dict[str, int]
    """Bytes an element, by name."""
    variants: list[Variant]
    parameters: dict[str, list[str]]
    also_gate: list[str]
    buffers: float
    cpu_sizes: SizePlan
    gpu_sizes: SizePlan

    def variant(self, name: str) -> Variant | None:
        return next((variant for variant in self.variants if variant.name == name), None)

    def sizes(self, device: Device, variant: Variant) -> SizePlan:
        return self.gpu_sizes if device.type == "gpu" and not variant.on_host else self.cpu_sizes


@dataclass(frozen=True)
class DeviceList:
    devices: list[Device] = field(default_factory=list)
    selected: str = ""


def _ask(
    executable: Path, record: type[documents.Record], words: list[str], environment: tuple[str, ...]
) -> documents.Record:
    finished = process.run([executable, *words, "--json", "-"], LISTING_TIMEOUT, environment)
    if finished.code == Exit.USAGE:
        raise UsageError(finished.stderr.strip().removeprefix("error: "))
    if finished.code != 0:
        ending = process.describe_exit(finished.code)
        raise ClperfError(f"{executable} {words[0]} {ending}: {finished.stderr.strip()}")
    # A driver may print lines of its own around the listing.
    lines = [line for line in finished.stdout.splitlines() if line.startswith('{"schema"')]
    return documents.parse(record, lines[0] if lines else "", f"the listing of {executable}")


class Build:
    def __init__(self, folder: Path, environment: tuple[str, ...] = ()) -> None:
        self.folder = folder.absolute()
        self.environment = environment
        self.executables = self.executables_in(self.folder)
        if not self.executables:
            raise UsageError(
                f"there are no perf_* executables in {self.folder / 'perf'}; build them with "
                "scripts/quickstart, or name another folder with --build-dir"
            )
        self._workloads: dict[str, Workload] = {}

    @staticmethod
    def executables_in(folder: Path) -> dict[str, Path]:
        return {
            path.name.removeprefix("perf_"): path
            for path in sorted((folder / "perf").glob("perf_*"))
            if path.is_file() and not path.suffix and os.access(path, os.X_OK)
        }

    @staticmethod
    def verdicts_folder(folder: Path) -> Path:
        """Where each of CTest's tests leaves its verdicts."""
        return folder / "perf" / "verdicts"

    @staticmethod
    def load_verdicts(folder: Path) -> list[VerdictFile]:
        paths = sorted(Build.verdicts_folder(folder).glob("*.json"))
        return [documents.load(VerdictFile, path) for path in paths]

    def find(self, name: str) -> str | None:
        """The workload that someone means by `name`."""
        known = {known.lower(): known for known in self.executables}
        return known.get(name.strip().lower().removeprefix("perf_"))

    def workload(self, name: str) -> Workload:
        found = self.find(name)
        if found is None:
            choices = ", ".join(self.executables)
            raise UsageError(f'there is no workload "{name}"; choose from: {choices}')
        if found not in self._workloads:
            workload = _ask(self.executables[found], Workload, ["--list"], self.environment)
            if workload.name != found:
                raise UsageError(f'perf_{found} calls itself "{workload.name}"; rename one of them')
            self._workloads[found] = workload
        return self._workloads[found]

    def workloads(self, names: list[str]) -> list[Workload]:
        """All of them if `names` is empty."""
        return list({w.name: w for w in map(self.workload, names or self.executables)}.values())

    def list_devices(self, selector: str | None = None) -> DeviceList:
        # Any executable can answer, so one that is damaged need not stop the others.
        failure = ClperfError()
        for executable in self.executables.values():
            try:
                words = ["--list-devices", "--device", selector or " "]
                return _ask(executable, DeviceList, words, self.environment)
            except UsageError:
                raise
            except ClperfError as error:
                failure = error
        raise failure

    def devices(self, selector: str | None) -> list[Device]:
        """`selector` is what an executable's --device takes, or "all"."""
        everything = (selector or "").strip().lower() == "all"
        listing = self.list_devices(None if everything else selector)
        if not listing.devices:
            raise NoDeviceError(
                "no OpenCL device was found; install a driver such as pocl-opencl-icd, and if "
                "PoCL is installed, see that its cache folder (POCL_CACHE_DIR) is writable"
            )
        return [d for d in listing.devices if everything or d.index == listing.selected]

    @functools.cached_property
    def commit(self) -> Commit:
        path = self.folder / "perf" / "commit.json"
        if not path.exists():
            return Commit()
        return documents.parse(Commit, files.read_text(path), path, versioned=False)

    @functools.cached_property
    def cmake_cache(self) -> dict[str, str]:
        path = self.folder / "CMakeCache.txt"
        lines = files.read_text(path).splitlines() if path.exists() else []
        entries = (line.partition("=") for line in lines if not line.startswith(("#", "//")))
        return {name.partition(":")[0]: value for name, equals, value in entries if equals}

    @property
    def source(self) -> Path:
        """The project that was built, or the current folder if that is unknown or gone."""
        home = self.cmake_cache.get("CMAKE_HOME_DIRECTORY")
        return Path(home) if home and Path(home).is_dir() else Path.cwd()
