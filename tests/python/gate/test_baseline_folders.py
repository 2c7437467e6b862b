"""Manifests in several folders, each with baselines beside it."""

import shlex
from pathlib import Path

import pytest

from support import perf, run, scale, verdicts

# These tests are about folders, so no time may decide them.
QUICK = ["--sizes", 4096, "--no-all-cores", "--threshold", "400%"]
BOTH = ["scale.toml", "kernels/other.toml"]
RIGHT, WRONG = "2 * x", "3 * x"


@pytest.fixture(autouse=True)
def project(on_cpu, monkeypatch):
    monkeypatch.delenv("CLPERF_BASELINES")
    Path("project/kernels").mkdir(parents=True)
    monkeypatch.chdir("project")
    run("git", "init", "-q")
    scale()
    scale(manifest=('name = "scale"', 'name = "other"'), folder="kernels").rename(BOTH[1])


def record(*words):
    perf("baseline", "record", *words, "--sizes", 4096, "--processes", 2)


def recorded():
    return sorted(f"{p.parents[1]}:{p.stem}" for p in Path().glob("**/baselines/*/*.json"))


def judged(*words, code=0):
    found = verdicts(*words, *QUICK, code=code)
    return {v["case"].split("/")[0]: v["unchanged"] for v in found}


ALL_JUDGED = {"scale": True, "other": True}


@pytest.mark.parametrize("words", [BOTH, BOTH[::-1], []])
def test_each_is_judged_by_the_baselines_beside_it(words):
    for manifest in BOTH:
        record(manifest)
    assert judged("check", *words) == ALL_JUDGED


def test_those_recorded_together_can_be_checked_apart():
    record(*BOTH)
    assert recorded() == ["baselines:scale", "kernels/baselines:other"]
    assert Path("kernels/baselines/.gitignore").exists()
    assert judged("check", BOTH[1]) == {"other": True}
    perf("baseline", "retire", *BOTH)
    assert recorded() == []


@pytest.mark.parametrize("words", [BOTH, BOTH[::-1], []])
def test_baselines_in_the_folder_of_another_are_found_and_stay_there(words):
    record(*BOTH, "--baselines", "baselines")
    assert judged("check", *words) == ALL_JUDGED
    record(*words)
    assert recorded() == ["baselines:other", "baselines:scale"]


def test_one_that_is_gone_is_missed_until_it_is_retired():
    record(*BOTH)
    Path(BOTH[1]).unlink()
    perf(*shlex.split(perf("check", code=4).stdout.split("`")[1]))
    assert judged("check") == {"scale": True}


def test_with_no_name_the_history_is_where_the_report_looks(monkeypatch):
    monkeypatch.delenv("CLPERF_HISTORY")
    record(BOTH[1])
    judged("check", "--save")
    perf("report", "-o", "public")
    assert "other/tuned/float/4096" in Path("public/index.html").read_text()


def test_two_of_one_name_are_both_judged():
    scale(folder="kernels")
    record("scale.toml")
    record("kernels/scale.toml")
    kernel = Path("kernels/scale.cl")
    kernel.write_text(kernel.read_text().replace(RIGHT, WRONG))
    found = {v["manifest"]: v["verdict"] for v in verdicts("check", *QUICK, code=3)}
    assert (found["kernels/scale.toml"], len(found)) == ("wrong", 2)
    words = ["scale.toml", "kernels/scale.toml", "--baselines", "baselines"]
    assert "both called" in perf("baseline", "record", *words, code=2).stderr


@pytest.mark.parametrize(
    "command", [["run", "--sizes=4096"], ["check", *QUICK], ["compare", ".", ".", *QUICK]]
)
def test_each_has_the_known_failures_beside_it(command):
    record(*BOTH)
    kernel = Path("kernels/scale.cl")
    assert RIGHT in kernel.read_text()
    kernel.write_text(kernel.read_text().replace(RIGHT, WRONG))
    perf(*command, *BOTH, code=3)
    Path("kernels/baselines/known-failures.toml").write_text(
        '[[failure]]\ncase = "other/*"\nreason = "planted"\n'
    )
    perf(*command, *BOTH)


@pytest.mark.parametrize("command", [["check"], ["compare", ".", "."]])
def test_a_file_is_refused_as_the_folder(command):
    done = perf(*command, *BOTH, "--baselines", "scale.cl", code=2)
    assert "scale.cl is a file" in done.stderr
