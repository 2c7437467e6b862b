"""What A and B of a live comparison can be: a build, a folder of kernels, a git revision, or one
manifest or program."""

from dataclasses import dataclass
from pathlib import Path

from clperf.model.errors import UsageError
from clperf.model.file_use import Redirect, Redirection
from clperf.programs import kinds
from clperf.project import cmake_cache, git, revisions
from clperf.project.build import Build, names_file


@dataclass(frozen=True)
class Source:
    """A side, found but not yet built."""

    build: Path
    kernel_dir: Path | None = None
    commit: str | None = None
    place: Path | None = None
    """A manifest or program, or the folder in which to look for those given as workloads."""

    def open(
        self, project: Path, like: Build | None, workloads: list[str], environment: list[str]
    ) -> Build:
        if self.commit and not any(map(names_file, workloads)):
            built = revisions.build_revision(project, self.commit, like, workloads)
            return Build(built.folder, tuple(environment), redirects=built.redirects)
        paths, redirects = {}, () if self.commit else self._overlay_of_copy()
        for word in filter(names_file, workloads):
            paths[word] = Path(word)
            if self.commit:
                paths[word], overlays = revisions.file_at(Path(word), self.commit)
                redirects = (*redirects, *overlays)
            elif self.place:
                paths[word] = self.place / word if self.place.is_dir() else self.place
        return Build(self.build, tuple(environment), paths, redirects=redirects)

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
    if commit := git.resolve(project, name):
        return Source(own_build, commit=commit)
    if path.is_dir():
        raise UsageError(f"{name} holds neither perf/perf_* executables nor .cl files")
    raise UsageError(f'"{name}" is no file, no folder, and no git revision of {project}')
