"""Holds the new code to the old side's terms: the same work, and every check of its answer."""

from contextlib import suppress
from dataclasses import dataclass, replace

from clperf.gate import oracle, proofs
from clperf.gate.proofs import Doubt
from clperf.measure import probing
from clperf.measure.probing import Probe
from clperf.measure.sampler import FRESH
from clperf.measure.variations import Varier
from clperf.model import parts
from clperf.model.errors import ClperfError, UsageError
from clperf.model.job import Job
from clperf.model.results import Outcome, Result
from clperf.model.terms import Terms, new_names
from clperf.model.verdicts import Finding, Reason, Verdict
from clperf.programs.kinds import program_at
from clperf.store.baselines import Entry


@dataclass(frozen=True)
class Held:
    """Two of the five proofs."""

    same_work: Doubt | None
    answer: Doubt | None


def terms_of(probe: Probe) -> Terms:
    return program_at(probe.job.executable).terms(probe.job)


def with_inputs_of(new: Job, old: Job) -> Job:
    """Random values depend on an input's name, so the old job gets those of the new names."""
    with suppress(ClperfError):
        names = new_names(*(program_at(job.executable).input_buffers(job) for job in (old, new)))
        return replace(old, drawn_as=tuple(names.items()))
    return old


def are_alike(old: Probe, new: Probe) -> bool:
    """Whether both are set the same work, the same checks and the same variations."""
    a, b = ((terms_of(p), list(Varier(p.job).candidates(p.result))) for p in (old, new))
    return a == b


def other_work(changes: list[str]) -> Doubt | None:
    seen = f"the two sides do not do the same work: {'; '.join(changes)}"
    return Doubt(Reason.OTHER_WORK, seen) if changes else None


def items_changed(old: Result, new: Result) -> list[str]:
    differs = old.items and new.items and old.items != new.items
    return [f"it handles {new.items} items, was {old.items}"] if differs else []


def no_longer_checked(case: str) -> Verdict:
    seen = "the old code's answer was checked, and the new code's is not"
    return Verdict(case, Finding.BROKEN, message=seen, reason=Reason.NO_LONGER_CHECKED)


def _under_old_checks(old: Probe, new: Probe, changes: list[str]) -> Doubt | Verdict | None:
    """One more run, untimed. With its own checks passed too, the stricter of both have held."""
    said = "; ".join(changes)
    try:
        held = probing.probe(replace(new.job, checked_as=old.job.executable))
        if held.result.ok and old.result.ok:
            found = oracle.against_old(old, held, FRESH)
        else:
            found = held if held.result.ok else proofs.failed(held.result)
    except UsageError as error:
        return Doubt(Reason.NOT_COMPARED, f"{said}, and the old check cannot be made: {error}")
    if not isinstance(found, Verdict):
        return None
    if found.verdict is not Finding.WRONG:
        return Doubt(
            Reason.NOT_COMPARED, f"{said}, and the old check cannot be made: {found.message}"
        )
    return replace(found, reason=Reason.FAILS_OLD_CHECK).with_note(f"{said}, and the old one fails")


def hold(entry: Entry | None, old: Probe | None, new: Probe) -> Held | Verdict:
    """`old` is None if only the baseline's `entry` is left of the old side."""
    now = new.result
    # An audit enlarges a case, and an application answers for its kernels.
    if parts.part_of(new.job.case) or (old and old.job.case != new.job.case):
        return Held(None, None)
    if old:
        was_checked, outputs = (
            old.result.verified or bool(old.result.outputs),
            len(old.result.outputs),
        )
    else:
        assert entry
        was_checked, outputs = entry.verified, len(entry.outputs or [])
    stored = entry.terms if entry else None
    then, terms = stored or (terms_of(old) if old else Terms()), terms_of(new)
    if old and not old.result.ok:
        was_checked = bool(then.checks) or old.result.outcome is Outcome.WRONG
    if was_checked and not (now.verified or now.outputs):
        return no_longer_checked(now.case)
    work = terms.work_changed_from(then) or (items_changed(old.result, now) if old else [])
    answer: Doubt | Verdict | None = None
    if changes := terms.checks_changed_from(then):
        unheld = Doubt(Reason.NOT_COMPARED, "; ".join(changes))
        answer = _under_old_checks(old, new, changes) if old else unheld
    elif len(now.outputs) < outputs:
        seen = f"only {len(now.outputs)} of the old code's {outputs} outputs could be compared"
        answer = Doubt(Reason.NOT_COMPARED, seen)
    return answer if isinstance(answer, Verdict) else Held(other_work(work), answer)
