"""The code that baselines were recorded with, in the cache and outside git.

A reference is a folder. It holds the program's snapshot; `root/`, a mirror of the other files of
the user's that the program used; and `files.json`, which says what is what in there.
"""

import contextlib
import functools
import os
import re
import stat
import urllib.parse
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

from clperf.manifests import SNAPSHOT_SUFFIX
from clperf.model.errors import UsageError
from clperf.model.file_use import FileUse, Redirect, Redirection, Stamp, Tracing, folders_above
from clperf.model.job import Job
from clperf.programs import driver_files, working_places
from clperf.programs.kinds import program_at
from clperf.store import code_names, kept_files, mirrors, own_files
from clperf.system import cache_parts, documents, files

INDEX, MIRROR = "files.json", "root"
_PLAIN = re.compile(r"[\w/.-]*", re.ASCII)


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
    """For one that an earlier version built from a commit: its checkout and build."""
    source: str = ""
    """Where the program or manifest was. Without it the mirror has neither modes nor listings."""
    unread: list[str] = field(default_factory=list)
    closed: list[str] = field(default_factory=list)
    live: list[str] = field(default_factory=list)
    loads_opencl: bool = True


def _encoded(path: str | Path) -> str:
    text = os.fspath(path)
    return text if _PLAIN.fullmatch(text) else urllib.parse.quote(os.fsencode(text))


def _decoded(text: str) -> str:
    return os.fsdecode(urllib.parse.unquote_to_bytes(text)) if "%" in text else text


def _in_real_folder(path: str | Path) -> str:
    folder, name = os.path.split(os.path.abspath(path))
    return os.path.join(os.path.realpath(folder), name)


@functools.lru_cache(maxsize=1)
def _has_edited_file(mirror: str, kept: tuple[str, ...]) -> bool:
    """Every part of an application asks."""
    as_kept = mirrors.times_beside(Path(mirror))
    return any(
        as_kept.get(path) != str(stamp.changed_ns)
        and kept_files.fingerprint(path) != kept_files.fingerprint(mirror + path)
        and not own_files.is_own(path, is_folder=False)
        for path, stamp in mirrors.stamps_now(map(_decoded, kept)).items()
    )


