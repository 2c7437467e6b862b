"""Exit codes, and the failures that end a command with a message in place of a traceback."""

from collections.abc import Iterable
from enum import IntEnum


class Exit(IntEnum):
    FINE = 0
    SLOWER = 1
    USAGE = 2
    WRONG = 3
    BROKEN = 4
    SKIPPED = 77

    @classmethod
    def worst(cls, codes: Iterable["Exit"]) -> "Exit":
        """SKIPPED only if all are; BROKEN if there are none, since nothing was shown to be fine."""
        present = set(codes)
        order = (cls.WRONG, cls.BROKEN, cls.USAGE, cls.SLOWER, cls.FINE, cls.SKIPPED)
        return next((code for code in order if code in present), cls.BROKEN)


class ClperfError(Exception):
    exit_code = Exit.BROKEN


class UsageError(ClperfError):
    """The command line or an input file is at fault."""

    exit_code = Exit.USAGE


class UnfitError(ClperfError):
    """The case is too large for the device or the host."""


class NothingComparedError(ClperfError):
    """A gate that compared nothing has shown nothing, and must not pass."""


class NoDeviceError(ClperfError):
    exit_code = Exit.SKIPPED
