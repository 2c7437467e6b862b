"""Stores tuning values."""

from pathlib import Path

from clperf.model.tuning import TuningFile, Values
from clperf.system import documents, locks


def store(path: Path, entry: str, values: Values) -> None:
    with locks.holding(path.with_name(".lock"), f"another writer of {path}"):
        entries = documents.load(TuningFile, path).entries if path.exists() else {}
        documents.save(TuningFile(dict(sorted((entries | {entry: values}).items()))), path)
