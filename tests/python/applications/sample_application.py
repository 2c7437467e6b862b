"""Puts sample.c, built, into the current folder, with its kernels and a manifest."""

import functools
import shutil
import tempfile
from pathlib import Path

from support import perf, run, verdicts

KERNELS = """
#define WORK(n) for (volatile int turn = 0; turn < n; ++turn) {}
kernel void add(global float* y) { WORK(100) y[get_global_id(0)] += STEP; }
kernel void wait_a_while(global float* y) { WORK(101) }
"""
MANIFEST = 'command = ["./sample", "passes", "{n}"]\nsizes = [8]\noutputs = ["out.raw", "stdout"]\n'
# So wide that only the planted slowdowns, which are far larger, can cross it.
COARSE = ("--threshold", "300%", "--no-all-cores")
_folder = tempfile.TemporaryDirectory()


@functools.cache
def executable():
    path = Path(_folder.name, "sample")
    run("cc", "-w", Path(__file__).with_name("sample.c"), "-o", path, "-lOpenCL", "-pthread")
    return path


def kernels(old="", new=""):
    assert old in KERNELS
    Path("sample.cl").write_text(KERNELS.replace(old, new, 1))


def sample(manifest=MANIFEST):
    shutil.copy(executable(), "sample")
    kernels()
    Path("app.toml").write_text(manifest)
    return "app.toml"


def record(*options):
    perf("baseline", "record", "app.toml", "--processes", 2, *options)


def checked(*options, code):
    """The verdicts by their parts."""
    found = verdicts("check", "app.toml", *COARSE, *options, code=code)
    return {v["case"].split("/", 4)[-1] if "=" in v["case"] else "": v for v in found}
