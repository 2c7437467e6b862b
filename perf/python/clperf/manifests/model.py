"""A manifest that is read and checked. Every number that depends on the case is an expression."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Self

import numpy as np

from clperf.manifests import expressions, images
from clperf.manifests.cl_types import CODES, ClType, Struct, is_built_in
from clperf.manifests.keys import at
from clperf.model.errors import UsageError
from clperf.model.variations import Kind
from clperf.model.workloads import SizePlan, Variant, Workload

NULL = "null"


class Role(StrEnum):
    BUFFER = "buffer"
    SCALAR = "scalar"
    LOCAL = "local"
    IMAGE = "image"
    SAMPLER = "sampler"


def is_file(text: str) -> bool:
    return text.lower().endswith((".npy", ".png"))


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
    output: bool = False
    """Whether it must match the reference's."""
    fields: dict[str, list[str]] = field(default_factory=dict)
    """A struct's `value` or `init`, by the paths of its fields."""
    raw: str = ""
    """A scalar's bytes, in hexadecimal."""
    order: str = ""
    channel: str = ""
    filter: str = ""
    normalized: bool = False
    within: str = ""
    """The buffer that it is a part of, from the byte `start`."""
    start: str = ""
    struct: Struct | None = None
    """See `Manifest.resolved`."""
    vary: bool | None = None
    """False keeps its values out of the variations."""
    also: list[str] | None = None
    """For the variations: other values of a scalar, or NULL for a buffer that is optional."""

    @property
    def cl_type(self) -> ClType:
        """A struct counts as bytes."""
        if self.role is Role.IMAGE:
            return images.pixel_type(self.order, self.channel)
        return ClType("uchar", 1) if self.struct or self.raw else ClType.parse(self.type)

    @property
    def element_bytes(self) -> int:
        return self.struct.bytes if self.struct else self.cl_type.bytes

    @property
    def has_memory(self) -> bool:
        """Not so for a null pointer, or a part of another buffer."""
        return self.role in (Role.BUFFER, Role.IMAGE) and self.shape != ["0"] and not self.within

    @property
    def has_init(self) -> bool:
        return bool(self.init or self.fields)

    @property
    def is_input(self) -> bool:
        """Not so for scratch memory that is only cleared, whose size may follow the algorithm."""
        is_cleared = self.init == "zeros" or as_number(self.init) is not None
        return self.has_memory and self.has_init and not is_cleared

    @property
    def has_formula(self) -> bool:
        return bool(self.expect or self.reference)

    @property
    def is_output(self) -> bool:
        return self.has_formula or self.output

    @property
    def is_number(self) -> bool:
        """Whether expressions can use it as a scalar."""
        return self.role is Role.SCALAR and bool(self.value) and not self.struct


@dataclass(frozen=True)
class Loop:
    number: int
    """Tells it from another with the same settings."""
    repeat: str
    index: str
    """The name of its counter, if it has one."""
    swap: list[list[str]]
    """Between two passes, each buffer of a list takes the place of the one before it."""


@dataclass(frozen=True)
class Step:
    kernel: str
    global_size: list[str]
    local_size: list[str]
    args: list[str] | None = None
    """None stands for all, in order."""
    offset: list[str] = field(default_factory=list)
    loops: list[Loop] = field(default_factory=list)
    """Those that it lies in, the outermost first."""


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
    vary: list[Kind] | None = None
    """None stands for all."""

    def macros(self, params: dict[str, str], tuned: dict[str, int]) -> dict[str, str]:
        first = {name: str(values[0]) for name, values in (self.axes | self.tune).items()}
        return self.defines | first | params | {name: str(value) for name, value in tuned.items()}

    def text(self, macros: dict[str, str]) -> str:
        """What is compiled."""
        defined = "".join(f"#define {name} {value}\n" for name, value in macros.items())
        return f'#line 1 "defines"\n{defined}{self.source}'

    def _resolved(self, arg: Argument, macros: dict[str, str]) -> Argument:
        if arg.role in (Role.IMAGE, Role.SAMPLER) or arg.raw or is_built_in(arg.type):
            return arg
        # It takes a while to load, and most manifests do not need it.
        from clperf.manifests import declarations

        meaning = declarations.meaning_of(arg.type, self.text(macros), self.options)
        if meaning and meaning.struct:
            return replace(arg, struct=meaning.struct)
        # The width of these depends on the device.
        if meaning and meaning.plain and not re.fullmatch(r"(size|ptrdiff|u?intptr)_t", arg.type):
            constants = {name: str(value) for name, value in meaning.constants}
            value = [constants.get(text, text) for text in arg.value]
            also = arg.also and [constants.get(text, text) for text in arg.also]
            return replace(arg, type=meaning.plain.name, value=value, also=also)
        raise UsageError(
            f'"{arg.type}" is not one of {", ".join(CODES)}, or a vector of one, or a struct, enum '
            f"or typedef of {self.source_name}"
        )

    def resolved(self, macros: dict[str, str]) -> Self:
        """With what the source's own types stand for, which can depend on the macros."""
        args = []
        for arg in self.args:
            with at(f'argument "{arg.name}"'):
                args.append(self._resolved(arg, macros))
        return replace(self, args=args)

    @property
    def loops(self) -> list[Loop]:
        return list({loop.number: loop for step in self.steps for loop in step.loops}.values())

    def is_restored(self, arg: Argument) -> bool:
        swapped = any(arg.name in names for loop in self.loops for names in loop.swap)
        return arg.has_init and (arg.in_place or arg.is_output or swapped)

    def variables(
        self, size: int, macros: dict[str, str], counters: Mapping[str, int] | None = None
    ) -> dict[str, expressions.Value]:
        """n, the defines that are numbers, the loops' counters, which are 0 unless given, and the
        scalar arguments as the kernel gets them."""
        numbers = {name: as_number(text) for name, text in macros.items()}
        known = {"n": size} | {name: v for name, v in numbers.items() if v is not None}
        found: dict[str, expressions.Value] = dict(known)
        found |= {
            loop.index: (counters or {}).get(loop.index, 0) for loop in self.loops if loop.index
        }
        for arg in (arg for arg in self.args if arg.is_number):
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
            if arg.shape and arg.shape != ["0"]
        }

    @property
    def buffers(self) -> list[Argument]:
        """With the images."""
        return [arg for arg in self.args if arg.has_memory]

    @property
    def reads_files(self) -> bool:
        return any(is_file(arg.init) or is_file(arg.expect) for arg in self.args)

    @property
    def type(self) -> ClType:
        """What its cases are named after: the first output's."""
        outputs = [arg for arg in self.buffers if arg.is_output]
        return next((arg.cl_type for arg in outputs + self.buffers), ClType("float", 1))

    def as_workload(self) -> Workload:
        largest = max(self.sizes + self.gpu_sizes)
        known = self.resolved(self.macros({}, {}))
        shapes = known.shapes(known.variables(largest, self.macros({}, {})))
        total = sum(math.prod(shapes[arg.name]) * arg.element_bytes for arg in known.buffers)
        width = known.type.dtype.itemsize
        return Workload(
            self.name,
            self.summary,
            {known.type.scalar: width},
            [Variant("tuned")],
            self.axes,
            [],
            total / (largest * width),
            SizePlan(self.sizes, max(self.sizes)),
            SizePlan(self.gpu_sizes, max(self.gpu_sizes)),
            lists_cases=True,
        )
