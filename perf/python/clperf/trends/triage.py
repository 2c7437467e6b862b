"""Marks changes as expected, and tells which are."""

import bisect
import functools
import math
import re
import shutil
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from clperf.model.errors import UsageError
from clperf.model.verdicts import Finding
from clperf.project import git
from clperf.store.history import Expected, History, Series
from clperf.trends import series_changes
from clperf.trends.series_changes import SLACK, Onset, Trend, day
from clperf.trends.tracks import Reader, Track

# A change that has grown by more than this since it was marked is not the one that was meant.
TOLERANCE = 1.05


def _covers(mark: Expected, time: float, ratio: float) -> bool:
    size, marked = math.log(ratio), math.log(mark.ratio)
    alike = (size > 0) == (marked > 0) and abs(size) <= abs(marked) + math.log(TOLERANCE)
    return alike and mark.earliest <= time <= mark.latest


class Marks:
    def __init__(self, store: History) -> None:
        self._by_series: dict[int, list[Expected]] = {}
        for mark in store.expected():
            self._by_series.setdefault(mark.series, []).append(mark)

    def of(self, series: Series) -> list[Expected]:
        return [mark for member in series.members for mark in self._by_series.get(member, [])]

    def _note(self, series: Series, time: float, ratio: float) -> str | None:
        return next((mark.note for mark in self.of(series) if _covers(mark, time, ratio)), None)

    def applied(self, series: Series, trends: list[Trend]) -> list[Trend]:
        if not self.of(series):
            return trends
        return [replace(t, expected=self._note(series, t.first_time, t.ratio)) for t in trends]

    def note_on_verdict(
        self, series: Series, onset: Onset | None, ratio: float | None
    ) -> str | None:
        """`ratio` is the least that the latest run can have. A wrong result has none."""
        return self._note(series, onset.time, max(ratio, 1 + 1e-9)) if onset and ratio else None


_commits_between = functools.cache(git.subjects)


@dataclass(frozen=True)
class Place:
    """A day, or a commit."""

    name: str
    commit: str
    project: Path | None
    """Where git knows the commit, which may then lie between two runs."""

    @classmethod
    def named(cls, name: str, project: Path) -> Self:
        name = name.strip()
        if re.fullmatch(r"\d{4}-\d\d-\d\d", name):
            return cls(name, "", None)
        if commit := shutil.which("git") and git.resolve(project, name):
            return cls(name, commit, project)
        if re.fullmatch("[0-9a-fA-F]{4,64}", name):
            return cls(name, name.lower(), None)
        raise UsageError(f'"{name}" is neither a commit nor a date such as 2025-01-31')

    def holds(self, change: Trend | Onset, time: float) -> bool:
        if not self.commit:
            return day(time) == self.name
        good, bad = change.good_commit, change.bad_commit
        between = self.project and good and bad and _commits_between(self.project, good, bad)
        return bad.startswith(self.commit) or self.commit in (between or ())


def _marks_at(series: Series, track: Track, place: Place, note: str) -> Iterator[Expected]:
    changes: list[tuple[Trend | Onset, float]] = [
        (trend, trend.first_time) for trend in series_changes.find(series, track)
    ]
    if track.verdicts[-1] in (Finding.SLOWER, Finding.DRIFT):
        changes += [(onset, onset.time) for onset in filter(None, [series_changes.onset(track)])]
    for change, time in changes:
        if place.holds(change, time):
            # Later runs can move the place where the search puts it.
            index = bisect.bisect_left(range(len(track)), time, key=lambda i: track.run(i).time)
            first, last = max(index - SLACK, 0), min(index + SLACK, len(track) - 1)
            others = [when for _, when in changes if when != time]
            if any(track.run(first).time <= when <= track.run(last).time for when in others):
                first = last = index
            yield Expected(
                series.id, track.run(first).time, track.run(last).time, change.ratio, note
            )


def mark(store: History, chosen: list[Series], place: Place, note: str | None) -> list[str]:
    """With no note at all, takes the marks off. Returns a line for each series."""
    reader, marks, lines = Reader(store), Marks(store), []
    added, removed = list[Expected](), list[Expected]()
    for series in chosen:
        track = reader.track(series)
        new = list(_marks_at(series, track, place, note or "")) if track else []
        old = [
            m
            for m in marks.of(series)
            for n in new
            if m.earliest <= (n.earliest + n.latest) / 2 <= m.latest
        ]
        removed += old
        added += new if note is not None else []
        if old if note is None else new:
            state = "no longer expected" if note is None else "expected"
            where = f"{series.case}, {series.device} on {series.site}"
            lines.append(f"{state}: {new[0].ratio - 1:+.1%} in {where}")
    if not lines:
        what = "marked change" if note is None else "change or slowdown"
        raise UsageError(
            f"these cases have no {what} at {place.name}; `history` lists their changes"
        )
    store.change_expected(added, removed)
    return lines
