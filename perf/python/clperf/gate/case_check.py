"""Judges one case against its baseline, and tells the code from the machine.

`check` and `audit` both come through here.
"""

import statistics
from dataclasses import dataclass, field, replace

from clperf.measure.comparison import (
    Comparison,
    Question,
    Sampler,
    compare_in_lockstep,
    compare_with_stored,
    find_pace,
)
from clperf.measure.runner import in_lockstep
from clperf.model.job import Job
from clperf.model.verdicts import Finding, Verdict
from clperf.stats import judge
from clperf.stats.judge import Policy
from clperf.store.baselines import Baseline
from clperf.store.references import Reference
from clperf.system.machine import Conditions


def unjudged(job: Job, why: str, sample: Sampler = in_lockstep) -> Verdict:
    """A case with nothing to compare with still has to be right."""
    result, _ = find_pace(job, sample)
    if not result.ok:
        return Verdict(job.case.name, Finding(result.outcome), message=result.message)
    return Verdict(
        job.case.name,
        Finding.NEW,
        message=why,
        clock=result.best_clock,
        time_ns=result.best_ns,
        bytes=result.bytes,
        processes=1,
        minima_ns=[result.best_ns],
        verified=result.verified,
    ).with_note(result.message)


@dataclass
class Gate:
    baseline: Baseline
    reference: Reference | None
    policy: Policy
    conditions: Conditions
    sample: Sampler = in_lockstep
    comparisons: list[Comparison] = field(default_factory=list)
    """Everything that `check` has run."""

    def check(self, job: Job, recorded: Job | None = None) -> Verdict:
        """`recorded` is the job that the baseline stands for, if that is not `job`."""
        entry = self.baseline.entry
        job = entry.applied_to(job)
        if self.reference is None:
            return self._without_reference(job)

        # Under another driver, a faster machine could cancel slower code in the stored numbers.
        same_driver = self.conditions.driver == self.baseline.recording.conditions.driver
        if same_driver and judge.stored_can_decide(entry.minima(entry.best_clock), self.policy):
            # Anything but a sure pass goes to lockstep, so a second run would add nothing.
            stored = self._against_stored(job, lambda *_: False)
            fresh = [run.minimum(stored.clock) for run in stored.candidate_runs if run.ok]
            if not fresh or (
                stored.finding is Finding.PASS
                and judge.surely_passes(entry.minima(stored.clock), fresh, self.policy)
            ):
                return stored.verdict(job.case.name, self.policy)

        old = replace(
            entry.applied_to(recorded or job),
            executable=self.reference.executable,
            kernel_dir=self.reference.kernel_dir,
            kernel_path=entry.kernel_path,
        )
        # An argument that only one side gets would move its heap.
        job = replace(job, kernel_path=job.kernel_path or entry.kernel_path)
        paired = compare_in_lockstep(old, job, entry.pace, self.policy, self.sample)
        self.comparisons.append(paired)
        verdict = paired.verdict(job.case.name, self.policy)
        if paired.baseline_failed and paired.finding is not Finding.WRONG:
            # A reference can stop working, as when a library that it loads is gone.
            why = f"the reference no longer runs ({paired.failure().message})"
            return self._without_reference(job).with_note(why)
        if paired.judgement is None:
            return verdict
        return self._allow_for_machine(verdict, old, paired)

    def _against_stored(self, job: Job, worth_another: Question = lambda *_: True) -> Comparison:
        entry = self.baseline.entry
        done = compare_with_stored(
            entry.minima, job, entry.pace, self.policy, self.sample, worth_another
        )
        self.comparisons.append(done)
        return done

    def _changes(self) -> list[str]:
        return self.conditions.changes_since(self.baseline.recording.conditions)

    def _without_reference(self, job: Job) -> Verdict:
        verdict = self._against_stored(job).verdict(job.case.name, self.policy)
        if verdict.detectable is None:
            return verdict
        note = f"no reference: stored numbers show slowdowns from {verdict.detectable:.0%}"
        if verdict.verdict is Finding.SLOWER and self._changes():
            note += f"; the machine has changed too ({', '.join(self._changes())})"
        return verdict.with_note(note)

    def _allow_for_machine(self, verdict: Verdict, old: Job, paired: Comparison) -> Verdict:
        """Turns `pass` into `drift` if the reference has slowed down as well."""
        entry = self.baseline.entry
        clock = paired.clock if entry.minima(paired.clock) else entry.best_clock
        if not all(result.samples(clock) for result in paired.baseline_runs):
            clock = paired.clock
        stored = entry.minima(clock) or entry.minima_ns
        in_turns = statistics.median(result.minimum(clock) for result in paired.baseline_runs)
        if not judge.all_slower(stored, [in_turns], self.policy):
            return verdict
        # Taking turns slows both sides a little, so the reference runs alone, as it was recorded.
        alone = self._against_stored(old, judge.all_slower)
        if alone.judgement is None or alone.finding is not Finding.SLOWER:
            return verdict
        ratio = alone.judgement.ratio
        causes = ", ".join(self._changes()) or "no change of driver, clocks or load was seen"
        verdict = replace(verdict, machine_ratio=ratio).with_note(
            f"the reference itself now takes {ratio:.2f}x its stored time: {causes}",
        )
        code_is_fine = verdict.verdict in (Finding.PASS, Finding.FASTER)
        return replace(verdict, verdict=Finding.DRIFT) if code_is_fine else verdict
