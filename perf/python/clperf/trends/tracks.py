"""A series' points as arrays, which a search of years of them needs."""

import zlib
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from clperf.store.history import History, Point, Run, Series


@dataclass(frozen=True)
class Track:
    """Oldest first. A time or ratio that a point lacks is 0."""

    known_runs: dict[int, Run]
    runs: NDArray[np.int64]
    verdicts: NDArray[np.object_]
    times: NDArray[np.float64]
    ratios: NDArray[np.float64]
    baselines: NDArray[np.object_]

    def __len__(self) -> int:
        return len(self.runs)

    def part(self, chosen: slice | NDArray[np.bool_] | NDArray[np.intp]) -> Self:
        columns = self.runs, self.verdicts, self.times, self.ratios, self.baselines
        parts: list[Any] = [column[chosen] for column in columns]
        return type(self)(self.known_runs, *parts)

    def run(self, index: int) -> Run:
        return self.known_runs[int(self.runs[index])]

    def point(self, index: int) -> Point:
        time, ratio = (float(c[index]) if c[index] > 0 else None for c in (self.times, self.ratios))
        return Point(self.run(index), self.verdicts[index], time, ratio, self.baselines[index])

    def checksum(self) -> int:
        return zlib.crc32(self.runs.tobytes() + self.times.tobytes() + self.ratios.tobytes())


class Reader:
    """Reads tracks from one moment of a history, whatever is added meanwhile."""

    def __init__(self, store: History, since: float = 0) -> None:
        self.store = store
        self.runs = {number: run for number, run in store.runs().items() if run.time >= since}
        self._first, self.last_run = min(self.runs, default=0), max(self.runs, default=0)
        self._dates = np.full(self.last_run + 1, np.nan)
        self._dates[list(self.runs)] = [run.time for run in self.runs.values()]

    def track(self, series: Series, first_run: int = 0) -> Track:
        first = max(first_run, self._first)
        parts = [self.store.columns(member, first, self.last_run) for member in series.members]
        runs, verdicts, baselines, numbers = (
            np.concatenate([np.fromiter(part[i], kind, len(part[i])) for part in parts])
            for i, kind in enumerate([np.int64, object, object, np.float64])
        )
        whole = Track(self.runs, runs, verdicts, numbers[::2], numbers[1::2], baselines)
        dates = self._dates[whole.runs]
        # NaN sorts last.
        return whole.part(np.argsort(dates, kind="stable")[: np.count_nonzero(dates >= 0)])
