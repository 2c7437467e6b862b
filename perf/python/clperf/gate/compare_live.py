"""Judges one build, revision or program against another, in lockstep."""

import functools
import re
import shlex
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from clperf.gate import kernel_cases, reproduce
from clperf.gate.case_check import unjudged
from clperf.gate.criteria import Criteria
from clperf.gate.diagnosis import Diagnosis, Dossier
from clperf.gate.pair_check import PairCheck, failure_of
from clperf.measure.probing import probe
from clperf.measure.request import Request, Settings
from clperf.measure.sampler import Sampler
from clperf.measure.selection import gate_cases
from clperf.model.cases import Case
from clperf.model.devices import Device, describe_two, label_of
from clperf.model.errors import UsageError
from clperf.model.job import Job
from clperf.model.results import Outcome, describe_setup
from clperf.model.units import listed
from clperf.model.verdicts import ONLY_IN_A, ONLY_IN_B, Finding, Method, Verdict
from clperf.programs import kinds
from clperf.project import compare_operands
from clperf.project.build import Build, names_file
from clperf.stats.judge import Policy
from clperf.store.baselines import require_no_file
from clperf.store.known_failures import KnownFailures
from clperf.store.references import Code
from clperf.store.thresholds import load_thresholds
from clperf.system import locks, machine

# Python's interpreter and packages are not the code under test.
_INSTALLED = re.compile(r"/(lib/python[\d.]+|site-packages)/|/(python[\d.]*|pyvenv\.cfg)$")

UNBUILT = (
    "both sides ran {} from the work tree, so their likeness shows nothing; say how a revision "
    'is built, as in build = ["make"] in the manifest'
)


def _built_in_work_tree(paths: list[str], builds: list[Build]) -> list[str]:
    """The compiled files among these that a revision lacks."""
    trees = [rule.path for build in builds for rule in build.redirects]

    def is_compiled(path: Path) -> bool:
        with path.open("rb") as file:
            return file.read(4) == b"\x7fELF"

    return [
        path
        for path in paths
        if any(map(Path(path).resolve().is_relative_to, trees)) and is_compiled(Path(path))
    ]


@dataclass(frozen=True)
class Operand:
    """A or B, as the user gave it."""

    name: str
    device: str | None = None
    environment: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class _Side:
    operand: Operand
    build: Build
    settings: Settings
    device: Device
    label: str

    def job(self, case: Case, deadline: float) -> Job:
        return replace(self.settings.job(self.build, self.device, case), deadline=deadline)


