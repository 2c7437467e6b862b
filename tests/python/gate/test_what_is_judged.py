"""Both clocks, all cores, drift, skipped work and the time budgets."""

import itertools
import math
import os
import random
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

import fake_project
from clperf.gate.drift import Surroundings
from clperf.gate.judge_case import CaseJudge
from clperf.measure import profiles
from clperf.measure.drift_search import DriftSearch, Patience, usual_swing
from clperf.measure.sampler import Sampler
from clperf.model.cases import Case
from clperf.model.devices import Device
from clperf.model.job import Job, Proof
from clperf.model.pace import Pace
from clperf.model.profiles import Geometry, KernelProfile, Profile, Scope
from clperf.model.results import Outcome, Result
from clperf.stats.judge import Policy
from clperf.store.baselines import Entry
from clperf.system.console import Progress
from clperf.system.machine import Conditions
from made_up_sides import Twin
from support import ROOT, fake_build, perf, read_json, scale, script, verdicts, wait_for

CASE = Case.parse("job/tuned/float/1")
OLD, NEW = (
    Job(Path(name), CASE, Device("d", "D", "p", "1", "cpu"), 60, threads=1) for name in "ab"
)


def timed(host_us, device_us=None, **fields):
    device = device_us and [1e3 * device_us] * 6
    return replace(Result.timed(CASE, [1e3 * host_us] * 6), device_samples_ns=device, **fields)


def judged(behaviour, busy_cores=0, threshold=0.05, **options):
    """`behaviour` gives the result of a job."""
    for job in (OLD, NEW):
        script(job.executable, job.executable.name)
    sample = Sampler(lambda jobs, _: list(map(behaviour, jobs)))
    around = Surroundings(Conditions(busy_cores=busy_cores))
    old = Twin(OLD.executable)
    return CaseJudge(NEW, old, Policy(threshold), sample, around, **options).verdict()


def two(old, new):
    return lambda job: old if job.executable == OLD.executable else new


@pytest.mark.parametrize(
    ("now", "finding", "clock", "said"),
    [
        ((90, 20), "slower", "host", "the time on the host grew"),
        ((39, 30), "slower", "device", "the time on the device grew"),
        ((80, 10), "slower", "host", "the time on the host grew"),
        ((30, 20), "pass", "device", ""),
        ((24, 15), "faster", "device", ""),
    ],
)
def test_the_callers_wait_is_judged_beside_the_devices_time(now, finding, clock, said):
    verdict = judged(two(timed(29, 20), timed(*now)))
    assert (verdict.verdict, verdict.clock) == (finding, clock)
    assert verdict.message.partition(":")[0] == said
    assert (verdict.host_ratio, verdict.device_ratio) == pytest.approx((now[0] / 29, now[1] / 20))


@pytest.mark.parametrize(("on_all_cores", "finding"), [(650, "slower"), (550, "pass")])
def test_lost_parallelism_is_slower(monkeypatch, on_all_cores, finding):
    def behaviour(job):
        free = on_all_cores if job.executable == NEW.executable else 500
        return timed(1000 if job.threads else free, threads=job.threads)

    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0, 1})
    verdict = judged(behaviour)
    assert (verdict.verdict, verdict.all_cores_ratio) == (
        finding,
        pytest.approx(on_all_cores / 500),
    )
    assert judged(behaviour, all_cores=False).verdict == "pass"


def test_it_says_when_busy_cores_could_hide_lost_parallelism(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0, 1})
    messages = [
        judged(lambda job: timed(900, threads=job.threads), busy_cores=n).message for n in (0, 1)
    ]
    assert ["cores busy" in message for message in messages] == [False, True]


