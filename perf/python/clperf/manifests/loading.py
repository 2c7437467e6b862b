"""Reads a manifest. A refusal names the file, the key and the cause."""

import functools
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from clperf.manifests import SNAPSHOT_SUFFIX, expressions, sources
from clperf.manifests.cl_types import ClType
from clperf.manifests.model import Argument, Manifest, Role, Step, as_number, is_npy
from clperf.model.errors import UsageError
from clperf.model.sizes import parse_sizes
from clperf.model.tuning import TuningFile, Values
from clperf.system import documents, files, toml_files

MOST_ENTRIES = 256
DEFAULT_SIZES = ["2^16", "2^20"]
# What the expression for a buffer's contents can use besides the manifest's own names.
PATTERNS = ["random", "zeros", "iota", "i", "row", "column"]

_LAUNCH_KEYS = ["kernel", "global", "local"]
_KEYS = ["name", "summary", "sizes", "gpu_sizes", "bytes", "items", "options", "include", "verify"]
_KEYS += ["rtol", "atol", "defines", "tune", "args", "steps", *_LAUNCH_KEYS]
_ARGUMENT_KEYS = {
    Role.BUFFER: ["count", "shape", "init", "expect", "reference", "rtol", "atol", "in_place"],
    Role.SCALAR: ["value"],
    Role.LOCAL: ["count"],
}


@contextmanager
def at(place: object) -> Iterator[None]:
    try:
        yield
    except UsageError as error:
        raise UsageError(f"{place}: {error}") from None


def _texts(fields: dict[str, Any], key: str, most: int = MOST_ENTRIES) -> list[str]:
    """One value or a list of them."""
    given = fields.get(key, [])
    values = given if isinstance(given, list) else [given]
    if len(values) > most:
        raise UsageError(f"{key} has {len(values)} values, and takes at most {most}")
    if any(type(value) not in (str, int, float) or "\0" in str(value) for value in values):
        raise UsageError(f"{key} is {str(given)[:40]}; it takes numbers and strings")
    return [str(value).strip() for value in values]


def _text(fields: dict[str, Any], key: str, default: str = "") -> str:
    return next(iter(_texts(fields, key, 1)), default)


def _truth(fields: dict[str, Any], key: str, default: bool) -> bool:
    if not isinstance(value := fields.get(key, default), bool):
        raise UsageError(f'{key} is "{value}"; write true or false, without quotes')
    return value


def _identifier(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z_]\w*", name.strip(), re.ASCII):
        raise UsageError(f'"{name}" is not a name in C')
    return name.strip()


def _tables(fields: dict[str, Any], key: str) -> list[Any]:
    tables = fields.get(key, [])
    if not isinstance(tables, list) or len(tables) > MOST_ENTRIES:
        raise UsageError(f"write each of up to {MOST_ENTRIES} {key} as a [[{key}]] table")
    return tables


def _macros(fields: dict[str, Any], key: str) -> dict[str, Any]:
    table = fields.get(key, {})
    if not isinstance(table, dict) or len(table) > MOST_ENTRIES:
        raise UsageError(f"write up to {MOST_ENTRIES} {key} in a [{key}] table")
    for name in table.keys() & {*_KEYS, "source"}:
        raise UsageError(f'"{name}" has slipped into [{key}]; move it above the first table')
    return {_identifier(name): int(v) if type(v) is bool else v for name, v in table.items()}


