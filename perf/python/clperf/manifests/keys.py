"""The values of a manifest's keys, each checked for its kind."""

import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any

from clperf.model.errors import UsageError
from clperf.system.toml_files import suggestion

MOST_ENTRIES = 256


@contextmanager
def at(place: object) -> Iterator[None]:
    try:
        yield
    except UsageError as error:
        raise UsageError(f"{place}: {error}") from None


def texts(fields: dict[str, Any], key: str, most: int = MOST_ENTRIES) -> list[str]:
    """One value or a list of them."""
    given = fields.get(key, [])
    values = given if isinstance(given, list) else [given]
    if len(values) > most:
        raise UsageError(f"{key} has {len(values)} values, and takes at most {most}")
    if any(type(value) not in (str, int, float) or "\0" in str(value) for value in values):
        raise UsageError(f"{key} is {str(given)[:40]}; it takes numbers and strings")
    return [str(value).strip() for value in values]


def text(fields: dict[str, Any], key: str, default: str = "") -> str:
    return next(iter(texts(fields, key, 1)), default)


def truth(fields: dict[str, Any], key: str, default: bool) -> bool:
    if not isinstance(value := fields.get(key, default), bool):
        raise UsageError(f'{key} is "{value}"; write true or false, without quotes')
    return value


def identifier(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z_]\w*", name.strip(), re.ASCII):
        raise UsageError(f'"{name}" is not a name in C')
    return name.strip()


def tables(fields: dict[str, Any], key: str) -> list[Any]:
    tables = fields.get(key, [])
    if not isinstance(tables, list) or len(tables) > MOST_ENTRIES:
        raise UsageError(f"write each of up to {MOST_ENTRIES} {key} as a [[{key}]] table")
    return tables


def choice(fields: dict[str, Any], key: str, known: Collection[str], default: str = "") -> str:
    """It may be spelt as OpenCL's constant or type is."""
    word = re.sub(r"^clk?_(address_|filter_)?|_t$", "", text(fields, key, default).lower())
    if word not in known:
        raise UsageError(f'{key} is "{text(fields, key)}"; {suggestion(word, list(known))}')
    return word
