"""Tells clperf's own files in a project from the user's. They are no part of anyone's code."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from clperf.system import files

_BASELINE = re.compile(rb'\{\s*"schema": \d+,\s*"device": "[^\n]*\s*"recordings"')
_RULES = ("thresholds.toml", "known-failures.toml", "trusted.toml", ".gitignore", ".lock")
_HISTORY = re.compile(r"history\.sqlite(-\w+)?")
DEEPEST = 6

_outputs: set[str] = set()


def note(output: Path) -> None:
    """One that this command is going to write."""
    _outputs.add(os.path.realpath(output))


def _is_baseline(path: str) -> bool:
    if not (path.endswith(".json") and os.path.isfile(path) and os.access(path, os.R_OK)):
        return False
    with open(path, "rb") as file:
        return bool(_BASELINE.match(file.read(1024)))


def _names_in(folder: str) -> list[str] | None:
    try:
        return os.listdir(folder)
    except OSError:
        return None


def _is_device_folder(path: str) -> bool:
    names = _names_in(path)
    return bool(names) and all(n == ".lock" or _is_baseline(f"{path}/{n}") for n in names or [])


def _is_baselines_folder(path: str) -> bool:
    """It holds nothing else. Before the first recording, only its name can tell."""
    if (names := _names_in(path)) is None:
        return False
    devices = [name for name in names if name not in _RULES]
    is_likely = bool(devices) or os.path.basename(path) == "baselines"
    return is_likely and all(_is_device_folder(f"{path}/{name}") for name in devices)


def is_own(path: str, *, is_folder: bool) -> bool:
    """`path` is real. It costs no system call for most files."""
    folder, _, name = path.rpartition("/")
    if is_folder:
        homes = files.cache_folder(), os.environ.get("CLPERF_LOCK_DIR")
        is_home = any(path == os.path.realpath(home) for home in homes if home)
        return is_home or _is_baselines_folder(path) or _is_device_folder(path)
    if name in _RULES:
        return _is_baselines_folder(folder) or _is_device_folder(folder)
    return path in _outputs or bool(_HISTORY.fullmatch(name)) or _is_baseline(path)


def baselines_below(top: Path) -> Iterator[Path]:
    for folder, folders, names in os.walk(top):
        is_deep = len(Path(folder).relative_to(top).parts) >= DEEPEST
        folders[:] = [] if is_deep else [name for name in folders if not name.startswith(".")]
        yield from (Path(folder, name) for name in names if _is_baseline(f"{folder}/{name}"))
