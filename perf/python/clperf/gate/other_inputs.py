"""Holds changed code to the old code's answers on inputs that are not timed."""

import functools
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from clperf.gate import old_terms, second_opinion
from clperf.gate.proofs import Doubt
from clperf.measure.probing import Probe
from clperf.measure.variations import Answers, Varier, can_vary, digest_of
from clperf.model.job import Job, Proof
from clperf.model.outputs import Checked
from clperf.model.results import Outcome
from clperf.model.variations import Kind, Variation
from clperf.model.verdicts import Finding, Method, Reason, Verdict
from clperf.programs.untimed import Answer, Spare

_OR_EQUAL, _BARRIER = r"(?<![<>])[<>]=", r"barrier ?\("


@dataclass(frozen=True)
class Compared:
    """If none differs."""

    note: str = ""
    doubt: Doubt | None = None


@dataclass(frozen=True)
class Mismatch:
    variation: Variation
    seen: str

    def verdict(self, new: Probe, method: Method) -> Verdict:
        message = f"{self.variation.words}, which is not what is timed: {self.seen}"
        if old_terms.terms_of(new).checks:
            message += "; if it is not meant for such input, see `vary`"
        return Verdict(
            new.job.case.name,
            Finding.WRONG,
            method=method,
            message=message,
            reason=Reason.OTHER_ANSWER,
            checked=Checked.REFERENCE if new.result.outputs else Checked.HOST,
        )


def to_record(probe: Probe) -> dict[str, str] | None:
    """The variations on which its code is well behaved, each with a digest of its outputs."""
    if not can_vary(probe):
        return None
    varier = Varier(probe.job)
    return {v.name: digest_of(answer) for v, answer in varier.well_behaved(probe.result).items()}


def _in_doubt(answers: Answers, digests: Mapping[Variation, str]) -> list[Variation]:
    def is_settled(variation: Variation, answer: Answer) -> bool:
        if not answer.result.ok:
            return answer.result.outcome is Outcome.SKIPPED
        return answer.meets_formulas or digest_of(answer) == digests[variation]

    return [variation for variation, answer in answers.items() if not is_settled(variation, answer)]


def _left_out(answers: Answers) -> Compared:
    for variation, answer in answers.items():
        if answer.result.outcome is Outcome.SKIPPED:
            return Compared(f"it could not be checked {variation.words}: {answer.result.message}")
    return Compared()


def _count_in(probe: Probe, pattern: str) -> int:
    """In the sources that it builds."""
    return sum(len(re.findall(pattern, text)) for text in probe.demands().texts)


