"""On a GPU, changed code is probed in the first pairs of its comparison."""

import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from clperf.commands import cli
from clperf.diagnosis.diagnosis import Diagnosis
from clperf.measure.request import Settings
from support import fake_build, fake_events, perf, read_json


@pytest.fixture
def check(monkeypatch):
    """Returns the verdict, and how many processes were started for it."""
    fake_build()
    perf("baseline", "record", "--processes", 4)
    job, on_card = Settings.job, {"on_card": True, "pairs_at_once": 5}
    monkeypatch.setattr(Settings, "job", lambda *given: replace(job(*given), **on_card))
    monkeypatch.setattr(Diagnosis, "of_pair", lambda _, verdict, *rest: verdict)
    monkeypatch.setattr(Diagnosis, "of_stored", lambda _, verdict, *rest: verdict)
    monkeypatch.setattr("sys.argv", ["clperf", "check", "--json", "verdicts.json"])

    def judged():
        Path("fake.log").unlink()
        cli.main()
        starts = [event for _, event in fake_events()].count("start")
        return read_json("verdicts.json")["verdicts"][0], starts

    return judged


def test_a_slowdown_takes_four_pairs_and_no_other_process(check):
    fake_build(scale=1.1)
    verdict, starts = check()
    assert (verdict["verdict"], verdict["method"], starts) == ("slower", "lockstep", 8)
    assert verdict["ratio"] == pytest.approx(1.1)


def test_unchanged_code_runs_once(check):
    verdict, starts = check()
    assert (verdict["verdict"], starts) == ("pass", 1)


def test_a_wrong_result_is_wrong(check):
    fake_build(fault="wrong")
    assert check()[0]["verdict"] == "wrong"


def test_a_result_that_is_wrong_in_one_process_that_is_not_the_probe_is_wrong(check):
    program = fake_build(fault="wrong")
    once = """
    if os.environ["CLPERF_PROOF"] == "full" or os.system("mkdir taken 2>/dev/null"):
        fault = None
    width ="""
    program.write_text(program.read_text().replace("\n    width =", once, 1))
    assert check()[0]["verdict"] == "wrong"


def test_if_the_old_code_fails_the_stored_times_judge_runs_that_took_no_turns(check):
    for kept in Path("cache/references").rglob("perf_fake"):
        kept.unlink()
        shutil.copy(fake_build("old", fault="wrong"), kept)
    fake_build(scale=1.1)
    verdict, starts = check()
    assert (verdict["verdict"], verdict["method"], starts) == ("slower", "stored", 6 + 2)
    assert "the reference no longer runs" in verdict["message"]
