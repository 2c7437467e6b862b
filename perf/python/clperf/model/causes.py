"""Why a time changed. Field names are those of the JSON."""

from dataclasses import dataclass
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
