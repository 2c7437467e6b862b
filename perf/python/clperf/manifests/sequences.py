"""A manifest's launches: reads its steps and loops, and unrolls them."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from clperf.manifests import keys
from clperf.manifests.keys import at
from clperf.manifests.model import Argument, Loop, Step
from clperf.model.errors import UsageError
from clperf.system import toml_files

LAUNCH_KEYS = ["kernel", "global", "local", "offset"]
LOOP_KEYS = ["repeat", "index", "swap"]
DEEPEST, MOST_PASSES = 4, 100_000


def _step(fields: dict[str, Any], names: list[str], loops: list[Loop]) -> Step:
    whole, group, offset = (keys.texts(fields, key, 3) for key in ("global", "local", "offset"))
    listed = keys.texts(fields, "args") if "args" in fields else None
    step = Step(keys.text(fields, "kernel"), whole, group, listed, offset, loops)
    for key, value in (("kernel", step.kernel), ("global", whole)):
        if not value:
            raise UsageError(f'it has no "{key}"')
    for key, value in (("local", group), ("offset", offset)):
        if value and len(value) != len(whole):
            raise UsageError(f"{key} must have as many dimensions as global")
    for name in (name for name in listed or [] if name not in names):
        raise UsageError(f'there is no argument "{name}"; {toml_files.suggestion(name, names)}')
    return step


def _swaps(given: object, args: list[Argument]) -> list[list[str]]:
    nested = isinstance(given, list) and all(isinstance(each, list) for each in given)
    swaps = [
        keys.texts({"swap": each}, "swap")
        for each in (given if isinstance(given, list) and nested else [given])
    ]
    buffers = {arg.name: arg for arg in args if arg.has_memory}
    for names in swaps:
        for name in (name for name in names if name not in buffers):
            advice = toml_files.suggestion(name, list(buffers))
            raise UsageError(f'swap: there is no buffer "{name}"; {advice}')
        kinds = {(a.role, a.type, a.order, a.channel) for a in map(buffers.__getitem__, names)}
        if len(set(names)) < max(len(names), 2) or len(kinds) > 1:
            raise UsageError('swap takes buffers of one type, as in swap = ["before", "after"]')
    return swaps


@dataclass
class _Reader:
    args: list[Argument]
    loops_seen: int = 0

    def _loops(self, fields: dict[str, Any], outer: list[Loop]) -> list[Loop]:
        if "repeat" not in fields:
            for key in fields.keys() & LOOP_KEYS:
                raise UsageError(f'"{key}" needs a "repeat" beside it')
            return outer
        index = keys.identifier(keys.text(fields, "index")) if "index" in fields else ""
        if index and index in (loop.index for loop in outer):
            raise UsageError(f'an outer loop has the index "{index}" already')
        self.loops_seen += 1
        swaps = _swaps(fields.get("swap", []), self.args)
        return [*outer, Loop(self.loops_seen, keys.text(fields, "repeat", "1"), index, swaps)]

    def steps(
        self, own: dict[str, Any], shared: dict[str, Any], outer: list[Loop], depth: int = 0
    ) -> list[Step]:
        """What a step leaves out, it takes from the table around it."""
        shared = shared | {key: own[key] for key in (*LAUNCH_KEYS, "args") if key in own}
        loops, steps = self._loops(own, outer), []
        for number, table in enumerate(keys.tables(own, "steps"), start=1):
            with at(f"step {number}"):
                allowed = [*LAUNCH_KEYS, *LOOP_KEYS, "args"]
                if depth < DEEPEST:
                    allowed.append("steps")
                steps += self.steps(toml_files.fields(table, [], allowed), shared, loops, depth + 1)
        return steps or [_step(shared, [arg.name for arg in self.args], loops)]


def read(top: dict[str, Any], args: list[Argument]) -> list[Step]:
    return _Reader(args).steps({key: top[key] for key in top.keys() - {"args"}}, {}, [])


@dataclass(frozen=True)
class Launch:
    step: Step
    counters: dict[str, int]
    roles: dict[str, str]
    """The buffer that stands for each that has been swapped."""


@dataclass
class Unrolling:
    passes_of: Callable[[Loop, dict[str, int]], int]
    roles: dict[str, str] = field(default_factory=dict)
    """As they are after the launches so far."""
    _passes: int = 0

    def launches(
        self, steps: list[Step], counters: dict[str, int], depth: int = 0
    ) -> Iterator[Launch]:
        for inner, group in itertools.groupby(steps, lambda step: step.loops[depth : depth + 1]):
            if not inner:
                yield from (Launch(step, counters, self.roles) for step in group)
                continue
            loop, body = inner[0], list(group)
            for count in range(self.passes_of(loop, counters)):
                self._passes += 1
                if self._passes > MOST_PASSES:
                    raise UsageError(f"its loops make over {MOST_PASSES} passes")
                for names in loop.swap if count else []:
                    held = [self.roles.get(name, name) for name in names]
                    self.roles = self.roles | dict(zip(names, held[1:] + held[:1], strict=True))
                yield from self.launches(body, counters | {loop.index: count}, depth + 1)
