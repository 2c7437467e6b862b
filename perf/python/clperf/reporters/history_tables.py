"""A case's latest runs, and the changes that were found, for the terminal."""

from clperf.model.results import marked
from clperf.model.units import duration
from clperf.reporters import terminal
from clperf.store.history import Point, Series
from clperf.system.console import say
from clperf.trends.search import Found
from clperf.trends.series_changes import Shape, day


def show_runs(series: Series, points: list[Point], mark: str) -> None:
    say(
        ", ".join(
            filter(
                None, [series.case + mark, series.device, series.site, series.source, series.setup]
            )
        )
    )
    rows = [
        [
            day(point.run.time),
            point.run.commit[:10] + ("+edits" if point.run.dirty else ""),
            point.run.driver,
            duration(point.time_ns),
            f"{point.ratio:.3f}" if point.ratio else "",
            point.verdict,
        ]
        for point in points
    ]
    terminal.table(["date", "commit", "driver", ">time", ">ratio", "verdict"], rows)
    say()


def show_changes(found: Found) -> None:
    count = len(found.changes)
    several = len({(series.site, series.device) for series in found.series}) > 1
    rows = [
        [
            day(trend.first_time),
            f"{trend.ratio - 1:+.1%}",
            f"creep over {trend.runs} runs" if trend.kind is Shape.CREEP else "step",
            trend.case + marked(trend.case not in found.unverified),
            f"{trend.device} on {trend.site}" if several else "",
            trend.measure,
            trend.cause,
        ]
        for trend in found.changes
    ]
    if rows:
        terminal.table(["date", ">change", "kind", "case", "device", "seen in", "cause"], rows)
    say(f"{count or 'no'} change{'s' * (count != 1)} in {len(found.series)} series")
