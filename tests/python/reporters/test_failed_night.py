"""The report as someone reads it who has been told that the night failed."""

import html
import re
import shlex
from dataclasses import replace
from pathlib import Path

import pytest

import fake_project
from clperf.model.causes import Cause, Kind
from clperf.model.outputs import Checked
from clperf.model.results import Commit
from clperf.model.verdicts import Finding, Method, Verdict, VerdictFile
from clperf.reporters import site
from clperf.store import history
from made_up_history import CARD, DAY, START, add_nights, commit_of, steady
from support import perf

FILE = Path("history.sqlite")


def sections(folder="site"):
    """The text of each."""
    perf("report", "-o", folder)
    found = re.findall(
        r'<section id="(\w+)">(.*?)</section>', Path(folder, "index.html").read_text(), re.S
    )
    return {
        name: " ".join(html.unescape(re.sub("<[^>]*>", " ", text)).split()) for name, text in found
    }


def add_night(night, ratios, commit=None, **fields):
    """`ratios` are by case."""
    verdicts = [
        Verdict(
            case,
            Finding.SLOWER if ratio > 1.05 else Finding.PASS,
            ratio,
            [ratio - 0.01, ratio + 0.01],
            Method.LOCKSTEP,
            device=CARD.key,
            time_ns=4000 * ratio,
        )
        for case, ratio in ratios.items()
    ]
    verdicts = [replace(verdict, **fields) for verdict in verdicts]
    checked = VerdictFile(verdicts, [], {CARD.key: CARD}, Commit(commit or commit_of(night)))
    with history.opened(FILE, create=True) as store:
        store.add_verdicts(checked, START + night * DAY)


def test_the_first_bad_night_has_its_commits_its_cause_and_a_bisect_line_that_works():
    cases = ["fake/tuned/float/1024", "fake/tuned/float/512"]
    add_night(0, dict.fromkeys(cases, 1), fake_project.start())
    culprit = fake_project.commit(scale=1.3)
    cause = Cause(Kind.LAUNCHES, "blur", "blur is launched 40 times, was 10", share=0.93)
    ratios = dict(zip(cases, (1.3, 1.2), strict=True))
    add_night(1, ratios, fake_project.commit(scale=1.31), causes=[cause], checked=Checked.REFERENCE)
    top = sections()["regressions"]
    assert top.count("Bisect") == 1
    for text in (
        cause.line,
        f"{culprit[:10]} Set {{'scale': 1.3}}",
        "and 1 more",
        "old code's output",
    ):
        assert text in top
    words = shlex.split(re.search(r"Bisect clperf (.*?) If", top)[1])
    assert f"is:\n  {culprit[:7]}" in perf(*words).stdout
    assert f"cause: {cause.line}" in perf("history", cases[0]).stdout


def test_a_night_that_passed_with_the_slowdown_is_not_taken_for_good():
    for night, ratio in enumerate([1, 1, 1.06, 1.045, 1.06]):
        add_night(night, {"a/tuned/float/1": ratio})
    assert f"bisect {commit_of(1)[:10]} {commit_of(2)[:10]}" in sections()["regressions"]


def test_a_drift_says_what_it_compares_and_blames_no_commit():
    add_night(0, {"a/tuned/float/1": 1})
    add_night(1, {"a/tuned/float/1": 1.5}, verdict=Finding.DRIFT)
    top = sections()["regressions"]
    assert "against its own time on the day it was recorded" in top
    assert not re.search("bisect|commits|lockstep", top)


def test_changes_of_one_commit_are_one_item_and_sizes_sort_as_numbers():
    names = [f"a/tuned/float/{size}" for size in (1024, 16, 256)]
    add_nights(
        FILE, 20, dict.fromkeys(names, lambda night: (1.03 if night >= 10 else 1, 1)), noise=0.001
    )
    page = sections()
    assert page["changes"].count("commits 0009") == 1
    assert re.findall(r"float/(\d+)", page["cases"]) == ["16", "256", "1024"]


def test_cases_that_creep_together_are_one_item():
    def creep(start):
        return lambda night: (1, 1 + 0.005 * min(max(night - start, 0), 30))

    add_nights(FILE, 140, {f"a/tuned/float/{start}": creep(start) for start in (20, 24, 90)})
    assert sections()["changes"].count("creep over") == 2


def test_what_is_expected_leaves_the_top_until_it_gets_worse():
    for night, ratio in enumerate([1, 1, 1, 1, 1.2]):
        add_night(night, {"a/tuned/float/1": ratio})
    words = shlex.split(
        re.search(r"If it is meant clperf (.*) --note", sections()["regressions"])[1]
    )
    perf(*words, "--note", "See https://example.org/7 javascript:x")
    for night in range(5, 9):
        add_night(night, {"a/tuned/float/1": 1.21})
    page = sections()
    assert "a/tuned" not in page["regressions"] + page["changes"]
    assert "a/tuned" in page["expected"]
    assert set(re.findall('href="(\\w+:[^,"]+)"', Path("site/index.html").read_text())) == {
        "https://example.org/7"
    }
    add_night(9, {"a/tuned/float/1": 1.5})
    assert "+50.0%" in sections()["regressions"]


class TestUpdates:
    CASES = tuple(f"work/tuned/float/{size}" for size in (1, 2, 3))

    @pytest.fixture(autouse=True)
    def long_history(self, private_folder):
        add_nights(
            FILE,
            200,
            dict.fromkeys(self.CASES, steady) | {self.CASES[2]: lambda n: (1 + (n > 50), 1)},
        )
        sections()

    def test_a_quiet_night_reads_little_of_the_history(self, monkeypatch):
        add_night(200, dict(zip(self.CASES, (1, 1, 2), strict=True)))
        read, columns = [], history.History.columns

        def counted(*arguments):
            read.append(len((found := columns(*arguments)).runs))
            return found

        monkeypatch.setattr(history.History, "columns", counted)
        with history.opened(FILE) as store:
            site.write(store, Path("site"))
        assert read == [65] * 3
        assert sections() == sections("fresh")

    def test_an_update_shows_what_a_fresh_report_would(self):
        for night in range(200, 203):
            add_night(night, dict(zip(self.CASES, (1, 1.3, 2), strict=True)))
            assert sections() == sections(f"fresh{night}")
        assert "commits 00c7" in sections()["changes"]
        perf("history", "--remove", 52)
        assert "..0034" in sections()["changes"]
