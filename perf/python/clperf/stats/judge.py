"""Samples in, judgement out: no clock, process or file. docs/verdicts.md gives the reasoning.

All arithmetic is on logarithms of times, where a slowdown is a shift.
"""

import itertools
import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from clperf.model.verdicts import Finding
from clperf.stats import student_t

# The numbers of process pairs after which lockstep may stop, and the share of its false alarms
# that it may spend there. The shares sum to 1, so looking repeatedly cannot raise an error rate.
LOOKS = {3: 0.03, 4: 0.12, 5: 0.15, 6: 0.15, 8: 0.15, 11: 0.12, 15: 0.10, 21: 0.09, 30: 0.09}
# The same for its misses. Most cases are quiet and unchanged, so the first look gets more of those.
MISS_SHARES = {3: 0.2, 4: 0.11, 5: 0.09, 6: 0.09, 8: 0.11, 11: 0.11, 15: 0.10, 21: 0.09, 30: 0.10}

# A process may have one of just two speeds, as by the alignment of its data. Three pairs then agree
# on a slowdown by chance once in 64 times, and four once in 256. Three do for a change beyond luck.
FEWEST_FOR_CHANGE, BEYOND_LUCK = 4, math.log(1.5)

# Stored numbers are looked at after each of up to this many runs of the candidate.
STORED_RUNS = 4
# One slow process is a disturbance until it has happened again.
STORED_RUNS_TO_FAIL = 2

# One pair in five, at either end, may be wild without moving the estimate. Among few pairs
# trimming costs too many degrees of freedom, and a wild one only puts the decision off.
TRIM, FEWEST_TRIMMED = 0.2, 8

# A case may raise a false alarm this often, and a whole suite, however large, this often.
CASE_FALSE_ALARMS = 0.005
SUITE_FALSE_ALARMS = 0.02
# A slowdown of exactly the threshold may pass this often.
MISSES = 0.10
# The share of a case's false alarms that each of its two coarser tests may spend.
SECOND_TEST_SHARE = 0.1
# A test that stays undecided must at least rule out so many times its threshold.
WIDEST_DOUBT = 3
# One that has not done so by the last look may go on to these numbers of pairs, for that alone.
LATE_LOOKS = (45, 67, 100)

# Once a pair's own error is this share of the threshold, more turns do less than another pair.
PAIR_ERROR = 1 / 8

# A cache takes about six turns to get used to other pages, and each side takes its own time. So a
# third of a stint is left out, if it has this many turns. Fewer are too long to feel it.
LEAST_SETTLING_STINT = 12

# Times that agree to the clock's last digit do not show that there is no noise.
LEAST_SPREAD = 0.001

# For a result file, which holds one process. Minima on an H200 differ between processes by 0.7%, or
# by 0.45 us for short kernels. On a CPU they differ by about four times the jitter between trials,
# from 1% on a quiet machine up to 20% on a shared one.
GPU_SPREAD, GPU_SPREAD_NS = 0.007, 450
CPU_SPREAD, SPREAD_PER_JITTER, SHARED_CPU_SPREAD = 0.01, 4, 0.2


@dataclass(frozen=True)
class Policy:
    threshold: float
    """The smallest slowdown that must be caught."""
    suite_size: int = 1
    share: float = 1.0
    """Of the case's false alarms, where it is put to several tests."""

    @property
    def false_alarms(self) -> float:
        return self.share * min(CASE_FALSE_ALARMS, SUITE_FALSE_ALARMS / self.suite_size)

    def main_test(self) -> Self:
        return replace(self, share=self.share * (1 - 2 * SECOND_TEST_SHARE))

    def second_test(self, least_threshold: float) -> Self:
        """For the host's clock beside the device's, or all cores beside one."""
        threshold = max(self.threshold, least_threshold)
        return replace(self, threshold=threshold, share=self.share * SECOND_TEST_SHARE)

    def tolerates(self, interval: tuple[float, float] | None) -> bool:
        """Whether an undecided test has shown enough not to fail."""
        return interval is not None and interval[1] < 1 + WIDEST_DOUBT * self.threshold

    @property
    def must_catch(self) -> float:
        return math.log1p(self.threshold)

    @property
    def reported(self) -> float:
        """An estimate nearer to no change than to the threshold is never called a change."""
        return self.must_catch / 2

    @property
    def negligible(self) -> float:
        """Rebuilding alone moves code and data, and times with them; a change must exceed this."""
        return self.must_catch / 10


