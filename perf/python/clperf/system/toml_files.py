"""TOML files that people write. Keys may be in any letter case, and a misspelt one is named."""

import difflib
import tomllib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

from clperf.model.errors import UsageError
from clperf.system import files

LARGEST = 1 << 20

Item = TypeVar("Item")


def load(path: Path) -> dict[str, Any]:
    text = files.read_text(path, LARGEST)
    try:
        return tomllib.loads(text)
    except ValueError as error:
        files.refuse_conflict(text, path)
        raise UsageError(f"{path}: not valid TOML: {error}") from None
    except RecursionError:
        raise UsageError(f"{path}: it nests too deeply") from None


def suggestion(word: str, known: Sequence[str]) -> str:
    close = difflib.get_close_matches(word, known, n=1)
    return (
        f'did you mean "{close[0]}"?'
        if close
        else f"choose from: {', '.join(dict.fromkeys(known))}"
    )


def fields(table: object, required: Sequence[str], optional: Sequence[str]) -> dict[str, Any]:
    if not isinstance(table, dict):
        raise UsageError(f"it is {str(table)[:40]}, not a table")
    found: dict[str, Any] = {}
    for written, value in table.items():
        key = written.strip().lower()
        if key not in (*required, *optional):
            raise UsageError(f'unknown key "{written}"; {suggestion(key, [*required, *optional])}')
        if key in found:
            raise UsageError(f'"{key}" is given twice')
        found[key] = value
    if lacking := [key for key in required if key not in found]:
        raise UsageError(f'it has no "{lacking[0]}"')
    return found


def top_of(path: Path) -> dict[str, Any]:
    """A file that is not there is empty."""
    return {key.lower(): value for key, value in load(path).items()} if path.exists() else {}


def load_list(
    path: Path,
    name: str,
    required: Sequence[str],
    optional: Sequence[str],
    parse: Callable[[dict[str, str]], Item],
    besides: Sequence[str] = (),
) -> list[Item]:
    """A file of [[name]] tables, and no other keys than `besides`."""
    document = {key: value for key, value in top_of(path).items() if key not in besides}
    tables = document.pop(name, [])
    if document or not isinstance(tables, list):
        key = next(iter(document), name)
        raise UsageError(f'{path}: "{key}" is out of place; the file holds [[{name}]] tables')
    items = []
    for number, table in enumerate(tables, start=1):
        try:
            found = fields(table, required, optional)
            items.append(parse({key: str(value).strip() for key, value in found.items()}))
        except UsageError as error:
            raise UsageError(f"{path}: {name} {number}: {error}") from None
    return items
