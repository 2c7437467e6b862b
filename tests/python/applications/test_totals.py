"""What an application is judged by besides its time and its kernels'."""

import json
from pathlib import Path

import pytest
from sample_application import checked, kernels, record, sample

from clperf.model.errors import ClperfError, UsageError
from clperf.programs.applications.figures import Figure

pytestmark = pytest.mark.usefixtures("on_cpu")


def test_a_kernel_that_gets_slower_under_a_new_name_is_caught_and_named():
    sample()
    record()
    kernels("add(global float* y) { WORK(100)", "plus(global float* y) { WORK(4000)")
    total = checked(code=1)["total=kernels"]
    assert total["verdict"] == "slower" and "plus has taken the place of add" in str(
        total["causes"]
    )


def test_buffers_that_pile_up_are_counted():
    sample()
    record()
    Path("leak").touch()
    memory = checked(code=1)["total=memory"]
    assert memory["verdict"] == "slower" and memory["values"][1] - memory["values"][0] == 8 << 20
    assert "9 buffers" in memory["message"]


def test_a_program_that_does_without_the_device_is_broken():
    sample('command = ["./sample", "optional"]')
    record()
    kernels("+= STEP", "+= STRIDE")
    message = checked(code=4)[""]["message"]
    assert "CL_BUILD_PROGRAM_FAILURE" in message and "STRIDE" in message


def test_replays_of_a_command_buffer_are_timed():
    sample('command = ["./sample", "replays", "8"]')
    record()
    kernels("WORK(100)", "WORK(4000)")
    assert checked(code=1)["kernel=command-buffers"]["verdict"] == "slower"


def test_a_baseline_without_totals_gains_them():
    sample()
    record()
    (path,) = Path("baselines").glob("*/app.json")
    stored = json.loads(path.read_text())
    stored["cases"] = {name: v for name, v in stored["cases"].items() if "/total=" not in name}
    path.write_text(json.dumps(stored))
    checked(code=0)
    kernels("WORK(100)", "WORK(4000)")
    assert checked(code=1)["total=kernels"]["verdict"] == "slower"


def test_a_first_run_that_answers_otherwise_is_wrong():
    Path("app.toml").write_text('command = ["sh", "run.sh"]\noutputs = ["stdout"]\n')
    Path("run.sh").write_text("echo 42")
    record()
    Path("run.sh").write_text("if [ -e warm ]; then echo 42; else touch warm; echo 0; fi")
    assert checked(code=3)[""]["verdict"] == "wrong"


class TestFigures:
    MANIFEST = r"""
command = ["sh", "run.sh"]
fails_on = "^error:"
[figures]
triad = { pattern = 'Triad (\S+)', unit = "MB/s" }
setup = { pattern = 'set-up (\S+)', unit = "ms" }
"""

    def start(self):
        Path("report").write_text("Triad 900\nset-up 5\n")
        Path("app.toml").write_text(self.MANIFEST)
        Path("run.sh").write_text("cat report")
        record()

    def test_a_rate_that_falls_is_slower_and_a_time_that_falls_is_faster(self):
        self.start()
        Path("report").write_text("Triad 100\nset-up 0.5\n")
        found = checked(code=1)
        triad = found["figure=triad"]
        assert (triad["verdict"], triad["unit"]) == ("slower", "MB/s")
        assert triad["values"] == pytest.approx([900, 100])
        assert found["figure=setup"]["verdict"] == "faster"

    @pytest.mark.parametrize(
        ("report", "said"),
        [("Triad 900\n", "did not print the figure setup"), ("error: no memory\n", "no memory")],
    )
    def test_a_missing_figure_or_an_admitted_failure_is_broken(self, report, said):
        self.start()
        Path("report").write_text(report)
        assert said in checked(code=4)[""]["message"]

    @pytest.mark.parametrize("printed", ["0", "nan", "-3", "1,5", "inf"])
    def test_only_a_number_above_zero_counts(self, printed):
        with pytest.raises(ClperfError, match="not a plain number"):
            Figure(r"is (\S+)", "GB/s").time_in("rate", f"is {printed}")

    @pytest.mark.parametrize(
        ("pattern", "unit", "said"),
        [("(", "ms", "no regular"), ("a", "ms", "one group"), ("(a)", "points", "or a rate")],
    )
    def test_a_bad_one_is_refused(self, pattern, unit, said):
        with pytest.raises(UsageError, match=said):
            Figure.read("score", {"pattern": pattern, "unit": unit})


@pytest.mark.parametrize(
    ("edit", "is_timed"), [("/* Said. */ WORK(100)", False), ("WORK(99)", True)]
)
def test_building_is_timed_only_for_other_text(edit, is_timed):
    sample()
    record()
    kernels("WORK(100)", edit)
    builds = checked(code=0)["total=builds"]
    assert builds["verdict"] == "pass" and bool(builds["time_ns"]) == is_timed
