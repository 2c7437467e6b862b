"""Finds out which files belong to the OpenCL driver, wherever it is installed."""

import functools
import hashlib
import os
import re
from collections.abc import Iterator

from clperf.model.devices import Device
from clperf.model.errors import ClperfError
from clperf.model.job import Job, Tools
from clperf.programs.tracing import read_log
from clperf.system import files, process

_CHOOSES_DRIVER = re.compile(r"(OCL|OPENCL|POCL)_|LD_(LIBRARY_PATH|PRELOAD)=")
# Drivers keep compiled kernels in folders with these names, unless a variable names another.
_CACHES = ["pocl/kcache", "pocl/uncached", ".nv", "neo_compiler_cache", "cl_cache", "comgr"]
_CACHES += ["mesa_shader_cache", "mesa_shader_cache_db", "mesa_shader_cache_sf"]
_CACHE_VARIABLES = ("POCL_CACHE_DIR", "CUDA_CACHE_PATH", "MESA_SHADER_CACHE_DIR", "NEO_CACHE_DIR")
BUILD_TIMEOUT = 120


def marks_of_caches(job: Job) -> list[str]:
    """A path that holds one of these is in a driver's kernel cache."""
    variables = os.environ | dict(setting.split("=", 1) for setting in job.environment)
    folders = [variables[name] for name in _CACHE_VARIABLES if variables.get(name)]
    return [f"/{name}/" for name in _CACHES] + [os.path.abspath(f) + "/" for f in folders]


def outside_kernel_caches(job: Job, paths: set[str]) -> Iterator[str]:
    marks = marks_of_caches(job)
    return (path for path in paths if not any(mark in path for mark in marks))


@functools.cache
def _observed(tools: Tools, device: Device, environment: tuple[str, ...]) -> frozenset[str]:
    """A cold build takes a second or so, and the answer holds as long as the driver does."""
    settings = [f"{name}={value}" for name, value in os.environ.items()] + list(environment)
    identity = repr([device, sorted(filter(_CHOOSES_DRIVER.match, settings))])
    kept = files.cache_folder() / "drivers" / hashlib.sha256(os.fsencode(identity)).hexdigest()[:16]
    if not kept.exists():
        if tools.tracer is None or tools.manifest_runner is None:
            return frozenset()
        log = files.MemoryFile()
        exercise = [
            str(tools.manifest_runner),
            "--exercise-driver",
            "1",
            "1",
            "--device",
            device.index,
        ]
        try:
            command = [str(tools.tracer), log.path, os.devnull, *exercise]
            if process.run(command, BUILD_TIMEOUT, environment).code != 0:
                return frozenset()
        except ClperfError:
            return frozenset()
        with open(log.path, "rb") as file:
            files.write_atomically(kept, file.read())
    seen = read_log(str(kept))
    return frozenset(seen["read"] | seen["update"] | seen["absent"] | seen["connect"])


def of_job(job: Job) -> frozenset[str]:
    """The files and sockets that the driver uses to compile and run a kernel."""
    return _observed(job.tools, job.device, job.environment)
