"""What the gate says of a case. Field names are those of the JSON."""

import re
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Self

from clperf.model.causes import Cause
from clperf.model.devices import Device
from clperf.model.outputs import Checked, settle_check
from clperf.model.results import Clock, Commit, Result

ONLY_IN_A, ONLY_IN_B = "only A has this case", "only B has this case"


class Finding(StrEnum):
    """Worst first."""

    WRONG = "wrong"
    BROKEN = "broken"
    SLOWER = "slower"
    DRIFT = "drift"
    INCONCLUSIVE = "inconclusive"
    NEW = "new"
    FASTER = "faster"
    PASS = "pass"
    SKIPPED = "skipped"


class Method(StrEnum):
    STORED = "stored"
    LOCKSTEP = "lockstep"


@dataclass(frozen=True)
class Verdict:
    case: str
    verdict: Finding
    ratio: float | None = None
    interval: list[float] | None = None
    method: Method = Method.STORED
    message: str = ""
    device: str = ""
    clock: Clock | None = None
    time_ns: float | None = None
    baseline_ns: float | None = None
    bytes: int = 0
    threshold: float | None = None
    processes: int = 0
    """How many processes of the candidate were timed."""
    detectable: float | None = None
    """The smallest slowdown that stored numbers could have shown, where nothing else was used."""
    machine_ratio: float | None = None
    """The reference's time now over its stored time, where that was measured."""
    reproduce: str = ""
    seconds: float = 0.0
    minima_ns: list[float] = field(default_factory=list)
    """Of each process of the candidate."""
    baseline: str = ""
    """The id of the recording."""
    setup: str = ""
    verified: bool = True
    known: str = ""
    """Why a failure is expected, if it is."""
    unchanged: bool = False
    """Whether every file of the code is as it was recorded, so that only the machine can differ."""
    code_ratio: float | None = None
    """New code over old, where `ratio` is the machine's: for `drift` and for unchanged code."""
    host_ratio: float | None = None
    device_ratio: float | None = None
    all_cores_ratio: float | None = None
    checked: Checked = Checked.HOST
    causes: list[Cause] = field(default_factory=list)
    """Likeliest first, for `slower`, `faster` and `drift`."""
    of_copy: list[float] | None = None
    """For those, its rate over the device's copy bandwidth, before and after."""

    def __post_init__(self) -> None:
        timed = self.time_ns is not None or self.ratio is not None
        settle_check(self, ran=timed or self.verdict is Finding.WRONG)

    def checked_by(self, checked: Checked) -> Self:
        return replace(self, checked=checked, verified=checked is not Checked.NONE)

    @property
    def ratio_of_code(self) -> float | None:
        return self.code_ratio or self.ratio

    @property
    def is_judged(self) -> bool:
        """Whether it says anything about the case, even if only within an interval."""
        if self.verdict is Finding.INCONCLUSIVE:
            return self.interval is not None
        return self.verdict not in (Finding.NEW, Finding.SKIPPED)

    def with_note(self, note: str) -> Self:
        return replace(self, message="; ".join(filter(None, [note, self.message])))

    def with_notes_of(self, result: Result) -> Self:
        """Adds, at the end, the warnings that only this run gave."""
        said = re.sub(r"\d+", "", self.message)
        fresh = [each for each in result.warnings[-1:] if re.sub(r"\d+", "", each) not in said]
        return replace(self, message="; ".join(filter(None, [self.message, *fresh])))

    @property
    def severity(self) -> tuple[int, float]:
        """Sorts the worst first."""
        return list(Finding).index(Finding.NEW if self.known else self.verdict), -(self.ratio or 0)


@dataclass(frozen=True)
class VerdictFile:
    verdicts: list[Verdict]
    notes: list[str] = field(default_factory=list)
    devices: dict[str, Device] = field(default_factory=dict)
    """By the label that verdicts give."""
    commit: Commit = field(default_factory=Commit)

    @classmethod
    def merged(cls, parts: list[Self]) -> Self:
        verdicts = sorted((v for part in parts for v in part.verdicts), key=lambda v: v.severity)
        # Each part looked at the load anew; one note of a kind is enough.
        notes = {re.sub(r"\d+\.\d cores", "", note): note for part in parts for note in part.notes}
        devices = {label: device for part in parts for label, device in part.devices.items()}
        commit = next((part.commit for part in parts if part.devices), Commit())
        return cls(verdicts, list(notes.values()), devices, commit)
