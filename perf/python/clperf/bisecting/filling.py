"""Measures a range of past commits against one of them, coarsely and then around each step."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import accumulate, pairwise
from typing import NamedTuple

from clperf.gate import run, versions
from clperf.gate.criteria import Criteria
from clperf.gate.versions import Operand, VersionPlan
from clperf.measure.request import Request
from clperf.model import parts
from clperf.model.cases import Case
from clperf.model.errors import ClperfError, NoDeviceError, UsageError
from clperf.model.results import Commit
from clperf.model.verdicts import Finding, Verdict, VerdictFile
from clperf.project import compare_operands, git
from clperf.store.history import FILLED, History
from clperf.system.console import say

# A slowdown that comes and goes between two of these is missed.
COARSE_COMMITS = 17
# The search for changes believes a level that has lasted three commits.
NEIGHBOURS = 2
# A long run of commits that do not build is not tried one by one.
MOST_FAILURES_IN_GAP = 4

Key = tuple[str, str]
"""A case, and the label of its device."""


class Ratio(NamedTuple):
    value: float
    low: float
    high: float

    def differs_from(self, other: "Ratio", threshold: float) -> bool:
        less, more = sorted([self, other])
        is_clear = less.value < more.low and less.high < more.value
        return is_clear and more.value > less.value * (1 + threshold)


@dataclass(frozen=True)
class Step:
    """Two commits, with none between them that could be measured, judged against each other."""

    before: str
    after: str
    verdicts: list[Verdict]


def _commits(request: Request, span: str) -> dict[str, float]:
    """Oldest first, with their dates. A merged branch counts as its merge."""
    project, ends = request.paths.project(), re.fullmatch(r"(.*?[^.])\.\.([^.].*)?", span.strip())
    if ends is None:
        raise UsageError(f'--fill takes a range such as v1.0..HEAD, and not "{span}"')
    first, last = (git.require(project, name or "HEAD") for name in ends.groups())
    if git.cut_off(project, [last], [first]):
        raise UsageError(f"the clone is shallow, and lacks commits after {ends[1]}; {git.DEEPEN}")
    if not (later := git.first_parents(project, first, last)):
        raise UsageError(f"{span} holds no commit; the earlier one comes first")
    commits = [first, *later]
    own = map(git.dates_of(project, commits).__getitem__, commits)
    # A rebase gives many commits one date, and a wrong clock may turn two round.
    return dict(zip(commits, accumulate(own, lambda a, b: max(a + 1, b)), strict=True))


@dataclass
class _Filling:
    request: Request
    criteria: Criteria
    store: History
    dates: dict[str, float]
    anchor: str
    wanted: dict[Key, VersionPlan] = field(default_factory=dict)
    """The anchor's cases, without the parts of an application."""
    saved: dict[str, dict[Key, Ratio]] = field(default_factory=dict)
    """By commit, what the history had at the start."""
    ratios: dict[str, dict[Key, Ratio]] = field(default_factory=dict)
    """By commit. Empty for one that was tried, and gave no time."""

    def _plans(self, old: str, new: str) -> list[VersionPlan]:
        a, b = (Operand(commit, takes_todays=True) for commit in (old, new))
        return versions.plans(a, b, self.request, self.criteria)

    def recall(self) -> None:
        """Takes over the commits for which an earlier run has saved all that the anchor has."""
        plans = self._plans(self.anchor, self.anchor)
        run.require_a_case(plans)
        wanted = self.wanted = {
            (case.name, plan.new.label): plan for plan in plans for case in plan.cases
        }
        if not wanted:
            raise UsageError(f"commit {self.anchor[:10]} has no case to measure")
        sites, saved = {plan.device.site for plan in plans}, self.saved
        for series in self.store.series():
            is_ours = series.source == FILLED and series.site in sites
            for point in self.store.points(series) if is_ours else []:
                if point.baseline == self.anchor and point.ratio:
                    low, high, *_ = self.store.details(series, point)
                    ratio = Ratio(point.ratio, low or point.ratio, high or point.ratio)
                    saved.setdefault(point.run.commit, {})[series.case, series.device] = ratio
        self.ratios = {c: found for c, found in saved.items() if wanted.keys() <= found.keys()}

    def _judge(self, old: str, new: str) -> VerdictFile:
        report = VerdictFile([], commit=Commit(new))
        run.gather(run.verdicts(self._plans(old, new), report), report)
        return report

    def measure(self, commit: str) -> None:
        found = self.ratios[commit] = self.saved.get(commit, {})
        title = git.describe(self.request.paths.project(), commit)
        try:
            report = self._judge(self.anchor, commit)
        except NoDeviceError:
            raise
        except ClperfError as error:
            say(f"{title}: skipped ({str(error).splitlines()[0].rstrip(':')})")
            return
        timed = [
            replace(v, baseline=self.anchor, setup=f"against {self.anchor[:10]} {v.setup}".strip())
            for v in report.verdicts
            if v.ratio and not v.missing and (v.case, v.device) not in found
        ]
        self.store.add_verdicts(replace(report, verdicts=timed), self.dates[commit], source=FILLED)
        for v in timed:
            found[v.case, v.device] = Ratio(v.ratio or 1, *(v.interval or [v.ratio or 1] * 2))
        figures = [f"{found[key].value:.3f}x" for key in sorted(found) if key in self.wanted]
        others = (v for v in report.verdicts if v.missing or not v.ratio)
        why = [f"{v.case} is {v.verdict}: {v.message}".partition("\n")[0] for v in others]
        say(f"{title}: {', '.join([*figures, *why[:1]])}")

    def _changes(self) -> set[tuple[int, int]]:
        """The places in the range between which the time of some case changes."""
        changes, keys = set(), {key for found in self.ratios.values() for key in found}
        for key in keys:
            plan = self.wanted.get((parts.whole_of(Case.parse(key[0])).name, key[1]))
            places = enumerate(self.ratios.get(commit, {}).get(key) for commit in self.dates)
            for (a, before), (b, after) in pairwise((i, ratio) for i, ratio in places if ratio):
                if plan and before.differs_from(after, plan.rules.threshold(key[0])):
                    changes.add((a, b))
        return changes

    def next_places(self) -> Iterator[int]:
        """The most telling first. Some have been tried."""
        commits, last = list(self.dates), len(self.dates) - 1
        steps = COARSE_COMMITS - 1
        yield commits.index(self.anchor)
        # The ends, then the middle, then the quarters, so that a run which is stopped covers all.
        for part in sorted(range(COARSE_COMMITS), key=lambda i: -(i & -i or steps)):
            yield round(part * last / steps)
        changes = sorted(self._changes())
        for a, b in changes:
            gap = sorted(range(a + 1, b), key=lambda place: abs(2 * place - a - b))
            if sum(commits[place] in self.ratios for place in gap) < MOST_FAILURES_IN_GAP:
                yield from gap
        for a, b in changes:
            yield from range(max(a - NEIGHBOURS, 0), a)
            yield from range(b + 1, min(b + NEIGHBOURS, last) + 1)

    def steps(self) -> Iterator[Step]:
        commits = list(self.dates)
        for before, after in ((commits[a], commits[b]) for a, b in sorted(self._changes())):
            found = self._judge(before, after).verdicts
            if changed := [v for v in found if v.verdict in (Finding.SLOWER, Finding.FASTER)]:
                yield Step(before, after, changed)


def fill(span: str, request: Request, criteria: Criteria, store: History) -> Iterator[Step]:
    """Saves each commit as it is measured, and says so. What the history has is not run again."""
    dates = _commits(request, span)
    commits = list(dates)
    ends = [commits[0], commits[-1]]
    paths = compare_operands.with_project_and_manifests(request.paths, ends, all_revisions=True)
    # A range that has grown since keeps its anchor, so that the ratios stay comparable.
    anchor = max(store.anchors() & dates.keys() or ends, key=commits.index)
    filling = _Filling(replace(request, paths=paths), criteria, store, dates, anchor)
    filling.recall()
    title = git.describe(paths.project(), anchor)
    say(f"measuring among {len(commits)} commits, each in turns with {title}")
    while untried := next(
        (commits[p] for p in filling.next_places() if commits[p] not in filling.ratios), None
    ):
        filling.measure(untried)
        if not filling.ratios[anchor]:
            raise ClperfError(
                f"commit {anchor[:10]} gives no time, so nothing can be set against it"
            )
    yield from filling.steps()