@dataclass
class _Pair:
    old_probe: Probe
    new_probe: Probe
    old: Varier
    new: Varier
    olds: Answers = field(default_factory=dict)
    news: Answers = field(default_factory=dict)

    def _failures(self, expected: dict[Variation, Path]) -> dict[Variation, str]:
        """Those that ran before them run again too, since a program may remember something."""
        order = list(self.news)
        order = order[: 1 + max(map(order.index, expected), default=-1)]
        return {
            variation: answer.result.message
            for variation, answer in self.new.untimed(expected).answers(order)
            if variation in expected and answer.result.outcome in (Outcome.WRONG, Outcome.BROKEN)
        }

    def _folder(self, variation: Variation, near: list[Answer]) -> Path:
        return self.old.as_expected(self.olds[variation], self.news[variation], near)

    def _is_right_if_turned(self, variation: Variation, near: list[Answer]) -> bool:
        """With one n, a manifest cannot show that the kernel has exchanged its dimensions."""
        turned = replace(variation, turned=True)
        ((_, first),) = self.new.untimed().answers([turned])
        expected = {turned: self.old.as_expected(self.olds[variation], first, near)}
        return (
            first.result.ok and dict(self.new.untimed(expected).answers([turned]))[turned].result.ok
        )

    def _has_gained_a_guard(self, variation: Variation) -> bool:
        """Where the old code has none, a halved scalar may leave work-items outside its bounds."""
        before, now = (each[variation].result.census for each in (self.olds, self.news))
        if not (variation.kind is Kind.OBLONG and variation.subject and before and now):
            return False
        is_unguarded = variation.axis is not None or before.written == before.scalars
        return is_unguarded and not variation.is_named_for_its_axis and now.written < before.written

    def _takes_in_more(self, variation: Variation) -> bool:
        """Old code that silently needs a power of two mostly overlooks inputs at other sizes. Code
        that overlooks only some of those, and no others, is no worse."""
        old, new = self.olds[variation], self.news[variation]
        before, now = old.result.census, new.result.census
        if not (variation.kind is Kind.RAGGED and new.result.ok and before == now):
            return False
        alterations = self.old.alterations(variation)
        overlooked = self.old.ignored(alterations, old)
        return bool(overlooked) and self.new.ignored(alterations, new) < overlooked

    def _is_relevant(self, variation: Variation) -> bool:
        """Other rounding can tip a tie too, so ties count only if a comparison has changed."""
        if variation.kind is not Kind.TIES:
            return True
        return _count_in(self.old_probe, _OR_EQUAL) != _count_in(self.new_probe, _OR_EQUAL)

    def _confirmed(self, variation: Variation) -> Mismatch | None:
        """Where the old answer moves with the last digits of its inputs, the new one may too."""
        if self.news[variation].result.ok and self._has_gained_a_guard(variation):
            return None
        if not (near := self.old.near(variation)):
            return None
        first = self.news[variation].result
        again = self._failures({variation: self._folder(variation, near)} if first.ok else {})
        if first.ok and variation not in again:
            return None
        if self._takes_in_more(variation) or (
            variation.kind is Kind.OBLONG
            and variation.axis is not None
            and self._is_right_if_turned(variation, near)
        ):
            return None
        return Mismatch(variation, again.get(variation, first.message))

    def compare(self, digests: Mapping[Variation, str]) -> Mismatch | Compared:
        digests = {each: digest for each, digest in digests.items() if self._is_relevant(each)}
        self.news = self.new.until_a_crash(list(digests))
        doubtful = _in_doubt(self.news, digests)
        if any(variation not in self.olds for variation in doubtful):
            self.olds = self.old.answers(list(self.news))
        doubtful = [variation for variation in doubtful if self.olds[variation].result.ok]
        ran = [variation for variation in doubtful if self.news[variation].result.ok]
        differing = self._failures({variation: self._folder(variation, []) for variation in ran})
        suspects = (v for v in doubtful if v in differing or v not in ran)
        for mismatch in filter(None, map(self._confirmed, suspects)):
            if not second_opinion.is_unfit(self.old_probe, mismatch.variation):
                return mismatch
        # A crash that was excused has kept these from running.
        rest = {
            variation: digests[variation] for variation in digests if variation not in self.news
        }
        return self.compare(rest) if rest else _left_out(self.news)

    def compare_afresh(self, size: int | None = None) -> Mismatch | Compared:
        self.olds = self.old.well_behaved(self.old_probe.result, size)
        return self.compare({variation: digest_of(each) for variation, each in self.olds.items()})

    def new_race(self) -> Mismatch | None:
        """Only code whose work-items wait for each other is worth the simulator's time."""
        small = next((each for each in self.news if each.kind is Kind.RACES), None)
        if not (small and self.news[small].result.ok):
            return None
        if not any(_count_in(side, _BARRIER) for side in (self.old_probe, self.new_probe)):
            return None
        is_racy = second_opinion.has_new_race(self.old_probe, self.new_probe, small)
        return Mismatch(small, "it has a data race that the old code has not") if is_racy else None

    @property
    def is_too_small(self) -> bool:
        """Whether the new code refuses the size that most variations have."""
        usual = (answer for v, answer in self.news.items() if v.kind is Kind.USUAL)
        return any(answer.result.outcome is Outcome.SKIPPED for answer in usual)


def _parsed(recorded: Mapping[str, str]) -> dict[Variation, str]:
    return {Variation.parse(name): digest for name, digest in recorded.items()}


def _without_ties(recorded: Mapping[str, str]) -> list[Variation]:
    return [each for each in _parsed(recorded) if each.kind is not Kind.TIES]


def _new_side(old: Job, new: Job) -> Job:
    return replace(new.unchecked(), proof=Proof.NONE, checked_as=old.executable)


def ahead(
    old: Job, new: Job, recorded: Mapping[str, str], spare: Spare | None
) -> tuple[Varier, Callable[[], object]]:
    """What `against_old` takes as `begun`, and the runs that it will nearly always begin with."""
    varier = Varier(_new_side(old, new))
    kept_in = spare if new.idle_pairs else None
    return varier, functools.cache(lambda: varier.run_early(_without_ties(recorded), kept_in))


def against_old(
    old: Probe, new: Probe, recorded: Mapping[str, str] | None, begun: Varier | None = None
) -> Mismatch | Compared:
    """Without `recorded` variations, it finds them first."""
    job = _new_side(old.job, new.job)
    pair = _Pair(old, new, Varier(old.job), begun if begun and begun.job == job else Varier(job))
    found = pair.compare_afresh() if recorded is None else pair.compare(_parsed(recorded))
    if isinstance(found, Compared) and pair.is_too_small:
        found = pair.compare_afresh(new.job.case.size)
    return found if isinstance(found, Mismatch) else pair.new_race() or found


def against_recorded(recorded: Mapping[str, str] | None, new: Probe) -> Mismatch | Compared:
    """With no old code, there are the formulas and the digests."""
    if not recorded:
        return Compared()
    digests, varier = _parsed(recorded), Varier(new.job)
    # Only the old source could show whether ties count.
    answers = varier.until_a_crash(_without_ties(recorded))
    doubt = None
    for variation in _in_doubt(answers, digests):
        answer = answers[variation]
        if not answer.result.ok:
            return Mismatch(variation, answer.result.message)
        if answer.meets_formulas is False:
            return Mismatch(variation, "its outputs do not meet their formulas")
        seen = "its outputs are not those that were recorded"
        if all(output.exact for output in answer.result.outputs):
            return Mismatch(variation, seen)
        if new.result.outputs:
            why = "and only the old code could show whether they are within the tolerance"
            doubt = Doubt(Reason.NOT_COMPARED, f"{variation.words}, {seen}, {why}")
    return replace(_left_out(answers), doubt=doubt)
