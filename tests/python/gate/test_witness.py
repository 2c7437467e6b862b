"""`drift` blames the machine, so something besides the case must have seen it change."""

import itertools
from dataclasses import replace
from pathlib import Path

import pytest

from clperf.gate.drift import MachineCheck, Surroundings, Witness
from clperf.measure import control
from clperf.model.cases import Case
from clperf.model.causes import Cause, Kind
from clperf.model.devices import Device
from clperf.model.job import Job, Tools
from clperf.model.pace import Pace
from clperf.stats.judge import Policy
from clperf.store.baselines import Baseline, Entry, Recording
from clperf.system import machine
from clperf.system.machine import Conditions
from support import fake_build, fake_events, perf, read_json, script, takes, verdicts

STORED = {"arithmetic": 100.0, "memory": 100.0}
BASELINE = Baseline(
    Entry([1e3, 1e3], [], 0, Pace(6), 1, False, 1, "", {}, "id"),
    Recording("", "", False, "", "here", Conditions(), "ab", control_ns=STORED),
)
JOB = Job(Path(), Case.parse("job/tuned/any/1"), Device("d", "D", "p", "1", "cpu", site="here"), 1)


@pytest.mark.parametrize(
    ("controls", "load", "site", "ratio", "is_explained"),
    [
        ([100], 0, "here", 1.2, False),
        ([150], 0, "here", 2, True),
        ([150], 0, "here", 15, False),
        ([400, 100, 400], 0, "here", 2, False),
        ([100], 1, "here", 1.9, True),
        ([100], 1, "here", 15, False),
        ([100], 0, "elsewhere", 1.3, True),
        ([100], 0, "elsewhere", 15, False),
    ],
)
def test_a_sign_explains_only_so_much(monkeypatch, controls, load, site, ratio, is_explained):
    monkeypatch.setattr(machine, "busy_cores", lambda: load)
    times = (STORED | {"memory": time} for time in controls)
    witness = Witness(BASELINE, [], Surroundings(control=lambda _: next(times)))
    job = replace(JOB, device=replace(JOB.device, site=site))
    for _ in controls:
        witness.look(job)
    assert bool(witness.explaining(ratio, job)) == is_explained


@pytest.mark.parametrize(
    ("then", "now", "ratio", "is_explained"),
    [
        ("a", "b", 1.3, True),
        ("a", "b", 15, False),
        ("a", "a", 1.03, False),
        (None, "b", 1.03, False),
        ("a", "", 1.03, False),
    ],
)
def test_another_card_counts_as_another_machine(then, now, ratio, is_explained):
    baseline = replace(BASELINE, recording=replace(BASELINE.recording, serial=then))
    job = replace(JOB, device=replace(JOB.device, serial=now))
    assert bool(Witness(baseline, [], Surroundings()).explaining(ratio, job)) == is_explained


@pytest.mark.parametrize(
    ("machine_ratio", "scale", "finding"),
    [(1.03, 1, "pass"), (1.08, 1, "drift"), (0.97, 1.04, "slower")],
)
def test_baselines_hold_on_another_card_under_the_same_host_name(
    impatient, monkeypatch, machine_ratio, scale, finding
):
    monkeypatch.setenv("FAKE_CARD", "a")
    fake_build()
    perf("baseline", "record")
    monkeypatch.setenv("FAKE_CARD", "b")
    monkeypatch.setenv("FAKE_MACHINE", str(machine_ratio))
    if scale != 1:
        fake_build(scale=scale)
    (verdict,) = verdicts("check", code=int(finding == "slower"))
    assert verdict["verdict"] == finding
    assert ("another card" in verdict["message"]) == (finding == "drift")


def test_each_part_of_the_control_has_the_device_to_itself():
    tools, device = Tools(fake_build().resolve()), replace(JOB.device, index="0:0")
    job = replace(JOB, timeout=60, tools=tools, device=device)
    assert tuple(control.times_beside(job)) == control.PARTS
    trials = [pid for pid, event in fake_events() if event == "trial"]
    assert [len(list(own)) for _, own in itertools.groupby(trials)] == [control.PACE.trials] * 3


def test_a_new_driver_explains_any_slowdown():
    named = [Cause(Kind.DRIVER, "", "driver 1 -> 2")]
    assert Witness(BASELINE, named, Surroundings()).explaining(15, JOB) == named


@pytest.mark.parametrize(("now", "has_gained"), [(50, True), (95, False), (200, False)])
def test_stored_times_do_not_hold_on_a_machine_that_has_got_faster(now, has_gained):
    around = Surroundings(control=lambda _: dict.fromkeys(STORED, now))
    assert bool(MachineCheck(BASELINE, Policy(0.05), None, around, None).gains(JOB)) == has_gained


def test_the_variables_that_differ_are_named_and_no_value_is_stored(on_cpu, impatient, monkeypatch):
    words = [script("./perf_job", takes(10)), "--sizes", 64]
    monkeypatch.setenv("A_TOKEN", "s3cret-value")
    perf("baseline", "record", *words, "--processes", 2)
    stored = [path for name in ("baselines", "cache") for path in Path(name).rglob("*.json")]
    assert not any("s3cret" in path.read_text() for path in stored)
    (made,) = read_json(next(Path("baselines").glob("*/job.json")))["recordings"].values()
    assert made["control_ns"].keys() == {"arithmetic", "memory", "launches"}
    monkeypatch.setenv("SLOWNESS", "50")
    (verdict,) = verdicts("check", *words, code=1)
    assert (verdict["verdict"], verdict["reason"]) == ("slower", "no-witness")
    assert "the recording's: SLOWNESS;" in verdict["message"]
