"""Sets a suite's tests beside the old side's. Only those that pass on both are timed, so one that
is added changes neither the whole nor the totals, and one that is lost hides nothing there."""

import contextlib
import functools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Self

from clperf.gate import proofs
from clperf.gate.judge_case import CaseJudge
from clperf.gate.old_side import NoOldCodeError
from clperf.gate.proofs import Doubt
from clperf.measure import probing
from clperf.model import parts
from clperf.model.cases import Case
from clperf.model.errors import ClperfError
from clperf.model.job import Job
from clperf.model.suites import START_UP, Ending, RunOfTest, Tests, ending_as
from clperf.model.verdicts import Finding, Missing, Reason, Verdict
from clperf.programs.kinds import program_at

_ABSENT = RunOfTest(Ending.SKIPPED)


def _tests_of(job: Job) -> Tests:
    """A program that does not run is left to its own case, to say why."""
    with contextlib.suppress(ClperfError):
        return program_at(job.executable).tests(replace(job, case=parts.whole_of(job.case)))
    return {}


def lost(case: Case, how: str, *, is_trusted: bool) -> Verdict:
    finding = Finding.SKIPPED if is_trusted else Finding.BROKEN
    message = f"it passed on the device, and now it {how}"
    return Verdict(case.name, finding, message=message, reason=Reason.NO_LONGER_CHECKED)


@dataclass(frozen=True)
class Suite:
    """Any other program has no tests."""

    before: Tests = field(default_factory=dict)
    now: Tests = field(default_factory=dict)
    has_old_code: bool = False
    recorded: Tests = field(default_factory=dict)
    """Those that have a baseline, which are owed even if the old code fails them today."""

    @classmethod
    def of(cls, judge: CaseJudge, recorded_parts: Iterable[str]) -> Self:
        if not (now := _tests_of(judge.job)):
            return cls()
        passing = {name: now[name] for name in ending_as(Ending.PASSED, now)}
        if judge.old is None:
            return cls(passing, now)
        names = filter(None, map(parts.test_in, recorded_parts))
        recorded = dict.fromkeys(names, RunOfTest(launches=1))
        if judge.old.baseline and judge.old.is_same_code(probing.probe(judge.job)):
            return cls(now | recorded, now)
        with contextlib.suppress(NoOldCodeError):
            if before := _tests_of(judge.old.job(judge.job)):
                return cls(before, now, has_old_code=True, recorded=recorded)
        # A baseline knows only the tests that use the device.
        unknown = {n: test for n, test in passing.items() if not (recorded and test.is_case)}
        return cls(unknown | recorded, now)

    @functools.cached_property
    def left_out(self) -> frozenset[str]:
        """Collecting more tests takes longer, so then that does not count."""
        before, now = (set(ending_as(Ending.PASSED, each)) for each in (self.before, self.now))
        differ = self.has_old_code and self.before.keys() != self.now.keys()
        return frozenset(before ^ now) | ({START_UP} if differ else set())

    def narrowed(self, judge: CaseJudge) -> CaseJudge:
        return replace(judge, job=replace(judge.job, left_out=self.left_out))

    def untimed(self, whole: Case, *, is_trusted: bool) -> Iterator[Verdict]:
        """For the tests that fail, and those that are cases on one side alone."""
        owed = self.before | self.recorded
        for name in owed | self.now:
            case = parts.case_for(whole, f"{parts.TEST}={name}")
            before, now = owed.get(name, _ABSENT), self.now.get(name, _ABSENT)
            if now.ending is before.ending is Ending.FAILED:
                said = "it fails, as it did before"
                yield Verdict(case.name, Finding.SKIPPED, message=said, reason=Reason.MINOR_PART)
            elif now.ending is Ending.FAILED:
                yield Verdict(case.name, Finding.WRONG, message=f"it fails: {now.complaint}")
            elif before.is_case and not now.is_case:
                how = "launches no kernel" if now.ending is Ending.PASSED else "does not run"
                yield lost(case, how, is_trusted=is_trusted)
            elif name in self.recorded and name in self.left_out:
                doubt = Doubt(Reason.NO_OLD_CODE, "the reference no longer passes it")
                yield proofs.unproven(case.name, Missing.OLD_CODE, doubt)
            elif now.is_case and before.ending is not Ending.PASSED:
                said = "the old code did not pass it, so it is left out of the whole and the totals"
                yield Verdict(case.name, Finding.NEW, message=said)
