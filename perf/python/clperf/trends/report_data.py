"""What the report shows, worked out from the history."""

import re
import statistics
from collections.abc import Iterable
from dataclasses import dataclass

from clperf.model.cases import Case
from clperf.model.errors import UsageError
from clperf.model.results import KNOWN, marked
from clperf.model.verdicts import Finding
from clperf.store.history import Details, History, Point, Series
from clperf.trends import search, series_changes, site_names, slow_nodes
from clperf.trends.series_changes import Onset, Shape, Trend, day
from clperf.trends.slow_nodes import SlowNode
from clperf.trends.tracks import Track
from clperf.trends.triage import Marks
from clperf.trends.updates import Findings

# A machine is set against its peers by the median of this many of its latest runs.
RECENT_RUNS = 5


def natural(name: str) -> list[int | str]:
    """Sorts the numbers in names as numbers."""
    return [int(part) if i % 2 else part for i, part in enumerate(re.split("([0-9]{1,30})", name))]


@dataclass(frozen=True)
class Entry:
    series: Series
    latest: Point
    details: Details
    """Of the latest point."""
    first_time: float
    recent_ns: float
    trends: list[Trend]
    onset: Onset | None
    expected: str | None
    """The note, if its latest verdict has been marked as expected."""

    @property
    def mark(self) -> str:
        return marked(self.details.verified) + (f" ({KNOWN})" if self.details.known else "")

    @property
    def machine(self) -> str:
        """A CPU's label ends with its site, which need not be said twice."""
        label, site = self.series.device, self.series.site
        short = label.removesuffix(f"-{site}") if label.startswith("cpu-") else label
        return f"{short} on {site}" if site else short

    @property
    def severity(self) -> tuple[int, float, list[int | str]]:
        """Worst first. Cases that need no attention are in the order of their names."""
        verdict = self.latest.verdict
        finding = Finding.PASS if verdict == "ok" else Finding(verdict)
        ratio = (self.latest.ratio or 0) if self.onset else 0
        return list(Finding).index(finding), -ratio, natural(self.series.case)


@dataclass(frozen=True)
class Regression:
    """Cases that went wrong in one way, at one commit."""

    entries: list[Entry]
    """Worst first."""
    onset: Onset


@dataclass(frozen=True)
class Event:
    """Changes in the history that share a commit, or else a day and a cause."""

    changes: list[tuple[Entry, Trend]]
    """Largest first."""

    @property
    def lead(self) -> Trend:
        return self.changes[0][1]


def _together(a: Trend, b: Trend) -> bool:
    """Whether two creeps go one way and share most of their time. Their ends are never sharp."""
    times = sorted([a.first_time, b.first_time]), sorted([a.last_time, b.last_time])
    shared, whole = times[1][0] - times[0][1], times[1][1] - times[0][0]
    return (a.ratio > 1) == (b.ratio > 1) and shared > whole / 2


@dataclass(frozen=True)
class Line:
    label: str
    dashed: bool
    points: list[tuple[int, float]]
    """Size and rate."""


@dataclass(frozen=True)
class SizeSweep:
    title: str
    machine: str
    unit: str
    ceiling: float | None
    lines: list[Line]


@dataclass(frozen=True)
class Digest:
    entries: list[Entry]
    """Worst first."""
    sweeps: list[SizeSweep]
    machines: list[str]
    side_by_side: dict[str, dict[str, float]]
    """By case and machine, for cases that ran on several."""
    slow_nodes: list[SlowNode]
    notes: list[str]

    def regressions(self, *, expected: bool) -> list[Regression]:
        groups: dict[tuple[object, ...], Regression] = {}
        for entry in self.entries:
            onset = entry.onset
            if onset and not entry.details.known and (entry.expected is not None) == expected:
                where = entry.machine if entry.latest.verdict == Finding.DRIFT else ""
                when = (onset.good_commit, onset.bad_commit or day(onset.time))
                key = entry.latest.verdict, where, when, entry.expected
                groups.setdefault(key, Regression([], onset)).entries.append(entry)
        return list(groups.values())

    def events(self, *, expected: bool) -> list[Event]:
        """Newest first."""
        groups: dict[tuple[object, ...], Event] = {}
        found = [(entry, trend) for entry in self.entries for trend in entry.trends]
        creeps: list[Trend] = []
        for entry, trend in sorted(found, key=lambda pair: -max(pair[1].ratio, 1 / pair[1].ratio)):
            if (trend.expected is not None) != expected:
                continue
            when: object = (day(trend.first_time), trend.cause)
            if trend.kind == Shape.CREEP:
                when = next((i for i, c in enumerate(creeps) if _together(c, trend)), len(creeps))
                if when == len(creeps):
                    creeps.append(trend)
            elif trend.good_commit != trend.bad_commit:
                when = trend.bad_commit
            key = when, tuple(trend.drivers[1:]), trend.expected
            groups.setdefault(key, Event([])).changes.append((entry, trend))
        return sorted(groups.values(), key=lambda event: -event.lead.first_time)


