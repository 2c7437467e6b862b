"""The plan of `check` and `baseline`: the old side is a baseline, or else the trusted commit."""

import contextlib
import functools
import math
import os
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace

from clperf.gate import lost_cases
from clperf.gate.criteria import Criteria
from clperf.gate.old_side import NoOldCodeError, OldSide, Recorded, Unavailable, Untimed, Version
from clperf.gate.plan import Plan
from clperf.gate.proofs import Doubt
from clperf.gate.rebuilding import Commits
from clperf.gate.rules import RuleBook
from clperf.gate.same_sources import CONFIGURED_AT, RecordedElsewhere
from clperf.measure import reruns
from clperf.measure.drift_search import usual_swing
from clperf.measure.request import Request
from clperf.measure.selection import Selection, for_ctest, gate_cases, require_some, with_recorded
from clperf.model import parts
from clperf.model.cases import Case
from clperf.model.devices import label_of
from clperf.model.errors import ClperfError, UsageError
from clperf.model.verdicts import Finding, Reason, Rerun, Verdict
from clperf.model.workloads import Workload
from clperf.project import git
from clperf.store import references
from clperf.store.baseline_folder import BaselineFolder
from clperf.store.baselines import Baseline, Store
from clperf.system import machine


class BaselinePlan(Plan):
    def __init__(
        self, request: Request, criteria: Criteria, new: Version, *, as_test: bool = False
    ) -> None:
        """`as_test` makes it one of CTest's tests."""
        paths, wanted = request.paths, request.wanted
        folder_of = functools.partial(paths.rules_folder, new.build)
        super().__init__(request, criteria, new, RuleBook(new.device, criteria, folder_of))
        self.notes += paths.notes()
        # CTest's other tests may never run, so theirs are built only if there is a core for each.
        most_along = machine.usable_cores() if as_test else math.inf
        lost = functools.cache(self._lost)
        self.commits = Commits(new, self.notes, criteria.rebuilds, lost, most_along)
        self._as_test = as_test
        # The cases of a workload would each ask git the same.
        self._is_off = functools.cache(git.is_off_the_branch)
        self._tracks = functools.cache(git.tracks_any)
        self._folder_of: dict[str, BaselineFolder] = {}
        for workload in request.workloads(self.build, self.damaged):
            self._take_baselines(workload)
            known = self._known(workload)
            own = for_ctest(workload, known, wanted) if as_test else wanted
            self.cases += with_recorded(gate_cases(workload, self.device, wanted), known, own)
        for name in self.workloads:
            self.rules.load(name)
            self.folder(name)
        if not self.damaged:
            require_some(self.cases)

    @classmethod
    def for_all(
        cls, request: Request, criteria: Criteria, *, as_test: bool = False
    ) -> list["BaselinePlan"]:
        """For each device, and for each of the programs that share a name."""
        plans = []
        for part in request.by_distinct_names():
            build = part.paths.open_build()
            devices = build.devices(part.device)
            versions = (Version(build, part.settings, d, label_of(d, devices)) for d in devices)
            plans += [cls(part, criteria, new, as_test=as_test) for new in versions]
        whole = next((plan for plan in plans if plan._answers_for_lost_workloads()), None)
        for folder, path in lost_cases.outside_build(whole.build, whole.folders) if whole else []:
            paths = replace(request.paths, workloads=[str(path)], baselines=folder)
            plans += cls.for_all(replace(request, paths=paths, wanted=Selection()), criteria)
        places = [(p.folder(name).path, name, p.new.label) for p in plans for name in p.workloads]
        for (folder, name, _), count in Counter(places).items():
            if count > 1:
                raise UsageError(
                    f'two programs are both called "{name}", and would share their baselines in '
                    f"{folder}; give one of them another name"
                )
        return plans

    def on(self, new: Version) -> "BaselinePlan":
        return BaselinePlan(self.request, self.criteria, new, as_test=self._as_test)

    def folder(self, workload: str) -> BaselineFolder:
        if workload not in self._folder_of:
            path = self.request.paths.baselines_of(self.build, workload)
            loaded = next((folder for folder in self.folders if folder.path == path), None)
            self._folder_of[workload] = loaded or BaselineFolder.load(path, self.device)
        return self._folder_of[workload]

    @property
    def folders(self) -> list[BaselineFolder]:
        """Those of its workloads."""
        return list({folder.path: folder for folder in self._folder_of.values()}.values())

    def store_for(self, case: Case) -> Store:
        folder = self.folder(case.workload)
        return folder.host_store if self.build.uses_host(case) else folder.store

    def program_path(self, workload: str) -> str | None:
        """See `Recording.program`."""
        path, folder = self.build.executables[workload], self.folder(workload).path.resolve()
        return os.path.relpath(path, folder) if self.build.is_given(workload) else None

    def _loaded(self, name: str) -> dict[Case, Baseline]:
        folder = self.folder(name)
        return folder.store.load(name) | folder.host_store.load(name)

    def _stored(self, workload: Workload) -> dict[Case, Baseline]:
        stored = self._loaded(workload.name)
        return {workload.respelt(case): baseline for case, baseline in stored.items()}

    def _is_of_other_branch(self, case: Case, commit: str) -> bool:
        """A baseline that git does not hold outlasts a change of branch, and trusted.toml does not.
        What was accepted elsewhere must not excuse a slowdown here."""
        whole, file = parts.whole_of(case), self.store_for(case).path(case.workload)
        trusted = self.folder(case.workload).trusted
        own = trusted.commit_for(whole)
        if not (commit and own and whole in trusted.cases_for(case.workload, self.device)):
            return False
        if commit.startswith(own) or not self._is_off(self.build.project_of(case.workload), commit):
            return False
        return not self._tracks(file.parent, file.name)

    def _take_baselines(self, workload: Workload) -> None:
        for case, baseline in self._stored(workload).items():
            if self._is_of_other_branch(case, commit := baseline.recording.commit):
                self.notes.append(f"a baseline of commit {commit[:10]} is of another branch")
            else:
                self.baselines[case] = baseline

    def _known(self, workload: Workload) -> list[Case]:
        """The cases that have a baseline; with none here, those that have one elsewhere."""
        trusted = self.folder(workload.name).trusted.cases_for(workload.name, self.device)
        return list(self._stored(workload)) or list(map(workload.respelt, trusted))

    def _lost(self) -> dict[str, set[str]]:
        """The built workloads whose references are missing, by the commits that were recorded."""
        lost: dict[str, set[str]] = {}
        for name in self.build.executables if self._as_test else self.workloads:
            with contextlib.suppress(ClperfError):
                stored = {} if self.build.is_given(name) else self.folder(name).store.load(name)
                for made in (baseline.recording for baseline in stored.values()):
                    if made.commit and not references.find(made.reference, name):
                        lost.setdefault(made.commit, set()).add(name)
        return lost

    def parts_of(self, whole: Case) -> list[Case]:
        """The recorded cases of an application's parts."""
        return [c for c in self.baselines if parts.part_of(c) and parts.whole_of(c) == whole]

    def recorded(self) -> list[tuple[Case, Baseline]]:
        cases = (each for case in self.cases for each in [case, *self.parts_of(case)])
        return [(case, self.baselines[case]) for case in cases if case in self.baselines]

    def old_side(self, case: Case) -> OldSide | None:
        name = case.workload
        if baseline := self.baselines.get(case):
            made = baseline.recording
            rebuilt = functools.partial(self.commits.in_place_of, name, made)
            if os.environ.get(CONFIGURED_AT):
                return RecordedElsewhere(baseline, name, rebuilt, self.build)
            return Recorded(baseline, name, rebuilt)
        trusted, whole = self.folder(name).trusted, parts.whole_of(case)
        if whole in self.baselines and (of_whole := self.old_side(whole)):
            return Untimed(of_whole)
        # Where the workload has been recorded, here or elsewhere, any other case is new.
        listed = trusted.cases_for(name, self.device)
        is_new = whole not in listed and (listed or any(c.workload == name for c in self.baselines))
        try:
            return None if is_new else self.commits.trusted(case, trusted, self.folder(name).path)
        except NoOldCodeError as why:
            return Unavailable(why)
        except ClperfError as error:
            return Unavailable(NoOldCodeError(f"it has no baseline here, and {error}"))

    def why_new(self, case: Case) -> Doubt:
        return Doubt(Reason.NO_BASELINE, lost_cases.why_new(self.store_for(case), case))

    def why_lost(self, case: Case) -> Verdict | None:
        why = "" if self.request.wanted.names_cases else lost_cases.why_unrunnable(self.build, case)
        return lost_cases.lost(case.name, why) if why else None

    def rerun(self, case: Case) -> Rerun:
        options = reruns.repeated(self.request) | self.criteria.as_options()
        options |= {
            "device": self.device.index,
            "build-dir": self.build.folder,
            "baselines": self.request.paths.baselines and self.folder(case.workload).path,
        }
        return reruns.of_case(case, ["check", self.build.word_for(case.workload)], options)

    def _size_of(self, name: str) -> int:
        if stored := self._loaded(name):
            return len(set(map(parts.whole_of, stored)))
        workload = self.build.workload(name)
        cases = gate_cases(workload, self.device, Selection())
        return len(with_recorded(cases, self._known(workload), Selection()))

    def size_of_whole(self) -> int:
        """CTest's tests count as one run. Where there are baselines, only their cases can fail."""
        count = 0
        for name in self.build.executables if self._as_test else []:
            # A damaged workload fails its own test, and need not fail this one.
            with contextlib.suppress(ClperfError):
                count += self._size_of(name)
        return max(count, len(self.cases))

    def _answers_for_lost_workloads(self) -> bool:
        """A narrowed run does not. Under CTest, the first test that has a baseline does."""
        wanted, names = self.request.wanted, self.request.paths.workloads
        if not self._as_test:
            return not (names or wanted.names_cases or wanted.variants not in ([], ["all"]))
        recorded = [n for n in self.build.executables if self.folder(n).store.path(n).exists()]
        first = (recorded or list(self.build.executables))[0]
        if wanted.names_cases or list(map(self.build.find, names)) != [first] or self.damaged:
            return False
        return wanted.variants[:1] == self.build.workload(first).gated_variants[:1]

    def unrun(self) -> Iterator[Verdict]:
        yield from super().unrun()
        if self._answers_for_lost_workloads():
            yield from lost_cases.of_other_workloads(self.build, self.folders)
        elif not self.request.paths.recorded:
            yield from lost_cases.of_renamed(self.build, self.folders)
        for each in self.request.paths.gone:
            yield Verdict(each.name, Finding.BROKEN, message=each.loss)

    @functools.cached_property
    def _swing_of_cpu(self) -> float:
        """A CPU's moods reach every case, so all of its recordings count."""
        entries = []
        for store in (folder.host_store for folder in self.folders):
            for workload in store.workloads():
                with contextlib.suppress(ClperfError):
                    entries += [baseline.entry for baseline in store.load(workload).values()]
        return usual_swing(entries)

    def swing(self, case: Case) -> float:
        if case not in self.baselines:
            return 1.0
        own = [self.baselines[case].entry]
        return self._swing_of_cpu if self.on_cpu(case) else usual_swing(own)


def with_baseline_commits(found: Iterable[Verdict], plans: list[BaselinePlan]) -> Iterator[Verdict]:
    """Each gets the commit that its baseline was recorded at, or else the trusted one."""
    recorded = {b.entry.recording: b.recording.commit for p in plans for b in p.baselines.values()}
    trusted = {c.name: p.folder(c.workload).trusted.commit_for(c) for p in plans for c in p.cases}
    for verdict in found:
        commit = recorded.get(verdict.baseline, trusted.get(verdict.case, ""))
        yield replace(verdict, baseline_commit=commit)
