"""Searches the commits between two revisions for the first that is slower, wrong or broken."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from clperf.gate.criteria import Criteria
from clperf.gate.diagnosis import Diagnosis
from clperf.gate.pair_check import PairCheck, failure_of
from clperf.measure.probing import probe
from clperf.measure.request import Request
from clperf.model.cases import Case
from clperf.model.causes import Cause
from clperf.model.errors import ClperfError, UsageError
from clperf.model.job import Job
from clperf.model.verdicts import Finding, Method, Verdict
from clperf.project import compare_operands, git
from clperf.project.build import Build
from clperf.stats.judge import Policy
from clperf.store.thresholds import load_thresholds
from clperf.system import locks
from clperf.system.console import say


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
    def __init__(
        self, request: Request, project: Path, good_name: str, case: Case, all_cores: bool
    ) -> None:
        self._settings, self._project, self._case = request.settings, project, case
        self._paths = request.paths
        self._like = request.paths.build_if_any()
        build = self._build(git.require(project, good_name))
        if not build.has(case):
            raise UsageError(f"{good_name} has no case {case.name}; see `clperf list`")
        self.device, *others = build.devices(request.device)
        if others:
            raise UsageError("bisect works on one device; name it with --device")
        with locks.using_devices([self.device], host=True):
            self._good = probe(self._job(build))
        if not (found := self._good.result).ok:
            raise ClperfError(f"{case.name} is {found.outcome} at {good_name}: {found.message}")
        self._all_cores = all_cores
        self.steps: list[Step] = []

    def _build(self, commit: str) -> Build:
        source = compare_operands.Source(self._paths.build_folder(), commit=commit)
        return source.open(self._project, self._like, self._paths.workloads, [])

    def _job(self, build: Build) -> Job:
        return self._settings.job(build, self.device, self._case)

    def _compare(self, commit: str, policy: Policy) -> Verdict:
        case = self._case
        try:
            build = self._build(commit)
            if not build.has(case):
                return Verdict(case.name, Finding.SKIPPED, message="it does not have the case")
        except ClperfError as error:
            reason = str(error).splitlines()[0].rstrip(":")
            return Verdict(case.name, Finding.SKIPPED, message=reason)
        with locks.using_devices([self.device], host=True):
            new = probe(self._job(build))
            if not new.result.ok:
                return failure_of(new, Method.LOCKSTEP)
            check = PairCheck(policy, self._all_cores, diagnosis=Diagnosis.on(build, self.device))
            return check.judge(self._good, new, self._good.pace)

    def __call__(self, commit: str, policy: Policy) -> Verdict:
        verdict = self._compare(commit, policy)
        self.steps.append(Step(commit, verdict))
        detail = f"{verdict.ratio:.3f}x" if verdict.ratio else verdict.message.partition("\n")[0]
        say(f"{git.describe(self._project, commit)}: {verdict.verdict} ({detail})")
        return verdict


def _search(project: Path, good: str, bad: str, judge: _Judge, policy: Policy) -> list[str]:
    symptom = judge(bad, policy)
    if symptom.verdict not in (Finding.SLOWER, Finding.WRONG, Finding.BROKEN):
        raise ClperfError(f"there is nothing to find: against GOOD, BAD is {symptom.verdict}")
    # A commit counts as bad from half of the whole slowdown, which is far easier to tell.
    policy = replace(policy, threshold=max(policy.threshold, (symptom.ratio or 1) - 1))
    goods, skipped = [good], set()
    while True:
        suspects = git.bisect_order(project, goods, bad)
        commit = next((c for c in suspects if c != bad and c not in skipped), None)
        if commit is None:
            return suspects
        found = judge(commit, policy)
        # When looking for a wrong result, any time at all is good.
        timed = found.ratio is not None and symptom.verdict is not Finding.SLOWER
        if found.verdict is symptom.verdict:
            bad = commit
        elif timed or found.verdict in (Finding.PASS, Finding.FASTER):
            goods.append(commit)
        else:
            skipped.add(commit)


def with_workload(request: Request, case: Case, names: list[str]) -> Request:
    """Unless a manifest was given, the case's own workload is looked for in these revisions."""
    paths = request.paths
    paths = replace(paths, workloads=paths.workloads or [case.workload])
    return replace(request, paths=compare_operands.settled(paths, names, all_revisions=True))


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
    judge = _Judge(request, project, good_name, case, criteria.all_cores)
    folder = request.paths.baselines or project / "baselines"
    policy = Policy(load_thresholds(folder, criteria.threshold).lookup(case.name, judge.device))
    suspects = _search(project, good, bad, judge, policy)
    causes = [c for step in judge.steps if step.commit in suspects for c in step.verdict.causes]
    return Bisection(suspects, judge.steps, causes)
