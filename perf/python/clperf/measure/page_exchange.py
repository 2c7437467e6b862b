"""Has the sides of a comparison swap the pages of their buffers, whose luck then cancels."""

import os
import random
import resource
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack

from clperf.model.pace import MOST_EXCHANGED_BYTES
from clperf.programs.turns import Side
from clperf.system.files import open_in_memory

# New pages cost more than a move onto them, so small files are used again. So many others come
# between that the pairs of a verdict mostly have pages of their own.
MOST_KEPT_BYTES, FILES_BETWEEN = 16 << 20, 10

_kept: deque[int] = deque()


def _room() -> int:
    """A file in memory counts against `ulimit -f` too."""
    limit = resource.getrlimit(resource.RLIMIT_FSIZE)[0]
    return 1 << 40 if limit == resource.RLIM_INFINITY else min(limit, 1 << 40)


def is_possible() -> bool:
    return _room() >= 2 * MOST_EXCHANGED_BYTES


def _give_back(descriptor: int) -> None:
    os.ftruncate(descriptor, min(MOST_KEPT_BYTES, _room()))
    _kept.append(descriptor)


def _shared_memory(resources: ExitStack) -> str:
    """A sparse file in memory, which vanishes with its last user."""
    descriptor = _kept.popleft() if len(_kept) > FILES_BETWEEN else open_in_memory()
    resources.callback(_give_back, descriptor)
    os.ftruncate(descriptor, _room())
    return f"/proc/{os.getpid()}/fd/{descriptor}"


def exchanges(sides: list[Side], resources: ExitStack, order: random.Random) -> Iterator[None]:
    """Each step moves every side to the next memory. A cache can favour the side that moved last
    by half a percent for the whole stint, so each is last once."""
    memories = [_shared_memory(resources) for _ in sides]
    movers = deque(order.sample(sides, len(sides)))
    while True:
        # All must leave their pages before any takes another's.
        for side in movers:
            side.request("unshare")
        for side, memory in zip(movers, memories, strict=True):
            side.request(f"share {memory}")
        yield
        movers.rotate()
