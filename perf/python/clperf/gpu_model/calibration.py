"""Measures a card's figures with the micro-benchmarks of data/cards/probes.cl."""

import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from clperf.gpu_model.timing import CROWD_SECTORS
from clperf.measure.request import Request
from clperf.measure.runner import until_settled
from clperf.model.cards import Card, Shape, Wait, Work
from clperf.model.devices import Device
from clperf.model.errors import ClperfError, UsageError
from clperf.model.job import Proof
from clperf.model.results import Clock
from clperf.store import cards
from clperf.system.console import Progress

TRIALS, ROUNDS, CHAINS, GROUP = 12, 256, 8, 256
# The card is filled this often, so that the last groups' idle neighbours do not count.
WAVES = 4
WORD = 4

# One step of a chain: its type, its expression, and how many instructions of its kind that has.
_STEPS = {
    Work.INSTRUCTION: ("float", "fma(x, a, b)", 1),
    Work.LOGIC: ("uint", "min(x ^ (a + r), b)", 2),
    Work.DOUBLE: ("double", "fma(x, a, b)", 1),
    Work.SPECIAL: ("float", "native_sin(x)", 1),
    Work.DIVISION: ("float", "b / x", 1),
    Work.ROOT: ("float", "sqrt(x)", 1),
    Work.EXPONENTIAL: ("float", "exp(-x)", 1),
    Work.TRIGONOMETRIC: ("float", "cos(x)", 1),
    Work.POWER: ("float", "pow(x, -a / 4)", 1),
    Work.INTEGER_DIVISION: ("uint", "b / x", 1),
    Work.DOUBLE_DIVISION: ("double", "b / x", 1),
    Work.DOUBLE_FUNCTION: ("double", "exp(-x)", 1),
}


@dataclass(frozen=True)
class Probe:
    kernel: str
    items: int
    count: float
    """How often it does what is measured."""
    group: int = GROUP
    words: int = 0
    """Of each buffer, if that is more than one for each work-item."""
    defines: Mapping[str, object] = field(default_factory=dict)

    def source(self, shape: Shape) -> str:
        defines = {"ROUNDS": ROUNDS, "CHAINS": 1, "TYPE": "float", "STEP": "x", "STRIDE": 1}
        defines |= {"WARP": shape.warp, "BANKS": shape.banks, "SPAN": self.words or 1}
        lines = (f"#define {name} {value}\n" for name, value in {**defines, **self.defines}.items())
        return "".join(lines) + (cards.FOLDER / "probes.cl").read_text()

    def manifest(self) -> str:
        count = 1 if self.kernel == "nothing" else max(self.words, self.items)
        return f"""
            source = "probe.cl"
            kernel = "{self.kernel}"
            sizes = [{self.items}]
            global = "n"
            local = {self.group}
            verify = false
            args = [
              {{ name = "data", buffer = "uint", count = {count}, init = "zeros" }},
              {{ name = "out", buffer = "uint", count = {count} }},
              {{ name = "zero", scalar = "uint", value = 0 }},
            ]"""


