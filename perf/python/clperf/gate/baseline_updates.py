"""Changes a suite's baselines and references. Each function says what it does as it goes."""

import itertools
from dataclasses import replace
from pathlib import Path

from clperf.gate import kernel_takes, lost_cases, oracle, rebuilding, recorder
from clperf.gate.case_check import UNFOLLOWED
from clperf.gate.suite import Suite
from clperf.measure.request import Request
from clperf.measure.sampler import FRESH
from clperf.measure.selection import Selection
from clperf.model.errors import Exit, UsageError
from clperf.model.file_use import FileUse
from clperf.model.job import Job
from clperf.model.results import Outcome
from clperf.model.verdicts import Finding, Verdict
from clperf.programs import kinds
from clperf.project.build import names_file
from clperf.store import cache, references
from clperf.store.baselines import Store
from clperf.system import files
from clperf.system.console import Progress, say, tell

UNCOMMITTED = "note: the build has uncommitted edits, so a fresh clone cannot rebuild its reference"


def _notes_on_keeping(used: FileUse, workload: str) -> list[str]:
    gaps = used.gaps if used.followed else (UNFOLLOWED,)
    return [f"note: the reference of {workload} is not whole: {gap}" for gap in gaps]


def _notes_on_outputs(suite: Suite, take: recorder.Take) -> list[str]:
    """Before the take replaces the old baseline."""
    case, old = take.job.case, suite.baselines.get(take.job.case)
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


def _store(suite: Suite, jobs: list[Job], processes: int) -> list[Exit]:
    """Saves after each workload, so an interruption loses at most one."""
    codes, lines = [], []
    for path in {suite.store_for(job.case).path(job.case.workload) for job in jobs}:
        files.require_writable(path)
    if jobs:
        tell(f"recording {len(jobs)} case{'s' * (len(jobs) > 1)}, each in {processes} processes")
    with Progress(len(jobs)) as progress:
        for workload, own in itertools.groupby(jobs, lambda job: job.case.workload):
            takes = recorder.take(list(own), processes, lambda j: progress.working_on(j.case.name))
            where = (suite.build.commit, suite.device.site, suite.conditions, recorder.now())
            program = suite.program_path(workload)
            good = kernel_takes.with_kernels([t for t in takes if t.failure is None])
            made = {t.job.case: t.baseline(*where, program, with_facts=True) for t in good}
            outdated = [kernel for case in made for kernel in suite.kernels_of(case)]
            lines += [n for t in takes if t.failure is None for n in _notes_on_outputs(suite, t)]
            suite.baselines |= made
            for store in {s.folder: s for s in map(suite.store_for, made)}.values():
                part = {c: b for c, b in made.items() if suite.store_for(c).folder == store.folder}
                cache.note_owner(store, workload)
                store.update(workload, part, outdated)
                cache.note_owner(store, workload)
                lines.append(f"recorded {len(part)} in {store.path(workload)}")
            if made and suite.build.commit.dirty and suite.build.program(workload).needs_build:
                lines.append(UNCOMMITTED)
            for each in takes:
                case, failure = each.job.case, each.failure
                if failure:
                    known = suite.shelf(workload).known
                    failure = known.applied(failure, suite.device, suite.setup(case))
                codes.append(failure.exit_code if failure else Exit.FINE)
                state = failure.outcome if failure else made[case].entry.brief
                progress.finished(f"{case.name}: {state}")
                if failure:
                    lines.append(f"{state}, not recorded: {case.name}: {failure.message}")
                else:
                    lines += _notes_on_keeping(each.probe.files, workload)
    for line in [*dict.fromkeys(lines), *(f"note: {note}" for note in suite.conditions.warnings())]:
        say(line)
    return codes


def record(suite: Suite, processes: int, *, only_missing: bool) -> list[Exit]:
    cases = [
        c for c in suite.cases if suite.can_run(c) and not (only_missing and c in suite.baselines)
    ]
    if not cases:
        folders = " or ".join(str(shelf.store.folder) for shelf in suite.shelves)
        say(f"every case has a baseline in {folders}")
        return [Exit.FINE]
    with suite.measuring():
        return _store(suite, [suite.job(case) for case in cases], processes)


def accept(suite: Suite, processes: int, *, outputs: bool = False) -> list[Exit]:
    """A case that passes keeps its old baseline, so that small steps still add up against it."""
    codes, jobs = [], []
    with suite.measuring():
        for case, verdict in zip(suite.cases, list(suite.verdicts(len(suite.cases))), strict=True):
            failed = verdict.verdict in (Finding.WRONG, Finding.BROKEN, Finding.SKIPPED)
            if failed and not (outputs and oracle.is_mismatch(verdict)):
                say(f"{verdict.verdict}, not accepted: {case.name}: {verdict.message}")
                codes.append(Exit.FINE if verdict.known else Outcome(verdict.verdict).exit_code)
            elif verdict.verdict is Finding.PASS:
                codes.append(Exit.FINE)
            else:
                ratio = f" ({verdict.ratio:.3f}x)" if verdict.ratio else ""
                say(
                    f"accepting {'a new output' if failed else verdict.verdict}{ratio}: {case.name}"
                )
                old = suite.baselines.get(case)
                jobs.append(old.entry.applied_to(suite.job(case)) if old else suite.job(case))
        if not jobs:
            say("there is nothing to accept")
        return codes + _store(suite, jobs, processes)


def rebuild(suite: Suite) -> list[Exit]:
    lost = {
        (case.workload, made.reference): made
        for case, baseline in suite.recorded()
        for made in [baseline.recording]
        if not references.find(made.reference, case.workload)
    }
    codes = [Exit.FINE]
    for (workload, _), made in lost.items():
        if not (commit := rebuilding.commit_of(suite.build, workload, made)):
            say(f"{workload}: {rebuilding.NO_COMMIT}")
            codes.append(Exit.BROKEN)
            continue
        rebuilding.rebuild(suite.build, workload, commit, made.reference)
        say(f"{workload}: rebuilt the reference from {commit[:10]}")
    if not lost:
        say("no reference is missing")
    return codes


def retire(request: Request, *, everywhere: bool) -> None:
    words = request.paths.workloads
    if not words or request.wanted != Selection():
        raise UsageError(
            "name what to retire: a case such as scale/tuned/float/4096, a workload or a pattern"
        )
    programs = [word for word in words if kinds.is_program(Path(word)) and names_file(word)]
    paths = replace(request.paths, workloads=programs)
    build = paths.open_build()
    # What is retired may be gone, and cannot then show where its baselines are.
    at_hand = not (programs or paths.build_dir) and Path("baselines").is_dir()
    folders = [paths.baselines_of(build, build.workload(word).name) for word in programs]
    folders = list(dict.fromkeys(folders or [paths.baselines_folder(None if at_hand else build)]))
    if everywhere:
        stores = [store for folder in folders for store in Store.all_in(folder)]
    else:
        makers = (Store.for_device, Store.for_host_of)
        places = itertools.product(folders, build.devices(request.device))
        found = (make(*place) for place in places for make in makers)
        stores = list({store.folder: store for store in found}.values())
    names = [build.workload(word).name if word in programs else word for word in words]
    for case in lost_cases.retire(stores, names):
        say(f"retired {case.name}")
