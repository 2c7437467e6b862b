"""The tests of a pytest or CTest suite, as one run saw them."""

from dataclasses import dataclass
from enum import StrEnum

# Among the names of tests, this stands for starting the suite and collecting its tests.
START_UP = ""


class Ending(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    SKIPPED = "skipped"


@dataclass(frozen=True)
class RunOfTest:
    ending: Ending = Ending.PASSED
    time_ns: float = 0
    launches: int = 0
    complaint: str = ""
    """Why it failed."""

    @property
    def is_case(self) -> bool:
        return self.ending is Ending.PASSED and self.launches > 0


Tests = dict[str, RunOfTest]


def ending_as(ending: Ending, tests: Tests) -> list[str]:
    return [name for name, test in tests.items() if test.ending is ending]
