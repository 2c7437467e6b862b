"""What A and B of a live comparison can be: a build, a folder of kernels, a git revision, or one
manifest or program."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from clperf.model.errors import UsageError
from clperf.model.file_use import Redirect, Redirection
from clperf.model.units import listed
from clperf.programs import kinds
from clperf.project import cmake_cache, git, manifest_search, revision_workloads
from clperf.project.build import Build, names_file
from clperf.project.project_paths import ProjectPaths
from clperf.project.revision_workloads import mentions, names_workloads
from clperf.project.revisions import Revision
from clperf.project.written_settings import CMAKE_FILES
from clperf.store.trusted import FILE_NAME, Trusted
from clperf.system import git_files
from clperf.system.console import tell


@dataclass(frozen=True)
class Past:
    """What a revision gets from today."""

    patches: Sequence[Path] = ()
    todays: Collection[str] = ()
    """The manifests, as they were named, that take the place of any of its own."""
    borrows: bool = False
    """Whether it gets the manifests and commands that today's CMake lists, and its own does not."""


AS_IT_WAS = Past()


def _lender(revision: Revision, like: Build | None, workloads: list[str]) -> Build | None:
    """The user's build. Without one it is HEAD's, if that lists other workloads."""
    project, head = revision.project, git.resolve(revision.project, "HEAD")
    if like and like.is_made_from(project):
        return like
    if head is None or not mentions(project, "clperf_add", head):
        return None
    then, now = (
        git.ask(
            git.holder_of(project, at) or project,
            "grep",
            "-hi",
            "clperf_add",
            at,
            "--",
            *CMAKE_FILES,
        )
        for at in (revision.commit, head)
    )
    today = replace(revision, commit=head)
    return None if then == now else revision_workloads.of_cmake(today, like, workloads)


@dataclass(frozen=True)
class Source:
    """A side, found but not yet built."""

    build: Path
    kernel_dir: Path | None = None
    commit: str | None = None
    place: Path | None = None
    """A manifest or program, or the folder in which to look for those given as workloads."""
    along: tuple[str, ...] = ()
    """Workloads that are likely to be wanted of the commit too."""

    def open(
        self,
        project: Path,
        like: Build | None,
        workloads: list[str],
        environment: list[str],
        past: Past = AS_IT_WAS,
    ) -> Build:
        words = list(filter(names_file, workloads))
        if self.commit:
            revision = Revision(project, self.commit, past.patches)
            if words:
                build = revision_workloads.of_files(revision, self.build, words, past.todays)
            else:
                lender = _lender(revision, like, workloads) if past.borrows else None
                build = revision_workloads.of_cmake(revision, like, workloads, lender, self.along)
            build.environment = tuple(environment)
            return build
        paths, redirects = {}, self._overlay_of_copy()
        for word in words:
            if self.place and not self.place.is_dir():
                paths[word] = self.place
            elif (path := (self.place or Path()) / word).exists():
                paths[word] = path
        # A manifest that one side lacks must not be stood in for by a workload of the same name.
        alone = bool(words) and words == workloads
        return Build(self.build, tuple(environment), paths, redirects=redirects, only_given=alone)

    def _overlay_of_copy(self) -> tuple[Redirect, ...]:
        """The executables in a copy of a build folder still name the libraries of the original."""
        made_in, here = (
            cmake_cache.read(self.build).get("CMAKE_CACHEFILE_DIR"),
            self.build.resolve(),
        )
        if made_in is None or Path(made_in.value).resolve() == here:
            return ()
        return (Redirect(Redirection.OVERLAY, made_in.value, str(here)),)


def find(name: str, project: Path, own_build: Path, workloads: list[str]) -> Source:
    """A folder wins over a revision of the same name."""
    path = Path(name)
    if kinds.is_program(path) or (path.is_dir() and any(map(names_file, workloads))):
        return Source(own_build, place=path)
    if path.is_dir():
        for folder in (path, path / "build"):
            if Build.executables_in(folder):
                return Source(folder)
        if any(path.glob("*.cl")) or (path / "tuning").is_dir():
            return Source(own_build, path.absolute())
    if commit := _commit(project, name):
        return Source(own_build, commit=commit)
    if path.is_dir():
        raise UsageError(f"{name} holds neither perf/perf_* executables nor .cl files")
    why = git.why_unknown(project, name)
    raise UsageError(f'"{name}" is no file, no folder, and no git revision of {project}{why}')


def _commit(project: Path, name: str) -> str | None:
    """One that was fetched for a pull request is known by its whole id alone."""
    fetched = re.fullmatch("[0-9a-f]{40,64}", name) and git.holder_of(project, name)
    return git.resolve(fetched or project, name)


