"""What a manifest asks of a case, apart from its code. A change does not get to set these."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self


def _departures(old: Mapping[str, str], new: Mapping[str, str]) -> list[str]:
    """An entry that has only changed its name is none."""
    renamed = {value for name, value in new.items() if name not in old}
    return [
        f"{name} is {new.get(name, 'gone')}, was {value}"
        for name, value in old.items()
        if (new[name] != value if name in new else value not in renamed)
    ]


def new_names(olds: Sequence[str], news: Sequence[str]) -> dict[str, str]:
    """The new name of each that has one. They pair up in order."""
    gone, added = [n for n in olds if n not in news], [n for n in news if n not in olds]
    return dict(zip(gone, added, strict=True)) if len(gone) == len(added) else {}


@dataclass(frozen=True)
class Terms:
    """Each entry is a name and a value, in words that a message can show."""

    work: dict[str, str] = field(default_factory=dict)
    """Such as its inputs, and how often it repeats."""
    values: dict[str, str] = field(default_factory=dict)
    """Such as scalars. They count only where both sides have them."""
    checks: dict[str, str] = field(default_factory=dict)
    """For each output, what it is compared with and how closely."""

    def work_changed_from(self, old: Self) -> list[str]:
        shared = {name: value for name, value in old.values.items() if name in self.values}
        return _departures(old.work | shared, self.work | self.values)

    def checks_changed_from(self, old: Self) -> list[str]:
        return _departures(old.checks, self.checks)
