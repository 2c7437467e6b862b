"""The files that git knows in a work tree, by their paths from the folder that is given."""

from pathlib import Path

from clperf.model.errors import ClperfError
from clperf.system import process


def listed(folder: str | Path, *words: str) -> list[str]:
    """What a command of git's lists with -z. Raises ClperfError, since an empty list would hide
    every change."""
    command = ["git", "--no-optional-locks", "-C", folder, words[0], "-z", *words[1:]]
    finished = process.run(command, errors="surrogateescape")
    if finished.code != 0:
        raise ClperfError(f"cannot list the files of {folder}: {finished.stderr.strip()}")
    return list(filter(None, finished.stdout.split("\0")))


def tracked(folder: str | Path) -> set[str]:
    """With those of submodules."""
    return set(listed(folder, "ls-files", "--recurse-submodules"))


def untracked(folder: str | Path, *, with_ignored: bool = False) -> set[str]:
    rules = [] if with_ignored else ["--exclude-standard"]
    return set(listed(folder, "ls-files", "--others", *rules))


def changed_since(top: Path, commit: str) -> set[str]:
    """Those, ignored ones aside, that the commit does not hold as they are."""
    return untracked(top).union(listed(top, "diff", "--name-only", "--no-renames", commit, "--"))
