"""The records that the rest of the driver passes around. Field names are those of the JSON."""

import re
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Self

from clperf.model.errors import Exit, UsageError


@dataclass(frozen=True, order=True)
class Case:
    workload: str
    variant: str
    type: str
    size: int
    params: tuple[tuple[str, str], ...] = ()

    @property
    def name(self) -> str:
        escaped = (text.replace("%", "%25").replace("/", "%2F") for text in self.settings)
        return "/".join([self.workload, self.variant, self.type, str(self.size), *escaped])

    @property
    def settings(self) -> list[str]:
        return [f"{name}={value}" for name, value in self.params]

    @classmethod
    def parse(cls, name: str) -> Self:
        parts = [part.strip() for part in name.split("/")]
        params = [part.partition("=") for part in parts[4:]]
        sized = len(parts) >= 4 and re.fullmatch(r"[0-9]{1,20}", parts[3])
        if not sized or "\0" in name or not all(equals for _, equals, _ in params):
            raise UsageError(f'"{name}" is not workload/variant/type/size[/name=value...]')
        plain = tuple(
            (key.strip(), value.strip().replace("%2F", "/").replace("%25", "%"))
            for key, _, value in params
        )
        return cls(parts[0], parts[1], parts[2], int(parts[3]), plain)


@dataclass(frozen=True)
class Device:
    key: str
    name: str
    platform: str
    driver: str
    type: str
    index: str = ""
    vendor: str = ""
    site: str = ""
    compute_units: int = 0
    memory_bytes: int = 0
    fp64: bool = True
    pci_bus: int = -1
    allocation_bytes: int = 0
    tuning_files: list[str] = field(default_factory=list, compare=False)
    """Where tuning values are looked for, most specific first."""


def label_of(device: Device, devices: list[Device]) -> str:
    """The key, numbered from the second of several identical cards on."""
    number = [other for other in devices if other.key == device.key].index(device) + 1
    return device.key if number == 1 else f"{device.key}-{number}"


def describe_setup(threads: int, cold: bool, kernel_path: str | None) -> str:
    """Names the settings that keep two times of one case from being compared."""
    settings = {
        f"--threads {threads}": threads,
        "--cold": cold,
        f"--kernel-path {kernel_path}": kernel_path,
    }
    return " ".join(text for text, given in settings.items() if given)


@dataclass(frozen=True)
class Commit:
    commit: str = ""
    dirty: bool = False


class Outcome(StrEnum):
    OK = "ok"
    WRONG = "wrong"
    BROKEN = "broken"
    SKIPPED = "skipped"

    @property
    def exit_code(self) -> Exit:
        return Exit.FINE if self is Outcome.OK else Exit[self.name]


# Words that begin a message, by which the history remembers these two states.
UNVERIFIED, KNOWN = "unverified", "known"


def marked(verified: bool) -> str:
    """What follows a case's name wherever its time is shown."""
    return "" if verified else f" ({UNVERIFIED})"


class Clock(StrEnum):
    HOST = "host"
    DEVICE = "device"


@dataclass(frozen=True)
class Summary:
    """Stands in for the samples where another tool kept only their mean."""

    count: int
    deviation: float
    """Standard, and relative to the mean."""


