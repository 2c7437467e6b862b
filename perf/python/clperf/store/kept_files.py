"""What references and baselines need of files, kept in the cache once for each content."""

import fcntl
import functools
import hashlib
import os
import shutil
import stat
from pathlib import Path

from clperf.model.file_use import Stamp
from clperf.system import cache_parts, files

# A larger file is left where it is, and trusted as long as nothing has touched it.
LARGEST = 1 << 30
_FICLONE = 0x40049409


@functools.cache
def _digest(path: str, _version: tuple[int, int, int]) -> str:
    digest = hashlib.sha256()
    with open(path, "rb", buffering=0) as file:
        while data := file.read(1 << 16):
            digest.update(data)
    return digest.hexdigest()


def fingerprint(path: str) -> str:
    """Changes when the file does."""
    try:
        found = os.stat(path)
        if found.st_size > LARGEST:
            return f"{found.st_size} bytes at {found.st_mtime_ns}"
        return _digest(path, (found.st_ino, found.st_size, found.st_ctime_ns))
    except OSError as error:
        return f"unreadable: {error.strerror}"


def digest_of(path: Path) -> str:
    found = path.stat()
    return _digest(str(path), (found.st_ino, found.st_size, found.st_ctime_ns))


def can_keep(path: str) -> bool:
    return os.access(path, os.R_OK) and os.path.getsize(path) <= LARGEST


def _clone(path: str | Path, place: str | Path) -> None:
    """On Btrfs, XFS and the like, the copy takes no room until the original changes. A hard link
    would not do: an edit in place would change the old code too."""
    with open(path, "rb", buffering=0) as source, open(place, "wb") as copy:
        try:
            fcntl.ioctl(copy, _FICLONE, source.fileno())
        except OSError:
            shutil.copyfileobj(source, copy)


def give_mode_and_time(place: str, stamp: Stamp) -> None:
    # Programs compare times of modification, as Python does for its compiled modules.
    os.utime(place, ns=(stamp.modified_ns, stamp.modified_ns))
    os.chmod(place, stat.S_IMODE(stamp.mode) & ~(stat.S_ISUID | stat.S_ISGID))


def keep(path: str, stamp: Stamp, place: str, contents: str) -> bool:
    """References share one copy of each file, in the folder `contents`. False if the file is no
    longer as its stamp says."""
    stored = f"{contents}/{fingerprint(path)}-{stamp.mode:o}-{stamp.modified_ns}"
    if is_new := not os.path.exists(stored):
        _clone(path, place)
        give_mode_and_time(place, stamp._replace(mode=stamp.mode | stat.S_IRUSR))
    if Stamp.of(os.stat(path)) != stamp:
        return False
    try:
        os.link(place, stored) if is_new else os.link(stored, place)
    except OSError:
        # Another recording was quicker, or the copy has as many links as a file can have.
        if not is_new:
            shutil.copy2(stored, place)
    return True


def keep_contents(data: bytes, place: Path) -> None:
    stored = cache_parts.part(cache_parts.CONTENTS) / hashlib.sha256(data).hexdigest()
    if not stored.exists():
        files.write_atomically(stored, data, 0o444)
    with files.writing(place):
        place.parent.mkdir(parents=True, exist_ok=True)
        draft = place.with_name(f".{place.name}.{os.getpid()}.tmp")
        draft.hardlink_to(stored)
        draft.replace(place)
        # Renaming one link over another to the same file leaves both.
        draft.unlink(missing_ok=True)


def find_output(digest: str) -> Path | None:
    stored = files.cache_folder() / "outputs" / digest
    return stored if stored.is_file() else None


def keep_output(path: Path) -> None:
    cache_parts.hold_against_pruning()
    stored = cache_parts.part("outputs") / digest_of(path)
    with files.writing(stored):
        if not stored.exists():
            _clone(path, draft := stored.with_suffix(f".{os.getpid()}"))
            draft.replace(stored)
