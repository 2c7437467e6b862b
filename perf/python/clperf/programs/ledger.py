"""Our end of the layer's ledger and journal, which all the processes of one run write."""

import itertools
import json
import mmap
import operator
import os
import struct
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path
from typing import Any, NamedTuple, Self

from clperf.model.device_use import DeviceUse, FailedCall
from clperf.model.profiles import (
    CallKind,
    Calls,
    Geometry,
    KernelCode,
    KernelProfile,
    Profile,
    Scope,
    Span,
)
from clperf.system.files import MemoryFile, writing

Entry = dict[str, Any]


class Word(IntEnum):
    """The ledger's head. perf/layer/ledger.hpp has the same layout, and says what each is."""

    MOST_SPANS = 0
    DETAILED = 1
    BODIES_ONLY = 2
    TURN_ENDS_AT = 3
    LAST_LAUNCH = 4
    LAUNCHES = 5
    KERNEL_ROWS = 6
    SPANS = 7
    INSIDE_NS = 8
    PAUSED_NS = 9
    UNFINISHED = 10
    WAITS_ENDED = 11
    BODIES = 12
    BODY_NS = 13
    LAUNCHES_SEEN = 14
    HELD_BUFFERS = 15
    HELD_BYTES = 16
    PEAK_BYTES = 17
    FAILURES = 18
    RESTS = 19


MOST_ROWS = 1 << 16
_ROW, _SPAN = struct.Struct("7Q"), struct.Struct("6Q")
_FIRST_ROW = 8 * len(Word)
_FIRST_SPAN = _FIRST_ROW + MOST_ROWS * _ROW.size
_TOLD = ("local_bytes", "private_bytes", "largest_group", "group_multiple")


class _Row(NamedTuple):
    calls: int = 0
    bytes: int = 0
    host_ns: int = 0
    device_ns: int = 0
    timed: int = 0
    blocking: int = 0

    @classmethod
    def total(cls, rows: Iterable[Self]) -> Self:
        return cls(*map(sum, zip(*rows, strict=True)))


@dataclass(frozen=True)
class Reading:
    """The counts at one moment, or what was added to them in some time."""

    rows: Sequence[_Row] = ()
    inside_ns: int = 0

    def _joined(self, other: "Reading", join: Callable[[int, int], int]) -> "Reading":
        pairs = itertools.zip_longest(self.rows, other.rows, fillvalue=_Row())
        rows = [_Row(*map(join, *pair)) for pair in pairs]
        return Reading(rows, join(self.inside_ns, other.inside_ns))

    def plus(self, other: "Reading") -> "Reading":
        return self._joined(other, operator.add)

    def minus(self, other: "Reading") -> "Reading":
        return self._joined(other, operator.sub)


def as_bytes(text: str) -> bytes:
    """The journal holds each byte as one character."""
    return text.encode("latin-1")


def as_text(text: str) -> str:
    return as_bytes(text).decode(errors="replace")


def _grouped(used: list[tuple[Entry, _Row]], *keys: str) -> list[tuple[list[Entry], _Row]]:
    """By the values of `keys`, the group with the most device time first."""
    groups = defaultdict(list)
    for entry, row in used:
        groups[repr([entry.get(key) for key in keys])].append((entry, row))
    totals = [([e for e, _ in g], _Row.total(row for _, row in g)) for g in groups.values()]
    return sorted(totals, key=lambda group: -group[1].device_ns)


def _code(entry: Entry, program: Entry, row: _Row) -> KernelCode:
    units = program.get("units", [])
    options = dict.fromkeys([*(unit["options"] for unit in units), program.get("options", "")])
    texts = [
        text for unit in units for text in [*(h["text"] for h in unit["headers"]), unit["source"]]
    ]
    return KernelCode(
        row.calls,
        as_text(" ".join(filter(None, options))).strip(),
        as_text("\n".join(texts)),
        as_text(program.get("log", "")).strip(),
        as_text(program.get("assembly", "")),
        **{name: entry.get(name) for name in _TOLD},
        device_ns=row.device_ns,
        first_launch=entry.get("first_launch", 1),
        from_binary=bool(program) and not texts,
    )


def _kernel(used: list[tuple[Entry, _Row]], programs: dict[int, Entry]) -> KernelProfile:
    total = _Row.total(row for _, row in used)
    geometries = [
        Geometry(first.get("global", []), first.get("local", []), row.calls, row.device_ns)
        for (first, *_), row in _grouped(used, "global", "local")
    ]
    codes = [
        _code(first, programs.get(first["of_program"], {}), row)
        for (first, *_), row in _grouped(used, "of_program")
    ]
    untimed = max(total.calls - total.timed, 0)
    return KernelProfile(total.calls, total.device_ns, total.host_ns, geometries, codes, untimed)


