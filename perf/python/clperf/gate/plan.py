"""Which cases a run judges on one device, each with its rules and its old side."""

import contextlib
import functools
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from clperf.diagnosis.diagnosis import Diagnosis, Dossier
from clperf.gate import drift
from clperf.gate.criteria import Criteria
from clperf.gate.judge_case import CaseJudge
from clperf.gate.old_side import OldSide, Version
from clperf.gate.proofs import Doubt
from clperf.gate.rules import RuleBook
from clperf.measure import drift_search
from clperf.measure.request import Request
from clperf.measure.sampler import Sampler
from clperf.model import parts
from clperf.model.cards import Target
from clperf.model.cases import Case
from clperf.model.errors import ClperfError
from clperf.model.job import Job
from clperf.model.results import describe_setup
from clperf.model.verdicts import Finding, Reason, Rerun, Verdict
from clperf.project import sources
from clperf.stats.judge import Policy
from clperf.store.baselines import Baseline
from clperf.system import locks, machine


@dataclass
class Aim:
    """What makes a plan one for a card that is not there."""

    target: Target
    real: "Plan"
    """For the device at hand. It comes next."""
    falls_back: bool
    """Whether what cannot be modelled is left to that."""
    waiting: list[Case] = field(default_factory=list)
    """The cases that were taken from it."""

    def hand_back(self, case: Case, why: str) -> None:
        for own in (c for c in self.waiting if replace(c, size=case.size) == case):
            self.real.remarks[own] = f"this is the CPU's verdict, since {why}"
            self.real.cases += [own] if own not in self.real.cases else []


class Plan:
    """What all plans share. Every stored file is read before any measuring."""

    def __init__(self, request: Request, criteria: Criteria, new: Version, rules: RuleBook) -> None:
        self.request, self.criteria, self.new, self.rules = request, criteria, new, rules
        self.build, self.device = new.build, new.device
        self.cases: list[Case] = []
        self.baselines: dict[Case, Baseline] = {}
        self.damaged: dict[str, ClperfError] = {}
        """Why a workload does not start, by its name."""
        self.notes: list[str] = []
        self.remarks: dict[Case, str] = {}
        self.aim: Aim | None = None
        self.dossiers: list[Dossier] | None = None
        self.around = drift.Surroundings(patience=drift_search.Patience())
        self._stale = functools.cache(functools.partial(sources.newer_than_build, self.build))

    def old_side(self, case: Case) -> OldSide | None:
        """None if the case is new."""
        raise NotImplementedError

    def why_lost(self, case: Case) -> Verdict | None:
        """Its verdict, if the new code cannot run it."""
        raise NotImplementedError

    def rerun(self, case: Case) -> Rerun:
        raise NotImplementedError

    def on(self, new: Version) -> "Plan":
        """The same plan, with the device that this version has."""
        raise NotImplementedError

    def runs_kernels(self, case: Case) -> bool:
        return not (self.why_lost(case) or self.build.uses_host(case))

    def why_new(self, case: Case) -> Doubt:
        return Doubt(Reason.ONLY_IN_NEW, "only B has this case")

    def stale_sources(self, workload: str, libraries: tuple[str, ...]) -> list[str]:
        return self._stale(workload, libraries)

    def unrun(self) -> Iterator[Verdict]:
        """For workloads that have no case to run."""
        return (
            Verdict(name, Finding.BROKEN, message=str(why)) for name, why in self.damaged.items()
        )

    def size_of_whole(self) -> int:
        """How many cases share one allowance of false alarms."""
        return len(self.cases)

    def measuring(self) -> contextlib.AbstractContextManager[object]:
        return locks.using_devices([self.device], host=self.build.uses_host(*self.cases))

    def observe(self) -> None:
        self.around = replace(self.around, conditions=machine.observe(self.device))

    @property
    def workloads(self) -> list[str]:
        return list(dict.fromkeys([*(case.workload for case in self.cases), *self.damaged]))

    def path_of(self, workload: str) -> Path:
        """As the user named it, if they gave a path."""
        words = (w for w in self.request.paths.workloads if self.build.find(w) == workload)
        return Path(next(words, workload)).absolute()

    def job(self, case: Case) -> Job:
        return replace(self.new.job(case), deadline=self.criteria.deadline())

    def on_cpu(self, case: Case) -> bool:
        return self.device.type == "cpu" or self.build.uses_host(case)

    def setup(self, case: Case) -> str:
        asked = self.new.settings
        settings = self.baselines[case].entry if case in self.baselines else asked
        threads = settings.threads if self.on_cpu(case) else 0
        return describe_setup(threads, settings.cold, asked.kernel_path)

    def swing(self, case: Case) -> float:
        return 1.0

    def judge_for(self, case: Case, policy: Policy, sample: Sampler) -> CaseJudge:
        whole = self.baselines.get(parts.whole_of(case))
        diagnosis = Diagnosis.on(self.build, self.device, self.rules.watched(case.name))
        return CaseJudge(
            whole.entry.applied_to(self.job(case)) if whole else self.job(case),
            self.old_side(case),
            policy,
            sample,
            replace(self.around, swing=self.swing(case)),
            self.criteria.all_cores,
            self.criteria.trusts_rules,
            functools.partial(self.stale_sources, case.workload),
            self.why_new(case),
            replace(diagnosis, dossiers=self.dossiers),
        )
