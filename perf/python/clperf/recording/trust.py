"""Keeps trusted.toml in step with the baselines beside it."""

from collections.abc import Collection

from clperf.gate.baseline_plan import BaselinePlan
from clperf.model.cases import Case
from clperf.model.results import Commit
from clperf.project import git, sources
from clperf.store import trusted
from clperf.store.trusted import Trusted
from clperf.system import locks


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
        is_known = workload in before.workloads or (before.commit and not before.workloads)
        if commit.commit and not (commit.dirty or (only_missing and is_known)):
            after = after.trusting(commit.commit, cases, plan.device)
        if after == before:
            return ""
        after.save(folder)
    return f"commit {folder / trusted.FILE_NAME}, and machines with no baseline can gate too"
