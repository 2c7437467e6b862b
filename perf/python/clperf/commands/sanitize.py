"""Runs workloads at small sizes under Oclgrind, a simulated device, and reports data races,
accesses out of bounds and uninitialised values with their source lines. Exits with 3 if it finds
any. The default cases are those that `check` takes of the default variant."""

import argparse

from clperf.commands import options
from clperf.measure import sanitizer
from clperf.measure.sanitizer import Sanitized, SanitizeFile
from clperf.model.errors import Exit
from clperf.model.results import Outcome
from clperf.system import documents
from clperf.system.console import say


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_cases(parser, threads=0)


def _show(done: Sanitized) -> None:
    for fault in done.faults:
        say(f"{done.case}: {fault.kind} in kernel {fault.kernel}, reported {fault.count} times")
        say(f"  first: {fault.first}")
        for place in fault.places:
            say(f"  {place.file}:{place.line or '?'}: {place.text}".rstrip(": "))
    if done.outcome is not Outcome.OK:
        say(f"{done.case}: {done.outcome}: {done.message}")
    elif not done.faults:
        say(f"{done.case}: clean")


def main(args: argparse.Namespace) -> Exit:
    report = SanitizeFile()
    try:
        report.cases.extend(sanitizer.sanitize(options.request(args)))
    finally:
        for done in report.cases:
            _show(done)
        if args.json and report.cases:
            documents.save(report, args.json)
    return Exit.worst(Exit.WRONG if c.faults else c.outcome.exit_code for c in report.cases)
