"""Turns a case of a manifest into a plan for clperf_manifest, which measures and verifies it.

perf/src/cli/plan.hpp is the other end.
"""

import contextlib
import json
import math
import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from clperf.manifests import expressions, images, loading, pictures, terms
from clperf.manifests.arrays import Array, Arrays, Drawing
from clperf.manifests.cl_types import CODES, ClType, Field
from clperf.manifests.model import Argument, Loop, Manifest, Role, Step, is_file
from clperf.manifests.sequences import Launch, Unrolling
from clperf.model.errors import ClperfError, UnfitError, UsageError
from clperf.model.job import Job
from clperf.model.outputs import TOO_WIDE, Checked, is_too_wide
from clperf.model.pace import FRESH_TRIALS
from clperf.model.results import UNVERIFIED, Result
from clperf.model.tuning import tuning_path
from clperf.system import machine
from clperf.system.files import MemoryFile

NOTE = f"{UNVERIFIED}: the manifest says verify = false"
# An output's expected values, an expression's operands in double precision, and its temporaries.
HOST_BYTES_A_SCALAR = 32
# A device may round to either neighbour when it writes a normalised channel.
NORMALISED_LEVELS = 1

Variables = dict[str, expressions.Value]
Data = dict[tuple[str, str], MemoryFile]
"""By the buffer's name, and "initial", "expected", "if_wrong", or "fresh" and a number."""


@dataclass(frozen=True)
class _Worked:
    data: Data
    helpers: dict[str, list[Path]]


# Every process of a comparison needs its side's data again.
_recent: dict[str, _Worked] = {}
SIDES = 2
_ranges: WeakKeyDictionary[MemoryFile, tuple[float, float]] = WeakKeyDictionary()


def _bytes_of(values: list[Any], kind: ClType, lanes: int, name: str) -> bytes:
    if not kind.is_float and not all(
        np.iinfo(kind.dtype).min <= lane <= np.iinfo(kind.dtype).max for lane in values
    ):
        raise UsageError(f'argument "{name}": {values[0]} does not fit in {kind.name}')
    return np.resize(np.array(values, dtype=object).astype(kind.dtype), lanes).tobytes()


def _scalar_bytes(arg: Argument, variables: Variables) -> bytes:
    if arg.raw:
        return bytes.fromhex(arg.raw)
    if arg.struct is None:
        values = list(np.ravel(np.array(variables[arg.name], dtype=object)))
        return _bytes_of(values, arg.cl_type, arg.cl_type.stored_lanes, arg.name)
    whole = bytearray(arg.struct.bytes)
    for each in arg.struct.fields:
        kind = each.cl_type
        values = [
            expressions.evaluate(text, variables)
            if kind.is_float
            else expressions.whole(text, variables, -(2**63))
            for text in each.entry_in(arg.fields) or []
        ]
        part = _bytes_of(values, kind, each.lanes, f"{arg.name}.{each.path}")
        whole[each.offset : each.offset + len(part)] = part
    return bytes(whole)


def _layout_checks(args: list[Argument]) -> str:
    """Keeps a source from building if the device lays out a struct otherwise than libclang."""
    sizes = {arg.type: arg.struct.bytes for arg in args if arg.struct}
    return "".join(
        f'#line 1 "the size of {name} on the host"\n'
        f"typedef char clperf_same_size_{i}[sizeof({name}) == {size} ? 1 : -1];\n"
        for i, (name, size) in enumerate(sizes.items())
    )


