"""Which of a project's files a program comes from, and whether a commit or a build holds them."""

import hashlib
import os
import re
import shutil
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from clperf.model.errors import ClperfError
from clperf.project import git
from clperf.project.build import Build
from clperf.store import kept_files
from clperf.system.file_kinds import COMPILED_SUFFIXES

# Make, Ninja and the compiler list in these what a build has read.
_DEPENDENCY_FILES = ("*.d", "build.make", "Makefile.cmake", "build.ninja", ".ninja_deps")


def repository_of(folder: Path) -> Path | None:
    top = shutil.which("git") and git.ask(folder, "rev-parse", "--show-toplevel")
    return Path(top) if top else None


def _names(top: Path, *words: str) -> list[str]:
    return list(filter(None, (git.ask(top, *words) or "").split("\0")))


def changed_since(top: Path, commit: str) -> list[str]:
    """The files of the work tree, ignored ones aside, that the commit does not hold as they are."""
    untracked = _names(top, "ls-files", "-z", "--others", "--exclude-standard")
    return _names(top, "diff", "-z", "--name-only", "--no-renames", commit, "--") + untracked


def tracked(top: Path) -> set[str]:
    return set(_names(top, "ls-files", "-z", "--recurse-submodules"))


def first_to_hold(path: Path, text: str) -> str:
    """The first commit that put the text into a file; empty if none has. Raises ClperfError if
    that may lie beyond a shallow clone's history."""
    words = ["log", "--reverse", "--format=%H %P", f"-S{text}", "--", path.name]
    commit, _, parents = (git.ask(path.parent, *words) or "").partition("\n")[0].partition(" ")
    is_shallow = git.ask(path.parent, "rev-parse", "--is-shallow-repository") == "true"
    if commit and is_shallow and not parents:
        raise ClperfError(
            f"{path.name} names no commit for it, and this clone is too shallow to show which "
            "commit listed it"
        )
    return commit


def _read_by(top: Path, names: list[str], lists: Iterable[Path]) -> list[str]:
    """Those that the lists of dependencies name. These may give a path from any folder."""
    text = b"\n".join(path.read_bytes() for path in lists if path.is_file()) if names else b""
    ends = {os.fsencode(Path(name).name) for name in names}
    words = {w for w in re.split(rb'[\s"\0:]', text) if b"/" in w and w.rpartition(b"/")[2] in ends}
    paths = map(os.fsdecode, words)
    listed = tuple(
        os.path.realpath(p) if p[0] == "/" else os.path.normpath(p).lstrip("./") for p in paths
    )
    return [name for name in names if str(top / name).endswith(listed)]


def _lists_in(folder: Path) -> Iterator[Path]:
    return (path for pattern in _DEPENDENCY_FILES for path in folder.rglob(pattern))


def _outside(build: Build, top: Path, names: Iterable[str]) -> list[str]:
    folder = build.folder.resolve()
    return sorted(name for name in names if not (top / name).is_relative_to(folder))


def _newer_than_binary(binary: Path | None) -> list[str]:
    """No list says what went into it, but a compiler leaves the names of its sources there."""
    if not (binary and binary.is_file() and (top := repository_of(binary.parent))):
        return []
    held = [top / name for name in sorted(tracked(top)) if Path(name).suffix in COMPILED_SUFFIXES]
    counts, built_at = Counter(path.name for path in held), binary.stat().st_mtime_ns
    newer = [
        p for p in held if counts[p.name] == 1 and p.exists() and p.stat().st_mtime_ns > built_at
    ]
    data = binary.read_bytes() if newer else b""
    named = (p for p in newer if any(os.fsencode(f"{a}{p.name}\0") in data for a in "\0/"))
    return [os.path.relpath(path, top) for path in named]


def newer_than_build(build: Build, workload: str) -> list[str]:
    """The sources that have changed since the workload was last built."""
    found_as = build.program(workload)
    if build.is_given(workload):
        return _newer_than_binary(found_as.built_binary())
    generated = (p.resolve().is_relative_to(build.folder.resolve()) for p in found_as.sources())
    is_built = found_as.needs_build or any(generated)
    if not (is_built and build.cmake_cache and (top := repository_of(build.source))):
        return []
    held, made = tracked(top), build.commit

    def newer_than(stamps: Iterable[Path], names: Iterable[str]) -> list[str]:
        built_at = max(path.lstat().st_mtime_ns for path in stamps)
        files = (name for name in _outside(build, top, names) if (top / name).is_file())
        return [name for name in files if (top / name).stat().st_mtime_ns > built_at]

    # Every build writes that note, unless the project's CMake knows nothing of clperf.
    note, program = build.folder / "perf" / "commit.json", build.executables[workload]
    stamps = [note, program] if note.exists() else build.folder.rglob("*")
    # Without a clean commit to go by, the times of the files have to decide alone.
    is_exact = made.commit and not made.dirty and git.resolve(top, made.commit)
    unbuilt = newer_than(stamps, changed_since(top, made.commit) if is_exact else held)
    if found := _read_by(top, unbuilt, _lists_in(build.folder)):
        return found
    # A build that failed, or that made only other targets, has written the note too.
    own = (
        path for folder in build.folder.rglob(f"{program.name}.dir") for path in folder.rglob("*.d")
    )
    return _read_by(top, newer_than([program], held), own)


def _digest(path: Path) -> str:
    return hashlib.sha256(kept_files.fingerprint(str(path)).encode()).hexdigest()[:16]


def of_run(build: Build, workload: str, read: Iterable[str]) -> tuple[dict[str, str], bool]:
    """A digest of each source that a run used, by its path from the top of the repository, and
    whether HEAD lacks any of them. What git ignores is no source, but is made from those."""
    if (top := repository_of(build.project_of(workload))) is None:
        return {}, False
    held, changed = tracked(top), set(changed_since(top, "HEAD"))

    def named(paths: Iterable[str | Path]) -> set[str]:
        return {os.path.relpath(os.path.realpath(path), top) for path in paths}

    program, folder = build.program(workload), build.folder.resolve()
    used = named(p for p in read if not Path(p).resolve().is_relative_to(folder))
    names = (used & (held | changed)) | named(program.sources())
    if program.needs_build and not build.is_given(workload):
        names |= {*_read_by(top, _outside(build, top, changed), _lists_in(folder))}
    if program.has_build_command():
        names |= {name for name in changed & held if "baselines" not in Path(name).parts}

    def is_committed(name: str) -> bool:
        return name in held and changed.isdisjoint([name, *map(str, Path(name).parents)])

    is_dirty = not all(is_committed(name) for name in names if not name.startswith("../"))
    return {name: _digest(top / name) for name in sorted(names)}, is_dirty


def differing(sources: Mapping[str, str], checkout: Path, top: Path) -> list[str]:
    """Those that a checkout does not have as they were. One outside it is looked for in place."""
    return [
        name
        for name, digest in sources.items()
        if _digest((top if name.startswith("../") else checkout) / name) != digest
    ]
