"""Asks the driver for a source's kernels, and its build log for the macros that are missing."""

import re
import shlex
from dataclasses import dataclass, field, replace
from pathlib import Path

from clperf.drafting.bench import Bench
from clperf.manifests import declarations, sources
from clperf.manifests.cl_types import CODES, ClType
from clperf.manifests.declarations import Meaning
from clperf.model.errors import UsageError

MOST_BUILDS = 8
SHOWN_LOG_LINES = 12
TYPE_GUESSES = ["float", "int"]

# Every driver's front end is Clang, or words these as Clang does.
_UNKNOWN = re.compile(r"(unknown type name|use of undeclared identifier) '(\w+)'(?!; did you)")
_UNKNOWN_MACRO = re.compile(r"(unknown type name|use of undeclared identifier) '([A-Z][A-Z\d_]*)'")
_UNKNOWN_FUNCTION = re.compile(r"(?:implicit declaration of|undeclared) function '(\w+)'")
_LIKE_A_TYPE = re.compile(r"(?i:type|real|float|scalar)|(^|_|[a-z])T\d*$|_t$")


@dataclass(frozen=True)
class Source:
    path: Path
    includes: list[Path]
    defines: dict[str, str]
    options: list[str]
    guessed: dict[str, str] = field(default_factory=dict)
    """Macros that it needs and that nobody gave."""

    def text(self) -> str:
        macros = "".join(f"#define {k} {v}\n" for k, v in (self.defines | self.guessed).items())
        return macros + sources.expand(self.path, self.path.parent, self.includes)

    @property
    def flags(self) -> str:
        return shlex.join(self.options)


@dataclass(frozen=True)
class Parameter:
    name: str
    type: str
    """As a manifest names it."""
    role: str
    """buffer, local, scalar, image or sampler."""
    meaning: Meaning
    may_read: bool = True
    may_write: bool = False
    is_constant: bool = False

    @property
    def element_bytes(self) -> int:
        known = self.meaning.struct or self.meaning.plain
        return known.bytes if known else 16

    @property
    def is_whole_number(self) -> bool:
        return bool(self.meaning.plain and not self.meaning.plain.is_float)


@dataclass(frozen=True)
class Kernel:
    name: str
    parameters: list[Parameter]
    largest_group: int
    required_group: list[int]
    """Empty if any will do."""


def _parameter(fields: list[str], text: str, flags: str) -> Parameter:
    name, written, space, access = fields
    if not written:
        raise UsageError(
            "this driver does not tell a kernel's arguments; choose another with --device"
        )
    base = re.sub(r"\b(const|volatile|restrict)\b|\*", "", written).strip()
    base = re.sub(r"^unsigned\s+", "u", "uchar" if base == "void" else base)
    meaning: Meaning | None
    if re.fullmatch(rf"({'|'.join(CODES)})(2|3|4|8|16)?", base):
        meaning = Meaning(ClType.parse(base))
    elif re.fullmatch(r"image\w+_t|sampler_t", base):
        meaning = Meaning(opaque=base)
    else:
        meaning = declarations.meaning_of(base, text, flags)
    if meaning and (image := re.fullmatch(r"(image\w+)_t", meaning.opaque)):
        return Parameter(name, image[1], "image", meaning, access != "write", access != "read")
    if meaning and meaning.opaque == "sampler_t":
        return Parameter(name, "", "sampler", meaning)
    if meaning is None or meaning.opaque:
        raise UsageError(f"the argument {name} is a `{written}`, which a manifest cannot give")
    role = {"private": "scalar", "local": "local"}.get(space, "buffer")
    writes = space == "global" and access != "const"
    kind = meaning.plain.name if meaning.plain else base
    return Parameter(name, kind, role, meaning, True, writes, space == "constant")


def _chosen(listing: str, source: Source, name: str | None) -> Kernel:
    kernels: dict[str, list[list[str]]] = {}
    for what, *fields in (line.split("\t") for line in listing.splitlines()):
        rows = kernels.setdefault(fields[0], []) if what == "kernel" else list(kernels.values())[-1]
        rows.append(fields)
    if not kernels:
        raise UsageError(
            f"{source.path} has no kernel; if an #if hides one, give its macro with -D"
        )
    if name is None and len(kernels) == 1:
        (name,) = kernels
    if name not in kernels:
        raise UsageError(f"choose a kernel of {source.path} with --kernel: {', '.join(kernels)}")
    (_, _, largest, *required), *rows = kernels[name]
    text = source.text()
    parameters = [_parameter(row, text, source.flags) for row in rows]
    return Kernel(name, parameters, int(largest), [int(side) for side in required if side != "0"])


def _number_for(name: str) -> str:
    if re.search(r"VEC|CHANNELS|RADIUS|UNROLL|PER_|(^|_)(CN|DIMS?|WPT)$", name):
        return "4"
    return "0" if re.search(r"OFFSET|PAD", name) else "1" if "STRIDE" in name else "16"


def _guesses(log: str) -> dict[str, str]:
    """A name in small letters that is no type is more likely a slip than a macro."""
    found = {}
    for how, name in [*_UNKNOWN.findall(log), *_UNKNOWN_MACRO.findall(log)]:
        if how == "unknown type name" or _LIKE_A_TYPE.search(name):
            found[name] = TYPE_GUESSES[0]
        elif name.isupper():
            found.setdefault(name, _number_for(name))
    return found


def _refusal(log: str, source: Source) -> UsageError:
    lines = log.splitlines()
    shown = "\n".join(lines[:SHOWN_LOG_LINES] + ["..."] * (len(lines) > SHOWN_LOG_LINES))
    names = [name for _, name in _UNKNOWN.findall(log)] + _UNKNOWN_FUNCTION.findall(log)
    if header := re.search(r"'([^']+)' file not found", log):
        advice = f"give the folder of {header[1]} with -I"
    elif names := list(dict.fromkeys([*source.guessed, *names])):
        advice = f"nothing defines {', '.join(names[:20])}; give each macro as -D NAME=VALUE"
    else:
        advice = "give the options that your program builds it with: -D, -I or --option"
    return UsageError(f"{shown}\n{advice}")


def find_kernel(bench: Bench, source: Source, name: str | None) -> tuple[Source, Kernel]:
    """The source comes back with a guess for each macro that it lacked."""
    types = iter(TYPE_GUESSES[1:])
    for _ in range(MOST_BUILDS):
        result, listing = bench.listing(source.path.name, source.text(), source.flags)
        if result.ok:
            return source, _chosen(listing, source, name)
        if "file not found" in result.message:
            break
        fresh = {k: v for k, v in _guesses(result.message).items() if k not in source.guessed}
        if not fresh and TYPE_GUESSES[0] in source.guessed.values() and (other := next(types, "")):
            fresh = {k: other for k, v in source.guessed.items() if v == TYPE_GUESSES[0]}
        if not fresh:
            break
        source = replace(source, guessed=source.guessed | fresh)
    raise _refusal(result.message, source)
