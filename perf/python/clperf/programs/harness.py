"""An executable that is linked with the harness, or a script that wraps one."""

import contextlib
import functools
import mmap
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass
from pathlib import Path

from clperf.model.devices import DeviceList
from clperf.model.errors import ClperfError, Exit, UsageError
from clperf.model.job import Job
from clperf.model.results import Drew, Result
from clperf.model.variations import (
    MOST_BYTES_AT_OWN_SIZE,
    OF_VALUES,
    Candidate,
    Kind,
    Variation,
    prime_below,
)
from clperf.model.workloads import Workload
from clperf.programs import earlier_references, kernel_caches, layer
from clperf.programs.counted import Counted
from clperf.programs.program import Launch, Program
from clperf.programs.served import Served
from clperf.programs.turns import Side
from clperf.programs.untimed import Batch, Varying
from clperf.system import documents, process

# Asking an unknown program what it is would run its benchmark, so the file itself must say. The
# harness puts this in an ELF note, and a wrapper has it in a comment.
MARK = b"clperf-harness-protocol"

# Odd, so that the last work-group is a partial one, and large enough for several.
SIMULATED_ELEMENTS = 4111
# Enough for several work-groups that each take a long run of elements.
MOST_VARIED_BYTES, LEAST_VARIED_SIZE = 1 << 20, 64


@functools.cache
def _is_marked(path: Path, _changed: int) -> bool:
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as contents:
        return contents.find(MARK) >= 0 or earlier_references.is_on_harness(path, contents)


def is_on_harness(path: Path) -> bool:
    try:
        return _is_marked(path, path.stat().st_mtime_ns)
    except (OSError, ValueError):
        # Empty or unreadable: starting it will say what is wrong.
        return True


@dataclass
class HarnessExecutable(Program, Varying):
    path: Path
    is_served: bool = True

    def _ask(
        self,
        record: type[documents.Record],
        words: list[str],
        environment: Sequence[str],
        timeout: float,
    ) -> documents.Record:
        finished = process.run(
            [self.path, *words, "--json", "-"],
            timeout,
            environment,
            meanwhile=lambda: documents.prepare_for(record),
        )
        if finished.code == Exit.USAGE:
            raise UsageError(finished.stderr.strip().removeprefix("error: "))
        # A driver may print lines of its own around the listing.
        lines = [line for line in finished.stdout.splitlines() if line.startswith('{"schema"')]
        if finished.code != 0 or not lines:
            ending = process.describe_exit(finished.code)
            raise ClperfError(f"{self.path} {words[0]} {ending}: {finished.stderr.strip()}")
        return documents.parse(record, lines[0], f"the listing of {self.path}")

    def describe(self, environment: Sequence[str], timeout: float) -> Workload:
        return self._ask(Workload, ["--list"], environment, timeout)

    def list_devices(self, selector: str, environment: Sequence[str], timeout: float) -> DeviceList:
        words = ["--list-devices", "--device", selector or " "]
        return self._ask(DeviceList, words, environment, timeout)

    def launching(self, job: Job) -> AbstractContextManager[Launch]:
        caches = kernel_caches.of_workload(f"{self.path}:{job.kernel_dir}")
        return contextlib.nullcontext(Launch([str(self.path), *job.arguments()], settings=caches))

    def start(self, job: Job, resources: ExitStack) -> Side:
        is_counted = job.tell_demands and layer.find(job.tools)
        return (Counted if is_counted else Served)(self, job, resources)

    def candidates(self, job: Job, usual: Result) -> Iterator[list[Candidate]]:
        small = job.case.size
        bytes_each = max(usual.buffer_bytes / small, 16)
        while small * bytes_each > MOST_VARIED_BYTES and small > LEAST_VARIED_SIZE:
            small //= 2
        of_floats: list[Kind] = [kind for kind in OF_VALUES if kind is not Kind.TIES]
        kinds = {Drew.FLOATS: of_floats, Drew.INTEGERS: [Kind.ZEROS]}
        own_kinds = kinds.get(usual.drew or Drew.NOTHING, [])
        is_modest = usual.buffer_bytes <= MOST_BYTES_AT_OWN_SIZE
        for size in dict.fromkeys([small, job.case.size]):
            values = [Variation(k, size) for k in own_kinds]
            if Kind.SIGNS in own_kinds and size != job.case.size and is_modest:
                values.append(Variation(Kind.SIGNS, job.case.size))
            sizes = [Variation(Kind.RAGGED, prime_below(size)), Variation(Kind.SMALLEST, 1)]
            yield list(map(Candidate, [Variation(Kind.USUAL, size), *sizes, *values]))

    def batch(self, job: Job, wanted: Sequence[Variation]) -> Batch:
        return Batch([str(self.path), *job.at_size(wanted[0].size).arguments()], wanted)

    def shrunk(self, job: Job, workload: Workload) -> Job:
        times = int(workload.values_of(job.case).get(workload.buffers_times, 1))
        return job.at_size(min(job.case.size, SIMULATED_ELEMENTS // times | 1))
