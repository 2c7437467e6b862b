"""Reads an application's manifest, or the snapshot of one."""

import functools
import json
import math
import os
import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from clperf.manifests import SNAPSHOT_SUFFIX
from clperf.model.errors import UsageError
from clperf.model.sizes import parse_sizes
from clperf.programs.applications.figures import Figure, pattern_of
from clperf.system import documents, files, toml_files

STDOUT = "stdout"
RAW_TYPES = ["half", "float", "double", "char", "uchar", "short", "ushort", "int", "uint"]
_KEYS = [
    "name",
    "summary",
    "folder",
    "build",
    "sizes",
    "gpu_sizes",
    "inputs",
    "outputs",
    "rtol",
    "atol",
    "env",
    "fails_on",
    "figures",
    "first_launches",
]


@dataclass(frozen=True)
class Listed:
    """An output."""

    path: str
    rtol: float = 0.0
    atol: float = 0.0
    type: str = ""
    """Of the elements of a file that holds nothing else."""
    by_value: bool | None = None
    """True if a tolerance of 0 is given, so that only the values have to be equal."""

    @property
    def exact(self) -> bool:
        return not (self.rtol or self.atol or self.by_value)


@dataclass(frozen=True)
class Application:
    name: str
    command: list[str]
    folder: str
    """Where it runs."""
    summary: str = ""
    sizes: list[int] = field(default_factory=lambda: [1])
    gpu_sizes: list[int] = field(default_factory=lambda: [1])
    outputs: list[Listed] = field(default_factory=list)
    env: dict[str, str] = field(default_factory=dict)
    build: list[str] = field(default_factory=list)
    """Makes the program in the checkout of a revision."""
    inputs: list[str] = field(default_factory=list)
    """Shell patterns for files that git does not hold, and that are data for both sides alike."""
    fails_on: str = ""
    """A regular expression for output that means that the run went wrong."""
    figures: dict[str, Figure] = field(default_factory=dict)
    first_launches: int | None = None
    """It is ended after so many."""

    def mentions(self, name: str) -> bool:
        texts = [*self.command, *self.env.values(), *(output.path for output in self.outputs)]
        return any(f"{{{name}}}" in text.replace(f"{{{{{name}}}}}", "") for text in texts)

    def filled(self, name: str, value: str) -> Self:
        """With `value` for {name}, and {name} for {{name}}."""

        def put(text: str) -> str:
            pattern = rf"\{{(\{{{name}\}})\}}|\{{{name}\}}"
            return re.sub(pattern, lambda found: found[1] or value, text)

        return replace(
            self,
            command=list(map(put, self.command)),
            env={variable: put(text) for variable, text in self.env.items()},
            outputs=[replace(output, path=put(output.path)) for output in self.outputs],
        )


def _text(value: object, key: str) -> str:
    if type(value) not in (str, int, float) or "\0" in str(value):
        raise UsageError(f"{key} holds {str(value)[:40]}; it takes strings and numbers")
    return str(value)


def _words(top: dict[str, Any], key: str) -> list[str]:
    given = top.get(key, [])
    if not isinstance(given, list) or (key in top and not (given and given[0])):
        raise UsageError(
            f'{key} takes a list of words, as in {key} = ["./denoise", "in.png"]; for a shell, '
            'write ["sh", "-c", "..."]'
        )
    return [_text(word, key) for word in given]


def _several(top: dict[str, Any], key: str) -> list[Any]:
    given = top.get(key, [])
    return given if isinstance(given, list) else [given]


def _tolerance(table: dict[str, Any], key: str) -> float:
    value = table.get(key, 0)
    if type(value) not in (int, float) or not 0 <= value < math.inf:
        raise UsageError(f"{key} is {json.dumps(value, default=str)}; give a number from 0 up")
    return float(value)


def _output(given: object, top: dict[str, Any]) -> Listed:
    table = given if isinstance(given, dict) else {"path": given}
    table = top | toml_files.fields(table, ["path"], ["rtol", "atol", "type"])
    path, kind = _text(table["path"], "outputs"), _text(table.get("type", ""), "type").lower()
    if not path.strip():
        raise UsageError('an output is empty; name a file, or "stdout"')
    if kind and kind not in RAW_TYPES:
        raise UsageError(f'type is "{kind}"; {toml_files.suggestion(kind, RAW_TYPES)}')
    path = STDOUT if path.strip().lower() == STDOUT else path
    rtol, atol = _tolerance(table, "rtol"), _tolerance(table, "atol")
    by_value = bool(table.keys() & {"rtol", "atol"}) and not (rtol or atol)
    return Listed(path, rtol, atol, kind, by_value or None)


