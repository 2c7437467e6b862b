"""Where drivers keep the kernels that they have compiled."""

import contextlib
import functools
import hashlib
import os
import re
import tempfile
from pathlib import Path

from clperf.model.errors import UsageError
from clperf.model.job import Job
from clperf.system import cache_parts, process

FOLDER_PREFIX = "clperf-kernels-"
_POCL, _NVIDIA = "POCL_CACHE_DIR", "CUDA_CACHE_PATH"
_OTHERS = (_NVIDIA, "MESA_SHADER_CACHE_DIR", "NEO_CACHE_DIR", "AMD_COMGR_CACHE_DIR")
# What drivers make in a folder that one of those names. The rest of it may be the user's.
_MADE = (
    r"[A-P]{2}(/[A-P]{20,}(/.*)?)?|(tempfile|_UNCACHED)_\w{6}.*|pocl_\w+\.\w+"  # PoCL
    r"|index|[0-9a-f](/[0-9a-f](/[0-9a-f]{10,})?)?"  # NVIDIA
    r"|mesa_shader_cache\w*(/.*)?|[0-9a-f]{16}\.cl_cache|config\.file|llvmcache[-.]\w+"
)
_USUAL = ["pocl", "neo_compiler_cache", "comgr"]
_USUAL += [f"mesa_shader_cache{kind}" for kind in ("", "_db", "_sf")]


def usual_folders(job: Job) -> list[str]:
    """These hold nothing else."""
    variables = process.variables_with(job.environment)
    home = variables.get("HOME") or "/tmp"
    caches = dict.fromkeys([variables.get("XDG_CACHE_HOME") or f"{home}/.cache", f"{home}/.cache"])
    folders = [f"{home}/.nv", *(f"{cache}/{name}" for cache in caches for name in _USUAL)]
    return list(map(os.path.realpath, folders))


def named_folders(job: Job) -> list[str]:
    variables = process.variables_with(job.environment)
    return [os.path.realpath(variables[name]) for name in (_POCL, *_OTHERS) if variables.get(name)]


def pattern(job: Job) -> str:
    """It matches the whole of a path that is in a cache."""
    whole = [f"{re.escape(folder)}(/.*)?" for folder in usual_folders(job)]
    return "|".join([*whole, *(f"{re.escape(f)}/({_MADE})" for f in named_folders(job))])


@functools.cache
def _fresh(_side: str) -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix=FOLDER_PREFIX)


def of_side(side: str) -> dict[str, str]:
    """Variables that give one side a cache of its own, which is empty when clperf starts. Some
    drivers would take a kernel for unchanged when only a header of it has changed."""
    return dict.fromkeys(_OTHERS, os.path.realpath(_fresh(side).name))


def of_workload(side: str) -> list[str]:
    """PoCL and NVIDIA's driver hash a kernel's headers too, so they keep their usual caches."""
    return [f"{name}={folder}" for name, folder in of_side(side).items() if name != _NVIDIA]


def of_application(side: str, lasting_name: str) -> dict[str, str]:
    """It may not write the user's caches. PoCL hashes headers too, so its cache can last."""
    folder = Path(os.path.realpath(_fresh(side).name))
    digest = hashlib.sha256(os.fsencode(lasting_name)).hexdigest()[:16]
    # `run` needs no cache, so it does without one that cannot be written.
    with contextlib.suppress(UsageError, OSError):
        cache_parts.hold_against_pruning()
        (lasting := cache_parts.part("drivers").resolve() / f"kernels-{digest}").mkdir(
            0o700, exist_ok=True
        )
        folder = lasting
    return of_side(side) | {_POCL: str(folder)}
