"""Reads nvbench's JSON."""

import contextlib
import math
import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from clperf.model.devices import Device
from clperf.model.foreign_results import as_file, numbered, timed, untimed
from clperf.model.results import Outcome, Result, ResultFile, Summary
from clperf.system import documents, files

# The measurements that a state may have, best first, and the clock of each.
KINDS = {"cold": "gpu", "batch": "gpu", "cpu_only": "cpu"}
# nvbench writes a state that threw as skipped, with this before the exception's text.
ERROR = "unexpected error"
_DEVICE = re.compile(r"^Device=(\d{1,9})\b")


@dataclass(frozen=True)
class _Value:
    name: str
    value: str


@dataclass(frozen=True)
class _Summary:
    tag: str
    data: list[_Value] | None = None


@dataclass(frozen=True)
class _State:
    name: str
    is_skipped: bool = False
    skip_reason: str = ""
    summaries: list[_Summary] | None = None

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
class _Named:
    name: str
    states: list[_State] = field(default_factory=list)


@dataclass(frozen=True)
class _File:
    devices: list[_Named]
    benchmarks: list[_Named]


def _result(name: str, state: _State) -> Result:
    if state.is_skipped:
        failed = state.skip_reason.lower().startswith(ERROR)
        return untimed(name, Outcome.BROKEN if failed else Outcome.SKIPPED, state.skip_reason)
    for kind, clock in KINDS.items():
        tags = (f"time/{clock}/mean", "sample_size", f"time/{clock}/stdev/relative")
        mean, count, deviation = (state.number(f"nv/{kind}/{tag}") for tag in tags)
        if mean is None:
            continue
        summary = None
        if (
            count is not None
            and deviation is not None
            and 0 < count < 1e15
            and 0 <= deviation < 1e6
        ):
            summary = Summary(int(count), deviation)
        result = timed(name, [1e9 * mean], summary)
        return replace(result, device_samples_ns=result.samples_ns if clock == "gpu" else None)
    return timed(name, [])


def read(value: dict[str, Any], path: Path) -> ResultFile:
    loaded = documents.decode(_File, value, path, versioned=False)
    states = [(each.name, state) for each in loaded.benchmarks for state in each.states]
    # A card's number depends on the machine and its job, so cards are counted from 0 in each file.
    numbers = sorted({int(found[1]) for _, state in states if (found := _DEVICE.match(state.name))})
    names = numbered(
        f"{name}/" + _DEVICE.sub(lambda found: f"Device={numbers.index(int(found[1]))}", state.name)
        for name, state in states
    )
    results = [_result(name, state) for name, (_, state) in zip(names, states, strict=True)]
    cards = ", ".join(device.name for device in loaded.devices)
    return as_file(Device(files.slug(cards), cards, "nvbench", "", "gpu"), results, None)
