"""References that earlier releases recorded still run. The fixtures are named for the releases."""

import shutil
from pathlib import Path

from clperf.measure import probing
from clperf.model.cases import Case
from clperf.model.devices import Device
from clperf.model.job import Job, Tools
from clperf.model.pace import Pace
from clperf.store import references
from clperf.store.references import Code
from support import BUILD, FIXTURES


def probed(release, case):
    folder = references.folder_of("0" * 24)
    shutil.copytree(FIXTURES / "references" / release, folder, symlinks=True)
    for path in folder.glob("root/**/*"):
        path.chmod(0o755 if path.is_dir() else 0o444)
    reference = references.find(folder.name, case.workload)
    tools = Tools(tracer=BUILD / "perf/clperf_trace")
    job = reference.standing_in_for(Job(Path("gone"), case, Device(*[""] * 5), 60, tools=tools))
    probe = probing.probe(job, Pace(1))
    assert probe.result.ok and not reference.files_not_kept(probe.files, 0), probe.result.message
    return probe


def test_a_program_of_03361c1_runs_and_keeps_its_name():
    probe = probed("03361c1", Case("job", "tuned", "any", 64))
    assert probe.result.min_ns == 10e6
    code = Code("job", probe.job.executable, probe.job.kernel_dir, probe.files)
    assert code.name == "a1095e387a94cce1d68174a6"


def test_an_application_of_ea480f7_runs_without_its_project():
    probe = probed("ea480f7", Case("app", "app", "any", 1))
    assert probe.output_files[0].read_text().split() == ["10", "10", "old", "more", "more"]
