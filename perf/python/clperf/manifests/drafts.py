"""A first manifest for a kernel, guessed from its source. It needs no device."""

import json
import os
import re
from dataclasses import dataclass
from pathlib import Path

from clperf.manifests import sources
from clperf.manifests.cl_types import ClType
from clperf.model.errors import UsageError
from clperf.system import files

_ATTRIBUTE = re.compile(r"__attribute__\s*\(\((?:[^()]|\([^()]*\))*\)\)")
_KERNEL = re.compile(r"\b(?:__)?kernel\s+void\s+(\w+)\s*\(([^()]*)\)\s*\{")
_QUALIFIER = re.compile(
    r"\b(?:__)?(global|constant|local|private|const|restrict|volatile)(?:__)?\b"
)
_BUILT_IN_MACRO = re.compile(
    r"(CLK?|M|FLT|DBL|HALF|FP|U?(CHAR|SHRT|INT|LONG))_.*|INFINITY|NAN|MAXFLOAT|HUGE_VALF?|NULL"
)
GROUP_SIDES = {1: 64, 2: 8, 3: 4}
SIZES = {1: ["2^16", "2^20"], 2: ["256", "1024"], 3: ["32", "96"]}


@dataclass(frozen=True)
class Kernel:
    name: str
    parameters: list[str]
    body: str


def kernels_in(source: str) -> list[Kernel]:
    """`source` has no comments."""
    text, found = _ATTRIBUTE.sub(" ", source), []
    for match in _KERNEL.finditer(text):
        depth, end = 1, len(text)
        for brace in re.finditer("[{}]", text[match.end() :]):
            depth += 1 if brace[0] == "{" else -1
            if depth == 0:
                end = match.end() + brace.start()
                break
        parameters = [p.strip() for p in match[2].split(",") if p.strip() not in ("", "void")]
        found.append(Kernel(match[1], parameters, text[match.end() : end]))
    return found


def _meaning(written: str, source: str) -> str:
    for _ in range(10):
        name = re.escape(written)
        alias = rf"typedef\s+([\w ]+?)\s+{name}\s*;|#\s*define\s+{name}[ \t]+([\w ]+)"
        if not (found := re.search(alias, source)):
            break
        written = (found[1] or found[2]).strip()
    return written


def _contents(name: str, kind: str, qualifiers: list[str], body: str) -> list[str]:
    uses = len(re.findall(rf"\b{name}\b", body))
    element = rf"(?:\b{name}\s*\[[^;=]*?\](?:\.\w+)?|\*\s*{name})"
    stores = len(re.findall(rf"{element}\s*=(?!=)|vstore\w*\s*\([^;]*,\s*{name}\b", body))
    updates = re.search(rf"{element}\s*[-+*/|&^]=|atom\w+\s*\(\s*&?\s*{name}\b", body)
    # A function that is handed the pointer may write through it.
    lent = re.search(rf"\b(?!vload)\w+\s*\((?:[^()]*,)?\s*{name}\s*[,)+]", body)
    init = 'init = "random"' if "float" in kind or "double" in kind else 'init = "random * 100"'
    if {"const", "constant"} & {*qualifiers} or not (stores or updates or lent):
        return [init]
    expect = '# expect = "..."  # what it should hold afterwards; or reference = "ref.py:function"'
    return [init, expect] if uses > stores else [expect]


def _argument(parameter: str, kernel: Kernel, source: str, dimensions: int) -> list[str]:
    qualifiers = _QUALIFIER.findall(parameter.partition("*")[0])
    *words, name = re.findall(r"\w+", _QUALIFIER.sub(" ", parameter)) or [parameter]
    written = _meaning(" ".join(words), source)
    lines = ["", "[[args]]", f'name = "{name}"']
    try:
        kind = ClType.parse(written).name
    except UsageError:
        kind = "float"
        lines.append(
            f"# Its type is {written}: name the scalar or vector type that this stands for."
        )
    if "*" not in parameter and "[" not in parameter:
        value = "2.5" if ClType.parse(kind).is_float else '"n"'
        return [*lines, f'scalar = "{kind}"', f"value = {value}"]
    if "local" in qualifiers:
        return [*lines, f'local = "{kind}"', f"count = {GROUP_SIDES[dimensions] ** dimensions}"]
    extent = 'count = "n"' if dimensions == 1 else f"shape = {json.dumps(['n'] * dimensions)}"
    return [*lines, f'buffer = "{kind}"', extent, *_contents(name, kind, qualifiers, kernel.body)]


def _undefined_macros(kernel: Kernel, source: str) -> list[str]:
    def is_undefined(name: str) -> bool:
        declared = rf"#\s*define\s+{name}\b|\w\s+\**{name}\s*[=;,)\[(]"
        return not _BUILT_IN_MACRO.fullmatch(name) and not re.search(declared, source)

    return list(filter(is_undefined, dict.fromkeys(re.findall(r"\b[A-Z][A-Z\d_]+\b", kernel.body))))


def draft(kernel: Kernel, source: str, source_name: str) -> str:
    axes = re.findall(r"get_(?:global|group|local)_id\s*\(\s*([012])", kernel.body)
    dimensions = int(max(axes, default="0")) + 1

    def each_way(value: object) -> str:
        return json.dumps(value if dimensions == 1 else [value] * dimensions)

    lines = [
        f'name = "{kernel.name}"',
        f"source = {json.dumps(source_name, ensure_ascii=False)}",
        f'kernel = "{kernel.name}"',
        f"sizes = {json.dumps(SIZES[dimensions])}",
        f"global = {each_way('n')}",
    ]
    if re.search(r"\b(?:__)?local\b|get_local_id", " ".join([*kernel.parameters, kernel.body])):
        lines.append(f"local = {each_way(GROUP_SIDES[dimensions])}")
    if macros := _undefined_macros(kernel, source):
        lines += ["", "[defines]", *(f"{name} = {GROUP_SIDES[dimensions]}" for name in macros)]
    for parameter in kernel.parameters:
        lines += _argument(parameter, kernel, source, dimensions)
    return "\n".join(lines) + "\n"


def write_draft(path: Path, name: str | None, output: Path | None, *, overwrite: bool) -> Path:
    """Drafts a manifest for the kernel `name` in the file `path`, and returns where it went."""
    source = sources.expand(path, path.parent, [])
    kernels = kernels_in(source)
    chosen = [kernel for kernel in kernels if name in (None, kernel.name)]
    if not kernels:
        raise UsageError(f"{path} has no `kernel void NAME(...)`")
    if len({kernel.name for kernel in chosen}) != 1:
        names = ", ".join(kernel.name for kernel in kernels)
        raise UsageError(f"choose a kernel of {path} with --kernel: {names}")
    output = output or path.with_name(f"{chosen[0].name}.toml")
    if output.suffix.lower() != ".toml":
        raise UsageError(f"a manifest's name ends in .toml, and {output} does not")
    if output.exists() and not overwrite:
        raise UsageError(f"{output} exists; --force overwrites it")
    relative = os.path.relpath(path.resolve(), output.resolve().parent)
    files.write_atomically(output, draft(chosen[0], source, relative))
    return output
