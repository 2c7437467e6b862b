"""An application under audit. The layer plants its slowdowns: after each launch of one kernel it
holds the program up for a share of the kernel's time, and counts that as the kernel's."""

import itertools
import time
from dataclasses import replace

from clperf.audit.gating import AuditedGate
from clperf.audit.subject import AuditVerdict
from clperf.gate import family
from clperf.gate.criteria import Criteria
from clperf.gate.judge_case import CaseJudge
from clperf.measure import part_choice
from clperf.measure.sampler import Sampler
from clperf.model import parts
from clperf.model.cases import Case
from clperf.model.errors import ClperfError, UsageError
from clperf.model.job import Job
from clperf.model.verdicts import Finding, Verdict
from clperf.stats.judge import Policy


class ApplicationSubject:
    def __init__(self, job: Job, kernel: str, gate: AuditedGate) -> None:
        """An empty `kernel` stands for each that can fail the gate, in turn."""
        self._job, self._gate = job, gate
        self._recorded = part_choice.recorded_times(gate.baselines, job.case)
        kernels = part_choice.kernels_in(self._recorded)
        gated = list(map(parts.kernel_in, part_choice.gated(kernels, kernels)))
        if not gated or (kernel and kernel not in gated):
            choices = ", ".join(gated) or "(none)"
            raise UsageError(f"cannot audit {job.case.name}; its gated kernels are: {choices}")
        self._kernels = [kernel] if kernel else gated
        self._turns: dict[float, itertools.cycle[str]] = {}

    def _verdicts(self, settings: list[str]) -> list[Verdict]:
        def judge(case: Case, policy: Policy, sample: Sampler) -> CaseJudge:
            recorded = replace(self._job, case=case)
            slowed = replace(recorded, environment=(*recorded.environment, *settings))
            return self._gate.judge(recorded, slowed, policy, sample)

        runs, whole = family.runs_for(Criteria()), self._job.case
        return family.Family(whole, judge, self._gate.policy_for, self._recorded, runs).verdicts()

    def trial(self, slowdown: float) -> AuditVerdict:
        """Unchanged, any `slower` is a false alarm. Slowed, that kernel alone must be blamed."""
        kernel = next(self._turns.setdefault(slowdown, itertools.cycle(self._kernels)))
        settings = [f"CLPERF_SLOWED={kernel}={round(1e6 * slowdown)}"] if slowdown else []
        began = time.monotonic()
        whole, *kernels = self._verdicts(settings)
        seconds = time.monotonic() - began
        if whole.ratio is None:
            raise ClperfError(f"cannot audit {whole.case}: it is {whole.verdict}: {whole.message}")
        if slowdown:
            name = parts.case_for(self._job.case, f"{parts.KERNEL}={kernel}").name
            verdict = next((v for v in kernels if v.case == name), whole)
            others = (v for v in kernels if parts.kernel_in(parts.part_of(Case.parse(v.case))))
            misled = any(v.verdict is Finding.SLOWER for v in others if v is not verdict)
            finding = Finding.INCONCLUSIVE if misled else verdict.verdict
        else:
            verdict, finding = whole, min([whole, *kernels], key=lambda v: v.severity).verdict
        ratio = verdict.ratio_of_code or 1.0
        size, method = self._job.case.size, verdict.method
        fails = any(each.fails for each in [whole, *kernels])
        return AuditVerdict(
            verdict.case,
            slowdown,
            size,
            finding,
            method,
            ratio,
            verdict.processes,
            seconds,
            {},
            fails,
        )
