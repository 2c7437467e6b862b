"""Looks for a draft with which the kernel ends, stays in its buffers, and writes the same
something every time."""

import filecmp
import heapq
import itertools
import math
import re
import time
from collections.abc import Callable
from dataclasses import dataclass, replace

from clperf.drafting import guesses
from clperf.drafting.bench import NEVER_ENDS, Bench, Trial
from clperf.drafting.draft import Draft, Part
from clperf.drafting.guesses import Failure
from clperf.gate import oracle
from clperf.measure.probing import BRIEF, OutputFolder
from clperf.measure.runner import in_lockstep
from clperf.model.job import Proof
from clperf.model.results import Outcome
from clperf.model.units import listed

MOST_GUESSES, MOST_GROWTHS, MOST_HANGS, MOST_CRASHES = 48, 6, 3, 8
SEARCH_SECONDS = 45
# Once one output is steady, this many more guesses may try for all of them.
GUESSES_FOR_THE_REST = 6
MOST_BYTES, LONGEST_RUN_NS = 128 << 20, 30e6


@dataclass(frozen=True)
class Setback:
    failure: Failure
    message: str
    """What the kernel did, and what to edit."""
    draft: Draft


def _blanks(trial: Trial, *, takes_a_fill: bool) -> list[str]:
    """For each output, why it checks nothing. Mostly a constant means that a guess is bad."""
    return [
        output.blank or ("constant" if output.constant and not takes_a_fill else "")
        for output in trial.result.outputs
    ]


def _overwritten(trial: Trial) -> dict[str, int]:
    """On a GPU only the guard zones tell, and only of the first byte."""
    found = re.match(r"a write out of bounds: (\w+) .* index \d+ was", trial.result.message)
    return {found[1]: 1} if found else {}


