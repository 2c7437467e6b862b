"""One run of an application: under the layer, and writing only in a place of its own."""

import math
import os
import re
import select
import shutil
import subprocess
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from clperf.model.errors import ClperfError
from clperf.model.file_use import Redirection, Tracing
from clperf.model.job import Job
from clperf.model.profiles import Profile, Scope
from clperf.model.suites import START_UP, Ending, ending_as
from clperf.model.units import listed
from clperf.programs import kernel_caches, layer, placement
from clperf.programs.applications import checkouts, suites
from clperf.programs.applications.description import STDOUT, Application
from clperf.programs.applications.place import Place
from clperf.programs.ledger import Ledger, Word
from clperf.programs.tracing import traced
from clperf.system import process
from clperf.system.background import Background
from clperf.system.threads import Session

# Long enough to make up for the cache that the other side has had, and short beside the spells in
# which a machine is slow.
TURN_NS = 4_000_000
# Each pause costs about a millisecond. A long start has no kernel whose time is judged, and its
# noise evens out in fewer turns, so those grow to this share of it.
STARTING_TURN_SHARE = 1 / 64
SHOWN_ERROR_BYTES = 2000
# What the layer writes into the pipe of pauses after the last launch that is wanted.
ENOUGH = b"!"
ENDING_SECONDS = 5


def _executable(application: Application, variables: dict[str, str]) -> Path | None:
    word = application.command[0]
    named = os.path.join(application.folder, word) if "/" in word else word
    return Path(found) if (found := shutil.which(named, path=variables.get("PATH"))) else None


def _workers_apart(threads: int) -> list[str]:
    """The program is pinned to the last processors, and this pins PoCL's workers to the first. On
    the same ones, a kernel's time would include whatever the host does meanwhile."""
    free = sorted(os.sched_getaffinity(0))[:-threads]
    return ["POCL_AFFINITY=1"] if threads and free[:threads] == list(range(threads)) else []


def _tail(path: Path) -> str:
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - SHOWN_ERROR_BYTES, 0))
        return file.read().decode(errors="replace").strip()


