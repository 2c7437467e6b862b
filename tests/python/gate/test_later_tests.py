"""A workload's first CTest test judges the variants of its later ones."""

import re
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import pytest

from support import ROOT, fake_build, fake_events, perf, read_json, run, verdicts

VARIANTS = ["tuned", "other", "third"]
TESTS = f"""
cmake_minimum_required(VERSION 3.25)
project(fake NONE)
enable_testing()
set(CLPERF_DRIVER "{sys.executable}" "{ROOT}/perf.py")
set(name fake)
configure_file("{ROOT}/cmake/DiscoverTests.cmake.in" tests.cmake @ONLY)
set_property(DIRECTORY PROPERTY TEST_INCLUDE_FILES "${{CMAKE_BINARY_DIR}}/tests.cmake")
"""


def build(costs=(1, 1, 1), **settings):
    fake_build(variants=dict(zip(VARIANTS, costs, strict=True)), gated=VARIANTS, **settings)


@pytest.fixture(autouse=True)
def recorded():
    Path("CMakeLists.txt").write_text(TESTS)
    run("cmake", "-B", "build")
    build()
    perf("baseline", "record", "--build-dir", "build", "--processes", 3)


def ctest(*words):
    """The variants whose tests failed, and those that the first test judged for another."""
    output = run("ctest", "--test-dir", "build", "-V", *words, code=None).stdout
    failed = re.findall(r"Test +#\d+: perf\.fake\.(\w+) \.+\*\*\*Failed", output)
    shared = re.findall(r"^(\d): these cases ran as part of perf\.fake\.tuned", output, re.M)
    return failed, [VARIANTS[int(number) - 1] for number in shared]


def told():
    paths = sorted(Path("build/perf/verdicts").glob("*.json"))
    return {p.stem: [(v["case"], v["verdict"]) for v in read_json(p)["verdicts"]] for p in paths}


@pytest.mark.parametrize("slowed", VARIANTS)
def test_each_test_has_its_own_verdicts_as_if_it_had_run_alone(slowed):
    build([2 if name == slowed else 1 for name in VARIANTS])
    assert ctest() == ([slowed], ["other", "third"])
    together = told()
    assert ctest("-R", "fake") == ([slowed], [])
    assert told() == together and len(together) == 3


def test_a_single_test_runs_no_other_variant():
    build([1, 2, 2])
    assert ctest("-R", "tuned") == ([], [])
    assert list(told()) == ["fake.tuned"]


def test_verdicts_do_not_outlast_their_run_of_ctest():
    build([2, 1, 1])
    assert ctest("--stop-on-failure") == (["tuned"], [])
    assert list(told()) == ["fake.tuned"]
    build([1, 2, 1])
    assert ctest("-R", "other") == (["other"], [])


def test_a_later_test_starts_nothing():
    build([2, 1, 1])
    Path("fake.log").unlink()
    ctest("--stop-on-failure")
    by_the_first = [event for _, event in fake_events()].count("start")
    Path("fake.log").unlink()
    ctest()
    assert [event for _, event in fake_events()].count("start") == by_the_first


def test_verdicts_do_not_outlast_a_build_within_that_run():
    fake_build("slowed", variants={"tuned": 1, "other": 2, "third": 1}, gated=VARIANTS)
    here = Path.cwd()
    Path("script.cmake").write_text(f"""
set(CTEST_SOURCE_DIRECTORY "{here}")
set(CTEST_BINARY_DIRECTORY "{here}/build")
ctest_start(Experimental)
ctest_test(INCLUDE tuned)
file(COPY_FILE "{here}/slowed/perf/perf_fake" "{here}/build/perf/perf_fake")
ctest_test(INCLUDE other)
""")
    run("ctest", "-S", "script.cmake", code=None)
    assert Path("build/perf/verdicts/ahead/fake.third.told").exists()
    assert told()["fake.other"] == [("fake/other/float/1024", "slower")]


@pytest.mark.parametrize("crashing", VARIANTS)
def test_a_crash_fails_only_its_own_test(crashing):
    build(fault="die", fault_variant=crashing)
    assert ctest() == ([crashing], ["other", "third"])


@pytest.mark.parametrize("crashing", VARIANTS)
def test_a_crash_at_the_exit_of_a_shared_process_fails_only_its_own_test(crashing):
    build(stays=True, memory_bytes=2**36, crashes_at_exit_after=crashing)
    assert ctest() == ([crashing], ["other", "third"])


@pytest.mark.parametrize("crashing", VARIANTS)
def test_check_blames_the_same_case_for_it(crashing):
    build(stays=True, memory_bytes=2**36, crashes_at_exit_after=crashing)
    found = verdicts("check", "--build-dir", "build", code=4)
    failed = [(v["case"], v["reason"]) for v in found if v["verdict"] != "pass"]
    assert failed == [(f"fake/{crashing}/float/1024", "crash-at-exit")]


@pytest.mark.parametrize("option", ["--json", "--junit", "--markdown"])
def test_no_report_is_left_that_holds_only_the_last_test(monkeypatch, option):
    monkeypatch.setenv("CLPERF_CHECK_OPTIONS", f"{option} report")
    build([2, 1, 1])
    assert ctest() == (VARIANTS, [])
    assert not Path("build/report").exists()
    assert f"summary {option} " in perf("summary", "--build-dir", "build", code=4).stdout


@pytest.mark.parametrize("options", ["--budget 1000", "--sizes 1024"])
def test_a_budget_or_a_choice_of_cases_is_each_tests_own(monkeypatch, options):
    monkeypatch.setenv("CLPERF_CHECK_OPTIONS", options)
    assert ctest() == ([], [])


def test_a_test_with_another_environment_runs_alone():
    with Path("build/CTestTestfile.cmake").open("a") as file:
        file.write('set_tests_properties(perf.fake.other PROPERTIES ENVIRONMENT "COLOUR=red")')
    assert ctest() == ([], ["third"])


def test_every_variant_is_saved_once(monkeypatch):
    monkeypatch.setenv("CLPERF_CHECK_OPTIONS", f"--history {Path('h.sqlite').absolute()}")
    assert ctest() == ([], ["other", "third"])
    with closing(sqlite3.connect("h.sqlite")) as history:
        counted = history.execute("SELECT count(*), count(DISTINCT series) FROM points")
        assert counted.fetchone() == (3, 3)
