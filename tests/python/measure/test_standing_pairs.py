"""Pairs of processes that serve one case after another."""

import os
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

from clperf.measure.standing_pairs import StandingPairs
from clperf.model.cases import Case
from clperf.model.file_use import Tracing
from clperf.model.job import Job, Proof
from clperf.model.pace import Pace
from clperf.project.build import Build
from clperf.system import process
from support import BUILD, fake_build, script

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
def serve():
    build = Build(BUILD)
    (device,) = build.devices("cpu")

    def in_lockstep(case, old=SAXPY, new=None, **changes):
        job = Job(old, Case.parse(case), device, 60, threads=1, tools=build.tools, idle_pairs=2)
        job = replace(job, proof=Proof.NONE, **changes)
        return pairs.in_lockstep([job, replace(job, executable=new or old)], Pace(4))

    with closing(StandingPairs()) as pairs:
        yield in_lockstep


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


def test_the_pairs_of_a_workload_end_with_it(serve, started):
    serve("saxpy/stl/float/64")
    serve("fake/tuned/float/8", fake_build().absolute())
    assert len(started) == 4 and not alive(started)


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
