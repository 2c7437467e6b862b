"""How `check` and `compare` end: the reports, and the exit code."""

import argparse
import contextlib
from collections.abc import Iterable, Iterator

from clperf import documents, files
from clperf.errors import ClperfError, Exit, NoDeviceError
from clperf.model import Finding, Verdict, VerdictFile
from clperf.reporters import verdicts as verdict_reports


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


def exit_code(verdicts: list[Verdict], failing: dict[Finding, Exit]) -> Exit:
    codes = {Finding.SKIPPED: Exit.SKIPPED} | failing
    return Exit.worst(codes.get(verdict.verdict, Exit.FINE) for verdict in verdicts)


def compared_nothing(verdicts: list[Verdict]) -> bool:
    return all(verdict.verdict in (Finding.NEW, Finding.SKIPPED) for verdict in verdicts)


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
