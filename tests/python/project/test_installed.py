"""clperf as other projects get it: by pip, by `cmake --install`, and as a subproject."""

import json
import os
import re
import shutil
import sys
import sysconfig
import tarfile
from pathlib import Path

import pytest

from clperf import __version__
from fake_project import git
from support import BUILD, ROOT, run, scale

pytestmark = pytest.mark.usefixtures("on_cpu")

# As scripts/test builds, so that most objects are in its cache already.
QUICK = ["-DCLPERF_WERROR=ON", "-DCMAKE_CXX_COMPILER_LAUNCHER=ccache"]
AS_TOP_LEVEL = ["-DCMAKE_BUILD_TYPE=Release", "-DCMAKE_CXX_EXTENSIONS=OFF"]
PYTHON = f"-DPython3_EXECUTABLE={sys.executable}"


@pytest.fixture(autouse=True)
def as_a_new_user(private_folder, monkeypatch):
    for name in ("CLPERF_BASELINES", "CLPERF_HISTORY"):
        monkeypatch.delenv(name)
    Path("tmp").mkdir()
    for name, value in {
        "TMPDIR": Path("tmp").absolute(),
        "CCACHE_DIR": BUILD / "ccache",
        "CCACHE_BASEDIR": Path.cwd(),
        "CCACHE_NOHASHDIR": 1,
        # CMake's own choice. pip would call it g++, which the cache takes for another compiler.
        "CXX": os.environ.get("CXX", "c++"),
        "CMAKE_ARGS": " ".join(QUICK),
        "CMAKE_BUILD_PARALLEL_LEVEL": len(os.sched_getaffinity(0)),
        "CMAKE_GENERATOR": "Unix Makefiles",
        "SKBUILD_BUILD_DIR": "build",
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
    }.items():
        monkeypatch.setenv(name, str(value))


def checkout():
    """A copy of the work tree, which can be taken away."""
    for name in git("-C", ROOT, "ls-files", "--cached", "--others", "--exclude-standard").split(
        "\n"
    ):
        if (ROOT / name).exists():
            Path("checkout", name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, Path("checkout", name))
    for words in (["init"], ["add", "--all"], ["commit", "-m", "Copy"]):
        git("-C", "checkout", *words)
    return Path("checkout").absolute()


