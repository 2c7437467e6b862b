"""The plan of `compare`, `pull-request` and `bisect`: the old side is another version at hand."""

import contextlib
import difflib
import functools
import os
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from clperf.gate import loans, lost_cases
from clperf.gate.criteria import Criteria
from clperf.gate.old_side import Built, NoOldCodeError, OldSide, Unavailable, Version
from clperf.gate.plan import Plan
from clperf.gate.proofs import Doubt
from clperf.gate.rules import RuleBook
from clperf.measure import reruns
from clperf.measure.request import Request
from clperf.measure.selection import gate_cases, with_recorded
from clperf.model.cases import Case
from clperf.model.devices import describe_two, label_of
from clperf.model.errors import ClperfError, UsageError
from clperf.model.verdicts import Reason, Rerun, Verdict
from clperf.programs import kinds
from clperf.project import compare_operands, git, icd_files, lending, sources
from clperf.project.build import Build, name_of, names_file
from clperf.project.compare_operands import Past
from clperf.store import trusted
from clperf.store.baseline_folder import RULE_FILES, BaselineFolder
from clperf.system import files, locks


@dataclass(frozen=True)
class Operand:
    """A or B, as the user gave it."""

    name: str
    device: str | None = None
    environment: list[str] = field(default_factory=list)
    icd: Path | None = None
    takes_todays: bool = False
    """Whether a revision runs today's manifests even if both sides have their own."""

    @property
    def settings(self) -> list[str]:
        return (icd_files.environment_for(self.icd) if self.icd else []) + self.environment


