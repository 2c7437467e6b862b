"""Every way into the gate gives one answer for one situation, under the default settings."""

import os
import shutil
import sys
from dataclasses import dataclass, field
from pathlib import Path

import pytest

import fake_project
from fake_project import git
from priced_project import use_plain_git
from support import ROOT, fake_build, perf, read_json, run, script

LISTS = f"""
cmake_minimum_required(VERSION 3.25)
project(job NONE)
include(CTest)
set(Python3_EXECUTABLE "{sys.executable}" CACHE FILEPATH "")
include("{ROOT}/cmake/ClperfWorkload.cmake")
clperf_add_workload(job MANIFEST job.toml)
"""
KERNEL = """kernel void job(global const float* x, float one, global float* y) {
  float v = x[get_global_id(0)];
  for (int r = 0; r < 200; ++r) v *= one;
  y[get_global_id(0)] = v;
}
"""
MANIFEST = """source = "job.cl"
kernel = "job"
global = "n"
sizes = [256]
repeat = 8
args = [
  { name = "x", buffer = "float", count = "n", init = "random" },
  { name = "one", scalar = "float", value = 1 },
  { name = "y", buffer = "float", count = "n", expect = "x" },
]
"""
APPLICATION = 'command = ["sh", "job.sh"]\noutputs = ["stdout"]\n'


@dataclass
class Fake:
    """A C++ workload, whose times are set."""

    after: dict
    before: dict = field(default_factory=dict)
    case = "fake/tuned/float/1024"

    def start(self):
        Path("CMakeLists.txt").write_text(fake_project.LISTS)
        fake_build("source", **self.before)

    def change(self):
        fake_build("source", edited=True, **self.after)


class Kernel:
    """Each edit is an old text and a new one, of the kernel or its manifest."""

    case = "job/tuned/float/256"

    def __init__(self, *edits):
        self.edits = edits

    def start(self):
        Path("CMakeLists.txt").write_text(LISTS)
        Path("job.cl").write_text(KERNEL)
        Path("job.toml").write_text(MANIFEST)

    def change(self):
        for old, new in self.edits:
            (path,) = (path for path in Path().glob("job.*") if old in path.read_text())
            path.write_text(path.read_text().replace(old, new))


class Application(Kernel):
    case = "job/app/any/1"

    def start(self):
        Path("CMakeLists.txt").write_text(LISTS)
        script("job.sh", "echo 42")
        Path("job.toml").write_text(APPLICATION)


A_LITTLE_OFF = ("= v;", "= v * 1.01f;")
SITUATIONS = {
    "as fast": (Fake({}), "pass", None, 0),
    "faster": (Fake({"scale": 0.8}), "faster", None, 0),
    "slower": (Fake({"scale": 1.1}), "slower", None, 1),
    "stalls": (Fake({"stall": 40}), "slower", None, 1),
    "a little noisy": (Fake({"noise": 0.13, "scale": 1.025}), "inconclusive", None, 0),
    "too noisy": (Fake({"noise": 0.9}), "inconclusive", "time", 4),
    "wrong": (Fake({"fault": "wrong"}), "wrong", None, 3),
    "dies": (Fake({"fault": "die"}), "broken", None, 4),
    "skips": (Fake({"fault": "skipped"}), "broken", None, 4),
    "no longer verifies": (Fake({"verified": False}), "broken", None, 4),
    "stale manifest": (Kernel(("float one,", "double one,")), "broken", None, 4),
    "fewer repeats": (Kernel(("repeat = 8", "repeat = 1")), "inconclusive", "same-work", 4),
    "looser tolerance": (
        Kernel(A_LITTLE_OFF, ('expect = "x"', 'expect = "x", rtol = 0.1')),
        "wrong",
        None,
        3,
    ),
    "output unlisted": (
        Application(("echo 42", "echo 13"), ('outputs = ["stdout"]', "")),
        "broken",
        None,
        4,
    ),
}


@pytest.fixture(autouse=True)
def default_settings(on_cpu, monkeypatch):
    use_plain_git(monkeypatch)
    monkeypatch.delenv("CLPERF_BASELINES")
    git("init", "--initial-branch=main", "project")
    monkeypatch.chdir("project")
    Path(".gitignore").write_text("/build/\n/baselines/*/\n.lock\n")


def commit(subject):
    git("add", "--all")
    git("commit", "-m", subject)


def answer(found, code):
    (verdict,) = found
    return verdict["verdict"], verdict.get("missing"), code, verdict["fails"]


def command(*words):
    code = perf(*words, "--json", "../verdicts.json", code=None).returncode
    return answer(read_json("../verdicts.json")["verdicts"], code)


def ctest():
    tested = run("ctest", "--test-dir", "build", "-L", "perf", "--no-tests=error", code=None)
    found = command("summary")
    assert (tested.returncode != 0) == found[-1]
    return found


def bisect(case, due):
    """It ends with 0 when it has found a commit, and says why it cannot."""
    done = perf("bisect", "main", "HEAD", case, "--json", "../found.json", code=None)
    if done.returncode == 0:
        return answer([step["verdict"] for step in read_json("../found.json")["steps"]], due[2])
    finding = done.stdout.rpartition("The change: ")[2].split()[0]
    is_unjudged = "cannot be judged" in done.stderr
    assert is_unjudged or "nothing to find" in done.stderr, done.stderr
    return finding, due[1] if is_unjudged else None, 4 if is_unjudged else 0, is_unjudged


@pytest.mark.parametrize("name", SITUATIONS)
def test_every_command_gives_the_same_answer(name, monkeypatch):
    situation, *due = SITUATIONS[name]
    due = (*due, due[-1] != 0)
    if isinstance(situation, Fake):
        monkeypatch.delenv("CLPERF_DEVICE")
    situation.start()
    commit("The start")
    fake_project.build()
    perf("baseline", "record", "--processes", 2)
    commit("Trust it")
    git("switch", "-c", "topic")
    situation.change()
    commit("The change")
    fake_project.build()

    answers = {
        "check": command("check"),
        "ctest": ctest(),
        "compare": command("compare", "main", "build"),
        "pull-request": command("pull-request", "--base", "main"),
        "bisect": bisect(situation.case, due),
    }
    git("clone", "--depth=1", Path.cwd().as_uri(), "../runner")
    os.chdir("../runner")
    shutil.rmtree("../cache/references")
    monkeypatch.setenv("CLPERF_SITE", "another-runner")
    fake_project.build()
    answers["ctest on a new runner"] = ctest()
    assert answers == dict.fromkeys(answers, due)
