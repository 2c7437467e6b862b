"""The folders of the cache. It holds copies of the user's files, so it is closed to others.

The user may have named a folder that holds their own things too, even under the same names. Those
are left as they are.
"""

import contextlib
import fcntl
import functools
import os
import re
import stat
from pathlib import Path

from clperf.system import files
from clperf.system.console import tell

CONTENTS = "kept-contents"
# The names that clperf gives to what it puts into each.
PARTS = {
    "references": r"[0-9a-f]{24}",
    CONTENTS: r"[0-9a-f]{64}[-.0-9]*",
    "objects": r"[0-9a-f]{64}(-x)?",
    "outputs": r"[0-9a-f]{64}",
    "owners": r"[0-9a-f]{24}|\.lock",
    "notes": r"[0-9a-f]{24}",
    "worktrees": r"[0-9a-f]{16}-[0-9a-f]{8}|\.gitignore",
    "fetched": r"[0-9a-f]{8,}",
    "drivers": r"((kernels|warps)-)?[0-9a-f]{16}",
    "pictures": r"(?!)",
}
# These hold nothing of the user's.
_HARMLESS = ("bandwidth", "cmake-defaults", "vendors")
PICTURE_MARK = "clperf's picture of a difference"


def part(name: str) -> Path:
    """Makes it if need be."""
    folder = Path(os.path.realpath(files.cache_folder())) / name
    with files.writing(folder):
        folder.parent.mkdir(0o700, parents=True, exist_ok=True)
        folder.mkdir(0o700, exist_ok=True)
    return folder


def _is_own(path: Path) -> bool:
    if path.parent.name == "pictures" and path.is_file():
        with path.open("rb") as file:
            return PICTURE_MARK.encode() in file.read(256)
    return bool(re.fullmatch(PARTS[path.parent.name], path.name)) and not path.is_symlink()


def entries_of(name: str) -> list[Path]:
    """Those that look like clperf's."""
    return sorted(filter(_is_own, (files.cache_folder() / name).glob("*")))


def _close(path: Path) -> None:
    path.chmod(stat.S_IMODE(path.stat().st_mode) & ~0o077)


def make_private() -> None:
    """Earlier versions left it open. What belongs to another user is theirs to close."""
    home = files.cache_folder()
    with contextlib.suppress(OSError):
        if home.name == "clperf" and {*os.listdir(home)} <= {*PARTS, *_HARMLESS}:
            _close(home)
    for name in PARTS:
        with contextlib.suppress(OSError):
            if (home / name).stat().st_mode & 0o077 and (own := entries_of(name)):
                is_shared = len(own) < len(os.listdir(home / name))
                for path in own if is_shared else [home / name]:
                    _close(path)


@functools.cache
def _lock(_home: Path) -> int:
    """filelock has no shared locks."""
    return os.open(part("owners") / ".lock", os.O_RDWR | os.O_CREAT, 0o600)


def _hold(how: int, waiting_for: str) -> None:
    home = files.cache_folder()
    with files.writing(home):
        try:
            fcntl.flock(_lock(home), how | fcntl.LOCK_NB)
        except BlockingIOError:
            tell(f"waiting for {waiting_for}")
            fcntl.flock(_lock(home), how)


def hold_against_pruning() -> None:
    """Until this process ends. What it keeps is named by no baseline until then."""
    _hold(fcntl.LOCK_SH, "`cache prune`")


def hold_alone() -> None:
    _hold(fcntl.LOCK_EX, "other clperf runs that use the cache")
