"""Drafts a manifest for a kernel. The compiler tells its arguments; sizes and values are guessed,
and tried until the kernel ends, stays in its buffers and writes something.

`init -o app.toml -- COMMAND [ARG...]` drafts one for an application, from the files it writes."""

import argparse
import os
import shlex
from pathlib import Path

from clperf.commands import foreign_command, values
from clperf.drafting import applications, writing
from clperf.drafting.signatures import Source
from clperf.model.errors import Exit, UsageError
from clperf.model.job import Tools
from clperf.project.project_paths import ProjectPaths
from clperf.system.console import say


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("source", type=Path, nargs="?", metavar="FILE.cl")
    add("--kernel", metavar="NAME", help="needed if the file has several")
    add("-D", dest="defines", action="append", default=[], metavar="NAME[=VALUE]", help="a macro")
    add(
        "-I",
        dest="includes",
        action="append",
        default=[],
        type=values.folder,
        metavar="DIR",
        help="a folder of headers",
    )
    add(
        "--option",
        action="append",
        default=[],
        help="another build option, as in --option=-cl-std=CL2.0",
    )
    add(
        "--device",
        default=os.environ.get("CLPERF_DEVICE"),
        help="where to try it; default: $CLPERF_DEVICE, or a CPU",
    )
    add(
        "--seconds",
        type=values.amount_of("seconds"),
        metavar="N",
        help="gate only so much of an application that runs for long",
    )
    add("--build-dir", type=Path, metavar="DIR", help="default: build")
    add("-o", "--output", type=Path, metavar="FILE", help="default: KERNEL.toml beside the source")
    add("-f", "--force", action="store_true", help="overwrite it")
    foreign_command.add(parser)
    parser.set_defaults(command=parser.prog.removesuffix(" init"))


def _source(args: argparse.Namespace) -> Source:
    """[defines] cannot hold a macro that has parameters or no value, so that stays an option."""
    defines, options = {}, list(args.option)
    for text in args.defines:
        name, equals, value = text.partition("=")
        if name.isidentifier() and (value or not equals):
            defines[name] = value or "1"
        else:
            options.append(f"-D{text}")
    return Source(args.source, args.includes, defines, options)


def _draft_application(args: argparse.Namespace, tools: Tools) -> Exit:
    foreign_command.refuse_other_options(args, "output", "force", "build_dir", "seconds")
    path = args.output or applications.default_path(args.foreign_command)
    command, seconds = args.foreign_command, args.seconds
    for note in applications.write_draft(command, path, tools, seconds, overwrite=args.force):
        say(f"note: {note}")
    say(f"wrote {path}; look over its outputs, and then:")
    say(f"  {args.command} baseline record {shlex.quote(str(path))}")
    return Exit.FINE


def main(args: argparse.Namespace) -> Exit:
    build = ProjectPaths(build_dir=args.build_dir).open_tools()
    if args.foreign_command:
        return _draft_application(args, build.tools)
    if args.seconds:
        raise UsageError("--seconds is for an application, whose command comes after --")
    if args.source is None:
        raise UsageError("name a kernel's file, or give an application's command after --")
    written = writing.write_draft(
        _source(args), args.kernel, args.output, build, args.device, overwrite=args.force
    )
    if written.guessed_macros:
        guessed = ", ".join(f"{name}={value}" for name, value in written.guessed_macros.items())
        say(f"nothing defines these macros, so they are guessed: {guessed}; -D gives the real ones")
    path = shlex.quote(str(written.path))
    if written.problem:
        say(f"wrote {written.path}, but no guess worked: {written.problem}")
        say(f"then try it with: {args.command} run {path}")
        return Exit.BROKEN
    say(f"wrote {written.path}, and tried it; look over its guesses, and then:")
    say(f"  {args.command} baseline record {path}")
    return Exit.FINE
