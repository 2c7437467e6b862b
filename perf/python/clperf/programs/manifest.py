"""A kernel that a TOML manifest describes, or the snapshot of one. clperf_manifest runs it."""

import contextlib
import functools
import json
import os
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from clperf.manifests import SNAPSHOT_SUFFIX, loading, snapshots, sources, terms, variations
from clperf.manifests.plans import Instance
from clperf.model.errors import ClperfError, UsageError
from clperf.model.job import Demands, Job
from clperf.model.results import Result
from clperf.model.terms import Terms
from clperf.model.variations import Candidate, Variation
from clperf.model.workloads import Workload
from clperf.programs.program import Launch, Program
from clperf.programs.served import Served
from clperf.programs.turns import Side
from clperf.programs.untimed import Batch, Varying
from clperf.system import documents
from clperf.system.files import MemoryFile

MOST_SIMULATED_WORK_ITEMS = 1024
# The inputs of the variations that share a process are all in memory, each in an open file.
MOST_HELD_BYTES, MOST_HELD_FILES = 256 << 20, 256


def _command(job: Job, plans: MemoryFile) -> list[str]:
    if job.tools.manifest_runner is None:
        raise ClperfError("clperf_manifest is not built; run scripts/quickstart")
    arguments = replace(job, tune=(), kernel_dir=None).arguments()
    return [str(job.tools.manifest_runner), plans.path, *arguments]


def _bytes_in(files: list[MemoryFile]) -> int:
    return sum(os.path.getsize(file.path) for file in files)


def _has_images(plan: dict[str, Any]) -> bool:
    return any(buffer["image"] for buffer in plan["buffers"])


@dataclass
class ManifestProgram(Program, Varying):
    path: Path
    needs_build: bool = False
    is_served: bool = True

    def name(self) -> str:
        return loading.load(self.path).name

    def describe(self, environment: Sequence[str], timeout: float) -> Workload:
        return loading.load(self.path).as_workload()

    def code_files(self, kernel_dir: Path | None) -> dict[str, Path]:
        """The kernel's text is in the snapshot itself."""
        return snapshots.freeze(self.path, kernel_dir)[1]

    def sources(self) -> list[Path]:
        home, text = self.path.resolve().parent, loading.load(self.path).source
        included = {home / name for name in re.findall(r'(?m)^#line 1 "(.*)"$', text)}
        others = [*self.code_files(None).values(), *home.glob("tuning/*.json")]
        return [self.path, *filter(Path.is_file, sorted(included)), *others]

    def missed(self, offered: Collection[Path]) -> set[Path]:
        manifest = loading.load(self.path)
        is_tuned = bool(manifest.tune)
        return {
            path
            for path in offered
            if path.name in manifest.source or (is_tuned and path.parent.name == "tuning")
        }

    def terms(self, job: Job) -> Terms:
        one, folder = Instance.of(job), self.path.resolve().parent
        return terms.of_case(
            one.manifest, folder, job.case.size, one.variables, one.shapes, one.helpers()
        )

    def demands(self, job: Job) -> Demands:
        one = Instance.of(job)
        text = f"{one.manifest.options}\n{sources.without_layout(one.manifest.text(one.macros))}"
        return Demands(None, frozenset([text]))

    def snapshot(self, kernel_dir: Path | None, name: str) -> dict[str, bytes]:
        frozen, paths = snapshots.freeze(self.path, kernel_dir)
        contents = {kept: path.read_bytes() for kept, path in paths.items()}
        return contents | {name + SNAPSHOT_SUFFIX: documents.dumps(frozen).encode()}

    def kernel_folder(self, project: Path) -> Path:
        return self.path.resolve().parent

    @contextmanager
    def launching(self, job: Job) -> Iterator[Launch]:
        loading.load(self.path, job.kernel_dir)
        try:
            instance = Instance.of(job)
            plan, data = instance.plan()
        except UsageError as error:
            # A candidate that the manifest's own sizes rule out is only a bad candidate. And a
            # reference that has stopped working must not stop the new code from being judged.
            if job.tune or self.path.suffix == SNAPSHOT_SUFFIX:
                raise ClperfError(str(error)) from None
            raise UsageError(f"{self.path}: at n = {job.case.size}: {error}") from None
        file = MemoryFile(json.dumps([plan]).encode())
        complete = functools.partial(instance.complete, data)
        yield Launch(_command(job, file), complete, _has_images(plan))

    def candidates(self, job: Job, usual: Result) -> Iterator[list[Candidate]]:
        return variations.candidates(job)

    def input_buffers(self, job: Job) -> list[str]:
        return [arg.name for arg in Instance.of(job).manifest.buffers if arg.is_input]

    def batch(self, job: Job, wanted: Sequence[Variation]) -> Batch:
        varied, refused = {}, {}
        plans: list[dict[str, Any]] = []
        held: list[MemoryFile] = []
        for each in wanted:
            try:
                one = variations.Varied.of(job, each)
                plan, data = one.instance.plan()
            except ClperfError as error:
                refused[each] = str(error)
                continue
            varied[each] = one
            plans.append(plan | {"source": ""} if plans else plan)
            held += data.values()
            if len(held) > MOST_HELD_FILES or _bytes_in(held) > MOST_HELD_BYTES:
                break
        file = MemoryFile(json.dumps(plans).encode())
        # PoCL would compile the kernel again for each work-group size that it chooses.
        is_free = not any(step["local"] for plan in plans for step in plan["steps"])
        return Batch(
            _command(job, file),
            list(varied),
            refused,
            ["POCL_WORK_GROUP_SPECIALIZATION=0"] if is_free else [],
            lambda variation, outputs: varied[variation].meets_formulas(outputs),
            any(map(_has_images, plans)),
            [file, *held],
        )

    def start(self, job: Job, resources: ExitStack) -> Side:
        return Served(self, job, resources)

    def shrunk(self, job: Job, workload: Workload) -> Job:
        """Halving keeps what a kernel may assume of the listed sizes, such as a power of two."""
        job = job.at_size(min(workload.cpu_sizes.gate))
        if not Instance.of(job).manifest.reads_files:
            with contextlib.suppress(ClperfError):
                while (
                    Instance.of(job).work_items() > MOST_SIMULATED_WORK_ITEMS
                    and job.case.size % 2 == 0
                ):
                    smaller = job.at_size(job.case.size // 2)
                    Instance.of(smaller).work_items()
                    job = smaller
        return job
