"""Finds the causes of a change in two profiles, and puts the likeliest first."""

import functools
import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from clperf.explain import kernels, shares
from clperf.explain.evidence import Evidence
from clperf.explain.shares import Change, Shares
from clperf.model.causes import Cause, Kind
from clperf.model.profiles import TRANSFERS, CallKind, KernelProfile, Profile
from clperf.model.units import amount_of_bytes, duration

# A part's time varies from profile to profile, so a smaller share than this may be nothing.
LEAST_SHARE = 0.15
# Nothing but its time speaks for the host, so that needs more.
LEAST_HOST_SHARE = 0.3
CHIEF_SHARE = 0.9

_TRANSFERRED = {
    CallKind.WRITE: "written to the device",
    CallKind.READ: "read from the device",
    CallKind.COPY: "copied on the device",
    CallKind.FILL: "filled",
    CallKind.MAP: "mapped",
}


@dataclass(frozen=True)
class Findings:
    causes: list[Cause]
    unexplained: list[str] = field(default_factory=list)
    """Kernels whose time has changed, though nothing that can be seen of them has."""


@dataclass
class _Lead:
    """Causes that account for one share, each explaining the next."""

    share: float
    causes: list[Cause]
    more_calls: int = 0
    """The calls that it adds, which have an overhead besides."""


def _times(count: int) -> str:
    return {0: "never", 1: "once"}.get(count, f"{count} times")


def _built_from_source(profile: Profile) -> int:
    """0 unless the builds are a part of what was profiled."""
    codes = (code for kernel in profile.kernels.values() for code in kernel.codes)
    return sum(not code.from_binary for code in codes) if profile.calls[CallKind.BUILD].count else 0


def _chief(names: list[str], profile: Profile) -> str | None:
    """The one of these kernels that has nearly all of their time."""
    times = {name: profile.kernels[name].device_ns for name in names}
    return next((n for n, ns in times.items() if ns >= CHIEF_SHARE * sum(times.values())), None)


def _namesakes(old: Profile, new: Profile) -> list[tuple[str, str]]:
    """The old and the new name of each kernel. A single one may have been renamed. Among several,
    the chief ones are a pair if they are launched equally often."""
    gone, fresh = (
        [n for n in a.kernels if n not in b.kernels] for a, b in ((old, new), (new, old))
    )
    pairs = [(name, name) for name in new.kernels if name in old.kernels]
    was, now = _chief(gone, old), _chief(fresh, new)
    is_single = len(gone) == len(fresh) == 1
    if was and now and (is_single or old.kernels[was].launches == new.kernels[now].launches):
        return [*pairs, (was, now), *((n, n) for n in gone + fresh if n not in (was, now))]
    return pairs + [(name, name) for name in gone + fresh]