@dataclass(frozen=True)
class Reference:
    snapshot: Path
    index: Index = field(default_factory=Index)
    """Empty for one that was kept without a look at its files."""

    @functools.cached_property
    def _mirror(self) -> str:
        return str(self.snapshot.with_name(MIRROR))

    def _executable(self) -> Path:
        """Beside its files, it finds those that it names from its own place."""
        program = _decoded(self.index.program)
        placed = Path(program if self.index.overlays else self._mirror + program)
        return placed if placed.is_file() else self.snapshot

    def _former_folder(self, job: Job) -> str | None:
        """If the project has moved, and relative paths with it: where the current folder was."""
        then, now, source = _decoded(self.index.folder), os.getcwd(), _decoded(self.index.source)
        if not then or then == now or "/" in (then, now):
            return None
        way = os.path.relpath(_in_real_folder(job.executable), now)
        return then if not source or way == os.path.relpath(source, then) else None

    def _redirects(self, job: Job) -> list[Redirect]:
        index, mirror, then = self.index, self._mirror, self._former_folder(job)
        rules = [Redirect(Redirection.OVERLAY, *map(_decoded, o)) for o in index.overlays.items()]
        if index.kept or index.closed or index.unread:
            rules.append(Redirect(Redirection.MIRROR, "", mirror))
            if then:
                rules.append(Redirect(Redirection.OVERLAY, os.getcwd(), mirror + then))
            if index.source:
                times = self.snapshot.with_name(mirrors.TIMES)
                rules.append(Redirect(Redirection.INCLUDE, str(times)))
            else:
                rules.append(Redirect(Redirection.READ_ONLY, mirror))
            rules += [Redirect(Redirection.CLOSED, mirror + _decoded(p)) for p in index.closed]
            rules += [Redirect(Redirection.UNREAD, mirror + _decoded(p)) for p in index.unread]
        absent = list(map(_decoded, index.absent))
        if then:
            absent += [os.getcwd() + p[len(then) :] for p in absent if p.startswith(f"{then}/")]
        absent = [_in_real_folder(path) for path in absent if os.path.lexists(path)]
        if not (absent or index.closed):
            return rules
        live = self._live(job, has_moved=bool(then))
        needed = live.union(*map(folders_above, live))
        rules += [Redirect(Redirection.ABSENT, path) for path in absent if path not in needed]
        return rules + [Redirect(Redirection.LIVE, path) for path in sorted(live)] if rules else []

    def _live(self, job: Job, *, has_moved: bool) -> set[str]:
        """The driver and clperf may have files in the project, and those are of today."""
        index = self.index
        places = {*working_places.places(job), os.getcwd(), *map(_decoded, index.live)}
        if index.loads_opencl:
            places |= set(filter(os.path.lexists, driver_files.of_job(job)))
        held = {*map(_decoded, index.kept), *map(_decoded, index.closed)}
        if has_moved:
            held.add(os.getcwd())
        inner = [*held, *map(_decoded, index.absent + index.unread)]
        parents = {path.rpartition("/")[0] for path in inner}
        return places - held.union(parents, *map(folders_above, parents))

    def standing_in_for(self, job: Job) -> Job:
        with contextlib.suppress(UsageError):
            cache_parts.hold_against_pruning()
        kernels, rules = self.snapshot.with_name("kernels"), tuple(self._redirects(job))
        return replace(
            job,
            executable=self._executable(),
            kernel_dir=kernels if kernels.exists() else None,
            tracing=Tracing(rules) if rules else None,
        )

    def differs_from(self, job: Job) -> bool:
        """Whether its program, or a file that it read, is another now. If not, only a run can show
        that the code is the same."""
        contents = program_at(job.executable).snapshot(job.kernel_dir, f"perf_{job.case.workload}")
        copies = {self.snapshot.parent / path: data for path, data in contents.items()}
        if not all(copy.is_file() and copy.read_bytes() == data for copy, data in copies.items()):
            return True
        return _has_edited_file(self._mirror, tuple(self.index.kept))

    def files_not_kept(self, used: FileUse, recorded: float) -> list[str]:
        """Those of the files that it has just used which may not be the ones of its day."""
        index = self.index
        own = tuple(
            f"{f}/" for f in [self.snapshot.parent, *map(_decoded, index.overlays.values())]
        )
        read, as_kept = set(used.read), mirrors.times_beside(Path(self._mirror))

        def is_old(path: str) -> bool:
            stamp = used.stamps[path]
            if path in as_kept:
                return as_kept[path] == str(stamp.changed_ns)
            is_untouched, copy = stamp.changed_ns < recorded * 1e9, self._mirror + path
            if os.path.isfile(copy):
                return kept_files.fingerprint(copy) == kept_files.fingerprint(path)
            # One that was traced has all that it read, but for what could not be kept.
            return is_untouched and not (
                index.folder and path in read and kept_files.can_keep(path)
            )

        # Only a mirror with listings promises the names in a folder.
        named = read | {*(used.stamps if index.source else used.looked_at)} - {*used.outputs}
        live = (p for p in named if not p.startswith(own) and stat.S_ISREG(used.stamps[p].mode))
        return sorted(p for p in live if not (is_old(p) or own_files.is_own(p, is_folder=False)))


def folder_of(name: str) -> Path:
    return Path(os.path.realpath(files.cache_folder() / "references")) / name


@functools.lru_cache(maxsize=8)
def _index_in(file: Path, _version: tuple[int, Stamp]) -> Index:
    return documents.load(Index, file)


