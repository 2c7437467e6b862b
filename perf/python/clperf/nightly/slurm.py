"""Runs one command on each node or partition of a Slurm cluster, over a shared file system."""

import contextlib
import getpass
import os
import re
import shlex
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from clperf.model.errors import ClperfError, UsageError
from clperf.model.units import listed
from clperf.system import process
from clperf.system.console import say

POLL_SECONDS = 2
SLURM_TIMEOUT = 120

# These say which cluster to ask, and as whom. Slurm's other variables describe an enclosing job.
_REACHES_CLUSTER = ("SLURM_CONF", "SLURM_CONF_SERVER", "SLURM_CLUSTERS", "SLURM_JWT")
# sbatch lets these override a job's script, and the rest would hide jobs and nodes from us.
_OVERRIDES = (
    *(f"SBATCH_{name}" for name in ("PARTITION", "TIMELIMIT", "EXCLUSIVE", "ARRAY_INX", "WAIT")),
    *(f"SBATCH_{name}" for name in ("EXPORT", "OUTPUT", "ERROR", "SIGNAL", "JOB_NAME")),
    *("SINFO_", "SQUEUE_", "SCANCEL_"),
)
_OF_ENCLOSING_JOB = (
    *("SLURM_", "SLURMD_", "SRUN_", "SUBMITIT_"),
    *("CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL", "ZE_AFFINITY_MASK"),
)
# A job would wait for such a node until its time was up. A star means that it does not respond.
_OUT_OF_SERVICE = re.compile(r"drain|down|fail|inval|future|\*")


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


@contextlib.contextmanager
def _own_environment() -> Iterator[None]:
    """submitit hands our own environment to sbatch, so that is the one to change."""
    unwanted = _OVERRIDES + _OF_ENCLOSING_JOB if "SLURM_JOB_ID" in os.environ else _OVERRIDES
    names = [n for n in os.environ if n.startswith(unwanted) and n not in _REACHES_CLUSTER]
    hidden = {name: os.environ.pop(name) for name in names}
    try:
        yield
    finally:
        os.environ.update(hidden)


@dataclass(frozen=True)
class _Seat:
    """A node, in one of its partitions."""

    node: str
    partition: str
    state: str
    reason: str


def _seats(*options: str) -> list[_Seat]:
    listing = _slurm("sinfo", "--noheader", "--Node", "--format=%N|%R|%T|%E", *options)
    return [_Seat(*map(str.strip, line.split("|", 3))) for line in listing.splitlines()]


@dataclass(frozen=True)
class _Target:
    options: dict[str, str]
    """Those that have sbatch place its job."""
    seats: list[_Seat]

    @property
    def why_unusable(self) -> str:
        if not self.seats or not all(_OUT_OF_SERVICE.search(seat.state) for seat in self.seats):
            return ""
        return listed([f"{seat.node} is {seat.state} ({seat.reason})" for seat in self.seats])


def _targets(placement: Placement) -> dict[str, _Target]:
    """By name. A partition that is hidden, or is another group's, is used only if it has to be."""
    every, named = _seats("--all"), placement.partitions
    if named and not placement.nodes:
        return {p: _Target({"partition": p}, [s for s in every if s.partition == p]) for p in named}
    every = [seat for seat in every if not named or seat.partition in named]
    preferred = every if named else _seats()
    known, nodes = (list(dict.fromkeys(s.node for s in seats)) for seats in (every, preferred))
    if placement.nodes:
        nodes = _slurm("scontrol", "show", "hostnames", ",".join(placement.nodes)).split()
    elif left_out := [node for node in known if node not in nodes]:
        say(f"note: {listed(left_out)} left out, being only in hidden partitions; see --nodes")
    if unknown := [node for node in nodes if node not in known]:
        raise UsageError(f"Slurm has no node {unknown[0]}; it has: {', '.join(known)}")
    if not nodes:
        raise UsageError("Slurm shows no node; name some with --nodes or --partitions")
    targets = {}
    for node in nodes:
        seats = [s for s in preferred if s.node == node] or [s for s in every if s.node == node]
        partitions = ",".join(seat.partition for seat in seats)
        targets[node] = _Target({"nodelist": node, "partition": partitions}, seats[:1])
    return targets


def _all_memory(options: dict[str, str]) -> dict[str, str]:
    """An exclusive job gets every core, but only the default share of memory."""
    chosen = {"mem", "mem-per-cpu", "mem-per-gpu"} & {name.replace("_", "-") for name in options}
    return {} if chosen or any(n.startswith("SBATCH_MEM_PER") for n in os.environ) else {"mem": "0"}


def _submit(command: list[str], folder: Path, options: dict[str, str], minutes: int) -> Any:
    import submitit

    executor = submitit.SlurmExecutor(folder, max_num_timeout=0)
    executor.update_parameters(
        job_name=f"clperf-{folder.name}",
        time=minutes,
        exclusive=True,
        signal_delay_s=10,
        stderr_to_stdout=True,
        additional_parameters=_all_memory(options) | options,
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
                listing = ["--all", "--noheader", "--format=%i", f"--user={getpass.getuser()}"]
                waiting &= set(_slurm("squeue", *listing).split())
    finally:
        if waiting:
            process.run(["scancel", *sorted(waiting)], SLURM_TIMEOUT)
    return waiting


@_own_environment()
def run_everywhere(
    placement: Placement, home: Path, command_for: Callable[[str, Path], list[str]]
) -> list[Ended]:
    """`command_for` gets a target's name and a fresh folder for its results."""
    from submitit.core.utils import FailedJobError

    batch = home.absolute() / time.strftime(f"%Y%m%d-%H%M%S-{time.monotonic_ns() % 10**6}")
    jobs, ended = {}, []
    try:
        for target, place in _targets(placement).items():
            folder, options = batch / target, place.options | placement.options
            if why := place.why_unusable:
                ended.append(Ended(target, folder, f"no job was submitted: {why}"))
                continue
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
