"""Searches the commits between two revisions for the first that is slower, wrong or broken."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from clperf.gate import run, targets, versions
from clperf.gate.criteria import Criteria
from clperf.gate.plan import Plan
from clperf.gate.versions import Operand, VersionPlan
from clperf.measure.request import Request
from clperf.model.cases import Case
from clperf.model.causes import Cause
from clperf.model.errors import ClperfError, UsageError
from clperf.model.verdicts import Finding, Missing, Verdict
from clperf.project import compare_operands, git
from clperf.system.console import say

# These say that a commit could not be judged, and not that it is bad.
UNJUDGED = (Missing.TIME, Missing.OLD_CODE)


@dataclass(frozen=True)
class Step:
    commit: str
    verdict: Verdict


@dataclass
class Bisection:
    suspects: list[str] = field(default_factory=list)
    """The first bad commit, or all that could be it if some were skipped."""
    steps: list[Step] = field(default_factory=list)
    causes: list[Cause] = field(default_factory=list)
    """Of the earliest commit that was found bad, against GOOD."""


class _Judge:
    def __init__(self, request: Request, criteria: Criteria, good: str, case: Case) -> None:
        self._request, self._criteria, self._case = request, criteria, case
        self._good = Operand(good)
        self._old, *others = versions.open_version(request, self._good, self._good)
        if others:
            raise UsageError("bisect works on one device; name it with --device")
        if not self._old.build.has(case):
            raise UsageError(f"{good[:10]} has no case {case.name}; see `clperf list`")
        self.steps: list[Step] = []

    def _verdict(self, commit: str, least_threshold: float) -> Verdict:
        case, operands = self._case, (self._good, Operand(commit))
        try:
            (new,) = versions.open_version(self._request, operands[1], self._good)
        except ClperfError as error:
            reason = str(error).splitlines()[0].rstrip(":")
            return Verdict(case.name, Finding.SKIPPED, message=reason)
        plan: Plan = VersionPlan(self._request, self._criteria, operands, self._old, new)
        plan.cases = [case]
        if plan.runs_kernels(case):
            plan = targets.aimed([plan])[0]
        with plan.measuring():
            plan.observe()
            family = run.judge_family(plan, case, least=least_threshold)
        # An application is as bad as its worst kernel.
        return min(filter(lambda v: v.fails, family), key=lambda v: v.severity, default=family[0])

    def __call__(self, commit: str, least_threshold: float = 0) -> Verdict:
        verdict = self._verdict(commit, least_threshold)
        self.steps.append(Step(commit, verdict))
        has_figure = verdict.ratio and not verdict.missing
        detail = f"{verdict.ratio:.3f}x" if has_figure else verdict.message.partition("\n")[0]
        say(f"{git.describe(self._request.paths.project(), commit)}: {verdict.verdict} ({detail})")
        return verdict


def _search(project: Path, good: str, bad: str, judge: _Judge) -> list[str]:
    symptom = judge(bad)
    if symptom.missing in UNJUDGED or symptom.verdict in (Finding.NEW, Finding.SKIPPED):
        raise ClperfError(f"BAD cannot be judged against GOOD: {symptom.message}")
    if not symptom.fails:
        raise ClperfError(f"there is nothing to find: against GOOD, BAD is {symptom.verdict}")
    is_slower = symptom.verdict is Finding.SLOWER
    # A commit counts as bad from half of the whole slowdown, which is far easier to tell.
    least = (symptom.ratio or 1) - 1 if is_slower else 0
    goods, skipped = [good], set()
    while True:
        suspects = git.bisect_order(project, goods, bad)
        commit = next((c for c in suspects if c != bad and c not in skipped), None)
        if commit is None:
            return suspects
        found = judge(commit, least)
        # When looking for a wrong result, any time at all is good.
        timed = found.ratio is not None and not (is_slower or symptom.missing)
        if (found.verdict, found.missing) == (symptom.verdict, symptom.missing):
            bad = commit
        elif timed or found.verdict in (Finding.PASS, Finding.FASTER):
            goods.append(commit)
        else:
            skipped.add(commit)


def with_workload(request: Request, case: Case, names: list[str]) -> Request:
    """Unless a manifest was given, the case's own workload is looked for in these revisions."""
    paths = request.paths
    paths = replace(paths, workloads=paths.workloads or [case.workload])
    paths = compare_operands.with_project_and_manifests(paths, names, all_revisions=True)
    if len(paths.by_distinct_names()) > 1:
        raise UsageError(f"name the case's manifest, one of: {', '.join(paths.workloads)}")
    return replace(request, paths=paths)


def bisect(
    good_name: str, bad_name: str, case: Case, request: Request, criteria: Criteria
) -> Bisection:
    """Says each step as it is judged."""
    project = request.paths.project()
    good, bad = (git.require(project, name) for name in (good_name, bad_name))
    if not git.bisect_order(project, [good], bad):
        raise UsageError(f"{bad_name} has no commit that {good_name} lacks; GOOD comes first")
    if git.cut_off(project, [bad], [good]):
        raise UsageError(f"the clone is shallow, and lacks commits after {good_name}; {git.DEEPEN}")
    judge = _Judge(request, criteria, good, case)
    suspects = _search(project, good, bad, judge)
    causes = [c for step in judge.steps if step.commit in suspects for c in step.verdict.causes]
    return Bisection(suspects, judge.steps, causes)
