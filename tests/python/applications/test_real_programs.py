"""What programs need that were not written to be gated."""

import shlex
import shutil
from pathlib import Path

import pytest
from sample_application import KERNELS, MANIFEST, checked, kernels, record, sample

from support import measured, perf, run

pytestmark = pytest.mark.usefixtures("on_cpu")


class TestSteering:
    @pytest.fixture(autouse=True)
    def two_devices(self, monkeypatch):
        monkeypatch.setenv("POCL_DEVICES", "basic pthread")

    def test_only_a_program_that_takes_another_device_is_shown_one(self):
        sample()
        assert not measured("app.toml", "--device", "basic")[0]["warnings"]
        (warning,) = measured("app.toml", "--device", "pthread")[0]["warnings"]
        assert "by itself it takes basic" in warning and "shown only pthread" in warning

    def test_one_that_needs_its_own_choice_is_broken(self):
        sample('command = ["./sample", "second"]')
        assert measured("app.toml", "--device", "pthread")[0]["outcome"] == "ok"
        (result,) = measured("app.toml", "--device", "basic", code=4)
        assert "it runs on pthread" in result["message"]

    def test_a_change_of_its_choice_is_not_steered_away(self):
        sample('command = ["sh", "run.sh"]')
        Path("run.sh").write_text("./sample second")
        record("--device", "pthread")
        Path("run.sh").write_text("./sample passes")
        assert "now takes basic" in checked("--device", "pthread", code=4)[""]["message"]


def test_a_program_without_end_is_gated_by_its_first_launches():
    sample()
    perf("init", "-o", "app.toml", "-f", "--seconds", "0.02", "--", "./sample", "passes", 10**9)
    assert "first_launches = " in Path("app.toml").read_text()
    sample('command = ["./sample", "passes", "1000000000"]\nfirst_launches = 12')
    record()
    kernels("WORK(100)", "WORK(4000)")
    assert checked(code=1)["kernel=add"]["verdict"] == "slower"
    Path("sample.cl").write_text(KERNELS + "kernel void third(global float* y) {}")
    (other,) = checked(code=4).values()
    assert other["missing"] == "same-work" and "4 of add" in other["message"]


def test_the_first_launch_that_differs_is_named_and_can_be_captured():
    sample(MANIFEST)
    record()
    kernels("+= STEP", "+= y[get_global_id(0)] == 2 ? 2 : 1")
    message = checked(code=3)[""]["message"]
    assert "launch 3 of add, which leaves another y" in message
    perf(*shlex.split(message.partition("to save it: clperf ")[2].partition(";")[0]))
    assert "Launch 3 of add" in Path("capture/add.toml").read_text()


def can_sample():
    return (
        shutil.which("perf")
        and not run("perf", "record", "-o", "/dev/null", "true", code=None).returncode
    )


def test_perf_names_the_function_that_the_host_spends_its_time_in():
    if not can_sample():
        pytest.skip("perf is not usable here")
    sample()
    record()
    Path("ponder").touch()
    causes = checked("--threshold", "50%", code=1)[""]["causes"]
    assert [cause["subject"] for cause in causes] == ["", "ponder (sample)"]
