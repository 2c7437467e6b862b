"""What keeps the command cheap, counted and not timed. scripts/command_cost.py times it."""

import pstats
import re
import sys

import pytest

from support import PERF_PY, fake_build, perf, run

HEAVY = {"jinja2", "matplotlib", "numpy", "rich", "ruptures", "scipy", "submitit"}


@pytest.mark.parametrize("words", [["--help"], ["run", "--help"], ["run"]])
def test_no_heavy_package_is_imported(words):
    fake_build()
    log = run(sys.executable, "-X", "importtime", *PERF_PY[1:], *words).stderr
    imported = set(re.findall(r"\| +(\w+)$", log, re.MULTILINE))
    assert "argparse" in imported
    assert not imported & HEAVY


def test_work_grows_linearly_with_the_cases():
    def calls(count):
        fake_build(f"build{count}", sizes=list(range(1, count + 1)))
        words = ["--build-dir", f"build{count}", "--baselines", f"baselines{count}"]
        perf("baseline", "record", *words, "--processes", 2)
        reports = ["--json", "v.json", "--markdown", "v.md", "--save"]
        run(
            sys.executable, "-m", "cProfile", "-o", "calls", *PERF_PY[1:], "check", *words, *reports
        )
        return pstats.Stats("calls").total_calls

    few, more, many = map(calls, (1, 4, 20))
    assert (many - more) / 16 < 1.2 * (more - few) / 3