@dataclass(frozen=True)
class _Match:
    """A and B, each on one device."""

    request: Request
    criteria: Criteria
    a: _Side
    b: _Side
    dossiers: list[Dossier] | None

    def _cases(self) -> list[Case]:
        a, b, names = self.a, self.b, self.request.paths.workloads
        builds = [b.build, a.build]
        for name in names:
            if not any(build.find(name) for build in builds):
                b.build.workload(name)
        workloads = [
            build.workload(name)
            for build in builds
            for name in names or build.executables
            if build.find(name)
        ]
        wanted = self.request.wanted
        wanted.validate(workloads)
        smaller = a.device if a.device.type != "gpu" else b.device
        return list(dict.fromkeys(c for w in workloads for c in gate_cases(w, smaller, wanted)))

    def _judge(
        self,
        notes: list[str],
        busy_cores: float,
        diagnosis: Callable[[Case], Diagnosis],
        case: Case,
        policy: Policy,
        sample: Sampler,
    ) -> Verdict:
        a, b, deadline = self.a, self.b, self.criteria.deadline()
        if not b.build.has(case):
            return Verdict(case.name, Finding.SKIPPED, message=ONLY_IN_A)
        if not a.build.has(case):
            return unjudged(b.job(case, deadline), ONLY_IN_B, sample)
        new = probe(b.job(case, deadline), sample=sample)
        if new.result.outcome in (Outcome.WRONG, Outcome.BROKEN):
            return failure_of(new, Method.LOCKSTEP)
        old = probe(a.job(case, deadline), sample=sample)
        if old.result.ok and not new.result.ok and a.device.hardware == b.device.hardware:
            message = f"A runs it, but B skips it: {new.result.message}"
            return Verdict(case.name, Finding.BROKEN, method=Method.LOCKSTEP, message=message)
        if not new.result.ok:
            return failure_of(new, Method.LOCKSTEP)
        if not old.result.ok:
            return failure_of(old, Method.LOCKSTEP, "the baseline side: ")
        codes = [
            Code(case.workload, p.job.executable, p.job.kernel_dir, p.files) for p in (old, new)
        ]
        same_program = old.job.executable == new.job.executable
        both = set(codes[0].other_files) & set(codes[1].other_files)
        shared = sorted(path for path in both if not _INSTALLED.search(path))
        if shared and not same_program:
            notes.append(f"A and B both read {listed(shared)}, so no change there can show")
        alike = codes[0].name == codes[1].name and old.files.followed
        alike = alike and (a.device, a.operand.environment) == (b.device, b.operand.environment)
        same_type = a.device.type == b.device.type
        pace = replace(
            new.pace,
            batch=max(old.pace.batch, new.pace.batch),
            exchanges_memory=new.pace.exchanges_memory and same_type,
        )
        all_cores = self.criteria.all_cores and same_type and not alike
        verdict = PairCheck(policy, all_cores, sample, busy_cores, diagnosis(case)).judge(
            old, new, pace
        )
        is_application = b.build.workload(case.workload).has_kernel_cases and not same_program
        unbuilt = _built_in_work_tree(shared, [a.build, b.build]) if is_application else []
        if unbuilt and verdict.verdict in (Finding.PASS, Finding.FASTER, Finding.INCONCLUSIVE):
            message = UNBUILT.format(listed(unbuilt))
            return Verdict(case.name, Finding.BROKEN, method=Method.LOCKSTEP, message=message)
        return verdict

    def _reproduce(self, case: Case) -> str:
        a, b, given = self.a, self.b, self.request.paths.workloads
        names = (a.operand.name, b.operand.name)
        words = [str(Path(name).absolute()) if Path(name).exists() else name for name in names]
        if not kinds.is_program(Path(b.operand.name)):
            words += [w for w in given if b.build.find(w) == case.workload] or [case.workload]
        flags = reproduce.repeated_flags(self.request, self.criteria) | {
            "device-a": a.device.index,
            "device-b": b.device.index,
            "env-a": a.operand.environment,
            "env-b": b.operand.environment,
        }
        command = reproduce.command_for(case, ["compare", *words], flags)
        # A revision is one of the current project, and a path is looked for in each side's folder.
        from_here = any(map(names_file, given)) or not all(Path(name).exists() for name in names)
        return f"env -C {shlex.quote(str(Path.cwd()))} {command}" if from_here else command

    def verdicts(self, rules_of: Callable[[str], Path], notes: list[str]) -> Iterator[Verdict]:
        a, b, cases, asked = self.a, self.b, self._cases(), self.request.settings
        folder_of = {name: rules_of(name) for name in dict.fromkeys(c.workload for c in cases)}
        thresholds, known = {}, {}
        for folder in dict.fromkeys(folder_of.values()):
            require_no_file(folder)
            thresholds[folder] = load_thresholds(folder, self.criteria.threshold)
            known[folder] = KnownFailures.load(folder)
        threads = asked.threads * (b.device.type == "cpu")
        setup = describe_setup(threads, asked.cold, asked.kernel_path)

        def policy(case: Case) -> Policy:
            rules = thresholds[folder_of[case.workload]]
            return Policy(rules.lookup(case.name, b.device), len(cases))

        def diagnosis(case: Case) -> Diagnosis:
            watched = thresholds[folder_of[case.workload]].watched(case.name, b.device)
            usual = Diagnosis.on(b.build, b.device, watched)
            return replace(usual, dossiers=self.dossiers)

        def judged(case: Case) -> list[Verdict]:
            judge = functools.partial(self._judge, notes, conditions.busy_cores, diagnosis)
            family = kernel_cases.judge_case(b.build, self.criteria, case, judge, policy)
            failures = known[folder_of[case.workload]]
            return [failures.applied(verdict, b.device, setup) for verdict in family]

        names = [case.name for case in cases]
        for folder, rules in thresholds.items():
            notes += rules.notes_on_idle_rules(folder, names, b.build.executables, b.device)
        if a.device != b.device:
            notes.append(describe_two(a.device, b.device))
        with locks.using_devices([a.device, b.device], host=b.build.uses_host(*cases)):
            conditions = machine.observe(b.device)
            notes += conditions.warnings()
            for family in kernel_cases.judge_each(
                self.criteria, cases, b.label, judged, self._reproduce
            ):
                yield from family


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


def compare(
    a: Operand,
    b: Operand,
    request: Request,
    criteria: Criteria,
    notes: list[str],
    dossiers: list[Dossier] | None = None,
) -> Iterator[Verdict]:
    """`dossiers`, if given, gets the evidence of each case that both sides ran."""
    request = _with_program_as_workload(request, a, b)
    paths, asked = request.paths, request.settings
    own, project = paths.build_if_any(), paths.project()
    old, new = (
        compare_operands.find(operand.name, project, paths.build_folder(), paths.workloads)
        for operand in (a, b)
    )
    # A revision is built like the folder that it is compared with.
    folders = (s.build for s in (new, old) if not s.commit and Build.executables_in(s.build))
    like = next(map(Build, folders), own)

    def sides(operand: Operand, source: compare_operands.Source) -> list[_Side]:
        build = source.open(project, like, paths.workloads, operand.environment)
        settings = replace(asked, kernel_dir=source.kernel_dir or asked.kernel_dir)
        devices = build.devices(operand.device or request.device)
        return [_Side(operand, build, settings, d, label_of(d, devices)) for d in devices]

    olds, news = sides(a, old), sides(b, new)
    if len(olds) != len(news):
        raise UsageError(f"A has {len(olds)} devices and B has {len(news)}; name one each")
    for pair in zip(olds, news, strict=True):
        yield from _Match(request, criteria, *pair, dossiers).verdicts(
            functools.partial(paths.rules_of, own), notes
        )
