"""Turns a case of a manifest into a plan for clperf_manifest, which measures and verifies it.

perf/src/cli/plan.hpp is the other end.
"""

import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from clperf.manifests import expressions, loading
from clperf.manifests.arrays import Array, Arrays
from clperf.manifests.cl_types import CODES, ClType
from clperf.manifests.model import Argument, Manifest, Role, Step, is_npy
from clperf.model.errors import UnfitError, UsageError
from clperf.model.job import Job
from clperf.model.results import UNVERIFIED, Result
from clperf.model.tuning import tuning_path
from clperf.system import machine
from clperf.system.files import MemoryFile

NOTE = f"{UNVERIFIED}: the manifest says verify = false"
# The default rtol, in roundings of the output's type: a short formula, or one call of a function
# as inexact as OpenCL allows, which is 16 units in the last place.
ROUNDINGS = 32
HALF_ROUNDINGS = 4
# An output's expected values, an expression's operands in double precision, and its temporaries.
HOST_BYTES_A_SCALAR = 32


def _file_of(array: Array, kind: ClType) -> MemoryFile:
    if kind.lanes == 3:
        array = np.pad(array.reshape(-1, 3), ((0, 0), (0, 1)))
    return MemoryFile(np.ascontiguousarray(array).reshape(-1).data)


_Data = dict[tuple[str, str], MemoryFile]
"""By the buffer's name, and "initial" or "expected"."""

# Every process of a comparison needs its side's data again.
_recent: dict[str, _Data] = {}
SIDES = 2


