"""Revisions that run a manifest of today, and perhaps its scripts too."""

import os
from pathlib import Path

from clperf.gate.old_side import Version
from clperf.measure import probing
from clperf.measure.selection import Selection, gate_cases
from clperf.model.errors import ClperfError
from clperf.model.units import listed
from clperf.project import git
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


def _uses_own_files(version: Version, workload: str, home: Path) -> bool:
    build = version.build
    lent = set(map(os.path.realpath, build.lent[workload]))

    def is_own(path: str | Path) -> bool:
        whole = Path(path).resolve()
        return whole.is_relative_to(home.resolve()) and str(whole) not in lent

    if any(map(is_own, build.program(workload).sources())):
        return True
    for case in gate_cases(build.workload(workload), version.device, Selection())[:1]:
        with locks.using_devices([version.device]):
            used = probing.probe(version.job(case)).files
        return not used.followed or any(map(is_own, used.read))
    return True


def leave_out_hollow(version: Version) -> None:
    """A script that is all of today would be set against itself, and pass for the commit."""
    if (checkout := version.build.checkout) is None:
        return
    for name in list(version.build.lent):
        try:
            is_hollow = not _uses_own_files(version, name, checkout.parent)
        except ClperfError:
            # Its verdict will say what is wrong.
            continue
        if is_hollow:
            tell(f"today's {name} uses nothing of commit {_commit_of(checkout)}")
            version.build.leave_out(name)
