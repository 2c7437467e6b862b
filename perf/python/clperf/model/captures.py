"""Which launch of an application is to become a manifest, and what came of that."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class CaptureOrder:
    folder: Path
    kernel: str | None = None
    """None stands for the one that takes the most time."""
    launch: int | None = None
    """None stands for the first of the dearest build, where several have that name."""
    overwrite: bool = False


@dataclass(frozen=True)
class Captured:
    manifest: Path
    device: str
    """The name of the one that the program used."""
    notes: list[str]
