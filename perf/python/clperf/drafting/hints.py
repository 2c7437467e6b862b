"""What a kernel's tokens suggest about its launch. Trials have the last word."""

import re
from dataclasses import dataclass

from clang.cindex import CursorKind

from clperf.drafting.signatures import Kernel, Source
from clperf.manifests import declarations

_IDS = re.compile(r"get_(?:global|local|group)_id \( ([012])")
_GROUPS = re.compile(r"\b(get_(local|group)_id|get_local_size|\w*barrier)\b")
_LOCAL_ARRAY = re.compile(r"\b(?:__)?local [\w ]+? \[ ([^;=]*)")
_NAMES_A_GROUP = re.compile(r"(?i)block|local|group|tile|threads|lsize|wg")
_IMAGE_CALL = re.compile(r"\b(?:read|write)_image(f|ui|i|h) \( (\w+)")
_CHANNELS = {"f": "float", "ui": "unsigned_int32", "i": "signed_int32", "h": "half_float"}


@dataclass(frozen=True)
class Hints:
    dimensions: int
    uses_groups: bool
    group_sides: list[int]
    """Likeliest first."""
    channels: dict[str, str]
    """For each image."""
    tested: dict[str, list[str]]
    """For each parameter, the values that the kernel tells from all others."""
    strides: bool
    """Whether work-items go on by the launch's size, to reach more data than there are of them."""


def _definitions(source: Source) -> tuple[dict[str, str], dict[str, str]]:
    """The tokens of each function and of each macro, with spaces between them."""
    unit = declarations.parse(source.text(), source.flags, bodies=True)
    found: dict[CursorKind, dict[str, str]] = {
        CursorKind.FUNCTION_DECL: {},
        CursorKind.MACRO_DEFINITION: {},
    }
    for cursor in unit.cursor.get_children():
        if cursor.location.file and (own := found.get(cursor.kind)) is not None:
            tokens = " ".join(token.spelling for token in cursor.get_tokens())
            own[cursor.spelling] = f"{own.get(cursor.spelling, '')} {tokens}".strip()
    return found[CursorKind.FUNCTION_DECL], found[CursorKind.MACRO_DEFINITION]


def _reachable(name: str, definitions: dict[str, str]) -> str:
    """All of the source stands in for a kernel that a macro makes."""
    if not definitions.get(name):
        return " ".join(definitions.values())
    names = [name]
    for each in names:
        names += [
            w
            for w in dict.fromkeys(definitions[each].split())
            if w in definitions and w not in names
        ]
    return " ".join(definitions[each] for each in names)


def _value(word: str, macros: dict[str, str]) -> int:
    """0 unless it is a number, or a macro that stands for one."""
    for _ in range(len(macros) + 1):
        if word not in macros:
            break
        word = " ".join(macros[word].split()[1:]).strip("() ")
    return int(word.rstrip("uU")) if re.fullmatch(r"[0-9]{1,6}[uU]?", word) else 0


def _tested_values(name: str, text: str, macros: dict[str, str]) -> list[str]:
    """A name that is a condition by itself is tested for 0, and an odd value is another case."""
    before, after = r"(?:if \(|&&|\|\|)", r"(?:&&|\|\||\?)"
    as_a_truth = rf"! {name} |{before} {name} (?:\)|{after})|[(=,] {name} {after}|\( {name} \) \?"
    found = ["0"] if re.search(as_a_truth, text) else []
    words = re.findall(rf" {name} [=!]= (\w+)", text)
    found += [str(_value(word, macros)) for word in words if word == "0" or _value(word, macros)]
    found += ["3"] if re.search(rf" {name} (& 1|% 2)[uU]? ", text) else []
    return list(dict.fromkeys(found))


def _strides(text: str) -> bool:
    steps = ["get_global_size", *re.findall(r"(\w+) = get_global_size \( \d \) [,;]", text)]
    return any(f"+= {step} " in text for step in steps)


def hints_for(source: Source, kernel: Kernel) -> Hints:
    functions, macros = _definitions(source)
    text = _reachable(kernel.name, functions | macros)
    axes = [int(axis) for axis in _IDS.findall(text)]
    axes += [axis for axis, side in enumerate(kernel.required_group) if side > 1]
    words = [word for extents in _LOCAL_ARRAY.findall(text) for word in extents.split()]
    named = [word for word in text.split() if word in macros and _NAMES_A_GROUP.search(word)]
    in_both = [word for word in words if word in named]
    sides = dict.fromkeys(_value(word, macros) for word in [*in_both, *words, *named])
    calls = {image: _CHANNELS[suffix] for suffix, image in _IMAGE_CALL.findall(text)}
    usual = next(iter(calls.values()), "float")
    return Hints(
        max(axes, default=0) + 1,
        bool(_GROUPS.search(text)),
        [side for side in sides if side > 2],
        {p.name: calls.get(p.name, usual) for p in kernel.parameters if p.role == "image"},
        {p.name: _tested_values(p.name, text, macros) for p in kernel.parameters},
        _strides(text),
    )
