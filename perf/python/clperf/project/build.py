"""The workloads at hand, with their devices and commit: a build folder's, and any named by path."""

import functools
import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from clperf.model.cases import Case
from clperf.model.devices import Device, DeviceList
from clperf.model.errors import ClperfError, NoDeviceError, UsageError
from clperf.model.file_use import Redirect
from clperf.model.job import MANIFEST_RUNNER, SCATTER_LIBRARY, TRACER, Tools
from clperf.model.results import Commit
from clperf.model.verdicts import VerdictFile
from clperf.model.workloads import Workload
from clperf.programs import kinds
from clperf.programs.program import Program
from clperf.project import cmake_cache, git, staleness
from clperf.system import documents, files, git_files, process, toml_files
from clperf.system.home import OWN_BUILD

LISTING_TIMEOUT = 120.0
NO_SUITE = (
    "The other built-in workloads come with the wheel, or from source with "
    "`pip install -C cmake.define.CLPERF_SUITE=ON`"
)


def names_file(word: str) -> bool:
    """Whether a WORKLOAD on the command line is a path, and not a name."""
    return "/" in word or kinds.is_named_like_program(Path(word))


def name_of(path: Path) -> str:
    """A manifest that cannot be read goes by its file's name, and fails when it is described."""
    if not (kinds.is_named_like_program(path) or kinds.is_executable(path)):
        hint = "; `init` drafts a manifest for a kernel" if path.suffix == ".cl" else ""
        raise UsageError(f"{path} is neither a .toml manifest nor an executable{hint}")
    try:
        return kinds.program_at(path).name()
    except UsageError:
        if not path.exists():
            raise
        return path.stem


def _first_tool(name: str, *builds: Path) -> Path | None:
    return next(filter(os.path.isfile, (folder / "perf" / name for folder in builds)), None)


def own_tool(name: str, *builds: Path) -> Path | None:
    """Plans and the tracer's rules are no stored formats, so only our own tools can read them. A
    checkout may have been built in one of `builds` instead of its usual place."""
    return _first_tool(name, OWN_BUILD, *builds)


