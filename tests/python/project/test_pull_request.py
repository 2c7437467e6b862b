"""`pull-request` in clones of depth 1, alone and through the recipes for CI."""

import os
import re
import shlex
import shutil
from pathlib import Path

import pytest
import yaml

from fake_project import git
from priced_project import change, clone, snapshot, start, use_plain_git
from support import PERF_PY, ROOT, perf, read_json, run, script, verdicts

QUICK = ["--sizes", "64", "--no-all-cores"]
ODD_NAME = "x$(touch${IFS}made)`touch${IFS}made`<b>@team"
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
WORKFLOW, GITLAB = re.findall(
    r"```yaml\n(.*?)```", (ROOT / "docs/pull-requests.md").read_text(), re.S
)
LISTS = """cmake_minimum_required(VERSION 3.25)
project(job NONE)
configure_file(job perf/perf_job COPYONLY)
configure_file(cost perf/cost COPYONLY)
"""


@pytest.fixture(autouse=True)
def plain_git(on_cpu, monkeypatch):
    use_plain_git(monkeypatch)
    script("bin/clperf", f'exec {shlex.join(PERF_PY)} "$@"')
    monkeypatch.setenv("PATH", f"{Path('bin').absolute()}:{os.environ['PATH']}")


def diverged(target="main"):
    """The change doubles the cost of its merge base, and the target has since gone its own way."""
    start()
    Path("CMakeLists.txt").write_text(LISTS)
    git("branch", "-m", target)
    base = change(10)
    git("switch", "-c", "topic")
    change(10, "notes")
    change(20, subject=ODD_NAME)
    git("switch", target)
    change(10, "other")
    return base


def test_the_merge_base_is_fetched_and_the_clone_stays_as_it_is(monkeypatch):
    monkeypatch.delenv("CLPERF_BASELINES")
    base = diverged()
    change(80)
    clone("--depth=1", "--branch=topic")
    before = snapshot()
    words = ["pull-request", "./job", *QUICK, "--base", "main", "--markdown", "comment.md"]
    assert verdicts(*words, code=1)[0]["ratio"] == pytest.approx(2)
    assert snapshot() == before
    comment = Path("comment.md").read_text()
    assert f"{base[:7]} Cost 10" in comment
    line = re.search(r"```sh\n(.*)", comment)[1]
    assert line.startswith(f"clperf compare {base[:12]} . ./job ")
    assert str(Path.cwd().parent) not in comment
    git("switch", "--detach")
    git("-C", "../project", "switch", "topic")
    assert "1 slower" in run("sh", "-c", line, cwd="../project", code=1).stdout


def test_a_later_common_ancestor_beyond_the_edge_of_the_clone_is_found():
    start()
    git("branch", "topic")
    merged = change(10, "merged")
    for _ in range(3):
        change(10)
    git("switch", "topic")
    git("switch", "-c", "side")
    git("merge", "--no-ff", "--no-edit", merged)
    for _ in range(40):
        git("commit", "--allow-empty", "-m", "More")
    git("switch", "topic")
    git("merge", "--no-ff", "--no-edit", "side")
    clone("--depth=1")
    assert perf("pull-request", "--print-base", "--base", "main").stdout == f"{merged}\n"


def test_a_build_of_another_commit_does_not_pass_for_the_change():
    base = diverged()
    run("cmake", "-B", "build")
    Path("build/perf/commit.json").write_text(f'{{"commit": "{base}"}}')
    git("switch", "topic")
    assert "1 slower" in perf("pull-request", "--base", "main", *QUICK, code=1).stdout


def test_what_could_not_be_compared_fails_and_is_said_in_the_comment(monkeypatch):
    diverged()
    clone("--depth=1", "--branch=topic")
    words = ["pull-request", "./job", "--markdown", "comment.md", "--base"]
    perf(*words, "absent", code=2)
    assert "absent" in Path("comment.md").read_text()
    monkeypatch.delenv("CLPERF_DEVICE")
    monkeypatch.setenv("OCL_ICD_VENDORS", str(Path("../bin").absolute()))
    perf(*words, "main", code=4)
    assert "no OpenCL device" in Path("comment.md").read_text()


def run_action(code, **given):
    """Runs the scripts of the action's steps as GitHub would. Returns all that they put out."""
    values = {f"inputs.{name}": spec["default"] for name, spec in ACTION["inputs"].items()}
    values |= {f"inputs.{name}": value for name, value in given.items()}
    values["runner.temp"] = os.environ["RUNNER_TEMP"]
    for step in ACTION["runs"]["steps"]:
        if "run" not in step or "if" in step:
            continue
        output = Path(os.environ["RUNNER_TEMP"], "output")
        output.write_text("")
        settings = {
            k: re.sub(r"\${{ (\S+) }}", lambda m: values[m[1]], v) for k, v in step["env"].items()
        }
        environment = os.environ | settings | {"GITHUB_OUTPUT": str(output)}
        shell = ["bash", "-eo", "pipefail", "-c", step["run"]]
        done = run(*shell, env=environment, code=code if step["id"] == "judge" else 0)
        for name, _, value in (line.partition("=") for line in output.read_text().splitlines()):
            values[f"steps.{step['id']}.outputs.{name}"] = value
    return values | {"log": done.stderr}


