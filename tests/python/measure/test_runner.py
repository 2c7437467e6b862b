import itertools
import os
import random
import subprocess
from collections import Counter
from dataclasses import replace
from pathlib import Path

import pytest

from clperf.measure import grouping, runner
from clperf.model.cases import Case
from clperf.model.devices import Device
from clperf.model.file_use import Tracing
from clperf.model.job import Job, Proof, Tools
from clperf.model.pace import ByPairs, LongerFirstPair, Pace, UnknownPace
from clperf.programs import held_driver
from clperf.programs.turns import Headway
from clperf.project.build import Build
from clperf.system import machine, process, workers
from support import BUILD, fake_build, fake_events, script, wait_for


class Application:
    def __init__(self, name, turns):
        self.name, self.turns = name, turns

    def headway(self):
        waits = self.turns.count(self.name)
        return Headway(waits, waits * 5_000_000, ended=waits == 20)

    def request(self, request):
        self.turns.append(self.name)


@pytest.mark.parametrize("seed", range(4))
def test_each_application_follows_the_other_as_often_as_itself(seed):
    turns = []
    sides = [Application(name, turns) for name in ("old", "new")]
    runner._run_to_their_ends(sides, random.Random(seed))
    followed = Counter(itertools.pairwise(turns))
    assert len(followed) == 4 and set(followed.values()) <= {9, 10}


def test_applications_that_have_yet_to_wait_keep_level():
    class Starting(Application):
        def headway(self):
            return replace(super().headway(), waits=0)

    turns = []
    runner._run_to_their_ends([Starting(name, turns) for name in "ab"], random.Random(0))
    assert all(abs(turns[:n].count("a") - turns[:n].count("b")) <= 1 for n in range(40))


def fake_job(size=8, **fields):
    device = Device("card", "card", "", "", "cpu", "0:0")
    return Job(fake_build().absolute(), Case("fake", "tuned", "float", size), device, 60, **fields)


def test_one_by_one_they_start_together_and_take_their_trials_alone():
    results = runner.one_by_one([fake_job(8), fake_job(9)], [Pace(2), Pace(3)])
    assert [len(result.samples_ns) for result in results] == [2, 3]
    assert [event for _, event in fake_events()[:2]] == ["start"] * 2
    trials = [pid for pid, event in fake_events() if event == "trial"]
    assert [len(list(own)) for _, own in itertools.groupby(trials)] == [2, 3]


def test_pairs_that_start_together_take_their_turns_one_after_another():
    results = runner.in_lockstep([fake_job()] * 4, ByPairs(4))
    assert [len(result.samples_ns) for result in results] == [4] * 4
    assert [event for _, event in fake_events()[:4]] == ["start"] * 4
    trials = [pid for pid, event in fake_events() if event == "trial"]
    assert len({*trials[:8]}) == len({*trials[8:]}) == 2 and len({*trials}) == 4


def test_among_many_sides_a_pairs_two_follow_each_other_and_either_may_lead():
    turns = list(itertools.islice(runner._turns(list(range(8)), random.Random(1)), 500))
    assert all(sorted(turn) == list(range(8)) for turn in turns)
    pairs = Counter(pair for turn in turns for pair in zip(turn[::2], turn[1::2], strict=True))
    assert set(pairs) == {(side, side ^ 1) for side in range(8)}
    assert all(200 < count < 300 for count in pairs.values())


def test_a_longer_first_pair_goes_on_alone():
    results = runner.in_lockstep([fake_job()] * 4, LongerFirstPair(4, least_runs=10))
    assert [len(result.samples_ns) for result in results] == [10, 10, 4, 4]


