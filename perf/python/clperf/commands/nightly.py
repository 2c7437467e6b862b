"""Updates a checkout of its own, builds it, runs the perf tests, adds them to the history and
submits them to CDash. The token comes from $CLPERF_CDASH_TOKEN or --token-file."""

import argparse
import os
import platform
import re
import shlex
import socket
from pathlib import Path

from clperf.commands import options, slurm_options, values
from clperf.model.errors import Exit, UsageError
from clperf.nightly import cdash, pipeline, publishing
from clperf.nightly.pipeline import Model, Plan
from clperf.project import cmake_options, git, project_paths
from clperf.system import files, locks


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("workloads", nargs="*", metavar="WORKLOAD", help="default: all")
    options.add_build(parser)
    add = parser.add_argument_group("what to test").add_argument
    add(
        "--model",
        type=str.capitalize,
        choices=list(map(str, Model)),
        default=Model.NIGHTLY,
        help="Experimental tests the work tree as it is; Continuous, only a new commit",
    )
    add("--source", type=values.folder, metavar="DIR", help="the project; default: the build's")
    add("--repository", metavar="URL", help="default: the project's own, as committed")
    add("--branch", default="HEAD", help="default: the repository's current one")
    add("--work-dir", type=Path, metavar="DIR", help="default: build-nightly in the project")
    add(
        "-D",
        dest="defines",
        action="append",
        default=[],
        type=values.assignment,
        metavar="NAME=VALUE",
        help="for CMake, besides the compiler and flags of your own build",
    )
    add("--sweep", action="store_true", help="also sweep sizes for all variants, for the report")
    add("--strict", action="store_true", help="as for check")
    add("--fail-on-drift", action="store_true", help="as for check")
    add = parser.add_argument_group("where results go").add_argument
    url = os.environ.get("CLPERF_CDASH_URL") or None
    add(
        "--submit-url",
        type=cdash.checked_url,
        default=url,
        metavar="URL",
        help="or $CLPERF_CDASH_URL",
    )
    add("--token-file", type=Path, metavar="FILE")
    add(
        "--retry-delay",
        type=values.amount_of("seconds"),
        default=15.0,
        metavar="SECONDS",
        help="default: 15",
    )
    add("--build-name", help="on the dashboard; default: the system, and --device if given")
    add("--report", type=Path, metavar="DIR", help="write the report here afterwards")
    options.add_history(parser)
    slurm_options.add(parser)
    # A job of a fleet only leaves word of its results here; the submitting side does the rest.
    parser.add_argument("--as-job", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("--records-apart", action="store_true", help=argparse.SUPPRESS)


def _plan(args: argparse.Namespace) -> Plan:
    paths = options.paths(args)
    own = paths.build_if_any() if args.build_dir or not args.source else None
    project = args.source or paths.project_or_own()
    if not (project / "CMakeLists.txt").exists():
        raise UsageError(
            f"{project} has no CMakeLists.txt, and a night runs CTest; name the project with "
            "--source, or without CMake have cron run `check --save` and then `report`"
        )
    system = [platform.system(), platform.machine(), args.device]
    defines = (define.split("=", 1) for define in args.defines)
    check_options = shlex.split(os.environ.get("CLPERF_CHECK_OPTIONS", ""))
    check_options += ["--strict"] * args.strict + ["--fail-on-drift"] * args.fail_on_drift
    baselines = args.baselines or (None if args.repository else project / "baselines")
    local = args.repository and Path(args.repository).exists()
    work = (args.work_dir or project / "build-nightly").absolute()
    # Once a night has kept baselines of its own, it must go on finding them.
    committed = (
        not baselines or (work / "baselines").is_dir() or git.tracks_any(baselines, "*/*.json")
    )
    return Plan(
        project=project,
        work=work,
        model=Model(args.model),
        repository=str(Path(args.repository).absolute()) if local else args.repository,
        branch=args.branch,
        site=os.environ.get("CLPERF_SITE") or socket.gethostname(),
        # CTest removes these characters from some files and not from others, which splits a build.
        build_name=re.sub(
            r'[\\:*?"<>|/\s]', "-", args.build_name or "-".join(filter(None, system))
        ),
        cache=cmake_options.for_night(own, project) | {k.partition(":")[0]: v for k, v in defines},
        workloads=args.workloads,
        baselines=baselines and baselines.absolute(),
        records_apart=args.records_apart or (committed and not args.baselines),
        device=args.device,
        check_options=check_options,
        sweep=args.sweep,
    )


def main(args: argparse.Namespace) -> Exit:
    token = cdash.take_token(args.token_file)
    plan = _plan(args)
    files.require_cache()
    if not plan.work.exists():
        files.write_atomically(plan.work / ".gitignore", "*\n")
    if plan.baselines and not (args.baselines or plan.records_apart):
        project_paths.ignore_cpu_baselines(plan.baselines)
    with locks.holding(plan.work / ".lock", f"another nightly run in {plan.work}"):
        if args.as_job:
            files.write_atomically(args.as_job, str(pipeline.run(plan) or ""))
            return Exit.FINE
        server = args.submit_url and cdash.Server(args.submit_url, token, args.retry_delay)
        history_file = options.paths(args).history_file(plan.project)
        to = publishing.Destinations(history_file, server, args.json, args.report)
        return publishing.run_and_publish(plan, slurm_options.placement(args), to)
