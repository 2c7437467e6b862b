"""Goes through the cases of `check` or `compare`, and gathers their verdicts into a report."""

import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from clperf.gate.criteria import Criteria
from clperf.model.cases import Case
from clperf.model.errors import Exit, NothingComparedError
from clperf.model.results import marked
from clperf.model.verdicts import ONLY_IN_A, ONLY_IN_B, Finding, Verdict, VerdictFile
from clperf.system.console import Progress

NOT_REACHED = "it was not run: the time budget was spent; a larger --budget would settle it"


def judge_each(
    criteria: Criteria,
    cases: list[Case],
    device: str,
    judge: Callable[[Case], Verdict],
    reproduce: Callable[[Case], str],
) -> Iterator[Verdict]:
    with Progress(len(cases)) as progress:
        for case in cases:
            progress.working_on(case.name)
            began = time.monotonic()
            if began < criteria.deadline():
                verdict = judge(case)
            else:
                verdict = Verdict(case.name, Finding.INCONCLUSIVE, message=NOT_REACHED)
            progress.finished(f"{case.name}{marked(verdict.verified)}: {verdict.verdict}")
            yield replace(
                verdict,
                device=device,
                seconds=round(time.monotonic() - began, 3),
                reproduce=reproduce(case) if criteria.fails(verdict) else "",
            )


def gather(verdicts: Iterable[Verdict], into: VerdictFile) -> None:
    """After an interruption, the report holds the verdicts that were reached."""
    try:
        into.verdicts.extend(verdicts)
    finally:
        into.verdicts.sort(key=lambda verdict: verdict.severity)
        into.notes[:] = dict.fromkeys(into.notes)


def exit_code_of_comparison(report: VerdictFile, criteria: Criteria) -> Exit:
    one_sided = all(verdict.message in (ONLY_IN_A, ONLY_IN_B) for verdict in report.verdicts)
    if one_sided or criteria.compared_nothing(report.verdicts):
        undecided = any(verdict.verdict is Finding.INCONCLUSIVE for verdict in report.verdicts)
        why = "no case has enough samples" if undecided else "A and B share no case that ran"
        raise NothingComparedError(f"nothing was compared: {why}")
    return criteria.exit_code(report.verdicts)
