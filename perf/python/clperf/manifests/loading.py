"""Reads a manifest. A refusal names the file, the key and the cause."""

import functools
import re
import shlex
from dataclasses import replace
from pathlib import Path
from typing import Any

from clperf.manifests import SNAPSHOT_SUFFIX, arguments, expressions, keys, sequences, sources
from clperf.manifests.arguments import PATTERNS
from clperf.manifests.keys import MOST_ENTRIES, at
from clperf.manifests.model import Argument, Manifest, Role, as_number, is_file
from clperf.model.errors import UsageError
from clperf.model.sizes import parse_sizes
from clperf.model.tuning import TuningFile, Values
from clperf.model.variations import Kind
from clperf.system import documents, files, toml_files

DEFAULT_SIZES = ["2^16", "2^20"]

_KEYS = ["name", "summary", "sizes", "gpu_sizes", "bytes", "items", "options", "include", "verify"]
_KEYS += ["rtol", "atol", "defines", "tune", "args", "steps", "kernel", "global", "local"]
# A macro may have one of these names.
_LATER_KEYS = ["offset", "vary", *sequences.LOOP_KEYS]
_INCLUDE_OPTION = re.compile(r"""(?:^|\s)(-I\s*(?:"[^"]+"|'[^']+'|(?:\\.|\S)+)|"-I[^"]+")""")


def _macros(fields: dict[str, Any], key: str) -> dict[str, Any]:
    table = fields.get(key, {})
    if not isinstance(table, dict) or len(table) > MOST_ENTRIES:
        raise UsageError(f"write up to {MOST_ENTRIES} {key} in a [{key}] table")
    for name in table.keys() & {*_KEYS, "source"}:
        raise UsageError(f'"{name}" has slipped into [{key}]; move it above the first table')
    return {keys.identifier(name): int(v) if type(v) is bool else v for name, v in table.items()}


def _check_expressions(manifest: Manifest) -> None:
    """`manifest` is resolved."""
    lists = {name: [text] for name, text in manifest.defines.items()} | manifest.axes
    numeric = [n for n, texts in lists.items() if all(as_number(t) is not None for t in texts)]
    known = ["n", *numeric, *manifest.tune]
    for index in filter(None, (loop.index for loop in manifest.loops)):
        if index in ("n", *lists, *manifest.tune):
            raise UsageError(f'a loop\'s index is "{index}", which has a meaning already')
        known.append(index)

    def check(place: str, texts: list[str], more: list[str]) -> None:
        with at(place):
            for text in (text for text in texts if text and not is_file(text)):
                expressions.check(text, known + more)

    for arg in manifest.args:
        with at(f'argument "{arg.name}"'):
            arguments.check_against_type(arg)
    for arg in (arg for arg in manifest.args if arg.role is Role.SCALAR):
        check(f'argument "{arg.name}"', sum(arg.fields.values(), arg.value + (arg.also or [])), [])
        if arg.is_number:
            known.append(arg.name)
    for step in manifest.steps:
        check(f"the range of {step.kernel}", step.global_size + step.local_size + step.offset, [])
    check("repeat", [loop.repeat for loop in manifest.loops], [])
    check("bytes or items", [manifest.bytes, manifest.items], [])
    arrays: list[str] = []
    for arg in (arg for arg in manifest.args if arg.role is not Role.SCALAR):
        check(f'argument "{arg.name}"', [*arg.shape, arg.start, arg.rtol, arg.atol], [])
        check(
            f'argument "{arg.name}": init', sum(arg.fields.values(), [arg.init]), arrays + PATTERNS
        )
        arrays += [arg.name] if arg.init and not arg.struct else []
    for arg in manifest.buffers:
        check(f'argument "{arg.name}": expect', [arg.expect], arrays + PATTERNS[1:])
        arrays += [arg.name] if arg.has_formula else []


def _tuning(path: Path) -> dict[str, Values]:
    return documents.load(TuningFile, path).entries


def _options(top: dict[str, Any]) -> tuple[str, list[str]]:
    """What the driver gets, and the folders after -I. Drivers differ over quotes, and the headers
    are in the source by then, so a folder in quotes is not passed on."""
    options = " ".join(keys.texts(top, "options"))
    try:
        folders = ["".join(shlex.split(flag))[2:] for flag in _INCLUDE_OPTION.findall(options)]
        shlex.split(options)
    except ValueError:
        raise UsageError(f"options has a quote that is not closed: {options}") from None
    plain = _INCLUDE_OPTION.sub(lambda flag: "" if {*"\"'\\"} & {*flag[0]} else flag[0], options)
    return plain, folders


