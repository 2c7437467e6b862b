"""How large a slowdown matters, by workload and device: <baselines>/thresholds.toml."""

from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from clperf.model.devices import Device
from clperf.model.errors import UsageError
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
    threshold: float
    workload: str = "*"
    device: str = "*"
    case: str = "*"

    def matches(self, case: str, device: Device) -> bool:
        names = (device.key, device.name.lower(), device.type)
        return (
            fnmatchcase(case.lower().split("/")[0], self.workload)
            and fnmatchcase(case.lower(), self.case)
            and any(fnmatchcase(name, self.device) for name in names)
        )


@dataclass(frozen=True)
class Thresholds:
    rules: list[Rule]

    def lookup(self, case: str, device: Device) -> float:
        """The last rule that matches wins."""
        matching = (rule.threshold for rule in reversed(self.rules) if rule.matches(case, device))
        return next(matching, DEFAULT)


def _parse_rule(fields: dict[str, str]) -> Rule:
    patterns = {key: value.lower() for key, value in fields.items() if key != "threshold"}
    return Rule(parse_threshold(fields["threshold"]), **patterns)


def load_thresholds(folder: Path, override: float | None = None) -> Thresholds:
    if override is not None:
        return Thresholds([Rule(override)])
    optional = ["workload", "device", "case"]
    path = folder / FILE_NAME
    return Thresholds(toml_files.load_list(path, "rule", ["threshold"], optional, _parse_rule))
