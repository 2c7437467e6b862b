"""Builds git revisions in the cache. The user's repository and work tree are only read."""

import hashlib
import os
import re
import shutil
from pathlib import Path

from clperf.model.errors import ClperfError, UsageError
from clperf.model.file_use import Redirect, Redirection
from clperf.project import checkouts, cmake_options, git
from clperf.project.build import Build
from clperf.system import cache_parts, files, locks, machine, process
from clperf.system.console import tell

NOT_CMAKE = "name a manifest, or the build folder of the project with --build-dir"
COMPILERS = (
    "cc",
    "c++",
    "gcc",
    "g++",
    "clang",
    "clang++",
    "gfortran",
    "nvcc",
    "icpx",
    "rustc",
    "go",
)


class AbsentError(UsageError):
    """The commit does not have the file."""


def _as_flags(settings: dict[str, str]) -> list[str]:
    return [f"-D{name}={value}" for name, value in settings.items()]


def _step(command: process.Command, commit: str) -> None:
    finished = process.run(command)
    if finished.code != 0:
        lines = (finished.stdout + finished.stderr).strip().splitlines()
        raise ClperfError("\n".join([f"commit {commit[:12]} does not build:", *lines[-25:]]))


def _home(source: Path, commit: str, settings: list[str]) -> Path:
    git.top_folder(source)
    if git.holder_of(source, commit) is None:
        why = git.why_unknown(source, commit) or "; fetch it first"
        raise UsageError(f"the repository at {source} has no commit {commit}{why}")
    files.require_cache()
    configuration = "\0".join(
        [git.place_in_repository(source), *settings, *_toolchain_stamp(settings)]
    )
    digest = hashlib.sha256(os.fsencode(configuration)).hexdigest()[:8]
    homes = cache_parts.part("worktrees")
    # Some CI services cache only what lies in the user's work tree.
    if not (homes / ".gitignore").exists():
        files.write_atomically(homes / ".gitignore", "*\n")
    return homes / f"{commit[:16]}-{digest}"


def _check_out(source: Path, commit: str, home: Path) -> Path:
    """Returns the place of `source` in the copy. The caller holds the lock."""
    tree, whole = home / "tree", home / "checked-out"
    if whole.exists():
        # The repository that lent them may have gone, as in CI.
        checkouts.lend_objects(git.holder_of(source, commit) or source, tree)
    else:
        shutil.rmtree(tree, ignore_errors=True)
        checkouts.check_out(source, commit, tree)
        whole.touch()
    files.write_atomically(tree / files.COPY_MARK, os.fsencode(git.top_folder(source)))
    return tree / git.place_in_repository(source)


def _overlays(source: Path, home: Path, like: Build | None = None) -> tuple[Redirect, ...]:
    """Old code may name a file by its path in the user's build or work tree."""
    folders = {like.folder.resolve(): home / "build"} if like and like.is_made_from(source) else {}
    folders[Path(git.top_folder(source))] = home / "tree"
    return tuple(Redirect(Redirection.OVERLAY, str(a), str(b)) for a, b in folders.items())


def folder_at(folder: Path, commit: str) -> tuple[Path, tuple[Redirect, ...]]:
    """The folder as it was, and what leads to the rest of that commit. Nothing is built."""
    top = Path(git.top_folder(folder))
    home = _home(top, commit, ["files"])
    with locks.holding(home / ".lock", f"another checkout of {commit[:12]}"):
        old = _check_out(top, commit, home) / git.place_in_repository(folder)
    return old, _overlays(top, home)


def file_at(
    path: Path, commit: str, project: Path | None = None
) -> tuple[Path, tuple[Redirect, ...]]:
    """As `folder_at`, and under the name that it had then. The commit is one of the repository
    around `project`, or around the file."""
    whole = path.resolve()
    top = Path(git.top_folder(project or next(f for f in whole.parents if f.is_dir())))
    if not whole.is_relative_to(top):
        raise UsageError(f"{path} is not in the repository at {top}")
    tree, overlays = folder_at(top, commit)
    name = str(whole.relative_to(top))
    if not (old := tree / name).exists():
        old = tree / git.renamed_since(top, commit).get(name, name)
    if not old.exists():
        raise AbsentError(f"commit {commit[:12]} has no {path}")
    return old, overlays


def _toolchain_stamp(settings: list[str]) -> list[str]:
    """A build by another compiler, or for another processor, would pass for a change of code."""
    named = [s.partition("=")[2] for s in settings if re.match(r"-DCMAKE_\w+_COMPILER=", s)]
    named += [os.environ[name] for name in ("CC", "CXX", "FC", "CUDACXX") if os.environ.get(name)]
    found = [os.stat(path) for path in map(shutil.which, [*COMPILERS, *named]) if path]
    flags = [os.environ.get(name, "") for name in ("CFLAGS", "CXXFLAGS", "CPPFLAGS", "LDFLAGS")]
    return [machine.processor(), *flags, *(f"{f.st_size} {f.st_mtime:.0f}" for f in found)]


def _undo_stopped_build(build: Path, began: Path) -> None:
    """Make would take a half-written file for a finished one, so all that was written goes."""
    since = began.stat().st_mtime_ns
    for folder, _, names in os.walk(build):
        for path in (Path(folder, name) for name in names):
            if path.lstat().st_mtime_ns >= since:
                path.unlink()


def _make(build: Path, workloads: list[str], commit: str) -> None:
    make = ["cmake", "--build", str(build), "--parallel", str(machine.usable_cores())]
    targets = [f"perf_{name}" for name in workloads]
    # The revision may lack one of the targets; building everything then shows what it has.
    if not targets or process.run([*make, "--target", *targets]).code != 0:
        _step(make, commit)


def build_revision(source: Path, commit: str, like: Build | None, workloads: list[str]) -> Build:
    """Builds `workloads`, or all of them, unless the cache has them already."""
    settings = cmake_options.of_build(like, source)
    home = _home(source, commit, _as_flags(settings))
    cmake_options.require_no_stale_default(like, settings, commit)
    build, configured, began = home / "build", home / "configured", home / "building"

    with locks.holding(home / ".lock", f"another build of {commit[:12]}"):
        if not configured.exists():
            tell(f"building {commit[:12]} in {home}")
            shutil.rmtree(build, ignore_errors=True)
        elif began.exists():
            tell(f"going on with the build of {commit[:12]}, which did not finish")
            _undo_stopped_build(build, began)
        tree = _check_out(source, commit, home)
        if not (tree / "CMakeLists.txt").exists():
            place = git.place_in_repository(source) + "CMakeLists.txt"
            advice = "" if (source / "CMakeLists.txt").exists() else f"; {NOT_CMAKE}"
            raise AbsentError(f"commit {commit[:12]} has no {place}{advice}")
        if began.exists() or not configured.exists():
            configured.unlink(missing_ok=True)
            flags = _as_flags(cmake_options.moved(settings, git.top_folder(source), home / "tree"))
            _step(["cmake", "-S", tree, "-B", build, *flags], commit)
            configured.touch()
        began.touch()
        _make(build, workloads, commit)
        began.unlink()
    return Build(build, redirects=_overlays(source, home, like))
