"""Judges one result file against another."""

from collections import Counter
from pathlib import Path

from clperf import documents, judge
from clperf.comparison import Comparison
from clperf.errors import UsageError
from clperf.judge import Policy
from clperf.model import Clock, Finding, Method, Result, ResultFile, Verdict


def load_results(path: Path) -> ResultFile:
    loaded = documents.load(ResultFile, path)
    for case, count in Counter(result.case for result in loaded.results).items():
        if count > 1:
            raise UsageError(f"{path}: holds {count} results for {case}")
    return loaded


def judge_results(
    old: Result, new: Result, policy: Policy, *, on_gpu: bool, process_spread: float | None
) -> Verdict:
    """`process_spread` is guessed from the trials if it is None."""
    done = Comparison(Method.STORED, baseline_runs=[old], candidate_runs=[new])
    if not (old.ok and new.ok):
        return done.verdict(new.case, policy)
    on_device = old.best_clock is new.best_clock is Clock.DEVICE
    done.clock = Clock.DEVICE if on_device else Clock.HOST
    sides = old.samples(done.clock), new.samples(done.clock)
    spread = process_spread or max(
        judge.likely_spread(trials, on_gpu=on_gpu and on_device) for trials in sides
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