@dataclass(frozen=True)
class Judgement:
    finding: Finding
    """PASS, FASTER, SLOWER or INCONCLUSIVE."""
    ratio: float
    interval: tuple[float, float] | None
    """95%, for the reader. Decisions use the policy's stricter levels."""
    final: bool
    """Whether more samples of the same kind would be of no use."""
    detectable: float | None = None


@dataclass(frozen=True)
class _Estimate:
    shift: float
    error: float
    degrees: int

    def margin(self, tail: float) -> float:
        return student_t.upper_quantile(tail, self.degrees) * self.error

    def finding(self, policy: Policy, false_alarms: float, misses: float) -> Finding:
        size = abs(self.shift)
        if size > policy.reported and size - self.margin(false_alarms) > policy.negligible:
            return Finding.SLOWER if self.shift > 0 else Finding.FASTER
        if size <= policy.reported and self.shift + self.margin(misses) < policy.must_catch:
            return Finding.PASS
        return Finding.INCONCLUSIVE

    def is_harmless(self, policy: Policy, misses: float) -> bool:
        """Not slower, though perhaps faster by an amount that cannot be shown."""
        return self.shift < 0 and self.shift + self.margin(misses) < policy.must_catch

    def detectable(self, policy: Policy) -> float:
        """The slowdown that samples this noisy would show nine times in ten."""
        needed = max(policy.reported, policy.negligible + self.margin(policy.false_alarms))
        return _exp(needed + self.margin(0.1)) - 1

    def judgement(
        self, finding: Finding, final: bool, detectable: float | None = None
    ) -> Judgement:
        low, high = (_exp(self.shift + side * self.margin(0.025)) for side in (-1, 1))
        return Judgement(finding, _exp(self.shift), (low, high), final, detectable)


def _exp(value: float) -> float:
    return math.exp(min(value, 700))


def _squares(values: Sequence[float]) -> float:
    """About their mean. The statistics module works in fractions, which is ten times slower."""
    mean = statistics.fmean(values)
    return math.fsum((value - mean) ** 2 for value in values)


def _deviation(values: Sequence[float]) -> float:
    return math.sqrt(_squares(values) / (len(values) - 1))


def _trimmed(values: Sequence[float]) -> _Estimate:
    """The trimmed mean, with Tukey and McLaughlin's standard error."""
    ordered, count = sorted(values), len(values)
    cut = int(TRIM * count) if count >= FEWEST_TRIMMED else 0
    kept = ordered[cut : count - cut]
    winsorised = [kept[0]] * cut + kept + [kept[-1]] * cut
    squares = _squares(winsorised)
    error = math.sqrt(squares / (len(kept) * (len(kept) - 1)))
    return _Estimate(
        statistics.fmean(kept), max(error, LEAST_SPREAD / math.sqrt(count)), len(kept) - 1
    )


def _centre(values: Sequence[float]) -> float:
    """Hodges and Lehmann's estimate: robust like a median, and nearly as sharp as a mean."""
    return statistics.median(map(sum, itertools.combinations_with_replacement(values, 2))) / 2


def pair_shift(baseline: Sequence[float], candidate: Sequence[float], stint: int) -> float:
    """One pair of processes as one number: the centre of its turns' log ratios.

    If the sides exchanged memory every `stint` turns, it is the mean of the stints' centres.
    """
    ratios = [math.log(b / a) for a, b in zip(baseline, candidate, strict=False)]
    settling = stint // 3 if LEAST_SETTLING_STINT <= stint < len(ratios) else 0
    stints = (ratios[first + settling : first + stint] for first in range(0, len(ratios), stint))
    return statistics.fmean(map(_centre, filter(None, stints)))


def turns_needed(baseline: Sequence[float], candidate: Sequence[float], policy: Policy) -> int:
    """For a pair as noisy as this one. It depends on the turns' spread and not on their centre, so
    it favours no verdict."""
    ratios = [math.log(b / a) for a, b in zip(baseline, candidate, strict=False)]
    low, _, high = statistics.quantiles(ratios)
    deviation = (high - low) / 1.349
    return math.ceil((deviation / (PAIR_ERROR * policy.must_catch)) ** 2)


