"""What a case's buffers start with and should end with, worked out on the host."""

import contextlib
import inspect
import math
import runpy
import sys
import traceback
import zlib
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from clperf.manifests import expressions
from clperf.manifests.cl_types import ClType
from clperf.manifests.loading import PATTERNS, at
from clperf.manifests.model import Argument, is_npy
from clperf.model.errors import UsageError
from clperf.system.toml_files import suggestion

Array = NDArray[Any]


def _load_npy(path: Path) -> Array:
    try:
        array = np.load(path, mmap_mode="r", allow_pickle=False)
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror or error}") from None
    except Exception:  # NumPy passes on whatever its parsing of the header raises.
        array = None
    if not isinstance(array, np.ndarray):
        raise UsageError(f"{path} is not a whole .npy file of numbers")
    return array


def _call(file: Path, name: str, offered: dict[str, Any]) -> Any:
    """Gives the function those values that its parameters name."""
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


def _fitted(value: Any, shape: tuple[int, ...], *, spread: bool) -> Array:
    try:
        array = np.asarray(value)
    except ValueError:
        array = np.asarray(None)
    if array.dtype.kind not in "biuf":
        raise UsageError(f"it gives {str(value)[:40]}, and not real numbers")
    if array.size == math.prod(shape) and (array.ndim == 1 or len(shape) == 1):
        return array.reshape(shape)
    with contextlib.suppress(ValueError):
        if spread or array.shape == shape:
            return np.broadcast_to(array, shape)
    raise UsageError(f"it has the shape {array.shape}, and the buffer has {shape}")


def _as_stored(array: Array, kind: ClType) -> Array:
    """As C converts: fractions are cut off, and whole numbers wrap."""
    with np.errstate(all="ignore"):
        if not kind.is_float and array.dtype.kind == "f" and kind.scalar != "ulong":
            array = array.astype(np.int64)
        return array.astype(kind.dtype, copy=False)


@dataclass
class Arrays:
    folder: Path
    variables: dict[str, expressions.Value]
    shapes: dict[str, tuple[int, ...]]
    size: int
    seed: int
    _known: dict[str, tuple[Array, ClType]] = field(default_factory=dict)

    def _shape(self, arg: Argument) -> tuple[int, ...]:
        lanes = arg.cl_type.lanes
        return self.shapes[arg.name] + ((lanes,) if lanes > 1 else ())

    def _random(self, arg: Argument) -> Array:
        kind, shape = arg.cl_type, self._shape(arg)
        draw = np.random.default_rng([self.seed, zlib.crc32(arg.name.encode())])
        if not kind.is_float and arg.init == "random":
            limits = np.iinfo(kind.dtype)
            return draw.integers(limits.min, limits.max, shape, kind.dtype, endpoint=True)
        # Drawn in the buffer's own precision, so that none rounds up to 1.
        if kind.scalar == "half":
            return draw.integers(0, 2048, shape) / 2048
        return draw.random(shape, np.float32) if kind.scalar == "float" else draw.random(shape)

    def _pattern(self, name: str, arg: Argument) -> expressions.Value:
        shape = self._shape(arg)
        if name in ("row", "column"):
            axis = min(int(name == "column"), len(self.shapes[arg.name]) - 1)
            return np.indices(shape, sparse=True)[axis]
        if name in ("i", "iota"):
            return np.arange(math.prod(shape)).reshape(shape)
        return self._random(arg) if name == "random" else 0

    def _precise(self, name: str) -> Array:
        array, kind = self._known[name]
        return array.astype(kind.precise, copy=False)

    def _contents(self, text: str, arg: Argument) -> Array:
        shape = self._shape(arg)
        if is_npy(text):
            path = self.folder / text.replace("{n}", str(self.size))
            array = _load_npy(path)
            with at(path):
                return _fitted(array, shape, spread=False)
        names = expressions.names_in(text)
        own = self.variables | {name: self._precise(name) for name in names & self._known.keys()}
        patterns = {name: self._pattern(name, arg) for name in (names - own.keys()) & {*PATTERNS}}
        value = expressions.evaluate(text, own | patterns, math.prod(shape))
        return _fitted(value, shape, spread=True)

    def initial(self, arg: Argument) -> Array:
        """In the buffer's type."""
        with at(f'argument "{arg.name}": init'):
            array = _as_stored(self._contents(arg.init, arg), arg.cl_type)
        self._known[arg.name] = array, arg.cl_type
        return array

    def expected(self, arg: Argument) -> Array:
        """As doubles, or in the buffer's integer type. Call `initial` for all inputs first."""
        with at(f'argument "{arg.name}": {"expect" if arg.expect else "reference"}'):
            if arg.expect:
                array = self._contents(arg.expect, arg)
            else:
                file, _, name = arg.reference.rpartition(":")
                # NumPy's libraries have no routines for long double.
                inputs = {
                    word: values.astype(np.float64 if kind.is_float else kind.precise, copy=False)
                    for word, (values, kind) in self._known.items()
                }
                value = _call(self.folder / file.strip(), name.strip(), self.variables | inputs)
                array = _fitted(value, self._shape(arg), spread=False)
        kind = arg.cl_type
        array = array.astype(np.float64, copy=False) if kind.is_float else _as_stored(array, kind)
        self._known.setdefault(arg.name, (array, kind))
        return array
