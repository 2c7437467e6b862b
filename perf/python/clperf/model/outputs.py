"""Outputs that no formula describes, so that the old code is their oracle."""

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


@dataclass(frozen=True)
class Output:
    """One that is to match the reference's."""

    name: str
    form: str
    """Such as "4096 of float4". Outputs of one form can be compared."""
    exact: bool = True
    """False if it has a tolerance."""
    blank: str = ""
    """Why it checks nothing, if it does not: "untouched", "constant" or "all NaN"."""
    picture: list[int] = field(default_factory=list)
    """For an image: its height, its width and its channels."""
    scalar: str = ""
    """For an image: NumPy's code for the type of a channel."""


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
