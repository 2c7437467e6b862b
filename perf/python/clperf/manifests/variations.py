"""The variations that a manifest allows, and the plan of each."""

import itertools
import math
import random
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np

from clperf.manifests import expressions, terms
from clperf.manifests.arrays import Drawing, is_affected
from clperf.manifests.model import NULL, Argument, Manifest, Role, Step, is_file
from clperf.manifests.plans import Data, Instance
from clperf.model.errors import ClperfError, UnfitError
from clperf.model.job import Job
from clperf.model.variations import (
    MOST_BYTES_AT_OWN_SIZE,
    OF_VALUES,
    Candidate,
    Kind,
    Variation,
    prime_below,
)

# Enough for several work-groups and for rare branches, and still a matter of milliseconds.
MOST_WORK_ITEMS, MOST_ELEMENTS = 4096, 1 << 17
# One work-group of a common size, or else as many as a simulator can still afford.
SIMULATED_WORK_ITEMS = (256, 1024)
MOST_SUBJECTS = 6
SPARE_WORK_ITEMS = 3
# Other values of scalars, such as offsets, may reach further into the buffers.
MOST_MIXTURES, ROOM = 12, 2
_ASKS_FOR_SIDES = re.compile(r"get_(global_size|image_(width|height|dim))")


def _halved(text: str) -> str:
    return re.sub(r"\bn\b", "(n // 2)", text)


def _at(texts: list[str], place: int) -> list[str]:
    return [_halved(text) if i == place else text for i, text in enumerate(texts)]


def _step(step: Step, variation: Variation, *, rounds_up: bool) -> Step:
    whole = step.global_size
    if variation.kind is Kind.SPARE:
        more = step.local_size or [str(SPARE_WORK_ITEMS)] * len(whole)
        whole = [
            f"({items}) + ({spare})" if variation.axis in (None, axis) else items
            for axis, (items, spare) in enumerate(zip(whole, more, strict=True))
        ]
    elif variation.axis is not None:
        whole = _at(whole, variation.axis)
    if variation.turned:
        whole = whole[::-1]
    if rounds_up and step.local_size:
        whole = [f"round_up({a}, {b})" for a, b in zip(whole, step.local_size, strict=True)]
    return replace(step, global_size=whole)


def _argument(arg: Argument, variation: Variation, dimensions: int) -> Argument:
    """The old code is the oracle for every output."""
    if variation.kind is Kind.OBLONG and arg.name == variation.subject:
        return replace(arg, value=list(map(_halved, arg.value)))
    if variation.scalars.get(arg.name) == NULL:
        return replace(arg, shape=["0"], init="", fields={}, in_place=False)
    if arg.name in variation.scalars:
        return replace(arg, value=[variation.scalars[arg.name]])
    if variation.scalars and arg.role is Role.BUFFER and arg.has_memory and not is_file(arg.init):
        arg = replace(arg, shape=[f"{ROOM} * ({arg.shape[0]})", *arg.shape[1:]])
    reshapes = variation.kind is Kind.OBLONG and not variation.keeps_shapes
    if reshapes and variation.axis is not None and len(arg.shape) == dimensions:
        arg = replace(arg, shape=_at(arg.shape, dimensions - 1 - variation.axis))
    return replace(arg, expect="", reference="", output=arg.is_output)


def _numbers(manifest: Manifest) -> set[str]:
    return {arg.name for arg in manifest.args if arg.is_number}


def _fits_its_groups(one: Instance) -> bool:
    try:
        return all(one.ranges(step) for step in one.manifest.steps)
    except ClperfError:
        return False


