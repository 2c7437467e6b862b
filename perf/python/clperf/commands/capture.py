"""Turns one launch of an application's kernel into an ordinary manifest, with the kernel's source,
its arguments, and its memory before and after. It needs no program, and holds your data."""

import argparse
import shlex
from pathlib import Path

from clperf.commands import options, values
from clperf.measure import capture
from clperf.measure.request import DEFAULT_TIMEOUT, Request, Settings
from clperf.measure.selection import Selection
from clperf.model.captures import CaptureOrder
from clperf.model.errors import Exit
from clperf.model.sizes import parse_sizes
from clperf.system.console import say


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("workloads", nargs=1, metavar="APPLICATION", help="its manifest, or its name in the build")
    add("--kernel", metavar="NAME", help="default: the one that takes the most time")
    add(
        "--launch",
        type=values.whole_number(1),
        metavar="N",
        help="of that kernel; default: its first",
    )
    add(
        "-o", "--output", type=Path, metavar="DIR", default=Path("capture"), help="default: capture"
    )
    add("-f", "--force", action="store_true", help="overwrite an earlier capture of the kernel")
    add("--size", metavar="N", help="the value of {n}; default: the manifest's first")
    add("--timeout", type=values.amount_of("seconds"), default=DEFAULT_TIMEOUT, metavar="SECONDS")
    add("--build-dir", type=Path, metavar="DIR", help="default: build")
    add("--device", help="the one to try the capture on; default: the one that the program used")
    parser.set_defaults(command=parser.prog.removesuffix(" capture"))


def main(args: argparse.Namespace) -> Exit:
    wanted = Selection(sizes=parse_sizes([args.size]) if args.size else [])
    request = Request(options.paths(args), args.device, wanted, Settings(args.timeout))
    order = CaptureOrder(args.output, args.kernel, args.launch, args.force)
    captured, replay = capture.capture(request, order)
    say(f"wrote {captured.manifest}, with its source and data")
    for note in captured.notes:
        say(f"note: {note}")
    say("note: a capture holds your data and your kernel's source; look at it before you share it")
    if not replay.ok:
        say(f"{replay.outcome}: the capture does not replay: {replay.message}")
        return replay.exit_code
    say(f"it replays in {replay.brief}; to run it yourself:")
    say(f"  {args.command} run {shlex.quote(str(captured.manifest))}")
    return Exit.FINE
