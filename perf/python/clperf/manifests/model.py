"""A manifest that is read and checked. Every number that depends on the case is an expression."""

import math
import re
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from clperf.manifests import expressions
from clperf.manifests.cl_types import ClType
from clperf.model.workloads import SizePlan, Variant, Workload


class Role(StrEnum):
    BUFFER = "buffer"
    SCALAR = "scalar"
    LOCAL = "local"


def is_npy(text: str) -> bool:
    return text.lower().endswith(".npy")


@dataclass(frozen=True)
class Argument:
    name: str
    role: Role
    type: str
    shape: list[str]
    value: list[str]
    init: str
    expect: str
    reference: str
    """FILE:FUNCTION."""
    rtol: str
    atol: str
    in_place: bool

    @property
    def cl_type(self) -> ClType:
        return ClType.parse(self.type)

    @property
    def is_output(self) -> bool:
        return bool(self.expect or self.reference)

    @property
    def is_restored(self) -> bool:
        return bool(self.init) and (self.in_place or self.is_output)


@dataclass(frozen=True)
class Step:
    kernel: str
    global_size: list[str]
    local_size: list[str]
    args: list[str] | None = None
    """None stands for all, in order."""


def as_number(text: str) -> int | float | None:
    """A define's value, where expressions can use it."""
    if re.fullmatch(r"[-+]?(0|[1-9][0-9]{0,30})[uUlL]{0,2}", text):
        return int(text.rstrip("uUlL"))
    if re.fullmatch(r"[-+]?([0-9]+\.[0-9]*|\.[0-9]+|[0-9]+(?=e))(e[-+]?[0-9]+)?f?", text, re.I):
        return float(text.rstrip("fF"))
    return None


@dataclass(frozen=True)
class Manifest:
    name: str
    summary: str
    source_name: str
    source: str
    """With its includes in place."""
    options: str
    sizes: list[int]
    gpu_sizes: list[int]
    defines: dict[str, str]
    axes: dict[str, list[str]]
    tune: dict[str, list[int]]
    tuning: dict[str, dict[str, int]]
    """The stored values, by the name of their file."""
    args: list[Argument]
    steps: list[Step]
    bytes: str
    items: str
    verify: bool

    def macros(self, params: dict[str, str], tuned: dict[str, int]) -> dict[str, str]:
        first = {name: str(values[0]) for name, values in (self.axes | self.tune).items()}
        return self.defines | first | params | {name: str(value) for name, value in tuned.items()}

    def variables(self, size: int, macros: dict[str, str]) -> dict[str, expressions.Value]:
        """n, the defines that are numbers, and the scalar arguments as the kernel gets them."""
        numbers = {name: as_number(text) for name, text in macros.items()}
        known = {"n": size} | {name: v for name, v in numbers.items() if v is not None}
        found: dict[str, expressions.Value] = dict(known)
        for arg in (arg for arg in self.args if arg.role is Role.SCALAR):
            kind = arg.cl_type
            if kind.is_float:
                with np.errstate(all="ignore"):
                    typed = (kind.dtype.type(expressions.evaluate(t, found)) for t in arg.value)
                    lanes = [value.tolist() for value in typed]
            else:
                lanes = [expressions.whole(text, found, -(2**63)) for text in arg.value]
            found[arg.name] = lanes[0] if len(lanes) == 1 else np.array(lanes)
        return found

    def shapes(self, variables: dict[str, expressions.Value]) -> dict[str, tuple[int, ...]]:
        return {
            arg.name: tuple(expressions.whole(text, variables) for text in arg.shape)
            for arg in self.args
            if arg.shape
        }

    @property
    def buffers(self) -> list[Argument]:
        return [arg for arg in self.args if arg.role is Role.BUFFER]

    @property
    def reads_files(self) -> bool:
        return any(is_npy(arg.init) or is_npy(arg.expect) for arg in self.args)

    @property
    def type(self) -> ClType:
        """What its cases are named after: the first output's."""
        outputs = [arg for arg in self.buffers if arg.is_output]
        return next((arg.cl_type for arg in outputs + self.buffers), ClType("float", 1))

    def as_workload(self) -> Workload:
        largest = max(self.sizes + self.gpu_sizes)
        shapes = self.shapes(self.variables(largest, self.macros({}, {})))
        total = sum(math.prod(shapes[arg.name]) * arg.cl_type.bytes for arg in self.buffers)
        width = self.type.dtype.itemsize
        return Workload(
            self.name,
            self.summary,
            {self.type.scalar: width},
            [Variant("tuned")],
            self.axes,
            [],
            total / (largest * width),
            SizePlan(self.sizes, max(self.sizes)),
            SizePlan(self.gpu_sizes, max(self.gpu_sizes)),
            lists_cases=True,
        )
