"""Gathers samples until the judge has enough: in lockstep, or against stored numbers."""

import math
import statistics
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from clperf.measure import grouping
from clperf.measure.sampler import FRESH, Sampler
from clperf.model import parts
from clperf.model.job import Job
from clperf.model.pace import (
    BRISK_TRIALS,
    FEWEST_TO_SHOW_NOISE,
    FEWEST_TRIALS,
    PROCESS_NS,
    ByPairs,
    LongerFirstPair,
    Pace,
)
from clperf.model.results import Clock, Outcome, Result
from clperf.model.verdicts import Finding, Method
from clperf.stats import judge, stalls
from clperf.stats.judge import Judgement, Policy

# What the host adds to a launch moves by this much from one process to the next with no change
# of code, and by the second amount from one machine to another.
HOST_SLACK_NS, FOREIGN_HOST_SLACK_NS = 5_000, 40_000

Pair = tuple[Result, Result]


def common_clock(results: Sequence[Result]) -> Clock:
    """The device's clock, unless it misses work in most of these runs of one program."""
    everywhere = all(result.device_samples_ns for result in results)
    blind = sum(result.best_clock is Clock.HOST for result in results)
    return Clock.DEVICE if everywhere and 2 * blind <= len(results) else Clock.HOST


def host_times(runs: Sequence[Result]) -> list[float]:
    return [ns for run in runs for ns in run.samples(Clock.HOST)]


def ratio_of_means(pair: Pair) -> float:
    """Of every run, by the host's clock. A stored reference may not tell its batches' means."""
    old, new = (
        run.batch_means_ns if all(r.batch_means_ns for r in pair) else run.samples(Clock.HOST)
        for run in pair
    )
    return statistics.fmean(new or []) / statistics.fmean(old or [])


def host_policy(policy: Policy, host_ns: float, slack_ns: float = HOST_SLACK_NS) -> Policy:
    """For what the caller waits for, where the device's clock is the main test."""
    return policy.second_test(slack_ns / host_ns)


@dataclass
class Comparison:
    """What was run for one case, and what came of it."""

    method: Method
    clock: Clock = Clock.HOST
    """That of the main test."""
    judgements: dict[Clock, Judgement] = field(default_factory=dict)
    """Empty if a side failed. Beside the device's there is always the host's."""
    tests: dict[Clock, Policy] = field(default_factory=dict)
    baseline_runs: list[Result] = field(default_factory=list)
    candidate_runs: list[Result] = field(default_factory=list)
    ratios: dict[Clock, float] = field(default_factory=dict)
    """Also for a clock that was not judged."""
    shifts: dict[Clock, list[float]] = field(default_factory=lambda: {c: [] for c in Clock})
    """In lockstep, the `pair_shift` of each pair."""
    stopped: bool = False
    """Whether it ended before the judge had enough."""
    out_of_time: bool = False
    """Whether that was because of a budget."""

    @property
    def deciding_clock(self) -> Clock:
        """The host's overrules the device's only with worse news."""

        def rank(clock: Clock) -> tuple[bool, ...]:
            found = self.judgements[clock].finding
            worse = found is Finding.SLOWER, clock in self.undecided, found is Finding.INCONCLUSIVE
            return *worse, clock is self.clock

        return max(self.judgements, key=rank)

    @property
    def judgement(self) -> Judgement | None:
        return self.judgements[self.deciding_clock] if self.judgements else None

    @property
    def ratio(self) -> float:
        return self.judgements[self.deciding_clock].ratio

    @property
    def finding(self) -> Finding:
        return self.judgement.finding if self.judgement else Finding(self.failure().outcome)

    @property
    def is_final(self) -> bool:
        found = self.judgements.values()
        slower = any(each.final and each.finding is Finding.SLOWER for each in found)
        return slower or (bool(found) and all(each.final for each in found))

    @property
    def needs_late_look(self) -> bool:
        """Whether more pairs are likely to remove the last doubt about its time."""
        if self.finding is Finding.SLOWER or not self.undecided:
            return False
        # The judgements are those of the last look.
        pairs = max(n for n in (*judge.LOOKS, *judge.LATE_LOOKS) if n <= len(self.candidate_runs))
        late = (
            judge.may_yet_be_tolerated(self.judgements[c], pairs, self.tests[c])
            for c in self.undecided
        )
        return all(late)

    @property
    def undecided(self) -> list[Clock]:
        """Those whose tests have not even ruled out a slowdown of several times the threshold."""
        return [
            clock
            for clock, found in self.judgements.items()
            if found.finding is Finding.INCONCLUSIVE
            and not self.tests[clock].tolerates(found.interval)
        ]

    def failure(self) -> Result:
        """The candidate's failure comes first, unless it was only skipped."""
        failed = [r for r in self.candidate_runs + self.baseline_runs if not r.ok]
        return min(failed, key=lambda result: result.outcome is Outcome.SKIPPED)

    def takes(self, old: Result, new: Result) -> bool:
        """Adds a pair. False if either has failed, which ends the comparison."""
        self.baseline_runs.append(old)
        self.candidate_runs.append(new)
        if not (old.ok and new.ok):
            self.judgements.clear()
        return old.ok and new.ok

    @property
    def baseline_failed(self) -> bool:
        return self.judgement is None and all(self.failure() is not r for r in self.candidate_runs)


