"""Runs cases: alone, or several alternating trial by trial."""

import itertools
import os
import random
from collections.abc import Iterator, Sequence
from contextlib import ExitStack

from clperf.measure import page_exchange
from clperf.model.errors import UsageError
from clperf.model.job import Job, Proof
from clperf.model.pace import Pace
from clperf.model.results import Result
from clperf.programs import held_driver
from clperf.programs.kinds import program_at
from clperf.programs.turns import Progression, Side
from clperf.stats import stalls
from clperf.system import machine
from clperf.system.background import pinned

# How far one application's time may run ahead of the other's while they are kept together by their
# waits. Starting alone can differ by this much.
LEAD_FACTOR, LEAD_NS = 1.3, 50_000_000


def launch(jobs: Sequence[Job], resources: ExitStack, order: random.Random) -> list[Side]:
    """Does not wait for them to be ready."""
    held_driver.hold_for(jobs[0])
    # Who starts first gets other memory, so that must not always be the same side.
    places = order.sample(range(len(jobs)), len(jobs))
    sides = {i: program_at(jobs[i].executable).start(jobs[i], resources) for i in places}
    return [sides[i] for i in range(len(jobs))]


def _start(jobs: Sequence[Job], sides: list[Side]) -> None:
    for work in filter(None, (job.meanwhile for job in jobs)):
        work()
    for side in sides:
        side.listen()


def _turns(sides: list[Side], order: random.Random) -> Iterator[list[Side]]:
    """In random order, but no side runs twice in a row, which would leave it a warm cache. The two
    of a pair follow each other, since noise cancels only between trials that are close."""
    if len(sides) <= 2:
        yield from itertools.repeat(order.sample(sides, len(sides)))
    pairs, last = [sides[first : first + 2] for first in range(0, len(sides), 2)], None
    while True:
        drawn = order.sample(pairs, len(pairs))
        turn = [side for pair in drawn for side in order.sample(pair, len(pair))]
        if turn[0] is not last:
            yield turn
            last = turn[-1]


def _run_to_their_ends(sides: list[Side], order: random.Random) -> None:
    """The side that has passed the fewest waits goes next, so that like work meets like noise. If
    the two do not wait equally often, or have yet to wait at all, the times that they have run for
    are kept together.

    When they are level, the one that has just run goes on. Each then follows the other as often as
    itself. That matters, since a processor that one side left idle is slow for the next kernel.
    """
    queue = order.sample(sides, len(sides))
    while going := [(side, way) for side in queue if (way := side.headway()) and not way.ended]:
        behind, its_way = min(going, key=lambda each: each[1].waits)
        youngest, least = min(going, key=lambda each: each[1].elapsed_ns)
        is_starting = not any(way.waits for _, way in going)
        if is_starting or its_way.elapsed_ns > LEAD_FACTOR * least.elapsed_ns + LEAD_NS:
            behind = youngest
        behind.request("turn" if len(sides) > 1 else "trial")
        queue.insert(0, queue.pop(queue.index(behind)))


def _one_is_done(sides: list[Side]) -> bool:
    return any(side.result or side.state is Progression.SPENT for side in sides)


def _alternate(
    sides: list[Side], pace: Pace, resources: ExitStack, order: random.Random, *, on_card: bool
) -> None:
    exchanging = pace.exchanges_memory and len(sides) > 1 and page_exchange.is_possible()
    exchanges = page_exchange.exchanges(sides, resources, order)
    stint, turns = pace.stint(len(sides)), _turns(sides, order)
    batch, core = f"batch {pace.batch}", max(os.sched_getaffinity(0))
    for side in sides:
        side.request(batch)
    for turn in range(stint * len(sides) if exchanging else pace.trials):
        if _one_is_done(sides):
            break
        if exchanging and turn % stint == 0:
            next(exchanges)
        for side in next(turns):
            if on_card and len(sides) > 1:
                # Cores differ in speed, and a process stays on its own for long.
                side.move_to(core, batch)
            side.request("trial")


def _abreast(sides: list[Side], pace: Pace, order: random.Random) -> None:
    """Each pair takes its turns on a core of its own, while the others take theirs."""
    cores, batch = sorted(os.sched_getaffinity(0), reverse=True), f"batch {pace.batch}"
    pairs = [_turns(sides[first : first + 2], order) for first in range(0, len(sides), 2)]
    for _ in range(pace.with_runs(stalls.RUNS).trials):
        if _one_is_done(sides):
            break
        for going in zip(*map(next, pairs), strict=True):
            for side, core in zip(going, cores, strict=False):
                side.move_to(core, batch)
            for side in going:
                side.send("trial")
            for side in going:
                side.listen()


