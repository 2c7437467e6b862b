"""What a revision must not see of the work tree, from which it reads the inputs that git lacks."""

import contextlib
import functools
import os

from clperf.model.errors import ClperfError
from clperf.model.file_use import folders_above
from clperf.system import files, git_files


@functools.cache
def hidden_from(work_tree: str, checkout: str) -> list[str]:
    """The files that git tracks and the revision lacks, the folders that hold only such, what
    Python has compiled of today's modules, and our own mark. Nothing if `checkout` is not one."""
    if not (os.path.isfile(f"{checkout}/{files.COPY_MARK}") and os.path.isdir(work_tree)):
        return []
    known = git_files.tracked(work_tree)
    # A branch may have no commit yet.
    with contextlib.suppress(ClperfError):
        known.update(git_files.listed(work_tree, "ls-tree", "-r", "--name-only", "HEAD"))
    tracked = {f"/{name}" for name in known}
    later = {name for name in tracked if not os.path.lexists(checkout + name)}
    folders = {folder for name in later for folder in folders_above(name)}
    hidden = later - folders
    hidden |= {f"{name.rpartition('/')[0]}/__pycache__" for name in tracked if name[-3:] == ".py"}
    for folder in sorted(folders, reverse=True):
        if os.path.isdir(work_tree + folder) and not os.path.lexists(checkout + folder):
            names = set(os.listdir(work_tree + folder)) - {".git"}
            if all(f"{folder}/{name}" in hidden for name in names):
                hidden.add(folder)
    present = filter(os.path.lexists, (work_tree + name for name in sorted(hidden)))
    return [f"{checkout}/{files.COPY_MARK}", *present]
