"""Command lines that run part of this command again."""

import argparse
import shlex

from clperf.commands.options import DEFAULT_TIMEOUT
from clperf.model.results import Case
from clperf.system import process


def repeated_flags(args: argparse.Namespace) -> dict[str, object]:
    """The options that a command which reproduces a verdict has to repeat."""
    return {
        "build-dir": args.build_dir and args.build_dir.absolute(),
        "baselines": args.baselines and args.baselines.absolute(),
        "kernel-dir": args.kernel_dir,
        "kernel-path": args.kernel_path,
        "threshold": args.threshold and f"{100 * args.threshold:g}%",
        "timeout": args.timeout if args.timeout != DEFAULT_TIMEOUT else None,
        "threads": args.threads if args.threads != 1 else None,
        "seed": args.seed if args.seed != 1 else None,
        "cold": args.cold,
        "strict": args.strict,
    }


def command_for(case: Case, words: list[str], flags: dict[str, object]) -> str:
    """A shell command that does `words`, which name the workload, for this case alone."""
    command = [*process.own_command(), *words]
    command += ["--variant", case.variant, "--type", case.type, "--sizes", str(case.size)]
    command += [word for setting in case.settings for word in ("--set", setting)]
    return shlex.join(command + as_words(flags))


def as_words(flags: dict[str, object]) -> list[str]:
    """A list repeats its flag, and None or False leaves it out."""
    words = []
    for name, given in flags.items():
        for value in given if isinstance(given, list) else [given]:
            if value is not None and value is not False:
                words += [f"--{name}"] if value is True else [f"--{name}", str(value)]
    return words
