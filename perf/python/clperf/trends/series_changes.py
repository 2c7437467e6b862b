"""What changed in one series of the history, when, and what else changed then."""

import itertools
from dataclasses import dataclass
from datetime import UTC, datetime
from enum import StrEnum

from clperf.model.verdicts import Finding
from clperf.stats import change_points
from clperf.store.history import Point, Series

# Noise can misplace a step by this many runs.
SLACK = 2


class Shape(StrEnum):
    STEP = "step"
    CREEP = "creep"


class SeenIn(StrEnum):
    RATIO = "ratio"
    """The change shows against the baseline."""
    TIME = "time"
    """It shows only in the times."""


@dataclass(frozen=True)
class Trend:
    case: str
    site: str
    device: str
    kind: Shape
    ratio: float
    measure: SeenIn
    first_time: float
    last_time: float
    runs: int
    good_commit: str
    bad_commit: str
    drivers: list[str]
    cause: str


def day(time: float) -> str:
    return datetime.fromtimestamp(time, UTC).strftime("%Y-%m-%d")


def _describe(
    series: Series, points: list[Point], change: change_points.Change, measure: SeenIn
) -> Trend:
    before, after = points[change.first - 1].run, points[change.last].run
    around = [
        point.run for point in points[max(change.first - 1 - SLACK, 0) : change.last + 1 + SLACK]
    ]
    drivers = [driver for driver, _ in itertools.groupby(run.driver for run in around)]
    if before.commit == after.commit and len(drivers) == 1:
        before, after = around[0], around[-1]
    causes = [f"driver {' -> '.join(drivers)}"] if len(drivers) > 1 else []
    if before.commit != after.commit:
        causes.append(f"commits {before.commit[:10] or '?'}..{after.commit[:10] or '?'}")
    if before.dirty or after.dirty:
        causes.append("uncommitted edits")
    return Trend(
        series.case,
        series.site,
        series.device,
        Shape.CREEP if change.is_creep else Shape.STEP,
        change.ratio,
        measure,
        points[change.first].run.time,
        points[change.last].run.time,
        change.last - change.first + 1,
        before.commit,
        after.commit,
        drivers,
        "; ".join(causes) or ("same commit and driver" if after.commit else "commit unknown"),
    )


def find(series: Series, points: list[Point]) -> list[Trend]:
    """Ratios show small changes of the code through a machine's noise; times show the rest."""
    found = []
    # The ratio of a drift is the machine's.
    judged = (point for point in points if point.ratio and point.verdict != Finding.DRIFT)
    # A new baseline sets the ratio back to 1, which is no change.
    for _, group in itertools.groupby(judged, lambda point: point.baseline):
        own = list(group)
        ratios = [point.ratio for point in own if point.ratio]
        found += [
            _describe(series, own, change, SeenIn.RATIO) for change in change_points.find(ratios)
        ]
    known = list(found)
    timed = [point for point in points if point.time_ns]
    for change in change_points.find([point.time_ns for point in timed if point.time_ns]):
        start = timed[max(change.first - SLACK, 0)].run.time
        end = timed[min(change.last + SLACK, len(timed) - 1)].run.time
        if not any(
            trend.first_time <= end
            and start <= trend.last_time
            and (trend.ratio > 1) == (change.ratio > 1)
            for trend in known
        ):
            found.append(_describe(series, timed, change, SeenIn.TIME))
    return sorted(found, key=lambda trend: trend.first_time)
