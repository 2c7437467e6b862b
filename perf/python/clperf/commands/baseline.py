"""record: measures cases, stores their times and keeps the executables as references.
show: prints what is stored. accept: checks, then records again only the cases that did not pass.
rebuild: builds lost references from their recorded commits."""

import argparse
import itertools
import statistics
from collections import Counter
from dataclasses import dataclass

from clperf.commands import options, values
from clperf.gate import recorder
from clperf.gate.suite import Suite
from clperf.model.errors import Exit
from clperf.model.job import Job
from clperf.model.results import Case, Finding, Outcome, marked
from clperf.programs import kinds
from clperf.project import project_paths, revisions
from clperf.reporters import terminal
from clperf.reporters.terminal import duration, say
from clperf.store import references
from clperf.store.baselines import Baseline
from clperf.system import documents, files


@dataclass(frozen=True)
class _Listed:
    device: str
    case: str
    baseline: Baseline


@dataclass(frozen=True)
class _Listing:
    baselines: list[_Listed]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("action", choices=ACTIONS)
    options.add_cases(parser, threads=1)
    options.add_threshold(parser)
    parser.add_argument(
        "--processes",
        type=values.whole_number(2),
        default=recorder.DEFAULT_PROCESSES,
        metavar="N",
        help="separate runs of each case; default: %(default)s",
    )
    parser.add_argument("--missing", action="store_true", help="record only cases that have none")
    parser.set_defaults(strict=False)


def _typical(baseline: Baseline) -> str:
    entry = baseline.entry
    return duration(statistics.median(entry.minima(entry.best_clock))) + marked(entry.verified)


def _store(suite: Suite, jobs: list[Job], processes: int) -> list[Exit]:
    """Saves after each workload, so an interruption loses at most one."""
    codes, lines = [], []
    for path in {suite.store_for(job.case).path(job.case.workload) for job in jobs}:
        files.require_writable(path)
    with terminal.Progress(len(jobs)) as progress:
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
                state = failure.outcome if failure else _typical(made[case])
                progress.finished(f"{case.name}: {state}")
                if failure:
                    lines.append(f"{state}, not recorded: {case.name}: {failure.message}")
    for line in lines + [f"note: {note}" for note in suite.conditions.warnings()]:
        say(line)
    return codes


def _record(args: argparse.Namespace, suite: Suite) -> list[Exit]:
    cases = [
        c for c in suite.cases if suite.build.has(c) and not (args.missing and c in suite.baselines)
    ]
    if not cases:
        say(f"every case has a baseline in {suite.store.folder}")
        return [Exit.FINE]
    with suite.measuring():
        return _store(suite, [suite.job(case) for case in cases], args.processes)


def _accept(args: argparse.Namespace, suite: Suite) -> list[Exit]:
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
        return codes + _store(suite, jobs, args.processes)


def _stored(suite: Suite) -> list[tuple[Case, Baseline]]:
    return [(case, suite.baselines[case]) for case in suite.cases if case in suite.baselines]


def _show(_args: argparse.Namespace, suite: Suite) -> list[Exit]:
    rows = [
        [
            case.name,
            _typical(baseline),
            f"{baseline.entry.spread:.1%}",
            str(len(baseline.entry.minima_ns)),
            made.date[:10],
            made.commit[:10] + ("+edits" if made.dirty or made.kernel_dir else ""),
            made.conditions.driver,
            "kept" if references.find(made.reference, case.workload) else "missing",
        ]
        for case, baseline in _stored(suite)
        for made in [baseline.recording]
    ]
    counts = Counter(suite.store_for(case).folder for case, _ in _stored(suite))
    for folder, count in counts.items() or [(suite.store.folder, 0)]:
        say(f"{suite.device.name}: {count or 'no'} baselines in {folder}")
    if rows:
        measured = ["case", ">time", ">spread", ">processes"]
        terminal.table([*measured, "date", "commit", "driver", "reference"], rows)
    return [Exit.FINE]


def _rebuild(_args: argparse.Namespace, suite: Suite) -> list[Exit]:
    lost = {
        (case.workload, made.reference): made
        for case, baseline in _stored(suite)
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
        if kinds.is_manifest(program):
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


ACTIONS = {"record": _record, "show": _show, "accept": _accept, "rebuild": _rebuild}


def main(args: argparse.Namespace) -> Exit:
    build = project_paths.open_build(args)
    suites = Suite.for_each_device(args, build)
    codes = [code for suite in suites for code in ACTIONS[args.action](args, suite)]
    for name, why in suites[0].damaged.items():
        say(f"broken: {name}: {why}")
        codes.append(Exit.BROKEN)
    if args.json:
        listed = [_Listed(s.device.key, c.name, b) for s in suites for c, b in _stored(s)]
        documents.save(_Listing(listed), args.json)
    return Exit.worst(codes)
