"""What one run did with the device, apart from how long that took. Field names are the JSON's."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Self

from clperf.model.units import amount_of_bytes

_ERRORS = {
    -4: "CL_MEM_OBJECT_ALLOCATION_FAILURE",
    -5: "CL_OUT_OF_RESOURCES",
    -6: "CL_OUT_OF_HOST_MEMORY",
    -11: "CL_BUILD_PROGRAM_FAILURE",
    -15: "CL_COMPILE_PROGRAM_FAILURE",
    -43: "CL_INVALID_BUILD_OPTIONS",
    -45: "CL_INVALID_PROGRAM_EXECUTABLE",
    -46: "CL_INVALID_KERNEL_NAME",
    -52: "CL_INVALID_KERNEL_ARGS",
    -54: "CL_INVALID_WORK_GROUP_SIZE",
    -55: "CL_INVALID_WORK_ITEM_SIZE",
    -63: "CL_INVALID_GLOBAL_WORK_SIZE",
}
_BUILDING = ("clBuildProgram", "clCompileProgram")


@dataclass(frozen=True)
class FailedCall:
    call: str
    status: int
    detail: str
    """A build log, or a kernel's name."""

    def __str__(self) -> str:
        return f"{self.call} fails with {_ERRORS.get(self.status, self.status)}: {self.detail}"


@dataclass(frozen=True)
class DeviceUse:
    launches: int = 0
    peak_bytes: int = 0
    """Of the buffers and images that one process held at once."""
    unreleased: int = 0
    """The buffers that were still held at the end."""
    unreleased_bytes: int = 0
    failures: list[FailedCall] = field(default_factory=list)
    own_choice: list[str] = field(default_factory=list)
    """The devices that it takes when it sees all, where the gate has tried that."""
    is_steered: bool = False

    def _new_failures(self, old: Self) -> list[FailedCall]:
        """A program that tunes itself tries launches that fail, and not always as many."""
        then, now = (Counter((f.call, f.status) for f in use.failures) for use in (old, self))
        grown = {key for key in now - then if key not in then or key[0] in _BUILDING}
        return [failure for failure in self.failures if (failure.call, failure.status) in grown]

    def given_up_since(self, old: Self) -> str:
        """How the program has stopped using the device as it did. Empty if it has not."""
        said = ["it no longer launches any kernel"] if old.launches and not self.launches else []
        if self.is_steered and self.own_choice != old.own_choice:
            was, now = (" and ".join(use.own_choice) or "no device" for use in (old, self))
            said.append(f"by itself it now takes {now}, was {was}")
        return "; ".join([*said, *map(str, self._new_failures(old)[:1])])

    def leak_since(self, old: Self) -> str:
        if self.unreleased <= old.unreleased:
            return ""
        held = f"{self.unreleased} buffers of {amount_of_bytes(self.unreleased_bytes)} in all"
        return f"{held} are never released, was {old.unreleased}"
