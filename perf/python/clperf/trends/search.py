"""Searches a history, or a list of result files, for changes."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from pathlib import Path

from clperf.model.errors import UsageError
from clperf.model.results import ResultFile
from clperf.store import history, result_files
from clperf.store.history import History, Series
from clperf.system.console import say
from clperf.trends import series_changes, site_names
from clperf.trends.series_changes import Trend
from clperf.trends.tracks import Reader
from clperf.trends.triage import Marks

# The year 2000, and how far ahead another machine's clock or time zone may be.
EARLIEST_TIME, CLOCK_SLACK_SECONDS = 946_684_800, 2 * 86_400


@dataclass(frozen=True)
class Found:
    series: list[Series] = field(default_factory=list)
    changes: list[Trend] = field(default_factory=list)
    """Newest first."""
    unverified: set[str] = field(default_factory=set)
    """Cases whose latest result was not verified."""
    notes: list[str] = field(default_factory=list)


def _matches(series: Series, cases: list[str], device: str | None) -> bool:
    patterns = [name.strip().lower() for name in cases] or ["*"]
    case, wanted = series.case.lower(), (device or "all").strip().lower()
    machine = f"{series.site} {series.device} {series.device_name}".lower()
    named = any(fnmatchcase(case, p) or fnmatchcase(case, f"{p}/*") for p in patterns)
    return named and (wanted == "all" or wanted in machine)


def choose(store: History, cases: list[str], device: str | None) -> list[Series]:
    """`cases` holds workloads, cases and patterns; `device` is part of a name or site."""
    chosen = [series for series in store.series() if _matches(series, cases, device)]
    if not chosen:
        raise UsageError(f"no case in the history matches {' '.join([*cases, device or ''])}")
    return chosen


def notes_on_dates(store: History) -> list[str]:
    return [
        f"run {run} has a date that cannot be right, and is left out; `history --remove {run}` "
        "removes it"
        for run in store.misdated_runs()
    ]


def find_changes(
    store: History, cases: list[str], device: str | None, since: float = 0, source: str = ""
) -> Found:
    reader, marks, found, spans = Reader(store, since), Marks(store), Found(), []
    for series in choose(store, cases, device):
        if source not in ("", series.source) or not (track := reader.track(series)):
            continue
        verified = store.details(series, track.point(-1)).verified
        found.series.append(series)
        found.unverified.update([] if verified else [series.case])
        trends = marks.applied(series, series_changes.find(series, track))
        found.changes.extend(replace(trend, verified=verified) for trend in trends)
        spans.append((series, track.run(0).time, track.run(-1).time))
    found.changes.sort(key=lambda trend: (-trend.first_time, -trend.ratio))
    found.notes.extend(notes_on_dates(store) + site_names.notes(spans))
    return found


def _dated(paths: list[Path], site: str | None) -> Iterator[tuple[Path, ResultFile, float]]:
    previous = 0.0
    for path in paths:
        run = result_files.load(path)
        if run.time and not EARLIEST_TIME <= run.time <= time.time() + CLOCK_SLACK_SECONDS:
            when = "before 2000" if run.time < EARLIEST_TIME else "in the future"
            raise UsageError(
                f"{path}: its date, {run.time:.0f} in seconds since 1970, is {when}; correct it, "
                "or take it out so that the file's own date counts"
            )
        # Files with no date of their own keep the order that they were given in.
        previous = run.time or max(path.stat().st_mtime, previous + 1)
        yield path, site_names.moved(run, site) if site else run, previous


@contextmanager
def opened_with(
    result_paths: list[Path], history_file: Callable[[], Path], site: str | None, *, saving: bool
) -> Iterator[History]:
    """The history with these results added. Unless they are to be saved, it holds them alone."""
    if saving and not result_paths:
        raise UsageError("--save needs result files to add")
    runs = list(_dated(result_paths, site))
    apart = result_paths and not saving
    with history.in_memory() if apart else history.opened(history_file(), create=saving) as store:
        for path, run, date in runs:
            if saving and store.has_run_at(date, run):
                say(f"note: {path} is in the history already")
            else:
                store.add_results(run, date)
        yield store