def _index_of(name: str) -> Index:
    """It can list tens of thousands of files, and every part of an application asks for it."""
    if not (file := folder_of(name) / INDEX).exists():
        return Index()
    return _index_in(file, ((found := file.stat()).st_ino, Stamp.of(found)))


def find(name: str, workload: str) -> Reference | None:
    for suffix in ("", SNAPSHOT_SUFFIX):
        snapshot = folder_of(name) / f"perf_{workload}{suffix}"
        if name and snapshot.exists():
            return Reference(snapshot, _index_of(name))
    return None


def _all_encoded(paths: Iterable[str]) -> list[str]:
    return list(map(_encoded, paths))


def _make_folder(name: str) -> None:
    cache_parts.hold_against_pruning()
    with files.writing(folder_of(name)):
        (cache_parts.part("references") / name).mkdir(0o700, exist_ok=True)


@dataclass(frozen=True)
class Code:
    """A program, with all the files of the user's that a run of it used."""

    workload: str
    program: Path
    kernel_dir: Path | None = None
    used: FileUse = field(default_factory=FileUse)

    @functools.cached_property
    def _snapshot(self) -> dict[str, bytes]:
        return program_at(self.program).snapshot(self.kernel_dir, f"perf_{self.workload}")

    @functools.cached_property
    def _held(self) -> set[str]:
        known = [self.program, *program_at(self.program).code_files(self.kernel_dir).values()]
        return set(map(os.path.realpath, known))

    @functools.cached_property
    def other_files(self) -> list[str]:
        """Those that it read, and that its snapshot does not hold."""
        return [path for path in self.used.read if path not in self._held]

    @functools.cached_property
    def _named(self) -> code_names.Named:
        return code_names.name(self._snapshot, self._held, self.used)

    @property
    def name(self) -> str:
        """A hash of all that it consists of."""
        return self._named.name

    def _save(self, name: str, index: Index) -> None:
        """The program comes last, so a folder that has it is whole."""
        documents.save(index, folder_of(name) / INDEX)
        for path, data in self._snapshot.items():
            if path == f"perf_{self.workload}":
                files.write_atomically(folder_of(name) / path, data, 0o755)
            else:
                kept_files.keep_contents(data, folder_of(name) / path)

    def _mirrored(self, used: FileUse, name: str) -> Index:
        source, mirror = _in_real_folder(self.program), folder_of(name) / MIRROR
        index = Index(folder=_encoded(os.getcwd()), absent=_all_encoded(used.absent))
        index = replace(index, source=_encoded(source), loads_opencl=used.loaded_opencl)
        if not code_names.depends_on_more(used, self._held):
            return index
        made, program = mirrors.make(used, mirror), os.path.realpath(source)
        is_run = program in made.kept and f"perf_{self.workload}" in self._snapshot
        # A link with an absolute path would lead us out of the mirror.
        stays_inside = os.path.realpath(f"{mirror}{source}") == f"{mirror}{program}"
        return replace(
            index,
            program=_encoded(source if stays_inside else program) if is_run else "",
            kept=_all_encoded(made.kept),
            unread=_all_encoded(made.unread),
            closed=_all_encoded(made.closed),
            live=_all_encoded(made.live),
        )

    def keep(self) -> str:
        """Returns the reference's name. Raises UsageError if the code is no longer what ran."""
        used, name = self._named.used, self.name
        for run in filter(None, [self.used, self.used.on_all_cores]):
            mirrors.require_unedited(run, {*run.read} | (self._held & run.stamps.keys()))
        _make_folder(name)
        self._named.leave_note()
        found, absent = find(name, self.workload), _all_encoded(used.absent)
        if not found or (found.index == Index() and used.followed):
            self._save(name, self._mirrored(used, name) if used.followed else Index())
        elif found.index.source and not {*absent} <= {*found.index.absent}:
            # Another case of the same code may look for other files.
            absent = sorted({*absent, *found.index.absent})
            documents.save(replace(found.index, absent=absent), folder_of(name) / INDEX)
        return name
