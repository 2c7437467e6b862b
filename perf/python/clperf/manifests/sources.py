"""OpenCL C source with its includes in place, so that one string is the whole kernel."""

import itertools
import os
import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from clperf.model.errors import UsageError
from clperf.system import files

LARGEST, MOST_RECURSIONS = 16 << 20, 2

_INCLUDE = re.compile(r'\s*#\s*include\s*(["<][^">]+)[">]')
_COMPUTED = re.compile(r"(?m)^[ \t]*#[ \t]*include[ \t]+(?=[A-Za-z_])(.*)$")
_HAS_INCLUDE = re.compile(r'\b__has_include\s*\(\s*(?:(["<][^">]+)[">]|(\w+))\s*\)')
_CONDITION = re.compile(r"\s*#\s*(if|endif)")
_GUARD = re.compile(r"\s*(?:#\s*pragma\s+once\s+)?#\s*ifndef\s+(\w+)\s+#\s*define\s+\1\b")
_ONCE = re.compile(r'\s*(#\s*pragma\s+once\b|_Pragma\s*\(\s*"once"\s*\)\s*$)')
# What a driver may define, and libclang cannot know.
_OF_DRIVER = re.compile(r"\b(?!__has_)(?:__|cl_|CL_|FP_FAST_)\w+")
_COMMENT_OR_STRING = re.compile(
    r'//(?:\\\n|[^\n])*|/\*.*?(?:\*/|\Z)|"(?:\\.|[^"\\\n])*"', re.DOTALL
)


def without_comments(text: str) -> str:
    """Every line keeps its number."""

    def blanked(found: re.Match[str]) -> str:
        return found[0] if found[0].startswith('"') else " " + "\n" * found[0].count("\n")

    return _COMMENT_OR_STRING.sub(blanked, text)


def without_layout(text: str) -> str:
    """Nor comments, nor the names of its files."""
    return " ".join(re.sub(r"(?m)^#line .*", "", without_comments(text)).split())


def read(path: Path) -> str:
    """A byte that is not UTF-8 becomes an escape, which in a string means the same byte."""
    return re.sub(r"\r\n?", "\n", files.read_text(path, LARGEST, "backslashreplace"))


def _has_guard(code: str) -> bool:
    """Whether a second `#include` of it would give nothing."""
    steps = re.findall(r"(?m)^\s*#\s*(if|el|endif)", code)
    depths = list(itertools.accumulate({"if": 1, "el": 0, "endif": -1}[step] for step in steps))
    is_whole = 0 not in depths[:-1] and ("el", 1) not in zip(steps, depths, strict=True)
    return is_whole and bool(_GUARD.match(code))