class Run:
    """It starts at its first turn."""

    def __init__(
        self,
        application: Application,
        job: Job,
        place: Place,
        ledger: Ledger | None = None,
        settings: Sequence[str] = (),
    ) -> None:
        self._application, self._job, self._settings = application, job, settings
        self.place, self.ledger = place, ledger or Ledger()
        self._child: Background | None = None
        self._pauses, self._turns = os.pipe(), os.pipe()
        self._open = [*self._pauses, *self._turns]
        self._paused_at: int | None = None
        self.marks = suites.Marks(self.ledger, job.left_out)
        self._is_at_mark, self._at_marks_ns = False, 0
        self.ledger.head[Word.LAST_LAUNCH] = application.first_launches or 0
        self.was_stopped = False
        self.wrapper: Sequence[str] = ()
        """A command that is to start the tracer."""
        self.pauses = self.refusals = 0
        """How often it stood still at a wait, and how often it would not since it last did."""
        self.code: int | None = None

    def tracing(self) -> Tracing:
        """What gives a program this run's view of the files."""
        given = self._job.tracing or Tracing()
        rules = (
            *given.redirects,
            *checkouts.rules_for(self._application),
            *self.place.rules(self._application, self._kernel_caches().values()),
        )
        return replace(given, redirects=rules)

    def _command(self) -> list[str]:
        job, application = self._job, self._application
        if job.tools.tracer is None:
            raise ClperfError("clperf_trace is not built; run scripts/quickstart")
        if "=" in application.command[0]:
            raise ClperfError(f"{application.command[0]} is no program; variables go into [env]")
        # The folder is entered under the tracer, since old code may have only the kept copy of it.
        command = [
            "/usr/bin/env",
            "-C",
            application.folder,
            "--",
            *suites.marking(application.command),
        ]
        return [*self.wrapper, *traced(replace(job, tracing=self.tracing()), command)]

    def _kernel_caches(self) -> dict[str, str]:
        rules = self._job.tracing.redirects if self._job.tracing else ()
        copies = repr(
            [r.copy for r in rules if r.kind in (Redirection.OVERLAY, Redirection.MIRROR)]
        )
        return kernel_caches.of_application(f"{self._job.executable}{copies}", copies)

    def _with_env(self) -> Job:
        own = [f"{name}={value}" for name, value in self._application.env.items()]
        return replace(self._job, environment=(*own, *self._job.environment))

    def _environment(self) -> list[str]:
        job = self._with_env()
        settings = [*placement.on_device(job), *_workers_apart(placement.threads_of(job))]
        settings += placement.shuffled_environment(job)
        variables = process.variables_with(settings)
        pipes = f"/proc/{os.getpid()}/fd"
        settings += [
            *map("=".join, self._kernel_caches().items()),
            f"PWD={checkouts.usual_folder(self._application)}",
            f"CLPERF_PAUSES={pipes}/{self._pauses[1]}",
            f"CLPERF_TURNS={pipes}/{self._turns[0]}",
            # LeakSanitizer cannot work under a tracer.
            f"ASAN_OPTIONS={variables.get('ASAN_OPTIONS', '')}:detect_leaks=0",
            *self.marks.environment(variables),
            *self._settings,
        ]
        executable = _executable(self._application, variables)
        return layer.environment(self.ledger, job.tools, settings, executable)

    def _start(self, turn_ns: int) -> Background:
        command, environment = self._command(), self._environment()
        folder = self.place.folder
        with (folder / STDOUT).open("wb") as out, (folder / "stderr").open("wb") as errors:
            self._allow(turn_ns)
            child = Background(
                command,
                environment,
                lambda: os.write(self._pauses[1], b"."),
                placement.threads_of(self._job),
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=errors,
            )
        self._session = Session(child.pid)
        return child

    def _allow(self, turn_ns: int) -> None:
        self.ledger.head[Word.TURN_ENDS_AT] = turn_ns and time.monotonic_ns() + turn_ns

    @property
    def elapsed_ns(self) -> int:
        """Without its pauses."""
        if self._child is None:
            return 0
        paused_ns = self.ledger.head[Word.PAUSED_NS] + self._at_marks_ns
        return (self._paused_at or self._child.age_ns) - paused_ns

    @property
    def waits(self) -> int:
        return self.ledger.head[Word.WAITS_ENDED] + self.marks.count

    def _hears(self, seconds: float) -> bytes:
        """Empty if nothing comes in that time."""
        poll = select.poll()
        poll.register(self._pauses[0], select.POLLIN)
        return os.read(self._pauses[0], 1) if poll.poll(1000 * max(seconds, 0)) else b""

    def _stop(self, child: Background) -> None:
        """The tracer is left to end by itself, since it then hands over the outputs."""
        Session(child.pid).end_followers()
        self._hears(ENDING_SECONDS)
        child.close()
        self.code, self.was_stopped = 0, True

    def _go_on(self, turn_ns: int, at_most: float = math.inf) -> bool:
        """Whether it has paused. Raises HungError once it has run for longer than its timeout."""
        if self._child is None:
            self._child = self._start(turn_ns)
        elif self._paused_at is not None:
            self._allow(turn_ns)
            if self._is_at_mark:
                self._at_marks_ns += self._child.age_ns - self._paused_at
            os.write(self._turns[1], b"\n")
        self._paused_at = None
        left = self._job.timeout - self.elapsed_ns / 1e9
        if not (sign := self._hears(min(left, at_most))):
            if at_most < left:
                return False
            raise process.HungError(f"it hung: it did not end within {self._job.timeout:g} s")
        if self._child.has_ended:
            self.code = self._child.close()
            return False
        self._paused_at, self._is_at_mark = self._child.age_ns, sign in suites.SIGNS
        if sign == ENOUGH:
            self._stop(self._child)
        elif self._is_at_mark:
            line = b"".join(iter(lambda: os.read(self._pauses[0], 1), b"\n"))
            self.marks.take(sign, line, self.elapsed_ns)
        return self.code is None

    def take_turn(self) -> None:
        """Until it ends, or waits for the device or between two tests, with all at rest."""
        turn_ns = (
            TURN_NS if self.waits else max(TURN_NS, int(STARTING_TURN_SHARE * self.elapsed_ns))
        )
        while self._go_on(turn_ns):
            if not self.ledger.head[Word.UNFINISHED] and self._session.comes_to_rest():
                self.pauses += self.waits > 0
                self.refusals = 0
                return
            self.refusals += 1
            turn_ns = TURN_NS if self._is_at_mark else 2 * turn_ns

    def run_on(self, seconds: float | None = None) -> None:
        """To its end, or for this long."""
        ends = time.monotonic() + (seconds or math.inf)
        while self._go_on(0, max(ends - time.monotonic(), 0)):
            pass

    def printed(self) -> str:
        streams = (self.place.folder / name for name in (STDOUT, "stderr"))
        return "\n".join(path.read_text(errors="replace") for path in streams)

    def require_success(self, *, but_for_tests: bool = False) -> None:
        self.place.require_room()
        if (pattern := self._application.fails_on) and not self.code:
            for line in (line for line in self.printed().splitlines() if re.search(pattern, line)):
                raise ClperfError(f"it printed what fails_on matches: {line[:SHOWN_ERROR_BYTES]}")
        failed = ending_as(Ending.FAILED, self.marks.tests)
        if failed and not but_for_tests:
            complaint = self.marks.tests[failed[0]].complaint
            raise ClperfError(
                f"{listed(failed)} passed in one run, and not in another: {complaint}"
            )
        if self.code:
            said = _tail(self.place.folder / "stderr") or _tail(self.place.folder / STDOUT)
            said = said.removeprefix("/usr/bin/env: ")
            ended = ": ".join(filter(None, [f"it {process.describe_exit(self.code)}", said]))
            self.marks.require_finished(ended)
            if not failed:
                raise ClperfError(ended)

    def profile(self, test: str = "") -> Profile:
        if test or (START_UP in self._job.left_out and self.marks.tests):
            own = self.marks.stretches[test or suites.ALL_TESTS]
            return self.ledger.profile(Scope.PROGRAM, own.time_ns, counts=own.counts)
        return self.ledger.profile(Scope.PROGRAM, self.elapsed_ns)

    def close(self) -> None:
        if self._child is not None:
            self._child.close()
        while self._open:
            os.close(self._open.pop())
