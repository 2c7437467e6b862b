"""Keeps a GPU's driver open while programs come and go.

The first process to open a GPU sets it up, and the last to close it takes it down. On an H100 the
two cost 0.16 s, and of two applications that run side by side, either may get to pay them.
"""

import functools
import os
from pathlib import Path

from clperf.model.job import Job, Tools
from clperf.system import process


@functools.cache
def _holder(runner: Path, environment: tuple[str, ...]) -> process.Conversation:
    """It ends when we do. It makes no context, so a card in exclusive mode stays free."""
    return process.Conversation([runner, "--hold-drivers"], 0, environment)


def hold(tools: Tools, environment: tuple[str, ...]) -> None:
    if tools.manifest_runner:
        _holder(tools.manifest_runner, environment)


def hold_for(job: Job) -> None:
    if job.device.type == "gpu":
        hold(job.tools, job.environment)


def hold_before_listing(tools: Tools, environment: tuple[str, ...]) -> None:
    """Listing the devices opens the driver too."""
    if os.path.exists("/dev/nvidiactl"):
        hold(tools, environment)
