"""The first launches of two programs are the same work only if they are alike."""

from clperf.gate.proofs import Doubt
from clperf.model import parts
from clperf.model.results import Result
from clperf.model.units import listed
from clperf.model.verdicts import Reason


def doubt(old: Result | None, new: Result) -> Doubt | None:
    """`old` is None if the old code did not run. A kernel may have been renamed."""
    was, now = (parts.whole_in(run).stopped_after if run else {} for run in (old, new))
    if sorted(was.values()) == sorted(now.values()):
        return None
    if old is None:
        seen = "only the old code can show that its first launches were the same work"
    elif not (was and now):
        seen = "only one side gets as far as first_launches"
    else:
        before, after = (
            listed([f"{n} of {name} ({items} work-items)" for name, (n, items) in work.items()])
            for work in (was, now)
        )
        seen = f"its first launches are other work: {after}, was {before}"
    return Doubt(Reason.OTHER_WORK, seen)
