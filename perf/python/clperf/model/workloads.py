"""What a workload says of itself: its variants, types, parameters and sizes."""

from collections.abc import Collection
from dataclasses import dataclass, field
from enum import StrEnum

from clperf.model.cases import Case
from clperf.model.devices import Device
from clperf.model.sizes import geometric


def spelt_as_in(known: Collection[str], word: str) -> str | None:
    """Letter case counts only where it tells two of the known names apart."""
    others = (name for name in known if name.lower() == word.lower())
    return word if word in known else next(others, None)


@dataclass(frozen=True)
class Variant:
    name: str
    on_host: bool = False
    gated: bool = True
    missing: str = ""
    limits: dict[str, list[str]] = field(default_factory=dict)


@dataclass(frozen=True)
class SizePlan:
    gate: list[int]
    sweep_end: int
    sweep_start: int = 1024


class Takes(StrEnum):
    CHOICE = "choice"
    NUMBER = "number"
    FILE = "file"
    KERNEL = "kernel"
    """One of an application's, which only a run can list."""


@dataclass(frozen=True)
class Rule:
    """See `parameter` in workload.hpp."""

    takes: Takes = Takes.CHOICE
    least: int = 0
    most: int = 0
    implied: bool = False
    variant: str = ""


@dataclass(frozen=True)
class Workload:
    """The first type, variant and parameter value are the defaults."""

    name: str
    summary: str
    types: dict[str, int]
    """Bytes an element, by name."""
    variants: list[Variant]
    parameters: dict[str, list[str]]
    also_gate: list[str]
    buffers: float
    cpu_sizes: SizePlan
    gpu_sizes: SizePlan
    rules: dict[str, Rule] = field(default_factory=dict)
    buffers_times: str = ""
    lists_cases: bool = False
    """As in a manifest: all of its sizes and values run by default, and there is no wider sweep."""

    @property
    def gated_variants(self) -> list[str]:
        """In lower case, as a selection names them."""
        return [variant.name.lower() for variant in self.variants if variant.gated]

    def variant(self, name: str) -> Variant | None:
        return next((variant for variant in self.variants if variant.name == name), None)

    def rule(self, parameter: str) -> Rule:
        return self.rules.get(parameter, Rule())

    def sizes(self, device: Device, variant: Variant) -> SizePlan:
        return self.gpu_sizes if device.type == "gpu" and not variant.on_host else self.cpu_sizes

    def sweep(self, plan: SizePlan) -> list[int]:
        return plan.gate if self.lists_cases else geometric(plan.sweep_start, plan.sweep_end)

    def values_of(self, case: Case) -> dict[str, str]:
        """With those that its name leaves out."""
        return {name: values[0] for name, values in self.parameters.items()} | dict(case.params)

    def bytes_for(self, case: Case) -> float:
        times = int(self.values_of(case)[self.buffers_times]) if self.buffers_times else 1
        return self.buffers * times * case.size * self.types[case.type]

    def accepts(self, parameter: str, value: str) -> bool:
        rule = self.rule(parameter)
        if rule.takes is Takes.NUMBER:
            return value.isdecimal() and len(value) < 21 and rule.least <= int(value) <= rule.most
        return rule.takes is not Takes.CHOICE or value in self.parameters.get(parameter, [])

    @property
    def has_kernel_cases(self) -> bool:
        """Whether a run of a case also measures a case for each kernel; see `parts`."""
        return any(rule.takes is Takes.KERNEL for rule in self.rules.values())

    def has(self, case: Case) -> bool:
        """Whether this build of the workload knows every part of the case."""
        return (
            self.variant(case.variant) is not None
            and case.type in self.types
            and all(self.accepts(name, value) for name, value in case.params)
        )

    def runs_on_host(self, case: Case) -> bool:
        variant = self.variant(case.variant)
        return variant is not None and variant.on_host

    def respelt(self, case: Case) -> Case:
        """In the workload's own letter case."""

        def own(word: str, known: list[str]) -> str:
            return spelt_as_in(known, word) or word

        names = [own(name, list(self.parameters)) for name, _ in case.params]
        return Case(
            own(case.workload, [self.name]),
            own(case.variant, [variant.name for variant in self.variants]),
            own(case.type, list(self.types)),
            case.size,
            tuple(
                (name, own(value, self.parameters.get(name, [])))
                for name, (_, value) in zip(names, case.params, strict=True)
            ),
        )
