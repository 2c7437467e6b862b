"""Hands verdicts from a workload's first CTest test to its later ones, within one run of CTest.

Starting Python and the driver takes longer than most cases, so the first test judges every variant.
A later one reads this before it imports anything large.
"""

import json
from contextlib import suppress
from pathlib import Path

from clperf.system import ctest_run


def waiting_folder(verdicts: Path) -> Path:
    return verdicts / "ahead"


def _occasion(verdicts: Path, workload: str) -> str:
    """A script can build again within one run of CTest. Every build writes the note."""
    built = (verdicts.with_name(name) for name in (f"perf_{workload}", "commit.json"))
    return f"{ctest_run.identity()} {[path.stat().st_mtime_ns for path in built if path.exists()]}"


def leave(verdicts: Path, workload: str, test: str, output: str, code: int) -> None:
    """The test's verdicts are in the `waiting_folder` already."""
    left = {"occasion": _occasion(verdicts, workload), "output": output, "code": code}
    (waiting_folder(verdicts) / f"{test}.told").write_text(json.dumps(left))


def repeat(words: list[str]) -> int | None:
    """If this command line is that of a test that has been judged, says what it would have said,
    and returns its exit code. That works once."""
    match words:
        case ["check", workload, "--variant", variant, "--ctest", "--build-dir", build]:
            verdicts, test = Path(build, "perf/verdicts"), f"{workload}.{variant}"
            with suppress(OSError, ValueError):
                told = waiting_folder(verdicts) / f"{test}.told"
                left = json.loads(told.read_bytes())
                told.unlink()
                if left["occasion"] == _occasion(verdicts, workload):
                    told.with_suffix(".json").replace(verdicts / f"{test}.json")
                    print(left["output"], end="")
                    return int(left["code"])
    return None
