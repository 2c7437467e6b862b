"""Which files the system's package manager installed."""

import contextlib
import glob
import os
import shutil
from collections.abc import Collection

from clperf.system import process

_DPKG = "/var/lib/dpkg/info"
_RPM_BATCH = 500

_is_owned: dict[str, bool] = {}


def _by_dpkg(paths: list[str]) -> set[str]:
    """dpkg-query reads the same lists, but matches every path as a pattern."""
    # Packages list /lib where the loader says /usr/lib.
    names = {os.fsencode(n): path for path in paths for n in (path, path.removeprefix("/usr"))}
    owned = set()
    for listing in glob.glob(f"{_DPKG}/*.list"):
        with contextlib.suppress(FileNotFoundError), open(listing, "rb") as file:
            owned |= names.keys() & file.read().split(b"\n")
    return {names[name] for name in owned}


def _by_rpm(paths: list[str]) -> set[str]:
    said = ""
    for start in range(0, len(paths), _RPM_BATCH):
        question = ["rpm", "--query", "--file", *paths[start : start + _RPM_BATCH]]
        said += process.run(question, environment=["LC_ALL=C"], errors="surrogateescape").stdout
    lines = set(said.splitlines())
    return {path for path in paths if f"file {path} is not owned by any package" not in lines}


def owned(paths: Collection[str]) -> set[str]:
    """Those of these real paths that a package owns; all, if there is no manager to ask."""
    if new := [path for path in paths if path not in _is_owned]:
        ask = _by_dpkg if os.path.isdir(_DPKG) else _by_rpm if shutil.which("rpm") else set
        found = ask(new)
        _is_owned.update((path, path in found) for path in new)
    return {path for path in paths if _is_owned[path]}
