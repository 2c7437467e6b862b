"""Lines, tables and progress: Rich on a terminal, and plain text anywhere else."""

import os
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Self

if TYPE_CHECKING:
    import rich.progress

STYLES = {
    "wrong": "bold red",
    "broken": "bold red",
    "slower": "red",
    "drift": "yellow",
    "inconclusive": "yellow",
    "new": "cyan",
    "faster": "green",
    "skipped": "dim",
}


def say(line: str = "") -> None:
    """A reader that has left, as `head` does, costs neither the files nor the exit code."""
    try:
        print(line, flush=True)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def duration(nanoseconds: float | None) -> str:
    if nanoseconds is None:
        return ""
    for unit, size in (("s", 1e9), ("ms", 1e6), ("us", 1e3)):
        if nanoseconds >= size:
            return f"{significant(nanoseconds / size)} {unit}"
    return f"{nanoseconds:.0f} ns"


def significant(value: float) -> str:
    """At least three digits, and no exponent."""
    decimals = sum(value < limit for limit in (100, 10, 1, 0.1))
    return f"{value:.{decimals}f}"


def table(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """A heading that starts with > aligns its column right. Empty columns are left out."""
    used = [i for i in range(len(headings)) if any(row[i] for row in rows)]
    lines = [[heading.lstrip(">") for heading in headings], *rows]
    widths = {i: max(len(line[i]) for line in lines) for i in used}
    padded = [
        [(str.rjust if headings[i][:1] == ">" else str.ljust)(line[i], widths[i]) for i in used]
        for line in lines
    ]
    if not sys.stdout.isatty():
        say("\n".join("  ".join(cells).rstrip() for cells in padded))
        return
    from rich.console import Console
    from rich.text import Text

    console = Console()
    for number, cells in enumerate(padded):
        styled = (Text(cell, STYLES.get(cell.strip(), "") if number else "bold") for cell in cells)
        # Not a Rich table, which would cut case names short in a narrow window.
        console.print(Text("  ").join(styled), soft_wrap=True)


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
