"""Makes the tree in which old code finds the user's files as they were, each under its whole path.

A file that was read has its contents. One that was only seen has its size, mode and time, and takes
no room. A folder that was listed, or that is in the project, is closed: it has all of its entries.
"""

import contextlib
import os
import stat
import tempfile
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path

from clperf.model.errors import UsageError
from clperf.model.file_use import FileUse, Redirect, Redirection, Stamp, folders_above
from clperf.programs import tracing
from clperf.store import kept_files
from clperf.system import cache_parts, files
from clperf.system.console import tell

# Beside the mirror: when each real file was last changed, as rules for the tracer.
TIMES = "times"
NOTABLE_BYTES = 100 << 20


@dataclass(frozen=True)
class Mirror:
    kept: list[str]
    unread: list[str]
    closed: list[str]
    live: list[str]
    """Pipes, sockets and devices, which cannot be kept."""


def _edited(path: str) -> UsageError:
    return UsageError(
        f"{path} was changed during the recording, so nothing is stored; record again"
    )


def stamps_now(paths: Iterable[str]) -> dict[str, Stamp]:
    stamps = {}
    for path in paths:
        with contextlib.suppress(OSError):
            stamps[path] = Stamp.of(os.lstat(path))
    return stamps


def entries_now(folder: str) -> list[str]:
    return [f"{folder}/{name}" for name in os.listdir(folder)] if _can_list(folder) else []


def _can_list(folder: str) -> bool:
    return os.path.isdir(folder) and os.access(folder, os.R_OK | os.X_OK)


def require_unedited(used: FileUse, paths: Collection[str]) -> None:
    """What was measured could no longer be kept."""
    now = stamps_now(paths)
    for path in (path for path in paths if now.get(path) != used.stamps[path]):
        raise _edited(path)


def _whole(used: FileUse) -> tuple[dict[str, Stamp], set[str]]:
    """All that the mirror is to hold, and which folders are closed."""
    parents = {path.rpartition("/")[0] for path in [*used.stamps, *used.absent]}
    above = {folder for parent in parents for folder in folders_above(f"{parent}/")}
    inside = tuple(f"{project}/" for project in used.projects)
    closed = {f for f in above if f"{f}/".startswith(inside) and _can_list(f)}
    # Every run makes folders of its own there.
    temporary = {os.path.realpath(tempfile.gettempdir())}
    beside = {p for folder in closed - {*used.listed} - temporary for p in entries_now(folder)}
    stamps = stamps_now((above | beside) - {*used.absent} - used.stamps.keys()) | dict(used.stamps)
    return stamps, (closed | {*used.listed}) - temporary


def _make_stand_in(path: str, stamp: Stamp, place: str) -> None:
    if stat.S_ISLNK(stamp.mode):
        os.symlink(os.readlink(path), place)
        os.utime(place, ns=(stamp.modified_ns,) * 2, follow_symlinks=False)
        return
    with open(place, "wb", buffering=0) as file:
        file.truncate(stamp.size)
    kept_files.give_mode_and_time(place, stamp)


def make(used: FileUse, root: Path) -> Mirror:
    """It appears whole or not at all."""
    stamps, closed = _whole(used)
    kept = set(filter(kept_files.can_keep, used.read))
    if (size := sum(stamps[path].size for path in kept)) > NOTABLE_BYTES:
        tell(f"keeping the {size >> 20} MiB that it reads; `clperf cache` says what is large")
    draft, unread, live = f"{root}.{os.getpid()}", [], []
    contents = str(cache_parts.part(cache_parts.CONTENTS))
    folders = [path for path in sorted(stamps) if stat.S_ISDIR(stamps[path].mode)]
    try:
        with files.writing(root):
            for path in ["", *folders]:
                os.makedirs(draft + path, exist_ok=True)
            for path, stamp in stamps.items():
                if path in kept:
                    if not kept_files.keep(path, stamp, draft + path, contents):
                        raise _edited(path)
                elif stat.S_ISREG(stamp.mode):
                    _make_stand_in(path, stamp, draft + path)
                    unread.append(path)
                elif stat.S_ISLNK(stamp.mode) and os.path.islink(path):
                    _make_stand_in(path, stamp, draft + path)
                elif not stat.S_ISDIR(stamp.mode):
                    live.append(path)
            for path in reversed(folders):
                kept_files.give_mode_and_time(draft + path, stamps[path])
            times = ((p, str(stamps[p].changed_ns)) for p in [*kept, *unread, *closed])
            rules = tracing.encoded(Redirect(Redirection.AS_KEPT, *each) for each in times)
            files.write_atomically(root.with_name(TIMES), rules)
            # If it is there, another recording of the same code has made it.
            with contextlib.suppress(OSError):
                os.rename(draft, root)
    finally:
        files.remove_tree(Path(draft))
    return Mirror(sorted(kept), sorted(unread), sorted(closed), sorted(live))


def times_beside(root: Path) -> dict[str, str]:
    file = root.with_name(TIMES)
    fields = os.fsdecode(file.read_bytes()).split("\0") if file.exists() else []
    return dict(zip(fields[1::3], fields[2::3], strict=True))
