"""The thresholds, rules about counts and known failures that hold for each case."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from pathlib import Path

from clperf.gate.criteria import Criteria
from clperf.model.cards import Target
from clperf.model.causes import Count
from clperf.model.devices import Device
from clperf.model.verdicts import Verdict
from clperf.store.baseline_folder import RuleFiles


@dataclass
class RuleBook:
    """Where a pull request's base has rules too, the stricter apply."""

    device: Device
    criteria: Criteria
    folder_of: Callable[[str], Path]
    base_of: Callable[[str], tuple[Path, str] | None] = lambda workload: None
    """The base's folder for a workload, and the name that the workload had there."""
    _files: dict[Path, RuleFiles] = field(default_factory=dict)
    _loaded: dict[str, list[tuple[RuleFiles, str]]] = field(default_factory=dict)

    def load(self, workload: str) -> list[tuple[RuleFiles, str]]:
        if workload not in self._loaded:
            base = None if self.criteria.trusts_rules else self.base_of(workload)
            places = [(self.folder_of(workload), workload), *filter(None, [base])]
            for folder in {folder for folder, _ in places} - self._files.keys():
                self._files[folder] = RuleFiles.load(folder, self.criteria.threshold)
            self._loaded[workload] = [(self._files[folder], name) for folder, name in places]
        return self._loaded[workload]

    def _sides(self, case: str) -> list[tuple[RuleFiles, str]]:
        """With the case's name on each."""
        workload, slash, rest = case.partition("/")
        return [(files, name + slash + rest) for files, name in self.load(workload)]

    def threshold(self, case: str) -> float:
        return min(files.thresholds.lookup(name, self.device) for files, name in self._sides(case))

    def stricter_threshold(self, case: str) -> float | None:
        """The base's, if that is the one in force."""
        own = self._sides(case)[0][0].thresholds.lookup(case, self.device)
        return self.threshold(case) if self.threshold(case) < own else None

    def target(self, workload: str) -> Target | None:
        """The base's comes first."""
        targets = (files.thresholds.target for files, _ in reversed(self.load(workload)))
        return next(filter(None, targets), None)

    def watched(self, case: str) -> list[Count]:
        found = (files.thresholds.watched(name, self.device) for files, name in self._sides(case))
        return sorted({count for counts in found for count in counts})

    def excused(self, verdict: Verdict) -> Verdict:
        """If it is a known failure on every side."""
        (own, _), *others = self._sides(verdict.case)
        excused = own.known.applied(verdict, self.device, verdict.setup)
        reasons = (
            files.known.reason_for(name, verdict.verdict, self.device, verdict.setup)
            for files, name in others
        )
        if excused.known and not all(reasons):
            return verdict.with_note("only the change lists this as a known failure")
        return excused

    def notes_on_idle_rules(self, cases: Collection[str], workloads: Collection[str]) -> list[str]:
        own = {sides[0][0].folder: sides[0][0].thresholds for sides in self._loaded.values()}
        return [
            note
            for folder, thresholds in own.items()
            for note in thresholds.notes_on_idle_rules(folder, cases, workloads, self.device)
        ]
