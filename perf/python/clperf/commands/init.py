"""Drafts a manifest from a kernel's signature. Sizes and values are guesses, and what the outputs
should hold is left for you to say."""

import argparse
import shlex
from pathlib import Path

from clperf.manifests import drafts
from clperf.model.errors import Exit
from clperf.system.console import say


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("source", type=Path, metavar="FILE.cl")
    add("--kernel", metavar="NAME", help="needed if the file has several")
    add("-o", "--output", type=Path, metavar="FILE", help="default: KERNEL.toml beside the source")
    add("-f", "--force", action="store_true", help="overwrite it")
    parser.set_defaults(command=parser.prog.removesuffix(" init"))


def main(args: argparse.Namespace) -> Exit:
    output = drafts.write_draft(args.source, args.kernel, args.output, overwrite=args.force)
    say(f"wrote {output}; check its guesses, fill in `expect`, and then:")
    say(f"  {args.command} run {shlex.quote(str(output))}")
    return Exit.FINE
