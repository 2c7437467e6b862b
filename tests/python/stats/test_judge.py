"""The pure judge, on seeded simulations and on recorded noise."""

import gzip
import itertools
import json
import math
import random
from collections import Counter, defaultdict

import pytest
import scipy.stats

from clperf.model.verdicts import Finding
from clperf.stats import judge, stalls, student_t
from clperf.stats.judge import Policy
from support import ROOT

NOISE = ROOT.parent / "shared/data/noise/aa.jsonl.gz"
DEFAULT = Policy(0.05)


def lockstep(shifts, policy=DEFAULT):
    seen = []
    for shift in shifts:
        seen.append(shift)
        if (judgement := judge.judge_lockstep(seen, policy)).final:
            return judgement
    raise AssertionError("the judge never stopped")


def against_stored(stored, fresh, policy=DEFAULT):
    runs = (judge.judge_stored(stored, fresh[:count], policy) for count in range(1, len(fresh) + 1))
    return next(judgement for judgement in runs if judgement.final)


def rates(judgements):
    counts = Counter(judgement.finding for judgement in judgements)
    return defaultdict(
        float, {finding: count / counts.total() for finding, count in counts.items()}
    )


def simulated(slowdown, sigma, policy=DEFAULT, wild=0.0, count=1500):
    noise = random.Random(1)

    def pair():
        return math.log1p(slowdown) + noise.gauss(0, sigma * (10 if noise.random() < wild else 1))

    return rates(lockstep(iter(pair, None), policy) for _ in range(count))


def test_the_looks_share_one_error_rate():
    assert judge.LOOKS.keys() == judge.MISS_SHARES.keys()
    for shares in (judge.LOOKS, judge.MISS_SHARES):
        assert sum(shares.values()) == pytest.approx(1)


@pytest.mark.parametrize(("sigma", "most"), [(0.01, 0), (0.02, 0.015), (0.05, 0.06), (0.08, 0.06)])
def test_a_slowdown_of_the_threshold_seldom_passes_at_any_noise(sigma, most):
    assert simulated(0.05, sigma)[Finding.PASS] <= most


@pytest.mark.parametrize("sigma", [0.002, 0.02, 0.05, 0.3])
@pytest.mark.parametrize("wild", [0, 0.1])
def test_false_alarms_stay_under_half_a_percent_at_any_noise(sigma, wild):
    assert simulated(0, sigma, wild=wild)[Finding.SLOWER] <= 0.005


@pytest.mark.parametrize("gap", [0.03, 0.05, 0.1, 0.3])
def test_false_alarms_stay_as_low_where_a_process_has_one_of_two_speeds(gap):
    """The chance is exact: it follows every way that the pairs can fall."""
    step = math.log1p(gap)
    undecided, alarms = {(): 1.0}, 0.0
    while undecided:
        earlier, undecided = undecided, defaultdict(float)
        for (seen, chance), shift in itertools.product(earlier.items(), (-step, 0, 0, step)):
            shifts = tuple(sorted([*seen, shift]))
            judgement = judge.judge_lockstep(shifts, DEFAULT.main_test())
            if not judgement.final:
                undecided[shifts] += chance / 4
            elif judgement.finding is Finding.SLOWER:
                alarms += chance / 4
    assert alarms <= 0.005


def test_three_pairs_that_agree_show_only_a_large_change():
    found = [judge.judge_lockstep([math.log(ratio)] * 3, DEFAULT) for ratio in (1.1, 0.9, 1, 2)]
    assert [each.final for each in found] == [False, False, True, True]


@pytest.mark.parametrize(("slowdown", "caught"), [(0.05, 0.9), (0.10, 0.99)])
def test_slowdowns_are_caught_through_wild_pairs(slowdown, caught):
    assert simulated(slowdown, 0.02, wild=0.1)[Finding.SLOWER] >= caught


def test_a_tighter_threshold_catches_two_percent_on_a_quiet_device():
    assert simulated(0.02, 0.003, Policy(0.02))[Finding.SLOWER] >= 0.95


def test_noise_that_hides_a_slowdown_is_inconclusive_and_not_a_pass():
    found = simulated(0.05, 0.3)
    assert found[Finding.PASS] <= judge.MISSES
    assert found[Finding.INCONCLUSIVE] > 0.8


def test_a_speed_up_is_faster():
    assert simulated(-0.1, 0.02, count=200)[Finding.FASTER] == 1


def test_a_large_suite_alarms_no_more_than_a_small_one():
    assert 40 * simulated(0, 0.08, Policy(0.05, 40), count=4000)[Finding.SLOWER] <= 0.02


def test_exchanging_memory_cancels_the_pages_effect():
    fast, slow = [100.0] * 4, [120.0] * 4
    shift = judge.pair_shift(fast + slow, [1.05 * time for time in slow + fast], stint=4)
    assert math.exp(shift) == pytest.approx(1.05)


