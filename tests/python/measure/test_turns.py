"""How many turns the pairs of a comparison take."""

import itertools
import math
import random
from dataclasses import replace
from pathlib import Path

import pytest

from clperf.gate.timing import Lockstep
from clperf.measure.comparison import compare_in_lockstep
from clperf.measure.probing import Probe
from clperf.measure.sampler import Sampler
from clperf.model.cases import Case
from clperf.model.devices import Device
from clperf.model.file_use import FileUse
from clperf.model.job import Job
from clperf.model.pace import Outlook, Pace, UnknownPace
from clperf.model.results import Result
from clperf.stats.judge import Policy
from clperf.system import machine

CASE = Case.parse("fake/tuned/float/1")
DEVICE = Device("fake-0", "Fake 0", "fake", "1.0", "cpu", "0:0")


def timed(factor, *, trials=120, jitter=0.002, luck=0.0, seed=1, **of_job):
    """`factor` gives the new code's cost in each turn. Returns the verdict and the pairs' turns."""
    draw, lengths = random.Random(seed), []

    def run(jobs, pace):
        results, counts = [], [0] * len(jobs)
        for group, own_pace in pace.groups(len(jobs)):
            lengths.append(own_pace.trials)
            counts[group] = [count + own_pace.trials for count in counts[group]]
        for cost, turns in zip(itertools.cycle([lambda _: 1, factor]), counts):
            own = draw.gauss(0, luck)
            times = [cost(i) * 1e5 * math.exp(draw.gauss(own, jitter)) for i in range(turns)]
            results.append(Result.timed(CASE, times))
        return results

    job = Job(Path(), CASE, DEVICE, 60, **of_job)
    probe = Probe(job, Result.timed(CASE, [1e5]), FileUse())
    found = Lockstep(Policy(0.05), Sampler(run), all_cores=False).time(probe, probe, Pace(trials))
    return found.figures.verdict if found.has_failed else found.finding, lengths


def test_quiet_pairs_after_the_first_are_short():
    assert timed(lambda _: 1) == ("pass", [120, 30, 30])
    assert timed(lambda _: 1.05) == ("slower", [120, 30, 30, 30])


def test_noisy_pairs_keep_all_their_turns():
    assert set(timed(lambda _: 1, jitter=0.1)[1]) == {120}


def test_a_card_starts_briskly_with_all_its_pairs_in_turns():
    assert timed(lambda _: 1, trials=40, on_card=True, pairs_at_once=5) == ("pass", [20])


def test_on_a_card_the_first_pair_of_a_slow_kernel_goes_on_to_look_for_stalls():
    on_card = {"trials": 6, "on_card": True, "pairs_at_once": 5}
    assert timed(lambda _: 1, **on_card) == ("pass", [6, 14])
    assert timed(lambda turn: 40 if turn == 15 else 1, **on_card)[0] == "slower"


def test_pairs_that_start_together_on_a_cpu_take_the_same_turns_as_those_that_do_not():
    for factor in (1, 1.05):
        assert timed(lambda _, f=factor: f, pairs_at_once=5) == timed(lambda _, f=factor: f)


