"""Puts the runs of a history into the order of their commits, where a repository has those."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from clperf.project import git
from clperf.store.history import History, Run

# Keeps apart the runs that move to one date.
GAP_SECONDS = 0.001


def _moved(runs: list[Run], dates: Mapping[str, float]) -> Iterator[tuple[int, float]]:
    """A run that was made after one of a later commit goes back to the date of its own commit."""
    ranks, following = {commit: rank for rank, commit in enumerate(dates)}, math.inf
    for run in sorted(runs, key=lambda run: (ranks[run.commit], -run.time, -run.id)):
        if run.time < following:
            following = run.time
        else:
            following = min(dates[run.commit], following - GAP_SECONDS)
            yield run.id, following


def apply(store: History, repositories: Sequence[Path]) -> None:
    """Each machine is ordered by itself, since one may lag a commit behind another."""
    runs, dates = store.runs(), dict[str, float]()
    for repository in git.distinct(repositories):
        unknown = {run.commit for run in runs.values()} - dates.keys()
        dates = git.dates_of(repository, unknown) | dates
    machines = store.machines_of_runs()
    known = sorted((machines[n], run) for n, run in runs.items() if run.commit in dates)
    for _, group in itertools.groupby(known, key=lambda pair: pair[0]):
        store.moved_runs.update(_moved([run for _, run in group], dates))
