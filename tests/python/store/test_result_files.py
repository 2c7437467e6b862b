"""Results from Google Benchmark and nvbench."""

import json
from collections import Counter
from pathlib import Path

import pytest

from support import FIXTURES, ROOT, perf, read_json, verdicts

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

    def test_single_runs_do_not_show_a_twofold_change(self):
        files = sorted(REAL.glob("gbench_fixture_*"))
        found = {v["case"]: v for v in verdicts("compare", *files, code=None)}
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


def rows_of(name, time, count, **fields):
    return [{"name": name, "real_time": time * (1 + i / 1000), **fields} for i in range(count)]


def outline(a, b, code):
    return {v["case"]: v["verdict"] for v in verdicts("compare", a, b, code=code)}


class TestGoogleBenchmark:
    @pytest.mark.parametrize(
        "told_by", ["family_index", "per_family_instance_index", "repetition_index"]
    )
    def test_two_of_one_name_are_kept_apart(self, told_by):
        def write(name, second):
            rows = rows_of("f", 100, 4) + rows_of("f", second, 4)
            numbers = [i % 4 if told_by == "repetition_index" else i // 4 for i in range(8)]
            return google(name, [row | {told_by: n} for row, n in zip(rows, numbers, strict=True)])

        found = outline(write("a.json", 500), write("b.json", 900), code=1)
        assert found == {"f": "pass", "f #2": "slower"}

    def test_old_aggregates_are_no_cases_but_a_name_may_end_like_one(self):
        def write(name, time):
            values = {"f_mean": time, "f_median": time, "f_stddev": 1}
            rows = [{"name": key, "real_time": value} for key, value in values.items()]
            return google(name, rows + rows_of("running_mean", 50, 4))

        found = outline(write("a.json", 100), write("b.json", 1000), code=1)
        assert found == {"f": "slower", "running_mean": "pass"}

    def test_one_repetition_shows_a_gross_slowdown_and_never_passes(self):
        a, b = (google(f"{time}.json", rows_of("f", time, 1)) for time in (100, 1000))
        assert outline(a, b, code=1) == {"f": "slower"}
        assert "benchmark_repetitions" in verdicts("compare", a, a, code=4)[0]["message"]

    @pytest.mark.parametrize("time", [0, -1, 1e-320, 1e90])
    def test_a_time_that_no_work_takes_is_broken(self, time):
        a, b = google("a.json", rows_of("f", 100, 4)), google("b.json", rows_of("f", time, 4))
        assert outline(a, b, code=4) == {"f": "broken"}
        assert outline(b, a, code=4) == {"f": "inconclusive"}

    def test_a_lone_surrogate_is_refused(self):
        name = google("a.json", rows_of("f\ud800", 100, 4))
        assert "not valid Unicode" in perf("compare", name, name, code=2).stderr


class TestNvbench:
    def write(self, name, *states):
        benchmarks = [{"name": "f", "states": states}]
        Path(name).write_text(json.dumps({"devices": [{"name": "Card"}], "benchmarks": benchmarks}))
        return name

    def state(self, name, seconds, kind="cold", clock="gpu"):
        values = {
            "sample_size": 99,
            f"time/{clock}/mean": seconds,
            f"time/{clock}/stdev/relative": 0.002,
        }
        summaries = [
            {"tag": f"nv/{kind}/{tag}", "data": [{"name": "value", "value": str(value)}]}
            for tag, value in values.items()
        ]
        return {"name": name, "summaries": summaries}

    def test_a_state_on_the_cpu_alone_is_judged(self):
        a, b = (self.write(f"{t}.json", self.state("N=1", t, "cpu_only", "cpu")) for t in (1, 2))
        assert outline(a, b, code=1) == {"f/N=1": "slower"}

    def test_a_card_matches_itself_under_another_number(self):
        a = self.write("a.json", self.state("Device=4 N=1", 1))
        b = self.write("b.json", self.state("Device=0 N=1", 2))
        assert outline(a, b, code=1) == {"f/Device=0 N=1": "slower"}

    @pytest.mark.parametrize(
        "fields",
        [{"is_skipped": True, "skip_reason": "Unexpected error: fault"}, {"summaries": []}],
    )
    def test_a_state_that_failed_is_broken(self, fields):
        name = self.write("a.json", self.state("N=1", 1), {"name": "N=2", **fields})
        assert outline(name, name, code=4) == {"f/N=1": "pass", "f/N=2": "broken"}


@pytest.mark.parametrize("fields", [{"samples_ns": [1e-320]}, {"bytes": 2**63}])
def test_an_absurd_value_in_our_own_file_is_refused(fields):
    document = read_json(FIXTURES / "schema-1/results.json")
    document["results"][0] |= fields
    Path("a.json").write_text(json.dumps(document))
    for words in (["compare", "a.json", "a.json"], ["history", "a.json", "--save"]):
        assert "a.json: results[0]" in perf(*words, code=2).stderr
