"""Judges what a case costs besides its time: building its kernels, and device memory."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from clperf.gate import proofs
from clperf.gate.judge_case import CaseJudge, is_alike
from clperf.measure import cold_starts
from clperf.measure.probing import Probe
from clperf.model import parts
from clperf.model.cases import Case
from clperf.model.causes import Cause, Kind
from clperf.model.errors import ClperfError
from clperf.model.results import Clock, Result
from clperf.model.units import duration
from clperf.model.verdicts import Finding, Method, Missing, Reason, Verdict
from clperf.stats.judge import Policy

LEAST_MEMORY_CHANGE = 1 << 20


def _earned(figures: Verdict) -> Verdict:
    """The whole's case answers for the other proofs."""
    return proofs.earned(figures, Finding.PASS, proofs.Proofs(None, None, None, None, None))


def _peak_bytes(probe: Probe, runs: Sequence[Result]) -> list[int]:
    if isinstance(probe.result, parts.WholeResult):
        return [parts.whole_in(run).use.peak_bytes for run in [probe.result, *runs] if run.ok]
    peak = probe.demands().peak_bytes
    return [probe.result.buffer_bytes + probe.result.scratch_bytes if peak is None else peak]


@dataclass
class _Costs:
    judge: CaseJudge
    old: Probe
    new: Probe

    def memory(self, name: str, threshold: float) -> Verdict | None:
        """It needs no statistics. Where the peak varies, the closest of the two sides' count."""
        done = self.judge.comparisons[0]
        before = max(_peak_bytes(self.old, done.baseline_runs))
        now = min(_peak_bytes(self.new, done.candidate_runs))
        has_grown = now - before > max(threshold * before, LEAST_MEMORY_CHANGE)
        was, use = (parts.whole_in(probe.result).use for probe in (self.old, self.new))
        figures = Verdict(
            name,
            Finding.SLOWER if has_grown else Finding.INCONCLUSIVE,
            ratio=now / before if before and now else None,
            method=Method.LOCKSTEP,
            message=use.leak_since(was),
            threshold=threshold,
            unit="B",
            values=[before, now],
        )
        if has_grown:
            return figures.with_note("it needs more device memory")
        return _earned(figures) if before or now else None

    def builds(self, name: str, threshold: float) -> Verdict | None:
        """Timed only if the compiler gets other text, or is another."""
        old, new = self.old.job, self.new.job
        texts = before, after = self.old.demands().texts, self.new.demands().texts
        if not (before and after):
            said = "some of its kernels come as binaries, so building them cannot be timed"
            has_kernels = parts.whole_in(self.new.result).use.launches
            skipped = Verdict(name, Finding.SKIPPED, message=said, reason=Reason.MINOR_PART)
            return skipped if has_kernels else None
        figures = Verdict(name, Finding.INCONCLUSIVE, method=Method.LOCKSTEP)
        if (before, old.device) == (after, new.device):
            return _earned(replace(figures, ratio=1.0, unchanged=True))
        try:
            found = cold_starts.timed(old, new, texts, threshold)
        except ClperfError as error:
            seen = f"a start from a cold cache could not be timed: {error}"
            return proofs.unproven(name, Missing.TIME, proofs.Doubt(Reason.COLD_START, seen))
        figures = replace(
            figures,
            ratio=found.new_ns / found.old_ns if found.old_ns and found.new_ns else None,
            clock=Clock.HOST,
            time_ns=found.new_ns or None,
            baseline_ns=found.old_ns or None,
            threshold=max(threshold, cold_starts.LEAST_MARGIN),
            processes=found.pairs,
        )
        if not found.has_grown:
            return _earned(figures)
        took = f"{duration(found.new_ns)}, was {duration(found.old_ns)}"
        seen = f"building its kernels from a cold cache takes {took}"
        cause = Cause(Kind.BUILDS, "", seen, found.old_ns, found.new_ns)
        return replace(figures.overruled(Finding.SLOWER, Reason.COLD_START), causes=[cause])


def verdicts(
    judge: CaseJudge, others: list[Verdict], policy_for: Callable[[Case], Policy]
) -> list[Verdict]:
    """For a case that was run beside its old code. `others` begin with that case's own verdict.
    Building is dear to time, so it is not where one of them fails already."""
    old, new, whole = judge.old_probe, judge.new_probe, others[0]
    is_paired = judge.comparisons and whole.method is Method.LOCKSTEP and whole.ratio
    if not (old and new and is_paired and whole.missing in (None, Missing.TIME)):
        return []
    costs, found = _Costs(judge, old, new), []
    tests = {parts.MEMORY: costs.memory}
    if not any(verdict.verdict is Finding.SLOWER and verdict.fails for verdict in others):
        tests[parts.BUILDS] = costs.builds
    for part, test in tests.items() if new.files.loaded_opencl else []:
        case = parts.case_for(judge.job.case, part)
        try:
            verdict = test(case.name, policy_for(case).threshold)
        except ClperfError as error:
            verdict = Verdict(case.name, Finding.SKIPPED, message=f"it was not measured: {error}")
        found += [verdict.checked_by(whole.checked)] if verdict else []
    return found


def verdict_and_failures(judge: CaseJudge, policy_for: Callable[[Case], Policy]) -> list[Verdict]:
    """For a case without parts. Its costs would treble the rows of a suite of kernels, so only
    those that fail are kept."""
    found, old, new = [judge.verdict()], judge.old_probe, judge.new_probe
    if old and new and is_alike(old, new):
        return found
    return found + [each for each in verdicts(judge, found, policy_for) if each.fails]
