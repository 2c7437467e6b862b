"""Finds the manifests of a repository that has no build to list them."""

import os
import re
from pathlib import Path

from clperf.programs import kinds
from clperf.project import git, revisions
from clperf.system import files


def _is_manifest(path: Path) -> bool:
    """It is not parsed, so that a damaged one is found too, and then refused."""
    text = files.read_text(path, errors="replace")
    head = re.split(r"(?m)^\s*\[+[\w.\"-]+\]", text)[0]

    def has(key: str, part: str) -> bool:
        return bool(re.search(rf"""(?im)(^|[{{,])\s*["']?{key}["']?\s*=""", part))

    return (has("source", head) and has("kernel", text)) or has("command", head)


def _in(folder: Path) -> list[str]:
    """Their paths from `folder`, leaving out those that git ignores."""
    words = ["ls-files", "-z", "--cached", "--others", "--exclude-standard", "--", ":(icase)*.toml"]
    names = (git.ask(folder, *words) or "").split("\0")
    return [name for name in names if (folder / name).is_file() and _is_manifest(folder / name)]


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