class Search:
    def __init__(self, bench: Bench, trying: Callable[[str], None]) -> None:
        self._bench, self._trying = bench, trying
        self._hangs = self._crashes = 0
        self._unsteady = self._takes_a_fill = False
        self._fills: list[Draft] = []
        """The guesses with which it wrote a constant that a check could go by."""

    def _failed(self, draft: Draft, trial: Trial) -> Setback:
        message = trial.result.message
        if message.startswith(NEVER_ENDS):
            self._hangs += 1
            advice = "edit the scalars and inputs that its loops depend on"
            return Setback(Failure.TOO_LARGE, f"{message}; {advice}", draft)
        self._crashes += trial.result.outcome is Outcome.BROKEN
        advice = "edit `local`, and the scalars and inputs that its indices depend on"
        return Setback(Failure.CRASHES, f"{message}; {advice}", draft)

    def _in_bounds(self, draft: Draft, size: int) -> tuple[Draft, Trial] | Setback:
        """Grows the buffers until the kernel stays in them."""
        for _ in range(MOST_GROWTHS):
            trial = self._bench.attempt(replace(draft, sizes=[size]).text(), size)
            if trial.before:
                advice = "edit `offset`, or the scalars and inputs that its indices depend on"
                message = f"it reaches before the start of {listed(list(trial.before))}; {advice}"
                return Setback(Failure.UNDERRUNS, message, draft)
            past = trial.past or _overwritten(trial)
            if not past:
                return (draft, trial) if trial.result.ok else self._failed(draft, trial)
            if (grown := draft.grown(past, size)).bytes_at(size) > MOST_BYTES:
                break
            draft = grown
        advice = "edit its count, or the scalars and inputs that its indices depend on"
        return Setback(
            Failure.TOO_LARGE,
            f"it reaches far past the end of {listed(list(past))}; {advice}",
            draft,
        )

    def _with_parts(self, draft: Draft, trial: Trial) -> Draft:
        """An output that comes out the same from poison needs no first contents."""
        outputs = trial.result.outputs
        before = {output.name: trial.folder.file(i) for i, output in enumerate(outputs)}
        draft = replace(
            draft, parts={o.name: Part.INPUT for o in outputs if o.blank == "untouched"}
        )
        updated = [p.name for p in draft.arrays if draft.part_of(p) is Part.UPDATED]
        for names in [updated, *([name] for name in updated[:4] if len(updated) > 1)]:
            if all(draft.parts.get(name) is Part.OUTPUT for name in names):
                continue
            tried = replace(draft, parts=draft.parts | dict.fromkeys(names, Part.OUTPUT))
            again = self._bench.attempt(tried.text(), draft.guess.size)
            if (
                again.result.ok
                and not (again.before or again.past)
                and all(
                    filecmp.cmp(before[output.name], again.folder.file(i), shallow=False)
                    for i, output in enumerate(again.result.outputs)
                )
            ):
                draft = tried
        return draft

    def _confirmed(self, draft: Draft, size: int) -> Setback | None:
        """Runs it as `baseline record` will."""
        job, folder = self._bench.job(draft.text(), size), OutputFolder()
        runs = in_lockstep([replace(job, threads=1, leaves_outputs_in=folder.path)], BRIEF)
        again = replace(job, proof=Proof.NONE, expected_outputs=folder.path)
        while runs[-1].ok and len(runs) <= oracle.RUNS_ON_ALL_CORES + 1:
            runs += in_lockstep([again], BRIEF)
        if oracle.is_mismatch(last := runs[-1]):
            parts = draft.parts | {last.message.partition("[")[0]: Part.UNCHECKED}
            return Setback(
                Failure.UNSTEADY, oracle.UNSTEADY.format(last.message), replace(draft, parts=parts)
            )
        if last.ok and not last.verified:
            return self._blank(draft, Trial(last))
        return None if last.ok else self._failed(draft, Trial(last))

    def _blank(self, draft: Draft, trial: Trial) -> Setback:
        whys = zip(trial.result.outputs, _blanks(trial, takes_a_fill=False), strict=True)
        found = [f"{output.name} is {why}" for output, why in whys if why != "untouched"]
        what = listed(found) if found else "it writes nothing"
        advice = "edit the scalars and inputs, so that it has work to do"
        return Setback(Failure.BLANK, f"{what}, which checks nothing; {advice}", draft)

    def _is_blank(self, trial: Trial) -> bool:
        return all(_blanks(trial, takes_a_fill=self._takes_a_fill))

    def _as_a_fill(self) -> Draft | None:
        """For a kernel that wrote a constant with every guess."""
        self._takes_a_fill = True
        return next((d for d in map(self._try, self._fills[:1]) if isinstance(d, Draft)), None)

    def _enlarged(self, draft: Draft, trial: Trial) -> Draft:
        """With the two largest sizes that are quick and that work."""
        size, run_ns = draft.guess.size, trial.result.best_ns
        exponent, good = float(draft.guess.dimensions), [size]
        ladder = [n for n in guesses.SIZES[draft.guess.dimensions] if n > size]
        # A macro that has the size cannot follow it.
        for larger in ladder if draft.guess.macros != size else []:
            if (
                draft.bytes_at(larger) > MOST_BYTES
                or run_ns * (larger / size) ** exponent > 4 * LONGEST_RUN_NS
            ):
                break
            self._trying(f"n = {larger}")
            found = self._in_bounds(draft, larger)
            if isinstance(found, Setback) or self._is_blank(found[1]):
                break
            draft, took = found[0], found[1].result.best_ns
            exponent = max(math.log(took / run_ns, larger / size), draft.guess.dimensions)
            size, run_ns = larger, took
            good.append(size)
        return replace(draft, sizes=good)

    def _steady(self, draft: Draft) -> Draft | Setback:
        """With the sizes at which it is."""
        sizes: list[int] = []
        for size in reversed(draft.sizes):
            setback = self._confirmed(draft, size)
            if setback and setback.failure is Failure.UNSTEADY:
                return setback
            sizes = sizes if setback else [size, *sizes]
            if len(sizes) == 2:
                break
        return replace(draft, sizes=sizes) if sizes or not setback else setback

    def _try(self, draft: Draft) -> Draft | Setback:
        found = self._in_bounds(draft, draft.guess.size)
        if isinstance(found, Setback):
            return found
        draft, trial = found
        if self._is_blank(trial):
            if not all(_blanks(trial, takes_a_fill=True)):
                self._fills.append(draft)
            return self._blank(draft, trial)
        draft = self._with_parts(draft, trial)
        quick = self._confirmed(draft, draft.guess.size) if self._unsteady else None
        return quick or self._steady(self._enlarged(draft, trial))

    def _without_unsteady(self, setback: Setback) -> Draft | Setback:
        """Checks the outputs that are steady, if there are any."""
        found: Draft | Setback = setback
        while isinstance(found, Setback) and found.failure is Failure.UNSTEADY:
            draft = found.draft
            if not any(draft.part_of(p) in (Part.OUTPUT, Part.UPDATED) for p in draft.arrays):
                break
            found = self._steady(draft)
        return setback if isinstance(found, Setback) else found

    def run(self, first: Draft) -> Draft | Setback:
        """Tries the guesses that are fewest and likeliest changes away from the first. A setback is
        that of the guess which came furthest."""
        order, deadline = itertools.count(), time.monotonic() + SEARCH_SECONDS
        queue, seen = [(0, next(order), first)], {first.text()}
        setbacks: list[Setback] = []
        fallback, left = None, MOST_GUESSES
        while queue and left and self._hangs < MOST_HANGS and self._crashes < MOST_CRASHES:
            cost, _, draft = heapq.heappop(queue)
            self._trying(f"guess {len(setbacks) + 1}")
            if isinstance(found := self._try(draft), Draft):
                return found
            setbacks.append(found)
            left -= 1
            if found.failure is Failure.UNSTEADY and fallback is None:
                self._unsteady = True
                if isinstance(rest := self._without_unsteady(found), Draft):
                    fallback, left = rest, GUESSES_FOR_THE_REST
            if time.monotonic() > deadline:
                break
            for guess in guesses.changes(draft.guess, found.failure, draft.kernel, draft.hints):
                changed = replace(first, guess=guess, sizes=[guess.size])
                if (text := changed.text()) not in seen:
                    seen.add(text)
                    heapq.heappush(queue, (cost := cost + 1, next(order), changed))
        if fallback := fallback or self._as_a_fill():
            return fallback
        furthest = max(setbacks, key=lambda setback: setback.failure is Failure.UNSTEADY)
        parts: dict[str, Part] = {
            name: part for name, part in furthest.draft.parts.items() if part is not Part.UNCHECKED
        }
        return replace(furthest, draft=replace(furthest.draft, parts=parts))
