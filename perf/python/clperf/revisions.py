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


def _git(folder: Path, *words: str) -> str | None:
    finished = process.run(["git", "-C", folder, *words])
    return finished.stdout.strip() if finished.code == 0 else None


def resolve(source: Path, revision: str) -> str | None:
    """The commit that `revision` names in the repository around `source`."""
    return _git(source, "rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}")


def _step(command: process.Command, commit: str) -> None:
    finished = process.run(command)
    if finished.code != 0:
        lines = (finished.stdout + finished.stderr).strip().splitlines()
        raise ClperfError("\n".join([f"commit {commit[:12]} does not build:", *lines[-25:]]))


def build_revision(source: Path, commit: str, like: Build | None, workloads: list[str]) -> Build:
    """Builds `workloads`, or all of them, unless the cache has them already."""
    top = _git(source, "rev-parse", "--show-toplevel")
    if top is None or resolve(source, commit) is None:
        raise UsageError(f"the repository at {source} has no commit {commit}; fetch it first")
    inside = _git(source, "rev-parse", "--show-prefix") or ""
    cache = like.cmake_cache if like else {}
    settings = [
        f"-D{name}={value}"
        for name, value in sorted(cache.items())
        if (name in INHERITED or name.startswith(INHERITED_PREFIXES)) and "-ADVANCED" not in name
    ]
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
