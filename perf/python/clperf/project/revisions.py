"""Checks git revisions out in the cache. The user's repository and work tree are only read."""

import functools
import hashlib
import os
import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from clperf.model.errors import UsageError
from clperf.model.file_use import Redirect, Redirection
from clperf.programs import confined_builds
from clperf.project import checkouts, git
from clperf.system import cache_parts, files, locks, machine
from clperf.system.console import tell

COMPILERS = (
    *("cc", "c++", "gcc", "g++", "clang", "clang++"),
    *("gfortran", "nvcc", "icpx", "rustc", "go"),
)
# An old revision need not have the lines around an edit as the patch has them.
_LOOSELY = ("--ignore-whitespace", "--whitespace=nowarn", "-C1")
_tell_once = functools.cache(tell)


class AbsentError(UsageError):
    """The commit does not have the file."""


@dataclass(frozen=True)
class Revision:
    project: Path
    """A folder of the user's work tree."""
    commit: str
    patches: Sequence[Path] = ()
    """Each is applied if it fits."""

    @functools.cached_property
    def top(self) -> Path:
        return Path(git.top_folder(self.project))


@dataclass(frozen=True)
class Checkout:
    """A folder of the cache, with the files of a revision and whatever is built of them."""

    revision: Revision
    home: Path
    tracer: Path | None = None
    """Confines its build."""

    @property
    def tree(self) -> Path:
        return self.home / "tree"

    @functools.cached_property
    def project(self) -> Path:
        return self.tree / git.place_in_repository(self.revision.project)

    @property
    def build(self) -> Path:
        return self.home / "build"

    def overlays(self, build: Path | None = None) -> tuple[Redirect, ...]:
        """Old code may name a file by its path in the user's work tree, or in their build."""
        folders = {build.resolve(): self.build} if build else {}
        folders[self.revision.top] = self.tree
        own = (Redirect(Redirection.OVERLAY, str(a), str(b)) for a, b in folders.items())
        return *own, *confined_builds.overlay(self.home)

    def file(self, path: Path) -> Path | None:
        """What a whole path of the work tree was, under the name that it had then."""
        top = self.revision.top
        name = str(path.relative_to(top))
        if not (old := self.tree / name).exists():
            old = self.tree / git.renamed_since(top, self.revision.commit).get(name, name)
        return old if old.exists() else None


def compilers(*named: str) -> list[str]:
    """Those that a build on this machine may use."""
    chosen = filter(None, map(os.environ.get, ("CC", "CXX", "FC", "CUDACXX")))
    return list(filter(None, map(shutil.which, [*COMPILERS, *named, *chosen])))


def _toolchain_stamp(settings: Sequence[str]) -> list[str]:
    """A build by another compiler, or for another processor, would pass for a change of code."""
    named = [s.partition("=")[2] for s in settings if re.match(r"-DCMAKE_\w+_COMPILER=", s)]
    found = list(map(os.stat, compilers(*named)))
    flags = [os.environ.get(name, "") for name in ("CFLAGS", "CXXFLAGS", "CPPFLAGS", "LDFLAGS")]
    return [machine.processor(), *flags, *(f"{f.st_size} {f.st_mtime:.0f}" for f in found)]


def require(revision: Revision) -> None:
    source, commit = revision.top, revision.commit
    if git.holder_of(source, commit) is None:
        why = git.why_unknown(source, commit) or "; fetch it first"
        raise UsageError(f"the repository at {source} has no commit {commit}{why}")


def _home(revision: Revision, settings: Sequence[str]) -> Path:
    require(revision)
    files.require_cache()
    digest = hashlib.sha256(os.fsencode("\0".join([*settings, *_toolchain_stamp(settings)])))
    for patch in revision.patches:
        digest.update(patch.read_bytes())
    homes = cache_parts.part("worktrees")
    # Some CI services cache only what lies in the user's work tree.
    if not (homes / ".gitignore").exists():
        files.write_atomically(homes / ".gitignore", "*\n")
    return homes / f"{revision.commit[:16]}-{digest.hexdigest()[:8]}"


def built_commits() -> list[str]:
    """The beginnings of the ids of those that CMake has configured in the cache, latest first."""
    marks = (files.cache_folder() / "worktrees").glob("*/configured")
    homes = (mark.parent.name for mark in sorted(marks, key=os.path.getmtime, reverse=True))
    return list(dict.fromkeys(home.partition("-")[0] for home in homes))


def _patch(checkout: Checkout) -> str:
    """Returns a line about each patch."""
    lines = []
    for patch in checkout.revision.patches:
        if (read := git.run(checkout.tree, "apply", "--stat", patch)).code != 0:
            raise UsageError(f"{patch} is no patch such as `git diff` makes: {read.stderr.strip()}")
        fits = git.run(checkout.tree, "apply", *_LOOSELY, patch).code == 0
        lines.append(f"{patch.name} {'is applied to' if fits else 'does not fit'}")
    return "\n".join(lines)


@contextmanager
def checked_out(
    revision: Revision, settings: Sequence[str] = (), tracer: Path | None = None
) -> Iterator[Checkout]:
    """Each list of settings has a checkout of its own. No other process changes it meanwhile."""
    checkout, top, commit = (
        Checkout(revision, _home(revision, settings), tracer),
        revision.top,
        revision.commit,
    )
    home, tree = checkout.home, checkout.tree
    whole, patched = home / "checked-out", home / "patched"
    with locks.holding(home / ".lock", f"another checkout or build of {commit[:12]}"):
        if whole.exists() and whole.read_bytes() == os.fsencode(home):
            # The repository that lent them may have gone, as in CI.
            checkouts.lend_objects(git.holder_of(top, commit) or top, tree)
        else:
            # A CI service may restore the cache in another folder, and builds hold whole paths.
            for path in {*home.iterdir()} - {home / ".lock"}:
                files.remove_tree(path)
            checkouts.check_out(top, commit, tree)
            files.write_atomically(patched, _patch(checkout))
            files.write_atomically(whole, os.fsencode(home))
        files.write_atomically(tree / files.COPY_MARK, os.fsencode(top))
        for line in files.read_text(patched).splitlines():
            _tell_once(f"{line} {commit[:12]}")
        yield checkout


def folder_at(folder: Path, commit: str) -> Path:
    """The folder as it was."""
    with checked_out(Revision(folder, commit)) as checkout:
        return checkout.project
