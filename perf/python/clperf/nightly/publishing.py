"""Runs a night here or on a cluster, and sends its results where they are wanted."""

import os
import shlex
from dataclasses import dataclass
from pathlib import Path

from clperf.model.errors import Exit
from clperf.model.verdicts import VerdictFile
from clperf.nightly import cdash, pipeline, slurm
from clperf.nightly.pipeline import Model, Night, Plan
from clperf.project import git, revisions
from clperf.reporters import verdicts as verdict_reports
from clperf.store import history
from clperf.system import documents, files, process
from clperf.system.console import say


@dataclass(frozen=True)
class Destinations:
    history: Path
    server: cdash.Server | None
    json: Path | None
    report: Path | None


def _on_cluster(plan: Plan, where: slurm.Placement, codes: list[Exit]) -> list[Path]:
    """Each job builds for its own processor, and holds both sides of its comparisons."""
    source = ["--source", str(plan.project)]
    if plan.model is not Model.EXPERIMENTAL:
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
    for job in slurm.run_everywhere(where, plan.work / "slurm", command):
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


def run_and_publish(plan: Plan, where: slurm.Placement | None, to: Destinations) -> Exit:
    codes, folders, spool = list[Exit](), list[Path](), cdash.Spool(plan.work / "spool")
    with history.opened(to.history, create=True) as store:
        try:
            if where:
                folders = _on_cluster(plan, where, codes)
            elif folder := pipeline.run(plan):
                folders = [folder]
        except revisions.FetchError as error:
            # The spool can still be sent.
            say(f"broken: {error}")
            codes.append(Exit.BROKEN)
        for folder in folders if to.server else []:
            if (folder / "Notes.xml").exists():
                spool.add(folder)
        nights = [_keep(folder, store) for folder in folders]
        codes += [Exit(results.exit_code) for results in nights]
        if to.server is None:
            say("not submitted: there is no --submit-url, so the run is kept locally")
        elif _submit(spool, to.server):
            codes.append(Exit.BROKEN)
        if to.json:
            checked = VerdictFile.merged([results.checked for results in nights])
            documents.save(checked, to.json, keep_null=True)
        if to.report:
            from clperf.reporters import site

            say(f"the report is {site.write(store, to.report)}")
    return Exit.worst(codes or [Exit.FINE])
