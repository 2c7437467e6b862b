"""A revision is built with the user's options, and reads the files of its own commit."""

import json
import shlex
import shutil
from pathlib import Path

import pytest

from clperf.model.job import TRACER
from clperf.project import revision_workloads, staleness
from clperf.project.build import Build
from clperf.project.revisions import Revision
from fake_project import git
from support import BUILD, ROOT, perf, run, scale, script, takes, verdicts

pytestmark = pytest.mark.usefixtures("on_cpu")

WORKLOADS = ROOT / "cmake/ClperfWorkload.cmake"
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


def commit_lists(text):
    Path("CMakeLists.txt").write_text(text)
    git("add", "--all")
    git("commit", "-m", "Change the build")


def presets(**variables):
    preset = {"name": "usual", "binaryDir": "build", "cacheVariables": variables}
    text = json.dumps({"version": 3, "configurePresets": [preset]}, indent=2)
    Path("CMakePresets.json").write_text(text)


@pytest.mark.parametrize(
    ("then", "now", "expected"),
    [
        ({"EXTRA": "10"}, {"EXTRA": "30"}, 2),
        ({"EXTRA": {"type": "STRING", "value": "10"}}, {"EXTRA": "30"}, 2),
        ({"EXTRA": "0"}, {"EXTRA": "10"}, 2),
        ({}, {"EXTRA": "10"}, 2),
        ({"EXTRA": "10"}, {"EXTRA": "10"}, 1),
        (None, {"EXTRA": "10"}, 1),
    ],
)
def test_a_change_of_a_preset_shows_and_a_first_file_of_them_is_none(then, now, expected):
    if then is not None:
        presets(**then)
    project(takes("@cost@ + @EXTRA@"))
    presets(**now)
    run("cmake", "--preset", "usual")
    assert ratio(code=int(expected > 1)) == pytest.approx(expected)


FLAGS_AND_TYPE = """
if(CMAKE_CXX_FLAGS MATCHES "-O0" OR CMAKE_BUILD_TYPE STREQUAL "Debug")
  set(cost 20)
endif()
configure_file"""
DEFAULT_TYPE = 'if(NOT CMAKE_BUILD_TYPE)\nset(CMAKE_BUILD_TYPE {} CACHE STRING "" FORCE)\nendif()'


@pytest.mark.parametrize(
    ("then", "now", "options", "expected"),
    [
        ("", 'set(CMAKE_CXX_FLAGS -O0 CACHE STRING "" FORCE)', [], 2),
        ("", "# No change", ["-DCMAKE_CXX_FLAGS=-O0"], 1),
        (DEFAULT_TYPE.format("Release"), DEFAULT_TYPE.format("Debug"), [], 2),
        (DEFAULT_TYPE.format("Debug"), DEFAULT_TYPE.format("Release"), [], 1),
    ],
)
def test_the_projects_own_flags_and_type_are_not_taken_for_the_users(then, now, options, expected):
    project(takes("@cost@"))
    lists = Path("CMakeLists.txt").read_text()
    commit_lists(lists.replace("configure_file", then + FLAGS_AND_TYPE))
    Path("CMakeLists.txt").write_text(lists.replace("configure_file", now + FLAGS_AND_TYPE))
    shutil.rmtree("build")
    run("cmake", "-B", "build", *options)
    assert ratio(code=int(expected > 1)) == pytest.approx(expected)


def compiled_project(lines="", *options):
    """Its program prints the time that cost.h gives it."""
    project("")
    Path("cost.h").write_text("#define COST 10")
    printing = 'int main() { printf("time: %d ms\\n", COST); }'
    Path("job.c").write_text(f"#include <stdio.h>\n{lines or '#include <cost.h>'}\n{printing}")
    commit_lists(
        "cmake_minimum_required(VERSION 3.25)\nproject(job C)\nadd_executable(perf_job job.c)\n"
        "add_library(other SHARED job.c)\nadd_dependencies(perf_job other)\n"
        "set_target_properties(perf_job PROPERTIES RUNTIME_OUTPUT_DIRECTORY perf)\n"
        "if(PLACE)\nset_target_properties(other PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PLACE})\n"
        "endif()"
    )
    Path("cost.h").write_text("#define COST 20")
    shutil.rmtree("build")
    run("cmake", "-B", "build", *options)
    run("cmake", "--build", "build")


@pytest.mark.parametrize(
    ("name", "folder", "code"),
    [
        ("CMAKE_LIBRARY_OUTPUT_DIRECTORY", "build/lib", 1),
        ("CMAKE_LIBRARY_OUTPUT_DIRECTORY", "cache/mine", 1),
        ("PLACE", "cache/mine", 4),
    ],
)
def test_a_revisions_build_leaves_the_users_output_folder_alone(name, folder, code):
    compiled_project('#include "cost.h"', f"-D{name}={Path(folder).absolute()}")
    before = Path(folder, "libother.so").read_bytes()
    said = perf("compare", "HEAD", "build", "--sizes", 64, code=code)
    assert Path(folder, "libother.so").read_bytes() == before
    assert ("in place of your own" in said.stderr) == (code == 4)


