"""Hands verdicts from a workload's first CTest test to its later ones, within one run of CTest.

Starting Python and the driver takes longer than most cases, so the first test judges every variant.
A later one reads this before it imports anything large.
"""

import hashlib
import json
import os
from contextlib import suppress
from pathlib import Path

# With these, CTest leaves tests out, repeats them or shuffles them.
_NARROWING = ("-R", "-E", "-I", "--tests-", "--exclude-", "--re", "--schedule-", "--preset")


def _parent(file: str) -> bytes:
    return Path(f"/proc/{os.getppid()}/{file}").read_bytes()


def are_coming() -> bool:
    """A wrong guess only wastes time."""
    with suppress(OSError):
        words = os.fsdecode(_parent("cmdline")).split("\0")
        return _parent("comm") == b"ctest\n" and not any(w.startswith(_NARROWING) for w in words)
    return False


def _this_run() -> str:
    """The process of CTest, by its id and its start, and the environment that it gave us."""
    started = _parent("stat").rpartition(b")")[2].split()[19]
    given = sorted(Path("/proc/self/environ").read_bytes().split(b"\0"))
    return hashlib.sha256(repr([os.getppid(), started, given]).encode()).hexdigest()


def waiting_folder(verdicts: Path) -> Path:
    return verdicts / "ahead"


def leave(verdicts: Path, test: str, output: str, code: int) -> None:
    """The test's verdicts are in the `waiting_folder` already."""
    left = {"run": _this_run(), "output": output, "code": code}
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
                if left["run"] == _this_run():
                    told.with_suffix(".json").replace(verdicts / f"{test}.json")
                    print(left["output"], end="")
                    return int(left["code"])
    return None