def _environment(table: object) -> dict[str, str]:
    if not isinstance(table, dict):
        raise UsageError('write the variables in an [env] table, as in THREADS = "1"')
    for name in table:
        if name in _KEYS:
            raise UsageError(f'"{name}" has slipped into [env]; move it above the first table')
        if not re.fullmatch(r"[^=\0]+", name):
            raise UsageError(f'"{name}" cannot be the name of a variable')
    return {name: _text(value, f"[env] {name}") for name, value in table.items()}


def _figures(table: object) -> dict[str, Figure]:
    if not isinstance(table, dict):
        raise UsageError(
            "write them in a [figures] table, as in rate = { pattern = ..., unit = ... }"
        )
    for name in (name for name in table if name in _KEYS and not isinstance(table[name], dict)):
        raise UsageError(f'"{name}" has slipped into [figures]; move it above the first table')
    return {name: Figure.read(name, given) for name, given in table.items()}


def _sizes(top: dict[str, Any], key: str, default: list[int]) -> list[int]:
    return parse_sizes([_text(size, key) for size in _several(top, key)]) if key in top else default


def _first_launches(top: dict[str, Any]) -> int | None:
    count = top.get("first_launches")
    if count is not None and not (type(count) is int and 0 < count < 2**63):
        raise UsageError(
            f"first_launches is {json.dumps(count, default=str)}; give a whole number from 1 up, "
            "or have `init --seconds N` count them"
        )
    return count


def _read(path: Path, document: dict[str, Any]) -> Application:
    if any(key.strip().lower() == "source" for key in document):
        raise UsageError("give it source, for a kernel, or command, for an application; not both")
    top = toml_files.fields(document, ["command"], _KEYS)
    name = _text(top.get("name", re.sub(r"[^\w-]", "_", path.stem)), "name")
    if not re.fullmatch(r"\w[\w-]{0,99}", name):
        raise UsageError(f'name is "{name}"; use up to 100 letters, digits, - and _')
    command, sizes = _words(top, "command"), _sizes(top, "sizes", [1])
    application = Application(
        name,
        command,
        os.path.normpath(path.parent / _text(top.get("folder", ""), "folder")),
        _text(top.get("summary", f"the application {command[0]}"), "summary"),
        sizes,
        _sizes(top, "gpu_sizes", sizes),
        list(
            {
                o.path: o for given in _several(top, "outputs") for o in [_output(given, top)]
            }.values()
        ),
        _environment(top.get("env", {})),
        _words(top, "build"),
        [_text(pattern, "inputs") for pattern in _several(top, "inputs")],
        pattern_of(top["fails_on"], "fails_on").pattern if "fails_on" in top else "",
        _figures(top.get("figures", {})),
        _first_launches(top),
    )
    if application.mentions("n") and "sizes" not in top:
        raise UsageError("it uses {n}, so list its values, as in sizes = [3, 9]")
    if len(sizes) > 1 and not application.mentions("n"):
        raise UsageError("it has several sizes, but no {n} in its command to take them")
    return application


@functools.cache
def _document(path: Path, _changed: int) -> object:
    if path.suffix == SNAPSHOT_SUFFIX:
        return documents.parse_json(files.read_text(path), path)
    return toml_files.load(path)


def is_application(path: Path) -> bool:
    """A file that cannot be read is left to whoever loads it, to say why."""
    try:
        document = _document(path.resolve(), path.stat().st_mtime_ns)
    except (OSError, UsageError):
        return False
    return isinstance(document, dict) and "command" in documents.folded(document)


@functools.cache
def _load(path: Path) -> Application:
    if path.suffix == SNAPSHOT_SUFFIX:
        return documents.load(Application, path)
    document = toml_files.load(path)
    try:
        return _read(path, document)
    except UsageError as error:
        raise UsageError(f"{path}: {error}") from None


def load(path: Path) -> Application:
    """Read once, so that an edit during a run does not change what is being measured."""
    return _load(path.resolve())
