"""Options that several commands take, and the typed records that they become."""

import argparse
import os
import re
from collections.abc import Iterable
from pathlib import Path

from clperf.commands.values import amount_of, folder, output_file, plot_file, whole_number
from clperf.gate.criteria import Criteria
from clperf.measure.request import DEFAULT_TIMEOUT, Request, Settings
from clperf.measure.selection import Selection
from clperf.model.errors import UsageError
from clperf.model.sizes import parse_sizes
from clperf.project.build import LISTING_TIMEOUT
from clperf.project.project_paths import ProjectPaths
from clperf.reporters.verdict_files import ReportFiles
from clperf.store.thresholds import parse_threshold


def add_plot(parser: argparse.ArgumentParser, meaning: str) -> None:
    parser.add_argument("--plot", type=plot_file, metavar="FILE", help=meaning)


def add_build(parser: argparse.ArgumentParser, *device_flags: str) -> None:
    parser.add_argument("--build-dir", type=Path, metavar="DIR", help="default: build")
    parser.add_argument(
        "--baselines",
        type=Path,
        metavar="DIR",
        default=os.environ.get("CLPERF_BASELINES") or None,
        help="default: $CLPERF_BASELINES, or baselines/ in the project",
    )
    parser.add_argument(
        *device_flags,
        "--device",
        default=os.environ.get("CLPERF_DEVICE"),
        help="gpu, cpu, P:D, part of a name, or all; default: $CLPERF_DEVICE, or the largest GPU",
    )
    parser.add_argument("--json", type=output_file, metavar="FILE", help="also write JSON")


def add_cases(parser: argparse.ArgumentParser, *, threads: int) -> None:
    add_build(parser)
    parser.add_argument(
        "workloads",
        nargs="*",
        metavar="WORKLOAD",
        help="a name, or the path of a manifest or program; default: all",
    )
    add_selection(parser)
    add_measuring(parser, threads=threads)


