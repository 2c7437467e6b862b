"""Reads a result file: clperf's own, Google Benchmark's or nvbench's."""

import contextlib
import math
import re
from collections import Counter
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import Any

from clperf.model.devices import Device
from clperf.model.errors import UsageError
from clperf.model.results import Outcome, Result, ResultFile, Summary
from clperf.system import documents, files

NANOSECONDS = {"ns": 1, "us": 1e3, "ms": 1e6, "s": 1e9}


def is_named_by(name: str) -> bool:
    return name.lower().endswith(".json") or (Path(name).exists() and not Path(name).is_dir())


def _untimed(name: str, outcome: Outcome, message: str) -> Result:
    return Result(name, name.split("/")[0], "", "", 0, {}, outcome, message)


def _timed(name: str, times: list[float], summary: Summary | None = None) -> Result:
    result = _untimed(name, Outcome.SKIPPED, "the file gives it no time above 0")
    if not times or not all(0 < time < math.inf for time in times):
        return result
    fields: dict[str, Any] = {"min_ns": min(times), "samples_ns": times, "summary": summary}
    return replace(result, outcome=Outcome.OK, message="", verified=False, **fields)


def _foreign(tool: str, device: Device, results: list[Result], time: float | None) -> ResultFile:
    return ResultFile(
        device, results, notes=[f"clperf has not verified {tool}'s results"], time=time
    )


@dataclass(frozen=True)
class _GoogleRow:
    name: str
    run_name: str = ""
    aggregate_name: str = ""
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
class _GoogleContext:
    date: str = ""
    host_name: str = ""


@dataclass(frozen=True)
class _GoogleFile:
    benchmarks: list[_GoogleRow]
    context: _GoogleContext = _GoogleContext()


def _google_result(name: str, rows: list[_GoogleRow]) -> Result:
    for row in rows:
        if row.error_occurred:
            return _untimed(name, Outcome.BROKEN, row.error_message)
        if row.skipped:
            return _untimed(name, Outcome.SKIPPED, row.skip_message)
    aggregates = {row.aggregate_name: row for row in rows}
    mean, deviation = aggregates.get("mean"), aggregates.get("stddev")
    if "" in aggregates or not (mean and mean.nanoseconds > 0):
        return _timed(name, [row.nanoseconds for row in rows if not row.aggregate_name])
    summary = (
        Summary(mean.repetitions, deviation.nanoseconds / mean.nanoseconds) if deviation else None
    )
    return _timed(name, [mean.nanoseconds], summary)


def _google_benchmark(value: dict[str, Any], path: Path) -> ResultFile:
    # Other aggregates hold what is no time, and can hold NaN.
    for row in value["benchmarks"]:
        if isinstance(row, dict) and row.get("aggregate_name") not in (None, "mean", "stddev"):
            row.pop("real_time", None)
    loaded = documents.decode(_GoogleFile, value, path, versioned=False)
    named: dict[str, list[_GoogleRow]] = {}
    for row in loaded.benchmarks:
        if row.real_time is not None or row.error_occurred or row.skipped:
            named.setdefault(row.run_name or row.name, []).append(row)
    time = None
    with contextlib.suppress(ValueError, OverflowError):
        time = datetime.fromisoformat(loaded.context.date).timestamp()
    device = Device("cpu", "CPU", "Google Benchmark", "", "cpu", site=loaded.context.host_name)
    results = [_google_result(name, rows) for name, rows in named.items()]
    return _foreign(device.platform, device, results, time)


@dataclass(frozen=True)
class _NvValue:
    name: str
    value: str


@dataclass(frozen=True)
class _NvSummary:
    tag: str
    data: list[_NvValue] | None = None


@dataclass(frozen=True)
class _NvState:
    name: str
    is_skipped: bool = False
    skip_reason: str = ""
    summaries: list[_NvSummary] | None = None

    def number(self, tag: str) -> float | None:
        """None if it is absent or not finite, as the deviation of a single sample is."""
        data = (
            d for summary in self.summaries or [] if summary.tag == tag for d in summary.data or []
        )
        with contextlib.suppress(ValueError):
            number = float(next((d.value for d in data if d.name == "value"), "nan"))
            return number if math.isfinite(number) else None
        return None


@dataclass(frozen=True)
class _NvNamed:
    name: str
    states: list[_NvState] = field(default_factory=list)


@dataclass(frozen=True)
class _NvFile:
    devices: list[_NvNamed]
    benchmarks: list[_NvNamed]


def _nvbench_result(name: str, state: _NvState) -> Result:
    if state.is_skipped:
        return _untimed(name, Outcome.SKIPPED, state.skip_reason)
    kind = "cold" if state.number("nv/cold/time/gpu/mean") else "batch"
    mean, count, deviation = (
        state.number(f"nv/{kind}/{tag}")
        for tag in ("time/gpu/mean", "sample_size", "time/gpu/stdev/relative")
    )
    summary = Summary(int(count), deviation) if count and deviation is not None else None
    result = _timed(name, [1e9 * mean] if mean else [], summary)
    return replace(result, device_samples_ns=result.samples_ns)


def _nvbench(value: dict[str, Any], path: Path) -> ResultFile:
    loaded = documents.decode(_NvFile, value, path, versioned=False)
    results, seen = [], Counter[str]()
    for benchmark in loaded.benchmarks:
        for state in benchmark.states:
            name = f"{benchmark.name}/{state.name}"
            # An axis may list a value twice.
            seen[name] += 1
            results.append(_nvbench_result(name + f" #{seen[name]}" * (seen[name] > 1), state))
    cards = ", ".join(device.name for device in loaded.devices)
    device = Device(files.slug(cards), cards, "nvbench", "", "gpu")
    return _foreign(device.platform, device, results, None)


def load(path: Path) -> ResultFile:
    value = documents.parse_json(files.read_text(path), path)
    value = documents.folded(value) if isinstance(value, dict) else value
    if isinstance(value, dict) and isinstance(value.get("benchmarks"), list):
        return (_nvbench if "devices" in value else _google_benchmark)(value, path)
    loaded = documents.decode(ResultFile, value, path)
    results = [replace(r, case=re.sub(r"\s*/\s*", "/", r.case.strip())) for r in loaded.results]
    for case, count in Counter(map(key_of, results)).items():
        if count > 1:
            raise UsageError(f"{path}: holds {count} results for {case}")
    return replace(loaded, results=results)


def key_of(result: Result) -> str:
    """What matches it across files. Only in other tools' names does letter case count."""
    return result.case.lower() if result.variant else result.case
