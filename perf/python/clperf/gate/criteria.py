"""Which verdicts fail a run, and the exit code that they give."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from clperf.model.errors import ClperfError, Exit, NoDeviceError
from clperf.model.verdicts import Finding, Verdict


@dataclass(frozen=True)
class Criteria:
    threshold: float | None = None
    """None leaves it to thresholds.toml."""
    strict: bool = False
    fail_on_drift: bool = False

    @property
    def failing(self) -> dict[Finding, Exit]:
        codes = {Finding.WRONG: Exit.WRONG, Finding.BROKEN: Exit.BROKEN}
        as_slower = [Finding.SLOWER] + [Finding.DRIFT] * self.fail_on_drift
        as_slower += [Finding.DRIFT, Finding.INCONCLUSIVE, Finding.NEW] * self.strict
        return codes | dict.fromkeys(as_slower, Exit.SLOWER)

    def exit_code(self, verdicts: list[Verdict]) -> Exit:
        codes = {Finding.SKIPPED: Exit.SKIPPED} | self.failing
        return Exit.worst(
            Exit.FINE if v.known else codes.get(v.verdict, Exit.FINE) for v in verdicts
        )

    def compared_nothing(self, verdicts: list[Verdict]) -> bool:
        """Not so if the device could run none of the cases, which has an exit code of its own."""
        others = {verdict.verdict for verdict in verdicts if not verdict.known}
        unjudged = bool(others) and others <= {Finding.NEW, Finding.SKIPPED}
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
