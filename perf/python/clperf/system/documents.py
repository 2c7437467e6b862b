"""JSON documents to and from dataclasses. A refusal names the file and the place in it."""

import dataclasses
import functools
import json
import re
import typing
from collections import Counter
from collections.abc import Callable
from enum import Enum, StrEnum
from pathlib import Path
from typing import Any, TypeVar

from clperf.model.errors import UsageError
from clperf.system import files

if typing.TYPE_CHECKING:
    import cattrs

SCHEMA = 1
# Fields of a cause, where null says that nothing could be measured.
ALWAYS_WRITTEN = {"before", "after", "share"}

Record = TypeVar("Record")


class _MismatchError(Exception):
    """Its text follows the name of a place in the document."""


def _expect(condition: bool, value: object, wanted: str) -> None:
    if not condition:
        raise _MismatchError(f"is {json.dumps(value)[:40]}, not {wanted}")


def folded(fields: dict[str, Any]) -> dict[str, Any]:
    """A field in other letters must not pass for an unknown one, and be lost."""
    return {name.strip().lower(): value for name, value in fields.items()}


def _number(value: Any, _: type) -> Any:
    # Far above any time or count, and far below where arithmetic on it overflows.
    _expect(type(value) in (int, float) and abs(value) < 1e100, value, "a finite number")
    return value


def _whole(value: Any, _: type) -> int:
    _expect(type(value) in (int, float) and value % 1 == 0, value, "a whole number")
    _expect(abs(value) < 2**64, value, "below 2^64")
    return int(value)


def _text(value: Any, _: type) -> str:
    if type(value) is str and value.isascii():
        return value
    _expect(isinstance(value, str), value, "a string")
    _expect(not re.search("[\ud800-\udc7f\udd00-\udfff]", value), value, "valid Unicode")
    return str(value)


def _number_or_text(value: Any, kind: type) -> Any:
    return value if value is None else (_text if isinstance(value, str) else _number)(value, kind)


def _flag(value: Any, _: type) -> bool:
    _expect(isinstance(value, bool), value, "true or false")
    return bool(value)


def _member(value: Any, kind: type[Enum]) -> Enum:
    names = [member.value for member in kind]
    name = value.strip().lower() if isinstance(value, str) else value
    _expect(name in names, value, f"one of {', '.join(names)}")
    return kind(name)


def _is_a(container: type) -> Callable[[Any], bool]:
    return lambda kind: typing.get_origin(kind) is container


@functools.cache
def _converter() -> "cattrs.Converter":
    """cattrs would make what it can of any value, so each kind is checked first."""
    import cattrs
    from cattrs.cols import list_structure_factory, mapping_structure_factory
    from cattrs.gen import make_dict_structure_fn

    converter = cattrs.Converter()

    def checked(build: Callable[..., Any], shape: type, prepare: Callable[..., Any]) -> Any:
        def factory(kind: Any) -> Callable[[Any, type], Any]:
            structure = build(kind, converter)

            def hook(value: Any, _: type) -> Any:
                _expect(isinstance(value, shape), value, "a list" if shape is list else "an object")
                return structure(prepare(value), kind)

            return hook

        return factory

    hooks: dict[type, Any] = {float: _number, int: _whole, str: _text, bool: _flag}
    for kind, hook in hooks.items():
        converter.register_structure_hook(kind, hook)
    converter.register_structure_hook(float | str | None, _number_or_text)
    converter.register_structure_hook(StrEnum, _member)
    register = converter.register_structure_hook_factory
    register(_is_a(list), checked(list_structure_factory, list, list))
    register(_is_a(dict), checked(mapping_structure_factory, dict, dict))
    register(dataclasses.is_dataclass, checked(make_dict_structure_fn, dict, folded))
    return converter


def prepare_for(record: type) -> None:
    """Loading and setting up cattrs is most of the time that a first document takes."""
    _converter().get_structure_hook(record)


def _first_problem(error: Exception) -> str:
    from cattrs import transform_error

    def worded(cause: BaseException, _: object) -> str:
        if isinstance(cause, KeyError):
            return "is missing"
        return str(cause) if isinstance(cause, _MismatchError) else f"is not valid: {cause}"

    problem, _, place = transform_error(error, "$", worded)[0].rpartition(" @ $")
    if problem == "is missing":
        place, _, name = place.rpartition(".")
        problem = f'lacks "{name}"'
    place = re.sub(r"\['(.*?)'\]", r'["\1"]', place)
    return f"{place.lstrip('.') or 'the document'} {problem}"


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found = dict(pairs)
    if len(found) < len(pairs):
        ((name, _),) = Counter(name for name, _ in pairs).most_common(1)
        raise _MismatchError(f"{json.dumps(name)[:200]} is given twice")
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
        return _converter().structure(value, record)
    except (_MismatchError, ExceptionGroup) as error:
        raise UsageError(f"{source}: {_first_problem(error)}") from None


def parse(record: type[Record], text: str, source: object, *, versioned: bool = True) -> Record:
    return decode(record, parse_json(text, source), source, versioned=versioned)


def load(record: type[Record], path: Path) -> Record:
    return parse(record, files.read_text(path), path)


def dumps(record: Any, *, keep_null: bool = False) -> str:
    """Indented for diffs, with each list of numbers on one line."""

    def fields(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        return {
            name: value
            for name, value in pairs
            if keep_null or value is not None or name in ALWAYS_WRITTEN
        }

    document = {"schema": SCHEMA, **dataclasses.asdict(record, dict_factory=fields)}
    text = json.dumps(document, indent=1, allow_nan=False)
    return re.sub(r"\[\n([-+.\de,\s]+)\]", lambda m: f"[{' '.join(m[1].split())}]", text) + "\n"


def save(record: Any, path: Path, *, keep_null: bool = False) -> None:
    files.write_atomically(path, dumps(record, keep_null=keep_null))
