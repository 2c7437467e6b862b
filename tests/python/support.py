"""What the tests share: the project's paths, and ways to run its programs."""

import json
import subprocess
import sys
import time
from pathlib import Path

import warm_command

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build"
KERNELS = ROOT / "kernels"
FIXTURES = ROOT / "tests" / "fixtures"
PERF_PY = [sys.executable, str(ROOT / "perf.py")]


def _checked(done, code):
    assert "Traceback" not in done.stderr, done.stderr
    assert code is None or done.returncode == code, done.stdout + done.stderr
    return done


def run(*words, code=0, **options):
    done = subprocess.run(list(map(str, words)), capture_output=True, text=True, **options)
    return _checked(done, code)


def perf(*words, code=0, **options):
    if options.keys() <= {"cwd"} and warm_command.suits():
        return _checked(warm_command.run(list(map(str, words)), **options), code)
    return run(*PERF_PY, *words, code=code, **options)


def workload(name, *words, **options):
    return run(BUILD / "perf" / f"perf_{name}", *words, **options)


def read_json(path):
    def refuse(constant):
        raise AssertionError(f"{constant} is not strict JSON")

    return json.loads(Path(path).read_text(), parse_constant=refuse)


def result_of(name, *words, code=0):
    return json.loads(workload(name, *words, "--json", "-", code=code).stdout)["results"][0]


def measured(*words, code=0):
    """Runs `run`, for two trials unless the words say otherwise."""
    perf("run", "--trials", 2, *words, "--json", "results.json", code=code)
    return read_json("results.json")["results"]


def verdicts(*words, code=0):
    """Runs `check` or `compare`."""
    perf(*words, "--json", "verdicts.json", code=code)
    return read_json("verdicts.json")["verdicts"]


def fake_build(folder="build", name="fake", **settings):
    """Puts a copy of fake_workload.py into a build folder."""
    source = Path(__file__).with_name("fake_workload.py").read_text()
    path = Path(folder) / "perf" / f"perf_{name}"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!{sys.executable} -IS\n" + source.replace("= {}", f"= {settings!r}", 1))
    path.chmod(0o755)
    return path


def fake_events():
    """(process id, request) for everything that fake workloads were asked."""
    return [tuple(line.split(" ", 1)) for line in Path("fake.log").read_text().splitlines()]


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def edited_kernel(name, old, new, folder="kernels"):
    """A folder for --kernel-dir with one changed file."""
    source = (KERNELS / name).read_text()
    assert old in source
    Path(folder).mkdir(exist_ok=True)
    Path(folder, name).write_text(source.replace(old, new))
    return folder


def wrong_saxpy():
    return edited_kernel("saxpy.cl", "+ LOAD(y, i)", "- LOAD(y, i)", "wrong")


def slow_saxpy():
    """Right, but it reads each tile many times over first."""
    start = "  if (TILE_IS_WHOLE(n)) {\n"
    waste = "for (ulong i = 0; i < 20 * TILE; ++i) { ((volatile global const T*)x)[i % TILE]; }\n"
    return edited_kernel("saxpy.cl", start, start + waste, "slow")


SCALE_KERNEL = """kernel void scale(global const float* x, global float* y, uint count) {
  const size_t i = get_global_id(0);
  if (i < count) { y[i] = 2 * x[i]; }
}
"""
SCALE_MANIFEST = (FIXTURES / "schema-1/manifest.toml").read_text()


def scale(kernel=("", ""), manifest=("", ""), folder="."):
    """Writes scale.cl and scale.toml, each with one (old, new) edit."""
    for name, text, (old, new) in (
        ("scale.cl", SCALE_KERNEL, kernel),
        ("scale.toml", SCALE_MANIFEST, manifest),
    ):
        assert old in text
        Path(folder, name).write_text(text.replace(old, new, 1))
    return Path(folder, "scale.toml")


def script(path, *lines):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text("\n".join(["#!/bin/sh", *lines, ""]))
    Path(path).chmod(0o755)
    return path


def takes(milliseconds):
    """The line of a script that prints a time, which SLOWNESS scales as a slower machine would."""
    return f'echo "time: $((({milliseconds}) * ${{SLOWNESS:-1}})) ms"'
