"""An option that names an output replaces only an earlier output of its kind."""

import shutil
from pathlib import Path

import pytest

from support import FIXTURES, fake_build, perf, workload


@pytest.mark.parametrize(
    ("command", "option", "name", "contents"),
    [
        ("check", "--json", "spin.toml", 'source = "spin.cl"'),
        ("check", "--json", "package.json", '{"name": "mine"}'),
        ("check", "--json", "job.json", (FIXTURES / "schema-1/baseline.json").read_text()),
        ("tune", "--json", "cpu.json", (FIXTURES / "schema-1/tuning.json").read_text()),
        ("check", "--markdown", "README.md", "# Mine"),
        ("check", "--junit", "pom.xml", '<?xml version="1.0"?><project/>'),
        ("run", "--csv", "data.csv", "x,y"),
        ("run", "--samples", "perf_job", "#!/bin/sh"),
        ("run", "--plot", "logo.svg", '<?xml version="1.0"?><svg/>'),
        ("pull-request", "--summary", "spin.toml", 'source = "spin.cl"'),
    ],
    ids=lambda word: word[:12],
)
def test_a_file_of_another_kind_stays(command, option, name, contents):
    Path(name).write_text(contents)
    assert name in perf(command, option, name, code=2).stderr
    assert Path(name).read_text() == contents


def test_an_input_stays_by_whatever_name():
    shutil.copy(FIXTURES / "schema-1/results.json", "a.json")
    Path("link.json").symlink_to("a.json")
    assert "an input" in perf("compare", "a.json", "a.json", "--json", "link.json", code=2).stderr
    Path("app.toml").write_text('command = ["cat", "a.json"]')
    assert "an input" in perf("run", "app.toml", "--json", "a.json", code=2).stderr


def test_earlier_outputs_are_replaced():
    fake_build()
    outputs = ["--json", "a.json", "--csv", "b", "--plot", "c.png"]
    for trials in (2, 3):
        perf("run", "fake", "--sizes", 64, "--trials", trials, *outputs)
    for _ in range(2):
        done = perf("compare", "a.json", "a.json", "--markdown", "d", "--junit", "e", code=None)
    assert "name another file" not in done.stderr and Path("e").stat().st_size


def test_force_overwrites_only_a_manifest():
    Path("pyproject.toml").write_text("[project]")
    assert "not a manifest" in perf("init", "-fo", "pyproject.toml", "--", "true", code=2).stderr


def test_an_executable_refuses_too():
    baseline = (FIXTURES / "schema-1/baseline.json").read_text()
    for option, contents in [("--json", "int main;"), ("--json", baseline), ("--samples", "x,y")]:
        Path("mine").write_text(contents)
        assert "did not write" in workload("saxpy", "--list", option, "mine", code=2).stderr
        assert Path("mine").read_text() == contents
    for _ in range(2):
        workload("saxpy", "--list", "--json", "listing.json")
