"""Reads a manifest's [[args]] tables."""

import re
from typing import Any

from clperf.manifests import images, keys
from clperf.manifests.cl_types import ClType, is_built_in
from clperf.manifests.keys import at
from clperf.manifests.model import NULL, Argument, Role
from clperf.model.errors import UsageError
from clperf.system import toml_files

# What the expression for a buffer's contents can use besides the manifest's own names.
PATTERNS = ["random", "zeros", "iota", "i", "row", "column"]

_CONTENTS = ["init", "expect", "reference", "output", "rtol", "atol", "in_place", "vary"]
_KEYS = {
    Role.BUFFER: ["count", "shape", *_CONTENTS, "within", "start", "also"],
    Role.SCALAR: ["value", "bytes", "vary", "also"],
    Role.LOCAL: ["count"],
    Role.IMAGE: ["count", "shape", "order", "channel", *_CONTENTS],
    Role.SAMPLER: ["filter", "normalized"],
}


def _type(fields: dict[str, Any], role: Role) -> str:
    if role in (Role.IMAGE, Role.SAMPLER):
        return keys.choice(fields, role, images.KINDS if role is Role.IMAGE else images.ADDRESSING)
    name = keys.text(fields, role)
    is_name = re.fullmatch(r"((struct|union|enum)\s+)?[A-Za-z_]\w*", name, re.ASCII)
    return name if is_name and not is_built_in(name) else ClType.parse(name).name


def _by_path(table: dict[str, Any], prefix: str = "") -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for key, value in table.items():
        if isinstance(value, dict):
            found |= _by_path(value, f"{prefix}{key}.")
        elif isinstance(value, list) and value and all(isinstance(each, dict) for each in value):
            for i, each in enumerate(value):
                found |= _by_path(each, f"{prefix}{key}[{i}].")
        else:
            found[prefix + key] = keys.texts(table, key, 4096)
    return found


def _shape(fields: dict[str, Any], role: Role, kind: str) -> list[str]:
    shape = keys.texts(fields, "count", 1) + keys.texts(fields, "shape", 3)
    if "count" in _KEYS[role] and (not shape or {"count", "shape"} <= fields.keys()):
        raise UsageError('give it either a count, as in count = "n", or a shape')
    if role is Role.IMAGE and len(shape) != images.KINDS[kind][1]:
        raise UsageError(f"the shape of an {kind} has {images.KINDS[kind][1]}, with the width last")
    return shape


def _argument(table: object, top: dict[str, Any]) -> Argument:
    every_key = [*Role, *dict.fromkeys(key for own in _KEYS.values() for key in own)]
    fields = toml_files.fields(table, ["name"], every_key)
    roles = [role for role in Role if role in fields]
    if len(roles) != 1:
        raise UsageError(
            'give it one of buffer, scalar and local, or image or sampler, as in buffer = "float"'
        )
    role = roles[0]
    for key in fields.keys() - {"name", role, *_KEYS[role]}:
        raise UsageError(f'{"an" if role is Role.IMAGE else "a"} {role} takes no "{key}"')
    kind = _type(fields, role)
    tables = [fields.pop(key) for key in ("init", "value") if isinstance(fields.get(key), dict)]
    init, expect, reference = (keys.text(fields, key) for key in ("init", "expect", "reference"))
    if expect and reference:
        raise UsageError("give it expect or reference, not both")
    if reference and not re.fullmatch(r".+\.py\s*:\s*\w+", reference):
        raise UsageError(f'reference is "{reference}", and not FILE.py:FUNCTION')
    if not re.fullmatch(r"([0-9a-fA-F]{2}\s*)*", raw := keys.text(fields, "bytes")):
        raise UsageError(f'bytes is "{raw[:40]}", and not pairs of hexadecimal digits')
    if ("within" in fields or fields.get("count") == 0) and fields.keys() & _CONTENTS:
        raise UsageError("a null pointer, or a part of another buffer, has no contents of its own")
    is_image, is_sampler = role is Role.IMAGE, role is Role.SAMPLER
    return Argument(
        keys.identifier(keys.text(fields, "name")),
        role,
        kind,
        _shape(fields, role, kind),
        keys.texts(fields, "value"),
        init.lower() if init.lower() in PATTERNS else init,
        expect,
        reference,
        keys.text(fields, "rtol", keys.text(top, "rtol")),
        keys.text(fields, "atol", keys.text(top, "atol")),
        keys.truth(fields, "in_place", False),
        output=keys.truth(fields, "output", False),
        fields=_by_path(tables[0]) if tables else {},
        raw=raw,
        order=keys.choice(fields, "order", images.ORDERS, "rgba") if is_image else "",
        channel=keys.choice(fields, "channel", images.CHANNELS, "float") if is_image else "",
        filter=keys.choice(fields, "filter", images.FILTERS, "nearest") if is_sampler else "",
        normalized=keys.truth(fields, "normalized", False),
        within=keys.text(fields, "within"),
        start=keys.text(fields, "start", "0" if "within" in fields else ""),
        vary=None if keys.truth(fields, "vary", True) else False,
        also=keys.texts(fields, "also") or None,
    )


def read(top: dict[str, Any]) -> list[Argument]:
    found: dict[str, Argument] = {}
    for number, table in enumerate(keys.tables(top, "args"), start=1):
        name = table.get("name") if isinstance(table, dict) else None
        with at(f'argument "{name}"' if name else f"argument {number}"):
            arg = _argument(table, top)
            if found.setdefault(arg.name, arg) is not arg:
                raise UsageError("another has the same name")
    wholes = [arg.name for arg in found.values() if arg.has_memory and arg.role is Role.BUFFER]
    for arg in (arg for arg in found.values() if arg.within and arg.within not in wholes):
        advice = toml_files.suggestion(arg.within, wholes)
        raise UsageError(f'argument "{arg.name}": there is no buffer "{arg.within}"; {advice}')
    return list(found.values())


def check_against_type(arg: Argument) -> None:
    """For what can be known only once its type is resolved."""
    may_be_null = arg.also == [NULL] and arg.is_input and not arg.is_output
    if arg.also and not (arg.is_number or may_be_null):
        raise UsageError(f'also is for a scalar whose value is a number; an input takes ["{NULL}"]')
    if arg.struct is None:
        if arg.fields:
            raise UsageError(f"only a struct takes a table, and {arg.type} is none")
        lanes = arg.cl_type.lanes if arg.role is Role.SCALAR else 0
        if arg.role is Role.SCALAR and not arg.raw and len(arg.value) not in (1, lanes):
            raise UsageError(f"a scalar needs a value, and a {arg.type} takes 1 or {lanes}")
        return
    paths = [field.path for field in arg.struct.fields]
    for key in arg.fields:
        if not any(field.is_covered_by(key) for field in arg.struct.fields):
            raise UsageError(
                f'{arg.type} has no field "{key}"; {toml_files.suggestion(key, paths)}'
            )
    if arg.has_formula:
        raise UsageError("a struct has no formula; give it output = true")
    for field in arg.struct.fields if arg.role is not Role.LOCAL else []:
        texts = field.entry_in(arg.fields)
        if texts is None and arg.role is Role.SCALAR:
            raise UsageError(
                f"value lacks the field {field.path}, as in value = {{ {paths[0]} = 1 }}"
            )
        if texts is not None and len(texts) not in (1, field.lanes):
            raise UsageError(f"the field {field.path} takes 1 or {field.lanes} values")
