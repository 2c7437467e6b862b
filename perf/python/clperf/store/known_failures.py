"""Failures that are reported without failing: <baselines>/known-failures.toml."""

from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Self, TypeVar

from clperf.model.devices import Device
from clperf.model.errors import UsageError
from clperf.model.results import KNOWN, Outcome, Result
from clperf.model.verdicts import Verdict
from clperf.system import toml_files

FILE_NAME = "known-failures.toml"

Report = TypeVar("Report", Result, Verdict)


@dataclass(frozen=True)
class Failure:
    case: str
    reason: str
    driver: str = "*"
    setup: str = "*"
    outcome: Outcome = Outcome.WRONG

    def matches(self, case: str, device: Device, setup: str) -> bool:
        pairs = [(case, self.case), (f"{device.platform} {device.driver}", self.driver)]
        return all(fnmatchcase(a.lower(), b.lower()) for a, b in [*pairs, (setup, self.setup)])


def _parse(fields: dict[str, str]) -> Failure:
    outcome = fields.pop("outcome", Outcome.WRONG).lower()
    if outcome not in (Outcome.WRONG, Outcome.BROKEN):
        raise UsageError(f'outcome is "{outcome}", and not wrong or broken')
    failure = Failure(**fields, outcome=Outcome(outcome))
    if not failure.reason:
        raise UsageError("its reason is empty")
    return failure


@dataclass(frozen=True)
class KnownFailures:
    failures: list[Failure]

    @classmethod
    def load(cls, folder: Path) -> Self:
        keys = ["case", "reason"], ["driver", "setup", "outcome"]
        return cls(toml_files.load_list(folder / FILE_NAME, "failure", *keys, _parse))

    def reason_for(self, case: str, found: str, device: Device, setup: str) -> str | None:
        listed = (f for f in self.failures if f.matches(case, device, setup))
        return next((failure.reason for failure in listed if failure.outcome == found), None)

    def applied(self, report: Report, device: Device, setup: str) -> Report:
        """Excuses only the outcome that is listed, and points out a listed case that is right."""
        found = str(report.outcome if isinstance(report, Result) else report.verdict)
        listed = any(failure.matches(report.case, device, setup) for failure in self.failures)
        if reason := self.reason_for(report.case, found, device, setup):
            return replace(report, known=reason, message=f"{KNOWN} ({reason}): {report.message}")
        if not listed or found in (Outcome.WRONG, Outcome.BROKEN, Outcome.SKIPPED):
            return report
        note = f"it is listed in {FILE_NAME}, but now passes"
        return replace(report, message="; ".join(filter(None, [note, report.message])))
