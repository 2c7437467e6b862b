"""Where one run's time went, as the layer saw it. Field names are those of the JSON."""

import math
from dataclasses import dataclass, field, replace
from enum import StrEnum

from clperf.model import parts
from clperf.model.device_use import DeviceUse


class CallKind(StrEnum):
    """In the order of the ledger's first rows; see perf/layer/ledger.hpp."""

    LAUNCH = "launch"
    WRITE = "write"
    READ = "read"
    COPY = "copy"
    FILL = "fill"
    MAP = "map"
    UNMAP = "unmap"
    ALLOCATION = "allocation"
    RELEASE = "release"
    BUILD = "build"
    """Building, compiling or linking a program."""
    WAIT = "wait"
    """clFinish and clWaitForEvents. A transfer that blocks counts under its own kind."""
    SETUP = "setup"
    """Finding devices, and making contexts, queues, programs and kernels."""


TRANSFERS = (CallKind.WRITE, CallKind.READ, CallKind.COPY, CallKind.FILL, CallKind.MAP)


class Scope(StrEnum):
    """What a profile covers. Only two of one scope can be compared."""

    PROGRAM = "program"
    """From the start of its process to the end."""
    BODY = "body"
    """The timed work of one trial."""
    TRIAL = "trial"
    """That with its resets, and the harness's own waits. Older harnesses cannot mark the body."""


@dataclass(frozen=True)
class Calls:
    count: int = 0
    bytes: int = 0
    host_ns: float = 0
    """Spent in the calls. For one that blocks, that includes waiting for earlier commands."""
    device_ns: float = 0
    blocking: int = 0
    """How many of them waited for the device."""


@dataclass(frozen=True)
class Geometry:
    global_size: list[int]
    """Empty for the launches beyond a kernel's first 32 geometries."""
    local_size: list[int]
    """Empty where the driver chose."""
    launches: int
    device_ns: float

    @property
    def groups(self) -> int:
        """At most, where the driver chose their size."""
        return -(-math.prod(self.global_size) // math.prod(self.local_size))


@dataclass(frozen=True)
class KernelCode:
    """One build of a kernel. What the driver does not tell is None."""

    launches: int
    options: str = ""
    source: str = ""
    """Of its whole program, as the driver got it, with a byte that is not UTF-8 as U+FFFD. Empty
    where only a binary was seen."""
    build_log: str = ""
    assembly: str = ""
    """PTX, on NVIDIA's devices."""
    local_bytes: int | None = None
    private_bytes: int | None = None
    largest_group: int | None = None
    group_multiple: int | None = None
    device_ns: float = 0
    first_launch: int = 1
    """Counted among the launches of all kernels of its name."""
    from_binary: bool = False
    """Whether this run loaded it ready-made. Its source is then that of an earlier run, if any."""


@dataclass(frozen=True)
class KernelProfile:
    """All launches of the kernels of one name."""

    launches: int
    device_ns: float
    host_ns: float = 0
    """Spent enqueueing them."""
    geometries: list[Geometry] = field(default_factory=list)
    """The one with the most time comes first."""
    codes: list[KernelCode] = field(default_factory=list)
    """Likewise. There are several if the program builds the kernel in several ways."""
    untimed: int = 0
    """Launches whose time the driver never gave, which `device_ns` lacks."""

    @property
    def items(self) -> int:
        """The work-items of all its launches."""
        return sum(each.launches * math.prod(each.global_size) for each in self.geometries)


@dataclass(frozen=True)
class Profile:
    scope: Scope
    total_ns: float
    host_ns: float
    """The time in which no thread was in one of the counted calls."""
    kernels: dict[str, KernelProfile] = field(default_factory=dict)
    """By name, the one with the most time first."""
    calls: dict[CallKind, Calls] = field(default_factory=dict)
    """Every kind is there."""
    devices: list[str] = field(default_factory=list)
    """The names of those that ran its kernels."""
    processes: int = 1
    """How many loaded the layer."""
    use: DeviceUse = field(default_factory=DeviceUse)
    unseen: list[str] = field(default_factory=list)
    """Functions of extensions whose calls could not be counted."""

    def cores_used(self, cores: int) -> float:
        """How many its work-groups could keep busy, on average over its kernels' time."""
        shapes = [g for kernel in self.kernels.values() for g in kernel.geometries if g.global_size]
        used = sum(each.device_ns * min(each.groups, cores) for each in shapes)
        return used / sum(each.device_ns for each in shapes) if used else cores

    def with_sources_of(self, earlier: "Profile") -> "Profile":
        """For the kernels that it loaded as binaries which that run had built."""
        kernels = dict(self.kernels)
        for name, kernel in self.kernels.items():
            built = earlier.kernels[name].codes if name in earlier.kernels else []
            if len(built) == len(kernel.codes) == 1 and kernel.codes[0].from_binary:
                code = replace(kernel.codes[0], source=built[0].source, options=built[0].options)
                kernels[name] = replace(kernel, codes=[code])
        return replace(self, kernels=kernels)

    def of_part(self, part: str) -> "Profile":
        """Of any other part than a kernel or a total of times, the whole is all that is known."""
        if part == parts.ALL_TRANSFERS:
            return self.on_device(kernels=[], transfers=True)
        if name := parts.kernel_in(part):
            return self.on_device([name] if name in self.kernels else [], transfers=False)
        return (
            self.on_device([*self.kernels], transfers=False) if part == parts.ALL_KERNELS else self
        )

    def on_device(self, kernels: list[str], *, transfers: bool) -> "Profile":
        """As if the program did nothing but this work."""
        calls = dict.fromkeys(CallKind, Calls())
        if transfers:
            for kind in (*TRANSFERS, CallKind.UNMAP):
                calls[kind] = replace(self.calls[kind], host_ns=0, blocking=0)
        own = {name: replace(self.kernels[name], host_ns=0) for name in kernels}
        launches, busy = (sum(vars(k)[n] for k in own.values()) for n in ("launches", "device_ns"))
        calls[CallKind.LAUNCH] = Calls(launches, device_ns=busy)
        took = sum(each.device_ns for each in calls.values())
        return replace(self, total_ns=took, host_ns=0, kernels=own, calls=calls)

    @property
    def transferred_bytes(self) -> int:
        return sum(self.calls[kind].bytes for kind in TRANSFERS)

    @property
    def waits(self) -> int:
        """With the transfers that block."""
        return sum(calls.blocking for calls in self.calls.values())


@dataclass(frozen=True)
class HostSamples:
    """Where a sampling profiler found the host at work."""

    profiler: str
    period_ns: float
    stacks: dict[tuple[str, ...], int]
    """How often each was seen. It names its functions, the outermost first."""


@dataclass(frozen=True)
class Span:
    """One call on a thread, or one command on a queue, by the host's monotonic clock."""

    name: str
    process: int
    track: int
    on_device: bool
    start_ns: int
    duration_ns: int