@pytest.mark.parametrize(
    ("on_card", "threads", "building_ns", "abreast"),
    [(True, 0, 90, True), (True, 0, 60, False), (False, 1, 60, True), (False, 0, 90, False)],
)
def test_only_pairs_that_compile_on_one_core_each_take_their_turns_at_once(
    monkeypatch, on_card, threads, building_ns, abreast
):
    class Logged(process.Conversation):
        def send(self, line):
            if line == "trial":
                running.add(self)
                together.append(set(running))
            super().send(line)

        def receive(self, *words):
            running.discard(self)
            return super().receive(*words)

    running, together = set(), []
    monkeypatch.setattr(process, "Conversation", Logged)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0, 1})
    monkeypatch.setattr(os, "sched_setaffinity", lambda *_: None)
    monkeypatch.setattr(machine, "usable_cores", lambda: 2)
    job = fake_job(on_card=on_card)
    fake_build(outlook=[100, threads, 64, building_ns])
    results = runner.in_lockstep([job] * 4, Pace(6))
    assert [len(result.samples_ns) for result in results] == [20 if abreast else 6] * 4
    partners = {frozenset(each) for each in together if len(each) > 1}
    # A pair's own two sides never run at once, so there are at most four ways to choose two.
    assert (0 < len(partners) <= 4 and max(map(len, partners)) == 2) if abreast else not partners


@pytest.mark.usefixtures("on_cpu")
@pytest.mark.parametrize(("feature", "builds"), [("build", True), ("half", False)])
def test_a_workload_tells_how_much_of_a_trial_is_building(feature, builds):
    words = [BUILD / "perf/perf_compiler", "64", "--set", f"feature={feature}", "--serve"]
    told = {**os.environ, "CLPERF_OUTLOOK": "1"}
    done = subprocess.run(words, input="trial\n", env=told, capture_output=True, text=True)
    ready, *_, result = done.stdout.splitlines()
    assert (int(ready.split()[4]) > 0) == builds and '"outcome":"ok"' in result


def test_a_failure_ends_the_turns_of_the_later_pairs_too():
    dying = replace(fake_job(), executable=fake_build("dying", fault="die").absolute())
    results = runner.in_lockstep([fake_job(), dying] * 2, ByPairs(8))
    assert [result.ok for result in results] == [True, False, True, True]
    assert len({pid for pid, event in fake_events() if event == "trial"}) == 2


@pytest.mark.usefixtures("on_cpu")
def test_nothing_is_verified_or_done_meanwhile_while_a_side_is_still_timed(monkeypatch):
    class Logged(process.Conversation):
        def send(self, line):
            events.append(line)
            super().send(line)

        def receive(self, grace=0):
            events.append(line := super().receive(grace))
            return line

    (device,) = Build(BUILD).devices("cpu")
    case, events = Case("saxpy", "stl", "float", 16), []
    plain = Job(BUILD / "perf/perf_saxpy", case, device, 60, proof=Proof.NONE)
    proving = replace(plain, proof=Proof.FULL, meanwhile=lambda: events.append("meanwhile"))
    monkeypatch.setattr(process, "Conversation", Logged)
    assert all(result.verified for result in runner.in_lockstep([plain, proving, plain], Pace(2)))
    alone, together = ["end", "measured"], ["end", "end", "measured", "measured"]
    expected = [*alone, *together, *["verify"] * 3]
    assert events[0] == "meanwhile"
    assert events[events.index("end") :][: len(expected)] == expected


@pytest.mark.usefixtures("on_cpu")
@pytest.mark.parametrize("on_card", [True, False])
def test_a_cards_sides_are_moved_to_one_core_but_not_timed_pinned(monkeypatch, on_card):
    class Logged(process.Conversation):
        def send(self, line):
            assert Path(f"/proc/{self.innermost}/exe").resolve() == job.executable.resolve()
            allowed.append((line, os.sched_getaffinity(self.innermost)))
            super().send(line)

    build, cores, allowed = Build(BUILD), os.sched_getaffinity(0), []
    case, (device,) = Case("saxpy", "stl", "float", 16), build.devices("cpu")
    job = Job(BUILD / "perf/perf_saxpy", case, device, 60, tools=build.tools, tracing=Tracing())
    monkeypatch.setattr(process, "Conversation", Logged)
    runner.in_lockstep([replace(job, on_card=on_card)] * 2, Pace(3))
    turn = [("batch 1", {max(cores)})] * on_card + [("trial", cores)]
    assert allowed[2:-4] == turn * 6