def add_selection(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("cases").add_argument
    add("--variant", action="append", default=[], metavar="LIST", help="such as tuned,boost or all")
    add("--type", action="append", default=[], metavar="LIST", help="such as float,double or all")
    add(
        "--set",
        action="append",
        default=[],
        metavar="NAME=LIST",
        help="such as op=min,max or stride=1..16",
    )
    add("--sizes", nargs="*", help="such as 4k,16M or 2^10..2^24; bare, the workload's whole sweep")


def add_measuring(parser: argparse.ArgumentParser, *, threads: int) -> None:
    add = parser.add_argument_group("measuring").add_argument
    add(
        "--timeout",
        type=amount_of("seconds"),
        default=DEFAULT_TIMEOUT,
        metavar="SECONDS",
        help="for each answer of a process; default: %(default)g",
    )
    add("--kernel-dir", type=folder, metavar="DIR", help="prefer this folder's kernels and tuning")
    add("--kernel-path", choices=["cpu", "gpu", "ptx"], help="default: the best for the device")
    add(
        "--threads",
        type=whole_number(0),
        default=threads,
        metavar="N",
        help="pinned threads for work on a CPU, or 0 for all, unpinned; default: %(default)s",
    )
    add("--cold", action="store_true", help="evict the cache before each trial")
    add("--seed", type=whole_number(0), default=1, metavar="N", help="of the inputs")


def add_trials(parser: argparse.ArgumentParser, default: int | None = None) -> None:
    meaning = f"default: {default or 'until the minimum has settled'}"
    parser.add_argument(
        "--trials", type=whole_number(1), default=default, metavar="N", help=meaning
    )


def add_threshold(
    parser: argparse.ArgumentParser,
    meaning: str = "the smallest slowdown that must be caught; default: thresholds.toml, or 5%%",
) -> None:
    parser.add_argument("--threshold", type=parse_threshold, metavar="PERCENT", help=meaning)


def add_effort(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("effort").add_argument
    for flag, what in (("--case-budget", "a case"), ("--budget", "the run")):
        meaning = f"when {what} has taken this long, what is still in doubt fails"
        add(flag, type=amount_of("seconds"), metavar="SECONDS", help=meaning)
    add("--no-all-cores", action="store_true", help="do not also compare on all of a CPU's cores")


def add_verdict_reports(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("verdicts").add_argument
    add(
        "--strict",
        action="store_true",
        help="fail on drift, any inconclusive, new, or no device",
    )
    add(
        "--allow-inconclusive",
        action="store_true",
        help="do not fail on a case that lacks a proof, such as one that is too noisy to judge",
    )
    add("--verbose", action="store_true", help="list the cases that passed too")
    add("--markdown", type=output_file, metavar="FILE", help="write a comment for a pull request")
    add("--junit", type=output_file, metavar="FILE", help="write JUnit XML")


def add_target(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--target",
        metavar="CARD",
        help="estimate kernels for a GPU that is not here: nvidia-h100, nvidia-h200, a card's "
        "file, or none; default: thresholds.toml",
    )


def add_trust(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--trust-rules",
        action="store_true",
        help="take the new side's rules, manifests and cases, and not the stricter of both sides'",
    )


def _patch(text: str) -> Path:
    if not os.path.isfile(text):
        raise UsageError(f"--patch takes a file, and there is no {text}")
    return Path(text).absolute()


def add_patches(parser: argparse.ArgumentParser) -> None:
    meaning = "apply this diff to each revision that it fits, such as one that no longer compiles"
    parser.add_argument(
        "--patch", action="append", default=[], type=_patch, metavar="FILE", help=meaning
    )


def add_history(parser: argparse.ArgumentParser, *, optional: bool = False) -> None:
    place = "default: $CLPERF_HISTORY, or history.sqlite in the project"
    meaning = f"implies --save; {place}" if optional else place
    parser.add_argument("--history", type=Path, metavar="FILE", help=meaning)
    if optional:
        parser.add_argument("--save", action="store_true", help="add the results to the history")


def _names(lists: Iterable[str]) -> list[str]:
    return [name.lower() for text in lists for name in text.replace(",", " ").split()]


def selection(args: argparse.Namespace) -> Selection:
    chosen: dict[str, list[str]] = {}
    for setting in args.set:
        name, _, values = setting.partition("=")
        if not _names([values]):
            raise UsageError(f'--set takes name=value or name=value,value..., not "{setting}"')
        # A comma in brackets, or after a backslash, is part of a value.
        words = re.findall(r"(?:\\,|\([^()]*\)|\{[^{}]*\}|[^,])+", values)
        plain = (word.replace("\\,", ",").strip() for word in words)
        chosen.setdefault(name.strip().lower(), []).extend(filter(None, plain))
    sizes = parse_sizes(args.sizes) if args.sizes else []
    return Selection(_names(args.variant), _names(args.type), chosen, sizes, args.sizes == [])


def paths(args: argparse.Namespace) -> ProjectPaths:
    given = vars(args)
    return ProjectPaths(
        given.get("workloads", []),
        args.build_dir,
        given.get("baselines"),
        given.get("history"),
        given.get("timeout", LISTING_TIMEOUT),
        patches=given.get("patch", []),
    )


def settings(args: argparse.Namespace) -> Settings:
    return Settings(
        args.timeout, args.kernel_dir, args.kernel_path, args.threads, args.cold, args.seed
    )


def request(args: argparse.Namespace) -> Request:
    return Request(
        paths(args), args.device, selection(args), settings(args), vars(args).get("target")
    )


def criteria(args: argparse.Namespace) -> Criteria:
    given = vars(args)
    return Criteria(
        given.get("threshold"),
        given.get("strict", False),
        given.get("fail_on_drift", False),
        given.get("allow_inconclusive", False),
        given.get("trust_rules", False),
        all_cores=not given.get("no_all_cores"),
        rebuilds=not given.get("no_rebuild"),
        case_budget=given.get("case_budget"),
        budget=given.get("budget"),
    )


def report_files(args: argparse.Namespace) -> ReportFiles:
    return ReportFiles(args.json, args.markdown, args.junit, verbose=args.verbose)
