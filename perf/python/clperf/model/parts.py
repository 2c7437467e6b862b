"""An application's kernels: cases of their own, which one run of the whole program measures."""

from dataclasses import dataclass, field, fields, replace

from clperf.model.cases import Case
from clperf.model.results import Outcome, Result

VARIANT, TYPE, PARAMETER = "app", "any", "kernel"


def part_of(case: Case) -> str:
    """The kernel that the case stands for. Empty for a whole program, and any other workload."""
    is_ours = (case.variant, case.type) == (VARIANT, TYPE)
    return dict(case.params).get(PARAMETER, "") if is_ours else ""


def whole_of(case: Case) -> Case:
    return replace(case, params=()) if part_of(case) else case


def case_for(whole: Case, part: str) -> Case:
    return replace(whole, params=((PARAMETER, part),))


@dataclass(frozen=True)
class WholeResult(Result):
    parts: dict[str, list[float]] = field(default_factory=dict)
    """Each kernel's time on the device in each trial, the largest first."""


def parts_in(result: Result) -> dict[str, list[float]]:
    return result.parts if isinstance(result, WholeResult) else {}


def seen_as(case: Case, result: Result) -> Result:
    """What a run of the whole program says of `case`."""
    part = part_of(case)
    if not part:
        return result
    if not result.ok:
        return Result.failed(case, result.outcome, result.message)
    if not (times := parts_in(result).get(part)):
        return Result.failed(case, Outcome.SKIPPED, f"the program launches no kernel {part}")
    shared = {each.name: getattr(result, each.name) for each in fields(Result)}
    return replace(
        Result(**shared),
        case=case.name,
        params=dict(case.params),
        min_ns=min(times),
        samples_ns=times,
        device_samples_ns=times,
        message="",
        warnings=[],
    )


def with_parts(result: Result) -> list[Result]:
    if not parts_in(result):
        return [result]
    whole = Case.parse(result.case)
    plain = Result(**{each.name: getattr(result, each.name) for each in fields(Result)})
    return [plain, *(seen_as(case_for(whole, part), result) for part in parts_in(result))]
