"""Whether a CMake build folder is older than its sources, by times and lists of dependencies."""

import functools
import os
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

# Make, Ninja and the compiler list in these what a build has read.
_DEPENDENCY_FILES = ("*.d", "build.make", "Makefile.cmake", "build.ninja", ".ninja_deps")
# Tests write here, and that makes a build no newer.
_OF_TESTS = frozenset({"Testing", "verdicts"})
_TO_SPACES = bytes.maketrans(b'"\0:', b"   ")


def _in_ninja_log(log: bytes) -> Iterator[bytes]:
    """After its heading come records, each with its size, whose top bit is clear for a path. That
    has a checksum behind it, and nulls between them only where it needs padding."""
    at = len(b"# ninjadeps\n") + 4
    while at < len(log):
        is_list, size = divmod(int.from_bytes(log[at : at + 4], sys.byteorder), 1 << 31)
        if not is_list:
            yield log[at + 4 : at + size].rstrip(b"\0")
        at += 4 + size


def _words_in(path: Path) -> Iterable[bytes]:
    data = path.read_bytes()
    return _in_ninja_log(data) if path.name == ".ninja_deps" else data.translate(_TO_SPACES).split()


def _paths_in(lists: Iterable[Path]) -> set[bytes]:
    words: set[bytes] = set()
    for path in filter(Path.is_file, lists):
        words.update(_words_in(path))
    return {word for word in words if b"/" in word}


def read_by(top: Path, names: list[str], lists: Iterable[Path]) -> list[str]:
    """Those that the lists of dependencies name. These may give a path from any folder."""
    words = _paths_in(lists) if names else set()
    ends = {os.fsencode(Path(name).name) for name in names}
    paths = (os.fsdecode(word) for word in words if word.rpartition(b"/")[2] in ends)
    listed = tuple(
        os.path.realpath(p) if p[0] == "/" else os.path.normpath(p).lstrip("./") for p in paths
    )
    return [name for name in names if str(top / name).endswith(listed)]


def lists_in(folder: Path) -> Iterator[Path]:
    return (path for pattern in _DEPENDENCY_FILES for path in folder.rglob(pattern))


def _whole_paths_in(lists: Iterable[Path], suffix: bytes = b"") -> set[str]:
    words = (word for word in _paths_in(lists) if word.startswith(b"/") and word.endswith(suffix))
    found, real = set(), functools.cache(os.path.realpath)
    for path in filter(os.path.isfile, map(os.fsdecode, words)):
        # Thousands of headers share a few folders.
        folder, name = os.path.split(path)
        found.add(real(path) if os.path.islink(path) else os.path.join(real(folder), name))
    return found


def inputs_of(folder: Path) -> set[str]:
    """The files that a build has read, as far as its lists give their whole paths."""
    return _whole_paths_in(lists_in(folder))


def read_by_cmake(folder: Path) -> set[Path]:
    lists = folder / "CMakeFiles/Makefile.cmake", folder / "build.ninja"
    return set(map(Path, _whole_paths_in(lists, b".cmake")))


def outside(folder: Path, top: Path, names: Iterable[str]) -> list[str]:
    whole = os.path.join(folder.resolve(), "")
    return sorted(name for name in names if not os.path.join(top, name, "").startswith(whole))


def _newer_than(stamps: Iterable[Path], top: Path, names: Iterable[str]) -> list[str]:
    built_at = max(path.lstat().st_mtime_ns for path in stamps)
    paths = ((name, os.path.join(top, name)) for name in names)
    return [name for name, p in paths if os.path.isfile(p) and os.stat(p).st_mtime_ns > built_at]


def newer_than_folder(folder: Path, top: Path, names: Iterable[str], *programs: Path) -> list[str]:
    """Those of the names that the build reads, and that have changed since it last ran."""
    # Every build writes that note, unless the project's CMake knows nothing of clperf.
    note = folder / "perf" / "commit.json"
    built = (p for p in folder.rglob("*") if _OF_TESTS.isdisjoint(p.relative_to(folder).parts))
    stamps = [note, *programs] if note.exists() else built
    return read_by(top, _newer_than(stamps, top, outside(folder, top, names)), lists_in(folder))


def newer_than_program(folder: Path, top: Path, names: Iterable[str], program: Path) -> list[str]:
    """A build that failed, or that made only other targets, has left the folder looking new."""
    own = (path for each in folder.rglob(f"{program.name}.dir") for path in each.rglob("*.d"))
    return read_by(top, _newer_than([program], top, outside(folder, top, names)), own)
