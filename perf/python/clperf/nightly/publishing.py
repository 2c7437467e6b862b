"""Runs a night here or on a cluster, and sends its results where they are wanted."""

import os
import shlex
import sys
from dataclasses import dataclass, replace
from pathlib import Path

from clperf.model.errors import Exit
from clperf.model.verdicts import VerdictFile
from clperf.nightly import cdash, pipeline, slurm, updating
from clperf.nightly.pipeline import Model, Night, Plan
from clperf.project import git
from clperf.reporters import spelling
from clperf.reporters import verdicts as verdict_reports
from clperf.store import history
from clperf.system import documents, process
from clperf.system.console import say


@dataclass(frozen=True)
class Destinations:
    history: Path
    server: cdash.Server | None
    json: Path | None
    report: Path | None


def _on_cluster(plan: Plan, where: slurm.Placement) -> list[Exit]:
    """Each job builds for its own processor, and holds both sides of its comparisons."""
    source = ["--source", str(plan.project)]
    if plan.model is not Model.EXPERIMENTAL:
        # One commit for all, however long some wait in the queue.
        mirror = plan.work / "checkout"
        repository = plan.repository or git.top_folder(plan.project)
        commit = updating.fetch(mirror, repository, plan.branch)
        updating.check_out(mirror, repository, commit)
        source += ["--repository", str(mirror), "--branch", commit]

    def command(target: str, folder: Path) -> list[str]:
        work = plan.work / "nodes" / target
        words = [*process.own_command(), "nightly", *plan.workloads, *source]
        words += ["--model", plan.model, "--build-name", plan.build_name]
        words += ["--work-dir", str(work), "--as-job", str(folder / "results")]
        words += [f"-D{name}={value}" for name, value in plan.cache.items()]
        words += ["--baselines", str(plan.baselines)] if plan.baselines else []
        if plan.records_apart:
            words.append("--records-apart")
        words += ["--device", plan.device] if plan.device else []
        return [*words, "--sweep"] if plan.sweep else words

    os.environ["CLPERF_CHECK_OPTIONS"] = shlex.join(plan.check_options)
    codes = []
    for job in slurm.run_everywhere(where, plan.work / "slurm", command):
        if not (job.folder / "results").exists():
            say(f"lost: {job.target}: {job.detail}")
            codes.append(Exit.BROKEN)
    return codes


def _keep(folder: Path, plan: Plan, store: history.History, spool: cdash.Spool | None) -> Night:
    """Adds a run to the history and the spool. Its reproduce lines become the user's own."""
    night, work = documents.load(Night, folder / "night.json"), folder.parents[1]
    shared = spelling.for_others(night.checked, plan.project, work)
    if spool and (folder / "Notes.xml").exists():
        spool.add(folder)
    if not store.has_verdicts_at(night.time, shared):
        store.add_verdicts(shared, night.time, night.copy_bytes_per_second)
    for sweep in night.sweeps:
        if not store.has_run_at(night.time, sweep):
            store.add_results(sweep, night.time)
    (folder / pipeline.PENDING).unlink()
    return replace(night, checked=shared)


def _show(folder: Path, night: Night) -> None:
    say(f"results are in {folder}")
    if night.checked.verdicts:
        verdict_reports.show(night.checked)
    if night.problem:
        say(f"broken: {night.problem}; see {folder / 'ctest.log'}")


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


def _run(plan: Plan, where: slurm.Placement | None) -> list[Exit]:
    """Returns a code for each part of the night that gave no results."""
    try:
        if where:
            return _on_cluster(plan, where)
        pipeline.run(plan)
    except updating.FetchError as error:
        # The spool can still be sent.
        say(f"broken: {error}")
        return [Exit.BROKEN]
    return []


def run_and_publish(plan: Plan, where: slurm.Placement | None, to: Destinations) -> Exit:
    spool = cdash.Spool(plan.work / "spool")
    queue = spool if to.server else None
    with history.opened(to.history, create=True) as store:
        for folder in pipeline.pending(plan.work):
            _keep(folder, plan, store, queue)
            say(f"kept the results of {folder.name}, which was killed before it could")
        try:
            codes = _run(plan, where)
        finally:
            folders = pipeline.pending(plan.work)
            whole = [documents.load(Night, folder / "night.json").checked for folder in folders]
            nights = {folder: _keep(folder, plan, store, queue) for folder in folders}
            if to.json and (whole or sys.exception() is None):
                documents.save(spelling.in_full(VerdictFile.merged(whole)), to.json, keep_null=True)
            for folder, night in nights.items():
                _show(folder, night)
        codes += [Exit(night.exit_code) for night in nights.values()]
        if to.server is None:
            say("not submitted: there is no --submit-url, so the run is kept locally")
        elif _submit(spool, to.server):
            codes.append(Exit.BROKEN)
        if to.report:
            from clperf.reporters import site

            repositories = [plan.project, plan.work / "checkout"]
            say(f"the report is {site.write(store, to.report, repositories)}")
    return Exit.worst(codes or [Exit.FINE])
