"""A pull request does not set its own rules, and its base must be the old code."""

import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

import priced_project
from fake_project import git
from support import perf, run, scale, script, takes, verdicts

JOB = ["./job", "--sizes", 64]
APPLICATION = 'command = ["sh", "run.sh"]\noutputs = ["stdout"]\n'
RULE = '[[rule]]\nthreshold = "{}"\n'
KNOWN = '[[failure]]\ncase = "*"\nreason = "a race"\n'
# For what is decided by other things than a time.
UNTIMED = ["--threshold", "9000%", "--no-all-cores"]


@pytest.fixture(autouse=True)
def project(on_cpu, monkeypatch):
    priced_project.use_plain_git(monkeypatch)
    monkeypatch.delenv("CLPERF_BASELINES")
    priced_project.start()


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)


def commit():
    git("add", "--all")
    git("commit", "--allow-empty", "-m", "Change it")


def branch():
    commit()
    git("switch", "-c", "topic")


def judged(*words, code):
    """The verdicts, by their manifests or else their workloads."""
    found = verdicts("pull-request", "--base", "main", *words, code=code)
    return {v["manifest"] or v["case"].split("/")[0]: v for v in found}


def findings(*words, code):
    return {name: v["verdict"] for name, v in judged(*UNTIMED, *words, code=code).items()}


@pytest.mark.parametrize(("base", "change"), [("5%", "900%"), ("900%", "5%")])
def test_the_stricter_threshold_holds_and_the_comment_opens_with_the_edit(base, change):
    write("baselines/thresholds.toml", RULE.format(base))
    branch()
    write("baselines/thresholds.toml", RULE.format(change))
    priced_project.change(20)
    verdict = judged(*JOB, "--markdown", "../comment.md", code=1)["job"]
    run("sh", "-c", verdict["reproduce"], code=1)
    opening = Path("../comment.md").read_text().partition("| verdict")[0]
    assert f'-threshold = "{base}"\n+threshold = "{change}"' in opening
    judged(*JOB, "--trust-rules", code=int(change == "5%"))


def test_a_failure_is_known_only_if_the_base_knows_it_too():
    scale()
    branch()
    scale(("2 * x", "3 * x"))
    write("baselines/known-failures.toml", KNOWN)
    commit()
    assert "only the change lists" in judged(code=3)["scale"]["message"]
    assert judged("--trust-rules", code=0)["scale"]["known"] == "a race"


@pytest.mark.parametrize("order", [1, -1])
def test_rules_belong_to_their_manifest_and_two_of_one_name_are_both_judged(order):
    for name in ("legacy", "product"):
        write(f"{name}/run.sh", "echo 42")
        write(f"{name}/app.toml", APPLICATION)
    write("legacy/baselines/known-failures.toml", KNOWN)
    branch()
    for name in ("legacy", "product"):
        write(f"{name}/run.sh", "echo 13")
    found = judged(*["legacy/app.toml", "product/app.toml"][::order], code=3)
    assert {name: v["fails"] for name, v in found.items()} == {
        "legacy/app.toml": False,
        "product/app.toml": True,
    }


def test_a_renamed_manifest_is_followed_and_a_deleted_one_is_missed():
    write("a/run.sh", "echo 42")
    write("a/blur.toml", APPLICATION)
    scale()
    branch()
    git("mv", "a/blur.toml", "a/gaussian.toml")
    git("rm", "scale.toml")
    write("a/run.sh", "echo 13")
    commit()
    assert findings(code=3) == {"gaussian": "wrong", "scale": "broken"}


@pytest.mark.parametrize("fault", [("2 * x", "3 * x"), ("uint count", "int count"), ("}", "")])
def test_a_change_that_mends_a_kernel_passes(fault):
    scale(fault)
    branch()
    scale()
    commit()
    assert judged(code=0)["scale"]["reason"] == "mended"


