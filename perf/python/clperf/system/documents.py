"""JSON documents to and from dataclasses. A refusal names the file and the place in it."""

import dataclasses
import functools
import json
import math
import re
import types
import typing
from collections import Counter
from enum import Enum
from pathlib import Path
from typing import Any, TypeVar

from clperf.model.errors import UsageError
from clperf.system import files

SCHEMA = 1

Record = TypeVar("Record")


class _MismatchError(Exception):
    def __init__(self, where: str, problem: str) -> None:
        super().__init__(f"{where.lstrip('.') or 'the document'} {problem}")


def _expect(condition: bool, value: object, wanted: str, where: str) -> None:
    if not condition:
        raise _MismatchError(where, f"is {json.dumps(value)[:40]}, not {wanted}")


@functools.cache
def _field_types(record: type) -> dict[str, Any]:
    return typing.get_type_hints(record)


def folded(fields: dict[str, Any]) -> dict[str, Any]:
    """A field in other letters must not pass for an unknown one, and be lost."""
    return {name.strip().lower(): value for name, value in fields.items()}


def _decode_record(record: Any, value: Any, where: str) -> Any:
    _expect(isinstance(value, dict), value, "an object", where)
    value, found = folded(value), {}
    for field in dataclasses.fields(record):
        if field.name in value:
            kind = _field_types(record)[field.name]
            found[field.name] = _decode(kind, value[field.name], f"{where}.{field.name}")
        elif field.default is field.default_factory is dataclasses.MISSING:
            raise _MismatchError(where, f'lacks "{field.name}"')
    try:
        return record(**found)
    except ValueError as error:
        raise _MismatchError(where, f"is not valid: {error}") from None


def _decode(kind: Any, value: Any, where: str) -> Any:
    if kind is float:
        # Far above any time or count, and far below where arithmetic on it overflows.
        usable = type(value) in (int, float) and abs(value) < 1e100 and math.isfinite(value)
        _expect(usable, value, "a finite number", where)
        return value
    if kind is int and type(value) is float and value.is_integer():
        return int(value)
    if kind in (int, str, bool):
        wanted = {int: "a whole number", str: "a string", bool: "true or false"}[kind]
        _expect(type(value) is kind, value, wanted, where)
        _expect(kind is not int or abs(value) < 2**64, value, "below 2^64", where)
        return value
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if origin is types.UnionType:
        return None if value is None else _decode(arguments[0], value, where)
    if origin is list:
        _expect(isinstance(value, list), value, "a list", where)
        return [_decode(arguments[0], item, f"{where}[{i}]") for i, item in enumerate(value)]
    if origin is dict:
        _expect(isinstance(value, dict), value, "an object", where)
        return {k: _decode(arguments[1], item, f'{where}["{k}"]') for k, item in value.items()}
    if issubclass(kind, Enum):
        names = [member.value for member in kind]
        name = value.strip().lower() if isinstance(value, str) else value
        _expect(name in names, value, f"one of {', '.join(names)}", where)
        return kind(name)
    return _decode_record(kind, value, where)


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found = dict(pairs)
    if len(found) < len(pairs):
        ((name, _),) = Counter(name for name, _ in pairs).most_common(1)
        raise _MismatchError(json.dumps(name)[:200], "is given twice")
    return found


def parse_json(text: str, source: object) -> Any:
    try:
        return json.loads(text, object_pairs_hook=_without_repeats)
    except _MismatchError as error:
        raise UsageError(f"{source}: {error}") from None
    except json.JSONDecodeError as error:
        files.refuse_conflict(text, source)
        place = f"line {error.lineno}, column {error.colno}"
        raise UsageError(f"{source}: {place}: not valid JSON: {error.msg}") from None
    except (RecursionError, ValueError):
        raise UsageError(f"{source}: nests too deeply or holds too long a number") from None


def decode(record: type[Record], value: Any, source: object, *, versioned: bool = True) -> Record:
    """Fields that `record` does not have are passed over."""
    value = folded(value) if isinstance(value, dict) else value
    if versioned and isinstance(value, dict) and value.get("schema") != SCHEMA:
        found = f"schema {json.dumps(value['schema'])}" if "schema" in value else 'no "schema"'
        raise UsageError(f"{source}: has {found}; this version of clperf reads schema {SCHEMA}")
    try:
        return typing.cast(Record, _decode(record, value, ""))
    except _MismatchError as error:
        raise UsageError(f"{source}: {error}") from None


def parse(record: type[Record], text: str, source: object, *, versioned: bool = True) -> Record:
    return decode(record, parse_json(text, source), source, versioned=versioned)


def load(record: type[Record], path: Path) -> Record:
    return parse(record, files.read_text(path), path)


def dumps(record: Any, *, keep_null: bool = False) -> str:
    """Indented for diffs, with each list of numbers on one line."""

    def fields(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        return {name: value for name, value in pairs if keep_null or value is not None}

    document = {"schema": SCHEMA, **dataclasses.asdict(record, dict_factory=fields)}
    text = json.dumps(document, indent=1, allow_nan=False)
    return re.sub(r"\[\n([-+.\de,\s]+)\]", lambda m: f"[{' '.join(m[1].split())}]", text) + "\n"


def save(record: Any, path: Path, *, keep_null: bool = False) -> None:
    files.write_atomically(path, dumps(record, keep_null=keep_null))
