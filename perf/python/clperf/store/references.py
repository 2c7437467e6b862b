"""The code that baselines were recorded with, in the cache and outside git.

A reference is a folder. It holds the program's snapshot; `root/`, a mirror of the other files of
the user's that the program read; and `files.json`, which lists those.
"""

import functools
import hashlib
import os
import urllib.parse
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from clperf.manifests import SNAPSHOT_SUFFIX
from clperf.model.file_use import FileUse, Redirect, Redirection, Tracing
from clperf.model.job import Job
from clperf.programs import driver_files
from clperf.programs.kinds import program_at
from clperf.store import kept_files
from clperf.system import cache_parts, documents, files

INDEX, MIRROR = "files.json", "root"


@dataclass(frozen=True)
class Index:
    """Paths are percent-encoded, since they need not be text."""

    program: str = ""
    """Where the program was, if it is to run from its place in the mirror."""
    folder: str = ""
    """The current folder of the recording; empty if its files were not followed."""
    kept: list[str] = field(default_factory=list)
    absent: list[str] = field(default_factory=list)
    overlays: dict[str, str] = field(default_factory=dict)
    """For one that was built from a commit: the checkout and build that stand for the user's."""


def _encoded(path: str | Path) -> str:
    return urllib.parse.quote(os.fsencode(path))


def _decoded(text: str) -> str:
    return os.fsdecode(urllib.parse.unquote_to_bytes(text))


@dataclass(frozen=True)
class Reference:
    snapshot: Path
    index: Index = field(default_factory=Index)
    """Empty for one that was kept without a look at its files."""

    @property
    def _mirror(self) -> Path:
        return self.snapshot.with_name(MIRROR)

    def _executable(self) -> Path:
        """Beside its files, it finds those that it names from its own place."""
        program = _decoded(self.index.program)
        placed = (
            Path(program) if self.index.overlays else kept_files.place_in(self._mirror, program)
        )
        return placed if placed.is_file() else self.snapshot

    def _redirects(self) -> Iterator[Redirect]:
        index = self.index
        for original, copy in index.overlays.items():
            yield Redirect(Redirection.OVERLAY, _decoded(original), _decoded(copy))
        if index.kept:
            yield Redirect(Redirection.MIRROR, "", str(self._mirror))
            # The project may have moved, and relative paths with it.
            then = kept_files.place_in(self._mirror, _decoded(index.folder))
            yield Redirect(Redirection.OVERLAY, os.getcwd().rstrip("/"), str(then))
        for path in filter(os.path.isfile, map(_decoded, index.absent)):
            yield Redirect(Redirection.ABSENT, path)

    def standing_in_for(self, job: Job) -> Job:
        kernels = self.snapshot.with_name("kernels")
        rules, drivers = tuple(self._redirects()), frozenset[str]()
        if any(rule.kind is Redirection.ABSENT for rule in rules):
            drivers = driver_files.of_job(job)
        rules = tuple(rule for rule in rules if rule.path not in drivers)
        return replace(
            job,
            executable=self._executable(),
            kernel_dir=kernels if kernels.exists() else None,
            tracing=Tracing(rules) if rules else None,
        )

    def has_program_of(self, job: Job) -> bool:
        """The other files that the program reads may still differ."""
        contents = program_at(job.executable).snapshot(job.kernel_dir, f"perf_{job.case.workload}")
        copies = {self.snapshot.parent / path: data for path, data in contents.items()}
        return all(copy.is_file() and copy.read_bytes() == data for copy, data in copies.items())

    def strangers(self, used: FileUse, recorded: float) -> list[str]:
        """Those of the files that it has just used which may not be the ones of its day."""
        own = [str(self.snapshot.parent), *map(_decoded, self.index.overlays.values())]
        # One that was traced has all that it read, but for what could not be kept.
        was_traced = bool(self.index.folder)

        def is_old(path: str) -> bool:
            if any(Path(path).is_relative_to(folder) for folder in own):
                return True
            if (copy := kept_files.place_in(self._mirror, path)).is_file():
                return kept_files.fingerprint(str(copy)) == kept_files.fingerprint(path)
            missed = was_traced and kept_files.can_keep(path)
            return not missed and os.stat(path).st_ctime < recorded

        return [path for path in used.read if not is_old(path)]


def folder_of(name: str) -> Path:
    return Path(os.path.realpath(files.cache_folder())) / "references" / name


def find(name: str, workload: str) -> Reference | None:
    index = folder_of(name) / INDEX
    for suffix in ("", SNAPSHOT_SUFFIX):
        snapshot = folder_of(name) / f"perf_{workload}{suffix}"
        if name and snapshot.exists():
            return Reference(snapshot, documents.load(Index, index) if index.exists() else Index())
    return None


@dataclass(frozen=True)
class Code:
    """A program, with all the files of the user's that a run of it read."""

    workload: str
    program: Path
    kernel_dir: Path | None = None
    used: FileUse = field(default_factory=FileUse)

    @functools.cached_property
    def _snapshot(self) -> dict[str, bytes]:
        return program_at(self.program).snapshot(self.kernel_dir, f"perf_{self.workload}")

    @functools.cached_property
    def other_files(self) -> list[str]:
        """Those that its snapshot does not hold."""
        known = [self.program, *program_at(self.program).code_files(self.kernel_dir).values()]
        held = set(map(os.path.realpath, known))
        return [path for path in self.used.read if os.path.realpath(path) not in held]

    @functools.cached_property
    def name(self) -> str:
        """A hash of all that it consists of."""
        digest = hashlib.sha256()
        for path, data in self._snapshot.items():
            digest.update(os.fsencode(f"{path}\0{len(data)}\0") + data)
        for path in self.other_files:
            digest.update(os.fsencode(f"{path}\0{kept_files.fingerprint(path)}\0"))
        return digest.hexdigest()[:24]

    def _save(self, name: str, index: Index) -> None:
        """The program comes last, so a folder that has it is whole."""
        documents.save(index, folder_of(name) / INDEX)
        for path, data in self._snapshot.items():
            if path == f"perf_{self.workload}":
                files.write_atomically(folder_of(name) / path, data, 0o755)
            else:
                kept_files.keep_contents(data, folder_of(name) / path)

    def keep(self) -> str:
        """Returns the reference's name."""
        cache_parts.hold_against_pruning()
        (cache_parts.part("references") / self.name).mkdir(0o700, exist_ok=True)
        found = find(self.name, self.workload)
        if found and (found.index != Index() or not self.used.followed):
            return self.name
        kept, program = list(filter(kept_files.can_keep, self.other_files)), ""
        if kept and os.path.abspath(self.program) in self.used.read:
            kept.append(program := os.path.abspath(self.program))
        for path in kept:
            kept_files.keep(path, folder_of(self.name) / MIRROR)
        kept, absent = list(map(_encoded, kept)), list(map(_encoded, self.used.absent))
        folder = os.getcwd() if self.used.followed else ""
        self._save(self.name, Index(_encoded(program), _encoded(folder), kept, absent))
        return self.name

    def keep_in_place_of(self, name: str, overlays: Sequence[Redirect]) -> None:
        """For a revision, whose other files are in its checkout and its build."""
        folders = {_encoded(rule.path): _encoded(rule.copy) for rule in overlays}
        built = program_at(self.program).needs_build
        self._save(name, Index(_encoded(self.program) if built else "", overlays=folders))
