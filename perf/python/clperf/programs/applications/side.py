"""An application as a side. A trial is a whole run, which can be made in turns with another's."""

import tempfile
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from pathlib import Path

from clperf.model import parts
from clperf.model.errors import ClperfError
from clperf.model.file_use import Tracing
from clperf.model.job import Job
from clperf.model.outputs import Checked
from clperf.model.profiles import Profile
from clperf.model.results import Outcome, Result
from clperf.programs import layer, placement, profiling
from clperf.programs.applications import checkouts, outputs, part_times
from clperf.programs.applications.description import Application
from clperf.programs.applications.place import Place
from clperf.programs.applications.run import Run
from clperf.programs.ledger import Ledger
from clperf.programs.tracing import read_log
from clperf.programs.turns import Headway, Progression, Side
from clperf.system.files import MemoryFile

SETTLED_RUNS = 3
# With fewer pauses than this, the two sides do not meet the same spells of noise.
FEWEST_PAUSES = 3


@dataclass(frozen=True)
class _WarmUp:
    place: Place
    """With the caches that the program keeps for itself. Every timed run starts from a copy."""
    log: MemoryFile
    outputs: tempfile.TemporaryDirectory[str]
    """Copies of those that it wrote."""
    profile: Profile
    """It may be the only run that builds from source."""


_warm_ups: dict[object, _WarmUp] = {}


def _key(application: Application, job: Job) -> object:
    redirects = job.tracing.redirects if job.tracing else ()
    return repr(application), redirects, job.environment, job.device.index, job.threads


def _leaving(job: Job, folder: Path) -> Job:
    return replace(job, leaves_outputs_in=folder, expected_outputs=None)


def warmed_up(application: Application, job: Job) -> _WarmUp:
    """A first run compiles kernels and fills caches, so it is never timed."""
    tracing = job.tracing or Tracing()
    if (key := _key(application, job)) not in _warm_ups:
        checkouts.build(application)
        place, log = Place(), MemoryFile()
        logged = replace(job, tracing=replace(tracing, log=log.path))
        with closing(Run(application, logged, place, Ledger(detailed=True))) as run:
            run.run_on()
            run.require_success()
        if not run.ledger.was_opened and _loads_opencl(log):
            raise ClperfError(f"it loads OpenCL, but {layer.UNSEEN}")
        kept = tempfile.TemporaryDirectory(prefix="clperf-cold-")
        outputs.check(application, place, _leaving(job, Path(kept.name)))
        place.remove_outputs()
        _warm_ups[key] = _WarmUp(place, log, kept, run.profile())
    return _warm_ups[key]


def _loads_opencl(log: MemoryFile) -> bool:
    """A library may link the loader and never call it, but a driver is loaded only to be used."""
    return any(path.endswith(".icd") for path in read_log(log.path)["read"])


_profiles: dict[object, list[Profile]] = {}


def _profile_once(application: Application, job: Job) -> Profile:
    place = Place(warmed_up(application, job).place)
    with closing(Run(application, job, place, Ledger(detailed=True))) as run:
        run.run_on()
        run.require_success()
    if not run.ledger.was_opened:
        raise ClperfError(layer.UNSEEN)
    return run.profile().with_sources_of(warmed_up(application, job).profile)


def profiles_of(application: Application, job: Job) -> list[Profile]:
    """They serve the cases of all its kernels."""
    if (key := _key(application, job)) not in _profiles:
        _profiles[key] = [_profile_once(application, job) for _ in range(profiling.PROCESSES)]
    return _profiles[key]


def _why_whole(run: Run) -> str:
    if run.pauses >= FEWEST_PAUSES:
        return ""
    if not run.ledger.was_opened:
        why = "it makes no OpenCL call"
    elif run.refusals and run.waits >= FEWEST_PAUSES:
        why = "its other threads or processes go on while it waits for the device"
    else:
        why = "it seldom waits until the device is idle"
    return f"whole processes take turns, which is less exact, since {why}"


