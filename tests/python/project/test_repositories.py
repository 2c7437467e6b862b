"""Revisions of repositories as people really have them, none of which clperf may change."""

import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from fake_project import git
from priced_project import change, clone, snapshot, start, use_plain_git
from support import PERF_PY, perf, run, scale, script, takes, verdicts, wait_for

QUICK = ["--sizes", 64, "--no-all-cores"]


@pytest.fixture(autouse=True)
def plain_git(on_cpu, monkeypatch):
    use_plain_git(monkeypatch)


def ratio(old="HEAD~1", program="./job", code=1):
    before = snapshot()
    found = verdicts("compare", old, ".", program, *QUICK, code=code)[0]["ratio"]
    assert snapshot() == before
    return round(found, 3)


def refusal(old="HEAD~1"):
    return perf("compare", old, ".", "./job", *QUICK, code=2).stderr


@pytest.mark.parametrize("linked", [False, True])
def test_hooks_compare_and_leave_the_index_and_head_alone(linked, monkeypatch):
    start()
    hooks = Path(git("rev-parse", "--absolute-git-dir"), "hooks")
    git("init", "--bare", "../server")
    if linked:
        git("worktree", "add", "../linked")
        monkeypatch.chdir("../linked")
    git("switch", "-c", "topic")
    change(10, "notes")
    for hook in ("pre-commit", "pre-push"):
        command = f"{' '.join(PERF_PY)} compare main . ./job --sizes 64 --no-all-cores"
        script(hooks / hook, f"CLPERF_CACHE_DIR=$PWD/../{hook} {command} >../{hook}.log", "exit 0")
    Path("cost").write_text("20")
    git("commit", "-am", "Cost more")
    git("push", "../server", "topic")
    assert git("show", "--name-status", "--format=") == "M\tcost"
    assert git("status", "--porcelain", "--branch") == "## topic"
    assert all("1 slower" in Path(f"../{h}.log").read_text() for h in ("pre-commit", "pre-push"))


def test_a_git_that_the_build_starts_does_not_reach_the_users_index(monkeypatch):
    start()
    Path("CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.25)\nproject(job NONE)\n"
        "execute_process(COMMAND git read-tree --empty WORKING_DIRECTORY ${CMAKE_SOURCE_DIR})\n"
        "configure_file(job perf/perf_job COPYONLY)\nconfigure_file(cost perf/cost COPYONLY)\n"
    )
    change(10)
    before = snapshot()
    monkeypatch.setenv("GIT_INDEX_FILE", str(Path(".git/index").absolute()))
    monkeypatch.setenv("GIT_DIR", str(Path(".git").absolute()))
    perf("compare", "HEAD", "HEAD", *QUICK)
    assert snapshot() == before


def test_a_shallow_clone_compares_what_it_has_and_says_what_it_lacks():
    start()
    change(20)
    change(40)
    clone("--depth=2")
    git("checkout", "--detach")
    git("branch", "-D", "main")
    assert ratio() == 2
    assert "shallow; `git fetch --unshallow`" in refusal("HEAD~2")


def test_a_partial_clone_gets_old_files_from_its_server():
    start()
    change(20)
    change(40)
    clone("--filter=blob:none")
    assert ratio() == 2
    Path("../project").rename("../gone")
    assert "the clone is partial" in refusal("HEAD~2")


@pytest.mark.skipif(not shutil.which("git-lfs"), reason="git-lfs is not installed")
def test_large_files_come_from_the_users_store_or_their_server():
    git("lfs", "install", "--skip-repo")
    start()
    git("lfs", "track", "cost")
    for cost in (10, 20, 40):
        change(cost)
    assert ratio() == 2
    clone()
    assert ratio("HEAD~2") == 4
    shutil.rmtree("../cache/worktrees")
    Path("../project").rename("../gone")
    assert "git lfs fetch" in refusal()


def with_submodule():
    start("library")
    start("project", cost_file="library/cost")
    git("submodule", "add", "../library")
    git("commit", "-m", "Use the library")


def test_a_submodule_with_a_relative_url_and_a_commit_that_was_never_pushed(monkeypatch):
    with_submodule()
    clone("--recurse-submodules")
    for cost in (20, 60):
        with monkeypatch.context() as inside:
            inside.chdir("library")
            change(cost)
        git("commit", "-am", "Update the library")
    assert (ratio(), ratio("HEAD~2")) == (3, 6)


def test_a_pull_request_is_judged_with_its_submodule_even_if_that_was_not_updated(monkeypatch):
    with_submodule()
    git("switch", "-c", "topic")
    with monkeypatch.context() as inside:
        inside.chdir("library")
        change(20)
    git("commit", "-am", "Update the library")
    git("-C", "library", "checkout", "HEAD~1")
    found = verdicts("pull-request", "--base", "main", "./job", *QUICK, code=1)
    assert found[0]["ratio"] == pytest.approx(2)


