"""Lines and progress for whoever is watching."""

import errno
import io
import os
import select
import sys
import threading
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Self, TextIO

if TYPE_CHECKING:
    import rich.progress


class _Outlet(io.FileIO):
    """Drops what cannot be written, so that no command is cut short by whoever watches it."""

    failure: OSError | None = None

    def write(self, data: Any) -> int:
        try:
            # Someone else who shares the pipe may have made it non-blocking.
            while (written := super().write(data)) is None:
                select.select([], [self], [])
        except OSError as error:
            # These two mean that the reader has left: `head`, or a terminal that hung up.
            if error.errno != errno.EPIPE and (error.errno != errno.EIO or self._is_file()):
                self.failure = error
            return len(data)
        return written

    def _is_file(self) -> bool:
        return os.path.isfile(self.fileno())


def _forgiving(stream: TextIO | None, descriptor: int) -> tuple[_Outlet, TextIO]:
    if stream is None:
        # It was closed, and the next file to be opened would get its number and our lines.
        os.dup2(os.open(os.devnull, os.O_RDWR), descriptor)
        os.set_inheritable(descriptor, True)
    outlet = _Outlet(descriptor, "w", closefd=False)
    # A name from a driver or a file may not exist in the terminal's encoding.
    encoding, errors = stream.encoding if stream else "utf-8", "backslashreplace"
    return outlet, io.TextIOWrapper(io.BufferedWriter(outlet), encoding, errors, None, True)


def guard_streams() -> Callable[[], OSError | None]:
    """From here on printing cannot fail. The function returned tells why results were lost, if
    someone was waiting for them."""
    results, sys.stdout = _forgiving(sys.stdout, 1)
    _, sys.stderr = _forgiving(sys.stderr, 2)
    return lambda: results.failure


def say(line: str = "") -> None:
    print(line, flush=True)


def tell(line: str) -> None:
    """On stderr, which keeps it out of the results."""
    print(line, file=sys.stderr, flush=True)


class Progress:
    """On stderr: a bar on a terminal; elsewhere a line for each step, and one in each silence."""

    # Seldom enough for the thread that speaks not to disturb the trials.
    SILENCE_SECONDS = 10.0

    def __init__(self, steps: int) -> None:
        self._steps, self._done = steps, 0
        self._bar: rich.progress.Progress | None = None
        self._doing, self._stepped = "starting", time.monotonic()
        self._ended = threading.Event()
        self._speaker = threading.Thread(target=self._break_silences, daemon=True)

    def _break_silences(self) -> None:
        spoke = time.monotonic()
        while not self._ended.wait(spoke + self.SILENCE_SECONDS - time.monotonic()):
            if self._stepped > spoke:
                spoke = self._stepped
                continue
            spoke = time.monotonic()
            line = f"{self._doing}: still running after {spoke - self._stepped:.0f} s"
            if self._bar is None:
                tell(f"... {line}")
            else:
                self._bar.update(self._task, description=line, refresh=True)

    def __enter__(self) -> Self:
        if sys.stderr.isatty() and os.environ.get("TERM") != "dumb":
            from rich import console, progress

            # A thread that redraws the bar would take turns with the trials.
            self._bar = progress.Progress(
                progress.BarColumn(20),
                progress.MofNCompleteColumn(),
                progress.TextColumn("{task.description}", markup=False),
                console=console.Console(stderr=True),
                auto_refresh=False,
                transient=True,
                redirect_stdout=False,
            )
            self._task = self._bar.add_task("", total=self._steps)
            self._bar.start()
        self._speaker.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._ended.set()
        self._speaker.join()
        if self._bar is not None:
            self._bar.stop()

    def working_on(self, what: str) -> None:
        self._doing = what
        if self._bar is not None:
            self._bar.update(self._task, description=what, completed=self._done, refresh=True)

    def finished(self, line: str) -> None:
        self._done, self._stepped = self._done + 1, time.monotonic()
        if self._bar is None:
            tell(f"[{self._done}/{self._steps}] {line}")
