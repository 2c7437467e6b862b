"""Lists the steps and slow creep in the history, newest first, with the commits or the driver
change at each. For a single case it lists the latest runs too. Given result files, which may also
be Google Benchmark's or nvbench's, it searches those instead, or with --save adds them."""

import argparse
from dataclasses import dataclass
from pathlib import Path

from clperf.commands import options, values
from clperf.model.errors import Exit
from clperf.model.results import marked
from clperf.reporters import history_tables
from clperf.store import result_files
from clperf.system import documents
from clperf.trends import search
from clperf.trends.series_changes import Trend


@dataclass(frozen=True)
class TrendFile:
    changes: list[Trend]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "cases", nargs="*", metavar="CASE", help="a workload, case, pattern or result file"
    )
    options.add_build(parser)
    options.add_history(parser)
    parser.add_argument("--save", action="store_true", help="add the result files to the history")
    parser.add_argument(
        "--last",
        type=values.whole_number(1),
        default=15,
        metavar="N",
        help="runs to list for a single case; default: %(default)s",
    )
    # Here it is part of a device's name or site, and $CLPERF_DEVICE need not be either.
    parser.set_defaults(device=None)


def main(args: argparse.Namespace) -> Exit:
    paths = [Path(name) for name in args.cases if result_files.is_named_by(name)]
    cases = [name for name in args.cases if not result_files.is_named_by(name)]
    with search.opened_with(paths, options.paths(args).history_file, saving=args.save) as store:
        found = search.find_changes(store, cases, args.device)
        if len({series.case for series in found.series}) == 1:
            for series in found.series:
                mark = marked(series.case not in found.unverified)
                history_tables.show_runs(series, store.points(series)[-args.last :], mark)
    history_tables.show_changes(found)
    if args.json:
        documents.save(TrendFile(found.changes), args.json)
    return Exit.FINE