def _include_folders(path: Path, top: dict[str, Any]) -> list[Path]:
    """With those that `options` names, whose headers are as much a part of the kernel."""
    # The driver would look for a relative one in the current folder.
    named = [home / folder for folder in _options(top)[1] for home in (Path.cwd(), path.parent)]
    folders = [path.parent / name for name in keys.texts(top, "include")] + named
    return [files.as_seen_from(path, folder).resolve() for folder in folders]


def _with_files_found(arg: Argument, path: Path) -> Argument:
    """For a revision's manifest, whose data or function lies beside the repository."""

    def found(name: str) -> str:
        way, last = (Path(name).parent, Path(name).name) if "{n}" in name else (Path(name), "")
        seen = files.as_seen_from(path, path.parent / way)
        return name if seen.resolve() == (path.parent / way).resolve() else str(seen / last)

    file, colon, function = arg.reference.rpartition(":")
    return replace(
        arg,
        init=found(arg.init) if is_file(arg.init) else arg.init,
        expect=found(arg.expect) if is_file(arg.expect) else arg.expect,
        reference=file and found(file.strip()) + colon + function,
    )


def _source(
    file: Path,
    home: Path,
    path: Path,
    top: dict[str, Any],
    defined: dict[str, str],
    choices: dict[str, list[Any]],
) -> str:
    """An include of a macro is left to the driver if that has folders to search, or if the header
    depends on the case."""
    (options, driver_folders), folders = _options(top), _include_folders(path, top)
    plain = sources.expand(file, home, folders)
    if driver_folders or not sources.includes_a_macro(plain):
        return plain
    first = defined | {macro: values[0] for macro, values in choices.items()}
    others = [first | {macro: value} for macro, values in choices.items() for value in values[1:]]
    texts = {
        sources.expand(file, home, folders, f"{sources.as_flags(macros)} {options}")
        for macros in [first, *others]
    }
    return texts.pop() if len(texts) == 1 else plain


def _kinds_to_vary(top: dict[str, Any]) -> list[Kind] | None:
    if isinstance(given := top.get("vary", True), bool):
        return None if given else []
    known = [kind for kind in Kind if kind is not Kind.USUAL]
    return [Kind(keys.choice({"vary": word}, "vary", known)) for word in keys.texts(top, "vary")]


def _read(path: Path, document: dict[str, Any], kernel_dir: Path | None) -> Manifest:
    top = toml_files.fields(document, ["source"], _KEYS + _LATER_KEYS)
    name = keys.text(top, "name", re.sub(r"[^\w-]", "_", path.stem))
    if not re.fullmatch(r"\w[\w-]{0,99}", name):
        raise UsageError(f'name is "{name}"; use up to 100 letters, digits, - and _')
    source_name, folder = keys.text(top, "source"), path.parent
    home = kernel_dir if kernel_dir and (kernel_dir / source_name).exists() else folder
    source = files.as_seen_from(path, home / source_name)
    with at("sizes"):
        sizes = parse_sizes(keys.texts(top, "sizes") if "sizes" in top else DEFAULT_SIZES)
        gpu_sizes = parse_sizes(keys.texts(top, "gpu_sizes")) if "gpu_sizes" in top else sizes
    defines, tune = _macros(top, "defines"), _macros(top, "tune")
    for macro, values in tune.items():
        whole = isinstance(values, list) and all(type(v) is int and v >= 0 for v in values)
        if not values or not whole or macro in defines:
            raise UsageError(
                f"[tune] {macro} takes a list of whole numbers, and is not also defined"
            )
    texts = {macro: keys.texts(defines, macro) for macro in defines}
    for macro in (m for m, values in texts.items() if not values or "\n" in "".join(values)):
        raise UsageError(f"[defines] {macro} needs a value, on one line")
    stored = [p for f in (folder, kernel_dir) if f for p in sorted(f.glob("tuning/*.json"))]
    args = [_with_files_found(arg, path) for arg in arguments.read(top)]
    defined = {m: values[0] for m, values in texts.items() if not isinstance(defines[m], list)}
    lists = {m: values for m, values in texts.items() if m not in defined}
    manifest = Manifest(
        name,
        keys.text(top, "summary", f"a manifest for {source_name}"),
        source_name,
        _source(source, home, path, top, defined, lists | tune),
        _options(top)[0],
        sizes,
        gpu_sizes,
        defined,
        lists,
        tune,
        {p.stem: values for p in stored if tune and (values := _tuning(p).get(name))},
        args,
        sequences.read(top, args),
        keys.text(top, "bytes"),
        keys.text(top, "items", "n"),
        keys.truth(top, "verify", True),
        _kinds_to_vary(top),
    )
    _check_expressions(manifest.resolved(manifest.macros({}, {})))
    if manifest.verify and not any(arg.is_output for arg in args):
        raise UsageError(
            "nothing says what the kernel should compute; give an output `output = true`, an "
            "`expect` or a `reference`, or put `verify = false` at the top to have it marked "
            "unverified"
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
