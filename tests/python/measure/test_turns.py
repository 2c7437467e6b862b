"""How many turns the pairs of a comparison take."""

import math
import random
from pathlib import Path

import pytest

from clperf.gate.timing import Lockstep
from clperf.measure.probing import Probe
from clperf.measure.sampler import Sampler
from clperf.model.cases import Case
from clperf.model.devices import Device
from clperf.model.file_use import FileUse
from clperf.model.job import Job
from clperf.model.pace import Pace
from clperf.model.results import Result
from clperf.stats.judge import Policy

CASE = Case.parse("fake/tuned/float/1")
DEVICE = Device("fake-0", "Fake 0", "fake", "1.0", "cpu", "0:0")
CARD = {"on_card": True, "pairs_at_once": 5}


def timed(factor, *, trials=120, jitter=0.002, luck=0.0, seed=1, **of_job):
    """`factor` gives the new code's cost in each turn. Returns the verdict and the pairs' turns."""
    draw, lengths = random.Random(seed), []

    def run(jobs, pace):
        results = []
        for turns in (own.trials for _, own in pace.groups(len(jobs))):
            lengths.append(turns)
            for cost in (lambda _: 1, factor):
                own = draw.gauss(0, luck)
                times = [cost(i) * 1e5 * math.exp(draw.gauss(own, jitter)) for i in range(turns)]
                results.append(Result.timed(CASE, times))
        return results

    job = Job(Path(), CASE, DEVICE, 60, **of_job)
    probe = Probe(job, Result.timed(CASE, [1e5]), FileUse())
    found = Lockstep(Policy(0.05), Sampler(run), all_cores=False).time(probe, probe, Pace(trials))
    return found.figures.verdict if found.has_failed else found.finding, lengths


def test_quiet_pairs_after_the_first_are_short():
    assert timed(lambda _: 1) == ("pass", [120, 6, 6])
    assert timed(lambda _: 1.05) == ("slower", [120, 6, 6, 6])


def test_noisy_pairs_keep_all_their_turns():
    assert set(timed(lambda _: 1, jitter=0.1)[1]) == {120}


def test_a_card_starts_briskly_and_meets_noise_with_longer_pairs():
    assert timed(lambda _: 1, trials=40, **CARD) == ("pass", [20] * 4)
    verdict, lengths = timed(lambda _: 1, trials=40, jitter=0.15, **CARD)
    assert (verdict, lengths[:4], set(lengths[4:])) == ("pass", [20] * 4, {160})


def test_on_a_card_only_the_first_of_the_slow_pairs_looks_for_stalls():
    assert timed(lambda _: 1, trials=6, **CARD) == ("pass", [20, 6, 6, 6])
    assert timed(lambda turn: 40 if turn == 15 else 1, trials=6, **CARD)[0] == "slower"


def test_a_stall_that_short_pairs_would_miss_is_found():
    assert timed(lambda turn: 100 if turn == 90 else 1) == ("slower", [120] * 8)


def test_code_that_slows_down_as_it_goes_on_keeps_its_turns():
    verdict, lengths = timed(lambda turn: 1.2 if turn > 30 else 1)
    assert (verdict, set(lengths)) == ("slower", {120})


def test_the_first_pair_is_long_enough_for_stalls():
    assert timed(lambda _: 1, trials=6) == ("pass", [20, 6, 6])
    assert timed(lambda turn: 40 if turn == 15 else 1, trials=6)[0] == "slower"


@pytest.mark.parametrize(("jitter", "of_job"), [(0.003, {}), (0.01, {}), (0.03, CARD)])
def test_the_length_of_pairs_keeps_the_error_rates(jitter, of_job):
    def count(ratio, verdict):
        noise = {"trials": 40, "jitter": jitter, "luck": 0.01, **of_job}
        return sum(timed(lambda _: ratio, **noise, seed=i)[0] == verdict for i in range(400))

    assert count(1, "slower") <= 0.005 * 400
    assert count(1.05, "pass") <= 0.01 * 400
