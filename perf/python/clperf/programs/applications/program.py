"""A manifest with a command, or the snapshot of one."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from clperf.manifests import SNAPSHOT_SUFFIX
from clperf.model import parts
from clperf.model.captures import Captured, CaptureOrder
from clperf.model.errors import UsageError
from clperf.model.job import Job
from clperf.model.profiles import Profile, Scope
from clperf.model.workloads import Rule, SizePlan, Takes, Variant, Workload
from clperf.programs.applications import description, side
from clperf.programs.applications.description import Application
from clperf.programs.program import Program
from clperf.programs.turns import Side
from clperf.system import documents


@dataclass
class ApplicationProgram(Program):
    path: Path

    def __post_init__(self) -> None:
        # CMake links a manifest into its build folder, and builds what the manifest runs.
        self.needs_build = self.path.is_symlink() and self.path.parent.name == "perf"

    def _application(self) -> Application:
        loaded = description.load(self.path)
        if self.path.suffix == SNAPSHOT_SUFFIX:
            return loaded
        build = self.path.parent.parent if self.needs_build else Path(loaded.folder, "build")
        return loaded.filled("build", str(build.resolve()))

    def _at_size(self, job: Job) -> Application:
        application = self._application()
        if job.case.size not in application.sizes and not application.mentions("n"):
            raise UsageError(
                f"{self.path} has no {{n}} in its command, so it has no size {job.case.size}; "
                "if that size has a baseline, `baseline retire` removes it"
            )
        return application.filled("n", str(job.case.size))

    def has_build_command(self) -> bool:
        return bool(self._application().build)

    def name(self) -> str:
        return self._application().name

    def describe(self, environment: Sequence[str], timeout: float) -> Workload:
        found = self._application()
        plans = (SizePlan(sizes, max(sizes)) for sizes in (found.sizes, found.gpu_sizes))
        return Workload(
            found.name,
            found.summary,
            {parts.TYPE: 1},
            [Variant(parts.VARIANT)],
            {parts.PARAMETER: [""]},
            [],
            0,
            next(plans),
            next(plans),
            rules={parts.PARAMETER: Rule(Takes.KERNEL, implied=True)},
            lists_cases=True,
        )

    def start(self, job: Job, resources: ExitStack) -> Side:
        return side.ApplicationSide(self._at_size(job), job, resources)

    def profile(self, job: Job, scope: Scope = Scope.BODY) -> Profile:
        runs = side.profiles_of(self._at_size(job), job)
        profiles = [p.of_kernel(part) if (part := parts.part_of(job.case)) else p for p in runs]
        return min(profiles, key=lambda profile: profile.total_ns)

    def capture(self, job: Job, order: CaptureOrder) -> Captured:
        # NumPy comes with it.
        from clperf.programs.applications import capturing

        return capturing.capture(self._at_size(job), job, order)

    def code_files(self, kernel_dir: Path | None) -> dict[str, Path]:
        """Only a run shows them."""
        return {}

    def snapshot(self, kernel_dir: Path | None, name: str) -> dict[str, bytes]:
        return {name + SNAPSHOT_SUFFIX: documents.dumps(self._application()).encode()}

    def kernel_folder(self, project: Path) -> Path:
        return Path(self._application().folder)