def test_the_turns_in_which_the_cache_settles_on_other_pages_do_not_count():
    quick, late = [150.0] + [100.0] * 14, [150.0] * 5 + [100.0] * 10
    shift = judge.pair_shift(quick * 2, [1.05 * time for time in late * 2], stint=15)
    assert math.exp(shift) == pytest.approx(1.05)
    # With no exchange, all count.
    assert judge.pair_shift([100.0] * 15, late, stint=15) > 0.1


class TestStored:
    def simulated(self, slowdown, sigma):
        noise = random.Random(2)

        def minima(count, scale):
            return [scale * math.exp(noise.gauss(0, sigma)) for _ in range(count)]

        return rates(against_stored(minima(10, 1), minima(4, 1 + slowdown)) for _ in range(1000))

    def test_a_quiet_device_needs_nothing_else(self):
        assert self.simulated(0, 0.007)[Finding.PASS] >= 0.99
        assert self.simulated(0.05, 0.007)[Finding.SLOWER] >= 0.95

    def test_a_wide_spread_neither_alarms_nor_passes(self):
        found = self.simulated(0, 0.15)
        assert found[Finding.SLOWER] <= 0.01
        assert found[Finding.PASS] == 0

    def test_one_slow_run_is_not_enough(self):
        assert against_stored([100, 101] * 5, [200, 100, 100, 100]).finding is not Finding.SLOWER

    def test_the_detectable_slowdown_is_detected(self):
        stored = [100 * math.exp(0.1 * step / 3) for step in range(-5, 5)]
        least = judge.detectable_slowdown(stored, DEFAULT)
        assert against_stored(stored, [100 * (1 + least)] * 4).finding is Finding.SLOWER
        assert against_stored(stored, [100 * (1 + least / 3)] * 4).finding is Finding.INCONCLUSIVE


@pytest.mark.skipif(not NOISE.exists(), reason=f"the recorded noise is not at {NOISE}")
class TestRecordedNoise:
    def rounds(self, configuration):
        by_kernel = defaultdict(list)
        with gzip.open(NOISE) as lines:
            for entry in map(json.loads, lines):
                if entry["cfg"] == configuration:
                    by_kernel[entry["b"]].append(entry)
        return by_kernel.values()

    def replayed(self, configuration, slowdown):
        found = []
        for rounds in self.rounds(configuration):
            shifts = [judge.pair_shift(*r["ls"], 20) + math.log1p(slowdown) for r in rounds]
            found += [lockstep(shifts[first:] + shifts) for first in range(len(shifts))]
        return rates(found)

    @pytest.mark.parametrize("configuration", ["one", "def"])
    def test_false_alarms(self, configuration):
        assert self.replayed(configuration, 0)[Finding.SLOWER] <= 0.005

    def test_one_pinned_thread_meets_the_targets(self):
        assert self.replayed("one", 0)[Finding.INCONCLUSIVE] <= 0.05
        assert self.replayed("one", 0.05)[Finding.SLOWER] >= 0.95
        assert self.replayed("one", 0.10)[Finding.SLOWER] >= 0.99

    def test_result_files_rarely_alarm(self):
        found = []
        for rounds in [*self.rounds("one"), *self.rounds("def")]:
            for earlier, later in zip(rounds, rounds[7:], strict=False):
                sides = [judge.OneProcess.from_trials(r["p"][0]["ev"]) for r in (earlier, later)]
                spread = max(side.likely_spread(on_gpu=False) for side in sides)
                found.append(judge.judge_files(*sides, DEFAULT, spread))
        assert rates(found)[Finding.SLOWER] <= 0.01


@pytest.mark.parametrize("tail", [0.1, 0.025, 1e-4, 1e-7])
def test_the_quantiles_of_t_are_scipys(tail):
    for degrees in [*range(1, 32), 99, student_t.MOST_DEGREES]:
        expected = scipy.stats.t.isf(tail, degrees)
        assert student_t.upper_quantile(tail, degrees) == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize(
    ("ratios", "is_plain"),
    [([20], True), ([2], False), ([20, 1], False), ([1.3, 1.31, 1.29, 1.3, 1.3, 1.31, 1.3], True)],
)
def test_a_comparison_that_is_cut_short_is_slower_only_if_that_is_plain(ratios, is_plain):
    assert judge.is_plainly_slower(list(map(math.log, ratios)), DEFAULT) == is_plain


@pytest.mark.parametrize(("slowdown", "least", "most"), [(1, 0, 0.001), (4, 0.94, 1)])
def test_the_mean_fails_for_stalls_and_not_for_interruptions(slowdown, least, most):
    noise = random.Random(1)

    def mean():
        """A quarter of the processes are held up for as long again as they run."""
        return 1 + noise.expovariate(1) * (noise.random() < 0.25)

    def finding():
        ratios = []
        while (found := stalls.judge_means(ratios, 0.05).finding) is Finding.INCONCLUSIVE:
            ratios.append((slowdown - 1 + mean()) / mean())
        return found

    found = [finding() for _ in range(3000)]
    assert least <= found.count(Finding.SLOWER) / len(found) <= most
