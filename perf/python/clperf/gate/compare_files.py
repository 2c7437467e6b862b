"""Judges one result file against another."""

from clperf.measure.comparison import Comparison
from clperf.model.results import Clock, Finding, Method, Result, Verdict
from clperf.stats import judge
from clperf.stats.judge import OneProcess, Policy


def _one_process(result: Result, clock: Clock) -> OneProcess:
    if result.summary is None:
        return OneProcess.from_trials(result.samples(clock))
    return OneProcess.from_summary(
        result.minimum(clock), result.summary.count, result.summary.deviation
    )


def judge_results(
    old: Result, new: Result, policy: Policy, *, on_gpu: bool, process_spread: float | None
) -> Verdict:
    """`process_spread` is guessed from the trials if it is None."""
    done = Comparison(Method.STORED, baseline_runs=[old], candidate_runs=[new])
    if not (old.ok and new.ok):
        return done.verdict(new.case, policy)
    on_device = old.best_clock is new.best_clock is Clock.DEVICE
    done.clock = Clock.DEVICE if on_device else Clock.HOST
    sides = _one_process(old, done.clock), _one_process(new, done.clock)
    spread = process_spread or max(
        side.likely_spread(on_gpu=on_gpu and on_device) for side in sides
    )
    done.judgement = judge.judge_files(*sides, policy, spread)
    verdict = done.verdict(new.case, policy)
    if verdict.verdict is not Finding.INCONCLUSIVE:
        return verdict
    if verdict.interval is None:
        return verdict.with_note("there are too few trials to judge by")
    return verdict.with_note(
        "a file holds one process, and processes are taken to differ by more than this can "
        "resolve; compare builds for a sharper answer, or give --process-spread"
    )
