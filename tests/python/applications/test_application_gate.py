"""Applications in `baseline`, `check` and `compare`."""

import contextlib
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from sample_application import KERNELS, MANIFEST, kernels, sample

from clperf.measure.request import Request, Settings
from clperf.measure.runner import in_lockstep
from clperf.model.file_use import Redirect, Redirection, Tracing
from clperf.model.pace import Pace
from clperf.programs import layer, profiling
from clperf.programs.kinds import program_at
from clperf.project.project_paths import ProjectPaths
from support import BUILD, ROOT, measured, perf, read_json, run, verdicts

pytestmark = pytest.mark.usefixtures("on_cpu")

WHOLE = "app/app/any/8"
# So wide that only the planted slowdowns, which are far larger, can cross it.
COARSE = ("--threshold", "300%", "--no-all-cores")


def record(path="app.toml"):
    return perf("baseline", "record", path, "--processes", 2).stdout


def findings(*words, code=0):
    found = verdicts(*words, *COARSE, code=code)
    return {v["case"].partition("=")[2]: v for v in found}


def recorded_cases():
    cases = read_json(next(Path("baselines").glob("*/app.json")))["cases"]
    assert f"{WHOLE}/total=kernels" in cases
    return [case for case in cases if "/total=" not in case]


def git(*words):
    run("git", "-c", "user.name=t", "-c", "user.email=t@localhost", *words)


def test_a_slower_kernel_is_blamed_and_the_users_files_stay():
    sample()
    Path("out.raw").write_text("mine")
    record()
    assert recorded_cases() == [WHOLE, f"{WHOLE}/kernel=add", f"{WHOLE}/kernel=wait_a_while"]
    assert all(v["unchanged"] and v["checked"] == "reference" for v in findings("check").values())

    kernels("WORK(100)", "WORK(2000)")
    found = findings("check", "app.toml", code=1)
    assert (found["add"]["verdict"], found["add"]["method"]) == ("slower", "lockstep")
    assert (
        found["wait_a_while"]["verdict"] != "slower" and "kernel=add" in found["add"]["reproduce"]
    )
    assert Path("out.raw").read_text() == "mine"


def test_outputs_failures_and_renamed_kernels():
    sample()
    record()
    kernels("+= STEP", "+= 2 * STEP")
    (wrong,) = findings("check", "app.toml", code=3).values()
    assert "out.raw is not the reference's" in wrong["message"]
    assert "line 1 is 'first: 16', and was 'first: 8'" in wrong["message"]

    Path("sample.cl").unlink()
    (broken,) = findings("check", "app.toml", code=4).values()
    assert "exited with code 1: line" in broken["message"]

    kernels("wait_a_while", "linger")
    found = findings("check", "app.toml")
    assert [found[k]["verdict"] for k in ("wait_a_while", "linger")] == ["skipped", "new"]
    perf("baseline", "accept", "app.toml", "--processes", 2, "--threshold", "300%")
    assert recorded_cases() == [WHOLE, f"{WHOLE}/kernel=add", f"{WHOLE}/kernel=linger"]
    perf("baseline", "retire", WHOLE, "--everywhere")
    assert not list(Path("baselines").glob("*/app.json"))


def test_the_old_code_never_gets_the_new_codes_binary_cache(monkeypatch):
    sample(MANIFEST + '[env]\nCACHE = "kernels.bin"\n')
    record()
    assert not Path("kernels.bin").exists()
    kernels("WORK(100)", "WORK(2000)")
    monkeypatch.setenv("CACHE", "kernels.bin")
    run("./sample", "passes")
    found = findings("check", "app.toml", code=1)["add"]
    assert (found["verdict"], found["method"]) == ("slower", "lockstep")


def test_a_revision_is_built_or_the_verdict_says_that_it_was_not():
    sample()
    shutil.move("sample", "prebuilt")
    Path(".gitignore").write_text("*\n!*.cl\n!*.toml\n")
    Path("built.toml").write_text(f'{MANIFEST}build = ["cp", "{Path.cwd()}/prebuilt", "sample"]')
    shutil.copy("prebuilt", "sample")
    for words in (["init", "-q"], ["add", "."], ["commit", "-qm", "first"]):
        git(*words)
    unbuilt = findings("compare", "HEAD", ".", "app.toml", code=4)["add"]
    assert (unbuilt["missing"], unbuilt["reason"]) == ("old-code", "shared-files")
    kernels("WORK(100)", "WORK(2000)")
    assert findings("compare", "HEAD", ".", "built.toml", code=1)["add"]["verdict"] == "slower"


