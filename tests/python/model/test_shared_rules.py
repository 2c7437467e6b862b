"""Rules that the harness has too. tests/cpp holds it to the same tables."""

from dataclasses import replace

import pytest

from clperf import __version__
from clperf.model.cases import Case
from clperf.model.errors import UsageError
from clperf.model.results import Result
from clperf.model.sizes import parse_size
from support import BUILD, FIXTURES, perf, run, workload


def rows(name):
    lines = (FIXTURES / name).read_text().splitlines()
    return [line.split() for line in lines if not line.startswith("#")]


@pytest.mark.parametrize(("text", "value"), rows("sizes.txt"))
def test_sizes(text, value):
    if value == "-":
        with pytest.raises(UsageError):
            parse_size(text)
    else:
        assert parse_size(text) == int(value)


@pytest.mark.parametrize(("host", "device", "clock", "harness"), rows("clocks.txt"))
def test_clocks(host, device, clock, harness):
    timed = Result.timed(Case("a", "b", "float", 1), [int(host)])
    assert replace(timed, device_samples_ns=[int(device)]).best_clock == clock
    assert (clock, harness) != ("device", "warns")


def test_driver_and_executables_give_one_version():
    runner = run(BUILD / "perf/clperf_manifest", "--version")
    said = {done.stdout for done in (perf("--version"), workload("saxpy", "--version"), runner)}
    assert said == {f"clperf {__version__}\n"}
