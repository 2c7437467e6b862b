"""Reads the size,ns rows that --samples writes."""

import math
import re
from pathlib import Path

from clperf.model.errors import UsageError
from clperf.system import files


def load(path: Path) -> list[tuple[int, float]]:
    trials = []
    for number, line in enumerate(files.read_text(path).splitlines(), start=1):
        cells = [cell.strip().strip('"').lower() for cell in re.split("[,;\t]", line)]
        if cells in ([""], ["size", "ns"]):
            continue
        try:
            size, time = cells
            trials.append((int(size), float(time)))
        except ValueError:
            raise UsageError(f"{path}: line {number} is not size,ns with a decimal point") from None
        if not (0 < trials[-1][0] < 2**64 and 0 < trials[-1][1] < math.inf):
            raise UsageError(f"{path}: line {number}: size and ns must be finite and above 0")
    return trials
