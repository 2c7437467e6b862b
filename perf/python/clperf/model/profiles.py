"""Where one run's time went, as the layer saw it. Field names are those of the JSON."""

from dataclasses import dataclass, field, replace
from enum import StrEnum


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


@dataclass(frozen=True)
class KernelCode:
    """One build of a kernel. What the driver does not tell is None."""

    launches: int
    options: str = ""
    source: str = ""
    """Of its whole program, as the driver got it, with a byte that is not UTF-8 as U+FFFD. Empty
    for a program from a binary."""
    build_log: str = ""
    assembly: str = ""
    """PTX, on NVIDIA's devices."""
    local_bytes: int | None = None
    private_bytes: int | None = None
    largest_group: int | None = None
    group_multiple: int | None = None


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

    def of_kernel(self, name: str) -> "Profile":
        """As if the program did nothing but that kernel's work on the device."""
        kernel = self.kernels.get(name, KernelProfile(0, 0))
        launches = Calls(kernel.launches, device_ns=kernel.device_ns)
        calls = dict.fromkeys(CallKind, Calls()) | {CallKind.LAUNCH: launches}
        kernels = {name: replace(kernel, host_ns=0)} if kernel.launches else {}
        return replace(self, total_ns=kernel.device_ns, host_ns=0, kernels=kernels, calls=calls)

    @property
    def transferred_bytes(self) -> int:
        return sum(self.calls[kind].bytes for kind in TRANSFERS)

    @property
    def waits(self) -> int:
        """With the transfers that block."""
        return sum(calls.blocking for calls in self.calls.values())


@dataclass(frozen=True)
class Span:
    """One call on a thread, or one command on a queue, by the host's monotonic clock."""

    name: str
    process: int
    track: int
    on_device: bool
    start_ns: int
    duration_ns: int
