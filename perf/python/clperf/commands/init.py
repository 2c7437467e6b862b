"""Drafts a manifest from a kernel's signature. Sizes and values are guesses, and what the outputs
should hold is left for you to say."""

import argparse
import os
import shlex
from pathlib import Path

from clperf.manifests import drafts, sources
from clperf.model.errors import Exit, UsageError
from clperf.reporters.terminal import say
from clperf.system import files


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("source", type=Path, metavar="FILE.cl")
    add("--kernel", metavar="NAME", help="needed if the file has several")
    add("-o", "--output", type=Path, metavar="FILE", help="default: KERNEL.toml beside the source")
    add("-f", "--force", action="store_true", help="overwrite it")
    parser.set_defaults(command=parser.prog.removesuffix(" init"))


def main(args: argparse.Namespace) -> Exit:
    source = sources.expand(args.source, args.source.parent, [])
    kernels = drafts.kernels_in(source)
    chosen = [kernel for kernel in kernels if args.kernel in (None, kernel.name)]
    if not kernels:
        raise UsageError(f"{args.source} has no `kernel void NAME(...)`")
    if len({kernel.name for kernel in chosen}) != 1:
        names = ", ".join(kernel.name for kernel in kernels)
        raise UsageError(f"choose a kernel of {args.source} with --kernel: {names}")
    output: Path = args.output or args.source.with_name(f"{chosen[0].name}.toml")
    if output.suffix.lower() != ".toml":
        raise UsageError(f"a manifest's name ends in .toml, and {output} does not")
    if output.exists() and not args.force:
        raise UsageError(f"{output} exists; --force overwrites it")
    relative = os.path.relpath(args.source.resolve(), output.resolve().parent)
    files.write_atomically(output, drafts.draft(chosen[0], source, relative))
    say(f"wrote {output}; check its guesses, fill in `expect`, and then:")
    say(f"  {args.command} run {shlex.quote(str(output))}")
    return Exit.FINE
