"""Gathers samples until the judge has enough: in lockstep, or against stored numbers."""

import math
import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from clperf.measure.sampler import FRESH, Sampler
from clperf.model.job import Job
from clperf.model.outputs import Checked
from clperf.model.pace import Pace
from clperf.model.results import Clock, Outcome, Result
from clperf.model.verdicts import Finding, Method, Verdict
from clperf.stats import judge
from clperf.stats.judge import Judgement, Policy

# What the host adds to a launch moves by this much from one process to the next with no change
# of code, and by the second amount from one machine to another.
HOST_SLACK_NS, FOREIGN_HOST_SLACK_NS = 5_000, 40_000
# On a quiet device, this many pairs decide nearly every case.
USUAL_PAIRS = 4

Pair = tuple[Result, Result]


def common_clock(results: Sequence[Result]) -> Clock:
    """The device's clock, unless it misses work in most of these runs of one program."""
    everywhere = all(result.device_samples_ns for result in results)
    blind = sum(result.best_clock is Clock.HOST for result in results)
    return Clock.DEVICE if everywhere and 2 * blind <= len(results) else Clock.HOST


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
    baseline_runs: list[Result] = field(default_factory=list)
    candidate_runs: list[Result] = field(default_factory=list)
    ratios: dict[Clock, float] = field(default_factory=dict)
    """Also for a clock that was not judged."""
    out_of_time: bool = False

    @property
    def deciding_clock(self) -> Clock:
        """The host's overrules the device's only with worse news."""
        rank = {Finding.SLOWER: 0, Finding.INCONCLUSIVE: 1}
        clocks = [self.clock, *self.judgements]
        return min(clocks, key=lambda clock: rank.get(self.judgements[clock].finding, len(rank)))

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

    def _what_grew(self) -> str:
        host, device = (self.ratios.get(clock) for clock in (Clock.HOST, Clock.DEVICE))
        if self.finding is not Finding.SLOWER or host is None or device in (None, host):
            return ""
        now = {c: statistics.median(r.minimum(c) for r in self.candidate_runs) for c in Clock}
        added = {clock: ns - ns / self.ratios[clock] for clock, ns in now.items()}
        where = "device" if 2 * added[Clock.DEVICE] >= added[Clock.HOST] else "host"
        return (
            f"the time on the {where} grew: a call takes {host:.2f}x as long, "
            f"and its work on the device {device:.2f}x"
        )

    def failure(self) -> Result:
        """The candidate's failure comes first, unless it was only skipped."""
        failed = [r for r in self.candidate_runs + self.baseline_runs if not r.ok]
        return min(failed, key=lambda result: result.outcome is Outcome.SKIPPED)

    @property
    def baseline_failed(self) -> bool:
        return self.judgement is None and all(self.failure() is not r for r in self.candidate_runs)

    def verdict(self, case: str, policy: Policy) -> Verdict:
        if self.judgement is None:
            side = "the baseline side: " if self.baseline_failed else ""
            message = side + self.failure().message
            checked = self.failure().checked
            return Verdict(case, self.finding, method=self.method, message=message, checked=checked)
        clock = self.deciding_clock
        minima = [result.minimum(clock) for result in self.candidate_runs]
        now = statistics.median(minima)
        notes = [n for run in self.candidate_runs for n in [run.message, *run.warnings] if n]
        return Verdict(
            case,
            self.finding,
            ratio=self.judgement.ratio,
            interval=list(self.judgement.interval) if self.judgement.interval else None,
            method=self.method,
            message=notes[0] if notes else "",
            clock=clock,
            time_ns=now,
            baseline_ns=now / self.judgement.ratio,
            bytes=self.candidate_runs[0].bytes,
            threshold=policy.threshold,
            minima_ns=minima,
            processes=len(self.candidate_runs),
            detectable=self.judgement.detectable,
            checked=max((run.checked for run in self.candidate_runs), key=list(Checked).index),
            host_ratio=self.ratios.get(Clock.HOST),
            device_ratio=self.ratios.get(Clock.DEVICE),
        ).with_note(self._what_grew() or self._what_would_settle_it())

    def _what_would_settle_it(self) -> str:
        """Stored numbers have remedies that only the caller knows."""
        if self.judgement is None or self.finding is not Finding.INCONCLUSIVE:
            return ""
        if self.out_of_time:
            return "the time budget ran out; a larger --case-budget or --budget would settle it"
        if self.method is not Method.LOCKSTEP or self.judgement.interval is None:
            return ""
        enough = math.ceil(200 * max(abs(bound - 1) for bound in self.judgement.interval))
        return (
            f"{len(self.candidate_runs)} pairs of processes leave the {self.deciding_clock}'s time "
            f"undecided; a quieter machine, a larger size or --threshold {enough}% would settle it"
        )


