"""Recognises the programs that were stored as references before the harness had its mark."""

import mmap
import re
from pathlib import Path

from clperf.system import files

_HELP_TEXT = b"Stay alive and run one trial per request on stdin"
_WRAPPERS_FLAG = b"--list-devices"


def is_on_harness(path: Path, contents: mmap.mmap) -> bool:
    """A reference that has a note of its environment is newer than that."""
    cache = files.cache_folder().resolve()
    if not path.is_relative_to(cache):
        return False
    if contents[:2] != b"#!":
        return contents.find(_HELP_TEXT) >= 0
    folder = re.match(r"references/\w+", str(path.relative_to(cache)))
    is_earlier = folder is not None and not any((cache / folder[0]).glob("environment-*"))
    return is_earlier and contents.find(_WRAPPERS_FLAG) >= 0
