"""show: prints what the cache holds. prune: removes the references and outputs that no baseline
names any more, in any project that was recorded on this machine."""

import argparse
import os
from pathlib import Path

from clperf.model.errors import Exit
from clperf.reporters import terminal
from clperf.store import cache
from clperf.store.cache import Need
from clperf.system import cache_parts, files
from clperf.system.console import say

LARGE_BYTES = 1 << 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("action", nargs="?", choices=["show", "prune"], default="show")
    add(
        "--baselines",
        type=Path,
        default=os.environ.get("CLPERF_BASELINES") or "baselines",
        metavar="DIR",
        help="also keep what these name; default: $CLPERF_BASELINES, or baselines/",
    )
    add("--unknown", action="store_true", help="also prune what belongs to no known baselines")


def _size(amount: int) -> str:
    return f"{amount / 2**20:.1f} MiB"


def main(args: argparse.Namespace) -> Exit:
    if args.action == "prune" and files.cache_folder().exists():
        cache_parts.hold_alone()
    home, needs = files.cache_folder(), cache.survey(args.baselines)
    before = cache.whole_size()
    unwanted = [Need.UNNAMED, Need.UNKNOWN] if args.unknown else [Need.UNNAMED]
    doomed = [path for path, need in needs.items() if need in unwanted]
    if args.action == "prune":
        cache.prune(doomed)
        say(f"removed {len(doomed)}, which frees {_size(before - cache.whole_size())}")
        return Exit.FINE
    rows = [[part.name, str(part.count), _size(part.bytes)] for part in cache.parts(needs)]
    if rows:
        terminal.table(["what", ">count", ">size"], rows)
    say(f"{home} takes {_size(before)}; a file that references share is stored once")
    for part in cache.largest_kept(needs, LARGE_BYTES):
        say(f"  {_size(part.bytes)} are {part.count} of the files in {part.name}")
    if doomed:
        say(f"`cache prune` removes the {len(doomed)} that no baseline names")
    return Exit.FINE
