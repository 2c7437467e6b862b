"""Builds lost references from the commits that their baselines name."""

import contextlib
from dataclasses import dataclass

from clperf.gate.case_check import NoReferenceError
from clperf.model.errors import ClperfError, UsageError
from clperf.project import git, revisions
from clperf.project.build import Build
from clperf.store import references
from clperf.store.baselines import Recording
from clperf.store.references import Code, Reference
from clperf.system import files
from clperf.system.console import tell

NO_COMMIT = "no commit is known to hold the code that was recorded; record code that you trust"


def commit_of(build: Build, workload: str, made: Recording) -> str:
    """The one that holds the recorded code; empty if none is known."""
    if not (made.commit and made.reference) or made.kernel_dir:
        return ""
    if not made.dirty:
        return made.commit
    if build.program(workload).needs_build:
        return ""
    # Edits are often committed together with the baseline that was recorded from them. A file that
    # is its own source can show, by its hash, that this is the same code.
    path = build.executables[workload]
    with contextlib.suppress(ClperfError):
        if commit := git.first_to_mention(path.resolve().parent, made.reference, made.commit):
            old, _ = revisions.file_at(path, commit)
            return commit if Code(workload, old).name == made.reference else ""
    return ""


def rebuild(build: Build, workload: str, commit: str, name: str) -> None:
    if build.program(workload).needs_build:
        built = revisions.build_revision(build.source, commit, build, [workload])
        program, overlays = built.executables[built.workload(workload).name], built.redirects
    else:
        program, overlays = revisions.file_at(build.executables[workload], commit)
    Code(workload, program).keep_in_place_of(name, overlays)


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
        if not (commit := commit_of(self.build, workload, made)):
            raise NoReferenceError(f"{NO_COMMIT} to settle it")
        if not self.rebuilds:
            raise NoReferenceError("`baseline rebuild` would settle it")
        short, failed = commit[:10], references.folder_of(made.reference) / "failed"
        if not failed.exists():
            tell(f"{workload}: the reference is missing; rebuilding it from {short}")
            try:
                rebuild(self.build, workload, commit, made.reference)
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
            "recording code that you trust would settle it"
        )
