"""Puts a manifest of today into the checkout of a commit that is older than it.

The data and the scripts that it names come along where the commit lacks them. So does the source
of a program that only drives the project's code. Kernels and other sources never do, since they are
what is being measured.
"""

import contextlib
import filecmp
import functools
import os
import re
import shutil
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from clperf.manifests import sources
from clperf.model.errors import ClperfError
from clperf.programs import kinds
from clperf.programs.applications import checkouts
from clperf.project import git, shared_files
from clperf.project.revisions import Checkout
from clperf.system import file_kinds, files, git_files, toml_files
from clperf.system.file_kinds import COMPILED_SUFFIXES

_KERNEL_SUFFIXES = (".cl", ".clh", ".ocl", ".opencl", ".h", ".inc")
_KERNEL = re.compile(rb"(\b|__)kernel\s+(__attribute__[^;{]*)?void\s+\w+\s*\(")
_MAIN = re.compile(rb"\bmain\s*\(|\bBENCHMARK_MAIN\b")
_LONGEST_SOURCE = 4 << 20


def predates(project: Path, commit: str, path: Path) -> bool:
    """Whether the commit lacks this manifest, under any name."""
    if not (kinds.is_named_like_program(path) and path.is_file()):
        return False
    top, whole = Path(git.top_folder(project)), path.resolve()
    if not whole.is_relative_to(top):
        return True
    name = whole.relative_to(top)
    # A submodule or a link on the way to it may hold it too.
    ways = [f":(literal){each}" for each in (name, *name.parents[:-1])]
    entries = git_files.listed(git.holder_of(top, commit) or top, "ls-tree", commit, "--", *ways)
    has_it = any(entry.split()[1] != "tree" for entry in entries)
    return not (has_it or str(name) in git.renamed_since(top, commit))


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _texts(each)


def _named_by(manifest: Path) -> set[Path]:
    """A file may stand alone, after `--flag=`, before `:function`, or in a line for a shell."""
    program = kinds.program_at(manifest)
    folder = program.kernel_folder(manifest.parent)
    texts = list(_texts(toml_files.load(manifest)))
    words = {*texts, *(word for text in texts for word in re.split(r"[=:\s]", text))}
    named = map(os.path.normpath, [*(folder / word for word in words), *program.sources()])
    return {Path(path) for path in named if os.path.isfile(path)} - {manifest}


def _holds(path: Path, pattern: re.Pattern[bytes]) -> bool:
    with path.open("rb") as file:
        return bool(pattern.search(file.read(_LONGEST_SOURCE)))


def _has_kernel(path: Path) -> bool:
    """A file of macros and includes only wraps one."""
    if path.suffix in _KERNEL_SUFFIXES:
        return "{" in sources.without_comments(sources.read(path))
    return _holds(path, _KERNEL)


def _is_code(path: Path) -> bool:
    return path.suffix in COMPILED_SUFFIXES or file_kinds.is_code(path) or _has_kernel(path)


def runs_own_code(checkout: Path, lent: Collection[Path], used: Collection[str]) -> bool:
    """Whether a run that used these files ran anything of the commit's. A file that its `build`
    command made counts for the files that the build read."""
    tree, todays = checkout.resolve(), {path.resolve() for path in lent}
    paths = {path for path in map(Path, used) if path.is_file()} - todays
    held = {tree / name for name in git_files.tracked(tree)}
    own = (paths & held) | {path for path in paths if path.is_relative_to(tree.with_name("build"))}
    if any(path.is_relative_to(tree) for path in paths - held):
        own |= set(filter(Path.is_file, held & {*map(Path, checkouts.read_by_builds(tree))}))
    # Anything else that was lent may be the whole program, and only read the commit's data.
    if all(kinds.is_named_like_program(path) or file_kinds.is_data(path) for path in todays):
        return bool(own)
    return any(map(_is_code, own))


