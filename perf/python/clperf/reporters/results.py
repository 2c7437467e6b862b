"""Measured results as a table for the terminal, and as CSV."""

import csv
import io
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from clperf.model.results import Clock, Result, ResultFile
from clperf.model.sizes import show_size
from clperf.model.units import duration, significant
from clperf.reporters import terminal
from clperf.system import files
from clperf.system.console import say


@dataclass(frozen=True)
class _Row:
    result: Result
    host_ns: float | None = None
    device_ns: float | None = None
    gb_per_s: float | None = None
    items_per_s: float | None = None
    share_of_copy: float | None = None
    speed_up: float | None = None
    """Over the slowest variant of the same case."""


def _rows(run: ResultFile) -> Iterator[_Row]:
    def problem(result: Result) -> object:
        return result.workload, result.type, result.size, tuple(result.params.items())

    rivals: dict[object, list[float]] = {}
    for result in run.results:
        if result.ok:
            rivals.setdefault(problem(result), []).append(result.best_ns)
    for result in run.results:
        if not result.ok:
            yield _Row(result)
            continue
        rate, times = result.bytes_per_ns or None, rivals[problem(result)]
        copy = run.copy_bytes_per_second
        yield _Row(
            result,
            result.minimum(Clock.HOST),
            min(result.samples(Clock.DEVICE), default=None),
            rate,
            1e9 * result.items / result.best_ns,
            1e9 * rate / copy if rate and copy else None,
            max(times) / result.best_ns if len(times) > 1 else None,
        )


def _with_prefix(value: float) -> str:
    power = sum(value >= 1000**step for step in range(1, 5))
    return f"{significant(value / 1000**power)} {' kMGT'[power]}"


def show(run: ResultFile, *, with_site: bool = False) -> None:
    copy = run.copy_bytes_per_second
    ceiling = f", copies at {significant(copy / 1e9)} GB/s" if copy else ""
    site = f" on {run.device.site}" if with_site else ""
    say(f"{run.device.name} ({run.device.index}){site}{ceiling}")
    lines = [
        [
            r.title,
            show_size(r.size),
            r.variant,
            r.brief,
            duration(row.device_ns),
            significant(row.gb_per_s) if row.gb_per_s else "",
            _with_prefix(row.items_per_s) if row.items_per_s else "",
            f"{row.share_of_copy:.0%}" if row.share_of_copy else "",
            f"{row.speed_up:.2f}x" if row.speed_up else "",
        ]
        for row in _rows(run)
        for r in [row.result]
    ]
    measures = [">time", ">on device", ">GB/s", ">items/s", ">of copy", ">speed-up"]
    terminal.table(["workload", ">size", "variant", *measures], lines)
    show_remarks(run)


def show_remarks(run: ResultFile) -> None:
    for result in run.results:
        if result.message:
            say(f"{'note' if result.ok else result.outcome}: {result.case}: {result.message}")
        for warning in result.warnings:
            say(f"warning: {result.case}: {warning}")
    for note in run.notes:
        say(f"note: {note}")


def _text(cell: str) -> str:
    """Keeps a spreadsheet from taking the cell for a formula."""
    return f"'{cell}" if cell.startswith(("=", "+", "-", "@", "\t", "\r")) else cell


def write_csv(runs: list[ResultFile], path: Path) -> None:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    identity = ["site", "device", "case", "workload", "variant", "type", "size", "outcome"]
    times = ["min_ns", "device_min_ns", "gb_per_s", "items_per_s", "share_of_copy", "speed_up"]
    writer.writerow([*identity, *times, "message"])
    for run in runs:
        for row in _rows(run):
            r = row.result
            names = map(
                _text, [run.device.site, run.device.name, r.case, r.workload, r.variant, r.type]
            )
            rates = [row.gb_per_s, row.items_per_s, row.share_of_copy, row.speed_up]
            numbers = [row.host_ns, row.device_ns, *(rate and f"{rate:.6g}" for rate in rates)]
            writer.writerow([*names, r.size, r.outcome, *numbers, _text(r.message)])
    files.write_atomically(path, text.getvalue())
