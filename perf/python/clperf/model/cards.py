"""What the model knows of a graphics card. Field names are those of its file."""

from dataclasses import dataclass, field, replace
from enum import StrEnum

from clperf.model.devices import Device, slug

ESTIMATED = " (estimated)"


@dataclass(frozen=True)
class Shape:
    """From the maker's data sheet. A unit is a multiprocessor, or compute unit."""

    units: int
    warp: int
    """The work-items that run in step."""
    largest_group: int
    group_local_bytes: int
    constant_bytes: int
    unit_warps: int
    unit_groups: int
    unit_registers: int
    unit_local_bytes: int
    l1_bytes: int
    """Of one unit, with its local memory."""
    l2_bytes: int
    banks: int
    sector_bytes: int
    """The least that a cache moves."""
    burst_bytes: int
    """The least that the memory moves."""
    line_bytes: int
    bus_bytes_per_ns: float
    options: str = ""
    """The macros by which a source knows its maker's compiler."""
    ptxas: str = ""
    """The architecture for NVIDIA's assembler, which tells of registers."""

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if not isinstance(value, str) and value <= 0:
                raise ValueError(f"{name} must be above 0")
        if self.line_bytes % self.sector_bytes or self.line_bytes > 32 * self.sector_bytes:
            raise ValueError("line_bytes must hold from 1 to 32 whole sectors")


class Work(StrEnum):
    """What the whole card can do only so often. An instruction is that of one warp."""

    GROUP = "group"
    INSTRUCTION = "instruction"
    LOGIC = "logic"
    DOUBLE = "double"
    SPECIAL = "special"
    DIVISION = "division"
    ROOT = "root"
    EXPONENTIAL = "exponential"
    TRIGONOMETRIC = "trigonometric"
    POWER = "power"
    INTEGER_DIVISION = "integer-division"
    DOUBLE_DIVISION = "double-division"
    DOUBLE_FUNCTION = "double-function"
    BARRIER = "barrier"
    LOCAL_PASS = "local-pass"
    LOCAL_ATOMIC = "local-atomic"
    CONSTANT_PASS = "constant-pass"
    L1_LINE = "l1-line"
    READ_SECTOR = "read-sector"
    READ_LINE = "read-line"
    WRITE_SECTOR = "write-sector"
    WRITE_LINE = "write-line"
    BURST = "burst"
    ATOMIC = "atomic"
    CROWDED_ATOMIC = "crowded-atomic"
    SERIAL_ATOMIC = "serial-atomic"


class Wait(StrEnum):
    """What one warp waits for on an idle card."""

    LAUNCH = "launch"
    GROUP = "group"
    STEP = "step"
    BARRIER = "barrier"
    LOCAL = "local"
    L1 = "l1"
    L2 = "l2"
    MEMORY = "memory"


@dataclass(frozen=True)
class Card:
    name: str
    shape: Shape
    driver: str = ""
    work_ns: dict[Work, float] = field(default_factory=dict)
    wait_ns: dict[Wait, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Target:
    name: str
    """As `--target` takes it."""
    card: Card

    @property
    def key(self) -> str:
        return slug(self.card.name)

    def standing_in(self, real: Device) -> Device:
        """The device at hand, as programs are shown it. Rules and tuning are then the card's."""
        tuning = [self.key, f"{self.key.partition('-')[0]}-gpu", "gpu"]
        shown = replace(real, key=self.key, name=self.card.name, type="gpu", former_key="")
        return replace(shown, compute_units=self.card.shape.units, tuning_files=tuning)

    def estimated(self, real: Device) -> Device:
        """As reports and the history have it, apart from the card's measured times."""
        name = self.card.name + ESTIMATED
        return replace(self.standing_in(real), key=slug(name), name=name, driver="model")
