"""What users have stored stays whole through kills, full disks and other writers."""

import itertools
import json
import os
import random
import resource
import shutil
import signal
import sqlite3
import subprocess
import time
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

from clperf.model.cases import Case
from clperf.store import history
from clperf.store.baselines import Store
from made_up_history import add_nights, steady
from support import (
    FIXTURES,
    PERF_PY,
    fake_build,
    fake_events,
    is_alive,
    perf,
    read_json,
    run,
    scale,
    verdicts,
    wait_for,
)

FILE = Path("baselines/fake-0/fake.json")
KILLS = 200


def killed_during(write, delay):
    """Calls `write` over and over in a child, which is killed `delay` seconds into it."""
    started, starting = os.pipe()
    if (child := os.fork()) == 0:
        try:
            os.write(starting, b".")
            for count in itertools.count():
                write(count)
        finally:
            os._exit(1)
    os.read(started, 1)
    time.sleep(delay)
    os.kill(child, signal.SIGKILL)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == -signal.SIGKILL
    for end in (started, starting):
        os.close(end)


def record(*words, **options):
    return perf("baseline", "record", "--processes", 2, *words, **options)


@pytest.fixture
def recorded(private_folder):
    fake_build()
    record()
    return FILE.read_bytes()


@pytest.mark.filterwarnings("ignore:.*fork")
class TestKills:
    def test_a_baseline_is_the_old_or_the_new(self, recorded):
        store = Store(Path("baselines"), "fake-0", "Fake 0")
        (first,) = store.load("fake").values()

        def write(count):
            entry = replace(first.entry, seed=100 * kill + count)
            cases = (Case("fake", "tuned", "float", size) for size in range(1000, 1030))
            store.update("fake", dict.fromkeys(cases, replace(first, entry=entry)))

        delays, seen = random.Random(1), set()
        for kill in range(KILLS):
            write(0) if kill == 0 else None
            killed_during(write, delays.uniform(0, 0.03))
            stored = store.load("fake")
            (seed,) = {baseline.entry.seed for baseline in stored.values()}
            assert len(stored) == 30
            seen.add(seed)
        assert len(seen) > 10
        write(0)
        assert sorted(path.name for path in FILE.parent.iterdir() if "tmp" in path.name) == []

    def test_the_history_has_whole_runs_only(self):
        path, delays = Path("history.sqlite"), random.Random(2)
        cases = {f"work/tuned/float/{size}": steady for size in range(1, 21)}
        add_nights(path, 1, cases)
        for _ in range(KILLS):
            killed_during(lambda _: add_nights(path, 1, cases), delays.uniform(0, 0.02))
            with closing(sqlite3.connect(path)) as db:
                tables = ("runs", "points", "details")
                runs, *rows = (
                    db.execute(f"SELECT count(*) FROM {t}").fetchone()[0] for t in tables
                )
                assert rows == [20 * runs] * 2
        assert runs > 10
        with closing(sqlite3.connect(path)) as db:
            assert db.execute("PRAGMA integrity_check").fetchone() == ("ok",)

    def test_the_command_keeps_finished_workloads_and_leaves_no_child(self):
        fake_build(name="early")
        fake_build(name="late", fault="hang")
        driver = subprocess.Popen([*PERF_PY, "baseline", "record", "--processes", "2"])
        wait_for(Path("baselines/fake-0/early.json").exists)
        done = len(fake_events())
        wait_for(lambda: [event for _, event in fake_events()[done:]].count("trial") >= 8)
        driver.kill()
        driver.wait()
        wait_for(lambda: not any(is_alive(pid) for pid, _ in fake_events()))
        assert verdicts("check", "early")[0]["verdict"] == "pass"

    def test_a_grandchild_goes_too(self, on_cpu):
        Path("slow").write_text("#!/bin/sh\nsleep 600 & echo $! >draft; mv draft pid; wait\n")
        Path("slow").chmod(0o755)
        driver = subprocess.Popen([*PERF_PY, "run", "./slow"])
        wait_for(Path("pid").exists)
        driver.kill()
        driver.wait()
        wait_for(lambda: not is_alive(Path("pid").read_text().strip()))


class TestFullDisk:
    """A limit on the size of files makes writes stop halfway, as a full disk does."""

    @staticmethod
    def limited(size):
        return {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))}

    def test_the_baseline_survives(self, recorded, monkeypatch):
        monkeypatch.delenv("FAKE_LOG")
        assert "cannot write" in record("--sizes", 2048, code=2, **self.limited(300)).stderr
        assert FILE.read_bytes() == recorded
        assert not list(FILE.parent.glob("*.tmp"))

    def test_the_history_survives(self, recorded, monkeypatch):
        monkeypatch.delenv("FAKE_LOG")
        perf("check", "--save")
        assert "history.sqlite" in perf("check", "--save", code=2, **self.limited(5000)).stderr
        with history.opened(Path("history.sqlite")) as store:
            assert [len(store.points(series)) for series in store.series()] == [1]

    def test_a_report_that_cannot_be_written_is_no_pass(self, recorded):
        assert "No space left" in perf("check", "--json", "/dev/full", code=2).stderr
        with open("/dev/full", "w") as full:
            done = subprocess.run(
                [*PERF_PY, "check"], stdout=full, stderr=subprocess.PIPE, text=True
            )
        assert (done.returncode, "No space left" in done.stderr) == (4, True)


