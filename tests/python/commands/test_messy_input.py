"""Files, paths, locales and terminals as people have them."""

import os
import pty
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from support import BUILD, FIXTURES, PERF_PY, fake_build, measured, perf, run, scale, verdicts


def as_from_windows(path, *edits):
    text = path.read_text()
    for old, new in edits:
        assert old in text
        text = text.replace(old, new)
    path.write_bytes(b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode())


def test_a_baseline_that_was_edited_by_hand():
    fake_build()
    perf("baseline", "record", "--processes", 3)
    edits = [("fake/tuned/float/1024", " Fake/TUNED/ float /1024 "), ('"cases"', '"Cases "')]
    as_from_windows(Path("baselines/fake-0/fake.json"), *edits)
    assert [(v["case"], v["verdict"]) for v in verdicts("check")] == [
        ("fake/tuned/float/1024", "pass")
    ]
    perf("baseline", "record", "--processes", 2)
    assert "1 baselines" in perf("baseline", "show").stdout


def test_a_result_file_that_was_edited_by_hand():
    clean = FIXTURES / "schema-1/results.json"
    messy = Path(shutil.copy(clean, "Résultats du jour.JSON"))
    edits = [('"ok"', '" OK"'), ('"results"', '"Results"'), ("/tuned/", "/Tuned /")]
    as_from_windows(messy, *edits)
    found, expected = (verdicts("compare", path, clean) for path in (messy, clean))
    assert found == expected


def test_paths_with_spaces_and_accents(on_cpu, monkeypatch):
    folder = Path("dossier d'été").absolute()
    (folder / "build/perf").mkdir(parents=True)
    shutil.copy(BUILD / "perf/perf_saxpy", folder / "build/perf")
    for name in ("CLPERF_BASELINES", "CLPERF_CACHE_DIR", "CLPERF_HISTORY", "CLPERF_LOCK_DIR"):
        monkeypatch.setenv(name, str(folder / name))
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    words = ["saxpy", scale(folder=folder), "--variant", "tuned", "--sizes", "4k"]
    words += ["--build-dir", folder / "build"]
    perf("baseline", "record", *words, "--processes", 2)
    found = verdicts("check", *words, "--threshold", "900%", "--save")
    assert [verdict["ratio"] > 0 for verdict in found] == [True, True]


def test_a_comma_decimal_locale(on_cpu, monkeypatch):
    Path("locales").mkdir()
    run("localedef", "-i", "de_DE", "-f", "ISO-8859-1", Path("locales/de_DE").absolute())
    monkeypatch.setenv("LOCPATH", str(Path("locales").absolute()))
    monkeypatch.setenv("LC_ALL", "de_DE")
    assert run("locale", "decimal_point").stdout == ",\n"
    out = run(BUILD / "perf/perf_saxpy", 100, "--variant", "boost", "--budget", "0.01").stdout
    assert re.search(r"^time: \d+\.\d+ ms$", out, re.MULTILINE)
    measured(scale(manifest=("ROUNDS = 64", "ROUNDS = 0.5")))
    Path("plain").write_text("#!/bin/sh\n/usr/bin/printf 'time: %.1f ms\\n' 2\n")
    Path("plain").chmod(0o755)
    assert measured("./plain", "--sizes", 1)[0]["min_ns"] == 2e6
    assert '"2,5%"' in perf("check", "--threshold", "2,5%", code=2).stderr


@pytest.mark.parametrize("no_color", ["", "1"])
def test_no_color(no_color, monkeypatch):
    fake_build(fault="wrong")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.delenv("NO_COLOR", raising=False)
    if no_color:
        monkeypatch.setenv("NO_COLOR", no_color)
    ours, theirs = pty.openpty()
    subprocess.run([*PERF_PY, "check"], stdout=theirs, stderr=theirs)
    output = os.read(ours, 1 << 16).decode()
    assert bool(re.search(r"\x1b\[[\d;]*(3\d|9\d)(;\d+)*m", output)) != bool(no_color)


@pytest.mark.parametrize("words", [["--help"], ["list"], ["devices"]])
def test_a_closed_pipe(words):
    fake_build()
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([*PERF_PY, *words], stdout=writer, stderr=subprocess.PIPE)
    assert done.stderr == b""
