"""The plain kernels that show a driver's compiler getting worse."""

import json

import pytest

from support import edited_kernel, measured, result_of, workload

pytestmark = pytest.mark.usefixtures("on_cpu")

# A small slip in each kernel.
SLIPS = {
    "vectorise": ("float sum = 0;\n  FOUR", "float sum = 1;\n  FOUR"),
    "unroll": ("column < 4", "column < 3"),
    "private": ("pass < 4", "pass < 2"),
    "barriers": ("id >= distance", "id > distance"),
    "atomics": ("atomic_add(&bins[bin]", "atomic_xchg(&bins[bin]"),
    "branches": ("v % 8 < 4", "v % 8 < 2"),
    "maths": ("sin(v)", "sin(v * 1.0001F)"),
    "images": ("CLK_ADDRESS_CLAMP_TO_EDGE", "CLK_ADDRESS_CLAMP"),
    "double": ("const double square", "const float square"),
    "half": ("vstore_half_rte", "vstore_half_rtz"),
}


def test_every_feature_is_gated_and_right_at_an_awkward_size():
    described = json.loads(workload("compiler", "--list", "--json", "-").stdout)
    features = [*SLIPS, "build"]
    assert described["also_gate"] == [f"feature={name}" for name in features[1:]]
    results = measured("compiler", "--set", "feature=all", "--sizes", 1001)
    assert [(r["params"]["feature"], r["outcome"]) for r in results] == [
        (f, "ok") for f in features
    ]


@pytest.mark.parametrize("feature", SLIPS)
def test_a_slip_is_wrong(feature):
    folder = edited_kernel("compiler.cl", *SLIPS[feature])
    workload("compiler", 1001, 1, "--set", f"feature={feature}", "--kernel-dir", folder, code=3)


@pytest.mark.parametrize(("feature", "fault"), [("images", "no-images"), ("double", "no-fp64")])
def test_what_a_device_lacks_is_skipped(faults, feature, fault):
    faults(fault)
    workload("compiler", 64, 1, "--set", f"feature={feature}", code=77)


@pytest.mark.parametrize(
    ("fault", "group"), [("", 64), ("laptop", 256), ("laptop kernel-limit=32", 32)]
)
@pytest.mark.parametrize("feature", ["barriers", "images"])
def test_groups_are_larger_on_a_gpu_and_fit_the_kernel(faults, feature, fault, group):
    faults(fault)
    result = result_of("compiler", 1, 1, "--device", "0:0", "--set", f"feature={feature}")
    assert result["items"] == group
