"""Which of an application's parts are large enough to be judged."""

import math
import statistics
from collections.abc import Mapping

from clperf.model import parts
from clperf.model.cases import Case
from clperf.model.results import Result
from clperf.store.baselines import Baseline

Times = Mapping[str, float]

# Of the time of all kernels, before or after the change. A smaller one counts only in the total.
GATED_SHARE = 0.02
# A smaller total is mostly the cost of handing commands over, which no edit of the work changes.
LEAST_TOTAL_NS = 200_000
LEAST_TEST_NS = 1_000_000


def times_in(result: Result) -> dict[str, float]:
    return {part: min(times) for part, times in parts.parts_in(result).items()}


def kernels_in(times: Times) -> dict[str, float]:
    return {part: time for part, time in times.items() if parts.kernel_in(part)}


def shifts(pairs: list[list[Result]], part: str) -> list[float]:
    both = [(times_in(old).get(part), times_in(new).get(part)) for old, new in pairs]
    return [math.log(after / before) for before, after in both if before and after]


def gated(before: Times, now: Times) -> list[str]:
    """The parts that can fail the gate, the total of the kernels first."""

    def is_large(part: str, times: Times) -> bool:
        if parts.kernel_in(part):
            return times[part] >= GATED_SHARE * sum(kernels_in(times).values())
        least = LEAST_TEST_NS if parts.test_in(part) else LEAST_TOTAL_NS
        return parts.kind_of(part) == parts.FIGURE or times[part] >= least

    found = [p for p in now if p in before and (is_large(p, before) or is_large(p, now))]
    return sorted(found, key=lambda part: part != parts.ALL_KERNELS)


def may_have_taken_over(part: str, before: Times, now: Times) -> bool:
    """Whether a kernel can have grown by the work of lost ones, which no new kernel does."""
    if not (parts.kernel_in(part) and part in before and part in now):
        return False
    gone = sum(time for name, time in kernels_in(before).items() if name not in now)
    added = sum(time for name, time in kernels_in(now).items() if name not in before)
    return now[part] - before[part] < 2 * (gone - added)


def recorded_times(baselines: Mapping[Case, Baseline], whole: Case) -> Times:
    return {
        part: statistics.median(baseline.entry.minima_ns)
        for case, baseline in baselines.items()
        if (part := parts.part_of(case)) and parts.whole_of(case) == whole
    }
