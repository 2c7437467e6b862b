"""Finds the manifests of a repository that has no build to list them."""

import os
import re
from pathlib import Path

from clperf.project import git, revisions
from clperf.project.build import name_of
from clperf.system import files


def is_manifest(path: Path) -> bool:
    """It is not parsed, so that a damaged one is found too, and then refused."""
    text = files.read_text(path, errors="replace")
    head = re.split(r"(?m)^\s*\[+[\w.\"-]+\]", text)[0]

    def has(key: str, part: str, start: str = "") -> bool:
        return bool(re.search(rf"""(?im)(^|[{{,])\s*["']?{key}["']?\s*=\s*{start}""", part))

    return (has("source", head) and has("kernel", text)) or has("command", head, r"\[")


def in_folder(folder: Path) -> list[str]:
    """Their paths from `folder`, leaving out those that git ignores."""
    words = ["ls-files", "-z", "--cached", "--others", "--exclude-standard", "--", ":(icase)*.toml"]
    names = (git.ask(folder, *words) or "").split("\0")
    return [name for name in names if (folder / name).is_file() and is_manifest(folder / name)]


def any_at(project: Path, commit: str) -> bool:
    folder = revisions.folder_at(project, commit)
    return folder.is_dir() and bool(in_folder(folder))


def find(project: Path, commits: list[str], wanted: list[str]) -> list[str]:
    """Paths from the current folder, of those in the work tree or in any of the commits.

    `wanted` holds names of workloads, or none for all. Unless each is found, none is returned.
    """
    found = {path: project / path for path in in_folder(project)}
    for commit in commits:
        top, prefix = Path(git.top_folder(project)), git.place_in_repository(project)
        folder, former = revisions.folder_at(project, commit), git.renamed_since(top, commit)
        followed = {former.get(prefix + path) for path in found}
        for path in in_folder(folder) if folder.is_dir() else []:
            if prefix + path not in followed:
                found.setdefault(path, folder / path)
    named = {os.path.relpath(project / path): name_of(at).lower() for path, at in found.items()}
    names = {name.strip().lower() for name in wanted}
    if not names <= set(named.values()):
        return []
    return sorted(path for path, name in named.items() if name in names or not names)
