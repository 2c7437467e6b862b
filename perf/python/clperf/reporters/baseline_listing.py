"""A plan's baselines, for the terminal and as JSON."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from clperf.gate.baseline_plan import BaselinePlan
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


def show(plan: BaselinePlan) -> None:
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
        for case, baseline in plan.recorded()
        for made in [baseline.recording]
    ]
    counts = Counter(plan.store_for(case).folder for case, _ in plan.recorded())
    for folder, count in counts.items() or [(each.store.folder, 0) for each in plan.folders]:
        say(f"{plan.device.name}: {count or 'no'} baselines in {folder}")
    if rows:
        measured = ["case", ">time", ">spread", ">processes"]
        terminal.table([*measured, "date", "commit", "driver", "reference"], rows)


def save(plans: list[BaselinePlan], path: Path) -> None:
    listed = [_Listed(s.device.key, c.name, b) for s in plans for c, b in s.recorded()]
    documents.save(_Listing(listed), path)
