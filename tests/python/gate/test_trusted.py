"""Old code that comes from a commit: the trusted one, and that of a lost reference."""

import os
import shutil
from pathlib import Path

import pytest

import priced_project
from clperf.model.cases import Case
from clperf.model.devices import Device
from clperf.store.trusted import Trusted
from fake_project import git
from priced_project import change
from support import FIXTURES, perf, read_json, run, scale, script, takes, verdicts

QUICK = ["--sizes", 64, "--no-all-cores"]


@pytest.fixture(autouse=True)
def project(on_cpu, monkeypatch):
    priced_project.use_plain_git(monkeypatch)
    monkeypatch.delenv("CLPERF_BASELINES")
    priced_project.start()


def record(*words):
    perf("baseline", "record", *words, "--sizes", 64, "--processes", 2)


def on_a_new_runner(monkeypatch, *options):
    priced_project.clone(*options)
    monkeypatch.setenv("CLPERF_SITE", "runner-4711")
    shutil.rmtree("../cache/references")


def test_a_shallow_clone_with_no_baseline_finds_its_workloads_and_their_old_code(monkeypatch):
    record("./job")
    change(10)
    change(30)
    on_a_new_runner(monkeypatch, "--depth=1")
    before = priced_project.snapshot()
    assert verdicts("check", *QUICK, code=1)[0]["ratio"] == pytest.approx(3)
    assert priced_project.snapshot() == before


def test_what_was_accepted_on_another_branch_excuses_nothing_here():
    record("./job")
    change(10)
    git("switch", "-c", "experiment")
    change(30)
    perf("baseline", "accept", "--sizes", 64, "--processes", 2)
    change(30)
    perf("check", *QUICK)
    git("switch", "-c", "feature", "main")
    change(31)
    assert "is of another branch" in perf("check", *QUICK, code=1).stdout
    git("checkout", "experiment", "--", ".")
    git("commit", "-m", "Squash the experiment")
    assert verdicts("check", *QUICK)[0]["unchanged"]


def test_a_trusted_commit_that_cannot_be_had_fails():
    Path("baselines").mkdir()
    Path("baselines/trusted.toml").write_text(f'commit = "{"1" * 40}"')
    assert verdicts("check", "./job", *QUICK, code=4)[0]["missing"] == "old-code"
    Path("baselines/trusted.toml").write_text('commit = "--all"')
    assert "not the id of a commit" in perf("check", "./job", code=2).stderr


def test_recording_one_workload_or_what_is_missing_vouches_for_no_other(monkeypatch):
    script("other", takes(5))
    first = change(10)
    record("./job", "./other")
    second = change(30)
    record("./other")
    change(30)
    on_a_new_runner(monkeypatch)
    record("./job", "./other", "--missing")
    trusted = Trusted.load(Path("baselines"))
    cases = (Case(name, "tuned", "any", 64) for name in ("job", "other"))
    assert list(map(trusted.commit_for, cases)) == [first, second]


def test_accepting_moves_the_trust_and_retiring_ends_it():
    record("./job")
    accepted = change(30)
    perf("baseline", "accept", "./job", "--sizes", 64, "--processes", 2)
    assert Trusted.load(Path("baselines")).commit == accepted
    perf("baseline", "retire", "./job")
    assert Trusted.load(Path("baselines")).workloads == []


def test_a_case_that_is_recorded_alone_leaves_the_others_at_their_commit():
    cpu, (a, b) = Device("", "", "", "", "cpu"), (Case("w", "tuned", "any", n) for n in (1, 2))
    trusted = Trusted().listing([a, b], cpu, {}).trusting("1" * 40, [a, b], cpu)
    trusted = trusted.trusting("2" * 40, [b], cpu)
    trusted.save(Path())
    assert [Trusted.load(Path()).commit_for(case)[0] for case in (a, b)] == ["1", "2"]
    assert trusted.trusting("3" * 40, [a, b], cpu).commits == {}


def test_the_stored_file_of_schema_1_still_opens():
    trusted = Trusted.load(FIXTURES / "schema-1")
    assert trusted.commit_for(Case.parse("blur/tuned/float/8")).startswith("bbbb")
    assert trusted.commit_for(Case.parse("scale/tuned/float/4096")).startswith("aaaa")


