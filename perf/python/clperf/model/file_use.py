"""The files that a run uses, and the rules that give old code those of its own day."""

import os
import stat
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple


class Redirection(StrEnum):
    """perf/trace/rules.hpp says what each does."""

    OVERLAY = "overlay"
    MIRROR = "mirror"
    CLOSED = "closed"
    ABSENT = "absent"
    UNREAD = "unread"
    AS_KEPT = "as-kept"
    INCLUDE = "include"
    READ_ONLY = "read-only"
    LIVE = "live"
    PRIVATE = "private"
    SHARED = "shared"
    PIPE = "pipe"
    OUTPUT = "output"


@dataclass(frozen=True)
class Redirect:
    kind: Redirection
    path: str
    copy: str = ""


@dataclass(frozen=True)
class Tracing:
    """Asks for a run under clperf_trace."""

    redirects: tuple[Redirect, ...] = ()
    log: str = "/dev/null"


class Stamp(NamedTuple):
    """What a file, folder or link was like."""

    mode: int
    size: int
    modified_ns: int
    changed_ns: int

    @classmethod
    def of(cls, found: os.stat_result) -> "Stamp":
        return cls(found.st_mode, found.st_size, found.st_mtime_ns, found.st_ctime_ns)


@dataclass(frozen=True)
class FileUse:
    """What one run, with its children, was seen to use. Paths are absolute and sorted, and go
    through no link."""

    followed: bool = False
    """False where the system forbids tracing; nothing else is known then."""
    read: tuple[str, ...] = ()
    """The user's files whose contents it read and did not write: its code and data."""
    looked_at: tuple[str, ...] = ()
    """The user's files, folders and links of which it used only the name."""
    listed: tuple[str, ...] = ()
    """The user's folders that it listed."""
    stamps: Mapping[str, Stamp] = field(default_factory=dict, hash=False)
    """Of all those, and of what the listings held, as the run first met them."""
    absent: tuple[str, ...] = ()
    """Where it looked for something of the user's and found nothing."""
    outputs: tuple[str, ...] = ()
    """What it wrote, and the folders that lead there."""
    installed: tuple[str, ...] = ()
    """The system's libraries and kernels that it read."""
    gaps: tuple[str, ...] = ()
    """Why those are not all that its speed depends on."""
    kernel_objects: tuple[str, ...] = ()
    """The machine code that PoCL loaded, from its cache."""
    loaded_opencl: bool = False
    wrote: bool = False
    """Whether it really changed a file of the user's."""
    redirected: bool = False
    case: str = ""
    projects: tuple[str, ...] = ()
    """The folders that are the user's as a whole."""
    passed_through: tuple[str, ...] = ()
    """The folders that lead to clperf's and the driver's own files."""
    on_all_cores: "FileUse | None" = None
    """Only a recording finds out what a run uses when it is not pinned."""

    @property
    def libraries(self) -> tuple[str, ...]:
        """The user's own."""
        return tuple(path for path in self.read if ".so" in path.rpartition("/")[2])

    @property
    def sources(self) -> set[str]:
        """The files that it read or looked at, as Python does at a module that it has compiled."""
        looked_at = (path for path in self.looked_at if stat.S_ISREG(self.stamps[path].mode))
        return {*self.read, *looked_at, *(self.on_all_cores.sources if self.on_all_cores else ())}


def folders_above(path: str) -> list[str]:
    """Nearest first, and without the root."""
    folders = []
    while path := path.rpartition("/")[0]:
        folders.append(path)
    return folders
