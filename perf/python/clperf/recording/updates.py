"""Records, accepts and rebuilds baselines. Each function says what it does as it goes."""

import copy
from dataclasses import replace

from clperf.gate import oracle, run
from clperf.gate.baseline_plan import BaselinePlan
from clperf.gate.old_side import UNFOLLOWED, Built, NoOldCodeError
from clperf.measure.sampler import FRESH
from clperf.model import parts
from clperf.model.cases import Case
from clperf.model.errors import Exit
from clperf.model.file_use import FileUse
from clperf.model.job import Job
from clperf.model.results import Commit, Outcome
from clperf.model.units import counted
from clperf.model.verdicts import Finding, Reason, Verdict
from clperf.project import sources
from clperf.recording import preparing, recorder, trust
from clperf.recording.recorder import CaseRuns, Origin
from clperf.store import cache, environments, references
from clperf.system import files
from clperf.system.console import Progress, say, tell

UNCOMMITTED = (
    "note: the code has uncommitted edits, so other machines do not take it as trusted yet"
)
# What `accept --outputs` takes.
NEW_ANSWERS = (
    Reason.OTHER_ANSWER,
    Reason.FAILS_OLD_CHECK,
    Reason.NO_LONGER_CHECKED,
    Reason.GAVE_UP,
)


def _notes_on_keeping(used: FileUse, workload: str) -> list[str]:
    gaps = used.gaps if used.followed else (UNFOLLOWED,)
    return [f"note: the reference of {workload} is not whole: {gap}" for gap in gaps]


def _notes_on_outputs(plan: BaselinePlan, take: CaseRuns) -> list[str]:
    """Before the take replaces the old baseline."""
    case, old = take.job.case, plan.baselines.get(take.job.case)
    blank = [output for output in take.probe.result.outputs if output.blank]
    notes = [f"note: {case.name}: {o.name} is {o.blank}, so it checks nothing" for o in blank]
    recorded = (old and old.entry.outputs) or []
    if [each.digest for each in recorded] != [each.digest for each in take.outputs]:
        found = oracle.against_recorded(recorded, take.probe, take.probe.pace, FRESH)
        if isinstance(found, Verdict):
            notes.append(
                f"{case.name}: the output has changed, and is the new truth: {found.message}"
            )
    return notes


def _origin(plan: BaselinePlan, workload: str, takes: list[CaseRuns]) -> Origin:
    read = {path for take in takes for path in take.probe.files.sources}
    digests, has_edits = sources.of_run(plan.build, workload, read)
    built = plan.build.commit
    commit = Commit(built.commit, built.dirty or has_edits)
    return Origin(commit, plan.around.conditions, plan.program_path(workload), digests)


def _save(plan: BaselinePlan, workload: str, takes: list[CaseRuns], origin: Origin) -> list[str]:
    made = {}
    for take in recorder.with_parts(takes):
        take.gather_facts()
        made[take.job.case] = take.baseline(origin)
    outdated = [kernel for case in made for kernel in plan.parts_of(case)]
    lines = [note for take in takes for note in _notes_on_outputs(plan, take)]
    plan.baselines |= made
    for baseline in made.values():
        environments.keep(baseline)
    for store in {s.folder: s for s in map(plan.store_for, made)}.values():
        part = {c: b for c, b in made.items() if plan.store_for(c).folder == store.folder}
        cache.note_owner(store, workload)
        store.update(workload, part, outdated)
        cache.note_owner(store, workload)
        lines.append(f"recorded {len(part)} in {store.path(workload)}")
    return lines


def _store(
    plan: BaselinePlan,
    jobs: list[Job],
    processes: int | None,
    *,
    passed: list[Case] | None = None,
    only_missing: bool = False,
) -> list[Exit]:
    """Saves after each workload, so an interruption loses at most one. The cases that have just
    `passed` are trusted along with those that are recorded."""
    codes, lines, remarks = [], [], []
    for path in {plan.store_for(job.case).path(job.case.workload) for job in jobs}:
        files.require_writable(path)
    if jobs:
        may_be_fewer = not processes and any(parts.is_application(job.case) for job in jobs)
        most = f"{'up to ' if may_be_fewer else ''}{processes or recorder.DEFAULT_PROCESSES}"
        tell(f"recording {counted(len(jobs), 'case')}, each in {most} processes")
    with Progress(len(jobs)) as progress:

        def starting(job: Job) -> None:
            progress.working_on(job.case.name)

        for takes in preparing.by_workload(jobs, starting):
            recorder.measure(takes, processes, starting)
            workload = takes[0].job.case.workload
            if good := [take for take in takes if take.failure is None]:
                origin = _origin(plan, workload, good)
                lines += _save(plan, workload, good, origin)
                cases = [take.job.case for take in good]
                cases += [case for case in passed or [] if case.workload == workload]
                commit = replace(
                    origin.commit, dirty=origin.commit.dirty or bool(good[0].job.kernel_dir)
                )
                remarks.append(trust.note(plan, cases, commit, only_missing=only_missing))
                remarks.append(UNCOMMITTED if commit.commit and commit.dirty else "")
            for each in takes:
                case, failure = each.job.case, each.failure
                if failure:
                    known = plan.rules.load(workload)[0][0].known
                    failure = known.applied(failure, plan.device, plan.setup(case))
                codes.append(failure.exit_code if failure else Exit.FINE)
                state = failure.outcome if failure else plan.baselines[case].entry.brief
                progress.finished(f"{case.name}: {state}")
                if failure:
                    lines.append(f"{state}, not recorded: {case.name}: {failure.message}")
                else:
                    lines += _notes_on_keeping(each.probe.files, workload)
    remarks += [f"note: {note}" for note in plan.around.conditions.warnings()]
    for line in filter(None, dict.fromkeys(lines + remarks)):
        say(line)
    return codes


