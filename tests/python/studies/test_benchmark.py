"""`benchmark`, on a workload whose times are set."""

import signal
import subprocess
from pathlib import Path

import pytest

from clperf.model.devices import Device
from clperf.reporters import peer_table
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


def on_a_gpu(*words, code=0, **settings):
    types = {"uint": 4, "double": 8}
    fake_build(name="scan", variants={"tuned": 1, "cub": 2}, types=types, **settings)
    words = ("--build-dir", "build", "--rounds", 1, "--json", "b.json", *words)
    output = perf("benchmark", *words, code=code).stdout
    return read_json("b.json")["standings"], output


def test_on_a_gpu_every_size_is_swept_with_every_side_held():
    rows, _ = on_a_gpu("--plot", "speed.png")
    events = [event for _, event in fake_events()]
    assert events.count("hold") == events.count("start")
    # The hold is in no time.
    assert [row["share"] for row in rows] == pytest.approx([2] * len(rows), abs=0.01)
    sizes = [row["size"] for row in rows if row["swept"] and row["work"] == "scan"]
    assert [size.bit_length() - 1 for size in sizes] == list(range(10, 29))
    assert {size % 2 for size in sizes} == {0, 1}
    assert Path("speed.png").read_bytes().startswith(b"\x89PNG")


def test_a_sweep_ends_at_the_first_size_without_a_peer():
    rows, output = on_a_gpu(fault="skipped", fault_variant="cub", fault_size=4096)
    assert {row["size"] for row in rows if row["swept"]} == {1024, 2303, 2**28}
    assert "skipped: scan/cub/" in output


def test_only_the_worst_size_of_a_sweep_is_printed(capsys):
    rows = [
        speed_floors.Standing("scan", size, "cub", 1, share, share, [share], 0.95, True, swept=True)
        for size, share in {1024: 1.2, 2303: 0.9, 4096: 0.94}.items()
    ]
    device = Device("fake", "Fake", "fake", "1.0", "gpu", "0:0")
    peer_table.show(speed_floors.StandingsFile(device, rows))
    (line,) = [line for line in capsys.readouterr().out.splitlines() if line.startswith("scan")]
    assert (line.split()[1], line.split()[-1]) == ("2303", "short")


def test_both_paths_of_a_sort_take_turns_with_the_same_peers():
    goals = [g for g in speed_floors.gpu_targets() if g.ours.size == 4096 and "sort keys" in g.work]
    (group,) = set(peer_benchmark.groups_for(goals))
    entrants = [(case.variant, path) for case, path in group.entrants]
    assert entrants == [("tuned", None), ("cub", None), ("cub64", None), ("tuned", "gpu")]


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
    variants = [each.case.variant for each in group.entrants]
    assert (group.threads, variants) == (1, ["tuned", "vqsort"])


def test_a_workload_without_targets_is_refused():
    fake_build()
    assert "only the built-in" in perf("benchmark", "--build-dir", "build", code=2).stderr
