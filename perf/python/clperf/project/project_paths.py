"""Which build, project and files a command stands for."""

import contextlib
import os
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from clperf.model.devices import Device, label_of
from clperf.model.errors import ClperfError
from clperf.project.build import LISTING_TIMEOUT, Build, names_file
from clperf.store.baselines import Store
from clperf.store.history import History, opened
from clperf.system import files, locks
from clperf.system.home import HOME, OWN_BUILD

BUILT_IN = (
    "these are clperf's built-in workloads, since ./build has none; for your own, name a manifest "
    "or a program, or give --build-dir"
)


@dataclass(frozen=True)
class ProjectPaths:
    """What the user named. None stands for the default."""

    workloads: list[str] = field(default_factory=list)
    """Names, or paths of programs. None at all stands for every workload of the build."""
    build_dir: Path | None = None
    baselines: Path | None = None
    history: Path | None = None
    listing_timeout: float = LISTING_TIMEOUT

    def build_folder(self) -> Path:
        """./build if it has workloads, else clperf's own."""
        here = Path("build")
        return self.build_dir or (here if Build.executables_in(here) else OWN_BUILD)

    def open_build(self) -> Build:
        locks.preload()
        given = {word: Path(word) for word in self.workloads if names_file(word)}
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
        return [BUILT_IN] if self._falls_back_on_built_ins() else []

    def with_recorded_programs(self) -> Self:
        """In a project with no build, whose baselines were all recorded from files in it, naming
        no workload means those files."""
        if self.workloads or not self._falls_back_on_built_ins():
            return self
        folder, programs = self.baselines_folder(None), {}
        for store, name in ((s, name) for s in Store.all_in(folder) for name in s.workloads()):
            for baseline in store.load(name).values():
                path = (folder / (baseline.recording.program or "/")).resolve()
                if not path.is_relative_to(Path.cwd()):
                    return self
                programs[name] = path
        for name in (name for name, path in programs.items() if not path.exists()):
            raise ClperfError(
                f"{name} has a baseline, but {programs[name]} is gone; if that is meant, run "
                f"`baseline retire {name} --everywhere`"
            )
        paths = list(dict.fromkeys(map(str, programs.values())))
        return replace(self, workloads=paths, baselines=folder) if paths else self

    def build_if_any(self) -> Build | None:
        """A --build-dir must hold workloads; the default need not."""
        present = self.build_dir or Build.executables_in(self.build_folder())
        return self.open_build() if present else None

    def project(self) -> Path:
        """The current folder if it has a project, else the one that the build was made from."""
        named = self.build_dir or any(map(names_file, self.workloads))
        build = None if Path("CMakeLists.txt").exists() and not named else self.build_if_any()
        return build.source if build else Path.cwd()

    def baselines_folder(self, build: Build | None) -> Path:
        home = build.source if build else Path.cwd()
        default = os.environ.get("CLPERF_DEFAULT_BASELINES") or home / "baselines"
        return Path(self.baselines or default).absolute()

    def history_file(self, home: Path | None = None) -> Path:
        chosen = self.history or os.environ.get("CLPERF_HISTORY")
        return Path(chosen) if chosen else (home or self.project()) / "history.sqlite"

    def history_if(self, saving: bool) -> AbstractContextManager[History | None]:
        """Naming a history asks for saving too."""
        if saving or self.history:
            return opened(self.history_file(), create=True)
        return contextlib.nullcontext()


def file_for_device(path: Path, device: Device, devices: list[Device]) -> Path:
    """A file that holds one device's results gets the device's name when there are several."""
    return files.named_for(path, label_of(device, devices)) if len(devices) > 1 else path