@dataclass(frozen=True)
class Varied:
    """A case in one variation. With `Job.checked_as`, it has the inputs of that older manifest."""

    variation: Variation
    as_written: Instance
    """At the variation's size and with its values."""
    instance: Instance

    @classmethod
    def of(cls, job: Job, variation: Variation) -> Self:
        """Raises ClperfError if the manifest rules it out."""
        job = job.at_size(variation.size)
        own = old = Instance.of(job)
        if job.checked_as:
            old = Instance.of(replace(job, executable=job.checked_as, checked_as=None))
        launches = ([step.global_size for step in one.manifest.steps] for one in (own, old))
        is_same_launch = next(launches) == next(launches)
        if not is_same_launch and (variation.kind is Kind.SPARE or variation.axis is not None):
            raise UnfitError("its launch is not the old one")
        renamed = terms.renamed_in(own.manifest, old.manifest)
        # A new scalar may be worked out from n, and would not follow the one that is varied.
        added = _numbers(own.manifest) - {
            renamed.get(name, name) for name in _numbers(old.manifest)
        }
        if added and variation.kind in (Kind.OBLONG, Kind.SCALARS):
            raise UnfitError(f"it has a new scalar, {min(added)}")
        here = variation.with_names(renamed)
        former_names = {new: was for was, new in renamed.items()}
        ties = sorted(value for value in old.variables.values() if isinstance(value, float))
        own = replace(own, drawing=Drawing(here, former_names, tuple(ties)))
        # Only a kernel that has shown that it guards its tail is held to that.
        rounds_up = is_same_launch and (variation.axis is not None or not _fits_its_groups(old))
        dimensions = len(own.manifest.steps[0].global_size)
        manifest = replace(
            own.manifest,
            args=[_argument(arg, here, dimensions) for arg in own.manifest.args],
            steps=[_step(step, here, rounds_up=rounds_up) for step in own.manifest.steps],
        )
        variables = manifest.variables(variation.size, own.macros)
        shapes = manifest.shapes(variables)
        return cls(here, own, replace(own, manifest=manifest, variables=variables, shapes=shapes))

    def meets_formulas(self, outputs: Path) -> bool | None:
        """None unless that settles whether the outputs in this folder are right."""
        one = self.as_written
        checked = [arg for arg in one.manifest.buffers if arg.is_output]
        is_other_work = self.variation.kind in (Kind.OBLONG, Kind.SCALARS)
        if is_other_work or not one.manifest.verify or not any(arg.has_formula for arg in checked):
            return None
        try:
            data = one.data()
        except ClperfError:
            return False
        for number, arg in enumerate(checked):
            if arg.has_formula and not self._is_close(arg, outputs / str(number), data):
                return False
        return all(arg.has_formula for arg in checked) or None

    def _is_close(self, arg: Argument, file: Path, data: Data) -> bool:
        """As reference_outputs.cpp compares in a variation."""
        kind, given = arg.cl_type, self.as_written.closeness(arg)
        found = np.fromfile(file, kind.dtype)
        stored = self.as_written.expected(arg, data).reshape(-1, kind.stored_lanes)
        expected = stored[:, : kind.lanes].ravel()
        if not (kind.is_float or given["atol"]):
            return np.array_equal(found, expected)
        sizes = np.abs(expected[np.isfinite(expected)])
        upper = float(np.quantile(sizes, 0.9)) if sizes.size else 0
        rtol = given["rtol"]
        rtol = 8 * kind.default_rtol if rtol is None else 2 * rtol
        atol = (given["atol"] or 0) * (max(upper, 1) if self.variation.kind is Kind.LARGE else 1)
        with np.errstate(all="ignore"):
            return np.allclose(found, expected, rtol, atol + rtol * upper, equal_nan=True)


def _work(job: Job, variation: Variation) -> object:
    """Its launches and shapes, or None if the manifest rules it out."""
    try:
        one = Varied.of(job, variation).instance
        return one.sequence(), one.shapes
    except ClperfError:
        return None


