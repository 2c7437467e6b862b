"""Results from Google Benchmark and nvbench."""

import json
from collections import Counter
from pathlib import Path

import pytest

from support import ROOT, perf, read_json, verdicts

REAL = ROOT.parent / "shared/data/results"


def google(name, rows, day=1):
    context = {"date": f"2026-03-{day:02}T02:00:00+00:00", "host_name": "box"}
    Path(name).write_text(json.dumps({"context": context, "benchmarks": rows}))
    return name


def repeated(time, unit="us"):
    return [
        {"name": "f/8", "real_time": time * (1 + i / 1000), "time_unit": unit} for i in range(5)
    ]


def aggregated(time):
    values = {"mean": time, "stddev": time / 1000, "cv": float("nan")}
    return [
        {
            "name": f"f_{kind}",
            "run_name": "f",
            "aggregate_name": kind,
            "repetitions": 5,
            "real_time": value,
        }
        for kind, value in values.items()
    ]


def test_units_are_converted():
    files = google("a.json", repeated(2000)), google("b.json", repeated(3, "ms"))
    assert verdicts("compare", *files, code=1)[0]["ratio"] == pytest.approx(1.5)
    assert "not verified" in read_json("verdicts.json")["notes"][0]


def test_a_file_of_aggregates_alone_can_be_judged():
    files = google("a.json", aggregated(100)), google("b.json", aggregated(120))
    assert [(v["case"], v["verdict"]) for v in verdicts("compare", *files, code=1)] == [
        ("f", "slower")
    ]


def test_an_unknown_unit_is_refused_with_its_place():
    name = google("a.json", repeated(1, "weeks"))
    assert "a.json: benchmarks[0]" in perf("compare", name, name, code=2).stderr


def test_history_orders_files_by_date_and_saves_each_once():
    names = [
        google(f"{day}.json", repeated(12 if day > 6 else 10), day) for day in range(12, 0, -1)
    ]
    assert "2026-03-07  +20.0%  step" in perf("history", *names).stdout
    assert not Path("history.sqlite").exists()
    perf("history", *names, "--save")
    assert "already" in perf("history", names[0], "--save").stdout
    assert perf("history", "f").stdout.count(" ok") == 12


@pytest.mark.skipif(not REAL.exists(), reason=f"the tools' own files are not at {REAL}")
class TestRealFiles:
    def test_one_program_run_twice_is_not_slower_and_its_error_row_is_broken(self):
        found = verdicts("compare", *sorted(REAL.glob("gbench_1.7.1_*")), code=4)
        assert (found[0]["case"], found[0]["verdict"]) == ("broken/repeats:1", "broken")
        assert {verdict["verdict"] for verdict in found[1:]} <= {"pass", "inconclusive"}
        assert all(verdict["case"].removeprefix("saxpy/").isdecimal() for verdict in found[1:])

    def test_single_runs_are_inconclusive_whatever_their_ratio(self):
        found = {v["case"]: v for v in verdicts("compare", *sorted(REAL.glob("gbench_fixture_*")))}
        assert found["BM_2xSlower"]["verdict"] == "inconclusive"
        assert found["BM_2xSlower"]["ratio"] == pytest.approx(2)

    def test_nvbench(self):
        original = REAL / "nvbench_test_ref.json"
        document = read_json(original)
        for summary in document["benchmarks"][2]["states"][0]["summaries"]:
            if summary["tag"] == "nv/cold/time/gpu/mean":
                summary["data"][0]["value"] = str(1.1 * float(summary["data"][0]["value"]))
        Path("b.json").write_text(json.dumps(document))
        found = verdicts("compare", original, "b.json", code=1)
        assert found[0]["case"] == "copy_sweep_grid_shape/Device=0 BlockSize=2^6 NumBlocks=2^6"
        counts = Counter(verdict["verdict"] for verdict in found)
        assert (counts["slower"], counts.total()) == (1, 126)
        assert counts["pass"] > counts["inconclusive"]