def test_a_read_only_folder_is_refused_before_measuring_and_can_be_checked_against(recorded):
    as_user = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    FILE.parent.chmod(0o555)
    Path("fake.log").unlink()
    assert "not a writable folder" in run(*as_user, *PERF_PY, "baseline", "record", code=2).stderr
    assert not Path("fake.log").exists()
    run(*as_user, *PERF_PY, "check")
    FILE.parent.chmod(0o755)


def test_writers_of_one_history_lose_nothing(monkeypatch):
    fake_build()
    writers = []
    for number in range(6):
        monkeypatch.setenv("CLPERF_LOCK_DIR", str(Path(f"locks{number}").absolute()))
        writers.append(subprocess.Popen([*PERF_PY, "run", "--save", "--sizes", str(100 + number)]))
    assert [writer.wait() for writer in writers] == [0] * 6
    assert "in 6 series" in perf("history").stdout


DAMAGE = {
    "truncated": (lambda text: text[: len(text) // 2], "line"),
    "conflict": (lambda text: text.replace("\n", "\n<<<<<<< HEAD\n", 1), "line 2"),
    "nan": (lambda text: text.replace('"size": ', '"size": NaN, "_": ', 1), "size is NaN"),
    "newer": (lambda text: text.replace('"schema": 1', '"schema": 2'), "schema 2"),
    "twice": (lambda text: text.replace('"schema": 1', '"schema": 1, "schema": 1'), "twice"),
    "deep": (lambda text: "[" * 100_000, "nests too deeply"),
}


@pytest.mark.parametrize("kind", DAMAGE)
def test_a_damaged_result_file_is_refused_with_its_place(kind):
    damage, said = DAMAGE[kind]
    Path("bad.json").write_text(damage((FIXTURES / "schema-1/results.json").read_text()))
    message = perf("compare", "bad.json", "bad.json", code=2).stderr
    assert "bad.json" in message
    assert said in message


def test_a_file_over_the_limit_is_refused():
    with open("huge.json", "w") as file:
        file.truncate(2**40)
    assert "over the limit of 256 MiB" in perf("history", "huge.json", code=2).stderr


def test_a_damaged_tuning_file_is_not_overwritten(on_cpu):
    Path("tuning").mkdir()
    Path("tuning/cpu.json").write_text('{"schema": 1, "entries": {')
    path = scale(manifest=("[defines]", "[tune]\nWIDTH = [1, 2]\n[defines]"))
    assert "cpu.json: line 1" in perf("tune", path, "--scope", "type", code=2).stderr
    assert Path("tuning/cpu.json").read_text().endswith("{")


def test_a_truncated_history_is_refused_and_left_alone():
    path = Path("history.sqlite")
    add_nights(path, 30, {"work/tuned/float/1": steady})
    path.write_bytes(half := path.read_bytes()[:9000])
    fake_build()
    assert "history.sqlite" in perf("run", "--save", code=2).stderr
    assert path.read_bytes() == half


def test_tuning_and_a_snapshot_of_schema_1_still_open(on_cpu):
    path = scale(manifest=("[defines]", "[tune]\nWIDTH = [1, 2]\n[defines]"))
    Path("tuning").mkdir()
    shutil.copy(FIXTURES / "schema-1/tuning.json", "tuning/cpu.json")
    (verdict,) = verdicts(
        "compare", FIXTURES / "schema-1/perf_scale.snapshot", path, "--threshold", "900%"
    )
    assert verdict["method"] == "lockstep"
    perf("run", path, "--json", "out.json")
    assert read_json("out.json")["results"][0]["tuning"] == {"WIDTH": 2}


class TestHostileBaselines:
    def edit(self, change):
        document = read_json(FILE)
        change(document)
        FILE.write_text(json.dumps(document))

    @pytest.mark.parametrize("field", ["reference", "commit"])
    @pytest.mark.parametrize("value", ["../../build/perf", "--upload-pack=touch made"])
    def test_a_path_or_an_option_is_refused(self, recorded, field, value):
        self.edit(
            lambda document: next(iter(document["recordings"].values())).update({field: value})
        )
        assert "hexadecimal" in perf("baseline", "rebuild", code=2).stderr

    def test_a_case_name_reaches_neither_a_shell_nor_a_path(self, recorded):
        names = [
            "fake/$(touch made)/float/1",
            "../tuned/float/1",
            "fake/tuned/float/1/a=;touch made",
        ]

        def add(document):
            document["cases"] |= dict.fromkeys(names, *document["cases"].values())

        self.edit(add)
        assert [v["verdict"] for v in verdicts("check", code=4)] == ["broken"] * 3 + ["pass"]
        record()
        assert not Path("made").exists()
        assert list(Path("baselines").rglob("*.json")) == [FILE]

    def test_a_file_outside_the_folder_is_not_read(self, on_cpu):
        Path("z.txt").write_text("1 3")
        Path("inside").mkdir()
        axes = ["--variant", "host", "--set", "d=2", "--set", "vector=../z.txt", "--sizes", 8]
        record("qmc", *axes, cwd="inside")
        Path("z.txt").write_text("reading this would be an error")
        shown = perf("check", "qmc", *axes[:2], cwd="inside", code=4).stdout
        assert "its file is outside the project" in shown
