"""The speeds that the built-in kernels are held to, each as a share of a peer's in the same run."""

from dataclasses import dataclass, replace

from clperf.model.cases import Case
from clperf.model.devices import Device

HOST_PEERS = ["stl", "openmp", "tbb"]
DISTRIBUTIONS = ["sorted", "reversed", "few-distinct", "all-equal"]
# No input distribution may cost more than this many times what uniform keys do.
WORST_DISTRIBUTION = 1.5
# A size in each octave. Every other one is odd, so it fills no tile and no vector.
SWEEP = [2**power if power % 2 == 0 else 2**power * 9 // 8 - 1 for power in range(10, 29)]


@dataclass(frozen=True)
class Target:
    work: str
    ours: Case
    peers: list[Case]
    """The fastest of these counts."""
    least: float
    headline: bool = False
    in_lockstep: bool = False
    """Turn against turn on exchanged pages, for a margin that a CPU's pages would decide."""
    threads: int = 0
    """For each side, where a peer cannot use every core."""
    kernel_path: str | None = None
    """For our side, in place of the device's best."""
    swept: bool = False
    """One size of a sweep, whose targets all have this `work` and come in ascending order."""


@dataclass(frozen=True)
class Standing:
    """One of our kernels beside a peer."""

    work: str
    size: int
    peer: str
    time_ns: float
    peer_ns: float
    share: float
    """Our bytes a second over the peer's: the median of `shares`, which has one for each round."""
    shares: list[float]
    least: float
    headline: bool
    swept: bool = False


@dataclass(frozen=True)
class StandingsFile:
    device: Device
    standings: list[Standing]
    complete: bool = True
    """False after an interruption, which leaves fewer rows or rounds."""

    def at_fixed_sizes(self) -> list[Standing]:
        return [row for row in self.standings if not row.swept]

    def sweeps(self) -> dict[str, list[Standing]]:
        """The sizes of each work that was swept."""
        found: dict[str, list[Standing]] = {}
        for row in self.standings:
            if row.swept:
                found.setdefault(row.work, []).append(row)
        return found


def _tuned(work: str, size: int, distribution: str = "uniform") -> Case:
    name = {
        "copy": "bandwidth/tuned/float/{}/transfer=copy",
        "saxpy": "saxpy/tuned/float/{}",
        "transform": "transform/tuned/float/{}/function=memory",
        "series": "transform/tuned/float/{}/function=compute",
        "reduce": "reduce/tuned/float/{}/op=sum",
        "reduce doubles": "reduce/tuned/double/{}/op=sum",
        "scan doubles": "scan/tuned/double/{}/kind=inclusive",
        "scan": "scan/tuned/uint/{}/kind=inclusive",
        "sort keys": "sort/tuned/uint/{}/data=keys/distribution={}",
        "sort pairs": "sort/tuned/uint/{}/data=pairs/distribution={}",
        "sort 64-bit keys": "sort/tuned/ulong/{}/data=keys/distribution={}",
        "sort 64-bit pairs": "sort/tuned/ulong/{}/data=pairs/distribution={}",
        "generic reduce": "reduce/generic/float/{}/op=sum",
        "layout copy": "bandwidth/layout/float/{}/transfer=copy/access=copy/element=vec4",
    }.get(work, f"array/tuned/float/{{}}/op={work}")
    return Case.parse(name.format(size, distribution))


def _against(
    work: str, size: int, peers: list[str], least: float, headline: bool = False
) -> Target:
    ours = _tuned(work, size)
    return Target(work, ours, [replace(ours, variant=peer) for peer in peers], least, headline)


def _sweep(work: str, peers: list[str], least: float, headline: bool = False) -> list[Target]:
    return [replace(_against(work, size, peers, least, headline), swept=True) for size in SWEEP]


def _sort_sweeps(work: str, peers: list[str]) -> list[Target]:
    portable = [
        replace(goal, work=f"{work}, portable", kernel_path="gpu")
        for goal in _sweep(work, peers, 0.85)
    ]
    return _sweep(work, peers, 0.95, headline=True) + portable


def _distributions(size: int) -> list[Target]:
    return [
        Target(f"{work}, {d}", _tuned(work, size, d), [_tuned(work, size)], 1 / WORST_DISTRIBUTION)
        for work in ("sort keys", "sort pairs")
        for d in DISTRIBUTIONS
    ]


def _transform(problem: str, type_name: str, d: int) -> Target:
    """Of 2^26 entries. Nothing transforms rows faster than a copy moves them."""
    ours = Case.parse(f"qmc/tuned/{type_name}/{2**26 // d}/problem={problem}/d={d}")
    floats = 2**26 if type_name == "float" else 2**27
    peer = replace(ours, variant="cufft") if problem == "fft" else _tuned("copy", floats)
    return Target(f"{problem}, {d} {type_name}s", ours, [peer], 0.90)


def _points_beside_writes(problem: str) -> Target:
    ours = Case.parse(f"qmc/tuned/double/{2**20}/problem={problem}/d=256")
    write = f"bandwidth/layout/float/{2**29}/transfer=copy/access=write/element="
    return Target(
        f"{problem} points", ours, [Case.parse(write + e) for e in ("vec4", "vec8")], 0.85
    )


def _host_points(problem: str, peer: str) -> Target:
    """Both sides allocate their answer."""
    order = "" if problem == "halton" else "/order=gray"
    ours = Case.parse(f"qmc/host/double/{2**16}/problem={problem}/d=64{order}/scope=call")
    return Target(f"host {problem} points", ours, [replace(ours, variant=peer)], 1)


def gpu_targets() -> list[Target]:
    streaming = {"copy": "memcpy", "saxpy": "thrust", "transform": "thrust", "reduce": "cub"}
    sorts = ["sort keys", "sort pairs"]
    wide_sorts = ["sort 64-bit keys", "sort 64-bit pairs"]
    moves = ["copy", "saxpy", "transform"]
    sums = ["reduce", "reduce doubles", "scan", "scan doubles"]
    either_count = ["cub", "cub64"]
    driver_copy = replace(_tuned("copy", 2**28), variant="driver")
    return [
        *(_against(work, 2**28, [peer], 0.98, headline=True) for work, peer in streaming.items()),
        _against("scan", 2**28, ["cub"], 0.95, headline=True),
        *(_against(work, 2**28, either_count, 0.90, headline=True) for work in sorts),
        *(_against(work, 2**28, ["cub"], 1) for work in wide_sorts),
        *(_against(work, 2**24, [peer], 0.98) for work, peer in streaming.items()),
        *(_against(work, size, either_count, 0.90) for size in (2**24, 2**20) for work in sorts),
        *(Target(work, _tuned(work, 2**28), [driver_copy], 0.97) for work in streaming),
        _against("sort keys", 2**28, ["boost"], 3),
        *_distributions(2**26),
        Target("layout copy", _tuned("layout copy", 2**28), [driver_copy], 0.97),
        *(
            Target(f"array {op}", _tuned(op, 2**28), [driver_copy, _tuned("copy", 2**28)], 0.95)
            for op in ("add", "add-scalar", "multiply", "multiply-scalar", "sum", "dot")
        ),
        *(_against("generic reduce", size, ["tuned"], 0.95) for size in (2**28, 2**24)),
        *map(_points_beside_writes, ("lattice", "dnb2", "halton")),
        *(
            _transform(problem, type_name, d)
            for problem in ("fft", "fwht")
            for type_name in ("float", "double")
            for d in (64, 1024)
        ),
        *(goal for work in sums for goal in _sweep(work, ["cub"], 0.95, headline=True)),
        *(goal for work in sorts for goal in _sort_sweeps(work, either_count)),
        *(goal for work in wide_sorts for goal in _sort_sweeps(work, ["cub"])),
        # A small copy takes 3 us, which the device's clock gives in steps of 5%.
        *(goal for work in moves for goal in _sweep(work, [streaming[work]], 0.90)),
    ]


def cpu_targets() -> list[Target]:
    size = 2**24
    over_boost = {"copy": 1, "saxpy": 1, "transform": 1, "series": 1, "reduce": 2, "sort keys": 5}
    one_thread = _against("sort keys", size, ["vqsort"], 0.80, headline=True)
    return [
        *(
            _against(work, size, HOST_PEERS, 0.90, headline=True)
            for work in ("copy", "saxpy", "reduce", "scan")
        ),
        replace(one_thread, work="sort keys, one thread", threads=1),
        *(_against(work, size, ["boost"], least) for work, least in over_boost.items()),
        *_distributions(size),
        replace(_against("generic reduce", size, ["tuned"], 0.95), in_lockstep=True),
        *(_host_points(problem, "scipy") for problem in ("dnb2", "halton")),
        *(_host_points(problem, "qmctoolscl") for problem in ("lattice", "dnb2", "halton")),
    ]
