"""The device's measured copy bandwidth, which rates are shown as a share of."""

import contextlib
import time
from dataclasses import dataclass
from pathlib import Path

from clperf.measure import runner
from clperf.model.cases import Case
from clperf.model.devices import Device
from clperf.model.errors import ClperfError
from clperf.model.job import Job
from clperf.project.build import Build
from clperf.system import documents, files

# Well beyond the caches of either kind of device.
GPU_FLOATS, CPU_FLOATS = 2**28, 2**24
VALID_SECONDS = 24 * 3600
TIMEOUT = 120


@dataclass(frozen=True)
class _Measured:
    driver: str
    time: float
    bytes_per_second: float


def _executable(build: Build, device: Device) -> Path | None:
    """Another project borrows clperf's own. A simulator would take minutes, to no purpose."""
    found = build.tool("perf_bandwidth") if device.platform != "Oclgrind" else None
    if found is None or found.is_relative_to(build.folder):
        return found
    return found if device in Build(found.parents[1]).list_devices().devices else None


def _measure(executable: Path, device: Device) -> float | None:
    """The better of the driver's copy and ours: PoCL copies on one core."""
    size = min(GPU_FLOATS if device.type == "gpu" else CPU_FLOATS, device.memory_bytes // 64)
    cases = [Case("bandwidth", variant, "float", size) for variant in ("driver", "tuned")]
    jobs = [Job(executable, case, device, TIMEOUT) for case in cases]
    results = runner.until_settled(jobs, trials=20)
    return max((1e9 * r.bytes_per_ns for r in results if r.ok), default=None)


def of_device(build: Build, device: Device) -> float | None:
    """Bytes read and written a second, or None if this build cannot measure it."""
    path = files.cache_folder() / "bandwidth" / f"{device.key}-{files.slug(device.site)}.json"
    with contextlib.suppress(ClperfError):
        cached = documents.load(_Measured, path)
        if cached.driver == device.driver and 0 <= time.time() - cached.time < VALID_SECONDS:
            return cached.bytes_per_second
    rate = None
    with contextlib.suppress(ClperfError):
        executable = _executable(build, device)
        if executable and (rate := _measure(executable, device)):
            documents.save(_Measured(device.driver, time.time(), rate), path)
    return rate
