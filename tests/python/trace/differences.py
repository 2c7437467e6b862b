"""usage: PROPERTY SEEDS COUNT. Fails at the first operation whose outcome under the gate is not the
one that it has without. It is a program, so that a test can run it with fewer rights."""

import os
import random
import subprocess
import sys
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import file_operations

from clperf.measure import file_sorting
from clperf.model.cases import Case
from clperf.model.devices import Device
from clperf.model.file_use import Stamp, Tracing
from clperf.model.job import Job, Tools
from clperf.programs.applications import description
from clperf.programs.applications.place import Place
from clperf.programs.applications.run import Run
from clperf.store import references
from clperf.system.files import MemoryFile
from clperf.system.home import OWN_BUILD


def command(seed, count, *more):
    # The system's own, whose files are not kept.
    return ["/usr/bin/python3", "-IS", file_operations.__file__, str(seed), str(count), *more]


def project(seed, words):
    """Several folders deep, so that no operation gets out of the test's own."""
    folder = Path(f"{seed}/1/2/3/project").absolute()
    folder.mkdir(parents=True)
    file_operations.fill(folder, random.Random(seed))
    manifest = Path(f"{seed}/app.toml").absolute()
    manifest.write_text(f"command = {words}\nfolder = '{folder}'")
    tools = Tools(tracer=OWN_BUILD / "perf/clperf_trace")
    return folder, Job(manifest, Case("app", "", "", 1), Device(*[""] * 5), 3600, tools=tools)


def gated(job):
    log = MemoryFile()
    job = replace(job, tracing=replace(job.tracing or Tracing(), log=log.path))
    with closing(Run(description.load(job.executable), job, Place())) as run:
        run.run_on()
        run.require_success()
    return (run.place.folder / "stdout").read_text(), file_sorting.sorted_out(job, log.path)


def alone(folder, words):
    return subprocess.run(words, cwd=folder, capture_output=True, text=True, check=True).stdout


def state(folder):
    paths = [folder, *folder.rglob("*")]
    return {p: (Stamp.of(p.lstat()), p.is_file() and p.read_bytes()) for p in paths}


def require_same(seed, found, expected):
    pairs = zip(found.splitlines(), expected.splitlines(), strict=True)
    for number, (one, other) in enumerate(pairs):
        assert one == other, f"seed {seed}, operation {number}:\ngated {one}\nalone {other}"


def as_if_real(seed, count):
    folder, job = project(seed, words := command(seed, count))
    before = state(folder)
    found, _ = gated(job)
    assert state(folder) == before, f"seed {seed}: the real files have changed"
    require_same(seed, found, alone(folder, words))


def as_it_was(seed, count):
    folder, job = project(seed, command(seed, count, *["look"] * (seed % 2)))
    then, used = gated(job)
    name = references.Code("app", job.executable, None, used).keep()
    alone(folder, command(-seed - 1000, 300))
    before = state(folder)
    reference = references.find(name, "app")
    found, used = gated(reference.standing_in_for(job))
    require_same(seed, found, then)
    assert not (reference.files_not_kept(used, 0) or used.gaps) and state(folder) == before
    now, used = gated(job)
    is_same_code = references.Code("app", job.executable, None, used).name == name
    assert now == then or not is_same_code, f"seed {seed}: it is not the same code"


if __name__ == "__main__":
    os.umask(0o022)
    for each in range(int(sys.argv[2])):
        globals()[sys.argv[1]](each, int(sys.argv[3]))
