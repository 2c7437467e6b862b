"""Code has the same name only if the program could not tell the difference."""

import os
import shutil
from dataclasses import replace
from pathlib import Path
from unittest.mock import Mock

import pytest

from clperf.measure import probing
from clperf.measure.shared_runs import SharedRuns
from clperf.model import parts
from clperf.model.cases import Case
from clperf.model.devices import Device
from clperf.model.errors import UsageError
from clperf.model.job import Job, Tools
from clperf.model.pace import Pace
from clperf.programs.applications import warm_up
from clperf.programs.kinds import program_at
from clperf.recording import recorder
from clperf.store import references
from clperf.store.references import Code
from clperf.system import packages
from support import BUILD, FIXTURES, run


@pytest.fixture(autouse=True)
def project(private_folder, monkeypatch):
    Path("project/data").mkdir(parents=True)
    monkeypatch.chdir("project")
    for name in ("a", "b"):
        Path("data", name).write_text(f"secret {name}")
    Path("link").symlink_to("data/a")


def job_of(steps):
    Path("app.toml").write_text(f"command = ['sh', '-c', '{steps}; true']")
    cpu, tools = Device("", "", "", "", "cpu"), Tools(tracer=BUILD / "perf/clperf_trace")
    case = Case("app", "app", "any", 1)
    return Job(
        Path("app.toml").absolute(), case, replace(cpu, type="cpu"), 60, threads=1, tools=tools
    )


def code(job, probe=probing.probe):
    warm_up._done.clear()
    found = probe(job, Pace(1))
    assert found.result.ok, found.result.message
    return Code("app", job.executable, None, found.files)


def is_same_after(steps, edit):
    name = code(job := job_of(steps), probing.settled_probe).keep()
    run("sh", "-ec", edit)
    return code(job).name == name


@pytest.mark.parametrize(
    ("steps", "edit"),
    [
        ("test -d debug", "mkdir debug"),
        ("test -d data", "rm -r data"),
        ("test -x data/a", "chmod +x data/a"),
        ("cat data/a", "chmod +x data/a"),
        ("stat data", "chmod 700 data"),
        ("test -s data/a", ": >data/a"),
        ("readlink link", "ln -sf data/b link"),
        ("echo data/*", "touch data/c"),
        ("echo >debug/log", "mkdir debug"),
        ("echo >data/log", "rm -r data"),
        ("test -f log && echo >log", "touch log"),
        ("rm stale", "touch stale"),
        ("echo >>data/a; cat data/a", "echo other >data/a"),
        ("mv data moved; cat moved/a", "echo secret c >data/a"),
        ("test -f baselines/x/y.json", "mkdir -p baselines/x; echo {} >baselines/x/y.json"),
    ],
)
def test_what_the_program_can_notice_is_code(steps, edit):
    assert not is_same_after(steps, edit)


@pytest.mark.parametrize(
    ("steps", "edit"),
    [
        ("cat data/a", "touch data/a data/c; echo >data/b"),
        ("ls; echo >out", "echo >out"),
        ("mkdir -p out; echo >out/x; find .", "mkdir out; echo >out/x"),
        ("echo >>data/a", "echo >>data/a"),
        (
            "find . -ls",
            f"mkdir -p baselines/gpu; cp {FIXTURES}/schema-1/baseline.json baselines/gpu",
        ),
    ],
)
def test_the_rest_is_not(steps, edit):
    assert is_same_after(steps, edit)


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="it needs two cores")
@pytest.mark.parametrize(("edit", "same"), [("true", True), ("echo >data/a", False), (">c", False)])
def test_what_it_uses_only_on_several_cores_is_code(edit, same):
    assert is_same_after("[ $(nproc) = 1 ] || cat data/a c", edit) == same


def test_an_edit_during_the_recording_is_refused():
    recorded = code(job_of("cat data/a"), probing.settled_probe)
    Path("data/a").write_text("secret c")
    with pytest.raises(UsageError, match="data/a was changed during the recording"):
        recorded.keep()


def test_a_relative_path_follows_every_change_of_folder():
    for name in ("by-name", "by-descriptor", "by-thread", "renamed"):
        Path(name).mkdir()
        Path(name, "x").write_text(name)
    Path("walk.py").write_text(
        "import os, threading\n"
        "top = os.getcwd()\n"
        "os.chdir('by-name'); open('x')\n"
        "os.fchdir(os.open('../by-descriptor', os.O_RDONLY)); open('x')\n"
        "(other := threading.Thread(target=os.chdir, args=['../by-thread'])).start()\n"
        "other.join(); open('x')\n"
        "os.mkdir('own'); os.chdir('own'); open('y', 'w').close(); open('y')\n"
        "os.rename('../own', top + '/renamed/own'); open('y'); open('../x')\n"
    )
    read = code(job_of("/usr/bin/python3 -IS walk.py")).used.read
    folders = {Path(path).parent.name for path in read if path.endswith("/x")}
    assert folders == {"by-name", "by-descriptor", "by-thread", "renamed"}


