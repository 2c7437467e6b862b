"""`run -- COMMAND`, and through it the layer."""

import itertools
import json
import os
from pathlib import Path

import pytest
from sample_application import sample

from clperf.measure.profiles import profile_of
from clperf.measure.request import Request
from clperf.model.profiles import CallKind, Scope
from clperf.programs import loaders
from clperf.project.project_paths import ProjectPaths
from support import BUILD, PERF_PY, ROOT, perf, read_json, run, scale, verdicts

pytestmark = pytest.mark.usefixtures("on_cpu")


@pytest.fixture
def quick_builds():
    """Here clperf's own layer is the only one."""
    return {}


def profile(*command, code=0):
    done = run(*PERF_PY, "run", "--json", "profile.json", "--", *command, code=code)
    return read_json("profile.json") | {"said": done.stdout + done.stderr}


def test_counts_launches_bytes_and_waits_and_draws_them():
    sample()
    words = ["--json", "p.json", "--trace", "t.json", "--", "./sample", "passes", 5]
    said = run(*PERF_PY, "run", *words).stdout
    found = read_json("p.json")
    add, calls = found["kernels"]["add"], found["calls"]
    assert "first: 5" in said and "outside OpenCL" in said and Path("out.raw").exists()
    assert (add["launches"], add["untimed"]) == (5, 0) and 0 < add["device_ns"] < found["total_ns"]
    assert [(g["global_size"], g["local_size"]) for g in add["geometries"]] == [([4096], [16])]
    assert add["codes"][0]["options"] == "-DSTEP=1" and "WORK(100)" in add["codes"][0]["source"]
    counted = {kind: (c["count"], c["bytes"], c["blocking"]) for kind, c in calls.items()}
    assert counted["write"] == counted["allocation"] == (1, 16384, 0)
    assert counted["read"] == (1, 16384, 1)
    assert (counted["launch"], counted["wait"], counted["build"]) == (
        (10, 0, 0),
        (5, 0, 5),
        (1, 0, 0),
    )

    bars = [event for event in read_json("t.json")["traceEvents"] if event["ph"] == "X"]
    assert sum(bar["name"] == "add" and bar["cat"] == "device" for bar in bars) == 5
    for before, after in itertools.pairwise(sorted(bars, key=lambda b: (b["tid"], b["ts"]))):
        assert before["tid"] != after["tid"] or before["ts"] + before["dur"] <= after["ts"] + 1e-3


def test_the_program_does_not_notice():
    sample()
    run("./sample", "unnoticed")
    add = profile("./sample", "unnoticed")["kernels"]["add"]
    assert (add["launches"], add["untimed"]) == (4, 0)


@pytest.mark.parametrize(
    ("command", "launches"),
    [
        (["./sample", "threads", "20"], 60),
        (["./sample", "fork", "3"], 6),
        (["sh", "-c", "./sample passes 2 && ./sample passes 3"], 5),
    ],
)
def test_threads_and_children_add_up(command, launches):
    sample()
    add = profile(*command)["kernels"]["add"]
    assert (add["launches"], add["untimed"]) == (launches, 0)


def test_ever_new_sizes_share_a_row():
    sample()
    add = profile("./sample", "flood", "3000")["kernels"]["add"]
    assert (add["launches"], add["untimed"], len(add["geometries"])) == (3000, 0, 33)


def test_an_empty_profile_is_no_success():
    sample()
    assert "saw no OpenCL call" in run(*PERF_PY, "run", "--", "true", code=4).stderr
    assert "gave no device any work" in profile("./sample", "looks", code=4)["said"]
    failed = profile("sh", "-c", "./sample passes; exit 7", code=4)
    assert "exited with code 7" in failed["said"] and failed["kernels"]
    assert "write ./sample" in run(*PERF_PY, "run", "--", "sample", code=2).stderr
    assert "--seed does not go" in run(*PERF_PY, "run", "--seed", 2, "--", "true", code=2).stderr


@pytest.fixture
def deaf_loader(monkeypatch):
    loader = next(Path("/usr/lib").glob("*/libOpenCL.so.1")).read_bytes()
    Path("deaf").mkdir()
    Path("deaf/libOpenCL.so.1").write_bytes(loader.replace(b"OPENCL_LAYERS", b"OPENCL_LAYERX"))
    monkeypatch.setenv("LD_LIBRARY_PATH", str(Path("deaf").absolute()))


def test_a_loader_that_ignores_layers_is_replaced(deaf_loader):
    sample()
    assert profile("./sample", "passes", "2")["kernels"]["add"]["launches"] == 2
    assert profile("sh", "-c", "./sample passes 2")["kernels"]["add"]["launches"] == 2


@pytest.mark.parametrize("pocl_first", [True, False])
def test_its_stand_in_has_the_same_drivers_in_the_same_order(deaf_loader, monkeypatch, pocl_first):
    (simulator,) = Path("/usr/lib").glob("oclgrind/liboclgrind-rt-icd.so")
    drivers = {"libpocl.so.2": "Portable", str(simulator): "Oclgrind"}
    order = list(drivers)[:: 1 if pocl_first else -1]
    Path("none").mkdir()
    monkeypatch.setenv("OCL_ICD_VENDORS", str(Path("none").absolute()))
    monkeypatch.setenv("OCL_ICD_FILENAMES", ":".join(order))
    lister = BUILD / "perf/clperf_manifest"
    settings = loaders.way_in(lister, os.environ)
    listing = run("env", *settings, lister, "--list-devices", "--json", "-").stdout
    platforms = [device["platform"].split()[0] for device in json.loads(listing)["devices"]]
    assert platforms == [drivers[name] for name in order]
    # A loader that a program brings along must not be touched.
    assert not any(setting.startswith(("OCL_", "LD_PRELOAD")) for setting in settings)


def test_a_loader_that_an_rpath_names_is_replaced_too(deaf_loader):
    sample()
    rpath = f"-Wl,--disable-new-dtags,-rpath,{Path('deaf').absolute()}"
    run("cc", ROOT / "tests/python/applications/sample.c", "-o", "tied", rpath, "-lOpenCL")
    assert profile("./tied", "passes", "2")["kernels"]["add"]["launches"] == 2


def test_the_stand_in_is_not_taken_for_the_programs_code(deaf_loader):
    sample()
    Path("app.toml").write_text('command = ["./sample", "passes", "2"]')
    perf("baseline", "record", "app.toml", "--processes", 2)
    assert verdicts("check", "app.toml")[0]["unchanged"]


def test_a_loader_outside_the_systems_folders_does_not_hide_the_causes(deaf_loader):
    Path("new").mkdir()
    sides = scale(), scale(manifest=("sizes", "repeat = 8\nsizes"), folder="new")
    (verdict,) = verdicts("compare", *sides, "--sizes", "2^16", "--no-all-cores", code=1)
    assert verdict["causes"][0]["kind"] == "launches"


def test_a_manifests_profile_is_that_of_its_timed_work():
    path = scale(manifest=("expect", 'init = "zeros"\nexpect'))
    request = Request(ProjectPaths([str(path)], BUILD))
    build = request.paths.open_build()
    device = build.devices("cpu")[0]
    job = request.settings.job(build, device, request.cases(request.workloads(build), device)[0])
    body, trial = profile_of(job), profile_of(job, Scope.TRIAL)
    assert body.scope is Scope.BODY and body.kernels["scale"].launches == 1
    assert body.transferred_bytes == body.waits == body.calls[CallKind.BUILD].count == 0
    assert trial.kernels["scale"].launches == 1 and trial.transferred_bytes > 0
