"""Says at which launch an application's changed answer begins."""

import os
import shlex

from clperf.explain import divergence
from clperf.measure.probing import Probe
from clperf.model.errors import ClperfError
from clperf.model.job import Job
from clperf.model.units import listed
from clperf.programs.kinds import program_at


def _capture_line(job: Job, kernel: str, number: int) -> str:
    words = ["clperf", "capture", os.path.relpath(job.executable), "--size", str(job.case.size)]
    words += ["--kernel", kernel, "--launch", str(number)]
    return shlex.join(["env", *job.environment, *words] if job.environment else words)


def where_it_begins(old: Probe, new: Probe) -> str:
    """Empty if no launch can be named."""
    try:
        runs = [program_at(p.job.executable).digests(p.job) for p in (old, old, new)]
    except ClperfError as error:
        return f"its launches could not be compared: {error}"
    has_tolerance = not all(output.exact for output in new.result.outputs)
    if not (found := divergence.first(runs, allows_rounding=has_tolerance)):
        return ""
    kernel, number = found.launch.kernel, found.launch.number
    said = f"the first launch whose buffers differ is launch {number} of {kernel}"
    if found.given:
        said += f", which is given another {listed(found.given)} already"
    else:
        said += f", which leaves another {listed(found.left)}"
    if found.may_be_rounding:
        said += ", though perhaps only by rounding"
    return f"{said}; to save it: {_capture_line(new.job, kernel, number)}"
