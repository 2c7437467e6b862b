"""Manifests and commands of today, on commits that are older than they are."""

import os
from pathlib import Path

import pytest

from fake_project import git
from priced_project import change, snapshot, start, use_plain_git
from support import perf, read_json, run, scale, script, verdicts

QUICK = ["--no-all-cores", "--threshold", "900%"]
FIGURE = "[figures]\ncost = { pattern = 'time: (\\d+)', unit = 'ms' }\n"
HEAD_OF_LISTS = "cmake_minimum_required(VERSION 2.8)\nproject(old NONE)\nenable_testing()\n"
FIND = "find_package(clperf REQUIRED)\n"


@pytest.fixture(autouse=True)
def project(on_cpu, monkeypatch):
    use_plain_git(monkeypatch)
    for name in ("CLPERF_BASELINES", "CLPERF_HISTORY"):
        monkeypatch.delenv(name)
    start()


def build():
    run("cmake", "-B", "build", f"-DCMAKE_PREFIX_PATH={perf('--cmake-dir').stdout.strip()}")
    run("cmake", "--build", "build")


@pytest.mark.parametrize("is_before", [True, False])
def test_a_projects_own_settings_for_ctest_are_kept_beside_the_summary(is_before):
    scale()
    Path("own.cmake").write_text('set(CTEST_CUSTOM_POST_TEST "echo own step")')
    own = "configure_file(own.cmake CTestCustom.cmake)\n"
    ours = FIND + "clperf_add_workload(scale MANIFEST scale.toml)\nclperf_summarise_after_tests()\n"
    Path("CMakeLists.txt").write_text(HEAD_OF_LISTS + (own + ours if is_before else ours + own))
    for _ in range(2):
        build()
        said = run("ctest", cwd="build").stdout
        assert (said.count("own step"), said.count("1 new")) == (1, 1)


@pytest.mark.parametrize("folder", [".", "../elsewhere"])
def test_an_untracked_manifest_runs_the_old_kernel(folder):
    manifest = scale(("2 *", "3 *")).read_text()
    Path("scale.toml").unlink()
    change(10)
    git("mv", "scale.cl", "moved.cl")
    Path("moved.cl").write_text(Path("moved.cl").read_text().replace("3 *", "2 *"))
    change(10)
    Path(folder).mkdir(exist_ok=True)
    Path(folder, "wrapper.cl").write_text('#include "../project/moved.cl"\n' * (folder != "."))
    source = "moved.cl" if folder == "." else "wrapper.cl"
    (path := Path(folder, "scale.toml")).write_text(manifest.replace("scale.cl", source))
    before = snapshot()
    (verdict,) = verdicts("compare", "HEAD", "HEAD~1", path, "--sizes", 64, *QUICK, code=3)
    assert verdict["verdict"] == "wrong"
    assert snapshot() == before
    # Before that, there is no kernel.
    if folder == ".":
        assert "does not fit" in perf("compare", "HEAD~2", ".", path, code=4).stderr


def test_todays_script_runs_on_the_old_files_but_does_not_pass_for_them():
    change(30)
    script("bench", "exec ./job")
    Path("app.toml").write_text('command = ["./bench"]\n' + FIGURE)
    found = verdicts("compare", "HEAD~1", ".", "app.toml", "--no-all-cores", code=None)
    assert [v["ratio"] for v in found if "figure=" in v["case"]] == [pytest.approx(3)]
    assert "today's app.toml, bench" in str(read_json("verdicts.json")["notes"])
    script("bench", "echo time: 5")
    assert "runs no code of" in perf("compare", "HEAD~1", ".", "app.toml", code=4).stderr


MAIN = "int main(void) { return 0; }\n"
KERNEL = "kernel void k(global int* x) { x[0] = 1; }"
# What the base has besides ./job, what the change adds or removes, and the manifest.
TODAYS_CODE = {
    "all-sources": ({}, {"main.c": MAIN}, ["./app"], ["cc", "main.c", "-o", "app"]),
    "one-source": (
        {"main.c": "int hot(void); int main(void) { return hot(); }"},
        {"hot.c": "int hot(void) { return 0; }"},
        ["./app"],
        ["cc", "main.c", "hot.c", "-o", "app"],
    ),
    "replaced-main": (
        {"old.c": "int main(int n, char** words) { return n - 1; }", "util.c": "int unused;"},
        {"main.c": MAIN, "old.c": None},
        ["./app"],
        ["cc", "main.c", "util.c", "-o", "app"],
    ),
    "generator": (
        {},
        {"make.sh": f"echo '{MAIN}' | cc -x c - -o app"},
        ["./app"],
        ["sh", "make.sh"],
    ),
    "built-script": (
        {"app.sh": "#!/bin/sh\n"},
        {"app": "#!/bin/sh\n# Today's.\n"},
        ["sh", "app"],
        ["cp", "app.sh", "app"],
    ),
    "script-on-old-data": ({}, {"app.sh": "cat cost"}, ["sh", "app.sh"], []),
    "unknown-language": ({}, {"app.awk": "{ print }"}, ["awk", "-f", "app.awk", "cost"], []),
    "script-with-kernel": ({}, {"app.sh": f"./job # {KERNEL}"}, ["sh", "app.sh"], []),
}


