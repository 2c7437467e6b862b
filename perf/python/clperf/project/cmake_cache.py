"""Reads a build folder's CMakeCache.txt."""

from dataclasses import dataclass
from pathlib import Path

from clperf.system import files

FILE_NAME = "CMakeCache.txt"


@dataclass(frozen=True)
class Entry:
    type: str
    value: str


def read(folder: Path) -> dict[str, Entry]:
    """Empty if CMake did not make the folder."""
    path, entries = folder / FILE_NAME, {}
    text = files.read_text(path, errors="surrogateescape") if path.exists() else ""
    for line in text.splitlines():
        declared, equals, value = line.partition("=")
        if equals and not line.startswith(("#", "//")):
            name, _, kind = declared.rpartition(":")
            entries[name.strip('"')] = Entry(kind, value)
    return entries