def pip_install(name, package):
    """Into an environment that borrows this one's dependencies."""
    run(sys.executable, "-m", "venv", "--without-pip", name)
    (packages,) = Path(name).glob("lib/python*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    options = ["--no-deps", "--no-build-isolation", "--no-index"]
    run(sys.executable, "-m", "pip", "--python", f"{name}/bin/python", "install", *options, package)
    return Path(name, "bin/clperf").absolute()


def does_the_main_job(clperf):
    empty = clperf.parents[1].with_suffix(".empty")
    empty.mkdir()
    scale(folder=empty)
    words = ["bandwidth", "scale.toml", "--variant", "tuned", "--sizes", 256]
    run(clperf, "baseline", "record", *words, "--processes", 2, cwd=empty)
    run(clperf, "check", *words, "--threshold", "900%", "--json", "v.json", "--save", cwd=empty)
    assert [v["ratio"] > 0 for v in json.loads((empty / "v.json").read_text())["verdicts"]] == [
        True
    ] * 2
    assert len(list(empty.glob("baselines/*/*.json"))) == 2
    run(clperf, "report", "-o", "site", cwd=empty)

    # With no compiler, and in a wheel's case with no Python of the project's choosing.
    lists = "cmake_minimum_required(VERSION 3.5)\nproject(none NONE)\nenable_testing()\n"
    lists += "find_package(clperf 0.2 REQUIRED)\nclperf_add_workload(scale MANIFEST scale.toml)\n"
    (empty / "CMakeLists.txt").write_text(lists)
    package = run(clperf, "--cmake-dir").stdout.strip()
    run("cmake", "-B", "build", f"-DCMAKE_PREFIX_PATH={package}", cwd=empty)
    tests = run("ctest", "--show-only=json-v1", cwd=empty / "build").stdout
    (command,) = (test["command"] for test in json.loads(tests)["tests"])
    assert str(clperf.resolve()) in command[:2]


@pytest.mark.parametrize("quick_builds", [{}], ids=["no layer"])
def test_a_wheel_an_sdist_a_git_url_and_cmake_install_work_with_the_checkout_gone():
    source = checkout()
    # This builds the wheel from the sdist, as pip would.
    run(sys.executable, "-m", "build", "--no-isolation", "--outdir", "dist", source)
    (wheel,), (sdist,) = (list(Path("dist").glob(pattern)) for pattern in ("*.whl", "*.tar.gz"))
    with tarfile.open(sdist) as archive:
        assert f"clperf-{__version__}/data/qmc/LICENSE.joe-kuo" in archive.getnames()
    ways = {"wheel": wheel, "git": f"git+{source.as_uri()}"}
    commands = [pip_install(name, package) for name, package in ways.items()]

    portable = ["-DCLPERF_PEERS=", "-DCLPERF_NATIVE_PEERS=OFF"]
    run("cmake", "-S", source, "-B", source / "build", *QUICK, *portable)
    run("cmake", "--build", source / "build")
    run("cmake", "--install", source / "build", "--prefix", "first")
    prefix = Path("first").rename("moved prefix").absolute()
    for gone in (source, "tmp"):
        shutil.rmtree(gone)
    Path("tmp").mkdir()
    for clperf in [*commands, prefix / "bin/clperf"]:
        does_the_main_job(clperf)


@pytest.mark.parametrize("example", ["argmin", "sgemm"])
def test_an_example_project_finds_the_package_and_is_gated(example):
    run("cmake", "--install", BUILD, "--prefix", "prefix")
    shutil.copytree(ROOT / "examples" / example, "project")
    prefix = Path("prefix").absolute()
    run("cmake", "-S", "project", "-B", "project/build", f"-DCMAKE_PREFIX_PATH={prefix}", PYTHON)
    run("cmake", "--build", "project/build")
    run(prefix / "bin/clperf", "baseline", "record", "--processes", 2, cwd="project")
    assert len(list(Path("project/baselines").glob(f"*/{example}.json"))) == 1
    lenient = os.environ | {"CLPERF_CHECK_OPTIONS": "--threshold 900%"}
    out = run("ctest", "-L", "perf", "--no-tests=error", "-V", cwd="project/build", env=lenient)
    assert "ratio to baseline" in out.stdout


HOST_PROJECT = """
cmake_minimum_required(VERSION 3.25)
project(host CXX)
enable_testing()
if(FETCH)
  include(FetchContent)
  FetchContent_Declare(clperf SOURCE_DIR "{root}" BINARY_DIR "{root}/build")
  FetchContent_MakeAvailable(clperf)
else()
  add_subdirectory("{root}" "{root}/build")
endif()
add_executable(own own.cpp)
add_test(NAME own COMMAND own)
clperf_add_workload(twice SOURCES twice.cpp KERNELS twice.cl)
clperf_add_workload(scale MANIFEST scale.toml)
clperf_add_workload(old SOURCES old.cpp)
"""

OLD_STYLE = """
#include "perf.hpp"
int main(int argc, char* argv[]) {
  perf_parse_args(argc, argv);
  std::vector<int> values = generate_random_vector<int>(PERF_N);
  perf_timer t;
  for (size_t trial = 0; trial < PERF_TRIALS; trial++) {
    t.start();
    std::reverse(values.begin(), values.end());
    t.stop();
  }
  std::cout << "time: " << t.min_time() / 1e6 << " ms" << std::endl;
  return t.trials() == 3 && perf_rate<int>(1 << 18, 1000000000) == 1 ? 0 : 1;
}
"""


def test_as_a_subproject_it_adds_its_tests_and_leaves_the_rest_alone():
    page = (ROOT / "docs/workloads.md").read_text()
    kernel, workload = (re.search(rf"```{kind}\n(.*?)```", page, re.S)[1] for kind in ("c", "cpp"))
    sources = {"twice.cl": kernel, "twice.cpp": workload, "old.cpp": OLD_STYLE}
    sources |= {"own.cpp": "int main() {}", "CMakeLists.txt": HOST_PROJECT.format(root=checkout())}
    for name, text in sources.items():
        Path(name).write_text(text)
    scale()
    for fetch in ("OFF", "ON"):
        options = [f"-DFETCH={fetch}", *QUICK, PYTHON]
        run("cmake", "-B", f"plain-{fetch}", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON", *options)
        commands = json.loads(Path(f"plain-{fetch}/compile_commands.json").read_text())
        (own,) = (entry["command"] for entry in commands if entry["file"].endswith("own.cpp"))
        assert [word for word in own.split() if word.startswith("-")] == ["-o", "-c"]

        run("cmake", "-B", "build", *AS_TOP_LEVEL, *options)
        run("cmake", "--build", "build")
        ends = dict(re.findall(r"#\d: (\S+) .*(Passed|Skipped)", run("ctest", cwd="build").stdout))
        unrecorded = (f"perf.{name}.tuned" for name in ("old", "scale", "twice"))
        assert ends == {"own": "Passed"} | dict.fromkeys(unrecorded, "Skipped")
    run("cmake", "--install", "build", "--prefix", "prefix")
    assert not Path("prefix").exists()
    assert not Path("build/CTestCustom.cmake").exists()
