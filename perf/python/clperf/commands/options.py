"""Options that several commands take, and what they stand for."""

import argparse
import contextlib
import math
import os
import re
import shlex
from collections.abc import Callable, Iterable
from pathlib import Path

from clperf import files, history, locks, process, sweep
from clperf.build import MANIFEST_RUNNER, Build, names_file
from clperf.errors import UsageError
from clperf.home import OWN_BUILD
from clperf.job import Job
from clperf.model import Case, Commit, Device, label_of
from clperf.selection import Selection
from clperf.sizes import parse_sizes
from clperf.thresholds import parse_threshold
from clperf.workloads import Workload

DEFAULT_TIMEOUT = 300.0


def whole_number(least: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not (text.strip().isdecimal() and len(text) < 20 and int(text) >= least):
            raise argparse.ArgumentTypeError(f'"{text}" is not a whole number from {least} up')
        return int(text)

    return parse


def seconds(text: str) -> float:
    longest = 1e6
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not 0 < value <= longest:
        raise argparse.ArgumentTypeError(f'"{text}" is not a number of seconds from 0 to 1e6')
    return value


def folder(text: str) -> Path:
    if not Path(text).is_dir():
        raise argparse.ArgumentTypeError(f"{text} is not a folder")
    return Path(text).absolute()


def assignment(text: str) -> str:
    if not re.match(r"[-\w.:+]+=", text):
        raise argparse.ArgumentTypeError(f'"{text}" is not NAME=VALUE')
    return text


def output_file(text: str) -> Path:
    path = Path("/dev/stdout" if text == "-" else text)
    files.require_writable(path)
    return path


def plot_file(text: str) -> Path:
    if Path(text).suffix.lower() not in (".png", ".svg", ".pdf", ".jpg", ".jpeg"):
        raise UsageError(f"cannot plot to {text}: name a .png, .svg, .pdf or .jpg file")
    return output_file(text)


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
        type=seconds,
        default=DEFAULT_TIMEOUT,
        metavar="SECONDS",
        help="for each process; default: %(default)g",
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


def add_verdict_reports(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("verdicts").add_argument
    add("--strict", action="store_true", help="fail on drift, inconclusive, new or no device")
    add("--markdown", type=output_file, metavar="FILE", help="write a comment for a pull request")
    add("--junit", type=output_file, metavar="FILE", help="write JUnit XML")


def add_history(parser: argparse.ArgumentParser, *, optional: bool = False) -> None:
    place = "default: $CLPERF_HISTORY, or history.sqlite in the project"
    meaning = f"implies --save; {place}" if optional else place
    parser.add_argument("--history", type=Path, metavar="FILE", help=meaning)
    if optional:
        parser.add_argument("--save", action="store_true", help="add the results to the history")


def history_file(args: argparse.Namespace, home: Path | None = None) -> Path:
    chosen = args.history or os.environ.get("CLPERF_HISTORY")
    return Path(chosen) if chosen else (home or project(args)) / "history.sqlite"


def history_if_asked(
    args: argparse.Namespace,
) -> contextlib.AbstractContextManager[history.History | None]:
    asked = args.save or args.history
    return history.opened(history_file(args), create=True) if asked else contextlib.nullcontext()


def commit_measured(args: argparse.Namespace, build: Build) -> Commit:
    return Commit(build.commit.commit, build.commit.dirty or args.kernel_dir is not None)


def build_folder(args: argparse.Namespace) -> Path:
    """./build if it has workloads, else clperf's own."""
    if args.build_dir:
        return Path(args.build_dir)
    here = Path("build")
    return here if Build.executables_in(here) else OWN_BUILD


def open_build(args: argparse.Namespace) -> Build:
    locks.preload()
    given = {word: Path(word) for word in getattr(args, "workloads", []) if names_file(word)}
    return Build(build_folder(args), (), given, getattr(args, "timeout", DEFAULT_TIMEOUT))


def build_if_any(args: argparse.Namespace) -> Build | None:
    """A --build-dir must hold workloads; the default need not."""
    return open_build(args) if args.build_dir or Build.executables_in(build_folder(args)) else None


def project(args: argparse.Namespace) -> Path:
    """The current folder if it has a project, else the one that the build was made from."""
    named = args.build_dir or any(map(names_file, getattr(args, "workloads", [])))
    build = None if Path("CMakeLists.txt").exists() and not named else build_if_any(args)
    return build.source if build else Path.cwd()


def baselines_folder(args: argparse.Namespace, build: Build | None) -> Path:
    home = build.source if build else Path.cwd()
    chosen = args.baselines or os.environ.get("CLPERF_DEFAULT_BASELINES") or home / "baselines"
    return Path(chosen).absolute()


def _names(lists: Iterable[str]) -> list[str]:
    return [name.lower() for text in lists for name in text.replace(",", " ").split()]


def selection(args: argparse.Namespace, workloads: list[Workload] | None = None) -> Selection:
    """Checked against `workloads`, if given."""
    settings: dict[str, list[str]] = {}
    for setting in args.set:
        name, _, values = setting.partition("=")
        if not _names([values]):
            raise UsageError(f'--set takes name=value or name=value,value..., not "{setting}"')
        settings.setdefault(name.strip().lower(), []).extend(
            filter(None, map(str.strip, values.split(",")))
        )
    sizes = parse_sizes(args.sizes) if args.sizes else []
    wanted = Selection(_names(args.variant), _names(args.type), settings, sizes, args.sizes == [])
    if workloads is not None:
        wanted.validate(workloads)
    return wanted


def job(args: argparse.Namespace, build: Build, device: Device, case: Case) -> Job:
    return Job(
        build.executables[case.workload],
        case,
        device,
        args.timeout,
        args.kernel_dir,
        args.kernel_path,
        args.threads,
        args.cold,
        args.seed,
        environment=build.environment,
        manifest_runner=build.tool(MANIFEST_RUNNER),
        pairs_at_once=sweep.pairs_at_once(build.workload(case.workload), case, device),
    )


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


def file_for_device(path: Path, device: Device, devices: list[Device]) -> Path:
    """A file that holds one device's results gets the device's name when there are several."""
    return files.named_for(path, label_of(device, devices)) if len(devices) > 1 else path
