"""A suite's baselines, for the terminal and as JSON."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from clperf.gate.suite import Suite
from clperf.reporters import terminal
from clperf.store import references
from clperf.store.baselines import Baseline
from clperf.system import documents
from clperf.system.console import say


@dataclass(frozen=True)
class _Listed:
    device: str
    case: str
    baseline: Baseline


@dataclass(frozen=True)
class _Listing:
    baselines: list[_Listed]


def show(suite: Suite) -> None:
    rows = [
        [
            case.name,
            baseline.entry.brief,
            f"{baseline.entry.spread:.1%}",
            str(len(baseline.entry.minima_ns)),
            made.date[:10],
            made.commit[:10] + ("+edits" if made.dirty or made.kernel_dir else ""),
            made.conditions.driver,
            "kept" if references.find(made.reference, case.workload) else "missing",
        ]
        for case, baseline in suite.recorded()
        for made in [baseline.recording]
    ]
    counts = Counter(suite.store_for(case).folder for case, _ in suite.recorded())
    for folder, count in counts.items() or [(shelf.store.folder, 0) for shelf in suite.shelves]:
        say(f"{suite.device.name}: {count or 'no'} baselines in {folder}")
    if rows:
        measured = ["case", ">time", ">spread", ">processes"]
        terminal.table([*measured, "date", "commit", "driver", "reference"], rows)


def save(suites: list[Suite], path: Path) -> None:
    listed = [_Listed(s.device.key, c.name, b) for s in suites for c, b in s.recorded()]
    documents.save(_Listing(listed), path)
