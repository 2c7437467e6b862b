"""The tests of a pytest or CTest suite as cases."""

import sys
from pathlib import Path

import pytest
from sample_application import checked, kernels, record, sample

from clperf.gate.suites import Suite
from clperf.model.cases import Case
from clperf.model.suites import Ending, RunOfTest
from support import perf, run

pytestmark = pytest.mark.usefixtures("on_cpu")

NO_PLUGINS = ["-pno:hypothesispytest", "-pno:xdist", "-pno:platformdirs"]
TESTS = """
import subprocess
import pytest

def passes(count):
    return subprocess.run(["./sample", "passes", str(count)], capture_output=True).stdout

def test_few(): assert passes(2) == b"first: 2\\n"
def test_many(): assert passes(8) == b"first: 8\\n"
def test_host(): assert True
def test_never_passed(): assert False
"""


def test_pytest_with_tests_that_come_go_and_fail():
    sample()
    Path("test_it.py").write_text(TESTS)
    command = [sys.executable, "-m", "pytest", "-x", *NO_PLUGINS, "test_it.py"]
    said = perf("init", "-o", "app.toml", "-f", "--", *command).stdout
    assert "2 of its 4 tests" in said and "test_never_passed" in said
    record()

    added = (
        "def test_added(): passes(100)\ndef test_added_on_host(): import time; time.sleep(0.5)\n"
    )
    edited = TESTS.replace("def test_few", "@pytest.mark.skip\ndef test_few")
    Path("test_it.py").write_text(edited.replace("assert True", "assert 1 == 2") + added)
    found = {part.rpartition("::")[2]: v for part, v in checked(code=3).items()}
    failing = {name: v["verdict"] for name, v in found.items() if v["fails"]}
    assert failing == {"test_few": "broken", "test_host": "wrong"}
    assert "1 == 2" in found["test_host"]["message"] and "test_added_on_host" not in found
    assert [found[f"test_{n}"]["verdict"] for n in ("added", "never_passed")] == ["new", "skipped"]
    assert all(found[name]["checked"] == "host" for name in ("", "total=kernels", "test_many"))


CMAKE = """
cmake_minimum_required(VERSION 3.25)
project(sample NONE)
enable_testing()
add_test(NAME "few (c++)" COMMAND ./sample passes 1 WORKING_DIRECTORY ${CMAKE_SOURCE_DIR})
add_test(NAME many COMMAND ./sample passes 12 WORKING_DIRECTORY ${CMAKE_SOURCE_DIR})
add_test(NAME host COMMAND true)
"""


def configure(text):
    Path("CMakeLists.txt").write_text(text)
    run("cmake", "-B", "made")


def test_ctest_with_a_slower_test_and_a_lost_one():
    sample('command = ["ctest", "--test-dir", "made", "-j", "2"]')
    configure(CMAKE)
    record()
    # A test's time includes the start of its process, which takes as long as 10,000 turns.
    kernels("WORK(100)", "WORK(60000)")
    configure(CMAKE + 'set_tests_properties("few (c++)" PROPERTIES DISABLED ON)')
    found = checked("--threshold", "100%", code=4)
    assert [found[f"test={name}"]["verdict"] for name in ("many", "few (c++)")] == [
        "slower",
        "broken",
    ]
    assert found["test=many"]["causes"][0]["subject"] == "add" and "test=host" not in found


def test_a_recorded_test_is_owed_even_if_the_reference_fails_it_today():
    passed, failed = RunOfTest(launches=1), RunOfTest(Ending.FAILED)
    recorded = {"a": passed, "b": passed}
    suite = Suite({"a": failed, "b": failed}, {"a": failed, "b": passed}, True, recorded)
    found = suite.untimed(Case("app", "app", "any", 1), is_trusted=False)
    assert [(v.verdict, v.missing) for v in found] == [
        ("wrong", None),
        ("inconclusive", "old-code"),
    ]