def _can_go_abreast(jobs: Sequence[Job], sides: list[Side]) -> bool:
    """Compilers on cores of their own hardly get in each other's way, as kernels would."""
    in_pairs = len(sides) % 2 == 0 and 1 < len(sides) // 2 <= machine.usable_cores()
    return in_pairs and all(
        side.outlook and side.outlook.compiles and (job.on_card or side.outlook.threads == 1)
        for job, side in zip(jobs, sides, strict=True)
    )


def _take_trials(
    jobs: Sequence[Job], sides: list[Side], pace: Pace, resources: ExitStack, order: random.Random
) -> None:
    if all(side.headway() for side in sides):
        _run_to_their_ends(sides, order)
        return
    if any(side.headway() for side in sides):
        raise UsageError("an application can only be compared with an application")
    if outlook := next((side.outlook for side in reversed(sides) if side.outlook), None):
        pace = pace.given(outlook, cold=jobs[-1].cold)
    # On the sides' processor we keep it from falling asleep between turns, which would make them
    # both longer and noisier.
    with pinned(outlook.threads if outlook and len(sides) > 1 else 0):
        _alternate(sides, pace, resources, order, on_card=all(job.on_card for job in jobs))


def _end_together(sides: list[Side]) -> None:
    for side in sides:
        side.send("end")
    for side in sides:
        side.await_quiet()


def _has_failure(sides: list[Side]) -> bool:
    return any(side.result and not side.result.ok for side in sides)


def _have_own_cores(sides: list[Side]) -> bool:
    threads = [side.outlook.threads if side.outlook else 0 for side in sides]
    return min(threads) > 0 and sum(threads) <= machine.usable_cores()


def _finish(jobs: Sequence[Job], sides: list[Side]) -> list[Result]:
    """A proof times runs of its own, so it has its cores, or else the whole device, to itself."""
    proving = [side for side, job in zip(sides, jobs, strict=True) if job.proof is not Proof.NONE]
    alone = [] if not proving or _have_own_cores(sides) else proving
    for side in alone:
        _end_together([side])
    _end_together([side for side in sides if side not in alone])
    for side in sides:
        side.begin_verifying()
    # The others wait for what those with a proof have verified.
    proved = {side: side.finish() for side in proving}
    return [proved.get(side) or side.finish() for side in sides]


def take_turns(
    jobs: Sequence[Job], sides: list[Side], pace: Pace, order: random.Random
) -> list[Result]:
    """For sides that have been launched."""
    with ExitStack() as resources:
        _start(jobs, sides)
        if _can_go_abreast(jobs, sides):
            _abreast(sides, pace, order)
            return _finish(jobs, sides)
        for some, their_pace in pace.groups(len(sides)):
            _take_trials(jobs[some], sides[some], their_pace, resources, order)
            if _has_failure(sides):
                break
        return _finish(jobs, sides)


def one_by_one(jobs: Sequence[Job], paces: Sequence[Pace]) -> list[Result]:
    """They start and end side by side, but each takes its trials alone."""
    order = random.Random()
    with ExitStack() as resources:
        _start(jobs, sides := launch(jobs, resources, order))
        for job, side, pace in zip(jobs, sides, paces, strict=True):
            _take_trials([job], [side], pace, resources, order)
        return _finish(jobs, sides)


def in_lockstep(jobs: Sequence[Job], pace: Pace) -> list[Result]:
    """Trial i of every job runs in turn i. One job's failure ends the turns."""
    order = random.Random()
    with ExitStack() as resources:
        return take_turns(jobs, launch(jobs, resources, order), pace, order)


def until_settled(jobs: Sequence[Job], trials: int | None = None) -> list[Result]:
    """Alternates the jobs until every minimum has settled, or for `trials` trials each.

    A job whose time budget is spent, or that fails, leaves the others to go on.
    """
    order = random.Random()
    with ExitStack() as resources:
        _start(jobs, sides := launch(jobs, resources, order))
        turn = 0
        while True:
            active = [
                s for s in sides if not s.result and (trials or s.state is not Progression.SPENT)
            ]
            done = turn == trials if trials else all(s.state is Progression.SETTLED for s in active)
            if done or not active:
                return _finish(jobs, sides)
            for side in order.sample(active, len(active)):
                if len(active) > 1:
                    # The other processes have had the caches, and may have threads still spinning.
                    side.request("warm")
                side.request("trial")
            turn += 1
