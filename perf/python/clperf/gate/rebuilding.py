"""Makes old sides of commits: of the trusted one, and of those whose references are lost."""

import contextlib
import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from clperf.gate.old_side import Built, NoOldCodeError, Version
from clperf.model import parts
from clperf.model.cases import Case
from clperf.model.errors import ClperfError, UsageError
from clperf.model.units import listed
from clperf.model.verdicts import Reason
from clperf.project import git, merge_base, revisions, sources, twins
from clperf.project.build import Build
from clperf.project.compare_operands import Source
from clperf.store import references
from clperf.store.baselines import Recording
from clperf.store.references import Code
from clperf.store.trusted import FILE_NAME, Trusted
from clperf.system import files
from clperf.system.console import tell

NO_COMMIT = "no commit is known to hold the code that was recorded"
MOST_TWINS_TRIED = 8


def _failure_mark(made: Recording) -> Path:
    """A build that has failed would take as long the next time."""
    return references.folder_of(made.reference) / "failed"


@dataclass
class Commits:
    new: Version
    notes: list[str]
    rebuilds: bool = True
    lost: Callable[[], Mapping[str, set[str]]] = dict
    """The workloads that are likely to need a build too, by their commits."""
    most_along: float = math.inf
    _sides: dict[tuple[str, str], Built | ClperfError] = field(default_factory=dict)
    _stands_in: dict[tuple[str, str, str], bool] = field(default_factory=dict)

    def _along(self, project: Path, commit: str) -> tuple[str, ...]:
        names: set[str] = set()
        for other, workloads in self.lost().items():
            if other == commit or twins.are_twins(project, commit, other, self.new.build):
                names |= workloads
        return tuple(sorted(names)) if len(names) <= self.most_along else ()

    def _open(self, workload: str, commit: str) -> Built:
        build = self.new.build
        project, word = build.project_of(workload), build.word_for(workload)
        commit = merge_base.obtain(project, commit)
        tell(f"{workload}: taking the old code from commit {commit[:10]}")
        source = Source(build.folder, commit=commit, along=self._along(project, commit))
        old = source.open(project, build, [word], [])
        version = replace(self.new, build=old, settings=replace(self.new.settings, kernel_dir=None))
        return Built(version, Path(git.top_folder(project)), self.notes)

    def side(self, workload: str, commit: str) -> Built:
        """Raises ClperfError."""
        if not self.rebuilds:
            raise NoOldCodeError(f"commit {commit[:10]} is not built", Reason.NOT_REBUILT)
        if (workload, commit) not in self._sides:
            try:
                self._sides[workload, commit] = self._open(workload, commit)
            except ClperfError as error:
                self._sides[workload, commit] = error
        if isinstance(found := self._sides[workload, commit], ClperfError):
            raise found
        return found

    def trusted(self, case: Case, file: Trusted, folder: Path) -> Built | None:
        """A case that was recorded before its code was committed goes by the commit that lists it.
        Raises ClperfError."""
        commit = file.commit_for(whole := parts.whole_of(case))
        if not (commit and self.side(case.workload, commit).version.build.has(case)):
            is_listed = whole in file.cases_for(case.workload, self.new.device)
            commit = (
                sources.first_to_hold(folder / FILE_NAME, f'"{whole.name}"') if is_listed else ""
            )
        if not (commit and (side := self.side(case.workload, commit)).version.build.has(case)):
            return None
        self.notes.append(
            f"with no baseline here, the old code is the trusted commit {commit[:10]}"
        )
        return side

    def _can_stand_in(self, workload: str, project: Path, commit: str, other: str) -> bool:
        """Today's build tells first, since that needs no other. The twin's own has to agree."""
        commit = merge_base.obtain(project, commit)
        with contextlib.suppress(ClperfError):
            if twins.are_twins(project, commit, other, self.new.build):
                its_build = self.side(workload, other).version.build
                return twins.are_twins(project, commit, other, its_build)
        return False

    def _built_twins(self, workload: str, project: Path, commit: str) -> Iterator[str]:
        """None if the commit has a build of its own. Every case asks, and more than once."""
        built = revisions.built_commits()
        if not self.rebuilds or commit.startswith(tuple(built)):
            return
        for other in built[:MOST_TWINS_TRIED]:
            if (key := (workload, commit, other)) not in self._stands_in:
                self._stands_in[key] = self._can_stand_in(workload, project, commit, other)
            if self._stands_in[key]:
                yield other

    def _candidates(self, workload: str, made: Recording) -> Iterator[str]:
        build = self.new.build
        program = build.program(workload)
        if not (made.commit and made.reference) or made.kernel_dir:
            return
        # What a compiler read is not known file by file, so only a clean commit vouches for that.
        is_compiled = program.needs_build or program.has_build_command()
        project = build.project_of(workload)
        if program.needs_build and not (made.dirty or made.sources is None):
            yield from self._built_twins(workload, project, made.commit)
        if not made.dirty or (made.sources and not is_compiled):
            yield made.commit
        # Edits are often committed together with the baseline that was recorded from them.
        if not is_compiled:
            yield from filter(None, [git.first_to_mention(project, made.reference, made.commit)])

    def _differences(self, workload: str, made: Recording, old: Build) -> list[str]:
        if not (old.find(workload) and old.checkout):
            return [workload]
        if made.sources is not None:
            top = Path(git.top_folder(self.new.build.project_of(workload)))
            return sources.differing(made.sources, old.checkout, top)
        # Such a baseline lists no sources, but the name of a kernel's reference is their hash.
        path = old.executables[workload]
        if old.program(workload).needs_build or old.workload(workload).has_kernel_cases:
            return [path.name] if made.dirty else []
        return [] if Code(workload, path).name == made.reference else [path.name]

    def proved(self, workload: str, made: Recording) -> tuple[str, Built]:
        """The commit that is shown to hold a recording's code. Raises NoOldCodeError if there is
        none, and ClperfError if it cannot be had or built."""
        why = NO_COMMIT
        for commit in self._candidates(workload, made):
            side = self.side(workload, commit)
            if not (others := self._differences(workload, made, side.version.build)):
                _failure_mark(made).unlink(missing_ok=True)
                return commit, side
            why = f"commit {commit[:10]} does not hold {listed(others)} as it was recorded"
        raise NoOldCodeError(f"the reference is missing, and {why}")

    def in_place_of(self, workload: str, made: Recording) -> Built:
        """For a reference that is lost. Raises NoOldCodeError."""
        if not _failure_mark(made).exists():
            try:
                commit, side = self.proved(workload, made)
            except UsageError as error:
                raise NoOldCodeError(f"the reference is missing, and {error}") from None
            except ClperfError as error:
                files.write_atomically(_failure_mark(made), str(error))
            else:
                self.notes.append(f"{workload}: rebuilt the missing reference from {commit[:10]}")
                return side
        raise NoOldCodeError(f"commit {made.commit[:10]} did not build", Reason.NOT_REBUILT)
