"""Which build, project and files a command stands for."""

import contextlib
import os
import re
from collections.abc import Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from clperf.model.devices import Device, label_of
from clperf.model.errors import ClperfError, UsageError
from clperf.programs import kinds
from clperf.project import (
    cmake_cache,
    git,
    manifest_search,
    recorded_programs,
    revision_workloads,
    sources,
)
from clperf.project.build import LISTING_TIMEOUT, Build, name_of, names_file
from clperf.project.recorded_programs import Recorded
from clperf.store.baseline_folder import RULE_FILES
from clperf.store.history import History, opened
from clperf.system import files, locks
from clperf.system.home import HOME, OWN_BUILD

BUILT_IN = (
    "these are clperf's built-in workloads, since ./build has none; for your own, name a manifest "
    "or a program, or give --build-dir"
)
HISTORY = "history.sqlite"
IGNORED = """\
# A CPU's baselines hold on one machine only. Add a dedicated machine's with `git add -f`.
/cpu-*/
.lock
"""


def _project_around(folder: Path) -> Path:
    """The nearest CMake project in the same repository; else the folder itself."""
    for place in (folder, *folder.parents):
        lists = place / "CMakeLists.txt"
        if lists.is_file() and re.search(rb"(?im)^\s*project\s*\(", lists.read_bytes()):
            return place
        if (place / ".git").exists():
            break
    return folder


def _lists_workloads(project: Path) -> bool:
    return bool(sources.repository_of(project)) and revision_workloads.mentions(
        project, "clperf_add"
    )


def _folder_of_code(program: Path, own: Path) -> Path:
    """`own` is the folder of a manifest, which may lie outside the repository that it measures."""
    top, folders = sources.repository_of(own), []
    with contextlib.suppress(ClperfError, OSError):
        found = kinds.program_at(program)
        kernels = (path.resolve() for path in found.sources() if path.suffix == ".cl")
        folders = [path.parent for path in kernels] or [found.kernel_folder(own).resolve()]
    if top and any(folder.is_relative_to(top) for folder in folders):
        return own
    candidates = [*filter(Path.is_dir, folders), own, Path.cwd()]
    return next(filter(sources.repository_of, candidates), own)


def _baselines_in(home: Path) -> Path:
    return (home / "baselines").absolute()


def ignore_cpu_baselines(folder: Path) -> None:
    """Once only: whoever has some there already, or a rule of their own, has made their choice."""
    if (folder / ".gitignore").exists() or any(folder.glob("cpu-*/")):
        return
    if not (folder.is_dir() and git.ignores(folder / "cpu-any" / "any.json", folder)):
        files.write_atomically(folder / ".gitignore", IGNORED)


