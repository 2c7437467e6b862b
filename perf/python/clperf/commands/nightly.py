"""Updates a checkout of its own, builds it, runs the perf tests, adds them to the history and
submits them to CDash. The token comes from $CLPERF_CDASH_TOKEN or --token-file."""

import argparse
import os
import platform
import re
import shlex
import shutil
import socket
from pathlib import Path

from clperf.commands import options, slurm_options, values
from clperf.model.errors import Exit, UsageError
from clperf.nightly import cdash, pipeline, publishing, without_cmake
from clperf.nightly.pipeline import Model, Plan
from clperf.project import cmake_cache, cmake_options, git, manifest_search, project_paths
from clperf.project.build import Build, names_file
from clperf.project.project_paths import ProjectPaths
from clperf.system import files, locks


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "workloads",
        nargs="*",
        metavar="WORKLOAD",
        help="a name, or the path of a manifest; default: all",
    )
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


def _project(args: argparse.Namespace, paths: ProjectPaths) -> Path:
    """A folder with no workload of its own stands for clperf's built-in ones."""
    here = Path.cwd()
    if args.source:
        return Path(args.source).resolve()
    has_own = (here / "baselines").is_dir() or manifest_search.in_folder(here)
    if any(map(names_file, args.workloads)) or (
        has_own and not args.build_dir and not Build.executables_in(here / "build")
    ):
        return here
    return paths.project_or_own()


def _configured_at(args: argparse.Namespace, own: Build | None, project: Path) -> float | None:
    """None if the night's options may not be those that the baselines were recorded with."""
    if own is None or args.defines or not own.is_made_from(project):
        return None
    return (own.folder / cmake_cache.FILE_NAME).stat().st_mtime


def _plan(args: argparse.Namespace) -> Plan:
    paths = options.paths(args)
    project = _project(args, paths)
    workloads = [str(Path(w).resolve()) if names_file(w) else w for w in args.workloads]
    is_cmake = not without_cmake.suits(project, workloads)
    own = paths.build_if_any() if is_cmake and (args.build_dir or not args.source) else None
    system = [platform.system(), platform.machine(), args.device]
    defines = (define.split("=", 1) for define in args.defines)
    check_options = shlex.split(os.environ.get("CLPERF_CHECK_OPTIONS", ""))
    if args.strict:
        check_options.append("--strict")
    if args.fail_on_drift:
        check_options.append("--fail-on-drift")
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
        workloads=workloads,
        baselines=baselines and baselines.absolute(),
        records_apart=args.records_apart or (committed and not args.baselines),
        device=args.device,
        check_options=check_options,
        sweep=args.sweep,
        configured_at=_configured_at(args, own, project),
    )


def main(args: argparse.Namespace) -> Exit:
    token = cdash.take_token(args.token_file)
    plan = _plan(args)
    if not (shutil.which("ctest") or args.slurm):
        raise UsageError("a night runs CTest, which is not in PATH; `pip install cmake` brings it")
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
