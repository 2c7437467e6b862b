"""Reading and writing files, so that a reader finds the old contents or the new, never a part."""

import codecs
import ctypes
import glob
import os
import re
import shutil
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from clperf.model.errors import UsageError

LARGEST_FILE = 256 << 20
# At the top of a checkout in the cache. It holds the path of the work tree that this stands for.
COPY_MARK = ".clperf-copy-of"


def cache_folder() -> Path:
    """Holds what can be made again: references, builds of revisions, bandwidth measurements."""
    if chosen := os.environ.get("CLPERF_CACHE_DIR"):
        return Path(chosen).absolute()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "clperf"


def slug(text: str) -> str:
    """Safe as a file's name."""
    return re.sub(r"[^a-z0-9]+", "-", text.lower())


def named_for(path: Path, name: str) -> Path:
    """One of several files that were asked for under one name."""
    name = re.sub(r"[^\w.-]", "_", name)
    return path if path.parent == Path("/dev") else path.with_stem(f"{path.stem}-{name}")


def refuse_conflict(text: str, source: object) -> None:
    if conflict := re.search(r"^<{7}", text, re.MULTILINE):
        line = text.count("\n", 0, conflict.start()) + 1
        raise UsageError(f"{source}: line {line}: unresolved merge conflict")


def read_text(path: Path, limit: int = LARGEST_FILE, errors: str = "strict") -> str:
    """UTF-8, or UTF-16 with a byte order mark, as PowerShell redirects to."""
    try:
        with path.open("rb") as file:
            too_large = os.fstat(file.fileno()).st_size > limit
            data = b"" if too_large else file.read(limit + 1)
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
    if too_large or len(data) > limit:
        raise UsageError(f"{path} is over the limit of {limit >> 20} MiB")
    wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        return data.decode("utf-16" if wide else "utf-8-sig", errors)
    except UnicodeDecodeError as error:
        raise UsageError(f"{path}: byte {error.start} is not UTF-8 text") from None


def legible(text: str) -> str:
    """A path need not be UTF-8. Such bytes become escapes, as in caf\\xe9."""
    return re.sub("[\udc80-\udcff]", lambda found: f"\\x{ord(found[0]) & 0xFF:02x}", text)


def xml_text(text: str) -> str:
    """XML has no way to hold these characters, which a build log's colours bring."""
    return re.sub("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]", "\ufffd", legible(text))


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turns a failure to write into an error that names `path`."""
    try:
        yield
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror}") from None


def require_writable(path: Path) -> None:
    """Refuses an output before the measuring that it would hold."""
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if path.is_dir():
        raise UsageError(f"cannot write {path}: it is a folder")
    if not folder.is_dir() or not os.access(path if is_stream(path) else folder, os.W_OK):
        raise UsageError(f"cannot write {path}: {folder} is not a writable folder")


def require_cache() -> None:
    """Refuses a cache before the measuring or building whose outcome it would hold."""
    try:
        require_writable(cache_folder() / "references" / "new")
    except UsageError:
        raise UsageError(
            f"cannot write the cache: {cache_folder()} is not a writable folder; name another in "
            "CLPERF_CACHE_DIR"
        ) from None


def is_stream(path: Path) -> bool:
    return (path.exists() and not path.is_file()) or path.parent in (Path("/dev"), Path("/dev/fd"))


def remove_drafts(path: Path) -> None:
    """Of writers that were killed. The caller holds the lock that all writers of `path` take."""
    for draft in path.resolve().parent.glob(f".{glob.escape(path.name)}.*.tmp"):
        draft.unlink(missing_ok=True)


def remove_tree(path: Path) -> None:
    """A file or a folder, if it is there, whatever the modes in it. It follows no link."""
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    path.chmod(0o700)
    for folder, folders, _ in os.walk(path):
        for inner in (os.path.join(folder, name) for name in folders):
            if not os.path.islink(inner):
                os.chmod(inner, 0o700)
    shutil.rmtree(path)


def write_atomically(path: Path, contents: str | bytes, mode: int | None = None) -> None:
    data = contents.encode(errors="surrogateescape") if isinstance(contents, str) else contents
    with writing(path):
        if is_stream(path):
            with path.open("ab") as stream:
                stream.write(data)
            return
        target = path.resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
        draft = target.with_name(f".{target.name}.{os.getpid()}.tmp")
        try:
            with draft.open("wb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            if mode is not None:
                draft.chmod(mode)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)


def open_in_memory() -> int:
    """A new file's descriptor. conda-forge builds Python without os.memfd_create."""
    close_on_exec = 1
    descriptor: int = ctypes.CDLL(None, use_errno=True).memfd_create(b"clperf", close_on_exec)
    if descriptor < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return descriptor


class MemoryFile:
    """A file that children can open, and that leaves nothing behind however we end."""

    def __init__(self, contents: bytes | memoryview = b"") -> None:
        descriptor = open_in_memory()
        weakref.finalize(self, os.close, descriptor)
        with open(descriptor, "wb", closefd=False) as file:
            file.write(contents)
        self.path = f"/proc/{os.getpid()}/fd/{descriptor}"


def checkout_of(place: Path) -> Path | None:
    """The top of the checkout of a revision that holds it, if any does."""
    return next((f for f in [place, *place.parents] if (f / COPY_MARK).is_file()), None)


def original_of(checkout: Path) -> Path:
    """The top of the user's work tree."""
    return Path(os.fsdecode((checkout / COPY_MARK).read_bytes()))


def as_seen_from(place: Path, path: Path) -> Path:
    """If `place` is in a checkout of a revision, a path into the user's work tree means the
    checkout's file, and one that leads out of the checkout means the work tree's neighbour."""
    if (checkout := checkout_of(place)) is None:
        return path
    original, meant = original_of(checkout), Path(os.path.realpath(path))
    if not (meant.exists() or meant.is_relative_to(checkout)):
        meant = (original / os.path.relpath(meant, checkout)).resolve()
    if meant.is_relative_to(original):
        meant = checkout / meant.relative_to(original)
    return meant if meant.exists() else path
