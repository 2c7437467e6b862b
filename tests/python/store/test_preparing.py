from dataclasses import replace
from pathlib import Path

import pytest

from clperf.model.cases import Case
from clperf.model.devices import Device
from clperf.model.errors import UsageError
from clperf.model.job import Job
from clperf.recording import preparing, recorder
from support import fake_build, fake_events, script

DEVICE = Device("card", "card", "", "", "gpu", "0:0")


def jobs_of(program, *sizes):
    name = Path(program).name.removeprefix("perf_")
    cases = (Case(name, "tuned", "float", size) for size in sizes)
    return [Job(Path(program).absolute(), case, DEVICE, 60, at_once=2) for case in cases]


def by_workload(jobs):
    return preparing.by_workload(jobs, lambda job: None)


@pytest.mark.parametrize("batch", [1, 3, 32])
def test_every_case_comes_back_in_its_order_with_its_own_result(monkeypatch, batch):
    monkeypatch.setattr(preparing, "CASES_IN_BATCH", batch)
    first = jobs_of(fake_build(name="a", fault="wrong", fault_size=9), 8, 9, 10)
    found = list(by_workload(first + jobs_of(fake_build(name="b"), 8, 9)))
    assert [[(t.probe.result.case, bool(t.failure)) for t in takes] for takes in found] == [
        [("a/tuned/float/8", False), ("a/tuned/float/9", True), ("a/tuned/float/10", False)],
        [("b/tuned/float/8", False), ("b/tuned/float/9", False)],
    ]


@pytest.mark.parametrize(("seemed", "starts"), [(1, 3), (1.1, 3), (20, 4)])
def test_a_probe_that_was_disturbed_does_not_set_the_pace(seemed, starts):
    ((take,),) = by_workload(jobs_of(fake_build(), 8))
    quiet, result = take.pace, take.probe.result
    slow = [seemed * each for each in result.samples_ns]
    take.probe = replace(take.probe, result=replace(result, samples_ns=slow, min_ns=min(slow)))
    assert (take.pace == quiet) == (seemed < 20)
    Path("fake.log").unlink()
    recorder.measure([take], 3, lambda job: None)
    assert (take.pace, [len(run.samples_ns) for run in take.runs]) == (quiet, [quiet.trials] * 3)
    assert [event for _, event in fake_events()].count("start") == starts


def test_two_cases_are_alive_at_once():
    list(by_workload(jobs_of(fake_build(seconds=0.3), 8, 9)))
    events = [event for _, event in fake_events()]
    assert events[: events.index("end")].count("start") == 2


def test_a_program_that_is_not_served_never_meets_itself():
    steps = ["mkdir busy || exit 1", "sleep 0.05", "rmdir busy", "echo 'time: 1 ms'"]
    alone = script("perf_alone", *steps)
    (takes,) = by_workload(jobs_of(alone, 8, 9))
    assert [take.failure for take in takes] == [None] * 2


def test_an_error_waits_for_its_workloads_turn():
    refusing = script("perf_b", "# clperf-harness-protocol", "echo 'error: no' >&2", "exit 2")
    found = by_workload(jobs_of(fake_build(name="a"), 8) + jobs_of(refusing, 8))
    assert next(found)[0].probe.result.ok
    with pytest.raises(UsageError, match="b/tuned/float/8: no"):
        next(found)
