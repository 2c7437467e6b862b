"""The reference is the old code, whatever files that is made of."""

import json
import os
import shutil
import socket
import sys
from pathlib import Path

import pytest

from support import BUILD, FIXTURES, perf, read_json, run, scale, script, takes, verdicts

pytestmark = pytest.mark.usefixtures("on_cpu")

ONE = ["./perf_job", "--sizes", 64]


def record():
    return perf("baseline", "record", *ONE, "--processes", 4)


def check(*words, code=0):
    (verdict,) = verdicts("check", *ONE, "--no-all-cores", *words, code=code)
    return verdict


def outline(verdict):
    return verdict["verdict"], verdict["method"], round(verdict["ratio"], 2)


@pytest.mark.parametrize(
    "named", ["data/cost", "$PWD/data/cost", "$(dirname $0)/data/../data/cost", "link"]
)
def test_a_file_that_a_child_reads_is_kept(named):
    Path("data").mkdir()
    Path("data/cost").write_text("10")
    Path("link").symlink_to("data/cost")
    script("perf_job", takes(f"$(cat {named})"))
    record()
    Path("data/cost").write_text("30")
    assert outline(check(code=1)) == ("slower", "lockstep", 3)


@pytest.mark.parametrize("how", ["runpath", "origin", "dlopen"])
def test_a_library_is_kept(how):
    def build_library(cost):
        Path("cost.c").write_text(f"int cost(void) {{ return {cost}; }}")
        run("cc", "-shared", "-fPIC", "cost.c", "-o", "lib/libcost.so")

    Path("lib").mkdir()
    build_library(10)
    loaded = '((int (*)(void))dlsym(dlopen("lib/libcost.so", RTLD_NOW), "cost"))'
    Path("job.c").write_text(
        "#include <dlfcn.h>\n#include <stdio.h>\nint cost(void);\n"
        f'int main(void) {{ printf("time: %d ms\\n", {loaded if how == "dlopen" else "cost"}()); }}'
    )
    place = {"runpath": Path("lib").absolute(), "origin": "$ORIGIN/lib"}.get(how)
    linking = ["-Llib", "-lcost", f"-Wl,-rpath,{place}"] if place else ["-ldl"]
    run("cc", "job.c", "-o", "perf_job", *linking)
    record()
    build_library(20)
    assert outline(check(code=1)) == ("slower", "lockstep", 2)


def test_the_old_code_still_finds_a_file_that_was_deleted():
    script("bin/first", takes(10))
    script("perf_job", "exec bin/first")
    record()
    shutil.rmtree("bin")
    script("perf_job", takes(20))
    assert outline(check(code=1)) == ("slower", "lockstep", 2)


def test_the_old_code_does_not_see_a_file_that_was_added():
    script("perf_job", "cost=10", "[ -f extra.conf ] && . ./extra.conf", takes("cost"))
    record()
    Path("extra.conf").write_text("cost=20")
    assert outline(check(code=1)) == ("slower", "lockstep", 2)


def test_a_project_that_has_moved_keeps_its_reference(monkeypatch):
    script("here/perf_job", takes("$(cat cost)"))
    Path("here/cost").write_text("10")
    monkeypatch.chdir("here")
    record()
    os.rename("../here", "../there é")
    Path("cost").write_text("20")
    assert outline(check(code=1)) == ("slower", "lockstep", 2)


def test_what_the_program_writes_is_no_part_of_its_code():
    script("perf_job", 'date +%N > "$(dirname $0)/stamp"', "cat stamp > /dev/null", takes(10))
    record()
    assert check()["unchanged"]


def test_a_reference_that_has_slowed_alone_is_not_put_down_to_the_machine(impatient, monkeypatch):
    script("perf_job", takes("$(cat cost)"))
    Path("cost").write_text("10")
    record()
    Path("cost").write_text("10\n")
    monkeypatch.setenv("SLOWNESS", "40")
    verdict = check(code=1)
    assert (*outline(verdict), verdict["code_ratio"]) == ("slower", "lockstep", 40, 1)
    assert "differ from the recording's: SLOWNESS" in verdict["message"]


def test_a_faster_machine_does_not_hide_slower_code(monkeypatch):
    script("perf_job", takes(10))
    monkeypatch.setenv("SLOWNESS", "2")
    record()
    monkeypatch.setenv("SLOWNESS", "1")
    script("perf_job", takes(20))
    assert outline(check(code=1)) == ("slower", "lockstep", 2)