class Ledger:
    """Its pages exist only once they are written."""

    def __init__(self, *, detailed: bool = False, most_spans: int = 0) -> None:
        self._file, self._journal = MemoryFile(), MemoryFile()
        with writing(Path(self._file.path)), open(self._file.path, "r+b") as file:
            file.truncate(_FIRST_SPAN + most_spans * _SPAN.size)
            self._memory = mmap.mmap(file.fileno(), 0)
        self.head = memoryview(self._memory)[:_FIRST_ROW].cast("Q")
        self.head[Word.DETAILED], self.head[Word.MOST_SPANS] = detailed, most_spans

    @property
    def environment(self) -> list[str]:
        return [f"CLPERF_LEDGER={self._file.path}", f"CLPERF_JOURNAL={self._journal.path}"]

    @property
    def was_opened(self) -> bool:
        """Whether the layer has announced itself."""
        return os.path.getsize(self._journal.path) > 0

    def entries(self, key: str) -> list[Entry]:
        """Those that have this field. A line that a killed process left unfinished is none."""
        lines = Path(self._journal.path).read_bytes().split(b"\n")[:-1]
        mark = f'"{key}":'.encode()
        return [entry for line in lines if mark in line and key in (entry := json.loads(line))]

    def _rows(self) -> list[_Row]:
        count = min(len(CallKind) + self.head[Word.KERNEL_ROWS], MOST_ROWS)
        data = self._memory[_FIRST_ROW : _FIRST_ROW + count * _ROW.size]
        return [_Row(*fields[:-1]) for fields in _ROW.iter_unpack(data)]

    def reading(self) -> Reading:
        return Reading(self._rows(), self.head[Word.INSIDE_NS])

    def devices(self) -> set[tuple[str, int]]:
        """Those that kernels were launched on, each with its position in its platform."""
        return {(as_text(e["device"]).strip(), e["position"]) for e in self.entries("row")}

    def clear(self) -> None:
        """Forgets the counts so far. The program must be standing still."""
        size = len(self._rows()) * _ROW.size
        self._memory[_FIRST_ROW : _FIRST_ROW + size] = bytes(size)
        for word in (Word.INSIDE_NS, Word.BODIES, Word.BODY_NS):
            self.head[word] = 0

    def _use(self, launches: int) -> DeviceUse:
        amounts = (self.head[w] for w in (Word.PEAK_BYTES, Word.HELD_BUFFERS, Word.HELD_BYTES))
        peak, unreleased, unreleased_bytes = amounts
        failures = [
            FailedCall(entry["failed"], int(entry["status"]), as_text(entry["detail"]).strip())
            for entry in self.entries("failed")
        ]
        return DeviceUse(launches, peak, unreleased, unreleased_bytes, failures)

    def profile(
        self,
        scope: Scope,
        total_ns: float,
        watched_ns: float | None = None,
        counts: Reading | None = None,
    ) -> Profile:
        """`watched_ns` is the time in which calls were counted, if that is not `total_ns`."""
        counts = counts or self.reading()
        rows, named = counts.rows, defaultdict(list)
        programs = {entry["program"]: entry for entry in self.entries("program")}
        used = [
            (e, rows[e["row"]])
            for e in self.entries("row")
            if e["row"] < len(rows) and rows[e["row"]].calls
        ]
        for entry, row in used:
            named[as_text(entry["kernel"])].append((entry, row))
        kernels = {name: _kernel(own, programs) for name, own in named.items()}
        kinds = dict(zip(CallKind, rows, strict=False))
        kinds[CallKind.LAUNCH] = _Row.total([rows[0], *(row for _, row in used)])
        return Profile(
            scope,
            total_ns,
            max((watched_ns or total_ns) - counts.inside_ns, 0),
            dict(sorted(kernels.items(), key=lambda item: -item[1].device_ns)),
            {
                k: Calls(r.calls, r.bytes, r.host_ns, r.device_ns, r.blocking)
                for k, r in kinds.items()
            },
            sorted({as_text(entry["device"]).strip() for entry, _ in used}),
            len(self.entries("process")),
            self._use(kinds[CallKind.LAUNCH].calls),
            sorted({entry["unseen"] for entry in self.entries("unseen")}),
        )

    @property
    def lost_spans(self) -> int:
        return max(self.head[Word.SPANS] - self.head[Word.MOST_SPANS], 0)

    def spans(self) -> Iterator[Span]:
        names = dict(enumerate(map(str, CallKind)))
        names |= {entry["row"]: as_text(entry["kernel"]) for entry in self.entries("row")}
        size = (self.head[Word.SPANS] - self.lost_spans) * _SPAN.size
        records = _SPAN.iter_unpack(self._memory[_FIRST_SPAN : _FIRST_SPAN + size])
        for row, process, track, on_device, start, duration in records:
            name = names[row] if on_device or row < len(CallKind) else f"launch {names[row]}"
            yield Span(name, process, track, bool(on_device), start, duration)