def _built_from(name: str) -> Path | None:
    for folder in (Path(name), Path(name, "build")):
        home = cmake_cache.read(folder).get("CMAKE_HOME_DIRECTORY") if folder.is_dir() else None
        if home and Path(home.value).is_dir() and Build.executables_in(folder):
            return Path(home.value)
    return None


def _builds_workloads(project: Path, commits: list[str]) -> bool:
    """Its CMake may be for a library alone, with the manifests beside it, or have been so then."""
    if not (project / "CMakeLists.txt").exists():
        return False
    if not names_workloads(project):
        return bool(Build.executables_in(project / "build"))
    earlier = [commit for commit in commits if not names_workloads(project, commit)]
    lends = mentions(project, "clperf_add")
    return all(lends and not manifest_search.any_at(project, commit) for commit in earlier)


def is_before_adoption(project: Path, commit: str) -> bool:
    """Whether the commit shows no sign of being gated."""
    names = git_files.listed(git.holder_of(project, commit) or project, "ls-tree", "-r", commit)
    is_recorded = any(name.endswith(f"/{FILE_NAME}") for name in names)
    is_listed = mentions(project, "clperf_add", commit) or manifest_search.any_at(project, commit)
    return not (is_recorded or is_listed)


def with_project_and_manifests(
    paths: ProjectPaths, names: list[str], *, all_revisions: bool = False
) -> ProjectPaths:
    """Where a side is a revision, says which project and which manifests are meant.

    The project is the one that the other side was built from. If it builds no workload, its
    manifests are meant.
    """
    revised = [name for name in names if all_revisions or not Path(name).exists()]
    if not revised:
        return paths
    folders = [name for name in names if name not in revised]
    given = paths.build_dir or any(map(names_file, paths.workloads))
    built = None if given else next(filter(None, map(_built_from, reversed(folders))), None)
    paths = replace(paths, source=built or paths.project())
    commits = list(filter(None, (_commit(paths.project(), name) for name in revised)))
    if built or given or _builds_workloads(paths.project(), commits):
        return paths
    found = manifest_search.find(paths.project(), commits, paths.workloads)
    return replace(paths, workloads=found or paths.workloads)


def _checked_out_change(paths: ProjectPaths, base: str) -> tuple[ProjectPaths, str]:
    """What to set against `base`: the work tree's manifests, its build, or HEAD in the cache."""
    paths = with_project_and_manifests(paths, [base], all_revisions=True)
    project = paths.project()
    if behind := git.submodules_behind(project):
        tell(f"note: HEAD has another commit of {listed(behind)}, so HEAD is taken from git")
        return paths, git.require(project, "HEAD")
    if given := [Path(word) for word in paths.workloads if names_file(word)]:
        if not any(kinds.program_at(path).has_build_command() for path in given if path.exists()):
            return paths, "."
        # The work tree may hold no program, or one that was built from another commit.
        if git.state_of(Path(git.top_folder(project))).dirty:
            tell("note: HEAD is built in the cache, so edits that are not committed are not judged")
        return paths, git.require(project, "HEAD")
    if not (project / "CMakeLists.txt").exists():
        raise UsageError(
            f"{project} has no CMakeLists.txt and no such manifest; name the workloads"
        )
    head, folder = git.require(project, "HEAD"), paths.build_dir or project / "build"
    if not (paths.build_dir or Build.executables_in(folder)):
        return paths, head
    # A runner may have kept the build of another commit, and that would pass for this one.
    if (built := Build(folder).commit.commit) and built != head:
        tell(f"note: {folder} was built from {built[:10]}, so HEAD is built in the cache")
        return replace(paths, build_dir=folder), head
    return paths, str(folder.absolute())


def parts_of_change(paths: ProjectPaths, base: str) -> list[tuple[ProjectPaths, str]]:
    """If no workload is named, the recorded programs that nothing else leads to are a part too."""
    first, side = _checked_out_change(paths, base)
    folder, project = first.baselines_folder(None), first.project().resolve()
    recorded = {(folder / name).resolve() for name in Trusted.load(folder).programs.values()}
    named = [*map(Path, first.workloads), *Build.executables_in(first.build_folder()).values()]
    others = recorded - {path.resolve() for path in named}
    words = sorted(str(p) for p in others if p.exists() and p.is_relative_to(project))
    if paths.workloads or not words:
        return [(first, side)]
    return [(first, side), _checked_out_change(replace(paths, workloads=words), base)]
