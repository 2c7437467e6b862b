"""Finds the manifests and programs that have baselines, in a project with no build to list them."""

import contextlib
import shlex
from dataclasses import dataclass
from pathlib import Path

from clperf.model.errors import UsageError
from clperf.project import git
from clperf.store.baselines import Store
from clperf.store.trusted import Trusted


@dataclass(frozen=True)
class Recorded:
    name: str
    program: Path
    folder: Path
    """Of its baselines."""

    @property
    def loss(self) -> str:
        """What to say if the program is gone."""
        words = ["baseline", "retire", self.name, "--everywhere", "--baselines", str(self.folder)]
        return (
            f"{self.name} has a baseline, but {self.program} is gone; if it was renamed, "
            "compare the new file with an earlier commit first; if it is meant, run "
            f"`{shlex.join(words)}`"
        )


def folders_below(here: Path) -> list[Path]:
    """Git may ignore all that a folder of baselines holds, so its manifests lead to it too."""
    patterns = [":(icase)*.toml", "*/baselines/*"]
    listed = git.ask(here, "ls-files", "-z", "-co", "--exclude-standard", "--", *patterns) or ""
    homes = {parent for name in listed.split("\0") for parent in Path(name).parents}
    return sorted(filter(Path.is_dir, (here / home / "baselines" for home in homes)))


def program_of(folder: Path, workload: str) -> Path | None:
    """The file that the workload was recorded from. None for one of a build, too."""
    path = Trusted.load(folder).programs.get(workload)
    for store in Store.all_in(folder):
        # Whoever needs the times in a damaged file will say what is wrong with it.
        with contextlib.suppress(UsageError):
            path = next((b.recording.program for b in store.load(workload).values()), path)
    return (folder / path).resolve() if path else None


def recorded_in(folder: Path, project: Path) -> list[Recorded] | None:
    """None if some baseline there is not of a file in the project."""
    stored = {name for s in Store.all_in(folder) for name in s.workloads() if s.load(name)}
    names = sorted(stored.union(Trusted.load(folder).workloads))
    found = [Recorded(name, path, folder) for name in names if (path := program_of(folder, name))]
    own = [each for each in found if each.program.is_relative_to(project.resolve())]
    return own if len(own) == len(names) else None


def find(top: Path, *, search: bool) -> list[Recorded]:
    """`search` adds the folders of baselines below the current one."""
    if recorded_in(top, Path.cwd()) is None:
        return []
    folders = dict.fromkeys([top, *(folders_below(Path.cwd()) if search else [])])
    found: dict[Path, Recorded] = {}
    for each in (each for folder in folders for each in recorded_in(folder, Path.cwd()) or []):
        found.setdefault(each.program, each)
    return list(found.values())
