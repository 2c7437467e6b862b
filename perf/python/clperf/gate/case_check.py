"""Judges one case against its baseline, and tells the code from the machine.

`check` and `audit` both come through here.
"""

import contextlib
import os
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from clperf.gate import oracle, skipped_work
from clperf.gate.diagnosis import Diagnosis
from clperf.gate.drift import DriftSearch, Patience
from clperf.gate.pair_check import PairCheck, failure_of
from clperf.measure import comparison, probing
from clperf.measure.comparison import Comparison
from clperf.measure.probing import Probe
from clperf.measure.sampler import FRESH, Sampler
from clperf.model.causes import Cause, Kind
from clperf.model.errors import UsageError
from clperf.model.job import Job
from clperf.model.units import listed
from clperf.model.verdicts import Finding, Method, Verdict
from clperf.programs import driver_files
from clperf.stats.judge import Policy
from clperf.store import references
from clperf.store.baselines import Baseline
from clperf.store.references import Code, Reference
from clperf.system import machine
from clperf.system.machine import Conditions

UNFOLLOWED = "this system forbids tracing, so the files that it uses could not be followed or kept"


class NoReferenceError(Exception):
    """Its text says why there is none, and how to get one."""


def unjudged(job: Job, why: str, sample: Sampler = FRESH) -> Verdict:
    """A case with nothing to compare with still has to be right."""
    (result,) = sample([job], probing.BRIEF)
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
    find_reference: Callable[[], Reference]
    """Called only if the code has changed. Raises NoReferenceError."""
    policy: Policy
    conditions: Conditions
    swing: float = 1.0
    """See `drift.usual_swing`."""
    all_cores: bool = True
    sample: Sampler = FRESH
    diagnosis: Diagnosis | None = None
    patience: Patience | None = None
    comparisons: list[Comparison] = field(default_factory=list)
    """Everything that `check` has run."""

    def check(self, job: Job, recorded: Job | None = None) -> Verdict:
        """`recorded` is the job that the baseline stands for, if that is not `job`. An audit gives
        it, and `job` then counts as changed whatever its files are."""
        if recorded and recorded.case != job.case:
            self.baseline = replace(self.baseline, entry=replace(self.baseline.entry, outputs=None))
        verdict = self._check(job, recorded)
        if oracle.is_mismatch(verdict):
            return replace(verdict, message=f"{verdict.message}; {oracle.IF_MEANT}")
        return verdict

    def _against_recorded(self, new: Probe) -> Probe | Verdict:
        entry = self.baseline.entry
        return oracle.against_recorded(entry.outputs or [], new, entry.pace, self.sample)

    def _as_recorded(self, reference: Reference, job: Job) -> Job:
        entry = self.baseline.entry
        return reference.standing_in_for(
            replace(entry.applied_to(job), kernel_path=entry.kernel_path)
        )

    def _probes(self, job: Job, recorded: Job | None) -> tuple[Probe | None, Probe]:
        """The old code's comes along if it is plain beforehand that the two will be compared, and
        each can verify its own result."""
        entry = self.baseline.entry
        kept = references.find(self.baseline.recording.reference, job.case.workload)
        together = kept and job.pairs_at_once > 1 and entry.verified and not entry.outputs
        if kept and together and (recorded or not kept.has_program_of(job)):
            with contextlib.suppress(NoReferenceError):
                old_job = self._as_recorded(self.find_reference(), recorded or job)
                old, new = probing.probe_in_pairs(old_job, job, entry.pace, self.sample)
                # Only the old code's proof can show what an unverified one no longer writes.
                return old if new.result.verified else None, new
        return None, probing.probe(job, entry.pace, self.sample)

    def _check(self, job: Job, recorded: Job | None) -> Verdict:
        entry = self.baseline.entry
        # An argument that only one side gets would move its heap.
        job = replace(entry.applied_to(job), kernel_path=job.kernel_path or entry.kernel_path)
        old, new = self._probes(job, recorded)
        if failed := next((run for run in [new.result, *new.in_turns] if not run.ok), None):
            return failure_of(replace(new, result=failed), Method.STORED)
        if recorded is None and self._is_unchanged(new):
            return self._diagnosed(self._judge_machine(new), new)
        if lost := skipped_work.lost_output(entry.written, new.result):
            return Verdict(job.case.name, Finding.WRONG, message=lost)
        try:
            reference = self.find_reference()
        except NoReferenceError as why:
            return self._by_stored(new, "no reference", str(why))
        old = old or probing.probe(
            self._as_recorded(reference, recorded or job), sample=self.sample
        )
        return self._against_reference(reference, old, new)

    def _renewed(self, probe: Probe) -> tuple[list[str], list[str]]:
        """The libraries in the system's folders that are newer than the baseline: those that a
        package or the driver brought, and those that the user put there."""
        ended = self.baseline.recording.ended
        newer = [
            p for p in probe.files.installed if os.path.exists(p) and os.path.getmtime(p) > ended
        ]
        own = [p for p in newer if not machine.is_packaged(p)]
        own = [p for p in own if p not in driver_files.of_job(probe.job)]
        return [path for path in newer if path not in own], own

    def _is_unchanged(self, new: Probe) -> bool:
        job, files = new.job, new.files
        code = Code(job.case.workload, job.executable, job.kernel_dir, files)
        seen_whole = files.followed and not files.gaps and not self._renewed(new)[1]
        same_kernels = (job.kernel_path or "") == self.baseline.entry.kernel_path
        if not (seen_whole and same_kernels and code.name == self.baseline.recording.reference):
            return False
        # This brings back a reference that was lost.
        with contextlib.suppress(UsageError):
            code.keep()
        return True

    def _surroundings(self, probe: Probe) -> list[Cause]:
        updated = [os.path.basename(path) for path in self._renewed(probe)[0]]
        changes = self.conditions.changes_since(self.baseline.recording.conditions)
        return changes + [Cause(Kind.DRIVER, "", f"new {listed(updated)}")] * bool(updated)

    def _causes(self, probe: Probe) -> list[str]:
        return [cause.message for cause in self._surroundings(probe)]

    def _diagnosed(self, verdict: Verdict, probe: Probe) -> Verdict:
        if self.diagnosis is None:
            return verdict
        stored = self.baseline.entry.facts
        return self.diagnosis.of_stored(verdict, stored, probe, self._surroundings(probe))

    def _drift_search(self, causes: list[str]) -> DriftSearch:
        swing, patience = (1, None) if causes else (self.swing, self.patience)
        return DriftSearch(self.baseline.entry, self.policy, swing, self.sample, patience)

    def _drift_note(self, subject: str, ratio: float, causes: list[str]) -> str:
        unexplained = "no change of driver, clocks or load was seen"
        return (
            f"{subject} now takes {ratio:.2f}x its stored time: {', '.join(causes) or unexplained}"
        )

    def _judge_machine(self, new: Probe) -> Verdict:
        """Code that has not changed cannot be slower."""
        causes, compared = self._causes(new), self._against_recorded(new)
        if isinstance(compared, Verdict):
            changes = f" ({', '.join(causes)})" if causes else ""
            note = f"the code is as it was recorded, but its answer is not{changes}"
            return replace(compared, unchanged=True).with_note(note)
        new = compared
        self.comparisons.append(done := self._drift_search(causes).run(new.job, new.lone_run))
        verdict = done.verdict(new.job.case.name, self.policy)
        if verdict.ratio is None:
            return verdict
        verdict = replace(verdict, unchanged=True, code_ratio=1.0, machine_ratio=verdict.ratio)
        if verdict.verdict is Finding.DRIFT:
            return verdict.with_note(self._drift_note("the same code", done.ratio, causes))
        return verdict

    def _by_stored(self, new: Probe, situation: str, remedy: str) -> Verdict:
        return self._diagnosed(self._against_stored(new, situation, remedy), new)

    def _against_stored(self, new: Probe, situation: str, remedy: str) -> Verdict:
        entry, made = self.baseline.entry, self.baseline.recording
        if isinstance(compared := self._against_recorded(new), Verdict):
            return compared.with_note(situation)
        new = compared
        same_host = made.site == new.job.device.site
        slack = comparison.HOST_SLACK_NS if same_host else comparison.FOREIGN_HOST_SLACK_NS
        done = comparison.compare_with_stored(
            entry.minima, new.job, entry.pace, self.policy, self.sample, new.lone_run, slack
        )
        self.comparisons.append(done)
        verdict = done.verdict(new.job.case.name, self.policy)
        verdict = skipped_work.doubting_speed_up(verdict, None, new, self.sample)
        if verdict.detectable is None:
            return verdict
        note = f"{situation}: the stored times can show slowdowns from {verdict.detectable:.0%}"
        if verdict.verdict is Finding.SLOWER and (causes := self._causes(new)):
            note += f"; the machine has changed too ({', '.join(causes)})"
        unsure = verdict.verdict in (Finding.INCONCLUSIVE, Finding.SLOWER)
        parts = [verdict.message, note, remedy * unsure]
        return replace(verdict, message="; ".join(filter(None, parts)))

    def _against_reference(self, reference: Reference, old: Probe, new: Probe) -> Verdict:
        remedy = "`baseline record` on code that you trust would settle it"
        if not old.result.ok:
            return self._by_stored(
                new, f"the reference no longer runs ({old.result.message})", remedy
            )
        pair = PairCheck(
            self.policy, self.all_cores, self.sample, self.conditions.busy_cores, self.diagnosis
        )
        verdict = pair.judge(old, new, self.baseline.entry.pace)
        self.comparisons += pair.comparisons
        paired = next(iter(pair.comparisons), None)
        if paired and paired.baseline_failed and paired.finding is not Finding.WRONG:
            why = paired.failure().message
            return self._by_stored(new, f"the reference no longer runs ({why})", remedy)
        if paired is None or verdict.ratio is None:
            return verdict

        strangers = reference.strangers(old.files, self.baseline.recording.ended)
        strangers += self._renewed(old)[1]
        doubts = [f"{listed(strangers)} could not be kept"] * bool(strangers) + list(old.files.gaps)
        if old.files.followed and not doubts:
            return self._allow_for_machine(verdict, old, paired)
        if verdict.verdict is Finding.SLOWER:
            return verdict
        # Both sides may have run the new code, so their likeness shows nothing.
        situation = f"the reference may not be the old code ({'; '.join(doubts) or UNFOLLOWED})"
        stored = self._by_stored(new, situation, remedy)
        if doubts or stored.verdict not in (Finding.PASS, Finding.FASTER, Finding.INCONCLUSIVE):
            return stored
        return verdict.with_note(UNFOLLOWED)

    def _allow_for_machine(self, verdict: Verdict, old: Probe, paired: Comparison) -> Verdict:
        """Turns `pass` into `drift` if the reference has slowed down as well."""
        causes = self._causes(old)
        search = self._drift_search(causes)
        if not search.drifting_clock(paired.baseline_runs):
            return verdict
        # Taking turns slows both sides a little, so the reference runs alone, as it was recorded.
        self.comparisons.append(alone := search.run(oracle.against_itself(old).job))
        if alone.finding is not Finding.DRIFT:
            return verdict
        note = self._drift_note("the reference itself", alone.ratio, causes)
        verdict = replace(verdict, machine_ratio=alone.ratio).with_note(note)
        if verdict.verdict not in (Finding.PASS, Finding.FASTER):
            return verdict
        drifted = alone.verdict(verdict.case, self.policy)
        verdict = replace(
            verdict,
            verdict=Finding.DRIFT,
            ratio=drifted.ratio,
            interval=drifted.interval,
            clock=drifted.clock,
            time_ns=drifted.time_ns,
            baseline_ns=drifted.baseline_ns,
            code_ratio=verdict.ratio,
        )
        return self._diagnosed(verdict, old)
