"""Runs a case once in each of several variations. They share a process, until one ends it."""

import json
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from clperf.model.job import Job, Proof
from clperf.model.results import Outcome, Result, ResultFile
from clperf.model.variations import OF_VALUES, Candidate, Variation
from clperf.programs import held_driver
from clperf.programs.placement import own_place, shuffled_environment
from clperf.programs.served import next_case
from clperf.programs.tracing import traced
from clperf.programs.turns import Progression
from clperf.system import documents, process
from clperf.system.files import MemoryFile

FIRST_SECONDS, LATER_SECONDS, LATER_FACTOR = 60, 4, 5


@dataclass
class Patience:
    """How long to wait for code that may never end on these inputs. The first run that ends, which
    includes the build, sets the limit for the others."""

    first_took: float | None = None

    @property
    def seconds(self) -> float:
        took = self.first_took
        return FIRST_SECONDS if took is None else LATER_SECONDS + LATER_FACTOR * took


@dataclass(frozen=True)
class Batch:
    """A command on the harness."""

    command: list[str]
    taken: Sequence[Variation]
    """Those that it runs. Others that are not `refused` are left for another process."""
    refused: dict[Variation, str] = field(default_factory=dict)
    environment: list[str] = field(default_factory=list)
    meets_formulas: Callable[[Variation, Path], bool | None] = lambda variation, outputs: None
    has_images: bool = False
    files: list[MemoryFile] = field(default_factory=list)
    """Those that the command reads. They last as long as this object."""


class Varying(Protocol):
    """A program whose results have `drew`."""

    def candidates(self, job: Job, usual: Result) -> Iterator[list[Candidate]]:
        """Each list begins with the usual inputs. The first list whose first suits is taken."""
        ...

    def batch(self, job: Job, wanted: Sequence[Variation]) -> Batch: ...


@dataclass(frozen=True)
class Answer:
    result: Result
    folder: Path
    """It holds the outputs, each named by its number."""
    meets_formulas: bool | None = None
    """None unless the program's formulas settle whether it is right."""

    @property
    def files(self) -> list[Path]:
        return [self.folder / str(number) for number in range(len(self.result.outputs))]


@dataclass
class Spare:
    """Keeps one process for the variations of the next case."""

    key: object = None
    """What was fixed when it started."""
    talk: process.Conversation | None = None
    resources: ExitStack = field(default_factory=ExitStack)

    def close(self) -> None:
        self.key = self.talk = None
        self.resources.close()


@dataclass(frozen=True)
class Untimed:
    program: Varying
    job: Job
    folder: Path
    """Each variation gets a new folder in here."""
    expected: Mapping[Variation, Path] = field(default_factory=dict)
    other_guards: bool = False
    patience: Patience | None = None
    """Without it, every run gets the job's whole timeout."""
    wrapped: Callable[[Batch], list[str]] = lambda batch: batch.command
    spare: Spare | None = None

    def _place(self, number: int) -> Path:
        return self.folder / str(number)

    def _failed(self, outcome: Outcome, message: str) -> Answer:
        return Answer(Result.failed(self.job.case, outcome, message), self.folder)

    def _start(
        self, batch: Batch, places: dict[Variation, Path], resources: ExitStack
    ) -> process.Conversation:
        runs = [
            vars(variation)
            | {
                "other_guards": self.other_guards,
                "leave_outputs": str(place),
                "expected_outputs": str(self.expected.get(variation, "")),
            }
            for variation, place in places.items()
        ]
        batch.files.append(MemoryFile(json.dumps(runs).encode()))
        command = [*self.wrapped(batch), "--serve"]
        settings = [
            f"CLPERF_STAY={command[0] if self.spare else ''}",
            f"CLPERF_VARIATIONS={batch.files[-1].path}",
            f"CLPERF_PROOF={Proof.NONE}",
            f"CLPERF_LEAVE_OUTPUTS={runs[0]['leave_outputs']}",
            f"CLPERF_EXPECTED_OUTPUTS={runs[0]['expected_outputs']}",
        ]
        if (spare := self.spare) and (talk := spare.talk) and spare.key == self._key(batch):
            resources.push(spare.resources.pop_all())
            spare.close()
            talk.forget_errors()
            talk.send(next_case(settings, command))
            return talk
        held_driver.hold_for(self.job)
        settings += [*shuffled_environment(self.job), *own_place(resources), *batch.environment]
        talk = process.Conversation(traced(self.job, command), 0, settings)
        return resources.enter_context(closing(talk))

    def _key(self, batch: Batch) -> object:
        job = self.job
        fixed = job.executable, job.device, job.threads, job.environment, job.tracing
        return fixed, batch.environment

    def _keep(self, batch: Batch, talk: process.Conversation, resources: ExitStack) -> None:
        with suppress(TimeoutError):
            if (spare := self.spare) and talk.receive(LATER_SECONDS) == "idle":
                spare.close()
                spare.key, spare.talk, spare.resources = self._key(batch), talk, resources.pop_all()

    def _next_result(self, talk: process.Conversation) -> Result:
        patience, began = self.patience, time.monotonic()
        seconds = min(self.job.timeout, patience.seconds) if patience else self.job.timeout
        try:
            while (line := talk.receive(seconds)) is not None:
                # A reference from before there were variations serves one as an ordinary case.
                if line.startswith(Progression.READY):
                    talk.send("end")
                if line.startswith("result "):
                    if patience and patience.first_took is None:
                        patience.first_took = time.monotonic() - began
                    text = line.removeprefix("result ")
                    return documents.parse(ResultFile, text, "its result").results[0]
            said = talk.error_output().rpartition("broken: ")[2] or "it crashed"
        except TimeoutError:
            said = f"it hung: no answer within {seconds:.3g} s"
        return Result.failed(self.job.case, Outcome.BROKEN, said)

    def _in_one_process(self, places: dict[Variation, Path]) -> Iterator[tuple[Variation, Answer]]:
        batch = self.program.batch(self.job, list(places))
        yield from ((v, self._failed(Outcome.SKIPPED, why)) for v, why in batch.refused.items())
        if not (places := {variation: places[variation] for variation in batch.taken}):
            return
        with ExitStack() as resources:
            talk = self._start(batch, places, resources)
            for variation, place in places.items():
                result = self._next_result(talk)
                if result.ok and result.drew is None and variation.kind in OF_VALUES:
                    result = Result.failed(self.job.case, Outcome.SKIPPED, "it cannot vary values")
                meets = batch.meets_formulas(variation, place) if result.ok else None
                yield variation, Answer(result, place, meets)
                # A GPU's context does not outlast a fault.
                if result.drew is None or result.outcome is Outcome.BROKEN:
                    return
            self._keep(batch, talk, resources)

    def answers(self, variations: Sequence[Variation]) -> Iterator[tuple[Variation, Answer]]:
        left = {each: self._place(i) for i, each in enumerate(dict.fromkeys(variations))}
        for place in left.values():
            place.mkdir(parents=True)
        while left:
            for variation, answer in self._in_one_process(dict(left)):
                del left[variation]
                yield variation, answer
