"""Programs that only print `time: X ms`."""

import re
from pathlib import Path

import pytest

from clperf.model.errors import ClperfError
from clperf.programs.prints_time import parse_time
from support import measured, perf, verdicts

pytestmark = pytest.mark.usefixtures("on_cpu")


def program(name, body):
    Path(name).write_text(f'#!/bin/sh\necho "$0" >>order\n{body}\n')
    Path(name).chmod(0o755)
    return f"./{name}"


def test_it_is_swept_on_the_chosen_device():
    path = program("perf_old", 'echo "$BOOST_COMPUTE_DEFAULT_DEVICE" >device; echo "time: $1 ms"')
    results = measured(path, "--sizes", "2..4")
    assert [(r["case"], r["min_ns"], r["verified"]) for r in results] == [
        ("old/tuned/any/2", 2e6, False),
        ("old/tuned/any/4", 4e6, False),
    ]
    assert Path("device").read_text().strip() in perf("devices").stdout


def test_it_is_gated_by_taking_turns_with_its_old_self():
    path = program("perf_old", "echo 'time: 1.0 ms'")
    perf("baseline", "record", path, "--sizes", 8, "--processes", 2)
    assert verdicts("check", path, "--sizes", 8)[0]["verdict"] == "pass"
    program("perf_old", "echo 'time: 1.1 ms'")
    Path("order").unlink()
    (verdict,) = verdicts("check", path, "--sizes", 8, code=1)
    assert (verdict["verdict"], verdict["ratio"]) == ("slower", pytest.approx(1.1))
    turns = "".join(
        "A" if "references" in line else "B" for line in Path("order").read_text().splitlines()
    )
    assert re.search("ABABAB|BABABA", turns)


def test_two_programs_are_compared():
    a, b = program("a", "echo 'time: 2 ms'"), program("b", "echo 'time: 1 ms'")
    assert verdicts("compare", a, b, "--sizes", 8)[0]["verdict"] == "faster"


@pytest.mark.parametrize(
    ("body", "said"),
    [
        ("echo 'time: 1 ms'; echo 'ERROR: wrong sum'; exit 255", "exited with code 255"),
        ("kill -SEGV $$", "SIGSEGV"),
        ("sleep 60", "hung"),
    ],
)
def test_a_failure_is_never_a_time(body, said):
    (result,) = measured(program("bad", body), "--sizes", 8, "--timeout", 2, code=4)
    assert said in result["message"]


def test_time_lines():
    assert parse_time("size: 4\r\n Time:  1.5e-3 ms \r\nbuild time: 9 ms\n") == 1500
    refused = {
        "": "0 ",
        "time: 1 ms\n" * 2: "2 ",
        "time: 1,5 ms": "ambiguous",
        "time: 0 ms": "0 ms",
    }
    for output, said in (refused | {"time: nan ms": "nan", "time: 1e999 ms": "1e999"}).items():
        with pytest.raises(ClperfError, match=said):
            parse_time(output)
