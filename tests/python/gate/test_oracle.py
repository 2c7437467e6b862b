"""The old code as the oracle for outputs that have no formula."""

import re
import shutil
from pathlib import Path

import numpy as np
import pytest

from clperf.system import files
from support import measured, perf, verdicts

pytestmark = pytest.mark.usefixtures("on_cpu")

QUICK = ["--threshold", "400%", "--no-all-cores"]


def kernel(body, kind="float", more="", types="", name="k"):
    Path(f"{name}.cl").write_text(
        f"{types} kernel void k(global const float* x, global {kind}* y) "
        f"{{ size_t i = get_global_id(0); {body}; }}"
    )
    Path(f"{name}.toml").write_text(f"""name = "k"
    source = "{name}.cl"
    kernel = "k"
    sizes = [4096]
    global = "n"
    args = [
      {{ name = "x", buffer = "float", count = "n", init = "random" }},
      {{ name = "y", buffer = "{kind}", count = "n", output = true }},
    ]
    {more}""")
    return f"{name}.toml"


def record(path, code=0):
    return perf("baseline", "record", path, "--processes", 2, code=code).stdout


def check(code=0):
    (verdict,) = verdicts("check", "k.toml", *QUICK, code=code)
    return verdict


def compare(old, new, code=0, **shared):
    (verdict,) = verdicts(
        "compare",
        kernel(old, name="a", **shared),
        kernel(new, name="b", **shared),
        *QUICK,
        code=code,
    )
    return verdict


def test_a_changed_answer_is_wrong_until_it_is_accepted():
    (alone,) = measured(kernel("y[i] = 3 * x[i]"))
    assert (alone["checked"], alone["verified"]) == ("none", False)
    record("k.toml")
    assert sum(path.stat().st_size for path in Path("baselines").rglob("*.json")) < 2200
    assert check().items() >= {("checked", "reference"), ("verified", True)}

    kernel("y[i] = 3 * x[i] + (i == 7 || i == 9) * (i - 5)")
    wrong = check(code=3)
    assert wrong["checked"] == "reference"
    assert re.match(
        r"y\[7\]: got \S+, and the reference has .*2 of 4096 .* error is 4; ", wrong["message"]
    )
    assert "not accepted" in perf("baseline", "accept", "k.toml", code=3).stdout
    perf("baseline", "accept", "k.toml", "--outputs", "--processes", 2)
    check()
    kernel("y[i] = x[i]")
    assert "the new truth" in record("k.toml")


def test_rounding_and_nan_in_the_same_places_match():
    old = "y[i] = i % 5 ? (x[i] - 0.5f) / 3 : NAN"
    assert compare(old, "y[i] = i % 5 ? x[i] / 3 - 0.5f / 3 : -NAN")["checked"] == "reference"
    assert "y[6]: got nan" in compare(old, f"{old}; if (i == 6) y[i] = NAN", code=3)["message"]
    assert "y[1]" in compare(old, f"{old}; y[i] *= 1.0001f", code=3)["message"]


def test_rounding_may_move_an_answer_as_far_as_its_inputs_last_digits_do():
    old, new = (f"y[i] = 2 + sin(600 * x[i] {third})" for third in ("/ 3", "* (1.0f / 3)"))
    assert compare(old, new)["checked"] == "reference"
    compare(old, new + " + 0.002f * (x[i] < 0.01f)", code=3)
    compare(old, new, code=3, more="rtol = 2e-6")


def test_a_chaotic_kernel_can_still_fail():
    old = "y[i] = 2 + sin(1e7f * x[i])"
    assert "y[7]" in compare(old, f"{old}; if (i == 7) y[i] += 0.1f", code=3)["message"]


def test_a_struct_is_compared_field_by_field():
    body = "y[i].tag = i; y[i].v = x[i]"
    kernel(body, "S", types="typedef struct { char tag; float3 v; } S;", name="a")
    other = "typedef struct { float3 v; char tag; } S;"
    kernel(f"((global int*)(y + i))[7] = i; {body}", "S", types=other, name="b")
    assert verdicts("compare", "a.toml", "b.toml", *QUICK)[0]["checked"] == "reference"
    kernel(f"{body}; y[i].v.z += i == 3", "S", types=other, name="b")
    assert "y[3].v[2]" in verdicts("compare", "a.toml", "b.toml", *QUICK, code=3)[0]["message"]


@pytest.mark.parametrize(
    ("body", "blank"), [("", "untouched"), ("y[i] = 1", "constant"), ("y[i] = NAN", "all NaN")]
)
def test_a_blank_output_checks_nothing(body, blank):
    assert f"y is {blank}, so it checks nothing" in record(kernel(body))
    assert check().items() >= {("checked", "none"), ("verified", False)}


def test_recording_refuses_an_output_that_differs_from_run_to_run():
    path = kernel("y[i] = i + (ulong)x", "ulong")
    assert "differs from run to run" in record(path, code=3)
    assert not list(Path().glob("baselines/*/*.json"))
    assert (
        "run to run" in compare("y[i] = i + (ulong)x", "y[i] = i", code=4, kind="ulong")["message"]
    )


@pytest.mark.parametrize(("kind", "code"), [("int", 3), ("float", 4)])
def test_without_the_cache_the_digest_still_tells(kind, code):
    record(kernel("y[i] = 100 * x[i]", kind))
    shutil.rmtree(files.cache_folder())
    kernel("y[i] = x[i] * 100", kind)
    # Two stored times may well be too far apart to show anything.
    verdict = check(code=None)
    assert (verdict["checked"], verdict.get("missing") or "time") == ("reference", "time")
    kernel("y[i] = 101 * x[i]", kind)
    assert "not what was recorded" in check(code=code)["message"]


def test_tuning_rejects_a_candidate_with_another_answer():
    path = kernel("y[i] = x[i] + (WAY == 2)", more="[tune]\nWAY = [1, 2]")
    assert "rejected WAY=2: wrong: y[0]" in perf("tune", path).stdout


def test_data_is_kept_once_and_what_no_baseline_names_is_pruned():
    np.save("x.npy", np.random.default_rng(1).random(4096))
    for factor in (2, 3):
        path = Path(kernel(f"y[i] = {factor} * x[i]"))
        path.write_text(path.read_text().replace('"random"', '"x.npy"'))
        record(path)
    cache = files.cache_folder()
    assert len({path.stat().st_ino for path in cache.glob("references/*/*/x.npy")}) == 1
    assert "removes the 2" in perf("cache", "--baselines", "elsewhere").stdout
    perf("cache", "prune", "--baselines", "elsewhere")
    assert [len(list((cache / kind).iterdir())) for kind in ("references", "outputs")] == [1, 1]
    path.write_text(path.read_text().replace("sizes", "bytes = 1\nsizes"))
    assert check()["method"] == "lockstep"
