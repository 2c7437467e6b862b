"""Writes the history as a static site, which opens from disk and needs no network."""

import argparse
from pathlib import Path

from clperf.commands import options
from clperf.commands.history import add_since
from clperf.model.errors import Exit
from clperf.store import history
from clperf.system.console import say


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="DIR")
    parser.add_argument("--build-dir", type=Path, metavar="DIR", help="default: build")
    options.add_history(parser)
    add_since(parser)


def main(args: argparse.Namespace) -> Exit:
    from clperf.reporters import site

    paths = options.paths(args)
    with history.opened(paths.history_file()) as store:
        say(f"the report is {site.write(store, args.output, paths.repositories(), args.since)}")
    return Exit.FINE
