"""`run`, `list`, `devices` and `tune`."""

import csv
import os
import pty
import subprocess
from pathlib import Path

import pytest

from support import PERF_PY, fake_build, perf, read_json, workload


class TestRun:
    def test_a_bare_sizes_sweeps_and_every_output_agrees(self):
        fake_build()
        outputs = ["--json", "out.json", "--csv", "out.csv", "--plot", "out.png"]
        done = perf("run", "fake", "--sizes", "--variant", "all", *outputs)
        results = read_json("out.json")["results"]
        assert [result["size"] for result in results] == [1024, 1024, 2048, 2048, 4096, 4096]
        rows = list(csv.DictReader(Path("out.csv").read_text().splitlines()))
        assert [int(row["min_ns"]) for row in rows] == [result["min_ns"] for result in results]
        assert float(rows[0]["gb_per_s"]) == pytest.approx(8 / 10_000, rel=0.01)
        assert [round(float(row["speed_up"])) for row in rows] == [3, 1] * 3
        assert "3.00x" in done.stdout
        assert done.stderr.splitlines()[-1].startswith("[6/6] fake/host/float/4096")
        assert Path("out.png").read_bytes().startswith(b"\x89PNG")

    @pytest.mark.parametrize(
        ("fault", "outcome", "code"),
        [
            ("die", "broken", 4),
            ("hang", "broken", 4),
            ("skipped", "skipped", 0),
            ("wrong", "wrong", 3),
        ],
    )
    def test_a_failure_costs_only_its_case(self, fault, outcome, code):
        fake_build(fault=fault, fault_size=2)
        perf("run", "--sizes", 1, 2, 3, "--timeout", 3, "--json", "out.json", code=code)
        results = read_json("out.json")["results"]
        assert [result["outcome"] for result in results] == ["ok", outcome, "ok"]
        assert "min_ns" not in results[1]

    def test_a_message_is_no_formula_in_csv_and_one_size_is_plotted(self):
        fake_build(fault="wrong", fault_size=2, message='=1+1,"x"\n')
        perf("run", "--sizes", "1,2", "--csv", "out.csv", "--plot", "out.svg", code=3)
        with Path("out.csv").open(newline="") as file:
            assert [row["message"] for row in csv.DictReader(file)] == ["", '\'=1+1,"x"\n']
        assert "1 elements" in Path("out.svg").read_text()

    def test_all_devices_get_a_file_each(self):
        fake_build()
        perf("run", "--device", "all", "--json", "out.json")
        assert [read_json(f"out-fake-{i}.json")["device"]["index"] for i in (0, 1)] == [
            "0:0",
            "0:1",
        ]

    def test_a_terminal_gets_a_bar(self, monkeypatch):
        fake_build()
        monkeypatch.setenv("TERM", "xterm")
        ours, theirs = pty.openpty()
        subprocess.run([*PERF_PY, "run"], stdout=theirs, stderr=theirs, check=True)
        os.close(theirs)
        shown = os.read(ours, 1 << 16).decode()
        os.close(ours)
        assert "0/1" in shown
        assert "[1/1]" not in shown

    def test_a_closed_pipe_costs_neither_files_nor_the_exit_code(self):
        fake_build(fault="wrong")
        reader, writer = os.pipe()
        os.close(reader)
        done = subprocess.run([*PERF_PY, "run", "--csv", "out.csv"], stdout=writer, stderr=writer)
        os.close(writer)
        assert done.returncode == 3
        assert "wrong" in Path("out.csv").read_text()

    @pytest.mark.parametrize(
        ("words", "said"),
        [
            (["saxby"], 'no workload "saxby"; choose from: fake'),
            (["--variant", "tuned,quick"], 'no variant "quick"'),
            (["--type", "half"], 'no type "half"'),
            (["--set", "op=sum"], 'no parameter "op"'),
            (["--set", "op"], "name=value"),
            (["--sizes", "lots"], 'size "lots"'),
            (["--timeout", "nan"], "seconds"),
            (["--build-dir", "absent"], "no perf_* executables"),
            (["--plot", "out.txt"], ".png"),
            (["--json", "build"], "it is a folder"),
        ],
    )
    def test_bad_usage_is_refused_before_measuring(self, words, said):
        fake_build()
        assert said in perf("run", *words, code=2).stderr
        assert not Path("fake.log").exists()


@pytest.mark.usefixtures("on_cpu")
class TestRealWorkloads:
    def test_run_shows_the_share_of_copy_bandwidth(self):
        done = perf("run", "saxpy", "--sizes", "4k", "--json", "out.json")
        assert "of copy" in done.stdout
        assert read_json("out.json")["copy_bytes_per_second"] > 0

    def test_list_and_devices(self):
        assert "--set op=sum, min, max" in perf("list").stdout
        assert " * " in perf("devices").stdout
        assert "found: 0:0" in perf("devices", "--device", "abacus", code=2).stderr

    def test_a_missing_device_is_skipped_unless_strict(self, no_device):
        perf("check", code=77)
        perf("check", "--strict", code=4)

    def test_tuned_values_are_used_by_the_next_run(self):
        Path("kernels").mkdir()
        perf("tune", "scan", "--sizes", "64k", "--kernel-dir", "kernels", "--threshold", "50%")
        (stored,) = Path("kernels/tuning").glob("*.json")
        workload("scan", "64k", 1, "--kernel-dir", "kernels", "--json", "out.json")
        (result,) = read_json("out.json")["results"]
        assert result["tuning_source"] == f"tuning/{stored.name}"
        assert read_json(stored)["entries"] == {result["tuning_entry"]: result["tuning"]}


class TestTune:
    def tuned(self, widths, *words, file="fake"):
        fake_build(widths=widths)
        Path("kernels").mkdir(exist_ok=True)
        self.said = perf("tune", *words).stdout
        return read_json(f"kernels/tuning/{file}.json")["entries"]

    def test_the_fastest_right_candidate_wins(self):
        # A negative cost is a candidate that computes a wrong result.
        assert self.tuned({"1": 1, "2": 0.9, "4": 0.7, "8": -0.1}) == {"fake": {"width": 4}}
        assert "rejected width=8: wrong" in self.said

    def test_a_negligible_gain_changes_nothing(self):
        assert self.tuned({"1": 1, "2": 0.995}) == {"fake": {"width": 1}}

    def test_other_entries_are_kept(self):
        Path("kernels/tuning").mkdir(parents=True)
        Path("kernels/tuning/maker-gpu.json").write_text(
            '{"schema": 1, "entries": {"x": {"a": 1}}}'
        )
        entries = self.tuned({"1": 1, "2": 0.5}, "--scope", "vendor", file="maker-gpu")
        assert entries == {"fake": {"width": 2}, "x": {"a": 1}}
