"""An application's kernels, totals and figures: cases of their own, which one run measures.

A part is named as its case's setting is, such as `kernel=blur` or `total=transfers`.
"""

from dataclasses import dataclass, field, fields, replace

from clperf.model.cases import Case
from clperf.model.device_use import DeviceUse
from clperf.model.results import Outcome, Result

VARIANT, TYPE = "app", "any"
KERNEL, TOTAL, FIGURE = KINDS = ("kernel", "total", "figure")
ALL_KERNELS, ALL_TRANSFERS, MEMORY = "total=kernels", "total=transfers", "total=memory"
# A printed rate is judged as the time that so much work would take, in nanoseconds.
RATE_TIMES_NS = 1e12


def part_of(case: Case) -> str:
    """Empty for a whole program, and any other workload."""
    is_ours = (case.variant, case.type) == (VARIANT, TYPE)
    return next((f"{k}={v}" for k, v in case.params if k in KINDS and v), "") if is_ours else ""


def kind_of(part: str) -> str:
    return part.partition("=")[0]


def is_share(case: Case) -> bool:
    """Whether its time is part of another case's, which answers for its stalls."""
    part = part_of(case)
    return bool(part) and part != ALL_KERNELS and kind_of(part) != FIGURE


def kernel_in(part: str) -> str:
    """Empty for any other kind of part."""
    return part.partition("=")[2] if kind_of(part) == KERNEL else ""


def whole_of(case: Case) -> Case:
    return replace(case, params=()) if part_of(case) else case


def case_for(whole: Case, part: str) -> Case:
    kind, _, name = part.partition("=")
    return replace(whole, params=((kind, name),))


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
        device_samples_ns=times,
        message="",
        warnings=[],
    )


def with_parts(result: Result) -> list[Result]:
    """A rate is left out, since it has no time to show."""
    if not isinstance(result, WholeResult):
        return [result]
    whole, timed = Case.parse(result.case), (p for p in result.parts if p not in result.rates)
    return [_plain(result), *(seen_as(case_for(whole, part), result) for part in timed)]