class Build:
    def __init__(
        self,
        folder: Path,
        environment: tuple[str, ...] = (),
        given: Mapping[str, Path] | None = None,
        timeout: float = LISTING_TIMEOUT,
        redirects: tuple[Redirect, ...] = (),
        *,
        may_be_empty: bool = False,
        only_given: bool = False,
    ) -> None:
        """`given` holds manifests and programs, by the words that stand for them.

        They join the folder's workloads under the name that the word's own file has. `redirects`
        keep a revision away from the files of the user's work tree and build. With `only_given`
        the folder lends its tools alone.
        """
        self.folder = folder.absolute()
        self.environment, self.redirects = environment, redirects
        self._timeout = min(timeout, LISTING_TIMEOUT)
        self.executables = {} if only_given else self.executables_in(self.folder)
        self._workloads: dict[str, Workload] = {}
        self._given: dict[str, str] = {}
        self.lent: dict[str, list[Path]] = {}
        """For a revision: today's workloads in it, each with the copies that it was given."""
        for word, path in (given or {}).items():
            self._add(word, path)
        if not (self.executables or may_be_empty or only_given):
            raise UsageError(
                f"there are no perf_* executables in {self.folder / 'perf'}; build them, "
                "name another folder with --build-dir, or give the path of a manifest or program"
            )

    def _add(self, word: str, path: Path) -> None:
        own_name = name_of(path)
        name, path = name_of(Path(word)) if Path(word).exists() else own_name, path.resolve()
        if name in self._given.values() and self.executables[name] != path:
            raise UsageError(f'{self.executables[name]} and {path} are both called "{name}"')
        self._given[word] = name
        self.executables[name] = path

    def leave_out(self, name: str) -> None:
        del self.executables[name]
        self.lent.pop(name, None)
        self._given = {word: given for word, given in self._given.items() if given != name}

    @staticmethod
    def executables_in(folder: Path) -> dict[str, Path]:
        """The manifests and commands that CMake has linked there count too."""
        return {
            path.stem.removeprefix("perf_"): path
            for path in sorted((folder / "perf").glob("perf_*"))
            if path.suffix == ".toml" or (path.suffix in ("", ".run") and kinds.is_executable(path))
        }

    @staticmethod
    def verdicts_folder(folder: Path) -> Path:
        """Where each of CTest's tests leaves its verdicts."""
        return folder / "perf" / "verdicts"

    @staticmethod
    def load_verdicts(folder: Path) -> list[VerdictFile]:
        paths = sorted(Build.verdicts_folder(folder).glob("*.json"))
        return [documents.load(VerdictFile, path) for path in paths]

    def tool(self, name: str) -> Path | None:
        """One of clperf's executables: the folder's, else that of clperf's own build."""
        return _first_tool(name, self.folder, OWN_BUILD)

    @functools.cached_property
    def tools(self) -> Tools:
        runner, tracer = (own_tool(name, self.folder) for name in (MANIFEST_RUNNER, TRACER))
        return Tools(runner, self.tool(SCATTER_LIBRARY), tracer)

    def program(self, name: str) -> Program:
        return kinds.program_at(self.executables[name])

    def find(self, name: str) -> str | None:
        """The workload that someone means by `name`."""
        if given := self._given.get(name):
            return given
        known = {known.lower(): known for known in self.executables}
        return known.get(name.strip().lower().removeprefix("perf_"))

    def is_given(self, name: str) -> bool:
        """Whether the workload was named by its path."""
        return name in self._given.values()

    def word_for(self, name: str) -> str:
        """What names the workload on a command line, from any folder."""
        return str(self.executables[name]) if self.is_given(name) else name

    def _describe(self, name: str) -> Workload:
        program = self.program(name)
        workload = program.describe(self.environment, self._timeout)
        # Nothing but its file's name ties a built executable to its target and its tests.
        if (
            program.needs_build
            and workload.name not in (name, program.name())
            and not self.is_given(name)
        ):
            raise UsageError(f'perf_{name} calls itself "{workload.name}"; rename one of them')
        return replace(workload, name=name)

    def workload(self, name: str) -> Workload:
        found = self.find(name)
        if found is None:
            choices = ", ".join([*self.executables, "or the path of a manifest or program"])
            if self.folder == OWN_BUILD and list(self.executables) == ["bandwidth"]:
                choices += f". {NO_SUITE}"
            raise UsageError(f'there is no workload "{name}"; choose from: {choices}')
        if found not in self._workloads:
            self._workloads[found] = self._describe(found)
        return self._workloads[found]

    def workloads(
        self, names: list[str], damaged: dict[str, ClperfError] | None = None
    ) -> list[Workload]:
        """All of them if `names` is empty. Those that do not start go into `damaged`, if given."""
        found = {}
        for name in names or self.executables:
            try:
                workload = self.workload(name)
                found[workload.name] = workload
            except ClperfError as error:
                if damaged is None or not (known := self.find(name)):
                    raise
                damaged[known] = error
        return list(found.values())

    def has(self, case: Case) -> bool:
        return case.workload in self.executables and self.workload(case.workload).has(case)

    def uses_host(self, *cases: Case) -> bool:
        return any(self.has(c) and self.workload(c.workload).runs_on_host(c) for c in cases)

    def list_devices(self, selector: str | None = None) -> DeviceList:
        # Any executable on the harness can answer, so one that is damaged need not stop the others.
        failure = ClperfError(f"{MANIFEST_RUNNER} is not built; run scripts/quickstart")
        paths = filter(None, [*self.executables.values(), self.tools.manifest_runner])
        for program in map(kinds.program_at, paths):
            try:
                if found := program.list_devices(selector or "", self.environment, self._timeout):
                    return found
            except (UsageError, process.HungError):
                raise
            except ClperfError as error:
                failure = error
        raise failure

    def devices(self, selector: str | None) -> list[Device]:
        """`selector` is what an executable's --device takes, or "all"."""
        everything = (selector or "").strip().lower() == "all"
        listing = self.list_devices(None if everything else selector)
        if not listing.devices:
            raise NoDeviceError(
                "no OpenCL device was found; install a driver such as pocl-opencl-icd"
            )
        return [d for d in listing.devices if everything or d.index == listing.selected]

    @functools.cached_property
    def noted_commit(self) -> Commit | None:
        """None if the project's CMake knows nothing of clperf."""
        path = self.folder / "perf" / "commit.json"
        if not path.exists():
            return None
        return documents.parse(Commit, files.read_text(path), path, versioned=False)

    def _commit_by_times(self) -> Commit:
        """The one that is checked out, if nothing that the build reads has changed since."""
        if not (self.is_made_from(self.source) and (state := git.state_of(self.source)).commit):
            return Commit()
        top = Path(git.top_folder(self.source))
        held = git_files.tracked(top)
        is_stale = staleness.newer_than_folder(self.folder, top, held) or any(
            staleness.newer_than_program(self.folder, top, held, program)
            for program in self.executables.values()
        )
        return Commit() if is_stale else state

    @functools.cached_property
    def commit(self) -> Commit:
        if self._given:
            # A program that git does not hold may have been built from anything.
            built = (p.path for p in map(self.program, self._given.values()) if p.needs_build)
            if not all(git.tracks_any(path.parent, path.name) for path in built):
                return Commit()
            homes = dict.fromkeys(map(self.project_of, self._given.values()))
            first, *others = map(git.state_of, homes)
            return first if set(others) <= {first} else replace(first, dirty=True)
        if (made := self.noted_commit) is None:
            return self._commit_by_times()
        # A linked manifest changes without a build.
        live = not all(self.program(name).needs_build for name in self.executables)
        return replace(made, dirty=True) if live and git.state_of(self.source) != made else made

    @functools.cached_property
    def cmake_cache(self) -> dict[str, str]:
        return {name: entry.value for name, entry in cmake_cache.read(self.folder).items()}

    def is_made_from(self, project: Path) -> bool:
        home = self.cmake_cache.get("CMAKE_HOME_DIRECTORY")
        return home is not None and Path(home).resolve() == project.resolve()

    @property
    def source(self) -> Path:
        """The project: that of the first workload that was given, or else of the build."""
        return self.home_of(next(iter(self._given.values()), ""))

    @functools.cached_property
    def _homes_of_given(self) -> dict[str, Path]:
        programs = {name: self.program(name) for name in self._given.values()}
        return {n: Path.cwd() if p.needs_build else p.path.parent for n, p in programs.items()}

    @property
    def checkout(self) -> Path | None:
        """For a revision: the top of its copy of the work tree."""
        copies = (Path(rule.copy) for rule in self.redirects)
        return next((copy for copy in copies if (copy / files.COPY_MARK).is_file()), None)

    def project_of(self, name: str) -> Path:
        """A folder in the repository that holds the workload's code."""
        return self.executables[name].parent if self.is_given(name) else self.home_of(name)

    def declared_baselines(self, name: str) -> Path | None:
        """The folder that `clperf_add_workload` gave it."""
        note = self.folder / "perf" / "baselines-of" / name
        return None if self.is_given(name) or not note.exists() else Path(files.read_text(note))

    def command_of(self, name: str) -> Path | None:
        """The manifest that `clperf_add_test` wrote for it, with its targets listed beside it."""
        written = self.folder / "perf" / "commands" / f"{name}.toml"
        return (
            written if self.executables[name].resolve().parent == written.parent.resolve() else None
        )

    def built_file(self, name: str) -> Path:
        """The one whose time says when the workload was last built."""
        written = self.command_of(name)
        program = written and Path(toml_files.load(written)["command"][0])
        is_built = program and program.is_relative_to(self.folder.resolve()) and program.exists()
        return program if program and is_built else self.executables[name]

    def home_of(self, name: str) -> Path:
        """A given manifest's folder, else what was built, else the current folder."""
        if self.is_given(name):
            return self._homes_of_given[name]
        home = self.cmake_cache.get("CMAKE_HOME_DIRECTORY")
        return Path(home) if home and Path(home).is_dir() else Path.cwd()
