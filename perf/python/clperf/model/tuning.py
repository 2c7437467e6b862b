"""Tuning values, and their files: <folder>/tuning/<device, vendor or type>.json."""

from dataclasses import dataclass
from pathlib import Path

Values = dict[str, int]


@dataclass(frozen=True)
class TuningFile:
    entries: dict[str, Values]


def tuning_path(folder: Path, name: str) -> Path:
    return folder / "tuning" / f"{name}.json"