def test_a_revisions_build_command_installs_for_the_old_side_alone(tmp_path_factory):
    installed = tmp_path_factory.mktemp("prefix") / "answer"
    Path("app.toml").write_text(
        f'command = ["sh", "-c", "cat {installed} > out"]\noutputs = ["out"]\n'
        f'build = ["cp", "answer.in", "{installed}"]'
    )
    Path("answer.in").write_text("old")
    for words in (["init", "-q"], ["add", "app.toml", "answer.in"], ["commit", "-qm", "first"]):
        git(*words)
    for path in (Path("answer.in"), installed):
        path.write_text("new")
    assert findings("compare", "HEAD", ".", "app.toml", code=3)[""]["verdict"] == "wrong"
    assert installed.read_text() == "new"


@pytest.mark.parametrize("in_work_tree", ["nothing", "the base's program"])
def test_a_pull_request_builds_the_change_too(in_work_tree):
    sample(MANIFEST + 'build = ["sh", "build.sh"]')
    shutil.move("sample", "prebuilt")
    Path(".gitignore").write_text("*\n!*.in\n!*.sh\n!*.toml\n")
    Path("build.sh").write_text(f"cp {Path.cwd()}/prebuilt sample; cp sample.in sample.cl")
    shutil.copy("sample.cl", "sample.in")
    for words in (["init", "-q"], ["add", "."], ["commit", "-qm", "first"], ["tag", "base"]):
        git(*words)
    if in_work_tree != "nothing":
        run("sh", "build.sh")
    Path("sample.in").write_text(KERNELS.replace("WORK(100)", "WORK(2000)"))
    git("commit", "-qam", "second")
    assert findings("pull-request", "--base", "base", code=1)["add"]["verdict"] == "slower"


def job_of(path):
    request = Request(ProjectPaths([path], BUILD), settings=Settings(threads=1))
    build = request.paths.open_build()
    device = build.devices("cpu")[0]
    return request.settings.job(build, device, request.cases(request.workloads(build), device)[0])


def test_it_stands_still_between_its_turns_and_that_time_is_left_out():
    job = job_of(sample(MANIFEST.replace("[8]", "[60]")))
    with contextlib.ExitStack() as resources:
        side = program_at(job.executable).start(job, resources)
        while not side.headway().waits:
            side.request("turn")
        first = side.headway()
        run("sleep", "0.3")
        assert 0 < first.waits < 60 and side.headway() == first
        while not side.headway().ended:
            side.request("turn")
        result = side.finish()
    assert result.ok and not result.message


def test_a_revision_of_clperf_is_watched_by_todays_layer():
    Path("old/perf").mkdir(parents=True)
    Path("old/perf", layer.LIBRARY).write_text("another version")
    overlay = Redirect(Redirection.OVERLAY, str(BUILD), str(Path("old").resolve()))
    job = replace(job_of("saxpy"), tracing=Tracing((overlay,)))
    assert program_at(job.executable).demands(job).peak_bytes > 0


def test_a_pause_within_a_call_is_no_part_of_that_call():
    job = job_of(sample())
    program = program_at(job.executable)
    for _ in range(profiling.PROCESSES):
        with contextlib.ExitStack() as resources:
            side = program.start(job, resources)
            while not side.headway().ended:
                side.request("turn")
                run("sleep", "0" if side.headway().waits else "0.2")
            assert side.finish().ok
    profile = program.profile(job)
    assert 0 < sum(calls.host_ns for calls in profile.calls.values()) < profile.total_ns
    assert profile.host_ns > 0


def test_a_library_that_is_older_than_its_source_is_a_stale_build():
    Path("lib.c").write_text("int answer() { return 42; }")
    Path("main.c").write_text("int answer(); int main() { return answer() - 42; }")
    Path("app.toml").write_text('command = ["./app"]\nbuild = ["sh", "build.sh"]')
    lines = "cc -shared lib.c -o libown.so; cc main.c -o app -L. -lown -Wl,-rpath,'$ORIGIN'"
    Path("build.sh").write_text(lines)
    for words in (["init", "-q"], ["add", "."], ["commit", "-qm", "first"]):
        git(*words)
    run("sh", "build.sh")
    record()
    Path("lib.c").write_text("int answer() { return 6 * 7; }")
    assert "lib.c changed after" in findings("check", "app.toml", code=4)[""]["message"]


@pytest.mark.parametrize("scene", ["busy", "idle"])
def test_a_program_whose_other_threads_go_on_runs_whole(scene):
    job = job_of(sample(MANIFEST.replace("passes", scene)))
    for result in in_lockstep([job, job], Pace(1)):
        assert "whole processes take turns" in result.message and "other threads" in result.message