class TestLostReferences:
    def start(self):
        """The kernel lies outside its manifest's folder."""
        Path("perf").mkdir()
        Path("src").mkdir()
        scale(manifest=('"scale.cl"', '"../src/scale.cl"'), folder="src").rename("perf/scale.toml")
        change(10)

    def edit(self, factor):
        Path("src/scale.cl").write_text(
            scale((("2 * x[i]"), factor), folder="..").with_suffix(".cl").read_text()
        )

    def test_an_edit_anywhere_in_what_was_used_is_no_clean_commit(self):
        self.start()
        self.edit("x[i] * 2")
        record("perf/scale.toml")
        (stored,) = Path("perf/baselines").glob("*/scale.json")
        assert [made["dirty"] for made in read_json(stored)["recordings"].values()] == [True]
        assert not Trusted.load(Path("perf/baselines")).commit

    @pytest.mark.parametrize(("committed", "code"), [("x[i] * 2", 0), ("x[i] + x[i]", 4)])
    def test_a_commit_stands_in_only_if_it_holds_the_recorded_sources(self, committed, code):
        self.start()
        self.edit("x[i] * 2")
        record("perf/scale.toml")
        self.edit(committed)
        git("add", "--force", "perf", "src")
        holder = change(10)
        shutil.rmtree("../cache/references")
        said = perf("baseline", "rebuild", "perf/scale.toml", "--sizes", 64, code=code).stdout
        assert holder[:10] in said
        assert ("does not hold src/scale.cl" in said) == bool(code)


class TestBuilds:
    LISTS = """cmake_minimum_required(VERSION 3.25)
project(job NONE)
{}
option(QUICK "" {})
set(cost 30)
if(QUICK)
  set(cost 10)
endif()
configure_file(job.in perf/perf_job @ONLY)
"""

    def start(self, first_line="", *options):
        Path(".git/info/exclude").write_text("/build\n")
        script("job.in", takes("@cost@"))
        Path("CMakeLists.txt").write_text(self.LISTS.format(first_line, "ON"))
        change(10)
        git("switch", "-c", "topic")
        Path("CMakeLists.txt").write_text(self.LISTS.format(first_line, "OFF"))
        change(10)
        run("cmake", "-B", "build", *options)

    def test_one_that_is_older_than_its_sources_fails(self):
        self.start()
        record()
        Path("README.md").write_text("It is no source.")
        change(10)
        perf("check", *QUICK)
        script("job.in", takes(90))
        later = max(path.stat().st_mtime for path in Path("build").rglob("*")) + 1
        os.utime("job.in", (later, later))
        (verdict,) = verdicts("check", *QUICK, code=4)
        assert (verdict["reason"], "job.in" in verdict["message"]) == ("stale-build", True)

    @pytest.mark.parametrize("declared", ["", 'set(BACKEND "" CACHE STRING "")\n'])
    def test_a_required_option_does_not_hide_a_new_default(self, declared):
        required = 'if(NOT BACKEND)\n message(FATAL_ERROR "choose a BACKEND")\nendif()'
        self.start(declared + required, "-DBACKEND=opencl")
        assert verdicts("pull-request", "--base", "main", *QUICK, code=1)[0]["ratio"] > 2.9

    def test_options_that_cannot_be_told_from_defaults_are_said(self):
        required = 'option(SURE "" OFF)\nif(NOT SURE)\n message(FATAL_ERROR "no")\nendif()'
        self.start(required, "-DSURE=ON")
        assert "cannot be told" in perf("pull-request", "--base", "main", *QUICK, code=4).stderr


def test_a_runner_does_not_record_a_regression_over_the_trusted_commit(monkeypatch):
    record("./job")
    change(30)
    on_a_new_runner(monkeypatch)
    record("./job", "--missing")
    assert verdicts("check", *QUICK, code=1)[0]["ratio"] == pytest.approx(3)


@pytest.mark.parametrize(("options", "code"), [([], 1), (["--depth=1"], 4)])
def test_what_was_recorded_before_its_commit_goes_by_the_commit_that_lists_it(
    monkeypatch, options, code
):
    script("other", takes("$(cat cost)"))
    record("./other")
    change(10)
    change(30)
    on_a_new_runner(monkeypatch, *options)
    assert [v["case"] for v in verdicts("check", *QUICK, code=code)] == ["other/tuned/any/64"]


def test_a_manifest_that_nobody_has_recorded_is_mentioned():
    record("./job")
    scale()
    assert "scale.toml has no baseline" in perf("check", *QUICK).stdout


def test_recording_more_at_the_trusted_commit_builds_nothing():
    record("./job")
    said = perf("baseline", "record", "./job", "--missing", "--sizes", 32, "--processes", 2)
    assert "recorded 1" in said.stdout and "old code" not in said.stderr


def test_a_size_that_nobody_has_recorded_is_new_on_a_runner_too(monkeypatch):
    record("./job")
    change(10)
    on_a_new_runner(monkeypatch)
    found = verdicts("check", "--sizes", "32,64", "--no-all-cores")
    assert {v["case"][-2:]: v["verdict"] for v in found} == {"32": "new", "64": "pass"}
