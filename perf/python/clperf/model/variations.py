"""Inputs other than the timed ones, on which the new code must agree with the old."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Self


class Kind(StrEnum):
    """The values are those of a manifest's `vary`."""

    USUAL = "usual"
    """What the others are set against. It only has a smaller size."""
    SIGNS = "signs"
    ZEROS = "zeros"
    LARGE = "large"
    TINY = "tiny"
    TIES = "ties"
    RAGGED = "ragged"
    SPARE = "spare"
    SMALLEST = "smallest"
    OBLONG = "oblong"
    SCALARS = "scalars"
    RACES = "races"
    """The usual inputs, at a size that Oclgrind gets through quickly."""


OF_VALUES = {
    Kind.SIGNS: "values of both signs",
    Kind.ZEROS: "zeros and repeated values",
    Kind.LARGE: "large values",
    Kind.TINY: "tiny values",
    Kind.TIES: "values that equal each other or a scalar",
}

# What the name of a scalar suggests: that it counts along dimension 0, or 1.
_AXIS_NAMES = {
    0: r"(?i)width|col|(^|_|size|dim|n)[wx]$",
    1: r"(?i)height|row|(^|_|size|dim|n)[hy]$",
}

# Code may take another path for large inputs, so a case of up to this many bytes also gets both
# signs at its own size.
MOST_BYTES_AT_OWN_SIZE = 16 << 20


@dataclass(frozen=True)
class Variation:
    kind: Kind
    size: int
    subject: str = ""
    """The one buffer whose values vary, if not all do; the scalar that gets half of n; or other
    values of scalars, as in "a=1,b=2"."""
    axis: int | None = None
    """That of the launch and of the arrays which gets half of n; or the only one with spares."""
    keeps_shapes: bool = False
    """Whether the arrays stay whole all the same."""
    turned: bool = False
    """Whether the launch has its axes in reverse, for a kernel that has exchanged them."""
    nudge: int = 0
    """Unless 0, floating-point inputs move by a few roundings; with its negative, the other way."""
    altered: int | None = None
    """One element of the `subject`, this many before its last, gets another value."""

    @property
    def name(self) -> str:
        """As a baseline lists it."""
        axis = "" if self.axis is None else self.axis
        return f"{self.kind}/{self.size}/{self.subject}/{axis}".rstrip("/")

    @classmethod
    def parse(cls, name: str) -> Self:
        """Raises ValueError."""
        kind, size, subject, axis, *_ = [*name.split("/"), "", "", ""]
        if not size.isdecimal() or axis not in ("", "0", "1", "2"):
            raise ValueError(f'"{name}" names no variation')
        return cls(Kind(kind), int(size), subject, int(axis) if axis else None)

    @property
    def is_named_for_its_axis(self) -> bool:
        return any(self.axis == a and re.search(h, self.subject) for a, h in _AXIS_NAMES.items())

    @property
    def scalars(self) -> dict[str, str]:
        settings = self.subject.split(",") if self.kind is Kind.SCALARS else []
        return {name: value for name, _, value in (each.partition("=") for each in settings)}

    def with_names(self, renamed: Mapping[str, str]) -> Self:
        subject = re.sub(r"(?<![^,])\w+", lambda name: renamed.get(name[0], name[0]), self.subject)
        return replace(self, subject=subject)

    @property
    def words(self) -> str:
        at = f"at n = {self.size}"
        if self.kind in OF_VALUES:
            place = f" in {self.subject}" if self.subject else ""
            return f"with {OF_VALUES[self.kind]}{place} {at}"
        if self.kind is Kind.SCALARS:
            return f"with {self.subject.replace('=', ' = ').replace(',', ', ')} {at}"
        if self.kind is Kind.SPARE:
            place = "" if self.axis is None else f" in dimension {self.axis}"
            return f"with more work-items than it needs{place} {at}"
        if self.kind is Kind.OBLONG:
            axis = "" if self.axis is None else f"dimension {self.axis} of the launch"
            halved = " and ".join(filter(None, [self.subject, axis]))
            return f"{at}, with {self.size // 2} in its place for {halved}"
        return at


@dataclass(frozen=True)
class Candidate:
    """A variation that may suit the old code, and what its answer has to show for that."""

    variation: Variation
    otherwise: tuple["Candidate", ...] = ()
    """To try if it does not."""
    twins: tuple[Variation, ...] = ()
    """It suits if its answer is that of one of these."""
    writes: tuple[float, float] | None = (0, math.inf)
    """It also suits if it writes this share of what the usual one does."""


def prime_below(limit: int) -> int:
    """No work-group size divides it. 1 if there is none."""
    return next(
        (n for n in range(limit - 1, 1, -1) if all(n % d for d in range(2, math.isqrt(n) + 1))), 1
    )
