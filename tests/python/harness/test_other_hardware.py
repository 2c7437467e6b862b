"""What other drivers and devices do, acted by the fault layer on top of the driver at hand."""

import json
import sys

import pytest

from support import measured, result_of, run, scale, workload

pytestmark = pytest.mark.usefixtures("on_cpu")

FORGETS_ITS_CONTEXT = """
from ctypes import CDLL, byref, c_size_t, c_uint64, c_void_p
cl, platform, device = CDLL("libOpenCL.so.1"), c_void_p(), c_void_p()
cl.clCreateContext.restype = c_void_p
cl.clGetPlatformIDs(1, byref(platform), None)
cl.clGetDeviceIDs(platform, c_uint64(0xFFFFFFFF), 1, byref(device), None)
context = c_void_p(cl.clCreateContext(None, 1, byref(device), None, None, None))
cl.clCreateCommandQueue(context, device, c_uint64(0), None)
cl.clReleaseContext(context)
"""


def listing(*words):
    return json.loads(workload("saxpy", "--list-devices", *words, "--json", "-").stdout)


class TestLifetimes:
    @pytest.mark.parametrize(
        ("then", "said"),
        [
            (
                "cl.clCreateBuffer(context, c_uint64(0), c_size_t(4), None, None)",
                "release: context",
            ),
            ("", "never released: queue"),
        ],
    )
    def test_the_layer_sees_a_fault(self, faults, then, said):
        faults("no-leaks")
        assert said in run(sys.executable, "-c", FORGETS_ITS_CONTEXT + then, code=4).stderr

    @pytest.mark.parametrize(
        "words",
        [
            "saxpy --variant boost",
            "reduce --variant generic",
            "reduce --variant boost_async",
            "bandwidth --set transfer=download-pinned",
            "compiler --set feature=images",
            "array",
        ],
    )
    def test_each_object_is_held_while_it_is_used_and_then_released(self, faults, words):
        faults("no-leaks")
        name, *options = words.split()
        workload(name, 4096, 2, *options)

    def test_so_are_a_manifests(self, faults):
        faults("no-leaks")
        assert [result["outcome"] for result in measured(scale())] == ["ok"]


class TestClocks:
    @pytest.mark.parametrize(
        "fault", ["stuck-clock", "slow-clock=3", "fixed-duration=1", "fixed-duration=4000"]
    )
    def test_one_that_does_not_follow_the_hosts_is_left_out(self, faults, fault):
        faults(fault)
        result = result_of("saxpy", 64, 5)
        assert result["device_samples_ns"] == []
        assert "device clock" in result["warnings"][0]

    def test_a_true_one_is_kept_however_short_the_kernel(self):
        assert len(result_of("saxpy", 1, 5)["device_samples_ns"]) == 5


class TestOrderBetweenGroups:
    @pytest.mark.parametrize("variant", ["tuned", "generic"])
    def test_a_reduction_takes_a_second_launch_only_without_device_atomics(self, faults, variant):
        words = ["reduce", 300_007, 2, "--variant", variant]
        faults("launch-does-nothing", kernel="finish_reduce")
        workload(*words)
        faults("launch-does-nothing no-device-atomics")
        workload(*words, code=3)
        faults("no-device-atomics no-leaks")
        workload(*words)


class TestDevices:
    def test_the_default_gpu_is_the_discrete_one(self, faults, monkeypatch):
        monkeypatch.setenv("POCL_DEVICES", "pthread pthread")
        monkeypatch.delenv("CLPERF_DEVICE")
        faults("laptop")
        found = listing()
        assert [device["compute_units"] for device in found["devices"]] == [96, 28]
        assert found["selected"] == listing("--device", "gpu")["selected"] == "0:1"

    def test_only_a_card_has_a_serial_and_it_is_its_own(self, faults):
        assert listing()["devices"][0]["serial"] == ""
        serials = []
        for board in (7800, 7900, 7800):
            faults(f"amd-board={board}")
            serials.append(listing("--device", "gpu")["devices"][0]["serial"])
        assert serials[0] == serials[2] != serials[1]

    def test_a_pci_address_has_its_domain(self, faults):
        faults("pci-domain=3")
        (device,) = listing()["devices"]
        assert (device["pci_domain"], device["pci_bus"]) == (3, 0x1B)
