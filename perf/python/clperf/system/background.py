"""A process that runs on while we do other things."""

import os
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from typing import Any

from clperf.system import process


def _allow(thread: int, processors: Iterable[int]) -> None:
    with suppress(OSError):
        os.sched_setaffinity(thread, processors)


@contextmanager
def on_processors(processors: Sequence[int], thread: int = 0) -> Iterator[None]:
    """Of our own thread, unless another is named, which may have ended. A child starts on the
    processors that its parent is allowed."""
    with ExitStack() as undoing:
        with suppress(OSError) if thread else nullcontext():
            undoing.callback(_allow, thread, os.sched_getaffinity(thread))
            os.sched_setaffinity(thread, processors)
        yield


def pin_process(pid: int, processor: int) -> None:
    """All of its threads. It may have ended."""
    with suppress(OSError):
        for thread in os.listdir(f"/proc/{pid}/task"):
            _allow(int(thread), [processor])


def pinned(threads: int) -> AbstractContextManager[None]:
    """To the last ones. 0 stands for all."""
    return on_processors(sorted(os.sched_getaffinity(0))[-threads:])


class Background:
    """It leads a session of its own. `streams` are those of `subprocess.Popen`."""

    def __init__(
        self,
        command: process.Command,
        environment: Sequence[str],
        on_end: Callable[[], object] = lambda: None,
        threads: int = 0,
        **streams: Any,
    ) -> None:
        with pinned(threads):
            self._began_ns = time.monotonic_ns()
            self._child = process._start(command, environment, **streams)
        self.pid = self._child.pid
        self._ended_ns: int | None = None
        self._watcher = threading.Thread(target=self._watch, args=[on_end], daemon=True)
        self._watcher.start()

    def _watch(self, on_end: Callable[[], object]) -> None:
        # It is left unreaped, so that its id stays ours until its group has been killed.
        with suppress(ChildProcessError):
            os.waitid(os.P_PID, self.pid, os.WEXITED | os.WNOWAIT)
        self._ended_ns = time.monotonic_ns()
        on_end()

    @property
    def has_ended(self) -> bool:
        return self._ended_ns is not None

    @property
    def age_ns(self) -> int:
        return (self._ended_ns or time.monotonic_ns()) - self._began_ns

    def wait(self) -> None:
        self._watcher.join()

    def close(self) -> int:
        """Ends it and its children, and returns its exit code."""
        if self._child.returncode is None:
            process._kill(self._child)
        self._watcher.join()
        return self._child.returncode
