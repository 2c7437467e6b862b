"""Divides a change in time among the parts of a run.

Two profiles come from different processes, whose speeds can differ by more than the change. So each
gives only the fractions of its own time, and the judged ratio scales the second.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from clperf.model.profiles import TRANSFERS, CallKind, Profile


@dataclass(frozen=True)
class Change:
    """What was judged, in lockstep."""

    ratio: float
    """Of the time that the caller waits."""
    kernels: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    """Where the judged runs timed each kernel: its times, as parts of the old whole.
    These are more exact than a profile's."""


def transfer_ns(profile: Profile, kind: CallKind) -> float:
    kinds = [kind, CallKind.UNMAP] if kind is CallKind.MAP else [kind]
    return sum(profile.calls[each].device_ns for each in kinds)


def allocation_ns(profile: Profile) -> float:
    return profile.calls[CallKind.ALLOCATION].host_ns + profile.calls[CallKind.RELEASE].host_ns


def build_ns(profile: Profile) -> float:
    return profile.calls[CallKind.BUILD].host_ns + profile.calls[CallKind.SETUP].host_ns


def _working_ns(profile: Profile) -> float:
    on_device = sum(kernel.device_ns for kernel in profile.kernels.values())
    return on_device + sum(transfer_ns(profile, kind) for kind in TRANSFERS)


def overhead_ns(profile: Profile) -> float:
    """Handing commands to the device and hearing back, when nothing else is going on."""
    named = _working_ns(profile) + allocation_ns(profile) + build_ns(profile) + profile.host_ns
    return max(profile.total_ns - named, 0)


@dataclass(frozen=True)
class Shares:
    old: Profile
    new: Profile
    change: Change

    def times(self, part: Callable[[Profile], float]) -> tuple[float, float]:
        """Before and after, as parts of the old whole."""
        before, after = (part(side) / (side.total_ns or 1) for side in (self.old, self.new))
        return before, after * self.change.ratio

    def kernel_times(self, old_name: str, name: str) -> tuple[float, float]:
        def of(profile: Profile) -> float:
            kernel = profile.kernels.get(old_name if profile is self.old else name)
            return kernel.device_ns if kernel else 0

        return self.change.kernels.get(name) or self.times(of)

    def of_growth(self, growth: float) -> float:
        return growth / ((self.change.ratio - 1) or 1)

    def of(self, part: Callable[[Profile], float]) -> float:
        before, after = self.times(part)
        return self.of_growth(after - before)

    def beside_kernels(self, part: Callable[[Profile], float]) -> float:
        """It cannot have what the judged runs found in the kernels."""
        taken = sum(
            self.of_growth(after - before) for before, after in self.change.kernels.values()
        )
        return min(self.of(part), 1 - taken)
