"""One workload in one variant, type and size, with a value for each parameter."""

import re
from dataclasses import dataclass
from typing import Self

from clperf.model.errors import UsageError


@dataclass(frozen=True, order=True)
class Case:
    workload: str
    variant: str
    type: str
    size: int
    params: tuple[tuple[str, str], ...] = ()

    @property
    def name(self) -> str:
        escaped = (text.replace("%", "%25").replace("/", "%2F") for text in self.settings)
        return "/".join([self.workload, self.variant, self.type, str(self.size), *escaped])

    @property
    def settings(self) -> list[str]:
        return [f"{name}={value}" for name, value in self.params]

    @classmethod
    def parse(cls, name: str) -> Self:
        parts = [part.strip() for part in name.split("/")]
        params = [part.partition("=") for part in parts[4:]]
        sized = len(parts) >= 4 and re.fullmatch(r"[0-9]{1,20}", parts[3])
        if not sized or "\0" in name or not all(equals for _, equals, _ in params):
            raise UsageError(f'"{name}" is not workload/variant/type/size[/name=value...]')
        plain = tuple(
            (key.strip(), value.strip().replace("%2F", "/").replace("%25", "%"))
            for key, _, value in params
        )
        return cls(parts[0], parts[1], parts[2], int(parts[3]), plain)


def identity_of(name: str) -> str:
    """What two spellings of a case's name share. Letter case counts in its settings alone, since
    `m` and `M` are two values to a compiler."""
    parts = [re.sub(r"\s*=\s*", "=", part.strip(), count=1) for part in name.split("/")]
    return "/".join([*map(str.lower, parts[:4]), *parts[4:]])
