"""OpenCL C's scalar and vector types and its structs, and their twins in NumPy."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from clperf.model.errors import UsageError

CODES = {
    **{"char": "i1", "short": "i2", "int": "i4", "long": "i8"},
    **{"uchar": "u1", "ushort": "u2", "uint": "u4", "ulong": "u8"},
    **{"half": "f2", "float": "f4", "double": "f8"},
}

Entry = TypeVar("Entry")


@dataclass(frozen=True)
class ClType:
    scalar: str
    lanes: int

    @classmethod
    def parse(cls, text: str) -> Self:
        word = re.sub(r"^unsigned\s+", "u", text.strip().lower())
        found = re.fullmatch(r"([a-z]+)(2|3|4|8|16)?", "uint" if word == "unsigned" else word)
        if not found or found[1] not in CODES:
            raise UsageError(f'"{text}" is not one of {", ".join(CODES)}, or a vector of one')
        return cls(found[1], int(found[2] or 1))

    @property
    def name(self) -> str:
        return self.scalar + (str(self.lanes) if self.lanes > 1 else "")

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(CODES[self.scalar])

    @property
    def is_float(self) -> bool:
        return self.dtype.kind == "f"

    @property
    def precise(self) -> np.dtype[Any]:
        """What the host computes with."""
        wider = {"half": np.float64, "float": np.float64, "double": np.longdouble}
        return np.dtype((wider | {"ulong": np.uint64}).get(self.scalar, np.int64))

    @property
    def default_rtol(self) -> float:
        """As in perf/src/case/scalars.hpp."""
        roundings = 4 if self.scalar == "half" else 32
        return roundings * float(np.finfo(self.dtype).eps) / 2 if self.is_float else 0

    @property
    def stored_lanes(self) -> int:
        return 4 if self.lanes == 3 else self.lanes

    @property
    def bytes(self) -> int:
        return self.stored_lanes * self.dtype.itemsize


def is_built_in(name: str) -> bool:
    try:
        ClType.parse(name)
    except UsageError:
        return False
    return True


@dataclass(frozen=True)
class Field:
    """Scalars in a row, somewhere in a struct."""

    path: str
    """Such as "corners[2].weight"."""
    scalar: str
    offset: int
    lanes: int

    @property
    def cl_type(self) -> ClType:
        return ClType(self.scalar, 1)

    def entry_in(self, table: Mapping[str, Entry]) -> Entry | None:
        """That of the closest key. One for an array or an inner struct covers all that it holds."""
        keys = [key for key in table if self.is_covered_by(key)]
        return table[max(keys, key=len)] if keys else None

    def is_covered_by(self, key: str) -> bool:
        paths = (self.path, re.sub(r"\[\d+\]", "", self.path))
        return any(re.match(rf"{re.escape(key)}($|[.\[])", path) for path in paths)


@dataclass(frozen=True)
class Struct:
    bytes: int
    fields: list[Field]

    def view(self, elements: NDArray[np.uint8], field: Field) -> NDArray[Any]:
        """One field of the structs whose bytes are the last axis of `elements`."""
        dtype = field.cl_type.dtype
        return elements[..., field.offset : field.offset + field.lanes * dtype.itemsize].view(dtype)
