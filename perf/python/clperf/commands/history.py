"""Lists the steps and slow creep in the history, newest first, with the commits or the driver
change at each. For a single case it lists the latest runs too. Given result files, which may also
be Google Benchmark's or nvbench's, it searches those instead, or with --save adds them."""

import argparse
import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from clperf.commands import options, values
from clperf.model.errors import Exit, UsageError
from clperf.model.results import marked
from clperf.project import project_paths
from clperf.reporters import terminal
from clperf.reporters.terminal import duration, say
from clperf.store import history, result_files
from clperf.store.history import History, Point, Series
from clperf.system import documents
from clperf.trends import series_changes
from clperf.trends.series_changes import Trend, day


@dataclass(frozen=True)
class TrendFile:
    changes: list[Trend]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "cases", nargs="*", metavar="CASE", help="a workload, case, pattern or result file"
    )
    options.add_build(parser)
    options.add_history(parser)
    parser.add_argument("--save", action="store_true", help="add the result files to the history")
    parser.add_argument(
        "--last",
        type=values.whole_number(1),
        default=15,
        metavar="N",
        help="runs to list for a single case; default: %(default)s",
    )
    # Here it is part of a device's name or site, and $CLPERF_DEVICE need not be either.
    parser.set_defaults(device=None)


def _chosen(args: argparse.Namespace, series: Series) -> bool:
    patterns = [name.strip().lower() for name in args.cases] or ["*"]
    case, device = series.case.lower(), (args.device or "all").strip().lower()
    machine = f"{series.site} {series.device} {series.device_name}".lower()
    named = any(fnmatchcase(case, p) or fnmatchcase(case, f"{p}/*") for p in patterns)
    return named and (device == "all" or device in machine)


def _show_runs(series: Series, points: list[Point], mark: str) -> None:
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


@contextlib.contextmanager
def _source(args: argparse.Namespace, paths: list[Path]) -> Iterator[History]:
    if args.save and not paths:
        raise UsageError("--save needs result files to add")
    runs = [result_files.load(path) for path in paths]
    apart = paths and not args.save
    with (
        history.in_memory()
        if apart
        else history.opened(project_paths.history_file(args), create=args.save) as store
    ):
        previous = 0.0
        for path, run in zip(paths, runs, strict=True):
            # Files with no date of their own keep the order that they were given in.
            previous = run.time or max(path.stat().st_mtime, previous + 1)
            if args.save and store.has_run_at(previous, run):
                say(f"note: {path} is in the history already")
            else:
                store.add_results(run, previous)
        yield store


def main(args: argparse.Namespace) -> Exit:
    paths = [Path(name) for name in args.cases if result_files.is_named_by(name)]
    args.cases = [name for name in args.cases if not result_files.is_named_by(name)]
    found: list[Trend] = []
    marks: dict[str, str] = {}
    with _source(args, paths) as store:
        chosen = [series for series in store.series() if _chosen(args, series)]
        if not chosen:
            raise UsageError(
                f"no case in the history matches {' '.join([*args.cases, args.device or ''])}"
            )
        one_case = len({series.case for series in chosen}) == 1
        for series in chosen:
            points = store.points(series)
            marks[series.case] = marked(store.details(series, points[-1]).verified)
            found += series_changes.find(series, points)
            if one_case:
                _show_runs(series, points[-args.last :], marks[series.case])
    found.sort(key=lambda trend: (-trend.first_time, -trend.ratio))
    several = len({(series.site, series.device) for series in chosen}) > 1
    rows = [
        [
            day(trend.first_time),
            f"{trend.ratio - 1:+.1%}",
            f"creep over {trend.runs} runs" if trend.kind == "creep" else "step",
            trend.case + marks[trend.case],
            f"{trend.device} on {trend.site}" if several else "",
            trend.measure,
            trend.cause,
        ]
        for trend in found
    ]
    if rows:
        terminal.table(["date", ">change", "kind", "case", "device", "seen in", "cause"], rows)
    say(f"{len(found) or 'no'} change{'s' * (len(found) != 1)} in {len(chosen)} series")
    if args.json:
        documents.save(TrendFile(found), args.json)
    return Exit.FINE
