"""Judges a case for a card that is not there. The device at hand gives the answers and the data,
and the model gives the time."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from clperf.diagnosis.diagnosis import Diagnosis
from clperf.explain import warps
from clperf.gate import oracle, proofs
from clperf.gate.judge_case import is_alike
from clperf.gate.old_side import OldSide, Untimed
from clperf.gate.plan import Aim, Plan
from clperf.gate.proofs import Doubt, Proofs
from clperf.gate.suites import Suite
from clperf.gpu_model import sides
from clperf.measure import probing
from clperf.measure.part_choice import GATED_SHARE
from clperf.measure.probing import Probe
from clperf.measure.sampler import FRESH
from clperf.model import parts
from clperf.model.cards import Target
from clperf.model.cases import Case
from clperf.model.errors import ClperfError
from clperf.model.estimates import Estimate, NotModelledError, Seen, summed
from clperf.model.job import Job
from clperf.model.outputs import Checked
from clperf.model.pace import Pace
from clperf.model.results import Clock, Outcome
from clperf.model.verdicts import Finding, Method, Missing, Reason, Verdict
from clperf.stats.judge import WIDEST_DOUBT, Policy

# Nearly all harmless edits are estimated under this; docs/targets.md has the figures.
THRESHOLD = 0.1
# A CPU runs so many instructions of work-items in under a second.
AFFORDABLE = 1e9


@dataclass
class _Disguised(Untimed):
    """Its stored times are of no use."""

    dress: Callable[[Job], Job] = field(kw_only=True)

    def job(self, new: Job) -> Job:
        return self.dress(self.side.job(new))

    def had_its_files(self, old: Probe, new: Probe) -> bool:
        return self.side.had_its_files(old, new)


def _unmodelled(case: str, target: Target, why: object) -> Verdict:
    doubt = Doubt(Reason.NOT_MODELLED, f"it cannot be modelled for {target.card.name}: {why}")
    return replace(proofs.unproven(case, Missing.TIME, doubt), method=Method.MODEL)


def _doubt(old: Estimate, new: Estimate, is_open: bool) -> Doubt | None:
    before, after = ([k.launches.assembly for k in side.kernels] for side in (old, new))
    if {*map(tuple, before)} - {()} != {*map(tuple, after)} - {()}:
        seen = "its inline assembly has changed, which the card may run and the model cannot"
    elif old.at_least or new.at_least:
        seen = "a work-item runs for longer than the model follows it"
    elif is_open:
        seen = "its work-groups differ too much for a sample to show its time"
    else:
        return None
    return Doubt(Reason.NOT_MODELLED, seen)


def _timed(case: Case, old: Estimate, new: Estimate, threshold: float, others: Proofs) -> Verdict:
    # The groups are spread evenly, which at least halves the error of a random sample.
    ratio, margin = new.ns / old.ns, 1 + math.hypot(old.error, new.error) / 2
    is_slower = ratio / margin > 1 + threshold and not old.at_least
    is_faster = ratio * margin < 1 / (1 + threshold)
    figures = Verdict(
        case.name,
        Finding.SLOWER if is_slower else Finding.INCONCLUSIVE,
        ratio=ratio,
        method=Method.MODEL,
        message="at least, since the model gave up on a work-item"
        if is_slower and new.at_least
        else "",
        clock=Clock.DEVICE,
        time_ns=new.ns,
        baseline_ns=old.ns,
        threshold=threshold,
        causes=warps.causes(old, new) if is_slower or is_faster else [],
    )
    doubt = _doubt(old, new, ratio * margin > 1 + WIDEST_DOUBT * threshold)
    finding = Finding.FASTER if is_faster else Finding.PASS
    return proofs.earned(figures, finding, replace(others, time=doubt))


@dataclass
class _Model:
    case: Case
    target: Target
    threshold_of: Callable[[Case], float]
    diagnosis: Diagnosis
    kernels: list[Verdict] = field(default_factory=list)

    def _estimates(self, old: Probe, new: Probe) -> tuple[Estimate, Estimate]:
        probes = [new] if is_alike(old, new) else [old, new]
        jobs = [replace(p.job.at_size(self.case.size), expected_outputs=None) for p in probes]
        found = sides.estimates(jobs, self.target.card, [*old.files.read, *new.files.read])
        for probe, side in zip(probes, found, strict=True):
            earlier = parts.whole_in(probe.result).use.launches
            if earlier not in (0, side.use.launches):
                raise NotModelledError(f"it made {earlier} launches, and then {side.use.launches}")
        if not found[0].kernels:
            raise NotModelledError("it launches no kernel")
        return found[0], found[-1]

    def _wrong_at_size(self, old: Probe, new: Probe, work: Estimate) -> Verdict | None:
        """The answer was checked at the CPU's size. An index may overflow only at the card's."""
        steps = sum(
            summed(k.launches.counts.lines)[Seen.LANE] * k.launches.times for k in work.kernels
        )
        if new.job.case == self.case or steps > AFFORDABLE or is_alike(old, new):
            return None

        def probe(small: Probe) -> Probe:
            job = replace(small.job.at_size(self.case.size), expected_outputs=None)
            return probing.probe(job, Pace(trials=1))

        if (large := probe(new)).result.outcome is Outcome.SKIPPED:
            return None
        if not large.result.ok:
            return proofs.failed(large.result, Method.MODEL)
        if not (large.result.outputs and (before := probe(old)).result.ok):
            return None
        found = oracle.against_old(before, large, FRESH)
        return found if isinstance(found, Verdict) else None

    def _of_kernels(self, old: Estimate, new: Estimate, others: Proofs) -> list[Verdict]:
        """An application's. A kernel that has taken over from another is left to the whole."""
        found = []
        for name in new.names if {*old.names} <= {*new.names} else []:
            before, after = old.only([name]), new.only([name])
            if before.kernels and after.ns >= GATED_SHARE * (new.ns - new.transfer_ns):
                case = parts.case_for(self.case, f"{parts.KERNEL}={name}")
                found.append(_timed(case, before, after, self.threshold_of(case), others))
        total = parts.case_for(self.case, parts.ALL_KERNELS)
        sums = old.only(old.names), new.only(new.names)
        return [*found, _timed(total, *sums, self.threshold_of(total), others)]

    def verdict(self, old: Probe, new: Probe, others: Proofs) -> Verdict:
        try:
            before, after = self._estimates(old, new)
        except ClperfError as error:
            return _unmodelled(self.case.name, self.target, error)
        if how := after.use.given_up_since(before.use):
            return Verdict(self.case.name, Finding.BROKEN, message=how, reason=Reason.GAVE_UP)
        verdict = _timed(self.case, before, after, self.threshold_of(self.case), others)
        if not verdict.fails and (wrong := self._wrong_at_size(old, new, after)):
            return wrong
        if isinstance(new.result, parts.WholeResult):
            self.kernels = self._of_kernels(before, after, others)
        checked = Checked.REFERENCE if new.job.expected_outputs else new.result.checked
        self.kernels = [each.checked_by(checked) for each in self.kernels]
        return self.diagnosis.of_estimates(verdict.checked_by(checked), old, new, [before, after])