class VersionPlan(Plan):
    def __init__(
        self,
        request: Request,
        criteria: Criteria,
        operands: tuple[Operand, Operand],
        old: Version,
        new: Version,
        *,
        is_change: bool = False,
    ) -> None:
        """`is_change` makes the old side a pull request's base, whose rules hold too."""
        self._operands, self.old, self._own = operands, old, request.paths.build_if_any()
        rules = RuleBook(new.device, criteria, self._rules_folder)
        if is_change:
            rules.base_of = self._rules_of_base
        super().__init__(request, criteria, new, rules)
        self._unreadable: dict[str, ClperfError] = {}
        are_programs = kinds.is_program(Path(operands[1].name))
        top = None if are_programs else sources.repository_of(request.paths.project())
        self._side = Built(old, top, self.notes)
        self.notes += [*loans.notes(old.build), *loans.notes(new.build)]
        if old.device != new.device:
            self.notes.append(describe_two(old.device, new.device))

    def choose_cases(self) -> None:
        """Those of both sides, and those that were recorded."""
        names, wanted = self.request.paths.workloads, self.request.wanted
        for name in (n for n in names if not (self.build.find(n) or self.old.build.find(n))):
            if names_file(name) and Path(name).exists():
                raise UsageError(f"neither side has {name}, or can run it")
            self.build.workload(name)
        workloads = []
        for build, damaged in ((self.build, self.damaged), (self.old.build, self._unreadable)):
            if own := [name for name in names or build.executables if build.find(name)]:
                workloads += build.workloads(own, damaged)
        if not self.damaged:
            wanted.validate(workloads)
        smaller = self.old.device if self.old.device.type != "gpu" else self.device
        folder_at = functools.cache(lambda place: BaselineFolder.load(place, smaller))
        for workload in (each for each in workloads if each.name not in self.damaged):
            places = [files.folder for files, _ in self.rules.load(workload.name)]
            places.append(self.request.paths.baselines_of(self._home(workload.name), workload.name))
            folders = map(folder_at, dict.fromkeys(places))
            known = [workload.respelt(c) for f in folders for c in f.cases_of(workload.name)]
            build = self.build if self.build.find(workload.name) else self.old.build
            known = [c for c in known if workload.has(c) and not lost_cases.reaches_out(build, c)]
            self.cases += with_recorded(gate_cases(workload, smaller, wanted), known, wanted)
        self.cases = list(dict.fromkeys(self.cases))

    def _home(self, workload: str) -> Build:
        """The build by which its rules are found: the work tree's, where that has it."""
        own = self._own
        is_own = own and (own.is_given(workload) or own.is_made_from(self.request.paths.project()))
        builds = [own if is_own else None, self.build, self.old.build]
        return next(build for build in builds if build and workload in build.executables)

    def _rules_folder(self, workload: str) -> Path:
        return self.request.paths.rules_folder(self._home(workload), workload)

    def _rules_of_base(self, workload: str) -> tuple[Path, str] | None:
        build, paths, top = self.old.build, self.request.paths, self._side.work_tree
        if not (build.checkout and top and workload in build.executables):
            return None
        folder = replace(paths, source=None).rules_folder(build, workload).resolve()
        if folder.is_relative_to(top) and not folder.is_relative_to(build.checkout):
            folder = build.checkout / folder.relative_to(top)
        is_given = build.is_given(workload)
        return folder, name_of(build.executables[workload]) if is_given else workload

    def _rule_files(self, workload: str, old_top: Path, top: Path) -> Iterator[tuple[Path, Path]]:
        """Each of either side's folder, old and new. A manifest may have moved to other rules."""
        if (base := self._rules_of_base(workload)) is None:
            return
        former = git.renamed_since(top, self._operands[0].name)
        later = {old: new for new, old in former.items()}
        for name in (*RULE_FILES, trusted.FILE_NAME):
            old, new = base[0] / name, self._rules_folder(workload).resolve() / name
            if old.is_relative_to(old_top):
                was = str(old.relative_to(old_top))
                yield old, top / later.get(was, was)
            if new.is_relative_to(top):
                now = str(new.relative_to(top))
                yield old_top / former.get(now, now), new

    def rule_changes(self) -> Iterator[tuple[str, str]]:
        """A path and its diff, for each manifest and file of rules that is not the base's."""
        pairs: set[tuple[Path, Path]] = set()
        old_top, top = self.old.build.checkout, self._side.work_tree
        for name in self.build.executables.keys() & self.old.build.executables.keys():
            pairs.update(self._rule_files(name, old_top, top) if old_top and top else ())
            old, new = (b.executables[name].resolve() for b in (self.old.build, self._home(name)))
            # CMake writes the manifest of a command, with the paths of its own build.
            is_written = old.is_relative_to(self.old.build.folder)
            if kinds.is_named_like_program(new) and not (is_written or name in self.old.build.lent):
                pairs.add((old, new))
        for pair in sorted(pairs):
            texts = (files.read_text(p, errors="replace") if p.exists() else "" for p in pair)
            before, after = map(str.splitlines, texts)
            lines = difflib.unified_diff(before, after, n=0, lineterm="")
            if diff := "\n".join(line for line in list(lines)[2:] if not line.startswith("@@")):
                yield os.path.relpath(pair[1]), diff

    def on(self, new: Version) -> "VersionPlan":
        old = replace(self.old, device=new.device)
        twin = VersionPlan(self.request, self.criteria, self._operands, old, new)
        twin.rules.base_of = self.rules.base_of
        twin.choose_cases()
        return twin

    def old_side(self, case: Case) -> OldSide | None:
        if why := self._unreadable.get(case.workload):
            seen = f"the old side does not start: {why}; --trust-rules takes the case as new"
            return None if self.criteria.trusts_rules else Unavailable(NoOldCodeError(seen))
        return self._side if self.old.build.has(case) else None

    def why_new(self, case: Case) -> Doubt:
        why = self._unreadable.get(case.workload)
        return Doubt(Reason.MENDED, f"the old side fails: {why}") if why else super().why_new(case)

    def why_lost(self, case: Case) -> Verdict | None:
        is_meant = self.criteria.trusts_rules
        return (
            None if self.build.has(case) else lost_cases.only_in_old(case.name, is_meant=is_meant)
        )

    def stale_sources(self, workload: str, libraries: tuple[str, ...]) -> list[str]:
        """Any other folder than the project's own may be old on purpose."""
        own = self.request.paths.build_folder
        is_checked = self.old.build.checkout and self.build.folder == own().absolute()
        return super().stale_sources(workload, libraries) if is_checked else []

    def measuring(self) -> contextlib.AbstractContextManager[object]:
        devices = [self.old.device, self.device]
        return locks.using_devices(devices, host=self.build.uses_host(*self.cases))

    def rerun(self, case: Case) -> Rerun:
        names, given = [each.name for each in self._operands], self.request.paths.workloads
        words = [str(Path(name).absolute()) if Path(name).exists() else name for name in names]
        if not kinds.is_program(Path(names[1])):
            words += [w for w in given if self.build.find(w) == case.workload] or [case.workload]
        options = reruns.repeated(self.request) | self.criteria.as_options()
        options["patch"] = self.request.paths.patches
        if (stricter := self.rules.stricter_threshold(case.name)) is not None:
            options["threshold"] = f"{100 * stricter:g}%"
        for side, operand, version in zip("ab", self._operands, (self.old, self.new), strict=True):
            options[f"device-{side}"] = version.device.index
            options[f"icd-{side}"] = operand.icd and operand.icd.absolute()
            options[f"env-{side}"] = operand.environment
        # A revision is one of the current project, and a path is looked for in each side's folder.
        from_here = any(map(names_file, given)) or not all(Path(name).exists() for name in names)
        return reruns.of_case(case, ["compare", *words], options, os.getcwd() if from_here else "")


