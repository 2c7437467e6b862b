"""How large a slowdown matters, by workload and device: <baselines>/thresholds.toml."""

import tomllib
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from clperf import files
from clperf.errors import UsageError
from clperf.model import Device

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


def _parse_rule(table: object) -> Rule:
    keys = ["threshold", "workload", "device", "case"]
    if not isinstance(table, dict):
        raise UsageError("write each rule as a [[rule]] table")
    fields = {key.lower(): str(value).strip().lower() for key, value in table.items()}
    if unknown := [key for key in fields if key not in keys]:
        raise UsageError(f'unknown key "{unknown[0]}"; a rule takes: {", ".join(keys)}')
    if "threshold" not in fields:
        raise UsageError("it has no threshold")
    return Rule(parse_threshold(fields.pop("threshold")), **fields)


def load_thresholds(folder: Path, override: float | None = None) -> Thresholds:
    path = folder / FILE_NAME
    if override is not None or not path.exists():
        return Thresholds([Rule(override or DEFAULT)])
    try:
        document = {k.lower(): v for k, v in tomllib.loads(files.read_text(path)).items()}
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise UsageError(f"{path}: not valid TOML: {error}") from None
    tables = document.pop("rule", [])
    if document or not isinstance(tables, list):
        key = next(iter(document), "rule")
        raise UsageError(f'{path}: "{key}" is out of place; the file holds [[rule]] tables')
    rules = []
    for number, table in enumerate(tables, start=1):
        try:
            rules.append(_parse_rule(table))
        except UsageError as error:
            raise UsageError(f"{path}: rule {number}: {error}") from None
    return Thresholds(rules)
