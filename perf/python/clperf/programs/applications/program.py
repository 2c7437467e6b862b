"""A manifest with a command, or the snapshot of one."""

import glob
import os
from collections.abc import Collection, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from clperf.manifests import SNAPSHOT_SUFFIX
from clperf.model import parts
from clperf.model.captures import Captured, CaptureOrder
from clperf.model.digests import DigestedLaunch
from clperf.model.errors import ClperfError, UsageError
from clperf.model.file_use import Redirect, Redirection, Tracing
from clperf.model.job import Demands, Job
from clperf.model.profiles import HostSamples, Profile, Scope
from clperf.model.suites import Tests
from clperf.model.terms import Terms
from clperf.model.workloads import Rule, SizePlan, Takes, Variant, Workload
from clperf.programs import surveys
from clperf.programs.applications import checkouts, description, digests, sampling, side
from clperf.programs.applications.description import Application
from clperf.programs.applications.place import Place
from clperf.programs.applications.warm_up import WarmUp, warm_up_both, warmed_up
from clperf.programs.program import Program, demands_in, placeless
from clperf.programs.surveys import Survey
from clperf.programs.turns import Side
from clperf.system import documents, file_kinds


def _files_named(application: Application) -> set[Path]:
    paths = (Path(application.folder, word.rpartition("=")[2]) for word in application.command[1:])
    return set(filter(os.path.isfile, paths))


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
        application = application.filled("n", str(job.case.size))
        if job.checked_as is None:
            return application
        old = ApplicationProgram(job.checked_as)._at_size(replace(job, checked_as=None))
        paths = {placeless(each.path): each.path for each in application.outputs}
        outputs = [replace(o, path=paths.get(placeless(o.path), o.path)) for o in old.outputs]
        return replace(application, outputs=outputs)

    def sources(self) -> list[Path]:
        return [self.path]

    def terms(self, job: Job) -> Terms:
        found = self._at_size(job)
        settings = [f"{name}={value}" for name, value in sorted(found.env.items())]
        work = {"the command": found.command, "[env]": settings, "inputs": found.inputs}
        work |= {"first_launches": [str(found.first_launches)]} if found.first_launches else {}
        written = {Path(found.folder, each.path) for each in found.outputs}
        data = sorted(filter(file_kinds.is_data, _files_named(found) - written))
        patterns = {
            f"the figure {name}": f"'{f.pattern}' in {f.unit}" for name, f in found.figures.items()
        }
        patterns |= {"fails_on": f"'{found.fails_on}'"} if found.fails_on else {}
        return Terms(
            patterns
            | {name: " ".join(map(placeless, words)) or "empty" for name, words in work.items()},
            {f"the input {path.name}": file_kinds.label_of(path) for path in data},
            {
                f"the check of {name}": f"{name} {each.type}, rtol {each.rtol}, atol {each.atol}"
                for each in found.outputs
                for name in [placeless(each.path)]
            },
        )

    def inputs(self, job: Job) -> list[str]:
        """A file that its command names counts too, unless that is code."""
        found = self._at_size(job)
        named = [
            glob.escape(os.path.relpath(path, found.folder))
            for path in _files_named(found)
            if not file_kinds.is_code(path)
        ]
        ends = (os.path.normpath(each).lstrip("./") for each in [*found.inputs, *named])
        return [f"*/{end}{more}" for end in ends if end for more in ("", "/*")]

    def has_build_command(self) -> bool:
        return bool(self._application().build)

    def missed(self, offered: Collection[Path]) -> set[Path]:
        return checkouts.missed_by_builds(self._application())

    def built_binary(self) -> Path | None:
        found = self._application()
        return Path(found.folder, found.command[0]) if found.build else None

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
            {kind: [""] for kind in parts.KINDS},
            [],
            0,
            next(plans),
            next(plans),
            rules=dict.fromkeys(parts.KINDS, Rule(Takes.KERNEL, implied=True)),
            lists_cases=True,
        )

    def start(self, job: Job, resources: ExitStack) -> Side:
        return side.ApplicationSide(self._at_size(job), job, resources)

    def profile(self, job: Job, scope: Scope = Scope.BODY) -> Profile:
        return side.profile_of(self._at_size(job), job)

    def _warm_up(self, job: Job) -> WarmUp:
        return warmed_up(self._at_size(job), job)

    def warm_up_beside(self, job: Job, other: Job) -> None:
        with suppress(ClperfError):
            theirs = ApplicationProgram(other.executable)._at_size(other)
            warm_up_both([(self._at_size(job), job), (theirs, other)])

    def tests(self, job: Job) -> Tests:
        return self._warm_up(job).tests

    def demands(self, job: Job) -> Demands:
        return demands_in(self._warm_up(job).profile)

    def start_afresh(self, job: Job, settings: Sequence[str]) -> None:
        cold = replace(job, environment=(*job.environment, *settings))
        with closing(self._warm_up(job).run(cold, Place())) as run:
            run.run_on()
            run.require_success()

    def digests(self, job: Job) -> list[DigestedLaunch]:
        return digests.of_run(self._warm_up(job), job)

    def host_samples(self, job: Job) -> HostSamples | None:
        return sampling.of_run(self._warm_up(job), job)

    def survey(self, job: Job, folder: Path) -> Survey:
        tracing = job.tracing or Tracing()
        rules = (*tracing.redirects, Redirect(Redirection.SHARED, str(folder)))
        job = replace(job, tracing=replace(tracing, redirects=rules))
        for from_source in (False, True):
            settings = surveys.settings(folder, from_source=from_source)
            with closing(self._warm_up(job).run(job, Place(), settings=settings)) as run:
                run.run_on()
                run.require_success()
            found = Survey.of(run.ledger, Scope.PROGRAM, folder, run.tracing())
            if not found.without_source:
                break
        return replace(found, place=run.place)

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