@dataclass
class _Expansion:
    home: Path
    folders: list[Path]
    computed: dict[str, str]
    """The name that each include of a macro stands for."""
    guarded: list[Path]
    """Headers whose `#pragma once` becomes an include guard."""
    once: dict[Path, bool] = field(default_factory=dict)
    """For each other header that has one, whether that stands under an `#if`."""
    needs_guard: list[Path] = field(default_factory=list)
    """Those where it does, and that were asked for again."""
    open_conditions: int = 0
    length: int = 0

    def _find(self, opened: str, including: Path) -> Path | None:
        """`opened` is the name behind its quote or bracket."""
        own = [including.parent]
        folders = self.folders + own if opened[0] == "<" else own + self.folders
        paths = (files.as_seen_from(including, folder / opened[1:]) for folder in folders)
        return next((path.resolve() for path in paths if os.path.isfile(path)), None)

    def _answered(self, line: str, including: Path) -> str:
        """The driver has not got our folders, so it would deny that a header is there."""

        def answer(asked: re.Match[str]) -> str:
            name = asked[1] or f'"{self.computed.get(asked[2], "")}'
            return "1" if self._find(name, including) else asked[0]

        return _HAS_INCLUDE.sub(answer, line)

    def lines(self, path: Path, within: tuple[Path, ...]) -> list[str]:
        if self.once.get(path) and path not in self.needs_guard:
            self.needs_guard.append(path)
        if path in self.once:
            return []
        text = read(path)
        code = without_comments(text)
        has_guard = _has_guard(code)
        if path in within and has_guard:
            return []
        if within.count(path) > MOST_RECURSIONS:
            return [f"#error {path.name} includes itself too deeply for clperf"]
        self.length += len(text) + 1000
        if self.length > LARGEST or len(within) > 100:
            raise UsageError(f"{within[0]} is over {LARGEST >> 20} MiB or 100 includes deep")
        name = re.sub(r'(["\\])', r"\\\1", os.path.relpath(path, self.home))
        result = [f'#line 1 "{name}"']
        guard = f"CLPERF_ONCE_{self.guarded.index(path)}" if path in self.guarded else ""
        # An include guard is no condition.
        self.open_conditions -= has_guard
        for number, line in enumerate(code.split("\n"), start=1):
            if (macro := _COMPUTED.match(line)) and macro[1] in self.computed:
                line = f'#include "{self.computed[macro[1]]}"'
            # One that is not found may be under an #if, which is for the compiler to decide.
            if (asked := _INCLUDE.match(line)) and (found := self._find(asked[1], path)):
                result += [*self.lines(found, (*within, path)), f'#line {number + 1} "{name}"']
            elif _ONCE.match(line):
                self.once |= {} if guard else {path: self.open_conditions > 0}
                result.append(guard and f"#define {guard}")
            else:
                if condition := _CONDITION.match(line):
                    self.open_conditions += 1 if condition[1] == "if" else -1
                result.append(self._answered(line, path))
        self.open_conditions += has_guard
        return [f"#ifndef {guard}", *result, "#endif"] if guard else result


def includes_a_macro(text: str) -> bool:
    return bool(_COMPUTED.search(text))


def as_flags(macros: Mapping[str, object]) -> str:
    return shlex.join(f"-D{name}={value}" for name, value in macros.items())


def _computed_names(text: str, options: str) -> dict[str, str]:
    # Few sources need libclang, which is slow to load.
    from clperf.manifests import declarations

    # With the compiler's own numbers for the lines, each name leads back to its macro.
    lines = [line for line in text.split("\n") if not line.startswith("#line ")]
    hopeful = _HAS_INCLUDE.sub(lambda asked: "1" if asked[2] else asked[0], "\n".join(lines))
    conditions = (line for line in lines if re.match(r"\s*#\s*(el)?if", line))
    unknown = {name for line in conditions for name in _OF_DRIVER.findall(line)}
    unknown -= {*re.findall(r"(?:-D\s*|#\s*define\s+)(\w+)", f"{options} {text}")}
    # With none, all and each one of the driver's macros.
    asked: set[tuple[str, str]] = set()
    for defined in {frozenset(some) for some in [(), unknown, *zip(unknown)]}:
        flags = " ".join(f"-U{n} -D{n}=999" if n in defined else f"-U{n}" for n in unknown)
        named = declarations.included_names(hopeful, f"{options} {flags}").items()
        asked |= {(m[1], name) for at, name in named if (m := _COMPUTED.match(lines[at - 1]))}
    # One that can stand for several files is left to the compiler.
    return {macro: name for macro, name in asked if sum(m == macro for m, _ in asked) == 1}


def expand(path: Path, home: Path, include_folders: list[Path], options: str | None = None) -> str:
    """A build log will name files as they are seen from `home`, with their own line numbers.
    Given all the `options` that it will be built with, it follows includes of macros too."""
    computed: dict[str, str] = {}
    guarded: list[Path] = []
    while True:
        expansion = _Expansion(home, include_folders, computed, guarded)
        text = "\n".join(expansion.lines(path.resolve(), ())) + "\n"
        if expansion.needs_guard:
            guarded += expansion.needs_guard
            continue
        if options is None or not includes_a_macro(text):
            return text
        # A header that comes in this way can name the next.
        more = _computed_names(text, options)
        if more.keys() <= computed.keys():
            return text
        computed = more | computed
