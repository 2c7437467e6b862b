"""Builds git revisions in the cache. The user's repository and work tree are only read."""

import hashlib
import os
import shutil
from pathlib import Path

from clperf.model.errors import ClperfError, UsageError
from clperf.model.file_use import Redirect, Redirection
from clperf.project import cmake_options, git
from clperf.project.build import Build
from clperf.system import files, locks, process
from clperf.system.console import tell

FETCH_TIMEOUT = 3600


class FetchError(ClperfError):
    """The repository cannot be reached, or lacks the branch."""


def fetch(checkout: Path, repository: str, branch: str) -> str:
    """Returns the branch's commit. A new checkout starts there; an old one is left where it is."""
    never_ask = ["GIT_TERMINAL_PROMPT=0"]
    inside = ["git", "-C", str(checkout)]
    for command in (
        ["git", "init", "--quiet", str(checkout)],
        [*inside, "fetch", "--quiet", "--end-of-options", repository, f"+{branch}:refs/nightly"],
    ):
        if (finished := process.run(command, FETCH_TIMEOUT, never_ask)).code != 0:
            raise FetchError(f"cannot fetch {branch}: {finished.stderr.strip()}")
    commit = git.require(checkout, "refs/nightly")
    if git.resolve(checkout, "HEAD") is None:
        _step([*inside, "checkout", "--quiet", "--detach", commit], commit)
        _step([*inside, "submodule", "update", "--init", "--recursive"], commit)
    return commit


def _as_flags(settings: dict[str, str]) -> list[str]:
    return [f"-D{name}={value}" for name, value in settings.items()]


def _step(command: process.Command, commit: str) -> None:
    finished = process.run(command)
    if finished.code != 0:
        lines = (finished.stdout + finished.stderr).strip().splitlines()
        raise ClperfError("\n".join([f"commit {commit[:12]} does not build:", *lines[-25:]]))


def _home(source: Path, commit: str, settings: list[str]) -> Path:
    git.top_folder(source)
    if git.resolve(source, commit) is None:
        raise UsageError(f"the repository at {source} has no commit {commit}; fetch it first")
    configuration = "\0".join([git.place_in_repository(source), *settings])
    digest = hashlib.sha256(configuration.encode()).hexdigest()[:8]
    return files.cache_folder().resolve() / "worktrees" / f"{commit[:16]}-{digest}"


def _check_out(source: Path, commit: str, home: Path) -> Path:
    """Returns the place of `source` in the copy. The caller holds the lock."""
    tree, whole = home / "tree", home / "checked-out"
    if not whole.exists():
        shutil.rmtree(tree, ignore_errors=True)
        # `git worktree add` would leave records in the user's repository.
        _step(["git", "clone", "--shared", "--no-checkout", git.top_folder(source), tree], commit)
        _step(["git", "-C", tree, "checkout", "--detach", commit], commit)
        _step(["git", "-C", tree, "submodule", "update", "--init", "--recursive"], commit)
        whole.touch()
    files.write_atomically(tree / files.COPY_MARK, os.fsencode(git.top_folder(source)))
    return tree / git.place_in_repository(source)


def _overlays(source: Path, home: Path, like: Build | None = None) -> tuple[Redirect, ...]:
    """Old code may name a file by its path in the user's build or work tree."""
    folders = {like.folder.resolve(): home / "build"} if like and like.is_made_from(source) else {}
    folders[Path(git.top_folder(source))] = home / "tree"
    return tuple(Redirect(Redirection.OVERLAY, str(a), str(b)) for a, b in folders.items())


def file_at(path: Path, commit: str) -> tuple[Path, tuple[Redirect, ...]]:
    """The file as it was, and what leads to the rest of that commit. Nothing is built."""
    folder = path.resolve().parent
    home = _home(folder, commit, ["sources"])
    with locks.holding(home / ".lock", f"another checkout of {commit[:12]}"):
        old = _check_out(folder, commit, home) / path.resolve().name
    if not old.exists():
        raise UsageError(f"commit {commit[:12]} has no {path}")
    return old, _overlays(folder, home)


def build_revision(source: Path, commit: str, like: Build | None, workloads: list[str]) -> Build:
    """Builds `workloads`, or all of them, unless the cache has them already."""
    settings = cmake_options.of_build(like, source)
    home = _home(source, commit, _as_flags(settings))
    build, configured = home / "build", home / "configured"

    with locks.holding(home / ".lock", f"another build of {commit[:12]}"):
        if not configured.exists():
            tell(f"building {commit[:12]} in {home}")
            shutil.rmtree(build, ignore_errors=True)
            tree = _check_out(source, commit, home)
            flags = _as_flags(cmake_options.moved(settings, git.top_folder(source), home / "tree"))
            _step(["cmake", "-S", tree, "-B", build, *flags], commit)
            configured.touch()
        make = ["cmake", "--build", str(build), "--parallel", str(len(os.sched_getaffinity(0)))]
        targets = [f"perf_{name}" for name in workloads]
        # The revision may lack one of the targets; building everything then shows what it has.
        if not targets or process.run([*make, "--target", *targets]).code != 0:
            _step(make, commit)
    return Build(build, redirects=_overlays(source, home, like))
