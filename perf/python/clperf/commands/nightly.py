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
from clperf.model.results import VerdictFile
from clperf.nightly import cdash, pipeline, slurm
from clperf.nightly.pipeline import Night, Plan
from clperf.project import git, project_paths, revisions
from clperf.reporters import verdicts as verdict_reports
from clperf.reporters.terminal import say
from clperf.store import history
from clperf.system import documents, files, locks, process

MODELS = ["Nightly", "Experimental", "Continuous"]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("workloads", nargs="*", metavar="WORKLOAD", help="default: all")
    options.add_build(parser)
    add = parser.add_argument_group("what to test").add_argument
    add(
        "--model",
        type=str.capitalize,
        choices=MODELS,
        default=MODELS[0],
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


def _plan(args: argparse.Namespace) -> Plan:
    own = project_paths.build_if_any(args) if args.build_dir or not args.source else None
    project = args.source or project_paths.project(args)
    if not (project / "CMakeLists.txt").exists():
        raise UsageError(f"{project} has no CMakeLists.txt; name the project with --source")
    system = [platform.system(), platform.machine(), args.device]
    defines = (define.split("=", 1) for define in args.defines)
    check_options = shlex.split(os.environ.get("CLPERF_CHECK_OPTIONS", ""))
    check_options += ["--strict"] * args.strict + ["--fail-on-drift"] * args.fail_on_drift
    baselines = args.baselines or (None if args.repository else project / "baselines")
    local = args.repository and Path(args.repository).exists()
    return Plan(
        project=project,
        work=(args.work_dir or project / "build-nightly").absolute(),
        model=args.model,
        repository=str(Path(args.repository).absolute()) if local else args.repository,
        branch=args.branch,
        site=os.environ.get("CLPERF_SITE") or socket.gethostname(),
        # CTest removes these characters from some files and not from others, which splits a build.
        build_name=re.sub(
            r'[\\:*?"<>|/\s]', "-", args.build_name or "-".join(filter(None, system))
        ),
        cache=revisions.inherited_settings(own) | {k.partition(":")[0]: v for k, v in defines},
        workloads=args.workloads,
        baselines=baselines and baselines.absolute(),
        device=args.device,
        check_options=check_options,
        sweep=args.sweep,
    )


def _on_fleet(plan: Plan, request: slurm.Request, codes: list[Exit]) -> list[Path]:
    """Each job builds for its own processor, and holds both sides of its comparisons."""
    source = ["--source", str(plan.project)]
    if plan.model != "Experimental":
        # One commit for all, however long some wait in the queue.
        mirror = plan.work / "checkout"
        repository = plan.repository or git.top_folder(plan.project)
        source += ["--repository", str(mirror)]
        source += ["--branch", revisions.fetch(mirror, repository, plan.branch)]

    def command(target: str, folder: Path) -> list[str]:
        work = plan.work / "nodes" / target
        words = [*process.own_command(), "nightly", *plan.workloads, *source]
        words += ["--model", plan.model, "--build-name", plan.build_name]
        words += ["--work-dir", str(work), "--as-job", str(folder / "results")]
        words += [f"-D{name}={value}" for name, value in plan.cache.items()]
        words += ["--baselines", str(plan.baselines)] if plan.baselines else []
        words += ["--device", plan.device] if plan.device else []
        return [*words, "--sweep"] if plan.sweep else words

    os.environ["CLPERF_CHECK_OPTIONS"] = shlex.join(plan.check_options)
    folders = []
    for job in slurm.run_everywhere(request, plan.work / "slurm", command):
        if not (job.folder / "results").exists():
            say(f"lost: {job.target}: {job.detail}")
            codes.append(Exit.BROKEN)
        elif named := files.read_text(job.folder / "results"):
            folders.append(Path(named))
    return folders


def _keep(folder: Path, store: history.History) -> Night:
    results = documents.load(Night, folder / "night.json")
    say(f"results are in {folder}")
    if results.checked.verdicts:
        verdict_reports.show(results.checked)
    if results.problem:
        say(f"broken: {results.problem}; see {folder / 'ctest.log'}")
    store.add_verdicts(results.checked, results.time, results.copy_bytes_per_second)
    for sweep in results.sweeps:
        store.add_results(sweep, results.time)
    return results


def _submit(spool: cdash.Spool, server: cdash.Server) -> Exit:
    for run in spool.waiting():
        try:
            say(f"submitted {run.name} as build {spool.send(run, server)}")
        except cdash.SubmissionError as error:
            say(f"could not submit {run.name}: {error}")
            if not error.about_file:
                break
    if waiting := spool.waiting():
        say(f"{len(waiting)} kept in {spool.folder}, to be sent by the next run")
    return Exit.BROKEN if waiting else Exit.FINE


def _publish(args: argparse.Namespace, plan: Plan, token: str) -> Exit:
    request, codes, folders = slurm_options.request(args), list[Exit](), list[Path]()
    spool = cdash.Spool(plan.work / "spool")
    with history.opened(project_paths.history_file(args, plan.project), create=True) as store:
        try:
            if request:
                folders = _on_fleet(plan, request, codes)
            elif folder := pipeline.run(plan):
                folders = [folder]
        except revisions.FetchError as error:
            # The spool can still be sent.
            say(f"broken: {error}")
            codes.append(Exit.BROKEN)
        for folder in folders if args.submit_url else []:
            if (folder / "Notes.xml").exists():
                spool.add(folder)
        nights = [_keep(folder, store) for folder in folders]
        codes += [Exit(results.exit_code) for results in nights]
        if not args.submit_url:
            say("not submitted: there is no --submit-url, so the run is kept locally")
        elif _submit(spool, cdash.Server(args.submit_url, token, args.retry_delay)):
            codes.append(Exit.BROKEN)
        if args.json:
            checked = VerdictFile.merged([results.checked for results in nights])
            documents.save(checked, args.json, keep_null=True)
        if args.report:
            from clperf.reporters import site

            say(f"the report is {site.write(store, args.report)}")
    return Exit.worst(codes or [Exit.FINE])


def main(args: argparse.Namespace) -> Exit:
    token = cdash.take_token(args.token_file)
    plan = _plan(args)
    with locks.holding(plan.work / ".lock", f"another nightly run in {plan.work}"):
        if not args.as_job:
            return _publish(args, plan, token)
        files.write_atomically(args.as_job, str(pipeline.run(plan) or ""))
        return Exit.FINE