def pairs_to_start(baseline: Job, candidate: Job, pace: Pace, made: int) -> int:
    """How many start together, after so many: those that the judge's next look needs."""
    room = 1 if pace.exchanges_memory else min(baseline.pairs_at_once, candidate.pairs_at_once)
    look = min((n for n in judge.LOOKS if n > made and n >= USUAL_PAIRS), default=made + 1)
    return min(room, look - made)


def fresh_pairs(
    baseline: Job, candidate: Job, pace: Pace, sample: Sampler = FRESH, made: Sequence[Pair] = ()
) -> Iterator[Pair]:
    """Without end, and first those already `made`. Among pairs that ran together, one with a
    failure comes first."""
    together, count = made, 0
    while True:
        yield from sorted(together, key=lambda pair: pair[0].ok and pair[1].ok)
        count += len(together)
        jobs = [baseline, candidate] * pairs_to_start(baseline, candidate, pace, count)
        runs = sample(jobs, pace)
        together = list(zip(runs[::2], runs[1::2], strict=True))


def compare_in_lockstep(
    baseline: Job,
    candidate: Job,
    pace: Pace,
    policy: Policy,
    sample: Sampler = FRESH,
    made: Sequence[Pair] = (),
) -> Comparison:
    done = Comparison(Method.LOCKSTEP)
    pairs = fresh_pairs(baseline, candidate, pace, sample, made)
    shifts: dict[Clock, list[float]] = {clock: [] for clock in Clock}
    while not (done.is_final or done.out_of_time):
        old, new = next(pairs)
        done.baseline_runs.append(old)
        done.candidate_runs.append(new)
        if not (old.ok and new.ok):
            done.judgements.clear()
            break
        for clock in (c for c in Clock if old.samples(c) and new.samples(c)):
            shift = judge.pair_shift(old.samples(clock), new.samples(clock), pace.stint(2))
            shifts[clock].append(shift)
            done.ratios[clock] = math.exp(statistics.median(shifts[clock]))
        if len(shifts[Clock.DEVICE]) < len(shifts[Clock.HOST]):
            done.ratios.pop(Clock.DEVICE, None)
        sides = (done.baseline_runs, done.candidate_runs)
        on_device = all(common_clock(runs) is Clock.DEVICE for runs in sides)
        if (clock := Clock.DEVICE if on_device else Clock.HOST) is not done.clock:
            done.clock, done.judgements = clock, {}
        host_ns = statistics.median(run.minimum(Clock.HOST) for run in done.baseline_runs)
        tests = {Clock.HOST: host_policy(policy, host_ns), done.clock: policy.main_test()}
        for clock, test in tests.items():
            # A test that has ended is not looked at again, which would raise its error rates.
            if not (clock in done.judgements and done.judgements[clock].final):
                done.judgements[clock] = judge.judge_lockstep(shifts[clock], test)
            done.ratios[clock] = done.judgements[clock].ratio
        done.out_of_time = sample.should_stop(
            [baseline, candidate],
            late=time.monotonic() > candidate.deadline,
            looks_slower=math.log(done.ratio) > policy.reported,
        )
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
        done.judgements = {
            clock: judge.judge_stored(
                minima(clock), [result.minimum(clock) for result in done.candidate_runs], test
            )
            for clock, test in {Clock.HOST: host_test, done.clock: policy.main_test()}.items()
        }
        done.ratios = {clock: each.ratio for clock, each in done.judgements.items()}
        done.out_of_time = time.monotonic() > candidate.deadline
    return done
