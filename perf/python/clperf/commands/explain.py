"""Judges B against A as `compare` does, and prints all that is known of both: their profiles, what
the compiler made of each kernel, and the lines that differ."""

import argparse
from dataclasses import replace

from clperf.commands import compare, values
from clperf.diagnosis.diagnosis import Dossier, DossierFile
from clperf.gate import run
from clperf.model.errors import Exit
from clperf.reporters import dossiers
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
    gathered: list[Dossier] = []
    args.verbose = True
    verdicts = compare.judged(args, gathered)
    if args.profiles:
        documents.save(DossierFile(gathered), args.profiles)
    dossiers.show_all(gathered, assembly=args.assembly)
    code = run.exit_code(
        [replace(verdict, fails=False) if verdict.missing else verdict for verdict in verdicts]
    )
    # It is asked because something is slower, and is no gate.
    return Exit.FINE if code is Exit.SLOWER else code
