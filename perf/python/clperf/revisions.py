"""Builds git revisions in the cache. The user's repository and work tree are only read."""

import hashlib
import os
import shutil
import sys
from pathlib import Path

from clperf import files, locks, process
from clperf.build import Build
from clperf.errors import ClperfError, UsageError

# A revision is configured as the user's build was, or the compiler would be part of the comparison.
INHERITED_PREFIXES = ("CMAKE_CXX_FLAGS", "CMAKE_CUDA_FLAGS")
INHERITED = (
    "CMAKE_BUILD_TYPE",
    "CMAKE_CXX_COMPILER",
    "CMAKE_CXX_COMPILER_LAUNCHER",
    "CMAKE_CUDA_ARCHITECTURES",
    "CMAKE_PREFIX_PATH",
    "CMAKE_TOOLCHAIN_FILE",
    "CLPERF_NATIVE_PEERS",
    "CLPERF_PEERS",
    "CLPERF_UNITY_BUILD",
)
FETCH_TIMEOUT = 3600


def _git(folder: Path, *words: str) -> str | None:
    finished = process.run(["git", "-C", folder, *words])
    return finished.stdout.strip() if finished.code == 0 else None


def resolve(source: Path, revision: str) -> str | None:
    """The commit that `revision` names in the repository around `source`."""
    return _git(source, "rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}")


def require(source: Path, revision: str) -> str:
    if commit := resolve(source, revision):
        return commit
    raise UsageError(f'"{revision}" is no git revision of {source}')


def top_folder(source: Path) -> str:
    if top := _git(source, "rev-parse", "--show-toplevel"):
        return top
    raise UsageError(f"{source} is not in a git repository")


def place_in_repository(source: Path) -> str:
    return _git(source, "rev-parse", "--show-prefix") or ""


def describe(source: Path, commit: str) -> str:
    return _git(source, "show", "--no-patch", "--format=%h %s", commit) or commit


def bisect_order(source: Path, goods: list[str], bad: str) -> list[str]:
    """The commits that could be the first bad one, those that halve them best first."""
    listing = _git(source, "rev-list", "--bisect-all", bad, "--not", *goods) or ""
    return [line.split()[0] for line in listing.splitlines()]


class FetchError(ClperfError):
    """The repository cannot be reached, or lacks the branch."""


def fetch(checkout: Path, repository: str, branch: str) -> str:
    """Returns the branch's commit. A new checkout starts there; an old one is left where it is."""
    never_ask = ["GIT_TERMINAL_PROMPT=0"]
    git = ["git", "-C", str(checkout)]
    for command in (
        ["git", "init", "--quiet", str(checkout)],
        [*git, "fetch", "--quiet", "--end-of-options", repository, f"+{branch}:refs/nightly"],
    ):
        if (finished := process.run(command, FETCH_TIMEOUT, never_ask)).code != 0:
            raise FetchError(f"cannot fetch {branch}: {finished.stderr.strip()}")
    commit = require(checkout, "refs/nightly")
    if resolve(checkout, "HEAD") is None:
        _step([*git, "checkout", "--quiet", "--detach", commit], commit)
        _step([*git, "submodule", "update", "--init", "--recursive"], commit)
    return commit


def inherited_settings(like: Build | None) -> dict[str, str]:
    return {
        name: value
        for name, value in sorted(like.cmake_cache.items() if like else [])
        if (name in INHERITED or name.startswith(INHERITED_PREFIXES)) and "-ADVANCED" not in name
    }


def _step(command: process.Command, commit: str) -> None:
    finished = process.run(command)
    if finished.code != 0:
        lines = (finished.stdout + finished.stderr).strip().splitlines()
        raise ClperfError("\n".join([f"commit {commit[:12]} does not build:", *lines[-25:]]))


def build_revision(source: Path, commit: str, like: Build | None, workloads: list[str]) -> Build:
    """Builds `workloads`, or all of them, unless the cache has them already."""
    top, inside = top_folder(source), place_in_repository(source)
    if resolve(source, commit) is None:
        raise UsageError(f"the repository at {source} has no commit {commit}; fetch it first")
    settings = [f"-D{name}={value}" for name, value in inherited_settings(like).items()]
    configuration = hashlib.sha256("\0".join([inside, *settings]).encode()).hexdigest()[:8]
    home = files.cache_folder() / "worktrees" / f"{commit[:16]}-{configuration}"
    tree, build, configured = home / "tree", home / "build", home / "configured"

    with locks.holding(home / ".lock", f"another build of {commit[:12]}"):
        if not configured.exists():
            print(f"building {commit[:12]} in {home}", file=sys.stderr, flush=True)
            for leftover in (tree, build):
                shutil.rmtree(leftover, ignore_errors=True)
            # `git worktree add` would leave records in the user's repository.
            _step(["git", "clone", "--shared", "--no-checkout", top, tree], commit)
            _step(["git", "-C", tree, "checkout", "--detach", commit], commit)
            _step(["git", "-C", tree, "submodule", "update", "--init", "--recursive"], commit)
            _step(["cmake", "-S", tree / inside, "-B", build, *settings], commit)
            configured.touch()
        make = ["cmake", "--build", str(build), "--parallel", str(len(os.sched_getaffinity(0)))]
        targets = [f"perf_{name}" for name in workloads]
        # The revision may lack one of the targets; building everything then shows what it has.
        if not targets or process.run([*make, "--target", *targets]).code != 0:
            _step(make, commit)
    return Build(build)
