"""How hard a run tries, and which verdicts fail it."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from clperf.model.errors import ClperfError, NoDeviceError
from clperf.model.verdicts import Finding, Verdict


@dataclass(frozen=True)
class Criteria:
    threshold: float | None = None
    """None leaves it to thresholds.toml."""
    strict: bool = False
    fail_on_drift: bool = False
    allow_inconclusive: bool = False
    trusts_rules: bool = False
    """Whether the new code's rules and manifests hold, in place of the stricter of both sides'."""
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

    def marked(self, verdict: Verdict) -> Verdict:
        """With `fails` as these settings have it."""
        fails = verdict.fails_by_default
        if verdict.verdict is Finding.INCONCLUSIVE:
            fails = self.strict or (fails and not self.allow_inconclusive)
        elif verdict.verdict is Finding.DRIFT:
            fails = self.strict or self.fail_on_drift
        elif verdict.verdict is Finding.NEW:
            fails = self.strict
        return replace(verdict, fails=fails)

    @contextmanager
    def needing_a_device(self) -> Iterator[None]:
        """A machine without one is skipped, unless the run is strict."""
        try:
            yield
        except NoDeviceError as error:
            if self.strict:
                raise ClperfError(str(error)) from None
            raise

    def as_options(self) -> dict[str, object]:
        return {
            "threshold": self.threshold and f"{100 * self.threshold:g}%",
            "strict": self.strict,
            "fail-on-drift": self.fail_on_drift,
            "trust-rules": self.trusts_rules,
            "no-all-cores": not self.all_cores,
        }