def test_unchanged_code_runs_once_and_brings_its_reference_back():
    script("perf_job", takes(10))
    record()
    shutil.rmtree("cache/references")
    verdict = check("--strict")
    assert (verdict["unchanged"], verdict["processes"]) == (True, 1)
    assert "kept" in perf("baseline", "show", *ONE).stdout


class TestWhereTheReferenceIsInDoubt:
    def test_one_that_was_kept_without_its_files_fails_and_names_them(self):
        script("perf_job", takes("$(cat cost)"))
        Path("cost").write_text("10")
        record()
        (folder,) = Path("cache/references").iterdir()
        shutil.rmtree(folder / "root")
        (folder / "files.json").unlink()
        (stored,) = Path("baselines").glob("*/job.json")
        document = read_json(stored)
        for recording in document["recordings"].values():
            recording["date"] = "2020-01-01T00:00:00Z"
        stored.write_text(json.dumps(document))
        Path("cost").write_text("20")
        verdict = check(code=1)
        assert outline(verdict) == ("slower", "stored", 2)
        assert f"{Path('cost').absolute()} could not be kept" in verdict["message"]

    def test_work_in_another_process_is_never_put_down_to_the_machine(self, impatient, monkeypatch):
        call = "import socket; socket.socket(socket.AF_UNIX).connect('server')"
        script("perf_job", f'{sys.executable} -IS -c "{call}"', takes(10))
        with socket.socket(socket.AF_UNIX) as server:
            server.bind("server")
            server.listen(1000)
            assert "is not whole: it talks to another process" in record().stdout
            monkeypatch.setenv("SLOWNESS", "2")
            verdict = check(code=1)
        assert verdict["verdict"] == "slower"
        assert "talks to another process" in verdict["message"]

    def test_a_program_that_cannot_be_traced_does_not_pass(self, monkeypatch):
        refusing = "grep -q 'TracerPid:.0' /proc/self/status || exit 9"
        script("perf_job", refusing, takes("$(cat cost)"))
        Path("cost").write_text("10")
        assert "could not be followed" in record().stdout
        assert check(code=4)["missing"] == "old-code"
        Path("cost").write_text("20")
        assert "could not be followed" in check(code=1)["message"]


@pytest.mark.parametrize(
    "include", ['#include "bias.h"', '#define BIAS_H "bias.h"\n#include BIAS_H']
)
def test_a_header_that_the_options_lead_to_is_kept(include):
    Path("headers").mkdir()
    Path("headers/bias.h").write_text("#define FACTOR 2\n")
    options = f'options = "-I {Path("headers").absolute()}"\nsource ='
    scale(("2 * x", "FACTOR * x"), ("source =", options))
    Path("scale.cl").write_text(f"{include}\n{Path('scale.cl').read_text()}")
    words = ["scale.toml", "--sizes", 256]
    perf("baseline", "record", *words, "--processes", 2)
    # With the new header, the old kernel would be wrong.
    Path("headers/bias.h").write_text("#define FACTOR 3\n")
    Path("scale.cl").write_text(Path("scale.cl").read_text().replace("FACTOR", "(FACTOR - 1)"))
    (verdict,) = verdicts("check", *words, "--threshold", "9000%", "--no-all-cores")
    assert (verdict["method"], verdict["unchanged"]) == ("lockstep", False)


def test_the_tracer_passes_on_how_its_command_ended():
    tracer = [BUILD / "perf/clperf_trace", os.devnull, os.devnull, "/bin/sh", "-c"]
    run(*tracer, "exit 7", code=7)
    run(*tracer, "kill -TERM $$", code=-15)


def test_a_reference_with_the_files_json_of_schema_1_still_runs():
    script("perf_job", takes("$(cat cost)"))
    Path("cost").write_text("10")
    record()
    (folder,) = Path("cache/references").iterdir()
    (folder / "root" / str(Path.cwd()).lstrip("/")).rename(folder / "root/work tree")
    shutil.copy(FIXTURES / "schema-1/files.json", folder)
    Path("cost").write_text("20")
    assert outline(check(code=1)) == ("slower", "lockstep", 2)