def _are_on_card(jobs: tuple[Job, Job]) -> bool:
    return all(job.on_card for job in jobs)


def pairs_to_start(jobs: tuple[Job, Job], made: int, likely: int = 0) -> int:
    """How many start together, after so many: up to the first look of the judge's that is `likely`
    to decide. On a CPU the first runs alone, since it shows how few turns the others need."""
    fewest = max(min(judge.LOOKS) if _are_on_card(jobs) else 1, made + 1, likely)
    look = next((n for n in (1, *judge.LOOKS, *judge.LATE_LOOKS) if n >= fewest), fewest)
    return min(*(job.pairs_at_once for job in jobs), look - made)


def first_pace(jobs: tuple[Job, Job], pace: Pace) -> Pace:
    """The first pair is long enough to show stalls, which saves starting another."""
    if pairs_to_start(jobs, 0) == 1:
        return pace.with_runs(stalls.RUNS)
    brisk = pace.with_trials(BRISK_TRIALS).with_runs(stalls.RUNS)
    return LongerFirstPair(min(brisk.trials, pace.trials), pace.batch, least_runs=stalls.RUNS)


def _made_together(jobs: tuple[Job, Job], pace: Pace, sample: Sampler, count: int) -> list[Pair]:
    """A CPU's noise cancels only between turns that are close, so its pairs follow each other."""
    if count > 1 and not _are_on_card(jobs):
        pace = ByPairs(pace.trials, pace.batch, pace.exchanges_memory)
    runs = sample([*jobs] * count, pace)
    return list(zip(runs[::2], runs[1::2], strict=True))


def first_pairs(jobs: tuple[Job, Job], pace: Pace, sample: Sampler) -> list[Pair]:
    return _made_together(jobs, first_pace(jobs, pace), sample, pairs_to_start(jobs, 0))