def _sweep(title: str, members: list[tuple[Case, Entry]]) -> SizeSweep:
    in_bytes = all(entry.details.bytes for _, entry in members)
    lines: dict[tuple[str, bool], dict[int, float]] = {}
    # Where both `run` and `check` have a size, the later one counts.
    for case, entry in sorted(members, key=lambda member: member[1].latest.run.time):
        rate = (entry.details.bytes if in_bytes else case.size) / (entry.latest.time_ns or 1)
        lines.setdefault((case.variant, False), {})[case.size] = rate
    for case, entry in members:
        if entry.latest.ratio:
            now = lines[case.variant, False][case.size]
            lines.setdefault((case.variant, True), {})[case.size] = now * entry.latest.ratio
    runs = sorted((entry.latest.run for _, entry in members), key=lambda run: -run.time)
    ceiling = next((run.copy_bytes_per_second for run in runs if run.copy_bytes_per_second), None)
    ordered = sorted(lines.items(), key=lambda line: (line[0][0] != "tuned", line[0]))
    return SizeSweep(
        title,
        members[0][1].machine,
        "GB/s" if in_bytes else "G items/s",
        ceiling / 1e9 if ceiling and in_bytes else None,
        [Line(name, dashed, sorted(points.items())) for (name, dashed), points in ordered],
    )


def _sweeps(entries: list[Entry]) -> list[SizeSweep]:
    groups: dict[tuple[str, str], list[tuple[Case, Entry]]] = {}
    for entry in entries:
        try:
            case = Case.parse(entry.series.case)
        except UsageError:
            continue
        title = " ".join([case.workload, case.type, *case.settings, entry.series.setup]).strip()
        groups.setdefault((title + entry.mark, entry.machine), []).append((case, entry))
    return [
        _sweep(title, members)
        for (title, _), members in sorted(
            groups.items(), key=lambda group: list(map(natural, group[0]))
        )
        if len(members) > 1
    ]


def _entry(store: History, marks: Marks, series: Series, track: Track, found: Findings) -> Entry:
    latest, recent = track.point(-1), track.times[-RECENT_RUNS:].tolist()
    details = store.details(series, latest)
    onset = series_changes.of_failure(series, track, found.onset, details)
    return Entry(
        series,
        latest,
        details,
        found.first_time,
        statistics.median([time for time in recent if time > 0] or [0]),
        marks.applied(series, found.trends),
        onset,
        None
        if details.missing
        else marks.note_on_verdict(series, onset, details.low or latest.ratio),
    )


def make(store: History, searched: Iterable[tuple[Series, Track, Findings]]) -> Digest:
    """Of each track, only the last few points are needed."""
    marks = Marks(store)
    entries = [_entry(store, marks, *each) for each in searched]
    entries.sort(key=lambda entry: entry.severity)
    timed = [entry for entry in entries if entry.latest.time_ns]
    across: dict[str, dict[str, float]] = {}
    for entry in sorted(timed, key=lambda entry: entry.latest.run.time):
        name = f"{entry.series.case}{entry.mark} {entry.series.setup}".strip()
        across.setdefault(name, {})[entry.machine] = entry.latest.time_ns or 0
    across = {name: across[name] for name in sorted(across, key=natural) if len(across[name]) > 1}
    spans = [(entry.series, entry.first_time, entry.latest.run.time) for entry in entries]
    return Digest(
        entries,
        _sweeps(timed),
        sorted({machine for times in across.values() for machine in times}, key=natural),
        across,
        slow_nodes.find((entry.series, entry.recent_ns) for entry in timed),
        search.notes_on_dates(store) + site_names.notes(spans),
    )
