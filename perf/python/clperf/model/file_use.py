"""The files that a run uses, and the rules that give old code those of its own day."""

from dataclasses import dataclass
from enum import StrEnum


class Redirection(StrEnum):
    """perf/trace/redirects.hpp says what each does."""

    OVERLAY = "overlay"
    MIRROR = "mirror"
    ABSENT = "absent"
    ORIGIN = "origin"
    PRIVATE = "private"
    """This and the next are in perf/trace/private_files.hpp."""
    SHARED = "shared"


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


@dataclass(frozen=True)
class FileUse:
    """What one run, with its children, was seen to use. Paths are absolute and sorted."""

    followed: bool = False
    """False where the system forbids tracing; nothing else is known then."""
    read: tuple[str, ...] = ()
    """The user's files that it read and did not write: its code and data."""
    absent: tuple[str, ...] = ()
    """Where it looked for such a file and found none."""
    installed: tuple[str, ...] = ()
    """The system's libraries and kernels that it read."""
    gaps: tuple[str, ...] = ()
    """Why those are not all that its speed depends on."""
    kernel_objects: tuple[str, ...] = ()
    """The machine code that PoCL loaded, from its cache."""
    loaded_opencl: bool = False
    wrote: bool = False
    redirected: bool = False