def add_application(before, added, command, build):
    for name, text in before.items():
        Path(name).write_text(text)
    change(10)
    for name, text in added.items():
        Path(name).write_text(text) if text else Path(name).unlink()
    Path("app.toml").write_text(f"command = {command}\n" + (f"build = {build}\n" if build else ""))
    change(10)


@pytest.mark.parametrize("kind", TODAYS_CODE)
def test_todays_code_does_not_pass_for_the_commits(kind):
    add_application(*TODAYS_CODE[kind])
    found = verdicts("pull-request", "--base", "HEAD~1", *QUICK)
    assert {v["verdict"] for v in found} == {"new"}


def test_a_script_that_was_moved_and_rewritten_is_the_commits_own():
    script("app.sh", "./job")
    change(10)
    Path("app.sh").unlink()
    Path("bin").mkdir()
    script("bin/app.sh", "# All is new here.\n./job >/dev/null\necho time: 50")
    Path("app.toml").write_text('command = ["bin/app.sh"]\n' + FIGURE)
    found = verdicts("compare", "HEAD", ".", "app.toml", "--no-all-cores", code=None)
    assert [v["ratio"] for v in found if "figure=" in v["case"]] == [pytest.approx(5)]


def test_todays_driver_is_built_with_the_commits_library():
    driver = '#include <stdio.h>\n#include "cost.h"\nint main(void) { printf("time: %d", COST); }'
    added = {"bench.c": driver, "cost.h": "#define COST 30"}
    add_application({"cost.h": "#define COST 10"}, added, ["./app"], ["cc", "bench.c", "-o", "app"])
    Path("app.toml").write_text(Path("app.toml").read_text() + FIGURE)
    found = verdicts("compare", "HEAD~1", "HEAD", "app.toml", "--no-all-cores", code=1)
    assert [v["ratio"] for v in found if "figure=" in v["case"]] == [pytest.approx(3)]


def test_todays_recipe_builds_the_commits_source_anew_when_it_is_edited():
    source = '#include <stdio.h>\nint main(void) { printf("time: %d", 10 * FACTOR); }'
    recipe = {"make.sh": "cc -DFACTOR=1 main.c -o app"}
    add_application({"main.c": source}, recipe, ["./app"], ["sh", "make.sh"])
    Path("app.toml").write_text(Path("app.toml").read_text() + FIGURE)
    for factor in (1, 3):
        Path("make.sh").write_text(f"cc -DFACTOR={factor} main.c -o app")
        run("sh", "make.sh")
        found = verdicts("compare", "HEAD~1", ".", "app.toml", *QUICK)
        assert [v["ratio"] for v in found if "figure=" in v["case"]] == [pytest.approx(1)]


def test_the_change_that_adds_the_first_kernel_passes_and_a_later_one_compares_nothing():
    git("switch", "-c", "topic")
    scale()
    change(10)
    assert verdicts("pull-request", "--base", "main", "--sizes", 64)[0]["verdict"] == "new"
    Path("other.cl").write_text("// Another.\n" + Path("scale.cl").read_text())
    Path("other.toml").write_text(Path("scale.toml").read_text().replace("scale.cl", "other.cl"))
    change(10)
    perf("pull-request", "other.toml", "--base", "HEAD~1", "--sizes", 64, code=4)


def test_an_application_that_the_base_cannot_build_is_new():
    git("switch", "-c", "topic")
    Path("Makefile").write_text("made:\n\tcp job made\n")
    Path("app.toml").write_text('command = ["./made"]\nbuild = ["make"]\n')
    change(10)
    assert {v["verdict"] for v in verdicts("pull-request", "--base", "main")} == {"new"}


