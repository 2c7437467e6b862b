"""Runs one command on each node or partition of a Slurm cluster, over a shared file system."""

import contextlib
import getpass
import shlex
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from clperf.model.errors import ClperfError, UsageError
from clperf.system import process
from clperf.system.console import say

POLL_SECONDS = 2
SLURM_TIMEOUT = 120


@dataclass(frozen=True)
class Placement:
    nodes: list[str]
    partitions: list[str]
    """With no nodes, each gets one job; with nodes, it is where those are looked for."""
    minutes: int
    """For queueing and running together."""
    options: dict[str, str]


@dataclass(frozen=True)
class Ended:
    target: str
    folder: Path
    detail: str
    """What to tell if the job left no results."""


def _slurm(*words: str) -> str:
    finished = process.run(words, SLURM_TIMEOUT)
    if finished.code != 0:
        raise ClperfError(f"{words[0]} failed: {finished.stderr.strip()}")
    return finished.stdout


def _targets(placement: Placement) -> dict[str, dict[str, str]]:
    """The sbatch options that place each job, by its name."""
    if placement.partitions and not placement.nodes:
        return {name: {"partition": name} for name in placement.partitions}
    partitions: dict[str, list[str]] = {}
    for line in _slurm("sinfo", "--noheader", "--Node", "--format=%N %R").splitlines():
        node, partition = line.split()
        if not placement.partitions or partition in placement.partitions:
            partitions.setdefault(node, []).append(partition)
    nodes = list(partitions)
    if placement.nodes:
        nodes = _slurm("scontrol", "show", "hostnames", ",".join(placement.nodes)).split()
    if unknown := [node for node in nodes if node not in partitions]:
        raise UsageError(f"Slurm has no node {unknown[0]}; it has: {', '.join(partitions)}")
    return {node: {"nodelist": node, "partition": ",".join(partitions[node])} for node in nodes}


def _submit(command: list[str], folder: Path, options: dict[str, str], minutes: int) -> Any:
    import submitit

    executor = submitit.SlurmExecutor(folder, max_num_timeout=0)
    executor.update_parameters(
        job_name=f"clperf-{folder.name}",
        time=minutes,
        exclusive=True,
        signal_delay_s=10,
        stderr_to_stdout=True,
        additional_parameters=options,
        setup=['export CLPERF_SITE="$SLURMD_NODENAME"', f"cd {shlex.quote(str(Path.cwd()))}"],
    )
    # The command is pickled, and the job could not import one of our own kinds of string.
    return executor.submit(submitit.helpers.CommandFunction(list(map(str, command))))


def _wait(jobs: dict[str, Any], minutes: int) -> set[str]:
    """Returns the jobs that had to be cancelled.

    submitit asks sacct, which not every cluster has, and would then wait for a lost job for ever.
    """
    deadline = time.monotonic() + 60 * minutes
    waiting = {str(job.job_id) for job in jobs.values()}
    try:
        while waiting and time.monotonic() < deadline:
            time.sleep(POLL_SECONDS)
            # The jobs outlive a controller that is restarting.
            with contextlib.suppress(ClperfError):
                listing = ["squeue", "--noheader", "--format=%i", f"--user={getpass.getuser()}"]
                waiting &= set(_slurm(*listing).split())
    finally:
        if waiting:
            process.run(["scancel", *sorted(waiting)], SLURM_TIMEOUT)
    return waiting


def run_everywhere(
    placement: Placement, home: Path, command_for: Callable[[str, Path], list[str]]
) -> list[Ended]:
    """`command_for` gets a target's name and a fresh folder for its results."""
    from submitit.core.utils import FailedJobError

    batch = home.absolute() / time.strftime(f"%Y%m%d-%H%M%S-{time.monotonic_ns() % 10**6}")
    jobs, ended = {}, []
    try:
        for target, place in _targets(placement).items():
            folder, options = batch / target, place | placement.options
            try:
                jobs[target] = _submit(
                    command_for(target, folder), folder, options, placement.minutes
                )
                say(f"submitted job {jobs[target].job_id} for {target}")
            except (FailedJobError, RuntimeError) as error:
                ended.append(Ended(target, folder, f"Slurm refused it: {str(error).strip()}"))
    except BaseException:
        _wait(jobs, 0)
        raise
    cancelled = _wait(jobs, placement.minutes)
    for target, job in jobs.items():
        late = str(job.job_id) in cancelled
        why = f"was cancelled after {placement.minutes} minutes" if late else "left no results"
        ended.append(Ended(target, batch / target, f"job {job.job_id} {why}; see {batch / target}"))
    return ended
