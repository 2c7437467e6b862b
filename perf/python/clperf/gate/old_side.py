"""Where the old code comes from, which is all that the commands differ in."""

import contextlib
import filecmp
import functools
import os
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Protocol

from clperf.gate.proofs import Doubt
from clperf.measure.probing import Probe
from clperf.measure.request import Settings
from clperf.model import parts
from clperf.model.cases import Case
from clperf.model.devices import Device
from clperf.model.errors import UsageError
from clperf.model.job import Job
from clperf.model.units import listed
from clperf.model.verdicts import Reason
from clperf.programs import driver_files
from clperf.programs.kinds import program_at
from clperf.project import git, shared_files, staleness
from clperf.project.build import Build
from clperf.store import references
from clperf.store.baselines import Baseline
from clperf.store.references import Code, Reference
from clperf.system import files, git_files, machine

UNFOLLOWED = "this system forbids tracing, so the files that it uses could not be followed or kept"


class NoOldCodeError(Exception):
    def __init__(self, seen: str, reason: Reason = Reason.NO_OLD_CODE) -> None:
        self.doubt = Doubt(reason, seen)


class OldSide(Protocol):
    baseline: Baseline | None
    """Its stored times."""

    def job(self, new: Job) -> Job:
        """The old code's counterpart of a job. Raises NoOldCodeError."""
        ...

    def doubt(self, old: Probe, new: Probe) -> Doubt | None:
        """Why that run may not have been of the old code alone."""
        ...

    def is_same_code(self, new: Probe) -> bool:
        return False

    def is_plainly_other(self, new: Job) -> bool:
        """Whether it is clear before any run that the two will have to be compared."""
        return False

    def had_its_files(self, old: Probe, new: Probe) -> bool:
        """Whether old code that fails has only itself to blame."""
        return False


@dataclass
class Unavailable(OldSide):
    """Stored times alone, or not even those."""

    why: NoOldCodeError
    baseline: Baseline | None = None

    def job(self, new: Job) -> Job:
        raise self.why

    def doubt(self, old: Probe, new: Probe) -> Doubt:
        return self.why.doubt


def _files_of(probe: Probe) -> set[str]:
    known = map(str, program_at(probe.job.executable).sources())
    return set(map(os.path.realpath, [*probe.files.read, *known]))


def _gaps(old: Probe, more: list[str]) -> Doubt | None:
    if gaps := "; ".join([*more, *old.files.gaps]):
        return Doubt(Reason.NOT_KEPT, f"the old side may have run new code: {gaps}")
    return None if old.files.followed else Doubt(Reason.UNTRACED, UNFOLLOWED)


@dataclass(frozen=True)
class Version:
    """Old or new code, on one device."""

    build: Build
    settings: Settings
    device: Device
    label: str = ""

    def job(self, case: Case) -> Job:
        return self.settings.job(self.build, self.device, case)


@dataclass
class Built(OldSide):
    """A revision, a build folder or a program."""

    version: Version
    work_tree: Path | None
    """The top of the repository. None if the user named both programs, files and all."""
    notes: list[str] = field(default_factory=list)
    baseline: Baseline | None = None
    _lacked: dict[tuple[Path, Path], list[str]] = field(default_factory=dict, init=False)
    """What `_made_without` has found. Every case and part of a program asks."""

    def job(self, new: Job) -> Job:
        alike = ("threads", "cold", "seed", "kernel_path", "deadline", "left_out")
        return replace(self.version.job(new.case), **{name: vars(new)[name] for name in alike})

    def is_plainly_other(self, new: Job) -> bool:
        return True

    def _of_the_change(self, paths: set[str], new: Job) -> list[str]:
        if self.work_tree is None:
            return []
        inputs = program_at(new.executable).inputs(new)
        return shared_files.of_the_change(
            paths, self.work_tree, self.version.build.checkout, inputs
        )

    @functools.cached_property
    def _compiled_from_today(self) -> list[str]:
        """The changed files that a revision's build has read in the work tree, as through CPATH."""
        top, build = self.work_tree, self.version.build
        if not (top and build.checkout and build.folder.parent == build.checkout.parent):
            return []
        read = staleness.inputs_of(build.folder)
        names = {name for name in git_files.tracked(top) if os.path.join(top, name) in read}
        _, edited, added = filecmp.cmpfiles(top, build.checkout, sorted(names), shallow=False)
        return [str(top / name) for name in edited + added]

    def _made_without(self, old: Path, new: Path) -> list[str]:
        """The files that git ignores, such as local settings, which only the work tree has."""
        top, checkout = self.work_tree, self.version.build.checkout
        if not (top and checkout) or files.checkout_of(new.resolve()):
            return []
        own = (path.resolve() for path in program_at(new).sources())
        offered = [checkout / path.relative_to(top) for path in own if path.is_relative_to(top)]
        missed = program_at(old).missed(offered)
        lacking = (p for p in missed if p.is_relative_to(checkout) and not p.exists())
        twins = (top / path.relative_to(checkout) for path in lacking)
        return sorted(str(path) for path in twins if path.is_file() and git.ignores(path, top))

    def doubt(self, old: Probe, new: Probe) -> Doubt | None:
        if old.job.executable == new.job.executable:
            return None
        both = _files_of(old) & _files_of(new)
        # A revision has its own files, so whatever else it uses may be of a later day.
        if found := self._of_the_change(
            _files_of(old) if self.version.build.checkout else both, new.job
        ):
            seen = f"the old side used {listed(found)} as it is now, so it may have run new code"
            return Doubt(Reason.SHARED_FILES, seen)
        if todays := self._compiled_from_today:
            seen = f"the old side was built from {listed(todays)} as it is now"
            return Doubt(Reason.NOT_KEPT, seen)
        if (programs := (old.job.executable, new.job.executable)) not in self._lacked:
            self._lacked[programs] = self._made_without(*programs)
        if local := self._lacked[programs]:
            seen = f"the old side was made without {listed(local)}, which git ignores"
            return Doubt(Reason.LOCAL_FILES, seen)
        if others := shared_files.of_the_user(both):
            self.notes.append(f"A and B both read {listed(others)}, so no change there can show")
        return _gaps(old, []) if self.work_tree else None

    def had_its_files(self, old: Probe, new: Probe) -> bool:
        """A checkout lacks what git does not hold. Only an application runs at the usual paths,
        and so finds its data all the same."""
        if self.work_tree is None or self.version.build.checkout is None:
            return True
        held = {str(self.work_tree / name) for name in git_files.tracked(self.work_tree)}
        others = _files_of(new) - held
        built = {p for p in others if any((f / "CMakeCache.txt").exists() for f in Path(p).parents)}
        others -= built
        if not parts.is_application(new.job.case):
            unseen = shared_files.of_the_user(others - _files_of(old))
            if any(not files.checkout_of(Path(path)) for path in unseen):
                return False
        return not self._of_the_change(others, new.job)


