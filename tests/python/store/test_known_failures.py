"""baselines/known-failures.toml."""

from pathlib import Path

import pytest

from support import ROOT, fake_build, measured, perf, verdicts

LISTED = '[[failure]]\ncase = "fake/*/2048"\ndriver = "FAKE 1.*"\nreason = "it loses the tail"\n'


@pytest.fixture
def listed(private_folder):
    Path("baselines").mkdir()
    Path("baselines/known-failures.toml").write_text(LISTED)
    fake_build(sizes=[1024, 2048], fault="wrong", fault_size=2048)
    assert "known (it loses the tail)" in perf("baseline", "record", "--processes", 2).stdout


def test_it_is_reported_without_failing(listed):
    out = perf("check", "--strict", "--junit", "out.xml").stdout
    assert "1 known wrong, 1 pass" in out
    assert 'failures="0"' in Path("out.xml").read_text()
    assert measured()[0]["known"] == "it loses the tail"
    assert verdicts("compare", "build", "build")[0]["verdict"] == "wrong"


def test_another_driver_case_or_outcome_still_fails(listed, monkeypatch):
    fake_build(sizes=[1024, 2048], fault="wrong")
    perf("check", code=3)
    fake_build(sizes=[1024, 2048], fault="die", fault_size=2048)
    perf("run", code=4)
    fake_build(sizes=[1024, 2048], fault="wrong", fault_size=2048)
    monkeypatch.setenv("FAKE_DRIVER", "2.0")
    perf("check", code=3)


def test_one_that_starts_passing_is_pointed_out(listed):
    fake_build(sizes=[1024, 2048])
    for command in ("check", "run"):
        assert "is listed in known-failures.toml, but now passes" in perf(command).stdout


def test_it_needs_a_reason(listed):
    Path("baselines/known-failures.toml").write_text(LISTED.replace("reason", "why"))
    assert 'failure 1: unknown key "why"' in perf("check", code=2).stderr


def test_the_list_that_ships_covers_boost_compute(on_cpu):
    words = ["--variant", "boost", "--sizes", 2**24 + 1, "--baselines", ROOT / "baselines"]
    results = measured("saxpy", "transform", "reduce", *words, "--trials", 1)
    results += measured("sort", "--set", "distribution=sorted", *words, "--trials", 1)
    assert [r["outcome"] for r in results] == ["wrong"] * 4
    assert all("rounds counts through float" in r["known"] for r in results)
