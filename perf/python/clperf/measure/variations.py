"""Finds the variations on which a program is well behaved, and gets its answers to them."""

import contextlib
import hashlib
import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import cast

from clperf.measure.probing import OutputFolder, Probe
from clperf.model.errors import ClperfError
from clperf.model.job import Job
from clperf.model.outputs import counterparts
from clperf.model.results import Census, Outcome, Result
from clperf.model.variations import Candidate, Kind, Variation
from clperf.programs.kinds import program_at
from clperf.programs.untimed import Answer, Patience, Spare, Untimed, Varying
from clperf.store import kept_files

Answers = dict[Variation, Answer]

# Three pairs in opposite directions leave hardly an element whose nudges cancel in all.
NUDGES = (1, -1, 2, -2, 3, -3)


def can_vary(probe: Probe) -> bool:
    return probe.result.drew is not None and (probe.result.verified or bool(probe.result.outputs))


def _is_sound(variation: Variation, answer: Answer, usual: Answer) -> bool:
    if not answer.result.ok or answer.meets_formulas is False:
        return False
    now, then = (each.result.census or Census() for each in (answer, usual))
    if now.not_finite and not then.not_finite:
        return False
    if variation.kind is Kind.TINY:
        # Such values were lost in a sum with a constant, which better code may avoid.
        return not any(output.constant for output in answer.result.outputs)
    # A kernel that leaves out the tail was not written for that size.
    has_gaps = now.written < now.scalars and then.written == then.scalars
    return not (has_gaps and variation.kind in (Kind.RAGGED, Kind.SMALLEST, Kind.RACES))


def digest_of(answer: Answer) -> str:
    each = "".join(map(kept_files.digest_of, answer.files))
    return hashlib.sha256(each.encode()).hexdigest()[:12] if each else ""


def _suits(candidate: Candidate, answers: Answers, usual: Answer) -> bool:
    answer = answers[candidate.variation]
    if not _is_sound(candidate.variation, answer, usual):
        return False
    twins = (answers[twin] for twin in candidate.twins)
    if any(twin.result.ok and digest_of(twin) == digest_of(answer) for twin in twins):
        return True
    now, then = ((each.result.census or Census()).written for each in (answer, usual))
    return bool(
        candidate.writes and candidate.writes[0] <= now / max(then, 1) <= candidate.writes[1]
    )


def _until_a_crash(untimed: Untimed, variations: Sequence[Variation]) -> Answers:
    found = {}
    for variation, answer in untimed.answers(variations):
        found[variation] = answer
        if answer.result.outcome is Outcome.BROKEN:
            break
    return found


@dataclass
class Varier:
    """One side's untimed runs. Their outputs last as long as this object."""

    job: Job
    folder: OutputFolder = field(default_factory=OutputFolder)
    _batches: Iterator[int] = field(default_factory=itertools.count)
    _patience: Patience = field(default_factory=Patience)
    _early: dict[tuple[Variation, ...], Answers] = field(default_factory=dict)

    def new_folder(self) -> Path:
        return self.folder.file(next(self._batches))

    @property
    def _program(self) -> Varying:
        return cast(Varying, program_at(self.job.executable))

    def untimed(self, expected: Mapping[Variation, Path] | None = None) -> Untimed:
        return Untimed(self._program, self.job, self.new_folder(), expected or {})

    def answers(self, variations: Sequence[Variation]) -> Answers:
        return dict(self.untimed().answers(variations))

    def until_a_crash(self, variations: Sequence[Variation]) -> Answers:
        return self._early.pop(tuple(variations), None) or _until_a_crash(
            self.untimed(), variations
        )

    def run_early(self, variations: Sequence[Variation], spare: Spare | None = None) -> None:
        """For `until_a_crash`. Other processes may have taken the time or the memory that these
        need, so no failure here counts."""
        untimed = replace(self.untimed(), patience=Patience(), spare=spare)
        with contextlib.suppress(ClperfError):
            found = _until_a_crash(untimed, variations)
            if all(answer.result.ok for answer in found.values()):
                self._early[tuple(variations)] = found

    def near(self, variation: Variation) -> list[Answer]:
        """With inputs that are moved by a few roundings. Empty if it fails on any of those."""
        found = list(self.answers([replace(variation, nudge=n) for n in NUDGES]).values())
        return found if all(answer.result.ok for answer in found) else []

    def alterations(self, variation: Variation) -> list[Variation]:
        """Of single elements of its inputs. If a mask of n - 1 skips any, it skips one of these."""
        steps = [0, *(1 << bit for bit in range(variation.size.bit_length() - 1))]
        names = program_at(self.job.executable).input_buffers(self.job)
        return [replace(variation, subject=name, altered=step) for name in names for step in steps]

    def ignored(self, alterations: Sequence[Variation], usual: Answer) -> set[Variation]:
        """Those that leave the answer as it usually is."""
        digest, answers = digest_of(usual), self.answers(alterations)
        return {v for v, each in answers.items() if each.result.ok and digest_of(each) == digest}

    def as_expected(self, own: Answer, other: Answer, near: Sequence[Answer] = ()) -> Path:
        """A folder of its outputs, under the numbers that the other side has for them. Beside each
        are those of inputs that are `near`."""
        folder = self.new_folder()
        folder.mkdir()
        for place, number in enumerate(counterparts(other.result.outputs, own.result.outputs)):
            if number is not None:
                (folder / str(place)).symlink_to(own.files[number])
                for i, each in enumerate(near):
                    (folder / f"{place}.{i}").symlink_to(each.files[number])
        return folder

    def _steady(self, first: Answers) -> set[Variation]:
        """A race shows on all cores, and a read outside a buffer by other guard zones."""
        compared = {v: answer.folder for v, answer in first.items() if answer.files}
        job = replace(self.job, threads=0)
        untimed = replace(
            self.untimed(compared), job=job, other_guards=True, patience=self._patience
        )
        again = untimed.answers(list(compared))
        return first.keys() - {variation for variation, answer in again if not answer.result.ok}

    def _among(self, candidates: list[Candidate]) -> Answers:
        usual, known, found = candidates[0].variation, Answers(), Answers()
        while candidates:
            needed = [v for each in candidates for v in (each.variation, *each.twins)]
            untimed = replace(self.untimed(), patience=self._patience)
            known |= untimed.answers([variation for variation in needed if variation not in known])
            fit = {
                each.variation: known[each.variation]
                for each in candidates
                if _suits(each, known, known[usual])
            }
            steady = self._steady(fit)
            found |= {variation: answer for variation, answer in fit.items() if variation in steady}
            if usual not in found:
                return {}
            failed = (each for each in candidates if each.variation not in found)
            candidates = [other for each in failed for other in each.otherwise]
        return found

    def candidates(self, usual: Result) -> Iterator[list[Candidate]]:
        return self._program.candidates(self.job, usual)

    def well_behaved(self, usual: Result, size: int | None = None) -> Answers:
        """`usual` is a result of the case itself. A `size` is the one for most variations."""
        chosen = (each for each in self.candidates(usual) if size in (None, each[0].variation.size))
        return next(filter(None, map(self._among, chosen)), {})
