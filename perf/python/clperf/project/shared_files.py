"""Finds the files through which the new code may have got into a run of the old."""

import filecmp
import os
import re
from collections.abc import Collection, Iterable
from fnmatch import fnmatchcase
from pathlib import Path

from clperf.system import files, git_files
from clperf.system.file_kinds import COMPILED_SUFFIXES, PACKAGE_FOLDERS, is_code, is_data

_ENVIRONMENT_MARKS = ("pyvenv.cfg", "conda-meta")


def _packages_folder(path: Path) -> Path | None:
    return next((folder for folder in path.parents if folder.name in PACKAGE_FOLDERS), None)


def _is_environment(folder: Path) -> bool:
    return any((folder / mark).exists() for mark in _ENVIRONMENT_MARKS)


def _is_apart(path: Path, top: Path) -> bool:
    """Whether it is no file of the project, even if it lies in the work tree."""
    if not path.is_relative_to(top) or _packages_folder(path):
        return True
    folders = (top / folder for folder in path.relative_to(top).parents[:-1])
    is_cached = path.is_relative_to(files.cache_folder().resolve())
    return is_cached or any(map(_is_environment, folders))


def is_compiled(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) == b"\x7fELF"


def _is_pythons(path: Path) -> bool:
    """Python compares a compiled module with its source before it runs that."""
    own = r"/lib/python[\d.]+/|/(lib)?python[\d.]*(\.so[\d.]*)?$|/pyvenv\.cfg$"
    in_packages = _packages_folder(path) is not None
    return path.parent.name == "__pycache__" or (
        not in_packages and bool(re.search(own, str(path)))
    )


def _source_of(path: Path) -> Path:
    if path.parent.name == "__pycache__":
        return path.parent.with_name(path.name.partition(".")[0] + ".py")
    return path


def _installed_from(top: Path, packages: Path) -> set[Path]:
    """The compiled files of what pip has built from this repository."""
    import importlib.metadata  # It is slow to load, and seldom needed.

    return {
        (packages / file).resolve()
        for found in importlib.metadata.distributions(path=[str(packages)])
        if re.search(re.escape(top.as_uri()) + '["/]', found.read_text("direct_url.json") or "")
        for file in found.files or []
        if file.suffix == ".so"
    }


def _copies_of_project(paths: list[Path], top: Path, old_top: Path) -> Iterable[Path]:
    """An installed file is the project's if the project has one of its name. That does no harm
    while it is the same as both sides' own."""
    by_name: dict[str, list[Path]] = {}
    for name in map(Path, git_files.tracked(top) | git_files.untracked(top, with_ignored=True)):
        by_name.setdefault(name.name, []).append(name)
    folders = set(filter(None, map(_packages_folder, paths)))
    built = {path for packages in folders for path in _installed_from(top, packages)}
    for path in paths:
        packages = _packages_folder(path)
        # A package's file has its whole path in common with the project's.
        ending = path.relative_to(packages).parts if packages else (path.name,)
        namesakes = [
            name
            for name in by_name.get(path.name, [])
            if name.parts[-len(ending) :] == ending
            and (top / name).is_file()
            and not _is_apart(top / name, top)
            and (packages or (is_code(path) and is_compiled(path) == is_compiled(top / name)))
        ]
        same = any(
            all((t / n).is_file() and filecmp.cmp(path, t / n, False) for t in (top, old_top))
            for n in namesakes
        )
        if path in built or (namesakes and not same):
            yield path


def _built_elsewhere(paths: list[Path], top: Path, old_top: Path) -> list[Path]:
    """If the change edits what has to be compiled, any binary that the user made may hold that."""
    binaries = [
        path
        for path in paths
        if not _packages_folder(path)
        and not any(map(_is_environment, path.parents))
        and is_compiled(path)
    ]
    names = git_files.tracked(top) if binaries else set()
    compiled = [name for name in names if Path(name).suffix in COMPILED_SUFFIXES]
    _, edited, added = filecmp.cmpfiles(top, old_top, compiled, shallow=False)
    return binaries if edited or added else []


def of_the_user(paths: Collection[str]) -> list[str]:
    """Without Python's own, and its packages."""
    return sorted(p for p in paths if not (_is_pythons(Path(p)) or _packages_folder(Path(p))))


def of_the_change(
    used: Collection[str], top: Path, old_top: Path | None, inputs: Collection[str]
) -> list[str]:
    """Those of the files that the old side used which the change may have had a hand in.

    `old_top` is the old side's checkout, if it is a revision. `inputs` are shell patterns for the
    files that are known to be data.
    """
    paths = {_source_of(Path(os.path.realpath(path))) for path in used}
    paths = {path for path in paths if path.is_file() and not _is_pythons(path)}
    paths -= {path for path in paths if path.is_relative_to(files.cache_folder().resolve())}
    inside = {p for p in paths if not _is_apart(p, top)}

    def is_input(path: Path) -> bool:
        if any(fnmatchcase(str(path), pattern) for pattern in inputs):
            return True
        return not is_code(path) and (is_data(path) or old_top is None)

    found = [path for path in inside if not is_input(path)]
    if old_top and paths - inside:
        found += _copies_of_project(sorted(paths - inside), top, old_top)
        others = [path for path in paths - inside if not is_input(path)]
        found += _built_elsewhere(others, top, old_top)
    return sorted(set(map(str, found)))