def test_a_folder_that_takes_many_calls_to_list_is_known_whole():
    for number in range(1000):
        Path("data", f"{number:0100}").touch()
    assert sum("/data/" in path for path in code(job_of("echo data/*")).used.stamps) == 1002


def test_the_parts_of_an_application_share_what_is_known_of_its_files():
    job, runs = job_of("cat data/a"), SharedRuns()
    whole = probing.probe(job, Pace(1), runs)
    part = probing.probe(replace(job, case=parts.case_for(job.case, "kernel=k")), Pace(1), runs)
    assert part.files is whole.files and os.path.abspath("data/a") in part.files.read


def test_what_another_case_looks_for_joins_a_reference_that_was_read_already(monkeypatch):
    job = job_of("cat data/a ${MORE}")
    name = code(job).keep()
    assert os.path.abspath("later") not in references.find(name, "app").index.absent
    monkeypatch.setenv("MORE", "later")
    assert code(job).keep() == name
    assert os.path.abspath("later") in references.find(name, "app").index.absent


@pytest.mark.parametrize(("edit", "is_plain"), [("secret a", False), ("secret c", True)])
def test_an_edited_file_shows_before_any_run_that_the_code_is_other(edit, is_plain):
    kept = references.find(code(job := job_of("cat data/a")).keep(), "app")
    Path("data/b").write_text("not read")
    Path("data/a").write_text(edit)
    assert kept.differs_from(job) == is_plain


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="it needs two cores")
@pytest.mark.parametrize(("threads", "warmed"), [(1, 2), (0, 0)])
def test_two_warm_ups_run_at_once_only_on_processors_of_their_own(threads, warmed):
    warm_up._done.clear()
    job = replace(job_of("grep Cpus_allowed: /proc/self/status"), threads=threads)
    program_at(job.executable).warm_up_beside(job, replace(job, environment=("OTHER=1",)))
    assert (
        len({(each.place.folder / "stdout").read_text() for each in warm_up._done.values()})
        == warmed
    )


@pytest.mark.parametrize(
    ("allowed_ns", "asked", "stored", "started"),
    [(1e15, None, 10, 10), (1, None, 3, 2), (1, 4, 4, 4)],
)
def test_a_long_application_is_recorded_in_few_runs(
    monkeypatch, allowed_ns, asked, stored, started
):
    monkeypatch.setattr(recorder, "APPLICATION_NS", allowed_ns)
    monkeypatch.setattr(recorder, "one_by_one", timed := Mock(wraps=recorder.one_by_one))
    recorder.measure([take := recorder.prepared(job_of("cat data/a"))], asked, lambda job: None)
    assert (len(take.runs), timed.call_count) == (stored, started)


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="it needs two cores")
@pytest.mark.parametrize(("steps", "is_steady"), [("cat data/a", True), ("nproc", False)])
def test_a_probe_on_all_cores_counts_only_if_its_output_is_the_same(monkeypatch, steps, is_steady):
    monkeypatch.setattr(recorder, "in_lockstep", timed := Mock(wraps=recorder.in_lockstep))
    job = job_of(steps)
    job.executable.write_text(job.executable.read_text() + "\noutputs = ['stdout']")
    take = recorder.prepared(job)
    assert (take.failure is None) == is_steady
    assert [call.args[0][0].threads for call in timed.call_args_list].count(0) == 1


def test_contents_that_were_not_read_are_not_kept():
    code(job_of("cat data/a; test -f data/b; chmod 600 data/b; echo >>data/b")).keep()
    kept = {path.read_bytes() for path in Path("../cache").rglob("*") if path.is_file()}
    assert b"secret a" in kept and b"secret b" not in kept


def test_a_file_that_the_old_code_reads_for_the_first_time_is_a_stranger(monkeypatch):
    job = job_of("cat data/${PART:-a}")
    reference = references.find(code(job).keep(), "app")
    Path("data/b").write_text("edited")
    monkeypatch.setenv("PART", "b")
    used = code(reference.standing_in_for(job)).used
    assert reference.files_not_kept(used, 1e12) == [os.path.abspath("data/b")]


@pytest.mark.skipif(not shutil.which("dpkg"), reason="it needs a package manager")
def test_a_program_in_a_system_folder_is_the_users_unless_a_package_owns_it(monkeypatch):
    cat = os.path.realpath("/usr/bin/cat")
    assert packages.owned([cat, "/usr/lib/libmine.so"]) == {cat}
    job = job_of("/usr/bin/cat data/a")
    assert cat not in code(job).other_files
    monkeypatch.setitem(packages._is_owned, cat, False)
    assert cat in code(job).other_files
