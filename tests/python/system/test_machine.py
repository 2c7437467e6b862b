"""What is read of the machine: a cgroup's limits, the load, and nvidia-smi."""

import math
import os
from pathlib import Path

import pytest

from clperf.model.devices import Device
from clperf.system import cgroups, machine
from support import FIXTURES, script


@pytest.mark.parametrize("name", ["slurm", "docker-v1"])
def test_a_cgroups_limits_are_found_at_any_level_and_in_either_version(name):
    assert cgroups.memory_left(FIXTURES / "cgroups" / name) == 6000
    assert cgroups.cpu_quota(FIXTURES / "cgroups" / name) == 0.5


def test_there_need_be_no_cgroup():
    assert cgroups.memory_left(Path()) == cgroups.cpu_quota(Path()) == math.inf


def test_a_quota_limits_the_cores_and_is_named_as_a_change(monkeypatch):
    monkeypatch.setattr(cgroups, "cpu_quota", lambda: 0.5)
    now = machine.observe(Device("k", "n", "p", "", "cpu"))
    assert machine.usable_cores() == 1
    changes = [cause.message for cause in now.changes_since(machine.Conditions())]
    assert "CPU quota (cores) none -> 0.5" in changes
    assert any("only 0.5 cores" in warning for warning in now.warnings())


def test_load_on_another_jobs_cores_does_not_count():
    stat = "cpu 905 0 3 50 1 0 0 0\ncpu0 900 0 0 0 0 0 0 0\ncpu1 5 0 3 50 1 0 0 0\nctxt 7\n"
    assert machine.busy_ticks(stat, {1}) == 8
    assert machine.busy_ticks(stat, {0, 1}) == 908


@pytest.mark.parametrize("known", ["clocks_event_reasons", "clocks_throttle_reasons"])
def test_throttling_is_read_under_either_name_and_in_the_right_domain(monkeypatch, known):
    script(
        "bin/nvidia-smi",
        f'case "$1" in *pci.domain,*{known}.active) ;; *) echo not a valid field; exit 2;; esac',
        "echo 0x0000, 0x00, 1980 MHz, 3201 MHz, 700.00 W, [N/A]",
        "echo 0x0002, 0x00, 1410 MHz, 1593 MHz, 400.00 W, 0x0000000000000004",
    )
    monkeypatch.setenv("PATH", f"{Path('bin').absolute()}:{os.environ['PATH']}")
    cards = [Device("k", "n", "p", "", "gpu", pci_bus=0, pci_domain=d) for d in (0, 2)]
    first, second = map(machine.observe, cards)
    assert (first.throttling, second.throttling) == ("", "power cap")
    assert "1980 MHz" in first.gpu_clocks
    assert cards[0].card != cards[1].card
