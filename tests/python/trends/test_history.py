"""The history, and the changes that are found in it."""

import json
import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from clperf.stats import change_points, pelt
from clperf.store import history
from made_up_history import CARD, add_nights, commit_of, steady
from support import FIXTURES, ROOT, fake_build, perf, read_json

TIGERBEETLE = ROOT.parent / "shared/data/series/tigerbeetle.json"
FILE = Path("history.sqlite")


def noisy(levels, seed):
    return list(np.asarray(levels) * np.random.default_rng(seed).normal(1, 0.02, len(levels)))


class TestChangePoints:
    def test_finds_95_percent_of_5_percent_steps_within_two_runs(self):
        found = []
        for seed in range(600):
            place, step = 20 + seed % 160, 1.05 if seed % 2 else 1 / 1.05
            seen = change_points.find(noisy([1] * place + [step] * (200 - place), seed))
            found.append(any(abs(change.first - place) <= 2 for change in seen))
        assert np.mean(found) >= 0.95

    @pytest.mark.parametrize("length", [20, 100, 1000])
    def test_at_most_one_false_change_in_1000_points(self, length):
        series = (noisy([1] * length, seed) for seed in range(40_000 // length))
        assert sum(len(change_points.find(times)) for times in series) <= 40

    def test_finds_creep_of_half_a_percent_a_night(self):
        levels = [1] * 60 + [1.005**night for night in range(1, 21)] + [1.005**20] * 30
        found = [change_points.find(noisy(levels, seed)) for seed in range(100)]
        assert all(
            np.prod([c.ratio for c in seen]) == pytest.approx(1.105, abs=0.03) for seen in found
        )
        assert sum(len(seen) == 1 and seen[0].is_creep for seen in found) >= 85

    def test_finds_creep_that_is_still_going_on(self):
        (change,) = change_points.find([1] * 40 + [1.005**night for night in range(1, 21)])
        assert (change.first, change.last, change.ratio) == (40, 59, pytest.approx(1.005**20))

    @pytest.mark.parametrize("place", [0, 1, 30, 58, 59])
    def test_ignores_a_lone_spike(self, place):
        times = noisy([1] * 60, place)
        times[place] *= 3
        assert change_points.find(times) == []

    def test_the_search_is_that_of_ruptures(self):
        ruptures = pytest.importorskip("ruptures")
        values = np.array(noisy([1] * 30 + [1.1] * 5 + [0.95] * 40, 1)) / 0.02
        expected = ruptures.KernelCPD("linear", min_size=3).fit(values).predict(pen=14)
        assert pelt.edges(values, 14, 3) == [0, *expected] == [0, 30, 35, 75]

    @pytest.mark.parametrize("seed", range(30))
    def test_and_is_so_on_long_series_with_many_levels(self, seed):
        ruptures = pytest.importorskip("ruptures")
        random = np.random.default_rng(seed)
        levels = np.repeat(random.normal(0, 3, 12), random.integers(1, 150, 12))
        values = levels + random.normal(0, 1, len(levels))
        expected = ruptures.KernelCPD("linear", min_size=3).fit(values).predict(pen=9)
        assert pelt.edges(values, 9, 3) == [0, *expected]

    def test_short_and_constant_series_have_none(self):
        assert (
            change_points.find([])
            == change_points.find([1, 2, 3])
            == change_points.find([5] * 50)
            == []
        )

    @pytest.mark.skipif(not TIGERBEETLE.exists(), reason=f"the series is not at {TIGERBEETLE}")
    def test_tigerbeetle(self):
        rates = json.loads(TIGERBEETLE.read_text())["series"]
        places = {change.first for change in change_points.find([1 / rate for rate in rates])}
        assert {15, 71} <= places
        assert not places & set(range(15))


class TestHistory:
    def found(self, *words):
        perf("history", *words, "--json", "changes.json")
        return read_json("changes.json")["changes"]

    def test_names_the_commits_or_the_driver(self):
        cases = {
            "code/tuned/float/1024": lambda night: (1.1 if night >= 10 else 1, 1),
            "driver/tuned/float/1024": lambda night: (1, 1.2 if night >= 20 else 1),
            "quiet/tuned/float/1024": steady,
        }
        add_nights(
            FILE, 30, cases, lambda night: replace(CARD, driver="2.0" if night >= 20 else "1.0")
        )
        driver, code = self.found()
        assert (code["good_commit"], code["bad_commit"]) == (commit_of(9), commit_of(10))
        assert (code["measure"], code["drivers"]) == ("ratio", ["1.0"])
        assert (driver["measure"], driver["ratio"]) == ("time", pytest.approx(1.2, abs=0.01))
        assert "driver 1.0 -> 2.0" in driver["cause"]
        assert self.found("quiet") == []
        assert "no case" in perf("history", "absent", code=2).stderr

    def test_run_and_check_save_on_request_and_a_new_baseline_is_no_change(self):
        fake_build()
        perf("baseline", "record", "--processes", 4)
        perf("run")
        assert not FILE.exists()
        perf("run", "--save")
        fake_build(scale=1.2)
        for code in (1, 1, 1, None, 0, 0, 0):
            perf(*(["baseline", "accept"] if code is None else ["check", "--save"]), code=code or 0)
        assert self.found() == []
        with history.opened(FILE) as store:
            checked, ran = store.series()
            assert [point.verdict for point in store.points(checked)] == ["slower"] * 3 + [
                "pass"
            ] * 3
            (point,) = store.points(ran)
            assert min(json.loads(store.details(ran, point).samples_ns)) == point.time_ns

    def test_a_history_of_version_1_still_opens(self):
        with closing(sqlite3.connect(FILE)) as db:
            db.executescript((FIXTURES / "schema-1" / "history.sql").read_text())
        assert [round(change["ratio"], 1) for change in self.found()] == [1.2]

    @pytest.mark.parametrize(
        ("statement", "said"),
        [
            ("PRAGMA user_version = 2", "version 2"),
            ("PRAGMA application_id = 1", "not a clperf history"),
            (None, "not a database"),
        ],
    )
    def test_another_file_is_refused_before_measuring_and_left_alone(self, statement, said):
        add_nights(FILE, 1, {"a/tuned/float/1": steady})
        if statement:
            with closing(sqlite3.connect(FILE)) as db:
                db.execute(statement)
        else:
            shutil.copy(__file__, FILE)
        before = FILE.read_bytes()
        fake_build()
        assert said in perf("run", "--save", code=2).stderr
        assert FILE.read_bytes() == before
        assert not Path("fake.log").exists()
