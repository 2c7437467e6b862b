"""Asks Oclgrind whether a wrong answer is the code's fault or the driver's."""

import contextlib
import shutil
from dataclasses import dataclass, replace
from pathlib import Path

from clperf.measure import oclgrind
from clperf.measure.oclgrind import Fault
from clperf.measure.probing import Probe
from clperf.measure.variations import Varier, digest_of
from clperf.model.errors import ClperfError
from clperf.model.job import Job
from clperf.model.results import Outcome
from clperf.model.units import listed
from clperf.model.variations import Kind, Variation
from clperf.programs.kinds import program_at
from clperf.programs.untimed import Answer

# An opinion is a help and no proof, so a slow simulation is given up.
SECONDS = 10
# Code that is right pays for this too.
SECONDS_FOR_RACES = 3


@dataclass(frozen=True)
class _Trial:
    is_right: bool | None
    """None if it could not be told."""
    faults: list[Fault]
    """Those of kinds that the old code does not have."""
    is_clean: bool


def _is_right(answer: Answer) -> bool | None:
    if answer.result.outcome is Outcome.WRONG or answer.meets_formulas is False:
        return False
    return True if answer.result.ok and (answer.meets_formulas or answer.result.verified) else None


def _simulated(probe: Probe) -> Job:
    """With the kernels and the tuning that the device had."""
    result = probe.result
    return replace(
        probe.job,
        device=oclgrind.DEVICE,
        timeout=SECONDS,
        threads=0,
        kernel_path=result.kernel_path or None,
        tune=tuple(result.tuning.items()),
    )


def _run(
    varier: Varier, variation: Variation, expected: Path | None = None
) -> tuple[Answer, list[Fault]]:
    untimed, log = varier.untimed({variation: expected} if expected else {}), varier.new_folder()
    if varier.job.device == oclgrind.DEVICE:
        untimed = replace(untimed, wrapped=lambda b: oclgrind.wrapped(b.command, log, b.has_images))
    ((_, answer),) = untimed.answers([variation])
    faults, fatal = oclgrind.read_log(log)
    if fatal:
        raise ClperfError(fatal)
    return answer, faults


def _trial(old: Job | None, new: Job, variation: Variation) -> _Trial:
    after = Varier(replace(new, checked_as=old.executable if old else None))
    answer, faults = _run(after, variation)
    if old is None:
        return _Trial(_is_right(answer), faults, not faults)
    was, known = _run(before := Varier(old), variation)
    if was.result.ok and answer.result.ok and answer.files and not faults:
        if digest_of(was) == digest_of(answer):
            return _Trial(answer.meets_formulas is not False, [], is_clean=True)
        answer, _ = _run(after, variation, before.as_expected(was, answer))
    kinds = {fault.kind for fault in known}
    return _Trial(
        _is_right(answer), [fault for fault in faults if fault.kind not in kinds], not faults
    )


def _words(fault: Fault) -> str:
    lines = [f"{place.file}:{place.line}" for place in fault.places if place.line]
    return f"{fault.kind} in kernel {fault.kernel}" + (f", at {listed(lines)}" if lines else "")


def _small(job: Job) -> Variation:
    program = program_at(job.executable)
    shrunk = program.shrunk(job, program.describe(job.environment, job.timeout)) or job
    return Variation(Kind.USUAL, shrunk.case.size)


def _can_simulate(probe: Probe) -> bool:
    result = probe.result
    return bool(result.drew and result.kernel_path != "ptx" and shutil.which("oclgrind"))


def is_unfit(old: Probe, variation: Variation) -> bool:
    """Whether the old code races or overruns in this variation, and not in the usual one. A device
    can give the same answer to that every time."""
    if not _can_simulate(old) or variation.kind is Kind.USUAL:
        return False

    def faults(each: Variation) -> set[str]:
        return {fault.kind for fault in _run(Varier(_simulated(old)), each)[1]}

    with contextlib.suppress(ClperfError):
        found = faults(variation)
        return bool(found and found - faults(_small(old.job)))
    return False


def has_new_race(old: Probe, new: Probe, variation: Variation) -> bool:
    """A device that runs work-items in turns, or a warp at once, can give the right answer in spite
    of a race. The old code runs only if the new has one."""

    def races(faults: list[Fault]) -> bool:
        return any(fault.kind == oclgrind.RACE for fault in faults)

    if not _can_simulate(new):
        return False
    with contextlib.suppress(ClperfError):
        brief = replace(_simulated(new), checked_as=old.job.executable, timeout=SECONDS_FOR_RACES)
        if races(_run(Varier(brief), variation)[1]):
            was, known = _run(Varier(_simulated(old)), variation)
            return was.result.ok and not races(known)
    return False


def on_wrong(old: Probe | None, new: Probe, variation: Variation | None) -> str:
    """Empty if it has nothing to say. `variation` is the one that went wrong, if any did."""
    if not _can_simulate(new):
        return ""
    old = old if old and old.result.ok else None
    with contextlib.suppress(ClperfError):
        variation = variation or _small(new.job)
        simulated = _trial(_simulated(old) if old else None, _simulated(new), variation)
        if simulated.faults:
            # The other faults bring on uninitialised values.
            first = min(simulated.faults, key=lambda fault: fault.kind == oclgrind.UNINITIALISED)
            return f"Oclgrind finds: {_words(first)}"
        if simulated.is_right is None or not simulated.is_clean:
            return ""
        if not simulated.is_right:
            return "it is wrong under Oclgrind too, so it is not this driver's fault"
        if _trial(old.job if old else None, new.job, variation).is_right is False:
            return (
                f"at n = {variation.size} it is wrong on this device and right under Oclgrind, "
                "which finds no race or overrun, so the driver is suspect"
            )
    return ""
