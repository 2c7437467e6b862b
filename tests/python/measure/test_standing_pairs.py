"""Pairs of processes that serve one case after another."""

import os
import shutil
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path

import pytest

from clperf.measure import probing
from clperf.measure.standing_pairs import StandingPairs
from clperf.model.cases import Case
from clperf.model.file_use import Tracing
from clperf.model.job import Job, Proof
from clperf.model.pace import Pace
from clperf.programs.kinds import program_at
from clperf.project.build import Build
from clperf.system import process
from support import BUILD, edited_kernel, run, script, verdicts

pytestmark = pytest.mark.usefixtures("on_cpu")
SAXPY = BUILD / "perf/perf_saxpy"
MANIFEST = """
source = "twice.cl"
kernel = "twice"
sizes = [64]
global = "n"
args = [
  { name = "x", buffer = "int", count = "n", init = "i" },
  { name = "y", buffer = "int", count = "n", expect = "2 * x" },
]
"""
CRASH_AT_EXIT = """
#include <stdlib.h>
#include <string.h>
__attribute__((destructor)) void last(void) {
  if (getenv("CLPERF_STAY") && strstr(getenv("CLPERF_STAY"), IN)) abort();
}
"""


@pytest.fixture
def started(monkeypatch):
    """The ids of the processes that were spoken to."""
    ids = []

    class Counted(process.Conversation):
        def __init__(self, *given):
            super().__init__(*given)
            ids.append(self._child.pid)

    monkeypatch.setattr(process, "Conversation", Counted)
    return ids


@pytest.fixture
def pairs():
    with closing(StandingPairs()) as standing:
        yield standing


def job_for(case, executable=SAXPY, **changes):
    build = Build(BUILD)
    (device,) = build.devices("cpu")
    job = Job(executable, Case.parse(case), device, 60, threads=1, tools=build.tools, idle_pairs=2)
    return replace(job, **changes)


@pytest.fixture
def serve(pairs):
    def in_lockstep(case, old=SAXPY, new=None, **changes):
        job = job_for(case, old, proof=Proof.NONE, **changes)
        return pairs([job, replace(job, executable=new or old)], Pace(4))

    return in_lockstep


@pytest.fixture
def probed(pairs):
    def both(case, executable=SAXPY, **changes):
        job = job_for(case, executable, **changes)
        return probing.probe_both(job, job, Pace(4), pairs, differ=True)

    return both


def alive(ids):
    return [each for each in ids if os.path.exists(f"/proc/{each}")]


def test_a_pair_serves_other_sizes_types_and_variants(serve, started):
    for case in ("saxpy/stl/float/64", "saxpy/tuned/double/300", "saxpy/tuned/float/99"):
        found = [(r.case, r.ok, r.verified, len(r.samples_ns)) for r in serve(case)]
        assert found == [(case, True, True, 4)] * 2
    assert len(alive(started)) == len(started) == 2


def test_no_pair_serves_a_case_twice_and_few_are_kept(serve, started):
    for size in [64] * 4 + [65] * 3:
        serve(f"saxpy/stl/float/{size}")
    assert (len(started), len(alive(started))) == (2 * (4 + 1), 2 * 2)


@pytest.mark.parametrize(
    "change",
    [{"threads": 0}, {"environment": ("A=1",)}, {"idle_pairs": 0}, {"tracing": Tracing(log="log")}],
)
def test_what_is_fixed_at_the_start_takes_new_processes(serve, started, change):
    serve("saxpy/stl/float/64")
    assert all(result.ok for result in serve("saxpy/stl/float/65", **change))
    assert len(started) == 4


def test_closing_ends_them(pairs, serve, probed, started):
    serve("saxpy/stl/float/64")
    probed("saxpy/stl/float/64")
    assert len(alive(started)) == 4
    assert pairs.close() == "" and not alive(started)


def test_one_pair_probes_every_case_and_finds_the_demands_that_a_fresh_process_has(probed, started):
    cases = ["tuned/double/9000", "boost/float/500", "tuned/float/64", "boost/float/600"]
    probes = [probed(f"saxpy/{case}")[1] for case in cases]
    found = [each.demands() for each in probes]
    assert len(started) == 2 and all(each.files.followed and each.result.ok for each in probes)
    assert found == [program_at(SAXPY).demands(each.job) for each in probes]
    assert len({each.peak_bytes for each in found}) == 4 and all(each.texts for each in found)


def test_the_layer_leaves_a_probes_trials_alone():
    with ExitStack() as resources:
        job = job_for("saxpy/tuned/float/64", tell_demands=lambda _: None)
        side = program_at(SAXPY).start(job, resources)
        side.listen()
        warmed_up = side._ledger.reading()
        side.request("trial")
        assert side.state == "done" and side._ledger.reading() == warmed_up
        assert any(row.calls for row in warmed_up.rows)


def test_no_probe_shows_the_files_of_another_case(probed):
    folder = Path(edited_kernel("saxpy.cl", "+ LOAD(y, i)", "+ 0 + LOAD(y, i)")).absolute()
    variants = ("tuned", "stl")
    files = [probed(f"saxpy/{name}/float/64", kernel_dir=folder)[1].files for name in variants]
    assert [str(folder / "saxpy.cl") in each.read for each in files] == [True, False]


@pytest.mark.parametrize(("crashing", "code"), [("a", 0), ("b", 4)])
def test_new_code_that_crashes_on_its_way_out_is_broken(monkeypatch, crashing, code):
    Path("last.c").write_text(CRASH_AT_EXIT)
    run("cc", "-shared", "-fPIC", f'-DIN="/{crashing}/perf/"', "last.c", "-o", "last.so")
    for name in ("a", "b"):
        Path(name, "perf").mkdir(parents=True)
        shutil.copy(SAXPY, f"{name}/perf")
    monkeypatch.setenv("LD_PRELOAD", os.path.abspath("last.so"))
    cases = ["--variant", "stl", "--type", "float", "--sizes", "4096,8192"]
    found = verdicts("compare", "a", "b", *cases, "--threshold", "50%", code=code)
    assert any("on its way out" in each.get("message", "") for each in found) == bool(code)


def test_neither_side_stays_if_one_cannot(serve, started):
    wrapper = Path(script("wrapper", "# clperf-harness-protocol", f'exec {SAXPY} "$@"')).absolute()
    assert all(result.ok for result in serve("saxpy/stl/float/64", new=wrapper))
    assert not alive(started)


def test_a_case_that_sets_up_the_driver_gets_a_driver_of_its_own(serve, started):
    launch = BUILD / "perf/perf_launch"
    serve("launch/tuned/uint/1/cost=latency", launch)
    assert len(alive(started)) == 2
    assert all(result.ok for result in serve("launch/tuned/uint/1/cost=build", launch))
    assert len(started) == 2 and not alive(started)


def test_a_manifest_that_is_wrong_in_a_later_case_is_wrong(serve, started):
    text = (
        "kernel void twice(global int* x, global int* y) { int i = get_global_id(0); y[i] = %s; }"
    )
    Path("twice.cl").write_text(text % "i == 100 ? 0 : 2 * x[i]")
    (path := Path("twice.toml").absolute()).write_text(MANIFEST)
    outcomes = [serve(f"twice/tuned/float/{n}", path)[1].outcome for n in (64, 96, 128)]
    assert outcomes == ["ok", "ok", "wrong"]
    assert len(started) == 2 and not alive(started)
