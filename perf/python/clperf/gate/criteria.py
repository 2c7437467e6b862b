"""How hard a run tries, which verdicts fail it, and the exit code that they give."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from clperf.model.errors import ClperfError, Exit, NoDeviceError
from clperf.model.verdicts import ONLY_IN_A, Finding, Verdict


@dataclass(frozen=True)
class Criteria:
    threshold: float | None = None
    """None leaves it to thresholds.toml."""
    strict: bool = False
    fail_on_drift: bool = False
    all_cores: bool = True
    rebuilds: bool = True
    """Whether a missing reference is built from its commit."""
    case_budget: float | None = None
    budget: float | None = None
    """In seconds, as is `case_budget`."""
    began: float = field(default_factory=time.monotonic)

    def deadline(self) -> float:
        """For a case that starts now, by `time.monotonic`."""
        for_case = time.monotonic() + (self.case_budget or math.inf)
        return min(for_case, self.began + (self.budget or math.inf))

    @property
    def failing(self) -> dict[Finding, Exit]:
        codes = {Finding.WRONG: Exit.WRONG, Finding.BROKEN: Exit.BROKEN}
        as_slower = [Finding.SLOWER] + [Finding.DRIFT] * self.fail_on_drift
        as_slower += [Finding.DRIFT, Finding.INCONCLUSIVE, Finding.NEW] * self.strict
        return codes | dict.fromkeys(as_slower, Exit.SLOWER)

    def _code(self, verdict: Verdict) -> Exit:
        if verdict.known:
            return Exit.FINE
        if self.strict and verdict.message == ONLY_IN_A:
            return Exit.SLOWER
        return ({Finding.SKIPPED: Exit.SKIPPED} | self.failing).get(verdict.verdict, Exit.FINE)

    def fails(self, verdict: Verdict) -> bool:
        return self._code(verdict) not in (Exit.FINE, Exit.SKIPPED)

    def exit_code(self, verdicts: list[Verdict]) -> Exit:
        return Exit.worst(map(self._code, verdicts))

    def compared_nothing(self, verdicts: list[Verdict]) -> bool:
        """Not so if the device could run none of the cases, which has an exit code of its own."""
        others = [verdict for verdict in verdicts if not verdict.known]
        unjudged = bool(others) and not any(verdict.is_judged for verdict in others)
        return unjudged and self.exit_code(verdicts) is not Exit.SKIPPED

    @contextmanager
    def needing_a_device(self) -> Iterator[None]:
        """A machine without one is skipped, unless the run is strict."""
        try:
            yield
        except NoDeviceError as error:
            if self.strict:
                raise ClperfError(str(error)) from None
            raise
