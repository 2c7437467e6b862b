"""The perf_* programs, as a user or Boost.Compute's perf.py meets them."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from support import BUILD, edited_kernel, read_json, result_of, run, workload, wrong_saxpy

pytestmark = pytest.mark.usefixtures("on_cpu")

WORKLOADS = ["bandwidth", "reduce", "saxpy", "scan", "sort", "transform"]


def test_prints_size_device_and_one_time():
    lines = workload("saxpy", 1000, 4, "--json", "out.json").stdout.splitlines()
    document = read_json("out.json")
    (result,) = document["results"]
    assert lines[:2] == ["size: 1000", f"device: {document['device']['name']}"]
    assert [line for line in lines if "time:" in line] == [f"time: {result['min_ns'] / 1e6:.6f} ms"]
    assert result["case"] == "saxpy/tuned/float/1000"
    assert (result["outcome"], result["bytes"], result["items"]) == ("ok", 12_000, 1000)
    assert len(result["samples_ns"]) == len(result["device_samples_ns"]) == 4
    assert result["min_ns"] == min(result["samples_ns"])
    assert result["build_ns"] > 0


@pytest.mark.parametrize("name", [*WORKLOADS, "array", "qmc"])
def test_every_variant_and_parameter_value_verifies(name, optimise):
    listing = json.loads(workload(name, "--list", "--json", "-").stdout)
    settings = [["--type", each] for each in listing["types"]]
    for parameter, values in listing["parameters"].items():
        if not listing["rules"][parameter]["variant"]:
            settings += [["--set", f"{parameter}={value}"] for value in values[1:]]
    for variant in listing["variants"]:
        # Of a peer, it is our call that is tested, so its kernels need not be optimised.
        optimise(variant["name"] not in ("boost", "clblast"))
        for words in settings:
            result = result_of(name, 5003, 1, "--variant", variant["name"], *words, code=None)
            lacks_device = variant["missing"] or "CUDA" in result["message"]
            if result["outcome"] == "skipped" and lacks_device:
                break
            assert result["outcome"] == "ok" or "takes only" in result["message"], result


@pytest.mark.parametrize("name", WORKLOADS)
@pytest.mark.parametrize("path", ["cpu", "gpu"])
def test_tuned_is_right_at_an_odd_size_above_2_to_the_24(name, path, monkeypatch):
    monkeypatch.setenv("CLPERF_PROOF", "none")
    assert result_of(name, 2**24 + 1, 1, "--kernel-path", path, "--budget", 0.01)["min_ns"] > 0


@pytest.mark.parametrize("name", ["reduce", "saxpy", "scan", "sort"])
@pytest.mark.parametrize("limit", [1, 64])
def test_the_gpu_path_fits_a_small_work_group_limit(name, limit, monkeypatch, optimise):
    monkeypatch.setenv("POCL_MAX_WORK_GROUP_SIZE", str(limit))
    # With few work-items each has many keys, and optimising those loops takes PoCL long.
    optimise(False)
    assert result_of(name, 20_011, 1, "--kernel-path", "gpu")["outcome"] == "ok"


@pytest.mark.parametrize("words", [["transform"], ["reduce", "--set", "op=min"]])
def test_boost_compute_is_shown_to_lose_element_2_to_the_24(words):
    result = result_of(words[0], 2**24 + 1, 1, "--variant", "boost", *words[1:], code=3)
    assert result["outcome"] == "wrong"


def test_a_wrong_result_has_an_index_both_values_and_no_time():
    done = workload("saxpy", 65536, "--kernel-dir", wrong_saxpy(), "--json", "out.json", code=3)
    assert re.search(r"index 0: got \S+, expected \S+", done.stderr)
    assert "time" not in done.stdout
    assert not {"min_ns", "samples_ns"} & read_json("out.json")["results"][0].keys()


def test_a_kernel_that_does_not_build_is_broken_with_its_file_and_line():
    folder = edited_kernel("saxpy.cl", "alpha * x[i]", "alpha * nonsense")
    assert re.search(
        r"saxpy.cl:12.*nonsense", workload("saxpy", "--kernel-dir", folder, code=4).stderr
    )


def test_a_kernel_that_crashes_is_broken():
    folder = edited_kernel("saxpy.cl", "y[i] = alpha", "y[i + (1UL << 44)] = alpha")
    workload("saxpy", 5, "--kernel-dir", folder, "--json", "out.json", code=4)
    assert read_json("out.json")["results"][0]["outcome"] == "broken"


@pytest.mark.parametrize("size", ["2^40", str(2**64 - 1)])
def test_a_size_that_cannot_fit_is_skipped(size):
    assert "does not fit" in workload("saxpy", size, code=77).stderr


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["0"], 'N is "0"'),
        (["12x"], 'N is "12x"'),
        (["8", "0"], "TRIALS"),
        (["--variant", "quick"], "choose from: tuned, generic"),
        (["--type", "half"], "choose from: float, double"),
        (["--set", "op=mean"], "choose from: sum, min, max"),
        (["--set", "op"], "name=value"),
        (["--tune", "items=3"], "choose from"),
        (["--device", "abacus"], "found: 0:0"),
        (["--kernel-dir", "absent"], "absent"),
        (["--json", "absent/out.json"], "cannot write absent/out.json"),
    ],
)
def test_bad_usage_names_the_cause(words, said):
    assert said in workload("reduce", *words, code=2).stderr


def test_without_a_device_the_case_is_skipped(no_device):
    assert "no OpenCL device" in workload("saxpy", code=77).stderr


def test_a_cpu_key_has_the_site_but_not_the_driver(monkeypatch):
    monkeypatch.setenv("CLPERF_SITE", "Rack 7")
    device = json.loads(workload("saxpy", 8, 1, "--json", "-").stdout)["device"]
    assert device["key"].endswith("-rack-7")
    assert device["driver"] not in device["key"]


def test_cold_and_pinned_runs_say_so():
    result = result_of("saxpy", 4096, 2, "--cold", "--threads", 1)
    assert (result["cold"], result["threads"], len(result["cpus"])) == (True, 1, 1)


def test_only_with_hold_does_a_busy_kernel_run_before_each_trial(faults):
    result = result_of("scan", 4096, 50, "--hold")
    assert (result["held"], len(result["device_samples_ns"])) == (True, 50)
    faults("launch-fails=50", kernel="stay_busy")
    assert "held" not in result_of("scan", 4096, 50)
    assert result_of("scan", 4096, 50, "--hold", code=4)["outcome"] == "broken"


def test_host_memory_stays_within_three_times_the_buffers():
    measure = "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True); "
    measure += "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    command = [BUILD / "perf/perf_sort", "2^25", 1, "--budget", 0.01, "--json", "out.json"]
    peak = 1024 * int(run(sys.executable, "-c", measure, *command).stdout.split()[-1])
    assert peak < 3 * read_json("out.json")["results"][0]["buffer_bytes"]


def test_a_copy_of_the_file_is_a_whole_build():
    copy = Path("perf_saxpy").absolute()
    copy.write_bytes((BUILD / "perf/perf_saxpy").read_bytes())
    copy.chmod(0o755)
    assert "time:" in run(copy, 100, 1).stdout


VALID = ["trial", " Trial\r", "", "warm", "batch 2", "unshare", "end"]
REQUESTS = st.one_of(
    *[st.sampled_from(VALID)] * 6,
    st.sampled_from(["batch 0", "batch 2^70", "share absent", "share"]),
    st.text(st.characters(codec="utf-8", exclude_characters="\n\0"), max_size=50),
)


class TestServe:
    def talk(self, requests, *words, code=0):
        lines = workload("sort", 5000, "--serve", *words, input=requests, code=code).stdout
        return lines.splitlines()

    def test_runs_one_trial_a_request_and_gives_times_only_at_the_end(self):
        *replies, last = self.talk("warm\nbatch 3\nTRIAL \r\n\nend\n")
        assert replies == ["ready", "done", "done", "done", "done"]
        (result,) = json.loads(last.removeprefix("result "))["results"]
        assert (result["outcome"], len(result["samples_ns"]), result["batch"]) == ("ok", 2, 3)

    def test_buffers_survive_moving_between_files(self):
        for name in "ab":
            Path(name).write_bytes(b"\xff" * 2**20)
        last = self.talk("share a\ntrial\nunshare\nshare b\ntrial\n")[-1]
        assert '"outcome":"ok"' in last
        assert all(set(Path(name).read_bytes()) != {0xFF} for name in "ab")

    def test_runs_no_code_from_the_pages_of_its_own_files(self):
        command = [BUILD / "perf/perf_saxpy", "5000", "--serve"]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
            assert server.stdout.readline() == b"ready\n"
            maps = Path(f"/proc/{server.pid}/maps").read_text().splitlines()
            assert b'"outcome":"ok"' in server.communicate(b"trial\n")[0]
        files = [line.split(maxsplit=5) for line in maps if "/" in line]
        mapped = {Path(row[5]).name for row in files}
        executed = {Path(row[5]).name for row in files if "x" in row[1]}
        assert mapped - executed >= {"perf_saxpy", "saxpy.so"}
        assert "libc.so.6" in executed

    @settings(max_examples=25, suppress_health_check=list(HealthCheck))
    @given(st.lists(REQUESTS, max_size=8))
    def test_any_requests_get_an_answer_each_and_a_result_or_a_refusal(self, requests):
        text = "".join(f"{request}\n" for request in requests)
        done = workload("sort", 50, "--variant", "stl", "--serve", input=text, code=None)
        ready, *replies = done.stdout.splitlines()
        if done.returncode == 0:
            (result,) = json.loads(replies.pop().removeprefix("result "))["results"]
            words = [request.strip(" \t\r").lower() for request in requests] + ["end"]
            taken = words[: words.index("end")]
            assert len(replies) == len(taken)
            assert len(result["samples_ns"]) == max(taken.count("trial") + taken.count(""), 1)
        else:
            assert (done.returncode, "samples_ns" in done.stdout) in [(2, False), (4, False)]
            assert set(requests) - set(VALID)
            replies = [reply for reply in replies if not reply.startswith("result ")]
        assert ready == "ready"
        assert set(replies) <= {"done", "settled", "spent"}

    def test_refuses_an_unknown_request(self):
        assert self.talk("dance\n", code=2) == ["ready"]