def _without_regressions(plan: BaselinePlan, cases: list[Case]) -> list[Case]:
    """A baseline would take the trusted commit's place, and so hide what has got worse since."""
    judged, refused = copy.copy(plan), set()
    judged.cases = [
        case
        for case in cases
        if trust.is_at_other_code(plan, case) and isinstance(plan.old_side(case), Built)
    ]
    for case, family in zip(judged.cases, run.families(judged, len(cases)), strict=True):
        if worse := next((verdict for verdict in family if verdict.fails), None):
            refused.add(case)
            say(
                f"{worse.verdict} against the trusted commit, not recorded: {worse.case}; "
                "if that is meant, `baseline accept` takes it"
            )
    return [case for case in cases if case not in refused]


def record(plan: BaselinePlan, processes: int | None, *, only_missing: bool) -> list[Exit]:
    runnable = (case for case in plan.cases if not plan.why_lost(case))
    cases = [case for case in runnable if not (only_missing and case in plan.baselines)]
    if not cases:
        folders = " or ".join(str(folder.store.folder) for folder in plan.folders)
        say(f"every case has a baseline in {folders}")
        return [Exit.FINE]
    with plan.measuring():
        plan.observe()
        cases = _without_regressions(plan, cases) if only_missing else cases
        jobs = list(map(plan.job, cases))
        return [Exit.FINE, *_store(plan, jobs, processes, only_missing=only_missing)]


def _worst_of_family(family: list[Verdict]) -> Verdict:
    """Kernels are recorded with their program, so a change in any of them is one of the whole."""
    whole, *kernels = family
    changed = [
        v for v in kernels if v.verdict is not Finding.PASS and v.reason is not Reason.MINOR_PART
    ]
    worst = min(changed, key=lambda verdict: verdict.severity, default=whole)
    is_fault = worst.verdict in (Finding.WRONG, Finding.BROKEN)
    if worst is whole or not (is_fault or whole.verdict is Finding.PASS):
        return whole
    finding = Finding.NEW if worst.verdict is Finding.SKIPPED else worst.verdict
    message = f"{parts.part_of(Case.parse(worst.case))}: {worst.message}"
    return replace(whole, verdict=finding, ratio=worst.ratio, message=message, reason=worst.reason)


def accept(plan: BaselinePlan, processes: int | None, *, outputs: bool = False) -> list[Exit]:
    """A case that passes keeps its old baseline, so that small steps still add up against it."""
    codes, jobs, passed = [], [], []
    with plan.measuring():
        plan.observe()
        verdicts = list(map(_worst_of_family, run.families(plan, len(plan.cases))))
        for case, verdict in zip(plan.cases, verdicts, strict=True):
            failed = verdict.verdict in (Finding.WRONG, Finding.BROKEN, Finding.SKIPPED)
            old = plan.baselines.get(case)
            if failed and not (outputs and verdict.reason in NEW_ANSWERS):
                hint = "; --outputs takes it" if verdict.reason in NEW_ANSWERS else ""
                say(f"{verdict.verdict}, not accepted: {case.name}: {verdict.message}{hint}")
                codes.append(Exit.FINE if verdict.known else Outcome(verdict.verdict).exit_code)
            elif verdict.reason is Reason.NOT_COMPARED and not outputs:
                say(f"not accepted: {case.name}: {verdict.message}; --outputs takes it")
                codes.append(Exit.BROKEN)
            elif old and verdict.verdict is Finding.PASS:
                codes.append(Exit.FINE)
                passed.append(case)
            else:
                ratio = f" ({verdict.ratio:.3f}x)" if verdict.ratio else ""
                what = "a new output" if failed else verdict.verdict
                say(f"accepting {what}{ratio}: {case.name}")
                jobs.append(old.entry.applied_to(plan.job(case)) if old else plan.job(case))
        if not jobs:
            say("there is nothing to accept")
        return codes + _store(plan, jobs, processes, passed=passed)


def rebuild(plan: BaselinePlan) -> list[Exit]:
    lost = {
        (case.workload, made.reference): made
        for case, baseline in plan.recorded()
        for made in [baseline.recording]
        if not references.find(made.reference, case.workload)
    }
    codes = [Exit.FINE]
    for (workload, _), made in lost.items():
        try:
            commit, _ = plan.commits.proved(workload, made)
        except NoOldCodeError as why:
            say(f"{workload}: {why.doubt.seen}; record code that you trust")
            codes.append(Exit.BROKEN)
        else:
            say(f"{workload}: rebuilt the reference from {commit[:10]}")
    if not lost:
        say("no reference is missing")
    return codes