@dataclass
class Untimed(OldSide):
    """Another old side, for a part of an application of which it has no stored times."""

    side: OldSide
    baseline: Baseline | None = None

    def job(self, new: Job) -> Job:
        return self.side.job(new)

    def doubt(self, old: Probe, new: Probe) -> Doubt | None:
        return self.side.doubt(old, new)

    def is_plainly_other(self, new: Job) -> bool:
        return self.side.is_plainly_other(new)


def newer_libraries(baseline: Baseline, probe: Probe) -> tuple[list[str], list[str]]:
    """Those in the system's folders that are newer than the baseline: the ones that a package or
    the driver brought, and the ones that the user put there."""
    ended = baseline.recording.ended
    newer = [p for p in probe.files.installed if os.path.exists(p) and os.path.getmtime(p) > ended]
    own = [p for p in newer if not (machine.is_packaged(p) or p in driver_files.of_job(probe.job))]
    return [path for path in newer if path not in own], own


@dataclass
class Recorded(OldSide):
    """A baseline, with the reference that was kept of it or else the commit that holds its code."""

    baseline: Baseline
    workload: str
    rebuilt: Callable[[], OldSide]
    """Raises NoOldCodeError."""

    def _kept(self) -> Reference | None:
        return references.find(self.baseline.recording.reference, self.workload)

    def job(self, new: Job) -> Job:
        as_recorded = replace(new, kernel_path=self.baseline.entry.kernel_path)
        kept = self._kept()
        return kept.standing_in_for(as_recorded) if kept else self.rebuilt().job(as_recorded)

    def doubt(self, old: Probe, new: Probe) -> Doubt | None:
        not_kept = newer_libraries(self.baseline, old)[1]
        if kept := self._kept():
            not_kept += kept.files_not_kept(old.files, self.baseline.recording.ended)
        elif doubt := self.rebuilt().doubt(old, new):
            return doubt
        return _gaps(old, [f"{listed(not_kept)} could not be kept"] if not_kept else [])

    def is_same_code(self, new: Probe) -> bool:
        job, files = new.job, new.files
        code = Code(self.workload, job.executable, job.kernel_dir, files)
        if not files.followed or files.gaps or newer_libraries(self.baseline, new)[1]:
            return False
        same_kernels = (job.kernel_path or "") == self.baseline.entry.kernel_path
        if not (same_kernels and code.name == self.baseline.recording.reference):
            return False
        # This brings back a reference that was lost.
        with contextlib.suppress(UsageError):
            code.keep()
        return True

    def is_plainly_other(self, new: Job) -> bool:
        if kept := self._kept():
            return kept.differs_from(new)
        # An executable that used no other file is all that the lost reference's name was made of.
        made, program = self.baseline.recording, program_at(new.executable)
        is_whole = program.needs_build and not (made.sources or parts.is_application(new.case))
        return (
            is_whole and Code(self.workload, new.executable, new.kernel_dir).name != made.reference
        )