def test_a_change_that_only_lowers_the_bar_mends_nothing():
    scale(("2 * x", "3 * x"))
    branch()
    scale(("2 * x", "3 * x"), ("2 * x", "3 * x"))
    commit()
    assert judged(code=3)["scale"]["reason"] == "fails-old-check"


@pytest.mark.parametrize("folder", [".", "kernels"])
def test_a_generated_header_is_not_the_bases_own(folder):
    write(".git/info/exclude", "factor.h\n")
    write(f"{folder}/factor.h", "#define FACTOR 2\n")
    scale(("kernel void", '#include "factor.h"\nkernel void'), folder=folder)
    branch()
    assert judged(*UNTIMED, code=4)["scale"]["missing"] == "old-code"


BY_MACRO = ("2 * x", "FACTOR * x")
DEFAULT = "#ifndef FACTOR\n#define FACTOR 2\n#endif\n"
BY_OLD_CODE = ('expect = "2 * x"', "output = true")


def with_header(lines, folder="inc"):
    scale(BY_MACRO, BY_OLD_CODE)
    write("scale.cl", lines + DEFAULT + Path("scale.cl").read_text())
    write("scale.toml", f'include = ["{folder}"]\n' + Path("scale.toml").read_text())


@pytest.mark.parametrize(
    "lines",
    [
        '#if __has_include("factor.h")\n#include "factor.h"\n#endif\n',
        "#if !__has_include(<factor.h>)\n#else\n#include <factor.h>\n#endif\n",
        '#define OWN "factor.h"\n#if __has_include(OWN)\n#include OWN\n#endif\n',
        '#ifdef NEVER\n#include "factor.h"\n#endif\n#include "factor.h"\n#include "factor.h"\n',
    ],
)
def test_a_header_that_is_included_on_a_condition_is_part_of_the_kernel(lines):
    header = "#pragma once\nconstant int only_once = 1;\n#define FACTOR {}\n"
    write("inc/factor.h", header.format(2))
    with_header(lines)
    branch()
    write("inc/factor.h", header.format(3))
    assert findings(code=3) == {"scale": "wrong"}


@pytest.mark.parametrize(("name", "code"), [("factor.h", 4), ("other.h", 0)])
def test_a_base_that_does_without_a_header_which_git_ignores_is_another_kernel(name, code):
    write(".git/info/exclude", "inc\n")
    with_header('#if __has_include("factor.h")\n#include "factor.h"\n#endif\n')
    branch()
    write(f"inc/{name}", "#define FACTOR 2\n")
    write("scale.cl", f'#include "{name}"\n' + Path("scale.cl").read_text())
    assert judged(*UNTIMED, code=code)["scale"].get("reason") == ("local-files" if code else None)


def test_a_base_that_lacks_the_tuning_which_git_ignores_is_another_kernel():
    write(".git/info/exclude", "tuning\n")
    scale(manifest=("[defines]", "[tune]\nWIDTH = [1, 2]\n[defines]"))
    branch()
    write("tuning/cpu.json", '{"schema": 1, "entries": {"scale": {"WIDTH": 2}}}')
    assert judged(*UNTIMED, code=4)["scale"]["reason"] == "local-files"


@pytest.mark.parametrize("way", ["folder", "link", "include", "data", "function"])
def test_the_base_finds_what_lies_beside_the_repository(way):
    write("../common/factor.h", "#define FACTOR 2\n")
    write("../common/twice.py", "def twice(x): return 2 * x")
    if way == "link":
        Path("inc").symlink_to("../common")
    header = "../common/factor.h" if way == "include" else "factor.h"
    with_header(f'#include "{header}"\n', "inc" if way in ("link", "include") else "../common")
    manifest = Path("scale.toml").read_text()
    if way == "data":
        np.save("../common/x1000.npy", np.linspace(1, 2, 1000, dtype=np.float32))
        manifest = manifest.replace('"random"', '"../common/x{n}.npy"')
    elif way == "function":
        manifest = manifest.replace("output = true", 'reference = "../common/twice.py:twice"')
    write("scale.toml", manifest)
    branch()
    assert findings("--sizes", 1000, code=0)["scale"] in ("pass", "faster")
    write("scale.cl", Path("scale.cl").read_text().replace("FACTOR * x", "3 * x"))
    assert findings("--sizes", 1000, code=3) == {"scale": "wrong"}


