"""A case's latest runs, and the changes that were found, for the terminal."""

from pathlib import Path

from clperf.bisecting.filling import Step
from clperf.model.outputs import Checked
from clperf.model.results import marked
from clperf.model.units import counted, duration, listed
from clperf.project import git
from clperf.reporters import terminal
from clperf.reporters.wording import CHECKS, MOST_CAUSES
from clperf.store.history import LATEST_TIME, Details, Point, RunSummary, Series
from clperf.system.console import say
from clperf.trends.search import Found
from clperf.trends.series_changes import Shape, day


def show_runs(series: Series, points: list[Point], details: Details) -> None:
    """`details` are those of the last point."""
    names = [series.case + marked(details.verified), series.device, series.site, series.source]
    check = CHECKS[details.checked] if details.checked is Checked.REFERENCE else ""
    say(", ".join(filter(None, [*names, series.setup, check])))
    rows = [
        [
            day(point.run.time),
            point.run.commit[:10] + ("+edits" if point.run.dirty else ""),
            point.run.driver,
            duration(point.time_ns),
            f"{point.ratio:.3f}" if point.ratio else "",
            point.verdict,
            str(point.run.id),
        ]
        for point in points
    ]
    terminal.table(["date", "commit", "driver", ">time", ">ratio", "verdict", ">run"], rows)
    for cause in details.causes[:MOST_CAUSES]:
        say(f"cause: {cause.line}")
    say()


def show_summaries(summaries: list[RunSummary]) -> None:
    rows = [
        [
            str(each.run.id),
            day(each.run.time) if 0 <= each.run.time <= LATEST_TIME else f"{each.run.time:g}",
            each.run.commit[:10] + ("+edits" if each.run.dirty else ""),
            f"{each.device} on {each.site}",
            each.run.driver,
            each.source,
            str(each.cases),
        ]
        for each in summaries
    ]
    terminal.table([">run", "date", "commit", "device", "driver", "from", ">cases"], rows)


def show_step(step: Step, project: Path) -> None:
    after, between = (
        git.describe(project, step.after),
        git.first_parents(project, step.before, step.after),
    )
    say(
        f"\n{after}"
        if len(between) < 2
        else f"\n{after}, or one of the {len(between) - 1} before it"
    )
    for verdict in step.verdicts:
        figure = f" ({verdict.ratio:.3f}x)" if verdict.ratio else ""
        say(f"  {verdict.verdict}: {verdict.case}{figure}")
        for cause in verdict.causes[:MOST_CAUSES]:
            say(f"    {cause.line}")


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
            "" if trend.expected is None else trend.expected or "yes",
        ]
        for trend in found.changes
    ]
    if rows:
        terminal.table(
            ["date", ">change", "kind", "case", "device", "seen in", "cause", "expected"], rows
        )
    for note in found.notes:
        say(f"note: {note}")
    if found.unverified:
        say(f"note: unverified, since no output was checked: {listed(sorted(found.unverified))}")
    say(f"{counted(count, 'change')} in {len(found.series)} series")