def judge_lockstep(shifts: Sequence[float], policy: Policy) -> Judgement:
    """`shifts` holds a `pair_shift` for each pair so far. Add pairs until the result is final."""
    if len(shifts) < min(LOOKS):
        return Judgement(Finding.INCONCLUSIVE, _exp(statistics.fmean(shifts)), None, final=False)
    estimate = _trimmed(shifts)
    finding = Finding.INCONCLUSIVE
    if share := LOOKS.get(len(shifts)):
        misses = MISSES * MISS_SHARES[len(shifts)]
        finding = estimate.finding(policy, policy.false_alarms * share, misses)
        may_be_luck = len(shifts) < FEWEST_FOR_CHANGE and abs(estimate.shift) < BEYOND_LUCK
        if may_be_luck and finding is not Finding.PASS:
            finding = Finding.INCONCLUSIVE
        # Telling faster from unchanged gets a few looks, not the whole budget.
        patience_for_faster = 11
        undecided = finding is Finding.INCONCLUSIVE and len(shifts) >= patience_for_faster
        if undecided and estimate.is_harmless(policy, misses):
            finding = Finding.PASS
    final = finding is not Finding.INCONCLUSIVE or len(shifts) >= max(LOOKS)
    return estimate.judgement(finding, final)


def likely_pairs(shifts: Sequence[float], policy: Policy) -> int:
    """How many would decide, if the later ones were like these. It says how many to start at once,
    and the judge still takes every look. A few pairs show their noise badly, so it at most doubles.
    """
    made = len(shifts)
    ahead = [pairs for pairs in LOOKS if made < pairs <= 2 * made]
    if made < min(LOOKS) or not ahead:
        return made

    def decides(pairs: int) -> bool:
        then = _Estimate(now.shift, now.error * math.sqrt(made / pairs), pairs - 1)
        rates = policy.false_alarms * LOOKS[pairs], MISSES * MISS_SHARES[pairs]
        return then.finding(policy, *rates) is not Finding.INCONCLUSIVE

    now = _trimmed(shifts)
    return next(filter(decides, ahead), ahead[-1])


def may_yet_be_tolerated(found: Judgement, pairs: int, policy: Policy) -> bool:
    """Whether an undecided test would be, with all late looks, if nothing had changed."""
    if found.interval is None or pairs >= max(LATE_LOOKS):
        return False
    margin = (found.interval[1] / found.ratio) ** math.sqrt(pairs / max(LATE_LOOKS))
    return policy.tolerates((0, margin)) and policy.tolerates((0, found.interval[0]))


def is_plainly_slower(shifts: Sequence[float], policy: Policy) -> bool:
    """For a comparison that has to stop between two looks. It may spend the false alarms of the
    looks that it will not take. Too few pairs to show their noise are taken to have the worst."""
    share = sum(share for pairs, share in LOOKS.items() if pairs > len(shifts))
    if len(shifts) >= FEWEST_FOR_CHANGE:
        estimate = _trimmed(shifts)
    else:
        error = SHARED_CPU_SPREAD * math.sqrt(2 / len(shifts))
        estimate = _Estimate(min(shifts), error, student_t.MOST_DEGREES)
    rate = policy.false_alarms * share
    return rate > 0 and estimate.finding(policy, rate, MISSES) is Finding.SLOWER


def spread(times: Sequence[float]) -> float:
    """The standard deviation of the logarithms: about the relative standard deviation."""
    return _deviation([math.log(time) for time in times])


def _against_stored(stored: Sequence[float], fresh: Sequence[float]) -> _Estimate:
    """A machine stays fast or slow for minutes, so reruns do not average its spread away."""
    logs = sorted(map(math.log, stored))
    # One process in ten may have been disturbed from start to end.
    cut = len(logs) // 10
    logs = logs[: len(logs) - cut] + [logs[-cut - 1]] * cut
    scatter = max(_deviation(logs), LEAST_SPREAD)
    shift = statistics.median(map(math.log, fresh)) - statistics.median(logs)
    fresh_variance = spread(fresh) ** 2 / len(fresh) if len(fresh) > 1 else 0.0
    variance = max(scatter**2, fresh_variance) + scatter**2 / len(logs)
    return _Estimate(shift, math.sqrt(variance), len(logs) - cut - 1)


def detectable_slowdown(stored: Sequence[float], policy: Policy) -> float:
    return _against_stored(stored, [statistics.median(stored)]).detectable(policy)


