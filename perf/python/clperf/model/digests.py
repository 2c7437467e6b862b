"""What the launches of one run were given, and what they left."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Digest:
    """Of an argument's value or memory."""

    bits: str
    weighted_sum: float | None = None
    """Of floating-point memory. Rounding hardly moves it."""


@dataclass(frozen=True)
class DigestedLaunch:
    kernel: str
    number: int
    """Among the launches of that kernel, from 1."""
    given: dict[str, Digest]
    """By the arguments' names."""
    left: dict[str, Digest]
    """Only its memory."""
