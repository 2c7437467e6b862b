"""What a command asks to have measured, and how."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from clperf.measure.grouping import Room, is_on_card
from clperf.measure.selection import Selection, require_some, select
from clperf.model.cases import Case
from clperf.model.devices import Device
from clperf.model.errors import ClperfError
from clperf.model.file_use import Tracing
from clperf.model.job import Job
from clperf.model.results import Commit
from clperf.model.workloads import Workload
from clperf.project import sources
from clperf.project.build import Build
from clperf.project.project_paths import ProjectPaths
from clperf.system import machine
from clperf.system.console import tell

DEFAULT_TIMEOUT = 300.0


@dataclass(frozen=True)
class Settings:
    timeout: float = DEFAULT_TIMEOUT
    kernel_dir: Path | None = None
    kernel_path: str | None = None
    threads: int = 0
    cold: bool = False
    seed: int = 1

    def job(self, build: Build, device: Device, case: Case) -> Job:
        workload = build.workload(case.workload)
        is_served = build.program(case.workload).is_served
        starts_in_turn = workload.has_kernel_cases or not workload.has(case)
        room = Room() if starts_in_turn else Room.for_case(workload, case, device)
        at_once = min(room.together, machine.usable_cores())
        return Job(
            build.executables[case.workload],
            case,
            device,
            self.timeout,
            self.kernel_dir,
            self.kernel_path,
            self.threads,
            self.cold,
            self.seed,
            environment=build.environment,
            tools=build.tools,
            tracing=Tracing(build.redirects) if build.redirects else None,
            on_card=is_on_card(workload, case, device),
            at_once=at_once,
            pairs_at_once=max(at_once // 2, 1) if is_served else 1,
            idle_pairs=room.idle_pairs,
        )

    def commit(self, build: Build) -> Commit:
        """Kernels from a folder are edits that no commit holds."""
        made = sources.commit_for_history(build)
        return Commit(made.commit, made.dirty or self.kernel_dir is not None)


@dataclass(frozen=True)
class Request:
    paths: ProjectPaths
    device: str | None = None
    """What an executable's --device takes, or "all"."""
    wanted: Selection = field(default_factory=Selection)
    settings: Settings = Settings()
    target: str | None = None
    """What --target was given."""

    def workloads(
        self, build: Build, damaged: dict[str, ClperfError] | None = None
    ) -> list[Workload]:
        """Refuses a selection that means nothing to them. See `Build.workloads` for `damaged`."""
        for note in self.paths.notes():
            tell(f"note: {note}")
        found = build.workloads(self.paths.workloads, damaged)
        if not damaged:
            self.wanted.validate(found)
        return found

    def cases(self, workloads: list[Workload], device: Device) -> list[Case]:
        return require_some([case for w in workloads for case in select(w, device, self.wanted)])

    def with_recorded_programs(self) -> Self:
        return replace(self, paths=self.paths.with_recorded_programs())

    def by_distinct_names(self) -> list[Self]:
        return [replace(self, paths=paths) for paths in self.paths.by_distinct_names()]

    def narrowed(self, settings: dict[str, list[str]]) -> Self:
        """As if these had been given with --set too."""
        merged = dict(self.wanted.settings)
        for name, values in settings.items():
            merged[name] = [*merged.get(name, []), *values]
        return replace(self, wanted=replace(self.wanted, settings=merged))
