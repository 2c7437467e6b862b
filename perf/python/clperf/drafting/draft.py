"""A manifest in the making, and its text."""

import json
import math
import os
import re
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from pathlib import Path
from typing import Self

from clperf.drafting.guesses import Guess, other_values
from clperf.drafting.hints import Hints
from clperf.drafting.signatures import Kernel, Parameter, Source
from clperf.manifests import images
from clperf.manifests.cl_types import ClType
from clperf.manifests.model import NULL

# Half of what OpenCL promises, which leaves room for the kernel's own arrays.
LOCAL_BYTES = 16 << 10
FIRST_CONSTANT_BYTES = 4096
GUESS = "  # guess"


class Part(Enum):
    """What a buffer or an image is to the kernel."""

    INPUT = auto()
    OUTPUT = auto()
    UPDATED = auto()
    """An output that needs its first contents."""
    UNCHECKED = auto()
    """It is written, with other values each time."""


@dataclass(frozen=True)
class Extent:
    """factor * n ^ power elements."""

    factor: int
    power: int

    def at(self, size: int) -> int:
        return int(self.factor * size**self.power)

    def grown_to(self, elements: int, size: int) -> "Extent":
        if self.power == 0 and elements <= 16 * FIRST_CONSTANT_BYTES:
            return Extent(1 << (elements - 1).bit_length(), 0)
        power = max(self.power, 1)
        while 2 * elements > size ** (power + 1):
            power += 1
        return Extent(1 << (math.ceil(elements / size**power) - 1).bit_length(), power)

    @property
    def text(self) -> str:
        if self.power == 0:
            return str(self.factor)
        raised = f"n^{self.power}" if self.power > 1 else "n"
        return f"{self.factor} * {raised}" if self.factor > 1 else raised


def _toml(value: object) -> str:
    """A text that is a number goes without quotes."""
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_toml, value))}]"
    is_number = re.fullmatch(r"-?(0|[1-9]\d{0,17})(\.\d+)?(e-?\d+)?", str(value))
    return str(value) if is_number else json.dumps(str(value), ensure_ascii=False)


def _table(values: dict[str, str]) -> str:
    pairs = (f"{k if k.isidentifier() else json.dumps(k)} = {_toml(v)}" for k, v in values.items())
    return f"{{ {', '.join(pairs)} }}"


