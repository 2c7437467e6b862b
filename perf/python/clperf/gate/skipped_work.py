"""Tells a speed-up from work that is no longer done, where one program alone cannot show that."""

from dataclasses import replace

from clperf.measure.probing import Probe
from clperf.measure.sampler import Sampler
from clperf.model.job import Job, Proof
from clperf.model.pace import Pace
from clperf.model.results import Outcome, Result
from clperf.model.verdicts import Finding, Verdict

# The share of a buffer that is written is taken from a sample, and can be off by this much.
SHARE_SLACK = 0.1
# A speed-up beyond this is asked whether it still reads its inputs.
NOTABLE = 0.67
# One beyond this is believed only with evidence.
INCREDIBLE = 0.1
# Zeroed inputs may keep a loop from ending.
EXPERIMENT_SECONDS, EXPERIMENT_RUNS = 20, 30

IF_MEANT = "if that is meant, `baseline record` takes it"


def lost_output(before: dict[str, float] | None, now: Result) -> str:
    """What an unverified case no longer writes. Empty if there is nothing."""
    if now.verified or not before or not now.written:
        return ""
    # An edit can rename or renumber the buffers, and another then takes over the output.
    gained = [share for name, share in now.written.items() if share > 0 == before.get(name, 0)]
    for name, share in before.items():
        # One that is gone altogether counts only if nothing else is written either.
        left = max([now.written.get(name, max(now.written.values())), *gained])
        if left < share - SHARE_SLACK or left == 0 < share:
            amounts = f"{left:.0%} of it is written, and {share:.0%} was"
            return f"it no longer writes its output {name}: {amounts}; {IF_MEANT}"
    return ""


def _reads_inputs(job: Job, run_ns: float, sample: Sampler) -> bool | None:
    """None if the program cannot say."""
    timeout = min(job.timeout, EXPERIMENT_SECONDS + EXPERIMENT_RUNS * run_ns / 1e9)
    (result,) = sample([replace(job, proof=Proof.BLANK_INPUTS, timeout=timeout)], Pace(1))
    if not result.blanked or result.outcome is Outcome.BROKEN:
        return None
    return result.outcome is Outcome.WRONG


def false_speed_up(
    verdict: Verdict, old: Job | None, new: Probe, sample: Sampler
) -> Verdict | None:
    """Timed runs that hand back a remembered answer write every output, and verify."""
    ratio, old_ns = verdict.ratio or 1, verdict.baseline_ns or 0
    if ratio > NOTABLE or new.result.written is None:
        return None
    reads = _reads_inputs(new.job, old_ns, sample)
    if reads:
        return None
    read_before = _reads_inputs(old, old_ns, sample) if old and reads is False else None
    timeless = Verdict(verdict.case, Finding.WRONG, method=verdict.method)
    took = f"the timed runs take {ratio:.3f}x the time"
    if reads is False and (read_before or (read_before is None and ratio < INCREDIBLE)):
        why = "and give the same result when their inputs are zeroed, so they do not compute it"
        return replace(timeless, message=f"{took} {why}; {IF_MEANT}")
    if reads is None and ratio < INCREDIBLE and not any(new.result.written.values()):
        why = "and write no buffer that the harness can see, so nothing shows that they do the work"
        return replace(timeless.overruled(Finding.BROKEN), message=f"{took} {why}; {IF_MEANT}")
    return None
