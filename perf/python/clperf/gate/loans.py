"""Revisions that run a manifest of today, and perhaps its scripts too."""

import os
from pathlib import Path

from clperf.gate.old_side import Version
from clperf.measure import probing
from clperf.measure.selection import Selection, gate_cases
from clperf.model.errors import ClperfError
from clperf.model.pace import Pace
from clperf.model.results import Outcome
from clperf.model.units import listed
from clperf.project import git, lending
from clperf.project.build import Build
from clperf.system import locks
from clperf.system.console import tell


def _commit_of(checkout: Path) -> str:
    return (git.resolve(checkout, "HEAD") or "")[:10]


def notes(build: Build) -> list[str]:
    names = sorted({copy.name for copies in build.lent.values() for copy in copies})
    if not (names and build.checkout):
        return []
    return [f"commit {_commit_of(build.checkout)} ran with today's {listed(names)}"]


def _why_unfit(version: Version, workload: str, checkout: Path, wanted: Selection) -> str:
    """Empty if it runs there. A program that is all of today would pass for the commit's code."""
    build, described = version.build, version.build.workload(workload)
    for case in gate_cases(described, version.device, wanted)[:1]:
        with locks.using_devices([version.device]):
            probe = probing.probe(version.job(case), Pace(trials=1))
        if probe.result.outcome is Outcome.BROKEN:
            return probe.result.message
        used = {*probe.files.read, *map(os.path.realpath, build.program(workload).sources())}
        if probe.files.followed and not lending.runs_own_code(checkout, build.lent[workload], used):
            return "it runs no code of that commit"
    return ""


def leave_out_unfit(version: Version, wanted: Selection) -> None:
    """A commit that cannot run a workload of today does not have it."""
    if (checkout := version.build.checkout) is None:
        return
    for name in list(version.build.lent):
        try:
            why = _why_unfit(version, name, checkout, wanted)
        except ClperfError as error:
            why = str(error)
        if why:
            tell(f"today's {name} does not fit commit {_commit_of(checkout)}: {why}")
            version.build.leave_out(name)
