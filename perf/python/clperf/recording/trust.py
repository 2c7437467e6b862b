"""Keeps trusted.toml in step with the baselines beside it."""

from collections.abc import Collection

from clperf.gate.baseline_plan import BaselinePlan
from clperf.model.cases import Case
from clperf.model.results import Commit
from clperf.project import git, sources
from clperf.store import trusted
from clperf.store.trusted import Trusted
from clperf.system import locks


def _covers(file: Trusted, workload: str) -> bool:
    """One that lists no workload is for all."""
    return workload in file.workloads or bool(file.commit and not file.workloads)


def is_at_other_code(plan: BaselinePlan, case: Case) -> bool:
    """Whether someone has vouched for its workload, and at another commit than the build's."""
    file = plan.folder(case.workload).trusted
    is_own = Commit(file.commit_for(case), dirty=False) == plan.build.commit
    return _covers(file, case.workload) and not is_own


def note(
    plan: BaselinePlan, cases: Collection[Case], commit: Commit, *, only_missing: bool = False
) -> str:
    """Trusts the commit for these cases, which are of one workload. Returns what to tell the user.

    A machine that only catches up on its baselines has not judged the code, so it vouches only for
    a workload that nobody has recorded yet. Cases of uncommitted code are only listed.
    """
    if not cases:
        return ""
    workload = next(iter(cases)).workload
    folder, program = plan.folder(workload).path, plan.program_path(workload)
    # A script may be waiting to be committed. What git ignores never will be.
    path = plan.build.executables[workload]
    top = sources.repository_of(path.parent) if program else None
    if not (commit.commit or (top and not git.ignores(path, top))):
        return ""
    with locks.holding(folder / ".lock", f"another writer of {folder}"):
        before = Trusted.load(folder)
        after = before.listing(cases, plan.device, {workload: program} if program else {})
        if commit.commit and not (commit.dirty or (only_missing and _covers(before, workload))):
            after = after.trusting(commit.commit, cases, plan.device)
        if after == before:
            return ""
        after.save(folder)
    return f"commit {folder / trusted.FILE_NAME}, and machines with no baseline can gate too"