def test_a_manifest_that_moves_edits_no_rules():
    scale()
    Path("baselines").mkdir()
    Path("baselines/thresholds.toml").write_text('[[rule]]\ncase = "*"\nthreshold = "900%"\n')
    Path("stays.toml").write_text(Path("scale.toml").read_text())
    change(10)
    Path("kernels").mkdir()
    git("mv", "scale.toml", "kernels")
    Path("kernels/scale.cl").write_text(Path("scale.cl").read_text())
    change(10)
    verdicts("pull-request", "kernels/scale.toml", "--base", "HEAD~1", "--sizes", 64, *QUICK)
    assert read_json("verdicts.json")["rule_changes"] == {}


def test_a_line_of_cmake_gates_a_target_also_on_commits_without_the_line():
    Path(".gitignore").write_text("verdicts.json\n/build/\n")
    Path("main.c").write_text("int main(void) { return 0; }")
    lists = HEAD_OF_LISTS.replace("NONE", "C")
    targets = "add_executable(own main.c)\nadd_custom_target(other ALL false)\n"
    Path("CMakeLists.txt").write_text(lists + targets)
    change(10)
    line = 'clperf_add_test(NAME own COMMAND own "it\'s" "a \\"b\\"")\n'
    Path("CMakeLists.txt").write_text(lists + FIND + line + targets)
    Path("main.c").write_text("int main(void) { return 1; }")
    change(10)
    found = verdicts("pull-request", "own", "--base", "HEAD~1", code=4)
    assert [(v["case"], v["verdict"]) for v in found] == [("own/app/any/1", "broken")]
    Path("main.c").write_text("int main(int n, char** w) { return n != 3 || w[2][2] != 34; }")
    Path("CMakeLists.txt").write_text(lists + FIND + line + targets.replace("false", "true"))
    change(10)
    build()
    perf("baseline", "record", "--processes", 2)
    assert git("rev-parse", "HEAD") in Path("baselines/trusted.toml").read_text()
    lenient = os.environ | {"CLPERF_CHECK_OPTIONS": "--threshold 900%"}
    assert "perf.own.app" in run("ctest", "-L", "perf", cwd="build", env=lenient).stdout
    assert verdicts("compare", "HEAD~2", "build", "own", *QUICK)[0]["ratio"] > 0


def test_a_kernel_that_cmake_generates_is_the_revisions_own():
    Path(".gitignore").write_text("verdicts.json\n/build/\n")
    scale(("2 *", "@FACTOR@ *"), ('"scale.cl"', '"build/made.cl"'))
    lists = HEAD_OF_LISTS + FIND + "configure_file(scale.cl made.cl @ONLY)\n"
    for factor in (3, 2):
        listed = "clperf_add_workload(scale MANIFEST scale.toml)\n"
        Path("CMakeLists.txt").write_text(
            lists.replace(FIND, f"{FIND}set(FACTOR {factor})\n") + listed
        )
        change(10)
    build()
    for word in ("scale", "scale.toml"):
        perf("compare", "HEAD", "HEAD~1", word, "--sizes", 64, code=3)


def test_a_patch_mends_the_revisions_that_it_fits():
    good = Path("job").read_text()
    script("job", "exit 1")
    change(5)
    Path("job").write_text(good)
    Path("../mend.patch").write_text(git("diff") + "\n")
    change(10)
    words = ["compare", "HEAD~1", "HEAD", "./job", "--sizes", 64, "--no-all-cores", "--patch"]
    (verdict,) = verdicts(*words, "../mend.patch", code=1)
    assert verdict["ratio"] == pytest.approx(2)
    assert "mend.patch" in verdict["reproduce"]
    assert "is no patch" in perf(*words, "job", code=2).stderr


def test_fill_finds_a_step_without_measuring_every_commit_and_resumes():
    first = git("rev-parse", "HEAD")
    for number in range(1, 44):
        change(10 if number < 22 else 20, subject=f"Number {number}")
    git("remote", "add", "origin", "https://me:secret@example.org/us/project.git")
    words = ["./job", "--sizes", 64]
    perf("history", "--fill", f"{first}..HEAD~41", *words)
    said = perf("history", "--fill", f"{first}..", *words, "--json", "found.json").stdout
    assert f"{first[:7]} Cost 10: " not in said
    assert said.count("Number") < 28
    (step,) = read_json("found.json")["changes"]
    assert (step["ratio"], step["bad_commit"]) == (pytest.approx(2), git("rev-parse", "HEAD~21"))
    assert ": 1.000x" not in perf("history", "--fill", f"{first}..", *words).stdout
    perf("report", "-o", "public")
    page = Path("public/index.html").read_text()
    assert f"https://example.org/us/project/commit/{step['bad_commit']}" in page
    assert "secret" not in page
