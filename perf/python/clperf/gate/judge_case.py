"""Judges one case against its old side. Every command that gives verdicts comes through here."""

import contextlib
import functools
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from clperf.diagnosis.diagnosis import Diagnosis
from clperf.gate import (
    fresh_inputs,
    old_terms,
    oracle,
    other_inputs,
    proofs,
    second_opinion,
    skipped_work,
)
from clperf.gate.drift import MachineCheck, Surroundings
from clperf.gate.old_side import NoOldCodeError, OldSide
from clperf.gate.other_inputs import Compared, Mismatch
from clperf.gate.proofs import Doubt, Proofs
from clperf.gate.timing import Lockstep, Timing
from clperf.measure import comparison, one_thread, probing
from clperf.measure.comparison import Comparison
from clperf.measure.probing import Probe
from clperf.measure.sampler import FRESH, Sampler
from clperf.measure.variations import Varier, can_vary
from clperf.model.causes import Count
from clperf.model.errors import UsageError
from clperf.model.file_use import FileUse
from clperf.model.job import Job, Proof
from clperf.model.pace import Pace, UnknownPace
from clperf.model.results import Outcome, Result
from clperf.model.units import listed
from clperf.model.variations import Variation
from clperf.model.verdicts import Finding, Method, Missing, Reason, Verdict
from clperf.programs.kinds import program_at
from clperf.stats import stalls
from clperf.stats.judge import Policy
from clperf.store.baselines import Baseline, Entry


def _is_same_code(old: Probe, new: Probe) -> bool:
    a, b = old.code_name, new.code_name
    return a == b and old.files.followed and old.job.kernel_path == new.job.kernel_path


def _look_alike(old: Job, new: Job) -> bool:
    """Before any run has shown which other files they use."""
    a, b = (program_at(job.executable).snapshot(job.kernel_dir, "") for job in (old, new))
    return a == b


def is_alike(old: Probe, new: Probe) -> bool:
    """Whether one code is set against itself, which cannot have lost its parallelism."""
    a, b = ((p.job.device, p.job.environment) for p in (old, new))
    return a == b and _is_same_code(old, new)


