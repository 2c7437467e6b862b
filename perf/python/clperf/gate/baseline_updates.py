"""Changes a suite's baselines and references. Each function says what it does as it goes."""

import itertools

from clperf.gate import recorder
from clperf.gate.suite import Suite
from clperf.model.errors import Exit
from clperf.model.job import Job
from clperf.model.results import Outcome
from clperf.model.verdicts import Finding
from clperf.project import revisions
from clperf.store import references
from clperf.system import files
from clperf.system.console import Progress, say


def _store(suite: Suite, jobs: list[Job], processes: int) -> list[Exit]:
    """Saves after each workload, so an interruption loses at most one."""
    codes, lines = [], []
    for path in {suite.store_for(job.case).path(job.case.workload) for job in jobs}:
        files.require_writable(path)
    with Progress(len(jobs)) as progress:
        for workload, own in itertools.groupby(jobs, lambda job: job.case.workload):
            takes = recorder.take(list(own), processes, lambda j: progress.working_on(j.case.name))
            where = (suite.build.commit, suite.device.site, suite.conditions, recorder.now())
            made = {t.job.case: t.baseline(*where) for t in takes if t.failure is None}
            suite.baselines |= made
            for store in {s.folder: s for s in map(suite.store_for, made)}.values():
                part = {c: b for c, b in made.items() if suite.store_for(c).folder == store.folder}
                store.update(workload, part)
                lines.append(f"recorded {len(part)} in {store.path(workload)}")
            for each in takes:
                case, failure = each.job.case, each.failure
                if failure:
                    failure = suite.known.applied(failure, suite.device, suite.setup(case))
                codes.append(failure.exit_code if failure else Exit.FINE)
                state = failure.outcome if failure else made[case].entry.brief
                progress.finished(f"{case.name}: {state}")
                if failure:
                    lines.append(f"{state}, not recorded: {case.name}: {failure.message}")
    for line in lines + [f"note: {note}" for note in suite.conditions.warnings()]:
        say(line)
    return codes


def record(suite: Suite, processes: int, *, only_missing: bool) -> list[Exit]:
    cases = [
        c for c in suite.cases if suite.build.has(c) and not (only_missing and c in suite.baselines)
    ]
    if not cases:
        say(f"every case has a baseline in {suite.store.folder}")
        return [Exit.FINE]
    with suite.measuring():
        return _store(suite, [suite.job(case) for case in cases], processes)


def accept(suite: Suite, processes: int) -> list[Exit]:
    """A case that passes keeps its old baseline, so that small steps still add up against it."""
    codes, jobs = [], []
    with suite.measuring():
        for case, verdict in zip(suite.cases, list(suite.verdicts(len(suite.cases))), strict=True):
            if verdict.verdict in (Finding.WRONG, Finding.BROKEN, Finding.SKIPPED):
                say(f"{verdict.verdict}, not accepted: {case.name}: {verdict.message}")
                codes.append(Exit.FINE if verdict.known else Outcome(verdict.verdict).exit_code)
            elif verdict.verdict is Finding.PASS:
                codes.append(Exit.FINE)
            else:
                ratio = f" ({verdict.ratio:.3f}x)" if verdict.ratio else ""
                say(f"accepting {verdict.verdict}{ratio}: {case.name}")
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
    for (workload, name), made in lost.items():
        if not made.commit or made.dirty or made.kernel_dir:
            say(f"{workload}: no commit holds the code that was recorded; record it again")
            codes.append(Exit.BROKEN)
            continue
        program = suite.build.executables[workload]
        if not suite.build.program(workload).needs_build:
            program = revisions.file_at(program, made.commit)
        else:
            built = revisions.build_revision(
                suite.build.source, made.commit, suite.build, [workload]
            )
            program = built.executables[built.workload(workload).name]
        references.keep(workload, program, None, name)
        say(f"{workload}: rebuilt the reference from {made.commit[:10]}")
    if not lost:
        say("no reference is missing")
    return codes