def _with_program_as_workload(request: Request, a: Operand, b: Operand) -> Request:
    are_programs = [kinds.is_program(Path(operand.name)) for operand in (a, b)]
    if not any(are_programs):
        return request
    if request.paths.workloads or not all(are_programs):
        raise UsageError(
            "a manifest or program is compared with another, or with itself at a revision, "
            "as in `compare HEAD . scale.toml`"
        )
    return replace(request, paths=replace(request.paths, workloads=[str(Path(b.name).absolute())]))


def open_version(request: Request, operand: Operand, other: Operand) -> list[Version]:
    """For each device. A revision is built like the folder that it is compared with."""
    paths, project = request.paths, request.paths.project()
    source, beside = (
        compare_operands.find(each.name, project, paths.build_folder(), paths.workloads)
        for each in (operand, other)
    )
    is_folder = not beside.commit and Build.executables_in(beside.build)
    like = Build(beside.build) if is_folder else paths.build_if_any()
    # Both sides must do one job, so if either is too old for a manifest, both get today's.
    commits = [each.commit for each in (source, beside) if each.commit]
    todays = [
        word
        for word in filter(names_file, paths.workloads)
        if (
            operand.takes_todays and kinds.is_named_like_program(Path(word)) and Path(word).exists()
        )
        or any(lending.predates(project, commit, Path(word)) for commit in commits)
    ]
    past = Past(paths.patches, todays, borrows=True)
    build = source.open(project, like, paths.workloads, operand.settings, past)
    settings = replace(
        request.settings, kernel_dir=source.kernel_dir or request.settings.kernel_dir
    )
    devices = build.devices(operand.device or request.device)
    found = [Version(build, settings, device, label_of(device, devices)) for device in devices]
    loans.leave_out_unfit(found[0], request.wanted)
    return found


def _parts(request: Request) -> Iterator[Request]:
    """A revision is built for names, and only checked out for paths, so each kind is a part."""
    for part in request.by_distinct_names():
        words = part.paths.workloads
        both = [[w for w in words if names_file(w) == is_path] for is_path in (False, True)]
        for some in both if all(both) else [words]:
            yield replace(part, paths=replace(part.paths, workloads=some))


def plans(
    a: Operand, b: Operand, request: Request, criteria: Criteria, *, is_change: bool = False
) -> list[VersionPlan]:
    found = []
    for part in _parts(_with_program_as_workload(request, a, b)):
        olds, news = open_version(part, a, b), open_version(part, b, a)
        if len(olds) != len(news):
            raise UsageError(f"A has {len(olds)} devices and B has {len(news)}; name one each")
        for old, new in zip(olds, news, strict=True):
            found.append(plan := VersionPlan(part, criteria, (a, b), old, new, is_change=is_change))
            plan.choose_cases()
    return found
