"""Reads Google Benchmark's JSON."""

import contextlib
import json
import re
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Any

from clperf.model.devices import Device
from clperf.model.foreign_results import as_file, numbered, timed, untimed
from clperf.model.results import Outcome, Result, ResultFile, Summary
from clperf.system import documents

NANOSECONDS = {"ns": 1, "us": 1e3, "ms": 1e6, "s": 1e9}
# Before 1.5, only the end of its name showed that a row is an aggregate.
_OLD_AGGREGATE = re.compile(r"(.+)_(mean|median|stddev|cv|BigO|RMS)")


@dataclass(frozen=True)
class _Row:
    name: str
    run_name: str = ""
    aggregate_name: str = ""
    run_type: str = ""
    family_index: int = 0
    per_family_instance_index: int = 0
    repetition_index: int | None = None
    repetitions: int = 1
    real_time: float | None = None
    time_unit: str = "ns"
    error_occurred: bool = False
    error_message: str = ""
    skipped: bool = False
    skip_message: str = ""

    def __post_init__(self) -> None:
        if self.time_unit.strip().lower() not in NANOSECONDS:
            raise ValueError(f'time_unit "{self.time_unit}" is not one of {", ".join(NANOSECONDS)}')

    @property
    def nanoseconds(self) -> float:
        return (self.real_time or 0) * NANOSECONDS[self.time_unit.strip().lower()]


@dataclass(frozen=True)
class _Context:
    date: str = ""
    host_name: str = ""


@dataclass(frozen=True)
class _File:
    benchmarks: list[_Row]
    context: _Context = _Context()


def _with_old_aggregates_marked(rows: list[_Row]) -> list[_Row]:
    """A benchmark's own name may end in _mean, but then no _stddev follows it."""
    names = {row.name for row in rows}

    def marked(row: _Row) -> _Row:
        found = (
            None
            if row.aggregate_name or row.run_type == "iteration"
            else _OLD_AGGREGATE.fullmatch(row.name)
        )
        if found and (row.run_type or f"{found[1]}_stddev" in names or found[2] in ("BigO", "RMS")):
            return replace(row, run_name=found[1], aggregate_name=found[2])
        return row

    return list(map(marked, rows))


def _benchmarks(rows: list[_Row]) -> list[list[_Row]]:
    """The rows of each. Two may share a name, and their repetitions may be interleaved."""
    groups: dict[tuple[str, int, int], list[list[_Row]]] = {}
    for row in rows:
        key = row.run_name or row.name, row.family_index, row.per_family_instance_index
        last = (runs := groups.setdefault(key, [[]]))[-1]
        if row.aggregate_name:
            again = any(each.aggregate_name == row.aggregate_name for each in last)
        else:
            indices = {each.repetition_index for each in last} - {None}
            again = row.repetition_index in indices or any(each.aggregate_name for each in last)
        if again:
            runs.append([])
        runs[-1].append(row)
    in_order = sorted(groups, key=lambda key: key[1:])
    return [run for key in in_order for run in groups[key]]


def _result(name: str, rows: list[_Row]) -> Result:
    for row in rows:
        if row.error_occurred:
            return untimed(name, Outcome.BROKEN, row.error_message)
        if row.skipped:
            return untimed(name, Outcome.SKIPPED, row.skip_message)
    aggregates = {row.aggregate_name: row for row in rows}
    mean, deviation = aggregates.get("mean"), aggregates.get("stddev")
    if "" in aggregates or mean is None:
        return timed(name, [row.nanoseconds for row in rows if not row.aggregate_name])
    if deviation is None or not 0 <= deviation.nanoseconds < 1e6 * mean.nanoseconds:
        return timed(name, [mean.nanoseconds])
    # An old file does not say how many repetitions there were, but a deviation takes two.
    summary = Summary(max(mean.repetitions, 2), deviation.nanoseconds / mean.nanoseconds)
    return timed(name, [mean.nanoseconds], summary)


def in_c_locale(text: str) -> str:
    """The library writes numbers in the program's locale, as in 12,345 or 1,5e+03. Any other text
    comes back as it is."""
    if '"library_build_type"' not in text:
        return text
    with contextlib.suppress(ValueError, RecursionError):
        json.loads(text)
        return text

    def plain(found: re.Match[str]) -> str:
        # Only fractions have an exponent, and they have one digit before their point.
        point = "." if "e" in found[2] else ""
        return found[1] + re.sub(r"[^\de+-]+", point, found[2])

    text = re.sub(r'(?m)^ *"load_avg": .*$', "", text)
    return re.sub(r'(?m)^( *"[^"]*": )(-?\d[^"\n]*\d)(?=,?$)', plain, text)


def read(value: dict[str, Any], path: Path) -> ResultFile:
    # Other aggregates hold what is no time, and can hold NaN.
    for row in value["benchmarks"]:
        if isinstance(row, dict) and row.get("aggregate_name") not in (None, "mean", "stddev"):
            row.pop("real_time", None)
    loaded = documents.decode(_File, value, path, versioned=False)
    rows = _with_old_aggregates_marked(loaded.benchmarks)
    groups = _benchmarks([row for row in rows if row.aggregate_name in ("", "mean", "stddev")])
    names = numbered(group[0].run_name or group[0].name for group in groups)
    time = None
    with contextlib.suppress(ValueError, OverflowError):
        time = datetime.fromisoformat(loaded.context.date).timestamp()
    device = Device("cpu", "CPU", "Google Benchmark", "", "cpu", site=loaded.context.host_name)
    return as_file(device, list(map(_result, names, groups)), time)
