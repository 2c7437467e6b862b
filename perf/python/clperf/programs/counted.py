"""A serving process that tells its demands, which saves starting another to find them."""

from contextlib import ExitStack

from clperf.model.job import Job
from clperf.model.profiles import Scope
from clperf.programs import profiling
from clperf.programs.ledger import Ledger, Word
from clperf.programs.program import Program, demands_in
from clperf.programs.served import Served
from clperf.programs.turns import Progression


class Counted(Served):
    """The layer counts until it is ready, and passes the calls of its trials straight on."""

    def __init__(self, program: Program, job: Job, resources: ExitStack) -> None:
        self._ledger, self._held_before = Ledger(detailed=True), 0
        super().__init__(program, profiling.under_layer(job, self._ledger), resources)

    def take(self, job: Job) -> None:
        self._ledger.clear()
        head = self._ledger.head
        self._held_before, head[Word.PEAK_BYTES], head[Word.RESTS] = head[Word.HELD_BYTES], 0, False
        super().take(job)

    def listen(self, grace: float = 0) -> None:
        super().listen(grace)
        ledger, tell = self._ledger, self.job.tell_demands
        if self.state is not Progression.READY or ledger.head[Word.RESTS]:
            return
        ledger.head[Word.RESTS] = True
        # Memory that an earlier case has left would count for this one.
        if tell and ledger.was_opened and not self._held_before:
            tell(demands_in(ledger.profile(Scope.PROGRAM, 0)))
