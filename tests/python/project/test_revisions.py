"""A revision is built with the user's options, and reads the files of its own commit."""

import shlex
import shutil
from pathlib import Path

import pytest

from fake_project import git
from support import perf, run, scale, script, takes, verdicts

pytestmark = pytest.mark.usefixtures("on_cpu")

LISTS = """
cmake_minimum_required(VERSION 3.25)
project(job NONE)
option(QUICK "" {default})
set(EXTRA 0 CACHE STRING "")
set(cost 10)
if(QUICK)
  set(cost {quick})
endif()
configure_file(job.in perf/perf_job @ONLY)
"""


def project(line, *options):
    git("init")
    script("job.in", line)
    Path("CMakeLists.txt").write_text(LISTS.format(default="OFF", quick=1))
    Path(".gitignore").write_text("/build\n/cache\n/locks\n")
    git("add", "--all")
    git("commit", "-m", "Start")
    run("cmake", "-B", "build", *options)


def ratio(a="HEAD", code=0):
    return verdicts("compare", a, "build", "--sizes", 64, "--no-all-cores", code=code)[0]["ratio"]


def test_the_options_that_the_user_set_reach_the_revision():
    project(takes("@cost@ + @EXTRA@"), "-DQUICK=ON", "-DEXTRA=1")
    Path("CMakeLists.txt").write_text(LISTS.format(default="OFF", quick=3))
    run("cmake", "build")
    assert ratio(code=1) == pytest.approx(2)


@pytest.mark.parametrize(
    "lines",
    [
        "include(local.cmake OPTIONAL)",
        "if(EXISTS ${mine}/local.cmake)\ninclude(local.cmake)\nendif()",
    ],
)
def test_so_do_their_settings_in_a_file_that_git_ignores(lines):
    project(takes("@cost@ * @factor@"))
    start = f"set(mine ${{CMAKE_SOURCE_DIR}})\nset(factor 2)\n{lines}\nconfigure_file"
    lists = Path("CMakeLists.txt").read_text().replace("configure_file", start)
    Path("CMakeLists.txt").write_text(lists)
    git("commit", "-am", "Take local settings")
    Path(".git/info/exclude").write_text("local.cmake")
    Path("CMakeLists.txt").write_text(lists.replace("cost 10", "cost 20"))
    for factor in (1, 3):
        Path("local.cmake").write_text(f"set(factor {factor})")
        run("cmake", "build")
        assert ratio(code=1) == pytest.approx(2)


def test_old_code_that_lacks_data_which_git_ignores_is_not_mended_by_a_change():
    Path("cost.npy").write_text("10")
    project(f"cost=$(cat @CMAKE_SOURCE_DIR@/cost.npy) || exit 1\n{takes('cost')}")
    git("rm", "--cached", "cost.npy")
    git("commit", "-m", "Keep the data out")
    Path(".git/info/exclude").write_text("*.npy")
    (verdict,) = verdicts("compare", "HEAD", "build", "--sizes", 64, code=4)
    assert verdict["missing"] == "old-code"


def test_a_default_that_changes_shows():
    project(takes("@cost@"))
    Path("CMakeLists.txt").write_text(LISTS.format(default="ON", quick=30))
    run("cmake", "build")
    assert "cmake -U QUICK" in perf("compare", "HEAD", "build", code=4).stderr
    run("cmake", "-U", "QUICK", "build")
    assert ratio(code=1) == pytest.approx(3)


def test_a_file_that_is_read_from_the_work_tree_is_the_revisions():
    Path("cost").write_text("10")
    project(takes("$(cat cost)"))
    Path("cost").write_text("20")
    assert ratio(code=1) == pytest.approx(2)


def test_a_copy_of_a_build_folder_uses_its_own_files():
    project(takes("$(cat @CMAKE_BINARY_DIR@/cost)"))
    Path("build/cost").write_text("10")
    shutil.copytree("build", "earlier")
    Path("build/cost").write_text("20")
    assert ratio("earlier", code=1) == pytest.approx(2)


def test_a_file_that_both_sides_read_is_pointed_out():
    Path("cost").write_text("10")
    programs = [script(name, takes("$(cat cost)")) for name in ("./a", "./b")]
    assert "A and B both read" in perf("compare", *programs, "--sizes", 64).stdout


def test_a_comparison_with_a_revision_is_reproduced_from_any_folder():
    project(takes("@cost@"))
    script("job.in", takes(20))
    run("cmake", "build")
    (verdict,) = verdicts("compare", "HEAD", "build", "--sizes", 64, code=1)
    assert "1 slower" in run(*shlex.split(verdict["reproduce"]), code=1, cwd="/").stdout


def test_a_manifest_that_was_committed_with_its_baseline_is_rebuilt():
    git("init")
    for edit in ("2 * x[i]", "x[i] * 2"):
        scale(("2 * x[i]", edit))
        perf("baseline", "record", "scale.toml", "--processes", 2)
        git("add", "scale.*", "baselines")
        git("commit", "-m", edit)
    shutil.rmtree("cache/references")
    assert git("rev-parse", "HEAD")[:10] in perf("baseline", "rebuild", "scale.toml").stdout
