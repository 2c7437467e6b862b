"""Questions to a git repository, which is only read."""

import os
import shutil
from pathlib import Path

from clperf.model.errors import UsageError
from clperf.model.results import Commit
from clperf.system import process


def _ask(folder: Path, *words: str) -> str | None:
    finished = process.run(["git", "--no-optional-locks", "-C", folder, *words])
    return finished.stdout.strip() if finished.code == 0 else None


def state_of(folder: Path) -> Commit:
    """As cmake/DescribeBuild.cmake notes it for a build."""
    commit = resolve(folder, "HEAD") if shutil.which("git") else None
    if commit is None:
        return Commit()
    paths = [".", ":(exclude,glob)**/baselines/**"]
    changes = _ask(folder, "status", "--porcelain", "--untracked-files=no", "--", *paths)
    return Commit(commit, changes != "")


def resolve(source: Path, revision: str) -> str | None:
    """The commit that `revision` names in the repository around `source`."""
    return _ask(source, "rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}")


def require(source: Path, revision: str) -> str:
    if commit := resolve(source, revision):
        return commit
    raise UsageError(f'"{revision}" is no git revision of {source}')


def top_folder(source: Path) -> str:
    if top := _ask(source, "rev-parse", "--show-toplevel"):
        return top
    raise UsageError(f"{source} is not in a git repository")


def place_in_repository(source: Path) -> str:
    return _ask(source, "rev-parse", "--show-prefix") or ""


def work_tree_files(top: Path) -> list[Path]:
    """All that git does not ignore."""
    listings = (["--recurse-submodules"], ["--others", "--exclude-standard"])
    names = "\0".join(_ask(top, "ls-files", "-z", *words) or "" for words in listings).split("\0")
    return [top / name for name in dict.fromkeys(names) if name and os.path.lexists(top / name)]


def first_to_mention(source: Path, text: str, after: str) -> str:
    """The first commit since `after` that adds or removes the text; empty if there is none."""
    commits = _ask(source, "log", "--reverse", "--format=%H", f"-S{text}", f"{after}..HEAD")
    return (commits or "").partition("\n")[0]


def describe(source: Path, commit: str) -> str:
    return _ask(source, "show", "--no-patch", "--format=%h %s", commit) or commit


def bisect_order(source: Path, goods: list[str], bad: str) -> list[str]:
    """The commits that could be the first bad one, those that halve them best first."""
    listing = _ask(source, "rev-list", "--bisect-all", bad, "--not", *goods) or ""
    return [line.split()[0] for line in listing.splitlines()]
