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
    for line in files.read_text(path).splitlines() if path.exists() else []:
        declared, equals, value = line.partition("=")
        if equals and not line.startswith(("#", "//")):
            name, _, kind = declared.rpartition(":")
            entries[name.strip('"')] = Entry(kind, value)
    return entries
