"""Turns the profiles of an application's runs into the times of its parts."""

import statistics

from clperf.model import parts
from clperf.model.profiles import TRANSFERS, CallKind, Profile

# No device starts and ends a kernel this quickly, so such times come from a clock that is stuck.
SHORTEST_LAUNCH_NS = 20


def why_blind(profile: Profile) -> str:
    kernels = profile.kernels.values()
    timed, took = sum(k.launches - k.untimed for k in kernels), sum(k.device_ns for k in kernels)
    if took >= SHORTEST_LAUNCH_NS * timed:
        return ""
    return f"the device's clock is stuck: it gave {took:.0f} ns for {timed} launches"


def _of_one(profile: Profile) -> dict[str, float]:
    kernels = {f"{parts.KERNEL}={name}": k.device_ns for name, k in profile.kernels.items()}
    moving = sum(profile.calls[kind].device_ns for kind in (*TRANSFERS, CallKind.UNMAP))
    totals = {parts.ALL_KERNELS: sum(kernels.values()), parts.ALL_TRANSFERS: moving}
    return {} if why_blind(profile) else totals | kernels


def of_runs(profiles: list[Profile]) -> dict[str, list[float]]:
    """Those that every run has, the largest first."""
    runs = list(map(_of_one, profiles))
    times = {p: [run[p] for run in runs] for p in runs[0] if all(run.get(p) for run in runs)}
    return dict(sorted(times.items(), key=lambda item: -statistics.median(item[1])))


def work_of(profile: Profile) -> parts.Launches:
    return {name: (kernel.launches, kernel.items) for name, kernel in profile.kernels.items()}
