"""`benchmark`, on a workload whose times are set."""

import signal
import subprocess
from pathlib import Path

import pytest

from clperf.studies import peer_benchmark, speed_floors
from support import PERF_PY, fake_build, fake_events, perf, read_json, wait_for

COSTS = {"tuned": 1, "generic": 1.02, "stl": 4, "openmp": 2, "tbb": 1.5, "boost": 8}


def standings(*words, code=0, costs=None, **settings):
    fake_build(name="reduce", device_type="cpu", variants=COSTS | (costs or {}), **settings)
    output = perf("benchmark", "--build-dir", "build", "--json", "b.json", *words, code=code).stdout
    rows = read_json("b.json")["standings"]
    return {(row["work"], row["peer"]): row["share"] for row in rows}, output


def test_speed_is_the_time_of_the_fastest_peer_over_ours():
    shares, _ = standings("--plot", "speed.png")
    expected = {("reduce", "tbb"): 1.5, ("reduce", "boost"): 8, ("generic reduce", "tuned"): 0.98}
    assert shares == pytest.approx(expected, abs=0.001)
    assert Path("speed.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("costs", [{"generic": 1.06}, {"openmp": 0.89}, {"boost": 1.9}])
def test_a_row_below_its_floor_fails(costs):
    _, output = standings("--rounds", 1, costs=costs, code=1)
    assert (output.count("short"), output.count(" met")) == (1, 2)


def test_only_the_row_in_lockstep_exchanges_pages():
    standings("--rounds", 1)
    moved = [process for process, request in fake_events() if request.startswith("share ")]
    assert sorted(map(moved.count, set(moved))) == [2, 2]


def test_on_a_gpu_every_side_is_held_and_the_hold_is_in_no_time():
    for name in ("reduce", "bandwidth"):
        fake_build(name=name, scale=3e-7, variants=COSTS | {"cub": 2, "driver": 2})
    perf("benchmark", "reduce", "--build-dir", "build", "--rounds", 1, "--json", "b.json")
    events = [event for _, event in fake_events()]
    assert events.count("hold") == events.count("start")
    shares = [row["share"] for row in read_json("b.json")["standings"] if row["peer"] == "cub"]
    assert shares == pytest.approx([2, 2], abs=0.01)


def test_on_a_cpu_no_side_is_held():
    standings("--rounds", 1)
    assert "hold" not in [event for _, event in fake_events()]


@pytest.mark.parametrize(("variant", "rows"), [("tuned", 0), ("generic", 2), ("tbb", 3)])
def test_a_wrong_result_fails_and_stands_in_no_row(variant, rows):
    shares, output = standings("--rounds", 1, fault="wrong", fault_variant=variant, code=3)
    assert len(shares) == rows
    assert all(peer != variant for _, peer in shares)
    assert f"wrong: reduce/{variant}/" in output


def test_an_interruption_keeps_the_finished_rows():
    fake_build(
        name="reduce", device_type="cpu", variants=COSTS, fault="hang", fault_variant="generic"
    )
    command = subprocess.Popen([*PERF_PY, "benchmark", "--build-dir", "build", "--json", "b.json"])
    wait_for(lambda: Path("fake.log").exists() and "share " in Path("fake.log").read_text())
    command.terminate()
    assert command.wait() == 128 + signal.SIGTERM
    report = read_json("b.json")
    assert ([row["peer"] for row in report["standings"]], report["complete"]) == (
        ["tbb", "boost"],
        False,
    )


def test_a_peer_on_one_thread_meets_our_kernel_on_one():
    groups = peer_benchmark.groups_for(speed_floors.cpu_targets())
    (group,) = {group for group in groups if group.threads}
    assert (group.threads, [case.variant for case in group.cases]) == (1, ["tuned", "vqsort"])


def test_a_workload_without_targets_is_refused():
    fake_build()
    assert "only the built-in" in perf("benchmark", "--build-dir", "build", code=2).stderr
