"""Nobody watching, limits on the account, and being told to stop."""

import os
import pty
import resource
import signal
import sys
from pathlib import Path

import pytest

from clperf.system import guardian, process
from support import (
    PERF_PY,
    fake_build,
    is_alive,
    perf,
    read_json,
    run,
    scale,
    script,
    verdicts,
    wait_for,
)


@pytest.mark.parametrize("redirection", [">&-", "2>&-", ">/dev/full", "2>/dev/full"])
def test_a_closed_or_full_stream_costs_no_report_and_no_exit_code(redirection):
    fake_build("a")
    fake_build("b", scale=1.3)
    command = f'"$@" compare a b --json v.json --junit v.xml {redirection}'
    run("sh", "-c", command, "sh", *PERF_PY, code=1)
    assert all("slower" in Path(name).read_text() for name in ("v.json", "v.xml"))


def test_one_file_that_cannot_be_written_does_not_cost_the_others():
    fake_build()
    done = perf("compare", "build", "build", "--json", "/dev/full", "--junit", "v.xml", code=2)
    assert "1 pass" in done.stdout
    assert Path("v.xml").exists()


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_hang_up_keeps_the_finished_verdicts():
    fake_build(sizes=[1, 2], fault="hang", fault_size=2)
    child, terminal = pty.fork()
    if child == 0:
        signal.signal(signal.SIGHUP, signal.SIG_DFL)
        words = [*PERF_PY, "compare", "build", "build", "--json", "v.json"]
        os.execve(sys.executable, words, os.environ | {"TERM": "xterm"})
    seen = b""
    while b"float/2" not in seen:
        seen += os.read(terminal, 4096)
    os.close(terminal)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 128 + signal.SIGHUP
    assert [verdict["verdict"] for verdict in read_json("v.json")["verdicts"]] == ["pass"]


def test_a_child_may_clean_up_and_one_that_will_not_stop_is_killed(monkeypatch):
    monkeypatch.setattr(guardian, "GRACE_SECONDS", 1)
    script("tidy", "trap 'touch tidied; exit' TERM", "echo ready", "sleep 600 & wait")
    script("deaf", "trap '' TERM", "sleep 600 &", "echo $!", "wait")
    for name in ("./tidy", "./deaf"):
        child = process.Conversation([name], 60)
        said = child.receive()
        child.close()
    assert Path("tidied").exists()
    wait_for(lambda: not is_alive(said))


@pytest.mark.parametrize("limit", [100 << 30, 32 << 20])
def test_a_limit_on_the_size_of_files_is_no_hindrance(on_cpu, limit):
    words = ["compare", scale(), scale(), "--sizes", "4k", "--threshold", "900%"]
    perf(*words, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)))


def test_an_unwritable_cache_is_refused_before_measuring(monkeypatch):
    fake_build()
    Path("file").touch()
    monkeypatch.setenv("CLPERF_CACHE_DIR", "file/cache")
    assert "CLPERF_CACHE_DIR" in perf("baseline", "record", code=2).stderr
    assert not Path("fake.log").exists()


def test_fit_reads_a_spreadsheets_csv():
    rows = [f"{size},{1000 + size + size % 3},\r\n" for size in range(100, 2100, 100)]
    Path("plain.csv").write_text("".join(rows))
    Path("saved.csv").write_text('"Trials, May",,\n,,\nSize,ns,\n' + ",,\r\n".join(rows))
    perf("fit", "plain.csv", "saved.csv", "--json", "fits.json")
    plain, saved = read_json("fits.json")["fits"]
    assert saved == plain | {"name": "saved.csv"}
    Path("saved.csv").write_text("size,ns\n" + rows[0] + "Total,\n")
    assert "line 3" in perf("fit", "saved.csv", code=2).stderr


def test_each_side_can_be_given_a_driver_by_its_icd_file_or_folder():
    pocl = next(Path("/etc/OpenCL/vendors").glob("pocl*.icd"))
    Path("new/etc/OpenCL/vendors").mkdir(parents=True)
    Path("new/etc/OpenCL/vendors/new.icd").write_text(pocl.read_text())
    Path("new/etc/OpenCL/vendors/other.icd").write_text("libabsent.so\n")
    script("job", 'echo "time: $(ls "$OCL_ICD_VENDORS" | wc -l) ms"')
    words = [
        "compare",
        "./job",
        "./job",
        "--sizes",
        8,
        "--no-all-cores",
        "--icd-a",
        pocl,
        "--icd-b",
    ]
    (verdict,) = verdicts(*words, "new", code=1)
    assert verdict["ratio"] == pytest.approx(2)
    assert f"--icd-a {pocl} " in verdict["reproduce"]
    assert f"--icd-b {Path.cwd()}/new" in verdict["reproduce"]
    assert "no OpenCL device" in perf(*words, "new/etc/OpenCL/vendors/other.icd", code=4).stderr
    assert "no .icd file" in perf(*words, "new/etc", code=2).stderr
