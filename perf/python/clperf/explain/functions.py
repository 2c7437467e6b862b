"""Names the host's functions that a change in its time lies in.

A slow spell of the machine swells whichever function it meets. So each side is sampled in several
runs, and a function counts only by what it has in every run of one side beyond any of the other.
"""

import math
import statistics
from collections import Counter
from collections.abc import Sequence

from clperf.model.causes import Cause, Kind
from clperf.model.profiles import HostSamples
from clperf.model.units import duration

RUNS = 3
# A function must have so much of the host's change, and have grown by this factor itself.
LEAST_SHARE, LEAST_FACTOR = 0.3, 1.5
# By so many standard deviations of a count.
SURE = 4
# A caller is passed over for a function under it that has this much of its growth.
INHERITED = 0.6
MOST_FUNCTIONS = 2

Runs = Sequence[HostSamples]


def _inclusive(samples: HostSamples, under: str | None = None) -> Counter[str]:
    """With their callees' samples. With `under`, only the functions that this one has called."""
    counts = Counter[str]()
    for stack, count in samples.stacks.items():
        if under is None:
            counts.update(dict.fromkeys(stack, count))
        elif under in stack:
            counts.update(dict.fromkeys(set(stack[stack.index(under) :]) - {under}, count))
    return counts


def _gains(less: Runs, more: Runs, under: str | None = None) -> dict[str, float]:
    """In samples a run, of the functions that have surely grown."""
    olds, news = ([_inclusive(run, under) for run in side] for side in (less, more))
    gains = {}
    for function in news[0]:
        before, after = ([run[function] for run in side] for side in (olds, news))
        is_sure = sum(after) - sum(before) > SURE * math.sqrt(sum(after) + sum(before))
        if is_sure and min(after) > LEAST_FACTOR * max(before):
            gains[function] = statistics.median(after) - statistics.median(before)
    return gains


def _lack(runs: Runs, function: str) -> bool:
    return not any(function in stack for run in runs for stack in run.stacks)


def _grown(less: Runs, more: Runs, growth_ns: float) -> list[str]:
    least = LEAST_SHARE * growth_ns / less[0].period_ns
    gains, losses = _gains(less, more), _gains(more, less)
    # A function that is new may be one that is gone, under another name.
    gone = max((loss for function, loss in losses.items() if _lack(more, function)), default=0)
    gains = {f: gain - gone if _lack(less, f) else gain for f, gain in gains.items()}
    gains = {function: gain for function, gain in gains.items() if gain >= least}

    def has_heir(function: str) -> bool:
        callees = _gains(less, more, function)
        return any(callees.get(other, 0) >= INHERITED * gains[function] for other in gains)

    innermost = [function for function in gains if not has_heir(function)]
    return sorted(innermost, key=lambda function: -gains[function])[:MOST_FUNCTIONS]


def causes(host: Cause, old: Runs, new: Runs) -> list[Cause]:
    """For a cause of the kind `host`."""
    growth_ns = float(host.after or 0) - float(host.before or 0)
    found = []
    for function in _grown(old, new, growth_ns) if growth_ns > 0 else _grown(new, old, -growth_ns):
        before, after = (
            statistics.median(_inclusive(run)[function] * run.period_ns for run in side)
            for side in (old, new)
        )
        was, now = (duration(ns) if ns else "no time" for ns in (before, after))
        message = f"{new[0].profiler} finds {now} in {function}, was {was}"
        found.append(Cause(Kind.HOST, function, message, before, after))
    return found
