"""OpenCL C source with its includes in place, so that one string is the whole kernel."""

import os
import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from clperf.model.errors import UsageError
from clperf.system import files

LARGEST = 16 << 20

_INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)[">]')
_COMPUTED = re.compile(r"(?m)^[ \t]*#[ \t]*include[ \t]+(?=[A-Za-z_])(.*)$")
_HAS_INCLUDE = re.compile(r'\b__has_include\s*\(\s*(?:["<]([^">]+)[">]|(\w+))\s*\)')
_CONDITION = re.compile(r"\s*#\s*(if|endif)")
_ONCE = re.compile(r"\s*#\s*pragma\s+once\b")
_COMMENT_OR_STRING = re.compile(r'//[^\n]*|/\*.*?(?:\*/|\Z)|"(?:\\.|[^"\\\n])*"', re.DOTALL)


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


@dataclass
class _Expansion:
    home: Path
    folders: list[Path]
    computed: dict[str, str]
    """The name that each include of a macro stands for."""
    guarded: list[Path]
    """Headers whose `#pragma once` becomes an include guard."""
    once: dict[Path, bool] = field(default_factory=dict)
    """For each other header that has one, whether it came in under an `#if`."""
    needs_guard: list[Path] = field(default_factory=list)
    """Those that did, and were asked for again."""
    open_conditions: int = 0
    length: int = 0

    def _find(self, name: str, including: Path) -> Path | None:
        paths = (files.as_seen_from(including, f / name) for f in (including.parent, *self.folders))
        return next((path.resolve() for path in paths if os.path.isfile(path)), None)

    def _answered(self, line: str, including: Path) -> str:
        """The driver has not got our folders, so it would deny that a header is there."""

        def answer(asked: re.Match[str]) -> str:
            name = asked[1] or self.computed.get(asked[2])
            return "1" if name and self._find(name, including) else asked[0]

        return _HAS_INCLUDE.sub(answer, line)

    def lines(self, path: Path, within: tuple[Path, ...]) -> list[str]:
        if self.once.get(path) and path not in self.needs_guard:
            self.needs_guard.append(path)
        # Only a file with an include guard can come round to itself, and the guard would empty it.
        if path in self.once or path in within:
            return []
        text = read(path)
        self.length += len(text) + 1000
        if self.length > LARGEST or len(within) > 100:
            raise UsageError(f"{within[0]} is over {LARGEST >> 20} MiB or 100 includes deep")
        name = re.sub(r'(["\\])', r"\\\1", os.path.relpath(path, self.home))
        result, is_conditional = [f'#line 1 "{name}"'], self.open_conditions > 0
        for number, line in enumerate(without_comments(text).split("\n"), start=1):
            if (macro := _COMPUTED.match(line)) and macro[1] in self.computed:
                line = f'#include "{self.computed[macro[1]]}"'
            # One that is not found may be under an #if, which is for the compiler to decide.
            if (asked := _INCLUDE.match(line)) and (found := self._find(asked[1], path)):
                result += [*self.lines(found, (*within, path)), f'#line {number + 1} "{name}"']
            elif _ONCE.match(line):
                self.once |= {} if path in self.guarded else {path: is_conditional}
                result.append("")
            else:
                if condition := _CONDITION.match(line):
                    self.open_conditions += 1 if condition[1] == "if" else -1
                result.append(self._answered(line, path))
        if path not in self.guarded:
            return result
        guard = f"CLPERF_ONCE_{self.guarded.index(path)}"
        return [f"#ifndef {guard}", f"#define {guard}", *result, "#endif"]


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
    named = declarations.included_names(hopeful, options)
    asked = {(m[1], name) for at, name in named.items() if (m := _COMPUTED.match(lines[at - 1]))}
    # One that stands for several files is left to the compiler.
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
