"""Judges one result file against another. There is nothing to run, but the proofs are the same."""

import functools
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from clperf.gate import lost_cases, old_terms, proofs, skipped_work
from clperf.gate.criteria import Criteria
from clperf.gate.proofs import Doubt, Proofs
from clperf.gate.rules import RuleBook
from clperf.measure.comparison import FOREIGN_HOST_SLACK_NS, Comparison, host_policy
from clperf.measure.request import Request
from clperf.model.devices import describe_two
from clperf.model.results import Clock, Outcome, Result, ResultFile
from clperf.model.verdicts import Finding, Method, Missing, Reason, Verdict
from clperf.stats import judge
from clperf.stats.judge import OneProcess, Policy
from clperf.store import result_files


def _one_process(result: Result, clock: Clock) -> OneProcess:
    if result.summary is None:
        return OneProcess.from_trials(result.samples(clock))
    return OneProcess.from_summary(
        result.minimum(clock), result.summary.count, result.summary.deviation
    )


def _compared(
    old: Result, new: Result, policy: Policy, *, on_gpu: bool, process_spread: float | None
) -> Comparison:
    """`process_spread` is guessed from the trials if it is None."""
    done = Comparison(Method.STORED, baseline_runs=[old], candidate_runs=[new])
    on_device = old.best_clock is new.best_clock is Clock.DEVICE
    done.clock = Clock.DEVICE if on_device else Clock.HOST
    # The files may come from two machines.
    host_test = host_policy(policy, old.minimum(Clock.HOST), FOREIGN_HOST_SLACK_NS)
    done.tests = {Clock.HOST: host_test, done.clock: policy.main_test()}
    for clock, test in done.tests.items():
        sides = _one_process(old, clock), _one_process(new, clock)
        spread = process_spread or max(s.likely_spread(on_gpu=on_gpu and on_device) for s in sides)
        done.judgements[clock] = judge.judge_files(*sides, test, spread)
        done.ratios[clock] = done.judgements[clock].ratio
    return done


def _judge(
    sides: tuple[ResultFile, ResultFile],
    criteria: Criteria,
    process_spread: float | None,
    old: Result,
    new: Result,
    policy: Policy,
) -> Verdict:
    a, b = (side.device for side in sides)
    if old.ok and new.outcome is Outcome.SKIPPED and a.hardware == b.hardware:
        return Verdict(new.case, Finding.BROKEN, message=f"A ran it, but B skips it: {new.message}")
    seen = f"in A it is {old.outcome}: {old.message}"
    # A file does not show whether the code was broken, or only the measuring of it.
    if old.outcome is Outcome.BROKEN and new.ok:
        return proofs.unproven(new.case, Missing.OLD_CODE, Doubt(Reason.NO_OLD_CODE, seen))
    if not (old.ok and new.ok):
        is_mended = old.outcome is Outcome.WRONG
        return proofs.new(new, Reason.MENDED if is_mended else Reason.ONLY_IN_NEW, seen)
    if lost := skipped_work.lost_output(old.written, new):
        return Verdict(new.case, Finding.WRONG, message=lost)
    if old.verified and not (new.verified or criteria.trusts_rules):
        return old_terms.no_longer_checked(new.case)
    on_gpu = a.type == b.type == "gpu"
    done = _compared(old, new, policy, on_gpu=on_gpu, process_spread=process_spread)
    figures, time = proofs.measured(new.case, done), None
    if done.undecided and figures.interval is None:
        time = Doubt(Reason.FEW_TRIALS, "there are too few trials to judge by")
    elif done.undecided:
        seen = "a file holds one process, and processes are taken to differ by more than that shows"
        time = Doubt(Reason.ONE_PROCESS, seen)
    changes = [] if criteria.trusts_rules else old_terms.items_changed(old, new)
    work = old_terms.other_work(changes)
    return proofs.earned(figures, done.finding, Proofs(None, None, work, None, time))


def verdicts(
    paths: list[Path],
    request: Request,
    criteria: Criteria,
    process_spread: float | None,
    notes: list[str],
) -> Iterator[Verdict]:
    a, b = map(result_files.load, paths)
    workloads = [name.lower() for name in request.paths.workloads]

    def chosen(results: list[Result]) -> dict[str, Result]:
        named = (r for r in results if not workloads or r.workload.lower() in workloads)
        return {result_files.key_of(r): r for r in named if request.wanted.includes(r)}

    old, new = chosen(a.results), chosen(b.results)
    rules = RuleBook(b.device, criteria, lambda _: request.paths.baselines_folder(None))
    judged = functools.partial(_judge, (a, b), criteria, process_spread)
    for key, result in (old | new).items():
        if key not in new:
            verdict = lost_cases.only_in_old(result.case, is_meant=criteria.trusts_rules)
        elif key not in old:
            verdict = proofs.new(result, Reason.ONLY_IN_NEW, "only B has this case")
        else:
            verdict = judged(old[key], result, Policy(rules.threshold(result.case), len(new)))
        yield criteria.marked(rules.excused(replace(verdict, setup=b.setup)))
    notes += a.notes + b.notes + rules.notes_on_idle_rules([r.case for r in b.results], [])
    if (a.device.key, a.device.driver) != (b.device.key, b.device.driver):
        notes.append(describe_two(a.device, b.device))
