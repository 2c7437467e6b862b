"""Lists the steps and slow creep in the history, newest first, with the commits or the driver
change at each. For a single case it lists the latest runs too. Given result files, which may also
be Google Benchmark's or nvbench's, it searches those instead, or with --save adds them.
With --fill it first measures past commits of the workloads that you name, or of all."""

import argparse
import os
import re
import time
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

from clperf.bisecting import filling
from clperf.commands import options, values
from clperf.model.errors import Exit, UsageError
from clperf.model.units import counted
from clperf.reporters import history_tables
from clperf.store import history, result_files
from clperf.system import documents
from clperf.system.console import say
from clperf.trends import commit_order, search, site_names, triage
from clperf.trends.series_changes import Trend


@dataclass(frozen=True)
class TrendFile:
    changes: list[Trend]


def _date(text: str) -> float:
    if days := re.fullmatch(r"([0-9]{1,6}) ?d(ays?)?", text.strip().lower()):
        return time.time() - 86_400 * int(days[1])
    try:
        date = datetime.fromisoformat(text.strip())
    except ValueError:
        message = f'"{text}" is neither a date such as 2025-01-31, nor days such as 90d'
        raise argparse.ArgumentTypeError(message) from None
    return date.replace(tzinfo=date.tzinfo or UTC).timestamp()


def add_since(parser: argparse.ArgumentParser) -> None:
    meaning = "leave out earlier runs: a date such as 2025-01-31, or days such as 90d"
    parser.add_argument("--since", type=_date, default=0, metavar="DATE", help=meaning)


def _add_changes(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("looking after the history")
    add = group.add_mutually_exclusive_group().add_argument
    add("--expect", metavar="COMMIT|DATE", help="mark the cases' changes there as expected")
    add("--unexpect", metavar="COMMIT|DATE", help="take that mark off again")
    add("--runs", action="store_true", help="list the latest runs, with their numbers")
    add(
        "--remove", type=values.whole_number(1), action="append", metavar="RUN", help="remove a run"
    )
    add("--join", metavar="PATTERN", help="count the sites that match as the one that --site names")
    add("--separate", metavar="SITE", help="undo the joining of sites under that name")
    group.add_argument("--note", metavar="TEXT", help="for --expect: why, or a link")
    group.add_argument(
        "--site",
        metavar="NAME",
        help="for --join, or in place of the host names in result files",
    )


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "cases",
        nargs="*",
        metavar="CASE",
        help="a workload, case, pattern or result file; for --fill, a manifest too",
    )
    options.add_build(parser)
    options.add_history(parser)
    parser.add_argument("--save", action="store_true", help="add the result files to the history")
    parser.add_argument(
        "--last",
        type=values.whole_number(1),
        default=15,
        metavar="N",
        help="runs to list for a single case, or with --runs; default: %(default)s",
    )
    add_since(parser)
    _add_changes(parser)
    parser.add_argument(
        "--fill", metavar="A..B", help="measure these past commits; it can be stopped and resumed"
    )
    options.add_patches(parser)
    options.add_threshold(parser, "for --fill, the smallest step to look for; default: 5%%")
    options.add_selection(parser)
    options.add_measuring(parser, threads=1)
    # Here it is part of a device's name or site, and $CLPERF_DEVICE need not be either.
    parser.set_defaults(device=None)


def _list_runs(store: history.History, args: argparse.Namespace) -> None:
    runs = sorted((run.time, run.id) for run in store.runs().values() if run.time >= args.since)
    numbers = [number for _, number in runs[-args.last :]] + store.misdated_runs()
    history_tables.show_summaries(list(filter(None, map(store.summary_of, numbers))))


def _remove(store: history.History, numbers: list[int]) -> None:
    summaries = {n: store.summary_of(n) if n < 2**63 else None for n in numbers}
    for number in (number for number, summary in summaries.items() if summary is None):
        raise UsageError(f"the history has no run {number}; `history --runs` lists them")
    store.remove_runs(numbers)
    history_tables.show_summaries(list(filter(None, summaries.values())))
    say(f"removed {counted(len(summaries), 'run')}")


def _change(store: history.History, args: argparse.Namespace) -> None:
    if args.remove:
        _remove(store, args.remove)
    elif args.join:
        say(site_names.join(store, args.join, args.site or os.environ.get("CLPERF_SITE")))
    elif args.separate:
        if not store.separate_sites(args.separate):
            raise UsageError(f'no sites have been joined as "{args.separate}"')
        say(f"the sites that were joined as {args.separate} are apart again")
    else:
        commit_order.apply(store, options.paths(args).repositories())
        chosen, note = search.choose(store, args.cases, args.device), args.note or ""
        place = triage.Place.named(args.expect or args.unexpect, options.paths(args).project())
        for line in triage.mark(store, chosen, place, note if args.expect else None):
            say(line)


def _search(args: argparse.Namespace) -> None:
    paths = [Path(name) for name in args.cases if result_files.is_named_by(name)]
    cases = [name for name in args.cases if not result_files.is_named_by(name)]
    history_file = options.paths(args).history_file
    with search.opened_with(paths, history_file, args.site, saving=args.save) as store:
        commit_order.apply(store, options.paths(args).repositories())
        found = search.find_changes(store, cases, args.device, args.since)
        if args.json:
            documents.save(TrendFile(found.changes), args.json)
        for series in found.series if len({series.case for series in found.series}) == 1 else []:
            points = [point for point in store.points(series) if point.run.time >= args.since]
            history_tables.show_runs(
                series, points[-args.last :], store.details(series, points[-1])
            )
    history_tables.show_changes(found)


def _fill(args: argparse.Namespace) -> None:
    request, criteria = options.request(args), replace(options.criteria(args), all_cores=False)
    with history.opened(request.paths.history_file(), create=True) as store:
        paths, device = (
            replace(request.paths, workloads=args.cases),
            os.environ.get("CLPERF_DEVICE"),
        )
        request = replace(request, paths=paths, device=args.device or device)
        for step in filling.fill(args.fill, request, criteria, store):
            history_tables.show_step(step, paths.project())
        commit_order.apply(store, [paths.project()])
        found = search.find_changes(store, [], None, source=history.FILLED)
    if args.json:
        documents.save(TrendFile(found.changes), args.json)
    history_tables.show_changes(found)


def main(args: argparse.Namespace) -> Exit:
    changing = args.expect or args.unexpect or args.remove or args.join or args.separate
    if args.note is not None and not args.expect:
        raise UsageError("--note goes with --expect")
    if (changing or args.runs) and (
        args.save or (args.cases and not (args.expect or args.unexpect))
    ):
        raise UsageError("that option works on whole runs of the saved history, and takes no cases")
    if args.fill and (changing or args.runs or args.save):
        raise UsageError(
            "--fill saves what it measures, and goes with no other change to the history"
        )
    if args.patch and not args.fill:
        raise UsageError("--patch goes with --fill")
    if args.fill:
        _fill(args)
    elif changing or args.runs:
        with history.opened(options.paths(args).history_file(), change=bool(changing)) as store:
            (_change if changing else _list_runs)(store, args)
    else:
        _search(args)
    return Exit.FINE