def test_the_action_judges_githubs_trial_merge_and_caches_the_base(monkeypatch, tmp_path):
    diverged(ODD_NAME)
    target = git("rev-parse", "HEAD")
    git("switch", "-c", "trial")
    git("merge", "--no-edit", "topic")
    clone("--depth=1")
    (tmp_path / "temp").mkdir()
    for name, value in {
        "GITHUB_REF": "refs/pull/7/merge",
        "GITHUB_SHA": git("rev-parse", "HEAD"),
        "GITHUB_BASE_REF": ODD_NAME,
        "GITHUB_STEP_SUMMARY": tmp_path / "summary.md",
        "RUNNER_TEMP": tmp_path / "temp",
    }.items():
        monkeypatch.setenv(name, str(value))
    Path("../summary.md").write_text("An earlier step.\n")
    values = run_action(1, options=" ".join(QUICK))
    assert values["steps.base.outputs.commit"] == target
    results = Path(values["steps.base.outputs.results"])
    assert (
        Path("../summary.md").read_text()
        == "An earlier step.\n\n" + (results / "comment.md").read_text()
    )
    assert read_json(results / "verdicts.json")["verdicts"][0]["ratio"] == pytest.approx(2)

    # The next push gets a new machine and a new clone, with only what was cached.
    (cached,) = Path("/").glob(values["steps.base.outputs.builds"].lstrip("/"))
    shutil.move(cached, "../saved")
    shutil.rmtree("../temp/clperf-cache")
    shutil.move("../saved", cached)
    again = run_action(1, options=" ".join(QUICK), workloads="job\n", base=ODD_NAME)
    assert f"building {target[:12]}" in values["log"]
    assert f"building {target[:12]}" not in again["log"]
    assert not list(tmp_path.rglob("made"))


def test_the_gitlab_job_judges_the_branch():
    base = diverged()
    clone("--depth=1", "--branch=topic")
    job = yaml.safe_load(GITLAB)["clperf"]
    environment = os.environ | {"CI_MERGE_REQUEST_DIFF_BASE_SHA": base}
    environment["CLPERF_CACHE_DIR"] = job["variables"]["CLPERF_CACHE_DIR"].replace(
        "$CI_PROJECT_DIR", os.getcwd()
    )
    run("sh", "-ec", "\n".join(job["script"]), env=environment, code=1)
    written = [*job["artifacts"]["paths"], job["artifacts"]["reports"]["junit"]]
    assert all("slower" in Path(name).read_text() for name in written)
    assert list(Path(*job["cache"]["paths"]).glob(f"{base[:16]}-*/build"))


def test_no_script_has_a_name_pasted_in_and_the_changes_code_gets_no_token():
    jobs = yaml.safe_load(WORKFLOW)["jobs"]
    steps = [*ACTION["runs"]["steps"], *(step for job in jobs.values() for step in job["steps"])]
    assert not [step for step in steps if "${{" in step.get("run", "")]
    assert not re.search(r"token|secrets", str([ACTION, jobs["judge"]]), re.IGNORECASE)
    assert jobs["judge"]["permissions"] == {"contents": "read"}
    assert jobs["judge"]["steps"][0]["with"]["persist-credentials"] is False
    assert "checkout" not in str(jobs["comment"])


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not installed")
def test_actionlint_takes_the_workflow_and_the_actions_steps():
    git("init")
    Path("action").mkdir()
    shutil.copy(ROOT / "action.yml", "action")
    folder = Path(".github/workflows")
    folder.mkdir(parents=True)
    (folder / "recipe.yml").write_text(WORKFLOW.replace("OWNER/clperf@v0.2.0", "./action"))
    # It looks into the steps of a workflow only, so the action's are put into one.
    inputs = {name: {"type": "string"} for name in ACTION["inputs"]}
    job = {"runs-on": "ubuntu-24.04", "steps": ACTION["runs"]["steps"]}
    rest = yaml.safe_dump({"jobs": {"steps": job}})
    (folder / "steps.yml").write_text(f"on: { ({'workflow_call': {'inputs': inputs}}) }\n{rest}")
    shutil.copy(ROOT / ".github/workflows/release.yml", folder)
    run("actionlint")
