"""Options that several commands take, and what they stand for."""

import argparse
import math
import os
import shlex
import sys
from collections.abc import Callable, Iterable
from pathlib import Path

from clperf import files
from clperf.build import Build, Workload
from clperf.errors import UsageError
from clperf.model import Case, Device
from clperf.runner import Job
from clperf.selection import Selection
from clperf.sizes import parse_sizes
from clperf.thresholds import parse_threshold

DEFAULT_TIMEOUT = 300.0


def whole_number(least: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not (text.strip().isdecimal() and len(text) < 20 and int(text) >= least):
            raise argparse.ArgumentTypeError(f'"{text}" is not a whole number from {least} up')
        return int(text)

    return parse


def _seconds(text: str) -> float:
    longest = 1e6
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not 0 < value <= longest:
        raise argparse.ArgumentTypeError(f'"{text}" is not a number of seconds from 0 to 1e6')
    return value


def _folder(text: str) -> Path:
    if not Path(text).is_dir():
        raise argparse.ArgumentTypeError(f"{text} is not a folder")
    return Path(text).absolute()


def output_file(text: str) -> Path:
    path = Path("/dev/stdout" if text == "-" else text)
    files.require_writable(path)
    return path


def _plot_file(text: str) -> Path:
    if Path(text).suffix.lower() not in (".png", ".svg", ".pdf", ".jpg", ".jpeg"):
        raise UsageError(f"cannot plot to {text}: name a .png, .svg, .pdf or .jpg file")
    return output_file(text)


def add_plot(parser: argparse.ArgumentParser, meaning: str) -> None:
    parser.add_argument("--plot", type=_plot_file, metavar="FILE", help=meaning)


def add_build(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--build-dir", type=Path, metavar="DIR", help="default: build")
    parser.add_argument(
        "--baselines",
        type=Path,
        metavar="DIR",
        default=os.environ.get("CLPERF_BASELINES") or None,
        help="default: $CLPERF_BASELINES, or baselines/ in the project",
    )
    parser.add_argument(
        "--device",
        default=os.environ.get("CLPERF_DEVICE"),
        help="gpu, cpu, P:D, part of a name, or all; default: $CLPERF_DEVICE, or the largest GPU",
    )
    parser.add_argument("--json", type=output_file, metavar="FILE", help="also write JSON")


def add_cases(parser: argparse.ArgumentParser, *, threads: int) -> None:
    add_build(parser)
    parser.add_argument("workloads", nargs="*", metavar="WORKLOAD", help="default: all")
    add = parser.add_argument_group("cases").add_argument
    add("--variant", action="append", default=[], metavar="LIST", help="such as tuned,boost or all")
    add("--type", action="append", default=[], metavar="LIST", help="such as float,double or all")
    add("--set", action="append", default=[], metavar="NAME=LIST", help="a parameter's values")
    add("--sizes", nargs="*", help="such as 4k,16M or 2^10..2^24; bare, the workload's whole sweep")
    add = parser.add_argument_group("measuring").add_argument
    add(
        "--timeout",
        type=_seconds,
        default=DEFAULT_TIMEOUT,
        metavar="SECONDS",
        help="for each process; default: %(default)g",
    )
    add("--kernel-dir", type=_folder, metavar="DIR", help="prefer this folder's kernels and tuning")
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


def build_folder(args: argparse.Namespace) -> Path:
    """./build if it has workloads, else the one beside perf.py."""
    if args.build_dir:
        return Path(args.build_dir)
    here = Path("build")
    return here if (here / "perf").is_dir() else Path(sys.argv[0]).resolve().parent / "build"


def open_build(args: argparse.Namespace) -> Build:
    return Build(build_folder(args))


def baselines_folder(args: argparse.Namespace, build: Build | None) -> Path:
    project = build.source if build else Path.cwd()
    chosen = args.baselines or os.environ.get("CLPERF_DEFAULT_BASELINES") or project / "baselines"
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
        settings.setdefault(name.strip().lower(), []).extend(_names([values]))
    sizes = parse_sizes(args.sizes) if args.sizes else []
    wanted = Selection(_names(args.variant), _names(args.type), settings, sizes, args.sizes == [])
    if workloads is not None:
        wanted.validate(workloads)
    return wanted


def job(args: argparse.Namespace, build: Build, device: Device, case: Case) -> Job:
    return Job(
        build.executables[case.workload],
        case,
        device.index,
        args.timeout,
        args.kernel_dir,
        args.kernel_path,
        args.threads,
        args.cold,
        args.seed,
        environment=build.environment,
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
    """A shell command that does `words` for this case alone. Empty flags are left out."""
    command = [os.path.abspath(sys.argv[0]), *words, case.workload]
    command += ["--variant", case.variant, "--type", case.type, "--sizes", str(case.size)]
    command += [word for setting in case.settings for word in ("--set", setting)]
    for name, given in flags.items():
        for value in given if isinstance(given, list) else [given]:
            if value is not None and value is not False:
                command += [f"--{name}"] if value is True else [f"--{name}", str(value)]
    return shlex.join(command)


def file_for_device(path: Path, device: Device, devices: list[Device]) -> Path:
    """A file that holds one device's results gets the device's name when there are several."""
    if len(devices) == 1 or path.parent == Path("/dev"):
        return path
    twins = sum(other.key == device.key for other in devices) > 1
    index = "-" + device.index.replace(":", "-") if twins else ""
    return path.with_stem(f"{path.stem}-{device.key}{index}")
