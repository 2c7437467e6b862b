"""What a case's buffers start with and should end with, worked out on the host."""

import contextlib
import math
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from clperf.manifests import expressions, functions, images, varied_values
from clperf.manifests.arguments import PATTERNS
from clperf.manifests.cl_types import ClType, Field, Struct
from clperf.manifests.keys import at
from clperf.manifests.model import Argument, Role, is_file
from clperf.model.errors import UsageError
from clperf.model.variations import OF_VALUES, Kind, Variation
from clperf.system.files import MemoryFile

Array = NDArray[Any]

# A formula that goes element by element is worked out for this many at a time.
BLOCK = 1 << 20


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


def _scale_of(arg: Argument) -> int | None:
    return images.full_scale(arg.channel) if arg.role is Role.IMAGE else None


def _converted(array: Array, arg: Argument) -> Array:
    """Fractions that go into a normalised channel mean what a kernel would read from it."""
    if (scale := _scale_of(arg)) and array.dtype.kind == "f":
        lowest = -1 if arg.cl_type.dtype.kind == "i" else 0
        array = np.rint(np.clip(np.nan_to_num(array), lowest, 1) * scale)
    return _as_stored(array, arg.cl_type)


def _filed(blocks: Iterable[Array], lanes: int) -> MemoryFile:
    file = MemoryFile()
    with open(file.path, "ab") as stream:
        for block in blocks:
            padded = np.pad(block.reshape(-1, 3), ((0, 0), (0, 1))) if lanes == 3 else block
            stream.write(np.ascontiguousarray(padded).reshape(-1).data)
    return file


def _is_whole_range(arg: Argument) -> bool:
    return not arg.cl_type.is_float and arg.init == "random" and not _scale_of(arg)


def _field_of(arg: Argument, each: Field, lane: int, text: str) -> Argument:
    name = f"{arg.name}.{each.path}.{lane}"
    return replace(arg, name=name, type=each.scalar, struct=None, init=text)


def is_affected(arg: Argument, kind: Kind) -> bool:
    """Whether that kind of variation changes its values."""
    if arg.struct:
        fields = ((f, f.entry_in(arg.fields) or [arg.init]) for f in arg.struct.fields)
        return any(is_affected(_field_of(arg, f, 0, t), kind) for f, texts in fields for t in texts)
    if arg.vary is False or not arg.init or is_file(arg.init):
        return False
    is_random = "random" in expressions.names_in(arg.init)
    return is_random and varied_values.affects(
        kind, arg.cl_type, is_whole_range=_is_whole_range(arg)
    )


@dataclass(frozen=True)
class Drawing:
    """How the inputs depart from what the manifest says."""

    variation: Variation = Variation(Kind.USUAL, 0)  # noqa: RUF009 - frozen
    former_names: dict[str, str] = field(default_factory=dict)
    """An argument that was renamed keeps its values."""
    ties: tuple[float, ...] = ()
    """The old side's floating-point scalars and defines."""

    def stream(self, arg: Argument, *seeds: int) -> np.random.Generator:
        name, dot, rest = arg.name.partition(".")
        known = self.former_names.get(name, name) + dot + rest
        return np.random.default_rng([seeds[0], zlib.crc32(known.encode()), *seeds[1:]])

    def varies(self, arg: Argument) -> bool:
        kind, subject = self.variation.kind, self.variation.subject
        is_chosen = kind in OF_VALUES and subject in ("", arg.name.partition(".")[0])
        return is_chosen and is_affected(arg, kind)


