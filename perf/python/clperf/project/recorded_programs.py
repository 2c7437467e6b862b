"""Finds the manifests and programs that have baselines, in a project with no build to list them."""

import shlex
from dataclasses import dataclass
from pathlib import Path

from clperf.model.errors import ClperfError
from clperf.project import git
from clperf.store.baselines import Store
from clperf.system.console import tell


@dataclass(frozen=True)
class Recorded:
    program: Path
    folder: Path
    """Of its baselines."""


def _folders_below(here: Path) -> list[Path]:
    """Git may ignore all that a folder of baselines holds, so its manifests lead to it too."""
    patterns = [":(icase)*.toml", "*/baselines/*"]
    listed = git.ask(here, "ls-files", "-z", "-co", "--exclude-standard", "--", *patterns) or ""
    homes = {parent for name in listed.split("\0") for parent in Path(name).parents}
    return sorted(filter(Path.is_dir, (here / home / "baselines" for home in homes)))


def _programs_in(folder: Path) -> dict[str, Path] | None:
    """None if some baseline there is not of a file in the current folder."""
    found = {}
    for store, name in ((s, name) for s in Store.all_in(folder) for name in s.workloads()):
        for baseline in store.load(name).values():
            found[name] = (folder / (baseline.recording.program or "/")).resolve()
            if not found[name].is_relative_to(Path.cwd()):
                return None
    return found


def find(top: Path, *, search: bool) -> dict[str, Recorded]:
    """By their workloads' names. `search` adds the folders of baselines below the current one."""
    if (programs := _programs_in(top)) is None:
        return {}
    found = {name: Recorded(path, top) for name, path in programs.items()}
    for folder in _folders_below(Path.cwd()) if search else []:
        for name, path in (_programs_in(folder) or {}).items():
            if found.setdefault(name, Recorded(path, folder)).program != path:
                tell(f"note: another workload is called {name}, so name {path} to judge it")
    for name, each in found.items():
        if not each.program.exists():
            where = ["--baselines", str(each.folder)] * (each.folder != top)
            retire = shlex.join(["baseline", "retire", name, "--everywhere", *where])
            raise ClperfError(
                f"{name} has a baseline, but {each.program} is gone; if that is meant, run "
                f"`{retire}`"
            )
    return found
