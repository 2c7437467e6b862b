"""Why a time changed. Field names are those of the JSON."""

from dataclasses import dataclass, field
from enum import StrEnum


class Kind(StrEnum):
    LAUNCHES = "launches"
    TRANSFERS = "transfers"
    ALLOCATIONS = "allocations"
    BUILDS = "builds"
    WAITS = "waits"
    HOST = "host"
    GEOMETRY = "geometry"
    OPTIONS = "options"
    REGISTERS = "registers"
    SPILLS = "spills"
    LOCAL_MEMORY = "local-memory"
    VECTORISATION = "vectorisation"
    COALESCING = "coalescing"
    BANK_CONFLICTS = "bank-conflicts"
    DIVERGENCE = "divergence"
    ATOMICS = "atomics"
    CONSTANT_MEMORY = "constant-memory"
    OCCUPANCY = "occupancy"
    MEMORY_TRAFFIC = "memory-traffic"
    INSTRUCTIONS = "instructions"
    SOURCE = "source"
    SCALING = "scaling"
    DRIVER = "driver"
    MACHINE = "machine"


@dataclass(frozen=True)
class Cause:
    kind: Kind
    subject: str
    """A kernel or a kind of call; empty for the whole case."""
    message: str
    before: float | str | None = None
    after: float | str | None = None
    share: float | None = None
    """The part of the change in time that it accounts for, where that can be measured."""
    detail: str = ""
    """Lines to show as they are, such as a diff."""

    @property
    def line(self) -> str:
        share = "" if self.share is None else f" ({self.share:.0%} of the change)"
        return self.message + share


@dataclass(frozen=True)
class Compiled:
    """What the compiler made of a kernel. What a driver does not tell is None."""

    registers: int | None = None
    spill_bytes: int | None = None
    stack_bytes: int | None = None
    local_bytes: int | None = None
    largest_group: int | None = None
    vector_bits: int | None = None
    """The width of a CPU's vectors in its loops; 0 if it is not vectorised."""


class Count(StrEnum):
    """What a rule can forbid to grow."""

    LAUNCHES = "launches"
    TRANSFERS = "transfers"
    """In bytes."""
    BUILDS = "builds"
    SPILLS = "spills"
    """In bytes."""


@dataclass(frozen=True)
class Facts:
    """What a baseline holds of a case besides its times."""

    counts: dict[str, int] = field(default_factory=dict)
    """By the values of `Count`."""
    kernels: dict[str, Compiled] = field(default_factory=dict)
