"""Makes the old code the oracle for outputs that have no formula.

The programs compare, in every timed process. This module gives them the files to compare with.
"""

import filecmp
import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from clperf.gate import proofs
from clperf.gate.proofs import Doubt
from clperf.measure.probing import BRIEF, Probe
from clperf.measure.sampler import Sampler
from clperf.measure.variations import Varier, can_vary
from clperf.model import parts
from clperf.model.outputs import Checked, Output, RecordedOutput, counterparts
from clperf.model.pace import Pace
from clperf.model.results import Outcome, Result
from clperf.model.variations import Kind, Variation
from clperf.model.verdicts import Finding, Method, Missing, Reason, Verdict
from clperf.store import kept_files

RUNS_ON_ALL_CORES = 2

UNSTEADY = (
    "the output differs from run to run: {}; if that is rounding, as with atomic sums of floats, "
    "give it a larger rtol or atol; otherwise look for a race or an unset value with `sanitize`; "
    "if its order is arbitrary, check another output in its place"
)


def is_mismatch(result: Result) -> bool:
    return result.outcome is Outcome.WRONG and result.checked is Checked.REFERENCE


def _wrong(new: Probe, method: Method, message: str) -> Verdict:
    differing = Result.failed(new.job.case, Outcome.WRONG, message)
    return proofs.failed(replace(differing, checked=Checked.REFERENCE, verified=True), method)


def _reshaped(new: Sequence[Output], old: Sequence[Output]) -> str:
    for output, number in zip(new, counterparts(new, old), strict=True):
        if number is not None and output.form != old[number].form:
            return (
                f"{output.name} holds {output.form}, and the reference's holds {old[number].form}"
            )
    return ""


def _pictures(new: Probe, files: Sequence[Path | None]) -> list[str]:
    said = []
    for output, own, old in zip(new.result.outputs, new.output_files, files, strict=True):
        if output.picture and old and not filecmp.cmp(own, old, shallow=False):
            # NumPy takes longer to import than all the rest.
            import numpy as np

            from clperf.manifests import pictures

            expected, found = (
                np.memmap(p, output.scalar, "r").reshape(output.picture) for p in (old, own)
            )
            said.append(
                pictures.draw_difference(expected, found, f"{new.job.case.name} {output.name}")
            )
    return said


def _add_neighbours(folder: Path, old: Probe, new: Probe) -> bool:
    """Puts beside each expected output what the old code makes of inputs that are moved by a few
    roundings. False if it cannot."""
    varier = Varier(old.job)
    near = varier.near(Variation(Kind.USUAL, old.job.case.size)) if can_vary(old) else []
    for place, number in enumerate(counterparts(new.result.outputs, old.result.outputs)):
        if number is not None:
            for i, answer in enumerate(near):
                shutil.move(answer.files[number], folder / f"{place}.{i}")
    return bool(near)


def _compared(
    new: Probe, files: Sequence[Path | None], old: Probe | None, pace: Pace, sample: Sampler
) -> Probe | Verdict:
    """Without the `old` code, there are only its stored outputs."""
    expecting, method = new.expecting(files), Method.LOCKSTEP if old else Method.STORED
    if not (any(files) and (folder := expecting.job.expected_outputs)):
        return new
    (result,) = sample([expecting.job], pace)
    if old and any(o.may_be_rounding for o in result.outputs) and _add_neighbours(folder, old, new):
        (result,) = sample([expecting.job], pace)
    if result.ok:
        return replace(expecting, result=replace(result, written=new.result.written))
    if is_mismatch(result):
        return _wrong(new, method, "; ".join([result.message, *_pictures(new, files)]))
    return proofs.failed(result, method)


def against_itself(probe: Probe) -> Probe:
    return probe.expecting(probe.output_files)


def against_old(old: Probe, new: Probe, sample: Sampler) -> Probe | Verdict:
    """`new`, ready for the runs that follow, or the verdict that ends the case."""
    # An audit slows a case by making it larger.
    if old.job.case != new.job.case:
        return against_itself(new)
    before, now = (parts.whole_in(probe.result).cold_mismatch for probe in (old, new))
    if now and not before:
        said = (
            "its first run, which finds no cache, gives another answer; with that as the reference"
        )
        return _wrong(new, Method.LOCKSTEP, f"{said}, {now}")
    if problem := _reshaped(new.result.outputs, old.result.outputs):
        return _wrong(new, Method.LOCKSTEP, problem)
    numbers = counterparts(new.result.outputs, old.result.outputs)
    files = [None if number is None else old.output_files[number] for number in numbers]
    pairs = zip(new.output_files, files, strict=True)
    if all(filecmp.cmp(own, file, shallow=False) for own, file in pairs if file):
        return new.expecting(files)
    found = _compared(new, files, old, BRIEF, sample)
    if isinstance(found, Verdict) and found.reason is Reason.OTHER_ANSWER:
        (again,) = sample([against_itself(old).job], BRIEF)
        if is_mismatch(again):
            message = "on the baseline side, " + UNSTEADY.format(again.message)
            return replace(found.overruled(Finding.BROKEN), message=message)
    return found


def against_recorded(
    recorded: Sequence[RecordedOutput],
    new: Probe,
    pace: Pace,
    sample: Sampler,
    *,
    is_same_code: bool = False,
) -> Probe | Verdict:
    """The same, by a baseline's digests and the cache's copies of its outputs."""
    olds = [each.output for each in recorded]
    if problem := _reshaped(new.result.outputs, olds):
        return _wrong(new, Method.STORED, problem)
    files: list[Path | None] = []
    for output, own, number in zip(
        new.result.outputs, new.output_files, counterparts(new.result.outputs, olds), strict=True
    ):
        if number is None:
            files.append(None)
            continue
        old = recorded[number]
        same = kept_files.digest_of(own) == old.digest
        kept = own if same else kept_files.find_output(old.digest)
        # Where its bits vary from run to run, the recorded code is as good an oracle as its record.
        files.append(own if kept is None and is_same_code and not old.repeats else kept)
        if files[-1] is None:
            lost = f"{output.name} is not what was recorded, and the cache has no copy of that"
            if output.exact:
                return _wrong(new, Method.STORED, f"{lost} to show where they differ")
            doubt = Doubt(Reason.NOT_COMPARED, f"{lost} to show whether it is within the tolerance")
            return proofs.unproven(new.job.case.name, Missing.ANSWER, doubt)
    return _compared(new, files, None, pace, sample)