@dataclass
class Arrays:
    folder: Path
    variables: dict[str, expressions.Value]
    shapes: dict[str, tuple[int, ...]]
    size: int
    seed: int
    drawing: Drawing = field(default_factory=Drawing)
    helpers: dict[str, list[Path]] = field(default_factory=dict)
    """For each output so far that has a reference function, the user's modules that it imported."""
    _known: dict[str, tuple[Array, Argument]] = field(default_factory=dict)

    def renewed(self, seed: int) -> "Arrays":
        """Floats that are not random, as from a file, get other last digits at least."""
        drawing = Drawing(Variation(Kind.USUAL, self.size, nudge=1))
        return replace(self, seed=seed, drawing=drawing, _known={})

    def _shape(self, arg: Argument) -> tuple[int, ...]:
        lanes = arg.cl_type.lanes
        return self.shapes[arg.name] + ((lanes,) if lanes > 1 else ())

    def _random(self, arg: Argument, shape: tuple[int, ...], draw: np.random.Generator) -> Array:
        usual, kind = self._uniform(arg, shape, draw), self.drawing.variation.kind
        if not self.drawing.varies(arg):
            return usual
        if _is_whole_range(arg):
            return varied_values.whole_numbers(kind, usual, draw)
        if kind is Kind.TIES:
            return varied_values.tied(usual, self.drawing.ties, draw)
        return varied_values.fractions(kind, usual, arg.cl_type, draw)

    def _uniform(self, arg: Argument, shape: tuple[int, ...], draw: np.random.Generator) -> Array:
        kind = arg.cl_type
        if _is_whole_range(arg):
            limits = np.iinfo(kind.dtype)
            return draw.integers(limits.min, limits.max, shape, kind.dtype, endpoint=True)
        # Drawn in the buffer's own precision, so that none rounds up to 1.
        if kind.scalar == "half":
            return draw.integers(0, 2048, shape) / 2048
        return draw.random(shape, np.float32) if kind.scalar == "float" else draw.random(shape)

    def _position(self, name: str, arg: Argument, shape: tuple[int, ...], first: int) -> Array:
        """For the rows from `first` on."""
        if name in ("row", "column"):
            axis = min(int(name == "column"), len(self.shapes[arg.name]) - 1)
            return np.indices(shape, sparse=True)[axis] + (first if axis == 0 else 0)
        return np.arange(math.prod(shape)).reshape(shape) + first * math.prod(shape[1:])

    def _precise(self, name: str, rows: slice = slice(None)) -> Array:
        array, arg = self._known[name]
        scale = _scale_of(arg)
        return array[rows] / scale if scale else array[rows].astype(arg.cl_type.precise, copy=False)

    def _picture(self, path: Path, arg: Argument) -> Array:
        shape, kind = self.shapes[arg.name], arg.cl_type
        if len(shape) < 2 or kind.lanes > 4:
            raise UsageError("a picture needs a shape of rows and columns, and up to four lanes")
        channels = (
            images.ORDERS[arg.order][1] if arg.order else ["L", "LA", "RGB", "RGBA"][kind.lanes - 1]
        )
        pixels = images.read_picture(path, math.prod(shape[:-1]), shape[-1], channels)
        fractions = kind.is_float or _scale_of(arg)
        return (pixels / np.iinfo(pixels.dtype).max if fractions else pixels).reshape(
            self._shape(arg)
        )

    def _path(self, text: str) -> Path:
        return self.folder / text.replace("{n}", str(self.size))

    def _contents(self, text: str, arg: Argument) -> Iterator[Array]:
        """In blocks of rows."""
        shape = self._shape(arg)
        step = max(BLOCK // math.prod(shape[1:]), 1)
        if is_file(text):
            path = self._path(text)
            array = _load_npy(path) if path.suffix.lower() == ".npy" else self._picture(path, arg)
            with at(path):
                array = _fitted(array, shape, spread=False)
            yield from (array[first : first + step] for first in range(0, shape[0], step))
            return
        names = expressions.names_in(text)
        arrays = names & self._known.keys()
        patterns = (names - arrays - self.variables.keys()) & {*PATTERNS}
        vectors = any(np.ndim(self.variables.get(name, 0)) >= len(shape) for name in names)
        alike = all(self._known[name][0].shape == shape for name in arrays) and not vectors
        step = step if alike and expressions.goes_by_element(text) else shape[0]
        draw = self.drawing.stream(arg, self.seed)
        for first in range(0, shape[0], step):
            part = (min(step, shape[0] - first), *shape[1:])
            rows = slice(first, first + step) if alike else slice(None)
            own = self.variables | {name: self._precise(name, rows) for name in arrays}
            own |= {
                name: self._position(name, arg, part, first) for name in patterns & {*PATTERNS[2:]}
            }
            own |= {"zeros": 0} if "zeros" in patterns else {}
            own |= {"random": self._random(arg, part, draw)} if "random" in patterns else {}
            value = _fitted(expressions.evaluate(text, own, math.prod(part)), part, spread=True)
            yield value.astype(np.float64) if _scale_of(arg) else value

    def _first_contents(self, arg: Argument) -> Iterator[Array]:
        blocks, nudge = self._contents(arg.init, arg), self.drawing.variation.nudge
        if not (nudge and arg.cl_type.is_float):
            return blocks
        draw = self.drawing.stream(arg, self.seed, abs(nudge))
        return (varied_values.nudged(block, arg.cl_type, nudge, draw) for block in blocks)

    def _structs(self, arg: Argument, struct: Struct) -> Array:
        """Their bytes. A field's values depend on its name, and not on where it lies."""
        shape = (*self.shapes[arg.name], struct.bytes)
        if is_file(arg.init):
            array = np.ascontiguousarray(_load_npy(self._path(arg.init))).view(np.uint8)
            if array.size != math.prod(shape):
                sizes = f"{array.size} bytes, and the buffer has {math.prod(shape)}"
                raise UsageError(f"{self._path(arg.init)} holds {sizes}")
            return array
        elements = np.zeros(shape, np.uint8)
        for each in struct.fields:
            texts, view = (
                each.entry_in(arg.fields) or [arg.init or "zeros"],
                struct.view(elements, each),
            )
            for lane, text in enumerate(texts):
                target = view if len(texts) == 1 and each.lanes > 1 else view[..., lane]
                part = _field_of(arg, each, lane, text)
                blocks = replace(self, shapes={part.name: target.shape})._first_contents(part)
                target[...] = np.concatenate([_as_stored(block, each.cl_type) for block in blocks])
        return elements

    def _remember(self, arg: Argument, file: MemoryFile, dtype: np.dtype[Any]) -> None:
        lanes = arg.cl_type.lanes
        stored = (*self._shape(arg)[:-1], 4) if lanes == 3 else self._shape(arg)
        array = np.asarray(np.memmap(file.path, dtype, "r", shape=stored))
        self._known.setdefault(arg.name, (array[..., :3] if lanes == 3 else array, arg))

    def _altered(self, arg: Argument, file: MemoryFile) -> MemoryFile:
        """The element gets the value of the first, which is sure to be one that it may have. A
        buffer may have room beyond n, and that is not counted."""
        variation, shape = self.drawing.variation, self.shapes[arg.name]
        if variation.altered is not None and variation.subject == arg.name:
            elements = np.memmap(file.path, np.uint8, "r+").reshape(math.prod(shape), -1)
            last = min(len(elements), self.size ** len(shape)) - 1
            elements[max(last - variation.altered, 0)] = elements[0]
        return file

    def initial(self, arg: Argument) -> MemoryFile:
        """In the buffer's type."""
        with at(f'argument "{arg.name}": init'):
            if arg.struct:
                return self._altered(arg, _filed([self._structs(arg, arg.struct)], 1))
            blocks = (_converted(block, arg) for block in self._first_contents(arg))
            file = self._altered(arg, _filed(blocks, arg.cl_type.lanes))
        self._remember(arg, file, arg.cl_type.dtype)
        return file

    def _called(self, arg: Argument) -> Array:
        file, _, name = arg.reference.rpartition(":")
        inputs = {word: self._precise(word) for word in self._known}
        # NumPy's libraries have no routines for long double.
        inputs |= {
            k: v.astype(np.float64, copy=False) for k, v in inputs.items() if v.dtype.kind == "f"
        }
        path, offered = self.folder / file.strip(), self.variables | inputs
        value, self.helpers[arg.name] = functions.call(path, name.strip(), offered)
        return _fitted(value, self._shape(arg), spread=False)

    def expected(self, arg: Argument) -> MemoryFile:
        """As doubles, or in the buffer's integer type. Call `initial` for all inputs first."""
        kind = arg.cl_type
        dtype = np.dtype(np.float64) if kind.is_float else kind.dtype
        with at(f'argument "{arg.name}": {"expect" if arg.expect else "reference"}'):
            blocks = self._contents(arg.expect, arg) if arg.expect else iter([self._called(arg)])
            typed = (
                b.astype(dtype, copy=False) if kind.is_float else _converted(b, arg) for b in blocks
            )
            file = _filed(typed, kind.lanes)
        self._remember(arg, file, dtype)
        return file