def test_a_submodules_commit_is_fetched_or_named(monkeypatch):
    with_submodule()
    with monkeypatch.context() as inside:
        inside.chdir("../library")
        change(20)
    git("submodule", "update", "--remote")
    git("commit", "-am", "Update the library")
    clone("--recurse-submodules", "--shallow-submodules")
    assert ratio() == 2
    shutil.rmtree("../cache/worktrees")
    Path("../library").rename("../gone")
    assert "the submodule library needs commit" in refusal()


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a folder away")
def test_another_users_checkout_gets_the_cure_and_then_works():
    start()
    change(20)
    run("chown", "-R", "12345", ".")
    cure = f"git config --global --add safe.directory {Path.cwd()}"
    assert cure in refusal()
    run(*cure.split())
    assert ratio() == 2


def test_revisions_are_never_those_of_clperf_itself():
    assert "not in a git repository" in perf("compare", "HEAD", "HEAD", code=2).stderr
    assert "not in a git" in perf("bisect", "HEAD~1", "HEAD", "saxpy/tuned/float/8", code=2).stderr
    start()
    assert "has no CMakeLists.txt" in perf("compare", "HEAD", "HEAD", "saxpy", code=2).stderr


def test_a_project_in_a_subfolder_is_the_one_that_the_other_side_was_built_from():
    start()
    Path("CMakeLists.txt").write_text('message(FATAL_ERROR "another project")')
    script("libs/job/job", takes(10))
    Path("libs/job/CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.25)\nproject(job NONE)\n"
        "configure_file(job perf/perf_job COPYONLY)\n"
    )
    change(10)
    script("libs/job/job", takes(30))
    run("cmake", "-S", "libs/job", "-B", "out")
    assert verdicts("compare", "HEAD", "out", *QUICK, code=1)[0]["ratio"] == pytest.approx(3)


def test_a_repository_of_manifests_needs_no_names():
    start()
    Path("kernels").mkdir()
    Path("pyproject.toml").write_text('[tool.other]\nsource = "a.cl"\n')
    scale(folder="kernels")
    Path("gone").mkdir()
    scale(manifest=('name = "scale"', 'name = "gone"'), folder="gone")
    good = change(10)
    shutil.rmtree("gone")
    scale(kernel=("2 * x", "3 * x"), folder="kernels")
    # It has the name of one of clperf's own workloads, which must not stand in for it.
    scale(manifest=('name = "scale"', 'name = "saxpy"')).rename("saxpy.toml")
    Path("saxpy.toml").write_text("# It is no renaming.\n" * 50 + Path("saxpy.toml").read_text())
    bad = change(10)
    found = {
        v["case"].split("/")[0]: v["verdict"]
        for v in verdicts("compare", good, ".", *QUICK, "--threshold", "9000%", code=3)
    }
    assert found == {"scale": "wrong", "saxpy": "pass", "gone": "broken"}
    assert bad[:7] in perf("bisect", good, bad, "scale/tuned/float/64").stdout.splitlines()[-1]


def test_a_cpus_baselines_stay_out_of_git(monkeypatch):
    monkeypatch.delenv("CLPERF_BASELINES")
    start()
    perf("baseline", "record", "./job", "--sizes", 64, "--processes", 2)
    assert list(Path("baselines").glob("cpu-*/job.json"))
    untracked = git("status", "--porcelain", "-uall").splitlines()
    assert untracked == ["?? baselines/.gitignore", "?? baselines/trusted.toml"]


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_stopped_build_does_not_spoil_the_cache(number, monkeypatch, tmp_path_factory):
    start()
    # A build may write to a compiler's cache.
    gate = tmp_path_factory.mktemp("ccache") / "started"
    monkeypatch.setenv("CCACHE_DIR", str(gate.parent))
    # It leaves half a program behind, which make knows nothing of.
    script(
        "link",
        "[ -e perf/perf_job ] && exit",
        "mkdir -p perf && touch perf/perf_job",
        f"[ -e {gate} ] || {{ touch {gate}; sleep 600; }}",
        'cp "$1"/cost perf && install "$1"/job perf/perf_job',
    )
    Path("CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.25)\nproject(job NONE)\n"
        "add_custom_target(perf_job ALL ${CMAKE_SOURCE_DIR}/link ${CMAKE_SOURCE_DIR})\n"
    )
    change(10)
    driver = subprocess.Popen([*PERF_PY, "compare", "HEAD", "HEAD"])
    wait_for(gate.exists)
    driver.send_signal(number)
    driver.wait()
    assert "1 pass" in perf("compare", "HEAD", "HEAD", *QUICK).stdout