@pytest.mark.parametrize(
    ("alone", "shared", "launches", "fails"),
    [
        (900, 900, [([64], [64], 900)], True),
        (900, 800, [([8, 8], [8, 8], 900)], True),
        (900, 900, [([1], [], 900)], True),
        (900, 900, [([4096], [64], 100), ([64], [64], 800)], True),
        (900, 900, [([4096], [64], 800), ([64], [64], 100)], False),
        (900, 900, [([128], [64], 900)], False),
        (900, 900, [([64], [], 900)], False),
        (900, 500, [([64], [64], 900)], False),
        (90, 90, [([64], [64], 90)], False),
    ],
)
def test_fewer_work_groups_pass_only_where_the_clock_could_show_a_loss(
    monkeypatch, alone, shared, launches, fails
):
    def profile(shapes):
        geometries = [Geometry(whole, group, 1, ns) for whole, group, ns in shapes]
        return Profile(Scope.BODY, 900, 0, {"k": KernelProfile(1, 900, 0, geometries)})

    both = profile([([4096], [64], 900)]), profile(launches)
    monkeypatch.setattr(profiles, "comparable_profiles", lambda *_: both)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0, 1})
    verdict = judged(lambda job: timed(alone if job.threads else shared, threads=job.threads))
    assert (verdict.verdict, verdict.missing) == (
        ("inconclusive", "time") if fails else ("pass", None)
    )


@pytest.mark.parametrize(("threshold", "missing"), [(0.5, "time"), (3, None)])
def test_a_gain_under_the_threshold_cannot_show_a_loss_of_that_size(
    monkeypatch, threshold, missing
):
    kernels = (KernelProfile(1, 900, 0, [Geometry([n], [64], 1, 900)]) for n in (4096, 64))
    both = [Profile(Scope.BODY, 900, 0, {"k": kernel}) for kernel in kernels]
    monkeypatch.setattr(profiles, "comparable_profiles", lambda *_: both)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0, 1})

    def behaviour(job):
        is_shared = not job.threads
        old = job.executable == OLD.executable
        return timed((680 if old else 800) if is_shared else 900, threads=job.threads)

    assert judged(behaviour, threshold=threshold).missing == missing


@pytest.mark.parametrize(
    ("old_reads", "new_reads", "finding"),
    [(True, True, "faster"), (True, False, "wrong"), (False, False, "faster")],
)
def test_a_speed_up_that_no_longer_reads_its_inputs_is_wrong(old_reads, new_reads, finding):
    def behaviour(job):
        cost, reads = two((100, old_reads), (20, new_reads))(job)
        if job.proof is Proof.BLANK_INPUTS:
            outcome = Outcome.WRONG if reads else Outcome.SKIPPED
            return replace(Result.failed(CASE, outcome, ""), blanked=True)
        return timed(cost, written={"y": 1})

    assert judged(behaviour).verdict == finding


@pytest.mark.parametrize(("noise", "least", "most"), [(0.2, 0, 1), (0.3, 0, 4), (1.5, 35, 40)])
def test_a_noisy_case_gets_the_pairs_that_it_takes_to_rule_out_a_large_slowdown(noise, least, most):
    draw = random.Random(1)

    def behaviour(job):
        is_new = job.executable == NEW.executable
        return timed(1000 * math.exp(draw.gauss(0, noise) * is_new), process_per_trial=True)

    assert least <= sum(judged(behaviour).fails for _ in range(40)) <= most


def test_a_vast_speed_up_with_nothing_to_show_for_it_is_broken():
    assert judged(two(timed(100, written={}), timed(1, written={}))).verdict == "broken"


@pytest.mark.parametrize(
    ("written", "finding"),
    [
        ({"x": 0, "y": 0}, "wrong"),
        ({"x": 0, "y": 0.5}, "wrong"),
        ({"x": 0, "y": 1}, "pass"),
        ({"x": 0, "renamed": 1}, "pass"),
        ({"x": 1, "y": 0}, "pass"),
    ],
)
def test_an_unverified_case_must_go_on_writing_its_output(written, finding):
    old, new = (timed(50, verified=False, written=w) for w in ({"x": 0, "y": 1}, written))
    assert judged(two(old, new)).verdict == finding


