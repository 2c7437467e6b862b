"""Commits that give the same sources, so that one build serves them all. Committing each baseline
as it is recorded makes a row of those."""

from pathlib import Path

from clperf.project import git, staleness
from clperf.project.build import Build
from clperf.system import git_files

_DOCUMENTS = (".md", ".rst")


def is_seldom_source(name: str) -> bool:
    """Whether it is a baseline or a document. A build may still read one."""
    return "baselines" in Path(name).parts or name.lower().endswith(_DOCUMENTS)


def _changes(project: Path, one: str, other: str) -> list[str] | None:
    """None if either commit is not here."""
    holders = {git.holder_of(project, commit) for commit in (one, other)}
    if None in holders:
        return None
    # The repository for fetched commits has the user's too.
    holder = project if holders == {project} else git.fetched_for(project)
    words = ["-r", "--name-only", "--no-renames", "--ignore-submodules=none", one, other]
    return git_files.listed(holder, "diff-tree", *words)


def are_twins(project: Path, one: str, other: str, build: Build) -> bool:
    """As far as `build`, which is of the project or of a checkout, shows what it reads."""
    names = _changes(project, one, other)
    if names is None or not all(map(is_seldom_source, names)):
        return False
    top = build.checkout or Path(git.top_folder(project))
    return not staleness.read_by(top, names, staleness.lists_in(build.folder))
