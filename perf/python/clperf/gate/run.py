"""One loop from plans to verdicts, and the exit code that those give."""

import itertools
import os
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace

from clperf.gate import costs, family, modelled, proofs
from clperf.gate.plan import Plan
from clperf.gate.proofs import Doubt
from clperf.gate.suites import Suite
from clperf.measure import part_choice
from clperf.measure.sampler import FRESH, Sampler
from clperf.measure.standing_pairs import StandingPairs
from clperf.model import parts
from clperf.model.cases import Case
from clperf.model.errors import ClperfError, Exit, NothingComparedError, UsageError
from clperf.model.results import marked
from clperf.model.verdicts import Finding, Missing, Reason, Verdict, VerdictFile
from clperf.stats.judge import Policy
from clperf.system.console import Progress

NOT_REACHED = Doubt(Reason.NOT_REACHED, "it was not run: the time budget was spent")


def _not_among(found: list[Verdict], case: Case) -> Verdict:
    if parts.test_in(parts.part_of(case)) and not found[0].fails:
        return Verdict(case.name, Finding.BROKEN, message="no test of that name uses the device")
    return found[0]


def judge_family(
    plan: Plan, case: Case, suite_size: int = 1, least: float = 0, sample: Sampler = FRESH
) -> list[Verdict]:
    """Its verdict, and if it is a whole, those of its parts. `least` can raise the threshold."""

    def policy_for(each: Case) -> Policy:
        return Policy(max(plan.rules.threshold(each.name), least), suite_size)

    if time.monotonic() >= plan.criteria.deadline():
        return [proofs.unproven(case.name, Missing.COVERAGE, NOT_REACHED)]
    try:
        if lost := plan.why_lost(case):
            return [lost]
        part, whole = parts.part_of(case), parts.whole_of(case)
        if plan.aim:
            found = modelled.verdicts(plan, plan.aim, whole, policy_for)
            return [v for v in found if v.case == case.name or not part] or found[:1]
        if part in parts.COSTS or parts.test_in(part):
            found = judge_family(plan, whole, suite_size, least, sample)
            return [v for v in found if v.case == case.name] or [_not_among(found, case)]
        recorded = part_choice.recorded_times(plan.baselines, whole)
        if not part and plan.build.workload(case.workload).has_kernel_cases:
            runs = family.runs_for(plan.criteria)
            return family.Family(case, plan.judge_for, policy_for, recorded, runs).verdicts()
        judge = plan.judge_for(case, policy_for(case), sample)
        judge = Suite.of(judge, recorded).narrowed(judge)
        return [judge.verdict()] if part else costs.verdict_and_failures(judge, policy_for)
    except ClperfError as error:
        # Such as a manifest that no longer fits its kernel. The other cases are still judged.
        return [Verdict(case.name, Finding.BROKEN, message=str(error))]


def _completed(plan: Plan, verdict: Verdict, case: Case | None = None) -> Verdict:
    if case:
        baseline = None if plan.aim else plan.baselines.get(case)
        recording = baseline.entry.recording if baseline else ""
        verdict = replace(verdict, baseline=recording, setup=plan.setup(parts.whole_of(case)))
        verdict = plan.rules.excused(verdict).with_note(plan.remarks.get(case, ""))
    verdict = plan.criteria.marked(replace(verdict, device=plan.new.label))
    is_at_fault = verdict.fails and verdict.reason is not Reason.CUT_SHORT
    if case and not parts.is_application(case):
        case = parts.whole_of(case)
    can_rerun = case and is_at_fault and not plan.why_lost(case)
    return replace(verdict, rerun=plan.rerun(case)) if case and can_rerun else verdict


def _charge_crash(plan: Plan, found: dict[Case, list[Verdict]], crash: str) -> None:
    """The process had served several cases. Those that crash in one of their own are to blame."""
    unbroken = (case for case, each in found.items() if each[0].verdict is not Finding.BROKEN)
    guilty = [case for case in unbroken if judge_family(plan, case)[0].verdict is Finding.BROKEN]
    when = "" if guilty else ", after this case or another of the workload's"
    for case in guilty or [*found][:1]:
        whole = found[case][0]
        if whole.verdict not in (Finding.WRONG, Finding.SLOWER):
            whole = whole.overruled(Finding.BROKEN, Reason.CRASH_AT_EXIT)
        found[case][0] = whole.with_note(f"on its way out{when}: {crash}")


def _handed_on(plan: Plan, found: dict[Case, list[Verdict]]) -> Iterator[list[Verdict]]:
    for case, (whole, *kernels) in found.items():
        lacks_model = whole.reason is Reason.NOT_MODELLED and whole.missing
        if plan.aim and plan.aim.falls_back and lacks_model:
            plan.aim.hand_back(case, whole.message)
            continue
        yield [
            _completed(plan, whole, case),
            *(_completed(plan, kernel, Case.parse(kernel.case)) for kernel in kernels),
        ]


