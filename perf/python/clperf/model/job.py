"""What to run."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from enum import StrEnum
from pathlib import Path
from typing import Self

from clperf.model.cases import Case
from clperf.model.devices import Device
from clperf.model.file_use import Tracing

MANIFEST_RUNNER, SCATTER_LIBRARY, TRACER = "clperf_manifest", "libclperf_scatter.so", "clperf_trace"


@dataclass(frozen=True)
class Tools:
    """clperf's own compiled helpers. None stands for one that is not built."""

    manifest_runner: Path | None = None
    scatter_library: Path | None = None
    tracer: Path | None = None


class Proof(StrEnum):
    """How the harness is to show that the timed runs did the work."""

    FULL = "full"
    NONE = "none"
    BLANK_INPUTS = "blank-inputs"
    """An experiment that spoils the case: do the outputs change if the inputs are zeroed?"""


@dataclass(frozen=True)
class Demands:
    """What a whole process asks of the driver."""

    peak_bytes: int | None
    """The most device memory that it holds at once. None if its results list all its buffers."""
    texts: frozenset[str]
    """The sources that it builds, without comments, and their options. Empty if any kernel came
    ready-made, as from a cache that only one side would find."""


@dataclass(frozen=True)
class Job:
    """A case, and everything that decides how it runs."""

    executable: Path
    """Or a manifest; see `programs`."""
    case: Case
    device: Device
    timeout: float
    kernel_dir: Path | None = None
    kernel_path: str | None = None
    threads: int = 0
    cold: bool = False
    seed: int = 1
    fresh_seed: int = 0
    """Unless 0, each trial gets inputs that its process has not met before, drawn from this."""
    tune: tuple[tuple[str, int], ...] = ()
    environment: tuple[str, ...] = ()
    """NAME=VALUE, to choose a driver."""
    tools: Tools = Tools()
    on_card: bool = False
    """Whether a GPU does its work."""
    at_once: int = 1
    """How many such processes may start together, by the memory and the cores that there are."""
    pairs_at_once: int = 1
    """How many pairs of such processes a comparison may start together."""
    idle_pairs: int = 0
    """How many pairs may wait for another case meanwhile."""
    stays: bool = False
    """Whether its process is asked to wait for another case."""
    proof: Proof = Proof.FULL
    tracing: Tracing | None = None
    deadline: float = math.inf
    """By `time.monotonic`. A comparison starts no process after it."""
    leaves_outputs_in: Path | None = None
    """A folder for the outputs that are to match a reference's, each named by its number."""
    expected_outputs: Path | None = None
    """Such a folder, whose files the outputs must match."""
    known_outputs: Path | None = None
    """A file where the run with the proof notes what it verified, for the others to match."""
    checked_as: Path | None = None
    """An older form of the manifest, whose checks of the outputs take the place of its own."""
    drawn_as: tuple[tuple[str, str], ...] = ()
    """Inputs that get the random values of another name, each with that name."""
    hold: bool = False
    """Whether the device is kept busy while a trial is enqueued, as a CUDA peer's always is."""
    left_out: frozenset[str] = frozenset()
    """Tests of a suite that are not to run."""
    meanwhile: Callable[[], object] | None = field(default=None, compare=False)
    """Untimed work, which is done while its process starts."""
    tell_demands: Callable[[Demands], object] | None = field(default=None, compare=False)
    """Called if its process can find those on the way."""

    @property
    def file_log(self) -> Path | None:
        """Where the tracer is to list the files that it uses, as for a probe."""
        tracing = self.tracing
        return Path(tracing.log) if tracing and tracing.log != Tracing().log else None

    def logging_in(self, file: str) -> Self:
        return replace(self, tracing=replace(self.tracing or Tracing(), log=file))

    def unchecked(self) -> Self:
        """Without the files that tie it to one probe."""
        return replace(self, leaves_outputs_in=None, expected_outputs=None, known_outputs=None)

    def at_size(self, size: int) -> Self:
        return replace(self, case=replace(self.case, size=size))

    def arguments(self) -> list[str]:
        """For an executable on the harness."""
        case = self.case
        words = [str(case.size), "--device", self.device.index]
        words += ["--variant", case.variant, "--type", case.type]
        flags = [("--set", setting) for setting in case.settings]
        flags += [("--tune", f"{name}={value}") for name, value in self.tune]
        flags += [
            ("--kernel-dir", str(self.kernel_dir or "")),
            ("--kernel-path", self.kernel_path or ""),
            ("--threads", str(self.threads or "")),
            ("--seed", "" if self.seed == 1 else str(self.seed)),
        ]
        words += [word for flag in flags if flag[1] for word in flag]
        return words + [flag for flag, on in (("--cold", self.cold), ("--hold", self.hold)) if on]
