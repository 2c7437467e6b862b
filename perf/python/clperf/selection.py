"""From workload names and --variant, --type, --set and --sizes to a list of cases."""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from clperf.build import Variant, Workload
from clperf.errors import UsageError
from clperf.model import Case, Device, Result
from clperf.sizes import geometric

SWEEP_START = 2**10


@dataclass(frozen=True)
class Selection:
    """What was asked for. An empty list means the default; "all" may stand for every value."""

    variants: list[str] = field(default_factory=list)
    types: list[str] = field(default_factory=list)
    settings: dict[str, list[str]] = field(default_factory=dict)
    sizes: list[int] = field(default_factory=list)
    sweep: bool = False

    @property
    def names_cases(self) -> bool:
        return bool(self.types or self.settings or self.sizes or self.sweep)

    def includes(self, result: Result) -> bool:
        """As a filter on stored results, where nothing asked for means everything."""
        params = {name.lower(): value for name, value in result.params.items()}
        axes = [(self.variants, result.variant), (self.types, result.type)]
        axes += [(values, params.get(name, "")) for name, values in self.settings.items()]
        named = all(not names or "all" in names or own.lower() in names for names, own in axes)
        return named and (not self.sizes or result.size in self.sizes)

    def validate(self, workloads: list[Workload]) -> None:
        """Each name must mean something to at least one workload."""
        _require(self.variants, "variant", (v.name for w in workloads for v in w.variants))
        _require(self.types, "type", (name for w in workloads for name in w.types))
        _require(self.settings, "parameter", (name for w in workloads for name in w.parameters))
        for name, values in self.settings.items():
            lists = (v for w in workloads for p, v in w.parameters.items() if p.lower() == name)
            _require(values, name, itertools.chain.from_iterable(lists))


def _require(wanted: Iterable[str], what: str, known: Iterable[str]) -> None:
    choices = list(dict.fromkeys(known))
    for name in wanted:
        if name != "all" and name not in map(str.lower, choices):
            listed = ", ".join(choices) or "(none)"
            raise UsageError(f'there is no {what} "{name}"; choose from: {listed}')


def _pick(wanted: list[str], known: Iterable[str]) -> list[str]:
    spelling = {name.lower(): name for name in known}
    if "all" in wanted or not wanted:
        return list(spelling.values())[: None if wanted else 1]
    return [spelling[name] for name in dict.fromkeys(wanted) if name in spelling]


def _takes(variant: Variant, case: Case) -> bool:
    settings = [("type", case.type), *case.params]
    return all(value in variant.limits.get(name, [value]) for name, value in settings)


def _product(
    workload: Workload, variant: Variant, wanted: Selection, sizes: list[int]
) -> Iterator[Case]:
    axes = [
        [(name, value) for value in _pick(wanted.settings.get(name.lower(), []), values)]
        for name, values in workload.parameters.items()
    ]
    for type_name in _pick(wanted.types, workload.types):
        for params in itertools.product(*axes):
            for size in sizes:
                yield Case(workload.name, variant.name, type_name, size, params)


def select(
    workload: Workload, device: Device, wanted: Selection, *, gate_sizes: bool = False
) -> list[Case]:
    """Every combination asked for. A variant that came from "all" omits what it cannot run."""
    named = {v.name: v for v in workload.variants}
    variants = [named[name] for name in _pick(wanted.variants, named)]
    cases: list[Case] = []
    for variant in variants:
        # Variants are shown side by side, so all get the sizes of the first.
        plan = workload.sizes(device, variant if gate_sizes else variants[0])
        default = plan.gate if gate_sizes else plan.gate[-1:]
        sizes = geometric(SWEEP_START, plan.sweep_end) if wanted.sweep else wanted.sizes or default
        cases += [
            case
            for case in _product(workload, variant, wanted, sizes)
            if "all" not in wanted.variants or (_takes(variant, case) and not variant.missing)
        ]
    return cases


def gate_cases(workload: Workload, device: Device, wanted: Selection) -> list[Case]:
    """What `check` judges. The default variant gets the most cases, since it is the user's code."""
    if wanted.names_cases:
        return select(workload, device, wanted, gate_sizes=True)
    names = wanted.variants or [v.name.lower() for v in workload.variants if v.gated]
    cases = select(workload, device, Selection(names), gate_sizes=True)
    largest = {case.variant: case.size for case in cases}
    main = workload.variants[0]
    cases = [c for c in cases if c.variant == main.name or c.size == largest[c.variant]]
    for extra in workload.also_gate if main.name in largest else []:
        settings = {
            k: [v] for k, _, v in (part.partition("=") for part in extra.lower().split("/"))
        }
        narrowed = Selection(types=settings.pop("type", []), settings=settings)
        cases += _product(workload, main, narrowed, [largest[main.name]])
    return sorted(cases, key=lambda case: list(largest).index(case.variant))


def with_recorded(cases: list[Case], recorded: Iterable[Case], wanted: Selection) -> list[Case]:
    """A case that someone took a baseline of belongs to the suite from then on."""
    if wanted.names_cases:
        return cases
    any_variant = not wanted.variants or "all" in wanted.variants
    more = [case for case in recorded if any_variant or case.variant.lower() in wanted.variants]
    return list(dict.fromkeys(cases + more))


def runs_on_host(workload: Workload, case: Case) -> bool:
    variant = workload.variant(case.variant)
    return variant is not None and variant.on_host


def can_run(workload: Workload, case: Case) -> bool:
    """Whether this build of the workload knows every part of the case."""
    return (
        workload.variant(case.variant) is not None
        and case.type in workload.types
        and all(value in workload.parameters.get(name, []) for name, value in case.params)
    )
