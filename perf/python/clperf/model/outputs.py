"""Outputs that no formula describes, so that the old code is their oracle."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum


class Checked(StrEnum):
    """What a case's outputs were compared with."""

    HOST = "host"
    REFERENCE = "reference"
    NONE = "none"


def settle_check(record: object, *, ran: bool) -> None:
    """Makes a frozen record's `checked` agree with `verified`, which older files have alone."""
    fields = vars(record)
    if fields["checked"] is Checked.NONE and ran:
        fields["verified"] = False
    if not (fields["verified"] and ran):
        fields["checked"] = Checked.NONE


TOO_WIDE = "within its tolerance of a constant"


def is_too_wide(least: float, most: float, rtol: float, atol: float) -> bool:
    """Whether one constant passes for all the values in this range. Where they are one value, that
    is so if 0 passes."""
    if least == most:
        return 0 < abs(most) <= atol + rtol * abs(most) < math.inf
    return most - least <= 2 * atol + rtol * (abs(least) + abs(most)) < math.inf


@dataclass(frozen=True)
class Output:
    """One that is to match the reference's."""

    name: str
    form: str
    """Such as "4096 of float4". Outputs of one form can be compared."""
    exact: bool = True
    """False if it has a tolerance."""
    blank: str = ""
    """Why it checks nothing, if it does not, such as "untouched" or "constant"."""
    picture: list[int] = field(default_factory=list)
    """For an image: its height, its width and its channels."""
    scalar: str = ""
    """For an image: NumPy's code for the type of a channel."""
    constant: bool | None = None
    """True if all that was written to it is one value, as by a kernel that fills."""
    may_be_rounding: bool | None = None
    """True if it differs from the reference's, by no more than rounding could ever excuse."""


def counterparts(new: Sequence[Output], old: Sequence[Output]) -> list[int | None]:
    """For each new output, the number of the old. Those that were renamed pair up in order."""
    numbers = {output.name: number for number, output in enumerate(old)}
    spare = (numbers[name] for name in numbers if all(name != output.name for output in new))
    return [numbers[each.name] if each.name in numbers else next(spare, None) for each in new]


@dataclass(frozen=True)
class RecordedOutput:
    """What a baseline holds of an output."""

    output: Output
    digest: str
    """SHA-256, which also names its copy in the cache."""
    repeats: bool = True
    """Whether every run gave the same bits."""

    def __post_init__(self) -> None:
        if not (self.digest.isascii() and self.digest.isalnum()):
            raise ValueError("digest must be hexadecimal")