@dataclass(frozen=True)
class Draft:
    source: Source
    kernel: Kernel
    hints: Hints
    guess: Guess
    sizes: list[int]
    extents: dict[str, Extent] = field(default_factory=dict)
    """Of the buffers that need more than one element for each work-item."""
    parts: dict[str, Part] = field(default_factory=dict)
    """Until it is known, whatever can be written counts as updated."""

    def extent_of(self, parameter: Parameter) -> Extent:
        usual = Extent(1, self.guess.dimensions)
        if parameter.is_constant:
            usual = Extent(max(FIRST_CONSTANT_BYTES // parameter.element_bytes, 1), 0)
        elif parameter.role == "image":
            usual = Extent(1, images.KINDS[parameter.type][1])
        return self.extents.get(parameter.name, usual)

    def part_of(self, parameter: Parameter) -> Part:
        unknown = Part.UPDATED if parameter.may_read else Part.OUTPUT
        return self.parts.get(parameter.name, unknown if parameter.may_write else Part.INPUT)

    @property
    def arrays(self) -> list[Parameter]:
        return [p for p in self.kernel.parameters if p.role in ("buffer", "image")]

    @property
    def guessed_macros(self) -> dict[str, str]:
        guessed, value = self.source.guessed, self.guess.macros
        numbers = [k for k, v in guessed.items() if v == "16" and value]
        return guessed | dict.fromkeys(numbers, str(value))

    def bytes_at(self, size: int) -> int:
        return sum(self.extent_of(p).at(size) * p.element_bytes for p in self.arrays)

    def grown(self, past: dict[str, int], size: int) -> Self:
        """To take in the bytes that were reached past the ends of these buffers."""
        extents = dict(self.extents)
        for each in (p for p in self.arrays if p.name in past):
            old = self.extent_of(each)
            needed = old.at(size) + math.ceil(past[each.name] / each.element_bytes)
            extents[each.name] = old.grown_to(needed, size)
        return replace(self, extents=extents)

    def _value(self, parameter: Parameter, position: int) -> str:
        meaning, guess = parameter.meaning, self.guess
        if meaning.struct:
            fields = enumerate(meaning.struct.fields, position)
            return _table({f.path: guess.value_of(f.path, f.cl_type, i) for i, f in fields}) + GUESS
        if meaning.constants:
            return f"{meaning.constants[0][1]}{GUESS}: {meaning.constants[0][0]}"
        return _toml(guess.value_of(parameter.name, ClType.parse(parameter.type), position)) + GUESS

    def _other_values(self, parameter: Parameter) -> list[str]:
        if parameter.meaning.constants:
            return [str(value) for _, value in parameter.meaning.constants[1:]]
        if not parameter.is_whole_number:
            return []
        value = self.guess.value_of(parameter.name, ClType.parse(parameter.type), 0)
        return other_values(parameter.name, value, self.hints)

    def _init(self, parameter: Parameter) -> str:
        if parameter.role == "image":
            return _toml(
                "random * 255" if "int" in self.hints.channels[parameter.name] else "random"
            )
        if parameter.meaning.struct is None:
            return _toml(self.guess.contents_of(ClType.parse(parameter.type)))
        fields = parameter.meaning.struct.fields
        texts = {re.sub(r"\[\d+\]", "", f.path): self.guess.contents_of(f.cl_type) for f in fields}
        return _toml(*{*texts.values()}) if len({*texts.values()}) == 1 else _table(texts)

    def _contents(self, parameter: Parameter) -> list[str]:
        extent, part = self.extent_of(parameter), self.part_of(parameter)
        if extent.factor == 1 and 2 <= extent.power <= 3:
            lines = [f"shape = {_toml(['n'] * extent.power)}{GUESS}"]
        else:
            lines = [f"count = {_toml(extent.text)}{GUESS}"]
        if part is not Part.OUTPUT:
            lines.append(f"init = {self._init(parameter)}{GUESS}")
        is_optional = parameter.role == "buffer" and "0" in self.hints.tested[parameter.name]
        if part is Part.INPUT and is_optional:
            lines.append(f"also = {_toml([NULL])}{GUESS}: checked too, but not timed")
        if part is Part.UNCHECKED:
            lines.append("in_place = true  # it differs from run to run, so it is not checked")
        if part in (Part.OUTPUT, Part.UPDATED):
            lines.append("output = true  # must match what the baseline's code makes")
            if not parameter.meaning.struct:
                lines.append('# expect = "..."  # a formula, if it has one')
        return lines

    def _argument(self, parameter: Parameter, position: int) -> list[str]:
        lines = ["", "[[args]]", f'name = "{parameter.name}"']
        if parameter.role == "sampler":
            modes = ['sampler = "clamp_to_edge"', 'filter = "nearest"', "normalized = false"]
            return lines + [mode + GUESS for mode in modes]
        lines.append(f'{parameter.role} = "{parameter.type}"')
        if parameter.role == "scalar":
            lines.append(f"value = {self._value(parameter, position)}")
            if others := self._other_values(parameter):
                lines.append(f"also = {_toml(others)}{GUESS}: checked too, but not timed")
            return lines
        if parameter.role == "local":
            share = LOCAL_BYTES // sum(p.role == "local" for p in self.kernel.parameters)
            count = max(share // parameter.element_bytes, math.prod(self.guess.group))
            return [*lines, f"count = {count}{GUESS}"]
        if parameter.role == "image":
            lines += [
                f'order = "RGBA"{GUESS}',
                f'channel = "{self.hints.channels[parameter.name]}"{GUESS}',
            ]
        return lines + self._contents(parameter)

    def _launch(self) -> list[str]:
        guess = self.guess

        def each_way(values: list[object]) -> str:
            return _toml(values[0] if guess.dimensions == 1 else values)

        sides = guess.group or (1,) * guess.dimensions
        whole = "n" if guess.group or not guess.offset else f"n - {2 * guess.offset}"
        fits = [all(size % side == 0 for size in self.sizes) for side in sides]
        ranges = [
            whole if ok else f"round_up(n, {side})" for side, ok in zip(sides, fits, strict=True)
        ]
        sizes = [
            f"2^{n.bit_length() - 1}" if n > 1024 and n.bit_count() == 1 else n for n in self.sizes
        ]
        lines = [
            f"sizes = {_toml(sizes)}{GUESS}: the values of n",
            f"global = {each_way([*ranges])}{GUESS}",
        ]
        if guess.group:
            why = "  # the kernel requires it" if self.kernel.required_group else GUESS
            lines.append(f"local = {each_way([*guess.group])}{why}")
        if guess.offset:
            why = ": from 0, it reaches before the start of a buffer"
            lines.append(f"offset = {each_way([guess.offset] * guess.dimensions)}{GUESS}{why}")
        if guess.rtol:
            lines.append(f"rtol = {guess.rtol}{GUESS}: its rounding differs from run to run")
        return lines

    def text(self, folder: Path | None = None) -> str:
        """For a file in `folder`, or with absolute paths."""
        source = self.source

        def place(path: Path) -> str:
            return json.dumps(
                os.path.relpath(path.resolve(), folder) if folder else str(path.resolve()),
                ensure_ascii=False,
            )

        lines = [f'name = "{self.kernel.name[:100]}"', f"source = {place(source.path)}"]
        if source.includes:
            lines.append(f"include = [{', '.join(map(place, source.includes))}]")
        if source.options:
            lines.append(f"options = {_toml(source.flags)}")
        lines += [f'kernel = "{self.kernel.name}"', *self._launch()]
        if source.defines or source.guessed:
            lines += ["", "[defines]"]
        lines += [f"{name} = {_toml(value)}" for name, value in source.defines.items()]
        lines += [
            f"{name} = {_toml(v)}{GUESS}: nothing defines it"
            for name, v in self.guessed_macros.items()
        ]
        for position, parameter in enumerate(self.kernel.parameters):
            lines += self._argument(parameter, position)
        return "\n".join(lines) + "\n"
