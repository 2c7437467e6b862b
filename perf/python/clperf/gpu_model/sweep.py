"""`run` for a card that is not there."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from clperf.gpu_model import sides
from clperf.measure.runner import until_settled
from clperf.measure.sweep import Sweep
from clperf.model.cards import Target
from clperf.model.cases import Case
from clperf.model.devices import Device
from clperf.model.errors import ClperfError
from clperf.model.job import Job, Proof
from clperf.model.results import Outcome, Result
from clperf.system.console import Progress


@dataclass
class EstimatedSweep(Sweep):
    target: Target = field(kw_only=True)

    def devices(self) -> list[Device]:
        return [self.target.estimated(device) for device in super().devices()[:1]]

    def _estimated(self, job: Job) -> Result:
        case = job.case
        small = sides.for_answers(self.build.workload(case.workload), case)
        (checked,) = until_settled([job.at_size(small.size)], trials=1)
        if not checked.ok:
            return Result.failed(case, checked.outcome, checked.message)
        try:
            (found,) = sides.estimates([replace(job, proof=Proof.NONE)], self.target.card)
        except ClperfError as error:
            return Result.failed(case, Outcome.BROKEN, f"it cannot be modelled: {error}")
        if not found.kernels:
            return Result.failed(case, Outcome.BROKEN, "it launches no kernel")
        main = max(found.kernels, key=lambda kernel: kernel.ns)
        said = f"{main.launches.kernel} is bound by {main.bound}"
        return replace(
            Result.timed(case, [found.ns]),
            message=f"it takes longer than the model follows; {said}" if found.at_least else said,
            bytes=checked.bytes if small == case else 0,
            items=checked.items if small == case else 0,
            verified=checked.verified,
            checked=checked.checked,
        )

    def _results(self, device: Device, cases: list[Case]) -> Iterator[Result]:
        with Progress(len(cases)) as progress:
            for case in cases:
                progress.working_on(case.name)
                job = self.request.settings.job(self.build, device, case)
                yield (result := self._estimated(sides.disguised(job, self.target)))
                progress.finished(f"{case.name}: {result.brief}")
