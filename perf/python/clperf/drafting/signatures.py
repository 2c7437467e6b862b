"""A source, and a kernel's arguments as the driver lists them."""

import re
import shlex
from dataclasses import dataclass, field
from pathlib import Path

from clperf.manifests import declarations, sources
from clperf.manifests.cl_types import CODES, ClType
from clperf.manifests.declarations import Meaning
from clperf.model.errors import UsageError


@dataclass(frozen=True)
class Source:
    path: Path
    includes: list[Path]
    defines: dict[str, str]
    options: list[str]
    guessed: dict[str, str] = field(default_factory=dict)
    """Macros that it needs and that nobody gave."""

    def text(self) -> str:
        macros = self.defines | self.guessed
        flags = f"{sources.as_flags(macros)} {self.flags}"
        text = sources.expand(self.path, self.path.parent, self.includes, flags)
        return "".join(f"#define {k} {v}\n" for k, v in macros.items()) + text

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


def kernels_in(listing: str) -> dict[str, list[list[str]]]:
    """For each, its own fields and then those of its parameters."""
    kernels: dict[str, list[list[str]]] = {}
    for what, *fields in (line.split("\t") for line in listing.splitlines()):
        rows = kernels.setdefault(fields[0], []) if what == "kernel" else list(kernels.values())[-1]
        rows.append(fields)
    return kernels


def chosen(listing: str, source: Source, name: str | None) -> Kernel:
    kernels, hidden = kernels_in(listing), "if an #if hides it, give its macro with -D"
    if not kernels:
        raise UsageError(f"{source.path} has no kernel; {hidden}")
    if name is None and len(kernels) == 1:
        (name,) = kernels
    if name not in kernels:
        absent = f"there is no {name} ({hidden}); " if name else ""
        raise UsageError(
            f"{absent}choose a kernel of {source.path} with --kernel: {', '.join(kernels)}"
        )
    (_, _, largest, *required), *rows = kernels[name]
    text = source.text()
    parameters = [_parameter(row, text, source.flags) for row in rows]
    return Kernel(name, parameters, int(largest), [int(side) for side in required if side != "0"])
