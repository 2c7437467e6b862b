"""Tables: Rich on a terminal, and plain text anywhere else."""

import sys
from collections.abc import Sequence

from clperf.system.console import say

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
        styled = (
            Text(cell, STYLES.get(cell.partition(" ")[0], "") if number else "bold")
            for cell in cells
        )
        # Not a Rich table, which would cut case names short in a narrow window.
        console.print(Text("  ").join(styled), soft_wrap=True)