def test_a_noisy_case_needs_fewer_rounds_of_starts_for_the_same_verdict():
    def judged(lucks, at_once):
        rounds, ahead = [], iter(lucks)

        def run(jobs, pace):
            rounds.append(len(jobs) // 2)
            costs = [cost for _ in jobs[::2] for cost in (1, next(ahead))]
            return [Result.timed(CASE, [1e5 * cost] * pace.trials) for cost in costs]

        job = Job(Path(), CASE, DEVICE, 60, on_card=True, pairs_at_once=at_once)
        done = compare_in_lockstep(job, job, Pace(6), Policy(0.05), Sampler(run))
        return (done.judgement, len(done.candidate_runs)), rounds

    lucks = [1.03, 0.97] * 50
    found, rounds = judged(lucks, 5)
    assert (found, rounds) == (judged(lucks, 1)[0], [3, 3])
    draw = random.Random(1)
    for slowdown in (0, 0.03, 0.05) * 10:
        lucks = [math.exp(draw.gauss(slowdown, 0.04)) for _ in range(100)]
        assert judged(lucks, 5)[0] == judged(lucks, 1)[0]


def test_pairs_that_compile_beside_a_card_start_as_many_as_fit():
    def run(jobs, pace):
        rounds.append(len(jobs) // 2)
        costs = [cost for _ in jobs[::2] for cost in (1, next(lucks))]
        return [replace(Result.timed(CASE, [1e8 * cost] * 6), compiles=True) for cost in costs]

    rounds, lucks = [], itertools.cycle([1.02, 0.99, 1.03, 0.98])
    job = Job(Path(), CASE, DEVICE, 60, on_card=True, pairs_at_once=5)
    assert compare_in_lockstep(job, job, Pace(6), Policy(0.05), Sampler(run)).finding == "pass"
    assert rounds == [3, 5]


@pytest.mark.parametrize(("stall", "finding"), [(1, "pass"), (9, "slower")])
def test_after_a_short_first_pair_that_compiles_the_later_ones_look_for_stalls(stall, finding):
    def result(cost, turns):
        times = [6e7 * (cost if turn % 8 == 7 else 1) for turn in range(min(turns, 16))]
        return replace(Result.timed(CASE, times), compiles=True)

    def run(jobs, pace):
        return [result(cost, pace.trials) for _ in jobs[::2] for cost in (1, stall)]

    first = UnknownPace(3, least_runs=20).given(Outlook(6e7, 1, 64, 6e7), cold=False)
    assert first.trials == 4
    job, made = Job(Path(), CASE, DEVICE, 60), result(1, first.trials)
    probe = Probe(job, made, FileUse(), in_turns=[made])
    found = Lockstep(Policy(0.05), Sampler(run), all_cores=False).time(probe, probe, Pace(6))
    assert (found.figures.verdict if found.has_failed else found.finding) == finding


def test_no_longer_pair_is_started_for_stalls_once_the_trials_have_spent_their_budget():
    def run(jobs, pace):
        asked.append(pace.trials)
        return [Result.timed(CASE, [2.1e8] * 5)] * len(jobs)

    asked, job = [], Job(Path(), CASE, DEVICE, 60)
    probe = Probe(job, Result.timed(CASE, [2.1e8]), FileUse())
    found = Lockstep(Policy(0.05), Sampler(run), all_cores=False).time(probe, probe, Pace(6))
    assert (found.finding, asked) == ("pass", [20, 2, 2])


def test_pairs_that_have_run_are_judged_however_late_it_is():
    assert timed(lambda _: 1, trials=40, on_card=True, pairs_at_once=5, deadline=0)[0] == "pass"


@pytest.mark.parametrize(("held", "batches"), [(1 << 20, [1, 2]), (1 << 30, [1, 1, 1])])
def test_no_more_pairs_start_together_than_fit_by_the_first_ones_buffers(
    monkeypatch, held, batches
):
    def run(jobs, pace):
        counts.append(len(jobs) // 2)
        return [replace(Result.timed(CASE, [1e5] * pace.trials), buffer_bytes=held)] * len(jobs)

    monkeypatch.setattr(machine, "available_memory", lambda: 8 << 30)
    counts, job = [], Job(Path(), CASE, DEVICE, 60, pairs_at_once=5)
    assert compare_in_lockstep(job, job, Pace(6), Policy(0.05), Sampler(run)).finding == "pass"
    assert counts == batches


def test_a_stall_that_short_pairs_would_miss_is_found():
    assert timed(lambda turn: 100 if turn == 90 else 1) == ("slower", [120] * 8)


def test_code_that_slows_down_as_it_goes_on_keeps_its_turns():
    verdict, lengths = timed(lambda turn: 1.2 if turn > 30 else 1)
    assert (verdict, set(lengths)) == ("slower", {120})


def test_the_first_pair_is_long_enough_for_stalls():
    assert timed(lambda _: 1, trials=6) == ("pass", [20, 6, 6])
    assert timed(lambda turn: 40 if turn == 15 else 1, trials=6)[0] == "slower"


@pytest.mark.parametrize("jitter", [0.003, 0.01])
def test_short_pairs_keep_the_error_rates(jitter):
    def count(ratio, verdict):
        noise = {"trials": 40, "jitter": jitter, "luck": 0.01}
        return sum(timed(lambda _: ratio, **noise, seed=i)[0] == verdict for i in range(400))

    assert count(1, "slower") <= 0.005 * 400
    assert count(1.05, "pass") <= 0.01 * 400
