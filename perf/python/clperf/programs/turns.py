"""What a started program offers to whatever makes it take turns with another."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Protocol

from clperf.model.job import Job
from clperf.model.pace import Outlook
from clperf.model.results import Result


class Progression(StrEnum):
    """What a side answers to a request."""

    READY = "ready"
    DONE = "done"
    SETTLED = "settled"
    """More trials are unlikely to lower the minimum."""
    SPENT = "spent"
    """Its time for trials is used up."""
    MEASURED = "measured"
    """It has made its last timed run, and waits to verify."""


@dataclass(frozen=True)
class Headway:
    """How far a side has come, if its one trial is a whole run that it makes in several turns."""

    waits: int
    elapsed_ns: int
    ended: bool


class Side(Protocol):
    """One case of a started program, which runs a trial whenever it is its turn.

    The requests are those of the --serve protocol. Once it has a `result`, they do nothing.
    """

    result: Result | None
    state: Progression | None
    outlook: Outlook | None = None
    """Some tell it when they are ready."""
    is_idle: bool = False
    """Whether it has given its result, and waits to `take` another case."""

    def take(self, job: Job) -> None:
        """The job differs from the last one in nothing that was fixed when the process started."""
        return

    def dismiss(self) -> None:
        """Tells one that is idle to end. Does not wait."""
        return

    def await_exit(self) -> str:
        """Follows `dismiss`. Says how it crashed, if it did."""
        return ""

    def move_to(self, processor: int, request: str) -> None:
        """Makes the request on that processor, where a pinned side stays, and another tends to."""
        self.request(request)

    def send(self, request: str) -> None:
        """Does not wait, so that several sides can work at once."""

    def listen(self) -> None:
        """Waits for the answer to what was sent, or for the start."""

    def request(self, request: str) -> None:
        """Sends, and waits for the answer."""

    def await_quiet(self) -> None:
        """Follows the request `end`, and waits until nothing of it is timed any more."""
        return

    def begin_verifying(self) -> None:
        """Does not wait."""
        return

    def finish(self) -> Result:
        """Follows the request `end`."""

    def headway(self) -> Headway | None:
        """A side that has one also takes the request `turn`."""
        return None
