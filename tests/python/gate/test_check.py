"""`baseline` and `check`, on workloads whose times are set."""

import json
import shlex
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from support import (
    FIXTURES,
    PERF_PY,
    fake_build,
    fake_events,
    is_alive,
    perf,
    read_json,
    run,
    verdicts,
    wait_for,
)

STORED = Path("baselines/fake-0/fake.json")


def recorded(**settings):
    fake_build(**settings)
    perf("baseline", "record", "--processes", 6)


def outline(found):
    return [(verdict["verdict"], verdict["method"]) for verdict in found]


class TestVerdicts:
    def test_a_quiet_baseline_passes_on_stored_numbers(self):
        recorded()
        assert outline(verdicts("check", "--strict")) == [("pass", "stored")]

    def test_slower_is_confirmed_in_lockstep_and_can_be_reproduced(self):
        recorded()
        fake_build(scale=1.1)
        (verdict,) = verdicts("check", code=1)
        assert outline([verdict]) == [("slower", "lockstep")]
        assert verdict["interval"][0] < verdict["ratio"] == pytest.approx(1.1)
        assert "1 slower" in run(*shlex.split(verdict["reproduce"]), code=1, cwd="/").stdout

    def test_faster_does_not_fail(self):
        recorded()
        fake_build(scale=0.8)
        assert outline(verdicts("check")) == [("faster", "lockstep")]

    def test_a_wide_spread_goes_to_lockstep(self):
        recorded(spread=0.3)
        fake_build(spread=0.3, edited=True)
        assert outline(verdicts("check")) == [("pass", "lockstep")]

    def test_without_a_reference_it_says_what_it_could_have_seen(self):
        recorded(spread=0.3)
        shutil.rmtree("cache")
        fake_build(spread=0.3, edited=True)
        (verdict,) = verdicts("check", code=4)
        assert outline([verdict]) == [("inconclusive", "stored")]
        assert f"slowdowns from {verdict['detectable']:.0%}" in verdict["message"]
        perf("check", "--allow-inconclusive")

    def test_without_a_reference_slower_needs_a_second_run(self):
        recorded()
        shutil.rmtree("cache")
        fake_build(scale=1.1)
        (verdict,) = verdicts("check", code=1)
        assert (verdict["method"], verdict["processes"]) == ("stored", 2)

    def test_a_slower_machine_is_drift_with_its_cause(self, impatient, monkeypatch):
        recorded()
        monkeypatch.setenv("FAKE_MACHINE", "1.3")
        monkeypatch.setenv("FAKE_DRIVER", "2.0")
        (verdict,) = verdicts("check")
        assert verdict["verdict"] == "drift"
        assert verdict["machine_ratio"] == pytest.approx(1.3)
        assert "driver 1.0 -> 2.0" in verdict["message"]
        perf("check", "--fail-on-drift", code=1)
        perf("check", "--strict", code=1)

    def test_a_slower_machine_does_not_excuse_slower_code(self, impatient, monkeypatch):
        recorded()
        monkeypatch.setenv("FAKE_MACHINE", "1.3")
        fake_build(scale=1.1)
        assert verdicts("check", code=1)[0]["ratio"] == pytest.approx(1.1)

    def test_a_faster_driver_does_not_hide_slower_code(self, monkeypatch):
        recorded()
        monkeypatch.setenv("FAKE_MACHINE", "0.8")
        monkeypatch.setenv("FAKE_DRIVER", "2.0")
        fake_build(scale=1.25)
        assert outline(verdicts("check", code=1)) == [("slower", "lockstep")]

    def test_thresholds_apply_by_workload_and_device(self):
        recorded()
        fake_build(scale=1.1)
        rules = '[[rule]]\nthreshold = "50%"\nworkload = "fake"\ndevice = "{}"\n'
        Path("baselines/thresholds.toml").write_text(rules.format("cpu"))
        perf("check", code=1)
        Path("baselines/thresholds.toml").write_text(rules.format("Fake *"))
        perf("check")
        perf("check", "--threshold", "5%", code=1)

    def test_host_work_is_not_judged_by_another_sites_baseline(self, monkeypatch):
        fake_build()
        perf("baseline", "record", "--variant", "all", "--processes", 4)
        monkeypatch.setenv("CLPERF_SITE", "elsewhere")
        found = {
            verdict["case"]: verdict["verdict"] for verdict in verdicts("check", "--variant", "all")
        }
        assert found == {"fake/host/float/1024": "new", "fake/tuned/float/1024": "pass"}

    def test_show_counts_the_baselines_of_each_folder(self):
        fake_build()
        perf("baseline", "record", "--variant", "all", "--processes", 2)
        shown = perf("baseline", "show").stdout
        for key in ("fake-0", "cpu-host-here"):
            assert f"1 baselines in {Path('baselines', key).absolute()}\n" in shown

    def test_under_ctest_the_first_test_judges_recorded_variants_that_have_none(self):
        fake_build()
        perf("baseline", "record", "--variant", "all", "--processes", 4)
        fake_build(variants={"tuned": 1, "host": 4})
        perf("check", "fake", "--variant", "tuned")
        output = perf("check", "fake", "--variant", "tuned", "--ctest", code=1).stdout
        assert 'name="float/1024 ratio to baseline">1<' in output
        assert 'name="host/float/1024 ratio to baseline">1.333' in output


