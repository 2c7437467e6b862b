"""What the cache holds, and which of it a baseline still names.

Baselines lie in projects all over the machine, so each file of them that is written gets a note in
`owners/`: its path, and every reference and output that it has ever named.
"""

import hashlib
import os
import shutil
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from clperf.store.baselines import Store
from clperf.system import files

OWNED = ("references", "outputs")


class Need(StrEnum):
    NAMED = "named by a baseline"
    UNNAMED = "no longer named"
    UNKNOWN = "of unknown baselines"


def _named_in(store: Store, workload: str) -> set[str]:
    names = set()
    for baseline in store.load(workload).values():
        names.add(f"references/{baseline.recording.reference}")
        names |= {f"outputs/{each.digest}" for each in baseline.entry.outputs or []}
    return names


def note_owner(store: Store, workload: str) -> None:
    path = os.fsencode(store.path(workload).resolve())
    note = files.cache_folder() / "owners" / hashlib.sha256(path).hexdigest()[:24]
    earlier = note.read_bytes().split(b"\0")[1:] if note.exists() else []
    names = {*earlier, *map(str.encode, _named_in(store, workload))}
    files.write_atomically(note, b"\0".join([path, *sorted(names)]))


def survey(baselines: Path) -> dict[Path, Need]:
    """Each reference and output. `baselines` is a folder to look in besides those with notes."""
    home, ever = files.cache_folder(), set()
    owners = [(store, name) for store in Store.all_in(baselines) for name in store.workloads()]
    for note in home.glob("owners/[!.]*"):
        first, *names = map(os.fsdecode, note.read_bytes().split(b"\0"))
        path = Path(first)
        owners.append((Store(path.parent.parent, path.parent.name, ""), path.stem))
        ever.update(names)
    named = {name for owner in owners for name in _named_in(*owner)}
    held = {f"{kind}/{path.name}": path for kind in OWNED for path in (home / kind).glob("*")}
    return {
        path: Need.NAMED if name in named else Need.UNNAMED if name in ever else Need.UNKNOWN
        for name, path in sorted(held.items())
    }


def _files_in(path: Path) -> Iterator[os.stat_result]:
    yield path.lstat()
    for folder, _, names in os.walk(path):
        yield from (os.lstat(os.path.join(folder, name)) for name in names)


def bytes_of(paths: Iterable[Path]) -> int:
    """What several of them share counts once."""
    found = {each.st_ino: each for path in paths if path.exists() for each in _files_in(path)}
    return sum(each.st_blocks * 512 for each in found.values())


@dataclass(frozen=True)
class Part:
    name: str
    count: int
    bytes: int


def parts(needs: dict[Path, Need]) -> list[Part]:
    groups = {
        f"{kind}, {need}": [p for p in needs if p.parent.name == kind and needs[p] is need]
        for kind in OWNED
        for need in Need
    }
    for folder in sorted(files.cache_folder().glob("*/")):
        if folder.name not in (*OWNED, "objects", "owners"):
            groups[folder.name] = list(folder.iterdir())
    return [Part(name, len(paths), bytes_of(paths)) for name, paths in groups.items() if paths]


def prune(unwanted: list[Path]) -> None:
    """Also removes the pictures of differences, and contents that no reference holds any more."""
    home = files.cache_folder()
    for path in [*unwanted, *home.glob("pictures/*")]:
        with files.writing(path):
            shutil.rmtree(path) if path.is_dir() else path.unlink()
    for path in home.glob("objects/*"):
        if path.stat().st_nlink == 1:
            path.unlink()
