"""What references and baselines need of files, kept in the cache once for each content."""

import contextlib
import functools
import hashlib
import os
import shutil
from pathlib import Path

from clperf.system import cache_parts, files

# A larger file is left where it is, and trusted as long as nothing has touched it.
LARGEST = 1 << 30


@functools.cache
def _digest(path: str, _version: tuple[int, int, int]) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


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


def _stored(path: str) -> Path:
    """References share one copy of each content."""
    executable = os.access(path, os.X_OK)
    stored = cache_parts.part(cache_parts.CONTENTS) / f"{fingerprint(path)}{'-1' * executable}"
    if not stored.exists():
        stored.parent.mkdir(parents=True, exist_ok=True)
        draft = stored.with_suffix(f".{os.getpid()}")
        # Programs compare times of modification, as Python does for its compiled modules.
        shutil.copy2(path, draft)
        draft.chmod(0o555 if executable else 0o444)
        draft.replace(stored)
    return stored


def place_in(mirror: Path, path: str) -> Path:
    return mirror / path.lstrip("/")


def keep(path: str, mirror: Path) -> None:
    """A link stays a link, since a program finds its libraries from where it really is."""
    real, named = place_in(mirror, os.path.realpath(path)), place_in(mirror, path)
    with files.writing(named):
        for place in (real, named):
            place.parent.mkdir(parents=True, exist_ok=True)
        with contextlib.suppress(FileExistsError):
            real.hardlink_to(_stored(path))
        with contextlib.suppress(FileExistsError):
            named.symlink_to(os.path.relpath(real, named.parent))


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


def _output(digest: str) -> Path:
    return files.cache_folder() / "outputs" / digest


def find_output(digest: str) -> Path | None:
    return _output(digest) if _output(digest).is_file() else None


def keep_output(path: Path) -> None:
    cache_parts.hold_against_pruning()
    stored = cache_parts.part("outputs") / digest_of(path)
    with files.writing(stored):
        if not stored.exists():
            shutil.copyfile(path, draft := stored.with_suffix(f".{os.getpid()}"))
            draft.replace(stored)
