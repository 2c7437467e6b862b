"""What the gate says of a case. Field names are those of the JSON."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Self

from clperf.model.causes import Cause
from clperf.model.devices import Device
from clperf.model.outputs import Checked, settle_check
from clperf.model.results import Clock, Commit, Result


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


FAILURES = (Finding.WRONG, Finding.BROKEN, Finding.SLOWER)
OTHER_TIMES = (Finding.SLOWER, Finding.FASTER, Finding.DRIFT)


class Method(StrEnum):
    STORED = "stored"
    LOCKSTEP = "lockstep"
    MODEL = "model"
    """Its times are estimates, for a card that was not there."""


class Missing(StrEnum):
    """The five proofs that a pass needs."""

    COVERAGE = "coverage"
    OLD_CODE = "old-code"
    SAME_WORK = "same-work"
    ANSWER = "answer"
    TIME = "time"


class Reason(StrEnum):
    """Why a verdict is what it is, where its figures do not say. reporters/advice.py has what to
    do about each."""

    NOT_REACHED = "not-reached"
    STALE_BUILD = "stale-build"
    LOST_CASE = "lost-case"
    """It has a baseline, and no longer runs."""
    CRASH_AT_EXIT = "crash-at-exit"
    """A process that had served it, and perhaps other cases, crashed as it ended."""
    ONLY_IN_OLD = "only-in-old"
    ONLY_IN_NEW = "only-in-new"
    NO_BASELINE = "no-baseline"
    COLD_START = "cold-start"
    MENDED = "mended"
    NO_OLD_CODE = "no-old-code"
    NOT_REBUILT = "not-rebuilt"
    UNTRACED = "untraced"
    NOT_KEPT = "not-kept"
    SHARED_FILES = "shared-files"
    LOCAL_FILES = "local-files"
    OTHER_WORK = "other-work"
    OTHER_ANSWER = "other-answer"
    """The output is not the old code's."""
    FAILS_OLD_CHECK = "fails-old-check"
    NOT_COMPARED = "not-compared"
    NO_LONGER_CHECKED = "no-longer-checked"
    OUT_OF_TIME = "out-of-time"
    NOISE = "noise"
    ONE_PROCESS = "one-process"
    FEW_TRIALS = "few-trials"
    STALLS = "stalls"
    LOST_PARALLELISM = "lost-parallelism"
    NO_WITNESS = "no-witness"
    MINOR_PART = "minor-part"
    GAVE_UP = "gave-up"
    """An application no longer uses the device as it did."""
    STUCK_CLOCK = "stuck-clock"
    NOT_MODELLED = "not-modelled"
    CUT_SHORT = "cut-short"


@dataclass(frozen=True)
class Rerun:
    """A command that judges one case again. Its paths are whole."""

    words: list[str]
    """The command, its operands, and the options that choose the case."""
    options: dict[str, list[str]] = field(default_factory=dict)
    """The others, by their flags. One that takes no value has none."""
    folder: str = ""
    """Where it must run, if that matters."""


def as_options(given: Mapping[str, object]) -> dict[str, list[str]]:
    """A list repeats its flag, and None or False leaves it out."""
    return {
        f"--{name}": []
        if value is True
        else list(map(str, value if isinstance(value, list) else [value]))
        for name, value in given.items()
        if value is not None and value is not False and value != []
    }


def as_words(options: dict[str, list[str]]) -> list[str]:
    words = []
    for flag, values in options.items():
        words += [word for value in values for word in (flag, value)] or [flag]
    return words


@dataclass(frozen=True)
class Verdict:
    case: str
    verdict: Finding
    ratio: float | None = None
    interval: list[float] | None = None
    method: Method = Method.STORED
    message: str = ""
    """What was seen, for people. No decision reads it."""
    fails: bool | None = None
    """None stands for what the default settings make of it, and is replaced by that."""
    missing: Missing | None = None
    """The proof for want of which it is `inconclusive`."""
    reason: Reason | None = None
    device: str = ""
    manifest: str = ""
    """Its path, where another manifest of the run has the same name."""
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
    rerun: Rerun | None = None
    reproduce: str = ""
    """`rerun` as a line for a shell. The reporters fill it in."""
    seconds: float = 0.0
    minima_ns: list[float] = field(default_factory=list)
    """Of each process of the candidate."""
    baseline: str = ""
    """The id of the recording."""
    baseline_commit: str = ""
    """The commit of the old code, where that is known."""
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
    unit: str = ""
    """Of `values`, for a case that is no time: bytes of memory, or a rate that was printed."""
    values: list[float] | None = None
    """The old and the new, or the new alone."""

    def __post_init__(self) -> None:
        timed = self.time_ns is not None or self.ratio is not None
        settle_check(self, ran=timed or self.verdict is Finding.WRONG)
        if self.fails is None:
            vars(self)["fails"] = self.fails_by_default

    @property
    def fails_by_default(self) -> bool:
        return not self.known and (self.verdict in FAILURES or self.missing is not None)

    def overruled(self, finding: Finding, reason: Reason | None = None) -> Self:
        return replace(self, verdict=finding, reason=reason, missing=None, fails=None)

    def as_rate(self, unit: str, work: float) -> Self:
        """Its times are those of so much work."""
        values = [work / time for time in (self.baseline_ns, self.time_ns) if time]
        return replace(self, unit=unit, values=values, time_ns=None, baseline_ns=None)

    def checked_by(self, checked: Checked) -> Self:
        return replace(self, checked=checked, verified=checked is not Checked.NONE)

    @property
    def title(self) -> str:
        return f"{self.case} ({self.manifest})" if self.manifest else self.case

    @property
    def ratio_of_code(self) -> float | None:
        return self.code_ratio or self.ratio

    def with_note(self, note: str) -> Self:
        return replace(self, message="; ".join(filter(None, [note, self.message])))

    def with_notes_of(self, result: Result) -> Self:
        """Adds, at the end, the warnings that only this run gave."""
        said = re.sub(r"\d+", "", self.message)
        fresh = [each for each in result.warnings[-1:] if re.sub(r"\d+", "", each) not in said]
        return replace(self, message="; ".join(filter(None, [self.message, *fresh])))

    @property
    def severity(self) -> tuple[int, bool, float]:
        """Sorts the worst first."""
        rank = list(Finding).index(Finding.NEW if self.known else self.verdict)
        return rank, self.missing is None, -(self.ratio or 0)


@dataclass(frozen=True)
class VerdictFile:
    verdicts: list[Verdict]
    notes: list[str] = field(default_factory=list)
    devices: dict[str, Device] = field(default_factory=dict)
    """By the label that verdicts give."""
    commit: Commit = field(default_factory=Commit)
    rule_changes: dict[str, str] = field(default_factory=dict)
    """What a pull request does to rules and manifests: a diff for each path."""

    @classmethod
    def merged(cls, parts: list[Self]) -> Self:
        verdicts = sorted((v for part in parts for v in part.verdicts), key=lambda v: v.severity)
        # Each part looked at the load anew; one note of a kind is enough.
        notes = {re.sub(r"\d+\.\d cores", "", note): note for part in parts for note in part.notes}
        devices = {label: device for part in parts for label, device in part.devices.items()}
        commit = next((part.commit for part in parts if part.devices), Commit())
        return cls(verdicts, list(notes.values()), devices, commit)