def _words_within(size: int) -> int:
    """A power of two, so that a remainder is one instruction."""
    return 1 << (size // WORD).bit_length() - 1


def _of_work(shape: Shape) -> dict[Work, Probe]:
    warps = shape.units * shape.unit_warps * WAVES
    items, rounds = warps * shape.warp, warps * ROUNDS
    sector, line = shape.sector_bytes // WORD, shape.line_bytes // WORD
    near, cached = _words_within(shape.l1_bytes // 8), _words_within(shape.l2_bytes // 4)
    far, crowded = _words_within(8 * shape.l2_bytes), CROWD_SECTORS * sector

    def strided(kernel: str, stride: int, words: int, each: float) -> Probe:
        return Probe(kernel, items, rounds * each, words=words, defines={"STRIDE": stride})

    chains = {
        work: Probe(
            "arithmetic",
            items,
            rounds * CHAINS * instructions,
            defines={"TYPE": kind, "STEP": step, "CHAINS": CHAINS},
        )
        for work, (kind, step, instructions) in _STEPS.items()
    }
    return chains | {
        Work.GROUP: Probe("nothing", items * 16, warps * 16, shape.warp),
        Work.BARRIER: Probe("barriers", items, rounds),
        Work.LOCAL_PASS: Probe("read_local", items, rounds * shape.warp),
        Work.LOCAL_ATOMIC: strided("add_to_local", shape.banks, 0, shape.warp),
        Work.CONSTANT_PASS: Probe("read_constant", items, rounds * shape.warp),
        Work.L1_LINE: strided("read_words", line, near, shape.warp),
        Work.READ_SECTOR: strided("read_words", sector, cached, shape.warp),
        Work.READ_LINE: strided("read_words", line, cached, shape.warp),
        Work.WRITE_SECTOR: strided("write_words", 1, cached, shape.warp / sector),
        Work.WRITE_LINE: strided("write_words", line, cached, shape.warp),
        Work.ATOMIC: strided("add_to_words", 1, cached, shape.warp / sector),
        Work.CROWDED_ATOMIC: strided("add_to_words", 1, crowded, shape.warp / sector),
        Work.SERIAL_ATOMIC: Probe("add_to_one_word", items, rounds),
        Work.BURST: Probe("copy", far // 4, 2 * far * WORD / shape.burst_bytes, words=far),
    }


def _of_waits(shape: Shape) -> dict[Wait, Probe]:
    steps = 16 * ROUNDS
    # Each unit holds so few of the largest groups that it waits for each to start.
    held = shape.units * (shape.unit_warps * shape.warp // shape.largest_group)

    def lone(kernel: str, items: int = shape.warp, words: int = 0, **defines: object) -> Probe:
        return Probe(kernel, items, steps, items, words, {"ROUNDS": steps, **defines})

    def chase(size: int, stride: int) -> Probe:
        return lone("chase", words=_words_within(size), STRIDE=stride)

    return {
        Wait.GROUP: Probe(
            "nothing", held * ROUNDS * shape.largest_group, ROUNDS, shape.largest_group
        ),
        Wait.STEP: lone("arithmetic", STEP="fma(x, a, b)"),
        Wait.BARRIER: lone("barriers", GROUP),
        Wait.LOCAL: lone("chase_local"),
        Wait.L1: chase(shape.line_bytes, 1),
        Wait.L2: chase(shape.l2_bytes // 8, 8 * shape.line_bytes // WORD + 1),
        Wait.MEMORY: chase(8 * shape.l2_bytes, 8 * shape.line_bytes // WORD + 1),
    }


def _time_ns(probe: Probe, shape: Shape, request: Request, device: Device) -> float:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "probe.cl").write_text(probe.source(shape))
        (manifest := Path(folder, "probe.toml")).write_text(probe.manifest())
        own = Request(replace(request.paths, workloads=[str(manifest)]), settings=request.settings)
        build = own.paths.open_build()
        (case,) = own.cases(own.workloads(build), device)
        job = replace(own.settings.job(build, device, case), proof=Proof.NONE)
        (result,) = until_settled([job], TRIALS)
    if not (result.ok and result.device_samples_ns):
        raise ClperfError(f"the micro-benchmark {probe.kernel} has no time: {result.message}")
    return result.minimum(Clock.DEVICE)


def measured(card: Card, request: Request, device: Device) -> Card:
    """The card's shape is taken as given, as far as the driver does not contradict it."""
    shape = card.shape
    if device.compute_units != shape.units:
        raise UsageError(
            f"{device.name} has {device.compute_units} units, and the file's shape has "
            f"{shape.units}; fill in the shape from this card's data sheet first"
        )
    work, waits = _of_work(shape), _of_waits(shape)
    launch_ns = _time_ns(Probe("nothing", shape.warp, 1, shape.warp), shape, request, device)
    with Progress(len(work) + len(waits)) as progress:

        def each_ns(name: str, probe: Probe) -> float:
            progress.working_on(name)
            ns = (_time_ns(probe, shape, request, device) - launch_ns) / probe.count
            progress.finished(f"{name}: {ns:.4g} ns")
            return float(f"{ns:.4g}")

        work_ns = {name: each_ns(name, probe) for name, probe in work.items()}
        wait_ns = {name: each_ns(name, probe) for name, probe in waits.items()}
    return Card(device.name, shape, device.driver, work_ns, {Wait.LAUNCH: launch_ns, **wait_ns})
