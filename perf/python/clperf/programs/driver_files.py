"""Finds out which files belong to the OpenCL driver, wherever it is installed."""

import functools
import hashlib
import os
import re

from clperf.model.devices import Device
from clperf.model.errors import ClperfError
from clperf.model.job import Job, Tools
from clperf.programs.tracing import read_log
from clperf.system import files, process

_CHOOSES_DRIVER = re.compile(r"(OCL|OPENCL|POCL)_|LD_(LIBRARY_PATH|PRELOAD)=")
BUILD_TIMEOUT = 120
_LOG_FORMAT = 2


@functools.cache
def _observed(tools: Tools, device: Device, environment: tuple[str, ...]) -> frozenset[str]:
    """A cold build takes a second or so, and the answer holds as long as the driver does."""
    settings = [f"{name}={value}" for name, value in os.environ.items()] + list(environment)
    identity = repr([_LOG_FORMAT, device, sorted(filter(_CHOOSES_DRIVER.match, settings))])
    kept = files.cache_folder() / "drivers" / hashlib.sha256(os.fsencode(identity)).hexdigest()[:16]
    if not kept.exists():
        if tools.tracer is None or tools.manifest_runner is None:
            return frozenset()
        log = files.MemoryFile()
        exercise = [str(tools.manifest_runner), "--exercise-driver", "1", "1"]
        try:
            command = [str(tools.tracer), log.path, os.devnull, *exercise, "--device", device.index]
            if process.run(command, BUILD_TIMEOUT, environment).code != 0:
                return frozenset()
        except ClperfError:
            return frozenset()
        with open(log.path, "rb") as file:
            files.write_atomically(kept, file.read())
    seen = read_log(str(kept))
    kinds = ("read", "update", "look", "list", "absent", "connect")
    return frozenset[str]().union(*(seen[kind] for kind in kinds))


def of_job(job: Job) -> frozenset[str]:
    """The files and sockets that the driver was seen to use, to compile and run a kernel."""
    return _observed(job.tools, job.device, job.environment)