def stored_can_decide(stored: Sequence[float], policy: Policy) -> bool:
    """Whether the spread is so small that an unchanged run will nearly always pass.

    If not, a lucky run could hide a slowdown, and stored numbers never say `pass`.
    """
    estimate = _against_stored(stored, [statistics.median(stored)])
    return estimate.margin(MISSES / STORED_RUNS) + estimate.error < policy.must_catch


def all_slower(stored: Sequence[float], fresh: Sequence[float], policy: Policy) -> bool:
    """Whether even the fastest run is slower. If not, no further run can make it `slower`."""
    fastest = _against_stored(stored, [min(fresh)])
    return fastest.finding(policy, policy.false_alarms, MISSES) is Finding.SLOWER


def judge_stored(stored: Sequence[float], fresh: Sequence[float], policy: Policy) -> Judgement:
    """Both hold one minimum for each process. Add fresh runs until the result is final."""
    estimate = _against_stored(stored, fresh)
    misses = MISSES / STORED_RUNS
    # The looks share the stored numbers and the machine's state, and the error does not shrink
    # from one to the next, so together they are hardly more than one test.
    finding = estimate.finding(policy, policy.false_alarms, misses)
    last = len(fresh) >= STORED_RUNS
    if finding is Finding.INCONCLUSIVE and last and estimate.is_harmless(policy, misses):
        finding = Finding.PASS
    if finding is Finding.PASS and not stored_can_decide(stored, policy):
        return estimate.judgement(Finding.INCONCLUSIVE, True, detectable_slowdown(stored, policy))
    if finding is Finding.SLOWER and not all_slower(stored, fresh, policy):
        finding = Finding.INCONCLUSIVE
    if finding in (Finding.SLOWER, Finding.FASTER) and len(fresh) < STORED_RUNS_TO_FAIL:
        finding = Finding.INCONCLUSIVE
    final = finding is not Finding.INCONCLUSIVE or last
    return estimate.judgement(finding, final, detectable_slowdown(stored, policy))


@dataclass(frozen=True)
class OneProcess:
    """What a result file says of a case."""

    time: float
    trials: int
    typical: float
    """From the fastest trial to the median, as a logarithm."""
    jitter: float
    """The same, to the 90th percentile."""

    @classmethod
    def from_trials(cls, trials: Sequence[float]) -> Self:
        ordered = sorted(trials)
        upper = statistics.median(ordered), ordered[int(0.9 * len(ordered))]
        return cls(ordered[0], len(ordered), *(math.log(time / ordered[0]) for time in upper))

    @classmethod
    def from_summary(cls, mean: float, trials: int, deviation: float) -> Self:
        # The fastest of a few lies about one deviation below the mean, and the 90th percentile
        # about one above.
        return cls(mean, trials, deviation, 2 * deviation)

    def likely_spread(self, *, on_gpu: bool) -> float:
        """A guess at how much other processes would differ."""
        if on_gpu:
            return max(self.typical, GPU_SPREAD, GPU_SPREAD_NS / self.time)
        return max(
            self.typical, CPU_SPREAD, min(SPREAD_PER_JITTER * self.jitter, SHARED_CPU_SPREAD)
        )


def judge_files(
    baseline: OneProcess, candidate: OneProcess, policy: Policy, process_spread: float
) -> Judgement:
    """Trials cannot show how much processes differ, so `process_spread` has to be assumed."""
    shift = math.log(candidate.time) - math.log(baseline.time)
    fewest_trials = 3
    if min(baseline.trials, candidate.trials) < fewest_trials:
        # Nothing shows how noisy the machine was, so only what the noisiest could not do counts.
        guess = _Estimate(
            shift, math.sqrt(2) * max(process_spread, SHARED_CPU_SPREAD), student_t.MOST_DEGREES
        )
        finding = guess.finding(policy, policy.false_alarms, MISSES)
        if finding is Finding.INCONCLUSIVE:
            return Judgement(finding, _exp(shift), None, True, guess.detectable(policy))
        return guess.judgement(finding, True, guess.detectable(policy))
    error = math.sqrt(2) * max(process_spread, LEAST_SPREAD)
    estimate = _Estimate(shift, error, baseline.trials + candidate.trials - 2)
    finding = estimate.finding(policy, policy.false_alarms, MISSES)
    if finding is Finding.INCONCLUSIVE and estimate.is_harmless(policy, MISSES):
        finding = Finding.PASS
    return estimate.judgement(finding, True, estimate.detectable(policy))
