"""The run of CTest that has started this process, if one has."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

# With these, CTest leaves tests out, repeats them or shuffles them.
_NARROWING = ("-R", "-E", "-I", "--tests-", "--exclude-", "--re", "--schedule-", "--preset")


def _parent(file: str) -> bytes:
    return Path(f"/proc/{os.getppid()}/{file}").read_bytes()


def identity() -> str | None:
    """Of CTest's process, by its id and its start, and of the environment that it gave us."""
    with suppress(OSError):
        if _parent("comm") == b"ctest\n":
            started = _parent("stat").rpartition(b")")[2].split()[19]
            given = sorted(Path("/proc/self/environ").read_bytes().split(b"\0"))
            return hashlib.sha256(repr([os.getppid(), started, given]).encode()).hexdigest()
    return None


def has_all_tests() -> bool:
    """A guess from its command line, since a script can narrow it too."""
    words = os.fsdecode(_parent("cmdline")).split("\0") if identity() else None
    return words is not None and not any(word.startswith(_NARROWING) for word in words)
