"""From workloads and --variant, --type, --set and --sizes to a list of cases."""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

from clperf.model import parts
from clperf.model.cases import Case
from clperf.model.devices import Device
from clperf.model.errors import UsageError
from clperf.model.results import Result
from clperf.model.sizes import parse_axis
from clperf.model.workloads import Takes, Variant, Workload, spelt_as_in

MOST_CASES = 20_000


@dataclass(frozen=True)
class Selection:
    """What was asked for. An empty list means the default; "all" may stand for every value."""

    variants: list[str] = field(default_factory=list)
    types: list[str] = field(default_factory=list)
    settings: dict[str, list[str]] = field(default_factory=dict)
    """By lower-case name, as typed: only a workload knows a range or a path from a word."""
    sizes: list[int] = field(default_factory=list)
    sweep: bool = False

    @property
    def names_cases(self) -> bool:
        return bool(self.types or self.settings or self.sizes or self.sweep)

    def includes(self, result: Result) -> bool:
        """As a filter on stored results, where nothing asked for means everything."""
        params = {name.lower(): value for name, value in result.params.items()}
        axes = [(self.variants, result.variant), (self.types, result.type)]
        axes += [(_words(values), params.get(name, "")) for name, values in self.settings.items()]
        named = all(not names or "all" in names or own.lower() in names for names, own in axes)
        return named and (not self.sizes or result.size in self.sizes)

    def validate(self, workloads: list[Workload]) -> None:
        """Each name must mean something to at least one workload."""
        _require(self.variants, "variant", (v.name for w in workloads for v in w.variants))
        _require(self.types, "type", (name for w in workloads for name in w.types))
        _require(self.settings, "parameter", (name for w in workloads for name in w.parameters))
        for name, values in self.settings.items():
            owners = [(w, p) for w in workloads for p in w.parameters if p.lower() == name]
            if all(w.rule(p).takes is Takes.CHOICE for w, p in owners):
                known = [value for w, p in owners for value in w.parameters[p]]
                _require((w.lower() for text in values for w in _split(text, known)), name, known)


def _words(texts: Iterable[str]) -> list[str]:
    return [word for text in texts for word in text.lower().split()]


def _split(text: str, known: list[str]) -> list[str]:
    """A macro's value may have spaces in it."""
    return [text] if spelt_as_in(known, text) else text.split()


def _require(wanted: Iterable[str], what: str, known: Iterable[str]) -> None:
    choices = list(dict.fromkeys(known))
    for name in wanted:
        if name != "all" and name not in map(str.lower, choices):
            listed = ", ".join(choices) or "(none)"
            raise UsageError(f'there is no {what} "{name}"; choose from: {listed}')


def _pick(wanted: list[str], known: Iterable[str]) -> list[str]:
    names = list(dict.fromkeys(known))
    if not wanted or "all" in map(str.lower, wanted):
        return names[: None if wanted else 1]
    return list(dict.fromkeys(filter(None, (spelt_as_in(names, word) for word in wanted))))


def _values(workload: Workload, name: str, wanted: Selection) -> list[str]:
    typed, listed = wanted.settings.get(name.lower(), []), workload.parameters[name]
    if not typed and workload.lists_cases:
        return list(dict.fromkeys(listed))
    rule = workload.rule(name)
    if rule.takes is Takes.CHOICE or _words(typed) in ([], ["all"]):
        return _pick([w for text in typed for w in _split(text, listed)], listed)
    if rule.takes in (Takes.FILE, Takes.KERNEL):
        return list(dict.fromkeys(typed))
    values = list(dict.fromkeys(map(str, parse_axis(name, " ".join(typed)))))
    if beyond := [value for value in values if not workload.accepts(name, value)]:
        raise UsageError(f"{name} is {beyond[0]}; give a number from {rule.least} to {rule.most}")
    return values


def _product(
    workload: Workload, variant: Variant, wanted: Selection, sizes: list[int]
) -> Iterator[Case]:
    own = [
        name for name in workload.parameters if workload.rule(name).variant in ("", variant.name)
    ]
    axes = [[(name, value) for value in _values(workload, name, wanted)] for name in own]
    implied = {(name, workload.parameters[name][0]) for name in own if workload.rule(name).implied}
    for type_name in _pick(wanted.types, workload.types):
        for params in itertools.product(*axes):
            shown = tuple(pair for pair in params if pair not in implied)
            for size in sizes:
                yield Case(workload.name, variant.name, type_name, size, shown)


