"""Finds the commit that made a case slower, or wrong. Commits are built in the cache and run in
lockstep against GOOD; one that does not build or cannot be judged is skipped."""

import argparse
from dataclasses import dataclass, field, replace
from pathlib import Path

from clperf.commands import options
from clperf.measure.comparison import compare_in_lockstep, find_pace
from clperf.model.errors import ClperfError, Exit, UsageError
from clperf.model.job import Job
from clperf.model.results import Case, Finding, Verdict
from clperf.project import git, project_paths, revisions
from clperf.project.build import Build
from clperf.reporters.terminal import say
from clperf.stats.judge import Policy
from clperf.store.thresholds import load_thresholds
from clperf.system import documents, locks


@dataclass(frozen=True)
class Step:
    commit: str
    verdict: Verdict


@dataclass
class Bisection:
    suspects: list[str] = field(default_factory=list)
    """The first bad commit, or all that could be it if some were skipped."""
    steps: list[Step] = field(default_factory=list)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("good", metavar="GOOD", help="a git revision")
    parser.add_argument("bad", metavar="BAD", help="a later one")
    parser.add_argument("case", metavar="CASE", help="such as saxpy/tuned/float/1048576")
    options.add_build(parser)
    options.add_measuring(parser, threads=1)
    options.add_threshold(parser)


class _Judge:
    def __init__(self, args: argparse.Namespace, project: Path, good: str, case: Case) -> None:
        self._args, self._project, self._case = args, project, case
        self._like = project_paths.build_if_any(args)
        build = self._build(good)
        if not build.has(case):
            raise UsageError(f"{args.good} has no case {case.name}; see `perf.py list`")
        self.device, *others = build.devices(args.device)
        if others:
            raise UsageError("bisect works on one device; name it with --device")
        self._good = self._job(build)
        with locks.using_devices([self.device], host=True):
            probe, self._pace = find_pace(self._good)
        if not probe.ok:
            raise ClperfError(f"{case.name} is {probe.outcome} at {args.good}: {probe.message}")
        self.steps: list[Step] = []

    def _build(self, commit: str) -> Build:
        return revisions.build_revision(self._project, commit, self._like, [self._case.workload])

    def _job(self, build: Build) -> Job:
        return options.job(self._args, build, self.device, self._case)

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
            done = compare_in_lockstep(self._good, self._job(build), self._pace, policy)
        return done.verdict(case.name, policy)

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


def main(args: argparse.Namespace) -> Exit:
    case, project = Case.parse(args.case), project_paths.project(args)
    good, bad = (git.require(project, name) for name in (args.good, args.bad))
    if not git.bisect_order(project, [good], bad):
        raise UsageError(f"{args.bad} has no commit that {args.good} lacks; GOOD comes first")
    judge = _Judge(args, project, good, case)
    thresholds = load_thresholds(args.baselines or project / "baselines", args.threshold)
    policy = Policy(thresholds.lookup(case.name, judge.device))
    suspects = _search(project, good, bad, judge, policy)
    alone = len(suspects) == 1
    say(
        "the first bad commit is:" if alone else "with commits skipped, the first bad one is among:"
    )
    for commit in suspects:
        say(f"  {git.describe(project, commit)}")
    if args.json:
        documents.save(Bisection(suspects, judge.steps), args.json)
    return Exit.FINE
