"""Works on several things at once, where each spends most of its time waiting for a process.

Only one worker runs Python at a time, and it gives way to the others only while it waits in
`is_readable`. So neither our caches nor a manifest's own code need to be safe for threads. For the
same reason a worker must hold no other lock while it waits, as `functools.cached_property` does.
"""

import os
import select
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from clperf.system import guardian

Item = TypeVar("Item")
Answer = TypeVar("Answer")
LONGEST_WAIT_SECONDS = 1e6


class _Stopped(BaseException):
    """Unwinds a worker, which ends its processes."""


@dataclass
class _Team:
    turn: threading.Lock = field(default_factory=threading.Lock)
    alarm: int = field(default_factory=lambda: os.eventfd(0))
    """It becomes readable when the workers are to stop."""


class _Own(threading.local):
    team: _Team | None = None


_own = _Own()


def is_worker() -> bool:
    """If so, the processes that it starts share the machine with those of the others."""
    return _own.team is not None


def is_readable(descriptor: int, seconds: float) -> bool:
    """Waits up to that long for it to have something, or to be closed."""
    poll, team = select.poll(), _own.team
    poll.register(descriptor, select.POLLIN)
    milliseconds = 1000 * min(max(seconds, 0), LONGEST_WAIT_SECONDS)
    if team is None:
        return bool(poll.poll(milliseconds))
    poll.register(team.alarm, select.POLLIN)
    team.turn.release()
    try:
        ready = dict(poll.poll(milliseconds))
    finally:
        team.turn.acquire()
    if team.alarm in ready:
        raise _Stopped
    return bool(ready)


def answers(
    function: Callable[[Item], Answer], items: Sequence[Item], count: int
) -> list[Answer | BaseException]:
    """For each item, what `function` returned or raised. `count` workers take them in order."""
    team, waiting = _Team(), list(enumerate(items))
    found: dict[int, Answer | BaseException] = {}

    def work(ended: threading.Event) -> None:
        _own.team = team
        with team.turn:
            while waiting:
                number, item = waiting.pop(0)
                try:
                    found[number] = function(item)
                except BaseException as error:
                    found[number] = error
        ended.set()

    ends = [threading.Event() for _ in items[:count]]
    try:
        for ended in ends:
            threading.Thread(target=work, args=[ended], daemon=True).start()
        for ended in ends:
            ended.wait()
    except BaseException:
        waiting.clear()
        os.eventfd_write(team.alarm, 1)
        # A worker that is busy in Python is left behind, and its processes to the guardian.
        deadline = time.monotonic() + guardian.GRACE_SECONDS
        for ended in ends:
            ended.wait(deadline - time.monotonic())
        raise
    os.close(team.alarm)
    return [found[number] for number in range(len(items))]