class TestExitCodes:
    def test_comparing_nothing_fails(self):
        fake_build()
        assert "no baseline" in perf("check", code=4).stderr

    def test_a_new_case_fails_only_when_strict(self):
        recorded()
        assert [v["verdict"] for v in verdicts("check", "--sizes", "1k,2k")] == ["new", "pass"]
        perf("check", "--sizes", "1k,2k", "--strict", code=1)

    def test_everything_skipped(self):
        fake_build(fault="skipped")
        perf("check", code=77)

    def test_wrong_wins_over_broken_and_broken_over_slower(self):
        for name in "abc":
            fake_build(name=name)
        perf("baseline", "record", "--processes", 4)
        fake_build(name="a", scale=2)
        fake_build(name="b", fault="die")
        fake_build(name="c", fault="wrong")
        assert [v["verdict"] for v in verdicts("check", code=3)] == ["wrong", "broken", "slower"]
        perf("check", "a", "b", code=4)


class TestBaselines:
    def test_recording_a_subset_keeps_the_rest(self):
        recorded(sizes=[1024, 2048])
        before = read_json(STORED)["cases"]
        fake_build(sizes=[1024, 2048], scale=2)
        perf("baseline", "record", "--sizes", "2k")
        after = read_json(STORED)["cases"]
        assert after["fake/tuned/float/1024"] == before["fake/tuned/float/1024"]
        assert len(after["fake/tuned/float/2048"]["minima_ns"]) == 10
        assert perf("baseline", "show").stdout.count("kept") == 2

    def test_a_wrong_result_is_never_recorded(self):
        fake_build(sizes=[1024, 2048], fault="wrong", fault_size=1024)
        perf("baseline", "record", "--processes", 2, code=3)
        perf("baseline", "accept", "--processes", 2, code=3)
        assert list(read_json(STORED)["cases"]) == ["fake/tuned/float/2048"]

    def test_accept_replaces_only_what_changed(self):
        fake_build(name="steady")
        recorded()
        steady = STORED.with_stem("steady").read_text()
        fake_build(scale=2)
        assert "accepting slower (2.000x)" in perf("baseline", "accept").stdout
        assert STORED.with_stem("steady").read_text() == steady
        perf("check", "--strict")

    def test_missing_leaves_what_is_there(self):
        recorded()
        before = STORED.read_text()
        perf("baseline", "record", "--missing")
        assert STORED.read_text() == before

    def test_two_writers_lose_nothing(self, monkeypatch):
        fake_build()
        writers = []
        for size in range(1000, 1004):
            # Without a device lock in common, only the file's own lock keeps them apart.
            monkeypatch.setenv("CLPERF_LOCK_DIR", f"locks-{size}")
            words = ["baseline", "record", "--processes", "2", "--sizes", str(size)]
            writers.append(subprocess.Popen([*PERF_PY, *words]))
        assert [writer.wait() for writer in writers] == [0] * 4
        assert len(read_json(STORED)["cases"]) == 4

    @pytest.mark.parametrize(
        ("damage", "said"),
        [
            (lambda text: text[:200], "not valid JSON"),
            (lambda text: text.replace("\n", "\n<<<<<<< ours\n", 1), "line 2: unresolved merge"),
            (lambda text: text.replace('"minima_ns": [', '"minima_ns": [NaN, '), "minima_ns[0]"),
            (lambda text: text.replace('"schema": 1', '"schema": 2'), "schema 2"),
            (lambda text: text.replace('"reference": "', '"reference": "../'), "hexadecimal"),
        ],
    )
    def test_a_damaged_file_is_refused_and_left_alone(self, damage, said):
        recorded()
        STORED.write_text(damaged := damage(STORED.read_text()))
        for words in (["check"], ["baseline", "record"]):
            error = perf(*words, code=2).stderr
            assert str(STORED) in error
            assert said in error
        assert STORED.read_text() == damaged

    def test_a_baseline_of_schema_1_still_opens(self):
        STORED.parent.mkdir(parents=True)
        text = (FIXTURES / "schema-1" / "baseline.json").read_text()
        STORED.write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
        fake_build()
        # It has no reference here, and is of another OS kernel.
        (verdict,) = verdicts("check", "--allow-inconclusive")
        assert [verdict["case"]] == list(json.loads(text)["cases"])
        assert verdict["ratio"] == pytest.approx(1, abs=0.01)


class TestProcesses:
    def test_two_runs_never_overlap_on_a_device(self):
        fake_build()
        runs = [subprocess.Popen([*PERF_PY, "run", "--sizes", "1..64"]) for _ in range(2)]
        assert [each.wait() for each in runs] == [0, 0]
        marks = [event for _, event in fake_events() if event in ("start", "end")]
        assert marks == ["start", "end"] * 14

    @pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
    def test_an_interruption_keeps_finished_cases_and_leaves_no_child(self, number):
        fake_build(fault="hang", fault_size=2)
        words = ["run", "--sizes", "1,2", "--json", "out.json"]
        driver = subprocess.Popen(
            [*PERF_PY, *words], preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
        )
        wait_for(lambda: Path("fake.log").exists() and len(fake_events()) >= 14)
        driver.send_signal(number)
        assert driver.wait() == 128 + number
        assert [result["size"] for result in read_json("out.json")["results"]] == [1]
        assert not any(is_alive(pid) for pid, _ in fake_events())
