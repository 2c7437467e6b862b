"""Keeps a GPU's driver open while programs come and go.

The first process to open a GPU sets it up, and the last to close it takes it down. On an H100 the
two cost 0.16 s, and of two applications that run side by side, either may get to pay them.
"""

import functools
from pathlib import Path

from clperf.model.job import MANIFEST_RUNNER, Job
from clperf.system import process
from clperf.system.home import OWN_BUILD

NVIDIA = Path("/dev/nvidiactl")


@functools.cache
def _holder(runner: Path, environment: tuple[str, ...]) -> process.Conversation:
    """It ends when we do. It makes no context, so a card in exclusive mode stays free."""
    return process.Conversation([runner, "--hold-drivers"], 0, environment)


def hold_early() -> None:
    """The set-up can overlap our own start, which CTest pays for in every test."""
    if NVIDIA.exists() and (runner := OWN_BUILD / "perf" / MANIFEST_RUNNER).is_file():
        _holder(runner, ())


def hold_for(job: Job) -> None:
    if job.device.type == "gpu" and job.tools.manifest_runner:
        _holder(job.tools.manifest_runner, job.environment)
