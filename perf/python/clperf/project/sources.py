"""Which of a project's files a program comes from, and whether a commit or a build holds them."""

import hashlib
import os
import shutil
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path

from clperf.model.errors import ClperfError
from clperf.model.file_use import folders_above
from clperf.model.results import Commit
from clperf.project import git, staleness
from clperf.project.build import Build
from clperf.store import kept_files
from clperf.system.file_kinds import COMPILED_SUFFIXES
from clperf.system.git_files import changed_since, tracked, untracked


def repository_of(folder: Path) -> Path | None:
    top = shutil.which("git") and git.ask(folder, "rev-parse", "--show-toplevel")
    return Path(top) if top else None


def first_to_hold(path: Path, text: str) -> str:
    """The first commit that put the text into a file; empty if none has. Raises ClperfError if
    that may lie beyond a shallow clone's history."""
    words = ["log", "--reverse", "--format=%H %P", f"-S{text}", "--", path.name]
    commit, _, parents = (git.ask(path.parent, *words) or "").partition("\n")[0].partition(" ")
    if commit and not parents and git.is_shallow(path.parent):
        raise ClperfError(
            f"{path.name} names no commit for it, and this clone is too shallow to show which "
            "commit listed it"
        )
    return commit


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


def newer_than_build(build: Build, workload: str, libraries: Iterable[str] = ()) -> list[str]:
    """The sources that have changed since the workload, or a library of it, was last built."""
    found_as = build.program(workload)
    if build.is_given(workload):
        binary = found_as.built_binary()
        top = binary and repository_of(found_as.path.parent)
        own = [path for path in map(Path, libraries) if top and path.is_relative_to(top)]
        return sorted({name for each in [binary, *own] for name in _newer_than_binary(each)})
    generated = (p.resolve().is_relative_to(build.folder.resolve()) for p in found_as.sources())
    is_built = found_as.needs_build or any(generated)
    if not (is_built and build.cmake_cache and (top := repository_of(build.source))):
        return []
    held, made = tracked(top), build.noted_commit or Commit()
    folder, program = build.folder, build.built_file(workload)
    # Without a clean commit to go by, the times of the files have to decide alone.
    is_exact = made.commit and not made.dirty and git.resolve(top, made.commit)
    changed = changed_since(top, made.commit) if is_exact else held
    found = staleness.newer_than_folder(folder, top, changed, program)
    return found or staleness.newer_than_program(folder, top, held, program)


def commit_for_history(build: Build) -> Commit:
    """A program that git does not hold counts as HEAD's, unless it is older than its sources.
    That is too little to trust a commit on, but enough to find the place of a result."""
    given = [build.program(name) for name in build.executables if build.is_given(name)]
    if build.commit.commit or not given:
        return build.commit
    tops = {repository_of(program.path.parent) or repository_of(Path.cwd()) for program in given}
    if len(tops) > 1 or None in tops or any(_newer_than_binary(each.path) for each in given):
        return Commit()
    return git.state_of(tops.pop() or Path.cwd())


def _digest(path: str | Path) -> str:
    return hashlib.sha256(kept_files.fingerprint(str(path)).encode()).hexdigest()[:16]


def of_run(build: Build, workload: str, read: Iterable[str]) -> tuple[dict[str, str], bool]:
    """A digest of each source that a run used, by its path from the top of the repository, and
    whether HEAD lacks any of them. What git ignores is no source, but is made from those.
    The paths in `read` go through no link."""
    if (top := repository_of(build.project_of(workload))) is None:
        return {}, False
    held = tracked(top)
    changed = changed_since(top, "HEAD") if git.resolve(top, "HEAD") else held | untracked(top)

    program, folder = build.program(workload), build.folder.resolve()
    inside, built = os.path.join(top, ""), os.path.join(folder, "")
    used = {path.removeprefix(inside) for path in read if not path.startswith(built)}
    # CMake writes the manifest of a command.
    own = (p for p in program.sources() if not p.resolve().is_relative_to(folder / "perf"))
    names = (used & (held | changed)) | {os.path.relpath(p.resolve(), top) for p in own}
    if program.needs_build and not build.is_given(workload):
        edited = staleness.outside(folder, top, changed)
        names |= {*staleness.read_by(top, edited, staleness.lists_in(folder))}
    if program.has_build_command():
        names |= {name for name in changed & held if "baselines" not in Path(name).parts}

    def is_committed(name: str) -> bool:
        return name in held and changed.isdisjoint([name, *folders_above(name)])

    is_dirty = not all(is_committed(name) for name in names if not name.startswith("../"))
    return {name: _digest(inside + name) for name in sorted(names)}, is_dirty


def differing(sources: Mapping[str, str], checkout: Path, top: Path) -> list[str]:
    """Those that a checkout does not have as they were. One outside it is looked for in place."""
    return [
        name
        for name, digest in sources.items()
        if _digest((top if name.startswith("../") else checkout) / name) != digest
    ]
