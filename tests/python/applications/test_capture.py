"""`capture`, and two real programs from end to end."""

import json
import os
import shutil
import sys
import tomllib
from pathlib import Path

import numpy as np
import pytest
from sample_application import MANIFEST, sample

from support import ROOT, measured, perf, run, verdicts

pytestmark = pytest.mark.usefixtures("on_cpu")

COARSE = ("--threshold", "150%", "--no-all-cores")


def application(*command, more=""):
    Path("app.toml").write_text(f"command = {json.dumps(list(map(str, command)))}\n{more}")


def arguments_of(path):
    return {each["name"]: each for each in tomllib.loads(Path(path).read_text())["args"]}


def test_every_kind_of_argument_replays_and_svm_is_refused():
    application(sys.executable, Path(__file__).with_name("every_argument.py"))
    said = perf("capture", "app.toml", "--kernel", "every", "--launch", 2, "-o", "out").stdout
    assert "holds your data" in said and "it replays" in said and not Path("headers").exists()
    found = arguments_of("out/every.toml")
    assert (found["part"]["start"], found["none"]["count"], found["n"]["value"]) == (2048, 0, 2)
    assert found["sampler"]["filter"] == "linear" and "again" not in found
    before, after = (np.load(Path("out", found["once"][key])) for key in ("init", "expect"))
    assert (before[4], after[4]) == (15, 51)

    source = Path("out/every.cl")
    source.write_text(source.read_text().replace("+ SCALE", "- SCALE"))
    assert measured("out/every.toml", code=3)[0]["outcome"] == "wrong"
    assert "SVM pointer" in perf("capture", "app.toml", "--kernel", "shared", code=2).stderr


def test_units_that_were_linked_become_one_source():
    sample('command = ["./sample", "linked"]')
    assert "it replays" in perf("capture", "app.toml", "-o", "out").stdout
    assert set(np.load("out/linked.y.after.npy")) == {42}
    assert "--force" in perf("capture", "app.toml", "-o", "out", code=2).stderr
    assert '"linked"?' in perf("capture", "app.toml", "--kernel", "linkd", code=2).stderr


def test_a_binary_cache_is_passed_over_and_a_lone_binary_refused(monkeypatch):
    sample(MANIFEST)
    monkeypatch.setenv("CACHE", "kernels.bin")
    run("./sample", "passes")
    assert "it replays" in perf("capture", "app.toml", "--kernel", "add").stdout
    monkeypatch.setenv("ONLY_BINARY", "1")
    assert "no source" in perf("capture", "app.toml", "--kernel", "add", "-f", code=2).stderr


def slower_kernels(*words):
    found = verdicts(*words, *COARSE, code=1)
    return {v["case"].partition("/kernel=")[2] for v in found if v["verdict"] == "slower"} - {""}


@pytest.mark.parametrize("quick_builds", [{}], ids=["no other layer"])
def test_the_pyopencl_example(monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:{os.environ['PATH']}")
    shutil.copytree(ROOT / "examples/denoise", "old")
    script, kernels = Path("old/denoise.py"), Path("new/denoise.cl")
    script.write_text(script.read_text().replace("512, 20", "64, 8"))
    shutil.copytree("old", "new")
    waste = "for (volatile int turn = 0; turn < 4000; ++turn) {}\n  float sum"
    kernels.write_text(kernels.read_text().replace("float sum", waste))
    words = ["old/denoise.toml", "new/denoise.toml", "--set", "kernel=blur"]
    assert slower_kernels("compare", *words) == {"blur"}


CLIENT = """
#define CL_TARGET_OPENCL_VERSION 120
#include <clblast_c.h>
#include <stdio.h>
static float values[1 << 18];
int main(void) {
  cl_context context = clCreateContextFromType(NULL, CL_DEVICE_TYPE_CPU, NULL, NULL, NULL);
  cl_device_id device;
  clGetContextInfo(context, CL_CONTEXT_DEVICES, sizeof device, &device, NULL);
  cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
  for (int i = 0; i < 1 << 18; ++i) values[i] = i % 7;
  cl_mem x = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof values, values, NULL);
  for (int i = 0; i < FLIPS; ++i) {
    if (CLBlastSscal(1 << 18, -1, x, 0, 1, &queue, NULL) || clFinish(queue)) return 1;
  }
  clEnqueueReadBuffer(queue, x, CL_TRUE, 0, sizeof values, values, 0, NULL, NULL);
  printf("%g\\n", values[5]);
}
"""


def test_a_clblast_client():
    def build(flips):
        run("cc", f"-DFLIPS={flips}", "client.c", "-o", "client", "-lclblast", "-lOpenCL")

    Path("client.c").write_text(CLIENT)
    build(11)
    application("./client", more='outputs = ["stdout"]')
    perf("baseline", "record", "app.toml", "--processes", 2)
    assert "it replays" in perf("capture", "app.toml").stdout
    build(301)
    assert slower_kernels("check", "app.toml") == {"XscalFast"}


def test_nan_and_an_include_of_a_macro_replay_without_the_application():
    sample()
    Path("mask.h").write_text("#define MASKED (get_global_id(0) % 2 ? NAN : 1)\n")
    Path("sample.cl").write_text(
        "#define QUOTED(name) #name\n#define HEADER(name) QUOTED(name)\n"
        f"#include HEADER({Path('mask.h').resolve()})\n"
        "kernel void mask(global float* y) { y[get_global_id(0)] = MASKED; }\n"
    )
    assert "it replays" in perf("capture", "app.toml", "-o", "out").stdout
    Path("mask.h").unlink()
    assert measured("out/mask.toml")[0]["outcome"] == "ok"
    source = Path("out/mask.cl")
    source.write_text(source.read_text().replace("? NAN", "? 0"))
    assert measured("out/mask.toml", code=3)[0]["outcome"] == "wrong"


def test_of_two_builds_with_one_name_the_dearer_is_taken():
    Path("twice.py").write_text(
        "import pyopencl as cl\n"
        "context = cl.Context(dev_type=cl.device_type.CPU)\n"
        "queue, y = cl.CommandQueue(context), cl.Buffer(context, 1, 4096)\n"
        "text = 'kernel void k(global int* y) { for (volatile int i = 0; i < N; ++i) y[0] = i; }'\n"
        "for n in (2, 20000000, 3):\n"
        "    cl.Program(context, text).build(f'-DN={n}').k(queue, (1,), None, y).wait()\n"
    )
    application(sys.executable, "twice.py")
    perf("capture", "app.toml", "-o", "out")
    assert "-DN=20000000" in Path("out/k.toml").read_text()
