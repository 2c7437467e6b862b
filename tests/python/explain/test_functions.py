"""Which of the host's functions, which launch and which line a change is put down to."""

from clperf.explain import divergence, functions, source
from clperf.model.causes import Cause, Kind
from clperf.model.digests import Digest, DigestedLaunch
from clperf.model.profiles import HostSamples


def named(olds, news):
    old, new = (
        [HostSamples("perf", 1e6, {tuple(s.split()): n for s, n in run.items()}) for run in side]
        for side in (olds, news)
    )
    return [c.subject for c in functions.causes(Cause(Kind.HOST, "", "", 200e6, 300e6), old, new)]


USUAL = {"main load": 100, "main work": 100}


def test_the_innermost_function_that_has_the_growth_is_named():
    assert named([USUAL] * 3, [USUAL | {"main work check sum": 100}] * 3) == ["sum"]
    spread = {f"main work check {name}": 25 for name in "abcd"}
    assert named([USUAL] * 3, [USUAL | spread] * 3) == ["check"]


def test_a_slow_spell_names_nothing():
    assert named([USUAL] * 3, [USUAL | {"main load": 400}] * 2 + [USUAL]) == []


def test_a_function_that_was_only_renamed_is_not_blamed():
    assert named([USUAL] * 3, [{"main load": 200, "main toil": 100}] * 3) == ["load"]


def launches(*sums):
    digests = (Digest(str(each), each) for each in sums)
    return [DigestedLaunch("k", n, {}, {"y": each}) for n, each in enumerate(digests, 1)]


def test_rounding_and_unsteady_memory_are_passed_over():
    runs = launches(1, 5, 3), launches(1, 6, 3), launches(1 + 1e-7, 7, 4)
    assert divergence.first(runs, allows_rounding=True).launch.number == 3
    assert divergence.first(runs, allows_rounding=False).launch.number == 1


def test_a_line_of_generated_source_is_placed_in_the_file_that_it_came_from():
    lines = source.lines_of("#define T int\n{\n  sum += 2;\n}\n")
    found = source.placed(lines, {"made.py": "{\n{\n\n    sum += 2;\n"})
    assert [line.place for line in found] == ["line 1", "line 2", "made.py:4", "line 4"]
