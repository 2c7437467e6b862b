"""Sizes, case names, thresholds and machine status."""

import contextlib
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from clperf.model.cases import Case
from clperf.model.errors import UsageError
from clperf.model.sizes import parse_axis, parse_sizes, show_size
from clperf.store.thresholds import load_thresholds, parse_threshold
from clperf.system.machine import Conditions, parse_nvidia_status


@pytest.mark.parametrize(
    ("words", "sizes"),
    [
        (["1024,4096"], [1024, 4096]),
        (["1024", "4096"], [1024, 4096]),
        (["4k, 16M"], [4096, 2**24]),
        (["1e6", "1.5K", "2^20"], [10**6, 1536, 2**20]),
        (["2^10..2^12"], [1024, 2048, 4096]),
        (["1e3", "..", "1E5"], [10**3, 10**4, 10**5]),
        (["3..20"], [3, 6, 12, 20]),
    ],
)
def test_sizes(words, sizes):
    assert parse_sizes(words) == sizes


@pytest.mark.parametrize(
    "text", ["", "0", "-1", "1.5", "1,000", "1.000", "2^64", "8..4", "1..", "4kB"]
)
def test_bad_sizes(text):
    with pytest.raises(UsageError):
        parse_sizes([text])


@given(st.integers(1, 2**64 - 1) | st.integers(0, 63).map(lambda power: 2**power))
def test_a_shown_size_reads_back(size):
    assert parse_sizes([show_size(size)]) == [size]


@given(st.text("0123456789^e.,kM -", max_size=12))
def test_any_text_gives_sizes_or_a_usage_error(text):
    with contextlib.suppress(UsageError):
        assert all(1 <= size < 2**64 for size in parse_sizes([text]))


def test_a_case_name_reads_back():
    name = "sort/tuned/uint/1024/data=pairs/distribution=sorted"
    assert Case.parse(name).name == name
    with pytest.raises(UsageError):
        Case.parse("sort/tuned/uint/many")


def test_thresholds():
    assert parse_threshold(" 5% ") == parse_threshold(0.05) == 0.05
    for text in ("5", "0", "-1%", "nan", "2,5%"):
        with pytest.raises(UsageError):
            parse_threshold(text)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("[[rule]]\ntreshold = 0.1", 'rule 1: unknown key "treshold"'),
        ("threshold = 0.1", "out of place"),
        ("[[rule", "not valid TOML"),
    ],
)
def test_a_bad_thresholds_file_is_refused(text, said):
    Path("thresholds.toml").write_text(text)
    with pytest.raises(UsageError, match=said):
        load_thresholds(Path())


def test_throttling_is_read_for_the_right_card():
    table = "0x0A, 1980 MHz, 3201 MHz, 700.00 W, 0x1\n0x1B, 1410 MHz, 1593 MHz, 400.00 W, 0x44\n"
    assert parse_nvidia_status(table, 0x0A)[1] == ""
    clocks, throttling = parse_nvidia_status(table, 0x1B)
    assert "1410 MHz" in clocks
    assert Conditions(throttling=throttling).warnings() == [
        "the GPU is throttled (heat, power cap)"
    ]


def test_changes_of_the_machine_are_named():
    before = Conditions(governor="performance")
    changes = Conditions(governor="powersave", busy_cores=2).changes_since(before)
    assert [cause.message for cause in changes] == [
        "governor performance -> powersave",
    ]


@pytest.mark.parametrize(
    ("text", "values"),
    [("0 3", [0, 3]), ("0..4", [0, 1, 2, 4]), (" 2 .. 11 : 4", [2, 6, 10]), ("1K", [1024])],
)
def test_axes(text, values):
    assert parse_axis("x", text) == values


@given(st.text("0123456789.^:ek- ", max_size=14))
def test_any_axis_gives_numbers_or_a_usage_error(text):
    with contextlib.suppress(UsageError):
        assert all(0 <= value < 2**64 for value in parse_axis("x", text))
