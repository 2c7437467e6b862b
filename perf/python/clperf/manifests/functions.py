"""Calls the user's reference function, and leaves no trace of its modules."""

import contextlib
import inspect
import keyword
import runpy
import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from clperf.model.errors import UsageError
from clperf.system.file_kinds import PACKAGE_FOLDERS
from clperf.system.toml_files import suggestion


def _forget_users_modules(before: set[str]) -> list[Path]:
    """Another manifest, or the other side of a comparison, has modules of the same names. Returns
    their files."""
    places = {}
    for name in sys.modules.keys() - before:
        module = vars(sys.modules[name]) if inspect.ismodule(sys.modules[name]) else {}
        places[name] = module.get("__file__") or next(iter(module.get("__path__") or []), None)
    own = {
        name: path
        for name, place in places.items()
        if isinstance(place, str)
        and PACKAGE_FOLDERS.isdisjoint((path := Path(place)).parts)
        and name.partition(".")[0] not in (*sys.stdlib_module_names, "clperf")
        and path.suffix != ".so"
    }
    for name in own:
        del sys.modules[name]
    return [path for _, path in sorted(own.items()) if path.is_file()]


def call(file: Path, name: str, offered: dict[str, Any]) -> tuple[Any, list[Path]]:
    """Gives the function those values that its parameters name. Returns what it does, and the files
    of the user's own modules that it imported."""
    offered = offered | {f"{word}_": offered[word] for word in offered if keyword.iskeyword(word)}
    if not file.is_file():
        raise UsageError(f"there is no {file}")
    before, folders, compiles = set(sys.modules), list(sys.path), sys.dont_write_bytecode
    sys.path.insert(0, str(file.parent))
    sys.dont_write_bytecode = True
    try:
        with contextlib.redirect_stdout(sys.stderr):
            function: Callable[..., Any] | None = runpy.run_path(str(file)).get(name)
            if not callable(function):
                raise UsageError(f"{file} has no function {name}")
            given: dict[str, Any] = {}
            for word, parameter in inspect.signature(function).parameters.items():
                if parameter.kind is parameter.VAR_KEYWORD:
                    given |= offered
                elif word in offered:
                    given[word] = offered[word]
                elif parameter.default is parameter.empty:
                    raise UsageError(f"{name} asks for {word}; {suggestion(word, [*offered])}")
            own = {k: v.copy() if isinstance(v, np.ndarray) else v for k, v in given.items()}
            value = function(**own)
    except (UsageError, MemoryError):
        raise
    except (Exception, SystemExit) as error:
        frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename == str(file)]
        line = f", line {frames[-1].lineno}" if frames else ""
        raise UsageError(f"{file}{line}: {type(error).__name__}: {error}") from None
    finally:
        helpers = _forget_users_modules(before)
        sys.path[:], sys.dont_write_bytecode = folders, compiles
    return value, helpers
