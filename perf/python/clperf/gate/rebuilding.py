"""Builds lost references from the commits that their baselines name."""

from dataclasses import dataclass

from clperf.gate.case_check import NoReferenceError
from clperf.model.errors import ClperfError, UsageError
from clperf.project import revisions
from clperf.project.build import Build
from clperf.store import references
from clperf.store.baselines import Recording
from clperf.store.references import Code, Reference
from clperf.system import files
from clperf.system.console import tell

NO_COMMIT = "no commit holds the code that was recorded; record it again"


def can_rebuild(made: Recording) -> bool:
    return bool(made.commit) and not (made.dirty or made.kernel_dir)


def rebuild(build: Build, workload: str, made: Recording) -> None:
    if build.program(workload).needs_build:
        built = revisions.build_revision(build.source, made.commit, build, [workload])
        program, overlays = built.executables[built.workload(workload).name], built.redirects
    else:
        program, overlays = revisions.file_at(build.executables[workload], made.commit)
    Code(workload, program).keep_in_place_of(made.reference, overlays)


@dataclass
class ReferenceSource:
    """Hands out references, and rebuilds a lost one when it is first needed."""

    build: Build
    rebuilds: bool
    notes: list[str]

    def get(self, workload: str, made: Recording) -> Reference:
        if references.find(made.reference, workload) is None:
            self._restore(workload, made)
        if found := references.find(made.reference, workload):
            return found
        raise NoReferenceError(NO_COMMIT)

    def _restore(self, workload: str, made: Recording) -> None:
        if not (can_rebuild(made) and made.reference):
            raise NoReferenceError(f"{NO_COMMIT} to settle it")
        if not self.rebuilds:
            raise NoReferenceError("`baseline rebuild` would settle it")
        short, failed = made.commit[:10], references.folder_of(made.reference) / "failed"
        if not failed.exists():
            tell(f"{workload}: the reference is missing; rebuilding it from {short}")
            try:
                rebuild(self.build, workload, made)
            except UsageError as error:
                raise NoReferenceError(f"rebuilding it would settle it, but {error}") from None
            except ClperfError as error:
                # A build that fails takes as long the next time.
                files.write_atomically(failed, str(error))
            else:
                self.notes.append(f"{workload}: rebuilt the missing reference from {short}")
                return
        raise NoReferenceError(
            f"commit {short} did not build; `baseline rebuild` tries again and shows why, or "
            "recording again would settle it"
        )
