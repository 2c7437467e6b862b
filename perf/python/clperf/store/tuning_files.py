"""Stored tuning values: <folder>/tuning/<device, vendor or type>.json."""

from dataclasses import dataclass
from pathlib import Path

from clperf.system import documents, locks

Values = dict[str, int]


@dataclass(frozen=True)
class TuningFile:
    entries: dict[str, Values]


def path_in(folder: Path, name: str) -> Path:
    return folder / "tuning" / f"{name}.json"


def load(path: Path) -> dict[str, Values]:
    return documents.load(TuningFile, path).entries if path.exists() else {}


def store(path: Path, entry: str, values: Values) -> None:
    with locks.holding(path.with_name(".lock"), f"another writer of {path}"):
        entries = load(path) | {entry: values}
        documents.save(TuningFile(dict(sorted(entries.items()))), path)
