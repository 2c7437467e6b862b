"""Judges B against A as `compare` does, and prints all that is known of both: their profiles, what
the compiler made of each kernel, and the lines that differ."""

import argparse

from clperf.commands import compare, options, values
from clperf.gate import verdict_report
from clperf.gate.diagnosis import Dossier, DossierFile
from clperf.model.errors import Exit
from clperf.model.verdicts import VerdictFile
from clperf.reporters import dossiers, verdict_files
from clperf.system import documents


def add_arguments(parser: argparse.ArgumentParser) -> None:
    compare.add_arguments(parser)
    parser.add_argument(
        "--assembly", action="store_true", help="also show the difference in PTX or assembly"
    )
    parser.add_argument(
        "--profiles", type=values.output_file, metavar="FILE", help="write all of this as JSON"
    )


def main(args: argparse.Namespace) -> Exit:
    report, criteria = VerdictFile([]), options.criteria(args)
    gathered: list[Dossier] = []
    with criteria.needing_a_device():
        try:
            verdict_report.gather(compare.verdicts(args, criteria, report.notes, gathered), report)
        finally:
            verdict_files.publish(report, options.report_files(args), criteria)
    if args.profiles:
        documents.save(DossierFile(gathered), args.profiles)
    dossiers.show_all(gathered, assembly=args.assembly)
    code = verdict_report.exit_code_of_comparison(report, criteria)
    # It is asked because something is slower, and is no gate.
    return Exit.FINE if code is Exit.SLOWER else code
