"""An application's kernels, totals, figures and tests: cases of their own, which one run measures.

A part is named as its case's setting is, such as `kernel=blur` or `total=transfers`. The
costs, which are building and memory, are parts of any kind of case.
"""

from dataclasses import dataclass, field, fields, replace

from clperf.model.cases import Case
from clperf.model.device_use import DeviceUse
from clperf.model.results import Outcome, Result

VARIANT, TYPE = "app", "any"
KERNEL, TOTAL, FIGURE, TEST = KINDS = ("kernel", "total", "figure", "test")
ALL_KERNELS, ALL_TRANSFERS = "total=kernels", "total=transfers"
BUILDS, MEMORY = COSTS = ("total=builds", "total=memory")
# A printed rate is judged as the time that so much work would take, in nanoseconds.
RATE_TIMES_NS = 1e12

Launches = dict[str, tuple[int, int]]
"""Each kernel's launches, and their work-items."""


def is_application(case: Case) -> bool:
    return (case.variant, case.type) == (VARIANT, TYPE)


def part_of(case: Case) -> str:
    """Empty for a whole."""
    if is_application(case):
        return next((f"{k}={v}" for k, v in case.params if k in KINDS and v), "")
    return next((setting for setting in case.settings[-1:] if setting in COSTS), "")


def kind_of(part: str) -> str:
    return part.partition("=")[0]


def is_share(case: Case) -> bool:
    """Whether its time is part of another case's, which answers for its stalls."""
    part = part_of(case)
    return bool(part) and part != ALL_KERNELS and kind_of(part) != FIGURE


def kernel_in(part: str) -> str:
    """Empty for any other kind of part."""
    return part.partition("=")[2] if kind_of(part) == KERNEL else ""


def test_in(part: str) -> str:
    """Empty for any other kind of part."""
    return part.partition("=")[2] if kind_of(part) == TEST else ""


def may_stay_unclear(case: Case) -> bool:
    """Copying is at the mercy of the memory's other users, and a test runs only once in a run. So
    only what these show counts, and the whole answers for the rest."""
    return part_of(case) == ALL_TRANSFERS or bool(test_in(part_of(case)))


def whole_of(case: Case) -> Case:
    if not part_of(case):
        return case
    return replace(case, params=() if is_application(case) else case.params[:-1])


def case_for(whole: Case, part: str) -> Case:
    kind, _, name = part.partition("=")
    return replace(whole, params=(*whole.params, (kind, name)))


@dataclass(frozen=True)
class WholeResult(Result):
    parts: dict[str, list[float]] = field(default_factory=dict)
    """Each part's time in each trial."""
    rates: dict[str, str] = field(default_factory=dict)
    """The unit of each part that is a rate."""
    use: DeviceUse = field(default_factory=DeviceUse)
    blind: str = ""
    """Why the device's times cannot be believed, if they cannot."""
    cold_mismatch: str = ""
    """How the outputs of the first run, which found no cache, differ from this one's."""
    stopped_after: Launches = field(default_factory=dict)
    """Empty unless the program was ended after its first launches."""


def whole_in(result: Result) -> WholeResult:
    """Any other result has no parts."""
    return result if isinstance(result, WholeResult) else WholeResult(**vars(result))


def parts_in(result: Result) -> dict[str, list[float]]:
    return result.parts if isinstance(result, WholeResult) else {}


def _plain(result: Result) -> Result:
    return Result(**{each.name: getattr(result, each.name) for each in fields(Result)})


def seen_as(case: Case, result: Result) -> Result:
    """What a run of the whole program says of `case`."""
    part = part_of(case)
    if not part:
        return result
    if not result.ok:
        return Result.failed(case, result.outcome, result.message)
    if not (times := parts_in(result).get(part)):
        lacks = f"launches no kernel {kernel_in(part)}" if kernel_in(part) else f"has no {part}"
        return Result.failed(case, Outcome.SKIPPED, f"the program {lacks}")
    return replace(
        _plain(result),
        case=case.name,
        params=dict(case.params),
        min_ns=min(times),
        samples_ns=times,
        device_samples_ns=None if test_in(part) else times,
        message="",
        warnings=[],
    )


def with_parts(result: Result) -> list[Result]:
    """A rate is left out, since it has no time to show."""
    if not isinstance(result, WholeResult):
        return [result]
    whole, timed = Case.parse(result.case), (p for p in result.parts if p not in result.rates)
    return [_plain(result), *(seen_as(case_for(whole, part), result) for part in timed)]
