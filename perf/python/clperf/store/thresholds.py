"""How large a slowdown matters, by workload and device: <baselines>/thresholds.toml."""

import contextlib
import re
from collections.abc import Collection
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from clperf.model.cards import Target
from clperf.model.causes import Count
from clperf.model.devices import Device
from clperf.model.errors import UsageError
from clperf.store import cards
from clperf.store.baselines import Store
from clperf.system import toml_files

DEFAULT = 0.05
FILE_NAME = "thresholds.toml"


def parse_threshold(value: object) -> float:
    """ "5%" or 0.05. A bare 5 could mean 5% or 500%, and is refused."""
    text = str(value).strip()
    percent = text.endswith("%")
    try:
        fraction = float(text.removesuffix("%")) / (100 if percent else 1)
    except ValueError:
        fraction = 0
    if not 0 < fraction < (100 if percent else 1):
        raise UsageError(f'the threshold is "{value}"; give a percentage such as 5%, or 0.05')
    return fraction


@dataclass(frozen=True)
class Rule:
    threshold: float | None
    workload: str = "*"
    device: str = "*"
    case: str = "*"
    no_more: tuple[Count, ...] | None = None
    """The counts that may not grow."""

    def matches_case(self, case: str) -> bool:
        name = case.lower()
        return fnmatchcase(name.split("/")[0], self.workload) and fnmatchcase(name, self.case)

    def matches(self, case: str, names: Collection[str]) -> bool:
        return self.matches_case(case) and any(fnmatchcase(name, self.device) for name in names)

    def idle_part(
        self, cases: Collection[str], workloads: Collection[str], devices: Collection[str]
    ) -> str:
        """The pattern that matches none of these, if there is one."""
        if not any(fnmatchcase(name.lower(), self.workload) for name in workloads):
            return f'workload = "{self.workload}"'
        if self.case != "*" and not any(map(self.matches_case, cases)):
            return f'case = "{self.case}"'
        # A key is the device's name in other punctuation.
        keys = [f"*{re.sub('[^a-z0-9*?]+', '-', self.device).strip('-')}", self.device]
        if not any(fnmatchcase(name.lower(), key) for name in devices for key in keys):
            return f'device = "{self.device}"'
        return ""


@dataclass(frozen=True)
class Thresholds:
    rules: list[Rule]
    folder: Path | None = None
    """Of the baselines, which know what a device was called before its driver renamed it."""
    target: Target | None = None

    def _matching(self, case: str, device: Device) -> list[Rule]:
        """The last comes first."""
        names = [device.key, device.name.lower(), device.type, device.former_key]
        if self.folder and any(rule.device not in (*names, "*") for rule in self.rules):
            store = Store.for_device(self.folder, device)
            names += [store.folder.name, store.device_name.lower()]
        return [rule for rule in reversed(self.rules) if rule.matches(case, names)]

    def lookup(self, case: str, device: Device) -> float:
        """The last rule that matches wins."""
        matching = (rule.threshold for rule in self._matching(case, device))
        return next(filter(None, matching), DEFAULT)

    def watched(self, case: str, device: Device) -> tuple[Count, ...]:
        """Likewise."""
        matching = (rule.no_more for rule in self._matching(case, device))
        return next((counts for counts in matching if counts is not None), ())

    def notes_on_idle_rules(
        self, folder: Path, cases: Collection[str], workloads: Collection[str], device: Device
    ) -> list[str]:
        """A rule may be meant for another run or machine, so what has a baseline counts too."""
        known, named = set(cases), set(workloads) | {case.split("/")[0] for case in cases}
        devices = {device.key, device.name, "cpu", "gpu", "accelerator"}
        if any(rule.idle_part(known, named, devices) for rule in self.rules):
            for store in Store.all_in(folder):
                devices.add(store.folder.name)
                for workload in store.workloads():
                    named.add(workload)
                    with contextlib.suppress(UsageError):
                        known |= {case.name for case in store.load(workload)}
        return [
            f"rule {number} of {folder / FILE_NAME} applies to nothing: {part} matches nothing "
            "in this run or in the baselines"
            for number, rule in enumerate(self.rules, start=1)
            if cases and (part := rule.idle_part(known, named, devices))
        ]


def _parse_counts(text: str) -> tuple[Count, ...]:
    words = re.findall(r"[\w-]+", text.lower())
    for word in (word for word in words if word not in [*Count]):
        raise UsageError(f'no_more has "{word}"; {toml_files.suggestion(word, [*Count])}')
    return tuple(map(Count, words))


def _parse_rule(fields: dict[str, str]) -> Rule:
    threshold, counts = fields.pop("threshold", None), fields.pop("no_more", None)
    if threshold is None and counts is None:
        raise UsageError('it has no "threshold", and no "no_more"')
    return Rule(
        None if threshold is None else parse_threshold(threshold),
        no_more=None if counts is None else _parse_counts(counts),
        **{key: value.lower() for key, value in fields.items()},
    )


def _target(folder: Path) -> Target | None:
    word = str(toml_files.top_of(folder / FILE_NAME).get("target", cards.NO_TARGET)).strip()
    try:
        return cards.target_if_any(word, folder)
    except UsageError as error:
        raise UsageError(f"{folder / FILE_NAME}: {error}") from None


def load_thresholds(folder: Path, override: float | None = None) -> Thresholds:
    """`override` replaces every threshold, and leaves the rules about counts."""
    keys = ["threshold", "no_more", "workload", "device", "case"]
    rules = toml_files.load_list(folder / FILE_NAME, "rule", [], keys, _parse_rule, ["target"])
    target = _target(folder)
    if override is None:
        return Thresholds(rules, folder, target)
    return Thresholds(
        [*(rule for rule in rules if rule.no_more is not None), Rule(override)], folder, target
    )