def families(plan: Plan, suite_size: int) -> Iterator[list[Verdict]]:
    """One for each of the plan's cases. The caller is `measuring`."""
    with Progress(len(plan.cases)) as progress, closing(StandingPairs()) as pairs:
        for _, cases in itertools.groupby(plan.cases, lambda case: case.workload):
            found: dict[Case, list[Verdict]] = {}
            try:
                for case in cases:
                    progress.working_on(case.name)
                    began = time.monotonic()
                    whole, *kernels = judge_family(plan, case, suite_size, sample=pairs)
                    seconds = round(time.monotonic() - began, 3)
                    found[case] = [replace(whole, seconds=seconds), *kernels]
                    progress.finished(f"{case.name}{marked(whole.verified)}: {whole.verdict}")
                if crash := pairs.close():
                    _charge_crash(plan, found, crash)
            finally:
                # An interruption must not lose these.
                yield from _handed_on(plan, found)


def _manifests_of_one_name(plans: Sequence[Plan]) -> dict[tuple[Plan, str], str]:
    paths = {(plan, name): plan.path_of(name) for plan in plans for name in plan.workloads}
    counts = Counter(name for name, _ in {(name, path) for (_, name), path in paths.items()})
    return {key: os.path.relpath(path) for key, path in paths.items() if counts[key[1]] > 1}


def require_a_case(plans: Sequence[Plan]) -> None:
    """A bad manifest among others is one `broken` verdict. By itself it is bad input."""
    errors = (error for plan in plans for error in plan.damaged.values())
    for error in errors if not any(plan.cases for plan in plans) else []:
        if isinstance(error, UsageError):
            raise error


def verdicts(plans: Sequence[Plan], report: VerdictFile) -> Iterator[Verdict]:
    """The devices and the machine's state go into `report`."""
    require_a_case(plans)
    suite_size = sum(plan.size_of_whole() for plan in plans)
    manifests = _manifests_of_one_name(plans)
    for plan in plans:
        with (plan.aim.real if plan.aim else plan).measuring():
            if plan.aim:
                report.devices[plan.new.label] = plan.aim.target.estimated(plan.device)
            else:
                plan.observe()
                report.devices[plan.new.label] = plan.device
                report.notes.extend(plan.around.conditions.warnings() if plan.cases else [])
            names = [case.name for case in plan.cases]
            report.notes.extend(plan.rules.notes_on_idle_rules(names, plan.build.executables))
            try:
                yield from (
                    _completed(plan, verdict) for verdict in ([] if plan.aim else plan.unrun())
                )
                for verdict in itertools.chain.from_iterable(families(plan, suite_size)):
                    workload = verdict.case.partition("/")[0]
                    yield replace(verdict, manifest=manifests.get((plan, workload), ""))
            finally:
                report.notes.extend(plan.notes)


def gather(found: Iterable[Verdict], into: VerdictFile) -> None:
    """After an interruption, the report holds the verdicts that were reached."""
    try:
        into.verdicts.extend(found)
    finally:
        into.verdicts.sort(key=lambda verdict: verdict.severity)
        into.notes[:] = dict.fromkeys(into.notes)


def _code(verdict: Verdict) -> Exit:
    if not verdict.fails:
        is_skipped = verdict.verdict is Finding.SKIPPED
        return Exit.SKIPPED if is_skipped else Exit.FINE
    if verdict.verdict is Finding.WRONG:
        return Exit.WRONG
    return Exit.BROKEN if verdict.verdict is Finding.BROKEN or verdict.missing else Exit.SLOWER


def compared_nothing(found: list[Verdict]) -> bool:
    """Whether every case that ran is new."""
    ran = [v for v in found if not v.known and v.verdict is not Finding.SKIPPED]
    if not ran:
        return not found or any(v.reason is Reason.ONLY_IN_OLD for v in found)
    return all(v.verdict is Finding.NEW and v.reason is not Reason.MENDED for v in ran)


def exit_code(found: list[Verdict]) -> Exit:
    """Raises NothingComparedError. A slowdown that was shown goes before what was left in doubt."""
    if compared_nothing(found):
        has_none = any(verdict.reason is Reason.NO_BASELINE for verdict in found)
        why = "there is no baseline, so the cases were only run"
        raise NothingComparedError(
            f"nothing was compared: {why if has_none else 'A and B share no case that ran'}"
        )
    is_slower = any(v.fails and v.verdict is Finding.SLOWER for v in found)
    return Exit.worst(_code(v) for v in found if not (is_slower and v.missing))