@dataclass
class _Inquiry:
    old: Evidence
    new: Evidence
    shares: Shares
    unexplained: list[str] = field(default_factory=list)

    @property
    def _slower(self) -> bool:
        return self.shares.change.ratio > 1

    def _agrees(self, before: float, after: float) -> bool:
        return after > before if self._slower else after < before

    def _kernel(self, old_name: str, name: str) -> Iterator[_Lead]:
        idle = KernelProfile(0, 0)
        old, new = (
            self.old.profile.kernels.get(old_name, idle),
            self.new.profile.kernels.get(name, idle),
        )
        before, after = self.shares.kernel_times(old_name, name)
        # The same work in more launches is one change, whatever each launch takes.
        whole = not (old.launches and new.launches) or old.items == new.items
        by_count = 0.0
        if self._agrees(old.launches, new.launches):
            by_count = after - before if whole else before * (new.launches / old.launches - 1)
            by_count = (
                min(by_count, after - before, key=abs) if by_count * (after - before) > 0 else 0
            )
            launched = (
                "no longer launched" if not new.launches else f"launched {_times(new.launches)}"
            )
            message = f"{name} is {launched}, was {old.launches}"
            cause = Cause(Kind.LAUNCHES, name, message, old.launches, new.launches)
            yield _Lead(self.shares.of_growth(by_count), [cause], new.launches - old.launches)
        share = self.shares.of_growth(after - before - by_count)
        if share >= LEAST_SHARE and old.launches and new.launches:
            found = kernels.causes(self.old, self.new, old_name, name, slower=self._slower)
            if old_name != name:
                replaced = f"{name} has taken the place of {old_name}"
                found.insert(0, Cause(Kind.SOURCE, name, replaced, old_name, name))
            if found:
                yield _Lead(share, found)
            elif not by_count and all(code.source for code in old.codes + new.codes):
                self.unexplained.append(name)

    def _transfers(self) -> Iterator[_Lead]:
        for kind in TRANSFERS:
            old, new = self.old.profile.calls[kind], self.new.profile.calls[kind]
            was, now = map(amount_of_bytes, (old.bytes, new.bytes))
            said = f"{now} are {_TRANSFERRED[kind]}"
            if self._agrees(old.bytes, new.bytes):
                cause = Cause(Kind.TRANSFERS, kind, f"{said}, was {was}", old.bytes, new.bytes)
            elif self._agrees(old.count, new.count):
                message = f"{said} in {new.count} calls, was {old.count}"
                cause = Cause(Kind.TRANSFERS, kind, message, old.count, new.count)
            else:
                continue
            share = self.shares.beside_kernels(functools.partial(shares.transfer_ns, kind=kind))
            yield _Lead(share, [cause], new.count - old.count)

    def _allocations_and_builds(self) -> Iterator[_Lead]:
        old, new = (side.profile.calls[CallKind.ALLOCATION] for side in (self.old, self.new))
        if self._agrees(old.count, new.count) or self._agrees(old.bytes, new.bytes):
            was, now = map(amount_of_bytes, (old.bytes, new.bytes))
            message = f"{now} are allocated in {new.count} buffers, was {was} in {old.count}"
            amounts = (old.count, new.count) if old.count != new.count else (old.bytes, new.bytes)
            share = self.shares.beside_kernels(shares.allocation_ns)
            yield _Lead(
                share, [Cause(Kind.ALLOCATIONS, "", message, *amounts)], new.count - old.count
            )
        old, new = (side.profile.calls[CallKind.BUILD] for side in (self.old, self.new))
        if self._agrees(old.count, new.count):
            message = f"a program is built {_times(new.count)}, was {old.count}"
            cause = Cause(Kind.BUILDS, "", message, old.count, new.count)
            yield _Lead(self.shares.beside_kernels(shares.build_ns), [cause], new.count - old.count)
            return
        before, after = (_built_from_source(side.profile) for side in (self.old, self.new))
        if (
            self._agrees(before, after)
            and self.old.profile.kernels.keys() == self.new.profile.kernels.keys()
        ):
            message = f"{after} of its kernels are built from source at every start, was {before}"
            cause = Cause(Kind.BUILDS, "", message, before, after)
            yield _Lead(self.shares.beside_kernels(shares.build_ns), [cause])

    def _waits(self, others: list[_Lead]) -> Iterator[_Lead]:
        """Those that came with more launches or transfers are no cause of their own."""
        before, after = self.old.profile.waits, self.new.profile.waits
        if self._agrees(sum(lead.more_calls for lead in others), after - before) and self._agrees(
            before, after
        ):
            message = f"the host waits for the device {_times(after)}, was {before}"
            yield _Lead(0, [Cause(Kind.WAITS, "", message, before, after)], after - before)

    def _host(self) -> Iterator[_Lead]:
        share = self.shares.beside_kernels(lambda profile: profile.host_ns)
        before, after = (round(side.profile.host_ns) for side in (self.old, self.new))
        if share >= LEAST_HOST_SHARE and self._agrees(before, after):
            message = f"the host spends {duration(after)} outside OpenCL, was {duration(before)}"
            yield _Lead(share, [Cause(Kind.HOST, "", message, before, after)])

    def leads(self) -> list[_Lead]:
        found = [
            lead
            for pair in _namesakes(self.old.profile, self.new.profile)
            for lead in self._kernel(*pair)
        ]
        found += [*self._transfers(), *self._allocations_and_builds()]
        found += self._waits(found)
        calls = [lead for lead in found if self._agrees(0, lead.more_calls)]
        overhead = max(self.shares.beside_kernels(shares.overhead_ns), 0)
        for lead in calls:
            lead.share += overhead * lead.more_calls / sum(each.more_calls for each in calls)
        return found + list(self._host())


def find(old: Evidence, new: Evidence, change: Change) -> Findings:
    """A count that has changed is a fact, so it is given even with a small share, unless something
    else accounts for the change."""
    inquiry = _Inquiry(old, new, Shares(old.profile, new.profile, change))
    leads = sorted(inquiry.leads(), key=lambda lead: -lead.share)
    leads = [lead for lead in leads if lead.share >= LEAST_SHARE] or leads
    total = max(sum(max(lead.share, 0) for lead in leads), 1)
    causes = []
    for lead in leads:
        first, *explained = lead.causes
        causes += [replace(first, share=round(max(lead.share, 0) / total, 2)), *explained]
    return Findings(causes, inquiry.unexplained)


def find_on_device(old: Evidence, new: Evidence, change: Change) -> Findings:
    """For a time that the program printed. What its host did may lie outside that time, so only
    the device's work is looked into, and only if it has changed as the printed time has."""
    before, after = (
        replace(side, profile=side.profile.on_device([*side.profile.kernels], transfers=True))
        for side in (old, new)
    )
    if not (before.profile.total_ns and after.profile.total_ns):
        return Findings([])
    ratio = after.profile.total_ns / before.profile.total_ns
    is_alike = (
        math.log(ratio) / math.log(change.ratio) >= LEAST_SHARE if change.ratio != 1 else False
    )
    return find(before, after, Change(ratio)) if is_alike else Findings([])