@dataclass(frozen=True)
class Instance:
    """A manifest at one size, with one value for each define."""

    manifest: Manifest
    job: Job
    tuning: dict[str, int]
    tuning_source: str
    macros: dict[str, str]
    variables: Variables
    shapes: dict[str, tuple[int, ...]]
    drawing: Drawing

    @classmethod
    def of(cls, job: Job) -> "Instance":
        manifest = loading.load(job.executable, job.kernel_dir)
        if old := job.checked_as:
            manifest = terms.with_checks_of(manifest, loading.load(old), old.resolve().parent)
        stored = next((name for name in job.device.tuning_files if name in manifest.tuning), "")
        given = manifest.tuning.get(stored, {}) | dict(job.tune)
        tuning = {
            name: given[name] if given.get(name) in values else values[0]
            for name, values in manifest.tune.items()
        }
        source = "--tune" if job.tune else str(tuning_path(Path(), stored))
        macros = manifest.macros(dict(job.case.params), tuning)
        manifest = manifest.resolved(macros)
        variables = manifest.variables(job.case.size, macros)
        source = source if given else "default"
        shapes, drawing = manifest.shapes(variables), Drawing(former_names=dict(job.drawn_as))
        return cls(manifest, job, tuning, source, macros, variables, shapes, drawing)

    def _bytes(self, arg: Argument) -> int:
        return math.prod(self.shapes[arg.name]) * arg.element_bytes

    def touched_bytes(self) -> int:
        manifest = self.manifest
        return sum(self._bytes(arg) * (1 + manifest.is_restored(arg)) for arg in manifest.buffers)

    def require_room(self) -> None:
        device, buffers = self.job.device, self.manifest.buffers
        for arg in buffers:
            if self._bytes(arg) > (device.allocation_bytes or math.inf):
                limit = f"the device's limit of {device.allocation_bytes}"
                raise UnfitError(
                    f"{arg.name} does not fit: {self._bytes(arg)} bytes is over {limit}"
                )
        needed = self.touched_bytes()
        on_host = sum(self._bytes(arg) for arg in buffers if arg.has_init)
        if any(arg.has_formula for arg in buffers):
            scalars = sum(self._bytes(arg) // arg.cl_type.dtype.itemsize for arg in buffers)
            on_host = HOST_BYTES_A_SCALAR * scalars
        if self.job.fresh_seed:
            on_host += FRESH_TRIALS * sum(self._bytes(arg) for arg in buffers if arg.has_init)
        for place, amount, room in (
            ("device", needed, device.memory_bytes),
            ("host", on_host, machine.available_memory()),
        ):
            if amount > room:
                sizes = f"it needs {amount} bytes, and there are {room}"
                raise UnfitError(f"the case does not fit on the {place}: {sizes}")

    def ranges(self, step: Step, variables: Variables | None = None) -> tuple[list[int], list[int]]:
        whole, group = (
            [expressions.whole(text, variables or self.variables) for text in texts]
            for texts in (step.global_size, step.local_size)
        )
        if math.prod(whole) >= 2**63:
            raise UnfitError(f"the case does not fit: it has {math.prod(whole)} work-items")
        for items, in_group in zip(whole, group, strict=False):
            if items % in_group:
                raise UsageError(
                    f"global is {items}, which is no multiple of local, {in_group}; use "
                    "round_up, and have the kernel check its index"
                )
        return whole, group

    def work_items(self) -> int:
        """Of its largest launch."""
        return max(math.prod(self.ranges(step)[0]) for step in self.manifest.steps)

    def _argument(self, arg: Argument, launch: Launch, variables: Variables) -> dict[str, Any]:
        fields: dict[str, Any] = {"name": arg.name, "kind": arg.role, "type": arg.type}
        if arg.role is Role.SCALAR:
            return fields | {"value": list(_scalar_bytes(arg, variables))}
        if arg.role is Role.SAMPLER:
            modes = [images.ADDRESSING[arg.type], images.FILTERS[arg.filter]]
            return fields | {"value": [int(arg.normalized), *modes]}
        if arg.role is Role.LOCAL or arg.within:
            count = math.prod(expressions.whole(text, variables) for text in arg.shape)
            fields["bytes"] = min(count * arg.element_bytes, 2**40)
            fields["start"] = min(expressions.whole(arg.start or "0", variables, 0), 2**40)
        name = arg.name if arg.has_memory else arg.within
        return fields | {"buffer": launch.roles.get(name, name)}

    def _variables_at(self, counters: dict[str, int]) -> Variables:
        if not any(counters):
            return self.variables
        return self.manifest.variables(self.job.case.size, self.macros, counters)

    def _step(self, launch: Launch) -> dict[str, Any]:
        step, variables = launch.step, self._variables_at(launch.counters)
        named = {arg.name: arg for arg in self.manifest.args}
        passed = (named[name] for name in (named if step.args is None else step.args))
        whole, group = self.ranges(step, variables)
        return {
            "kernel": step.kernel,
            "global": whole,
            "local": group,
            "offset": [min(expressions.whole(text, variables, 0), 2**62) for text in step.offset],
            "lists_arguments": step.args is not None,
            "arguments": [self._argument(arg, launch, variables) for arg in passed],
        }

    def sequence(self) -> tuple[list[dict[str, Any]], list[int], dict[str, str]]:
        """Each different launch, their order, and the buffers' roles at the end."""

        def passes(loop: Loop, counters: dict[str, int]) -> int:
            for names in (names for names in loop.swap if len({self.shapes[n] for n in names}) > 1):
                raise UsageError(f"{' and '.join(names)} are swapped, and differ in shape")
            return expressions.whole(loop.repeat, self._variables_at(counters), 0)

        unrolling = Unrolling(passes)
        numbers: dict[str, int] = {}
        order = [
            numbers.setdefault(json.dumps(self._step(launch)), len(numbers))
            for launch in unrolling.launches(self.manifest.steps, {})
        ]
        if not order:
            raise UsageError("its loops launch nothing")
        return list(map(json.loads, numbers)), order, unrolling.roles

    def _worked_out(self, arrays: Arrays) -> _Worked:
        manifest, found = self.manifest, {}
        filled = [arg for arg in manifest.buffers if arg.has_init]
        for arg in filled:
            found[arg.name, "initial"] = arrays.initial(arg)
        for arg in (arg for arg in manifest.buffers if arg.has_formula and manifest.verify):
            found[arg.name, "expected"] = arrays.expected(arg)
        for trial in range(FRESH_TRIALS if self.job.fresh_seed else 0):
            fresh = arrays.renewed(self.job.fresh_seed + trial)
            files = [(arg, fresh.initial(arg)) for arg in filled]
            found |= {(arg.name, f"fresh {trial}"): file for arg, file in files if arg.is_input}
        return _Worked(found, arrays.helpers)

    def _worked(self) -> _Worked:
        manifest, job, buffers = self.manifest, self.job, self.manifest.buffers
        texts = [t for arg in buffers for t in sum(arg.fields.values(), [arg.init, arg.expect])]
        used = {name for t in texts if t and not is_file(t) for name in expressions.names_in(t)}
        # Tuning changes no answer, so its candidates can share their data.
        variables = {k: v for k, v in self.variables.items() if k in used or k not in manifest.tune}
        folder = job.executable.resolve().parent
        arrays = Arrays(folder, variables, self.shapes, job.case.size, job.seed, self.drawing)
        if replace(self.drawing, former_names={}) != Drawing():
            return self._worked_out(arrays)
        key = repr([arrays, buffers, job.fresh_seed, manifest.verify])
        found = _recent.pop(key, None)
        while found is None and len(_recent) >= SIDES:
            del _recent[next(iter(_recent))]
        return _recent.setdefault(key, found or self._worked_out(arrays))

    def data(self) -> Data:
        return self._worked().data

    def helpers(self) -> dict[str, list[Path]]:
        """For each output, the user's modules that its reference function imports."""
        if any(arg.reference for arg in self.manifest.buffers):
            # A function that fails has its say when the case is run.
            with contextlib.suppress(ClperfError):
                self.require_room()
                return self._worked().helpers
        return {}

    def _tolerance(self, text: str) -> float | None:
        if not text:
            return None
        value = expressions.evaluate(text, self.variables)
        if isinstance(value, np.ndarray) or not 0 <= value < math.inf:
            raise UsageError(f'the tolerance "{text}" is not a finite number from 0 up')
        return float(value)

    def closeness(self, arg: Argument) -> dict[str, float | None]:
        """None stands for the runner's default."""
        rtol, atol = self._tolerance(arg.rtol), self._tolerance(arg.atol)
        if arg.role is Role.IMAGE and (scale := images.full_scale(arg.channel)):
            return {"rtol": None, "atol": NORMALISED_LEVELS if atol is None else atol * scale}
        scalars = [each.cl_type for each in arg.struct.fields] if arg.struct else [arg.cl_type]
        inexact = any(kind.is_float for kind in scalars)
        return {"rtol": rtol if inexact else None, "atol": atol if inexact else None}

    def _image(self, arg: Argument) -> dict[str, Any]:
        return {
            "kind": images.KINDS[arg.type][0],
            "order": images.ORDERS[arg.order][0],
            "channel": images.CHANNELS[arg.channel][0],
            "region": [*reversed(self.shapes[arg.name]), 1, 1][:3],
        }

    def _buffer(self, arg: Argument, data: Data, roles: dict[str, str]) -> dict[str, Any]:
        kind, is_image = arg.cl_type, arg.role is Role.IMAGE
        paths = {part: file.path for (name, part), file in data.items() if name == arg.name}
        fields = arg.struct.fields if arg.struct else [Field("", kind.scalar, 0, kind.lanes)]
        return self.closeness(arg) | {
            "name": arg.name,
            "type": CODES[kind.scalar],
            "scalars": self._bytes(arg) // kind.dtype.itemsize,
            "element_bytes": arg.element_bytes,
            # In the order of their names, so that a struct can be rearranged.
            "fields": [
                {
                    "name": f.path and f".{f.path}",
                    "type": CODES[f.scalar],
                    "offset": f.offset,
                    "lanes": f.lanes,
                }
                for f in sorted(fields, key=lambda each: each.path)
            ],
            "image": self._image(arg) if is_image else None,
            "picture": self.shapes[arg.name] if is_image else [],
            "initial": paths.get("initial", ""),
            "expected": paths.get("expected", ""),
            "if_wrong": paths.get("if_wrong", ""),
            "fresh": [path for part, path in paths.items() if part.startswith("fresh")],
            "restored": self.manifest.is_restored(arg),
            "matches_reference": arg.output,
            "ends_in": roles.get(arg.name, arg.name),
        }

    def _amount(self, text: str) -> int:
        return min(expressions.whole(text, self.variables, 0), 2**64 - 1)

    def plan(self) -> tuple[dict[str, Any], Data]:
        manifest, case = self.manifest, self.job.case
        self.require_room()
        steps, order, roles = self.sequence()
        pictured = [a for a in manifest.buffers if a.role is Role.IMAGE and a.has_formula]
        data = self.data() | {(arg.name, "if_wrong"): MemoryFile() for arg in pictured}
        return {
            "name": case.workload,
            "type": CODES.get(case.type, "f4"),
            "parameters": case.params,
            "source_name": manifest.source_name,
            "source": manifest.text(self.macros) + _layout_checks(manifest.args),
            "options": manifest.options,
            "buffers": [self._buffer(arg, data, roles) for arg in manifest.buffers],
            "steps": steps,
            "order": order,
            "bytes": self._amount(manifest.bytes) if manifest.bytes else self.touched_bytes(),
            "items": self._amount(manifest.items),
            "needs_fp64": any(arg.type.startswith("double") for arg in manifest.args),
            "verify": manifest.verify,
        }, data

    def expected(self, arg: Argument, data: Data) -> Array:
        kind = arg.cl_type
        wider = np.float64 if kind.is_float else kind.dtype
        return np.memmap(data[arg.name, "expected"].path, wider, "r")

    def _accepts_a_constant(self, arg: Argument, data: Data) -> bool:
        given = self.closeness(arg)
        if not (arg.has_formula and self.manifest.verify and (arg.rtol or arg.atol)):
            return False
        file = data[arg.name, "expected"]
        if file not in _ranges:
            values = self.expected(arg, data).reshape(-1, arg.cl_type.stored_lanes)
            lanes = values[:, : arg.cl_type.lanes]
            _ranges[file] = float(np.fmin.reduce(lanes, None)), float(np.fmax.reduce(lanes, None))
        return is_too_wide(*_ranges[file], given["rtol"] or 0, given["atol"] or 0)

    def _with_idle_checks(self, data: Data, result: Result) -> Result:
        formulas = [arg for arg in self.manifest.buffers if arg.has_formula]
        idle = [arg.name for arg in formulas if self._accepts_a_constant(arg, data)]
        said = [f"{name} is {TOO_WIDE}, so it checks nothing" for name in idle]
        result = replace(result, warnings=result.warnings + said)
        if idle and len(idle) == len(formulas) and result.checked is Checked.HOST:
            return replace(result, verified=False, message=f"{UNVERIFIED}: {said[0]}")
        return result

    def _pictures(self, data: Data) -> Iterator[str]:
        for arg in self.manifest.buffers:
            if (file := data.get((arg.name, "if_wrong"))) and os.path.getsize(file.path):
                kind = arg.cl_type
                shape = (-1, self.shapes[arg.name][-1], kind.lanes)
                expected = self.expected(arg, data).reshape(shape)
                found = np.memmap(file.path, kind.dtype, "r").reshape(shape)
                yield pictures.draw_difference(expected, found, f"{self.job.case.name} {arg.name}")

    def complete(self, data: Data, result: Result) -> Result:
        result = self._with_idle_checks(data, result) if result.ok else result
        message = "; ".join([result.message, *self._pictures(data)])
        return replace(
            result,
            message=NOTE if result.ok and not self.manifest.verify else message,
            tuning_entry=self.manifest.name if self.tuning else "",
            tuning_source=self.tuning_source if self.tuning else "",
            tuning_files=self.job.device.tuning_files,
            tuning=self.tuning,
            tuning_candidates=self.manifest.tune,
        )
