"""What was measured of a case. Field names are those of the JSON."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Self

from clperf.model.cases import Case
from clperf.model.devices import Device
from clperf.model.errors import Exit
from clperf.model.outputs import Checked, Output, settle_check
from clperf.model.units import duration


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


# Other tools divide a loop's time by its count, which can give far less than a clock's tick.
SHORTEST_NS, LONGEST_NS = 1e-6, 1e18


def require_plausible(times: list[float]) -> None:
    if min(times) <= 0:
        raise ValueError("times must be above 0")
    for time in (min(times), max(times)):
        if not SHORTEST_NS <= time <= LONGEST_NS:
            raise ValueError(f"no work takes {time:g} ns")


@dataclass(frozen=True)
class Summary:
    """Stands in for the samples where another tool kept only their mean."""

    count: int
    deviation: float
    """Standard, and relative to the mean."""


class Drew(StrEnum):
    """The random inputs that a program asked the harness for."""

    NOTHING = "nothing"
    INTEGERS = "integers"
    FLOATS = "floats"


@dataclass(frozen=True)
class Census:
    """The scalars of a run's outputs, those that it changed, and which of those are not finite."""

    scalars: int = 0
    written: int = 0
    not_finite: int = 0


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
    batch_means_ns: list[float] | None = None
    """The plain mean of each trial's runs by the host clock, where a trial has several."""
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
    written: dict[str, float] | None = None
    """The share of each buffer that a run writes, by name. None unless the work was proven."""
    blanked: bool | None = None
    """True if the inputs were zeroed on request; the outcome is then `wrong` if that mattered."""
    checked: Checked = Checked.HOST
    outputs: list[Output] = field(default_factory=list)
    """Those that are to match the reference's."""
    held: bool | None = None
    """True if each trial was queued behind a busy kernel, which its host time includes."""
    compiles: bool | None = None
    """True if building programs takes most of each trial."""
    drew: Drew | None = None
    """None for a program that cannot run variations."""
    census: Census | None = None
    """Of a variation."""

    def __post_init__(self) -> None:
        settle_check(self, ran=self.outcome in (Outcome.OK, Outcome.WRONG))
        if self.ok and not (self.samples_ns or self.min_ns):
            raise ValueError("an ok result needs samples_ns or min_ns")
        if self.ok:
            require_plausible(self.samples(Clock.HOST) + self.samples(Clock.DEVICE))
        if not 0 <= min(self.bytes, self.items) <= max(self.bytes, self.items) < 2**63:
            raise ValueError("bytes and items must be from 0 to 2^63 - 1")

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

    @property
    def brief(self) -> str:
        return duration(self.min_ns) if self.ok else self.outcome

    def samples(self, clock: Clock) -> list[float]:
        if clock is Clock.DEVICE:
            return self.device_samples_ns or []
        return self.samples_ns or ([self.min_ns] if self.min_ns else [])

    def sized_trials(self) -> list[tuple[int, float]]:
        samples = self.samples(Clock.HOST)
        return list(zip(self.sample_sizes or [self.size] * len(samples), samples, strict=False))

    def minimum(self, clock: Clock) -> float:
        return min(self.samples(clock))

    @property
    def best_clock(self) -> Clock:
        """The device's clock is the quieter one, but it is blind to time spent on the host.

        It serves as long as the host clock adds no more than a launch, or a hold, can explain. The
        harness warns of the grossest gaps; tests/fixtures/clocks.txt holds both rules to one table.
        """
        launch_ns, relative_slack = 1_000_000 if self.held else 100_000, 1.02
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
