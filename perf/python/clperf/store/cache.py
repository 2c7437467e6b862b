"""What the cache holds, and which of it a baseline still names.

Baselines lie in projects all over the machine, so each file of them that is written gets a note in
`owners/`: its path, the inode of its folder, and every reference and output that it has ever named.
"""

import hashlib
import os
import re
import shutil
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from clperf.store import kept_files, own_files, references
from clperf.store.baselines import Store
from clperf.system import cache_parts, files, process

OWNED = ("references", "outputs")
_INODE = "inode "


class Need(StrEnum):
    NAMED = "named by a baseline"
    UNNAMED = "no longer named"
    UNKNOWN = "of unknown baselines"


def _names_in(text: str) -> set[str]:
    names = re.findall(r'"([0-9a-f]{24}|[0-9a-f]{64})"', text)
    return {f"{'references' if len(name) == 24 else 'outputs'}/{name}" for name in names}


def _named_in(baseline: Path) -> set[str]:
    """By its text, so that both sides of a merge conflict count."""
    return _names_in(files.read_text(baseline, errors="replace") if baseline.exists() else "")


def _named_on_branches(folder: Path) -> set[str]:
    """By the baselines that the branches and the stash of its repository have in this folder."""
    git = ["git", "-C", str(folder)]
    if not (folder.is_dir() and shutil.which("git")):
        return set()
    tips = process.run([*git, "rev-parse", "--branches", "--glob=refs/stas[h]"]).stdout.split()
    pattern = '"[0-9a-f]{24,64}"'
    return _names_in(process.run([*git, "grep", "-hoE", pattern, *tips, "--", "."]).stdout)


def note_owner(store: Store, workload: str) -> None:
    baseline = store.path(workload).resolve()
    if not baseline.exists():
        return
    head = [os.fsencode(baseline), f"{_INODE}{baseline.parent.stat().st_ino}".encode()]
    note = cache_parts.part("owners") / hashlib.sha256(b"\0".join(head)).hexdigest()[:24]
    earlier = note.read_bytes().split(b"\0")[2:] if note.exists() else []
    names = {*earlier, *map(str.encode, _named_in(baseline))}
    files.write_atomically(note, b"\0".join([*head, *sorted(names)]))


def _is_in_place(baseline: Path, names: list[str]) -> bool:
    """If not, the project has moved, or is on a disk that is away, and may name anything."""
    inodes = [int(name.removeprefix(_INODE)) for name in names if name.startswith(_INODE)]
    return baseline.parent.is_dir() and inodes in ([], [baseline.parent.stat().st_ino])


def _is_made_by_us(path: Path) -> bool:
    if path.parent.name == "outputs":
        return path.is_file() and kept_files.digest_of(path) == path.name
    marks = (references.INDEX, f"{references.MIRROR}*", "failed", "perf_*")
    return any(any(path.glob(mark)) for mark in marks)


def survey(baselines: Path) -> dict[Path, Need]:
    """Each reference and output. Besides the baselines that have notes, those in `baselines` and
    below the current folder count."""
    owners = {*baselines.glob("*/*.json"), *own_files.baselines_below(Path.cwd())}
    dropped, out_of_sight = set[str](), set[str]()
    for note in cache_parts.entries_of("owners"):
        first, *names = map(os.fsdecode, note.read_bytes().split(b"\0"))
        if first:
            owners.add(Path(first))
            (dropped if _is_in_place(Path(first), names) else out_of_sight).update(names)
    named, dropped = {name for owner in owners for name in _named_in(owner)}, dropped - out_of_sight
    named |= {name for f in {o.parent for o in owners} for name in _named_on_branches(f)}
    held = {f"{kind}/{path.name}": path for kind in OWNED for path in cache_parts.entries_of(kind)}
    return {
        path: Need.NAMED if name in named else Need.UNNAMED if name in dropped else Need.UNKNOWN
        for name, path in held.items()
        if name in named or name in dropped or _is_made_by_us(path)
    }


def _files_in(path: Path) -> Iterator[tuple[str, os.stat_result]]:
    yield str(path), path.lstat()
    for folder, _, names in os.walk(path):
        yield from ((f"{folder}/{name}", os.lstat(f"{folder}/{name}")) for name in names)


def bytes_of(paths: Iterable[Path]) -> int:
    """What several of them share counts once."""
    found = {each.st_ino: each for path in paths for _, each in _files_in(path)}
    return sum(each.st_blocks * 512 for each in found.values())


def whole_size() -> int:
    return bytes_of(path for name in cache_parts.PARTS for path in cache_parts.entries_of(name))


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
    for name in ("worktrees", "fetched", "drivers", "pictures"):
        groups[name] = cache_parts.entries_of(name)
    return [Part(name, len(paths), bytes_of(paths)) for name, paths in groups.items() if paths]


def largest_kept(needs: dict[Path, Need], least_bytes: int) -> list[Part]:
    """The user's files that take the most room in references, by folder or Python package."""
    sizes, counts, counted = Counter[str](), Counter[str](), set()
    for mirror in filter(Path.is_dir, (path / references.MIRROR for path in needs)):
        for path, found in _files_in(mirror):
            if found.st_blocks and found.st_ino not in counted:
                counted.add(found.st_ino)
                original = path.removeprefix(str(mirror))
                package = re.match(r".*/(site|dist)-packages/[^/]+", original)
                group = package[0] if package else os.path.dirname(original)
                sizes[group] += found.st_blocks * 512
                counts[group] += 1
    return [Part(n, counts[n], size) for n, size in sizes.most_common(5) if size >= least_bytes]


def prune(unwanted: list[Path]) -> None:
    """Also removes pictures, compiled kernels, and contents that no reference holds any more. The
    caller holds the cache alone."""
    held = {found.st_ino for path in unwanted for _, found in _files_in(path)}
    kernels = filter(Path.is_dir, cache_parts.entries_of("drivers"))
    for path in [*unwanted, *cache_parts.entries_of("pictures"), *kernels]:
        with files.writing(path):
            files.remove_tree(path)
    # Earlier versions kept contents in `objects`, where a name alone proves nothing.
    earlier = [path for path in cache_parts.entries_of("objects") if path.stat().st_ino in held]
    for path in [*earlier, *cache_parts.entries_of(cache_parts.CONTENTS)]:
        if path.stat().st_nlink == 1:
            path.unlink()
