"""A git repository with a CMake project whose workload is a fake, and whose tests are clperf's."""

import sys
from pathlib import Path

from support import ROOT, fake_build, run

LISTS = f"""
cmake_minimum_required(VERSION 3.25)
project(fake NONE)
include(CTest)
set(Python3_EXECUTABLE "{sys.executable}" CACHE FILEPATH "")
set(CLPERF_DRIVER "${{Python3_EXECUTABLE}}" "{ROOT}/perf.py")
set(name fake)
configure_file("{ROOT}/cmake/DiscoverTests.cmake.in" tests.cmake @ONLY)
set_property(DIRECTORY PROPERTY TEST_INCLUDE_FILES "${{CMAKE_BINARY_DIR}}/tests.cmake")
add_custom_target(perf_fake ALL
  COMMAND "${{CMAKE_COMMAND}}" -E environment
  COMMAND "${{CMAKE_COMMAND}}" -E make_directory perf
  COMMAND "${{CMAKE_COMMAND}}" -E copy "${{CMAKE_SOURCE_DIR}}/source/perf/perf_fake" perf/
  COMMAND "${{CMAKE_COMMAND}}" "-DSOURCE=${{CMAKE_SOURCE_DIR}}" -DOUTPUT=perf/commit.json
    -P "{ROOT}/cmake/DescribeBuild.cmake"
  VERBATIM)
"""


def git(*words):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    return run("git", *identity, *words).stdout.strip()


def start():
    """In the current folder."""
    git("init")
    Path("CMakeLists.txt").write_text(LISTS)
    Path("CTestConfig.cmake").write_text((ROOT / "CTestConfig.cmake").read_text())
    git("add", "CMakeLists.txt", "CTestConfig.cmake")
    return commit()


def commit(builds=True, **settings):
    program = fake_build("source", **settings)
    if not builds:
        program.unlink()
    git("add", "--all", "source", "CMakeLists.txt")
    git("commit", "--allow-empty", "-m", f"Set {settings}")
    return git("rev-parse", "HEAD")


def build():
    run("cmake", "-B", "build")
    run("cmake", "--build", "build")
