"""The one module that starts processes. None goes through a shell, and none is left behind."""

import contextlib
import functools
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from clperf.model.errors import ClperfError
from clperf.system import files, guardian, workers

Command = Sequence[str | Path]

# Git gives these to its hooks. Any git that inherited them, ours or one that a build starts, would
# work on the user's index and HEAD, whichever repository it had been told to work on.
OF_THE_USERS_REPOSITORY = frozenset(
    {
        "GIT_ALTERNATE_OBJECT_DIRECTORIES",
        "GIT_COMMON_DIR",
        "GIT_CONFIG",
        "GIT_DIR",
        "GIT_GRAFT_FILE",
        "GIT_IMPLICIT_WORK_TREE",
        "GIT_INDEX_FILE",
        "GIT_INTERNAL_SUPER_PREFIX",
        "GIT_NAMESPACE",
        "GIT_NO_REPLACE_OBJECTS",
        "GIT_OBJECT_DIRECTORY",
        "GIT_PREFIX",
        "GIT_QUARANTINE_PATH",
        "GIT_REPLACE_REF_BASE",
        "GIT_SHALLOW_FILE",
        "GIT_WORK_TREE",
    }
)


class HungError(ClperfError):
    """A process took longer than it was given."""


@functools.cache
def _guardian() -> subprocess.Popen[bytes]:
    """It ends our children's process groups if we are killed and cannot."""
    return subprocess.Popen(
        [sys.executable, "-IS", guardian.__file__],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        bufsize=0,
        start_new_session=True,
    )


def _tell_guardian(news: str, group: int = 0) -> None:
    pipe = _guardian().stdin
    assert pipe
    with contextlib.suppress(BrokenPipeError):
        pipe.write(f"{news} {group}\n".encode())


def variables_with(settings: Sequence[str]) -> dict[str, str]:
    """Our own, with NAME=VALUE settings added."""
    return os.environ | dict(setting.split("=", 1) for setting in settings)


def _start(command: Command, environment: Sequence[str], **streams: Any) -> subprocess.Popen[bytes]:
    """`environment` holds NAME=VALUE settings to add to our own."""
    variables = {k: v for k, v in os.environ.items() if k not in OF_THE_USERS_REPOSITORY}
    variables |= dict(setting.split("=", 1) for setting in environment)
    variables[guardian.MARK] = str(_guardian().pid)
    _tell_guardian("starting")
    try:
        # In a session of its own, the process and its children can be ended together.
        child = subprocess.Popen(command, start_new_session=True, env=variables, **streams)
    except OSError as error:
        _tell_guardian("failed")
        raise ClperfError(f"cannot start {command[0]}: {error.strerror}") from None
    _tell_guardian("started", child.pid)
    return child


def _kill(child: subprocess.Popen[bytes]) -> None:
    child.poll()
    guardian.end({child.pid})
    _tell_guardian("ended", child.pid)
    child.wait()


def own_command() -> list[str]:
    """What starts this program again."""
    return [sys.executable, os.path.abspath(sys.argv[0])]


def describe_exit(code: int) -> str:
    if code >= 0:
        return f"exited with code {code}"
    names = {member.value: member.name for member in signal.Signals}
    return f"was killed by {names.get(-code, f'signal {-code}')}"


@dataclass(frozen=True)
class Finished:
    code: int
    stdout: str
    stderr: str


def run(
    command: Command,
    timeout: float | None = None,
    environment: Sequence[str] = (),
    *,
    stdin: bytes | None = None,
    errors: str = "replace",
    meanwhile: Callable[[], object] = lambda: None,
) -> Finished:
    """`errors` says how to decode output that is not UTF-8: paths need "surrogateescape"."""
    with _start(
        command,
        environment,
        stdin=subprocess.DEVNULL if stdin is None else subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
    ) as child:
        try:
            meanwhile()
            out, err = child.communicate(stdin, timeout)
        except subprocess.TimeoutExpired:
            raise HungError(f"{command[0]} hung: no answer within {timeout:.3g} s") from None
        finally:
            _kill(child)
    return Finished(child.returncode, out.decode(errors=errors), err.decode(errors="replace"))


def run_logged(command: Command, log: Path, environment: Sequence[str] = ()) -> int:
    """The output goes straight to `log`, which so outlasts an interruption."""
    with files.writing(log):
        file = log.open("wb")
    with file:
        child = _start(command, environment, stdin=subprocess.DEVNULL, stdout=file, stderr=file)
        try:
            return child.wait()
        finally:
            _kill(child)


class Conversation:
    """A child that is spoken to in lines. It may take `timeout` over each answer."""

    LONGEST_LINE = 256 << 20

    def __init__(self, command: Command, timeout: float, environment: Sequence[str] = ()) -> None:
        # A file, because a pipe that nobody reads would stall a talkative child.
        self._errors = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115 - closed by close()
        self._child = _start(
            command,
            environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._errors,
            bufsize=0,
        )
        assert self._child.stdin and self._child.stdout
        self._to_child, self._from_child = self._child.stdin, self._child.stdout
        self._pending = bytearray()
        self._timeout = timeout

    @functools.cached_property
    def innermost(self) -> int:
        """The id of the child, or of the program that it wraps."""
        pid = self._child.pid
        with contextlib.suppress(OSError, ValueError):
            while True:
                pid = int(Path(f"/proc/{pid}/task/{pid}/children").read_text())
        return pid

    def send(self, line: str) -> None:
        """A dead child shows at the next `receive`."""
        with contextlib.suppress(BrokenPipeError):
            self._to_child.write(os.fsencode(line) + b"\n")

    def receive(self, grace: float = 0) -> str | None:
        """None when the child has closed its output. Raises TimeoutError, `grace` seconds late."""
        deadline = time.monotonic() + self._timeout + grace
        while b"\n" not in self._pending:
            if not workers.is_readable(self._from_child.fileno(), deadline - time.monotonic()):
                raise TimeoutError
            data = self._from_child.read(1 << 16)
            if not data or len(self._pending) > self.LONGEST_LINE:
                return None
            self._pending += data
        line, _, self._pending = self._pending.partition(b"\n")
        return line.decode(errors="replace")

    def exit_code(self) -> int:
        """Waits for the child to end. Raises TimeoutError."""
        if self.receive() is None:
            with contextlib.suppress(subprocess.TimeoutExpired):
                return self._child.wait(max(self._timeout, 1))
        raise TimeoutError

    def forget_errors(self) -> None:
        """The child shares the file's position."""
        self._errors.truncate(self._errors.seek(0))

    def error_output(self) -> str:
        """The end of what the child wrote to stderr."""
        size = os.fstat(self._errors.fileno()).st_size
        tail = os.pread(self._errors.fileno(), 2000, max(0, size - 2000))
        return tail.decode(errors="replace").strip()

    def close(self) -> None:
        if self._errors.closed:
            return
        _kill(self._child)
        for stream in (self._to_child, self._from_child, self._errors):
            stream.close()
