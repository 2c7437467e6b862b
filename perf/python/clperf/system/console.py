"""Lines and progress for whoever is watching."""

import os
import sys
from typing import TYPE_CHECKING, Self

if TYPE_CHECKING:
    import rich.progress


def say(line: str = "") -> None:
    """A reader that has left, as `head` does, costs neither the files nor the exit code."""
    try:
        print(line, flush=True)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


class Progress:
    """On stderr: a bar on a terminal, and a line for each step elsewhere."""

    def __init__(self, steps: int) -> None:
        self._steps, self._done = steps, 0
        self._bar: rich.progress.Progress | None = None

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
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.stop()

    def working_on(self, what: str) -> None:
        if self._bar is not None:
            self._bar.update(self._task, description=what, completed=self._done, refresh=True)

    def finished(self, line: str) -> None:
        self._done += 1
        if self._bar is None:
            try:
                print(f"[{self._done}/{self._steps}] {line}", file=sys.stderr, flush=True)
            except BrokenPipeError:
                os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())