@dataclass(frozen=True)
class ProjectPaths:
    """What the user named. None stands for the default."""

    workloads: list[str] = field(default_factory=list)
    """Names, or paths of programs. None at all stands for every workload of the build."""
    build_dir: Path | None = None
    baselines: Path | None = None
    history: Path | None = None
    listing_timeout: float = LISTING_TIMEOUT
    source: Path | None = None
    """The project, once the sides of a comparison have shown it."""
    patches: list[Path] = field(default_factory=list)
    """For revisions that no longer build."""
    recorded: list[Recorded] = field(default_factory=list)
    """The programs that the baselines led to, if none was named."""
    gone: list[Recorded] = field(default_factory=list)
    """Those that they name, and that are not there any more."""

    def build_folder(self) -> Path:
        """./build if it has workloads, else clperf's own."""
        here = Path("build")
        if self.build_dir or not Build.executables_in(here):
            return self.build_dir or OWN_BUILD
        made = {name: Path(entry.value) for name, entry in cmake_cache.read(here).items()}
        places = {
            made.get("CMAKE_CACHEFILE_DIR", here): here,
            (source := made.get("CMAKE_HOME_DIRECTORY", Path())): Path(),
        }
        is_copy = all(then.exists() and not then.samefile(now) for then, now in places.items())
        if is_copy and Path("CMakeLists.txt").exists():
            raise UsageError(
                f"./build is a copy, and is built from the sources in {source}; remove it, and "
                "build this project"
            )
        return here

    def open_build(self) -> Build:
        locks.preload()
        given = {word: Path(word) for word in self.workloads if names_file(word)}
        if self.source and given:
            # Some may be in a revision alone.
            given = {word: path for word, path in given.items() if path.exists()}
            return Build(self.build_folder(), (), given, self.listing_timeout, may_be_empty=True)
        return Build(self.build_folder(), (), given, self.listing_timeout)

    def open_tools(self) -> Build:
        """For a command that needs devices and clperf's helpers, but no workload."""
        return Build(self.build_folder(), timeout=self.listing_timeout, may_be_empty=True)

    def _falls_back_on_built_ins(self) -> bool:
        by_default = self.build_dir is None and self.build_folder() == OWN_BUILD
        by_name = not self.workloads or not all(map(names_file, self.workloads))
        return by_default and by_name and not Path.cwd().is_relative_to(HOME)

    def notes(self) -> list[str]:
        """In someone else's project, clperf's own workloads must not pass for theirs."""
        if self._falls_back_on_built_ins():
            return [BUILT_IN]
        known = {each.program for each in self.recorded}
        found = manifest_search.find(Path.cwd(), [], []) if known else []
        others = [path for path in found if Path(path).resolve() not in known]
        return [f"{path} has no baseline, so it was not judged" for path in others]

    def with_recorded_programs(self) -> Self:
        """In a project with no build, whose baselines were all recorded from files in it, naming
        no workload means those files."""
        if self.workloads or not self._falls_back_on_built_ins():
            return self
        found = recorded_programs.find(self.baselines_folder(None), search=not self.baselines)
        if not found and _lists_workloads(project := _project_around(Path.cwd())):
            raise UsageError(
                f"{project} has workloads in its CMake, but ./build has none; build them, or name "
                "their folder with --build-dir"
            )
        present = [each for each in found if each.program.exists()]
        if found and not present:
            raise ClperfError(found[0].loss)
        words, gone = (
            [str(each.program) for each in present],
            [f for f in found if f not in present],
        )
        return replace(self, workloads=words, recorded=present, gone=gone)

    def by_distinct_names(self) -> list[Self]:
        """A build knows its workloads by name, so programs that share one go into different
        parts. Nearly always there is one part."""
        parts: list[dict[str, str]] = [{}]
        for word in {Path(w).resolve() if names_file(w) else w: w for w in self.workloads}.values():
            is_at_hand = names_file(word) and Path(word).exists()
            name = name_of(Path(word)) if is_at_hand else Path(word).stem
            if all(name in part for part in parts):
                parts.append({})
            next(part for part in parts if name not in part)[name] = word
        first, *others = (replace(self, workloads=list(part.values())) for part in parts)
        return [first, *(replace(other, gone=[]) for other in others)]

    def build_if_any(self) -> Build | None:
        """A --build-dir must hold workloads; the default need not."""
        present = self.build_dir or Build.executables_in(self.build_folder())
        return self.open_build() if present else None

    def project_or_own(self) -> Path:
        """The current folder if it has a project, else the one that the build was made from."""
        named = self.build_dir or any(map(names_file, self.workloads))
        build = None if Path("CMakeLists.txt").exists() and not named else self.build_if_any()
        return build.source if build else Path.cwd()

    def project(self) -> Path:
        """Whose revisions are meant. It is clperf's own only for those who work in that."""
        if self.source:
            return self.source
        if paths := [Path(word).resolve() for word in self.workloads if names_file(word)]:
            # They may be in one revision only, or in a submodule of the repository that is meant.
            first = next(folder for folder in paths[0].parents if folder.is_dir())
            here = git.ask(Path.cwd(), "rev-parse", "--show-toplevel")
            nested = git.ask(first, "rev-parse", "--show-superproject-working-tree")
            if nested and here and paths[0].is_relative_to(here):
                return Path.cwd()
            return _folder_of_code(paths[0], first)
        return (
            _project_around(Path.cwd())
            if self._falls_back_on_built_ins()
            else self.project_or_own()
        )

    def baselines_folder(self, build: Build | None) -> Path:
        """The project's. A manifest in another folder has its own; see `baselines_of`."""
        home = self.source or (build.source if build else Path.cwd())
        return self.baselines.absolute() if self.baselines else _baselines_in(home)

    def baselines_of(self, build: Build, workload: str) -> Path:
        """The workload's own folder, unless this very file was recorded in another."""
        if self.baselines:
            return self.baselines.absolute()
        if not build.is_given(workload):
            home = self.source or build.home_of(workload)
            return build.declared_baselines(workload) or _baselines_in(home)
        path, own = build.executables[workload], _baselines_in(build.home_of(workload))
        here = files.as_seen_from(path, Path.cwd())
        homes = [here, *map(build.home_of, filter(None, map(build.find, self.workloads)))]
        found = [each.folder for each in self.recorded if each.program == path]
        for folder in dict.fromkeys([own, *found, *sorted(map(_baselines_in, homes))]):
            if recorded_programs.program_of(folder, workload) == path:
                return folder
        return own

    def rules_folder(self, build: Build, workload: str) -> Path:
        """Of its thresholds and known failures. A manifest that has none takes those at the top of
        its repository, unless they belong to a manifest there."""
        own = self.baselines_of(build, workload)
        if self.baselines or not build.is_given(workload):
            return own
        if any((own / name).exists() for name in RULE_FILES):
            return own
        top = sources.repository_of(build.project_of(workload))
        if top is None or any(map(manifest_search.is_manifest, top.glob("*.toml"))):
            return own
        return _baselines_in(top)

    def prepare_to_record(self, folders: Iterable[Path]) -> None:
        """Refuses a cache that could not hold references, and keeps CPUs' baselines out of git."""
        files.require_cache()
        for folder in folders if self.baselines is None else []:
            ignore_cpu_baselines(folder)

    def history_file(self, home: Path | None = None) -> Path:
        if chosen := self.history or os.environ.get("CLPERF_HISTORY"):
            return Path(chosen)
        if home is None and (self.recorded or self._falls_back_on_built_ins()):
            # The built-in workloads have theirs in clperf's own folder, and a manifest beside it.
            places = [_project_around(Path.cwd()), self.project_or_own()]
            home = next((place for place in places if (place / HISTORY).exists()), places[0])
        return (home or self.project_or_own()) / HISTORY

    def repositories(self) -> list[Path]:
        """The folders in which to look for the history's commits."""
        project = self.project()
        return [project, self.history_file().parent, project / "build-nightly/checkout"]

    def history_if(self, saving: bool) -> AbstractContextManager[History | None]:
        """Naming a history asks for saving too."""
        if saving or self.history:
            return opened(self.history_file(), create=True)
        return contextlib.nullcontext()


def file_for_device(path: Path, device: Device, devices: list[Device]) -> Path:
    """A file that holds one device's results gets the device's name when there are several."""
    return files.named_for(path, label_of(device, devices)) if len(devices) > 1 else path