@pytest.mark.parametrize("oracle", [("", ""), BY_OLD_CODE])
def test_renaming_the_arguments_changes_no_terms(oracle):
    scale(manifest=oracle)
    perf("baseline", "record", "scale.toml", "--processes", 2)
    branch()
    for path in map(Path, ("scale.cl", "scale.toml")):
        text = path.read_text().replace('"x"', '"input"').replace("* x", "* input")
        path.write_text(text)
    commit()
    assert judged(*UNTIMED, code=0)["scale"]["ratio"]
    assert verdicts("check", *UNTIMED)[0]["method"] == "lockstep"
    write("scale.cl", Path("scale.cl").read_text().replace("2 *", "3 *"))
    perf("check", *UNTIMED, code=3)


def test_a_manifest_that_cannot_be_read_does_not_stop_the_others():
    scale()
    write("run.sh", "echo 42")
    write("app.toml", APPLICATION)
    branch()
    Path("scale.cl").unlink()
    write("run.sh", "echo 13")
    commit()
    assert findings(code=3) == {"scale": "broken", "app": "wrong"}


def test_a_recorded_case_belongs_to_the_suite_on_any_runner(monkeypatch):
    script("job", takes("$1 == 77 ? $(cat cost) : 10"))
    commit()
    perf("baseline", "record", "./job", "--sizes", 77, "--processes", 2)
    shutil.rmtree(next(Path("baselines").glob("cpu-*")))
    branch()
    priced_project.change(20)
    found = verdicts("pull-request", "--base", "main", "./job", "--no-all-cores", code=1)
    assert [v["case"] for v in found if v["fails"]] == ["job/tuned/any/77"]


class TestFilesThatBothSidesUse:
    def start(self, line, more=""):
        write(".git/info/exclude", "made*\nenv\n")
        write("run.sh", line)
        write("app.toml", APPLICATION + more)
        branch()

    @pytest.mark.parametrize(("name", "code"), [("made.mk", 4), ("made.d", 0), ("made.log", 0)])
    def test_a_build_that_misses_local_settings_is_not_the_users(self, name, code):
        write(name, "")
        write("Makefile", "-include made.mk made.d\nall:\n\ttouch made.log; rm made.log")
        self.start("echo 42", 'build = ["make"]\n')
        (verdict, *_) = verdicts("compare", "main", ".", "app.toml", *UNTIMED, code=code)
        assert verdict.get("reason") == ("local-files" if code else None)
        assert not judged(*UNTIMED, code=0)["app"]["fails"]

    @pytest.mark.parametrize(
        ("name", "more", "code"),
        [("made.txt", "", 4), ("made.sh", "", 4), ("made.png", "", 0), ("made.txt", "inputs", 0)],
    )
    def test_one_that_git_ignores_must_be_known_for_data(self, name, more, code):
        write(name, "42")
        self.start(f"cat {name}", more and 'inputs = ["*.txt"]\n')
        assert judged(*UNTIMED, code=code)["app"]["missing"] == ("old-code" if code else None)

    @pytest.mark.parametrize(("edit", "code"), [("print(13)", 4), ("print(42)", 0)])
    def test_an_installed_copy_of_the_project_must_be_both_sides_own(self, edit, code):
        write("src/blur/__main__.py", "print(42)")
        self.start(f"PYTHONPATH={Path.cwd()}/env/site-packages {sys.executable} -SB -m blur")
        for folder in ("src", "env/site-packages"):
            write(f"{folder}/blur/__main__.py", edit)
        commit()
        judged(*UNTIMED, code=code)