def _variants(workload: Workload, wanted: Selection) -> list[Variant]:
    """Setting a parameter that only one variant has asks for that variant."""
    owners = {
        rule.variant: name
        for name, rule in workload.rules.items()
        if rule.variant and name.lower() in wanted.settings
    }
    named = {v.name: v for v in workload.variants}
    chosen = _pick(wanted.variants or _words(owners), named)
    for owner, parameter in owners.items():
        if chosen and owner not in chosen:
            raise UsageError(f"only variant {owner} of {workload.name} has {parameter}")
    return [named[name] for name in chosen]


def _takes(variant: Variant, case: Case) -> bool:
    settings = [("type", case.type), *case.params]
    return all(value in variant.limits.get(name, [value]) for name, value in settings)


def select(
    workload: Workload, device: Device, wanted: Selection, *, gate_sizes: bool = False
) -> list[Case]:
    """Every combination asked for. A variant that came from "all" omits what it cannot run."""
    variants = _variants(workload, wanted)
    cases: list[Case] = []
    for variant in variants:
        # Variants are shown side by side, so all get the sizes of the first.
        plan = workload.sizes(device, variant if gate_sizes else variants[0])
        default = plan.gate if gate_sizes or workload.lists_cases else plan.gate[-1:]
        sizes = workload.sweep(plan) if wanted.sweep else wanted.sizes or default
        found = list(itertools.islice(_product(workload, variant, wanted, sizes), MOST_CASES + 1))
        if len(cases) + len(found) > MOST_CASES:
            raise UsageError(f"that is over the limit of {MOST_CASES} cases of {workload.name}")
        if "all" in wanted.variants:
            found = [case for case in found if _takes(variant, case) and not variant.missing]
        cases += found
    return cases


def require_some(cases: list[Case]) -> list[Case]:
    if not cases:
        raise UsageError("no workload has this combination of variant, type and parameters")
    return cases


def gate_cases(workload: Workload, device: Device, wanted: Selection) -> list[Case]:
    """What `check` judges. The default variant gets the most cases, since it is the user's code."""
    if wanted.names_cases:
        return select(workload, device, wanted, gate_sizes=True)
    names = wanted.variants or workload.gated_variants
    cases = select(workload, device, Selection(names), gate_sizes=True)
    largest = {case.variant: case.size for case in cases}
    main = workload.variants[0]
    cases = [c for c in cases if c.variant == main.name or c.size == largest[c.variant]]
    for extra in workload.also_gate:
        settings = {k.lower(): [v] for k, _, v in (p.partition("=") for p in extra.split("/"))}
        variant = workload.variant(settings.pop("variant", [main.name])[0])
        if variant and variant.name in largest:
            narrowed = Selection(types=_words(settings.pop("type", [])), settings=settings)
            cases += _product(workload, variant, narrowed, [largest[variant.name]])
    return sorted(cases, key=lambda case: list(largest).index(case.variant))


def with_recorded(cases: list[Case], recorded: Iterable[Case], wanted: Selection) -> list[Case]:
    """A case that someone took a baseline of belongs to the suite from then on."""
    if wanted.names_cases:
        return cases
    any_variant = not wanted.variants or "all" in wanted.variants
    more = [case for case in recorded if any_variant or case.variant.lower() in wanted.variants]
    # A kernel's case comes with its application's.
    return list(dict.fromkeys(cases + [case for case in more if not parts.part_of(case)]))


def for_ctest(workload: Workload, recorded: Iterable[Case], wanted: Selection) -> Selection:
    """Only gated variants have tests, so the first of those takes the others' recorded cases."""
    gated = workload.gated_variants
    if wanted.variants[:1] != gated[:1]:
        return wanted
    others = {case.variant.lower() for case in recorded} - set(gated)
    return replace(wanted, variants=[*wanted.variants, *sorted(others)])
