"""What A and B of a live comparison can be: a build, a folder of kernels, or a git revision."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from clperf import revisions
from clperf.build import Build
from clperf.errors import UsageError


@dataclass(frozen=True)
class Source:
    """A side, found but not yet built."""

    build: Path | None = None
    kernel_dir: Path | None = None
    commit: str | None = None

    def open(
        self, project: Path, like: Build | None, workloads: list[str], environment: list[str]
    ) -> Build:
        folder = self.build
        if folder is None:
            assert self.commit
            folder = revisions.build_revision(project, self.commit, like, workloads).folder
        return Build(folder, tuple(environment))


def find(name: str, project: Path, own_build: Callable[[], Path]) -> Source:
    """A folder wins over a revision of the same name."""
    path = Path(name)
    if path.is_dir():
        for folder in (path, path / "build"):
            if Build.executables_in(folder):
                return Source(folder)
        if any(path.glob("*.cl")) or (path / "tuning").is_dir():
            return Source(own_build(), path.absolute())
    if commit := revisions.resolve(project, name):
        return Source(commit=commit)
    if path.is_dir():
        raise UsageError(f"{name} holds neither perf/perf_* executables nor .cl files")
    raise UsageError(f'"{name}" is no file, no folder, and no git revision of {project}')
