"""The one seam between the kinds of workload and everything that measures or judges them.

A kind is a module of this package with a class that fills in `Program`; `kinds` picks it.
"""

import functools
import re
from collections.abc import Callable, Collection, Sequence
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol

from clperf.manifests import sources
from clperf.model.captures import Captured, CaptureOrder
from clperf.model.devices import DeviceList
from clperf.model.digests import DigestedLaunch
from clperf.model.errors import ClperfError, UsageError
from clperf.model.file_use import Stamp
from clperf.model.job import Demands, Job
from clperf.model.profiles import HostSamples, Profile, Scope
from clperf.model.results import Result
from clperf.model.suites import Tests
from clperf.model.terms import Terms
from clperf.model.workloads import Workload
from clperf.programs import profiling, surveys
from clperf.programs.surveys import Survey
from clperf.programs.turns import Side


def placeless(text: str) -> str:
    """Without the folders of whole paths, which differ from one checkout to the next."""
    return re.sub(r"(?<![\w.])/[^:=]*/", "", text)


@functools.lru_cache(maxsize=2)
def _contents(program: Path, _version: tuple[int, Stamp]) -> bytes:
    """Each case asks for those of the old and the new side."""
    return program.read_bytes()


@dataclass(frozen=True)
class Launch:
    """A command that takes the harness's flags."""

    command: list[str]
    complete: Callable[[Result], Result] = lambda result: result
    """Adds what the program cannot know of itself."""
    has_images: bool = False
    settings: Sequence[str] = ()


def demands_in(profile: Profile) -> Demands:
    codes = {(c.options, c.source) for kernel in profile.kernels.values() for c in kernel.codes}
    texts = (f"{placeless(options)}\n{sources.without_layout(text)}" for options, text in codes)
    is_whole = all(text for _, text in codes)
    return Demands(profile.use.peak_bytes, frozenset(texts if is_whole else ()))


class Program(Protocol):
    """A file that stands for a workload. The methods that have a body suit most executables."""

    path: Path
    needs_build: bool = True
    """False if the file is its own source, so that a checkout is enough to run a revision."""
    is_served: bool = False
    """Whether one process makes all the trials. Several of those may be alive at once."""

    def built_binary(self) -> Path | None:
        """What it runs, if a command of its own builds that."""
        return None

    def has_build_command(self) -> bool:
        """Whether clperf builds it in a revision's checkout, and the user in the work tree."""
        return False

    def name(self) -> str:
        """What its cases are called."""
        return re.sub(r"[^\w-]", "_", self.path.name.removeprefix("perf_"))

    def describe(self, environment: Sequence[str], timeout: float) -> Workload: ...

    def start(self, job: Job, resources: ExitStack) -> Side:
        """The side ends when `resources` closes."""
        ...

    def profile(self, job: Job, scope: Scope = Scope.BODY) -> Profile:
        """Runs the case under the layer, apart from any judged trial. Raises ClperfError.

        The profile has the nearest scope that the program can give. This body suits a side whose
        process outlives its trials.
        """
        return profiling.of_trial(self.start, job, scope)

    def demands(self, job: Job) -> Demands:
        """Raises ClperfError."""
        return demands_in(profiling.of_start(self.start, job))

    def start_afresh(self, job: Job, settings: Sequence[str]) -> None:
        """Runs it once, with no cache of its own. Raises ClperfError."""
        afresh = replace(job, environment=(*job.environment, *settings))
        if not (result := profiling.one_trial(self.start, afresh)).ok:
            raise ClperfError(result.message)

    def warm_up_beside(self, job: Job, other: Job) -> None:
        """Saves time, where the first runs of two programs can be made at once."""
        return

    def tests(self, job: Job) -> Tests:
        """All of them, if it is a suite. Raises ClperfError."""
        return {}

    def digests(self, job: Job) -> list[DigestedLaunch]:
        """Of all the launches of one run, where they can be captured. Raises ClperfError."""
        return []

    def host_samples(self, job: Job) -> HostSamples | None:
        """Of one run, if a sampling profiler is usable."""
        return None

    def survey(self, job: Job, folder: Path) -> Survey:
        """Saves its distinct launches there. Raises ClperfError."""
        return surveys.of_first_trial(self.start, job, folder)

    def capture(self, job: Job, order: CaptureOrder) -> Captured:
        """Writes one launch of a kernel as a manifest."""
        raise UsageError(
            f"{self.path} is not an application; `init -o app.toml -- COMMAND` drafts its manifest"
        )

    def code_files(self, kernel_dir: Path | None) -> dict[str, Path]:
        """The files that are known to make up its code, by their names in a snapshot."""
        patterns = ("**/*.cl", "**/*.h", "*.txt", "tuning/*.json")
        return {
            f"kernels/{path.relative_to(folder)}": path
            for folder in filter(None, [kernel_dir])
            for pattern in patterns
            for path in sorted(folder.glob(pattern))
        }

    def sources(self) -> list[Path]:
        """The files that clperf itself reads to make it, which no trace of a run shows."""
        return []

    def missed(self, offered: Collection[Path]) -> set[Path]:
        """For a revision: files that it would have been made with, had they been in its checkout.
        Where no build has shown that, it is those of the `offered` ones that it asks for."""
        return set()

    def terms(self, job: Job) -> Terms:
        """What its manifest asks of the case. One that has checks takes `Job.checked_as`."""
        return Terms()

    def input_buffers(self, job: Job) -> list[str]:
        """The names of those that clperf fills, and that a variation can alter one by one."""
        return []

    def inputs(self, job: Job) -> list[str]:
        """Shell patterns for the whole paths of the files that it is known to take as data."""
        return []

    def snapshot(self, kernel_dir: Path | None, name: str) -> dict[str, bytes]:
        """What a reference holds, by relative path. The last is the program, called `name` and
        perhaps a suffix, so a copy that has it is whole."""
        contents = {kept: path.read_bytes() for kept, path in self.code_files(kernel_dir).items()}
        found = self.path.stat()
        return contents | {name: _contents(self.path, (found.st_ino, Stamp.of(found)))}

    def kernel_folder(self, project: Path) -> Path:
        """Where its kernels and their tuning are likely to be."""
        return project / "kernels"

    def list_devices(
        self, selector: str, environment: Sequence[str], timeout: float
    ) -> DeviceList | None:
        """None if it cannot."""
        return None

    def launching(self, job: Job) -> AbstractContextManager[Launch]:
        """For tools that wrap one run on the harness. The command is valid inside the block."""
        raise UsageError(f"{self.path} is not on the harness")

    def shrunk(self, job: Job, workload: Workload) -> Job | None:
        """The job at a size that a simulator can run; None if `launching` would refuse it."""
        return None
