"""Confirms a speed-up on inputs that the process has never seen. Only a benchmark repeats them."""

import math
import random
from dataclasses import replace

from clperf.gate.proofs import Doubt
from clperf.gate.timing import Timing
from clperf.measure.comparison import compare_in_lockstep
from clperf.measure.probing import Probe
from clperf.measure.sampler import Sampler
from clperf.model.job import Job
from clperf.model.pace import FRESH_TRIALS, Pace
from clperf.model.results import Clock, Outcome
from clperf.model.verdicts import Finding, Reason
from clperf.stats.judge import Policy

PACE = Pace(FRESH_TRIALS)
# New data is colder in the caches, which takes a little from a true speed-up too.
SLACK = 1.1
# One that is still there keeps its figures, unless it has shrunk by this much.
FAR_SMALLER = 1.5


def _is_due(usual: Timing, new: Probe) -> bool:
    return usual.finding is Finding.FASTER and not usual.has_failed and new.result.drew is not None


def _with_fresh_inputs(*jobs: Job) -> list[Job]:
    """The seed is new too, so that nothing can be left from an earlier verdict."""
    seed = random.randrange(1, 2**62)
    return [replace(job, fresh_seed=seed) for job in jobs]


def _confirms(fresh: float, usual: float) -> bool:
    return fresh <= min(math.sqrt(usual), FAR_SMALLER * usual)


def _seen(usual: float, fresh: float) -> str:
    return (
        f"it takes {usual:.3f}x the time on inputs that it has met before, "
        f"but {fresh:.3f}x on fresh ones"
    )


def in_lockstep(
    usual: Timing, jobs: tuple[Job, Job], new: Probe, policy: Policy, sample: Sampler
) -> Timing:
    """The timing that counts. One pair of processes confirms most speed-ups."""
    if not _is_due(usual, new):
        return usual
    ratio, clock = usual.comparison.ratio, usual.comparison.deciding_clock
    old_job, new_job = _with_fresh_inputs(*jobs)
    before, after = sample([old_job, new_job], PACE)
    if not before.ok or after.outcome is Outcome.SKIPPED:
        return usual
    clock = clock if before.samples(clock) and after.samples(clock) else Clock.HOST
    if after.ok and _confirms(max(after.minimum(clock), 1) / before.minimum(clock), ratio):
        return usual
    done = compare_in_lockstep(old_job, new_job, PACE, policy, sample, [(before, after)])
    fresh = Timing.of(usual.figures.case, done)
    if done.judgement is None:
        failed = replace(fresh, figures=fresh.figures.with_note("on fresh inputs"))
        return usual if done.baseline_failed else failed
    least = (fresh.figures.interval or [done.ratio])[0]
    if least < ratio * (FAR_SMALLER if fresh.finding is Finding.FASTER else SLACK):
        return usual
    return replace(fresh, figures=fresh.figures.with_note(_seen(ratio, done.ratio)))


def by_itself(usual: Timing, new: Probe, sample: Sampler) -> Timing:
    """Against stored times, a speed-up that is not confirmed leaves the time unproven."""
    if not _is_due(usual, new):
        return usual
    (run,) = sample(_with_fresh_inputs(new.job), PACE)
    ratio, clock = usual.comparison.ratio, usual.comparison.deciding_clock
    if not (run.ok and run.samples(clock) and usual.figures.baseline_ns):
        return usual
    fresh = run.minimum(clock) / usual.figures.baseline_ns
    # One run is noisier against stored times than against a partner, so either bound will do.
    if fresh <= min(max(FAR_SMALLER * ratio, math.sqrt(ratio)), 1):
        return usual
    seen = _seen(ratio, fresh)
    figures = usual.figures.with_note(seen)
    return replace(usual, figures=figures, doubt=Doubt(Reason.NO_OLD_CODE, seen))
