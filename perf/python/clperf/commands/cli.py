"""The command line. Only the chosen command's module is imported, so starting is quick."""

import argparse
import gc
import importlib
import signal
import sys
import traceback
from types import FrameType

from clperf import __version__
from clperf.commands import later_tests, output_files
from clperf.model.errors import ClperfError, Exit
from clperf.system import cache_parts, console, extras, home

# By what the user is doing.
GROUPS = {
    "every day": {
        "init": "draft a manifest for a kernel or an application",
        "run": "measure workloads, and print or plot the times",
        "baseline": "record, show, accept, rebuild or retire baselines",
        "check": "judge workloads against their baselines",
        "compare": "judge B against A: builds, git revisions, manifests or result files",
    },
    "in CI, and at night": {
        "pull-request": "judge a change against its merge base, and write a comment",
        "summary": "print the verdicts of the last `ctest -L perf`",
        "nightly": "update, build, test, keep the history and submit to CDash",
        "report": "write the history as a static site",
    },
    "when something got slower or wrong": {
        "explain": "say why B's time differs from A's, with both profiles",
        "bisect": "find the commit that made a case slower",
        "history": "find steps and slow creep in saved results, or measure past commits",
        "capture": "turn one launch of an application into a manifest",
        "sanitize": "look for races, overruns and uninitialised reads under Oclgrind",
    },
    "setting a machine up": {
        "devices": "list the OpenCL devices",
        "list": "list the workloads, with their variants, types and parameters",
        "tune": "search for the fastest tuning values and store them",
        "audit": "measure how often verdicts are right on this machine",
        "cache": "show the cache, or prune what no baseline names",
    },
    "studying a device": {
        "benchmark": "set the built-in kernels against their peers",
        "table": "compare memory layouts, or array operations with NumPy",
        "fit": "fit latency and bandwidth to trials of random size",
        "grid": "sweep quasi-Monte Carlo problems over points and dimensions",
    },
}
COMMANDS = [name for group in GROUPS.values() for name in group]

EXIT_CODES = (
    "exit codes: 0 fine, 1 slower, 2 bad usage or input, 3 wrong result, "
    "4 broken, not proven or nothing compared, 77 everything skipped"
)


class _CmakeDir(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        if not home.CMAKE_PACKAGE.is_dir():
            raise ClperfError("this checkout is not built; run scripts/quickstart")
        print(home.CMAKE_PACKAGE)
        parser.exit()


def _run(words: list[str]) -> int:
    listing = "\n\n".join(
        "\n".join([f"{title}:", *(f"  {name:12} {summary}" for name, summary in group.items())])
        for title, group in GROUPS.items()
    )
    top = argparse.ArgumentParser(
        usage="%(prog)s COMMAND [options]",
        description=f"Performance regression tests for OpenCL.\n\n{listing}",
        epilog=f"See `%(prog)s COMMAND --help` for a command's options.\n{EXIT_CODES}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    top.add_argument("command", choices=COMMANDS, metavar="COMMAND", help=argparse.SUPPRESS)
    top.add_argument("--version", action="version", version=f"clperf {__version__}")
    top.add_argument(
        "--cmake-dir", action=_CmakeDir, nargs=0, help="print the folder for CMAKE_PREFIX_PATH"
    )
    name = top.parse_args(words[:1]).command
    home.lend_loader()
    if name == "check":
        if (code := later_tests.repeat(words)) is not None:
            return code
        from clperf.programs import held_driver

        held_driver.hold_early()

    # Importing leaves no garbage, and looking for some would add a tenth to it.
    gc.disable()
    command = importlib.import_module(f"clperf.commands.{name.replace('-', '_')}")
    gc.freeze()
    gc.enable()
    parser = argparse.ArgumentParser(
        prog=f"{top.prog} {name}",
        description=command.__doc__,
        epilog=EXIT_CODES,
        allow_abbrev=False,
    )
    command.add_arguments(parser)
    args = parser.parse_intermixed_args(words[1:])
    output_files.refuse_overwriting(args)
    cache_parts.make_private()
    try:
        return int(command.main(args))
    finally:
        cache_parts.make_private()


def _interrupt(number: int, _frame: FrameType | None) -> None:
    # A hang-up comes twice, and schedulers repeat themselves. That must not cut the saving short.
    for each in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(each, lambda *_: None)
    raise KeyboardInterrupt(number)


def main() -> int:
    lost_output = console.guard_streams()
    # Unwinding ends the child processes and saves what has finished.
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) is not signal.SIG_IGN:
            signal.signal(number, _interrupt)
    try:
        code = _run(sys.argv[1:])
        sys.stdout.flush()
    except ClperfError as error:
        label = "skipped" if error.exit_code is Exit.SKIPPED else "error"
        print(f"{label}: {error}", file=sys.stderr)
        return error.exit_code
    except KeyboardInterrupt as interrupt:
        print("interrupted", file=sys.stderr)
        return 128 + int(interrupt.args[0] if interrupt.args else signal.SIGINT)
    except ModuleNotFoundError as error:
        print(f"error: {extras.advice_on(str(error.name))}", file=sys.stderr)
        return Exit.BROKEN
    except MemoryError:
        print("error: the host is out of memory", file=sys.stderr)
        return Exit.BROKEN
    except OSError as error:
        print(f"error: {error}", file=sys.stderr)
        return Exit.BROKEN
    except Exception as error:
        # Left to Python it would exit with 1, which means slower.
        place = traceback.extract_tb(error.__traceback__)[-1]
        where = f"{place.filename}, line {place.lineno}"
        print(
            f"error: clperf itself failed: {type(error).__name__}: {error} ({where})",
            file=sys.stderr,
        )
        return Exit.BROKEN
    if failure := lost_output():
        print(f"error: cannot write to stdout: {failure.strerror}", file=sys.stderr)
        return Exit.BROKEN if code in (Exit.FINE, Exit.SKIPPED) else code
    return code
