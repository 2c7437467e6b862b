"""Reads the size,ns rows that --samples writes."""

import math
import re
from pathlib import Path

from clperf.model.errors import UsageError
from clperf.system import files

HEADER = ["size", "ns"]


def _cells(line: str) -> list[str]:
    """A spreadsheet pads every row to the width of the widest."""
    cells = [cell.strip().strip('"').strip().lower() for cell in re.split("[,;\t]", line)]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _is_row(cells: list[str]) -> bool:
    return len(cells) == 2 and cells[0].isdecimal() and cells[1][:1].isdecimal()


def load(path: Path) -> list[tuple[int, float]]:
    """Empty rows are passed over, and so is a title above the header."""
    rows = [_cells(line) for line in files.read_text(path).splitlines()]
    header = next((i for i, cells in enumerate(rows) if sorted(cells) == sorted(HEADER)), 0)
    order = -1 if rows and rows[header] == HEADER[::-1] else 1
    trials = []
    for number, cells in enumerate(rows, start=1):
        if cells[::order] in ([], HEADER) or (number <= header and not _is_row(cells)):
            continue
        try:
            size, time = cells[::order]
            trials.append((int(size), float(time)))
        except ValueError:
            raise UsageError(f"{path}: line {number} is not size,ns with a decimal point") from None
        if not (0 < trials[-1][0] < 2**64 and 0 < trials[-1][1] < math.inf):
            raise UsageError(f"{path}: line {number}: size and ns must be finite and above 0")
    return trials