def test_an_emptied_kernel_is_wrong_even_without_a_reference(on_cpu):
    unverified = ("source =", "verify = false\nsource =")
    scale(manifest=unverified)
    words = ["scale.toml", "--sizes", 256]
    perf("baseline", "record", *words, "--processes", 2)
    shutil.rmtree("cache/references")
    scale(("y[i] = 2 * x[i];", ""), unverified)
    assert "no longer writes its output y" in verdicts("check", *words, code=3)[0]["message"]
    perf("baseline", "accept", *words, code=3)


class TestDrift:
    MINIMA = (100, 101, 100, 102, 101, 100, 130, 101, 100, 101)
    ENTRY = Entry([1e3 * t for t in MINIMA], [], 0.08, Pace(6), 1, False, 1, "", {}, "id")

    def finding(self, times, swing, patience=None):
        runs = map(timed, itertools.cycle(times))
        search = DriftSearch(self.ENTRY, Policy(0.05), swing, lambda *_: [next(runs)], patience)
        return search.run(OLD).finding

    def test_a_slow_spell_is_waited_out_each_time(self):
        patience, spell = Patience((slept := []).append), [190] * 11 + [100]
        assert [self.finding(spell, 1.3, patience) for _ in range(2)] == ["pass"] * 2
        assert sum(slept) == 16

    def test_a_slowdown_that_lasts_is_waited_for_once(self):
        patience = Patience((slept := []).append)
        assert [self.finding([200], 1.3, patience) for _ in range(3)] == ["drift"] * 3
        assert sum(slept) == 8

    def test_what_the_machine_has_done_before_needs_a_named_cause(self):
        assert self.finding([125], usual_swing([self.ENTRY])) == "pass"
        assert self.finding([125], swing=1) == "drift"

    def test_half_the_speed_is_found_however_wild_the_recording(self):
        wild = replace(self.ENTRY, minima_ns=[5e4, 1e5, 2e5])
        search = DriftSearch(wild, Policy(0.05), usual_swing([wild]), lambda *_: [timed(200)])
        assert search.run(OLD).finding == "drift"

    def test_a_driver_that_only_launches_more_slowly_is_found(self):
        entry = replace(self.ENTRY, minima_ns=[29e3, 30e3] * 5, device_minima_ns=[20e3] * 10)
        found = DriftSearch(entry, Policy(0.05), 1, lambda *_: [timed(90, 20)]).run(OLD)
        assert (found.finding, found.clock) == ("drift", "host")

    def test_one_usual_run_clears_the_machine(self):
        assert self.finding([200, 200, 100], swing=1) == "pass"


class TestBudgets:
    def test_a_case_that_runs_out_is_inconclusive_and_says_what_would_settle_it(self):
        fake_build("a")
        fake_build("b", scale=2)
        (verdict,) = verdicts("compare", "a", "b", "--case-budget", 0.001, code=4)
        assert verdict["verdict"] == "inconclusive"
        assert "--case-budget" in verdict["message"]

    def test_a_run_that_judged_nothing_in_time_fails_even_under_ctest(self):
        fake_build()
        perf("baseline", "record", "--processes", 2)
        (verdict,) = verdicts("check", "fake", "--ctest", "--budget", 0.001, code=4)
        assert "it was not run" in verdict["message"]

    def test_the_timeout_is_for_each_answer(self):
        fake_build(seconds=0.1)
        perf("run", "--trials", 25, "--timeout", 2)

    def test_a_long_step_is_not_silent(self, monkeypatch, capsys):
        monkeypatch.setattr(Progress, "SILENCE_SECONDS", 0.01)
        with Progress(1) as progress:
            progress.working_on("slow/case")
            wait_for(lambda: "slow/case: still running" in capsys.readouterr().err)


