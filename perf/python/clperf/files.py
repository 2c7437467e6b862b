"""Reading and writing files, so that a reader finds the old contents or the new, never a part."""

import codecs
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from clperf.errors import UsageError

LARGEST_FILE = 256 << 20


def cache_folder() -> Path:
    """Holds what can be made again: references, builds of revisions, bandwidth measurements."""
    if chosen := os.environ.get("CLPERF_CACHE_DIR"):
        return Path(chosen).absolute()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "clperf"


def read_text(path: Path) -> str:
    """UTF-8, or UTF-16 with a byte order mark, as PowerShell redirects to."""
    try:
        with path.open("rb") as file:
            data = file.read(LARGEST_FILE + 1)
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
    if len(data) > LARGEST_FILE:
        raise UsageError(f"{path} is over the limit of {LARGEST_FILE >> 20} MiB")
    wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        return data.decode("utf-16" if wide else "utf-8-sig")
    except UnicodeDecodeError as error:
        raise UsageError(f"{path}: byte {error.start} is not UTF-8 text") from None


def xml_text(text: str) -> str:
    """XML has no way to hold these characters, which a build log's colours bring."""
    return re.sub("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]", "\ufffd", text)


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
    if not folder.is_dir() or not os.access(path if _is_stream(path) else folder, os.W_OK):
        raise UsageError(f"cannot write {path}: {folder} is not a writable folder")


def _is_stream(path: Path) -> bool:
    return (path.exists() and not path.is_file()) or path.parent in (Path("/dev"), Path("/dev/fd"))


def write_atomically(path: Path, contents: str | bytes, mode: int | None = None) -> None:
    data = contents.encode() if isinstance(contents, str) else contents
    with writing(path):
        if _is_stream(path):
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
