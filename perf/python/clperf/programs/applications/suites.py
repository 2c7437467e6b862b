"""Follows a run through the tests of a pytest or CTest suite.

Whatever runs the tests writes a line into the pipe of pauses, and waits for its turn:
`(NAME` before a test, `)NAME NANOSECONDS` after it, with a time that is not the test's, and
`=NAME ENDING COMPLAINT`. Tabs stand between the fields. With no name, the first two enclose
all tests.
"""

import functools
import os
import re
import shutil
import tempfile
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

from clperf.model.errors import ClperfError
from clperf.model.suites import Ending, RunOfTest, Tests
from clperf.programs import working_places
from clperf.programs.ledger import Ledger, Reading, Word
from clperf.system.files import MemoryFile

SIGNS = BEGINS, ENDS, _ = b"(", b")", b"="
ALL_TESTS = ""
_HERE = Path(__file__).parent
# With these, ctest does more than run tests.
_DASHBOARD = re.compile(r"-[DMST]|--(dashboard|test-(model|action)|script|build-and-test)")


@functools.cache
def _plugin_folder() -> tempfile.TemporaryDirectory[str]:
    """Laid out as an installed package, so that a pytest which has it on its path loads it."""
    kept = tempfile.TemporaryDirectory(prefix=working_places.RUN_PREFIX)
    shutil.copyfile(_HERE / "pytest_plugin.py", Path(kept.name, "clperf_pytest.py"))
    (about := Path(kept.name, "clperf_pytest-1.dist-info")).mkdir()
    (about / "METADATA").write_text("Metadata-Version: 2.1\nName: clperf-pytest\nVersion: 1\n")
    (about / "entry_points.txt").write_text("[pytest11]\nclperf = clperf_pytest\n")
    return kept


def marking(command: list[str]) -> list[str]:
    if os.path.basename(command[0]) != "ctest" or any(map(_DASHBOARD.match, command[1:])):
        return command
    return ["/bin/sh", "-c", (_HERE / "each_ctest.sh").read_text(), "sh", *command]


def why_unseen(command: list[str]) -> str:
    """For a run that has shown no test. Empty if it does not look like a suite."""
    if any(re.search(r"\bpy\.?test\b", word) for word in command):
        return "no test was seen; pytest must load plug-ins, and PYTHONPATH belongs in [env]"
    if any(re.search(r"\bctest\b", word) for word in command):
        return "no test was seen; ctest must be the command's first word"
    return ""


@dataclass
class Stretch:
    """A part of a run."""

    time_ns: float = 0
    launches: int = 0
    counts: Reading = field(default_factory=Reading)


class Marks:
    def __init__(self, ledger: Ledger, left_out: Collection[str]) -> None:
        self._ledger = ledger
        self._left_out = MemoryFile("\n".join(left_out).encode())
        self._begun: dict[str, Stretch] = {}
        self.stretches: defaultdict[str, Stretch] = defaultdict(Stretch)
        self.tests: Tests = {}
        self.count = 0

    def environment(self, variables: dict[str, str]) -> list[str]:
        folders = filter(None, [variables.get("PYTHONPATH"), _plugin_folder().name])
        return [f"PYTHONPATH={':'.join(folders)}", f"CLPERF_LEFT_OUT={self._left_out.path}"]

    def _so_far(self, name: str, elapsed_ns: int) -> Stretch:
        head = self._ledger.head
        is_wanted = head[Word.DETAILED] or name == ALL_TESTS
        counts = self._ledger.reading() if is_wanted else Reading()
        return Stretch(elapsed_ns, head[Word.LAUNCHES], counts)

    def take(self, sign: bytes, line: bytes, elapsed_ns: int) -> None:
        name, *fields = line.decode(errors="replace").split("\t")
        self.count += 1
        own = self.stretches[name]
        if sign == BEGINS:
            self._begun[name] = self._so_far(name, elapsed_ns)
        elif sign == ENDS:
            now = self._so_far(name, elapsed_ns)
            then = self._begun.pop(name, now)
            own.time_ns += max(now.time_ns - then.time_ns - int(fields[-1]), 1)
            own.launches += now.launches - then.launches
            own.counts = own.counts.plus(now.counts).minus(then.counts)
        elif name not in self.tests or self.tests[name].ending is not Ending.FAILED:
            self.tests[name] = RunOfTest(Ending(fields[0]), own.time_ns, own.launches, fields[1])

    def require_finished(self, how_it_ended: str) -> None:
        for name in filter(None, self._begun):
            raise ClperfError(f"in the middle of {name}, {how_it_ended}")