TWO_WORKLOADS = f"""
cmake_minimum_required(VERSION 3.25)
project(fake NONE)
add_custom_target(described
  COMMAND "${{CMAKE_COMMAND}}" -E make_directory perf
  COMMAND "${{CMAKE_COMMAND}}" "-DSOURCE=${{CMAKE_SOURCE_DIR}}" -DOUTPUT=perf/commit.json
    -P "{ROOT}/cmake/DescribeBuild.cmake")
add_custom_target(clperf-workloads COMMAND echo all >> log)
foreach(name one two)
  add_custom_target(perf_${{name}} ALL COMMAND echo ${{name}} >> log
    COMMAND cp "${{CMAKE_SOURCE_DIR}}/source/perf/perf_${{name}}" perf/)
  add_dependencies(perf_${{name}} described)
  add_dependencies(clperf-workloads perf_${{name}})
endforeach()
"""


class TestRebuilding:
    def lose_the_reference_and_slow_down(self):
        fake_project.start()
        fake_project.build()
        perf("baseline", "record", "--processes", 4)
        shutil.rmtree("cache")
        fake_project.commit(scale=1.1)
        fake_project.build()

    def test_check_builds_a_missing_reference_once_and_says_so(self):
        self.lose_the_reference_and_slow_down()
        assert verdicts("check", "--no-rebuild", code=1)[0]["method"] == "stored"
        for is_first in (True, False):
            done = perf("check", "--json", "verdicts.json", code=1)
            assert read_json("verdicts.json")["verdicts"][0]["method"] == "lockstep"
            assert ("building" in done.stderr, "rebuilt" in done.stdout) == (is_first, True)

    @pytest.mark.parametrize(("words", "built"), [([], ["all", "one", "two"]), (["one"], ["one"])])
    def test_the_workloads_that_are_judged_are_built_together(self, words, built):
        Path("CMakeLists.txt").write_text(TWO_WORKLOADS)
        Path(".gitignore").write_text("/*\n!/source\n!/CMakeLists.txt\n")
        fake_project.git("init")
        for cost in (1, 1.1):
            for name in ("one", "two"):
                fake_build("source", name, scale=cost)
            fake_project.git("add", "CMakeLists.txt", "source")
            fake_project.git("commit", "-m", "Change both")
            fake_project.build()
            if cost == 1:
                perf("baseline", "record", "--processes", 4)
        shutil.rmtree("cache")
        assert {v["method"] for v in verdicts("check", *words, code=1)} == {"lockstep"}
        (log,) = Path("cache/worktrees").glob("*/build/log")
        assert sorted({*log.read_text().split()}) == built

    @pytest.mark.parametrize(
        ("between", "builds"), [("notes.md", 1), ("source/header.h", 2), ("read.md", 2)]
    )
    def test_commits_that_give_the_same_sources_are_built_once(self, between, builds):
        reads = "configure_file(read.md copy.md COPYONLY)\n"
        Path("CMakeLists.txt").write_text(TWO_WORKLOADS + reads)
        Path(".gitignore").write_text("/cache\n/build\n/*.log\n/*.json\n/locks\n")
        Path("read.md").touch()
        fake_project.git("init")

        def commit_and_build(cost):
            for name in ("one", "two"):
                fake_build("source", name, scale=cost)
            fake_project.git("add", "--all")
            fake_project.git("commit", "-m", "Go on")
            fake_project.build()

        for name in ("one", "two"):
            commit_and_build(1)
            perf("baseline", "record", name, "--processes", 4)
            Path(between).write_text(name)
        commit_and_build(1.1)
        shutil.rmtree("cache")
        # One by one, as CTest's tests come.
        for name in ("two", "one"):
            assert {v["method"] for v in verdicts("check", name, code=1)} == {"lockstep"}
        assert len(list(Path("cache/worktrees").glob("*/build"))) == builds

    def test_a_commit_that_does_not_build_is_tried_once(self, monkeypatch):
        self.lose_the_reference_and_slow_down()
        monkeypatch.setenv("CMAKE_GENERATOR", "None such")
        first, second = (perf("check", code=1) for _ in range(2))
        assert ("taking" in first.stderr, "taking" in second.stderr) == (True, False)
        assert "did not build" in second.stdout
