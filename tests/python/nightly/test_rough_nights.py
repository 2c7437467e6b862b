"""Nights that are stopped, or whose project has committed baselines."""

import signal
import subprocess
from pathlib import Path

import pytest

import cdash_stand_in
import fake_project
from clperf.nightly import cdash
from clperf.store import history
from fake_project import git
from priced_project import use_plain_git
from support import PERF_PY, perf, verdicts, wait_for


@pytest.fixture(autouse=True)
def project(private_folder, monkeypatch):
    use_plain_git(monkeypatch)
    fake_project.start()


def record():
    perf("baseline", "record", "--build-dir", "source", "--processes", 3)


def saved():
    with history.opened(Path("history.sqlite")) as store:
        return [p.verdict for s in store.series() if s.source == "check" for p in store.points(s)]


def stopped(condition, number, *words):
    night = subprocess.Popen([*PERF_PY, "nightly", *words])
    wait_for(condition)
    night.send_signal(number)
    night.wait()


def test_a_night_that_is_stopped_in_its_update_leaves_no_lock():
    waiting = Path("waiting").absolute()
    git(
        "config",
        "filter.slow.smudge",
        f"[ -e {waiting} ] || {{ touch {waiting}; sleep 600; }}; cat",
    )
    Path("source/.gitattributes").write_text("perf_fake filter=slow\n")
    fake_project.commit()
    stopped(waiting.exists, signal.SIGTERM)
    lock = Path("build-nightly/checkout/.git/index.lock")
    assert not lock.exists()
    # As after a loss of power.
    lock.touch()
    assert "1 new" in perf("nightly").stdout


def test_a_night_that_is_stopped_in_a_test_keeps_the_cases_before():
    fake_project.commit(sizes=[1024, 2048])
    record()
    fake_project.commit(scale=1.3, sizes=[1024, 2048], fault="hang", fault_size=2048)
    log = Path("build-nightly/runs")
    stopped(
        lambda: any("1024: slower" in p.read_text() for p in log.glob("*/ctest.log")),
        signal.SIGTERM,
        "--json",
        "v.json",
    )
    assert saved() == ["slower"]
    assert "was stopped" in Path("v.json").read_text()


def test_the_verdicts_of_a_night_that_is_killed_are_kept_by_the_next():
    record()
    fake_project.commit(scale=1.3, fault="hang", fault_size=4096)
    stopped(lambda: any(Path("build-nightly/runs").glob("*/sweep.log")), signal.SIGKILL, "--sweep")
    said = perf("nightly", code=1).stdout
    assert saved() == ["slower", "slower"]
    assert "reproduce: clperf check fake --variant tuned --type float --sizes 1024\n" in said


@pytest.mark.parametrize("where", [[], ["--repository", "file://{}"]])
def test_a_new_case_is_judged_the_next_night_though_baselines_are_committed(where, monkeypatch):
    record()
    monkeypatch.delenv("CLPERF_BASELINES")
    git("add", "baselines/*/*.json")
    words = ["nightly", *(word.format(Path.cwd()) for word in where)]
    fake_project.commit(sizes=[1024, 2048])
    assert [v["verdict"] for v in verdicts(*words)] == ["new", "pass"]
    assert git("status", "--porcelain", "--untracked-files=no") == ""
    git("rm", "-r", "baselines")
    fake_project.commit(sizes=[2048], scale=2)
    assert [(v["case"][-4:], v["verdict"]) for v in verdicts(*words, code=1)] == [
        ("2048", "slower")
    ]


def test_a_submodule_with_a_relative_url_follows_the_server():
    git("init", "library")
    words = ["nightly", "--repository", Path.cwd().as_uri()]
    for version in "12":
        Path("library/version").write_text(version)
        git("-C", "library", "add", "version")
        git("-C", "library", "commit", "-m", version)
        git(*(["submodule", "add", "./library"] if version == "1" else ["add", "library"]))
        fake_project.commit()
        perf(*words)
        assert Path("build-nightly/checkout/library/version").read_text() == version


def test_a_database_that_is_unavailable_is_waited_for(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    site = {"Name": "here", "BuildName": "linux", "BuildStamp": "1"}
    with cdash_stand_in.serving() as server:
        server.faults = ["database", "database"]
        assert cdash.Server(server.url, "", 0).put(site, "Test.xml", b"") == "14"
        server.lasting_fault = "database"
        with pytest.raises(cdash.SubmissionError, match="database is unavailable") as failure:
            cdash.Server(server.url, "", 0).put(site, "Test.xml", b"")
    assert not failure.value.about_file
