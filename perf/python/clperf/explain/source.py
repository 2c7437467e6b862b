"""The lines of a kernel's program that differ in more than comments and spacing."""

import difflib
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import chain

from clperf.manifests.sources import without_comments

MOST_LINES = 12
# Where a manifest's [defines] and [tune] stand in the source that is built.
MACROS = "defines"

_LINE_MARK = re.compile(r'\s*#\s*(?:line\s+)?(\d+)(?:\s+"(.*)")?[\s\d]*$')
_TOKEN = re.compile(r'"(?:\\.|[^"\\])*"|\w+|\S')


@dataclass(frozen=True)
class Line:
    file: str
    number: int
    text: str

    @property
    def place(self) -> str:
        return f"{self.file}:{self.number}" if self.file else f"line {self.number}"


def lines_of(source: str, file: str = "") -> list[Line]:
    found, number = [], 1
    for text in without_comments(source).splitlines():
        if mark := _LINE_MARK.match(text):
            number, file = int(mark[1]), mark[2] or file
            continue
        if text.strip():
            found.append(Line(file, number, text.strip()))
        number += 1
    return found


def macros_of(source: str) -> list[str]:
    """As the options that would define them."""
    words = (line.text.split(None, 2) for line in lines_of(source) if line.file == MACROS)
    return [f"-D{'='.join(each[1:])}" for each in words]


def program_lines(source: str, headers: Mapping[str, str]) -> list[Line]:
    """With the headers that it includes, however indirectly."""
    lines, waiting = [line for line in lines_of(source) if line.file != MACROS], dict(headers)
    for line in lines:
        included = re.match(r'#\s*include\s*["<](?:.*/)?(.*)[">]', line.text)
        if included and included[1] in waiting:
            lines += lines_of(waiting.pop(included[1]), included[1])
    return lines


def placed(lines: list[Line], files: Mapping[str, str]) -> list[Line]:
    """A program may put its source together. A line that stands just once in these files is
    taken to be from there."""
    places = defaultdict(list)
    for name, text in files.items():
        for line in lines_of(text, name):
            places[line.text].append(line)
    return [
        places[line.text][0] if not line.file and len(places[line.text]) == 1 else line
        for line in lines
    ]


def _without_own_names(side: list[list[str]], other: list[list[str]]) -> list[str]:
    """Each line's tokens, with one blank for every name that only this side has."""
    known = {token for tokens in other for token in tokens}
    return [
        " ".join("" if t.isidentifier() and t not in known else t for t in line) for line in side
    ]


def _marked(sign: str, lines: Iterable[Line]) -> list[str]:
    return [f"{sign} {line.place}: {line.text}" for line in lines]


def difference(old: list[Line], new: list[Line], most: int | None = MOST_LINES) -> list[str]:
    """Empty if the compiler gets the same tokens from both.

    Lines that differ in names alone come last. They may be a renaming, or `float` made `double`.
    """
    before, after = ([_TOKEN.findall(line.text) for line in side] for side in (old, new))
    if list(chain(*before)) == list(chain(*after)):
        return []
    shapes = _without_own_names(before, after), _without_own_names(after, before)
    shown, renamed = [], []
    for how, a, a_end, b, b_end in difflib.SequenceMatcher(None, *shapes).get_opcodes():
        if how != "equal":
            shown += _marked("-", old[a:a_end]) + _marked("+", new[b:b_end])
            continue
        for i, j in zip(range(a, a_end), range(b, b_end), strict=True):
            if before[i] != after[j]:
                renamed += _marked("-", [old[i]]) + _marked("+", [new[j]])
    shown += renamed
    if most is None or len(shown) <= most:
        return shown
    return [
        *(line[:200] for line in shown[: most - 1]),
        f"... and {len(shown) - most + 1} more lines",
    ]
