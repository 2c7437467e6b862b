"""Captures a launch, and shows that the capture runs."""

from dataclasses import replace

from clperf.measure.request import Request
from clperf.measure.runner import until_settled
from clperf.model.captures import Captured, CaptureOrder
from clperf.model.results import Result

REPLAY_TRIALS = 2


def capture(request: Request, order: CaptureOrder) -> tuple[Captured, Result]:
    build = request.paths.open_build()
    (workload,) = request.workloads(build)
    device = build.devices(request.device)[0]
    job = request.settings.job(build, device, request.cases([workload], device)[0])
    captured = build.program(workload.name).capture(job, order)

    if request.device is None:
        device = next(
            (d for d in build.devices("all") if d.name.strip() == captured.device), device
        )
    paths = replace(request.paths, workloads=[str(captured.manifest)])
    replay = Request(paths, settings=request.settings)
    build = paths.open_build()
    case = replay.cases(replay.workloads(build), device)[0]
    return captured, until_settled([replay.settings.job(build, device, case)], REPLAY_TRIALS)[0]
