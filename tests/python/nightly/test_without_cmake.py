"""A night for a project of manifests."""

from pathlib import Path

import pytest

import cdash_stand_in
from fake_project import git
from priced_project import change, snapshot, start, use_plain_git
from support import perf, script, verdicts

MANIFEST = """command = ["./made"]
build = ["cp", "../source", "made"]
outputs = ["stdout"]
"""


@pytest.fixture(autouse=True)
def project(on_cpu, monkeypatch):
    use_plain_git(monkeypatch)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("CLPERF_CHECK_OPTIONS", "--threshold 900% --no-all-cores")
    for name in ("CLPERF_BASELINES", "CLPERF_HISTORY"):
        monkeypatch.delenv(name)
    start()
    Path(".gitignore").write_text("verdicts.json\nhistory.sqlite\nmade\n")
    for path in ("source", "apps/made"):
        script(path, "echo 42")
    Path("apps/app.toml").write_text(MANIFEST)
    change(10)


def test_it_builds_judges_and_submits_and_spares_the_comparison_of_unchanged_sources():
    perf("baseline", "record", "apps/app.toml", "--processes", 2)
    baselines = {path: text for path, text in snapshot().items() if "baselines" in path.parts}
    change(10, "NOTES.md")
    assert {v["unchanged"] for v in verdicts("nightly")} == {True}
    script("source", "echo 43")
    change(10, subject="The culprit")
    with cdash_stand_in.serving() as server:
        said = perf("nightly", "--submit-url", server.url, "--report", "../public", code=3).stdout
    assert b"perf.app" in dict(*server.builds.values())["Test.xml"]
    assert "reproduce: clperf check apps/app.toml" in said
    assert "The culprit" in Path("../public/index.html").read_text()
    assert baselines.items() <= snapshot().items()


def test_what_a_night_records_is_judged_the_next_night_and_missed_when_it_goes():
    assert verdicts("nightly")[0]["verdict"] == "new"
    assert verdicts("nightly")[0]["verdict"] in ("pass", "drift")
    git("rm", "apps/app.toml")
    change(10)
    perf("nightly", code=4)
