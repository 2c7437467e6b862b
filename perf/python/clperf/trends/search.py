"""Searches a history, or a list of result files, for changes."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from clperf.model.errors import UsageError
from clperf.store import history, result_files
from clperf.store.history import History, Series
from clperf.system.console import say
from clperf.trends import series_changes
from clperf.trends.series_changes import Trend


@dataclass(frozen=True)
class Found:
    series: list[Series]
    changes: list[Trend]
    """Newest first."""
    unverified: set[str]
    """Cases whose latest result was not verified."""


def _matches(series: Series, cases: list[str], device: str | None) -> bool:
    patterns = [name.strip().lower() for name in cases] or ["*"]
    case, wanted = series.case.lower(), (device or "all").strip().lower()
    machine = f"{series.site} {series.device} {series.device_name}".lower()
    named = any(fnmatchcase(case, p) or fnmatchcase(case, f"{p}/*") for p in patterns)
    return named and (wanted == "all" or wanted in machine)


def find_changes(store: History, cases: list[str], device: str | None) -> Found:
    """`cases` holds workloads, cases and patterns; `device` is part of a name or site."""
    chosen = [series for series in store.series() if _matches(series, cases, device)]
    if not chosen:
        raise UsageError(f"no case in the history matches {' '.join([*cases, device or ''])}")
    changes, verified = [], {}
    for series in chosen:
        points = store.points(series)
        verified[series.case] = store.details(series, points[-1]).verified
        changes += series_changes.find(series, points)
    changes.sort(key=lambda trend: (-trend.first_time, -trend.ratio))
    return Found(chosen, changes, {case for case in verified if not verified[case]})


@contextmanager
def opened_with(
    result_paths: list[Path], history_file: Callable[[], Path], *, saving: bool
) -> Iterator[History]:
    """The history with these results added. Unless they are to be saved, it holds them alone."""
    if saving and not result_paths:
        raise UsageError("--save needs result files to add")
    runs = [result_files.load(path) for path in result_paths]
    apart = result_paths and not saving
    with history.in_memory() if apart else history.opened(history_file(), create=saving) as store:
        previous = 0.0
        for path, run in zip(result_paths, runs, strict=True):
            # Files with no date of their own keep the order that they were given in.
            previous = run.time or max(path.stat().st_mtime, previous + 1)
            if saving and store.has_run_at(previous, run):
                say(f"note: {path} is in the history already")
            else:
                store.add_results(run, previous)
        yield store
