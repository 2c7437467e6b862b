"""The cache is private, and pruning it removes only what clperf made and nothing needs."""

import fcntl
import hashlib
import os
import subprocess
from pathlib import Path

import pytest

from fake_project import git
from support import PERF_PY, perf, script, takes

pytestmark = pytest.mark.usefixtures("on_cpu")


@pytest.fixture(autouse=True)
def baselines_beside_the_program(private_folder, monkeypatch):
    monkeypatch.delenv("CLPERF_BASELINES")


def record(folder=".", cost=10):
    script(f"{folder}/perf_job", takes("$(cat cost)"))
    Path(folder, "cost").write_text(str(cost))
    words = ["./perf_job", "--sizes", 64, "--processes", 2, "--baselines", "baselines"]
    perf("baseline", "record", *words, cwd=folder)


def references():
    return set(os.listdir("cache/references"))


def test_the_users_files_in_folders_of_the_same_names_stay():
    digest = hashlib.sha256(b"mine").hexdigest()
    names = ["pictures/a.png", f"objects/{digest}", f"outputs/{'0' * 64}", "owners/list"]
    names += [f"references/{'a' * 24}/paper.pdf", "kept-contents/notes"]
    for path in (Path("cache", name) for name in names):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("mine")
    before = {name: Path("cache", name).stat() for name in names}
    record()
    record(cost=20)
    assert "removed 1," in perf("cache", "prune", "--unknown").stdout
    assert {name: Path("cache", name).stat().st_ctime_ns for name in names} == {
        name: found.st_ctime_ns for name, found in before.items()
    }


@pytest.mark.parametrize("replaced", [False, True])
def test_a_project_that_has_moved_keeps_its_reference(replaced):
    record("here")
    moved = references()
    os.rename("here", "there")
    if replaced:
        record("here", 20)
    Path("elsewhere").mkdir()
    perf("cache", "prune", cwd="elsewhere")
    perf("cache", "prune", "--unknown")
    assert moved <= references()
    perf("cache", "prune", "--unknown", cwd="elsewhere")
    assert not moved & references()


def test_prune_waits_for_a_recording():
    record()
    record(cost=20)
    with open("cache/owners/.lock") as lock:
        fcntl.flock(lock, fcntl.LOCK_SH)
        prune = subprocess.Popen([*PERF_PY, "cache", "prune"], stderr=subprocess.PIPE, text=True)
        assert "waiting for" in prune.stderr.readline() and len(references()) == 2
    prune.communicate()
    assert len(references()) == 1


def test_no_copy_is_open_to_others_even_in_an_earlier_cache():
    def reachable(folder):
        for path in Path(folder).iterdir():
            if not path.is_symlink() and path.stat().st_mode & 0o055:
                yield from reachable(path) if path.is_dir() else [path]

    record()
    assert not list(reachable("cache"))
    for path in Path("cache").rglob("*"):
        path.chmod(0o755)
    perf("cache")
    assert not list(reachable("cache"))


def test_it_says_what_is_large():
    script("perf_job", "cat data/table > /dev/null", takes(10))
    Path("data").mkdir()
    Path("data/table").write_bytes(os.urandom(2 << 20))
    perf("baseline", "record", "./perf_job", "--sizes", 64, "--processes", 2)
    assert f"2.0 MiB are 1 of the files in {Path.cwd()}/data" in perf("cache").stdout


def test_a_reference_that_only_another_branch_names_stays():
    git("init", "-b", "main")
    record()
    first = references()
    git("add", "baselines")
    git("commit", "-m", "first")
    git("checkout", "-b", "other")
    record(cost=20)
    git("commit", "-m", "second", "baselines")
    assert "removed 0," in perf("cache", "prune").stdout
    git("branch", "-D", "main")
    assert "removed 1," in perf("cache", "prune").stdout
    assert not first & references()