@dataclass
class CaseJudge:
    job: Job
    old: OldSide | None
    """None if the case is new."""
    policy: Policy
    sample: Sampler = FRESH
    around: Surroundings = field(default_factory=Surroundings)
    all_cores: bool = True
    trusts_rules: bool = False
    stale_sources: Callable[[tuple[str, ...]], list[str]] = lambda libraries: []
    """Those that are newer than the program, or than these libraries."""
    why_new: Doubt = Doubt(Reason.ONLY_IN_NEW, "only B has this case")  # noqa: RUF009 - frozen
    diagnosis: Diagnosis | None = None
    model: Callable[[Probe, Probe, Proofs], Verdict] | None = None
    """Takes the place of the clock, once both sides are known to be right."""
    comparisons: list[Comparison] = field(default_factory=list)
    """Those that the verdict rests on."""
    old_probe: Probe | None = None
    new_probe: Probe | None = None
    _wrong_in: Variation | None = None
    _varier: Varier | None = None
    _vary_early: Callable[[], object] = lambda: None

    @property
    def coverage(self) -> Doubt | None:
        stale = self.stale_sources(self.new_probe.files.libraries if self.new_probe else ())
        seen = f"the build is stale: {listed(stale)} changed after it was made"
        return Doubt(Reason.STALE_BUILD, seen) if stale else None

    def warm_up(self) -> None:
        """Both sides at once, where it is plain that both will run."""
        if self.old and self.old.is_plainly_other(self.job):
            with contextlib.suppress(NoOldCodeError):
                program_at(self.job.executable).warm_up_beside(self.job, self.old.job(self.job))

    def verdict(self) -> Verdict:
        verdict = replace(self._verdict(), case=self.job.case.name)
        if verdict.verdict is not Finding.WRONG or self.new_probe is None:
            return verdict
        opinion = second_opinion.on_wrong(self.old_probe, self.new_probe, self._wrong_in)
        return replace(verdict, message="; ".join(filter(None, [verdict.message, opinion])))

    def _verdict(self) -> Verdict:
        if self.old is None:
            self.new_probe = probing.probe(self.job, sample=self.sample)
            return proofs.new(self.new_probe.result, self.why_new.reason, self.why_new.seen)
        new, baseline = self._probe_new(self.old), self.old.baseline
        if failure := next((run for run in [new.result, *new.in_turns] if not run.ok), None):
            return self._failure(self.old, failure)
        if baseline and self.old.is_same_code(new):
            return self._of_same_code(baseline, new)
        try:
            return self._against_old_code(self.old, new)
        except NoOldCodeError as why:
            if baseline:
                return self._by_stored(baseline, new, why.doubt, is_fatal=False)
            return proofs.unproven(new.result.case, Missing.OLD_CODE, why.doubt)

    def _probe_new(self, side: OldSide) -> Probe:
        """The old code's probe comes along where it is plain that the two will be compared."""
        job, pace = self.job, probing.BRIEF
        entry = side.baseline.entry if side.baseline else None
        if entry:
            pace = entry.pace
            # An argument that only one side gets would move its heap.
            job = replace(entry.applied_to(job), kernel_path=job.kernel_path or entry.kernel_path)
        if not self.model and side.is_plainly_other(job):
            # Alone, each side's probe shows whose fault that is.
            with contextlib.suppress(UsageError, NoOldCodeError):
                old = old_terms.with_inputs_of(job, side.job(job))
                self.old_probe, self.new_probe = self._probe_both(old, job, entry)
                return self.new_probe
        self.new_probe = probing.probe(job, pace, self.sample)
        return self.new_probe

    def _probe_both(self, old: Job, new: Job, entry: Entry | None) -> tuple[Probe | None, Probe]:
        """These runs are the comparison's first."""
        differ = program_at(new.executable).is_served and bool(entry or not _look_alike(old, new))
        both = functools.partial(probing.probe_both, sample=self.sample, differ=differ)
        pairs = comparison.pairs_to_start((old, new), 0)
        if new.on_card and entry and entry.facts and entry.facts.counts.get(Count.BUILDS):
            # A compiler's speed differs widely between processes. The variations need room too.
            pairs = max(pairs, min(old.pairs_at_once, new.pairs_at_once) - 1)
        if entry and entry.variations:
            ahead = other_inputs.ahead(old, new, entry.variations, self.sample.spare)
            self._varier, self._vary_early = ahead
        if new.at_once > 2 * pairs:
            both = functools.partial(both, meanwhile=self._vary_early)
        if entry and entry.verified and not entry.outputs:
            pace = comparison.first_pace((old, new), entry.pace)
            # The old code proved its work when it was recorded.
            before, after = both(replace(old, proof=Proof.NONE), new, pace, pairs=pairs)
            # But only its proof can show what code that is now unverified no longer writes.
            needs_proof = not (after.result.verified or after.result.process_per_trial)
            return None if needs_proof else before, after
        # Other pairs wait for the outputs that they are to match.
        one_kind = old.device.type == new.device.type
        unknown = UnknownPace(probing.BRIEF.trials, least_runs=stalls.RUNS, may_exchange=one_kind)
        return both(old, new, unknown)

    def _probe_old(self, side: OldSide, new: Probe) -> Probe:
        job = side.job(replace(new.job, proof=self.job.proof, tracing=self.job.tracing))
        try:
            return probing.probe(old_terms.with_inputs_of(new.job, job), sample=self.sample)
        except UsageError as error:
            # Its manifest does not fit its kernel.
            stale = Result.failed(job.case, Outcome.BROKEN, str(error))
            return Probe(job, stale, FileUse(followed=True))

    def fails_on_both_sides(self) -> bool:
        if self.old is None or self.new_probe is None or self.new_probe.result.ok:
            return False
        with contextlib.suppress(NoOldCodeError):
            return not self._probe_old(self.old, self.new_probe).result.ok
        return False

    def _failure(self, side: OldSide, failure: Result) -> Verdict:
        """A case may not skip what the old code ran on such a device."""
        verdict = proofs.failed(failure, Method.STORED if side.baseline else Method.LOCKSTEP)
        if failure.outcome is not Outcome.SKIPPED or self.new_probe is None:
            return verdict.with_note(one_thread.why_it_fails(self.job, self.sample))
        if side.baseline and not self.job.kernel_path:
            message = f"it has a baseline, but it is skipped now: {failure.message}"
            return replace(verdict.overruled(Finding.BROKEN, Reason.LOST_CASE), message=message)
        with contextlib.suppress(NoOldCodeError):
            old = self._probe_old(side, self.new_probe)
            if old.result.ok and old.job.device.hardware == self.job.device.hardware:
                message = f"A runs it, but B skips it: {failure.message}"
                return replace(verdict.overruled(Finding.BROKEN), message=message)
        return verdict

    def _against_old_code(self, side: OldSide, new: Probe) -> Verdict:
        """Raises NoOldCodeError. Old code that fails gets a second chance, since one that fails
        only now and then would leave the new code unjudged."""
        for _ in range(1 if side.baseline else 2):
            old = self.old_probe = self.old_probe or self._probe_old(side, new)
            found = self._in_lockstep(side, old, new) if old.result.ok else old.result
            if isinstance(found, Verdict):
                return found
            self.old_probe, new, failure = None, replace(new, in_turns=()), found
        if side.baseline:
            raise NoOldCodeError(f"the reference no longer runs ({failure.message})")
        seen = f"the old code is {failure.outcome}: {failure.message}"
        if failure.outcome is Outcome.SKIPPED:
            return proofs.new(new.result, Reason.ONLY_IN_NEW, seen)
        if not (old.files.followed and side.had_its_files(old, new)):
            raise NoOldCodeError(seen)
        mended = proofs.new(new.result, Reason.MENDED, f"it is right now, and {seen}")
        terms = self._terms(old, new)
        if isinstance(terms, Verdict):
            return terms
        # With no time to judge, it is left to show that it did not merely lower the bar.
        doubts = Proofs(self.coverage, side.doubt(old, new), terms.same_work, terms.answer, None)
        unproven = (proofs.unproven(mended.case, *each) for each in doubts.doubts.items())
        return next(unproven, mended)

    def _terms(self, old: Probe | None, new: Probe) -> old_terms.Held | Verdict:
        baseline = self.old.baseline if self.old else None
        if self.trusts_rules:
            return old_terms.Held(None, None)
        return old_terms.hold(baseline.entry if baseline else None, old, new)

    def _on_other_inputs(
        self, old: Probe | None, new: Probe, held: old_terms.Held
    ) -> Compared | Verdict:
        """Only code that has changed, and is still meant to do the same, can be held to them."""
        entry = self.old.baseline.entry if self.old and self.old.baseline else None
        recorded = entry.variations if entry else None
        if held.same_work or held.answer or not can_vary(new):
            return Compared()
        if old is None:
            found = other_inputs.against_recorded(recorded, new)
        elif (
            old.job.case != new.job.case
            or _is_same_code(old, new)
            or (self.trusts_rules and not old_terms.are_alike(old, new))
        ):
            return Compared()
        else:
            self._vary_early()
            found = other_inputs.against_old(old, new, recorded, self._varier)
        if isinstance(found, Mismatch):
            self._wrong_in = found.variation
            return found.verdict(new, Method.LOCKSTEP if old else Method.STORED)
        return found

    def _pace(self, side: OldSide, old: Probe, new: Probe) -> Pace:
        if side.baseline:
            return side.baseline.entry.pace
        exchanges = new.pace.exchanges_memory and old.job.device.type == new.job.device.type
        batch = max(old.pace.batch, new.pace.batch)
        return replace(new.pace, batch=batch, exchanges_memory=exchanges)

    def _in_lockstep(self, side: OldSide, old: Probe, new: Probe) -> Verdict | Result:
        """A result is that of the old code, which has failed."""
        if lost := skipped_work.lost_output(old.result.written, new.result):
            return Verdict(new.result.case, Finding.WRONG, method=Method.LOCKSTEP, message=lost)
        if isinstance(expecting := oracle.against_old(old, new, self.sample), Verdict):
            return expecting
        if isinstance(terms := self._terms(old, new), Verdict):
            return terms
        if isinstance(others := self._on_other_inputs(old, expecting, terms), Verdict):
            return others
        if self.model:
            so_far = Proofs(
                self.coverage, side.doubt(old, new), terms.same_work, terms.answer, None
            )
            return self.model(old, expecting, so_far).with_note(others.note)
        all_cores = self.all_cores and old.job.device.type == new.job.device.type
        all_cores = all_cores and (side.baseline is not None or not is_alike(old, new))
        lockstep = Lockstep(self.policy, self.sample, all_cores, self.around.conditions.busy_cores)
        old = oracle.against_itself(old)
        timing = lockstep.time(old, expecting, self._pace(side, old, new))
        self.comparisons += lockstep.comparisons
        if timing.comparison.baseline_failed:
            return timing.comparison.failure()
        jobs = probing.in_like_conditions(old, expecting)
        if false := skipped_work.false_speed_up(timing.figures, jobs[0], expecting, self.sample):
            return false
        timing = fresh_inputs.in_lockstep(timing, jobs, new, self.policy, self.sample)
        doubt = side.doubt(old, new)
        if doubt and side.baseline and not timing.has_failed:
            # Both sides may have run the new code. The stored times can still show a slowdown.
            return self._by_stored(side.baseline, new, doubt, is_fatal=True)
        all_five = Proofs(self.coverage, doubt, terms.same_work, terms.answer, timing.doubt)
        verdict = proofs.earned(timing.figures.with_note(others.note), timing.finding, all_five)
        if self.diagnosis:
            verdict = self.diagnosis.of_pair(verdict, old, expecting, timing.comparison)
        if side.baseline and verdict.ratio and not doubt:
            return self._machine(side.baseline).beside_lockstep(
                verdict, old, lockstep.comparisons[0]
            )
        return verdict

    def _by_stored(self, baseline: Baseline, new: Probe, why: Doubt, *, is_fatal: bool) -> Verdict:
        """Unless `why` is fatal, the stored times can stand for the old code on their machine."""
        entry, case = baseline.entry, new.result.case
        if lost := skipped_work.lost_output(entry.written, new.result):
            return Verdict(case, Finding.WRONG, message=lost)
        expecting = oracle.against_recorded(entry.outputs or [], new, entry.pace, self.sample)
        if isinstance(expecting, Verdict):
            return expecting.with_note(why.seen)
        if isinstance(terms := self._terms(None, new), Verdict):
            return terms
        if isinstance(others := self._on_other_inputs(None, expecting, terms), Verdict):
            return others.with_note(why.seen)
        is_foreign = baseline.recording.is_from_elsewhere(new.job.device)
        slack = comparison.FOREIGN_HOST_SLACK_NS if is_foreign else comparison.HOST_SLACK_NS
        done = comparison.compare_with_stored(
            entry.minima,
            expecting.job,
            entry.pace,
            self.policy,
            self.sample,
            expecting.lone_run,
            slack,
        )
        self.comparisons.append(done)
        timing, machine = Timing.of(case, done), self._machine(baseline)
        changes = machine.named_changes(new) or (
            [] if timing.has_failed else machine.gains(new.job)
        )
        if false := skipped_work.false_speed_up(timing.figures, None, expecting, self.sample):
            return false
        timing = fresh_inputs.by_itself(timing, expecting, self.sample)
        seen = why.seen
        if timing.figures.detectable:
            seen += f"; the stored times can show slowdowns from {timing.figures.detectable:.0%}"
        if changes:
            seen += f"; the machine has changed too ({', '.join(c.message for c in changes)})"
        doubt = replace(why, seen=seen)
        old_code, time = doubt if is_fatal or changes else None, timing.doubt and doubt
        all_five = Proofs(
            self.coverage, old_code, terms.same_work, terms.answer or others.doubt, time
        )
        figures = timing.figures.with_note(others.note)
        if not (old_code or (time and not timing.has_failed)):
            figures = replace(figures, message="; ".join(filter(None, [figures.message, seen])))
        verdict = proofs.earned(figures, timing.finding, all_five)
        return machine.diagnosed(verdict, expecting, changes)

    def _machine(self, baseline: Baseline) -> MachineCheck:
        return MachineCheck(baseline, self.policy, self.sample, self.around, self.diagnosis)

    def _of_same_code(self, baseline: Baseline, new: Probe) -> Verdict:
        """Its hash is the proof of its code, its work and its time."""
        outputs, machine = baseline.entry.outputs or [], self._machine(baseline)
        search, witness = machine.search(new)
        expecting = oracle.against_recorded(
            outputs, new, baseline.entry.pace, self.sample, is_same_code=True
        )
        if isinstance(expecting, Verdict):
            note = "the code is as it was recorded, but its answer is not"
            if witness.named:
                note += f" ({', '.join(cause.message for cause in witness.named)})"
            return replace(expecting, unchanged=True).with_note(note)
        done = search.run(expecting.job, expecting.lone_run)
        figures = proofs.measured(new.result.case, done)
        if figures.ratio is None:
            return figures
        figures = replace(figures, unchanged=True, code_ratio=1.0, machine_ratio=figures.ratio)
        all_five = Proofs(self.coverage, None, None, None, None)
        verdict = proofs.earned(figures, Finding.PASS, all_five)
        if done.finding is Finding.DRIFT and not verdict.fails:
            return machine.slowed(verdict, "the same code", witness, expecting)
        return machine.diagnosed(verdict, expecting, witness.named)
