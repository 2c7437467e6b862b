"""What changed in one series of the history, when, and what else changed then."""

import itertools
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from enum import StrEnum

import numpy as np

from clperf.model.verdicts import Finding
from clperf.stats import change_points
from clperf.store.history import FILLED, Details, Run, Series
from clperf.trends.tracks import Track

# Noise can misplace a step by this many runs.
SLACK = 2
NEEDS_ATTENTION = (Finding.WRONG, Finding.BROKEN, Finding.SLOWER, Finding.DRIFT)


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
    verified: bool = True
    expected: str | None = None
    """The note, if someone has marked it as expected."""


@dataclass(frozen=True)
class Onset:
    """Where a series began to get the verdict that it has now."""

    time: float
    ratio: float
    """In its first runs; 1 for a verdict that has none."""
    good_commit: str
    """Empty if the series has no good run."""
    bad_commit: str
    drivers: list[str]
    cause: str


def day(time: float) -> str:
    return datetime.fromtimestamp(time, UTC).strftime("%Y-%m-%d")


def _cause(before: Run, after: Run, drivers: list[str]) -> str:
    causes = [f"driver {' -> '.join(drivers)}"] if len(drivers) > 1 else []
    if before.commit != after.commit:
        causes.append(f"commits {before.commit[:10] or '?'}..{after.commit[:10] or '?'}")
    if before.dirty or after.dirty:
        causes.append("uncommitted edits")
    return "; ".join(causes) or ("same commit and driver" if after.commit else "commit unknown")


def _describe(series: Series, track: Track, change: change_points.Change, measure: SeenIn) -> Trend:
    before, after = track.run(change.first - 1), track.run(change.last)
    nearby = range(max(change.first - 1 - SLACK, 0), min(change.last + 1 + SLACK, len(track)))
    around = [track.run(index) for index in nearby]
    drivers = [driver for driver, _ in itertools.groupby(run.driver for run in around)]
    if before.commit == after.commit and len(drivers) == 1:
        before, after = around[0], around[-1]
    return Trend(
        series.case,
        series.site,
        series.device,
        Shape.CREEP if change.is_creep else Shape.STEP,
        change.ratio,
        measure,
        track.run(change.first).time,
        track.run(change.last).time,
        change.last - change.first + 1,
        before.commit,
        after.commit,
        drivers,
        _cause(before, after, drivers),
    )


def find(series: Series, track: Track) -> list[Trend]:
    """Ratios show small changes of the code through a machine's noise; times show the rest."""
    found = []
    # The ratio of a drift is the machine's.
    judged = track.part((track.ratios > 0) & (track.verdicts != Finding.DRIFT.value))
    # A new baseline sets the ratio back to 1, which is no change.
    renewals = np.flatnonzero(judged.baselines[1:] != judged.baselines[:-1]) + 1
    for start, end in itertools.pairwise([0, *renewals, len(judged)]):
        found += [
            _describe(series, judged.part(slice(start, end)), change, SeenIn.RATIO)
            for change in change_points.find(judged.ratios[start:end])
        ]
    known, timed = list(found), track.part(track.times > 0)
    # Past commits were not timed in their order, so their times say nothing that ratios do not.
    for change in change_points.find(timed.times) if series.source != FILLED else []:
        earliest = timed.run(max(change.first - SLACK, 0)).time
        latest = timed.run(min(change.last + SLACK, len(timed) - 1)).time
        if not any(
            trend.first_time <= latest
            and earliest <= trend.last_time
            and (trend.ratio > 1) == (change.ratio > 1)
            for trend in known
        ):
            found.append(_describe(series, timed, change, SeenIn.TIME))
    return sorted(found, key=lambda trend: trend.first_time)


def _last_good(track: Track) -> int:
    """-1 if no run is known to be free of what the latest has."""
    now, verdicts = track.point(-1), track.verdicts
    good = (track.times > 0) & (verdicts != now.verdict)
    if now.ratio and now.verdict != Finding.INCONCLUSIVE:
        # A run that was undecided, or passed with most of the slowdown, may have it already.
        halfway = (1 + now.ratio) / 2
        good &= (verdicts != Finding.INCONCLUSIVE.value) & (track.ratios <= halfway)
        if now.verdict == Finding.SLOWER:
            # The code of a drift is fine, and so is code that became the baseline.
            good |= (verdicts == Finding.DRIFT.value) | (track.baselines != now.baseline)
    return int(np.flatnonzero(good)[-1]) if good.any() else -1


def onset(track: Track) -> Onset | None:
    """None unless the latest verdict may need attention; see `of_failure`."""
    if track.verdicts[-1] not in (*NEEDS_ATTENTION, Finding.INCONCLUSIVE):
        return None
    good = _last_good(track)
    bad = good + 1 + np.flatnonzero(track.verdicts[good + 1 :] == track.verdicts[-1])
    after, ratio = track.run(bad[0]), float(np.median(track.ratios[bad[:3]])) or 1.0
    if good < 0:
        return Onset(after.time, ratio, "", after.commit, [after.driver], "")
    before = track.run(good)
    drivers = list(dict.fromkeys([before.driver, after.driver]))
    cause = _cause(before, after, drivers)
    return Onset(after.time, ratio, before.commit, after.commit, drivers, cause)


def of_failure(series: Series, track: Track, found: Onset | None, latest: Details) -> Onset | None:
    """An `inconclusive` counts only if it failed. With no good run, the baseline's is good."""
    verdict = track.verdicts[-1]
    if series.source == FILLED or (verdict == Finding.INCONCLUSIVE and not latest.missing):
        return None
    if not found or found.cause or not latest.baseline_commit or verdict == Finding.DRIFT:
        return found
    after = track.run(-1)._replace(commit=found.bad_commit)
    before = after._replace(commit=latest.baseline_commit, dirty=False)
    return replace(found, good_commit=before.commit, cause=_cause(before, after, []))