def _old_side(plan: Plan, aim: Aim, cases: list[Case]) -> OldSide | None:
    """What this machine has recorded or trusts comes before the commit of the card's baselines."""
    olds = (each.old_side(case) for each in (aim.real, plan) for case in cases)
    return next(filter(None, olds), None)


def verdicts(
    plan: Plan, aim: Aim, case: Case, policy_for: Callable[[Case], Policy]
) -> list[Verdict]:
    """Its own, those of an application's kernels, and those of tests that fail or are lost."""
    workload, target = plan.build.workload(case.workload), aim.target
    small = sides.for_answers(workload, case)
    recorded = [replace(case, size=size) for size in workload.cpu_sizes.gate]
    old = _old_side(plan, aim, [small, case, *recorded])
    judge = plan.judge_for(small, policy_for(case), FRESH)

    def dress(job: Job) -> Job:
        return sides.disguised(job, target)

    def threshold_of(each: Case) -> float:
        return max(policy_for(each).threshold, THRESHOLD)

    model = _Model(case, target, threshold_of, judge.diagnosis or Diagnosis())
    disguised = old and _Disguised(old, dress=dress)
    judge = replace(judge, job=dress(judge.job), old=disguised, model=model.verdict)
    suite = Suite.of(judge, [])
    judge = suite.narrowed(judge)
    verdict = replace(judge.verdict(), case=case.name)
    if verdict.verdict is Finding.NEW:
        verdict = replace(verdict, time_ns=None, minima_ns=[], clock=None)
    elif verdict.verdict in (Finding.BROKEN, Finding.SKIPPED) and judge.fails_on_both_sides():
        verdict = _unmodelled(case.name, target, f"neither side runs here: {verdict.message}")
    return [verdict, *model.kernels, *suite.untimed(case, is_trusted=judge.trusts_rules)]
