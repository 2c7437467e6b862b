"""Runs the manifest runner for `init`: to list a source's kernels, or to try a draft once."""

import itertools
import json
import os
import re
import signal
import struct
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from clperf.manifests.plans import Instance
from clperf.measure.probing import OutputFolder
from clperf.model.cases import Case
from clperf.model.devices import Device
from clperf.model.errors import ClperfError, UnfitError, UsageError
from clperf.model.job import Job, Proof, Tools
from clperf.model.results import Outcome, Result, ResultFile
from clperf.programs.kinds import program_at
from clperf.system import documents, process
from clperf.system.files import MemoryFile

BUILD_SECONDS, TRIALS = 120.0, "2"
# What the runner leaves in its result file until it has a result.
UNFINISHED = "the process ended without a result"
NEVER_ENDS = "it did not end"


@dataclass(frozen=True)
class Trial:
    result: Result
    before: dict[str, int] = field(default_factory=dict)
    """How many bytes it reached before the start of each buffer, if any."""
    past: dict[str, int] = field(default_factory=dict)
    folder: OutputFolder = field(default_factory=OutputFolder)


@dataclass
class Bench:
    device: Device
    tools: Tools
    timeout: float = BUILD_SECONDS
    longest_build: float = 0
    """In seconds."""
    _scratch: OutputFolder = field(default_factory=OutputFolder)
    _numbers: "itertools.count[int]" = field(default_factory=itertools.count)

    def job(self, manifest: str, size: int) -> Job:
        """`manifest` is the text of one, with absolute paths."""
        path = self._scratch.path / f"draft{next(self._numbers)}.toml"
        path.write_text(manifest)
        try:
            workload = program_at(path).describe((), self.timeout)
        except UsageError as error:
            raise UsageError(str(error).removeprefix(f"{os.path.realpath(path)}: ")) from None
        case = Case(workload.name, "tuned", next(iter(workload.types)), size)
        return Job(path, case, self.device, self.timeout, tools=self.tools)

    def _run(self, job: Job, plan: dict[str, Any], leaves: Path | str = "") -> Result:
        if self.tools.manifest_runner is None:
            raise ClperfError("clperf_manifest is not built; run scripts/quickstart")
        file, answer = MemoryFile(json.dumps([plan]).encode()), MemoryFile()
        size, *flags = job.arguments()
        command = [str(self.tools.manifest_runner), file.path, size, TRIALS, *flags]
        settings = [f"CLPERF_PROOF={Proof.NONE}", f"CLPERF_LEAVE_OUTPUTS={leaves}"]
        try:
            done = process.run(
                [*command, "--budget", "0.1", "--json", answer.path], job.timeout, settings
            )
        except process.HungError:
            return Result.failed(job.case, Outcome.BROKEN, f"{NEVER_ENDS} in {job.timeout:.0f} s")
        text = Path(answer.path).read_text(errors="replace")
        if text and UNFINISHED not in text:
            return documents.parse(ResultFile, text, "its result").results[0]
        said = re.sub(r"^(error|broken): ", "", done.stderr.strip()[-500:])
        ending = f"it {process.describe_exit(done.code)} {said}".strip()
        message = f"{NEVER_ENDS} in 3 s" if done.code == -signal.SIGALRM else ending
        return Result.failed(job.case, Outcome.BROKEN, message)

    def listing(self, name: str, source: str, options: str) -> tuple[Result, str]:
        """What perf/manifest/signature.hpp describes, if the result is ok."""
        listed = MemoryFile()
        job = Job(Path(name), Case("listing", "tuned", "float", 1), self.device, BUILD_SECONDS)
        plan: dict[str, Any] = {
            "name": "listing",
            "type": "f4",
            "source_name": name,
            "source": source,
        }
        plan |= {
            "options": options,
            "signatures": listed.path,
            "needs_fp64": False,
            "verify": False,
        }
        plan |= {key: [] for key in ("parameters", "buffers", "steps", "order")} | {
            "bytes": 0,
            "items": 1,
        }
        result = self._run(job, plan)
        self.longest_build = max(self.longest_build, (result.build_ns or 0) / 1e9)
        return result, Path(listed.path).read_text(errors="replace")

    def attempt(self, manifest: str, size: int) -> Trial:
        """On a CPU device, the kernel may overrun its buffers, and the trial says how far."""
        job = self.job(manifest, size)
        try:
            plan, _data = Instance.of(job).plan()
        except (UsageError, UnfitError) as error:
            return Trial(Result.failed(job.case, Outcome.SKIPPED, str(error)))
        names = [buffer["name"] for buffer in plan["buffers"]]
        report, folder = MemoryFile(bytes(16 * len(names))), OutputFolder()
        result = self._run(job, plan | {"overruns": report.path}, folder.path)
        reached = dict(
            zip(names, struct.iter_unpack("qq", Path(report.path).read_bytes()), strict=True)
        )
        before, past = (
            {name: pair[i] for name, pair in reached.items() if pair[i]} for i in (0, 1)
        )
        return Trial(result, before, past, folder)
