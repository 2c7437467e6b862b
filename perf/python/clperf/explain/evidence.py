"""What is known of one side of a case."""

from dataclasses import dataclass, field

from clperf.model.causes import Compiled, Count, Facts
from clperf.model.profiles import CallKind, Profile


@dataclass(frozen=True)
class Evidence:
    profile: Profile
    compiled: dict[str, Compiled] = field(default_factory=dict)
    """By kernel."""
    assembly: dict[str, str] = field(default_factory=dict)
    """By kernel: PTX, or a CPU's instructions."""
    headers: dict[str, str] = field(default_factory=dict)
    """The texts of the files that the driver included, by name."""
    edited: dict[str, str] = field(default_factory=dict)
    """The user's files that differ from the other side's, with only the kernels' lines."""

    @property
    def facts(self) -> Facts:
        counts = {
            Count.LAUNCHES: sum(kernel.launches for kernel in self.profile.kernels.values()),
            Count.TRANSFERS: self.profile.transferred_bytes,
            Count.BUILDS: self.profile.calls[CallKind.BUILD].count,
        }
        spills = [
            each.spill_bytes for each in self.compiled.values() if each.spill_bytes is not None
        ]
        counts |= {Count.SPILLS: sum(spills)} if spills else {}
        return Facts({str(name): count for name, count in counts.items()}, self.compiled)
