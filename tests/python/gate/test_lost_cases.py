"""A case that has a baseline does not vanish, and a rule that does nothing is pointed out."""

import os
import shlex
import signal
import subprocess
from pathlib import Path

import pytest

from support import (
    PERF_PY,
    ROOT,
    fake_build,
    perf,
    read_json,
    run,
    scale,
    script,
    takes,
    verdicts,
    wait_for,
)


def recorded(*words, **settings):
    fake_build(**settings)
    perf("baseline", "record", "--processes", 4, *words)


def findings(*words, code=0):
    return {v["case"]: v["verdict"] for v in verdicts(*words, code=code)}


def test_a_variant_that_is_gone_is_broken_until_it_is_retired():
    recorded("--variant", "all", variants={"tuned": 1, "other": 2})
    fake_build(variants={"tuned": 1})
    gone = verdicts("check", code=4)[0]
    assert (gone["case"], gone["verdict"]) == ("fake/other/float/1024", "broken")
    perf("check", "--variant", "tuned")
    perf("check", "fake", "--variant", "tuned", "--ctest", code=4)
    assert "retired fake/other" in perf(*shlex.split(gone["message"].split("`")[1])).stdout
    assert findings("check", "--strict") == {"fake/tuned/float/1024": "pass"}


def test_a_case_that_is_now_skipped_is_broken():
    recorded()
    fake_build(fault="skipped")
    assert findings("check", code=4) == {"fake/tuned/float/1024": "broken"}


def test_a_workload_that_is_gone_is_broken_unless_the_run_is_narrowed():
    gone = fake_build(name="gone")
    recorded()
    gone.unlink()
    assert findings("check", code=4)["gone"] == "broken"
    perf("check", "fake")
    perf("check", "fake", "--variant", "tuned", "--ctest", code=4)
    perf("baseline", "retire", "gone")
    assert not Path("baselines/fake-0/gone.json").exists()
    perf("check")


def test_a_workload_that_was_recorded_by_its_path_is_judged_with_the_build():
    recorded()
    perf("baseline", "record", script("tools/perf_other", takes(1)), "--processes", 2)
    script("tools/perf_other", takes(3))
    assert findings("check", code=1)["other/tuned/any/1048576"] == "slower"
    Path("tools/perf_other").unlink()
    perf("check", code=4)


def test_a_manifest_that_is_renamed_does_not_shed_its_baselines(on_cpu):
    perf("baseline", "record", scale(), "--processes", 2)
    found = findings("check", scale(manifest=('name = "scale"', 'name = "other"')), code=4)
    assert found == {"scale": "broken", "other/tuned/float/4096": "new"}


def test_retiring_takes_patterns_and_refuses_what_names_nothing():
    recorded("--device", "all", sizes=[1024, 2048])
    assert '"typo"' in perf("baseline", "retire", "fake", "typo", code=2).stderr
    perf("baseline", "retire", code=2)
    perf("baseline", "retire", "*/2048", "--everywhere")
    for path in ("baselines/fake-0/fake.json", "baselines/fake-1/fake.json"):
        assert list(read_json(path)["cases"]) == ["fake/tuned/float/1024"]


def test_a_case_that_only_a_has_fails_unless_that_is_meant():
    fake_build("a", name="gone")
    fake_build("a")
    fake_build("b")
    perf("compare", "a", "b", "--trust-rules")
    perf("compare", "a", "b", "--junit", "report.xml", code=4)
    assert 'errors="1"' in Path("report.xml").read_text()


def test_a_case_that_only_b_skips_is_broken():
    fake_build("a")
    fake_build("b", fault="skipped")
    assert findings("compare", "a", "b", code=4) == {"fake/tuned/float/1024": "broken"}


def test_summary_knows_of_a_test_that_was_killed():
    recorded()
    fake_build(fault="hang")
    test = subprocess.Popen([*PERF_PY, "check", "fake", "--variant", "tuned", "--ctest"])
    wait_for(Path("build/perf/verdicts/fake.tuned.json").exists)
    test.send_signal(signal.SIGKILL)
    test.wait()
    assert findings("summary", code=4) == {"perf.fake.tuned": "broken"}


def test_a_workload_that_leaves_the_project_leaves_the_build():
    scale()
    lists = "cmake_minimum_required(VERSION 3.25)\nproject(p NONE)\n"
    lists += f'include("{ROOT}/cmake/ClperfWorkload.cmake")\n'
    for names in ("ab", "a"):
        declared = "".join(f"clperf_add_workload({name} MANIFEST scale.toml)\n" for name in names)
        Path("CMakeLists.txt").write_text(lists + declared)
        run("cmake", "-B", "build")
        assert {p.name for p in Path("build/perf").glob("perf_*")} == {
            f"perf_{n}.toml" for n in names
        }


def test_values_that_differ_in_letter_case_are_two_cases(on_cpu):
    scale(("2 * x[i];", "2 * x[i]; int PICK;"), ("[defines]", '[defines]\nPICK = ["m", "M"]'))
    words = ["scale.toml", "--sizes", 256]
    perf("baseline", "record", *words, "--processes", 2)
    names = [f"scale/tuned/float/256/PICK={value}" for value in "Mm"]
    assert sorted(findings("check", *words)) == names
    assert list(findings("check", *words, "--set", "pick=M")) == names[:1]


@pytest.mark.parametrize(
    ("pattern", "idle"),
    [
        ('workload = "fkae"', True),
        ('case = "*/doubel/*"', True),
        ('device = "gup"', True),
        ('workload = "other"', False),
        ('device = "cpu"', False),
        ('device = "Fake *"', False),
    ],
)
def test_a_threshold_rule_that_matches_nothing_is_reported(pattern, idle):
    fake_build(name="other")
    recorded("fake")
    Path("baselines/thresholds.toml").write_text(f'[[rule]]\nthreshold = "9%"\n{pattern}\n')
    assert ("rule 1 of" in perf("check", "fake").stdout) == idle


def test_the_built_in_workloads_do_not_pass_for_a_projects_own(on_cpu):
    words = ["check", "saxpy", "--variant", "tuned", "--sizes", 64]
    assert "clperf's built-in workloads" in perf(*words, code=4).stdout
    assert "built-in" not in perf(*words, code=4, cwd=ROOT).stdout


def test_an_exception_in_clperf_is_not_taken_for_slower():
    Path("site").mkdir()
    Path("site/filelock.py").write_text("def __getattr__(name): raise ZeroDivisionError('odd')")
    fake_build()
    failed = perf("check", code=4, env=os.environ | {"PYTHONPATH": "site"})
    assert "clperf itself failed: ZeroDivisionError: odd" in failed.stderr


def test_with_no_build_and_no_name_it_takes_the_programs_that_were_recorded(on_cpu):
    program = script("tools/perf_mine", takes(1))
    perf("baseline", "record", program, "--processes", 2)
    assert {case.split("/")[0] for case in findings("check")} == {"mine"}
    Path(program).unlink()
    advice = perf("check", code=4).stderr.split("`")[1]
    assert "retired mine/" in perf(*shlex.split(advice)).stdout