class ApplicationSide(Side):
    def __init__(self, application: Application, job: Job, resources: ExitStack) -> None:
        self._application, self._job, self._resources = application, job, resources
        self._case = parts.whole_of(job.case)
        self.result: Result | None = None
        self.state: Progression | None = Progression.READY
        self._run: Run | None = None
        self._profiles: list[Profile] = []
        self._figures: dict[str, list[float]] = {}
        self._note, self._checked, self._cold_mismatch = "", outputs.Check(), ""
        try:
            self._warm_up = warmed_up(application, job)
        except ClperfError as error:
            self._fail(Outcome.BROKEN, str(error))
            return
        if job.tracing:
            # A source may be read only by the run that finds no cache.
            with open(job.tracing.log, "ab") as log:
                log.write(Path(self._warm_up.log.path).read_bytes())

    def _fail(self, outcome: Outcome, message: str) -> None:
        self.result = Result.failed(self._case, outcome, message)

    def headway(self) -> Headway:
        if self._run is None:
            return Headway(0, 0, ended=bool(self.result or self._profiles))
        return Headway(self._run.waits, self._run.elapsed_ns, ended=False)

    def request(self, request: str) -> None:
        if self.result is not None or request not in ("trial", "turn"):
            return
        if self._run is None:
            try:
                place = Place(self._warm_up.place)
            except ClperfError as error:
                self._fail(Outcome.BROKEN, str(error))
                return
            self._run = Run(self._application, self._job, place)
            self._resources.callback(self._run.close)
        run = self._run
        try:
            # A program's own clock would go on through its pauses.
            takes_turn = request == "turn" and not self._application.figures
            run.take_turn() if takes_turn else run.run_on()
            if run.code is None:
                return
            self._note = _why_whole(run) if takes_turn else ""
            self._conclude(run)
        except ClperfError as error:
            self._fail(Outcome.BROKEN, str(error))
        self._run = None
        run.close()
        run.place.remove()

    def _conclude(self, run: Run) -> None:
        run.require_success()
        profile, device = run.profile(), self._job.device
        if profile.devices and device.name.strip() not in profile.devices:
            raise ClperfError(
                f"its kernels ran on {' and '.join(profile.devices)}, not on {device.name}; "
                "a program chooses its own device, so name that one with --device"
            )
        self._checked = outputs.check(self._application, run.place, self._job)
        if self._checked.mismatch:
            wrong = Result.failed(self._case, Outcome.WRONG, self._checked.mismatch)
            self.result = replace(
                wrong, checked=self._checked.checked, outputs=self._checked.listed
            )
            return
        if self._job.leaves_outputs_in:
            cold = Path(self._warm_up.outputs.name)
            as_cold = replace(self._job, leaves_outputs_in=None, expected_outputs=cold)
            self._cold_mismatch = outputs.check(self._application, run.place, as_cold).mismatch
        for name, figure in self._application.figures.items():
            time = figure.time_in(name, run.printed())
            self._figures.setdefault(f"{parts.FIGURE}={name}", []).append(time)
        self._profiles.append(profile)
        settled = len(self._profiles) >= SETTLED_RUNS
        self.state = Progression.SETTLED if settled else Progression.DONE

    def send(self, request: str) -> None:
        """The program takes no requests."""

    def listen(self) -> None:
        """Nor does it answer."""

    def _timed(self) -> Result:
        profiles, last, figures = self._profiles, self._profiles[-1], self._application.figures
        untimed = [name for name, kernel in last.kernels.items() if kernel.untimed]
        warnings = [f"the driver gave no time for some launches of {name}" for name in untimed]
        warnings += [
            f"calls of {name} on a second platform are not counted" for name in last.unseen
        ]
        blind = part_times.why_blind(last)
        warnings += filter(None, [blind])
        seen = last.processes > 0
        return replace(
            parts.WholeResult.timed(self._case, [profile.total_ns for profile in profiles]),
            items=0,
            message=self._note or "it makes no OpenCL call, so it is timed as a whole" * (not seen),
            warnings=warnings,
            threads=placement.threads_of(self._job),
            process_per_trial=True,
            verified=self._checked.checked is not Checked.NONE,
            checked=self._checked.checked,
            outputs=self._checked.listed,
            parts=self._figures | part_times.of_runs(profiles),
            rates={f"{parts.FIGURE}={name}": f.unit for name, f in figures.items() if f.is_rate},
            use=last.use,
            blind=blind,
            cold_mismatch=self._cold_mismatch,
        )

    def finish(self) -> Result:
        if not self._profiles:
            self.request("trial")
        return parts.seen_as(self._job.case, self.result or self._timed())
