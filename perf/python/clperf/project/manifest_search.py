"""Finds the manifests of a repository that has no build to list them."""

import os
import re
from pathlib import Path

from clperf.programs import kinds
from clperf.project import git, revisions

# What a manifest says before its first table, and other tools' TOML files do not.
_OPENING = re.compile(rb"""(?im)^\W*(source\W*=.*\.(cl|h|hpp|inc|ocl|c)\b|command\W*=\s*\[)""")


def _in(folder: Path) -> list[str]:
    """Their paths from `folder`, leaving out those that git ignores."""
    words = ["ls-files", "-z", "--cached", "--others", "--exclude-standard", "--", "*.toml"]
    names = [n for n in (git.ask(folder, *words) or "").split("\0") if (folder / n).is_file()]
    heads = {n: re.split(rb"(?m)^\s*\[+[\w.\"-]+\]", (folder / n).read_bytes())[0] for n in names}
    return [name for name in names if _OPENING.search(heads[name])]


def find(project: Path, commits: list[str], wanted: list[str]) -> list[str]:
    """Paths from the current folder, of those in the work tree or in any of the commits.

    `wanted` holds names of workloads, or none for all. Unless each is found, none is returned.
    """
    folders = [project, *(revisions.folder_at(project, commit)[0] for commit in commits)]
    found: dict[str, str] = {}
    for folder in filter(Path.is_dir, folders):
        for path in _in(folder):
            # Where a manifest has moved, the two cannot both have its name.
            name = kinds.program_at(folder / path).name().lower()
            if folder == project or name not in found.values():
                found[os.path.relpath(project / path)] = name
    names = {name.strip().lower() for name in wanted}
    if not names <= set(found.values()):
        return []
    return sorted(path for path, name in found.items() if name in names or not names)
