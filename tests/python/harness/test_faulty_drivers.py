"""Drivers that misbehave, made so by tests/layers/fault_layer.cpp and by PoCL's own settings."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support import BUILD, measured, perf, read_json, result_of, run, scale, verdicts, workload

SMALL = ["--sizes", 4096]


def outcomes(results):
    return [result["outcome"] for result in results]


class TestPlatforms:
    @pytest.mark.parametrize("words", [["run"], ["check"], ["baseline", "record"], ["grid"]])
    def test_none(self, no_device, words):
        assert "no OpenCL device" in perf(*words, code=77).stderr

    def test_none_fails_a_strict_check(self, no_device):
        perf("check", "--strict", code=4)

    @pytest.fixture
    def two_platforms(self, no_device):
        Path("vendors/pocl.icd").write_text(Path("/etc/OpenCL/vendors/pocl.icd").read_text())
        library = next(Path("/usr/lib").rglob("liboclgrind-rt-icd.so"))
        Path("vendors/oclgrind.icd").write_text(f"{library}\n")

    def test_every_real_driver_runs(self, two_platforms):
        perf("run", "saxpy", "--sizes", 100, "--trials", 1, "--device", "all", "--csv", "all.csv")
        assert Path("all.csv").read_text().count(",ok,") == 2

    @pytest.mark.parametrize("fault", ["empty-platform", "failing-platform"])
    def test_a_bad_one_does_not_hide_a_good_one(self, two_platforms, faults, fault):
        faults(fault)
        done = workload("saxpy", 100, 1, "--budget", 0.01, "--json", "-")
        assert json.loads(done.stdout)["device"]["index"] == "1:0"
        assert ("platform 0 is passed over" in done.stderr) == (fault == "failing-platform")

    def test_two_devices_of_one_name_stay_apart(self, monkeypatch):
        monkeypatch.setenv("POCL_DEVICES", "pthread pthread")
        found = verdicts("check", "saxpy", "--variant", "tuned", *SMALL, "--device", "all", code=4)
        first, second = sorted(verdict["device"] for verdict in found)[:2]
        assert second == f"{first}-2"

    def test_a_driver_that_hangs_when_it_is_listed(self, faults):
        faults("discovery-hangs")
        assert "hung" in perf("check", "saxpy", "--timeout", 2, code=4).stderr


@pytest.mark.usefixtures("on_cpu")
class TestLimits:
    def test_without_fp64_only_double_is_skipped(self, faults):
        faults("no-fp64")
        results = measured("saxpy", "--type", "all", *SMALL)
        assert outcomes(results) == ["ok", "skipped"]
        assert "double precision" in results[1]["message"]

    @pytest.mark.parametrize(
        "words",
        [["sort"], ["scan"], ["reduce"], ["qmc", "--set", "problem=fft"], ["bandwidth"]],
        ids=lambda words: words[0],
    )
    def test_tiles_shrink_to_a_kernels_own_limit(self, faults, optimise, words):
        optimise(False)
        faults("kernel-limit=64")
        result_of(words[0], 5003, 1, "--kernel-path", "gpu", *words[1:])

    @pytest.mark.parametrize("own_limit", [False, True])
    def test_a_manifests_work_group_over_a_limit_is_skipped(self, faults, monkeypatch, own_limit):
        faults("kernel-limit=64") if own_limit else monkeypatch.setenv(
            "POCL_MAX_WORK_GROUP_SIZE", "64"
        )
        path = scale(manifest=("[defines]", 'local = "GROUP"\n[defines]\nGROUP = [64, 128]'))
        results = measured(path)
        assert outcomes(results) == ["ok", "skipped"]
        assert "at most 64 work-items" in results[1]["message"]

    @pytest.mark.parametrize(
        ("fault", "said"),
        [
            ("allocation-limit=1000000", "over the device's limit of 1000000"),
            ("memory=10000000", "does not fit"),
            ("allocation-fails=1000000", "does not fit"),
        ],
    )
    def test_what_does_not_fit_costs_only_its_case(self, faults, fault, said):
        faults(fault)
        results = measured("saxpy", "--sizes", "1M,4k")
        assert outcomes(results) == ["skipped", "ok"]
        assert said in results[0]["message"]

    @pytest.mark.parametrize("size", [2**28, 2**62, 2**64 - 1])
    def test_it_is_turned_down_before_the_host_allocates(self, faults, size):
        faults("allocation-limit=100000000")
        peak = "import resource as r, subprocess, sys; subprocess.run(sys.argv[1:]); "
        peak += "print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)"
        for words in (
            ["perf_bandwidth", "--set", "transfer=upload"],
            ["perf_qmc", "--set", "scope=call", "--set", "problem=fwht", "--set", "d=1"],
            ["perf_sort"],
        ):
            done = run(sys.executable, "-c", peak, BUILD / "perf" / words[0], size, *words[1:])
            assert done.stderr.startswith("skipped: ")
            assert int(done.stdout.split()[-1]) < 400 * 1024


@pytest.mark.usefixtures("on_cpu")
class TestLaunches:
    @pytest.mark.parametrize(
        ("fault", "code", "said"),
        [
            ("launch-fails", 4, "launching kernel saxpy failed: Out of Resources"),
            ("launch-does-nothing", 3, "index 0"),
            ("launch-does-nothing=3", 3, "index 0"),
            ("launch-hangs=3", 4, "hung"),
            ("launch-crashes=3", 4, "SIGSEGV"),
            ("launch-exits=3", 4, "exited with code 0 before its result"),
        ],
    )
    def test_a_fault_is_named_and_spares_the_other_cases(self, faults, fault, code, said):
        workload("saxpy", 4096, 1)
        faults(fault, kernel="saxpy")
        words = ["saxpy", "--variant", "tuned,stl", *SMALL, "--timeout", 4]
        failed, fine = measured(*words, code=code)
        assert said in failed["message"]
        assert ("min_ns" in failed, fine["outcome"]) == (False, "ok")

    @pytest.mark.parametrize("name", ["launch", "qmc", "reduce", "scan", "sort"])
    def test_no_workload_passes_once_launches_stop_doing_anything(self, faults, name):
        faults("launch-does-nothing=2")
        workload(name, 64, 3, code=3)

    def test_a_fault_neither_passes_the_gate_nor_costs_the_baseline(self, faults):
        case = ["saxpy", "--variant", "tuned", *SMALL, "--processes", 2]
        perf("baseline", "record", *case)
        (file,) = Path("baselines").glob("*/saxpy.json")
        before = file.read_bytes()
        faults("launch-does-nothing")
        perf("check", *case[:-2], code=3)
        perf("baseline", "record", *case, code=3)
        perf("baseline", "accept", *case, code=3)
        assert file.read_bytes() == before

    @pytest.mark.parametrize("fault", ["zero-times", "backward-times"])
    def test_bad_event_times_are_left_out(self, faults, fault):
        faults(fault)
        result = result_of("saxpy", 4096, 5)
        assert (result["device_samples_ns"], len(result["samples_ns"])) == ([], 5)
        assert "device clock" in result["warnings"][0]


@pytest.mark.usefixtures("on_cpu")
class TestKernelCache:
    def test_one_that_cannot_be_written_is_named_and_is_no_pass(self, monkeypatch):
        Path("file").touch()
        monkeypatch.setenv("POCL_CACHE_DIR", str(Path("file/cache").absolute()))
        monkeypatch.delenv("CLPERF_DEVICE")
        assert "file/cache" in perf("check", "saxpy", code=4).stderr
        assert "file/cache" in workload("saxpy", code=4).stderr

    def test_one_that_several_fill_at_once(self, monkeypatch):
        monkeypatch.setenv("POCL_CACHE_DIR", str(Path("pocl").absolute()))
        command = [BUILD / "perf/perf_saxpy", "4096", "1", "--json"]
        children = [subprocess.Popen([*command, f"{i}.json"]) for i in range(4)]
        assert [child.wait() for child in children] == [0] * 4
        assert all(read_json(f"{i}.json")["results"][0]["min_ns"] > 0 for i in range(4))


def test_a_damaged_executable_fails_alone(on_cpu):
    Path("build/perf").mkdir(parents=True)
    shutil.copy(BUILD / "perf/perf_saxpy", "build/perf")
    whole = (BUILD / "perf/perf_scan").read_bytes()
    Path("build/perf/perf_scan").write_bytes(whole[:64] + bytes(4096) + whole[4160:])
    Path("build/perf/perf_scan").chmod(0o755)
    found = verdicts("check", "--variant", "tuned", *SMALL, code=4)
    assert {v["case"].split("/")[0]: v["verdict"] for v in found} == {
        "scan": "broken",
        "saxpy": "new",
    }
    assert outcomes(measured(*SMALL, code=4)) == ["ok", "broken"]
