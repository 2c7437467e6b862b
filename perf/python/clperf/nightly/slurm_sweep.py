"""Runs one sweep on every node or partition of a cluster."""

from clperf.measure.sweep import Sweep
from clperf.model.results import ResultFile
from clperf.model.verdicts import as_options, as_words
from clperf.nightly import slurm
from clperf.system import documents, process


def measure_everywhere(sweep: Sweep, where: slurm.Placement) -> list[slurm.Ended]:
    """Adds the jobs' runs to `sweep`, and returns the jobs that were lost."""
    request, wanted, settings = sweep.request, sweep.request.wanted, sweep.request.settings
    request.workloads(sweep.build)
    flags: dict[str, object] = {
        "device": request.device,
        "variant": wanted.variants,
        "type": wanted.types,
        "set": [f"{name}={value}" for name, values in wanted.settings.items() for value in values],
        "timeout": settings.timeout,
        "kernel-dir": settings.kernel_dir,
        "kernel-path": settings.kernel_path,
        "threads": settings.threads,
        "cold": settings.cold,
        "seed": settings.seed,
        "trials": sweep.trials,
        "build-dir": sweep.build.folder,
        "sizes": wanted.sweep or ",".join(map(str, wanted.sizes)) or None,
    }
    words = [
        *process.own_command(),
        "run",
        *request.paths.workloads,
        *as_words(as_options(flags)),
    ]
    lost = []
    for job in slurm.run_everywhere(
        where,
        sweep.build.folder / "slurm",
        lambda _, to: [*words, "--json", str(to / "results.json")],
    ):
        paths = sorted(job.folder.glob("results*.json"))
        found = [documents.load(ResultFile, path) for path in paths]
        sweep.runs += found
        if not found or not all(run.complete for run in found):
            lost.append(job)
    return lost
