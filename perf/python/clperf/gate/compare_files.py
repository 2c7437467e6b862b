"""Judges one result file against another."""

from collections.abc import Iterator
from pathlib import Path

from clperf.gate import skipped_work
from clperf.gate.criteria import Criteria
from clperf.measure.comparison import FOREIGN_HOST_SLACK_NS, Comparison, host_policy
from clperf.measure.request import Request
from clperf.model.devices import describe_two
from clperf.model.results import Clock, Outcome, Result
from clperf.model.verdicts import ONLY_IN_A, ONLY_IN_B, Finding, Method, Verdict
from clperf.stats import judge
from clperf.stats.judge import OneProcess, Policy
from clperf.store import result_files
from clperf.store.thresholds import load_thresholds


def _one_process(result: Result, clock: Clock) -> OneProcess:
    if result.summary is None:
        return OneProcess.from_trials(result.samples(clock))
    return OneProcess.from_summary(
        result.minimum(clock), result.summary.count, result.summary.deviation
    )


def _judge(
    old: Result,
    new: Result,
    policy: Policy,
    *,
    on_gpu: bool,
    same_device: bool,
    process_spread: float | None,
) -> Verdict:
    """`process_spread` is guessed from the trials if it is None."""
    done = Comparison(Method.STORED, baseline_runs=[old], candidate_runs=[new])
    if old.ok and new.outcome is Outcome.SKIPPED and same_device:
        return Verdict(new.case, Finding.BROKEN, message=f"A ran it, but B skips it: {new.message}")
    if not (old.ok and new.ok):
        return done.verdict(new.case, policy)
    if lost := skipped_work.lost_output(old.written, new):
        return Verdict(new.case, Finding.WRONG, message=lost)
    on_device = old.best_clock is new.best_clock is Clock.DEVICE
    done.clock = Clock.DEVICE if on_device else Clock.HOST
    # The files may come from two machines.
    host_test = host_policy(policy, old.minimum(Clock.HOST), FOREIGN_HOST_SLACK_NS)
    for clock, test in {Clock.HOST: host_test, done.clock: policy.main_test()}.items():
        sides = _one_process(old, clock), _one_process(new, clock)
        spread = process_spread or max(s.likely_spread(on_gpu=on_gpu and on_device) for s in sides)
        done.judgements[clock] = judge.judge_files(*sides, test, spread)
        done.ratios[clock] = done.judgements[clock].ratio
    verdict = done.verdict(new.case, policy)
    if verdict.verdict is not Finding.INCONCLUSIVE:
        return verdict
    if verdict.interval is None:
        return verdict.with_note(
            "there are too few trials to judge by; three or more in each file would settle it, as "
            "from --benchmark_repetitions=10"
        )
    return verdict.with_note(
        "a file holds one process, and processes are taken to differ by more than this can "
        "resolve; compare builds for a sharper answer, or give --process-spread"
    )


def compare(
    paths: list[Path],
    request: Request,
    criteria: Criteria,
    process_spread: float | None,
    notes: list[str],
) -> Iterator[Verdict]:
    a, b = map(result_files.load, paths)
    wanted = request.wanted
    workloads = [name.lower() for name in request.paths.workloads]

    def chosen(results: list[Result]) -> dict[str, Result]:
        named = (r for r in results if not workloads or r.workload.lower() in workloads)
        return {result_files.key_of(result): result for result in named if wanted.includes(result)}

    old, new = chosen(a.results), chosen(b.results)
    folder = request.paths.baselines_folder(None)
    thresholds = load_thresholds(folder, criteria.threshold)
    notes += a.notes + b.notes
    notes += thresholds.notes_on_idle_rules(folder, [r.case for r in b.results], [], b.device)
    if (a.device.key, a.device.driver) != (b.device.key, b.device.driver):
        notes.append(describe_two(a.device, b.device))
    for key, result in (old | new).items():
        if key not in new:
            yield Verdict(result.case, Finding.SKIPPED, message=ONLY_IN_A)
        elif key not in old and result.ok:
            time, verified = result.best_ns, result.verified
            yield Verdict(
                result.case, Finding.NEW, message=ONLY_IN_B, time_ns=time, verified=verified
            )
        elif key not in old:
            yield Verdict(result.case, Finding(result.outcome), message=result.message)
        else:
            yield _judge(
                old[key],
                result,
                Policy(thresholds.lookup(result.case, b.device), len(new)),
                on_gpu=a.device.type == b.device.type == "gpu",
                same_device=a.device.hardware == b.device.hardware,
                process_spread=process_spread,
            )
