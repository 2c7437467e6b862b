"""Finds out whether the machine is to blame when recorded code has slowed down."""

import math
import os
import statistics
from dataclasses import dataclass, field, replace

from clperf.diagnosis.diagnosis import Diagnosis
from clperf.gate import proofs
from clperf.gate.old_side import newer_libraries
from clperf.measure import control
from clperf.measure.comparison import Comparison
from clperf.measure.control import Control
from clperf.measure.drift_search import DriftSearch, Patience
from clperf.measure.probing import Probe
from clperf.measure.sampler import Sampler
from clperf.model.causes import Cause, Kind
from clperf.model.job import Job
from clperf.model.units import listed
from clperf.model.verdicts import Finding, Reason, Verdict
from clperf.stats.judge import Policy
from clperf.store import environments
from clperf.store.baselines import Baseline
from clperf.system import machine
from clperf.system.machine import Conditions

# Two machines with one model of device are taken to differ by no more than this.
BETWEEN_MACHINES = 2.0
# Kernels differ by up to this much from one H200 to the next, which is no drift.
BETWEEN_CARDS = 1.05


@dataclass(frozen=True)
class Surroundings:
    """The machine, as the cases of a run meet it."""

    conditions: Conditions = field(default_factory=Conditions)
    swing: float = 1.0
    """See `usual_swing`."""
    patience: Patience | None = None
    control: Control = control.times_beside


@dataclass
class Witness:
    """What speaks for the machine's being to blame."""

    baseline: Baseline
    named: list[Cause]
    """Changes of the driver, a library or a setting. Any of them can explain any slowdown."""
    around: Surroundings
    _fastest: dict[str, float] = field(default_factory=dict)
    _busy_cores: float = 0.0

    def look(self, job: Job) -> None:
        """Runs the control. Its fastest time counts, as does the case's."""
        self._busy_cores = max(self._busy_cores, machine.busy_cores())
        for part, now in self.around.control(job).items() if self._stored else []:
            self._fastest[part] = min(now, self._fastest.get(part, now))

    @property
    def _stored(self) -> dict[str, float]:
        return self.baseline.recording.control_ns or {}

    def _control(self) -> tuple[float, str]:
        """The ratio of the part that has slowed most, and its name."""
        parts = self._stored.keys() & self._fastest.keys()
        return max(((self._fastest[p] / self._stored[p], p) for p in parts), default=(1.0, ""))

    def explaining(self, ratio: float, job: Job) -> list[Cause]:
        """Empty if nothing that was seen accounts for so large a slowdown.

        No control is just like the case, so one that has slowed by a factor vouches for its square.
        """
        if self.named:
            return self.named
        made, (slowed, part) = self.baseline.recording, self._control()
        load = max(self._busy_cores, self.around.conditions.busy_cores)
        signs = {}
        if slowed > 1:
            signs[f"the control's {part} takes {slowed:.2f}x its stored time"] = slowed**2
        if load - made.conditions.busy_cores >= machine.BUSY_CORES:
            signs[f"other load {made.conditions.busy_cores:.1f} -> {load:.1f} cores"] = 1 + load
        if made.is_from_elsewhere(job.device):
            other = "card" if made.site == job.device.site else f"machine, {made.site}"
            signs[f"it was recorded on another {other}"] = BETWEEN_MACHINES
        is_enough = math.prod(signs.values()) >= ratio
        return [Cause(Kind.MACHINE, "", sign) for sign in signs if is_enough]

    def denial(self) -> str:
        slowed, part = self._control()
        seen = f"a fixed control takes only {slowed:.2f}x" if part else "no control could be timed"
        said = f"{seen}, and no change of driver, library or machine was seen"
        if names := environments.differing(self.baseline):
            said += f"; these variables differ from the recording's: {listed(names, 20)}"
        return said


@dataclass
class MachineCheck:
    """For a case that has a baseline."""

    baseline: Baseline
    policy: Policy
    sample: Sampler
    around: Surroundings
    diagnosis: Diagnosis | None

    def named_changes(self, probe: Probe) -> list[Cause]:
        changes = self.around.conditions.changes_since(self.baseline.recording.conditions)
        if updated := [os.path.basename(p) for p in newer_libraries(self.baseline, probe)[0]]:
            changes.append(Cause(Kind.DRIVER, "", f"new {listed(updated)}"))
        return changes

    def gains(self, job: Job) -> list[Cause]:
        """A machine that has got faster would hide slower code from the stored times."""
        stored = self.baseline.recording.control_ns
        ratios = (
            [ns / stored[p] for p, ns in self.around.control(job).items() if p in stored]
            if stored
            else []
        )
        if not ratios or self.policy.tolerates((0, 1 / statistics.median(ratios))):
            return []
        return [
            Cause(
                Kind.MACHINE,
                "",
                f"the control takes {statistics.median(ratios):.2f}x its stored time",
            )
        ]

    def diagnosed(self, verdict: Verdict, probe: Probe, causes: list[Cause]) -> Verdict:
        if self.diagnosis is None:
            return verdict
        return self.diagnosis.of_stored(verdict, self.baseline.entry.facts, probe, causes)

    def search(self, probe: Probe) -> tuple[DriftSearch, Witness]:
        entry, around = self.baseline.entry, self.around
        witness = Witness(self.baseline, self.named_changes(probe), around)
        if witness.named:
            return DriftSearch(entry, self.policy, 1, self.sample), witness
        is_foreign = self.baseline.recording.is_from_elsewhere(probe.job.device)
        swing = max(around.swing, BETWEEN_CARDS if is_foreign else 1)
        patient = (around.patience, witness.look)
        return DriftSearch(entry, self.policy, swing, self.sample, *patient), witness

    def slowed(self, figures: Verdict, subject: str, witness: Witness, probe: Probe) -> Verdict:
        """For recorded code that has itself slowed down, by the ratio in `figures`."""
        ratio = figures.ratio or 1
        took = f"{subject} now takes {ratio:.2f}x its stored time"
        if causes := witness.explaining(ratio, probe.job):
            verdict = figures.overruled(Finding.DRIFT)
            verdict = verdict.with_note(f"{took}: {', '.join(c.message for c in causes)}")
        else:
            verdict = figures.overruled(Finding.SLOWER, Reason.NO_WITNESS)
            verdict = verdict.with_note(f"{took}, but {witness.denial()}")
        return self.diagnosed(replace(verdict, machine_ratio=ratio), probe, causes)

    def beside_lockstep(self, verdict: Verdict, old: Probe, paired: Comparison) -> Verdict:
        """The reference may have slowed down as well, which lockstep does not show."""
        search, witness = self.search(old)
        # Taking turns slows both sides a little, so the reference runs alone, as it was recorded.
        alone = search.run(old.job) if search.drifting_clock(paired.baseline_runs) else None
        if alone is None or alone.finding is not Finding.DRIFT:
            return verdict
        if verdict.fails:
            note = f"the reference itself now takes {alone.ratio:.2f}x its stored time"
            return replace(verdict, machine_ratio=alone.ratio).with_note(note)
        drifted = vars(proofs.measured(verdict.case, alone))
        times = {n: drifted[n] for n in ("ratio", "interval", "clock", "time_ns", "baseline_ns")}
        figures = replace(verdict, code_ratio=verdict.ratio, **times)
        return self.slowed(figures, "the reference itself", witness, old)
