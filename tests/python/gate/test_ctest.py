"""`ctest -L perf` on the real workloads."""

import json
import re
from pathlib import Path
from xml.etree import ElementTree

import pytest

from support import BUILD, perf, run, slow_saxpy, wrong_saxpy

pytestmark = pytest.mark.usefixtures("on_cpu")


@pytest.fixture(autouse=True)
def own_test_folder(private_folder):
    """The build's tests, with CTest's own files kept out of the build folder."""
    Path("build").mkdir()
    Path("build/perf").mkdir()
    for program in (BUILD / "perf").glob("perf_*"):
        target = Path("build/perf", program.name)
        if program.suffix == ".cmake":
            target.write_text(
                program.read_text().replace(str(BUILD), str(Path("build").absolute()))
            )
        else:
            target.symlink_to(program)
    scripts = sorted(Path("build/perf").absolute().glob("*.cmake"))
    Path("build/CTestTestfile.cmake").write_text("".join(f'include("{s}")\n' for s in scripts))
    Path("build/DartConfiguration.tcl").write_text(f"BuildDirectory: {Path('build').absolute()}\n")


def ctest(*words, code=0):
    return run(
        "ctest", "-L", "perf", "-R", "saxpy.tuned", "-V", *words, code=code, cwd="build"
    ).stdout


def test_there_is_one_serial_test_for_each_workload_and_variant():
    tests = json.loads(run("ctest", "--show-only=json-v1", "-L", "perf", cwd="build").stdout)[
        "tests"
    ]
    names = {test["name"] for test in tests}
    workloads = ["bandwidth", "reduce", "saxpy", "sort", "transform"]
    assert names >= {f"perf.{w}.{v}" for w in workloads for v in ("tuned", "boost", "stl")}
    for test in tests:
        properties = {entry["name"]: entry["value"] for entry in test["properties"]}
        assert (properties["RUN_SERIAL"], properties["LABELS"]) == (True, ["perf"])


def test_no_other_label_contains_perf():
    labels = run("ctest", "--print-labels", cwd=BUILD).stdout.partition("All Labels:")[2].split()
    assert [label for label in labels if "perf" in label] == ["perf"]


def test_with_nothing_to_compare_with_it_is_skipped_and_says_so():
    output = ctest()
    assert "there is no baseline" in output
    assert "Skipped" in output
    assert "3 new" in perf("summary", code=77).stdout


def test_it_gives_the_dashboard_its_measurements():
    perf("baseline", "record", "saxpy", "--variant", "tuned", "--processes", 2)
    ctest("-T", "Test", code=None)
    (report,) = Path("build/Testing").glob("*/Test.xml")
    values = {
        m.get("name"): m.findtext("Value")
        for m in ElementTree.parse(report).iter("NamedMeasurement")
    }
    assert float(values["float/65536 time (ms)"]) > 0
    assert float(values["float/1048576 bandwidth (GB/s)"]) > 0


def test_without_a_device_it_skips(no_device):
    assert "Skipped" in ctest()


def test_a_broken_kernel_fails_as_wrong(monkeypatch):
    monkeypatch.setenv("CLPERF_CHECK_OPTIONS", f"--kernel-dir ../{wrong_saxpy()}")
    assert "<CTestDetails>3 wrong</CTestDetails>" in ctest(code=8)


def test_a_slowed_kernel_fails_as_slower(monkeypatch):
    perf("baseline", "record", "saxpy", "--sizes", "64k", "--processes", 4)
    monkeypatch.setenv("CLPERF_CHECK_OPTIONS", f"--sizes 64k --kernel-dir ../{slow_saxpy()}")
    output = ctest(code=8)
    assert re.search(r"slower +saxpy/tuned/float/65536 .* lockstep", output)
    assert "reproduce:" in output


def test_in_parallel_it_loses_nothing(monkeypatch):
    monkeypatch.setenv("CLPERF_CHECK_OPTIONS", "--save --sizes 4k")
    run("ctest", "-j8", "-L", "perf", "-R", "saxpy|array", cwd="build")
    assert "4 new" in perf("summary", code=77).stdout
    assert "in 4 series" in perf("history").stdout
