"""What `check` and `compare` share: going through the cases, the reports, and the exit code."""

import argparse
import contextlib
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from clperf.model.errors import ClperfError, Exit, NoDeviceError
from clperf.model.results import Case, Finding, Verdict, VerdictFile, marked
from clperf.reporters import terminal
from clperf.reporters import verdicts as verdict_reports
from clperf.system import documents, files


class NothingComparedError(ClperfError):
    """A gate that compared nothing has shown nothing, and must not pass."""


@contextlib.contextmanager
def missing_device_fails(args: argparse.Namespace) -> Iterator[None]:
    try:
        yield
    except NoDeviceError as error:
        if args.strict:
            raise ClperfError(str(error)) from None
        raise


def failing_findings(args: argparse.Namespace) -> dict[Finding, Exit]:
    failing = {Finding.WRONG: Exit.WRONG, Finding.BROKEN: Exit.BROKEN, Finding.SLOWER: Exit.SLOWER}
    if args.strict:
        failing |= dict.fromkeys([Finding.DRIFT, Finding.INCONCLUSIVE, Finding.NEW], Exit.SLOWER)
    if getattr(args, "fail_on_drift", False):
        failing[Finding.DRIFT] = Exit.SLOWER
    return failing


def judge_each(
    args: argparse.Namespace,
    cases: list[Case],
    device: str,
    judge: Callable[[Case], Verdict],
    reproduce: Callable[[Case], str],
) -> Iterator[Verdict]:
    failing = failing_findings(args)
    with terminal.Progress(len(cases)) as progress:
        for case in cases:
            progress.working_on(case.name)
            began = time.monotonic()
            verdict = judge(case)
            progress.finished(f"{case.name}{marked(verdict.verified)}: {verdict.verdict}")
            yield replace(
                verdict,
                device=device,
                seconds=round(time.monotonic() - began, 3),
                reproduce=reproduce(case)
                if verdict.verdict in failing and not verdict.known
                else "",
            )


def exit_code(verdicts: list[Verdict], failing: dict[Finding, Exit]) -> Exit:
    codes = {Finding.SKIPPED: Exit.SKIPPED} | failing
    return Exit.worst(Exit.FINE if v.known else codes.get(v.verdict, Exit.FINE) for v in verdicts)


def compared_nothing(verdicts: list[Verdict]) -> bool:
    others = [verdict.verdict for verdict in verdicts if not verdict.known]
    return bool(others) and all(found in (Finding.NEW, Finding.SKIPPED) for found in others)


def _report(args: argparse.Namespace, whole: VerdictFile) -> None:
    verdict_reports.show(whole)
    if args.json:
        documents.save(whole, args.json, keep_null=True)
    if args.markdown:
        files.write_atomically(args.markdown, verdict_reports.markdown(whole))
    if args.junit:
        from clperf.reporters.junit import junit

        files.write_atomically(args.junit, junit(whole, failing_findings(args)))


def gather(args: argparse.Namespace, verdicts: Iterable[Verdict], into: VerdictFile) -> None:
    """Reports the verdicts, or after an interruption those that were reached."""
    try:
        into.verdicts.extend(verdicts)
    finally:
        into.verdicts.sort(key=lambda verdict: verdict.severity)
        into.notes[:] = dict.fromkeys(into.notes)
        if into.verdicts:
            _report(args, into)