def test_no_more_start_together_than_each_of_them_allows():
    jobs = [fake_job(at_once=most) for most in (3, 3, 3, 3, 1, 2, 3, 3, 3)]
    assert [len(jobs[part]) for part in grouping.starting_together(jobs)] == [3, 1, 1, 2, 2]


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="it needs two cores")
@pytest.mark.usefixtures("on_cpu")
def test_sides_take_turns_on_one_core_and_workers_keep_to_their_own():
    (device,) = Build(BUILD).devices("cpu")
    job = Job(BUILD / "perf/perf_saxpy", Case("saxpy", "stl", "float", 16), device, 60, threads=1)
    *_, other, last = sorted(os.sched_getaffinity(0))
    assert [result.cpus for result in runner.in_lockstep([job, job], Pace(2))] == [[last]] * 2
    apart = workers.answers(lambda each: runner.in_lockstep([each], Pace(2))[0].cpus, [job] * 2, 2)
    assert apart == [[last], [other]]


@pytest.mark.usefixtures("on_cpu")
@pytest.mark.parametrize(("size", "is_batched"), [(16, True), (1 << 22, False)])
def test_a_first_pair_finds_its_pace_from_the_warm_up(size, is_batched):
    (device,) = Build(BUILD).devices("cpu")
    job = Job(BUILD / "perf/perf_saxpy", Case("saxpy", "stl", "float", size), device, 60, threads=1)
    for result in runner.in_lockstep([job, job], UnknownPace(3)):
        assert len(result.samples_ns) >= 6 and (result.batch > 1) == is_batched
    assert len(runner.in_lockstep([fake_job()] * 2, UnknownPace(3))[0].samples_ns) == 3


@pytest.mark.parametrize(("kind", "holders"), [("gpu", 1), ("cpu", 0)])
def test_one_process_holds_a_gpus_driver_for_all_runs(kind, holders):
    holder = Path(script("holder", 'echo "$@" >> held', "exec cat")).absolute()
    device = Device("card", "card", "", "", kind, "0:0")
    case = Case("fake", "tuned", "float", 8)
    job = Job(fake_build().absolute(), case, device, 60, tools=Tools(manifest_runner=holder))
    Path("held").touch()
    for _ in range(3):
        assert [result.message for result in runner.in_lockstep([job, job], Pace(2))] == ["", ""]
    wait_for(lambda: Path("held").read_text().split() == ["--hold-drivers"] * holders)


@pytest.mark.parametrize("has_card", [True, False])
def test_a_holder_that_was_started_early_is_the_only_one(monkeypatch, has_card):
    Path("perf").mkdir()
    holder = Path(script("perf/clperf_manifest", "echo >> held", "exec cat")).absolute()
    monkeypatch.setattr(held_driver, "OWN_BUILD", Path.cwd())
    monkeypatch.setattr(held_driver, "NVIDIA", holder if has_card else Path("absent"))
    started = held_driver._holder.cache_info().misses
    held_driver.hold_early()
    assert held_driver._holder.cache_info().misses == started + has_card
    job = fake_job(tools=Tools(manifest_runner=holder))
    held_driver.hold_for(replace(job, device=replace(job.device, type="gpu")))
    assert held_driver._holder.cache_info().misses == started + 1


def test_the_holder_has_the_driver_loaded_until_its_input_ends():
    command = [BUILD / "perf/clperf_manifest", "--hold-drivers"]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as holder:
        wait_for(lambda: "libpocl" in Path(f"/proc/{holder.pid}/maps").read_text())
        assert holder.poll() is None
    assert holder.returncode == 0
