"""The only place where a case comes to pass. Until `earned` has seen its proofs, it fails."""

import statistics
from dataclasses import astuple, dataclass, replace

from clperf.measure.comparison import Comparison
from clperf.model.outputs import Checked
from clperf.model.results import Clock, Outcome, Result
from clperf.model.verdicts import Finding, Method, Missing, Reason, Verdict


@dataclass(frozen=True)
class Doubt:
    """Stands in the place of a proof that is missing."""

    reason: Reason
    seen: str


@dataclass(frozen=True)
class Proofs:
    """None for each that is there. There are no defaults, so no caller can forget one."""

    coverage: Doubt | None
    """The code that ran is the code that was to be judged."""
    old_code: Doubt | None
    """The old side ran the old files, all of them, and none of the new."""
    same_work: Doubt | None
    answer: Doubt | None
    """Every output that the old side checks was checked."""
    time: Doubt | None
    """Every test rules out a slowdown of several times its threshold."""

    @property
    def doubts(self) -> dict[Missing, Doubt]:
        given = zip(Missing, astuple(self), strict=True)
        return {missing: Doubt(*doubt) for missing, doubt in given if doubt}


def unproven(case: str, missing: Missing, doubt: Doubt) -> Verdict:
    return Verdict(
        case, Finding.INCONCLUSIVE, message=doubt.seen, missing=missing, reason=doubt.reason
    )


def failed(result: Result, method: Method = Method.STORED) -> Verdict:
    """Of a run that was wrong, broken or skipped."""
    differs = result.outcome is Outcome.WRONG and result.checked is Checked.REFERENCE
    return Verdict(
        result.case,
        Finding(result.outcome),
        method=method,
        message=result.message,
        reason=Reason.OTHER_ANSWER if differs else None,
        checked=result.checked,
    )


def new(result: Result, reason: Reason, seen: str) -> Verdict:
    """Of a case that has nothing to be compared with. It still has to be right."""
    if not result.ok:
        return failed(result)
    return Verdict(
        result.case,
        Finding.NEW,
        message=seen,
        reason=reason,
        clock=result.best_clock,
        time_ns=result.best_ns,
        bytes=result.bytes,
        processes=1,
        minima_ns=[result.best_ns],
        verified=result.verified,
    ).with_note(result.message)


def _what_grew(done: Comparison) -> str:
    host, device = (done.ratios.get(clock) for clock in (Clock.HOST, Clock.DEVICE))
    runs = done.candidate_runs
    if host is None or device is None or runs[0].samples_ns == runs[0].device_samples_ns:
        return ""
    now = {clock: statistics.median(run.minimum(clock) for run in runs) for clock in Clock}
    added = {clock: ns - ns / done.ratios[clock] for clock, ns in now.items()}
    where = "device" if 2 * added[Clock.DEVICE] >= added[Clock.HOST] else "host"
    return (
        f"the time on the {where} grew: a call takes {host:.2f}x as long, "
        f"and its work on the device {device:.2f}x"
    )


def measured(case: str, done: Comparison) -> Verdict:
    """The figures of a comparison. What they do not show to be worse is `inconclusive` so far."""
    if (judgement := done.judgement) is None:
        return replace(failed(done.failure(), done.method), case=case)
    clock, runs = done.deciding_clock, done.candidate_runs
    is_slower = judgement.finding is Finding.SLOWER
    minima = [result.minimum(clock) for result in runs]
    now = statistics.median(minima)
    notes = [note for run in runs for note in [run.message, *run.warnings] if note]
    return Verdict(
        case,
        Finding.SLOWER if is_slower else Finding.INCONCLUSIVE,
        missing=None if is_slower else Missing.TIME,
        ratio=judgement.ratio,
        interval=list(judgement.interval) if judgement.interval else None,
        method=done.method,
        message=notes[0] if notes else "",
        clock=clock,
        time_ns=now,
        baseline_ns=now / judgement.ratio,
        bytes=runs[0].bytes,
        threshold=done.tests[done.clock].threshold,
        minima_ns=minima,
        processes=len(runs),
        detectable=judgement.detectable,
        checked=max((run.checked for run in runs), key=list(Checked).index),
        host_ratio=done.ratios.get(Clock.HOST),
        device_ratio=done.ratios.get(Clock.DEVICE),
    ).with_note(_what_grew(done) if is_slower else "")


def doubt_of_time(done: Comparison) -> Doubt | None:
    if not done.undecided:
        return None
    if done.out_of_time:
        return Doubt(Reason.OUT_OF_TIME, "the time budget ran out")
    count, clock = len(done.candidate_runs), done.deciding_clock
    runs = "pairs of processes" if done.method is Method.LOCKSTEP else "runs"
    return Doubt(Reason.NOISE, f"{count} {runs} leave the {clock}'s time undecided")


def earned(figures: Verdict, timing: Finding, proofs: Proofs) -> Verdict:
    """`timing` is what the times alone say. A failure stands, whatever is in doubt."""
    doubts = proofs.doubts
    if figures.verdict is not Finding.INCONCLUSIVE:
        doubts.pop(Missing.TIME, None)
        seen = [doubt.seen for doubt in doubts.values() if figures.ratio]
        return replace(figures, message="; ".join(filter(None, [figures.message, *seen])))
    if not doubts:
        return figures.overruled(timing)
    missing = min(doubts, key=list(Missing).index)
    doubted = replace(figures, missing=missing, reason=doubts[missing].reason, fails=None)
    return doubted.with_note("; ".join(dict.fromkeys(doubt.seen for doubt in doubts.values())))