@dataclass
class Loan:
    checkout: Checkout
    origin: Path
    """The top of the work tree or checkout that the files come from."""
    build: Path | None = None
    """The build folder of that, if paths lead into it."""
    copies: list[Path] = field(default_factory=list)
    """Of all that the commit did not have itself."""

    def _place_of(self, path: Path) -> Path:
        if self.build and path.is_relative_to(self.build):
            return self.checkout.build / path.relative_to(self.build)
        if path.is_relative_to(self.origin):
            return self.checkout.tree / path.relative_to(self.origin)
        return self._outside(path)

    def _outside(self, path: Path) -> Path:
        return self.checkout.home / "outside" / path.relative_to("/")

    def _moved(self, text: str) -> str:
        folders = "|".join(re.escape(str(each)) for each in (self.build, self.origin) if each)
        return re.sub(rf"({folders})(?![\w.-])", lambda f: str(self._place_of(Path(f[0]))), text)

    def _make_room(self, copy: Path) -> bool:
        """False if the way to it leads out of the cache, through a link."""
        if not copy.parent.resolve().is_relative_to(self.checkout.home.resolve()):
            return False
        copy.parent.mkdir(parents=True, exist_ok=True)
        if copy.is_symlink():
            copy.unlink()
        return True

    def _surround(self, manifest: Path, named: set[Path]) -> None:
        """One outside the repository finds the checkout, and its neighbours, by the usual paths."""
        self._make_room(self._outside(manifest))
        links = {self._outside(self.origin): self.checkout.tree}
        links |= {self._outside(path): path for path in [*named, *manifest.parent.iterdir()]}
        for link, target in links.items():
            if not os.path.lexists(link) and self._make_room(link):
                link.symlink_to(target)

    def _mark_of(self, copy: Path) -> Path:
        return self.checkout.home / checkouts.LENT / copy.relative_to(self.checkout.home)

    @functools.cached_property
    def _gone(self) -> list[Path]:
        """The commit's files that today lacks."""
        names = (n for n in git_files.tracked(self.checkout.tree) if not (self.origin / n).exists())
        return list(filter(Path.is_file, (self.checkout.tree / name for name in names)))

    def _is_measured(self, path: Path) -> bool:
        """Of a compiler's sources, only one with `main` can be a mere driver, and not if it may
        have taken the place of another."""
        if _has_kernel(path):
            return True
        if path.suffix in _KERNEL_SUFFIXES or path.suffix not in COMPILED_SUFFIXES:
            return False
        folder = self._place_of(path).parent
        former = (p for p in self._gone if p.parent == folder and p.suffix in COMPILED_SUFFIXES)
        return not _holds(path, _MAIN) or any(_holds(each, _MAIN) for each in former)

    def _former(self, path: Path) -> Path | None:
        """The commit's own version. Code that was moved may have changed too much for git to see
        that, so the one file of its name that is gone counts too."""
        if own := self.checkout.file(self.checkout.revision.top / path.relative_to(self.origin)):
            return own
        namesakes = [each for each in self._gone if each.name == path.name]
        return namesakes[0] if len(namesakes) == 1 and _is_code(path) else None

    def _lend_file(self, path: Path) -> None:
        copy, is_inside = self._place_of(path), path.is_relative_to(self.origin)
        mark = self._mark_of(copy)
        if is_inside and not mark.exists():
            if os.path.lexists(copy):
                return
            if (own := self._former(path)) and self._make_room(copy):
                copy.symlink_to(own)
                return
        if not self._make_room(copy):
            return
        if is_inside and self._is_measured(path):
            copy.unlink(missing_ok=True)
            return
        files.write_atomically(mark, "")
        if not (copy.exists() and filecmp.cmp(path, copy)):
            shutil.copy2(path, copy)
            checkouts.forget_builds(self.checkout.tree)
        self.copies.append(copy)

    def of(self, manifest: Path) -> Path:
        """Returns its copy. It may also be the script that CMake has made for a command."""
        manifest = manifest.resolve()
        copy = self._place_of(manifest)
        named: set[Path] = set()
        # Whoever loads a damaged one will say what is wrong with it.
        with contextlib.suppress(ClperfError):
            is_script = not kinds.is_named_like_program(manifest)
            named = _named_by(manifest.with_suffix(".toml") if is_script else manifest)
        if copy == self._outside(manifest):
            self._surround(
                manifest, {path for path in named if not path.is_relative_to(self.origin)}
            )
        if not self._make_room(copy):
            raise ClperfError(f"{manifest} lies behind a link in {self.checkout.revision.commit}")
        text = self._moved(files.read_text(manifest))
        files.write_atomically(self._mark_of(copy), "")
        files.write_atomically(copy, text, manifest.stat().st_mode & 0o777)
        self.copies.append(copy)
        for path in sorted(path for path in named if self._goes_with(manifest, path)):
            self._lend_file(path)
        return copy

    def _goes_with(self, manifest: Path, path: Path) -> bool:
        """Code that a build has made is of today's sources. What lies apart is read in place."""
        if (self.build and path.is_relative_to(self.build)) or shared_files.is_compiled(path):
            return False
        if not path.is_relative_to(self.origin):
            return path.is_relative_to(manifest.parent)
        is_made = file_kinds.is_code(path) and git.ignores(path, self.origin)
        return not is_made or (
            path.parent == manifest.parent and git.ignores(manifest, self.origin)
        )