def _fitting(jobs: tuple[Job, Job], count: int, seen: Pair) -> int:
    """A workload's own estimate of its memory can be far too low, so what was `seen` counts."""
    if count == 1 or _are_on_card(jobs):
        return count
    return min(count, max(grouping.fitting_on_host(max(r.buffer_bytes for r in seen)) // 2, 1))


def brisk_pairs(jobs: tuple[Job, Job], pace: Pace, sample: Sampler, seen: Pair) -> list[Pair]:
    """The first ones of a coarse test, which looks for no stalls."""
    count = _fitting(jobs, pairs_to_start(jobs, 0, likely=min(judge.LOOKS)), seen)
    return _made_together(jobs, pace.with_trials(min(pace.trials, BRISK_TRIALS)), sample, count)


def _later_pace(done: Comparison, pace: Pace) -> Pace:
    """No more turns than the first pair shows to be needed. Stalls need them all."""
    if not done.tests:
        return pace
    old, new = first = done.baseline_runs[0], done.candidate_runs[0]
    turns = min(len(run.samples(Clock.HOST)) for run in first)
    if turns < pace.trials and (old.compiles or new.compiles):
        return pace.with_runs(stalls.RUNS)
    may_stall = ratio_of_means(first) > done.ratios[Clock.HOST] * (1 + stalls.LEAST_MARGIN / 2)
    if turns < FEWEST_TO_SHOW_NOISE or may_stall:
        return pace
    needed = max(
        judge.turns_needed(old.samples(clock), new.samples(clock), test)
        for clock, test in done.tests.items()
    )
    # A run that outlasts a usual process averages out what would make a short one wild.
    is_long = new.minimum(Clock.HOST) > PROCESS_NS
    # A process's first milliseconds are wilder than the first pair's spread shows.
    fewest = 2 if is_long else max(FEWEST_TRIALS, pace.trials // 4)
    return pace.with_trials(max(needed, fewest)) if needed < pace.trials else pace


def _next_pairs(
    done: Comparison, jobs: tuple[Job, Job], pace: Pace, sample: Sampler
) -> Sequence[Pair]:
    still_open = (clock for clock, found in done.judgements.items() if not found.final)
    likely = max((judge.likely_pairs(done.shifts[c], done.tests[c]) for c in still_open), default=0)
    count = pairs_to_start(jobs, len(done.candidate_runs), likely)
    if done.candidate_runs:
        first = done.baseline_runs[0], done.candidate_runs[0]
        if all(run.compiles for run in first):
            # They take their turns abreast, so several take hardly longer than one.
            count = min(max(job.pairs_at_once, min(job.at_once, 2)) for job in jobs)
        count = _fitting(jobs, count, first)
    return _made_together(jobs, _later_pace(done, pace), sample, count)


def _failures_first(pairs: Sequence[Pair]) -> list[Pair]:
    return sorted(pairs, key=lambda pair: pair[0].ok and pair[1].ok)


def compare_in_lockstep(
    baseline: Job,
    candidate: Job,
    pace: Pace,
    policy: Policy,
    sample: Sampler = FRESH,
    made: Sequence[Pair] = (),
) -> Comparison:
    done = Comparison(Method.LOCKSTEP)
    at_hand, shifts = _failures_first(made), done.shifts
    while not done.stopped and (not done.is_final or done.needs_late_look):
        at_hand = at_hand or _failures_first(_next_pairs(done, (baseline, candidate), pace, sample))
        old, new = at_hand.pop(0)
        if not done.takes(old, new):
            break
        stint = pace.with_trials(len(new.samples(Clock.HOST))).stint(2)
        for clock in (c for c in Clock if old.samples(c) and new.samples(c)):
            shift = judge.pair_shift(old.samples(clock), new.samples(clock), stint)
            shifts[clock].append(shift)
            done.ratios[clock] = math.exp(statistics.median(shifts[clock]))
        if len(shifts[Clock.DEVICE]) < len(shifts[Clock.HOST]):
            done.ratios.pop(Clock.DEVICE, None)
        sides = (done.baseline_runs, done.candidate_runs)
        on_device = all(common_clock(runs) is Clock.DEVICE for runs in sides)
        if (clock := Clock.DEVICE if on_device else Clock.HOST) is not done.clock:
            done.clock, done.judgements = clock, {}
        host_ns = statistics.median(run.minimum(Clock.HOST) for run in done.baseline_runs)
        done.tests = {Clock.HOST: host_policy(policy, host_ns), done.clock: policy.main_test()}
        for clock, test in done.tests.items():
            # A test that has ended is not looked at again, which would raise its error rates.
            is_late_look = len(shifts[clock]) in judge.LATE_LOOKS and clock in done.undecided
            if is_late_look or not (clock in done.judgements and done.judgements[clock].final):
                done.judgements[clock] = judge.judge_lockstep(shifts[clock], test)
            done.ratios[clock] = done.judgements[clock].ratio
        late = time.monotonic() > candidate.deadline
        must_decide = bool(done.undecided) and not parts.may_stay_unclear(candidate.case)
        in_doubt = math.log(done.ratio) > policy.reported or must_decide
        if not at_hand and (not done.is_final or done.needs_late_look):
            done.stopped = sample.should_stop([baseline, candidate], late=late, in_doubt=in_doubt)
            done.out_of_time = done.stopped and late
    for clock, found in done.judgements.items() if done.stopped else []:
        if not found.final and judge.is_plainly_slower(shifts[clock], done.tests[clock]):
            done.judgements[clock] = replace(found, finding=Finding.SLOWER, final=True)
    return done


def compare_with_stored(
    minima: Callable[[Clock], list[float]],
    candidate: Job,
    pace: Pace,
    policy: Policy,
    sample: Sampler = FRESH,
    first: Result | None = None,
    host_slack_ns: float = HOST_SLACK_NS,
) -> Comparison:
    """`first` is a run that has been made already."""
    done = Comparison(Method.STORED)
    host_test = host_policy(policy, statistics.median(minima(Clock.HOST)), host_slack_ns)
    while not (done.is_final or done.out_of_time):
        done.candidate_runs += [first] if first else sample([candidate], pace)
        first = None
        if not done.candidate_runs[-1].ok:
            done.judgements.clear()
            break
        done.clock = common_clock(done.candidate_runs) if minima(Clock.DEVICE) else Clock.HOST
        done.tests = {Clock.HOST: host_test, done.clock: policy.main_test()}
        done.judgements = {
            clock: judge.judge_stored(
                minima(clock), [result.minimum(clock) for result in done.candidate_runs], test
            )
            for clock, test in done.tests.items()
        }
        done.ratios = {clock: each.ratio for clock, each in done.judgements.items()}
        done.out_of_time = not done.is_final and time.monotonic() > candidate.deadline
    return done