def _small_size(job: Job, most_items: int) -> int:
    """Halving keeps what a kernel may assume of the listed sizes, such as a power of two."""
    one = Instance.of(job)
    while True:
        elements = max(map(math.prod, one.shapes.values()))
        if one.work_items() <= most_items and elements <= MOST_ELEMENTS:
            return one.job.case.size
        half = job.at_size(one.job.case.size // 2)
        try:
            smaller = Instance.of(half)
        except ClperfError:
            return one.job.case.size
        if not (half.case.size and _fits_its_groups(smaller)):
            return one.job.case.size
        one = smaller


def _in_turn(variations: list[Variation]) -> tuple[Candidate, ...]:
    """Each is tried if the one before it does not suit."""
    return (Candidate(variations[0], _in_turn(variations[1:])),) if variations else ()


def _of_values(manifest: Manifest, size: int) -> Iterator[Candidate]:
    """If a kind does not suit all buffers at once, as when one has indices, each gets it alone."""
    for kind in OF_VALUES:
        names = [arg.name for arg in manifest.buffers if is_affected(arg, kind)]
        alone = [Candidate(Variation(kind, size, name)) for name in names[:MOST_SUBJECTS]]
        if names:
            yield Candidate(Variation(kind, size), tuple(alone) if len(names) > 1 else ())


def _of_sizes(job: Job, size: int) -> Iterator[Candidate]:
    usual = _work(job, Variation(Kind.USUAL, size))

    def plannable(kind: Kind, sizes: list[int]) -> Iterator[Variation]:
        variations = (Variation(kind, n) for n in dict.fromkeys(sizes) if 0 < n != size)
        return (each for each in variations if _work(job, each) not in (None, usual))

    # A kernel that needs whole groups still gets a count of groups that is no power of two.
    doublings = range(size.bit_length())
    primes = [prime_below(size >> k) << k for k in doublings if size >> k > 3]
    ragged = list(plannable(Kind.RAGGED, primes))
    yield from _in_turn(list(dict.fromkeys([*ragged[:1], *ragged[2:3], *ragged[-1:]])))
    small = list(plannable(Kind.SMALLEST, [size >> k for k in reversed(doublings)]))
    whole_groups = [v for v in small if _fits_its_groups(Instance.of(job.at_size(v.size)))]
    chosen = {*small[:1], *whole_groups[:1], *whole_groups[2:3]}
    yield from _in_turn(sorted(chosen, key=lambda each: each.size))


def _axes(manifest: Manifest) -> range:
    """None if its launches differ in their dimensions."""
    counts = {len(step.global_size) for step in manifest.steps}
    return range(counts.pop() if len(counts) == 1 else 0)


def _with_spares(manifest: Manifest, size: int) -> Candidate:
    """It suits a kernel that ignores them, in all dimensions or else in single ones."""
    usual, axes = (Variation(Kind.USUAL, size),), _axes(manifest)
    single = (Candidate(Variation(Kind.SPARE, size, axis=a), (), usual, None) for a in axes)
    return Candidate(
        Variation(Kind.SPARE, size), tuple(single) if len(axes) > 1 else (), usual, None
    )


def _oblong(manifest: Manifest, size: int) -> Iterator[Candidate]:
    """A manifest has one n for all sides, so which side a scalar stands for shows only by trial."""
    scalars = [
        arg.name
        for arg in manifest.args
        if arg.is_number and arg.name != "n" and not arg.cl_type.is_float and arg.vary is None
        if any("n" in expressions.names_in(text) for text in arg.value)
    ]
    # A dimension that does not follow n is no side of anything.
    launches = [step.global_size for step in manifest.steps]
    axes = [a for a in _axes(manifest) if any(_at(sizes, a) != sizes for sizes in launches)]
    half, whole = (0.4, 0.6), (0.99, 1.01)
    if len(axes) > 1 and (not scalars or _ASKS_FOR_SIDES.search(manifest.source)):
        yield from (Candidate(Variation(Kind.OBLONG, size, axis=a), writes=half) for a in axes)
    for name in scalars[:MOST_SUBJECTS] if len(scalars) > 1 or len(axes) > 1 else []:
        alone = Variation(Kind.OBLONG, size, name)
        with_axis = tuple(replace(alone, axis=axis) for axis in axes)
        named = [each for each in with_axis if each.is_named_for_its_axis]
        # With the whole launch, the kernel either guards that side, or the scalar is an inner
        # length and everything is written. One that does neither needs a launch to match.
        unguarded = tuple(Candidate(each, writes=half) for each in named or with_axis)
        twins = tuple(replace(each, keeps_shapes=True) for each in with_axis)
        yield Candidate(alone, unguarded, twins, None if named and len(axes) > 1 else whole)


def _of_scalars(one: Instance) -> Iterator[Candidate]:
    """A branch may need several at once, so they are mixed. If there are too many ways, each value
    leads one mixture, which falls back on that value alone."""

    def setting(arg: Argument, text: str) -> str:
        return f"{arg.name}={expressions.evaluate(text, one.variables) if arg.is_number else text}"

    choices = {
        arg.name: [setting(arg, text) for text in arg.also] for arg in one.manifest.args if arg.also
    }
    size, options = one.job.case.size, [["", *own] for own in choices.values()]
    if math.prod(map(len, options)) <= MOST_MIXTURES + 1:
        every = (",".join(filter(None, each)) for each in itertools.product(*options))
        yield from (Candidate(Variation(Kind.SCALARS, size, s)) for s in filter(None, every))
        return
    turns = (each for row in itertools.zip_longest(*choices.values()) for each in row if each)
    draw = random.Random(0)
    for first in itertools.islice(turns, MOST_MIXTURES):
        drawn = [first if first in own else draw.choice([*own, ""]) for own in choices.values()]
        fewer = [each for each in drawn if each == first or draw.random() < 0.5]
        subjects = dict.fromkeys(",".join(filter(None, each)) for each in (drawn, fewer, [first]))
        yield from _in_turn([Variation(Kind.SCALARS, size, subject) for subject in subjects])


def _for_races(job: Job) -> tuple[Candidate, ...]:
    sizes = dict.fromkeys(_small_size(job, items) for items in SIMULATED_WORK_ITEMS)
    few = (n for n in sizes if Instance.of(job.at_size(n)).work_items() <= SIMULATED_WORK_ITEMS[-1])
    return _in_turn([Variation(Kind.RACES, n) for n in few])


def _around(job: Job, manifest: Manifest, size: int) -> Iterator[Candidate]:
    yield from _of_values(manifest, size)
    yield from _of_sizes(job, size)
    yield _with_spares(manifest, size)
    yield from _oblong(manifest, size)
    yield from _of_scalars(Instance.of(job.at_size(size)))
    yield from _for_races(job.at_size(size))
    if size != job.case.size and Instance.of(job).touched_bytes() <= MOST_BYTES_AT_OWN_SIZE:
        yield from (
            c for c in _of_values(manifest, job.case.size) if c.variation.kind is Kind.SIGNS
        )


def candidates(job: Job) -> Iterator[list[Candidate]]:
    """A list around a small size, and one around the case's own in case that does not suit. Each
    begins with the usual inputs."""
    manifest = Instance.of(job).manifest
    kinds = list(Kind) if manifest.vary is None else manifest.vary
    if manifest.verify and kinds:
        small = _small_size(job, MOST_WORK_ITEMS) if Kind.SMALLEST in kinds else job.case.size
        for size in dict.fromkeys([small, job.case.size]):
            others = (c for c in _around(job, manifest, size) if c.variation.kind in kinds)
            yield [Candidate(Variation(Kind.USUAL, size)), *others]
