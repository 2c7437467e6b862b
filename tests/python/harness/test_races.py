"""The portable GPU path under Oclgrind, which reports races and accesses out of bounds."""

import re

import pytest

from support import BUILD, edited_kernel, run

SMALL_TILES = ["--tune", "work_group=64", "--tune"]


def reports(name, *words):
    options = ["--data-races", "--uniform-writes", "--check-api"]
    command = [BUILD / "perf" / f"perf_{name}", *words, "--kernel-path", "gpu", "--budget", 0.001]
    done = run("oclgrind", *options, *command, code=None)
    assert "Oclgrind" in done.stdout
    return done.returncode, re.sub(r"\d+ warnings? generated.\n", "", done.stderr)


@pytest.mark.parametrize(
    "words",
    [
        ["saxpy", 3001, 1],
        ["transform", 1500, 1],
        ["bandwidth", 3001, 1],
        ["reduce", 3001, 1, *SMALL_TILES, "items=2"],
        ["scan", 2001, 1, *SMALL_TILES, "items=7"],
        ["scan", 2001, 1, "--type", "double", "--set", "kind=exclusive", *SMALL_TILES, "items=7"],
        ["sort", 300, 1, "--set", "data=pairs"],
        ["sort", 2100, 1, "--type", "float", *SMALL_TILES, "items=8"],
        ["sort", 2100, 1, "--set", "data=pairs", *SMALL_TILES, "items=8"],
    ],
    ids=lambda words: "-".join(map(str, words[:5])),
)
def test_there_is_no_race(words):
    assert reports(*words) == (0, "")


def test_a_missing_barrier_would_be_seen():
    folder = edited_kernel("common.cl", "barrier(CLK_LOCAL_MEM_FENCE);", "")
    assert "data race" in reports("reduce", 3001, 1, "--kernel-dir", folder)[1]