@dataclass(frozen=True)
class Instance:
    """A manifest at one size, with one value for each define."""

    manifest: Manifest
    job: Job
    tuning: dict[str, int]
    tuning_source: str
    macros: dict[str, str]
    variables: dict[str, expressions.Value]
    shapes: dict[str, tuple[int, ...]]

    @classmethod
    def of(cls, job: Job) -> "Instance":
        manifest = loading.load(job.executable, job.kernel_dir)
        stored = next((name for name in job.device.tuning_files if name in manifest.tuning), "")
        given = manifest.tuning.get(stored, {}) | dict(job.tune)
        tuning = {
            name: given[name] if given.get(name) in values else values[0]
            for name, values in manifest.tune.items()
        }
        source = "--tune" if job.tune else str(tuning_path(Path(), stored))
        macros = manifest.macros(dict(job.case.params), tuning)
        variables = manifest.variables(job.case.size, macros)
        source = source if given else "default"
        return cls(manifest, job, tuning, source, macros, variables, manifest.shapes(variables))

    def _bytes(self, arg: Argument) -> int:
        return math.prod(self.shapes[arg.name]) * arg.cl_type.bytes

    def require_room(self) -> None:
        device, buffers = self.job.device, self.manifest.buffers
        for arg in buffers:
            if self._bytes(arg) > (device.allocation_bytes or math.inf):
                limit = f"the device's limit of {device.allocation_bytes}"
                raise UnfitError(
                    f"{arg.name} does not fit: {self._bytes(arg)} bytes is over {limit}"
                )
        needed = sum(self._bytes(arg) * (1 + arg.is_restored) for arg in buffers)
        scalars = sum(self._bytes(arg) // arg.cl_type.dtype.itemsize for arg in buffers)
        for place, amount, room in (
            ("device", needed, device.memory_bytes),
            ("host", HOST_BYTES_A_SCALAR * scalars, machine.available_memory()),
        ):
            if amount > room:
                sizes = f"it needs {amount} bytes, and there are {room}"
                raise UnfitError(f"the case does not fit on the {place}: {sizes}")

    def ranges(self, step: Step) -> tuple[list[int], list[int]]:
        whole, group = (
            [expressions.whole(text, self.variables) for text in texts]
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

    def _scalar_bytes(self, arg: Argument) -> list[int]:
        kind, value = arg.cl_type, np.ravel(np.array(self.variables[arg.name], dtype=object))
        if not kind.is_float and not all(
            np.iinfo(kind.dtype).min <= lane <= np.iinfo(kind.dtype).max for lane in value
        ):
            raise UsageError(f'argument "{arg.name}": {value[0]} does not fit in {kind.name}')
        return list(np.resize(value.astype(kind.dtype), kind.stored_lanes).tobytes())

    def _step(self, step: Step) -> dict[str, Any]:
        named = {arg.name: arg for arg in self.manifest.args}
        arguments = [
            {
                "name": arg.name,
                "kind": arg.role,
                "type": arg.type,
                "value": self._scalar_bytes(arg) if arg.role is Role.SCALAR else [],
                "local_bytes": min(self._bytes(arg), 2**40) if arg.role is Role.LOCAL else 0,
            }
            for arg in (named[name] for name in (named if step.args is None else step.args))
        ]
        whole, group = self.ranges(step)
        fields = {"kernel": step.kernel, "global": whole, "local": group}
        return fields | {"lists_arguments": step.args is not None, "arguments": arguments}

    def data(self) -> _Data:
        manifest, folder = self.manifest, self.job.executable.resolve().parent
        buffers = manifest.buffers
        texts = [t for arg in buffers for t in (arg.init, arg.expect) if t and not is_npy(t)]
        used = {name for text in texts for name in expressions.names_in(text)}
        # Tuning changes no answer, so its candidates can share their data.
        variables = {k: v for k, v in self.variables.items() if k in used or k not in manifest.tune}
        arrays = Arrays(folder, variables, self.shapes, self.job.case.size, self.job.seed)
        key = repr([folder, buffers, variables, self.shapes, arrays.seed, manifest.verify])
        found = _recent.pop(key, None)
        if found is None:
            while len(_recent) >= SIDES:
                del _recent[next(iter(_recent))]
            found = {}
            for arg in (arg for arg in buffers if arg.init):
                found[arg.name, "initial"] = _file_of(arrays.initial(arg), arg.cl_type)
            for arg in (arg for arg in buffers if arg.is_output and manifest.verify):
                found[arg.name, "expected"] = _file_of(arrays.expected(arg), arg.cl_type)
        return _recent.setdefault(key, found)

    def _tolerance(self, text: str, default: float) -> float:
        value = expressions.evaluate(text, self.variables) if text else default
        if isinstance(value, np.ndarray) or not 0 <= value < math.inf:
            raise UsageError(f'the tolerance "{text}" is not a finite number from 0 up')
        return float(value)

    def _buffer(self, arg: Argument, data: _Data) -> dict[str, Any]:
        kind = arg.cl_type
        roundoff = float(np.finfo(kind.dtype).eps) / 2 if kind.is_float else 0
        roundings = HALF_ROUNDINGS if kind.scalar == "half" else ROUNDINGS
        paths = {part: file.path for (name, part), file in data.items() if name == arg.name}
        return {
            "name": arg.name,
            "type": CODES[kind.scalar],
            "scalars": self._bytes(arg) // kind.dtype.itemsize,
            "lanes": kind.lanes,
            "initial": paths.get("initial", ""),
            "expected": paths.get("expected", ""),
            "restored": arg.is_restored,
            "rtol": self._tolerance(arg.rtol, roundings * roundoff),
            "atol": self._tolerance(arg.atol, 0),
        }

    def _amount(self, text: str) -> int:
        return min(expressions.whole(text, self.variables, 0), 2**64 - 1)

    def plan(self) -> tuple[dict[str, Any], _Data]:
        manifest, case = self.manifest, self.job.case
        self.require_room()
        steps = [self._step(step) for step in manifest.steps]
        data = self.data()
        touched = sum(self._bytes(arg) * (1 + arg.is_restored) for arg in manifest.buffers)
        macros = "".join(f"#define {name} {value}\n" for name, value in self.macros.items())
        return {
            "name": case.workload,
            "type": CODES.get(case.type, "f4"),
            "parameters": case.params,
            "source_name": manifest.source_name,
            "source": f'#line 1 "defines"\n{macros}{manifest.source}',
            "options": manifest.options,
            "buffers": [self._buffer(arg, data) for arg in manifest.buffers],
            "steps": steps,
            "bytes": self._amount(manifest.bytes) if manifest.bytes else touched,
            "items": self._amount(manifest.items),
            "needs_fp64": any(arg.cl_type.scalar == "double" for arg in manifest.args),
            "verify": manifest.verify,
        }, data

    def complete(self, result: Result) -> Result:
        return replace(
            result,
            message=NOTE if result.ok and not result.verified else result.message,
            tuning_entry=self.manifest.name if self.tuning else "",
            tuning_source=self.tuning_source if self.tuning else "",
            tuning_files=self.job.device.tuning_files,
            tuning=self.tuning,
            tuning_candidates=self.manifest.tune,
        )
