"""How `check` and `compare` end: the reports, and the exit code."""

import argparse

from clperf import documents, files
from clperf.errors import Exit
from clperf.model import Finding, Verdict, VerdictFile
from clperf.reporters import verdicts as verdict_reports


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


def report(args: argparse.Namespace, verdicts: list[Verdict], notes: list[str]) -> VerdictFile:
    whole = VerdictFile(sorted(verdicts, key=lambda v: v.severity), list(dict.fromkeys(notes)))
    verdict_reports.show(whole)
    if args.json:
        documents.save(whole, args.json, keep_null=True)
    if args.markdown:
        files.write_atomically(args.markdown, verdict_reports.markdown(whole))
    if args.junit:
        from clperf.reporters.junit import junit

        files.write_atomically(args.junit, junit(whole, failing_findings(args)))
    return whole
