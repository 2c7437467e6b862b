"""The numbers that a program prints of itself, and the words with which it admits a failure."""

import math
import re
from dataclasses import dataclass

from clperf.model import parts
from clperf.model.errors import ClperfError, UsageError
from clperf.model.results import LONGEST_NS, SHORTEST_NS
from clperf.system import toml_files

_NANOSECONDS = {"ns": 1, "us": 1e3, "\u00b5s": 1e3, "\u03bcs": 1e3, "ms": 1e6, "s": 1e9, "sec": 1e9}


def pattern_of(text: object, key: str) -> re.Pattern[str]:
    try:
        if isinstance(text, str) and text:
            return re.compile(text, re.MULTILINE)
    except re.error as error:
        raise UsageError(f"{key} is no regular expression: {error}") from None
    raise UsageError(f"{key} takes a regular expression, in single quotes")


@dataclass(frozen=True)
class Figure:
    pattern: str
    unit: str

    @classmethod
    def read(cls, name: str, table: object) -> "Figure":
        try:
            if not re.fullmatch(r"\w[\w.-]*", name):
                raise UsageError("its name may have letters, digits, ., - and _")
            given = toml_files.fields(table, ["pattern", "unit"], [])
            if pattern_of(given["pattern"], "pattern").groups != 1:
                raise UsageError("its pattern needs one group, in brackets, around the number")
            figure = cls(given["pattern"], str(given["unit"]).strip())
            if figure.is_rate and not re.search(r"(?i)/|ps$|hz$", figure.unit):
                known = "a time such as ms, or a rate such as MB/s"
                raise UsageError(f'its unit is "{figure.unit}"; give {known}')
        except UsageError as error:
            raise UsageError(f"[figures] {name}: {error}") from None
        return figure

    @property
    def _nanoseconds(self) -> float | None:
        """ "ms/frame" is a time too."""
        return _NANOSECONDS.get(re.split(r"[/ ]", self.unit)[0])

    @property
    def is_rate(self) -> bool:
        return self._nanoseconds is None

    def time_in(self, name: str, output: str) -> float:
        """Of the last match, since earlier ones are often of a warm-up. Raises ClperfError."""
        if not (found := re.findall(self.pattern, output, re.MULTILINE)):
            raise ClperfError(f"it did not print the figure {name}, as '{self.pattern}'")
        try:
            value = float(found[-1])
        except ValueError:
            value = math.nan
        time = (
            value * self._nanoseconds
            if self._nanoseconds
            else parts.RATE_TIMES_NS / (value or math.nan)
        )
        if not SHORTEST_NS <= time <= LONGEST_NS:
            raise ClperfError(f'its figure {name} is "{found[-1]}", and not a plain number above 0')
        return time
