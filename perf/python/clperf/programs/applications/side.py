"""An application as a side. A trial is a whole run, which can be made in turns with another's."""

from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path

from clperf.model import parts
from clperf.model.errors import ClperfError
from clperf.model.job import Job
from clperf.model.outputs import Checked
from clperf.model.profiles import Profile
from clperf.model.results import Outcome, Result
from clperf.model.suites import Ending, ending_as
from clperf.model.units import listed
from clperf.programs import layer, placement, profiling
from clperf.programs.applications import outputs, part_times, suites
from clperf.programs.applications.description import Application
from clperf.programs.applications.place import Place
from clperf.programs.applications.run import Run
from clperf.programs.applications.warm_up import WarmUp, key_of, warmed_up
from clperf.programs.ledger import Ledger
from clperf.programs.turns import Headway, Progression, Side

SETTLED_RUNS = 3
# With fewer pauses than this, the two sides do not meet the same spells of noise.
FEWEST_PAUSES = 3
# A run of this length evens out what the quickest of several short ones is there to drop.
LONG_RUN_NS = 5e9


_profiled: dict[object, list[Run]] = {}


def _profile_once(warm_up: WarmUp, job: Job) -> Run:
    with closing(warm_up.run(job, Place(warm_up.place), Ledger(detailed=True))) as run:
        run.run_on()
        run.require_success()
    run.place.remove()
    if not run.ledger.was_opened:
        raise ClperfError(layer.UNSEEN)
    return run


def profile_of(application: Application, job: Job) -> Profile:
    """The same runs serve the cases of all its parts."""
    warm_up, part = warmed_up(application, job), parts.part_of(job.case)
    if (key := (key_of(application, job), job.left_out)) not in _profiled:
        runs = 1 if warm_up.profile.total_ns > LONG_RUN_NS else profiling.PROCESSES
        _profiled[key] = [_profile_once(warm_up, job) for _ in range(runs)]
    profiles = (run.profile(parts.test_in(part)).of_part(part) for run in _profiled[key])
    return min(profiles, key=lambda each: each.total_ns).with_sources_of(warm_up.profile)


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
        self._reported: dict[str, list[float]] = {}
        """The times of its figures and tests."""
        self._was_stopped = False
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
            self._run = self._warm_up.run(self._job, place)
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
            used = " and ".join(profile.devices)
            raise ClperfError(f"this time its kernels ran on {used}, not on {device.name}")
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
            self._reported.setdefault(f"{parts.FIGURE}={name}", []).append(time)
        for name, test in run.marks.tests.items():
            if test.is_case:
                self._reported.setdefault(f"{parts.TEST}={name}", []).append(test.time_ns)
        self._was_stopped = run.was_stopped
        self._profiles.append(profile)
        settled = len(self._profiles) >= SETTLED_RUNS
        self.state = Progression.SETTLED if settled else Progression.DONE

    def send(self, request: str) -> None:
        """The program takes no requests."""

    def listen(self) -> None:
        """Nor does it answer."""

    def _warnings(self, last: Profile) -> list[str]:
        first, untimed = self._warm_up, [name for name, k in last.kernels.items() if k.untimed]
        said = [f"the driver gave no time for some launches of {name}" for name in untimed]
        said += [f"calls of {name} on a second platform are not counted" for name in last.unseen]
        if first.steering:
            own = " and ".join(first.own_choice) or "no device"
            said.append(f"by itself it takes {own}, so it was shown only {self._job.device.name}")
        if failed := ending_as(Ending.FAILED, first.tests):
            said.append(f"tests that fail are left out: {listed(failed)}")
        if not first.tests:
            said.append(suites.why_unseen(self._application.command))
        return list(filter(None, [*said, part_times.why_blind(last)]))

    def _timed(self) -> Result:
        profiles, last, figures = self._profiles, self._profiles[-1], self._application.figures
        first, checked = self._warm_up, self._checked.checked
        if checked is Checked.NONE and ending_as(Ending.PASSED, first.tests):
            checked = Checked.HOST
        unseen = "" if last.processes else "it makes no OpenCL call, so it is timed as a whole"
        return replace(
            parts.WholeResult.timed(self._case, [profile.total_ns for profile in profiles]),
            items=0,
            message=self._note or unseen,
            warnings=self._warnings(last),
            threads=placement.threads_of(self._job),
            process_per_trial=True,
            verified=checked is not Checked.NONE,
            checked=checked,
            outputs=self._checked.listed,
            parts=self._reported | part_times.of_runs(profiles),
            rates={f"{parts.FIGURE}={name}": f.unit for name, f in figures.items() if f.is_rate},
            use=replace(last.use, own_choice=first.own_choice, is_steered=bool(first.steering)),
            blind=part_times.why_blind(last),
            cold_mismatch=self._cold_mismatch,
            stopped_after=part_times.work_of(last) if self._was_stopped else {},
        )

    def finish(self) -> Result:
        if not self._profiles:
            self.request("trial")
        return parts.seen_as(self._job.case, self.result or self._timed())
