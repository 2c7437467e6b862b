"""Names the user's files that a run depends on, by a hash of all that it could learn of them.

Two things take more than one run to know: what the program uses only on all cores, and which files
are its own outputs. A recording leaves a note of those in the cache. Without the note, code that
has either gets another name, and so counts as changed.
"""

import functools
import hashlib
import os
import stat
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from clperf.model.file_use import FileUse, folders_above
from clperf.store import kept_files, mirrors, own_files
from clperf.system import cache_parts, documents, files


@dataclass(frozen=True)
class Note:
    outputs: list[str] = field(default_factory=list)
    rewritten: list[str] = field(default_factory=list)
    """The outputs that were there before the run."""
    read: list[str] = field(default_factory=list)
    """This and the rest are what only a run on all cores used."""
    listed: list[str] = field(default_factory=list)
    looked_for: list[str] = field(default_factory=list)


def _is_own(used: FileUse, path: str) -> bool:
    return own_files.is_own(path, is_folder=stat.S_ISDIR(used.stamps[path].mode))


def depends_on_more(used: FileUse, held: Collection[str]) -> bool:
    """Whether it used anything of the user's but the `held` files and the way to them."""
    way = {*held, *used.passed_through}.union(*map(folders_above, [*held, f"{os.getcwd()}/"]))
    named = [*used.read, *used.looked_at]
    return bool(used.listed) or any(p not in way and os.path.realpath(p) not in way for p in named)


def _facts(used: FileUse, ignored: Collection[str]) -> Iterator[str]:
    read, looked_at, listed = set(used.read), set(used.looked_at), set(used.listed)
    passed = set(used.passed_through)
    for path, stamp in sorted(used.stamps.items()):
        is_entry = path.rpartition("/")[0] in listed
        if path in ignored and path not in read:
            continue
        if path in read:
            fact = f"{stamp.mode:o} {kept_files.fingerprint(path)}"
        elif path in passed or not (path in looked_at or is_entry):
            continue
        elif path not in looked_at:
            fact = f"{stat.S_IFMT(stamp.mode):o}"
        elif os.path.islink(path):
            fact = os.readlink(path)
        else:
            fact = f"{stamp.mode:o} {stamp.size if stat.S_ISREG(stamp.mode) else ''}"
        if not _is_own(used, path):
            yield f"{path}\0{fact}\0"


def _rewritten(used: FileUse) -> set[str]:
    there = (used.stamps.keys() & used.outputs) - {*used.read, *used.passed_through}
    return {path for path in there if not _is_own(used, path)}


def _note_of(used: FileUse, wide: FileUse) -> Note:
    known = {*used.read, *used.looked_at, *used.absent, *wide.outputs, *wide.passed_through}
    return Note(
        list(used.outputs),
        sorted(_rewritten(used)),
        sorted({*wide.read} - {*used.read}),
        sorted({*wide.listed} - {*used.listed}),
        sorted({*wide.looked_at, *wide.absent} - known),
    )


def _as_it_is_now(used: FileUse, note: Note) -> FileUse:
    entries = [path for folder in note.listed for path in mirrors.entries_now(folder)]
    stamps = mirrors.stamps_now([*note.read, *note.listed, *note.looked_for, *entries])
    return replace(
        used,
        read=tuple(path for path in note.read if os.path.isfile(path)),
        looked_at=tuple(path for path in note.looked_for if path in stamps),
        listed=tuple(path for path in note.listed if path in stamps),
        absent=tuple(path for path in note.looked_for if path not in stamps),
        stamps=stamps,
    )


def _hashed(start: "hashlib._Hash", facts: Iterable[str]) -> str:
    whole = start.copy()
    whole.update(os.fsencode("".join(facts)))
    return whole.hexdigest()[:24]


@dataclass(frozen=True)
class Named:
    name: str
    used: FileUse
    """With what it uses only on all cores."""
    note: Note
    note_name: str

    def leave_note(self) -> None:
        if self.note != Note():
            documents.save(self.note, cache_parts.part("notes") / self.note_name)


@functools.lru_cache(maxsize=4)
def _facts_beyond(held: frozenset[str], used: FileUse) -> tuple[str, ...]:
    """Every part of an application asks for those of the same run."""
    others = replace(used, read=tuple(path for path in used.read if path not in held))
    return tuple(_facts(others, {*held, *used.outputs})) if depends_on_more(used, held) else ()


@functools.lru_cache(maxsize=2)
def _hash_of(contents: tuple[tuple[str, bytes], ...]) -> "hashlib._Hash":
    """The cases of a workload share it, so it may only be copied."""
    snapshot = hashlib.sha256()
    for path, data in contents:
        snapshot.update(os.fsencode(f"{path}\0{len(data)}\0"))
        snapshot.update(data)
    return snapshot


def name(contents: Mapping[str, bytes], held: Collection[str], used: FileUse) -> Named:
    """`contents` stand for those of the `held` files."""
    snapshot = _hash_of(tuple(contents.items()))
    facts = list(_facts_beyond(frozenset(held), used))
    note_name = _hashed(snapshot, [*facts, used.case])
    if used.on_all_cores:
        note = _note_of(used, used.on_all_cores)
    else:
        kept: Path = files.cache_folder() / "notes" / note_name
        note = documents.load(Note, kept) if kept.exists() else Note()
    wide = _as_it_is_now(used, note)
    facts += [*_facts(wide, {*held, *note.outputs}), *wide.absent]
    # A file may be what makes the program write it.
    facts += sorted(_rewritten(used) - {*note.outputs} | {*note.rewritten} - {*used.outputs})
    whole = replace(
        used,
        read=(*used.read, *wide.read),
        looked_at=(*used.looked_at, *wide.looked_at),
        listed=(*used.listed, *wide.listed),
        absent=(*used.absent, *wide.absent),
        stamps={**wide.stamps, **used.stamps},
    )
    return Named(_hashed(snapshot, facts), whole, note, note_name)