@dataclass(frozen=True)
class Result:
    """One case in one process. Only an `ok` result has times."""

    case: str
    workload: str
    variant: str
    type: str
    size: int
    params: dict[str, str]
    outcome: Outcome
    message: str = ""
    min_ns: float | None = None
    samples_ns: list[float] | None = None
    device_samples_ns: list[float] | None = None
    bytes: int = 0
    items: int = 0
    build_ns: float | None = None
    verify_ns: float | None = None
    buffer_bytes: int = 0
    scratch_bytes: int = 0
    seed: int = 1
    cold: bool = False
    batch: int = 1
    threads: int = 0
    cpus: list[int] = field(default_factory=list)
    compiler: str = ""
    kernel_path: str = ""
    tuning_entry: str = ""
    tuning_source: str = ""
    tuning_files: list[str] = field(default_factory=list)
    """Where the entry was looked for, most specific first."""
    tuning: dict[str, int] = field(default_factory=dict)
    tuning_candidates: dict[str, list[int]] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    summary: Summary | None = None
    sample_sizes: list[int] = field(default_factory=list)
    """Empty unless each trial had a size of its own."""
    verified: bool = True
    process_per_trial: bool = False
    known: str = ""
    """Why a failure is expected, if it is."""

    def __post_init__(self) -> None:
        if self.ok and not (self.samples_ns or self.min_ns):
            raise ValueError("an ok result needs samples_ns or min_ns")
        if self.ok and min(self.samples(Clock.HOST) + self.samples(Clock.DEVICE)) <= 0:
            raise ValueError("times must be above 0")

    @classmethod
    def failed(cls, case: Case, outcome: Outcome, message: str) -> Self:
        identity = (case.name, case.workload, case.variant, case.type, case.size)
        return cls(*identity, dict(case.params), outcome, message)

    @classmethod
    def timed(cls, case: Case, samples: list[float]) -> Self:
        identity = (case.name, case.workload, case.variant, case.type, case.size)
        return cls(
            *identity, dict(case.params), Outcome.OK, "", min(samples), samples, items=case.size
        )

    @property
    def ok(self) -> bool:
        return self.outcome is Outcome.OK

    @property
    def exit_code(self) -> Exit:
        return Exit.FINE if self.known else self.outcome.exit_code

    @property
    def title(self) -> str:
        """What sets it apart, besides its variant and size."""
        settings = (f"{name}={value}" for name, value in self.params.items())
        return " ".join([self.workload, self.type, *settings]) + marked(self.verified)

    def samples(self, clock: Clock) -> list[float]:
        if clock is Clock.DEVICE:
            return self.device_samples_ns or []
        return self.samples_ns or ([self.min_ns] if self.min_ns else [])

    def minimum(self, clock: Clock) -> float:
        return min(self.samples(clock))

    @property
    def best_clock(self) -> Clock:
        """The device's clock is the quieter one, but it is blind to time spent on the host.

        It serves as long as the host clock adds no more than a launch can explain.
        """
        launch_ns, relative_slack = 100_000, 1.02
        if not self.device_samples_ns:
            return Clock.HOST
        explained = self.minimum(Clock.DEVICE) * relative_slack + launch_ns
        return Clock.DEVICE if self.minimum(Clock.HOST) <= explained else Clock.HOST

    @property
    def best_ns(self) -> float:
        """The time that rates and speed-ups are worked out from."""
        return self.minimum(self.best_clock)

    @property
    def bytes_per_ns(self) -> float:
        """Which is GB/s."""
        return self.bytes / self.best_ns


@dataclass(frozen=True)
class ResultFile:
    device: Device
    results: list[Result]
    copy_bytes_per_second: float | None = None
    notes: list[str] = field(default_factory=list)
    commit: Commit = Commit()
    time: float | None = None
    """When it was measured, in seconds since 1970."""
    complete: bool = True
    """False if the run was interrupted."""
    label: str = ""
    setup: str = ""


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

    def with_note(self, note: str) -> Self:
        return replace(self, message="; ".join(filter(None, [note, self.message])))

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
    commit: Commit = Commit()

    @classmethod
    def merged(cls, parts: list[Self]) -> Self:
        verdicts = sorted((v for part in parts for v in part.verdicts), key=lambda v: v.severity)
        # Each part looked at the load anew; one note of a kind is enough.
        notes = {re.sub(r"\d", "", note): note for part in parts for note in part.notes}
        devices = {label: device for part in parts for label, device in part.devices.items()}
        return cls(verdicts, list(notes.values()), devices, parts[0].commit if parts else Commit())
