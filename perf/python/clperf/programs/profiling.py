"""Takes the profile of a side, by starting it under the layer."""

import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace

from clperf.model.errors import ClperfError
from clperf.model.file_use import Redirect, Redirection
from clperf.model.job import Job, Proof
from clperf.model.profiles import Profile, Scope
from clperf.model.results import Result
from clperf.programs import layer
from clperf.programs.ledger import Ledger, Word
from clperf.programs.turns import Side

Start = Callable[[Job, ExitStack], Side]

# The fastest of these gives the profile, since a disturbance only ever adds time.
MOST_TRIALS, TRIALS_NS, PROCESSES = 15, 300_000_000, 2


def under_layer(job: Job, ledger: Ledger) -> Job:
    settings = layer.environment(ledger, job.tools, job.environment)
    if (tracing := job.tracing) and tracing.redirects:
        # A revision of clperf itself has a layer of its own at that path, with another ledger.
        own = Redirect(Redirection.LIVE, str(layer.library(job.tools).resolve()))
        tracing = replace(tracing, redirects=(*tracing.redirects, own))
    return replace(job, environment=tuple(settings), tracing=tracing)


def _profiled(job: Job, ledger: Ledger) -> Job:
    return replace(under_layer(job, ledger), proof=Proof.NONE)


def require_seen(result: Result, ledger: Ledger) -> None:
    if not result.ok:
        raise ClperfError(f"cannot profile {result.case}: it is {result.outcome}: {result.message}")
    if not ledger.was_opened:
        raise ClperfError(f"cannot profile {result.case}: {layer.UNSEEN}")


def _after_one_trial(side: Side) -> Result:
    side.request("trial")
    side.send("end")
    return side.finish()


def one_trial(start: Start, job: Job) -> Result:
    with ExitStack() as resources:
        side = start(job, resources)
        side.listen()
        return _after_one_trial(side)


def of_start(start: Start, job: Job) -> Profile:
    """Of a side's first runs."""
    ledger, began = Ledger(detailed=True), time.monotonic_ns()
    with ExitStack() as resources:
        side = start(_profiled(job, ledger), resources)
        side.listen()
        # One that has warmed up is left there. Its end would add a test of the clock, at times.
        if side.result or not ledger.was_opened:
            require_seen(_after_one_trial(side), ledger)
        return ledger.profile(Scope.PROGRAM, time.monotonic_ns() - began)


def of_trial(start: Start, job: Job, scope: Scope) -> Profile:
    ledger = Ledger(detailed=True)
    ledger.head[Word.BODIES_ONLY] = scope is Scope.BODY
    profiles: list[Profile] = []
    with ExitStack() as resources:
        side = start(_profiled(job, ledger), resources)
        side.listen()
        # The warm-up has shown whether this harness marks its bodies.
        marked = ledger.head[Word.BODIES_ONLY] = (
            scope is Scope.BODY and ledger.head[Word.BODIES] > 0
        )
        ends = time.monotonic_ns() + TRIALS_NS
        while len(profiles) < 2 or (len(profiles) < MOST_TRIALS and time.monotonic_ns() < ends):
            ledger.clear()
            began = time.monotonic_ns()
            side.request("trial")
            watched = ledger.head[Word.BODY_NS] if marked else time.monotonic_ns() - began
            profiles.append(ledger.profile(Scope.BODY if marked else Scope.TRIAL, watched))
        side.send("end")
        require_seen(result := side.finish(), ledger)
    # A body returns once its work is enqueued; the harness's own time includes the wait for it.
    timed = [
        replace(profile, total_ns=sample) if marked else profile
        for profile, sample in zip(profiles, result.samples_ns or [], strict=False)
    ]
    return min(timed or profiles, key=lambda profile: profile.total_ns)


def of_process(start: Start, job: Job) -> Profile:
    """For a side that starts a process for each trial."""
    profiles = []
    for _ in range(PROCESSES):
        ledger = Ledger(detailed=True)
        with ExitStack() as resources:
            side = start(_profiled(job, ledger), resources)
            began = time.monotonic_ns()
            side.request("trial")
            profiles.append(ledger.profile(Scope.PROGRAM, time.monotonic_ns() - began))
            require_seen(side.finish(), ledger)
    return min(profiles, key=lambda profile: profile.total_ns)
