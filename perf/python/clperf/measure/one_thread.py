"""Finds out whether a case fails only because the gate gives a CPU's driver few threads."""

from dataclasses import replace

from clperf.measure.probing import BRIEF
from clperf.measure.sampler import Sampler
from clperf.model.job import Job

# It failed without this much time, or it hung, and one wait for that is enough.
LONGEST_SECONDS = 30


def why_it_fails(job: Job, sample: Sampler) -> str:
    """Empty if it fails on all cores too."""
    if not (job.threads and job.device.type == "cpu"):
        return ""
    free = replace(job, threads=0, timeout=min(job.timeout, LONGEST_SECONDS))
    if not sample([free], BRIEF)[0].ok:
        return ""
    return (
        f"it fails with --threads {job.threads}, which gives the device as many compute units, "
        "and has just run well with --threads 0"
    )
