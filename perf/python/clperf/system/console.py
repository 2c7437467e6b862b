"""Lines and progress for whoever is watching."""

import os
import sys
import threading
import time
from typing import TYPE_CHECKING, Self

if TYPE_CHECKING:
    import rich.progress


def say(line: str = "") -> None:
    """A reader that has left, as `head` does, costs neither the files nor the exit code."""
    try:
        print(line, flush=True)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def tell(line: str) -> None:
    """On stderr, which keeps it out of the results."""
    try:
        print(line, file=sys.stderr, flush=True)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())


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
