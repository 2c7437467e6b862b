"""Years of history: noise that wanders, names that change, bad runs, and what was meant."""

import json
import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy.signal import lfilter

from clperf.model.devices import Device
from clperf.stats import change_points, pelt
from clperf.store import history
from made_up_history import CARD, DAY, START, add_nights, commit_of, steady
from support import FIXTURES, perf, read_json

FILE = Path("history.sqlite")
CASE = "work/tuned/float/1024"


def wandering(length, share, seed):
    """2% noise, of which that share carries over to the next night."""
    shocks = np.random.default_rng(seed).normal(0, 0.02 * np.sqrt(1 - share**2), length + 100)
    return np.exp(lfilter([1], [1, -share], shocks)[100:])


def found(*words):
    perf("history", *words, "--json", "changes.json")
    return read_json("changes.json")["changes"]


def step_at(night, size=1.2):
    return lambda now: (size if now >= night else 1, 1)


class TestWandering:
    @pytest.mark.parametrize("length", [20, 100, 365, 2000])
    def test_at_most_one_false_change_in_1000_points(self, length):
        series = (wandering(length, 0.5, seed) for seed in range(40_000 // length))
        assert sum(len(change_points.find(times)) for times in series) <= 40

    @pytest.mark.parametrize(("length", "share"), [(200, 0.5), (200, 0.9), (3000, 0.5)])
    def test_a_step_of_10_percent_still_shows(self, length, share):
        levels = np.where(np.arange(length) < length - 60, 1, 1.1)
        seen = [change_points.find(levels * wandering(length, share, seed)) for seed in range(100)]
        assert sum(any(abs(c.first - (length - 60)) <= 2 for c in each) for each in seen) >= 95

    @pytest.mark.parametrize("length", [6, 12, 3650])
    def test_a_large_step_shows_after_three_runs(self, length):
        times = wandering(length, 0.5, length)
        times[-3:] *= 1.5
        assert [change.first for change in change_points.find(times)] == [length - 3]


def test_the_quick_search_does_as_well_as_the_exact_one():
    def cost(values, edges):
        return sum(part.var() * len(part) + 25 for part in np.split(values, edges[1:-1]))

    excess = []
    for random in map(np.random.default_rng, range(40)):
        levels = np.repeat(random.normal(0, 3, 12), random.integers(3, 150, 12))
        values = levels + random.normal(0, 1, len(levels))
        quick, exact = (search(values, 25, 3) for search in (pelt.quick_edges, pelt.edges))
        excess.append(cost(values, quick) - cost(values, exact))
    assert np.median(excess) == 0
    assert max(excess) < 25


def test_a_long_steady_series_leaves_the_exact_search_few_places(monkeypatch):
    offered = []
    monkeypatch.setattr(
        pelt, "edges", lambda v, *rest: offered.append(len(rest[-1])) or [0, len(v)]
    )
    change_points.find(wandering(20_000, 0, 1))
    assert offered[0] < 20_000 / 50


def test_since_leaves_out_earlier_runs():
    add_nights(FILE, 40, {CASE: lambda night: (1 + (night >= 10) + (night >= 30), 1)})
    assert len(found()) == 2
    assert [change["bad_commit"] for change in found("--since", "2023-12-01")] == [commit_of(30)]
    assert "no changes in 0 series" in perf("history", "--since", "30d").stdout
    assert "neither a date" in perf("history", "--since", "1/2/2024", code=2).stderr


def test_runners_with_new_host_names_are_pointed_out_joined_and_separated():
    def runner(night):
        return Device(
            f"cpu-chip-job-{night}", "Chip", "platform", "1.0", "cpu", site=f"job-{night}"
        )

    add_nights(FILE, 12, {CASE: step_at(6)}, runner)
    assert "history --join 'job-*' --site ci" in perf("history").stdout
    perf("history", "--join", "job-*", "--site", "ci")
    assert [(c["site"], c["device"], c["bad_commit"]) for c in found()] == [
        ("ci", "cpu-chip-ci", commit_of(6))
    ]
    perf("history", "--separate", "ci")
    assert found() == []
    assert "no site matches" in perf("history", "--join", "x*", "--site", "ci", code=2).stderr


def test_a_fleet_is_not_told_to_join_its_nodes():
    for site in "abc":
        add_nights(FILE, 3, {CASE: steady}, lambda _, site=site: replace(CARD, site=site))
    assert "--join" not in perf("history").stdout


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (
            {"key": "cpu-pthread-znver3-amd-epyc-node1", "name": "pthread-znver3-AMD EPYC"},
            {"key": "cpu-znver4-amd-epyc-node1", "name": "cpu-znver4-AMD EPYC"},
        ),
        (
            {"key": "gfx1100", "name": "gfx1100"},
            {"key": "radeon-rx-7900", "name": "Radeon RX 7900", "former_key": "gfx1100"},
        ),
    ],
)
def test_a_device_that_its_driver_renames_keeps_its_history(old, new):
    devices = replace(CARD, **old), replace(CARD, driver="2.0", **new)
    add_nights(FILE, 12, {CASE: lambda night: (1, 1 + (night >= 6))}, lambda n: devices[n >= 6])
    (change,) = found()
    assert (change["device"], change["drivers"]) == (new["key"], ["1.0", "2.0"])


