"""Causes on their way from real kernels to the verdict."""

from pathlib import Path

import pytest

from support import perf, read_json, scale, verdicts

pytestmark = pytest.mark.usefixtures("on_cpu")

QUICK = ["--no-all-cores", "--sizes", "2^16"]
SCALAR = ("y[i] = ", "for (int k = 0; k < 50; ++k) ((volatile global const float*)x)[i];\n y[i] = ")


def record():
    perf("baseline", "record", scale(), "--sizes", "2^16", "--processes", 2)


def test_a_rule_fails_a_count_that_the_time_does_not_show():
    record()
    scale(manifest=("sizes", "repeat = 2\nsizes"))
    words = ["check", "scale.toml", *QUICK, "--threshold", "9000%"]
    assert verdicts(*words, "--allow-inconclusive")[0]["causes"] == []
    Path("baselines/thresholds.toml").write_text('[[rule]]\nno_more = ["builds", "Launches"]')
    (verdict,) = verdicts(*words, code=1)
    assert [(c["kind"], c["before"], c["after"], c["share"]) for c in verdict["causes"]] == [
        ("launches", 1, 2, None)
    ]
    Path("baselines/thresholds.toml").write_text('[[rule]]\nno_more = "lanches"')
    assert 'did you mean "launches"' in perf(*words, code=2).stderr


def test_drift_says_what_the_compiler_now_makes_of_the_code(impatient, optimise):
    record()
    optimise(False)
    (verdict,) = verdicts("check", "scale.toml", *QUICK)
    assert verdict["verdict"] == "drift"
    assert "scale is no longer vectorised" in verdict["causes"][0]["message"]


def test_explain_prints_both_sides():
    Path("old").mkdir()
    Path("new").mkdir()
    old, new = scale(folder="old"), scale(kernel=SCALAR, folder="new")
    said = perf("explain", old, new, *QUICK, "--assembly", "--profiles", "both.json").stdout
    for part in (
        "side A",
        "side B",
        "+ scale.cl:3: if (i < count) { for",
        "bits in a vector",
        "+++ B",
    ):
        assert part in said
    assert read_json("both.json")["cases"][0]["new"]["compiled"]["scale"]["vector_bits"] == 0
