"""Asks libclang what a source's own types are, since a driver tells only their names."""

import functools
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from clang import cindex

from clperf.manifests.cl_types import CODES, ClType, Field, Struct
from clperf.model.errors import UsageError

MOST_FIELDS = 4096

_FILE, _ASKED = "source.cl", "clperf_asked_type"
# What OpenCL C's standard header declares; the library comes without it.
_PRELUDE = "".join(
    [
        "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n",
        *(f"typedef unsigned {name[1:]} {name};" for name in CODES if name.startswith("u")),
        "typedef ulong size_t, uintptr_t; typedef long ptrdiff_t, intptr_t;",
        "typedef uint cl_mem_fence_flags;",
        *(
            f"typedef {name} {name}{lanes} __attribute__((ext_vector_type({lanes})));"
            for name in CODES
            for lanes in (2, 3, 4, 8, 16)
        ),
        "\n",
    ]
)
_SCALARS = {
    **{"CHAR_S": "char", "SCHAR": "char", "CHAR_U": "uchar", "BOOL": "uchar"},
    **{name.upper(): name for name in CODES},
}


def parse(source: str, options: str, *, bodies: bool = False) -> Any:
    """The translation unit. Calls of built-in functions are errors in it, which do no harm."""
    words = shlex.split(options)
    flags = [
        w for i, w in enumerate(words) if w[:2] in ("-D", "-U") or words[i - 1] in ("-D", "-U")
    ]
    standard = [word for word in words if word.startswith("-cl-std=")] or ["-cl-std=CL1.2"]
    unit = cindex.TranslationUnit
    try:
        return cindex.Index.create().parse(
            _FILE,
            [
                "-x",
                "cl",
                "-target",
                "spir64",
                "-cl-no-stdinc",
                "-ferror-limit=0",
                *standard,
                *flags,
            ],
            [(_FILE, _PRELUDE + source)],
            unit.PARSE_DETAILED_PROCESSING_RECORD if bodies else unit.PARSE_SKIP_FUNCTION_BODIES,
        )
    except cindex.TranslationUnitLoadError:
        raise UsageError(f"libclang does not take the options {options}") from None


def included_names(source: str, options: str) -> dict[int, str]:
    """By line, the file that each `#include` names once its macros are replaced."""
    return {
        cursor.location.line - _PRELUDE.count("\n"): cursor.spelling
        for cursor in parse(source, options, bodies=True).cursor.get_children()
        if cursor.kind == cindex.CursorKind.INCLUSION_DIRECTIVE
        and cursor.location.file.name == _FILE
    }


def _kind(of: Any) -> str:
    # The bindings raise for kinds that they have no name for, such as images.
    names = {31: "HALF", 176: "EXTVECTOR"}
    try:
        return names.get(of._kind_id) or str(of.kind.name)
    except ValueError:
        return ""


def _plain(of: Any) -> ClType | None:
    of = of.get_canonical()
    match _kind(of):
        case "ENUM":
            return _plain(of.get_declaration().enum_type)
        case "EXTVECTOR" | "VECTOR":
            return ClType(_SCALARS[_kind(of.element_type.get_canonical())], of.element_count)
        case kind:
            return ClType(_SCALARS[kind], 1) if kind in _SCALARS else None


def _fields(of: Any, path: str, offset: int) -> Iterator[Field]:
    of = of.get_canonical()
    if plain := _plain(of):
        yield Field(path, plain.scalar, offset, plain.lanes)
    elif _kind(of) == "CONSTANTARRAY":
        inner = _plain(of.element_type)
        if inner and inner.lanes == 1:
            yield Field(path, inner.scalar, offset, of.element_count)
            return
        for i in range(of.element_count):
            yield from _fields(
                of.element_type, f"{path}[{i}]", offset + i * of.element_type.get_size()
            )
    elif _kind(of) == "RECORD":
        members = list(of.get_fields())
        if of.get_declaration().kind == cindex.CursorKind.UNION_DECL:
            members = sorted(members, key=lambda member: -member.type.get_size())[:1]
        for member in members:
            name = member.spelling if member.spelling.isidentifier() else ""
            start = offset + member.get_field_offsetof() // 8
            yield from _fields(member.type, ".".join(filter(None, [path, name])), start)
    else:
        raise UsageError(f"its {path or 'type'} is `{of.spelling}`, which the host cannot fill in")


@dataclass(frozen=True)
class Meaning:
    """One of the first three is given."""

    plain: ClType | None = None
    struct: Struct | None = None
    opaque: str = ""
    """Such as "sampler_t" or "image2d_t"."""
    constants: tuple[tuple[str, int], ...] = ()
    """Of an enum."""


@functools.lru_cache(maxsize=256)
def meaning_of(name: str, source: str, options: str) -> Meaning | None:
    """None if the source declares no such type. For a pointer, it is that of what it points at."""
    unit = parse(f"{source}\ntypedef {name} {_ASKED};\n", options)
    asked = [cursor for cursor in unit.cursor.get_children() if cursor.spelling == _ASKED]
    errors = (d for d in unit.diagnostics if d.severity >= cindex.Diagnostic.Error)
    if not asked or any(d.location.line == asked[0].location.line for d in errors):
        return None
    found = asked[0].underlying_typedef_type.get_canonical()
    found = found.get_pointee().get_canonical() if _kind(found) == "POINTER" else found
    if plain := _plain(found):
        members = found.get_declaration().get_children() if _kind(found) == "ENUM" else []
        return Meaning(plain, constants=tuple((m.spelling, m.enum_value) for m in members))
    if _kind(found) not in ("RECORD", "CONSTANTARRAY"):
        return Meaning(opaque=found.spelling.split()[-1])
    if found.get_size() <= 0:
        return None
    fields = []
    for field in _fields(found, "" if _kind(found) == "RECORD" else "items", 0):
        fields.append(field)
        if len(fields) > MOST_FIELDS:
            raise UsageError(f"{name} has over {MOST_FIELDS} fields")
    return Meaning(struct=Struct(found.get_size(), fields))
