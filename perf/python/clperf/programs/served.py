"""Our end of the --serve protocol."""

import re
import time
from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import replace

from clperf.model.errors import ClperfError, Exit, UnfitError, UsageError
from clperf.model.job import Job
from clperf.model.pace import Outlook
from clperf.model.results import Outcome, Result, ResultFile
from clperf.programs.placement import own_place, shuffled_environment
from clperf.programs.program import Program
from clperf.programs.tracing import traced
from clperf.programs.turns import Progression, Side
from clperf.system import documents, process
from clperf.system.background import on_processors, pin_process

# The answer to `end` follows the proof of work, which runs the work up to this many more times.
MOST_RUNS_AT_END = 128
_OUTLOOK = re.compile(r"ready (\d+) (\d+) (\d+)(?: (\d+))?")
_ANSWERS = frozenset(Progression)


def next_case(settings: Sequence[str], command: Sequence[str]) -> str:
    """For a process that is idle."""
    return "\0".join([*settings, "", *command, "", ""])


class Served(Side):
    """One serving process."""

    def __init__(self, program: Program, job: Job, resources: ExitStack) -> None:
        self._program, self._launching = program, resources.enter_context(ExitStack())
        if self._prepares(job):
            command = traced(job, self._command)
            environment = [*self._launch.settings, *shuffled_environment(job), *self._settings]
            environment += own_place(resources)
            try:
                talk = process.Conversation(command, job.timeout, environment)
            except ClperfError as error:
                self._fail(str(error))
            else:
                self._talk = resources.enter_context(closing(talk))

    def _prepares(self, job: Job) -> bool:
        """If not, it has its result."""
        self.job, self.is_idle, self._longest_request = job, False, 0.0
        self._is_quiet = self._is_verifying = False
        self.result: Result | None = None
        self.state: Progression | None = None
        try:
            self._launch = self._launching.enter_context(self._program.launching(job))
        except UnfitError as error:
            self.result = Result.failed(job.case, Outcome.SKIPPED, str(error))
        except UsageError:
            raise
        except ClperfError as error:
            self._fail(str(error))
        return self.result is None

    @property
    def _command(self) -> list[str]:
        return [*self._launch.command, "--serve"]

    @property
    def _settings(self) -> list[str]:
        job = self.job
        return [
            f"CLPERF_PROOF={job.proof}",
            f"CLPERF_FRESH_SEED={job.fresh_seed}",
            f"CLPERF_LEAVE_OUTPUTS={job.leaves_outputs_in or ''}",
            f"CLPERF_EXPECTED_OUTPUTS={job.expected_outputs or ''}",
            f"CLPERF_KNOWN_OUTPUTS={job.known_outputs or ''}",
            "CLPERF_OUTLOOK=1",
            f"CLPERF_STAY={self._command[0] if job.stays else ''}",
        ]

    def take(self, job: Job) -> None:
        if self._prepares(job):
            self._talk.forget_errors()
            self.send(next_case(self._settings, self._command))

    def dismiss(self) -> None:
        if self.is_idle:
            self._talk.send("\0\0")

    def await_exit(self) -> str:
        try:
            code = self._talk.exit_code()
        except TimeoutError:
            return "it hung"
        return self._ending(code) if code else ""

    def move_to(self, processor: int, request: str) -> None:
        if self.result is not None:
            return
        if self.outlook and self.outlook.threads:
            pin_process(self._talk.innermost, processor)
        with on_processors([processor], self._talk.innermost):
            self.request(request)

    def send(self, request: str) -> None:
        if self.result is None:
            self._talk.send(request)

    def listen(self, grace: float = 0) -> None:
        if self.result is not None:
            return
        try:
            line = self._talk.receive(grace)
            if told := _OUTLOOK.fullmatch(line or ""):
                self.outlook, line = Outlook(*map(int, told.groups(0))), Progression.READY
            if line in _ANSWERS:
                self.state = Progression(line)
                return
            self._conclude(line)
        except TimeoutError:
            self._fail(f"it hung: no answer within the timeout of {self.job.timeout:g} s")
        if self.is_idle:
            self._launching.close()
        else:
            self._talk.close()

    def request(self, request: str) -> None:
        began = time.monotonic()
        self.send(request)
        self.listen()
        self._longest_request = max(self._longest_request, time.monotonic() - began)

    def await_quiet(self) -> None:
        if not self._is_quiet:
            self._is_quiet = True
            self.listen(grace=MOST_RUNS_AT_END * self._longest_request)

    def begin_verifying(self) -> None:
        if self.state is Progression.MEASURED and not self._is_verifying:
            self._is_verifying = True
            self.send("verify")

    def finish(self) -> Result:
        self.await_quiet()
        self.begin_verifying()
        if self._is_verifying:
            self.listen(grace=MOST_RUNS_AT_END * self._longest_request)
        return self.result or self._fail(f'it answered "{self.state}" where its result was due')

    def _fail(self, message: str) -> Result:
        self.result = Result.failed(self.job.case, Outcome.BROKEN, message)
        return self.result

    def _conclude(self, line: str | None) -> None:
        if line is not None and not line.startswith("result "):
            self._fail(f'it does not speak the --serve protocol: it sent "{line[:80]}"')
            return
        self.is_idle = line is not None and self._talk.receive() == "idle"
        code = 0 if self.is_idle else self._talk.exit_code()
        if line is None and code == Exit.USAGE:
            said = self._talk.error_output().removeprefix("error: ")
            raise UsageError(f"{self.job.case.name}: {said}")
        try:
            if line is not None:
                text = line.removeprefix("result ")
                (result,) = documents.parse(ResultFile, text, "its result").results
                if self.outlook and self.outlook.compiles:
                    result = replace(result, compiles=True)
                self.result = self._launch.complete(result)
        except (UsageError, ValueError) as error:
            self._fail(str(error))
        # A crash on the way out can be the only sign of a kernel that wrote out of bounds.
        if self.result is None or (self.result.ok and code != 0):
            self._fail(self._ending(code))

    def _ending(self, code: int) -> str:
        said = self._talk.error_output()
        ending = f"it {process.describe_exit(code)}{'' if self.result else ' before its result'}"
        return said.removeprefix("broken: ") if "broken: " in said else f"{ending} {said}".strip()
