"""A driver's upgrade may rename the device, and the device keeps its baselines."""

import re
import shutil
from pathlib import Path

import pytest

from clperf.model.devices import hardware_of
from support import perf, read_json, verdicts

XEON = "Intel(R) Xeon(R) Processor @ 2.00GHz"
RADEON = "AMD Radeon RX 6800"
CASE = ["saxpy", "--variant", "tuned", "--sizes", 4096]
# Each list is one device.
NAMES = [
    [f"pthread-{XEON}", f"pthread-skylake-avx512-{XEON}", f"cpu-icelake-server-{XEON}"],
    [f"basic-skylake-avx512-{XEON}", f"cpu-minimal-skylake-avx512-{XEON}"],
    [XEON],
    ["pthread-znver3-AMD EPYC 9R14", "cpu-znver4-AMD EPYC 9R14"],
    [
        "pthread-goldmont-13th Gen Intel(R) Core(TM) i7",
        "cpu-alderlake-13th Gen Intel(R) Core(TM) i7",
    ],
    ["llvmpipe (LLVM 15.0.6, 256 bits)", "llvmpipe (LLVM 19.1.7, 256 bits)"],
    [
        f"{RADEON} (navi21, LLVM 15.0.6, DRM 3.49, 6.1.0-18-amd64)",
        f"{RADEON} (radeonsi, navi21, ACO, DRM 3.61, 6.12.9)",
    ],
    [f"{RADEON} XT (radeonsi, navi21, ACO, DRM 3.61, 6.12.9)"],
    [f"{RADEON} (gfx1030)"],
    ["GeForce RTX 3090", "NVIDIA GeForce RTX 3090"],
    ["NVIDIA GeForce RTX 3090 Ti"],
    ["Intel(R) Arc(TM) A770 Graphics [0x56a0]", "Intel(R) Arc(TM) A770 Graphics"],
    ["Intel(R) Graphics [0x56a0]"],
    ["Intel(R) Graphics [0x9a49]"],
]


def identity(name, site="lab"):
    return hardware_of(re.sub("[^a-z0-9]+", "-", f"{name} {site}".lower()), name)


def test_versions_of_a_driver_agree_and_devices_differ():
    found = [set(map(identity, names)) for names in NAMES]
    assert [len(each) for each in found] == [1] * len(NAMES)
    assert len(set().union(*found)) == len(NAMES)
    assert identity(NAMES[0][0], "lab") != identity(NAMES[0][0], "other")


def folders():
    return sorted(path.name for path in Path("baselines").glob("*/"))


def judged(code=0):
    """By the baselines alone. A clean checkout's commit would stand in for a missing one."""
    Path("baselines/trusted.toml").unlink(missing_ok=True)
    (verdict,) = verdicts("check", *CASE, "--threshold", "90%", code=code)
    return verdict


def record():
    perf("baseline", "record", *CASE, "--processes", 2)


def test_an_upgrade_is_judged_against_the_old_baseline(on_cpu, faults, monkeypatch):
    faults("")
    monkeypatch.setenv("CLPERF_FAULTY_NAME", NAMES[0][1])
    record()
    before = folders()
    monkeypatch.setenv("CLPERF_FAULTY_NAME", NAMES[0][2])
    assert judged()["baseline"]
    assert "every case has a baseline" in perf("baseline", "record", *CASE, "--missing").stdout
    record()
    Path("baselines/thresholds.toml").write_text(f'[[rule]]\ndevice="{before[0]}"\nthreshold="80%"')
    assert verdicts("check", *CASE)[0]["threshold"] == 0.8
    assert folders() == before

    monkeypatch.setenv("CLPERF_FAULTY_NAME", "pthread-znver3-AMD EPYC 9R14")
    assert f"no baseline for this device, only for {before[0]}" in judged(code=4)["message"]


@pytest.mark.usefixtures("on_cpu")
def test_amd_cards_have_keys_of_their_own_and_inherit_their_architectures(faults, monkeypatch):
    monkeypatch.setenv("CLPERF_DEVICE", "gfx1100")
    faults("amd-board=7900")
    record()
    assert folders() == ["amd-radeon-rx-7900-gfx1100"]
    faults("amd-board=7800")
    assert judged(code=4)["verdict"] == "new"

    shutil.move("baselines/amd-radeon-rx-7900-gfx1100", "baselines/gfx1100")
    shared = read_json("baselines/gfx1100/saxpy.json")
    assert judged()["baseline"]
    perf("baseline", "record", *CASE[:-1], 64, "--processes", 2)
    assert len(read_json("baselines/amd-radeon-rx-7800-gfx1100/saxpy.json")["cases"]) == 2
    assert read_json("baselines/gfx1100/saxpy.json") == shared
