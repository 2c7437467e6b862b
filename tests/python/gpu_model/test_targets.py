"""--target through the commands."""

import json
import shutil
import sys
from pathlib import Path

import pytest

from fake_project import git
from support import ROOT, measured, perf, read_json, verdicts

pytestmark = pytest.mark.usefixtures("on_cpu")

TARGET = ["--target", "nvidia-h200"]
KERNEL = """kernel void copy(global const uint* x, global uint* y, uint n) {
  const uint i = get_global_id(0);
  y[i] = x[i];
}
"""
MANIFEST = """source = "copy.cl"
kernel = "copy"
sizes = [4096]
gpu_sizes = ["2^21"]
global = "n"
local = 256
vary = false
args = [
  { name = "x", buffer = "uint", count = "n", init = "random" },
  { name = "y", buffer = "uint", count = "n", output = true },
  { name = "n", scalar = "uint", value = "n" },
]
"""
CASE = "copy/tuned/uint/2097152"
SCATTERED = "get_global_id(0)", "get_global_id(0) % 64 * (n / 64) + get_global_id(0) / 64"
ASSEMBLY = "  y[i]", '#ifdef __NV_CL_C_VERSION\n  asm("membar.gl;");\n#endif\n  y[i]'


def write(edit=("", "")):
    Path("copy.cl").write_text(KERNEL.replace(*edit, 1))
    Path("copy.toml").write_text(MANIFEST)


def commit(message):
    git("add", "copy.*", *(["baselines"] if Path("baselines").exists() else []))
    git("commit", "-m", message)


@pytest.fixture(autouse=True)
def repository(private_folder, monkeypatch):
    monkeypatch.delenv("CLPERF_BASELINES")
    git("init", "-b", "main")
    write()
    commit("first")


def against_head(*words, code):
    (found,) = verdicts("compare", "HEAD", ".", "copy.toml", *words, code=code)
    return found


def test_a_scattered_read_is_slower_with_its_line_and_is_called_an_estimate():
    write(SCATTERED)
    found = against_head(*TARGET, "--markdown", "comment.md", code=1)
    assert (found["case"], found["method"], found["checked"]) == (CASE, "model", "reference")
    assert found["causes"][0]["message"] == "copy.cl:3 writes 32 sectors a warp, was 4"
    assert "--target nvidia-h200" in found["reproduce"]
    comment = Path("comment.md").read_text()
    assert "estimates for the NVIDIA H200" in comment
    assert "CPUs only" not in comment
    assert read_json("verdicts.json")["devices"][found["device"]]["key"] != "nvidia-h200"


@pytest.mark.parametrize(
    ("edit", "verdict", "code"),
    [
        (("y[i] = x", "if (i < n) y[i] = x"), "pass", 0),
        (("x[i];", "x[i] + 1;"), "wrong", 3),
        # Right at the CPU's size.
        (("x[i];", "x[(ushort)i];"), "wrong", 3),
        (ASSEMBLY, "inconclusive", 4),
        (("  y[i]", '#ifdef OTHER\n  asm("membar.gl;");\n#endif\n  y[i]'), "inconclusive", 4),
    ],
)
def test_a_pass_needs_the_answer_and_the_model(edit, verdict, code):
    write(edit)
    assert against_head(*TARGET, code=code)["verdict"] == verdict


def test_check_takes_the_target_from_the_rules_and_the_old_code_from_the_cpus_baseline():
    perf("baseline", "record", "copy.toml", "--processes", 2)
    Path("baselines/thresholds.toml").write_text('Target = "NVIDIA H200"\n')
    write(SCATTERED)
    (found,) = verdicts("check", "copy.toml", code=1)
    assert (found["case"], found["method"]) == (CASE, "model")
    write()
    (found,) = verdicts("check", "copy.toml", "--target", "none")
    assert found["case"] == "copy/tuned/uint/4096"


def test_a_pull_request_is_aimed_at_the_card_of_its_baselines_and_else_falls_back():
    stored = json.loads((ROOT / "baselines/nvidia-h200/saxpy.json").read_text())
    Path("baselines/nvidia-h200").mkdir(parents=True)
    text = json.dumps({**stored, "cases": {}}).replace("saxpy", "copy")
    Path("baselines/nvidia-h200/copy.json").write_text(text)
    commit("baselines")
    git("checkout", "-b", "change")
    write(SCATTERED)
    commit("scatter")
    words = ["pull-request", "--base", "main", "--markdown", "comment.md"]
    assert [each["method"] for each in verdicts(*words, code=1)] == ["model"]
    write(ASSEMBLY)
    commit("assembly")
    (found,) = verdicts(*words, "--threshold", "900%", "--no-all-cores")
    assert (found["case"], found["method"]) == ("copy/tuned/uint/4096", "lockstep")
    assert "this is the CPU's verdict" in found["message"]
    assert "holds for CPUs only" in Path("comment.md").read_text()