def _argument(table: object, top: dict[str, Any]) -> Argument:
    every_key = [*Role, *dict.fromkeys(key for keys in _ARGUMENT_KEYS.values() for key in keys)]
    fields = toml_files.fields(table, ["name"], every_key)
    roles = [role for role in Role if role in fields]
    if len(roles) != 1:
        raise UsageError('give it one of buffer, scalar and local, as in buffer = "float"')
    role = roles[0]
    for key in fields.keys() - {"name", role, *_ARGUMENT_KEYS[role]}:
        raise UsageError(f'a {role} takes no "{key}"')
    kind = ClType.parse(_text(fields, role))
    shape, value = _texts(fields, "count", 1) + _texts(fields, "shape", 3), _texts(fields, "value")
    if role is Role.SCALAR and len(value) not in (1, kind.lanes):
        raise UsageError(f"a scalar needs a value, and a {kind.name} takes 1 or {kind.lanes}")
    if role is not Role.SCALAR and (not shape or {"count", "shape"} <= fields.keys()):
        raise UsageError('give it either a count, as in count = "n", or a shape')
    init, expect, reference = (_text(fields, key) for key in ("init", "expect", "reference"))
    if expect and reference:
        raise UsageError("give it expect or reference, not both")
    if reference and not re.fullmatch(r".+\.py\s*:\s*\w+", reference):
        raise UsageError(f'reference is "{reference}", and not FILE.py:FUNCTION')
    return Argument(
        _identifier(_text(fields, "name")),
        role,
        kind.name,
        shape,
        value,
        init.lower() if init.lower() in PATTERNS else init,
        expect,
        reference,
        _text(fields, "rtol", _text(top, "rtol")),
        _text(fields, "atol", _text(top, "atol")),
        _truth(fields, "in_place", False),
    )


def _arguments(top: dict[str, Any]) -> list[Argument]:
    found: dict[str, Argument] = {}
    for number, table in enumerate(_tables(top, "args"), start=1):
        name = table.get("name") if isinstance(table, dict) else None
        with at(f'argument "{name}"' if name else f"argument {number}"):
            arg = _argument(table, top)
            if found.setdefault(arg.name, arg) is not arg:
                raise UsageError("another has the same name")
    return list(found.values())


def _step(fields: dict[str, Any], names: list[str], listed: list[str] | None) -> Step:
    step = Step(
        _text(fields, "kernel"), _texts(fields, "global", 3), _texts(fields, "local", 3), listed
    )
    for key, value in (("kernel", step.kernel), ("global", step.global_size)):
        if not value:
            raise UsageError(f'it has no "{key}"')
    if step.local_size and len(step.local_size) != len(step.global_size):
        raise UsageError("local must have as many dimensions as global")
    for name in (name for name in listed or [] if name not in names):
        raise UsageError(f'there is no argument "{name}"; {toml_files.suggestion(name, names)}')
    return step


def _steps(top: dict[str, Any], names: list[str]) -> list[Step]:
    """What a step leaves out, it takes from the top of the file."""
    shared, steps = {key: top[key] for key in _LAUNCH_KEYS if key in top}, []
    for number, table in enumerate(_tables(top, "steps"), start=1):
        with at(f"step {number}"):
            fields = shared | toml_files.fields(table, [], [*_LAUNCH_KEYS, "args"])
            steps.append(_step(fields, names, _texts(fields, "args") if "args" in fields else None))
    return steps or [_step(shared, names, None)]


def _check_expressions(manifest: Manifest) -> None:
    lists = {name: [text] for name, text in manifest.defines.items()} | manifest.axes
    numeric = [n for n, texts in lists.items() if all(as_number(t) is not None for t in texts)]
    known = ["n", *numeric, *manifest.tune]

    def check(place: str, texts: list[str], more: list[str]) -> None:
        with at(place):
            for text in (text for text in texts if text and not is_npy(text)):
                expressions.check(text, known + more)

    for arg in (arg for arg in manifest.args if arg.role is Role.SCALAR):
        check(f'argument "{arg.name}"', arg.value, [])
        known.append(arg.name)
    for step in manifest.steps:
        check(f"the range of {step.kernel}", step.global_size + step.local_size, [])
    check("bytes or items", [manifest.bytes, manifest.items], [])
    arrays: list[str] = []
    for arg in manifest.args:
        check(f'argument "{arg.name}"', [*arg.shape, arg.rtol, arg.atol], [])
        check(f'argument "{arg.name}": init', [arg.init], arrays + PATTERNS)
        arrays += [arg.name] if arg.init else []
    for arg in manifest.buffers:
        check(f'argument "{arg.name}": expect', [arg.expect], arrays + PATTERNS[1:])
        arrays += [arg.name] if arg.is_output else []


