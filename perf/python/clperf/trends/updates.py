"""Searches every series for a report, and spares the next report most of that work.

What was found is kept. The next time, only the latest runs of a series are read, and all of it is
searched again when those show anything new, or after a few weeks.
"""

import bisect
import json
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from clperf import __version__
from clperf.store.history import Series
from clperf.trends import series_changes
from clperf.trends.series_changes import SLACK, Onset, Trend
from clperf.trends.tracks import Reader, Track

# Enough runs to know the noise from, and so to notice a change in the new ones.
TAIL = 64
# A series is searched whole after one to two times this many runs, so not all on one night.
REFRESH = 32
# The size of a change is still being found out for this many runs after it.
SETTLING = 8
# The least that the search takes for a change has about this many standard errors.
UNUSUAL = 3


@dataclass(frozen=True)
class Findings:
    """Of one series, as it was up to `last_run`."""

    first_time: float
    trends: list[Trend]
    onset: Onset | None
    last_run: int
    tail_run: int
    """The lowest id among the runs of its tail."""
    checksum: int
    """Of its names and its tail."""


@dataclass(frozen=True)
class Memory:
    last_run: int = 0
    checksum: int = 0
    """Of the runs up to that, and of the version that searched them."""
    series: dict[str, Findings] = field(default_factory=dict)

    def as_text(self) -> str:
        return json.dumps(self, default=vars)

    @classmethod
    def from_text(cls, text: str) -> Self:
        """An empty one if the text is damaged. Checking each field would take a second."""
        try:
            fields = json.loads(text)
            for name, found in fields["series"].items():
                found["trends"] = [Trend(**trend) for trend in found["trends"]]
                found["onset"] = found["onset"] and Onset(**found["onset"])
                fields["series"][name] = Findings(**found)
            return cls(**fields)
        except (ValueError, TypeError, KeyError, AttributeError):
            return cls()


def _checksum_of_runs(reader: Reader, last_run: int) -> int:
    runs = [run for run in reader.runs.values() if run.id <= last_run]
    return zlib.crc32(repr((__version__, runs)).encode())


def _checksum(series: Series, tail: Track) -> int:
    return zlib.crc32(repr(series).encode(), tail.checksum())


def _whole(reader: Reader, series: Series, track: Track) -> Findings:
    tail = track.part(slice(-TAIL, None))
    trends, onset = series_changes.find(series, track), series_changes.onset(track)
    ends = reader.last_run, int(tail.runs.min()), _checksum(series, tail)
    return Findings(track.run(0).time, trends, onset, *ends)


def _ends_unusually(values: NDArray[np.float64], reach: int) -> bool:
    """Whether the mean of the last few, up to `reach`, stands apart from that of the others."""
    logs = np.log(values[values > 0])[::-1]
    if len(logs) < 2:
        return False
    centred, last = logs - logs.sum() / len(logs), np.arange(1, min(reach + 1, len(logs)))
    explained = np.cumsum(centred[: len(last)]) ** 2 / (last * (1 - last / len(logs)))
    variance = max(centred @ centred / len(logs), 1e-12)
    return len(logs) < TAIL / 2 or bool(explained.max() > UNUSUAL**2 * variance)


def _shows_more(series: Series, track: Track, known: list[Trend], count: int) -> bool:
    """Whether the last `count` runs bring a change to light. Most are ruled out at a glance."""
    settled = max((trend.last_time for trend in known), default=0)
    start = bisect.bisect_left(range(len(track)), settled, key=lambda i: track.run(i).time)
    ratios = track.ratios[start:][track.baselines[start:] == track.baselines[-1]]
    if not any(_ends_unusually(v, count + SETTLING) for v in (track.times[start:], ratios)):
        return False
    slack = SLACK * (track.run(-1).time - track.run(0).time) / len(track)
    return not all(
        any(t.first_time - slack <= seen.first_time <= t.last_time + slack for t in known)
        for seen in series_changes.find(series, track)
    )


def _continued(series: Series, track: Track, known: Findings) -> Findings | None:
    """None if the latest runs call for a search of the whole series."""
    count = int(np.count_nonzero(track.runs > known.last_run))
    if count > REFRESH + series.id % REFRESH or count == len(track):
        return None
    old = track.part(slice(len(track) - count))
    if known.checksum != _checksum(series, old.part(slice(-TAIL, None))):
        return None
    if count == 0:
        return known
    unsettled = track.run(max(len(old) - SETTLING, 0)).time
    if len(old) < TAIL or any(trend.last_time >= unsettled for trend in known.trends):
        return None
    if _shows_more(series, track, known.trends, count):
        return None
    onset = series_changes.onset(track)
    if onset and not onset.cause:
        # It began before the tail.
        return known if known.onset and old.verdicts[-1] == track.verdicts[-1] else None
    return replace(known, onset=onset)


def search(
    reader: Reader, memory: Memory, on_whole: Callable[[Series, Track], None]
) -> Iterator[tuple[Series, Track, Findings]]:
    """Each track holds at least the runs after `Findings.last_run`, and the few before them.

    `on_whole` gets every series that had to be read whole.
    """
    holds = memory.checksum == _checksum_of_runs(reader, memory.last_run)
    for series in reader.store.series():
        if holds and (known := memory.series.get(str(series.id))):
            tail = reader.track(series, known.tail_run)
            if found := _continued(series, tail, known):
                yield series, tail, found
                continue
        if track := reader.track(series):
            on_whole(series, track)
            yield series, track, _whole(reader, series, track)


def memory_of(reader: Reader, findings: dict[int, Findings]) -> Memory:
    by_name = {str(number): found for number, found in findings.items()}
    return Memory(reader.last_run, _checksum_of_runs(reader, reader.last_run), by_name)