def test_whatever_it_does_to_files_stays_in_its_own_place():
    Path("data/inner").mkdir(parents=True)
    for name in ("data/inner/a", "kept", "grown", "gone"):
        Path(name).write_text("old\n")
    Path("alias").symlink_to("data")
    Path("steps.sh").write_text(
        """set -e
        [ ! -e made ] || exit 0
        echo new >> grown; rm gone; [ ! -e gone ]; mv data/inner data/moved; [ ! -e alias/inner/a ]
        ln -s "$PWD/kept" link; echo through > link; chmod 0 kept; chmod 600 kept
        mkdir -p made/deep; (cd made/deep; echo here > b; cat ../../grown > c)
        all=$(cat grown kept alias/moved/a made/deep/*)
        [ "$(echo $all)" = "old new through old here old new" ]
        [ "$(echo g* m*)" = "grown made" ]
        """
    )
    Path("app.toml").write_text('command = ["sh", "steps.sh"]')

    def state():
        paths = (
            p
            for name in ("data", "kept", "grown", "gone", "link", "made")
            for p in Path().glob(name)
        )
        return {
            p: (p.stat().st_mtime_ns, p.stat().st_ctime_ns)
            for p in [*paths, *Path("data").rglob("*")]
        }

    before = state()
    (result,) = measured("app.toml")
    assert "makes no OpenCL call" in result["message"] and state() == before


def test_a_program_that_it_makes_is_not_kept_and_its_own_socket_works():
    Path("talk.py").write_text(
        "import socket, tempfile\n"
        "path = tempfile.mkdtemp(dir='/tmp') + '/s'\n"
        "server = socket.create_server(path, family=socket.AF_UNIX)\n"
        "socket.socket(socket.AF_UNIX).connect(path)\n"
    )
    steps = f"cp -f /bin/true made && ./made && {sys.executable} -IS talk.py"
    Path("app.toml").write_text(f'command = ["sh", "-c", "{steps}"]')
    assert "not whole" not in record()
    assert findings("check", "app.toml")[""]["unchanged"]


def test_init_lists_what_it_wrote_but_not_its_cache(monkeypatch):
    sample()
    monkeypatch.setenv("CACHE", "kernels.bin")
    Path("perf").mkdir()
    command = ["sh", "-c", "./sample passes; date +%N > log; echo {n} > 'a b.txt'"]
    perf("init", "-o", "perf/new.toml", "--", *command)
    (result, *_) = measured("perf/new.toml")
    assert [output["name"] for output in result["outputs"]] == ["a b.txt", "out.raw"]
    assert '# "log",  differs' in Path("perf/new.toml").read_text() and not Path("log").exists()


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('command = "./sample passes"', "takes a list of words"),
        ('command = ["a", "{n}"]', "list its values"),
        ('command = ["a"]\nsizes = [1, 2]', "no {n}"),
        ('command = ["a"]\noutput = ["b"]', 'did you mean "outputs"'),
        ('command = ["a"]\n[env]\noutputs = "b"', "slipped into [env]"),
        ('command = ["a"]\noutputs = [{path = "b", atol = -1}]', "from 0 up"),
        ('command = ["a"]\nsource = "a.cl"', "not both"),
    ],
)
def test_a_bad_manifest_is_refused(text, said):
    Path("app.toml").write_text(text)
    assert said in perf("list", "app.toml", code=2).stderr


def test_cmake_builds_the_application_for_its_test():
    sample(MANIFEST.replace("./sample", "{build}/made"))
    Path("CMakeLists.txt").write_text(
        f"""cmake_minimum_required(VERSION 3.25)
        project(own C)
        enable_testing()
        include("{ROOT}/cmake/ClperfWorkload.cmake")
        clperf_add_workload(app MANIFEST app.toml)
        add_executable(made "{Path(__file__).with_name("sample.c")}")
        target_link_libraries(made OpenCL pthread)
        """
    )
    run("cmake", "-S", ".", "-B", "build")
    run("cmake", "--build", "build", "--target", "perf_app")
    record("app")
    said = run("ctest", "--test-dir", "build", "-V", "-L", "perf").stdout
    assert "perf.app.app" in said and "any/8/kernel=add time (ms)" in said


def test_init_names_the_draft_and_accounts_for_every_file_and_variable(monkeypatch):
    monkeypatch.setenv("GEGL_USE_OPENCL", "a secret")
    Path("crack-it.sh").write_text("echo a >> found.txt; touch out_$(ls out_* | wc -l).bin")
    perf("init", "--", "sh", "crack-it.sh")
    draft = Path("crack_it.toml").read_text()
    assert '\n  "found.txt",' in draft and '# "out_0.bin"' in draft
    assert "GEGL_USE_OPENCL" in draft and "secret" not in draft