def test_bisect_and_explain_take_a_target():
    write(SCATTERED)
    commit("scatter")
    assert "32 sectors" in perf("bisect", "HEAD~", "HEAD", CASE, "copy.toml", *TARGET).stdout
    said = perf("explain", "HEAD~", "HEAD", "copy.toml", *TARGET).stdout
    assert "bound by L2 cache" in said
    assert "y[i] = x[i];" in said


def test_run_estimates_a_workload_in_cpp_on_its_gpu_path():
    (result,) = measured("saxpy", *TARGET, "--sizes", "2^23", "--build-dir", ROOT / "build")
    card = read_json(ROOT / "data/cards/nvidia-h200.json")
    streaming = 12 * 2**23 / card["shape"]["burst_bytes"] * card["work_ns"]["burst"]
    assert streaming < result["min_ns"] < 2 * streaming
    assert read_json("results.json")["device"]["name"] == "NVIDIA H200 (estimated)"


APPLICATION = """import numpy, pyopencl as cl
(device,) = cl.get_platforms()[0].get_devices(cl.device_type.GPU)
assert (device.max_work_group_size, device.local_mem_size) == (1024, 49152)
context = cl.Context([device])
queue, n = cl.CommandQueue(context), 1 << 20
x, y = (cl.Buffer(context, cl.mem_flags.READ_WRITE, 4 * n) for _ in "xy")
copy = cl.Program(context, '#include "copy.cl"').build(["-I."], cache_dir=False).copy
cl.enqueue_fill_buffer(queue, x, numpy.uint32(1), 0, 4 * n)
for _ in range(5):
    copy(queue, (n,), (256,), x, y, numpy.uint32(n))
queue.finish()
"""


def test_an_application_is_shown_the_card_and_its_old_side_is_counted_from_the_old_header():
    Path("copy.app.py").write_text(APPLICATION)
    Path("copy.toml").write_text(f'command = ["{sys.executable}", "copy.app.py"]')
    commit("application")
    Path("copy.cl").write_text(KERNEL.replace(*SCATTERED, 1))
    found = {v["case"]: v for v in verdicts("compare", "HEAD", ".", "copy.toml", *TARGET, code=1)}
    kernel = found["copy/app/any/1/kernel=copy"]
    assert kernel["causes"][0]["message"] == "copy.cl:3 writes 32 sectors a warp, was 4"
    assert found["copy/app/any/1"]["verdict"] == "slower"


def test_the_same_code_in_another_environment_is_estimated_on_each_side():
    Path("copy.app.py").write_text(
        "import os\n" + APPLICATION.replace("(5)", '(int(os.environ["N"]))')
    )
    Path("copy.toml").write_text(f'command = ["{sys.executable}", "copy.app.py"]')
    sides = ["copy.toml", "copy.toml", "--env-a", "N=2", "--env-b", "N=6"]
    assert verdicts("compare", *sides, *TARGET, code=1)[0]["ratio"] > 2


def test_a_test_that_newly_fails_is_wrong_for_a_target_too():
    body = "".join(f"    {line}\n" for line in APPLICATION.splitlines())
    tests = f"def test_a():\n{body}\n\ndef test_b():\n{body}"
    Path("copy.tests").mkdir()
    Path("copy.tests/test_copy.py").write_text(tests)
    Path("copy.toml").write_text(f'command = ["{sys.executable}", "-m", "pytest", "copy.tests"]')
    commit("tests")
    Path("copy.tests/test_copy.py").write_text(tests + "    assert False\n")
    found = verdicts("compare", "HEAD", ".", "copy.toml", *TARGET, code=3)
    assert found[0]["case"].endswith("test_b")


def test_a_bad_target_is_named():
    assert (
        'did you mean "nvidia-h200"'
        in perf("run", "copy.toml", "--target", "nvida-h200", code=2).stderr
    )
    card = read_json(shutil.copy(ROOT / "data/cards/nvidia-h200.json", "mine.json"))
    assert (
        "units"
        in perf("devices", "--card", "mine.json", "--build-dir", ROOT / "build", code=2).stderr
    )
    del card["work_ns"]["burst"]
    Path("mine.json").write_text(json.dumps(card))
    assert "lacks measurements" in perf("run", "copy.toml", "--target", "mine.json", code=2).stderr