def test_a_base_is_built_again_for_another_compiler(monkeypatch):
    write("app.toml", 'command = ["./app"]\nbuild = ["cc"]\n')
    write(".git/info/exclude", "app\n")
    branch()
    monkeypatch.setenv("PATH", f"{Path('../bin').absolute()}:/usr/bin:/bin")
    for version, is_built in (("1", True), ("1", False), ("22", True)):
        if is_built:
            script("../bin/cc", f"# {version}", "cp /bin/true app")
        said = perf("pull-request", "--base", "main", *UNTIMED).stderr
        assert ("building app" in said) == is_built


class TestWhatACheckRestsOn:
    REFERENCE = (
        "import os, sys\n"
        "sys.path.insert(0, os.path.join(os.path.dirname(__file__), 'lib'))\n"
        "from factors import own\n"
        "def f(x): return own.FACTOR * x\n"
    )

    def with_helper(self, factor, folder="."):
        Path(folder).mkdir(exist_ok=True)
        formula = 'expect = "2 * x"', 'reference = "ref.py:f"'
        scale(("2 * x[", f"{factor} * x["), formula, folder=folder)
        write(f"{folder}/ref.py", self.REFERENCE)
        write(f"{folder}/lib/factors/own.py", f"FACTOR = {factor}")

    def test_a_helper_module_is_part_of_it(self):
        self.with_helper(2)
        branch()
        self.with_helper(3)
        commit()
        assert judged(code=3)["scale"]["reason"] == "fails-old-check"

    def test_two_manifests_have_their_own_helpers(self):
        self.with_helper(2, "a")
        self.with_helper(3, "b")
        branch()
        assert len(judged(*UNTIMED, code=0)) == 2

    def test_so_is_a_macro(self):
        for factor, finish in ((2, branch), (3, commit)):
            scale(("2 * x[", "F * x["), ('"2 * x"', '"F * x"'))
            text = Path("scale.toml").read_text()
            write("scale.toml", text.replace("[defines]", f"[defines]\nF = {factor}"))
            finish()
        assert judged(code=3)["scale"]["reason"] == "fails-old-check"


def test_dropping_steps_that_repeat_is_other_work():
    scale()
    write("scale.toml", Path("scale.toml").read_text() + "\n[[steps]]" * 3)
    branch()
    scale()
    commit()
    assert judged(*UNTIMED, code=4)["scale"]["missing"] == "same-work"


@pytest.mark.parametrize(("edited", "code"), [("app.c", 4), ("README", 0)])
def test_a_binary_outside_the_repository_may_hold_the_change(edited, code):
    shutil.copy("/bin/echo", "../program")
    write("app.toml", f'command = ["{Path("../program").resolve()}"]\n')
    write("app.c", "int main() {}")
    branch()
    write(edited, "int main() { return 0; }")
    commit()
    assert judged(*UNTIMED, code=code)["app"]["missing"] == ("old-code" if code else None)


def test_a_binary_that_is_older_than_its_source_is_stale():
    write(".git/info/exclude", "app\n")
    write("app.toml", 'command = ["./app"]\nbuild = ["cc", "app.c", "-o", "app"]\n')
    for name in ("app.c", "other.c"):
        write(name, "int main() {}")
    run("cc", "app.c", "-o", "app")
    branch()
    for name, code in (("other.c", 0), ("app.c", 4)):
        write(name, "int main() { return 0; }")
        (found,) = verdicts("compare", "main", ".", "app.toml", *UNTIMED, code=code)
    assert found["reason"] == "stale-build"


def test_another_tools_file_with_a_command_is_no_manifest():
    scale()
    write("deploy.toml", 'command = "npm run build"\n')
    branch()
    assert list(judged(*UNTIMED, code=0)) == ["scale"]


def test_mending_an_unreadable_manifest_takes_trust():
    scale()
    write("scale.toml", Path("scale.toml").read_text() + "\noops = [")
    branch()
    scale()
    commit()
    assert "--trust-rules" in judged(code=4)["scale"]["message"]
    assert findings("--trust-rules", code=0) == {"scale": "new"}
