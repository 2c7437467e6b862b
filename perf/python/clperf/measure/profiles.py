"""Profiles of jobs, for whoever wants to know why a time has changed."""

from clperf.model.job import Job
from clperf.model.profiles import Profile, Scope
from clperf.programs.kinds import program_at


def profile_of(job: Job, scope: Scope = Scope.BODY) -> Profile:
    """Raises ClperfError if the case does not run, or the layer does not get into it."""
    return program_at(job.executable).profile(job, scope)


def comparable_profiles(old: Job, new: Job) -> tuple[Profile, Profile]:
    """Of one scope, even if a stored reference's harness does not mark its timed work."""
    before = profile_of(old)
    after = profile_of(new, before.scope)
    return (before if before.scope is after.scope else profile_of(old, after.scope)), after
