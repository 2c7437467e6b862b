"""The program and its arguments, which some commands take after `--`."""

import argparse
from collections.abc import Sequence

from clperf.model.errors import UsageError


def add(parser: argparse.ArgumentParser) -> None:
    """argparse would mix what follows `--` with the other positional arguments."""
    parse_rest = parser.parse_intermixed_args

    def parse(words: Sequence[str]) -> argparse.Namespace:
        end = words.index("--") if "--" in words else len(words)
        if end == len(words) - 1:
            raise UsageError("a command is due after --, as in -- ./denoise in.png out.png")
        args = parse_rest(words[:end])
        args.foreign_command = list(words[end + 1 :])
        args.defaults = parse_rest([]) if args.foreign_command else args
        return args

    vars(parser)["parse_intermixed_args"] = parse


def refuse_other_options(args: argparse.Namespace, *allowed: str) -> None:
    for name, default in vars(args.defaults).items():
        if name not in allowed and getattr(args, name) != default:
            words = {"workloads": "a workload", "source": "a kernel's file"}
            what = words.get(name, f"--{name.replace('_', '-')}")
            raise UsageError(
                f"{what} does not go with a command after --, which runs as it is and chooses its "
                "own device"
            )
