"""What the report shows, worked out from the history."""

import statistics
from dataclasses import dataclass

from clperf.model.cases import Case
from clperf.model.errors import UsageError
from clperf.model.results import KNOWN, marked
from clperf.model.verdicts import Finding
from clperf.store.history import Details, History, Point, Series
from clperf.trends import series_changes, slow_nodes
from clperf.trends.series_changes import Trend
from clperf.trends.slow_nodes import SlowNode

NEEDS_ATTENTION = (Finding.WRONG, Finding.BROKEN, Finding.SLOWER, Finding.DRIFT)
# A machine is set against its peers by the median of this many of its latest runs.
RECENT_RUNS = 5


@dataclass(frozen=True)
class Entry:
    series: Series
    points: list[Point]
    details: Details
    """Of the latest point."""
    trends: list[Trend]

    @property
    def latest(self) -> Point:
        return self.points[-1]

    @property
    def mark(self) -> str:
        return marked(self.details.verified) + (f" ({KNOWN})" if self.details.known else "")

    @property
    def machine(self) -> str:
        return f"{self.series.device} on {self.series.site}"

    @property
    def severity(self) -> tuple[int, float]:
        verdict = self.latest.verdict
        finding = Finding.PASS if verdict == "ok" else Finding(verdict)
        return list(Finding).index(finding), -(self.latest.ratio or 0)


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

    @property
    def regressions(self) -> list[Entry]:
        return [
            e for e in self.entries if e.latest.verdict in NEEDS_ATTENTION and not e.details.known
        ]

    @property
    def changes(self) -> list[tuple[Entry, Trend]]:
        found = [(entry, trend) for entry in self.entries for trend in entry.trends]
        return sorted(found, key=lambda pair: -pair[1].first_time)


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
        _sweep(title, members) for (title, _), members in sorted(groups.items()) if len(members) > 1
    ]


def _recent(entry: Entry) -> float:
    return statistics.median(p.time_ns for p in entry.points[-RECENT_RUNS:] if p.time_ns)


def make(store: History) -> Digest:
    entries = []
    for series in store.series():
        points = store.points(series)
        entries.append(
            Entry(
                series,
                points,
                store.details(series, points[-1]),
                series_changes.find(series, points),
            )
        )
    entries.sort(key=lambda entry: entry.severity)
    timed = [entry for entry in entries if entry.latest.time_ns]
    across: dict[str, dict[str, float]] = {}
    for entry in sorted(timed, key=lambda entry: entry.latest.run.time):
        name = f"{entry.series.case}{entry.mark} {entry.series.setup}".strip()
        across.setdefault(name, {})[entry.machine] = entry.latest.time_ns or 0
    across = {name: times for name, times in sorted(across.items()) if len(times) > 1}
    return Digest(
        entries,
        _sweeps(timed),
        sorted({machine for times in across.values() for machine in times}),
        across,
        slow_nodes.find((entry.series, _recent(entry)) for entry in timed),
    )
