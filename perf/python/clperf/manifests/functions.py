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
from clperf.system.toml_files import suggestion


def call(file: Path, name: str, offered: dict[str, Any]) -> Any:
    """Gives the function those values that its parameters name."""
    offered = offered | {f"{word}_": offered[word] for word in offered if keyword.iskeyword(word)}
    if not file.is_file():
        raise UsageError(f"there is no {file}")
    before, compiles = set(sys.modules), sys.dont_write_bytecode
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
            return function(**own)
    except (UsageError, MemoryError):
        raise
    except (Exception, SystemExit) as error:
        frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename == str(file)]
        line = f", line {frames[-1].lineno}" if frames else ""
        raise UsageError(f"{file}{line}: {type(error).__name__}: {error}") from None
    finally:
        sys.path.remove(str(file.parent))
        sys.dont_write_bytecode = compiles
        # The other side of a comparison has neighbours of the same names.
        for module in sys.modules.keys() - before:
            if Path(getattr(sys.modules[module], "__file__", None) or "/").parent == file.parent:
                del sys.modules[module]
