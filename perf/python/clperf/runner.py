"""Runs cases over the --serve protocol: alone, or several alternating trial by trial."""

import os
import random
from collections import deque
from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path

from clperf import documents, process
from clperf.errors import ClperfError, Exit, UsageError
from clperf.model import Case, Outcome, Result, ResultFile
from clperf.pace import Pace


@dataclass(frozen=True)
class Job:
    """A case, and everything that decides how it runs."""

    executable: Path
    case: Case
    device: str
    timeout: float
    kernel_dir: Path | None = None
    kernel_path: str | None = None
    threads: int = 0
    cold: bool = False
    seed: int = 1
    tune: tuple[tuple[str, int], ...] = ()
    environment: tuple[str, ...] = ()
    """NAME=VALUE, to choose a driver."""
    pairs_at_once: int = 1
    """How many pairs of such processes a comparison may start together."""

    def command(self) -> list[str]:
        case = self.case
        words = [str(self.executable), str(case.size), "--device", self.device]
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
        return [*words, "--cold"] if self.cold else words


class _Side:
    """One serving process. Once it has a `result`, requests do nothing."""

    def __init__(self, job: Job, resources: ExitStack) -> None:
        self.job = job
        self.result: Result | None = None
        self.state = ""
        try:
            talk = process.Conversation([*job.command(), "--serve"], job.timeout, job.environment)
        except ClperfError as error:
            self._fail(str(error))
        else:
            self._talk = resources.enter_context(closing(talk))

    def send(self, request: str) -> None:
        if self.result is None:
            self._talk.send(request)

    def listen(self) -> None:
        if self.result is not None:
            return
        try:
            line = self._talk.receive()
            if line in ("ready", "done", "settled", "spent"):
                self.state = line
                return
            self._conclude(line)
        except TimeoutError:
            self._fail(f"it hung: no answer within the timeout of {self.job.timeout:g} s")
        self._talk.close()

    def request(self, request: str) -> None:
        self.send(request)
        self.listen()

    def finish(self) -> Result:
        self.listen()
        return self.result or self._fail(f'it answered "{self.state}" where its result was due')

    def _fail(self, message: str) -> Result:
        self.result = Result.failed(self.job.case, Outcome.BROKEN, message)
        return self.result

    def _conclude(self, line: str | None) -> None:
        if line is not None and not line.startswith("result "):
            self._fail(f'it does not speak the --serve protocol: it sent "{line[:80]}"')
            return
        code = self._talk.exit_code()
        said = self._talk.error_output()
        if line is None and code == Exit.USAGE:
            raise UsageError(f"{self.job.case.name}: {said.removeprefix('error: ')}")
        try:
            if line is not None:
                text = line.removeprefix("result ")
                (self.result,) = documents.parse(ResultFile, text, "its result").results
        except (UsageError, ValueError) as error:
            self._fail(str(error))
        # A crash on the way out can be the only sign of a kernel that wrote out of bounds.
        if self.result is None or (self.result.ok and code != 0):
            self._fail(said.removeprefix("broken: ") or f"it {process.describe_exit(code)}")


def _start(jobs: Sequence[Job], resources: ExitStack, order: random.Random) -> list[_Side]:
    # Who starts first gets other memory, so that must not always be the same side.
    sides = {i: _Side(jobs[i], resources) for i in order.sample(range(len(jobs)), len(jobs))}
    for side in sides.values():
        side.listen()
    return [sides[i] for i in range(len(jobs))]


def _finish(sides: list[_Side]) -> list[Result]:
    for side in sides:
        side.send("end")
    return [side.finish() for side in sides]


def _shared_memory(resources: ExitStack) -> str:
    """A sparse file in memory, which vanishes with its last user."""
    descriptor = os.memfd_create("clperf")
    resources.callback(os.close, descriptor)
    os.ftruncate(descriptor, 1 << 40)
    return f"/proc/{os.getpid()}/fd/{descriptor}"


def _move(sides: list[_Side], memories: Sequence[str]) -> None:
    # All must leave their pages before any takes another's.
    for side in sides:
        side.request("unshare")
    for side, memory in zip(sides, memories, strict=True):
        side.request(f"share {memory}")


def in_lockstep(jobs: Sequence[Job], pace: Pace) -> list[Result]:
    """Trial i of every job runs in turn i, in random order. One job's failure ends the turns."""
    order = random.Random()
    with ExitStack() as resources:
        sides = _start(jobs, resources, order)
        exchanging = pace.exchanges_memory and len(jobs) > 1
        memories = deque(_shared_memory(resources) for _ in jobs if exchanging)
        stint = pace.stint(len(jobs))
        for side in sides:
            side.request(f"batch {pace.batch}")
        for turn in range(stint * len(jobs) if exchanging else pace.trials):
            if any(side.result or side.state == "spent" for side in sides):
                break
            if exchanging and turn % stint == 0:
                memories.rotate()
                _move(sides, memories)
            for side in order.sample(sides, len(sides)):
                side.request("trial")
        return _finish(sides)


def until_settled(jobs: Sequence[Job], trials: int | None = None) -> list[Result]:
    """Alternates the jobs until every minimum has settled, or for `trials` trials each.

    A job whose time budget is spent, or that fails, leaves the others to go on.
    """
    order = random.Random()
    with ExitStack() as resources:
        sides = _start(jobs, resources, order)
        turn = 0
        while True:
            active = [s for s in sides if not s.result and (trials or s.state != "spent")]
            done = turn == trials if trials else all(s.state == "settled" for s in active)
            if done or not active:
                return _finish(sides)
            for side in order.sample(active, len(active)):
                if len(active) > 1:
                    # The other processes have had the caches, and may have threads still spinning.
                    side.request("warm")
                side.request("trial")
            turn += 1