def results_file(name, **fields):
    Path(name).write_text(json.dumps(read_json(FIXTURES / "schema-1/results.json") | fields))
    return name


@pytest.mark.parametrize("time", [1.7e12, 4e9, -5, 86_400])
def test_a_bad_date_is_refused_and_nothing_is_added(time):
    names = results_file("good.json", time=START), results_file("bad.json", time=time)
    assert "bad.json: its date" in perf("history", *names, "--save", code=2).stderr
    assert not FILE.exists()


def test_a_run_can_be_removed_even_one_whose_date_got_in_earlier():
    add_nights(FILE, 3, {CASE: steady})
    add_nights(FILE, 1, {"other/tuned/float/1": steady})
    with closing(sqlite3.connect(FILE)) as db, db:
        db.execute("UPDATE runs SET time = 1.7e12 WHERE id = 4")
    assert "history --remove 4" in perf("history").stdout
    perf("report", "-o", "site")
    assert "no run 9" in perf("history", "--remove", 2, "--remove", 9, code=2).stderr
    perf("history", "--remove", 2, "--remove", 4)
    assert [row.split()[0] for row in perf("history", "--runs").stdout.splitlines()] == [
        "run",
        "1",
        "3",
    ]
    with history.opened(FILE) as store:
        (series,) = store.series()
        assert [point.run.time for point in store.points(series)] == [START, START + 2 * DAY]


def test_unverified_results_stay_marked():
    document = read_json(FIXTURES / "schema-1/results.json")
    results = [result | {"verified": False} for result in document["results"]]
    perf("history", results_file("r.json", results=results), "--save")
    perf("report", "-o", "site")
    assert "(unverified)" in perf("history").stdout
    assert "(unverified)" in Path("site/index.html").read_text()


def test_another_tools_results_that_an_earlier_version_saved_are_marked_too():
    add_nights(FILE, 1, {CASE: steady}, lambda _: replace(CARD, driver=""))
    assert "(unverified)" in perf("history").stdout


def test_an_old_history_is_read_unchanged_and_then_added_to():
    with closing(sqlite3.connect(FILE)) as db:
        db.executescript((FIXTURES / "schema-1/history.sql").read_text())
    before = FILE.read_bytes()
    (change,) = found()
    assert FILE.read_bytes() == before
    perf("history", "--expect", change["bad_commit"], "--note", "meant")
    assert found() == [change | {"expected": "meant"}]


def test_a_mark_holds_for_the_cases_and_the_change_that_were_named():
    add_nights(
        FILE,
        30,
        {CASE: lambda n: (1 + (n >= 10) + (n >= 20), 1), "other/tuned/float/1": step_at(10)},
    )
    perf("history", "work", "--expect", commit_of(10)[:8], "--note", "more work")
    assert [(c["case"][:4], c.get("expected")) for c in found()] == [
        ("work", None),
        ("work", "more work"),
        ("othe", None),
    ]
    perf("history", "--unexpect", "2023-11-24")
    assert not any("expected" in change for change in found())
    assert "no change or slowdown" in perf("history", "--expect", commit_of(5), code=2).stderr