@pytest.mark.parametrize("folder", ["deployed", "cache/beside"])
@pytest.mark.parametrize(("then", "code"), [("", 1), ("COMMAND false", 4)])
def test_what_a_revision_installs_is_its_own_and_leaves_the_users_alone(folder, then, code):
    installed = Path(folder, "cost").absolute()
    project(f"cost=$(cat {installed})\n{takes('cost')}")
    Path(".git/info/exclude").write_text("deployed")
    step = f"add_custom_target(perf_job ALL COMMAND rm -f {installed} COMMAND echo %s %s)"
    lists = Path("CMakeLists.txt").read_text()
    commit_lists(lists + step % (f"10 > {installed}", then))
    Path("CMakeLists.txt").write_text(lists + step % (f"20 > {installed}", ""))
    installed.parent.mkdir(parents=True, exist_ok=True)
    run("cmake", "--build", "build")
    said = perf("compare", "HEAD", "build", "--sizes", 64, "--no-all-cores", code=code)
    assert installed.read_text() == "20\n"
    assert "does not build" in said.stderr if then else "2.00" in said.stdout


def test_a_checkout_that_was_built_elsewhere_confines_a_revisions_build_too(monkeypatch):
    installed = Path("deployed").absolute()
    project(takes("cost"))
    step = f"add_custom_target(perf_job ALL COMMAND echo old > {installed})"
    commit_lists(Path("CMakeLists.txt").read_text() + step)
    installed.write_text("new")
    Path("build/perf", TRACER).symlink_to(BUILD / "perf" / TRACER)
    monkeypatch.setattr("clperf.project.build.OWN_BUILD", Path("nowhere"))
    revision = Revision(Path.cwd(), git("rev-parse", "HEAD"))
    old = revision_workloads.of_cmake(revision, Build(Path("build")), ["job"])
    assert installed.read_text() == "new"
    assert Path(f"{old.folder.parent}/elsewhere{installed}").read_text() == "old\n"


def test_a_revision_that_is_compiled_with_todays_header_is_in_doubt(monkeypatch):
    monkeypatch.setenv("CPATH", str(Path.cwd()))
    compiled_project()
    (verdict,) = verdicts("compare", "HEAD", "build", "--sizes", 64, code=4)
    assert verdict["missing"] == "old-code" and "cost.h as it is now" in verdict["message"]


def test_an_optional_header_that_git_ignores_reaches_the_revision():
    lines = '#include "cost.h"\n#if __has_include("mine.h")\n#include "mine.h"\n#endif'
    compiled_project(lines)
    Path(".git/info/exclude").write_text("mine.h")
    Path("mine.h").write_text("#undef COST\n#define COST 7")
    run("cmake", "--build", "build", "--clean-first")
    assert ratio() == pytest.approx(1)


def test_ninjas_log_gives_headers_of_any_length_of_name():
    headers = [Path(f"{'h' * length}.h").resolve() for length in range(1, 5)]
    for header in headers:
        header.touch()
    lines = "".join(f'#include "{header}"\n' for header in headers)
    compiled_project(f'{lines}#include "cost.h"', "-G", "Ninja")
    assert staleness.inputs_of(Path("build")) >= set(map(str, headers))


def test_a_kernel_with_an_older_date_that_is_moved_into_place_is_embedded():
    Path("main.cpp").write_text("int main() {}")
    Path("slow.cl").write_text("kernel void slow() {}")
    Path("own.cl").write_text("kernel void quick() {}")
    Path("CMakeLists.txt").write_text(
        f'cmake_minimum_required(VERSION 3.25)\nproject(job CXX)\ninclude("{WORKLOADS}")\n'
        "add_executable(job main.cpp)\nclperf_embed_kernels(job own.cl)"
    )
    run("cmake", "-B", "build")
    run("cmake", "--build", "build")
    assert "Building" not in run("cmake", "--build", "build").stdout
    Path("slow.cl").rename("own.cl")
    run("cmake", "--build", "build")
    assert b"void slow" in Path("build/job").read_bytes()


def test_a_project_that_was_copied_with_its_build_is_not_judged_by_the_original(tmp_path_factory):
    project(takes("@cost@"))
    copy = shutil.copytree(".", tmp_path_factory.mktemp("other") / "copy", symlinks=True)
    assert "./build is a copy" in perf("check", cwd=copy, code=2).stderr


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
