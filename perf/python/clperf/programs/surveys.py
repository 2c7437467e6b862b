"""Has the layer save each distinct launch of a run, with its arguments and their memory."""

import itertools
from collections import defaultdict
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from clperf.manifests import sources
from clperf.model.estimates import NotModelledError
from clperf.model.file_use import Tracing
from clperf.model.job import Job, Proof
from clperf.model.profiles import Profile, Scope
from clperf.programs import layer
from clperf.programs.ledger import Entry, Ledger, Word, as_text
from clperf.programs.profiling import Start


@dataclass(frozen=True)
class SavedLaunch:
    entry: Entry
    times: int
    """The launches from this one up to the next that was saved of its kind."""
    folder: Path

    @property
    def kernel(self) -> str:
        return as_text(self.entry["captured"])

    def memory(self, argument: int) -> Path:
        return self.folder / f"{self.entry['place']['prefix']}{argument}.before"


@dataclass(frozen=True)
class Survey:
    launches: list[SavedLaunch]
    profile: Profile
    folder: Path
    tracing: Tracing | None
    """Under which a program sees the files that the run saw."""
    place: object = None
    """Holds what the run wrote, for as long as this lasts."""
    sources: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, ledger: Ledger, scope: Scope, folder: Path, tracing: Tracing | None) -> Self:
        """Raises NotModelledError unless every launch is accounted for."""
        if not ledger.was_opened:
            raise NotModelledError(layer.UNSEEN)
        if any(entry["saved"] for entry in ledger.entries("saved")):
            raise NotModelledError(f"its buffers could not be saved in {folder.parent}")
        kinds, launches, rows = defaultdict(list), [], ledger.reading().rows
        for entry in ledger.entries("captured"):
            kinds[entry["place"]["kind"]].append(entry)
        for row, entries in kinds.items():
            marks = [*(entry["place"]["ordinal"] for entry in entries), rows[row].calls + 1]
            for entry, (first, end) in zip(entries, itertools.pairwise(marks), strict=True):
                launches.append(SavedLaunch(entry, end - first, folder))
        profile = ledger.profile(scope, 0)
        if profile.unseen or sum(each.times for each in launches) != profile.use.launches:
            raise NotModelledError("it launches kernels in a way that the layer cannot save")
        return cls(launches, profile, folder, tracing)

    @property
    def without_source(self) -> list[str]:
        return [each.kernel for each in self.launches if not each.entry["whole"]]

    def name_of(self, text: str) -> str:
        """Of the file that has this text, if there is one."""
        paths = (Path(path) for path in self.sources if path.endswith(".cl"))
        return next((p.name for p in paths if p.is_file() and sources.read(p) == text), "")


def settings(folder: Path, *, from_source: bool = False) -> list[str]:
    """A program that is refused its cached binaries mostly builds from source again."""
    refusal = ["CLPERF_CAPTURE_SOURCE=1"] if from_source else []
    return ["CLPERF_CAPTURE_KERNEL=*", f"CLPERF_CAPTURE_FOLDER={folder}", *refusal]


def of_first_trial(start: Start, job: Job, folder: Path) -> Survey:
    """The layer ends the process there, so the CPU need not run the last launch at a GPU's size."""
    ledger = Ledger()
    ledger.head[Word.BODIES_ONLY] = True
    given = [*job.environment, *settings(folder, from_source=True)]
    environment = tuple(layer.environment(ledger, job.tools, given))
    with ExitStack() as resources:
        side = start(replace(job, environment=environment, proof=Proof.NONE), resources)
        side.listen()
    if not ledger.head[Word.BODIES]:
        raise NotModelledError(
            side.result.message
            if side.result
            else "it does not mark its timed work; give its command in an application's manifest"
        )
    return Survey.of(ledger, Scope.BODY, folder, job.tracing)