def _tuning(path: Path) -> dict[str, Values]:
    return documents.load(TuningFile, path).entries


def _include_folders(path: Path, top: dict[str, Any]) -> list[Path]:
    """With those that `options` names, whose headers are as much a part of the kernel."""
    flags = re.findall(r'(?:^|\s)-I\s*(?:"([^"]+)"|(\S+))', " ".join(_texts(top, "options")))
    # The driver would look for a relative one in the current folder.
    named = [home / "".join(flag) for flag in flags for home in (Path.cwd(), path.parent)]
    folders = [path.parent / name for name in _texts(top, "include")] + named
    return [files.as_seen_from(path, folder.resolve()) for folder in folders]


def _read(path: Path, document: dict[str, Any], kernel_dir: Path | None) -> Manifest:
    top = toml_files.fields(document, ["source"], _KEYS)
    name = _text(top, "name", re.sub(r"[^\w-]", "_", path.stem))
    if not re.fullmatch(r"\w[\w-]{0,99}", name):
        raise UsageError(f'name is "{name}"; use up to 100 letters, digits, - and _')
    source_name, folder = _text(top, "source"), path.parent
    home = kernel_dir if kernel_dir and (kernel_dir / source_name).exists() else folder
    with at("sizes"):
        sizes = parse_sizes(_texts(top, "sizes") if "sizes" in top else DEFAULT_SIZES)
        gpu_sizes = parse_sizes(_texts(top, "gpu_sizes")) if "gpu_sizes" in top else sizes
    defines, tune = _macros(top, "defines"), _macros(top, "tune")
    for macro, values in tune.items():
        whole = isinstance(values, list) and all(type(v) is int and v >= 0 for v in values)
        if not values or not whole or macro in defines:
            raise UsageError(
                f"[tune] {macro} takes a list of whole numbers, and is not also defined"
            )
    texts = {macro: _texts(defines, macro) for macro in defines}
    for macro in (m for m, values in texts.items() if not values or "\n" in "".join(values)):
        raise UsageError(f"[defines] {macro} needs a value, on one line")
    stored = [p for f in (folder, kernel_dir) if f for p in sorted(f.glob("tuning/*.json"))]
    args = _arguments(top)
    manifest = Manifest(
        name,
        _text(top, "summary", f"a manifest for {source_name}"),
        source_name,
        sources.expand(home / source_name, home, _include_folders(path, top)),
        " ".join(_texts(top, "options")),
        sizes,
        gpu_sizes,
        {m: values[0] for m, values in texts.items() if not isinstance(defines[m], list)},
        {m: values for m, values in texts.items() if isinstance(defines[m], list)},
        tune,
        {p.stem: values for p in stored if tune and (values := _tuning(p).get(name))},
        args,
        _steps(top, [arg.name for arg in args]),
        _text(top, "bytes"),
        _text(top, "items", "n"),
        _truth(top, "verify", True),
    )
    _check_expressions(manifest)
    if manifest.verify and not any(arg.is_output for arg in args):
        raise UsageError(
            "nothing says what the kernel should compute; give an output an `expect` or a "
            "`reference`, or put `verify = false` at the top to have it marked unverified"
        )
    manifest.as_workload()
    return manifest


@functools.cache
def _load(path: Path, kernel_dir: Path | None) -> Manifest:
    if path.suffix == SNAPSHOT_SUFFIX:
        return documents.load(Manifest, path)
    document = toml_files.load(path)
    with at(path):
        return _read(path, document, kernel_dir)


def load(path: Path, kernel_dir: Path | None = None) -> Manifest:
    """Read once, so that an edit during a run does not change what is being measured."""
    return _load(path.resolve(), kernel_dir)
