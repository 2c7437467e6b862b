"""An application's verdicts, from runs that are made up."""

import random
from dataclasses import replace
from pathlib import Path

import pytest

from clperf.gate import family
from clperf.gate.judge_case import CaseJudge
from clperf.measure.shared_runs import SharedRuns
from clperf.model.cases import Case
from clperf.model.device_use import DeviceUse
from clperf.model.devices import Device
from clperf.model.job import Job
from clperf.model.parts import WholeResult, part_of
from clperf.stats.judge import Policy
from made_up_sides import Twin
from support import script

WHOLE = Case("app", "app", "any", 1)
OLD = {"blur": 600e6, "blend": 60e6, "tiny": 1e6}


class PlainlyOther(Twin):
    def is_plainly_other(self, new):
        return True


def judged(new, noise=0.002, seed=0, host_ns=300e6, wild="", stalling=(), side=Twin, alone=None):
    """The findings by kernel, and how many pairs were run. Other runs go into `alone`."""
    draw, pairs = random.Random(seed), []

    def run(jobs, pace):
        pairs.extend([jobs] * (len(jobs) == 2))
        if alone is not None and len(jobs) == 1:
            alone.append(jobs)
        for job in jobs:
            usual, host = (OLD, 300e6) if job.executable.name == "old" else (new, host_ns)
            times = {name: [time * draw.gauss(1, noise)] for name, time in usual.items()}
            if wild and job.executable.name == "new":
                times[wild][0] *= (0.86, 1.16)[len(pairs) % 2 == 0]
            if job.executable.name in stalling and draw.random() < 1 / 6:
                host += 4e9
            total = host * draw.gauss(1, noise) + sum(time for (time,) in times.values())
            times = {f"kernel={name}": time for name, time in times.items()}
            times["total=kernels"] = [sum(time for (time,) in times.values())]
            use = DeviceUse(launches=1)
            yield replace(
                WholeResult.timed(job.case, [total]), parts=times, use=use, process_per_trial=True
            )

    def judge(case, policy, sample):
        job = Job(script(Path("new"), "new"), case, Device("", "", "", "", ""), 1)
        return CaseJudge(job, side(script(Path("old"), "old")), policy, sample)

    runs = SharedRuns(lambda jobs, pace: list(run(jobs, pace)))
    runs.patience_ns = family.PATIENCE_NS
    found = family.Family(WHOLE, judge, lambda _: Policy(0.05), {}, runs).verdicts()
    names = (part_of(Case.parse(v.case)).partition("=")[2] for v in found)
    return {name: str(v.verdict) for name, v in zip(names, found, strict=True)}, len(pairs)


@pytest.mark.parametrize(
    ("new", "due"),
    [
        (OLD, {"": "pass", "blur": "pass", "blend": "pass", "tiny": "skipped"}),
        (OLD | {"blend": 66e6}, {"": "pass", "blur": "pass", "blend": "slower"}),
        (OLD | {"tiny": 3e6}, {"": "pass", "tiny": "skipped"}),
        (OLD | {"tiny": 15e6}, {"": "pass", "tiny": "slower"}),
        ({"blur": 650e6, "tiny": 1e6}, {"": "pass", "blur": "skipped", "blend": "skipped"}),
        ({"blur": 800e6, "tiny": 1e6}, {"": "slower", "blur": "slower"}),
        ({"box": 600e6, "blend": 66e6}, {"box": "new", "blur": "skipped", "blend": "slower"}),
        ({"box": 700e6, "blend": 60e6}, {"": "slower", "box": "new"}),
        ({"box": 640e6, "blend": 60e6}, {"kernels": "slower", "box": "new"}),
    ],
)
def test_who_is_blamed(new, due):
    found, pairs = judged(new)
    assert {name: found[name] for name in due} == due and pairs <= 5


def test_where_the_code_has_plainly_changed_the_probes_are_the_first_pair():
    alone = []
    found, pairs = judged(OLD | {"blur": 700e6}, side=PlainlyOther, alone=alone)
    assert (found["blur"], found["blend"], pairs, alone) == ("slower", "pass", 4, [])
    assert judged(OLD | {"blur": 1800e6}, side=PlainlyOther)[1] == 3


def test_time_on_the_host_is_the_whole_programs():
    found, _ = judged(OLD, host_ns=400e6)
    assert (found[""], found["blur"], found["blend"]) == ("slower", "pass", "pass")


def test_a_slower_kernel_ends_the_search_for_the_whole_programs_verdict():
    # The whole is 2.5% slower, just between pass and slower.
    assert max(judged(OLD | {"blend": 84e6}, 0.02, seed)[1] for seed in range(20)) <= 8


def test_a_noisy_kernel_gets_more_pairs_only_while_it_looks_slower():
    found, pairs = judged(OLD, wild="blend")
    assert (found["blend"], pairs) == ("inconclusive", 7)
    found, pairs = judged(OLD | {"blend": 78e6}, wild="blend")
    assert found["blend"] == "slower" and pairs > 7
    found, pairs = judged(OLD | {"blend": 66e6}, wild="blend", host_ns=600e6)
    assert (found[""], pairs) == ("slower", 6)


@pytest.mark.parametrize("side", [Twin, PlainlyOther])
def test_error_rates_with_two_percent_of_noise(side):
    unchanged = [judged(OLD, 0.02, seed, side=side)[0] for seed in range(150)]
    slowed = [judged(OLD | {"blend": 66e6}, 0.02, seed, side=side)[0] for seed in range(50)]
    assert sum("slower" in found.values() for found in unchanged) <= 3
    assert sum(found["blend"] == "slower" != found["blur"] for found in slowed) >= 45


def test_a_stall_in_one_run_of_six_is_caught_unless_the_old_code_has_it_too():
    stalled = [judged(OLD, 0.02, seed, stalling=["new"])[0][""] for seed in range(40)]
    assert stalled.count("slower") >= 32 and stalled.count("pass") <= 3
    both = [judged(OLD, 0.02, seed, stalling=["old", "new"])[0][""] for seed in range(40)]
    assert "slower" not in both
