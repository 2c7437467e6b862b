"""Searches every series for a report, and spares the next report most of that work.

What was found is kept. The next time, only the latest runs of a series are read, and all of it is
searched again when those show anything new, or after a few weeks.
"""

import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from clperf import __version__
from clperf.store.history import Series
from clperf.trends import series_changes
from clperf.trends.series_changes import SLACK, Onset, Trend
from clperf.trends.tracks import Reader, Track

# Enough runs to know the noise from, and so to notice a change in the new ones.
TAIL = 64
# A series is searched whole after one to two times this many runs, so not all on one night.
REFRESH = 24
# The size of a change is still being found out for this many runs after it.
SETTLING = 8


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


def _continued(series: Series, track: Track, known: Findings) -> Findings | None:
    """None if the latest runs call for a search of the whole series."""
    count = np.count_nonzero(track.runs > known.last_run)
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
    slack = SLACK * (track.run(-1).time - track.run(0).time) / len(track)
    for seen in series_changes.find(series, track):
        if not any(
            t.first_time - slack <= seen.first_time <= t.last_time + slack for t in known.trends
        ):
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
